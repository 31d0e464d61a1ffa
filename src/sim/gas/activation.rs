//! Topology activation: keeps blocks active where there is smoke, heat, fuel or fast air, dilated
//! by how far those can travel in a step.

use std::sync::Arc;

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::advect::by_block;
use super::{Gas, State};
use crate::error::{Error, Result};
use crate::grid::{Block, Field, Mask, SIDE, Topology, VOXELS, coords_within};
use crate::par;
use crate::scene::gas_check::MOST_VOXELS;
use crate::sim::dust::Powder;
use crate::sim::solid::Solids;
use crate::simd::wide;

/// Voxels of clear air kept around the active region, for the pressure solve.
const MARGIN: i32 = 3;
/// Air stays active if its speed relative to the wind exceeds both this fraction of the top speed
/// and the floor, in m/s.
const ACTIVE_SPEED_FRACTION: f32 = 0.2;
const ACTIVE_SPEED_FLOOR: f32 = 0.02;

/// Activation threshold for fuel, in kg/m³: enough to warm the air by a twentieth of a kelvin.
const FAINT_FUEL: f32 = 1e-6;
/// And for dust from the ground, as extinction per metre.
pub const FAINT_DUST: f32 = 5e-3;

/// The share of all the mass that has come in that deactivation may drop, as faint smoke.
const DROPPED_SHARE: f64 = 1e-3;

/// The extremes of the gas at the start of a step.
#[derive(Default)]
pub struct Extrema {
    /// For each block, the least and greatest velocity along each axis.
    velocities: Vec<[Vec3; 2]>,
    /// The largest component of the velocity; NaN if any value is.
    pub speed: f32,
    pub smoke: f32,
    pub heat: f32,
    /// Activation threshold for smoke, as extinction per metre.
    pub faint_smoke: f32,
}

impl Extrema {
    /// `spare_smoke` is the sum of extinction that may be dropped.
    pub fn of(state: &State, spare_smoke: f64) -> Self {
        let peak = |field: &Field| par::peak(field.par_iter().map(|block| wide!(block.peak())));
        let (velocities, speeds): (Vec<_>, Vec<_>) = (0..state.topology.len())
            .into_par_iter()
            .map(|block| {
                let (mut range, mut speed) = ([Vec3::ZERO; 2], 0);
                wide!(for (axis, field) in state.velocity.iter().enumerate() {
                    [range[0][axis], range[1][axis]] = field[block].range();
                    speed = field[block].peak().to_bits().max(speed);
                });
                (range, f32::from_bits(speed))
            })
            .unzip();
        let mut blocks = par::map(state.smoke.len(), |block| {
            wide!({
                let extinction = state.extinction(block);
                (extinction.peak(), extinction.sum())
            })
        });
        let smoke = par::peak(blocks.par_iter().map(|block| block.0));
        let unseen = (1e-3 * smoke).min(0.01);
        blocks.retain(|block| block.0 > 0.0 && block.0 < unseen);
        blocks.sort_by(|a, b| a.0.total_cmp(&b.0));
        // A haze is kept, however faint, if its mass counts.
        let mut dropped = 0.0;
        let kept = blocks.iter().find(|block| {
            dropped += block.1;
            dropped > spare_smoke
        });
        Self {
            velocities,
            speed: par::peak(speeds.into_par_iter()),
            smoke,
            faint_smoke: kept.map_or(unseen, |block| 0.5 * block.0).max(1e-9),
            heat: peak(&state.heat),
        }
    }

    /// Activation threshold for heat: at most half a kelvin.
    pub fn faint_heat(&self) -> f32 {
        (5e-3 * self.heat).clamp(1e-9, 0.5 / 288.0)
    }
}

impl Gas {
    /// Rebuilds the set of active blocks for an interval. `speed_gain` is the speed, in m/s, that
    /// gas may gain in it.
    pub(super) fn activate_topology(
        &mut self,
        extrema: &Extrema,
        powders: &[Powder],
        solids: &Solids,
        interval: [f64; 2],
        speed_gain: f64,
    ) -> Result<()> {
        if self.domain.dense {
            return Ok(());
        }
        let voxels_per_speed = ((interval[1] - interval[0]) / self.domain.voxel_size) as f32;
        let gas = &self.settings.gas;
        let diffusivity = gas.viscosity.max(gas.heat_diffusion).max(gas.smoke_diffusion);
        // An implicit step's tail falls to a thousandth within seven diffusion lengths.
        let tail = 7.0 * (diffusivity * (interval[1] - interval[0])).sqrt() / gas.voxel_size;
        let margin = MARGIN.max(tail.min(4096.0) as i32);
        let grown = |[low, high]: [IVec3; 2], [slowest, fastest]: [Vec3; 2]| {
            let travel = |velocity: Vec3| {
                (velocity.max(Vec3::ZERO) * voxels_per_speed).ceil().as_ivec3() + margin
            };
            self.domain.blocks_over([low - travel(-slowest), high + travel(fastest)])
        };

        let State { topology, heat, velocity, wind, fire, .. } = &self.state;
        let against_wind =
            |range: &[Vec3; 2]| (range[0] - wind).abs().max((range[1] - wind).abs()).max_element();
        let active_speed =
            extrema.velocities.iter().map(against_wind).fold(0.0, f32::max) * ACTIVE_SPEED_FRACTION;
        // An object's wake differs from the coarse one by up to the wind's speed, all the way down it.
        let wake_speed = if self.ambient.is_some() { 1.5 * wind.length() } else { 0.0 };
        // Air that could raise dust must reach the ground.
        let active_speed =
            self.eroding_speed().map_or(active_speed, |speed| speed.min(active_speed));
        let active_speed = active_speed.max(ACTIVE_SPEED_FLOOR).max(wake_speed);
        let (faint_smoke, faint_heat) = (extrema.faint_smoke, extrema.faint_heat());
        let mut boxes: Vec<[IVec3; 2]> = (0..topology.len())
            .into_par_iter()
            .filter_map(|block| {
                let [u, v, w] = velocity.each_ref().map(|field| &field[block]);
                let (smoke, heat) = (wide!(self.state.extinction(block)), &heat[block]);
                let ambient = [0, 1, 2].map(|axis| {
                    let sheltered =
                        self.sheltered_wind(topology.coords()[block], axis, interval[0]);
                    sheltered.unwrap_or(Block::filled(wind[axis]))
                });
                let fuel = fire.as_ref().map_or(&Block::ZERO, |fire| &fire.fuel[block]);
                let dust =
                    self.state.raised_dust.as_ref().map_or(&Block::ZERO, |dust| &dust[block]);
                let matters = wide!(Mask::from_fn(|voxel| {
                    let [u, v, w] = [
                        u[voxel] - ambient[0][voxel],
                        v[voxel] - ambient[1][voxel],
                        w[voxel] - ambient[2][voxel],
                    ];
                    (smoke[voxel] > faint_smoke)
                        | (fuel[voxel] > FAINT_FUEL)
                        | (dust[voxel] > FAINT_DUST)
                        | (heat[voxel].abs() > faint_heat)
                        | (u * u + v * v + w * w > active_speed * active_speed)
                }));
                let cells =
                    matters.bounds()?.map(|offset| topology.coords()[block] * SIDE + offset);
                Some(grown(cells, extrema.velocities[block]))
            })
            .collect();
        for emitter in &self.emitters {
            let jet = emitter
                .settings
                .velocity
                .as_ref()
                .map_or(*wind, |jet| jet.at(interval[1]).as_vec3());
            let gain = (speed_gain + emitter.scales().map_or(0.0, |file| file.speed)) as f32;
            let range = [wind.min(jet) - gain, wind.max(jet) + gain];
            boxes.extend(
                emitter.reach(&self.domain, interval).into_iter().map(|cells| grown(cells, range)),
            );
        }
        let driven = [*wind - speed_gain as f32, *wind + speed_gain as f32];
        boxes.extend(self.driven_cells(interval).into_iter().map(|cells| grown(cells, driven)));
        for powder in powders {
            let course = |corners: [Vec3; 2]| {
                grown(
                    self.domain.cells_around(corners.map(|corner| corner.as_dvec3())),
                    [Vec3::ZERO; 2],
                )
            };
            boxes.par_extend(powder.swept_bounds(interval).map(course));
        }
        for sweep in solids.still() {
            // The air that a solid shifts reaches about a quarter of its size from it.
            let [low, high] = sweep.collision_meshes[1].bounds;
            let room =
                (high - low).max_element() / 4.0 + solids.speed() * (interval[1] - interval[0]);
            boxes.push(grown(self.domain.cells_around([low - room, high + room]), [*wind; 2]));
        }
        self.activate(boxes, interval[0])
    }

    /// The sum of extinction that may be dropped in a step: half of what is left to spare.
    pub(super) fn spare_smoke(&self) -> f64 {
        let given = self.ledger.mass_in * self.settings.gas.extinction / self.domain.cell_volume();
        0.5 * (DROPPED_SHARE * given - self.state.dropped_smoke)
    }

    pub fn memory_share(&self) -> f64 {
        let fine =
            self.upres.as_ref().map_or(0.0, |upres| upres.fine_voxels() / upres.affordable_voxels);
        fine.max((self.state.topology.len() * VOXELS) as f64 / self.affordable_voxels)
    }

    /// Makes exactly the blocks in these inclusive boxes active. New ones hold clear air.
    pub(super) fn activate(&mut self, mut boxes: Vec<[IVec3; 2]>, time: f64) -> Result<()> {
        boxes.par_sort_unstable_by_key(|corners| corners.map(|corner| corner.to_array()));
        boxes.dedup();
        let affordable = self.affordable_voxels;
        let most = affordable.min(MOST_VOXELS) / VOXELS as f64;
        let too_many = || {
            let forces = self
                .settings
                .forces
                .keys()
                .map(|name| format!(", or make force.{name} smaller or weaker"));
            let help = format!(
                "raise gas.voxel_size, or set gas.bounds or gas.dissipation{}",
                String::from_iter(forces)
            );
            Error::failure(if affordable < MOST_VOXELS {
                format!(
                    "the gas has outgrown the memory, which holds {affordable:.1e} voxels\n  help: the finished frames and a checkpoint are kept, so the same command continues where there is more memory. Or {help}"
                )
            } else {
                format!("the gas has outgrown {MOST_VOXELS:e} voxels\n  help: {help}")
            })
        };
        if boxes.iter().any(|[low, high]| {
            (high - low + 1).max(IVec3::ZERO).as_dvec3().element_product() > most
        }) {
            return Err(too_many());
        }
        let coords =
            boxes.into_par_iter().flat_map_iter(|[low, high]| coords_within(low, high)).collect();
        let topology = Topology::periodic(coords, self.domain.period());
        if topology.len() as f64 > most {
            return Err(too_many());
        }
        if topology.coords() == self.state.topology.coords() {
            return Ok(());
        }

        let state = &self.state;
        let old = state.topology.coords().par_iter().enumerate();
        self.state.dropped_smoke +=
            par::sum(old.map(|(block, &coord)| match topology.find(coord) {
                Some(_) => 0.0,
                None => wide!(state.extinction(block).sum()),
            }));
        let origins =
            par::map(topology.len(), |block| self.state.topology.find(topology.coords()[block]));
        for (field, clear) in self.state.persistent_fields() {
            let [mut moved] = self.scratch.take(topology.len());
            moved.par_iter_mut().zip(&origins).for_each(|(block, origin)| match origin {
                Some(origin) => *block = field[*origin],
                None => *block = Block::filled(clear),
            });
            self.scratch.replace(field, moved);
        }
        let mut velocity = std::mem::take(&mut self.state.velocity);
        let added = by_block(&mut velocity).enumerate().filter(|(at, _)| origins[*at].is_none());
        added.for_each(|(block, velocity)| {
            for (axis, velocity) in velocity.into_iter().enumerate() {
                if let Some(sheltered) = self.sheltered_wind(topology.coords()[block], axis, time) {
                    *velocity = sheltered;
                }
            }
        });
        (self.state.velocity, self.state.topology) = (velocity, Arc::new(topology));
        Ok(())
    }
}
