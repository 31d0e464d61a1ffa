//! Buoyancy, and the artistic forces: turbulence, a flame's disturbance and vorticity confinement.

use glam::IVec3;
use rayon::prelude::*;

use super::Gas;
use super::advect::{by_block, centre};
use super::obstacles::Obstacles;
use crate::grid::{Block, Field, SIDE, Side, Topology};
use crate::sim::waves::Waves;
use crate::simd::{max, wide};

/// The extinction per metre, and the heat, at which the artistic forces reach half strength.
/// They fade in clear air, which would otherwise be stirred without end.
const HALF_SMOKE: f32 = 0.05;
const HALF_HEAT: f32 = 0.02;
/// 1 − ρ/ρ₀ in a flame.
const FLAME_LIGHTNESS: f32 = 0.9;

impl Gas {
    pub(super) fn accelerate(&mut self, obstacles: &Obstacles, [from, to]: [f64; 2]) {
        let gas = &self.settings.gas;
        let fall = (self.settings.air.gravity * (to - from)) as f32;
        let stir = gas.turbulence.integral(from, to) as f32;
        let disturb =
            self.settings.fire.as_ref().map_or(0.0, |fire| fire.disturbance.integral(from, to))
                as f32;
        let confine = gas.vorticity.integral(from, to) as f32;
        let confinement = (confine > 0.0).then(|| self.confinement());

        let mut velocity = std::mem::take(&mut self.state.velocity);
        let (state, expands) = (&self.state, self.thermal.expands);
        let blocks =
            by_block(&mut velocity).enumerate().filter(|(block, _)| state.near_content(*block));
        blocks.for_each(|(block, mut velocity)| {
            let excess = self.excess_on_faces(block, Side::low(2));
            wide!(velocity[2].update(|voxel, speed| {
                let inertia = if expands { 1.0 + excess[voxel] } else { 1.0 };
                speed - fall * excess[voxel] / inertia
            }));
            let mut shake = |waves: &Waves, strength: f32, weight: Block| {
                let noise = waves.mean_on_block(
                    self.domain.centre(state.topology.coords()[block] * SIDE),
                    [from, to],
                );
                wide!(for (velocity, noise) in velocity.iter_mut().zip(&noise) {
                    velocity.update(|voxel, speed| speed + strength * weight[voxel] * noise[voxel]);
                });
            };
            if stir > 0.0 && state.content[block] {
                shake(&self.turbulence, stir, self.presence(block));
            }
            if let Some(waves) =
                self.disturbance.as_ref().filter(|_| disturb > 0.0 && state.content[block])
            {
                shake(waves, disturb, self.flame_edge(block));
            }
            wide!(for (axis, velocity) in velocity.into_iter().enumerate() {
                if let Some(force) = &confinement {
                    let (own, below) = (
                        &force[axis][block],
                        state.topology.adjacent(&force[axis], block, Side::low(axis), 0.0),
                    );
                    velocity
                        .update(|voxel, speed| speed + confine * 0.5 * (own[voxel] + below[voxel]));
                }
                obstacles.impose(block, axis, velocity);
            });
        });
        self.state.velocity = velocity;
        self.scratch.give(confinement.into_iter().flatten());
    }

    /// From 0 in clear air to 1 in smoke or hot gas.
    fn presence(&self, block: usize) -> Block {
        let (smoke, heat) = (wide!(self.state.extinction(block)), &self.state.heat[block]);
        wide!(Block::from_fn(|voxel| {
            let amount = smoke[voxel].abs() / HALF_SMOKE + heat[voxel].abs() / HALF_HEAT;
            amount / (1.0 + amount)
        }))
    }

    /// The same with powder and dust from the ground.
    pub(super) fn presence_with_dust(&self, block: usize) -> Block {
        let (state, mut presence) = (&self.state, self.presence(block));
        for dust in state.fire.iter().map(|fire| &fire.dust).chain(&state.raised_dust) {
            let dust = &dust[block];
            wide!(
                presence.update(|at, other| max(other, dust[at] / (HALF_SMOKE + dust[at].abs())))
            );
        }
        presence
    }

    /// 1 where flame gas and air are mixed half and half by volume, and 0 in either alone.
    pub(super) fn flame_edge(&self, block: usize) -> Block {
        let excess = &self.state.excess[block];
        wide!(Block::from_fn(|voxel| {
            let hot = -excess[voxel] / FLAME_LIGHTNESS;
            max(4.0 * hot * (1.0 - hot), 0.0)
        }))
    }

    /// N × ω times half `vorticity_size`, in m/s at cell centres (Fedkiw, Stam and Jensen 2001).
    /// Differences span that size, not one voxel, so a finer grid spins the same swirls as hard.
    fn confinement(&mut self) -> [Field; 3] {
        let (topology, wind) = (&*self.state.topology, self.state.wind);
        let radius = self.settings.gas.vorticity_size / (2.0 * self.domain.voxel_size);
        let reach = (radius.round() as i32).max(1);
        let per_difference = (radius / f64::from(2 * reach)) as f32;

        let mut centres = self.scratch.take(topology.len());
        by_block(&mut centres).enumerate().for_each(|(block, centres)| {
            for (axis, centres) in centres.into_iter().enumerate() {
                centre(topology, &self.state.velocity, block, axis, wind, centres);
            }
        });
        let mut curl = self.scratch.take(topology.len());
        let [mut strength] = self.scratch.take(topology.len());
        by_block(&mut curl).zip(&mut strength).enumerate().for_each(
            |(block, (mut curl, strength))| {
                let slope = |of: usize, along| {
                    difference(topology, &centres[of], block, along, reach, wind[of])
                };
                for (axis, curl) in curl.iter_mut().enumerate() {
                    let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
                    let (forward, backward) = (slope(last, next), slope(next, last));
                    wide!(
                        curl.update(|voxel, _| per_difference * (forward[voxel] - backward[voxel]))
                    );
                }
                wide!(strength.update(|voxel, _| length([
                    curl[0][voxel],
                    curl[1][voxel],
                    curl[2][voxel]
                ])));
            },
        );

        let mut force = centres;
        by_block(&mut force).enumerate().for_each(|(block, force)| {
            if !self.state.content[block] {
                return force.into_iter().for_each(|force| *force = Block::ZERO);
            }
            let uphill =
                [0, 1, 2].map(|axis| difference(topology, &strength, block, axis, reach, 0.0));
            let mut weight = self.presence(block);
            wide!({
                weight.update(|voxel, presence| {
                    presence
                        / max(length([uphill[0][voxel], uphill[1][voxel], uphill[2][voxel]]), 1e-12)
                });
                for (axis, force) in force.into_iter().enumerate() {
                    let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
                    let (curl_next, curl_last) = (&curl[next][block], &curl[last][block]);
                    force.update(|voxel, _| {
                        weight[voxel]
                            * (uphill[next][voxel] * curl_last[voxel]
                                - uphill[last][voxel] * curl_next[voxel])
                    });
                }
            });
        });
        self.scratch.give(curl.into_iter().chain([strength]));
        force
    }
}

#[inline(always)]
fn length([x, y, z]: [f32; 3]) -> f32 {
    (x * x + y * y + z * z).sqrt()
}

/// The value `reach` voxels up an axis less the value as far down it.
fn difference(
    topology: &Topology,
    field: &Field,
    block: usize,
    axis: usize,
    reach: i32,
    outside: f32,
) -> Block {
    let missing = Block::filled(outside);
    // The two blocks that the values so far away come from, and where in the first they begin.
    let shifted = |voxels: i32| {
        let blocks = [0, 1].map(|step| {
            let found =
                topology.neighbour(block, IVec3::AXES[axis] * (voxels.div_euclid(SIDE) + step));
            found.map_or(&missing, |found| &field[found]).rows()
        });
        (blocks, voxels.rem_euclid(SIDE) as usize)
    };
    let ((up, up_start), (down, down_start)) = (shifted(reach), shifted(-reach));
    let mut difference = Block::ZERO;
    wide!(if axis == 2 {
        // Laid end to end first: reading across two rows that were just written would stall.
        let mut joined = [[[[0.0; 8]; 2]; 2]; 64];
        for (row, joined) in joined.iter_mut().enumerate() {
            *joined = [[up[0][row], up[1][row]], [down[0][row], down[1][row]]];
        }
        for (slots, [up, down]) in difference.rows_mut().iter_mut().zip(&joined) {
            let (up, down) = (&up.as_flattened()[up_start..], &down.as_flattened()[down_start..]);
            *slots = std::array::from_fn(|z| up[z] - down[z]);
        }
    } else {
        let shift = 3 - 3 * axis;
        let source = |row: usize, start: usize| {
            let along = (row >> shift & 7) + start;
            (along / 8 % 2, (row & !(7 << shift) | (along % 8) << shift) % 64)
        };
        for (row, slots) in difference.rows_mut().iter_mut().enumerate() {
            let (above, below) = (source(row, up_start), source(row, down_start));
            let (up, down) = (up[above.0][above.1], down[below.0][below.1]);
            *slots = std::array::from_fn(|z| up[z] - down[z]);
        }
    });
    difference
}
