//! Scene files: parsing, defaults and validation. The result keeps each stage's settings apart.

pub mod advice;
mod cache_names;
pub mod develop;
mod document;
pub mod fire;
pub mod gas_check;
pub mod light;
pub mod liquid;
pub mod material;
pub mod object;
pub mod picture;
pub mod picture_check;
mod quality;
pub mod shape;
pub mod simulation;
#[cfg(test)]
mod tests;
mod texture;
pub mod time;
pub mod value;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::error::Result;
use crate::optics::ImageFile;
use develop::Develop;
pub use document::Document;
use fire::{Fire, Pot};
use light::{Environment, Light};
use liquid::Liquid;
use object::{Body, Ground, Object, ObjectKeys};
use picture::{Camera, GasLook, Look, Picture, Render, Sky, Sun, Volume};
pub use quality::Quality;
use shape::{MeshReader, Shapes};
use simulation::{Air, Export, Gas, GasSetup, Simulation, Source};
use time::Time;
use value::{Whole, range};

pub struct Scene {
    pub time: Time,
    /// `None` when there is nothing to simulate.
    pub simulation: Option<Simulation>,
    /// `None` without a camera.
    pub picture: Option<Picture>,
    /// The look that the cache's `emission` grid follows, if it is to have one.
    pub exported_look: Option<Look>,
    /// The textures and the environment, each with the key of its table.
    pub pictures: Vec<(Vec<String>, ImageFile)>,
    pub develop: Develop,
    pub document: Document,
}

range!(known_format, "format = 1; a later format needs a later Flashpot", |format| format == 1.0);

/// The file as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SceneKeys {
    #[serde(rename = "format", default, deserialize_with = "known_format")]
    _format: Option<f64>,
    seed: Option<Whole<0, { u32::MAX }>>,
    #[serde(default)]
    time: Time,
    #[serde(default)]
    air: Air,
    gas: Option<Gas>,
    #[serde(default)]
    source: BTreeMap<String, Source>,
    #[serde(default)]
    pot: BTreeMap<String, Pot>,
    fire: Option<Fire>,
    #[serde(default)]
    liquid: BTreeMap<String, Liquid>,
    #[serde(default)]
    export: Export,
    ground: Option<Ground>,
    #[serde(default)]
    object: BTreeMap<String, ObjectKeys>,
    #[serde(default)]
    volume: BTreeMap<String, Volume>,
    camera: Option<Camera>,
    sun: Option<Sun>,
    sky: Option<Sky>,
    environment: Option<Environment>,
    #[serde(default)]
    light: BTreeMap<String, Light>,
    #[serde(default)]
    render: Render,
    #[serde(default)]
    develop: Develop,
}

impl SceneKeys {
    fn make_shapes(&mut self, shapes: &mut Shapes) -> Result<()> {
        for (name, source) in &mut self.source {
            source.shape = shapes.make(&source.shape_keys, source.scale, ["source", name])?;
        }
        for (name, liquid) in &mut self.liquid {
            liquid.shape = shapes.make(&liquid.shape_keys, liquid.scale, ["liquid", name])?;
        }
        for (name, pot) in &mut self.pot {
            let made =
                pot.shape_keys.as_ref().map(|keys| shapes.make(keys, pot.scale, ["pot", name]));
            pot.shape = made.transpose()?;
        }
        Ok(())
    }
}

impl Scene {
    /// [`Scene::parse`], with the reading of files left to a higher layer.
    pub fn with_meshes(
        path: &Path,
        text: &str,
        edits: &[String],
        read: MeshReader,
    ) -> Result<Self> {
        let (mut keys, document): (SceneKeys, _) = Document::parse(path, text, edits)?;
        let seed = keys.seed.map_or(0, |seed| seed.0.into());
        let pictures = texture::pictures(&keys);

        let mut shapes = Shapes::new(read, &document);
        keys.make_shapes(&mut shapes)?;

        let (mut objects, mut colliders) = (Vec::new(), Vec::new());
        for (name, object) in keys.object {
            let ObjectKeys { shape, scale, position, rotation, material, collides, hollow } =
                object;
            let shape = shapes.make(&shape, scale, ["object", &name])?;
            let body = Body { shape, position, rotation, hollow };
            if collides != Some(false) {
                colliders.push(body.clone());
            }
            objects.push(Object { body, material });
        }

        let fuelled = |source: &Source| source.emit.fuel.values().any(|&rate| rate > 0.0);
        let burns = !keys.pot.is_empty() || keys.source.values().any(fuelled);
        let fire = keys.fire.or_else(|| burns.then(Fire::default));
        let mut gas = keys.gas.or_else(|| (burns || !keys.source.is_empty()).then(Gas::default));
        let look = gas.as_mut().map(|gas| {
            let pots = keys.pot.keys().cloned().collect();
            GasLook::new(&gas.look.take().unwrap_or_default(), pots, fire.is_some())
        });
        let (air, ground, export) = (keys.air, keys.ground.is_some(), keys.export);
        let gas = gas.map(|gas| GasSetup {
            seed,
            air: air.clone(),
            gas,
            sources: keys.source,
            pots: keys.pot,
            fire,
            colliders: colliders.clone(),
            ground,
        });
        if let Some(gas) = &gas {
            gas_check::validate(gas, &document)?;
        }
        let mut liquids = keys.liquid;
        let pots = gas.iter().flat_map(|gas| gas.pots.keys()).map(|name| ["pot", name]);
        cache_names::validate(pots.chain(liquids.keys().map(|name| ["liquid", name])), &document)?;
        let materials = liquids
            .iter_mut()
            .map(|(name, liquid)| (name.clone(), liquid.material.take().unwrap_or_default()));
        let liquid_materials = materials.collect();
        let simulation = (gas.is_some() || !liquids.is_empty()).then_some(Simulation {
            air,
            colliders,
            ground,
            gas,
            liquids,
            export,
        });
        let exported_look =
            look.as_ref().filter(|_| export.emission).map(|look| look.smoke.clone());
        let picture = keys.camera.map(|camera| Picture {
            seed,
            camera,
            render: keys.render,
            sun: keys.sun,
            sky: keys.sky,
            environment: keys.environment,
            lights: keys.light,
            ground: keys.ground,
            objects,
            volumes: keys.volume,
            gas: look,
            liquids: liquid_materials,
        });
        Ok(Self {
            time: keys.time,
            simulation,
            picture,
            exported_look,
            pictures,
            develop: keys.develop,
            document,
        })
    }
}
