//! What the render stage reads from one frame of the cache.

use std::path::PathBuf;
use std::sync::Arc;

use glam::DAffine3;

use super::{Shot, inputs, solid_look, storage};
use crate::error::{Error, Result};
use crate::formats::ply;
use crate::formats::vdb::{Archive, Entry};
use crate::frame::{Grid, Metadata, Points};
use crate::geom::MeshTree;
use crate::optics::COLDEST_GLOW;
use crate::render::{Contents, Embers, Sparks, Volume};
use crate::scene::material::Material;
use crate::scene::picture::{GasLook, Look, Picture};
use crate::store::Sequence;

/// The share of a frame over which embers streak: a 180° shutter.
pub const SHUTTER: f64 = 0.5;

#[derive(Default)]
pub struct Cached<'a> {
    /// The smoke, and any dust.
    densities: Vec<(Grid, &'a Look)>,
    /// Only if something glows by it.
    temperature: Option<Grid>,
    pots: Vec<Points>,
    ember_brightness: f32,
    /// In seconds.
    shutter: f64,
    liquids: Vec<(Points, &'a Material)>,
    /// With their brightness and trail.
    bursts: Vec<(Points, f32, f32)>,
    meshes: Vec<(Arc<MeshTree>, &'a Material)>,
    /// The density and the temperature of each burner's flame.
    flames: Vec<([Grid; 2], &'a Look)>,
}

impl<'a> Cached<'a> {
    pub fn read(shot: &Shot, picture: &'a Picture, frame: u32) -> Result<Self> {
        let time = &shot.scene.time;
        let mut cached = Self { shutter: SHUTTER * time.speed / time.fps, ..Self::default() };
        if let Some(gas) = &picture.gas {
            let path = existing(shot, Sequence::Gas, frame)?;
            inputs::with_archive(&path, |archive| cached.read_gas(archive, gas))?;
            cached.ember_brightness = gas.embers.at(time.of_frame(frame)) as f32;
            if cached.ember_brightness > 0.0 {
                let pots = gas.pots.iter().map(|name| read_points(shot, name, frame));
                cached.pots = pots.collect::<Result<_>>()?;
            }
        }
        for (name, material) in &picture.liquids {
            cached.liquids.push((read_points(shot, name, frame)?, material));
        }
        for (name, look) in &picture.bursts {
            let brightness = look.brightness.at(time.of_frame(frame)) as f32;
            cached.bursts.push((read_points(shot, name, frame)?, brightness, look.trail as f32));
        }
        for (name, look) in &picture.balloons {
            for (part, material) in [("envelope", &look.cloth), ("rig", &look.rig)] {
                let path = existing(shot, Sequence::Points(&format!("{name}.{part}")), frame)?;
                let surface = inputs::with_bytes(&path, |bytes| ply::read_surface(name, bytes))?;
                cached.meshes.push((Arc::new(MeshTree::new(surface.mesh)), material));
            }
            let path = existing(shot, Sequence::Volume(&format!("{name}.flame")), frame)?;
            let grids = inputs::with_archive(&path, |archive| {
                let grid = |name| inputs::decode(inputs::find(archive, name)?, 1);
                Ok([grid("density")?, grid("temperature")?])
            })?;
            cached.flames.push((grids, &look.flame));
        }
        for (name, look) in &picture.solids {
            let dress = |bytes: &[u8]| solid_look::dress(ply::read_surface(name, bytes)?, look);
            let mesh = inputs::with_bytes(&existing(shot, Sequence::Points(name), frame)?, dress)?;
            cached.meshes.push((Arc::new(MeshTree::new(mesh)), &look.material));
        }
        Ok(cached)
    }

    pub fn contents(&self) -> Contents<'_> {
        let (temperature, placement) = (self.temperature.as_ref(), DAffine3::IDENTITY);
        let (brightness, shutter) = (self.ember_brightness, self.shutter);
        let volumes = self.densities.iter();
        let flames = self.flames.iter().map(|([density, temperature], look)| Volume {
            density,
            temperature: Some(temperature),
            look,
            placement,
        });
        Contents {
            sparks: self
                .bursts
                .iter()
                .map(|&(ref points, brightness, trail)| Sparks { points, brightness, trail })
                .collect(),
            volumes: volumes
                .map(|(density, look)| Volume { density, temperature, look, placement })
                .chain(flames)
                .collect(),
            embers: self.pots.iter().map(|points| Embers { points, brightness, shutter }).collect(),
            liquids: self.liquids.iter().map(|(points, material)| (points, *material)).collect(),
            meshes: self.meshes.clone(),
        }
    }

    fn read_gas(&mut self, archive: &Archive, gas: &'a GasLook) -> Result<()> {
        let grid = |name| inputs::decode(inputs::find(archive, name)?, 1);
        self.densities.push((grid("density")?, &gas.smoke));
        if !gas.pots.is_empty() {
            self.densities.push((grid("dust")?, &gas.dust));
        }
        let hottest = inputs::find(archive, "temperature").map_or(0.0, maximum);
        let glows =
            |look: &Look| look.emits() && hottest * look.temperature_scale > COLDEST_GLOW.into();
        if self.densities.iter().any(|(_, look)| glows(look)) {
            self.temperature = Some(grid("temperature")?);
        }
        Ok(())
    }
}

/// The greatest kelvin as the cache records it, which saves decoding a cold one.
pub fn maximum(entry: &Entry) -> f64 {
    match entry.metadata.iter().find(|(name, _)| name == "maximum") {
        Some((_, Metadata::Number(maximum))) => {
            maximum * f64::from(storage::kelvin_per_unit(&entry.metadata))
        }
        _ => f64::INFINITY,
    }
}

pub fn read_points(shot: &Shot, name: &str, frame: u32) -> Result<Points> {
    let path = existing(shot, Sequence::Points(name), frame)?;
    inputs::with_bytes(&path, |bytes| ply::read(name, bytes))
}

pub fn existing(shot: &Shot, sequence: Sequence, frame: u32) -> Result<PathBuf> {
    let path = shot.folder.file(sequence, frame);
    if !path.exists() {
        return Err(Error::input(format!(
            "frame {frame} is not in the cache\n  help: run `flashpot simulate` first, with the same -o and --quality, or use `flashpot run`"
        ))
        .at(path.display()));
    }
    Ok(path)
}
