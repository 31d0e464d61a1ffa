//! Writes the picture that is developed from a frame's EXR.

use glam::Vec2;
use image::RgbImage;

use crate::develop::{Plate, develop};
use crate::error::Result;
use crate::formats::{exr, png};
use crate::frame::Image;
use crate::optics::Lut;
use crate::pipeline::assets::inputs;
use crate::pipeline::assets::pictures::plate;
use crate::pipeline::cache::records::Records;
use crate::pipeline::shot::Shot;
use crate::scene::develop::Format;
use crate::scene::render::Render;
use crate::store::Sequence;

/// The sequence of display images: PNG or JPEG.
pub fn shown(shot: &Shot) -> Sequence<'static> {
    if shot.scene.develop.format == Format::Jpeg { Sequence::Jpeg } else { Sequence::Png }
}

pub fn read_shown(shot: &Shot, frame: u32) -> Result<RgbImage> {
    inputs::with_bytes(&shot.folder.file(shown(shot), frame), png::read)
}

/// `image` has the pixels of the EXR with this `digest`. The picture shows its display window, in
/// square pixels.
pub fn save(
    records: &Records,
    render: &Render,
    lut: Option<&Lut>,
    frame: u32,
    image: Image,
    digest: &str,
) -> Result<()> {
    let shot @ Shot { scene, folder, .. } = records.shot;
    let mut image = image.cropped(render.margin()).stretched(render.developed_size());
    exr::to_rec709(&mut image, render.colour_space);
    let plate = plate(shot, frame)?.map(|plate| as_filmed(plate, render));
    let (settings, time) = (&scene.develop, scene.time.of_frame(frame));
    let developed = develop(&image, plate.as_ref(), lut, settings, time, frame);
    let (path, task) = (folder.file(shown(shot), frame), records.develop(frame, digest));
    task.archive_higher_quality()?;
    folder.write(&path, |file| match settings.format {
        Format::Jpeg => png::write_jpeg(file, &developed, settings.jpeg_quality.0 as u8),
        _ => png::write(file, &developed),
    })?;
    task.finish(&[path]).map(drop)
}

/// Few files of anamorphic footage say that they are squeezed. A plate that claims square pixels has the
/// render's, if its proportions are nearer to the render's squeezed ones than to the stretched.
fn as_filmed(mut plate: Plate, render: &Render) -> Plate {
    let (bitmap, proportion) = (&mut plate.bitmap, |size: Vec2| size.x / size.y);
    let own = proportion(Vec2::new(bitmap.width as f32, bitmap.height as f32));
    let [squeezed, stretched] = [render.display_size(), render.developed_size()]
        .map(|size| own / proportion(size.as_vec2()))
        .map(|ratio| ratio.max(ratio.recip()));
    if bitmap.pixel_aspect == 1.0 && squeezed < stretched {
        bitmap.pixel_aspect = render.pixel_aspect as f32;
    }
    plate
}
