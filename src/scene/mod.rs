//! Scene files: parsing, defaults and validation. The result keeps each stage's settings apart.

pub mod advice;
pub mod air;
pub mod balloon;
pub mod body;
pub mod burst;
mod cache_names;
pub mod camera;
mod caustics;
pub mod develop;
mod document;
pub mod export;
pub mod figure;
pub mod fire;
pub mod force;
pub mod foreign;
pub mod gas_check;
pub mod imported;
pub mod inflow;
pub mod light;
pub mod liquid;
pub mod liquid_look;
pub mod material;
pub mod object;
mod parent;
pub mod picture;
pub mod picture_check;
mod quality;
pub mod render;
pub mod retime;
pub mod schema;
mod seconds;
pub mod shape;
pub mod simulation;
pub mod solid;
mod solid_check;
pub mod source;
pub mod subject;
pub mod survey;
#[cfg(test)]
mod tests;
mod texture;
pub mod time;
pub mod transform;
mod unused;
pub mod upres;
pub mod value;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::DVec3;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::geom::Pose;
use crate::optics::ImageFile;
use air::Air;
use balloon::{Balloon, BalloonLook, BalloonSetup};
use burst::{Burst, BurstLook, BurstSetup};
use camera::Camera;
use develop::Develop;
pub use document::Document;
use export::Export;
use figure::{Figure, Probe};
use fire::{Fire, Fuel, Pot};
use force::Force;
use foreign::{Cloud, Volume};
use imported::Reader;
use light::{Environment, Light};
use liquid::Liquid;
use liquid_look::LiquidLook;
use object::{Ground, Object, ObjectKeys};
use picture::{GasLook, Look, Picture, Sky, Sun};
pub use quality::Quality;
use render::Render;
use retime::Retime;
use shape::Shapes;
use simulation::{Gas, GasSetup, Simulation};
use solid::{Solid, SolidLook};
use source::Source;
use time::Time;
use upres::Upres;
use value::{Whole, range};

pub struct Scene {
    /// The film's clock. [`Time::of_cache`] is the simulation's.
    pub time: Time,
    pub retime: Option<Retime>,
    /// `None` when there is nothing to simulate.
    pub simulation: Option<Simulation>,
    /// `None` in a draft too.
    pub upres: Option<Upres>,
    /// `None` without a camera.
    pub picture: Option<Picture>,
    /// What a scene without a camera would show, for its export.
    pub unfilmed: Option<Picture>,
    pub export: Export,
    /// The look that the cache's `emission` grid follows, if it is to have one.
    pub exported_look: Option<Look>,
    /// The textures and the environment, each with the key of its table.
    pub pictures: Vec<(Vec<String>, ImageFile)>,
    pub develop: Develop,
    pub figures: BTreeMap<String, Figure>,
    pub document: Document,
    /// Which columns of the sounding were read, for people.
    pub sounding_note: Option<String>,
    /// For a stage or a sequence of meshes, as the scene names it, all the files that it is made of.
    pub file_parts: BTreeMap<PathBuf, Vec<PathBuf>>,
}

range!(known_format, "format = 1; a later format needs a later Flashpot", |format| format == 1.0);

/// The file as it is written.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SceneKeys {
    /// The scene format. Unit: version. Default: `1`.
    #[serde(rename = "format", default, deserialize_with = "known_format")]
    _format: Option<f64>,
    /// Chooses all noise, in the simulation and in the picture. Unit: number. Default: `0`.
    seed: Option<Whole<0, { u32::MAX }>>,
    /// The clock. Frame n shows the time `start + (n − first + 1) × speed / fps`.
    #[serde(default)]
    time: Time,
    /// Plays the finished caches slower or faster, without simulating again.
    retime: Option<Retime>,
    /// The still air and the weather.
    #[serde(default)]
    air: Air,
    /// Smoke and heat. A source or a pot brings a default one with it.
    gas: Option<Gas>,
    /// A shape or a file that gives the gas smoke, heat, fuel or speed.
    #[serde(default)]
    source: BTreeMap<String, Source>,
    /// A force field that directs gas, powder and liquid.
    #[serde(default)]
    force: BTreeMap<String, Force>,
    /// Powder that is thrown and lit.
    #[serde(default)]
    pot: BTreeMap<String, Pot>,
    /// How things burn. Fuel or a pot brings a default one with it.
    fire: Option<Fire>,
    /// Finer grids of the gas, under `upres/`, which the pictures and the stage then use. A draft
    /// leaves it out.
    upres: Option<Upres>,
    /// A shape full of water or the like.
    #[serde(default)]
    liquid: BTreeMap<String, Liquid>,
    /// Photons, slowed down to be watched.
    #[serde(default)]
    burst: BTreeMap<String, Burst>,
    /// A hot-air balloon. V is its envelope's volume, and r the radius of a sphere as large.
    #[serde(default)]
    balloon: BTreeMap<String, Balloon>,
    /// An elastic body of tetrahedra.
    #[serde(default)]
    solid: BTreeMap<String, Solid>,
    /// How the cache and the stage are stored.
    #[serde(default)]
    export: Export,
    /// The plane z = 0.
    ground: Option<Ground>,
    /// A solid thing, for both the simulation and the picture.
    #[serde(default)]
    object: BTreeMap<String, ObjectKeys>,
    /// Another program's VDB.
    #[serde(default)]
    volume: BTreeMap<String, Volume>,
    /// Another program's PLY of points.
    #[serde(default)]
    points: BTreeMap<String, Cloud>,
    /// The view, the lens and the shutter. Without it, `run` renders nothing.
    camera: Option<Camera>,
    /// A light from far away.
    sun: Option<Sun>,
    /// The light from all around.
    sky: Option<Sky>,
    /// A panorama of the light from far away. It adds to any sky.
    environment: Option<Environment>,
    /// A lamp.
    #[serde(default)]
    light: BTreeMap<String, Light>,
    /// The method, the size and the layers of the EXR.
    #[serde(default)]
    render: Render,
    /// How the EXR becomes pictures and movies.
    #[serde(default)]
    develop: Develop,
    /// A figure for a report, which `run` ends with.
    #[serde(default)]
    figure: BTreeMap<String, Figure>,
    /// A point at which `stats.csv` records the gas.
    #[serde(default)]
    probe: BTreeMap<String, Probe>,
}

impl SceneKeys {
    fn validate(&self, document: &Document) -> Result<()> {
        let files = (self.pot.keys().map(|name| ["pot", name]))
            .chain(self.liquid.keys().map(|name| ["liquid", name]))
            .chain(self.burst.keys().map(|name| ["burst", name]))
            .chain(self.balloon.keys().map(|name| ["balloon", name]))
            .chain(self.solid.keys().map(|name| ["solid", name]));
        cache_names::validate(files, &["gas"], document)?;
        cache_names::validate(self.figure.keys().map(|name| ["figure", name]), &[], document)?;
        let has_gas = self.gas.is_some() || !self.source.is_empty() || !self.pot.is_empty();
        if self.upres.is_some() && !has_gas {
            let help = "add a [source.NAME] or a [pot.NAME]; for a [volume.NAME], use its `detail`";
            return Err(document.error(&["upres"], "there is no simulated gas to refine", help));
        }
        if let Some(name) = self.probe.keys().next().filter(|_| !has_gas) {
            return Err(document.error(
                &["probe", name],
                "there is no gas to measure",
                "add a [source.NAME]",
            ));
        }
        let mut columns = (self.probe.keys().map(|name| ["probe", name]))
            .chain(self.force.keys().map(|name| ["force", name]));
        if let Some(key) = columns.find(|[_, name]| name.contains(char::is_control)) {
            let problem = "this cannot name a column of stats.csv";
            return Err(document.error(&key, problem, "keep the name on one line"));
        }
        burst::validate(&self.burst, document)?;
        for (name, solid) in &self.solid {
            solid_check::validate(name, solid, document)?;
        }
        balloon::validate(&self.balloon, &self.time.of_cache(), document)
    }

    fn take_looks(&mut self) -> (BTreeMap<String, BurstLook>, BTreeMap<String, BalloonLook>) {
        let has_camera = self.camera.is_some();
        let (bursts, balloons) = (self.burst.iter_mut(), self.balloon.iter_mut());
        (
            bursts
                .map(|(name, burst)| (name.clone(), burst.look.take().unwrap_or_default()))
                .collect(),
            balloons
                .filter_map(|(name, balloon)| Some((name.clone(), balloon.take_look(has_camera)?)))
                .collect(),
        )
    }

    fn make_shapes(&mut self, shapes: &mut Shapes) -> Result<()> {
        for (name, liquid) in &mut self.liquid {
            let Some(keys) = &liquid.shape_keys else { continue };
            let (owner, pose) = (["liquid", name, "shape"], Some(liquid.pose()));
            let (shape, shift) = shapes.place(keys, liquid.scale, owner, pose)?;
            (liquid.shape, liquid.position) = (shape, liquid.position - shift);
        }
        for (name, solid) in &mut self.solid {
            let mut is_placed = false;
            let both =
                [("shape", solid.shape_keys.clone()), ("surface", solid.surface_keys.clone())];
            for (key, keys) in both {
                let Some(keys) = keys else { continue };
                let owner = ["solid", name, key];
                // The two share one frame, which the first chooses.
                let (shape, shift) = match std::mem::replace(&mut is_placed, true) {
                    false => shapes.place(&keys, solid.scale, owner, Some(solid.pose()))?,
                    true => (shapes.make(&keys, solid.scale, owner, solid.origin)?, DVec3::ZERO),
                };
                if shift != DVec3::ZERO {
                    solid.rebase();
                }
                *if key == "shape" { &mut solid.shape } else { &mut solid.surface } = Some(shape);
            }
        }
        for (name, pot) in &mut self.pot {
            let Some(keys) = &pot.shape_keys else { continue };
            let pose = Some(Pose::new(pot.position, DVec3::ZERO));
            let (shape, shift) = shapes.place(keys, pot.scale, ["pot", name, "shape"], pose)?;
            (pot.shape, pot.position) = (Some(shape), pot.position - shift);
        }
        Ok(())
    }
}

impl Scene {
    /// [`Scene::parse`], with the reading of files left to a higher layer.
    pub fn with_reader(
        path: &Path,
        text: &str,
        edits: &[String],
        reader: &dyn Reader,
    ) -> Result<Self> {
        let (mut keys, document): (SceneKeys, _) = Document::parse(path, text, edits)?;
        let seed = keys.seed.map_or(0, |seed| seed.0.into());
        let pictures = texture::pictures(&keys);

        keys.time.validate(&document)?;
        for (name, source) in &mut keys.source {
            source.connect(name, (&keys.volume, &keys.points), &document)?;
        }
        let feeds = |key: [&str; 2]| {
            keys.source.values().flat_map(|it| &it.file).any(|file| file.key() == key)
        };
        keys.volume.retain(|name, volume| volume.visible.unwrap_or(!feeds(["volume", name])));
        keys.points.retain(|_, cloud| cloud.visible);
        if let Some(retime) = &keys.retime {
            keys.time = retime.film(&keys.time, &document)?;
        }
        seconds::warn_of_frame_numbers(&keys.time, &document);
        let mut shapes = Shapes::new(reader, &document, keys.time.of_meshes());
        let mut bodies = parent::hang(&mut keys, &mut shapes, &document)?;
        keys.make_shapes(&mut shapes)?;
        keys.force.values_mut().for_each(|force| force.seed = seed);
        keys.validate(&document)?;
        let subjects = subject::of_camera(&keys, &bodies, &document)?;
        let effect = subject::effect(&keys, &bodies);
        if let Some(camera) = &mut keys.camera {
            camera.import(reader, (&keys.time, &keys.render), &effect, &document)?;
        }
        let (burst_looks, balloon_looks) = keys.take_looks();

        let has_gas = keys.gas.is_some() || !keys.pot.is_empty() || !keys.source.is_empty();
        let (mut objects, mut colliders, mut collider_names) = (Vec::new(), Vec::new(), Vec::new());
        for (name, ObjectKeys { material, collides, matte, .. }) in keys.object {
            let body = bodies.remove(&name).expect("each object has a body");
            if collides != Some(false) {
                if has_gas {
                    gas_check::warn_of_a_jump(&name, &body, &keys.time.of_cache(), &document);
                }
                colliders.push(body.clone());
                collider_names.push(name.clone());
            }
            objects.push(Object { name, body, material, matte });
        }

        let fuelled = |source: &Source| source.emit.fuel.values().any(|&rate| rate > 0.0);
        let burns = !keys.pot.is_empty() || keys.source.values().any(fuelled);
        let fire = keys.fire.or_else(|| burns.then(Fire::default));
        let mut gas = keys.gas.or_else(|| (burns || !keys.source.is_empty()).then(Gas::default));
        let ground_dust = keys.ground.as_ref().map_or(0.0, |ground| ground.dust);
        let look = gas.as_mut().map(|gas| {
            let pots = keys.pot.keys().cloned().collect();
            let look = GasLook::new(&gas.look.take().unwrap_or_default(), pots, fire.is_some());
            let has_carbon = fire.as_ref().is_some_and(|fire| fire.fuel != Fuel::Hydrogen);
            let is_blue =
                has_carbon && keys.source.values().any(fuelled) && keys.export.keeps("flame");
            let blue = look
                .blue
                .or_else(|| is_blue.then(|| 1.0.into()))
                .filter(|blue| look.burns && blue.values().any(|&blue| blue > 0.0));
            let has_colours = keys.source.values().any(|source| source.colour.is_some());
            GasLook { has_dust: look.has_dust || ground_dust > 0.0, has_colours, blue, ..look }
        });
        if ground_dust > 0.0 && gas.is_none() {
            let text = "this is ignored: there is no gas to raise it\n  help: add a [source.NAME] or a [pot.NAME]";
            document.warn(&["ground", "dust"], text);
        }
        let blue = document.values.get("gas").and_then(|gas| gas.get("look")?.get("blue"));
        if blue.is_some() && fire.is_none() {
            let text = "this is ignored: nothing burns\n  help: give a source emit.fuel";
            document.warn(&["gas", "look", "blue"], text);
        }
        let (air, ground, export) = (keys.air, keys.ground.is_some(), keys.export);
        let gas = gas.map(|gas| GasSetup {
            seed,
            air: air.clone(),
            gas,
            sources: keys.source,
            pots: keys.pot,
            probes: keys.probe,
            fire,
            forces: keys.force.clone(),
            colliders: colliders.clone(),
            ground,
            ground_dust,
        });
        if let Some(gas) = &gas {
            gas_check::validate(gas, &document)?;
        }
        let mut liquids = keys.liquid;
        let mut solids = keys.solid;
        let mut solid_looks: BTreeMap<String, SolidLook> =
            solids.iter_mut().map(|(name, solid)| (name.clone(), solid.take_look())).collect();
        let liquid_looks: BTreeMap<String, LiquidLook> = (liquids.iter_mut())
            .map(|(name, liquid)| (name.clone(), LiquidLook::take(liquid, ground, &colliders)))
            .collect();
        for (gas, look) in gas.iter().zip(&look) {
            let pots = gas.pots.iter().filter(|(_, pot)| pot.clods.0 > 0);
            solid_looks.extend(
                pots.map(|(name, _)| (fire::clods_name(name), SolidLook::of_clods(&look.dust))),
            );
        }
        let bursts = (!keys.burst.is_empty()).then(|| BurstSetup {
            seed,
            bursts: keys.burst,
            objects: objects.clone(),
            ground: keys.ground.clone(),
            materials: burst::materials(&solid_looks, &balloon_looks),
            liquids: liquid_looks.clone(),
            gas: look.as_ref().map(|look| [look.smoke.clone(), look.dust.clone()]),
            volumes: keys.volume.clone(),
        });
        let balloons = (!keys.balloon.is_empty()).then(|| BalloonSetup {
            seed,
            air: air.clone(),
            sounding: Default::default(),
            balloons: keys.balloon,
            objects: collider_names.into_iter().zip(colliders.iter().cloned()).collect(),
            ground,
        });
        let still_air = [air.temperature, air.pressure];
        let simulation = Simulation {
            air,
            forces: keys.force,
            colliders,
            ground,
            gas,
            liquids,
            solids,
            bursts,
            balloons,
            export,
        };
        force::validate(&simulation, &document)?;
        let simulation = Some(simulation).filter(Simulation::has_work);
        let exported_look =
            look.as_ref().filter(|_| export.keeps("emission")).map(|look| look.smoke.clone());
        let is_filmed = keys.camera.is_some();
        look.iter().filter(|_| is_filmed).try_for_each(|gas| export.validate(gas, &document))?;
        let (camera, frame_time) =
            (keys.camera.unwrap_or_default(), keys.time.speed / keys.time.fps);
        let usual_shutter = if simulation.is_some() { 180.0 } else { 0.0 };
        let set = Picture {
            seed,
            frame_time,
            shutter: camera.shutter.unwrap_or(usual_shutter) / 360.0 * frame_time,
            air: still_air,
            camera,
            subjects,
            render: keys.render,
            sun: keys.sun,
            sky: keys.sky,
            environment: keys.environment,
            lights: keys.light,
            ground: keys.ground,
            objects,
            volumes: keys.volume,
            points: keys.points,
            gas: look,
            liquids: liquid_looks,
            bursts: burst_looks,
            balloons: balloon_looks,
            solids: solid_looks,
        };
        let (picture, unfilmed) = if is_filmed { (Some(set), None) } else { (None, Some(set)) };
        let scene = Self {
            time: keys.time,
            retime: keys.retime,
            simulation,
            upres: keys.upres,
            picture,
            unfilmed,
            export,
            exported_look,
            pictures,
            develop: keys.develop,
            figures: keys.figure,
            document,
            sounding_note: None,
            file_parts: BTreeMap::new(),
        };
        scene.with_default_method().retimed()
    }
}
