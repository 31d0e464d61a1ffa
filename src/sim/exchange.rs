//! All that powder and gas know of each other.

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
    /// After an exchange: the share of the wanted burning that found oxygen,
    pub oxygen_share: f32,
    /// the powder's mass over the gas's,
    pub loading: f32,
    /// and 1 among active blocks, or 0 where the air is taken to be boundless.
    pub coupled: f32,
}

impl Air {
    pub fn velocity(&self) -> Vec3 {
        self.velocity.into()
    }
}

/// What a parcel offers the gas in one stage, in SI units.
///
/// Drag and conduction are implicit: the gas ends at the mean of its own state and the offered
/// ones, weighted by mass and by heat capacity, and parcels then relax towards that.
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
    /// Given whatever the gas does: a lift charge's mass, the smoke in that mass, and its heat.
    pub lift_mass: f32,
    pub lift_smoke: f32,
    pub lift_heat: f32,
    /// The parcel's whole mass and its extinction in m².
    pub mass: f32,
    pub extinction: f32,
    /// Rounds the size up to four SSE registers.
    pub padding: [f32; 3],
}
