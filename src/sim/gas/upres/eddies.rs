//! The turbulence that the coarse grid misses, by the synthetic eddy method (Jarrin, Benhamadouche,
//! Laurence and Prosser 2006).
//!
//! Each eddy is a swirl and a vortex ring of compact support, so the sum is free of divergence at
//! any strengths. It rides on the coarse flow until it has turned over, with a speed from the
//! sub-grid energy there. Eddies live and die one by one, so the detail neither slides nor pulses.

use fearless_simd::{f32x16, prelude::*};
use glam::{IVec3, Vec3, Vec4};
use rayon::prelude::*;

use super::leaf::leaf_number;
use crate::grid::{Block, Field, OFFSETS, Topology, VOXELS, coords_within, voxel_index};
use crate::math::random::Random;
use crate::par;
use crate::sim::checkpoint::{Archive, Checkpoint, checkpoint};
use crate::simd::wide;

/// Of the largest eddies in coarse voxels, and of the smallest in fine ones: the two grids damp the same.
const RADII: [f32; 2] = [4.0, 4.5];
/// An eddy's speed goes as its radius to this power. Kolmogorov's 1/3 leaves more fuzz than billows.
const SPEED_EXPONENT: f32 = 0.6;
/// The eddies of one octave that cover a point, in the mean.
const OVERLAP: f32 = 1.5;
/// How far an eddy moves the gas in its life, and at most in one step, over its radius.
const LIFETIME: f32 = 0.8;
const MOST_TURN: f32 = 0.25;
/// Over a ring's speed: that of the swirl, and the outward push of a ring at the smoke's edge, which
/// makes round billows between sharp creases.
const SWIRL: f32 = 2.0;
const OUTWARD: f32 = 1.3;

#[derive(Clone, Copy, Default)]
struct Eddy {
    /// In coarse voxels from the centre of its block's first.
    position: Vec3,
    /// The axes of its ring and of its swirl.
    ring: Vec3,
    swirl: Vec3,
    /// The share of its life that is left.
    life: f32,
    octave: u8,
    /// Of the present step: the ring's axis as the smoke's edge turns it, and how far it moves the
    /// gas, in coarse voxels.
    heading: Vec3,
    travel: f32,
}

checkpoint!(Eddy: position, ring, swirl, life, octave; skip heading, travel);

/// Those of each block of the fine fields' topology.
#[derive(Default)]
pub struct Eddies(Vec<Vec<Eddy>>);

impl Checkpoint for Eddies {
    fn checkpoint(&mut self, archive: &mut Archive) {
        self.0.checkpoint(archive);
    }
}

/// The coarse gas over one step.
pub struct Carrier<'a> {
    pub topology: &'a Topology,
    /// Backward, in coarse voxels.
    pub flow_map: &'a [Field; 3],
    /// How far the sub-grid eddies' speed goes in the step, in coarse voxels.
    pub travel: &'a Field,
    /// Multiplies how far they move the gas.
    pub strength: f32,
    /// Anything that falls from the smoke toward clear air.
    pub filling: &'a Field,
    /// The blocks that need eddies.
    pub wanted: &'a [bool],
    pub key: u64,
}

/// The radius of each octave's eddies, in coarse voxels.
pub fn radii(factor: i32) -> Vec<f32> {
    let (largest, smallest) = (RADII[0], RADII[1] / factor as f32);
    let count = if factor == 2 { 2 } else { 3 };
    let radius =
        |octave| largest * libm::powf(smallest / largest, octave as f32 / (count - 1) as f32);
    (0..count).map(radius).collect()
}

impl Eddies {
    /// Moves them on from the blocks of `earlier`, and replaces those that have died.
    pub fn step(&mut self, earlier: &Topology, carrier: &Carrier, radii: &[f32]) {
        let topology = carrier.topology;
        let mut moved: Vec<(u32, Eddy)> = (std::mem::take(&mut self.0), earlier.coords())
            .into_par_iter()
            .flat_map_iter(|(eddies, &coord)| {
                let block = topology.find(coord);
                eddies.into_iter().filter_map(move |eddy| carrier.carry(block?, eddy))
            })
            .collect();
        moved.par_sort_by_key(|eddy| eddy.0);
        let gains: Vec<f32> =
            radii.iter().map(|&radius| libm::powf(radius, SPEED_EXPONENT)).collect();
        self.0 = par::map(topology.len(), |block| {
            if !carrier.wanted[block] {
                return Vec::new();
            }
            let [start, end] =
                [block, block + 1].map(|at| moved.partition_point(|eddy| (eddy.0 as usize) < at));
            let coord = topology.coords()[block].to_array().map(|at| at as u64);
            let mut random = Random::keyed(&[carrier.key, coord[0], coord[1], coord[2]]);
            let mut eddies = Vec::new();
            for (octave, radius) in (0..).zip(radii) {
                let due = OVERLAP * VOXELS as f32
                    / (4.0 / 3.0 * std::f32::consts::PI * radius * radius * radius);
                let (due, spread) = (due.round() as usize, due.sqrt() as usize);
                let own = moved[start..end]
                    .iter()
                    .map(|eddy| eddy.1)
                    .filter(|eddy| eddy.octave == octave);
                // Chance alone crowds or thins a block by the root of its count, and needs no remedy.
                let before = eddies.len();
                eddies.extend(own.take(due + 2 * spread));
                while eddies.len() - before < due {
                    let mut vector = || Vec3::from([(); 3].map(|()| random.unit()));
                    let position = vector() * 8.0 - 0.5;
                    let life = 0.5 + vector().x;
                    let [ring, swirl] = [(); 2].map(|()| direction(&mut random));
                    eddies.push(Eddy {
                        position,
                        ring,
                        swirl: SWIRL * swirl,
                        life,
                        octave,
                        ..Eddy::default()
                    });
                }
            }
            for eddy in &mut eddies {
                let (radius, gain) = (radii[eddy.octave as usize], gains[eddy.octave as usize]);
                let turn = carrier.strength
                    * gain
                    * trilinear(topology, [carrier.travel], block, eddy.position).x
                    / radius;
                let turn = turn * MOST_TURN / (turn * turn + MOST_TURN * MOST_TURN).sqrt();
                (eddy.travel, eddy.life) = (turn * radius, eddy.life - turn / LIFETIME);
                eddy.heading = eddy.ring + OUTWARD * carrier.outward(block, eddy.position);
            }
            eddies
        });
    }

    /// Moves back the points of a block's leaves, which are in fine voxels. Leaves without points are left out.
    pub fn displace(
        &self,
        (topology, block): (&Topology, usize),
        (factor, radii): (i32, &[f32]),
        points: &mut [Option<&mut [Block; 3]>],
    ) {
        let scale = factor as f32;
        wide!(simd => for offset in coords_within(IVec3::NEG_ONE, IVec3::ONE) {
            let Some(near) = topology.neighbour(block, offset) else { continue };
            for eddy in &self.0[near] {
                let centre = (eddy.position + (offset * 8).as_vec3() + 0.5) * scale - 0.5;
                let radius = radii[eddy.octave as usize] * scale;
                let low = ((centre - radius + 1.0).max(Vec3::ZERO)).as_ivec3();
                let high = (centre + radius + 1.0).min(Vec3::splat(8.0 * scale)).as_ivec3() - 1;
                if low.cmpgt(high).any() || eddy.travel < 1e-3 {
                    continue;
                }
                let (ring, swirl) = (eddy.heading * eddy.travel * scale, eddy.swirl * eddy.travel * scale);
                for leaf in coords_within(low >> 3, high >> 3) {
                    let Some(points) = &mut points[leaf_number(leaf, factor)] else { continue };
                    let (first, last) = ((low - leaf * 8).max(IVec3::ZERO), (high - leaf * 8).min(IVec3::splat(7)));
                    let centre = centre - (leaf * 8).as_vec3();
                    let lanes = |axis: usize| (f32x16::from_slice(simd, &OFFSETS[axis][..16]) - centre[axis]) * radius.recip();
                    let (first_y, z) = (lanes(1), lanes(2));
                    for plane in first.x..last.x + 1 {
                        let x = (plane as f32 - centre.x) * radius.recip();
                        for pair in first.y / 2..last.y / 2 + 1 {
                            let y = first_y + 2.0 * pair as f32 * radius.recip();
                            let square = y * y + z * z + x * x;
                            let inside = (-square + 1.0).max(0.0);
                            // The curl of (1 − r²)³ times a vector potential round the ring's axis.
                            let along = square * -4.0 + 1.0;
                            let radial = (y * ring.y + z * ring.z + x * ring.x) * 3.0;
                            let velocity = [
                                along * ring.x + radial * x + (z * swirl.y - y * swirl.z),
                                along * ring.y + radial * y + (z * -swirl.x + x * swirl.z),
                                along * ring.z + radial * z + (y * swirl.x - x * swirl.y),
                            ];
                            for (points, velocity) in points.iter_mut().zip(velocity) {
                                let points = &mut points.as_chunks_mut::<16>().0[(plane * 4 + pair) as usize % 32];
                                *points = (f32x16::load_array_ref(simd, points) - velocity * (inside * inside)).to_array();
                            }
                        }
                    }
                }
            }
        });
    }
}

impl Carrier<'_> {
    /// The eddy at the end of the step, with its block. `None` if it has died or left the blocks.
    fn carry(&self, block: usize, eddy: Eddy) -> Option<(u32, Eddy)> {
        if eddy.life <= 0.0 {
            return None;
        }
        // Inverts the backward map by fixed-point iteration.
        let back = |at| trilinear(self.topology, self.flow_map.each_ref(), block, at).truncate();
        let position = (0..2).fold(eddy.position, |at, _| eddy.position - back(at));
        let offset = ((position + 0.5) / 8.0).floor().as_ivec3();
        let block = self.topology.neighbour(block, offset)? as u32;
        Some((block, Eddy { position: position - (offset * 8).as_vec3(), ..eddy }))
    }

    /// Toward clear air at an edge of the smoke, with a length that nears 1 where that is sharp.
    fn outward(&self, block: usize, position: Vec3) -> Vec3 {
        let cell = (position + 0.5).as_ivec3();
        let value = |cell: IVec3| {
            let found = self.topology.neighbour(block, cell >> 3);
            found.map_or(0.0, |found| self.filling[found][voxel_index(cell)])
        };
        let fall = Vec3::from(IVec3::AXES.map(|step| value(cell - step) - value(cell + step)));
        fall / (fall.length() + 0.5 * value(cell).abs() + f32::MIN_POSITIVE)
    }
}

/// Up to four fields at a point near a block. Cells in no block are left out of the mean.
fn trilinear<const N: usize>(
    topology: &Topology,
    fields: [&Field; N],
    block: usize,
    point: Vec3,
) -> Vec4 {
    let first = (point + 256.0).as_ivec3() - 256;
    let (along, mut sum, mut total) = (point - first.as_vec3(), Vec4::ZERO, f32::MIN_POSITIVE);
    for corner in 0..8 {
        let step = IVec3::new(corner >> 2, corner >> 1 & 1, corner & 1);
        let Some(found) = topology.neighbour(block, (first + step) >> 3) else { continue };
        let weight = Vec3::select(step.cmpeq(IVec3::ONE), along, 1.0 - along).element_product();
        let value =
            |at: usize| fields.get(at).map_or(0.0, |field| field[found][voxel_index(first + step)]);
        (sum, total) = (sum + Vec4::from(std::array::from_fn(value)) * weight, total + weight);
    }
    sum / total
}

/// Uniform on the sphere, by rejection.
fn direction(random: &mut Random) -> Vec3 {
    loop {
        let point = Vec3::from([(); 3].map(|()| 2.0 * random.unit() - 1.0));
        if (1e-4..1.0).contains(&point.length_squared()) {
            return point.normalize();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_eddy_moves_the_gas_without_squeezing_it() {
        let (heading, swirl) = (Vec3::new(0.3, -0.8, 0.5), Vec3::new(1.0, 0.4, -0.7));
        let eddy = Eddy {
            position: Vec3::new(3.4, 3.6, 3.5),
            heading,
            swirl,
            travel: 1.0,
            ..Eddy::default()
        };
        let mut leaves = vec![[Block::ZERO; 3]; 64];
        let mut points: Vec<_> = leaves.iter_mut().map(Some).collect();
        Eddies(vec![vec![eddy]]).displace(
            (&Topology::new(vec![IVec3::ZERO]), 0),
            (4, &[3.7]),
            &mut points,
        );
        let moved = |at: IVec3, axis: usize| leaves[leaf_number(at >> 3, 4)][axis][voxel_index(at)];
        let (mut divergence, mut stretching) = (0.0, 0.0);
        for at in coords_within(IVec3::ONE, IVec3::splat(30)) {
            let slopes = [0, 1, 2].map(|axis| {
                moved(at + IVec3::AXES[axis], axis) - moved(at - IVec3::AXES[axis], axis)
            });
            divergence += slopes.iter().sum::<f32>().abs();
            stretching += slopes.map(f32::abs).iter().sum::<f32>();
        }
        assert!(
            stretching > 1000.0 && divergence < 0.03 * stretching,
            "{divergence} of {stretching}"
        );
    }
}
