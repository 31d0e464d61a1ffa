//! The render stage: makes each frame's picture, and writes it while the next is made.

use std::borrow::Cow;
use std::path::Path;

use glam::DVec3;

use super::{Event, Listener, Shot, inputs};
use crate::develop::develop;
use crate::error::{Error, Result};
use crate::formats::{exr, png};
use crate::frame::{Grid, Image};
use crate::render::{self, render};
use crate::scene::picture::{Picture, Volume};
use crate::scene::picture_check;
use crate::store::{self, Sequence};

pub struct Renderer<'a> {
    shot: &'a Shot,
    pub picture: &'a Picture,
    /// For each of the picture's volumes, its grid if every frame has the same.
    stills: Vec<Option<Grid>>,
    /// Blocks in all the volumes' files on the frame that has most.
    pub most_blocks: usize,
    listener: Listener<'a>,
}

impl<'a> Renderer<'a> {
    /// Reads every volume's file for every frame. `None` if the scene has no camera.
    pub fn new(shot: &'a Shot, listener: Listener<'a>) -> Result<Option<Self>> {
        let Some(picture) = &shot.scene.picture else { return Ok(None) };
        for warning in picture_check::warnings(picture, &shot.scene.document) {
            listener(Event::Warning(&warning));
        }
        let mut renderer = Self { shot, picture, stills: Vec::new(), most_blocks: 0, listener };
        for (name, volume) in &picture.volumes {
            let is_still = inputs::numbered(&volume.file, 0).is_none();
            let still = is_still.then(|| renderer.read_volume(name, volume, &volume.file));
            renderer.stills.push(still.transpose()?);
        }
        for frame in shot.frames.clone() {
            let blocks = renderer.volume_grids(frame)?.iter().map(|grid| grid.topology.len()).sum();
            renderer.most_blocks = renderer.most_blocks.max(blocks);
        }
        Ok(Some(renderer))
    }

    /// Reads every frame of a cache that an earlier command left.
    pub fn check_cache(&self) -> Result<()> {
        self.shot.frames.clone().try_for_each(|frame| self.read_gas(frame).map(drop))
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
        let (gas, grids) = (self.read_gas(frame)?, self.volume_grids(frame)?);
        let gas = gas.iter().zip(&self.picture.gas).map(|(density, look)| render::Volume {
            density,
            look,
            offset: DVec3::ZERO,
        });
        let others = grids.iter().zip(self.picture.volumes.values()).map(|(density, volume)| {
            render::Volume { density, look: &volume.look, offset: volume.position.at(time) }
        });
        let volumes: Vec<_> = gas.chain(others).collect();
        render(self.picture, time, &volumes, progress)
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

    fn read_gas(&self, frame: u32) -> Result<Option<Grid>> {
        if self.picture.gas.is_none() {
            return Ok(None);
        }
        let path = self.shot.folder.file(Sequence::Gas, frame);
        if !path.exists() {
            return Err(Error::input(format!(
                "frame {frame} is not in the cache\n  help: run `flashpot simulate` first, with the same -o and --quality, or use `flashpot run`"
            ))
            .at(path.display()));
        }
        read_density(&path, "density").map(Some)
    }

    fn volume_grids(&self, frame: u32) -> Result<Vec<Cow<'_, Grid>>> {
        let grids = self.picture.volumes.iter().zip(&self.stills).map(|((name, volume), still)| {
            let Some(grid) = still else {
                let file = inputs::numbered(&volume.file, frame).unwrap_or_default();
                return self.read_volume(name, volume, &file).map(Cow::Owned);
            };
            Ok(Cow::Borrowed(grid))
        });
        grids.collect()
    }

    fn read_volume(&self, name: &str, volume: &Volume, file: &Path) -> Result<Grid> {
        read_density(&self.shot.beside(file), &volume.grid)
            .map_err(|error| error.at(self.shot.scene.document.place(&["volume", name, "file"])))
    }
}

fn read_density(path: &Path, grid: &str) -> Result<Grid> {
    inputs::with_archive(path, |archive| inputs::decode(inputs::find(archive, grid)?, 1))
}
