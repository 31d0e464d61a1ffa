//! The particles in blocks of the grid, and the fields that they make. Lengths are in cells.

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::cubes::{LEVEL, Levels};
use crate::frame::Points;
use crate::grid::{SIDE, Topology, VOXELS, coords_within};
use crate::par;
use crate::simd::{max, wide};

/// A lone drop is then 2.5 cells across, wherever it lies on the grid.
const CELLS_PER_SPACING: f64 = 2.0;
/// Of the kernel (1 − q²)⁵: two spacings, or one octant of a block.
const SUPPORT: f32 = 4.0;
/// At this value of the field a flat surface lies half a spacing beyond the particles, and a lone
/// drop has its own volume.
const ISOVALUE: f32 = 0.6;
/// The kernel's sum over liquid at rest, which is its integral in cubic spacings.
const REST_DENSITY: f32 = 2.857;
/// Relative densities: a particle above this is not at a surface, where it would have 0.87.
const SUBMERGED: f32 = 0.92;
/// Those of a drop or a stretched sheet, and of the surface of a body of liquid.
const THIN_AND_THICK: [f32; 2] = [0.42, 0.8];
const LANES: usize = 16;

pub struct Particles {
    /// Every block that a kernel reaches.
    pub topology: Topology,
    /// For each block, where its eight octants start in the lists, and where the last ends.
    octants: Vec<[u32; 9]>,
    /// From the corner of their own blocks.
    place: Vec<Vec3>,
    velocity: Vec<Vec3>,
    /// One over the kernel's sum at each.
    weight: Vec<f32>,
    /// In metres.
    cell: f64,
}

/// The particles whose kernels reach a block: their places from its corner, then their weights and
/// velocities. Each list is padded to whole vectors with particles that are out of reach.
struct Nearby {
    columns: [Vec<f32>; 7],
    count: usize,
    has_empty_octant: bool,
}

impl Particles {
    pub fn new(points: &Points, spacing: f32) -> Self {
        let cell = f64::from(spacing) / CELLS_PER_SPACING;
        let in_cells = |index: u32| points.position[index as usize].as_dvec3() / cell;
        let mut sorted: Vec<([i32; 3], u8, u32)> = par::map(points.position.len(), |index| {
            let octant = (in_cells(index as u32) / f64::from(SUPPORT)).floor().as_ivec3();
            let within = octant & 1;
            ((octant >> 1i32).to_array(), within.dot(IVec3::new(4, 2, 1)) as u8, index as u32)
        });
        sorted.par_sort_unstable();
        let firsts = sorted.par_chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(|run| run[0]);
        let reached = firsts.flat_map_iter(|(block, octant, _)| {
            let low = IVec3::from(block) + corner(octant.into()) - 1;
            coords_within(low, low + 1)
        });
        let topology = Topology::new(reached.collect());
        let octants = par::map(topology.len(), |block| {
            let block = topology.coords()[block].to_array();
            let start = |octant| sorted.partition_point(|it| (it.0, it.1) < (block, octant as u8));
            std::array::from_fn(|octant| start(octant) as u32)
        });
        let placed = sorted.par_iter().map(|&(block, _, index)| {
            let place = in_cells(index) - IVec3::from(block).as_dvec3() * f64::from(SIDE);
            (place.as_vec3(), points.velocity[index as usize])
        });
        let (place, velocity) = placed.unzip();
        let mut particles =
            Self { topology, octants, place, velocity, weight: vec![0.0; sorted.len()], cell };
        particles.weight = par::map(particles.topology.len(), |at| particles.weights(at)).concat();
        particles
    }

    fn weights(&self, block: usize) -> Vec<f32> {
        let [start, .., end] = self.octants[block];
        if start == end {
            return Vec::new();
        }
        let nearby = self.nearby(block);
        let own = &self.place[start as usize..end as usize];
        let mut weights = Vec::with_capacity(own.len());
        wide!(for &place in own {
            weights.push(1.0 / nearby.sums::<1>(place)[0]);
        });
        weights
    }

    fn nearby(&self, block: usize) -> Nearby {
        let mut columns = [(); 7].map(|()| Vec::with_capacity(640));
        let mut has_empty_octant = false;
        for octant in coords_within(IVec3::NEG_ONE, IVec3::splat(2)) {
            let (offset, number) = (octant >> 1i32, (octant & 1).dot(IVec3::new(4, 2, 1)) as usize);
            let range = self.topology.neighbour(block, offset).map_or(0..0, |at| {
                self.octants[at][number] as usize..self.octants[at][number + 1] as usize
            });
            has_empty_octant |= range.is_empty();
            let shift = (offset * SIDE).as_vec3();
            for axis in 0..3 {
                columns[axis]
                    .extend(self.place[range.clone()].iter().map(|p| p[axis] + shift[axis]));
                columns[4 + axis].extend(self.velocity[range.clone()].iter().map(|v| v[axis]));
            }
            columns[3].extend(&self.weight[range]);
        }
        let count = columns[0].len();
        columns.iter_mut().for_each(|column| column.resize(count.next_multiple_of(LANES), 1e3));
        Nearby { columns, count, has_empty_octant }
    }

    /// At the nodes of each block.
    pub fn colour_field(&self) -> Vec<Levels> {
        par::map(self.topology.len(), |block| {
            let nearby = self.nearby(block);
            let is_submerged = |weight: &f32| weight * (SUBMERGED * REST_DENSITY) < 1.0;
            if !nearby.has_empty_octant
                && nearby.columns[3][..nearby.count].iter().all(is_submerged)
            {
                return [(LEVEL / ISOVALUE) as u8; VOXELS];
            }
            wide!(nearby.splat()).map(|value| (value * (LEVEL / ISOVALUE) + 0.5) as u8)
        })
    }

    /// From each block's vertices: all their positions in metres, the liquid's velocity there, and
    /// its thickness, from 0 for a drop or a film to 1 for a body.
    pub fn sample(&self, places: &[Vec<Vec3>]) -> (Vec<Vec3>, (Vec<Vec3>, Vec<f32>)) {
        let blocks = places.par_iter().enumerate().filter(|(_, places)| !places.is_empty());
        let vertices = blocks.flat_map_iter(|(block, places)| {
            let (nearby, mut sums) = (self.nearby(block), Vec::with_capacity(places.len()));
            wide!(for &place in places {
                sums.push(nearby.sums::<5>(place));
            });
            let corner = self.topology.coords()[block].as_dvec3() * f64::from(SIDE);
            places.iter().zip(sums).map(move |(place, [all, weighed, x, y, z])| {
                let [thin, thick] = THIN_AND_THICK;
                let density = all / weighed.max(f32::MIN_POSITIVE) / REST_DENSITY;
                let position = ((corner + place.as_dvec3()) * self.cell).as_vec3();
                let velocity = Vec3::new(x, y, z) / all.max(f32::MIN_POSITIVE);
                (position, (velocity, ((density - thin) / (thick - thin)).clamp(0.0, 1.0)))
            })
        });
        vertices.unzip()
    }
}

impl Nearby {
    /// The kernel's sum at a place, and then its sums times the weights and the velocities.
    #[inline(always)]
    fn sums<const N: usize>(&self, place: Vec3) -> [f32; N] {
        let column = |number: usize| self.columns[number].as_chunks::<LANES>().0;
        let mut sums = [[0.0; LANES]; N];
        for (run, ((x, y), z)) in column(0).iter().zip(column(1)).zip(column(2)).enumerate() {
            let mut shares = [0.0; LANES];
            for lane in 0..LANES {
                let [x, y, z] = [x[lane] - place.x, y[lane] - place.y, z[lane] - place.z];
                shares[lane] = kernel(x * x + y * y + z * z);
                sums[0][lane] += shares[lane];
            }
            for (number, sums) in sums.iter_mut().enumerate().skip(1) {
                let values = &column(2 + number)[run];
                for lane in 0..LANES {
                    sums[lane] += shares[lane] * values[lane];
                }
            }
        }
        sums.map(|lanes| lanes.iter().sum())
    }

    #[inline(always)]
    fn splat(&self) -> [f32; VOXELS] {
        let mut field = [0.0; VOXELS];
        let rows = field.as_chunks_mut::<8>().0;
        let nodes = |at: f32| (at - SUPPORT + 1.0) as usize..((at + SUPPORT + 1.0) as usize).min(8);
        let [xs, ys, zs, weights, ..] = &self.columns;
        for (((&x, &y), &z), &weight) in xs.iter().zip(ys).zip(zs).zip(weights).take(self.count) {
            let along: [f32; 8] = std::array::from_fn(|k| (k as f32 - z) * (k as f32 - z));
            for i in nodes(x) {
                for j in nodes(y) {
                    let across = (i as f32 - x) * (i as f32 - x) + (j as f32 - y) * (j as f32 - y);
                    for (value, along) in rows[(8 * i + j) % 64].iter_mut().zip(along) {
                        *value += weight * kernel(across + along);
                    }
                }
            }
        }
        field
    }
}

#[inline(always)]
fn kernel(distance_squared: f32) -> f32 {
    let falloff = max(1.0 - distance_squared / (SUPPORT * SUPPORT), 0.0);
    let squared = falloff * falloff;
    squared * squared * falloff
}

/// Of a cube, by a number whose bits are x, y and z.
pub fn corner(number: usize) -> IVec3 {
    IVec3::new(number as i32 >> 2, number as i32 >> 1, number as i32) & 1
}
