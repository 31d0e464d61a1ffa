//! Reading the meshes, the camera and the sounding that a scene names.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{animation, inputs, sequence};
use crate::error::{Error, Result};
use crate::formats::mesh::{self, Format};
use crate::formats::sounding;
use crate::formats::stage::{Stage, is_stage};
use crate::scene::Scene;
use crate::scene::foreign::numbered;
use crate::scene::imported::{CameraFile, Reader, Timing};
use crate::scene::shape::MeshFile;
use crate::scene::time::Time;

/// The files beside a scene.
struct Files<'a> {
    scene: &'a Path,
    stages: RefCell<BTreeMap<PathBuf, Arc<Stage>>>,
    parts: RefCell<BTreeMap<PathBuf, Vec<PathBuf>>>,
}

impl Scene {
    /// `path` names the file in messages, and other files lie beside it. Each edit is
    /// `key.path=TOML_VALUE`.
    pub fn parse(path: &Path, text: &str, edits: &[String]) -> Result<Self> {
        let files = Files { scene: path, stages: RefCell::default(), parts: RefCell::default() };
        let mut scene = Self::with_reader(path, text, edits, &files)?;
        scene.file_parts = files.parts.take();
        let key = ["air", "sounding"];
        if let Some(setup) =
            scene.simulation.as_mut().and_then(|simulation| simulation.balloons.as_mut())
            && let Some(file) = &setup.air.sounding
        {
            let read = inputs::with_bytes(&path.with_file_name(file), |bytes| {
                sounding::read(bytes, setup.air.altitude)
            });
            let read = read.map_err(|error| error.at(scene.document.place(&key)))?;
            for warning in read.warnings {
                scene.document.warn(&key, &format!("{}: {warning}", file.display()));
            }
            scene.sounding_note = Some(format!("{}: {}", file.display(), read.note));
            setup.sounding = read.sounding;
        } else if scene.simulation.as_ref().is_some_and(|all| all.air.sounding.is_some()) {
            let warning = "only balloons feel a sounding, and there is none\n  help: set air.temperature and air.wind instead";
            scene.document.warn(&key, warning);
        }
        Ok(scene)
    }
}

impl Files<'_> {
    fn stage(&self, file: &Path, time: &Time) -> Result<Arc<Stage>> {
        if let Some(known) = self.stages.borrow().get(file) {
            return Ok(known.clone());
        }
        let whole = self.scene.with_file_name(file);
        if numbered(file, 0).is_some() && !whole.exists() {
            let message = "a sequence of USD or Alembic files is not read\n  help: export one file with all the frames, or join them as value clips";
            return Err(Error::input(message).at(whole.display()));
        }
        let stage = Arc::new(
            Stage::open(&whole, Some(time.of_cache().fps))
                .map_err(|error| error.at(whole.display()))?,
        );
        self.note_parts(file, stage.files.iter());
        self.stages.borrow_mut().insert(file.into(), stage.clone());
        Ok(stage)
    }

    fn note_parts<'a>(&self, file: &Path, parts: impl Iterator<Item = &'a PathBuf>) {
        let parts = parts.filter_map(|part| std::path::absolute(part).ok());
        self.parts.borrow_mut().insert(file.into(), parts.collect());
    }
}

impl Reader for Files<'_> {
    fn mesh(&self, file: &Path, path: Option<&str>, time: &Time) -> Result<MeshFile> {
        let (whole, first) = (self.scene.with_file_name(file), f64::from(*time.frames().start()));
        if is_stage(file) {
            return animation::read_stage(self.stage(file, time)?, &whole, path, first);
        }
        let refuse = |message| Err(Error::input(message).at(whole.display()));
        match Format::of(file) {
            None => refuse(
                "this is not named as a mesh\n  help: use an .obj, .ply, .stl, .usd, .usda, .usdc, .usdz or .abc file",
            ),
            Some(_) if path.is_some() => {
                refuse("only USD and Alembic have paths\n  help: remove `path`")
            }
            // A file may have a # in its own name.
            Some(format) if numbered(file, 0).is_some() && !whole.exists() => {
                self.note_parts(file, sequence::files(&whole).values());
                animation::read_sequence(&whole, format, first)
            }
            Some(format) => inputs::with_bytes(&whole, |bytes| mesh::read(format, bytes)),
        }
    }

    fn camera(&self, file: &Path, path: Option<&str>, time: &Time) -> Result<CameraFile> {
        let camera = match is_stage(file) {
            true => self.stage(file, time)?.camera(path),
            false => Err(Error::input(
                "this is not named as USD or Alembic\n  help: use a .usd, .usda, .usdc, .usdz or .abc file",
            )),
        };
        let mut camera =
            camera.map_err(|error| error.at(self.scene.with_file_name(file).display()))?;
        number_as_film(&mut camera, time);
        Ok(camera)
    }
}

/// Where `retime.fps` is not `time.fps`, a camera is numbered as the cache and the meshes are, unless
/// it has the film's rate. This gives it the film's numbers.
fn number_as_film(camera: &mut CameraFile, film: &Time) {
    let cache = film.of_cache();
    let is_apart = |timing: &&mut Timing| cache.fps != film.fps && !timing.has_rate(film.fps);
    let Some(timing) = camera.timing.as_mut().filter(is_apart) else { return };
    let renumber = |frame: &mut f64| *frame = film.clock().frame(cache.clock().time(*frame));
    camera.samples.iter_mut().for_each(|sample| renumber(&mut sample.frame));
    // Its first frame stands for the time since the one before.
    timing.frames[0] -= 1.0;
    timing.frames.iter_mut().for_each(|frame| {
        renumber(frame);
        *frame = frame.round();
    });
    timing.frames[0] += 1.0;
    timing.rate = timing.rate.map(|rate| rate * film.fps / cache.fps);
}
