//! Moves the gas's contents with its projected velocity, and books what leaves.

use super::Gas;
use super::activation::{Extrema, FAINT_DUST};
use super::obstacles::Obstacles;
use super::state::Species;
use super::transport::{Amount, Flow};
use crate::par;
use crate::simd::wide;

/// Values below this fraction of the activation threshold are flushed to zero.
const FLOOR: f32 = 2e-4;
/// In kg/m³, and as a share of a cell: too little to warm the air by a thousandth of a kelvin.
const FUEL_FLOOR: f32 = 1e-9;
const SHARE_FLOOR: f32 = 3e-7;

impl Gas {
    pub(super) fn transport(&mut self, extrema: &Extrema, obstacles: &Obstacles, seconds: f64) {
        let state = &mut self.state;
        let (topology, wind, mut reversed) = (state.topology.clone(), state.wind, state.reversed);
        let velocity = std::mem::take(&mut state.velocity);
        let mut dilation = std::mem::take(&mut state.dilation);
        let amounts = state.species().into_iter().map(|(field, kind)| {
            let floor = match kind {
                Species::Smoke | Species::Soot => FLOOR * extrema.faint_smoke,
                Species::Heat => FLOOR * extrema.faint_heat(),
                Species::Fuel => FUEL_FLOOR,
                Species::Dust => FLOOR * FAINT_DUST,
                Species::Air => SHARE_FLOOR,
            };
            (Amount { field, floor }, kind)
        });
        let (amounts, kinds): (_, Vec<_>) = amounts.unzip();
        let flow = Flow {
            domain: &self.domain,
            topology: &topology,
            obstacles,
            velocity: &velocity,
            wind,
            seconds,
        };
        let outflows = flow.advect(amounts, &mut dilation, &mut reversed, &mut self.scratch);
        (state.velocity, state.dilation, state.reversed) = (velocity, dilation, reversed);
        kinds.into_iter().zip(outflows).for_each(|(kind, sum)| self.book_outflow(kind, sum));
        self.find_content();
    }

    /// `sum` is that of the field's values.
    pub(super) fn book_outflow(&mut self, kind: Species, sum: f64) {
        let amount = sum * self.domain.cell_volume();
        match kind {
            Species::Smoke | Species::Soot => {
                self.ledger.mass_out += amount / self.settings.gas.extinction;
            }
            Species::Fuel => self.ledger.mass_out += amount,
            Species::Heat => self.ledger.heat_out += amount * self.thermal.enthalpy,
            Species::Dust | Species::Air => {}
        }
    }

    pub(super) fn find_content(&mut self) {
        let blocks = self.state.topology.len();
        let fields = Vec::from_iter(self.state.species().into_iter().map(|each| &*each.0));
        let holds = |block: usize| fields.iter().any(|field| wide!(field[block].peak()) != 0.0);
        self.state.content = par::map(blocks, holds);
    }
}
