//! The gas as the grids and numbers of a frame.

use std::borrow::Cow;
use std::sync::Arc;

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::advect::centre;
use super::scratch::Scratch;
use super::soot::ramp;
use super::state::FireFields;
use super::{Gas, State};
use crate::frame::{COLOUR, Frame, Grid, Reader, STANDING, flame_of};
use crate::grid::{Block, Field, Mask, OFFSETS, SIDE, Side, Topology, VOXELS, coords_within};
use crate::par;
use crate::simd::{max, wide};

/// Limit on how far `vel` extends beyond the smoke for motion blur, in voxels.
const LONGEST_BLUR: f32 = 64.0;

/// In kelvin: where soot begins to glow.
const FIRST_GLOW: [f32; 2] = [700.0, 1000.0];
/// Gas hotter than this, in kelvin, counts towards the fireball.
const FIREBALL_KELVIN: f32 = 1000.0;

impl Gas {
    pub fn frame(&self, frame_seconds: f64) -> Frame {
        let (State { topology, heat, fire, .. }, thermal) = (&self.state, self.thermal);
        let kelvin = |block: usize| self.kelvin(block);
        let smoke = &*self.extinction();
        let dust = self.dust(1.0);
        let filled = self.masks(&[smoke, heat]);
        let mut grids = vec![self.density_of(smoke)];
        grids.extend(dust.iter().map(|dust| {
            self.scalar_grid("dust", "1/m", &self.masks(&[dust]), |block| dust[block])
        }));
        grids.extend(fire.iter().map(|FireFields { release, .. }| {
            let flame = |block: usize| Block::from_fn(|voxel| flame_of(release[block][voxel]));
            self.scalar_grid("flame", "1", &self.masks(&[release]), flame)
        }));
        grids.extend(self.colour_grids(smoke).into_iter().flatten());
        let temperature =
            self.scalar_grid("temperature", "K", &filled, |block| self.soot_kelvin(block));
        let hottest = par::peak(temperature.channels[0].par_iter().map(|block| block.peak()));
        grids.extend(self.may_stand().then(|| self.standing_grid()));
        grids.push(temperature);
        let moving = dust.as_ref().map_or(filled, |dust| self.masks(&[smoke, heat, dust]));
        let (velocity, [top_speed, speed_squared]) = self.velocity_grid(&moving, frame_seconds);
        grids.push(velocity);

        let active: usize =
            topology.coords().iter().map(|&coord| self.domain.inside(coord).count()).sum();
        let count = |field: &Block, least: f32| {
            wide!(field.iter().filter(|&&value| value > least).count()) as f64
        };
        let mut stats = vec![
            ("active_voxels", active as f64),
            ("smoke_voxels", par::sum(smoke.par_iter().map(|block| count(block, 0.0)))),
            ("smoke_mass", self.integral(smoke) / self.settings.gas.extinction),
            ("heat", self.integral(heat) * thermal.enthalpy),
            ("plume_height", self.plume_height(smoke)),
            ("peak_temperature", hottest.max(thermal.air_temperature).into()),
            ("max_speed", top_speed),
            ("rms_speed", (speed_squared / active.max(1) as f64).sqrt()),
            ("steps", self.work.steps as f64),
            (
                "pressure_iterations",
                self.work.iterations as f64 / self.work.projections.max(1) as f64,
            ),
            ("divergence_error", self.work.residual.into()),
        ];
        if let Some(fire) = fire {
            let hot = par::sum(
                (0..topology.len())
                    .into_par_iter()
                    .map(|block| count(&kelvin(block), FIREBALL_KELVIN)),
            );
            stats.extend([
                ("fuel_mass", self.integral(&fire.fuel)),
                ("heat_release_rate", self.integral(&fire.release)),
                (
                    "fireball_diameter",
                    libm::cbrt(6.0 / std::f64::consts::PI * hot * self.domain.cell_volume()),
                ),
            ]);
        }
        stats.extend(self.buoyancy_work.map(|joules| ("buoyancy_work", joules)));
        let stats =
            stats.into_iter().map(|(name, value)| (format!("gas.{name}"), value + 0.0)).collect();
        Frame { gas: grids, stats, ..Frame::default() }
    }

    /// The mean temperature of each cell's gas.
    fn kelvin(&self, block: usize) -> Block {
        let (state, thermal) = (&self.state, self.thermal);
        let (heat, dilation, deficit) =
            (&state.heat[block], &state.dilation[block], &state.deficit()[block]);
        wide!(Block::from_fn(|at| {
            thermal.temperature(
                thermal.overheat_of(heat[at], thermal.mass_in(dilation[at], deficit[at])),
            )
        }))
    }

    /// The temperature at which a cell glows: that of its flame gas. Where that is too cool to be
    /// seen, it is the mean.
    pub(super) fn soot_kelvin(&self, block: usize) -> Block {
        let (state, thermal, mut kelvin) = (&self.state, self.thermal, self.kelvin(block));
        let Some(fire) = &state.fire else { return kelvin };
        let (heat, dilation) = (&state.heat[block], &state.dilation[block]);
        let (deficit, flame_gas) = (&fire.deficit[block], &fire.flame_gas[block]);
        wide!(kelvin.update(
            #[inline(always)]
            |at, mean| {
                let mass = thermal.mass_in(dilation[at], deficit[at]);
                let own = thermal.glowing_temperature(heat[at], mass, flame_gas[at]);
                mean + (own - mean) * ramp(own, FIRST_GLOW)
            }
        ));
        kelvin
    }

    /// The z below which 99 % of the smoke lies, or 0 without any.
    fn plume_height(&self, smoke: &Field) -> f64 {
        let topology = &self.state.topology;
        let sums = par::map(topology.len(), |block| {
            wide!(
                smoke[block]
                    .rows()
                    .iter()
                    .fold([0.0f32; 8], |sum, row| std::array::from_fn(|z| sum[z] + row[z]))
            )
        });
        let mut layers = std::collections::BTreeMap::<i32, f64>::new();
        for (coord, sums) in topology.coords().iter().zip(sums) {
            (coord.z * SIDE..)
                .zip(sums)
                .for_each(|(z, sum)| *layers.entry(z).or_default() += f64::from(sum));
        }
        let mut left = 0.99 * layers.values().sum::<f64>();
        let top = layers.into_iter().find_map(|(z, sum)| {
            left -= sum;
            (left < 0.0).then(|| {
                self.domain.centre(IVec3::Z * z).z + (0.5 + left / sum) * self.domain.voxel_size
            })
        });
        top.unwrap_or_default()
    }

    /// The columns of each `[probe.NAME]`, from a frame's grids.
    pub fn probes(&self, grids: &[Grid], time: f64) -> Vec<(String, f64)> {
        let mut columns = Vec::new();
        // A thermometer reads the mean, and not the soot's temperature.
        let mean = (self.state.fire.is_some() && !self.settings.probes.is_empty()).then(|| {
            self.scalar_grid("temperature", "K", &self.masks(&[&self.state.heat]), |at| {
                self.kelvin(at)
            })
        });
        let grids = grids
            .iter()
            .filter(|grid| grid.name != STANDING)
            .map(|grid| mean.as_ref().filter(|mean| mean.name == grid.name).unwrap_or(grid));
        for (name, probe) in &self.settings.probes {
            for grid in grids.clone() {
                let (outside, names) = match grid.name.as_str() {
                    "vel" => (
                        self.ambient_velocity_at(probe.position.at(time), time),
                        vec!["vx", "vy", "vz"],
                    ),
                    COLOUR => (Vec3::ZERO, vec!["red", "green", "blue"]),
                    "temperature" => {
                        (Vec3::splat(self.thermal.air_temperature), vec!["temperature"])
                    }
                    other => (Vec3::ZERO, vec![other]),
                };
                let mut reader = Reader::new(grid, glam::DAffine3::IDENTITY).around(outside.into());
                let values =
                    names.into_iter().zip(reader.trilinear(probe.position.at(time)).to_array());
                columns.extend(
                    values.map(|(quantity, value)| {
                        (format!("probe.{name}.{quantity}"), value.into())
                    }),
                );
            }
        }
        columns
    }

    /// Of smoke and soot together, per metre.
    pub(super) fn extinction(&self) -> Cow<'_, Field> {
        let state = &self.state;
        match state.fire {
            Some(_) => Cow::Owned(par::map(state.smoke.len(), |at| wide!(state.extinction(at)))),
            None => Cow::Borrowed(&state.smoke),
        }
    }

    fn density_of(&self, smoke: &Field) -> Grid {
        self.scalar_grid("density", "1/m", &self.masks(&[smoke]), |block| {
            wide!(Block::from_fn(|voxel| max(smoke[block][voxel], 0.0)))
        })
    }

    /// The kilograms of smoke and fuel, and the joules, that the gas holds.
    pub fn mass_and_heat(&self) -> [f64; 2] {
        let fuel = self.state.fire.as_ref().map_or(0.0, |fire| self.integral(&fire.fuel));
        let smoke = self.integral(&self.extinction()) / self.settings.gas.extinction;
        [smoke + fuel, self.integral(&self.state.heat) * self.thermal.enthalpy]
    }

    fn integral(&self, field: &Field) -> f64 {
        par::sum(field.par_iter().map(|block| wide!(block.sum()))) * self.domain.cell_volume()
    }

    /// The voxels where any of the fields holds something, or all of a dense box.
    fn masks(&self, fields: &[&Field]) -> Vec<Mask> {
        par::map(self.state.topology.len(), |block| {
            let inside = self.domain.inside(self.state.topology.coords()[block]);
            if !self.settings.gas.sparse {
                return inside;
            }
            wide!({
                let mut any = Block::ZERO;
                for field in fields {
                    any.update(|voxel, any| any + field[block][voxel].abs());
                }
                inside.and(Mask::from_fn(|voxel| any[voxel] > 0.0))
            })
        })
    }

    /// The extinction per metre of the dust from the ground, and of a share of the powder. That is
    /// smoothed, so that single parcels do not show. `None` if the scene has neither.
    pub(super) fn dust(&self, powder_share: f32) -> Option<Field> {
        let State { topology, fire, raised_dust, .. } = &self.state;
        let Some(fire) = fire.as_ref().filter(|_| !self.settings.pots.is_empty()) else {
            return raised_dust.clone();
        };
        let mut dust = Scratch::default().smoothed(topology, fire.dust.clone(), 1);
        dust.par_iter_mut().enumerate().for_each(|(block, dust)| {
            let raised = raised_dust.as_ref().map_or(&Block::ZERO, |field| &field[block]);
            wide!(dust.update(|at, powder| powder_share * powder + max(raised[at], 0.0)));
        });
        Some(dust)
    }

    /// Leaves out the blocks with no active voxel, and zeroes the inactive voxels of the rest.
    pub(super) fn scalar_grid(
        &self,
        name: &str,
        unit: &str,
        active: &[Mask],
        values: impl Fn(usize) -> Block + Sync,
    ) -> Grid {
        let kept: Vec<usize> =
            (0..active.len()).filter(|&block| active[block] != Mask::default()).collect();
        let values = par::map(kept.len(), |index| {
            let mut values = values(kept[index]);
            wide!(active[kept[index]].fill_off(&mut values, 0.0));
            values
        });
        let topology = self
            .topology_of(kept.iter().map(|&block| self.state.topology.coords()[block]).collect());
        self.grid(
            name,
            unit,
            topology,
            kept.iter().map(|&block| active[block]).collect(),
            vec![values],
        )
    }

    /// Velocity at cell centres, with its greatest length and the sum of its squares.
    ///
    /// Motion blur needs velocity wherever smoke gets within a frame. Where that is past the active
    /// blocks, the velocity of the block it comes from is carried on.
    fn velocity_grid(&self, filled: &[Mask], frame_seconds: f64) -> (Grid, [f64; 2]) {
        let State { topology, velocity, wind, .. } = &self.state;
        let voxels_per_speed = (frame_seconds / self.domain.voxel_size) as f32;
        let reached_from = |block: usize| {
            let [low, high] =
                filled[block].bounds()?.map(|offset| topology.coords()[block] * SIDE + offset);
            let own = velocity.each_ref().map(|field| &field[block]);
            let peak = wide!(Vec3::new(own[0].peak(), own[1].peak(), own[2].peak()));
            let mean =
                wide!(Vec3::new(own[0].sum() as f32, own[1].sum() as f32, own[2].sum() as f32))
                    / VOXELS as f32;
            let travel = (peak * voxels_per_speed).min(Vec3::splat(LONGEST_BLUR)).ceil().as_ivec3();
            let [low, high] = self.domain.blocks_over([low - travel, high + travel]);
            let beyond = move |&coord: &IVec3| {
                topology.neighbour(block, coord - topology.coords()[block]).is_none()
                    && self.domain.inside(coord) != Mask::default()
            };
            Some(coords_within(low, high).filter(beyond).map(move |coord| (coord, mean)))
        };
        let mut extension: Vec<(IVec3, Vec3)> =
            (0..topology.len()).into_par_iter().filter_map(reached_from).flatten_iter().collect();
        extension.sort_by_key(|(coord, _)| coord.to_array());
        extension.dedup_by_key(|(coord, _)| *coord);

        let extended = self.topology_of(
            topology
                .coords()
                .iter()
                .copied()
                .chain(extension.iter().map(|added| added.0))
                .collect(),
        );
        let origins = par::map(extended.len(), |block| topology.find(extended.coords()[block]));
        let active: Vec<Mask> =
            extended.coords().iter().map(|&coord| self.domain.inside(coord)).collect();
        let channels: Vec<Field> = (0..3)
            .map(|axis| {
                par::map(extended.len(), |block| {
                    let coord = extended.coords()[block].to_array();
                    let mut speeds = Block::ZERO;
                    match origins[block] {
                        Some(origin) => {
                            centre(topology, velocity, origin, axis, *wind, &mut speeds);
                            // A last layer has no high faces, and the free wind cannot stand in for them.
                            if self.ambient.is_some()
                                && topology.beside(origin, Side::high(axis)).is_none()
                            {
                                let low = &velocity[axis][origin];
                                speeds.update(|at, mean| {
                                    if OFFSETS[axis][at] == 7.0 { low[at] } else { mean }
                                });
                            }
                        }
                        None => speeds.fill(
                            extension
                                [extension.partition_point(|added| added.0.to_array() < coord)]
                            .1[axis],
                        ),
                    }
                    wide!(active[block].fill_off(&mut speeds, 0.0));
                    speeds
                })
            })
            .collect();

        let squares = par::map(extended.len(), |block| {
            let [u, v, w] = [0, 1, 2].map(|axis| &channels[axis][block]);
            wide!({
                let squares = Block::from_fn(|voxel| {
                    u[voxel] * u[voxel] + v[voxel] * v[voxel] + w[voxel] * w[voxel]
                });
                (squares.peak(), if origins[block].is_some() { squares.sum() } else { 0.0 })
            })
        });
        let top = squares.iter().map(|block| block.0).fold(0.0, f32::max).sqrt();
        (
            self.grid("vel", "m/s", extended, active, channels),
            [top.into(), squares.iter().map(|block| block.1).sum()],
        )
    }

    /// Shares the solver's own topology where that is the same, as in a dense box.
    fn topology_of(&self, coords: Vec<IVec3>) -> Arc<Topology> {
        let own = &self.state.topology;
        if own.coords() == coords && own.period() == IVec3::ZERO {
            own.clone()
        } else {
            Arc::new(Topology::new(coords))
        }
    }

    pub(super) fn grid(
        &self,
        name: &str,
        unit: &str,
        topology: Arc<Topology>,
        active: Vec<Mask>,
        channels: Vec<Field>,
    ) -> Grid {
        let mut grid = Grid {
            name: name.into(),
            index_to_world: self.domain.index_to_world(),
            topology,
            active,
            channels,
            background: [0.0; 3],
            tiles: Vec::new(),
            metadata: Vec::new(),
        };
        grid.describe(unit);
        grid
    }
}
