//! Point clouds from other programs: default radii, local origin and precision warnings.

use glam::DVec3;

use crate::error::Result;
use crate::formats::ply::{self, PointFile};
use crate::frame::Points;
use crate::geom::survey;
use crate::pipeline::shot::Shot;
use crate::scene::foreign::Cloud;

/// Point radius in metres, used when neither the file nor the scene gives one.
const RADIUS: f32 = 0.01;

/// Reads one frame's file. Positions are relative to the cloud's origin, and every point has a
/// radius.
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
        let placement = cloud.import.placement(shot.time().of_frame(frame));
        let placed = survey::bounds(bounds.into_iter().map(|at| placement.transform_point3(at)));
        let scale = libm::cbrt(placement.matrix3.determinant().abs());
        warnings.extend(survey::too_far(placed, diameter * scale));
        warnings.extend(survey::rounded_in_file(bounds, diameter).filter(|_| is_single));
    }
    // Name the sequence and not the frame's file, so that identical warnings merge into one.
    for warning in warnings {
        let warning = format!("{}: {warning}", cloud.import.file.display());
        shot.scene.document.warn(&["points", name, "file"], &warning);
    }
    Ok(points)
}

/// The `position` line for a suggested scene, which moves a cloud in survey coordinates onto the
/// ground near the world's origin. `corners` are relative to `origin` on entry, and in world space
/// if a line is returned.
pub fn bring_near(origin: DVec3, corners: &mut [DVec3]) -> String {
    let [low, high] = survey::bounds(corners.iter().copied());
    let centre = low.midpoint(high).with_z(low.z) + origin;
    // Round to a decimal place that is small beside the cloud, so that the printed numbers are
    // short.
    let places = (1.0 - libm::log10(low.distance(high)).floor()).clamp(0.0, 15.0);
    let per_unit = libm::exp10(places);
    let position = (-centre * per_unit).ceil() / per_unit + 0.0;
    if origin == DVec3::ZERO || !position.is_finite() {
        return String::new();
    }
    corners.iter_mut().for_each(|corner| *corner += origin + position);
    format!("position = {position:.*}\n", places as usize)
}
