//! The render stage: makes each frame's picture, and writes it while the next is made.

use std::borrow::Cow;

use glam::Vec3A;

use super::cached::Cached;
use super::foreign::{self, Piece, Reading};
use super::{Event, Listener, Shot, finish, follow, pictures};
use crate::develop::meter;
use crate::error::Result;
use crate::frame::Image;
use crate::render::{self, Denoise, Denoiser, render};
use crate::scene::foreign::Volume;
use crate::scene::picture::Picture;
use crate::scene::picture_check;
use crate::scene::render::Render;
use crate::scene::value::Whole;
use crate::store::Sequence;

pub struct Renderer<'a> {
    shot: &'a Shot,
    pub picture: &'a Picture,
    /// For each of the picture's volumes, its grids if every frame has the same.
    stills: Vec<Option<Vec<Piece>>>,
    /// Blocks in all the volumes' files on the frame that has most.
    pub most_blocks: usize,
    listener: Listener<'a>,
}

impl<'a> Renderer<'a> {
    /// Reads the file of every volume and set of points for every frame. `None` if the scene has no camera.
    pub fn new(shot: &'a Shot, listener: Listener<'a>) -> Result<Option<Self>> {
        let Some(picture) = &shot.scene.picture else { return Ok(None) };
        pictures::read_all(shot)?;
        finish::check_plates(shot)?;
        let mut renderer = Self { shot, picture, stills: Vec::new(), most_blocks: 0, listener };
        let first = *shot.frames.start();
        for volume in &picture.volumes {
            let still = volume.1.import.is_still().then(|| renderer.read_volume(volume, first));
            renderer.stills.push(still.transpose()?);
        }
        let mut glowing = vec![false; picture.volumes.len()];
        for frame in shot.frames.clone() {
            let mut blocks = 0;
            for (pieces, glows) in renderer.volumes(frame)?.iter().zip(&mut glowing) {
                blocks += pieces.iter().map(|piece| piece.density.topology.len()).sum::<usize>();
                *glows |= pieces.iter().any(|piece| piece.temperature.is_some());
            }
            renderer.most_blocks = renderer.most_blocks.max(blocks);
            for cloud in picture.points.iter().filter(|c| frame == first || !c.1.import.is_still())
            {
                foreign::points(shot, cloud, frame)?;
            }
        }
        for warning in picture_check::warnings(picture, &glowing, &shot.scene.document) {
            listener(Event::Warning(&warning));
        }
        Ok(Some(renderer))
    }

    /// Reads every frame of a cache that an earlier command left.
    pub fn check_cache(&self) -> Result<()> {
        self.shot
            .frames
            .clone()
            .try_for_each(|frame| Cached::read(self.shot, self.picture, frame).map(drop))
    }

    pub fn prepare_folder(&self) -> Result<()> {
        self.shot.folder.prepare(Sequence::Exr)?;
        self.shot.folder.prepare(finish::shown(self.shot))
    }

    pub fn run(&self) -> Result<()> {
        let total = self.shot.frames.clone().count();
        let report = |done| (self.listener)(Event::Progress { stage: "render", done, total });
        let save = |unsaved: Option<(u32, Image)>| match unsaved {
            Some((frame, image)) => finish::save(self.shot, self.picture, frame, image),
            None => Ok(()),
        };
        let denoiser = self.picture.render.denoise.then(Denoiser::load).and_then(|loaded| {
            let help =
                "install conda-forge's openimagedenoise, and name its library in FLASHPOT_OIDN";
            loaded.map_err(|cause| self.warn(&format!("frames stay noisy ({cause}): {help}"))).ok()
        });
        let render = |frame: u32, done: f64| {
            let denoise = |light: &[Vec3A], guides: [&[Vec3A]; 2]| {
                let size = self.picture.render.size.map(|side| side.0 as usize);
                let clean = denoiser.as_ref()?.denoise(light, guides, size);
                clean
                    .map_err(|cause| self.warn(&format!("frame {frame} stays noisy: {cause}")))
                    .ok()
            };
            let denoise = denoiser.as_ref().map(|_| &denoise as Denoise);
            self.render(self.picture, frame, denoise, &|share| report(done + f64::from(share)))
        };
        report(0.0);
        let mut unsaved = None;
        for (done, frame) in (0u32..).map(f64::from).zip(self.shot.frames.clone()) {
            let (saved, image) = rayon::join(|| save(unsaved.take()), || render(frame, done));
            saved?;
            unsaved = Some((frame, image?));
            report(done + 1.0);
        }
        save(unsaved)
    }

    /// The exposure that suits the shot, from a few small frames. `None` if they are black.
    pub fn meter(&self) -> Result<Option<f64>> {
        const FRAMES: usize = 8;
        const PIXELS: u32 = 160;
        let mut small = self.picture.clone();
        let [width, height] = small.render.size.map(|side| side.0);
        let size =
            [width, height].map(|side| Whole(side.div_ceil(width.max(height).div_ceil(PIXELS))));
        let (samples, bounces) = (Some(Whole(32)), small.render.bounces);
        small.render = Render { size, samples, bounces, hasty: true, ..Render::default() };
        let frames = self.shot.frames.clone().rev();
        let frames = frames.step_by(self.shot.frames.clone().count().div_ceil(FRAMES));
        let images = frames.map(|frame| self.render(&small, frame, None, &|_| ()));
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
        progress: &(dyn Fn(f32) + Sync),
    ) -> Result<Image> {
        let time = self.shot.scene.time.of_frame(frame);
        let (cached, volumes) = (Cached::read(self.shot, picture, frame)?, self.volumes(frame)?);
        let clouds = self.picture.points.iter().map(|named @ (_, cloud)| {
            let points = foreign::points(self.shot, named, frame)?;
            Ok((foreign::placed(points, &cloud.import.placement(time)), &cloud.material))
        });
        let clouds = clouds.collect::<Result<Vec<_>>>()?;
        let mut contents = cached.contents();
        contents.liquids.extend(clouds.iter().map(|(points, material)| (points, *material)));
        for (pieces, volume) in volumes.iter().zip(self.picture.volumes.values()) {
            contents.volumes.extend(pieces.iter().map(|piece| render::Volume {
                density: &piece.density,
                temperature: piece.temperature.as_ref(),
                velocity: piece.velocity.as_ref(),
                drift: volume.import.velocity(time, picture.frame_time),
                look: &volume.look,
                placement: volume.import.placement(time),
            }));
        }
        render(&*follow::aimed(self.shot, picture, frame)?, time, &contents, denoise, progress)
            .map_err(|error| error.at(format_args!("{}: frame {frame}", self.shot.path.display())))
    }

    fn volumes(&self, frame: u32) -> Result<Vec<Cow<'_, [Piece]>>> {
        let pieces =
            self.picture.volumes.iter().zip(&self.stills).map(|(volume, still)| match still {
                Some(pieces) => Ok(Cow::Borrowed(&pieces[..])),
                None => self.read_volume(volume, frame).map(Cow::Owned),
            });
        pieces.collect()
    }

    fn read_volume(&self, volume: (&String, &Volume), frame: u32) -> Result<Vec<Piece>> {
        let reading = if self.picture.needs_flow() { Reading::Motion } else { Reading::Glow };
        let pieces = foreign::volume(self.shot, volume, frame, reading)?;
        Ok(pieces.into_iter().flat_map(Piece::renderable).collect())
    }
}
