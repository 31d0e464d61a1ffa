//! Writes a rendered frame: the EXR, and the picture that is developed from it.

use std::path::PathBuf;

use image::RgbImage;

use super::records::Records;
use super::{Shot, inputs};
use crate::develop::{Plate, develop};
use crate::error::Result;
use crate::formats::{bitmap, exr, png};
use crate::frame::Image;
use crate::scene::develop::Format;
use crate::scene::foreign::numbered;
use crate::scene::picture::Picture;
use crate::store::{Lock, Samples, Sequence};

/// The sequence that is ready to show.
pub fn shown(shot: &Shot) -> Sequence<'static> {
    if shot.scene.develop.format == Format::Jpeg { Sequence::Jpeg } else { Sequence::Png }
}

pub fn read_shown(shot: &Shot, frame: u32) -> Result<RgbImage> {
    inputs::with_bytes(&shot.folder.file(shown(shot), frame), png::read)
}

/// Reads the plate of every frame.
pub fn check_plates(shot: &Shot) -> Result<()> {
    let mut frames: Vec<u32> = shot.frames.clone().collect();
    frames.dedup_by_key(|frame| plate_file(shot, *frame));
    frames.into_iter().try_for_each(|frame| plate(shot, frame).map(drop))
}

pub fn read_exr(shot: &Shot, frame: u32) -> Result<Image> {
    inputs::with_bytes(&shot.folder.file(Sequence::Exr, frame), exr::read)
}

pub struct Unsaved {
    pub frame: u32,
    pub image: Image,
    pub source: Source,
    /// Keeps other processes from the frame until its files and receipts agree.
    pub _lock: Lock,
}

pub enum Source {
    Render {
        is_noisy: bool,
        samples: Samples,
    },
    /// With the file's digest.
    Exr(String),
}

impl Unsaved {
    pub fn save(mut self, records: &Records, picture: &Picture) -> Result<()> {
        let (shot @ Shot { scene, folder, .. }, frame) = (records.shot, self.frame);
        let (image, space) = (&mut self.image, picture.render.colour_space);
        let digest = match &self.source {
            Source::Exr(digest) => digest.clone(),
            Source::Render { is_noisy, samples } => {
                let path = folder.file(Sequence::Exr, frame);
                let task = records.render(frame, *is_noisy);
                task.spare_better()?;
                exr::as_stored(image, space);
                folder.write(&path, |file| exr::write(file, image, space))?;
                samples.remove();
                task.finish(&[path])?
            }
        };
        // The picture then depends on the EXR alone.
        exr::to_rec709(image, space);
        let (settings, time) = (&scene.develop, scene.time.of_frame(frame));
        let developed = develop(image, plate(shot, frame)?.as_ref(), settings, time, frame);
        let (path, task) = (folder.file(shown(shot), frame), records.develop(frame, &digest));
        task.spare_better()?;
        folder.write(&path, |file| match settings.format {
            Format::Jpeg => png::write_jpeg(file, &developed, settings.jpeg_quality.0 as u8),
            _ => png::write(file, &developed),
        })?;
        task.finish(&[path]).map(drop)
    }
}

fn plate_file(shot: &Shot, frame: u32) -> Option<PathBuf> {
    let pattern = shot.scene.develop.plate.as_ref()?;
    Some(shot.beside(&numbered(pattern, frame.into()).unwrap_or(pattern.clone())))
}

fn plate(shot: &Shot, frame: u32) -> Result<Option<Plate>> {
    let read = |bytes: &[u8]| {
        Ok(Plate { bitmap: bitmap::read(bytes)?, is_light: bitmap::holds_light(bytes) })
    };
    let plate = plate_file(shot, frame).map(|path| inputs::with_bytes(&path, read)).transpose();
    plate.map_err(|error| error.at(shot.scene.document.place(&["develop", "plate"])))
}
