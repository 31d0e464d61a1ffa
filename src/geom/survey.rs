//! Survey coordinates, such as UTM, which lie too far from their origin for single precision.

use glam::DVec3;

/// Beyond this, in a file's own units or in sizes of what it holds, it gets a local origin.
const FAR: f64 = 1e4;
const FAR_IN_SIZES: f64 = 1e3;
/// The share of a triangle, an element or a radius by which rounding may move a point.
const TOLERANCE: f64 = 0.02;

/// The box around the finite points.
pub fn bounds(points: impl Iterator<Item = DVec3>) -> [DVec3; 2] {
    let boxes = points.filter(|point| point.is_finite()).map(|point| [point; 2]);
    boxes.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
}

/// What to subtract from coordinates before they are rounded to f32. Zero for ordinary ones.
pub fn local_origin(bounds @ [low, high]: [DVec3; 2]) -> DVec3 {
    let (size, centre) = ((high - low).max_element(), low.midpoint(high));
    if reach(bounds) <= if size > 0.0 { FAR.min(FAR_IN_SIZES * size) } else { FAR } {
        return DVec3::ZERO;
    }
    // Subtracting it from a coordinate that is an f32 already is then exact.
    DVec3::select(
        centre.abs().cmpgt(DVec3::splat(2.0 * size)),
        centre.as_vec3().as_dvec3(),
        DVec3::ZERO,
    )
}

/// Whether a far box is much nearer to `origin` than to zero.
pub fn is_nearer_to(origin: DVec3, bounds: [DVec3; 2]) -> bool {
    local_origin(bounds) != DVec3::ZERO && 2.0 * reach(bounds.map(|at| at - origin)) < reach(bounds)
}

/// The spacing of f32 values in a far box, if that spoils features of this size.
pub fn rounding(bounds: [DVec3; 2], feature: f64) -> Option<f64> {
    let furthest = reach(bounds) as f32;
    let step = f64::from(furthest.next_up() - furthest);
    (local_origin(bounds) != DVec3::ZERO && step > TOLERANCE * feature).then_some(step)
}

/// A warning if what lies in this box of the world is spoilt by rounding.
pub fn too_far(bounds @ [low, high]: [DVec3; 2], feature: f64) -> Option<String> {
    let step = rounding(bounds, feature)?;
    let back = (DVec3::ZERO - low.midpoint(high).with_z(low.z)).round() + 0.0;
    Some(format!(
        "it lies {:.0} m from the origin, where coordinates are rounded to {step:.1e} m\n  help: add {back} to its position, and build the scene around the origin",
        reach(bounds)
    ))
}

/// A warning if a file that stores f32 has rounded what lies in this box.
pub fn rounded_in_file(bounds: [DVec3; 2], feature: f64) -> Option<String> {
    let step = rounding(bounds, feature)?;
    Some(format!(
        "the file stores single precision, which has rounded its coordinates to {step:.1e}\n  help: export it again as doubles or as text, or nearer to its origin"
    ))
}

fn reach([low, high]: [DVec3; 2]) -> f64 {
    low.abs().max(high.abs()).max_element()
}
