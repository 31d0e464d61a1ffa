//! Semi-Lagrangian advection of one tile, by the coarse flow and the eddies.

use glam::{IVec3, Vec3};

use super::Upres;
use super::leaf::{FIELDS, deinterleave, leaf_offset};
use super::resample::Prolongation;
use super::tricubic::Tricubic;
use crate::grid::{Block, Field, Mask, OFFSETS, Topology, VOXELS};
use crate::sim::gas::domain::Domain;
use crate::simd::{max, min, wide};

/// A leaf's departure points lie within this many fine voxels of their middle, which bounds the
/// window that they read.
const WIDEST_SPREAD: f32 = 32.0;
/// The leaves of a tile share one window if it has no more voxels than this.
const SHARED_WINDOW: i64 = 1 << 19;

/// Scratch buffers, one set for each thread.
pub struct Advection {
    prolongation: Prolongation,
    window: Tricubic,
    /// Of each leaf: its departure points, in fine voxels from the tile's first.
    points: Vec<[Block; 3]>,
}

/// The coarse flow over a step.
pub struct Flow<'a> {
    pub domain: &'a Domain,
    pub topology: &'a Topology,
    pub flow_map: &'a [Field; 3],
}

impl Advection {
    pub fn new(factor: i32) -> Self {
        let points = vec![[Block::ZERO; 3]; factor.pow(3) as usize];
        Self { prolongation: Prolongation::new(factor), window: Tricubic::default(), points }
    }

    /// Gives `each` the number and the new fields of every leaf that has `cells` and is not empty.
    pub fn tile(
        &mut self,
        (upres, flow): (&Upres, &Flow),
        (block, cells): (usize, Mask),
        mut each: impl FnMut(usize, &mut [Block; FIELDS]),
    ) {
        let (factor, coord) = (upres.factor, flow.topology.coords()[block]);
        let wanted = leaves_over(cells, factor);
        for axis in 0..3 {
            self.prolongation.load(flow.topology, &flow.flow_map[axis], block);
            for &leaf in &wanted {
                let (offset, points) = (leaf_offset(leaf, factor), &mut self.points[leaf][axis]);
                let first = 8.0 * offset[axis] as f32;
                self.prolongation.fill(offset, points);
                wide!(points.update(|at, back| back * factor as f32 + (OFFSETS[axis][at] + first)));
            }
        }
        let points = self.points.iter_mut().enumerate();
        let mut points: Vec<_> =
            points.map(|(leaf, points)| wanted.contains(&leaf).then_some(points)).collect();
        upres.eddies.displace((flow.topology, block), (factor, &upres.radii), &mut points);

        let (origin, walls) = (coord * 8 * factor, flow.domain.sampling_limits(coord, usize::MAX));
        let boxes = wanted.iter().map(|&leaf| {
            let (mut low, mut high) = (Vec3::ZERO, Vec3::ZERO);
            wide!(for (axis, points) in self.points[leaf].iter_mut().enumerate() {
                let [first, last] = walls[axis].map(|cell| cell.round() * factor as f32);
                let [first, last] = [first, last + (factor - 1) as f32];
                let [least, greatest] = points.range().map(|at| min(max(at, first), last));
                let middle = 0.5 * (least + greatest);
                let ends =
                    [max(least, middle - WIDEST_SPREAD), min(greatest, middle + WIDEST_SPREAD)];
                points.update(|_, at| min(max(at, ends[0]), ends[1]));
                [low[axis], high[axis]] = ends;
            });
            [origin + low.floor().as_ivec3() - 1, origin + high.floor().as_ivec3() + 2]
        });
        let boxes: Vec<[IVec3; 2]> = boxes.collect();
        let all = boxes.iter().copied().reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let shared = all
            .filter(|[low, high]| (high - low + 8).as_i64vec3().element_product() <= SHARED_WINDOW);
        if shared.is_some_and(|all| !self.window.load(&upres.fields, factor, all)) {
            return;
        }
        let (mut voxels, mut fields) = ([[0.0; FIELDS]; VOXELS], [Block::ZERO; FIELDS]);
        for (leaf, own) in wanted.into_iter().zip(boxes) {
            if shared.is_some() || self.window.load(&upres.fields, factor, own) {
                self.window.sample(origin, &self.points[leaf], &mut voxels);
                deinterleave(&voxels, upres.fields.units, &mut fields);
                each(leaf, &mut fields);
            }
        }
    }
}

/// The numbers of a tile's leaves that reach into any of these coarse cells.
pub fn leaves_over(cells: Mask, factor: i32) -> Vec<usize> {
    let reaches = |&leaf: &usize| {
        let first = leaf_offset(leaf, factor) * 8;
        Mask::within(first / factor, (first + 7) / factor).and(cells) != Mask::default()
    };
    (0..factor.pow(3) as usize).filter(reaches).collect()
}
