//! What the render stage reads from one frame of the cache.

use std::sync::Arc;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::cache_files::{existing, liquid_surface, read_points};
use super::{inputs, solid_look};
use crate::error::Result;
use crate::formats::ply;
use crate::formats::vdb::{Archive, Entry};
use crate::frame::{COLOUR, COLOURED, Grid, Points, Reader, STANDING, Surface};
use crate::geom::{Mesh, MeshTree};
use crate::optics::{COLDEST_GLOW, FlameColour};
use crate::pipeline::shot::Shot;
use crate::render::{
    Contents, Embers, MovingMesh, PhotonTrails, Pulse, ReactionZone, Volume, shows_hot_air,
};
use crate::scene::liquid_look::Draw;
use crate::scene::material::Material;
use crate::scene::picture::{GasLook, Look, Picture};
use crate::store::Sequence;

/// What a frame's files are read for. Their sizes need no retiming and no meshing.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Sizes,
    Picture,
}

#[derive(Default)]
pub struct Cached<'a> {
    /// The smoke, and any dust.
    densities: Vec<(Grid, &'a Look)>,
    /// Only if they change the picture.
    temperature: Option<Grid>,
    velocity: Option<Grid>,
    flame: Option<Grid>,
    /// Of the smoke.
    colours: Option<[Grid; 2]>,
    /// The brightness of the reaction zone, if it is drawn.
    blue: Option<f32>,
    /// Of that and of the embers.
    flame_colour: Option<FlameColour>,
    pots: Vec<Points>,
    ember_brightness: f32,
    liquids: Vec<(Points, &'a Material)>,
    /// With their brightness and trail.
    bursts: Vec<(Points, f32, f32, Pulse<'a>)>,
    /// With their names and their vertices' velocities.
    meshes: Vec<(String, Arc<MeshTree>, Vec<Vec3>, &'a Material)>,
    /// The density and the temperature of each burner's flame, and the burner's velocity.
    flames: Vec<([Grid; 2], DVec3, &'a Look)>,
}

impl<'a> Cached<'a> {
    pub fn read(
        shot: &'a Shot,
        picture: &'a Picture,
        frame: u32,
        purpose: Purpose,
    ) -> Result<Self> {
        let time = &shot.scene.time;
        let mut cached = Self::default();
        if let Some(gas) = &picture.gas {
            let path = existing(shot, shot.shown_gas(frame), frame)?;
            let wanted = [shows_hot_air(picture, time.of_frame(frame)), picture.needs_flow()];
            let blue = gas.blue.as_ref().map(|blue| blue.at(time.of_frame(frame)) as f32);
            cached.blue = blue.filter(|&blue| blue > 0.0);
            cached.flame_colour = gas.smoke.flame_colour(time.of_frame(frame));
            inputs::with_archive(&path, |archive| {
                if cached.blue.is_some() || gas.reads_flame() {
                    cached.flame = Some(inputs::decode(inputs::find(archive, "flame")?, 1)?);
                }
                cached.read_gas(archive, gas, wanted)
            })?;
            cached.ember_brightness = gas.embers.at(time.of_frame(frame)) as f32;
            if cached.ember_brightness > 0.0 {
                let pots = gas.pots.iter().map(|name| read_points(shot, name, frame));
                cached.pots = pots.collect::<Result<_>>()?;
            }
        }
        for (name, look) in &picture.liquids {
            if look.draw == Draw::Surface && purpose == Purpose::Picture {
                let Surface { mesh, velocity, .. } = liquid_surface(shot, (name, look), frame)?;
                let tree = Arc::new(MeshTree::new(mesh));
                cached.meshes.push((name.clone(), tree, velocity, &look.material));
            } else {
                cached.liquids.push((read_points(shot, name, frame)?, &look.material));
            }
        }
        let setups = shot.scene.simulation.iter().flat_map(|simulation| &simulation.bursts);
        for (name, burst) in setups.flat_map(|setup| &setup.bursts) {
            let (look, moment) = (&picture.bursts[name], shot.moment(frame));
            let brightness = look.brightness.at(time.of_frame(frame)) as f32;
            let pulse = Pulse {
                burst,
                energy: look.energy(burst),
                start: burst.start.unwrap_or(time.of_cache().origin()),
                time: moment.map_or(time.of_frame(frame), |moment| moment.time),
                shutter: picture.shutter * moment.map_or(1.0, |moment| moment.speed),
            };
            cached.bursts.push((
                read_points(shot, name, frame)?,
                brightness,
                look.trail as f32,
                pulse,
            ));
        }
        for (name, look) in &picture.balloons {
            for (part, material) in [("envelope", &look.cloth), ("rig", &look.rig)] {
                cached.read_mesh(shot, &format!("{name}.{part}"), frame, material, |surface| {
                    Ok(surface.mesh)
                })?;
            }
            let drift = cached
                .meshes
                .last()
                .and_then(|rig| rig.2.first())
                .map(|velocity| velocity.as_dvec3());
            let path = existing(shot, Sequence::Volume(&format!("{name}.flame")), frame)?;
            let grids = inputs::with_archive(&path, |archive| {
                let grid = |name| inputs::decode(inputs::find(archive, name)?, 1);
                Ok([grid("density")?, grid("temperature")?])
            })?;
            cached.flames.push((grids, drift.unwrap_or_default(), &look.flame));
        }
        for (name, look) in &picture.solids {
            cached.read_mesh(shot, name, frame, &look.material, |surface| {
                solid_look::render_mesh(surface, look)
            })?;
        }
        Ok(cached)
    }

    pub fn contents(&self) -> Contents<'_> {
        let gas = self.densities.iter().enumerate().map(|(number, (density, look))| Volume {
            colours: self.colours.as_ref().filter(|_| number == 0).map(<[Grid; 2]>::each_ref),
            flame: self.flame.as_ref().filter(|_| look.reads_flame()),
            velocity: self.velocity.as_ref(),
            ..Volume::new(density, self.temperature.as_ref(), look)
        });
        // A burner's flame is a steady jet, which stays where it is however fast its gas moves.
        let flames = self.flames.iter().map(|([density, temperature], drift, look)| Volume {
            drift: *drift,
            ..Volume::new(density, Some(temperature), look)
        });
        let meshes = self.meshes.iter().map(|(name, tree, velocity, material)| MovingMesh {
            name: name.clone(),
            tree: tree.clone(),
            velocity,
            material,
        });
        let trails = self.bursts.iter();
        let (brightness, colour) = (self.ember_brightness, self.flame_colour.as_ref());
        Contents {
            trails: trails
                .map(|&(ref points, brightness, trail, pulse)| PhotonTrails {
                    points,
                    brightness,
                    trail,
                    pulse,
                })
                .collect(),
            volumes: gas.chain(flames).collect(),
            embers: self.pots.iter().map(|points| Embers { points, brightness, colour }).collect(),
            reaction_zone: self.flame.as_ref().zip(self.blue).map(|(flame, brightness)| {
                ReactionZone { colour, flame, velocity: self.velocity.as_ref(), brightness }
            }),
            liquids: self.liquids.iter().map(|(points, material)| (points, *material)).collect(),
            meshes: meshes.collect(),
        }
    }

    fn read_mesh(
        &mut self,
        shot: &Shot,
        name: &str,
        frame: u32,
        material: &'a Material,
        dress: impl FnOnce(Surface) -> Result<Mesh>,
    ) -> Result<()> {
        inputs::with_bytes(&existing(shot, Sequence::Points(name), frame)?, |bytes| {
            let surface = ply::read_surface(name, bytes)?;
            let (cached, corners) = (surface.velocity.clone(), surface.mesh.triangles.clone());
            let mesh = dress(surface)?;
            // Creasing gives each triangle vertices of its own.
            let mut velocity = vec![Vec3::ZERO; mesh.positions.len()];
            for (&to, &from) in mesh.triangles.as_flattened().iter().zip(corners.as_flattened()) {
                velocity[to as usize] = cached.get(from as usize).copied().unwrap_or_default();
            }
            self.meshes.push((name.into(), Arc::new(MeshTree::new(mesh)), velocity, material));
            Ok(())
        })
    }

    fn read_gas(
        &mut self,
        archive: &Archive,
        gas: &'a GasLook,
        [heat, flow]: [bool; 2],
    ) -> Result<()> {
        let grid = |name| inputs::decode(inputs::find(archive, name)?, 1);
        self.densities.push((grid("density")?, &gas.smoke));
        if gas.has_colours {
            self.colours =
                Some([inputs::decode(inputs::find(archive, COLOUR)?, 3)?, grid(COLOURED)?]);
        }
        if gas.has_dust {
            self.densities.push((grid("dust")?, &gas.dust));
        }
        let hottest = inputs::find(archive, "temperature").map_or(0.0, Entry::peak_kelvin);
        let glows =
            |look: &Look| look.emits() && hottest * look.temperature_scale > COLDEST_GLOW.into();
        if (heat && hottest > 0.0) || self.densities.iter().any(|(_, look)| glows(look)) {
            self.temperature = Some(grid("temperature")?);
        }
        let velocity = inputs::find(archive, "vel").ok().filter(|_| flow);
        self.velocity = velocity.map(|entry| inputs::decode(entry, 3)).transpose()?;
        if let Some(velocity) = &mut self.velocity
            && inputs::find(archive, STANDING).is_ok()
        {
            hold_back(velocity, &grid(STANDING)?);
        }
        Ok(())
    }
}

/// Turns the velocity of the gas into that of what is seen in it.
fn hold_back(velocity: &mut Grid, standing: &Grid) {
    /// A velocity of exactly zero would be taken for none at all.
    const LEAST: f32 = 1e-3;
    let ([x, y, z], to_world) = (&mut velocity.channels[..], velocity.index_to_world) else {
        return;
    };
    let blocks = (x, y, z, velocity.topology.coords())
        .into_par_iter()
        .filter(|_| standing.topology.len() > 0);
    blocks.for_each(|(x, y, z, &coord)| {
        let [shares, ..] = Reader::new(standing, to_world).block(coord);
        [x, y, z]
            .into_iter()
            .for_each(|speeds| speeds.update(|at, speed| speed * (1.0 - shares[at]).max(LEAST)));
    });
}
