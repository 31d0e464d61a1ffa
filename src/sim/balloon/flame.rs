//! The burner's flame: a gas of its own, in a box that moves with the balloon.
//!
//! A flame forgets within a second what came before, so only the last second before a frame is
//! simulated, and only if the burner was lit in it.

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::atmosphere::Ambient;
use super::craft::Craft;
use super::outline::{BURNER, HEM};
use crate::error::Result;
use crate::frame::Grid;
use crate::geom::{Pose, Shape};
use crate::math::random::Random;
use crate::math::track::{Interpolation, Track};
use crate::scene::air::Air;
use crate::scene::fire::Fire;
use crate::scene::simulation::{Bounds, Gas as GasKeys, GasSetup};
use crate::scene::source::Source;
use crate::sim::checkpoint::checkpoint;
use crate::sim::gas::Gas;
use crate::sim::solid_liquid::SolidLiquidSystem;

/// In seconds.
const MEMORY: f64 = 1.0;
/// The sizes here are for a burner of this many watts, and grow with the root of the power.
const POWER: f64 = 4.5e6;
/// In m/s at full throttle: fuel and the air that it has drawn in, just above the nozzles.
const JET: f64 = 22.0;
/// Of the flame, in metres.
const LENGTH: f64 = 6.0;

pub struct Flame {
    setup: GasSetup,
    fuel_flow: f64,
    /// The times at which the throttle changed, as far back as the flame remembers.
    throttle: Vec<(f64, f64)>,
    /// The wind that it feels since the frame before, and the share of the true one that this is.
    wind: Vec<(f64, DVec3)>,
    exposure: f64,
    gas: Option<Gas>,
}

checkpoint!(Flame: throttle; skip setup, fuel_flow, wind, exposure, gas; then |Flame { setup, gas, .. }, archive| {
    archive.each([&mut setup.air.temperature, &mut setup.air.pressure, &mut setup.air.gravity]);
    archive.optional(gas, || Gas::new(setup, 0.0, &[]).ok());
});

impl Flame {
    pub fn new(name: &str, craft: &Craft, seed: u64) -> Self {
        let settings = &craft.settings;
        let size = (settings.burner_power() / POWER).sqrt().clamp(0.3, 1.5);
        let mut gas = GasKeys::default();
        gas.voxel_size = settings.voxel_size;
        gas.bounds = Some(Bounds {
            min: DVec3::new(-1.6, -1.6, -0.4) * size,
            max: DVec3::new(1.6, 1.6, 7.6) * size,
        });
        // A clean flame burns its soot up again, and leaves no smoke.
        gas.dissipation = 9.0.into();

        let mut fire = Fire::default();
        (fire.fuel, fire.disturbance) = (settings.fuel_type, 110.0.into());
        (fire.disturbance_size, fire.disturbance_period) = (0.45 * size, 0.15);

        let mut jet =
            Source::new(Shape::Cylinder { radius: 0.14 * size, height: 0.3 }, DVec3::Z * 0.2);
        (jet.unevenness, jet.unevenness_size, jet.unevenness_period) =
            (0.6.into(), Some(0.2 * size), 0.12);
        let setup = GasSetup {
            seed: Random::named(seed, &format!("balloon.{name}")).bits(),
            air: Air::default(),
            gas,
            sources: [("burner".into(), jet)].into(),
            probes: Default::default(),
            pots: Default::default(),
            fire: Some(fire),
            forces: Default::default(),
            colliders: Vec::new(),
            ground: false,
            ground_dust: 0.0,
        };
        // A jet takes up the momentum of the air that it draws in, evenly along its length (Ricou and
        // Spalding 1961), but only the part below the skirt is in the wind. This even wind moves its
        // tip as far.
        let sheltered = (1.0 - (HEM - BURNER) / (LENGTH * size)).max(0.0);
        let (fuel_flow, exposure) = (craft.fuel_flow, 1.0 - sheltered * sheltered);
        Self { setup, fuel_flow, throttle: Vec::new(), wind: Vec::new(), exposure, gas: None }
    }

    /// Notes the air's velocity past the burner from `time` on, in its own frame, if the frame at
    /// `shown` remembers that.
    pub fn note_wind(&mut self, [time, shown]: [f64; 2], passing: impl FnOnce() -> DVec3) {
        if time + super::STEP > shown - MEMORY {
            self.wind.push((time, passing().with_z(0.0) * self.exposure));
        }
    }

    /// The throttle from `time` on.
    pub fn note(&mut self, time: f64, throttle: f64) {
        match self.throttle.last() {
            None => self.throttle.extend([(time - MEMORY, 0.0), (time, throttle)]),
            Some(&(then, was)) if time > then && (throttle - was).abs() > 1e-6 => {
                self.throttle.push((time, throttle))
            }
            _ => {}
        }
    }

    pub fn advance(&mut self, air: &Ambient, gravity: f64, [from, to]: [f64; 2]) -> Result<()> {
        let remembered = to - MEMORY;
        let forgotten = self.throttle.partition_point(|change| change.0 <= remembered);
        self.throttle.drain(..forgotten.saturating_sub(1));
        let lit = self.throttle.iter().any(|change| change.1 > 0.0);
        let wind =
            Track::new(std::mem::take(&mut self.wind), Interpolation::Step).unwrap_or_default();
        let gas = match &mut self.gas {
            Some(gas) if lit && from >= remembered => gas,
            gas => {
                let still = &mut self.setup.air;
                (still.temperature, still.pressure, still.gravity) =
                    (air.temperature, air.pressure, gravity);
                still.wind = wind.clone();
                gas.insert(Gas::new(&self.setup, from.max(remembered), &[])?)
            }
        };
        let Some(throttle) = Track::new(self.throttle.clone(), Interpolation::Step).filter(|_| lit)
        else {
            return Ok(());
        };
        gas.set_wind(wind);
        for jet in gas.sources() {
            jet.emit.fuel = throttle.map(|throttle| throttle * self.fuel_flow);
            jet.velocity = Some(throttle.map(|throttle| DVec3::Z * JET * throttle.sqrt()));
        }
        gas.advance(&mut [], &mut SolidLiquidSystem::default(), [from.max(remembered), to])
    }

    /// In the world, for nozzles at `pose` that move with `velocity`.
    pub fn grids(&self, pose: &Pose, velocity: DVec3, frame_seconds: f64) -> Vec<Grid> {
        // In a time lapse, velocity that reached a whole frame's travel would fill a vast grid.
        let mut grids =
            self.gas.as_ref().map_or(Vec::new(), |gas| gas.frame(frame_seconds.min(0.05)).gas);
        for grid in &mut grids {
            grid.index_to_world =
                DAffine3::from_mat3_translation(pose.rotation, pose.position) * grid.index_to_world;
            let [x, y, z] = &mut grid.channels[..] else { continue };
            (x, y, z, &grid.active).into_par_iter().for_each(|(x, y, z, active)| {
                for voxel in (0..x.len()).filter(|&voxel| active.get(voxel)) {
                    let own = glam::vec3(x[voxel], y[voxel], z[voxel]).as_dvec3();
                    [x[voxel], y[voxel], z[voxel]] =
                        (pose.rotation * own + velocity).as_vec3().into();
                }
            });
        }
        grids
    }
}
