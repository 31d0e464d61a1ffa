//! Finer voxels for a close view: smooth between the coarse ones, and stirred by swirls if asked.
//!
//! Swirls ride on the flow with no history, so that a frame needs no other. Two sets take turns:
//! each is carried along the velocity for one period while it fades in and out (Max and Becker 1995).

use std::f64::consts::PI;
use std::sync::Arc;

use glam::{DAffine3, DVec3, IVec3};
use rayon::prelude::*;

use super::{Reworked, Volume, filled};
use crate::frame::{Grid, Reader};
use crate::grid::{Block, Topology, coords_within, voxel_offset};
use crate::math::noise::value_noise;
use crate::render::camera::Camera;
use crate::scene::picture::{Detail, Sampling};

/// A voxel that covers more pixels than this shows.
const WIDEST_VOXEL: f64 = 2.0;
const MOST_DIVISIONS: f64 = 4.0;
/// Blocks of the result: about 4 GB once they are laid out for rays and glow.
const MOST_BLOCKS: f64 = 262_144.0;
/// No swirl pushes smoke further than this many of the coarse voxels.
const LONGEST_PUSH: f64 = 4.0;

pub fn refined(volume: &Volume, camera: &Camera, time: f64) -> Option<Reworked> {
    let (look, space) = (volume.look, volume.density.index_to_world);
    if look.interpolation == Sampling::Trilinear && look.detail.is_none() {
        return None;
    }
    let (boxes, voxel) = (filled(volume.density), libm::cbrt(space.matrix3.determinant().abs()));
    // By the camera alone, or the voxels would change from frame to frame as the smoke moves.
    let pixels = voxel
        * libm::cbrt(volume.placement.matrix3.determinant().abs())
        * f64::from(camera.project(camera.focus, 0.0)?.pixels_per_metre);
    let wanted = (pixels / WIDEST_VOXEL).ceil().max(if look.detail.is_some() { 2.0 } else { 1.0 });
    let affordable = libm::cbrt(MOST_BLOCKS / boxes.len().max(1) as f64).floor();
    let divisions = wanted.min(MOST_DIVISIONS).min(affordable.max(1.0));
    let far =
        boxes.iter().any(|(_, ends)| ends.iter().any(|end| end.abs().max_element() > 1 << 27));
    if far || (divisions == 1.0 && look.detail.is_none()) {
        return None;
    }

    let swirls = look.detail.map(|detail| Swirls::new(detail, voxel, time));
    let reach = 1.5 + swirls.as_ref().map_or(0.0, |swirls| swirls.push / voxel);
    let fine = |index: DVec3| ((index + 0.5) * divisions).floor().as_ivec3() >> 3;
    let coords = boxes.iter().flat_map(|(_, [low, high])| {
        coords_within(fine(low.as_dvec3() - reach), fine(high.as_dvec3() + reach))
    });
    let topology = Arc::new(Topology::new(coords.collect()));
    let to_world = space
        * DAffine3::from_translation(DVec3::splat(0.5 / divisions - 0.5))
        * DAffine3::from_scale(DVec3::splat(1.0 / divisions));
    let reader = |grid| Reader::new(grid, DAffine3::IDENTITY);
    let blocks = topology.coords().par_iter().map(|&coord: &IVec3| {
        let (mut density, mut velocity) = (reader(volume.density), volume.velocity.map(reader));
        let mut temperature = volume.temperature.map(reader);
        let mut blocks = (Block::ZERO, Block::ZERO);
        for voxel in 0..512 {
            let mut point = to_world.transform_point3((coord * 8 + voxel_offset(voxel)).as_dvec3());
            if let Some(swirls) = &swirls {
                let flow = velocity.as_mut().map(|velocity| velocity.trilinear(point).as_dvec3());
                point += swirls.at(point, flow.unwrap_or_default());
            }
            blocks.0[voxel] = density.smooth(point);
            blocks.1[voxel] = temperature.as_mut().map_or(0.0, |kelvin| kelvin.smooth(point));
        }
        blocks
    });
    let (density, temperature) = blocks.unzip();
    Some(Reworked {
        density: Grid::all_active(&volume.density.name, to_world, &topology, density),
        temperature: (volume.temperature)
            .map(|grid| Grid::all_active(&grid.name, to_world, &topology, temperature)),
    })
}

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

    #[inline]
    fn at(&self, point: DVec3, velocity: DVec3) -> DVec3 {
        let mut sum = DVec3::ZERO;
        for (weight, age, shift) in self.sets {
            let start = (point - velocity * age) / self.size + shift;
            // Each axis has a lattice of its own, and the last is finer.
            let noise = [(1.0, 0.0), (1.3, 17.4), (1.7, 39.7)]
                .map(|(scale, shift)| f64::from(value_noise(start * scale + shift)));
            sum += DVec3::from(noise) * weight;
        }
        sum.clamp_length_max(1.0) * self.push
    }
}
