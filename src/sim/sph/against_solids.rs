//! Particle collisions with finite-element solids, which deform during the step and receive the
//! reaction.

use glam::{DQuat, DVec3, Vec3};

use super::collide::{SNUG, slide};
use crate::sim::solid::{ClosestPoint, SurfaceImpulse, SweptSurface};

/// Stops a ball as [`super::Colliders::collide`] does. The returned impulse is per kilogram of the
/// ball.
pub fn stop_at_solids(
    solids: &[SweptSurface],
    before: Vec3,
    position: &mut Vec3,
    velocity: &mut Vec3,
    [radius, friction]: [f32; 2],
) -> Option<SurfaceImpulse> {
    let (from, to) = (before.as_dvec3(), position.as_dvec3());
    let radius = f64::from(radius).max(16.0 * f64::from(f32::EPSILON) * to.abs().max_element());
    let near = solids
        .iter()
        .enumerate()
        .filter(|(_, s)| s.may_touch([from.min(to), from.max(to)], radius));
    let touches =
        near.filter_map(|(solid, sweep)| Some((solid, touch(sweep, [from, to], radius)?)));
    let (solid, (_, ClosestPoint { location, normal, .. })) =
        touches.min_by(|a, b| a.1.0.total_cmp(&b.1.0))?;

    let (end, carried) =
        (&solids[solid].collision_meshes[1], solids[solid].velocity(location).as_vec3());
    let point = end.point(location) + normal * radius;
    let rest = slide((to - point).as_vec3(), normal.as_vec3(), friction).as_dvec3();
    // Sliding on would go through the other side of a hollow.
    let is_blocked = end.crossing(point, rest, false).is_some();
    *position = (if is_blocked { point } else { point + rest }).as_vec3();
    let after = carried + slide(*velocity - carried, normal.as_vec3(), friction);
    Some(SurfaceImpulse {
        solid,
        location,
        impulse: (std::mem::replace(velocity, after) - after).as_dvec3(),
    })
}

/// How far along its path the ball meets the surface, and where that is at the end of the step.
fn touch(sweep: &SweptSurface, [from, to]: [DVec3; 2], radius: f64) -> Option<(f64, ClosestPoint)> {
    let ([start, end], reach) =
        (&sweep.collision_meshes, from.distance(to) + sweep.travel + radius);
    let near = start.nearest(from, reach)?;
    // The start of the path, carried along with the nearest face.
    let [was, is] =
        [start, end].map(|collision_mesh| collision_mesh.faces[near.location.triangle as usize]);
    let offset = DQuat::from_rotation_arc(was, is) * near.normal * near.distance.max(radius / 4.0);
    let carried = end.point(near.location) + offset;
    match end.crossing(carried, to - carried, false) {
        Some((along, location)) => Some((
            along,
            ClosestPoint { location, distance: 0.0, normal: end.faces[location.triangle as usize] },
        )),
        None => end.nearest(to, SNUG * radius).map(|near| (1.0, near)),
    }
}
