//! The gas as the grids and numbers of a frame.

use std::sync::Arc;

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::advect::centred;
use super::{Gas, State};
use crate::frame::{Frame, Grid, Metadata};
use crate::grid::{Block, Field, Mask, SIDE, Topology, VOXELS, coords_within};
use crate::par;
use crate::simd::{max, wide};

/// Voxels that `vel` reaches beyond the smoke at most, however far the smoke goes in a frame.
const LONGEST_BLUR: f32 = 64.0;

impl Gas {
    pub fn frame(&self, frame_seconds: f64) -> Frame {
        let State { topology, smoke, heat, .. } = &self.state;
        let whole = !self.settings.gas.sparse;
        let [smoky, filled] = [false, true].map(|or_warm| {
            par::map(topology.len(), |block| {
                let (smoke, heat) = (&smoke[block], &heat[block]);
                let inside = self.domain.inside(topology.coords()[block]);
                if whole {
                    return inside;
                }
                inside.and(wide!(Mask::from_fn(
                    |voxel| (smoke[voxel] > 0.0) | (or_warm & (heat[voxel] != 0.0))
                )))
            })
        });
        let density = self.scalar_grid("density", "1/m", &smoky, smoke, |smoke| max(smoke, 0.0));
        let temperature = self
            .scalar_grid("temperature", "K", &filled, heat, |heat| self.thermal.temperature(heat));
        let (velocity, [top_speed, speed_squared]) = self.velocity_grid(&filled, frame_seconds);

        let total = |field: &Field| {
            par::sum(field.par_iter().map(|block| wide!(block.sum()))) * self.domain.cell_volume()
        };
        let active: usize =
            topology.coords().iter().map(|&coord| self.domain.inside(coord).count()).sum();
        let smoke_voxels = par::sum(
            smoke.par_iter().map(|block| block.iter().filter(|&&smoke| smoke > 0.0).count() as f64),
        );
        let stats = [
            ("active_voxels", active as f64),
            ("smoke_voxels", smoke_voxels),
            ("smoke_mass", total(smoke) / self.settings.gas.extinction),
            ("heat", total(heat) * self.thermal.enthalpy),
            ("max_speed", top_speed),
            ("rms_speed", (speed_squared / active.max(1) as f64).sqrt()),
            ("steps", self.work.steps as f64),
            (
                "pressure_iterations",
                self.work.iterations as f64 / self.work.projections.max(1) as f64,
            ),
            ("divergence_error", self.work.residual.into()),
        ];
        Frame {
            gas: vec![density, temperature, velocity],
            points: Vec::new(),
            stats: stats.map(|(name, value)| (format!("gas.{name}"), value)).into(),
        }
    }

    /// Leaves out the blocks with no active voxel, and zeroes the inactive voxels of the rest.
    fn scalar_grid(
        &self,
        name: &str,
        unit: &str,
        active: &[Mask],
        field: &Field,
        convert: impl Fn(f32) -> f32 + Sync,
    ) -> Grid {
        let kept: Vec<usize> =
            (0..active.len()).filter(|&block| active[block] != Mask::default()).collect();
        let values = par::map(kept.len(), |index| {
            let stored = &field[kept[index]];
            wide!({
                let mut values = Block::from_fn(|voxel| convert(stored[voxel]));
                active[kept[index]].fill_off(&mut values, 0.0);
                values
            })
        });
        let topology =
            Topology::new(kept.iter().map(|&block| self.state.topology.coords()[block]).collect());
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

        let extended = Topology::new(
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
                    let mut speeds = match origins[block] {
                        Some(origin) => centred(topology, velocity, origin, axis, *wind),
                        None => Block::filled(
                            extension
                                [extension.partition_point(|added| added.0.to_array() < coord)]
                            .1[axis],
                        ),
                    };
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

    fn grid(
        &self,
        name: &str,
        unit: &str,
        topology: Topology,
        active: Vec<Mask>,
        channels: Vec<Field>,
    ) -> Grid {
        let ranges = channels.par_iter().flat_map(|field| field.par_iter().zip(&active)).map(
            |(values, active)| {
                let (mut raised, mut lowered) = (*values, *values);
                wide!({
                    active.fill_off(&mut raised, f32::MAX);
                    active.fill_off(&mut lowered, f32::MIN);
                    // Adding zero turns -0 into 0, so that the order of merging cannot show.
                    [raised.range()[0] + 0.0, lowered.range()[1] + 0.0]
                })
            },
        );
        let [least, greatest] =
            ranges.reduce_with(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
        Grid {
            name: name.into(),
            index_to_world: self.domain.index_to_world(),
            topology: Arc::new(topology),
            active,
            channels,
            background: [0.0; 3],
            tiles: Vec::new(),
            metadata: vec![
                ("unit".into(), Metadata::Text(unit.into())),
                ("minimum".into(), Metadata::Number(least.into())),
                ("maximum".into(), Metadata::Number(greatest.into())),
            ],
        }
    }
}
