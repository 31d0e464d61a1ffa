//! What another program's shot gives a scene: a camera's samples, a mesh's animation, and a clock.

use std::path::Path;

use glam::DVec2;

use super::Document;
use super::shape::MeshFile;
use super::time::Time;
use crate::error::Result;
use crate::geom::{Animation, Pose};

/// Reads the files that a scene names. `path` picks a part of a USD or an Alembic file.
pub trait Reader {
    /// As it is on the shot's first frame, or else on the first frame that has it.
    fn mesh(&self, file: &Path, path: Option<&str>, time: &Time) -> Result<MeshFile>;

    fn camera(&self, file: &Path, path: Option<&str>, time: &Time) -> Result<CameraFile>;
}

/// A file's own clock.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub frames: [f64; 2],
    /// Frames a second, if it says.
    pub rate: Option<f64>,
}

/// A mesh that changes with time.
#[derive(Clone)]
pub struct MeshMotion {
    pub animation: Animation,
    /// If it moves as one rigid body: how it has moved since the frame that was read, by frame.
    pub rigid: Option<Vec<(f64, Pose)>>,
    /// If it is rigid parts on something that moves: the pivot, by frame.
    pub chassis: Option<Vec<(f64, Pose)>>,
    pub timing: Option<Timing>,
}

pub struct CameraFile {
    /// By rising frame. There is at least one.
    pub samples: Vec<CameraSample>,
    /// The film's width over its height.
    pub aspect: f64,
    /// Whether the film's width spans the image's longer side, as in Blender, and not its width.
    pub fits_longer_side: bool,
    /// In degrees.
    pub shutter: Option<f64>,
    /// `None` if it never changes.
    pub timing: Option<Timing>,
    pub warnings: Vec<String>,
}

pub struct CameraSample {
    pub frame: f64,
    /// It looks along -z, with y up.
    pub pose: Pose,
    pub projection: Projection,
    /// In widths of the film.
    pub shift: DVec2,
    pub f_stop: Option<f64>,
    /// In metres.
    pub focus: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Projection {
    /// Horizontal degrees, and the film's width in millimetres.
    Perspective { fov: f64, sensor: f64 },
    /// In metres.
    Orthographic { width: f64 },
}

impl Timing {
    pub fn has_rate(&self, fps: f64) -> bool {
        // 23.976 and 23.98 are one rate, and 24 is another.
        self.rate.is_some_and(|rate| (rate / fps - 1.0).abs() <= 5e-4)
    }

    /// Warns at `key` where the shot's clock is not the file's.
    pub(super) fn compare(&self, time: &Time, file: &Path, document: &Document, key: &[&str]) {
        let file = file.display();
        if let Some(rate) = self.rate.filter(|_| !self.has_rate(time.fps)) {
            let (rate, fps) = ((rate * 1e3).round() / 1e3, time.fps);
            document.warn(key, &format!(
                "{file} has {rate} frames a second and the shot has {fps}, so it plays at another speed\n  help: set time.fps = {rate}"
            ));
        }
        let ([first, last], (from, to)) = (self.frames, time.frames().into_inner());
        if f64::from(from) < first || f64::from(to) > last {
            let (start, count) =
                (first.ceil().max(0.0), last.floor() - first.ceil().max(0.0) + 1.0);
            document.warn(key, &format!(
                "{file} has frames {first} to {last} and the shot has {from} to {to}, so it stands still on the others\n  help: set time.first = {start} and {}.frames = {count}", time.table()
            ));
        }
    }
}
