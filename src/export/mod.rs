//! The export stage: `stage.usda`, the files that it refers to, and the script that dresses it in
//! Blender.
//!
//! Each thing becomes a prim under `/shot`, and an entry in the JSON that the script carries. The
//! entry holds what USD cannot say, or what Blender's importer drops.

mod blender;
mod shot;
mod usd;

use std::path::PathBuf;

use crate::error::Result;
use crate::event::Listener;
use crate::scene::foreign::{Cloud, Import, Up, Volume};
use crate::scene::liquid_look::{Draw, LiquidLook};
use crate::scene::material::Material;
use crate::scene::picture::{Look, Picture};
use crate::scene::solid::SolidLook;
use crate::store::Sequence;
pub use shot::{Assets, ShotView};
use usd::{Drawn, Writer};

pub struct Exporter<'a> {
    shot: ShotView<'a>,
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
    Liquid(String, &'a LiquidLook),
    Volume((&'a String, &'a Volume)),
    Cloud((&'a String, &'a Cloud)),
}

impl<'a> Exporter<'a> {
    /// Reads every imported volume and set of points. The scene's pictures must be loaded already.
    pub fn new(shot: ShotView<'a>, listener: Listener<'a>) -> Result<Self> {
        let scene = shot.scene;
        let picture = scene.picture.as_ref().or(scene.unfilmed.as_ref());
        let picture = picture.expect("a scene has a picture, filmed or not");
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
                    let path = self.shot.assets.cached_file(self.shot.gas_sequence(name), frame)?;
                    self.shot.with_archive(&path, |_| Ok(()))?;
                }
                Moving::Particles(name, _)
                | Moving::Paths(name)
                | Moving::Surface(name, ..)
                | Moving::Liquid(name, _) => {
                    self.shot.assets.cached_file(Sequence::Points(name), frame)?;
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
                self.shot.assets.check_volume(volume, frame)?;
            }
            for cloud in self.picture.points.iter().filter(|cloud| is_new(&cloud.1.import)) {
                self.shot.assets.cloud(cloud, frame)?;
            }
        }
        Ok(())
    }

    /// Returns the files that it wrote.
    pub fn run(&self, up: Up) -> Result<Vec<PathBuf>> {
        let moving = self.moving();
        let deforming =
            self.picture.objects.iter().filter(|object| object.body.deformation.is_some());
        let sequences = moving.len() + deforming.count();
        let mut writer = Writer::new(&self.shot, self.picture, up, sequences, self.listener);
        writer.add_camera()?;
        let before = writer.things.len();
        for moving in moving {
            match moving {
                Moving::Gas(name, media) => writer.add_gas(&name, &media)?,
                Moving::Particles(name, drawn) => writer.add_particles(&name, drawn)?,
                Moving::Paths(name) => writer.copy_points(&name)?,
                Moving::Liquid(name, look) => writer.add_liquid(&name, look)?,
                Moving::Surface(name, material, look) => {
                    writer.add_surface(&name, material, look)?
                }
                Moving::Volume(volume) => writer.add_volume(volume)?,
                Moving::Cloud(cloud) => writer.add_cloud(cloud)?,
            }
            writer.finish_sequence();
        }
        // These are all that the script adds to a scene of the user's.
        writer.things[before..].iter_mut().for_each(|entry| entry["is_effect"] = true.into());
        writer.add_objects()?;
        writer.add_lights()?;
        let world = writer.add_world()?;
        if up == Up::Z {
            blender::write(&mut writer, world)?;
        }
        writer.finish(&usd::stage_metadata(&self.shot, up))
    }

    fn moving(&self) -> Vec<Moving<'a>> {
        let (picture, mut all) = (self.picture, Vec::new());
        if let Some(gas) = &picture.gas {
            let dust = gas.has_dust.then_some(("dust", &gas.dust));
            let media = [("density", &gas.smoke)].into_iter().chain(dust);
            all.push(Moving::Gas("gas".into(), media.collect()));
            for name in &gas.pots {
                let brightness = self.shot.track(|time| gas.embers.at(time));
                all.push(Moving::Particles(name.clone(), Drawn::Embers(brightness)));
            }
        }
        for (name, look) in &picture.liquids {
            all.push(match look.draw {
                Draw::Surface => Moving::Liquid(name.clone(), look),
                Draw::Spheres => Moving::Particles(name.clone(), Drawn::Spheres(&look.material)),
            });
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
}
