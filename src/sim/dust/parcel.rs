//! One parcel of like grains: drag, heating and burning.

use std::f32::consts::PI;

use glam::Vec3;

use crate::sim::checkpoint::checkpoint;
use crate::sim::exchange::{Air, Deposit};
use crate::sim::gas::STEFAN_BOLTZMANN;

/// Specific heat of the powder, in J/(kg·K).
pub const HEAT_CAPACITY: f32 = 1500.0;
/// Mass fraction of ash in coffee creamer.
pub const ASH: f32 = 0.023;
/// K of the law d² = d₀² − K t, in m²/s.
pub const BURNING_CONSTANT: f32 = 0.75e-6;
/// With less than this fraction of the oxygen that it needs, a grain's flame goes out.
const SMOTHERED: f32 = 1e-4;
const EMISSIVITY: f32 = 0.8;
const PRANDTL: f32 = 0.7;

#[derive(Clone, Copy, Debug)]
pub struct Parcel {
    pub position: Vec3,
    pub velocity: Vec3,
    /// Diameter of each grain, in metres.
    pub diameter: f32,
    pub mass: f32,
    /// The mass that cannot burn.
    pub residue: f32,
    pub temperature: f32,
    /// Seconds after the throw at which it stops flying as a clump.
    pub loose_at: f32,
    /// Its share of the lift charge's mass, given off at the start.
    pub lift: f32,
    /// Progress of the flame front towards the parcel. From 1 up, its grains burn.
    pub ignition_progress: f32,
    /// The powder's mass over the gas's around it, in the last substep.
    pub loading: f32,
    /// Its SPH density over that of packed powder.
    pub packing: f32,
    pub id: u32,
}

checkpoint!(Parcel: position, velocity, diameter, mass, residue, temperature, loose_at, lift,
    ignition_progress, loading, packing, id);

/// What all the grains of a pot, or all its embers, share in one substep.
#[derive(Clone, Copy)]
pub struct Conditions {
    pub step: f32,
    /// Seconds since the throw, at the end of the substep.
    pub age: f32,
    pub gravity: Vec3,
    pub air_temperature: f32,
    pub grain_density: f32,
    /// Diameter of the clumps that powder is thrown in, in metres.
    pub clump_size: f32,
    pub ignition_temperature: f32,
    /// Decrease of d² over the substep with ample oxygen, in m².
    pub burn: f32,
}

/// A parcel's implicit drag and heat-transfer coefficients, computed before the gas is updated.
pub struct Response {
    /// Relaxation factor towards the gas's velocity, from 0 to 1, and the particle response time in
    /// seconds.
    drag: f32,
    stopping: f32,
    /// Relaxation factor towards the gas's temperature, from 0 to 1.
    conduction: f32,
    burning_mass: f32,
}

impl Parcel {
    pub fn has_fuel(&self) -> bool {
        self.mass > self.residue
    }

    pub fn is_lit(&self) -> bool {
        self.ignition_progress >= 1.0
    }

    /// Sensible heat above the air's temperature, in joules.
    pub fn heat(&self, air_temperature: f32) -> f32 {
        self.mass * HEAT_CAPACITY * (self.temperature - air_temperature)
    }

    pub fn offer(&self, air: &Air, now: &Conditions) -> (Response, Deposit) {
        let loose = now.age >= self.loose_at;
        let size = if loose { self.diameter } else { self.diameter.max(now.clump_size) };
        // Sutherland's law.
        let viscosity =
            1.458e-6 * air.temperature * air.temperature.sqrt() / (air.temperature + 110.4);
        let reynolds = air.density * self.velocity.distance(air.velocity()) * size / viscosity;
        let (root, eighth_root) = (reynolds.sqrt(), reynolds.sqrt().sqrt().sqrt());
        // Schiller and Naumann, with 11/16 for their 0.687, up to Newton's constant coefficient.
        let over_stokes =
            (1.0 + 0.15 * root * eighth_root * eighth_root.sqrt()).max(0.44 / 24.0 * reynolds);
        let stopping = now.grain_density * size * size / (18.0 * viscosity * over_stokes);
        // With this share, the implicit exchange makes slip decay exactly as e^(−(1 + loading) t/τ).
        let decayed = -libm::expm1f(-(1.0 + self.loading) * now.step / stopping);
        let drag = decayed / (1.0 + self.loading * (1.0 - decayed));

        // Ranz and Marshall, and radiation to surroundings as hot as the gas.
        let convection = (2.0 + 0.53 * root) * viscosity * 1005.0 / PRANDTL / size;
        let (own, gas) = (self.temperature, air.temperature);
        let radiation = EMISSIVITY * STEFAN_BOLTZMANN * (own * own + gas * gas) * (own + gas);
        let exposure =
            6.0 * (convection + radiation) * now.step / (now.grain_density * HEAT_CAPACITY * size);
        let conduction = exposure / (1.0 + exposure);

        let mut burning_mass = 0.0;
        if loose && (self.is_lit() || own >= now.ignition_temperature) {
            let area_left = (1.0 - now.burn / (size * size)).max(0.0);
            burning_mass = self.mass - (self.mass * area_left * area_left.sqrt()).max(self.residue);
        }

        let (capacity, above) =
            (conduction * HEAT_CAPACITY * (self.mass - burning_mass), own - now.air_temperature);
        let deposit = Deposit {
            dragged_mass: self.mass * drag,
            momentum: (self.mass
                * (drag * self.velocity + now.gravity * (now.step - drag * stopping)))
                .into(),
            capacity,
            warmth: capacity * above,
            burning_mass,
            burning_heat: burning_mass * HEAT_CAPACITY * above,
            mass: self.mass,
            extinction: extinction(self.mass, size, now.grain_density),
            ..Deposit::default()
        };
        (Response { drag, stopping, conduction, burning_mass }, deposit)
    }

    /// Relaxes towards the air that has taken the deposits, burns, and moves.
    pub fn settle(&mut self, response: &Response, air: &Air, now: &Conditions) {
        let Response { drag, stopping, conduction, burning_mass } = *response;
        let change = drag * (air.velocity() + now.gravity * stopping - self.velocity);
        self.velocity += change;
        self.position += self.velocity * now.step - change * stopping.min(now.step / 2.0);
        self.loading = air.loading;

        let left = (self.mass - burning_mass * air.oxygen_share).max(self.residue);
        self.temperature +=
            conduction * (air.temperature - self.temperature) * (self.mass - burning_mass) / left;
        if burning_mass > 0.0 {
            self.diameter *= libm::cbrtf(left / self.mass);
            self.ignition_progress = f32::from(air.oxygen_share > SMOTHERED);
        }
        self.mass = left;
    }
}

/// The cross-section of a mass of spheres, in m². Their extinction efficiency is 2, as they are much
/// larger than the wavelength.
pub fn extinction(mass: f32, diameter: f32, density: f32) -> f32 {
    3.0 * mass / (density * diameter)
}

/// Mass of a sphere, in kilograms.
pub fn sphere_mass(diameter: f32, density: f32) -> f32 {
    PI / 6.0 * density * diameter * diameter * diameter
}
