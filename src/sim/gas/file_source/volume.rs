//! A volume as a source: each frame is resampled to the gas's voxels, and dissolves into the next.

use std::sync::Arc;

use glam::{DAffine3, DVec3, IVec3, Vec3};
use rayon::prelude::*;

use super::Scales;
use crate::error::{Error, Result};
use crate::frame::{Grid, Piece, Reader};
use crate::grid::{Block, Field, Mask, OFFSETS, Topology, VOXELS, coords_within};
use crate::par;
use crate::scene::simulation::COLDEST;
use crate::sim::gas::domain::Domain;
use crate::sim::gas::footprint::{Footprint, FromFile};
use crate::sim::gas::initial::extents;
use crate::sim::gas::obstacles::Obstacles;
use crate::sim::gas::thermal::Thermal;

/// Along each axis of a voxel, for a file with finer ones.
const MOST_SAMPLES: f64 = 4.0;
/// In a step. They are a voxel apart until there are so many.
const MOST_STAMPS: f32 = 16.0;

/// One frame, in the gas's voxels.
pub struct Resampled {
    /// The density, the overheat, and how much of each cell counts as inside.
    scalars: Grid,
    /// Times how much is inside.
    velocity: Option<Grid>,
    has_heat: bool,
    /// Of the density.
    centroid: Vec3,
    scales: Scales,
}

/// A file's velocity may be that of a jet that stands still, so it does not say how the source moves.
/// The frames are aligned by their centroids, where that makes them more alike.
pub struct Dissolve {
    frames: [Arc<Resampled>; 2],
    /// In voxels.
    shift: Vec3,
}

impl Resampled {
    pub fn new(
        mut pieces: Vec<Piece>,
        placement: DAffine3,
        (domain, thermal): (&Domain, Thermal),
        most_blocks: f64,
    ) -> Result<Self> {
        let topology = Arc::new(blocks_over(&pieces, placement, domain, most_blocks)?);
        for kelvin in pieces.iter_mut().filter_map(|piece| piece.temperature.as_mut()) {
            // Fog volumes hold 0 where there is nothing.
            kelvin
                .map_values(|it| if it >= COLDEST as f32 { thermal.overheat_at(it) } else { 0.0 });
        }
        // A velocity that ends with the density would be filtered towards zero at its edge.
        let supports: Vec<Option<Grid>> =
            pieces.iter().map(|piece| piece.velocity.as_ref().map(support)).collect();
        let (space, turn) =
            (placement.inverse() * domain.index_to_world(), placement.matrix3.as_mat3());
        let blocks = par::map(topology.len(), |block| {
            let coord = topology.coords()[block];
            let (mut density, mut overheat, mut momentum) =
                (Block::ZERO, Block::ZERO, [Block::ZERO; 3]);
            for (piece, support) in pieces.iter().zip(&supports) {
                let [own, ..] = box_filtered(&piece.density, space, coord);
                density.update(|at, sum| sum + own[at].max(0.0));
                if let Some([heat, ..]) =
                    piece.temperature.as_ref().map(|it| box_filtered(it, space, coord))
                {
                    overheat
                        .update(|at, old| if heat[at].abs() > old.abs() { heat[at] } else { old });
                }
                if let Some((velocity, support)) = piece.velocity.as_ref().zip(support.as_ref()) {
                    let ([x, y, z], [given, ..]) =
                        (box_filtered(velocity, space, coord), box_filtered(support, space, coord));
                    for (axis, sum) in momentum.iter_mut().enumerate() {
                        let row = turn.row(axis);
                        sum.update(|at, sum| {
                            sum + own[at].max(0.0) / given[at].max(1e-6)
                                * row.dot(Vec3::new(x[at], y[at], z[at]))
                        });
                    }
                }
            }
            momentum
                .iter_mut()
                .for_each(|sum| sum.update(|at, sum| sum / density[at].max(f32::MIN_POSITIVE)));
            ([density, overheat], momentum)
        });
        let [mass, square, x, y, z] = par::sums(blocks.par_iter().zip(topology.coords()).map(
            |(([density, _], _), coord)| {
                let moment = |axis: usize| {
                    density.dot(&OFFSETS[axis]) + density.sum() * f64::from(8 * coord[axis])
                };
                [density.sum(), density.dot(density), moment(0), moment(1), moment(2)]
            },
        ));
        // The density that most of the mass has: 1 in a level set's fog, whatever its edge or a stray peak.
        let typical = (square / mass.max(f64::MIN_POSITIVE)).max(1e-30) as f32;
        let mut scalars: Vec<Field> =
            (0..2).map(|at| blocks.iter().map(|block| block.0[at]).collect()).collect();
        scalars.push(par::map(blocks.len(), |block| {
            Block::from_fn(|at| (scalars[0][block][at] / typical).min(1.0))
        }));
        let mut velocity: Vec<Field> =
            (0..3).map(|axis| blocks.iter().map(|block| block.1[axis]).collect()).collect();
        let peak = |field: &Field| par::peak(field.par_iter().map(Block::peak));
        let scales = Scales {
            width: libm::cbrt(mass / f64::from(typical)) * domain.voxel_size,
            speed: velocity.iter().map(peak).fold(0.0, f32::max).into(),
            overheat: peak(&scalars[1]),
        };
        for field in &mut velocity {
            field
                .iter_mut()
                .zip(&scalars[2])
                .for_each(|(speed, covered)| speed.update(|at, it| it * covered[at]));
        }
        let grid = |channels| Grid {
            channels,
            ..Grid::all_active("", DAffine3::IDENTITY, &topology, Vec::new())
        };
        Ok(Self {
            scalars: grid(scalars),
            velocity: (scales.speed > 0.0).then(|| grid(velocity)),
            has_heat: scales.overheat > 0.0,
            centroid: (DVec3::new(x, y, z) / mass.max(f64::MIN_POSITIVE)).as_vec3(),
            scales,
        })
    }
}

/// 1 where a grid of vectors is not zero.
fn support(grid: &Grid) -> Grid {
    let is_given =
        |block: usize, at: usize| grid.channels.iter().any(|field| field[block][at] != 0.0);
    let values =
        par::map(grid.topology.len(), |block| Block::from_fn(|at| f32::from(is_given(block, at))));
    Grid {
        active: grid.active.clone(),
        ..Grid::all_active("", grid.index_to_world, &grid.topology, values)
    }
}

/// The gas's blocks that the pieces' densities reach.
fn blocks_over(
    pieces: &[Piece],
    placement: DAffine3,
    domain: &Domain,
    most: f64,
) -> Result<Topology> {
    let boxes = pieces.iter().flat_map(|piece| extents(&piece.density, placement));
    let mut boxes: Vec<_> =
        boxes.map(|corners| domain.blocks_over(domain.cells_around(corners))).collect();
    boxes.sort_unstable_by_key(|corners| corners.map(|corner| corner.to_array()));
    boxes.dedup();
    let count =
        |[low, high]: &[IVec3; 2]| (high - low + 1).max(IVec3::ZERO).as_dvec3().element_product();
    // A block may be in eight boxes.
    if boxes.iter().map(count).sum::<f64>() > 8.0 * most {
        return Err(Error::input(format!(
            "the volume covers more voxels than the memory holds, which is {:.1e}\n  help: raise gas.voxel_size, set gas.bounds, or check the volume's scale",
            most * VOXELS as f64
        )));
    }
    Ok(Topology::new(boxes.into_iter().flat_map(|[low, high]| coords_within(low, high)).collect()))
}

/// A grid's mean over each cell of a block. `space` leads from the cells to the grid's metres.
fn box_filtered(grid: &Grid, space: DAffine3, coord: IVec3) -> [Block; 3] {
    let steps = (grid.index_to_world.inverse() * space).matrix3;
    let widest = [steps.x_axis, steps.y_axis, steps.z_axis]
        .map(DVec3::length)
        .into_iter()
        .fold(0.0, f64::max);
    let count = (widest - 1e-3).ceil().clamp(1.0, MOST_SAMPLES);
    let (mut mean, share) = ([Block::ZERO; 3], (1.0 / (count * count * count)) as f32);
    for sample in coords_within(IVec3::ZERO, IVec3::splat(count as i32 - 1)) {
        let offset = DAffine3::from_translation((sample.as_dvec3() + 0.5) / count - 0.5);
        for (mean, values) in mean.iter_mut().zip(Reader::new(grid, space * offset).block(coord)) {
            mean.update(|at, mean| mean + share * values[at]);
        }
    }
    mean
}

fn shifted(grid: &Grid, by: Vec3, coord: IVec3) -> [Block; 3] {
    Reader::new(grid, DAffine3::from_translation(-by.as_dvec3())).block(coord)
}

impl Dissolve {
    pub fn new(frames: [Arc<Resampled>; 2]) -> Self {
        let [before, after] = frames.each_ref().map(|frame| &frame.scalars);
        let overlap = |shift: Vec3| {
            let blocks = after.channels[0].par_iter().zip(after.topology.coords());
            par::sum(blocks.map(|(density, &coord)| density.dot(&shifted(before, shift, coord)[0])))
        };
        let shift = frames[1].centroid - frames[0].centroid;
        Self {
            shift: if overlap(shift) > overlap(Vec3::ZERO) { shift } else { Vec3::ZERO },
            frames,
        }
    }

    pub fn scales(&self) -> Scales {
        let [a, b] = self.frames.each_ref().map(|frame| frame.scales);
        Scales {
            width: a.width.max(b.width),
            speed: a.speed.max(b.speed),
            overheat: a.overheat.max(b.overheat),
        }
    }

    pub fn reach(&self, shares: [f32; 2]) -> Vec<[IVec3; 2]> {
        let boxes = self.frames.iter().zip([0.0, 1.0]).flat_map(|(frame, time)| {
            let [first, last] = shares.map(|share| self.shift * (share - time));
            let moves = [first.min(last).floor().as_ivec3(), first.max(last).ceil().as_ivec3()];
            let blocks = frame.scalars.channels[0].iter().zip(frame.scalars.topology.coords());
            blocks.filter_map(move |(density, coord)| {
                let [low, high] = Mask::from_fn(|at| density[at] > 0.0).bounds()?;
                Some([coord * 8 + low + moves[0], coord * 8 + high + moves[1]])
            })
        });
        boxes.collect()
    }

    /// Each channel of the two frames' grids at a share of the way between them.
    fn blend(
        &self,
        of: impl Fn(&Resampled) -> Option<&Grid>,
        share: f32,
        coord: IVec3,
    ) -> [Block; 3] {
        let mut sums = [Block::ZERO; 3];
        for (frame, (time, weight)) in self.frames.iter().zip([(0.0, 1.0 - share), (1.0, share)]) {
            let Some(grid) = of(frame) else { continue };
            for (sum, values) in
                sums.iter_mut().zip(shifted(grid, self.shift * (share - time), coord))
            {
                sum.update(|at, sum| sum + weight * values[at]);
            }
        }
        sums
    }

    pub fn footprints(
        &self,
        shares @ [from, to]: [f32; 2],
        topology: &Topology,
        obstacles: &Obstacles,
    ) -> Vec<Option<Box<Footprint>>> {
        let reached = self
            .reach(shares)
            .into_iter()
            .flat_map(|[low, high]| coords_within(low >> 3, high >> 3));
        let mut is_reached = vec![false; topology.len()];
        reached.filter_map(|coord| topology.find(coord)).for_each(|block| is_reached[block] = true);
        let count = (self.shift.length() * (to - from)).ceil().clamp(1.0, MOST_STAMPS);
        let [has_heat, moves] = [
            self.frames.iter().any(|frame| frame.has_heat),
            self.frames.iter().any(|frame| frame.velocity.is_some()),
        ];
        par::map(topology.len(), |block| {
            let coord = is_reached[block].then(|| topology.coords()[block])?;
            let mut footprint = Box::<Footprint>::default();
            let (mut held, mut speeds) = ([Block::ZERO; 2], [Block::ZERO; 3]);
            for stamp in 0..count as u32 {
                let share = from + (to - from) * (stamp as f32 + 0.5) / count;
                let [density, overheat, covered] =
                    self.blend(|frame| Some(&frame.scalars), share, coord);
                let velocity = self.blend(|frame| frame.velocity.as_ref(), share, coord);
                for at in (0..VOXELS).filter(|&at| obstacles.fluid[block].get(at)) {
                    footprint.weight[at] += density[at];
                    if covered[at] > footprint.covered[at] {
                        footprint.covered[at] = covered[at];
                        (held[0][at], held[1][at]) =
                            (density[at] / covered[at], overheat[at] / covered[at]);
                        (0..3).for_each(|axis| speeds[axis][at] = velocity[axis][at] / covered[at]);
                    }
                }
            }
            footprint.from_file = Some(Box::new(FromFile {
                density: Some(held[0]),
                overheat: has_heat.then_some(held[1]),
                velocity: moves.then_some(speeds),
            }));
            Some(footprint).filter(|footprint| footprint.weight.peak() > 0.0)
        })
    }
}
