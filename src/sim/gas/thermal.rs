//! The equation of state: how heat, temperature and density relate.
//!
//! The gas advects `heat`: enthalpy above the air's, per volume, over ρ₀ c_p T₀. `overheat` is the
//! overheat ratio (T − T₀)/T₀, and `mass` is the gas in a cell over the air that would fill it.

use crate::scene::simulation::{GasSetup, HOTTEST, Model};
use crate::simd::{max, min};

/// Of dry air, in J/(kg·K).
const GAS_CONSTANT: f64 = 287.05287;
/// In g/mol.
const AIR_MOLAR_MASS: f64 = 28.9644;
/// γ/(γ − 1) for γ = 1.4.
const HEAT_CAPACITY: f64 = 3.5 * GAS_CONSTANT;
/// In J/(kg·K²). The mean c_p of flame gas rises by this per kelvin, dissociation included,
/// which puts the adiabatic flames of creamer and propane near 2280 and 2340 K.
const CAPACITY_SLOPE: f64 = 0.17;
/// In kelvin. Hotter products would dissociate as fast as they form.
const FLAME_LIMIT: f64 = 2350.0;
/// Of a cell's air, the share that is always mixed with its flame gas. It keeps a mere trace of
/// flame gas from glowing.
const LEAST_MIXED: f32 = 0.01;
/// Over the air's. It is under that of the hottest gas in the coldest air.
const LEAST_DENSITY: f32 = 1e-3;
/// Keeps the gas above absolute zero.
const MIN_OVERHEAT: f32 = -0.99;

#[derive(Clone, Copy)]
pub struct Thermal {
    /// Whether heat expands the gas and changes its inertia.
    pub expands: bool,
    pub air_temperature: f32,
    /// In kg/m³.
    pub air_density: f64,
    /// J/m³ at a `heat` of 1.
    pub enthalpy: f64,
    /// Heat per mass is overheat + `bend` × overheat², as c_p rises with temperature.
    bend: f32,
    max_overheat: f32,
    /// Heat per mass at the highest temperature.
    pub most_heat: f32,
    /// And at [`FLAME_LIMIT`].
    pub flame_heat: f32,
    /// Smoke mass, less the air that it displaces, over air mass, at an extinction of 1/m.
    pub smoke_weight: f32,
    /// Its volume over that of the air. Only a gas has any.
    pub smoke_volume: f32,
}

impl Thermal {
    pub fn new(settings: &GasSetup) -> Self {
        let air = &settings.air;
        let air_density = air.pressure / (GAS_CONSTANT * air.temperature);
        let slope = if settings.fire.is_some() { CAPACITY_SLOPE } else { 0.0 };
        let molar_mass = settings.sources.values().find_map(|source| source.molar_mass);
        let (weight, bulk) = (
            1.0 / (settings.gas.extinction * air_density),
            molar_mass.map_or(0.0, |grams| AIR_MOLAR_MASS / grams),
        );
        let bend = (slope * air.temperature / HEAT_CAPACITY) as f32;
        let max_overheat = (HOTTEST / air.temperature).max(2.0) as f32 - 1.0;
        let flame = (FLAME_LIMIT / air.temperature - 1.0).max(0.01) as f32;
        Self {
            expands: settings.gas.model == Model::VariableDensity,
            air_temperature: air.temperature as f32,
            air_density,
            enthalpy: air_density * HEAT_CAPACITY * air.temperature,
            bend,
            max_overheat,
            flame_heat: flame * (1.0 + bend * flame),
            most_heat: max_overheat * (1.0 + bend * max_overheat),
            smoke_weight: (weight * (1.0 - bulk)) as f32,
            smoke_volume: (weight * bulk) as f32,
        }
    }

    pub fn overheat_at(self, kelvin: f32) -> f32 {
        (kelvin - self.air_temperature) / self.air_temperature
    }

    #[inline(always)]
    pub fn temperature(self, overheat: f32) -> f32 {
        self.air_temperature * (1.0 + min(overheat, self.max_overheat))
    }

    /// The overheat ratio of gas with this heat, once it has expanded to ambient pressure.
    #[inline(always)]
    pub fn overheat(self, heat: f32) -> f32 {
        if !self.expands {
            return heat;
        }
        let rest = 1.0 - heat;
        min(
            2.0 * heat / max(rest + (rest * rest + 4.0 * self.bend * heat).sqrt(), 1e-9),
            self.max_overheat,
        )
    }

    /// The relative density ρ/ρ₀ of gas at ambient pressure.
    #[inline(always)]
    pub fn mass(self, overheat: f32) -> f32 {
        if self.expands { 1.0 / (1.0 + min(overheat, self.max_overheat)) } else { 1.0 }
    }

    /// The gas in a cell, from its `dilation` and its [`super::state::State::deficit`].
    #[inline(always)]
    pub fn mass_in(self, dilation: f32, deficit: f32) -> f32 {
        let volume = 1.0 + dilation;
        if self.expands { max(volume - deficit, LEAST_DENSITY * volume) } else { volume }
    }

    /// A cell's temperature over the air's, or 1 if heat expands nothing.
    #[inline(always)]
    pub fn hotness(self, dilation: f32, deficit: f32) -> f32 {
        (1.0 + dilation) / self.mass_in(dilation, deficit)
    }

    /// The mass that holds a cell's heat, given its [`super::state::FireFields::flame_gas`].
    #[inline(always)]
    pub fn glowing_mass(self, heat: f32, mass: f32, flame_gas: f32) -> f32 {
        let least = max(flame_gas + LEAST_MIXED * (mass - flame_gas), heat / self.flame_heat);
        if heat > 0.0 { min(least, mass) } else { mass }
    }

    /// In kelvin, of that mass.
    #[inline(always)]
    pub fn glowing_temperature(self, heat: f32, mass: f32, flame_gas: f32) -> f32 {
        self.temperature(self.overheat_of(heat, self.glowing_mass(heat, mass, flame_gas)))
    }

    #[inline(always)]
    pub fn overheat_of(self, heat: f32, mass: f32) -> f32 {
        let per_mass = max(heat / mass, MIN_OVERHEAT);
        2.0 * per_mass / (1.0 + (1.0 + 4.0 * self.bend * per_mass).sqrt())
    }

    #[inline(always)]
    pub fn heat_of(self, overheat: f32, mass: f32) -> f32 {
        let overheat = max(overheat, MIN_OVERHEAT);
        mass * overheat * (1.0 + self.bend * overheat)
    }

    /// Volumetric heat capacity, in J/(m³·K).
    #[inline(always)]
    pub fn capacity(self, overheat: f32, mass: f32) -> f32 {
        (self.air_density * HEAT_CAPACITY) as f32 * mass * (1.0 + 2.0 * self.bend * overheat)
    }
}
