//! Fills a shape with tetrahedra.

mod lattice;
mod stuffing;
#[cfg(test)]
mod tests;

use glam::DVec3;

use crate::error::{Error, Result};
use crate::geom::{Shape, Tets};
use crate::scene::solid::Solid;

const MOST_ELEMENTS: f64 = 5e6;
/// Without an `element_size`, the box around a shape holds about this many cells.
const DEFAULT_CELLS: f64 = 1500.0;
/// Without an `order` either, a primitive needs only these: quadratic cells with as many nodes.
const QUADRATIC_CELLS: f64 = 200.0;

/// The solid's `shape`. Quadratic elements follow a sphere or a cylinder with curved edges.
pub fn fill(solid: &Solid) -> Result<Tets> {
    let shape = &solid.shape.clone().unwrap_or_default();
    let extent = 2.0 * shape.half_size();
    let is_coarse = solid.order.is_none() && !matches!(shape, Shape::Mesh(_));
    let count = if is_coarse { QUADRATIC_CELLS } else { DEFAULT_CELLS };
    let size = solid.element_size.unwrap_or_else(|| default_size(extent, count));
    // A size that divides a side but for rounding gives no extra cell.
    let cells = (extent / size - 1e-6).ceil().max(DVec3::ONE);
    let elements = 6.0 * cells.element_product();
    if elements > MOST_ELEMENTS {
        return Err(Error::input(format!(
            "a box around the shape holds {elements:.1e} elements, and the limit is {MOST_ELEMENTS:e}\n  help: use a larger element_size; lengths are in metres"
        )));
    }
    let round = match shape {
        Shape::Box { .. } => 0,
        Shape::Cylinder { .. } => 2,
        Shape::Sphere { .. } => 3,
        _ => {
            let tets = stuffing::fill(|point| shape.distance(point), shape.extent(), size);
            return tets.ok_or_else(|| {
                Error::input(format!(
                    "no element of {size:.3e} m fits in the shape\n  help: use a smaller element_size, and a surface that has an inside"
                ))
            });
        }
    };
    Ok(lattice::fill(extent, cells.as_uvec3(), round, solid.element_width()))
}

/// A plate or a rod is one cell thick, and has all its cells along its other sides.
fn default_size(extent: DVec3, cells: f64) -> f64 {
    let mut sides = extent.to_array();
    sides.sort_by(f64::total_cmp);
    let sizes = [
        libm::cbrt(extent.element_product() / cells),
        (sides[1] * sides[2] / cells).sqrt(),
        sides[2] / cells,
    ];
    sizes.into_iter().fold(0.0, f64::max)
}
