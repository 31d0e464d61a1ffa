//! Refusing a frame that will not fit, once its files are read and before it is laid out for rays.

use crate::error::Result;
use crate::pipeline::memory::{budget, bytes};
use crate::pipeline::preflight::rates;
use crate::pipeline::shot::Shot;
use crate::render::{Contents, VolumeSize, frame_memory};
use crate::scene::picture::Picture;

/// In bytes, of the pixels and of the volumes, points and meshes of a frame's files. The picture's
/// camera has been aimed.
pub fn memory_of_frame(shot: &Shot, picture: &Picture, frame: u32, contents: &Contents) -> f64 {
    let sizes: Vec<_> =
        contents.volumes.iter().map(|volume| VolumeSize::of(volume, picture)).collect();
    let spheres = contents.liquids.iter().map(|(points, _)| *points);
    let points = spheres.chain(contents.trails.iter().map(|trails| trails.points));
    let triangles = contents.meshes.iter().map(|mesh| mesh.tree.mesh.triangles.len());
    let rest = rates::pixels(&picture.render) * rates::bytes_per_pixel(&picture.render)
        + points.map(|points| points.position.len()).sum::<usize>() as f64 * rates::DRAWN_POINT
        + triangles.sum::<usize>() as f64 * rates::DRAWN_TRIANGLE;
    frame_memory(picture, shot.scene.time.of_frame(frame), &sizes, rest)
}

/// Returns the bytes that the frame needs.
pub fn admit_frame(shot: &Shot, picture: &Picture, frame: u32, contents: &Contents) -> Result<f64> {
    let need = memory_of_frame(shot, picture, frame, contents);
    let (total, budget) = (rates::IDLE_BYTES + need, budget() as f64);
    if total <= budget {
        return Ok(need);
    }
    Err(shot.scene.document.error(
        &["render"],
        &format!("frame {frame} needs {} of memory to render, and there is {}", bytes(total), bytes(budget)),
        "use a larger machine or --quality preview; a look's `detail` or smooth interpolation, and motion blur, take the most",
    ))
}
