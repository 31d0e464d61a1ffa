//! The fields of the gas.

use std::sync::Arc;

use glam::Vec3;

use crate::grid::{Field, Side, Topology};
use crate::sim::checkpoint::checkpoint;

/// Smoke, heat and fuel are amounts per cell volume. Sources add to them at once, and the next
/// advection dilutes them by `dilation`, so their sums are conserved at all times.
#[derive(Default)]
pub struct State {
    pub topology: Arc<Topology>,
    /// In m/s, each component on the cells' low faces across its axis.
    pub velocity: [Field; 3],
    /// The velocity where no block is.
    pub wind: Vec3,
    /// Extinction per metre.
    pub smoke: Field,
    /// See [`super::thermal`].
    pub heat: Field,
    /// The volume that each cell's gas is about to gain, in cell volumes.
    pub dilation: Field,
    /// The total rate of expansion, in m³/s.
    pub outflow: f64,
    pub fire: Option<FireFields>,
    /// The last substep's pressure and length, as a guess for the next.
    pub pressure: Field,
    pub substep_length: f64,

    // Worked out anew in each substep.
    /// The gas in each cell, between transport and expansion.
    pub mass: Field,
    /// ρ/ρ₀ − 1, smoke included.
    pub excess: Field,
    /// Whether a block holds anything but clear air.
    pub content: Vec<bool>,
}

checkpoint!(State: velocity, wind, smoke, heat, dilation, outflow, pressure, substep_length;
fixed fire; skip topology, mass, excess, content; then |state, archive| {
    let coords = archive.transfer(state.topology.coords().to_vec());
    if archive.is_loading() {
        state.topology = Arc::new(Topology::periodic(coords, state.topology.period()));
        let blocks = state.topology.len();
        archive.require(state.persistent_fields().iter().all(|(field, _)| field.len() == blocks));
    }
});

#[derive(Default)]
pub struct FireFields {
    /// In kg/m³.
    pub fuel: Field,
    /// The share of clear air's oxygen per volume that is gone.
    pub depletion: Field,
    /// The heat released in the last substep, in W/m³.
    pub release: Field,
    /// The powder's extinction per metre.
    pub dust: Field,
}

checkpoint!(FireFields: fuel, depletion, release, dust);

impl State {
    /// The fields that outlive a step, each with its value in clear air.
    pub fn persistent_fields(&mut self) -> Vec<(&mut Field, f32)> {
        let moving = self.velocity.iter_mut().zip(self.wind.to_array());
        let fire = self.fire.iter_mut().flat_map(|fire| {
            [&mut fire.fuel, &mut fire.depletion, &mut fire.release, &mut fire.dust]
        });
        let scalars = [&mut self.smoke, &mut self.heat, &mut self.dilation, &mut self.pressure]
            .into_iter()
            .chain(fire);
        moving.chain(scalars.map(|field| (field, 0.0))).collect()
    }

    /// Whether a block or one that shares a face with it holds anything but clear air.
    pub fn near_content(&self, block: usize) -> bool {
        let beside = Side::ALL.into_iter().filter_map(|side| self.topology.beside(block, side));
        [block].into_iter().chain(beside).any(|block| self.content[block])
    }
}
