//! Other programs' points: their radii, their origin, and what to warn of.

use glam::DVec3;

use crate::error::Result;
use crate::formats::ply::{self, PointFile};
use crate::frame::Points;
use crate::geom::survey;
use crate::pipeline::shot::Shot;
use crate::scene::foreign::Cloud;

/// The radius of points whose file and table give none.
const RADIUS: f32 = 0.01;

/// One frame's file, counted from the cloud's origin, with a radius for each point.
pub fn read(
    shot: &Shot,
    (name, cloud): (&String, &Cloud),
    frame: u32,
    bytes: &[u8],
) -> Result<Points> {
    let PointFile { mut points, bounds, is_single, mut warnings, .. } =
        ply::read_cloud(name, bytes, Some(cloud.origin()))?;
    if let Some(radius) = cloud.radius {
        points.radius.fill(radius as f32);
    } else if points.radius.iter().all(|&radius| radius == 0.0) {
        let count = points.radius.len();
        points.radius = points.property("pscale").map_or(vec![RADIUS; count], <[f32]>::to_vec);
    }
    if survey::local_origin(bounds) != DVec3::ZERO {
        let diameter = 2.0 * f64::from(points.radius.iter().copied().fold(0.0, f32::max));
        let placement = cloud.import.placement(shot.scene.time.of_frame(frame));
        let placed = survey::bounds(bounds.into_iter().map(|at| placement.transform_point3(at)));
        let scale = libm::cbrt(placement.matrix3.determinant().abs());
        warnings.extend(survey::too_far(placed, diameter * scale));
        warnings.extend(survey::rounded_in_file(bounds, diameter).filter(|_| is_single));
    }
    // Under the sequence's name, so that its frames share a warning.
    for warning in warnings {
        let warning = format!("{}: {warning}", cloud.import.file.display());
        shot.scene.document.warn(&["points", name, "file"], &warning);
    }
    Ok(points)
}

/// For a suggested scene, the key that stands points with a local origin on the ground near the
/// world's. `corners` count from that origin, and are moved into the world.
pub fn bring_near(origin: DVec3, corners: &mut [DVec3]) -> String {
    let [low, high] = survey::bounds(corners.iter().copied());
    let centre = low.midpoint(high).with_z(low.z) + origin;
    // A unit that is small beside the points, so that the numbers are short.
    let places = (1.0 - libm::log10(low.distance(high)).floor()).clamp(0.0, 15.0);
    let per_unit = libm::exp10(places);
    let position = (-centre * per_unit).ceil() / per_unit + 0.0;
    if origin == DVec3::ZERO || !position.is_finite() {
        return String::new();
    }
    corners.iter_mut().for_each(|corner| *corner += origin + position);
    format!("position = {position:.*}\n", places as usize)
}
