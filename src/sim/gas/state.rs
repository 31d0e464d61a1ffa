//! The fields of the gas.

use std::sync::Arc;

use glam::Vec3;

use crate::grid::{Block, Field, Side, Topology};
use crate::sim::checkpoint::checkpoint;

/// Smoke, heat and the like are amounts per cell volume, so their sums are what is conserved.
#[derive(Default)]
pub struct State {
    pub topology: Arc<Topology>,
    /// In m/s, each component on the cells' low faces across its axis.
    pub velocity: [Field; 3],
    /// The velocity far from any object.
    pub wind: Vec3,
    /// Extinction per metre, but for that of a fire's soot.
    pub smoke: Field,
    /// See [`super::thermal`].
    pub heat: Field,
    /// The volume of each cell's gas at ambient pressure, less the cell's, in cell volumes. Heating
    /// adds to it, and the projection makes the flow carry it off.
    pub dilation: Field,
    /// The total rate of expansion, in m³/s.
    pub outflow: f64,
    /// That of a typical expanding cell, per second.
    pub dilation_rate: f64,
    /// The kinetic energy of the eddies that the voxels miss, in m²/s².
    pub subgrid_energy: Field,
    pub fire: Option<FireFields>,
    /// Extinction per metre of the dust from the ground, if that has any.
    pub raised_dust: Option<Field>,
    /// The parts of `smoke`, if any source has a colour: see [`super::colours`].
    pub dyes: Vec<Field>,
    /// The last substep's pressure and length, as a guess for the next.
    pub pressure: Field,
    pub substep_length: f64,
    /// The sum of the extinction in the blocks that have been deactivated.
    pub dropped_smoke: f64,
    /// Whether the next transport starts along z.
    pub reversed: bool,
    /// For each block at the end of a frame, if a flame may stand: see [`super::standing`].
    pub standing: Vec<f32>,

    // Worked out anew in each substep.
    /// The gas in each cell, from the sources to the expansion.
    pub mass: Field,
    /// ρ/ρ₀ − 1, smoke included.
    pub excess: Field,
    /// Whether a block holds anything but clear air.
    pub content: Vec<bool>,
}

checkpoint!(State: velocity, wind, smoke, heat, dilation, outflow, pressure, substep_length;
fixed fire; since 2: dilation_rate, subgrid_energy, dropped_smoke, reversed, standing;
skip topology, raised_dust, dyes, mass, excess, content; then |state, archive| {
    state.raised_dust.iter_mut().for_each(|dust| dust.checkpoint(archive));
    state.dyes.iter_mut().for_each(|dye| dye.checkpoint(archive));
    let coords = archive.transfer(state.topology.coords().to_vec());
    if archive.is_loading() {
        state.topology = Arc::new(Topology::periodic(coords, state.topology.period()));
        let blocks = state.topology.len();
        if archive.format() < 2 {
            let fire = state.fire.iter_mut().flat_map(|fire| [&mut fire.soot, &mut fire.deficit, &mut fire.flame_gas]);
            fire.chain([&mut state.subgrid_energy]).for_each(|new| *new = vec![Block::ZERO; blocks]);
        }
        archive.require(state.persistent_fields().iter().all(|(field, _)| field.len() == blocks));
    }
});

#[derive(Default)]
pub struct FireFields {
    /// In kg/m³.
    pub fuel: Field,
    /// The gas's volume less its oxygen, which is 1 in a cell of clear air.
    pub depletion: Field,
    /// The gas's volume less its mass.
    pub deficit: Field,
    /// The part of the mass that is flame gas: see [`super::flamelet`].
    pub flame_gas: Field,
    /// Extinction per metre. Unlike a source's smoke, it can burn.
    pub soot: Field,
    /// The heat released in the last substep, in W/m³.
    pub release: Field,
    /// The powder's extinction per metre.
    pub dust: Field,
}

checkpoint!(FireFields: fuel, depletion, release, dust; since 2: deficit, flame_gas, soot);

/// What a transported field holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Species {
    Smoke,
    Soot,
    Heat,
    Fuel,
    /// The ledger does not follow these two. The second is air or oxygen.
    Dust,
    Air,
}

impl State {
    /// The fields that outlive a step, each with its value in clear air. The velocity is first.
    pub fn persistent_fields(&mut self) -> Vec<(&mut Field, f32)> {
        let moving = self.velocity.iter_mut().zip(self.wind.to_array());
        let fire = self.fire.iter_mut().flat_map(|fire| {
            let FireFields { fuel, depletion, deficit, flame_gas, soot, release, dust } = fire;
            [fuel, depletion, deficit, flame_gas, soot, release, dust]
        });
        let scalars = [
            &mut self.smoke,
            &mut self.heat,
            &mut self.dilation,
            &mut self.subgrid_energy,
            &mut self.pressure,
        ];
        let scalars = scalars.into_iter().chain(fire).chain(&mut self.raised_dust);
        let scalars = scalars.chain(&mut self.dyes);
        moving.chain(scalars.map(|field| (field, 0.0))).collect()
    }

    /// The fields that the flow carries.
    pub fn species(&mut self) -> Vec<(&mut Field, Species)> {
        let fire = self.fire.iter_mut().flat_map(|fire| {
            [
                (&mut fire.soot, Species::Soot),
                (&mut fire.fuel, Species::Fuel),
                (&mut fire.depletion, Species::Air),
                (&mut fire.deficit, Species::Air),
                (&mut fire.flame_gas, Species::Air),
            ]
        });
        let whole = self.dyes.is_empty().then_some(&mut self.smoke);
        let smokes = whole.into_iter().chain(&mut self.dyes).map(|smoke| (smoke, Species::Smoke));
        let dust = self.raised_dust.iter_mut().map(|dust| (dust, Species::Dust));
        smokes.chain([(&mut self.heat, Species::Heat)]).chain(fire).chain(dust).collect()
    }

    /// The gas's volume less its mass. Without fire the heat capacity is constant, and it equals
    /// the heat.
    pub fn deficit(&self) -> &Field {
        self.fire.as_ref().map_or(&self.heat, |fire| &fire.deficit)
    }

    /// The extinction per metre of smoke and soot together.
    #[inline(always)]
    pub fn extinction(&self, block: usize) -> Block {
        let smoke = &self.smoke[block];
        let soot = self.fire.as_ref().map_or(&Block::ZERO, |fire| &fire.soot[block]);
        Block::from_fn(|voxel| smoke[voxel] + soot[voxel])
    }

    /// Whether a block or one that shares a face with it holds anything but clear air.
    pub fn near_content(&self, block: usize) -> bool {
        let beside = Side::ALL.into_iter().filter_map(|side| self.topology.beside(block, side));
        [block].into_iter().chain(beside).any(|block| self.content[block])
    }
}
