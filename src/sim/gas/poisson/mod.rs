//! Conjugate gradients with one multigrid V-cycle as the preconditioner
//! (McAdams, Sifakis and Teran 2010), for pressure and for implicit diffusion.

mod level;
mod stencil;

use glam::IVec3;
use rayon::prelude::*;

use super::scratch::Scratch;
use crate::grid::{Around, Block, Field};
use crate::par;
use crate::simd::wide;
pub use level::Level;
use level::{Nesting, prolong, restrict};

const MAX_ITERATIONS: usize = 100;
const SWEEPS: usize = 2;
/// Blocks too few to be worth waking another thread for.
const GRAIN: usize = 8;

pub struct Outcome {
    pub iterations: usize,
    /// The largest residual left; NaN if the system held one.
    pub residual: f32,
}

/// Improves `solution` until no residual of A x = `rhs` exceeds `tolerance`, and leaves the
/// residual in `rhs`. `solution` must be zero on cells that are no unknowns.
pub fn solve(
    matrix: &Level,
    solution: &mut Field,
    rhs: &mut Field,
    tolerance: f32,
    scratch: &mut Scratch,
) -> Outcome {
    let topology = &*matrix.topology;
    let residual = rhs;
    let mut worst = par::peak(residual.par_iter_mut().enumerate().map_init(
        Block::default,
        |product, (block, residual)| {
            matrix.stencil(block).apply(topology, solution, block, product);
            wide!({
                residual.update(|voxel, rhs| rhs - product[voxel]);
                matrix.stencil(block).keep_unknowns(residual);
                residual.peak()
            })
        },
    ));
    if worst <= tolerance || !worst.is_finite() {
        return Outcome { iterations: 0, residual: worst };
    }

    let mut coarser = hierarchy(matrix);
    let [mut rough, mut smooth, mut search, mut product] = scratch.take(topology.len());
    let (mut iterations, mut r_dot_z) = (0, 0.0);
    while worst > tolerance && iterations < MAX_ITERATIONS {
        let new_r_dot_z = v_cycle(matrix, &mut coarser, residual, &mut rough, &mut smooth);
        let beta = (iterations > 0).then(|| (new_r_dot_z / r_dot_z) as f32);
        r_dot_z = new_r_dot_z;
        // A (z + β d) = A z + β A d, so the search direction needs no pass of its own.
        let curvature = par::sum((&mut search, &mut product).into_par_iter().enumerate().map_init(
            Block::default,
            |applied, (block, (search, product))| {
                matrix.stencil(block).apply(topology, &smooth, block, applied);
                let smooth = &smooth[block];
                wide!({
                    match beta {
                        Some(beta) => {
                            search.update(|voxel, old| smooth[voxel] + beta * old);
                            product.update(|voxel, old| applied[voxel] + beta * old);
                        }
                        None => {
                            *search = *smooth;
                            *product = *applied;
                        }
                    }
                    search.dot(product)
                })
            },
        ));
        if curvature <= 0.0 {
            break;
        }
        let step = (r_dot_z / curvature) as f32;
        worst = par::peak((&mut *solution, &mut *residual, &search, &product).into_par_iter().map(
            |(solution, residual, search, product)| {
                wide!({
                    solution.update(|voxel, old| old + step * search[voxel]);
                    residual.update(|voxel, old| old - step * product[voxel]);
                    residual.peak()
                })
            },
        ));
        iterations += 1;
    }
    scratch.give([rough, smooth, search, product]);
    Outcome { iterations, residual: worst }
}

/// A level below the finest, with the fields that a cycle needs on it.
struct Coarse {
    level: Level,
    nesting: Nesting,
    rhs: Field,
    rough: Field,
    smooth: Field,
}

/// Levels down to one of 2 × 2 × 2 cells.
fn hierarchy(finest: &Level) -> Vec<Coarse> {
    let coords = finest.topology.coords().iter();
    let (low, high) =
        coords.fold((IVec3::MAX, IVec3::MIN), |(low, high), &at| (low.min(at), high.max(at)));
    let blocks = (high - low + 1).max(finest.topology.period()).max_element() as u32;
    let mut levels: Vec<Coarse> = Vec::new();
    for depth in 0..blocks.next_power_of_two().ilog2() as usize + 2 {
        let (level, nesting) =
            levels.last().map_or(finest, |coarse| &coarse.level).coarsened(depth);
        let [rhs, rough, smooth] =
            [(); 3].map(|()| par::map(level.topology.len(), |_| Block::ZERO));
        levels.push(Coarse { level, nesting, rhs, rough, smooth });
    }
    levels
}

/// Sets `smooth` to roughly A⁻¹ `rhs`, and returns their dot product.
fn v_cycle(
    level: &Level,
    coarser: &mut [Coarse],
    rhs: &Field,
    rough: &mut Field,
    smooth: &mut Field,
) -> f64 {
    let topology = &*level.topology;
    rough.par_iter_mut().with_min_len(GRAIN).enumerate().for_each(|(block, rough)| {
        *rough = Block::ZERO;
        level.stencil(block).smooth(&Around::ZERO, &rhs[block], 0..2 * SWEEPS, rough);
    });
    if let Some((next, rest)) = coarser.split_first_mut() {
        next.rhs.par_iter_mut().zip(&next.nesting.children).with_min_len(2).for_each(
            |(coarse, children)| {
                let mut residual = Block::ZERO;
                for (octant, child) in children.iter().enumerate() {
                    let Some(block) = *child else { continue };
                    level.stencil(block).apply(topology, rough, block, &mut residual);
                    let rhs = &rhs[block];
                    wide!({
                        residual.update(|voxel, product| rhs[voxel] - product);
                        level.stencil(block).keep_unknowns(&mut residual);
                    });
                    restrict(&residual, 0.5, octant, coarse);
                }
            },
        );
        v_cycle(&next.level, rest, &next.rhs, &mut next.rough, &mut next.smooth);
        rough.par_iter_mut().zip(&next.nesting.parents).with_min_len(4 * GRAIN).for_each(
            |(fine, &(parent, octant))| {
                prolong(&next.smooth[parent], octant, fine);
            },
        );
    }
    par::sum(smooth.par_iter_mut().with_min_len(GRAIN).enumerate().map(|(block, smooth)| {
        *smooth = rough[block];
        let around = Around::new(topology, rough, block, &Block::ZERO);
        level.stencil(block).smooth(&around, &rhs[block], 1..2 * SWEEPS + 1, smooth);
        wide!(smooth.dot(&rhs[block]))
    }))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::grid::{Mask, SIDE, Topology, coords_within, voxel_offset};
    use crate::math::random::Random;

    /// Iterations to gain five digits on a ball of blocks around a core that is eight times lighter.
    fn iterations(radius: i32) -> usize {
        let ball = coords_within(IVec3::splat(-radius), IVec3::splat(radius));
        let topology = Arc::new(Topology::new(
            ball.filter(|at| at.length_squared() <= radius * radius).collect(),
        ));
        let unknown = vec![Mask::FULL; topology.len()];
        let matrix = Level::finest(&topology, &unknown, 0.0, |block| {
            Some(crate::grid::Side::ALL.map(|side| {
                Block::from_fn(|voxel| {
                    let face =
                        2 * (topology.coords()[block] * SIDE + voxel_offset(voxel)) + side.offset();
                    if face.length_squared() < (radius * SIDE).pow(2) { 8.0 } else { 1.0 }
                })
            }))
        });
        let mut random = Random::keyed(&[3]);
        let exact: Field =
            (0..topology.len()).map(|_| Block::from_fn(|_| 5.0 + random.unit())).collect();
        let mut rhs = exact.clone();
        for (block, rhs) in rhs.iter_mut().enumerate() {
            matrix.stencil(block).apply(&topology, &exact, block, rhs);
        }
        let tolerance = 1e-5 * par::peak(rhs.par_iter().map(Block::peak));
        let mut solution = vec![Block::ZERO; topology.len()];
        let outcome = solve(&matrix, &mut solution, &mut rhs, tolerance, &mut Scratch::default());
        for (found, exact) in solution.iter().zip(&exact) {
            assert!(Block::from_fn(|voxel| found[voxel] - exact[voxel]).peak() < 0.01);
        }
        outcome.iterations
    }

    #[test]
    fn a_sealed_column_along_any_axis_is_solved() {
        let topology = Arc::new(Topology::new(vec![IVec3::ZERO]));
        for axis in 0..3 {
            let ends = [IVec3::splat(2), 2 + IVec3::AXES[axis]].map(crate::grid::voxel_index);
            let matrix = Level::finest(&topology, &[Mask::FULL], 0.0, |_| {
                let mut links = [Block::ZERO; 6];
                (links[2 * axis + 1][ends[0]], links[2 * axis][ends[1]]) = (1.0, 1.0);
                Some(links)
            });
            let [mut solution, mut rhs] = [(); 2].map(|()| vec![Block::ZERO]);
            (rhs[0][ends[0]], rhs[0][ends[1]]) = (1.0, -1.0);
            solve(&matrix, &mut solution, &mut rhs, 1e-6, &mut Scratch::default());
            assert!((solution[0][ends[0]] - solution[0][ends[1]] - 1.0).abs() < 1e-5, "{axis}");
        }
    }

    #[test]
    fn iterations_stay_nearly_flat_as_the_grid_grows() {
        let counts = [2, 4, 8, 12].map(iterations);
        assert!(counts[3] <= counts[0] + 4 && counts[3] <= 12, "{counts:?}");
    }
}
