//! Finer voxels for a close view: smooth between the coarse ones, and stirred by swirls if asked.
//!
//! Swirls ride on the flow with no history, so that a frame needs no other. Two sets take turns:
//! each is carried along the velocity for one period while it fades in and out (Max and Becker 1995).

use std::f64::consts::PI;
use std::sync::Arc;

use fearless_simd::{f32x8, prelude::*};
use glam::{DAffine3, DVec3, IVec3};
use rayon::prelude::*;

use super::prefilter::prefiltered;
use super::volume::{Volume, filled};
use crate::frame::{Grid, Reader};
use crate::grid::{Block, Topology, coords_within, voxel_offset};
use crate::math::noise::{split, value_noises};
use crate::scene::picture::{Detail, Look, Sampling};
use crate::simd::wide;

/// A voxel that covers more pixels than this shows.
const WIDEST_VOXEL: f64 = 2.0;
const MOST_DIVISIONS: f64 = 4.0;
/// Blocks of the result: about 4 GB once they are laid out for rays and glow.
const MOST_BLOCKS: f64 = 262_144.0;
/// No swirl pushes smoke further than this many of the coarse voxels.
const LONGEST_PUSH: f64 = 4.0;
/// The scale and shift of the noise that pushes along each axis.
const LATTICES: [(f64, f64); 3] = [(1.0, 0.0), (1.3, 17.4), (1.7, 39.7)];

/// What a look and a camera ask for, before memory limits it.
#[derive(Clone, Copy, PartialEq)]
pub struct Refinement {
    /// Fine voxels along a coarse one.
    divisions: f64,
    swirls: Option<Swirls>,
}

/// Grids that take the place of a volume's own.
pub struct Refined {
    pub density: Grid,
    pub temperature: Option<Grid>,
    pub scattering: Option<[Grid; 3]>,
    pub flame: Option<Grid>,
    pub divisions: f64,
}

impl Refined {
    pub fn volume<'a>(&'a self, coarse: &Volume<'a>) -> Volume<'a> {
        let (temperature, flame) = (self.temperature.as_ref(), self.flame.as_ref());
        Volume { density: &self.density, temperature, flame, ..*coarse }
    }
}

impl Refinement {
    /// For voxels that cover so many `pixels` at the camera's focus, and are `voxel` metres wide
    /// before any placement. It does not depend on where the smoke is, so it holds as that moves.
    pub fn new(look: &Look, pixels: f64, voxel: f64, time: f64) -> Option<Self> {
        let least = if look.detail.is_some() { 2.0 } else { 1.0 };
        let divisions = (pixels / WIDEST_VOXEL).ceil().clamp(least, MOST_DIVISIONS);
        let swirls = look.detail.map(|detail| Swirls::new(detail, voxel, time));
        let is_smooth = look.interpolation != Sampling::Trilinear && divisions > 1.0;
        (is_smooth || swirls.is_some()).then_some(Self { divisions, swirls })
    }

    /// For smoke of so many blocks. It falls smoothly as they grow, so that no frame pops.
    pub fn affordable_divisions(&self, blocks: f64) -> f64 {
        self.divisions.min(libm::cbrt(MOST_BLOCKS / blocks.max(1.0))).max(1.0)
    }
}

/// The geometric mean of a voxel's edges, in the units that `to_world` leads to.
pub fn mean_edge(to_world: DAffine3) -> f64 {
    libm::cbrt(to_world.matrix3.determinant().abs())
}

/// `None` for a grid with tiles, which no simulation leaves in its smoke. The `scattering` is on the
/// density's voxels.
pub fn refined(
    volume: &Volume,
    scattering: Option<&[Grid; 3]>,
    refinement: &Refinement,
) -> Option<Refined> {
    let tiled = |grid: &Grid| grid.channels.len() != 1 || super::has_tiles(grid);
    let scale = volume.look.temperature_scale as f32;
    let temperature =
        volume.temperature.filter(|grid| volume.look.emits() && super::can_glow(grid, scale));
    if tiled(volume.density) || temperature.is_some_and(tiled) {
        return None;
    }
    let (space, boxes) = (volume.density.index_to_world, filled(volume.density));
    if boxes.iter().flatten().any(|end| end.abs().max_element() > 1 << 27) {
        return None;
    }
    let (voxel, swirls) = (mean_edge(space), refinement.swirls);
    let reach = 1.5 + swirls.as_ref().map_or(0.0, |swirls| swirls.push / voxel);
    let [low, high] = boxes.iter().copied().reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
    let divisions = spanned_divisions(
        refinement.affordable_divisions(boxes.len() as f64),
        [low.as_dvec3() - reach - 1.0, high.as_dvec3() + reach + 1.0],
    )?;
    let fine = |index: DVec3| ((index + 0.5) * divisions).floor().as_ivec3() >> 3;
    let coords = boxes.iter().flat_map(|[low, high]| {
        coords_within(fine(low.as_dvec3() - reach), fine(high.as_dvec3() + reach))
    });
    let mut coords: Vec<IVec3> = coords.collect();
    coords.par_sort_unstable_by_key(IVec3::to_array);
    coords.dedup();
    let to_world = space
        * DAffine3::from_translation(DVec3::splat(0.5 / divisions - 0.5))
        * DAffine3::from_scale(DVec3::splat(1.0 / divisions));
    let steps = to_world.matrix3.as_mat3();
    let unstirred = [0, 1, 2]
        .map(|axis| Block::from_fn(|voxel| steps.row(axis).dot(voxel_offset(voxel).as_vec3())));
    let in_metres = |grid| Reader::new(grid, DAffine3::IDENTITY);
    let kelvin = temperature.map(|grid| prefiltered(grid, scale));
    let (density, temperature) = (in_metres(volume.density), kelvin.as_ref().map(in_metres));
    let points = |coord: IVec3| {
        let (origin, mut offsets) = (to_world.transform_point3(coord.as_dvec3() * 8.0), unstirred);
        if let Some(swirls) = &swirls {
            let flow = volume.velocity.map(|grid| Reader::new(grid, to_world).block(coord));
            swirls.stir(origin, &mut offsets, flow.as_ref().unwrap_or(&[Block::ZERO; 3]));
        }
        (origin, offsets)
    };
    let blocks = coords.par_iter().map(|&coord| {
        let (origin, offsets) = points(coord);
        let [density, kelvin] = density.smooth_blocks(temperature.as_ref(), origin, &offsets);
        (density, if density.peak() > 0.0 { kelvin } else { Block::ZERO })
    });
    let (density, temperature) = match kelvin {
        Some(_) => blocks.unzip(),
        None => (blocks.map(|blocks| blocks.0).collect(), Vec::new()),
    };
    let topology = Arc::new(Topology::new(coords));
    let grid = |like: &Grid, values| Grid::all_active(&like.name, to_world, &topology, values);
    // Colours go through the same filter and the same swirls as the smoke that has them.
    let scattering = scattering.map(|coarse| {
        let [red, green, blue] = coarse.each_ref().map(in_metres);
        let blocks = topology.coords().par_iter().map(|&coord| {
            let (origin, offsets) = points(coord);
            let [green, blue] = green.smooth_blocks(Some(&blue), origin, &offsets);
            (red.smooth_blocks(None, origin, &offsets)[0], (green, blue))
        });
        let (red, (green, blue)) = blocks.unzip();
        [red, green, blue].map(|values| grid(volume.density, values))
    });
    let flame = volume.flame.filter(|_| kelvin.is_some() && volume.look.reads_flame());
    let flame = flame.map(|coarse| {
        let blocks = topology.coords().par_iter().map(|&coord| {
            let (origin, offsets) = points(coord);
            in_metres(coarse).smooth_blocks(None, origin, &offsets)[0]
        });
        grid(coarse, blocks.collect())
    });
    Some(Refined {
        scattering,
        flame,
        density: grid(volume.density, density),
        temperature: kelvin.as_ref().map(|like| grid(like, temperature)),
        divisions,
    })
}

/// The most divisions, up to those `wanted`, at which a box of coarse voxels can still be rendered.
fn spanned_divisions(wanted: f64, corners: [DVec3; 2]) -> Option<f64> {
    let tries = std::iter::successors(Some(wanted), |divisions| Some(divisions * 0.99));
    tries
        .take_while(|&divisions| divisions >= 1.0)
        .find(|&divisions| super::can_span(corners.map(|corner| (corner * divisions).as_ivec3())))
}

#[derive(Clone, Copy, PartialEq)]
struct Swirls {
    /// In metres.
    size: f64,
    push: f64,
    /// Of each set: its weight, the seconds that it has been carried, and where its noise lies.
    sets: [(f64, f64, f64); 2],
}

impl Swirls {
    fn new(detail: Detail, voxel: f64, time: f64) -> Self {
        let size = detail.size.unwrap_or(3.0 * voxel);
        let sets = [0.0, 0.5].map(|lead| {
            let turns = time / detail.period + lead;
            let (turn, along) = (turns.floor(), turns - turns.floor());
            // The squares of the weights add up to 1, so the swirls are always as strong.
            (libm::sin(PI * along), (along - 0.5) * detail.period, 61.7 * (turn + lead))
        });
        Self { size, push: (detail.strength * size).min(LONGEST_PUSH * voxel), sets }
    }

    /// Pushes the points that are `offsets` from `origin`, where the gas has this `velocity`.
    fn stir(&self, origin: DVec3, offsets: &mut [Block; 3], velocity: &[Block; 3]) {
        let origins = self.sets.map(|(_, _, shift)| {
            let start = origin / self.size + shift;
            LATTICES.map(|(scale, shift)| (start * scale + shift).to_array().map(split))
        });
        wide!(simd => for row in 0..64 {
            let mut sums = [f32x8::splat(simd, 0.0); 3];
            for (&(weight, age, _), origins) in self.sets.iter().zip(&origins) {
                let mut start = sums;
                for (axis, start) in start.iter_mut().enumerate() {
                    let flow = f32x8::load_array_ref(simd, &velocity[axis].rows()[row]);
                    *start = f32x8::load_array_ref(simd, &offsets[axis].rows()[row]) - flow * age as f32;
                }
                for axis in 0..3 {
                    let scale = (LATTICES[axis].0 / self.size) as f32;
                    let point = [start[0] * scale, start[1] * scale, start[2] * scale];
                    sums[axis] += value_noises(&origins[axis], point) * weight as f32;
                }
            }
            let [x, y, z] = sums;
            let scale = f32x8::splat(simd, self.push as f32) / (x * x + y * y + z * z).sqrt().max(1.0);
            for (offsets, sum) in offsets.iter_mut().zip(sums) {
                let row = &mut offsets.rows_mut()[row];
                *row = (f32x8::load_array_ref(simd, row) + sum * scale).to_array();
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_box_is_divided_only_as_far_as_it_can_be_rendered() {
        let divisions = |side: f64| spanned_divisions(4.0, [DVec3::ZERO, DVec3::splat(side)]);
        assert_eq!((divisions(500.0), divisions(3000.0)), (Some(4.0), None));
        assert!(divisions(1000.0).is_some_and(|divisions| (2.4..2.6).contains(&divisions)));
    }
}
