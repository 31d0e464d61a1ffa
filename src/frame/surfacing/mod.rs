//! Surface reconstruction: a closed mesh round the particles of a liquid.
//!
//! The surface is a level set of the colour field, with each particle weighed by one over its own
//! density (Müller, Charypar and Gross 2003), so that a sheet one particle thick and a lone drop
//! both reach the level. Every step is continuous in the particles' positions, so it cannot flicker.

mod cubes;
mod field;
mod relax;
#[cfg(test)]
mod tests;

use super::{Points, Surface};
use crate::geom::{Mesh, Wall};
use field::Particles;

/// Each of the `points` stands for a cube of liquid as wide as it is.
pub fn liquid_surface(points: &Points, walls: &[Wall]) -> Surface {
    let name = points.name.clone();
    let spacing = 2.0 * points.radius.first().copied().unwrap_or_default();
    if spacing <= 0.0 {
        return Surface { name, ..Surface::default() };
    }
    let particles = Particles::new(points, spacing);
    let (places, triangles) = cubes::march(&particles.topology, &particles.colour_field());
    let (positions, (mut velocity, thickness)) = particles.sample(&places);
    let mut mesh = Mesh { positions, triangles, ..Mesh::default() };
    let volume = points.position.len() as f64 * libm::pow(spacing.into(), 3.0);
    let liquid = relax::Liquid { spacing, volume, walls, thickness: &thickness };
    liquid.relax(&mut mesh, &mut velocity);
    Surface { name, mesh, velocity, extra: Vec::new() }
}
