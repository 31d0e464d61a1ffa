//! The cost of the render stage and of the movies.

use super::simulation::Load;
use super::{Cost, rates};
use crate::grid::VOXELS;
use crate::pipeline::Shot;
use crate::pipeline::render::Renderer;
use crate::scene::render::Method;

pub fn cost(shot: &Shot, renderer: &Renderer, load: &Load) -> Cost {
    let render = &renderer.picture.render;
    let (frames, pixels) = (shot.frames.clone().count() as f64, rates::pixels(render));
    let foreign = (renderer.most_blocks * VOXELS) as f64;
    let (typical_samples, per_sample, per_voxel) = match render.method {
        Method::Path => (64, 0.5e-6, 20e-9),
        Method::Photon => (64, 2e-6, 20e-9),
        Method::March => (4, 2e-6, 100e-9),
    };
    let glow = if load.glows { 2.0 } else { 1.0 };
    let samples = pixels * f64::from(render.samples.map_or(typical_samples, |samples| samples.0));
    Cost {
        seconds: frames * (samples * per_sample * glow + (load.voxels.mean + foreign) * per_voxel),
        memory: (load.voxels.peak + foreign) * 40.0
            + pixels * rates::bytes_per_pixel(render)
            + 100.0 * (load.points + load.triangles),
        disk: frames * pixels * 6.0,
    }
}
