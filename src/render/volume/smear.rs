//! Motion blur of a volume: each voxel's smoke is spread evenly along its path in the exposure.
//!
//! Temperature is averaged as radiance, or a flame that passes cold smoke would go out.

use fearless_simd::{f32x4, f32x8, i32x4, prelude::*};
use glam::{IVec3, Vec3A};
use rayon::prelude::*;

use super::{Reworked, Volume, filled};
use crate::frame::Reader;
use crate::grid::{Block, OFFSETS, coords_within, voxel_offset};
use crate::optics::COLDEST_GLOW;
use crate::simd::wide;

/// In voxels: a shorter streak does not show, and a longer one is cut to this.
const STREAKS: [f32; 2] = [0.25, 96.0];
/// Luminance goes as exp(−this / kelvin), by Wien's law near 590 nm.
const WIEN: f32 = 24_400.0;
/// With these kelvin as its unit and its floor, it stays within single precision.
const WIEN_RANGE: [f32; 2] = [1500.0, 330.0];
/// Clear air that is hot counts as this extinction per metre, so that it keeps its temperature.
const CLEAR: f32 = 1e-6;
/// One job sums a cube of 2 × 2 × 2 blocks, with a border of one voxel.
const SIDE: usize = 18;

/// A block of the volume, ready to be spread.
struct Source {
    corner: IVec3,
    density: Block,
    /// See [`radiance`].
    glow: Block,
    /// In voxels.
    travel: [Block; 3],
    /// The box of all that it reaches.
    reach: [IVec3; 2],
}

/// `None` if nothing moves far enough in `shutter` seconds. A path is sampled every `spacing` voxels.
pub fn smeared(volume: &Volume, shutter: f64, spacing: f32) -> Option<Reworked> {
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
        let mut glow = Block::ZERO;
        if let Some(kelvin) = volume.temperature {
            [glow, _, _] = Reader::new(kelvin, space).block(coord);
            glow.update(|voxel, value| match value * scale {
                kelvin
                    if kelvin > WIEN_RANGE[1]
                        && (kelvin > COLDEST_GLOW || density[voxel] > 0.0) =>
                {
                    radiance(kelvin)
                }
                _ => 0.0,
            });
        }
        let margin = (longest / 2.0).ceil().as_ivec3() + 1;
        let reach = [low.saturating_sub(margin), high.saturating_add(margin)];
        (Source { corner: coord * 8, density, glow, travel, reach }, longest.max_element())
    });
    let (sources, streaks): (Vec<Source>, Vec<f32>) = sources.unzip();
    if streaks.iter().all(|&streak| streak < STREAKS[0]) {
        return None;
    }

    let reached = |(source, Source { reach, .. }): (u32, &Source)| {
        coords_within(reach[0] >> 4, reach[1] >> 4).map(move |coord| (coord.to_array(), source))
    };
    let mut pairs: Vec<([i32; 3], u32)> = (0..).zip(&sources).flat_map(reached).collect();
    pairs.par_sort_unstable();
    let blocks = pairs.par_chunk_by(|a, b| a.0 == b.0).flat_map_iter(|pairs| {
        let (cube, mut sums) = (IVec3::from(pairs[0].0), Sums(vec![[0.0; 4]; SIDE.pow(3)]));
        for &(_, source) in pairs {
            wide!(simd => sums.add(simd, &sources[source as usize], cube * 16, spacing));
        }
        coords_within(IVec3::ZERO, IVec3::ONE).filter_map(move |octant| {
            let sum = |voxel: usize| sums.0[Sums::place(octant * 8 + voxel_offset(voxel) + 1)];
            let density = Block::from_fn(|voxel| sum(voxel)[0]);
            let temperature = |voxel| match sum(voxel) {
                [_, weight, glow, _] if glow > 0.0 => kelvin(glow / weight) / scale,
                [_, weight, ..] if weight > 0.0 => WIEN_RANGE[1] / scale,
                _ => 0.0,
            };
            (density.peak() > 0.0)
                .then(|| (cube * 2 + octant, Box::new([density, Block::from_fn(temperature)])))
        })
    });
    let blocks = blocks.collect();
    drop(sources);
    Some(Reworked::new(volume, space, blocks))
}

fn radiance(kelvin: f32) -> f32 {
    libm::expf(WIEN / WIEN_RANGE[0] - WIEN / kelvin)
}

fn kelvin(radiance: f32) -> f32 {
    WIEN / (WIEN / WIEN_RANGE[0] - libm::logf(radiance)).max(1e-3)
}

/// Each voxel holds density, a weight, and weighted radiance.
struct Sums(Vec<[f32; 4]>);

impl Sums {
    #[inline(always)]
    fn place(voxel: IVec3) -> usize {
        (voxel.x as usize * SIDE + voxel.y as usize) * SIDE + voxel.z as usize
    }

    /// Adds the steps of each voxel's path that fall in the cube at `corner`.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, source: &Source, corner: IVec3, spacing: f32) {
        let origin = (source.corner - corner + 1).as_vec3a();
        for row in 0..64 {
            let load = |block: &Block| block.rows()[row];
            let [density, glow] = [load(&source.density), load(&source.glow)];
            let (density, glow) = (f32x8::load_array(simd, density), f32x8::load_array(simd, glow));
            let (mut start, mut stride, mut longest) =
                ([glow; 3], [glow; 3], f32x8::splat(simd, 0.0));
            for (stride, travel) in stride.iter_mut().zip(&source.travel) {
                *stride = f32x8::load_array(simd, load(travel));
                longest = longest.max(stride.abs());
            }
            let steps = (longest / spacing).floor() + 2.0;
            let (mut first, mut last) = (f32x8::splat(simd, 0.0), steps - 1.0);
            for axis in 0..3 {
                let middle = f32x8::load_array(simd, load(&OFFSETS[axis])) + origin[axis];
                stride[axis] /= steps;
                start[axis] = middle - stride[axis] * (steps - 1.0) * 0.5;
                let pace = stride[axis].abs().max(1e-9).copysign(stride[axis]);
                let (low, high) = (-start[axis] / pace, (-start[axis] + (SIDE - 1) as f32) / pace);
                (first, last) = (first.max(low.min(high).ceil()), last.min(low.max(high).floor()));
            }
            let mut due = (first.simd_le(last) & (density + glow).simd_gt(0.0)).to_bitmask();
            let weight = (density + CLEAR) / steps;
            let loads = [density / steps, weight, weight * glow];
            while due != 0 {
                let lane = due.trailing_zeros() as usize % 8;
                due &= due - 1;
                let of = |[x, y, z]: &[f32x8<S>; 3]| [x[lane], y[lane], z[lane], 0.0];
                let (start, stride) =
                    (f32x4::load_array(simd, of(&start)), f32x4::load_array(simd, of(&stride)));
                let load = f32x4::load_array(simd, of(&loads));
                for step in first[lane] as i32..last[lane] as i32 + 1 {
                    self.splat(start + stride * step as f32, load);
                }
            }
        }
    }

    #[inline(always)]
    fn splat<S: Simd>(&mut self, point: f32x4<S>, load: f32x4<S>) {
        // Rounding may have left it just outside.
        let point = point.max(0.0).min(((SIDE - 1) as f32).next_down());
        let first: i32x4<S> = point.to_int();
        let along = point - first.to_float::<f32x4<S>>();
        let place = Self::place(IVec3::new(first[0], first[1], first[2]));
        let cube = &mut self.0[place..place + SIDE * SIDE + SIDE + 2];
        let far = load * along[0];
        for (place, load) in [(0, load - far), (SIDE * SIDE, far)] {
            let far = load * along[1];
            for (place, load) in [(place, load - far), (place + SIDE, far)] {
                let far = load * along[2];
                for (place, load) in [(place, load - far), (place + 1, far)] {
                    cube[place] = (f32x4::load_array(load.simd, cube[place]) + load).to_array();
                }
            }
        }
    }
}
