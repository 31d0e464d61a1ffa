//! A scene that shows a file, for `inspect`.

use std::fmt::Write;
use std::path::Path;

use glam::{DMat3, DVec3, IVec3};

use super::{foreign, storage};
use crate::formats::ply::PointFile;
use crate::formats::vdb::Summary;
use crate::frame::Grid;
use crate::grid::coords_within;
use crate::optics::{BLACKBODY, luminance};
use crate::scene::foreign::Preset;

/// From the subject to the camera, in radii of a ball around it. The default view then holds the ball.
const VIEWPOINT: DVec3 = DVec3::new(1.5, -4.7, 0.3);
/// Optical depths across a volume that show as smoke, and that which others are scaled to.
const SEEN_AS_SMOKE: std::ops::Range<f64> = 2.0..200.0;
const CHOSEN_DEPTH: f64 = 8.0;
/// The luminance after exposure at which the hottest part of a flame keeps its colour.
const HOTTEST_SHOWN: f32 = 60.0;

/// `creator` is what the file says wrote it. `grids` are its scalar ones. `None` if they are empty.
pub fn for_volume(path: &Path, creator: &str, grids: Vec<Grid>) -> Option<String> {
    let named = |name: &str| grids.iter().find(|grid| grid.name == name);
    let preset = if creator.starts_with("Houdini") {
        Some(Preset::Houdini)
    } else {
        // Only Mantaflow saves the shadows of Blender's viewport.
        named("shadow").map(|_| Preset::Blender)
    };
    let hottest = named("temperature").filter(|_| preset.is_none()).map_or(0.0, |grid| {
        grid.range(0).map_or(0.0, |range| range[1]) * storage::kelvin_per_unit(&grid.metadata)
    });
    let chosen = named("density").or(grids.first())?;
    let (name, is_physical) = (chosen.name.clone(), chosen.text("unit") == Some("1/m"));

    let upright = preset.map_or(DMat3::IDENTITY, |preset| preset.up().to_z_up());
    let (mut corners, mut amount, mut volume) = (Vec::new(), 0.0, 0.0);
    for grid in grids.into_iter().filter(|grid| grid.name == name).map(foreign::as_fog) {
        let Summary { active, bounds: Some([low, high]) } = Summary::of(&grid) else { continue };
        corners.extend(coords_within(IVec3::ZERO, IVec3::ONE).map(|corner| {
            let is_high = corner.cmpeq(IVec3::ONE);
            let index = DVec3::select(is_high, high.as_dvec3() + 0.5, low.as_dvec3() - 0.5);
            upright * grid.index_to_world.transform_point3(index)
        }));
        let voxel = grid.index_to_world.matrix3.determinant().abs();
        amount += Summary::sum(&grid, 0) * voxel;
        volume += active as f64 * voxel;
    }

    let mut keys = String::new();
    if let Some(preset) = preset {
        writeln!(keys, "preset = {}", quoted(&format!("{preset:?}").to_lowercase())).ok();
    }
    if name != "density" {
        writeln!(keys, "grid = {}", quoted(&name)).ok();
    }
    let depth = amount / volume * libm::cbrt(volume);
    let scale = preset.map_or(1.0, |preset| preset.look().density_scale.at(0.0));
    if depth > 0.0 && !is_physical && !SEEN_AS_SMOKE.contains(&(depth * scale)) {
        writeln!(keys, "density_scale = {:?}", rounded(CHOSEN_DEPTH / depth)).ok();
    }
    let stops = libm::log2f((luminance(BLACKBODY.radiance(hottest)) / HOTTEST_SHOWN).max(1.0));
    scene(path, "volume", &keys, &corners, stops.round())
}

/// `None` if there are no points.
pub fn for_points(path: &Path, PointFile { points, origin, .. }: &PointFile) -> Option<String> {
    let mut corners: Vec<DVec3> = points.position.iter().map(|point| point.as_dvec3()).collect();
    let [low, high] = bounds(&corners)?;
    let given = points.property("pscale").into_iter().flatten().chain(&points.radius);
    let (mut radius, mut keys) = (f64::from(given.copied().fold(0.0, f32::max)), String::new());
    if radius == 0.0 {
        // Enough to cover a surface, which is what most such files sample.
        radius = rounded(0.4 * low.distance(high).max(1e-3) / (corners.len() as f64).sqrt());
        keys = format!("radius = {radius:?}\n");
    }
    corners = vec![low - radius, high + radius];
    keys += &super::clouds::bring_near(*origin, &mut corners);
    scene(path, "points", &keys, &corners, 0.0)
}

/// `stops` darkens the picture, and brightens the daylight to match.
fn scene(path: &Path, table: &str, keys: &str, corners: &[DVec3], stops: f32) -> Option<String> {
    let [low, high] = bounds(corners).filter(|bounds| bounds.iter().all(|at| at.is_finite()))?;
    let (centre, radius) = ((low + high) / 2.0, low.distance(high) / 2.0);
    let lift = DVec3::Z * (-low.z).max(0.0);
    let places = (3.0 - libm::log10(radius).floor()).clamp(0.0, 15.0) as usize;
    let list = |at: DVec3| format!("[{:.3$}, {:.3$}, {:.3$}]", at.x, at.y, at.z, places);
    let gain = libm::exp2f(stops);
    let sky = |colour: [f32; 3]| format!("{:?}", colour.map(|level| level * gain));

    let mut text =
        String::from("# Save this beside the file, then `flashpot run` it.\nformat = 1\n\n");
    let name = path.file_name()?.to_str()?;
    let file = match sequence(path, name) {
        Some((pattern, first, frames)) => {
            writeln!(text, "[time]\nfirst = {first}\nframes = {frames}\n").ok();
            pattern
        }
        None => name.into(),
    };
    let (centre, lifted) = (centre + lift, lift.z > 0.02 * radius);
    let lift = if lifted { format!("position = {}\n", list(lift)) } else { String::new() };
    let sections = [
        format!("[{table}.cache]\nfile = {}\n{keys}{lift}", quoted(&file)),
        format!(
            "[camera]\nposition = {}\nlook_at = {}\n",
            list(centre + VIEWPOINT * radius),
            list(centre)
        ),
        format!("[sun]\ntoward = [-0.7, -0.5, 0.55]\nirradiance = {:?}\n", 6.0 * gain),
        format!(
            "[sky]\nradiance = {}\nhorizon = {}\n",
            sky([0.025, 0.07, 0.2]),
            sky([0.2, 0.26, 0.35])
        ),
        "[ground]\nmaterial.diffuse.albedo = 0.15\n".into(),
        "[render]\nmethod = \"march\"\n".into(),
        if stops > 0.0 { format!("[develop]\nexposure = -{stops}\n") } else { String::new() },
    ];
    let sections: Vec<String> = sections.into_iter().filter(|text| !text.is_empty()).collect();
    Some(text + &sections.join("\n"))
}

/// The pattern, the first number and the length of the run of numbered files that holds this one.
fn sequence(path: &Path, name: &str) -> Option<(String, u32, u32)> {
    let (stem, extension) = name.rsplit_once('.')?;
    let start = stem.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let (number, digits) = (stem[start.len()..].parse::<u32>().ok()?, stem.len() - start.len());
    let exists = |number: &u32| {
        path.with_file_name(format!("{start}{number:0digits$}.{extension}")).exists()
    };
    let first = (0..=number).rev().take_while(exists).last()?;
    let last = (number..=1_000_000).take_while(exists).last()?;
    (first < last)
        .then(|| (format!("{start}{}.{extension}", "#".repeat(digits)), first, last - first + 1))
}

fn bounds(points: &[DVec3]) -> Option<[DVec3; 2]> {
    points.iter().map(|&point| [point; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

/// To two figures.
fn rounded(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}
