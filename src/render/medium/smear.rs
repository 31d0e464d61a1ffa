//! Motion blur of a volume: each voxel's smoke is spread evenly along its path in the exposure.
//!
//! Temperature is averaged as radiance, or a flame that passes cold smoke would go out.

use fearless_simd::{f32x4, f32x8, i32x8, prelude::*};
use glam::{IVec3, Mat3, Vec3A};
use rayon::prelude::*;

use super::volume::{Reworked, Volume, filled};
use crate::frame::Reader;
use crate::grid::{Block, OFFSETS, VOXELS, coords_within, voxel_offset};
use crate::optics::COLDEST_GLOW;
use crate::render::lanes;
use crate::render::lanes::{Floats, LANES};
use crate::simd::{each_lane, wide};

/// In voxels: a shorter streak does not show, and a longer one is cut to this.
const STREAKS: [f32; 2] = [0.25, 96.0];
/// Luminance goes as exp(−this / kelvin), by Wien's law near 590 nm.
const WIEN: f32 = 24_400.0;
/// With these kelvin as its unit and its floor, it stays within single precision.
const WIEN_RANGE: [f32; 2] = [1500.0, 330.0];
/// Clear air that is hot counts as this extinction per metre, so that it keeps its temperature.
const CLEAR: f32 = 1e-6;
/// One job sums a cube with this many blocks along its side, and a border of one voxel.
const BLOCKS: i32 = 4;
const SIDE: usize = 8 * BLOCKS as usize + 2;

/// A block of the volume, ready to be spread.
struct Source {
    corner: IVec3,
    density: Block,
    /// See [`make_radiance`].
    glow: Block,
    /// In voxels.
    travel: [Block; 3],
    /// No voxel reaches further to either side.
    margin: IVec3,
    /// The box of all that it reaches.
    reach: [IVec3; 2],
}

/// `None` if nothing moves far enough in `shutter` seconds. A path is sampled every `spacing` voxels.
pub fn smeared(volume: &Volume, shutter: f64, spacing: f32) -> Option<Reworked> {
    let velocity = volume.velocity.filter(|grid| shutter > 0.0 && grid.channels.len() == 3)?;
    let (space, scale) = (volume.density.index_to_world, volume.look.temperature_scale as f32);
    let to_voxels = (space.matrix3.inverse() * shutter).as_mat3();
    let sources = filled(volume.density).into_par_iter().map(|(block, [low, high])| {
        let coord = volume.density.topology.coords()[block];
        let mut density = volume.density.channels[0][block];
        volume.density.active[block].fill_off(&mut density, 0.0);
        density.update(|_, value| value.max(0.0));
        let mut travel = Reader::new(velocity, space).block(coord);
        let longest = wide!(simd => make_streaks(simd, &mut travel, to_voxels));
        let glow = volume.temperature.map_or(Block::ZERO, |kelvin| {
            let [mut glow, ..] = Reader::new(kelvin, space).block(coord);
            wide!(simd => make_radiance(simd, &mut glow, scale, &density));
            glow
        });
        let margin = (longest / 2.0).ceil().as_ivec3() + 1;
        let reach = [low.saturating_sub(margin), high.saturating_add(margin)];
        (Source { corner: coord * 8, density, glow, travel, margin, reach }, longest.max_element())
    });
    let (sources, streaks): (Vec<Source>, Vec<f32>) = sources.unzip();
    if streaks.iter().all(|&streak| streak < STREAKS[0]) {
        return None;
    }

    let reached = |(source, Source { reach, .. }): (u32, &Source)| {
        let [low, high] = reach.map(|voxel| voxel.div_euclid(IVec3::splat(8 * BLOCKS)));
        coords_within(low, high).map(move |coord| (coord.to_array(), source))
    };
    let mut pairs: Vec<([i32; 3], u32)> = (0..).zip(&sources).flat_map(reached).collect();
    pairs.par_sort_unstable();
    let blocks = pairs.par_chunk_by(|a, b| a.0 == b.0).flat_map_iter(|pairs| {
        let (first, mut sums) =
            (IVec3::from(pairs[0].0) * BLOCKS, Sums(vec![[0.0; 4]; SIDE.pow(3)]));
        for &(_, source) in pairs {
            wide!(simd => sums.add(simd, &sources[source as usize], first * 8, spacing));
        }
        coords_within(IVec3::ZERO, IVec3::splat(BLOCKS - 1)).filter_map(move |block| {
            Some((first + block, Box::new(wide!(simd => sums.block(simd, block * 8, scale))?)))
        })
    });
    let blocks = blocks.collect();
    drop(sources);
    Some(Reworked::new(volume, space, blocks))
}

/// Turns velocities into voxels travelled. Returns the furthest along each axis.
#[inline(always)]
fn make_streaks<S: Simd>(simd: S, flow: &mut [Block; 3], to_voxels: Mat3) -> Vec3A {
    let zero = f32x8::splat(simd, 0.0);
    let mut longest = [zero; 3];
    for row in 0..64 {
        let mut way = [zero; 3];
        for (axis, flow) in flow.iter().enumerate() {
            let speed = f32x8::load_array_ref(simd, &flow.rows()[row]);
            for (way, factor) in way.iter_mut().zip(to_voxels.col(axis).to_array()) {
                *way += speed * factor;
            }
        }
        let length = (way[0] * way[0] + way[1] * way[1] + way[2] * way[2]).sqrt();
        let kept = f32x8::splat(simd, STREAKS[1]) / length.max(STREAKS[1]);
        for axis in 0..3 {
            let way = length.simd_lt(f32::INFINITY).select(way[axis] * kept, zero);
            longest[axis] = longest[axis].max(way.abs());
            flow[axis].rows_mut()[row] = way.to_array();
        }
    }
    Vec3A::new(longest[0].reduce_max(), longest[1].reduce_max(), longest[2].reduce_max())
}

/// Turns values that are kelvin over `scale` into radiance by [`WIEN`], which is 1 at its unit.
#[inline(always)]
fn make_radiance<S: Simd>(simd: S, values: &mut Block, scale: f32, density: &Block) {
    let ([unit, floor], zero) = (WIEN_RANGE, Floats::splat(simd, 0.0));
    let root_of_hottest = libm::expf(WIEN / unit / 2.0);
    let chunks = values.as_chunks_mut::<LANES>().0.iter_mut().zip(density.as_chunks().0);
    for (values, density) in chunks {
        let kelvin = Floats::load_array_ref(simd, values) * scale;
        let smoky = Floats::load_array_ref(simd, density).simd_gt(0.0);
        let counts = kelvin.simd_gt(floor) & (kelvin.simd_gt(COLDEST_GLOW) | smoky);
        // The whole exponent is beyond the range of `attenuation`.
        let root = lanes::attenuation((zero + WIEN / 2.0) / kelvin.max(floor)) * root_of_hottest;
        *values = counts.select(root * root, zero).to_array();
    }
}

/// Each voxel holds density, a weight, and weighted radiance. Here x runs fastest: the voxels of a
/// row then add to pairs that are the same or apart, and a load that half overlaps a store stalls.
struct Sums(Vec<[f32; 4]>);

impl Sums {
    /// The density and the kelvin over `scale` from the voxel `first` on, unless there is no smoke.
    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, first: IVec3, scale: f32) -> Option<[Block; 2]> {
        let [mut density, mut weight, mut glow] = [Block::ZERO; 3];
        for voxel in 0..VOXELS {
            let at = (first + voxel_offset(voxel) + 1).as_usizevec3();
            [density[voxel], weight[voxel], glow[voxel], _] =
                self.0[(at.z * SIDE + at.y) * SIDE + at.x];
        }
        if density.peak() == 0.0 {
            return None;
        }
        let ([unit, floor], zero) = (WIEN_RANGE, Floats::splat(simd, 0.0));
        for (values, weight) in glow.as_chunks_mut::<LANES>().0.iter_mut().zip(weight.as_chunks().0)
        {
            let glow = Floats::load_array_ref(simd, values);
            let weight = Floats::load_array_ref(simd, weight);
            let radiance = (glow / weight.max(f32::MIN_POSITIVE)).max(f32::MIN_POSITIVE);
            let hot = (zero + WIEN) / (-lanes::ln(radiance) + WIEN / unit).max(1e-3);
            let cold = weight.simd_gt(0.0).select(zero + floor, zero);
            *values = (glow.simd_gt(0.0).select(hot, cold) / scale).to_array();
        }
        Some([density, glow])
    }

    /// Adds the steps of each voxel's path that fall in the cube at `corner`.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, source: &Source, corner: IVec3, spacing: f32) {
        let origin = source.corner - corner + 1;
        let low = (-origin - source.margin).max(IVec3::ZERO);
        let high = (SIDE as i32 - 1 - origin + source.margin).min(IVec3::splat(7));
        for row in coords_within(low.with_z(0), high.with_z(0)) {
            let (row, origin) = ((row.x * 8 + row.y) as usize, origin.as_vec3a());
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
            let shows = (density + glow).simd_gt(0.0);
            let weight = (density + CLEAR) / steps;
            let parts = [density / steps, weight, weight * glow];
            let mut loads = [[0.0; 4]; 8];
            for (lane, load) in loads.iter_mut().enumerate() {
                *load = [parts[0][lane], parts[1][lane], parts[2][lane], 0.0];
            }
            let mut step = first;
            loop {
                let due = (step.simd_le(last) & shows).to_bitmask();
                if due == 0 {
                    break;
                }
                let mut points = start;
                for (point, stride) in points.iter_mut().zip(stride) {
                    *point += stride * step;
                }
                self.splat(points, &loads, due);
                step += 1.0;
            }
        }
    }

    /// Shares the load of each lane that is `due` among the eight voxels around its point.
    #[inline(always)]
    fn splat<S: Simd>(&mut self, points: [f32x8<S>; 3], loads: &[[f32; 4]; 8], due: u64) {
        let simd = points[0].simd;
        let (mut places, mut along) = (i32x8::splat(simd, 0), points);
        for along in along.iter_mut().rev() {
            // Rounding may have left it just outside.
            let point = along.max(0.0).min(((SIDE - 1) as f32).next_down());
            let first: i32x8<S> = point.to_int();
            (places, *along) = (places * SIDE as i32 + first, point - first.to_float::<f32x8<S>>());
        }
        let [x, y, z] = along;
        let (near_y, near_z) = (-y + 1.0, -z + 1.0);
        let shares = [near_y * near_z, y * near_z, near_y * z, y * z];
        for lane in each_lane(due).map(|lane| lane % 8) {
            let cube = &mut self.0[places[lane] as usize..][..SIDE * SIDE + SIDE + 2];
            let load = f32x4::load_array(simd, loads[lane]);
            let far = load * x[lane];
            let both = (load - far).combine(far);
            for (at, share) in [0, SIDE, SIDE * SIDE, SIDE * SIDE + SIDE].into_iter().zip(&shares) {
                let pair = cube[at..at + 2].as_flattened_mut();
                (f32x8::from_slice(simd, pair) + both * share[lane]).store_slice(pair);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, DVec4};

    use super::*;
    use crate::frame::Grid;
    use crate::math::random::Random;
    use crate::render::cases::{grid, look};

    #[test]
    fn smoke_keeps_its_amount_centre_and_temperature_across_the_jobs_borders() {
        let (size, look) = (IVec3::new(40, 24, 48), look(0.0, 0.0));
        let filled = |value: &(dyn Fn(IVec3) -> f32 + Sync)| {
            grid(size, [DVec3::ZERO, size.as_dvec3()], value)
        };
        let noise = |seed: u64| {
            filled(&|at| Random::keyed(&[seed, at.x as u64, at.y as u64, at.z as u64]).unit())
        };
        let (density, mut flow) = (noise(0), noise(1));
        flow.channels.extend([2, 3].map(|seed| noise(seed).channels.remove(0)));
        flow.channels.iter_mut().flatten().for_each(|block| block.update(|_, speed| speed - 0.4));
        let moments = |grid: &Grid| -> DVec4 {
            let blocks = grid.topology.coords().iter().zip(&grid.channels[0]);
            let voxels = blocks.flat_map(|(coord, block)| {
                (0..VOXELS).map(move |at| (coord * 8 + voxel_offset(at), f64::from(block[at])))
            });
            voxels.map(|(voxel, value)| voxel.as_dvec3().extend(1.0) * value).sum()
        };
        for (shutter, spacing, kelvin) in
            [(3.0, 1.0, 400.0), (20.0, 2.0, 1500.0), (300.0, 4.0, 5000.0)]
        {
            let temperature = filled(&|_| kelvin);
            let volume = Volume {
                velocity: Some(&flow),
                ..Volume::new(&density, Some(&temperature), &look)
            };
            let blurred = smeared(&volume, shutter, spacing).unwrap();
            let [smoke, heat] = [&blurred.density, blurred.temperature.as_ref().unwrap()]
                .map(|grid| &grid.channels[0]);
            assert!((moments(&blurred.density) / moments(&density)).abs_diff_eq(DVec4::ONE, 1e-5));
            for (smoke, heat) in smoke.iter().zip(heat).flat_map(|(a, b)| a.iter().zip(b.iter())) {
                assert!(
                    *smoke < 1e-6 || (heat / kelvin - 1.0).abs() < 1e-4,
                    "{heat} K, not {kelvin}"
                );
            }
        }
    }
}
