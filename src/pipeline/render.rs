//! The render stage: makes each frame's picture, and writes it while the next is made.

use std::borrow::Cow;
use std::path::Path;

use super::cached::Cached;
use super::{Event, Listener, Shot, follow, inputs, pictures};
use crate::develop::develop;
use crate::error::Result;
use crate::formats::{exr, png};
use crate::frame::{Grid, Image};
use crate::render::{self, render};
use crate::scene::picture::{Picture, Volume};
use crate::scene::picture_check;
use crate::store::{self, Sequence};

pub struct Renderer<'a> {
    shot: &'a Shot,
    pub picture: &'a Picture,
    /// For each of the picture's volumes, its grids if every frame has the same.
    stills: Vec<Option<Grids>>,
    /// Blocks in all the volumes' files on the frame that has most.
    pub most_blocks: usize,
    listener: Listener<'a>,
}

/// What a `[volume.NAME]` takes from its file.
#[derive(Clone)]
struct Grids {
    density: Grid,
    /// Only if it glows.
    temperature: Option<Grid>,
}

impl<'a> Renderer<'a> {
    /// Reads every volume's file for every frame. `None` if the scene has no camera.
    pub fn new(shot: &'a Shot, listener: Listener<'a>) -> Result<Option<Self>> {
        let Some(picture) = &shot.scene.picture else { return Ok(None) };
        pictures::read_all(shot)?;
        let mut renderer = Self { shot, picture, stills: Vec::new(), most_blocks: 0, listener };
        for (name, volume) in &picture.volumes {
            let is_still = inputs::numbered(&volume.file, 0).is_none();
            let still = is_still.then(|| renderer.read_volume(name, volume, &volume.file));
            renderer.stills.push(still.transpose()?);
        }
        let mut glowing = vec![false; picture.volumes.len()];
        for frame in shot.frames.clone() {
            let mut blocks = 0;
            for (grids, glows) in renderer.volume_grids(frame)?.iter().zip(&mut glowing) {
                blocks += grids.density.topology.len();
                *glows |= grids.temperature.is_some();
            }
            renderer.most_blocks = renderer.most_blocks.max(blocks);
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
        let (cached, grids) =
            (Cached::read(self.shot, self.picture, frame)?, self.volume_grids(frame)?);
        let mut contents = cached.contents();
        contents.volumes.extend(grids.iter().zip(self.picture.volumes.values()).map(
            |(grids, volume)| render::Volume {
                density: &grids.density,
                temperature: grids.temperature.as_ref(),
                look: &volume.look,
                offset: volume.position.at(time),
            },
        ));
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

    fn volume_grids(&self, frame: u32) -> Result<Vec<Cow<'_, Grids>>> {
        let grids = self.picture.volumes.iter().zip(&self.stills).map(|((name, volume), still)| {
            let Some(grid) = still else {
                let file = inputs::numbered(&volume.file, frame).unwrap_or_default();
                return self.read_volume(name, volume, &file).map(Cow::Owned);
            };
            Ok(Cow::Borrowed(grid))
        });
        grids.collect()
    }

    fn read_volume(&self, name: &str, volume: &Volume, file: &Path) -> Result<Grids> {
        let grids = inputs::with_archive(&self.shot.beside(file), |archive| {
            let density = inputs::decode(inputs::find(archive, &volume.grid)?, 1)?;
            let entry = match &volume.temperature_grid {
                _ if !volume.look.emits() => None,
                Some(named) => Some(inputs::find(archive, named)?),
                None => inputs::find(archive, "temperature").ok(),
            };
            let temperature = entry.map(|entry| inputs::decode(entry, 1)).transpose()?;
            let scale = volume.look.temperature_scale as f32;
            Ok(Grids {
                density,
                temperature: temperature.filter(|grid| render::can_glow(grid, scale)),
            })
        });
        grids.map_err(|error| error.at(self.shot.scene.document.place(&["volume", name, "file"])))
    }
}
