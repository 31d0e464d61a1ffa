//! The data that powder and gas exchange in two-way coupling.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

/// The air at a point.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Air {
    pub velocity: [f32; 3],
    /// In kelvin.
    pub temperature: f32,
    /// In kg/m³.
    pub density: f32,
    /// After an exchange, the fraction of the requested burning that found oxygen.
    pub oxygen_share: f32,
    /// After an exchange, the mass loading: powder mass over gas mass.
    pub loading: f32,
    /// 1 within active blocks, or 0 outside them, where the air is unaffected by the powder.
    pub coupled: f32,
}

impl Air {
    pub fn velocity(&self) -> Vec3 {
        self.velocity.into()
    }
}

/// A parcel's source terms for the gas in one substep, in SI units.
///
/// Drag and conduction are implicit: the gas ends at the mean of its own state and the parcels',
/// weighted by mass and by heat capacity, and parcels then relax towards that.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Deposit {
    pub dragged_mass: f32,
    pub momentum: [f32; 3],
    pub capacity: f32,
    /// `capacity` times the parcel's temperature above the air's.
    pub warmth: f32,
    /// The mass that burns if there is oxygen, and the heat that it holds already.
    pub burning_mass: f32,
    pub burning_heat: f32,
    /// The lift charge's mass, the smoke in it, and its heat. They are added whatever the gas's
    /// state.
    pub lift_mass: f32,
    pub lift_smoke: f32,
    pub lift_heat: f32,
    /// The parcel's whole mass and its extinction in m².
    pub mass: f32,
    pub extinction: f32,
    /// Rounds the size up to four SSE registers.
    pub padding: [f32; 3],
}
