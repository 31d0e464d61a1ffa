//! How heat, temperature and density relate in the two models.
//!
//! The gas carries `heat`: enthalpy above the air's, per volume, over ρ₀ c_p T₀. That is conserved
//! in both models. It equals (T − T₀)/T₀ under Boussinesq and (T − T₀)/T with variable density.

use crate::grid::Block;
use crate::scene::simulation::{GasSetup, Model};
use crate::simd::{max, min};

/// Of dry air, in J/(kg·K).
const GAS_CONSTANT: f64 = 287.05287;
/// γ/(γ − 1) for γ = 1.4, so that ρ c_p T is this times the pressure.
const ENTHALPY_PER_PRESSURE: f64 = 3.5;
/// Heating stops raising the temperature here, in kelvin: air would dissociate instead.
const HOTTEST: f64 = 4000.0;
/// Keeps densities above a hundredth of the air's.
const MOST_HEAT: f32 = 0.99;

#[derive(Clone, Copy)]
pub struct Thermal {
    /// Whether heat expands the gas and changes its inertia.
    pub expands: bool,
    air_temperature: f32,
    /// Smoke mass over air mass, at an extinction of 1/m.
    smoke_weight: f32,
    /// J/m³ at a `heat` of 1.
    pub enthalpy: f64,
}

impl Thermal {
    pub fn new(settings: &GasSetup) -> Self {
        let air = &settings.air;
        let air_density = air.pressure / (GAS_CONSTANT * air.temperature);
        Self {
            expands: settings.gas.model == Model::VariableDensity,
            air_temperature: air.temperature as f32,
            smoke_weight: (1.0 / (settings.gas.extinction * air_density)) as f32,
            enthalpy: ENTHALPY_PER_PRESSURE * air.pressure,
        }
    }

    /// (T − T₀)/T₀.
    #[inline(always)]
    pub fn warmth(self, heat: f32) -> f32 {
        if self.expands { heat / (1.0 - min(heat, MOST_HEAT)) } else { heat }
    }

    #[inline(always)]
    pub fn heat_of_warmth(self, warmth: f32) -> f32 {
        if self.expands { warmth / (1.0 + max(warmth, -0.99)) } else { warmth }
    }

    #[inline(always)]
    pub fn temperature(self, heat: f32) -> f32 {
        self.air_temperature * (1.0 + self.warmth(heat))
    }

    pub fn warmth_at(self, kelvin: f32) -> f32 {
        (kelvin - self.air_temperature) / self.air_temperature
    }

    /// ρ/ρ₀ − 1, smoke included.
    #[inline(always)]
    pub fn excess_density(self, heat: f32, smoke: f32) -> f32 {
        smoke * self.smoke_weight - if self.expands { min(heat, MOST_HEAT) } else { heat }
    }

    /// Heats a parcel by `added` times [`Self::enthalpy`], and returns its new heat and its swelling.
    pub fn heated(self, heat: f32, added: f32) -> (f32, f32) {
        if !self.expands {
            return (heat + added, 0.0);
        }
        let limit = max(heat, 1.0 - self.air_temperature / HOTTEST as f32);
        (min(heat - (1.0 - heat) * libm::expm1f(-added), limit), added)
    }

    /// Sets the heat of parcels, and adds the logarithm of their growth in volume to `swelling`.
    #[inline(always)]
    pub fn change(self, heat: &mut Block, new: &Block, swelling: &mut Block) {
        if self.expands {
            swelling.update(|voxel, swelling| {
                // ln(T'/T) = 2 artanh z.
                let (from, to) = (min(heat[voxel], MOST_HEAT), min(new[voxel], MOST_HEAT));
                let z = (to - from) / (2.0 - from - to);
                let square = z * z;
                swelling + z * (2.0 + square * (2.0 / 3.0 + square * (0.4 + square * (2.0 / 7.0))))
            });
        }
        *heat = *new;
    }
}
