//! The render stage: makes each frame's picture, and writes it while the next is made.

use std::borrow::Cow;

use super::cached::Cached;
use super::foreign::{self, Piece, Reading};
use super::{Event, Listener, Shot, follow, pictures};
use crate::develop::develop;
use crate::error::Result;
use crate::formats::{exr, png};
use crate::frame::Image;
use crate::render::{self, render};
use crate::scene::foreign::Volume;
use crate::scene::picture::Picture;
use crate::scene::picture_check;
use crate::store::{self, Sequence};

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
        self.shot.folder.prepare(Sequence::Png)
    }

    pub fn run(&self) -> Result<()> {
        let total = self.shot.frames.clone().count();
        let report = |done| (self.listener)(Event::Progress { stage: "render", done, total });
        let save = |unsaved: Option<(u32, Image)>| match unsaved {
            Some((frame, image)) => self.save(frame, image),
            None => Ok(()),
        };
        report(0.0);
        let mut unsaved = None;
        for (done, frame) in (0u32..).map(f64::from).zip(self.shot.frames.clone()) {
            let (saved, image) = rayon::join(
                || save(unsaved.take()),
                || self.render(frame, &|share| report(done + f64::from(share))),
            );
            saved?;
            unsaved = Some((frame, image?));
            report(done + 1.0);
        }
        save(unsaved)
    }

    fn render(&self, frame: u32, progress: &(dyn Fn(f32) + Sync)) -> Result<Image> {
        let time = self.shot.scene.time.of_frame(frame);
        let (cached, volumes) =
            (Cached::read(self.shot, self.picture, frame)?, self.volumes(frame)?);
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
                look: &volume.look,
                placement: volume.import.placement(time),
            }));
        }
        render(&*follow::aimed(self.shot, self.picture, frame)?, time, &contents, progress)
            .map_err(|error| error.at(format_args!("{}: frame {frame}", self.shot.path.display())))
    }

    fn save(&self, frame: u32, mut image: Image) -> Result<()> {
        let Shot { scene, folder, .. } = self.shot;
        // The PNG then depends on the EXR alone.
        exr::round_as_stored(&mut image);
        store::write(&folder.file(Sequence::Exr, frame), |file| exr::write(file, &image))?;
        let srgb = develop(&image, &scene.develop, scene.time.of_frame(frame));
        store::write(&folder.file(Sequence::Png, frame), |file| {
            png::write(file, [image.width, image.height], &srgb)
        })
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
        let pieces = foreign::volume(self.shot, volume, frame, Reading::Glow)?;
        Ok(pieces.into_iter().flat_map(Piece::renderable).collect())
    }
}
