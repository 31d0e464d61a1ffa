//! Writes a rendered frame: the EXR and any deep one, and then the picture that is developed from it.

use std::path::PathBuf;

use super::develop;
use crate::error::Result;
use crate::formats::exr::{self, Filming, FrameHeader, Lens};
use crate::frame::Image;
use crate::optics::Lut;
use crate::pipeline::assets::{follow, inputs};
use crate::pipeline::cache::records::Records;
use crate::pipeline::shot::Shot;
use crate::render::{Rendered, camera_pose};
use crate::scene::picture::Picture;
use crate::scene::render::Compression;
use crate::store::{FilmCheckpoint, Lock, Sequence};

/// What rendering a frame writes. The files share one receipt, so they are always of the same render.
pub fn sequences(shot: &Shot) -> impl Iterator<Item = Sequence<'static>> {
    let is_deep = shot.scene.picture.as_ref().is_some_and(|picture| picture.render.deep);
    [Sequence::Exr].into_iter().chain(is_deep.then_some(Sequence::Deep))
}

pub fn files(shot: &Shot, frame: u32) -> Vec<PathBuf> {
    sequences(shot).map(|sequence| shot.folder.file(sequence, frame)).collect()
}

pub fn read_exr(shot: &Shot, frame: u32) -> Result<Image> {
    inputs::with_bytes(&shot.folder.file(Sequence::Exr, frame), exr::read)
}

/// A frame in memory that waits to be written, while the next one renders.
pub struct Unsaved {
    pub frame: u32,
    pub source: Source,
    /// Keeps other processes off the frame until its files and receipts are both written.
    pub _lock: Lock,
}

pub enum Source {
    Render {
        rendered: Rendered,
        is_noisy: bool,
        samples: FilmCheckpoint,
    },
    /// The EXR is on disk already, and only needs developing.
    Exr {
        image: Image,
        digest: String,
    },
}

impl Unsaved {
    pub fn save(self, records: &Records, picture: &Picture, lut: Option<&Lut>) -> Result<()> {
        let (shot, frame) = (records.shot, self.frame);
        let (image, digest) = match self.source {
            Source::Exr { image, digest } => (image, digest),
            Source::Render { rendered, is_noisy, samples } => {
                let task = records.render(frame, is_noisy);
                task.archive_higher_quality()?;
                let image = write(shot, picture, frame, rendered)?;
                samples.remove();
                (image, task.finish(&files(shot, frame))?)
            }
        };
        develop::save(records, &picture.render, lut, frame, image, &digest)
    }
}

/// Returns the pixels as the EXR has them, so that the developed picture depends on that file alone.
fn write(shot: &Shot, picture: &Picture, frame: u32, rendered: Rendered) -> Result<Image> {
    let (Rendered { mut image, deep, manifest }, folder) = (rendered, &shot.folder);
    let (settings, space) = (&picture.render, picture.render.colour_space);
    let header = FrameHeader {
        margin: settings.margin(),
        pixel_aspect: settings.pixel_aspect,
        compression: settings.compression,
        filming: filming(shot, picture, frame)?,
        texts: manifest.map(|manifest| manifest.attributes()).unwrap_or_default(),
    };
    exr::as_stored(&mut image, space);
    folder.write(&folder.file(Sequence::Exr, frame), |file| {
        exr::write(file, &image, space, Some(&header))
    })?;
    if let Some(deep) = deep {
        let path = folder.file(Sequence::Deep, frame);
        folder.write(&path, |file| exr::write_deep(file, &deep, space, Some(&header)))?;
    }
    match settings.compression {
        Compression::Zip => Ok(image),
        Compression::Dwaa => read_exr(shot, frame),
    }
}

/// The clock and the camera, for the EXR's header.
fn filming(shot: &Shot, picture: &Picture, frame: u32) -> Result<Filming> {
    let (aimed, time) = (follow::aimed(shot, picture, frame)?, shot.scene.time.of_frame(frame));
    let camera = &aimed.camera;
    let distance = camera.position.at(time).distance(camera.look_at.at(time));
    let lens = match &camera.orthographic {
        Some(width) => Lens::Orthographic(width.at(time)),
        None => Lens::Perspective {
            focal_length: camera.sensor / 2.0 / libm::tan(camera.fov.at(time).to_radians() / 2.0),
            sensor: camera.sensor,
            focus: camera.focus.as_ref().map_or(distance, |metres| metres.at(time)),
            f_stop: camera.f_stop.as_ref().map(|stop| stop.at(time)),
        },
    };
    let (frame_rate, pose) = (shot.scene.time.frame_rate(), camera_pose(&aimed, time)?);
    Ok(Filming {
        frame,
        frame_rate,
        pose,
        lens,
        shift: camera.shift.at(time),
        shutter: picture.shutter,
    })
}
