//! The gas's side of its exchange with powder.
//!
//! One trilinear kernel gathers and deposits, so whatever a parcel loses, the cells gain.

use bytemuck::{Pod, Zeroable, cast, cast_ref};
use glam::{DVec3, IVec3, Vec3};
use rayon::prelude::*;

use super::advect::{by_block, centre};
use super::domain::Boundary;
use super::obstacles::Obstacles;
use super::state::FireFields;
use super::{Gas, State};
use crate::grid::{Block, Side, VOXELS, voxel_index};
use crate::par;
use crate::scene::fire::CREAMER;
use crate::sim::exchange::{Air, Deposit};
use crate::sim::ledger::Ledger;
use crate::simd::{share_within, wide};

/// A parcel's eight cells, each as block × 512 + voxel. The weights sum to 1, or are all 0.
#[derive(Default)]
struct TrilinearWeights {
    cells: [u32; 8],
    weights: [f32; 8],
    position: Vec3,
}

/// Particle-grid transfers between one set of parcels and the gas, for one substep.
pub struct Coupling<'a> {
    gas: &'a mut Gas,
    obstacles: &'a Obstacles,
    interval: [f64; 2],
    kernels: Vec<TrilinearWeights>,
    /// For each block, the parcels that touch it, in order.
    block_parcels: Vec<Vec<u32>>,
    /// For each visited block, the air in its cells.
    air: Vec<Vec<Air>>,
}

impl Gas {
    pub(super) fn couple<'a>(
        &'a mut self,
        obstacles: &'a Obstacles,
        positions: &[Vec3],
        interval: [f64; 2],
    ) -> Coupling<'a> {
        let kernels: Vec<TrilinearWeights> = positions
            .par_iter()
            .map_init(
                || (IVec3::MAX, None),
                |last, &position| self.kernel(obstacles, position, last),
            )
            .collect();
        let mut block_parcels = vec![Vec::new(); self.state.topology.len()];
        for (parcel, kernel) in (0..).zip(&kernels) {
            for (cell, _) in kernel.cells.iter().zip(kernel.weights).filter(|corner| corner.1 > 0.0)
            {
                let block_parcels = &mut block_parcels[*cell as usize / VOXELS];
                if block_parcels.last() != Some(&parcel) {
                    block_parcels.push(parcel);
                }
            }
        }
        let air = par::map(block_parcels.len(), |block| {
            if block_parcels[block].is_empty() { Vec::new() } else { self.air_in(block) }
        });
        Coupling { gas: self, obstacles, interval, kernels, block_parcels, air }
    }

    /// Solid and missing cells give their weight to the others. `last` is the latest block looked up.
    fn kernel(
        &self,
        obstacles: &Obstacles,
        position: Vec3,
        last: &mut (IVec3, Option<usize>),
    ) -> TrilinearWeights {
        let at = (position.as_dvec3() - self.domain.centre(IVec3::ZERO)) / self.domain.voxel_size;
        let floor = at.floor().clamp(DVec3::splat(-1e9), DVec3::splat(1e9));
        let (first, along) = (floor.as_ivec3(), (at - floor).as_vec3());
        let topology = &self.state.topology;
        if last.0 != first >> 3 {
            *last = (first >> 3, topology.find(first >> 3));
        }
        let home = last.1;
        let mut kernel = TrilinearWeights { position, ..TrilinearWeights::default() };
        for corner in 0..8 {
            let step = IVec3::new(corner as i32 >> 2, corner as i32 >> 1 & 1, corner as i32 & 1);
            let (cell, voxel) = (first + step, voxel_index(first + step));
            let block = match home {
                Some(home) => topology.neighbour(home, (cell >> 3) - (first >> 3)),
                None => topology.find(cell >> 3),
            };
            if let Some(block) = block.filter(|&block| obstacles.fluid[block].get(voxel)) {
                kernel.cells[corner] = (block * VOXELS + voxel) as u32;
                kernel.weights[corner] =
                    Vec3::select(step.cmpeq(IVec3::ONE), along, 1.0 - along).element_product();
            }
        }
        let total: f32 = kernel.weights.iter().sum();
        kernel.weights =
            kernel.weights.map(|weight| if total > 0.0 { weight / total } else { 0.0 });
        kernel
    }

    fn air_in(&self, block: usize) -> Vec<Air> {
        let (State { topology, velocity, wind, heat, mass, .. }, thermal) =
            (&self.state, self.thermal);
        let mut centred = [Block::ZERO; 3];
        for (axis, speed) in centred.iter_mut().enumerate() {
            centre(topology, velocity, block, axis, *wind, speed);
        }
        let [u, v, w] = &centred;
        let (heat, mass) = (&heat[block], &mass[block]);
        let kelvin = wide!(Block::from_fn(
            |voxel| thermal.temperature(thermal.overheat_of(heat[voxel], mass[voxel]))
        ));
        let air = |voxel: usize| Air {
            velocity: [u[voxel], v[voxel], w[voxel]],
            temperature: kelvin[voxel],
            density: mass[voxel] * thermal.air_density as f32,
            oxygen_share: 0.0,
            loading: 0.0,
            coupled: 1.0,
        };
        (0..VOXELS).map(air).collect()
    }
}

impl Coupling<'_> {
    pub fn ledger(&mut self) -> &mut Ledger {
        &mut self.gas.ledger
    }

    pub fn air_at(&self, parcel: usize) -> Air {
        let mut air = Air::zeroed();
        for (corner, weight) in self.corners(parcel) {
            add_scaled::<_, 8>(&mut air, corner, weight);
        }
        if air.coupled > 0.0 {
            return air;
        }
        let thermal = self.gas.thermal;
        Air {
            velocity: self
                .gas
                .ambient_velocity_at(self.kernels[parcel].position.into(), self.interval[1])
                .into(),
            temperature: thermal.air_temperature,
            density: thermal.air_density as f32,
            ..air
        }
    }

    /// Roughly the gas's velocity at any point. `last` is the latest block looked up.
    pub fn velocity_at(&self, position: Vec3, last: &mut (IVec3, Option<usize>)) -> Vec3 {
        let TrilinearWeights { cells, weights, .. } =
            self.gas.kernel(self.obstacles, position, last);
        let corners =
            cells.into_iter().zip(weights).filter(|corner| corner.1 > 0.0).map(|(cell, weight)| {
                let (block, voxel) = (cell as usize / VOXELS, cell as usize % VOXELS);
                weight
                    * Vec3::from(
                        self.gas.state.velocity.each_ref().map(|field| field[block][voxel]),
                    )
            });
        let ambient = || self.gas.ambient_velocity_at(position.into(), self.interval[1]);
        corners.reduce(|a, b| a + b).unwrap_or_else(ambient)
    }

    /// The speed of the eddies within a parcel's voxels, in m/s.
    pub fn turbulence_at(&self, parcel: usize) -> f32 {
        let TrilinearWeights { cells, weights, .. } = &self.kernels[parcel];
        let touched = cells.iter().zip(weights).filter(|corner| *corner.1 > 0.0);
        let energy = &self.gas.state.subgrid_energy;
        let energies = touched
            .map(|(&cell, weight)| weight * energy[cell as usize / VOXELS][cell as usize % VOXELS]);
        (2.0 / 3.0 * energies.sum::<f32>()).sqrt()
    }

    /// The temperature of the hottest cell that a parcel touches, or 0.
    pub fn hottest_near(&self, parcel: usize) -> f32 {
        self.corners(parcel).map(|(air, _)| air.temperature).fold(0.0, f32::max)
    }

    fn corners(&self, parcel: usize) -> impl Iterator<Item = (&Air, f32)> {
        let TrilinearWeights { cells, weights, .. } = &self.kernels[parcel];
        let touched = cells.iter().zip(weights).filter(|corner| *corner.1 > 0.0);
        touched.map(|(&cell, &weight)| {
            (&self.air[cell as usize / VOXELS][cell as usize % VOXELS], weight)
        })
    }

    /// Stops a parcel at the walls of the box, and wraps it round periodic axes.
    pub fn confine(&self, position: &mut Vec3, velocity: &mut Vec3) {
        let domain = &self.gas.domain;
        let [first, last] = domain.cells_from(IVec3::ZERO);
        for axis in 0..3 {
            let (low, high) =
                (domain.face(first, axis)[axis] as f32, domain.face(last + 1, axis)[axis] as f32);
            let at = position[axis];
            if *domain.boundary(Side::low(axis)) == Boundary::Periodic {
                position[axis] = low + (at - low).rem_euclid(high - low);
            } else if (at < low && domain.is_wall(Side::low(axis)))
                || (at > high && domain.is_wall(Side::high(axis)))
            {
                (position[axis], velocity[axis]) = (at.clamp(low, high), 0.0);
            }
        }
    }

    /// Scatters one deposit for each parcel onto the grid. [`Self::air_at`] then gives the updated
    /// air. `grain_rate` is that at which grains burn with ample oxygen, and nothing burns faster
    /// than `fastest`. Both are per second.
    pub fn deposit(&mut self, deposits: &[Deposit], [grain_rate, fastest]: [f32; 2]) {
        let gas = &mut *self.gas;
        let Some(fire) = &gas.settings.fire else { return };
        let (yields, thermal) = (gas.yields(fire, CREAMER, self.interval), gas.thermal);
        let (mixing, exposure) =
            (gas.mixing(), fire.burn_rate.integral(self.interval[0], self.interval[1]) as f32);
        let seconds = (self.interval[1] - self.interval[0]) as f32;
        let State {
            topology,
            heat,
            mass,
            content,
            dilation,
            subgrid_energy,
            fire: Some(FireFields { soot, depletion, release, dust, .. }),
            ..
        } = &mut gas.state
        else {
            return;
        };
        let per_volume = (1.0 / gas.domain.cell_volume()) as f32;
        let (per_kilogram, per_joule) =
            ((1.0 / thermal.air_density) as f32, (1.0 / thermal.enthalpy) as f32);
        let extinction = gas.settings.gas.extinction as f32;

        // The momentum that each cell gains, over the mass of the air that would fill it.
        let mut kicks = gas.scratch.take(topology.len());
        let fields = (
            &self.block_parcels,
            &mut self.air,
            soot,
            heat,
            &mut *mass,
            depletion,
            release,
            dust,
            content,
        );
        let blocks = fields.into_par_iter().zip(by_block(&mut kicks)).enumerate();
        let burnt = par::sum(blocks.map(
            |(
                block,
                (
                    (block_parcels, air, soot, heat, mass, depletion, release, dust, content),
                    mut kicks,
                ),
            )| {
                kicks.iter_mut().for_each(|kicks| **kicks = Block::ZERO);
                if block_parcels.is_empty() {
                    return 0.0;
                }
                let mut sums = vec![Deposit::default(); VOXELS];
                for &parcel in block_parcels {
                    let TrilinearWeights { cells, weights, .. } = &self.kernels[parcel as usize];
                    for (&cell, weight) in cells
                        .iter()
                        .zip(weights)
                        .filter(|corner| *corner.0 as usize / VOXELS == block)
                    {
                        add_scaled::<_, 16>(
                            &mut sums[cell as usize % VOXELS],
                            &deposits[parcel as usize],
                            weight * per_volume,
                        );
                    }
                }
                *content = true;
                let mut burnt_here = 0.0;
                for (voxel, (sum, air)) in
                    sums.iter().zip(air).enumerate().filter(|(_, (sum, _))| sum.mass > 0.0)
                {
                    let kick = (Vec3::from(sum.momentum) - sum.dragged_mass * air.velocity())
                        / (air.density + sum.dragged_mass);
                    air.velocity = (air.velocity() + kick).into();

                    let above = air.temperature - thermal.air_temperature;
                    let capacity = thermal.capacity(above / thermal.air_temperature, mass[voxel]);
                    let warming = (sum.warmth - sum.capacity * above) / (capacity + sum.capacity);
                    air.temperature += warming;

                    // Where oxygen is short, it reaches the grains as they draw it and as eddies bring it.
                    let [eddies, _] = mixing.rates(subgrid_energy[block][voxel], 1.0);
                    let mixed =
                        share_within(((grain_rate + eddies) * exposure).min(fastest * seconds));
                    let burnt = sum.burning_mass.min(
                        mixed
                            * yields.limit(
                                1.0 + dilation[block][voxel] - depletion[voxel],
                                heat[voxel],
                                mass[voxel],
                            ),
                    );
                    air.oxygen_share = if burnt > 0.0 { burnt / sum.burning_mass } else { 0.0 };
                    air.loading = sum.mass / air.density;

                    (0..3).for_each(|axis| kicks[axis][voxel] = kick[axis] * mass[voxel]);
                    heat[voxel] +=
                        (capacity * warming + sum.burning_heat * air.oxygen_share + sum.lift_heat)
                            * per_joule
                            + burnt * yields.heat;
                    mass[voxel] += (burnt + sum.lift_mass) * per_kilogram;
                    soot[voxel] += burnt * yields.soot + sum.lift_smoke * extinction;
                    depletion[voxel] += burnt * yields.depletion;
                    release[voxel] += burnt * yields.release;
                    dust[voxel] += sum.extinction;
                    burnt_here += f64::from(burnt);
                }
                burnt_here
            },
        ));
        gas.book_burning([burnt, burnt * f64::from(yields.soot)], CREAMER);

        let State { topology, velocity, mass, .. } = &mut gas.state;
        by_block(velocity).enumerate().for_each(|(block, velocity)| {
            for (axis, velocity) in velocity.into_iter().enumerate() {
                let side = Side::low(axis);
                if [block]
                    .into_iter()
                    .chain(topology.beside(block, side))
                    .all(|block| self.block_parcels[block].is_empty())
                {
                    continue;
                }
                wide!({
                    let (kick, kick_below) =
                        (&kicks[axis][block], topology.adjacent(&kicks[axis], block, side, 0.0));
                    let (mass, mass_below) =
                        (&mass[block], topology.adjacent(mass, block, side, 1.0));
                    velocity.update(|voxel, speed| {
                        speed
                            + (kick[voxel] + kick_below[voxel]) / (mass[voxel] + mass_below[voxel])
                    });
                    self.obstacles.impose(block, axis, velocity);
                });
            }
        });
        gas.scratch.give(kicks);
    }
}

/// Adds to each of the `N` numbers that make up a `T`.
#[inline(always)]
fn add_scaled<T: Pod, const N: usize>(sum: &mut T, term: &T, weight: f32) {
    let (old, term): (&[f32; N], &[f32; N]) = (cast_ref(sum), cast_ref(term));
    *sum = cast(std::array::from_fn::<f32, N, _>(|index| old[index] + weight * term[index]));
}
