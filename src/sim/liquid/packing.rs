//! Turns the lattice of sites into a disordered packing at the rest density, as in Colagrossi et
//! al. (2012): particles are scattered at random, and their own pressure then evens them out.
//!
//! The outermost ones slide on the shape's surface meanwhile, which leaves it smooth and without
//! the lattice's terraces. The hidden core stays a lattice until the flow breaks it up, as a
//! lattice has fewer neighbours to sum.

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::solver::Solver;
use super::{Particle, Plan};
use crate::geom::Shape;
use crate::math::random::Random;
use crate::scene::liquid::Liquid;
use crate::sim::sph::{Colliders, stop_at_solids};

/// Depths in spacings: of the sites that are scattered, of those that give way to them, and of
/// those that hold these in place.
const SCATTERED: f64 = 3.0;
const YIELDING: f64 = 4.0;
const HOLDING: f64 = 6.0;
/// The steps with the surface held, and in all. They leave speeds under those of water that settles.
const HELD_STEPS: u32 = 14;
const STEPS: u32 = 20;
/// The fraction of its velocity that a particle keeps from step to step.
const MOMENTUM: f32 = 0.75;

/// A particle that takes part.
struct Seed {
    /// Its place among all the pool's sites.
    index: usize,
    position: Vec3,
    /// That of the plane on which an outermost one slides, or else zero.
    normal: Vec3,
    is_fixed: bool,
}

/// `sites` holds those of each liquid. Returns their particles' positions, one liquid after another.
pub fn pack(plan: &Plan, sites: &[Vec<Vec3>]) -> Vec<Vec3> {
    let (colliders, spacing) = (plan.colliders([plan.start; 2]), plan.spacing as f32);
    let (mut positions, mut seeds) = (Vec::new(), Vec::new());
    for ((_, liquid), sites) in plan.liquids.iter().zip(sites) {
        let (shape, pose) = (filled_shape(liquid), liquid.pose());
        // A lattice buckles under pressure, with a force that rivals surface tension.
        let deepest = if liquid.tension(plan.gravity) > 0.0 { 1.0 } else { f64::INFINITY };
        let seed = |(index, &site): (usize, &Vec3)| {
            let (index, local) = (positions.len() + index, pose.local_point(site.as_dvec3()));
            let depth = -shape.distance(local) / plan.spacing;
            if depth.min(deepest) > HOLDING {
                return None;
            }
            let hidden = match depth_by_walls(liquid, site, &colliders) {
                Some(depth) => depth.min(deepest + SCATTERED),
                None => depth.min(deepest),
            };
            if hidden > SCATTERED {
                let is_fixed = hidden > YIELDING;
                return (hidden < HOLDING).then_some(Seed {
                    index,
                    position: site,
                    normal: Vec3::ZERO,
                    is_fixed,
                });
            }
            let mut random = Random::keyed(&[index as u64]);
            let shift = DVec3::from([(); 3].map(|()| f64::from(random.unit()) - 0.5));
            let (mut local, mut normal) = (local + shift * plan.spacing, DVec3::ZERO);
            if depth < 1.0 {
                (local, normal) = onto_surface(&shape, local, plan.spacing);
            }
            let (mut position, mut velocity) = (pose.world_point(local).as_vec3(), Vec3::ZERO);
            stop_at_solids(&plan.solids, site, &mut position, &mut velocity, [spacing / 2.0, 0.0]);
            colliders.collide(site, &mut position, &mut velocity, spacing / 2.0, 0.0);
            Some(Seed {
                index,
                position,
                normal: (pose.rotation * normal).as_vec3(),
                is_fixed: false,
            })
        };
        seeds.par_extend(sites.par_iter().enumerate().filter_map(seed));
        positions.extend(sites);
    }
    let mut solver = Solver::for_packing(spacing, seeds.iter().map(|seed| seed.position));
    for step in 0..STEPS {
        solver.step(&colliders, &plan.solids, spacing, &mut Vec::new());
        solver.particles.par_iter_mut().with_min_len(4096).for_each(|particle| {
            let Particle { position, velocity, id, .. } = particle;
            let seed = &seeds[*id as usize];
            *velocity *= MOMENTUM;
            if seed.is_fixed {
                (*position, *velocity) = (seed.position, Vec3::ZERO);
            } else if step < HELD_STEPS {
                *position -= seed.normal * seed.normal.dot(*position - seed.position);
                *velocity -= seed.normal * seed.normal.dot(*velocity);
            }
        });
    }
    for particle in &solver.particles {
        positions[seeds[particle.id as usize].index] = particle.position;
    }
    positions
}

/// For a site near where the liquid lies against the ground or its tank: roughly its depth in
/// spacings from the free faces. A wall keeps a face flat, and an even layer has the right friction.
fn depth_by_walls(liquid: &Liquid, site: Vec3, colliders: &Colliders) -> Option<f64> {
    let (pose, spacing) = (liquid.pose(), liquid.spacing as f32);
    // Whether the point so many spacings away is beyond a wall, and whether liquid reaches that far.
    let probe = |way: Vec3, spacings: f32| {
        let point = site + way * (spacings * spacing);
        let held = colliders.in_room(point, 0.49 * spacing);
        (held != point, liquid.shape.contains(pose.local_point(held.as_dvec3())))
    };
    let ways = || Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    ways().any(|way| probe(way, YIELDING as f32 + 1.0) == (true, true)).then(|| {
        let is_inside = |&layers: &u32| ways().all(|way| probe(way, layers as f32).1);
        (1..=HOLDING as u32).take_while(is_inside).count() as f64 + 0.5
    })
}

/// The shape, with its flat faces moved in to the whole spacings that its lattice fills.
fn filled_shape(liquid: &Liquid) -> Shape {
    let size = liquid.lattice() * liquid.spacing;
    match liquid.shape {
        Shape::Box { .. } => Shape::Box { size },
        Shape::Cylinder { radius, .. } => Shape::Cylinder { radius, height: size.z },
        ref shape => shape.clone(),
    }
}

/// Moves a point to half a spacing inside a shape. Also returns the surface's normal there.
fn onto_surface(shape: &Shape, mut point: DVec3, spacing: f64) -> (DVec3, DVec3) {
    let mut normal = DVec3::ZERO;
    // A corner has three faces.
    for round in 0..3 {
        let distance = shape.distance(point);
        if round == 0 || distance > -0.499 * spacing {
            let rise = |axis: DVec3| shape.distance(point + axis * (0.01 * spacing)) - distance;
            normal = DVec3::from(DVec3::AXES.map(rise)).normalize_or_zero();
            point -= normal * (distance + spacing / 2.0);
        }
    }
    (point, normal)
}
