//! The cost of the render stage and of the movies.

use super::simulation::Load;
use super::{Cost, RenderInputs};
use crate::error::Result;
use crate::grid::VOXELS;
use crate::pipeline::cache::keys::Keys;
use crate::pipeline::cache::records::{Records, changes};
use crate::pipeline::preflight::rates;
use crate::pipeline::shot::Shot;
use crate::render::{VolumeSize, frame_memory};
use crate::scene::material::Material;
use crate::scene::picture::Picture;
use crate::scene::render::Method;

const BYTES_PER_PHOTON: f64 = 400.0;
/// A GIF is made in memory, of up to so many frames and pixels, at so many bytes each.
const GIF: [f64; 3] = [1000.0, 640.0 * 360.0, 7.0];
const SECONDS_PER_VOXEL: f64 = 200e-9;
/// The EXR, the PNG and the GIF. Each layer adds about one.
const DISK_BYTES_PER_PIXEL: f64 = 5.5;
/// What a pixel of a deep frame adds, without smoke and with it: bytes on disk, and microseconds.
const DEEP_PIXEL: [[f64; 2]; 2] = [[10.0, 10.0], [50.0, 60.0]];

pub fn cost(shot: &Shot, renderer: &dyn RenderInputs, load: &Load) -> Result<Cost> {
    let Picture { render, objects, liquids, solids, bursts, .. } = renderer.picture();
    let (frames, pixels) = (shot.frames.clone().count() as f64, rates::pixels(render));
    let foreign = (renderer.most_blocks().0 * VOXELS) as f64;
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
        .chain(liquids.values().map(|look| &look.material))
        .chain(solids.values().map(|look| &look.material));
    let glass = materials.any(|material| matches!(material, Material::Glass { .. }));
    let microseconds = if glass { 1.5 * microseconds } else { microseconds };
    // Each burst that gives light has photons of its own, in a second pass.
    let pulses = bursts.values().filter(|look| look.energy != Some(0.0)).count() as f64;
    let microseconds = microseconds + pulses * (1.5 + 2.0 * in_smoke);
    let photons = photons.max(pulses * (4.0 * pixels).min(1e6));
    let voxels = load.voxels.mean + load.fine_voxels + foreign;
    let [deep_bytes, deep_microseconds] =
        DEEP_PIXEL[in_smoke as usize].map(|cost| cost * f64::from(render.deep));
    let seconds =
        pixels * (rays * microseconds + deep_microseconds) * 1e-6 + voxels * SECONDS_PER_VOXEL;
    let of_files = match fullest_frame(shot)? {
        Some(frame) => renderer.memory(frame)?,
        None if shot.scene.simulation.is_none() => renderer.memory(renderer.most_blocks().1)?,
        None => {
            renderer.memory_of_imports()?
                + guessed_volumes(shot, renderer.picture(), load)
                + load.points * rates::DRAWN_POINT
                + load.triangles * rates::DRAWN_TRIANGLE
        }
    };
    let memory = of_files + triangles * rates::DRAWN_TRIANGLE + photons * BYTES_PER_PHOTON;
    let disk = frames * pixels * (DISK_BYTES_PER_PIXEL + deep_bytes + render.layers.len() as f64)
        + f64::from(shot.scene.export.stage) * triangles * rates::TRIANGLE.usd;
    let movie =
        f64::from(shot.scene.develop.movie) * frames.min(GIF[0]) * pixels.min(GIF[1]) * GIF[2];
    Ok(Cost { seconds: frames * seconds, memory: memory.max(movie), disk })
}

/// The frame with the largest files in the cache, if that is the scene's and has every frame.
fn fullest_frame(shot: &Shot) -> Result<Option<u32>> {
    let keys = Keys::new(shot);
    let records = Records::read(shot, &keys)?;
    let is_whole = shot.frames.clone().all(|frame| records.is_cache_verified(frame));
    let shown = records.upres.as_ref().or(records.bake.as_ref());
    let bake = shown.filter(|bake| is_whole && changes(shot, &keys, bake).is_none());
    Ok(bake.and_then(|bake| {
        shot.frames.clone().max_by_key(|&frame| bake.bytes_of(*shot.sources(frame).end()))
    }))
}

/// In bytes, of the gas and the flames that are still to be simulated.
fn guessed_volumes(shot: &Shot, picture: &Picture, load: &Load) -> f64 {
    let Some(simulation) = &shot.scene.simulation else { return 0.0 };
    let gas = picture.gas.as_ref().zip(simulation.gas.as_ref());
    let factor = shot.scene.upres.as_ref().map_or(1.0, |upres| upres.factor.0.into());
    let gas = gas.map(|(look, setup)| (&look.smoke, (setup.gas.voxel_size, factor)));
    let balloons = simulation.balloons.iter().flat_map(|setup| &setup.balloons);
    let mut flames = balloons.filter_map(|(name, balloon)| {
        Some((&picture.balloons.get(name)?.flame, (balloon.voxel_size, 1.0)))
    });
    gas.or_else(|| flames.next()).map_or(0.0, |(look, voxel)| {
        let size = VolumeSize::guessed(look, voxel, load.voxels.peak, load.glows, picture);
        frame_memory(picture, shot.scene.time.of_frame(*shot.frames.end()), &[size], 0.0)
    })
}
