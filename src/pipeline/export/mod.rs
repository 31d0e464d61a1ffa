//! The export stage: `stage.usda`, the files that it refers to, and the script that dresses it in
//! Blender.
//!
//! Each thing becomes a prim under `/shot`, and an entry in the JSON that the script carries. The
//! entry holds what USD cannot say, or what Blender's importer drops.

mod clips;
mod lights;
mod materials;
mod set;
mod volumes;
mod writer;

use std::path::PathBuf;

use serde_json::{Value, json};

use super::foreign::{self, Reading};
use super::{Listener, Shot, cached, inputs, pictures};
use crate::error::Result;
use crate::formats::usd::Value as _;
use crate::scene::foreign::{Cloud, Import, Up, Volume};
use crate::scene::material::Material;
use crate::scene::picture::{Look, Picture};
use crate::scene::solid::SolidLook;
use crate::store::Sequence;
use writer::Writer;

/// Raised when the layout of the stage changes.
const STAGE_FORMAT: u32 = 1;
const SCRIPT: &str = include_str!("blender.py");
/// Where the script takes the shot's JSON.
const PLACEHOLDER: &str = "r\"\"\"{}\"\"\"";

pub struct Exporter<'a> {
    shot: &'a Shot,
    picture: &'a Picture,
    listener: Listener<'a>,
}

/// Something with a file for each frame. Names are those of the files in `cache/`.
enum Moving<'a> {
    /// Each density grid's name and look.
    Gas(String, Vec<(&'static str, &'a Look)>),
    Particles(String, Drawn<'a>),
    /// Photons' paths, which only the Y-up copy of the cache has to do with.
    Paths(String),
    Surface(String, &'a Material, Option<&'a SolidLook>),
    Volume((&'a String, &'a Volume)),
    Cloud((&'a String, &'a Cloud)),
}

enum Drawn<'a> {
    Spheres(&'a Material),
    /// As blackbodies, times a brightness on each frame.
    Embers(Vec<f64>),
    /// In their own colours, likewise.
    Sparks(Vec<f64>),
}

impl<'a> Exporter<'a> {
    /// Reads every file that the scene names.
    pub fn new(shot: &'a Shot, listener: Listener<'a>) -> Result<Self> {
        let scene = &shot.scene;
        let picture = scene.picture.as_ref().or(scene.unfilmed.as_ref());
        let picture = picture.expect("a scene has a picture, filmed or not");
        pictures::read_all(shot)?;
        let exporter = Self { shot, picture, listener };
        exporter.check_imports()?;
        Ok(exporter)
    }

    /// Finds a missing or cut file before any is written.
    pub fn check_cache(&self) -> Result<()> {
        for (moving, frame) in self
            .moving()
            .iter()
            .flat_map(|moving| self.shot.frames.clone().map(move |frame| (moving, frame)))
        {
            match moving {
                Moving::Gas(name, _) => {
                    let path = cached::existing(self.shot, Sequence::Volume(name), frame)?;
                    inputs::with_archive(&path, |_| Ok(()))?;
                }
                Moving::Particles(name, _) | Moving::Paths(name) | Moving::Surface(name, ..) => {
                    cached::existing(self.shot, Sequence::Points(name), frame)?;
                }
                Moving::Volume(_) | Moving::Cloud(_) => {}
            }
        }
        Ok(())
    }

    fn check_imports(&self) -> Result<()> {
        for (done, frame) in self.shot.frames.clone().enumerate() {
            let is_new = |import: &Import| done == 0 || !import.is_still();
            for volume in self.picture.volumes.iter().filter(|volume| is_new(&volume.1.import)) {
                foreign::volume(self.shot, volume, frame, Reading::Motion)?;
            }
            for cloud in self.picture.points.iter().filter(|cloud| is_new(&cloud.1.import)) {
                foreign::points(self.shot, cloud, frame)?;
            }
        }
        Ok(())
    }

    /// Returns the files that it wrote.
    pub fn run(&self, up: Up) -> Result<Vec<PathBuf>> {
        let moving = self.moving();
        let mut writer = Writer::new(self.shot, self.picture, up, moving.len(), self.listener);
        writer.add_camera()?;
        for moving in moving {
            match moving {
                Moving::Gas(name, media) => writer.add_gas(&name, &media)?,
                Moving::Particles(name, drawn) => writer.add_particles(&name, drawn)?,
                Moving::Paths(name) => writer.copy_paths(&name)?,
                Moving::Surface(name, material, look) => {
                    writer.add_surface(&name, material, look)?
                }
                Moving::Volume(volume) => writer.add_volume(volume)?,
                Moving::Cloud(cloud) => writer.add_cloud(cloud)?,
            }
            writer.finish_sequence();
        }
        writer.add_objects()?;
        writer.add_lights()?;
        let world = writer.add_world()?;
        if up == Up::Z {
            let script = self.script(world, std::mem::take(&mut writer.things));
            writer.write_text("blender.py", &script)?;
        }
        writer.finish(&self.stage_metadata(up))
    }

    fn moving(&self) -> Vec<Moving<'a>> {
        let (picture, mut all) = (self.picture, Vec::new());
        if let Some(gas) = &picture.gas {
            let dust = (!gas.pots.is_empty()).then_some(("dust", &gas.dust));
            let media = [("density", &gas.smoke)].into_iter().chain(dust);
            all.push(Moving::Gas("gas".into(), media.collect()));
            for name in &gas.pots {
                let brightness = self.shot.track(|time| gas.embers.at(time));
                all.push(Moving::Particles(name.clone(), Drawn::Embers(brightness)));
            }
        }
        for (name, material) in &picture.liquids {
            all.push(Moving::Particles(name.clone(), Drawn::Spheres(material)));
        }
        let bursts = self.shot.scene.simulation.iter().flat_map(|simulation| &simulation.bursts);
        for (name, burst) in bursts.flat_map(|setup| &setup.bursts) {
            let brightness = self.shot.track(|time| picture.bursts[name].brightness.at(time));
            all.push(Moving::Particles(name.clone(), Drawn::Sparks(brightness)));
            all.extend((burst.paths.0 > 0).then(|| Moving::Paths(format!("{name}.paths"))));
        }
        for (name, look) in &picture.balloons {
            all.push(Moving::Surface(format!("{name}.envelope"), &look.cloth, None));
            all.push(Moving::Surface(format!("{name}.rig"), &look.rig, None));
            all.push(Moving::Gas(format!("{name}.flame"), vec![("density", &look.flame)]));
        }
        for (name, look) in &picture.solids {
            all.push(Moving::Surface(name.clone(), &look.material, Some(look)));
        }
        all.extend(picture.volumes.iter().map(Moving::Volume));
        all.extend(picture.points.iter().map(Moving::Cloud));
        all
    }

    fn fps(&self) -> f64 {
        let [frames, seconds] = self.shot.scene.time.frame_rate();
        f64::from(frames) / f64::from(seconds)
    }

    fn stage_metadata(&self, up: Up) -> [String; 8] {
        let (frames, fps) = (&self.shot.frames, self.fps().spelt());
        [
            format!("customLayerData = {{ int flashpotFormat = {STAGE_FORMAT} }}"),
            "defaultPrim = \"shot\"".into(),
            "metersPerUnit = 1".into(),
            format!("upAxis = \"{up:?}\""),
            format!("startTimeCode = {}", frames.start()),
            format!("endTimeCode = {}", frames.end()),
            format!("timeCodesPerSecond = {fps}"),
            format!("framesPerSecond = {fps}"),
        ]
    }

    /// JSON never has three quotes in a row, so it cannot end the raw string that holds it.
    fn script(&self, world: Value, things: Vec<Value>) -> String {
        let (shot, render) = (self.shot, &self.picture.render);
        let (time, develop) = (&shot.scene.time, &shot.scene.develop);
        let balance = develop.white_balance.as_ref();
        let settings = json!({
            "frames": [shot.frames.start(), shot.frames.end()],
            "fps": self.fps(),
            "speed": time.speed,
            "shutter": self.picture.shutter / self.picture.frame_time,
            "size": render.size.map(|side| side.0),
            "transparent": render.transparent,
            "bounces": render.bounces.0,
            "exposure": shot.track(|time| develop.exposure.at(time)),
            "white_balance": balance.map(|kelvin| shot.track(|time| kelvin.at(time))),
            "world": world,
            "blackbody": materials::blackbody_table(),
        });
        let entries = settings.as_object().into_iter().flatten();
        let entries: String =
            entries.map(|(key, value)| format!("\"{key}\": {value},\n")).collect();
        let things: Vec<String> = things.iter().map(Value::to_string).collect();
        let json = format!("r\"\"\"{{\n{entries}\"things\": [\n{}\n]}}\"\"\"", things.join(",\n"));
        SCRIPT.replacen(PLACEHOLDER, &json, 1)
    }
}

impl Shot {
    /// A value for each frame, or just one if they are all the same.
    fn track<T: PartialEq>(&self, value: impl Fn(f64) -> T) -> Vec<T> {
        collapsed(self.frames.clone().map(|frame| value(self.scene.time.of_frame(frame))).collect())
    }
}

fn collapsed<T: PartialEq>(mut values: Vec<T>) -> Vec<T> {
    if values.iter().all(|value| *value == values[0]) {
        values.truncate(1);
    }
    values
}
