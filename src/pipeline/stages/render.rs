//! The render stage: makes each frame's picture, and writes it while the next is made.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use glam::Vec3A;

use super::deliver::{self, Source, Unsaved};
use super::develop;
use crate::develop::meter;
use crate::error::Result;
use crate::event::{Event, Listener};
use crate::frame::Piece;
use crate::optics::Lut;
use crate::pipeline::assets::cached::{Cached, Purpose};
use crate::pipeline::assets::foreign::Reading;
use crate::pipeline::assets::{animation, follow, pictures, retimed};
use crate::pipeline::cache::records::Records;
use crate::pipeline::preflight::estimate::RenderInputs;
use crate::pipeline::preflight::limits;
use crate::pipeline::shot::Shot;
use crate::render::{self, Contents, Control, Denoise, Denoiser, Rendered, Scene, render};
use crate::scene::foreign::Volume;
use crate::scene::picture::Picture;
use crate::scene::picture_check;
use crate::scene::render::Render;
use crate::scene::value::Whole;
use crate::store::{Access, FilmCheckpoint, Freshness, Lock, aside};

pub struct Renderer<'a> {
    shot: &'a Shot,
    pub picture: &'a Picture,
    lut: Option<Lut>,
    /// For each of the picture's volumes, its grids if every frame has the same.
    stills: Vec<Option<Vec<Piece>>>,
    /// Blocks in all the volumes' files on the frame that has most, and that frame.
    most_blocks: (usize, u32),
    /// The last frame's scene, if the next can keep its volumes.
    retained: Mutex<Option<Scene>>,
    listener: Listener<'a>,
}

impl<'a> Renderer<'a> {
    /// Reads the file of every volume and set of points for every frame. `None` if the scene has no camera.
    pub fn new(shot: &'a Shot, listener: Listener<'a>) -> Result<Option<Self>> {
        let Some(picture) = &shot.scene.picture else { return Ok(None) };
        pictures::read_all(shot)?;
        let lut = pictures::lut(shot)?;
        pictures::check_plates(shot)?;
        animation::verify(
            picture.objects.iter().map(|object| &object.body),
            shot.frames.clone(),
            true,
        )?;
        let first = *shot.frames.start();
        let mut renderer = Self {
            shot,
            picture,
            lut,
            stills: Vec::new(),
            most_blocks: (0, first),
            retained: Mutex::default(),
            listener,
        };
        for volume in &picture.volumes {
            let still = volume
                .1
                .import
                .is_still()
                .then(|| renderer.read_volume(volume, first, Purpose::Picture));
            renderer.stills.push(still.transpose()?);
        }
        let mut glowing = vec![false; picture.volumes.len()];
        for frame in shot.frames.clone() {
            let mut blocks = 0;
            for (pieces, glows) in renderer.volumes(frame, Purpose::Sizes)?.iter().zip(&mut glowing)
            {
                blocks += pieces.iter().map(|piece| piece.density.topology.len()).sum::<usize>();
                *glows |= pieces.iter().any(|piece| piece.temperature.is_some());
            }
            renderer.most_blocks = renderer.most_blocks.max((blocks, frame));
            for cloud in picture.points.iter().filter(|c| frame == first || !c.1.import.is_still())
            {
                retimed::points(shot, cloud, frame)?;
            }
        }
        for warning in picture_check::warnings(picture, &glowing, &shot.scene.document) {
            listener(Event::Warning(&warning));
        }
        Ok(Some(renderer))
    }

    /// Reads what the frames that are to be rendered need of a cache that an earlier command left.
    pub fn check_cache(&self, records: &Records) -> Result<()> {
        self.shot.frames.clone().try_for_each(|frame| match self.freshness(records, frame)? {
            [Freshness::Done(_), _] => Ok(()),
            _ => self.memory(frame).map(drop),
        })
    }

    /// For an estimate: what the camera follows may not be simulated yet.
    fn aimed_if_possible(&self, frame: u32) -> Cow<'a, Picture> {
        follow::aimed(self.shot, self.picture, frame).unwrap_or(Cow::Borrowed(self.picture))
    }

    pub fn prepare_folder(&self) -> Result<()> {
        deliver::sequences(self.shot)
            .try_for_each(|sequence| self.shot.folder.prepare(sequence))?;
        self.shot.folder.prepare(develop::shown(self.shot))
    }

    fn freshness(&self, records: &Records, frame: u32) -> Result<[Freshness; 2]> {
        if self.shot.force {
            Ok([Freshness::Missing, Freshness::Missing])
        } else {
            records.picture(frame)
        }
    }

    /// Renders or develops each frame that needs it. One that another process has in hand is left
    /// until last, so that several share the work.
    pub fn run(&self, records: &Records) -> Result<()> {
        let mut queue = VecDeque::new();
        for frame in self.shot.frames.clone() {
            queue.extend((!self.freshness(records, frame)?[1].is_done()).then_some((frame, false)));
        }
        let (total, all) = (queue.len(), self.shot.frames.clone().count());
        if total < all {
            (self.listener)(Event::Note(&format!(
                "render: {} of {all} frames are done",
                all - total
            )));
        }
        let report = |done| (self.listener)(Event::Progress { stage: "render", done, total });
        let save = |unsaved: Option<Unsaved>| {
            unsaved.map_or(Ok(()), |unsaved| unsaved.save(records, self.picture, self.lut.as_ref()))
        };
        let denoiser =
            (self.picture.render.denoise && total > 0).then(Denoiser::load).and_then(|loaded| {
                let help =
                    "install conda-forge's openimagedenoise, and name its library in FLASHPOT_OIDN";
                loaded
                    .map_err(|cause| self.warn(&format!("frames stay noisy ({cause}): {help}")))
                    .ok()
            });
        let (mut unsaved, mut done) = (None, 0.0);
        while let Some((frame, is_put_off)) = queue.pop_front() {
            report(done);
            let path = self.shot.folder.state(&self.shot.folder.frame_state(frame, "lock"));
            let lock = if is_put_off {
                // Nobody who waits holds another frame, so no two wait for each other.
                save(unsaved.take())?;
                Lock::wait(&path, Access::Alone, || self.shot.note_waiting(self.listener))?
            } else if let Some(lock) = Lock::attempt(&path, Access::Alone)? {
                lock
            } else {
                queue.push_back((frame, true));
                continue;
            };
            let progress = |share| report(done + f64::from(share));
            let cancel = AtomicBool::new(false);
            let control =
                Control { progress: Some(&progress), cancel: Some(&cancel), ..Control::default() };
            // If the last frame cannot be saved, there is no use in finishing this one.
            let (saved, made) = rayon::join(
                || save(unsaved.take()).inspect_err(|_| cancel.store(true, Ordering::Relaxed)),
                || self.make(records, frame, denoiser.as_ref(), control),
            );
            saved?;
            unsaved = made?.map(|source| Unsaved { frame, source, _lock: lock });
            done += 1.0;
        }
        if total > 0 {
            report(done);
        }
        save(unsaved)
    }

    /// `None` if another process has made the frame meanwhile.
    fn make(
        &self,
        records: &Records,
        frame: u32,
        denoiser: Option<&Denoiser>,
        control: Control,
    ) -> Result<Option<Source>> {
        self.take_back(records, frame, denoiser.is_none())?;
        match self.freshness(records, frame)? {
            [_, Freshness::Done(_)] => return Ok(None),
            [Freshness::Done(digest), _] => {
                return Ok(Some(Source::Exr {
                    image: deliver::read_exr(self.shot, frame)?,
                    digest,
                }));
            }
            _ => {}
        }
        let samples = FilmCheckpoint::of(&records.render(frame, false));
        if self.shot.force || !records.is_cache_verified(frame) {
            samples.remove();
        } else if samples.exist() {
            (self.listener)(Event::Note(&format!(
                "render: continuing frame {frame} from its samples"
            )));
        }
        let is_noisy = Cell::new(self.picture.render.denoise);
        let denoise = |light: &[Vec3A], aovs: [&[Vec3A]; 2]| {
            let size = self.picture.render.data_size().as_usizevec2().into();
            let clean = denoiser?.denoise(light, aovs, size);
            is_noisy.set(clean.is_err());
            clean.map_err(|cause| self.warn(&format!("frame {frame} stays noisy: {cause}"))).ok()
        };
        let denoise = denoiser.map(|_| &denoise as Denoise);
        let control = Control { checkpoint: Some(&samples), ..control };
        let rendered = self.render(self.picture, frame, denoise, control)?;
        Ok(Some(Source::Render { rendered, is_noisy: is_noisy.get(), samples }))
    }

    /// Moves the frame's files back, if a lower quality had them set aside.
    fn take_back(&self, records: &Records, frame: u32, lacks_denoiser: bool) -> Result<()> {
        let Shot { folder, force, .. } = self.shot;
        if *force || !records.is_cache_verified(frame) || aside::archives(&folder.root).is_empty() {
            return Ok(());
        }
        let files = deliver::files(self.shot, frame);
        if !records.picture(frame)?[0].is_done()
            && !records.render(frame, false).take_back(&files)?
            && lacks_denoiser
        {
            records.render(frame, true).take_back(&files)?;
        }
        if let [Freshness::Done(exr), developed] = records.picture(frame)?
            && !developed.is_done()
        {
            records
                .develop(frame, &exr)
                .take_back(&[folder.file(develop::shown(self.shot), frame)])?;
        }
        Ok(())
    }

    /// The exposure that suits the shot, from a few small frames. `None` if they are black.
    pub fn meter(&self) -> Result<Option<f64>> {
        const FRAMES: usize = 8;
        const PIXELS: u32 = 160;
        let mut small = self.picture.clone();
        let [width, height] = small.render.size.map(|side| side.0);
        let size =
            [width, height].map(|side| Whole(side.div_ceil(width.max(height).div_ceil(PIXELS))));
        let (samples, Render { bounces, pixel_aspect, .. }) = (Some(Whole(32)), small.render);
        small.render =
            Render { size, samples, bounces, pixel_aspect, draft: true, ..Render::default() };
        let frames = self.shot.frames.clone().rev();
        let frames = frames.step_by(self.shot.frames.clone().count().div_ceil(FRAMES));
        let images =
            frames.map(|frame| Ok(self.render(&small, frame, None, Control::default())?.image));
        Ok(meter::stops(&images.collect::<Result<Vec<_>>>()?))
    }

    fn warn(&self, problem: &str) {
        let place = self.shot.scene.document.place(&["render", "denoise"]);
        (self.listener)(Event::Warning(&format!("{place}: {problem}")));
    }

    fn render(
        &self,
        picture: &Picture,
        frame: u32,
        denoise: Option<Denoise>,
        control: Control,
    ) -> Result<Rendered> {
        let (time, aimed) =
            (self.shot.scene.time.of_frame(frame), follow::aimed(self.shot, picture, frame)?);
        self.with_contents(
            &Cached::read(self.shot, picture, frame, Purpose::Picture)?,
            frame,
            Purpose::Picture,
            |contents| {
                limits::admit_frame(self.shot, &aimed, frame, &contents)?;
                let retained = || self.retained.lock().unwrap_or_else(PoisonError::into_inner);
                let earlier = retained().take();
                let scene = match earlier {
                    Some(scene) => scene.update(&aimed, time, &contents),
                    None => Scene::new(&aimed, time, &contents),
                };
                let rendered = scene.and_then(|scene| {
                    picture.objects.iter().try_for_each(|object| object.body.check())?;
                    let rendered = render(&scene, &aimed, &contents, denoise, control)?;
                    // Volumes that change would only hold memory while the next frame's are read.
                    *retained() = contents
                        .volumes
                        .iter()
                        .all(|volume| volume.revision.is_some())
                        .then_some(scene);
                    Ok(rendered)
                });
                rendered.map_err(|error| {
                    error.at(format_args!("{}: frame {frame}", self.shot.path.display()))
                })
            },
        )
    }

    /// Adds the frame's imported volumes and points to what the cache has.
    fn with_contents<T>(
        &self,
        cached: &Cached,
        frame: u32,
        purpose: Purpose,
        work: impl FnOnce(Contents) -> Result<T>,
    ) -> Result<T> {
        let (time, volumes) = (self.shot.scene.time.of_frame(frame), self.volumes(frame, purpose)?);
        let clouds = self.picture.points.iter().map(|named @ (_, cloud)| {
            let points = retimed::points(self.shot, named, frame)?;
            Ok((points.placed(&cloud.placement(time)), &cloud.material))
        });
        let clouds = clouds.collect::<Result<Vec<_>>>()?;
        let (names, mut contents) = (self.names_of_cached_volumes(), cached.contents());
        contents.volumes.iter_mut().zip(&names).for_each(|(volume, name)| volume.name = name);
        contents.liquids.extend(clouds.iter().map(|(points, material)| (points, *material)));
        for (number, (pieces, (name, volume))) in
            (0..).zip(volumes.iter().zip(&self.picture.volumes))
        {
            contents.volumes.extend(pieces.iter().zip(0..).map(|(piece, part)| render::Volume {
                name,
                density: &piece.density,
                temperature: piece.temperature.as_ref(),
                warmth: piece.warmth.as_ref(),
                colours: piece.colours.as_ref().map(|grids| grids.each_ref()),
                flame: piece.flame.as_ref(),
                velocity: piece.velocity.as_ref(),
                drift: volume.import.velocity(time, self.picture.frame_time),
                look: &volume.look,
                placement: volume.import.placement(time),
                revision: volume.import.is_still().then_some(number << 32 | part),
            }));
        }
        work(contents)
    }

    /// In the order of [`Cached::contents`].
    fn names_of_cached_volumes(&self) -> Vec<String> {
        let gas = self
            .picture
            .gas
            .iter()
            .flat_map(|gas| &["gas", "dust"][..1 + usize::from(gas.has_dust)]);
        let flames = self.picture.balloons.keys().map(|name| format!("{name}.flame"));
        gas.map(|&name| name.into()).chain(flames).collect()
    }

    fn volumes(&self, frame: u32, purpose: Purpose) -> Result<Vec<Cow<'_, [Piece]>>> {
        let pieces =
            self.picture.volumes.iter().zip(&self.stills).map(|(volume, still)| match still {
                Some(pieces) => Ok(Cow::Borrowed(&pieces[..])),
                None => self.read_volume(volume, frame, purpose).map(Cow::Owned),
            });
        pieces.collect()
    }

    fn read_volume(
        &self,
        volume: (&String, &Volume),
        frame: u32,
        purpose: Purpose,
    ) -> Result<Vec<Piece>> {
        let reading = if self.picture.needs_flow() { Reading::Motion } else { Reading::Glow };
        let pieces = match purpose {
            Purpose::Sizes => retimed::sample_volume(self.shot, volume, frame, reading),
            Purpose::Picture => retimed::volume(self.shot, volume, frame, reading),
        }?;
        Ok(pieces.into_iter().flat_map(Piece::renderable).collect())
    }
}

impl RenderInputs for Renderer<'_> {
    fn picture(&self) -> &Picture {
        self.picture
    }

    fn most_blocks(&self) -> (usize, u32) {
        self.most_blocks
    }

    fn memory(&self, frame: u32) -> Result<f64> {
        let cached = Cached::read(self.shot, self.picture, frame, Purpose::Sizes)?;
        self.with_contents(&cached, frame, Purpose::Sizes, |contents| {
            limits::admit_frame(self.shot, &self.aimed_if_possible(frame), frame, &contents)
        })
    }

    fn memory_of_imports(&self) -> Result<f64> {
        let frame = self.most_blocks.1;
        self.with_contents(&Cached::default(), frame, Purpose::Sizes, |contents| {
            Ok(limits::memory_of_frame(self.shot, &self.aimed_if_possible(frame), frame, &contents))
        })
    }
}
