//! A guess at the size and the speed of the gas before it runs, from the scaling laws of plumes,
//! jets and fireballs.

use std::f64::consts::PI;

use glam::DVec3;

use super::gas::Thermal;
use crate::math::track::Track;
use crate::scene::fire::Pot;
use crate::scene::force::Target;
use crate::scene::simulation::GasSetup;
use crate::scene::source::Source;

/// Growth of a plume's visible radius with height.
const SPREAD: f64 = 0.16;
/// The diameter in metres of a kilogram of powder's fireball, and the seconds that it takes to grow.
/// Both go with the cube root of the mass.
const FIREBALL: [f64; 2] = [4.5, 0.3];
/// Margin of active voxels around the smoke: the solver's own, plus half a block.
const CLEAR_AIR: f64 = 7.0;

/// Takes each source to feed a cone of smoke, and each pot a rising ball.
pub struct Plumes<'a> {
    settings: &'a GasSetup,
    start: f64,
}

impl<'a> Plumes<'a> {
    /// `start` is the time at which the simulation does.
    pub fn new(settings: &'a GasSetup, start: f64) -> Self {
        Self { settings, start }
    }

    /// Estimated number of active voxels at this time.
    pub fn voxels(&self, time: f64) -> f64 {
        let cones = self.settings.sources.values().map(|source| self.cone(source, time));
        let balls = self.settings.pots.values().map(|pot| self.ball(pot, time));
        let driven = self.driven(time).map(|(_, sides)| (sides + CLEAR_AIR).element_product());
        self.bounded(cones.sum::<f64>() + balls.sum::<f64>() + driven.sum::<f64>())
    }

    /// Each force that has driven clear air by a time, and the sides of its region in voxels.
    fn driven(&self, time: f64) -> impl Iterator<Item = (&'a str, DVec3)> {
        let driving = self.settings.forces.iter().filter(move |(_, force)| {
            force.moves(Target::Air)
                && force.running([self.start, time]).is_some()
                && (force.push.is_some() || force.vortex.is_some() || force.curve.is_some())
        });
        driving.filter_map(|(name, force)| {
            Some((name.as_str(), force.size()? / self.settings.gas.voxel_size))
        })
    }

    /// The force whose region takes the most voxels by `end`, and a lower bound on them.
    pub fn largest_force(&self, end: f64) -> Option<(&'a str, f64)> {
        let whole = self.settings.cell_box().map_or(DVec3::INFINITY, |(_, counts)| counts);
        let all =
            self.driven(end).map(|(name, sides)| (name, sides.min(whole).element_product() / 2.0));
        all.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Lower bound on the voxels of a run to `end`: its largest source, or a part of its largest
    /// fireball.
    pub fn least_voxels(&self, end: f64) -> f64 {
        let GasSetup { sources, pots, gas, .. } = self.settings;
        let whole = self.settings.cell_box().map_or(DVec3::INFINITY, |(_, counts)| counts);
        // The box around a file may be nearly empty.
        let sources = sources.values().filter(|source| source.file.is_none()).map(|source| {
            let sides = 2.0 * source.body.shape.half_size() / gas.voxel_size;
            sides.max(DVec3::splat(CLEAR_AIR)).min(whole).element_product() / 2.0
        });
        let balls = pots.values().map(|pot| {
            let grown = pot.fire_at.max(self.start) + FIREBALL[1] * libm::cbrt(pot.powder_mass);
            self.ball(pot, end.min(grown)) / 4.0
        });
        self.bounded(sources.chain(balls).fold(0.0, f64::max))
    }

    fn bounded(&self, voxels: f64) -> f64 {
        let whole = self.settings.cell_box().map_or(f64::INFINITY, |(_, n)| n.element_product());
        if self.settings.is_dense() { whole } else { voxels.min(whole) }
    }

    fn cone(&self, source: &Source, time: f64) -> f64 {
        let (body, voxel_size) = (&source.body, self.settings.gas.voxel_size);
        let from = source.start.unwrap_or(self.start).clamp(self.start, time);
        let (age, radius) = (time - from, body.shape.half_size().max_element());
        let Drive { buoyancy_flux, jet } = Drive::of(self.settings, source);
        let plume = 1.8 * (buoyancy_flux * age * age * age).sqrt().sqrt();
        let rise = plume.max(2.0 * (jet * PI.sqrt() * radius * age).sqrt());
        let length = 2.0 * radius
            + rise
            + fastest(&self.settings.air.wind) * age
            + body.travel([from, time]);
        let [foot, head] =
            [radius, radius + SPREAD * length].map(|radius| radius / voxel_size + CLEAR_AIR);
        let cone = PI / 3.0
            * (foot * foot + foot * head + head * head)
            * (length / voxel_size + CLEAR_AIR);
        let trail = 4.0 * CLEAR_AIR * CLEAR_AIR * (length / voxel_size + CLEAR_AIR);
        source.points.map_or(cone, |count| cone.min(count as f64 * trail))
    }

    fn ball(&self, pot: &Pot, time: f64) -> f64 {
        let [diameter, growth] = FIREBALL.map(|size| size * libm::cbrt(pot.powder_mass));
        let age = time - pot.fire_at.max(self.start);
        if age <= 0.0 {
            return 0.0;
        }
        // A thermal's width grows as the root of its age, and its wake doubles the volume.
        let rising = 1.0 + 0.5 * age * (self.settings.air.gravity / diameter).sqrt();
        let width = diameter * (rising * (age / growth).min(1.0)).sqrt();
        let across = width / self.settings.gas.voxel_size + 2.0 * CLEAR_AIR;
        PI / 3.0 * across * across * across
    }
}

/// Estimated peak gas speed in a typical frame, in m/s.
pub fn gas_speed(settings: &GasSetup) -> f64 {
    let sources = settings.sources.values().map(|source| {
        let Drive { buoyancy_flux, jet } = Drive::of(settings, source);
        let radius = source.body.shape.half_size().max_element().max(settings.gas.voxel_size);
        // A plume is fastest a few radii above its source.
        jet.max(3.0 * libm::cbrt(buoyancy_flux / radius))
    });
    let balls = settings
        .pots
        .values()
        .map(|pot| 3.0 * (settings.air.gravity * FIREBALL[0] * libm::cbrt(pot.powder_mass)).sqrt());
    let given = settings.gas.moving.values().chain([&settings.air.wind]).map(fastest);
    // Smoke that is pushed everywhere reaches its top speed within some tens of voxels.
    let forced =
        settings.forces.values().map(|force| force.top_speed(30.0 * settings.gas.voxel_size));
    sources.chain(balls).chain(given).chain(forced).fold(0.0, f64::max)
}

/// What makes a source's gas move, at its strongest.
struct Drive {
    /// In m⁴/s³.
    buoyancy_flux: f64,
    /// In m/s.
    jet: f64,
}

impl Drive {
    fn of(settings: &GasSetup, source: &Source) -> Self {
        let largest = |track: &Track<f64>| track.values().copied().fold(0.0, f64::max);
        let (air, radius) = (&settings.air, source.body.shape.half_size().max_element());
        let lightness = |kelvin: &f64| (1.0 - air.temperature / kelvin).abs();
        let held = source.hold.temperature.as_ref().map(|kelvin| largest(&kelvin.map(lightness)));
        let reduced_gravity = air.gravity * held.unwrap_or(0.0);
        let fuel_heat = settings.fire.as_ref().map_or(0.0, |fire| fire.fuel.chemistry().heat);
        let watts = largest(&source.emit.heat) + fuel_heat * largest(&source.emit.fuel);
        Self {
            buoyancy_flux: air.gravity * watts / Thermal::new(settings).enthalpy
                + reduced_gravity * PI * radius * radius * (reduced_gravity * radius).sqrt(),
            jet: source.velocity.as_ref().map_or(0.0, fastest),
        }
    }
}

fn fastest(velocity: &Track<DVec3>) -> f64 {
    velocity.values().map(|velocity| velocity.length()).fold(0.0, f64::max)
}
