//! Thermal expansion: the volume that each cell's gas wants, from its heat and its mass.

use rayon::prelude::*;

use super::{Gas, State};
use crate::grid::Block;
use crate::par;
use crate::scene::simulation::HOTTEST;
use crate::simd::{max, min, wide};

impl Gas {
    /// A warning, if the bound on temperature has taken over a hundredth of the heat.
    pub(super) fn overheating(&self) -> Option<String> {
        let share =
            self.shed_heat / (self.ledger.heat_in + self.ledger.cold_in + self.ledger.released);
        (self.shed_heat > 0.0 && share > 0.01).then(|| format!("{:.0} % of the heat was left out, as it would take the gas past {HOTTEST} K\n  help: lower emit.heat, or give it a larger source", 100.0 * share))
    }

    /// Computes each cell's gas mass, before sources and heating.
    pub(super) fn compute_mass(&mut self) {
        let ([mut mass], thermal) = (self.scratch.take(self.state.heat.len()), self.thermal);
        (&mut mass, &self.state.dilation, self.state.deficit()).into_par_iter().for_each(
            |(mass, dilation, deficit)| {
                wide!(mass.update(|voxel, _| thermal.mass_in(dilation[voxel], deficit[voxel])));
            },
        );
        self.state.mass = mass;
    }

    /// Computes each cell's dilation and density at ambient pressure.
    pub(super) fn expand(&mut self, [from, to]: [f64; 2]) {
        let (State { smoke, heat, mass, dilation, excess, content, fire, .. }, thermal) =
            (&mut self.state, self.thermal);
        excess.resize(smoke.len(), Block::ZERO);
        let mut burning: Vec<_> = match fire {
            Some(fire) => (fire.soot.iter().zip(fire.deficit.iter_mut().zip(&mut fire.depletion)))
                .map(Some)
                .collect(),
            None => smoke.iter().map(|_| None).collect(),
        };
        let fields = (excess, dilation, &*content, &*smoke, heat, &mut *mass, &mut burning);
        let [total, magnitudes, squares, shed] = par::sums(fields.into_par_iter().map(
            |(excess, dilation, &content, smoke, heat, mass, burning)| {
                if !content {
                    *excess = Block::ZERO;
                    return [0.0; 4];
                }
                wide!({
                    // There is at least as much gas as there is of the other gas alone.
                    mass.update(|voxel, mass| max(mass, smoke[voxel] * thermal.smoke_volume));
                    let given = *heat;
                    heat.update(|voxel, heat| min(heat, thermal.most_heat * mass[voxel]));
                    let volume = if thermal.expands {
                        Block::from_fn(|at| {
                            mass[at] * (1.0 + thermal.overheat_of(heat[at], mass[at]))
                        })
                    } else {
                        *mass
                    };
                    let gained = Block::from_fn(|voxel| (volume[voxel] - 1.0) - dilation[voxel]);
                    dilation.update(|voxel, _| volume[voxel] - 1.0);
                    let mut soot = &Block::ZERO;
                    if let Some((own, (deficit, depletion))) = burning {
                        soot = own;
                        deficit.update(|voxel, _| volume[voxel] - mass[voxel]);
                        // Added volume brings no oxygen.
                        depletion.update(|voxel, depletion| depletion + gained[voxel]);
                    }
                    let weight = |voxel: usize| (smoke[voxel] + soot[voxel]) * thermal.smoke_weight;
                    if thermal.expands {
                        excess.update(|at, _| (mass[at] + weight(at)) / volume[at] - 1.0);
                    } else {
                        excess.update(|at, _| (weight(at) - heat[at]) / volume[at]);
                    }
                    [
                        gained.sum(),
                        Block::from_fn(|voxel| gained[voxel].abs()).sum(),
                        gained.dot(&gained),
                        Block::from_fn(|voxel| given[voxel] - heat[voxel]).sum(),
                    ]
                })
            },
        ));
        self.scratch.give([std::mem::take(mass)]);
        let cell_volume = self.domain.cell_volume();
        self.ledger.heat_out += shed * cell_volume * thermal.enthalpy;
        self.shed_heat += shed * cell_volume * thermal.enthalpy;
        self.state.outflow = total * cell_volume / (to - from);
        self.state.dilation_rate =
            if magnitudes > 0.0 { squares / magnitudes / (to - from) } else { 0.0 };
    }
}
