//! Boundary terms of the SPH sums, by mirrored particles: a particle sees a layer of the lattice as
//! far behind the surface as it is in front, so solids reach one spacing.

use glam::Vec3;

use super::squeeze::CLOSING_GAP;
use crate::sim::solid::{ClosestPoint, SweptSurface};
use crate::sim::sph::{Colliders, Surface};

/// The share of a lattice's density that comes from the next layer.
const LAYER_SHARE: f32 = 0.149_68;

/// In spacings: the nearest that collisions let a particle come to a surface, unless it is squeezed.
const NEAREST: f32 = 0.4;

/// All that bounds a pool during one step.
#[derive(Clone, Copy)]
pub struct Walls<'a> {
    pub colliders: &'a Colliders,
    pub solids: &'a [SweptSurface],
    pub spacing: f32,
}

impl Walls<'_> {
    /// Visits every surface within a spacing.
    pub fn surfaces(self, point: Vec3, mut visit: impl FnMut(Surface)) {
        self.colliders.surfaces(point, self.spacing, &mut visit);
        for (number, ClosestPoint { location, distance, normal }) in
            solids_near(self.solids, point, self.spacing)
        {
            let velocity = self.solids[number].velocity(location).as_vec3();
            visit(Surface { distance: distance as f32, normal: normal.as_vec3(), velocity });
        }
    }
}

#[derive(Default)]
pub struct BoundaryTerms {
    /// The relative density that the solids add.
    pub density: f32,
    /// The negative gradient of that density, per metre.
    pub push: Vec3,
    /// How many walls' worth of friction there is, and their mean velocity.
    pub grip: f32,
    pub velocity: Vec3,
    /// The sum of the distances to the two nearest surfaces, in spacings.
    pub gap: f32,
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
        let mut nearest = [f32::INFINITY; 2];
        Walls { colliders, solids, spacing }.surfaces(
            point,
            |Surface { distance, normal, velocity }| {
                let q = distance / spacing;
                nearest = [nearest[0].min(q), nearest[1].min(nearest[0].max(q))];
                let (share, slope) = layer(q.max(NEAREST));
                for (side, part) in [normal, -normal].map(|n| n.max(Vec3::ZERO)).iter().enumerate()
                {
                    shares[side] = shares[side].max(part * part * share);
                    pushes[side] = pushes[side].max(part * slope);
                }
                total += share;
                velocities += velocity * share;
            },
        );
        // Walls overlap in a corner: each counts only in the space that the others leave open.
        let open = 1.0 - shares[0] - shares[1];
        let density = 1.0 - open.element_product();
        let beside = Vec3::new(open.y * open.z, open.x * open.z, open.x * open.y);
        let gap = nearest[0] + nearest[1];
        // A squeezed film is thinner than its particles, and no denser than liquid in a corner.
        let most = if gap < CLOSING_GAP { LAYER_SHARE * (2.0 - LAYER_SHARE) } else { density };
        Self {
            gap,
            density: density.min(most),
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
