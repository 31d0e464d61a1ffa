//! Boundary terms of the SPH sums, by mirrored particles: a particle sees a layer of the lattice as
//! far behind the surface as it is in front, so solids reach one spacing.

use glam::Vec3;

use crate::sim::solid::{ClosestPoint, SweptSurface};
use crate::sim::sph::{Colliders, Surface};

/// The share of a lattice's density that comes from the next layer.
const LAYER_SHARE: f32 = 0.149_68;

#[derive(Default)]
pub struct BoundaryTerms {
    /// The relative density that the solids add.
    pub density: f32,
    /// The negative gradient of that density, per metre.
    pub push: Vec3,
    /// How many walls' worth of friction there is, and their mean velocity.
    pub grip: f32,
    pub velocity: Vec3,
}

/// The finite-element solids within `reach` of a point at the start of the step, by their number.
pub fn solids_near(
    solids: &[SweptSurface],
    point: Vec3,
    reach: f32,
) -> impl Iterator<Item = (usize, ClosestPoint)> {
    let near = move |sweep: &SweptSurface| {
        sweep.collision_meshes[0].nearest(point.as_dvec3(), reach.into())
    };
    solids.iter().enumerate().filter_map(move |(number, sweep)| Some((number, near(sweep)?)))
}

impl BoundaryTerms {
    pub fn at(point: Vec3, spacing: f32, colliders: &Colliders, solids: &[SweptSurface]) -> Self {
        // Of the solids on each of six sides only the nearest counts, so that a slab under a
        // tank's floor is not a second floor.
        let (mut shares, mut pushes) = ([Vec3::ZERO; 2], [Vec3::ZERO; 2]);
        let (mut total, mut velocities) = (0.0, Vec3::ZERO);
        let mut add = |Surface { distance, normal, velocity }| {
            let (share, slope) = layer(distance.max(0.0) / spacing);
            for (side, part) in [normal, -normal].map(|n| n.max(Vec3::ZERO)).iter().enumerate() {
                shares[side] = shares[side].max(part * part * share);
                pushes[side] = pushes[side].max(part * slope);
            }
            total += share;
            velocities += velocity * share;
        };
        colliders.surfaces(point, spacing, &mut add);
        for (number, ClosestPoint { location, distance, normal }) in
            solids_near(solids, point, spacing)
        {
            let velocity = solids[number].velocity(location).as_vec3();
            add(Surface { distance: distance as f32, normal: normal.as_vec3(), velocity });
        }
        // Walls overlap in a corner: each counts only in the space that the others leave open.
        let open = 1.0 - shares[0] - shares[1];
        let density = 1.0 - open.element_product();
        let beside = Vec3::new(open.y * open.z, open.x * open.z, open.x * open.y);
        Self {
            density,
            push: (pushes[0] - pushes[1]) * beside / spacing,
            grip: density / LAYER_SHARE,
            velocity: if total > 0.0 { velocities / total } else { Vec3::ZERO },
        }
    }
}

/// The density from a layer `q` supports away, and how fast that falls with `q`. It goes as
/// (1 − q²)⁵, which at q = ½ has the lattice's value and slope, so liquid starts at rest.
fn layer(q: f32) -> (f32, f32) {
    let falloff = (1.0 - q * q) / 0.75;
    let fourth = LAYER_SHARE * (falloff * falloff) * (falloff * falloff);
    (fourth * falloff, fourth * q * (10.0 / 0.75))
}
