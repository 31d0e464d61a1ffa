//! Motion blur of a volume: each voxel's smoke is spread evenly along its path in the exposure.
//!
//! Temperature is averaged as radiance, or a flame that passes cold smoke would go out.

use std::sync::Arc;

use glam::{IVec3, Vec3A};
use rayon::prelude::*;

use super::{Reworked, Volume, filled};
use crate::frame::{Grid, Reader};
use crate::grid::{Block, Topology, coords_within, voxel_offset};

/// In voxels: a shorter streak does not show, and a longer one is cut to this.
const STREAKS: [f32; 2] = [0.25, 96.0];
/// Luminance goes as exp(−this / kelvin), by Wien's law near 590 nm.
const WIEN: f32 = 24_400.0;
/// With these kelvin as its unit and its floor, it stays within single precision.
const WIEN_RANGE: [f32; 2] = [1500.0, 330.0];
/// Clear air counts as this extinction per metre, so that it keeps its temperature.
const CLEAR: f32 = 1e-6;

/// A block of the volume, ready to be spread.
struct Source {
    corner: IVec3,
    density: Block,
    glow: Option<Block>,
    /// In voxels.
    travel: [Block; 3],
    /// The box of all that it reaches.
    reach: [IVec3; 2],
}

/// `None` if nothing moves far enough in `shutter` seconds.
pub fn smeared(volume: &Volume, shutter: f64) -> Option<Reworked> {
    let velocity = volume.velocity.filter(|grid| shutter > 0.0 && grid.channels.len() == 3)?;
    let (space, scale) = (volume.density.index_to_world, volume.look.temperature_scale as f32);
    let to_voxels = glam::Mat3A::from((space.matrix3.inverse() * shutter).as_mat3());
    let sources = filled(volume.density).into_par_iter().map(|(block, [low, high])| {
        let coord = volume.density.topology.coords()[block];
        let mut density = volume.density.channels[0][block];
        volume.density.active[block].fill_off(&mut density, 0.0);
        density.update(|_, value| value.max(0.0));
        let (mut travel, mut longest) = (Reader::new(velocity, space).block(coord), Vec3A::ZERO);
        for voxel in 0..512 {
            let way = to_voxels * Vec3A::from(travel.each_ref().map(|axis| axis[voxel]));
            let way = if way.is_finite() { way.clamp_length_max(STREAKS[1]) } else { Vec3A::ZERO };
            travel.iter_mut().zip(way.to_array()).for_each(|(axis, way)| axis[voxel] = way);
            longest = longest.max(way.abs());
        }
        let glow = volume.temperature.map(|kelvin| {
            let [mut glow, ..] = Reader::new(kelvin, space).block(coord);
            glow.update(|_, value| radiance(value * scale));
            glow
        });
        let margin = (longest / 2.0).ceil().as_ivec3() + 1;
        let reach = [low.saturating_sub(margin), high.saturating_add(margin)];
        (Source { corner: coord * 8, density, glow, travel, reach }, longest.max_element())
    });
    let (sources, streaks): (Vec<Source>, Vec<f32>) = sources.unzip();
    if streaks.iter().all(|&streak| streak < STREAKS[0]) {
        return None;
    }

    let reached = |(source, Source { reach, .. }): (u32, &Source)| {
        coords_within(reach[0] >> 3, reach[1] >> 3).map(move |coord| (coord.to_array(), source))
    };
    let mut pairs: Vec<([i32; 3], u32)> = (0..).zip(&sources).flat_map(reached).collect();
    pairs.par_sort_unstable();
    let blocks = pairs.par_chunk_by(|a, b| a.0 == b.0).filter_map(|pairs| {
        let (coord, mut sums) = (IVec3::from(pairs[0].0), Sums([Vec3A::ZERO; 1000]));
        pairs.iter().for_each(|&(_, source)| sums.add(&sources[source as usize], coord * 8));
        let sum = |voxel: usize| sums.0[Sums::place(voxel_offset(voxel) + 1)];
        let density = Block::from_fn(|voxel| sum(voxel).x);
        let temperature = Block::from_fn(|voxel| match sum(voxel) {
            sum if sum.z > 0.0 => kelvin(sum.z / sum.y) / scale,
            _ => 0.0,
        });
        (density.peak() > 0.0).then_some((coord, (density, temperature)))
    });
    let (coords, (density, temperature)): (Vec<IVec3>, (Vec<Block>, Vec<Block>)) = blocks.unzip();
    let topology = Arc::new(Topology::new(coords));
    Some(Reworked {
        density: Grid::all_active(&volume.density.name, space, &topology, density),
        temperature: (volume.temperature)
            .map(|grid| Grid::all_active(&grid.name, space, &topology, temperature)),
    })
}

fn radiance(kelvin: f32) -> f32 {
    libm::expf(WIEN / WIEN_RANGE[0] - WIEN / kelvin.max(WIEN_RANGE[1]))
}

fn kelvin(radiance: f32) -> f32 {
    WIEN / (WIEN / WIEN_RANGE[0] - libm::logf(radiance)).max(1e-3)
}

/// A block with a border of one voxel. Each holds density, a weight, and weighted radiance.
struct Sums([Vec3A; 1000]);

impl Sums {
    #[inline(always)]
    fn place(voxel: IVec3) -> usize {
        (voxel.x * 100 + voxel.y * 10 + voxel.z) as usize
    }

    fn add(&mut self, source: &Source, corner: IVec3) {
        let start = (source.corner - corner + 1).as_vec3a();
        let [x, y, z] = &source.travel;
        for voxel in 0..512 {
            let density = source.density[voxel];
            if density == 0.0 && source.glow.is_none() {
                continue;
            }
            let middle = start + voxel_offset(voxel).as_vec3a();
            let travel = Vec3A::new(x[voxel], y[voxel], z[voxel]);
            if ((middle - 4.5).abs() - travel.abs() / 2.0).cmpge(Vec3A::splat(4.5)).any() {
                continue;
            }
            let (weight, glow) =
                (density + CLEAR, source.glow.as_ref().map_or(0.0, |glow| glow[voxel]));
            let steps = travel.abs().max_element() as u32 + 2;
            let share = 1.0 / steps as f32;
            let load = Vec3A::new(density, weight, weight * glow) * share;
            for step in 0..steps {
                self.splat(middle + travel * ((step as f32 + 0.5) * share - 0.5), load);
            }
        }
    }

    #[inline(always)]
    fn splat(&mut self, point: Vec3A, load: Vec3A) {
        if !(point.cmpge(Vec3A::ZERO) & point.cmplt(Vec3A::splat(9.0))).all() {
            return;
        }
        let first = point.as_ivec3();
        let (along, place) = (point - first.as_vec3a(), Self::place(first));
        for (place, load) in [(place, load * (1.0 - along.x)), (place + 100, load * along.x)] {
            for (place, load) in [(place, load * (1.0 - along.y)), (place + 10, load * along.y)] {
                self.0[place] += load * (1.0 - along.z);
                self.0[place + 1] += load * along.z;
            }
        }
    }
}
