//! The cost of the render stage and of the movies.

use super::simulation::Load;
use super::{Cost, rates};
use crate::grid::VOXELS;
use crate::pipeline::Shot;
use crate::pipeline::render::Renderer;
use crate::scene::material::Material;
use crate::scene::picture::Picture;
use crate::scene::render::Method;

/// Once it is laid out for rays: smoke, and smoke that glows.
const BYTES_PER_VOXEL: [f64; 2] = [100.0, 160.0];
const BYTES_PER_POINT: f64 = 200.0;
const BYTES_PER_TRIANGLE: f64 = 150.0;
const BYTES_PER_PHOTON: f64 = 400.0;
/// A GIF is made in memory, of up to so many frames and pixels, at so many bytes each.
const GIF: [f64; 3] = [1000.0, 640.0 * 360.0, 7.0];
const SECONDS_PER_VOXEL: f64 = 200e-9;
/// The EXR, the PNG and the GIF. Each layer adds about one.
const DISK_BYTES_PER_PIXEL: f64 = 5.5;

pub fn cost(shot: &Shot, renderer: &Renderer, load: &Load) -> Cost {
    let Picture { render, objects, liquids, solids, .. } = renderer.picture;
    let (frames, pixels) = (shot.frames.clone().count() as f64, rates::pixels(render));
    let foreign = (renderer.most_blocks * VOXELS) as f64;
    let triangles: f64 =
        objects.iter().map(|object| object.body.shape.to_mesh().triangles.len() as f64).sum();

    let samples = |usual| f64::from(render.samples.map_or(usual, |samples| samples.0));
    let in_smoke = f64::from(load.voxels.peak + foreign > 0.0);
    let (rays, microseconds, photons) = match render.method {
        Method::Path => (samples(64), 1.0 + in_smoke, 0.0),
        Method::Photon => (samples(64), 3.0 + 8.0 * in_smoke, pixels.min(1e6)),
        Method::March => (samples(4).max(4.0), 6.0, 0.0),
    };
    // Every ray goes on through glass, and splits.
    let mut materials = (objects.iter().map(|object| &object.material))
        .chain(liquids.values())
        .chain(solids.values().map(|look| &look.material));
    let glass = materials.any(|material| matches!(material, Material::Glass { .. }));
    let microseconds = if glass { 1.5 * microseconds } else { microseconds };
    let seconds =
        pixels * rays * microseconds * 1e-6 + (load.voxels.mean + foreign) * SECONDS_PER_VOXEL;
    let memory = pixels * rates::bytes_per_pixel(render)
        + (load.voxels.peak + foreign) * BYTES_PER_VOXEL[usize::from(load.glows)]
        + load.points * BYTES_PER_POINT
        + (load.triangles + triangles) * BYTES_PER_TRIANGLE
        + photons * BYTES_PER_PHOTON;
    let disk = frames * pixels * (DISK_BYTES_PER_PIXEL + render.layers.len() as f64)
        + f64::from(shot.scene.export.stage) * triangles * rates::TRIANGLE.stage;
    let movie =
        f64::from(shot.scene.develop.movie) * frames.min(GIF[0]) * pixels.min(GIF[1]) * GIF[2];
    Cost { seconds: frames * seconds, memory: memory.max(movie), disk }
}
