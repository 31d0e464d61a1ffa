//! Refusing a frame that will not fit, once its files are read and before it is laid out for rays.

use super::budget;
use crate::error::Result;
use crate::pipeline::Shot;
use crate::pipeline::estimate::{bytes, rates};
use crate::pipeline::follow;
use crate::render::{Contents, VolumeSize, volume_memory};
use crate::scene::picture::Picture;

/// In bytes, of the volumes, points and meshes of a frame's files.
pub fn memory_of_contents(shot: &Shot, picture: &Picture, frame: u32, contents: &Contents) -> f64 {
    let sizes: Vec<_> =
        contents.volumes.iter().map(|volume| VolumeSize::of(volume, picture)).collect();
    let aimed = follow::aimed(shot, picture, frame).ok();
    let time = shot.scene.time.of_frame(frame);
    let spheres = contents.liquids.iter().map(|(points, _)| *points);
    let points = spheres.chain(contents.sparks.iter().map(|sparks| sparks.points));
    let triangles = contents.meshes.iter().map(|mesh| mesh.tree.mesh.triangles.len());
    volume_memory(aimed.as_deref().unwrap_or(picture), time, &sizes)
        + points.map(|points| points.position.len()).sum::<usize>() as f64 * rates::DRAWN_POINT
        + triangles.sum::<usize>() as f64 * rates::DRAWN_TRIANGLE
}

/// Returns the bytes that the frame needs.
pub fn admit_frame(shot: &Shot, picture: &Picture, frame: u32, contents: &Contents) -> Result<f64> {
    let pixels = rates::pixels(&picture.render) * rates::bytes_per_pixel(&picture.render);
    let files = memory_of_contents(shot, picture, frame, contents);
    let (total, budget) = (rates::IDLE_BYTES + pixels + files, budget() as f64);
    if total <= budget {
        return Ok(pixels + files);
    }
    let [total, budget, files] = [total, budget, files].map(bytes);
    Err(shot.scene.document.error(
        &["render"],
        &format!("frame {frame} needs {total} of memory, of which {files} for its volumes, points and meshes, and there is {budget}"),
        "use a larger machine or --quality preview; a look's `detail` or smooth interpolation, and motion blur, take the most",
    ))
}
