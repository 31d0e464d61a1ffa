//! Anyone's EXR as a picture: one layer, within the display window.

use std::io::Cursor;

use exr::block::lines::LineRef;
use exr::block::reader::ChunksReader;
use exr::meta::attribute::{EnvironmentMap, SampleType};
use exr::meta::header::Header;
use exr::prelude::{AttributeValue, Text, Vec2};
use glam::{DVec2, I64Vec2, Vec3};
use half::f16;

use super::colour::{ColourSpace, Transfer};
use super::layers::{self, Model};
use super::{Stored, admit, unreadable};
use crate::error::Result;
use crate::formats::exr::{LARGEST_BLOCK, primaries_of};
use crate::optics::{Bitmap, InputSpace, Primaries};

pub fn read(bytes: &[u8], wanted: Option<&str>) -> Result<Stored> {
    let reader = exr::block::read(Cursor::new(bytes), false).map_err(unreadable)?;
    let (layer, guess) = layers::choose(reader.headers(), wanted)?;
    let (header, parts) = (reader.headers()[layer.part].clone(), reader.headers().len());
    let first = reader.headers()[0].clone();
    let (data, display) = (header.data_window(), header.shared_attributes.display_window);
    let Vec2(width, height) = display.size;
    admit(width, height)?;
    admit(data.size.x(), data.size.y())?;
    if header.max_block_byte_size() > LARGEST_BLOCK {
        return Err(unreadable("its blocks are too large"));
    }

    let corner = |Vec2(x, y): Vec2<i32>| I64Vec2::new(x.into(), y.into());
    let shift = corner(data.position) - corner(display.position);
    // Allocated once a block has been read, so that a damaged header claims no memory.
    let (mut pixels, mut is_seen) = (Vec::new(), false);
    let chunks = reader
        .filter_chunks(false, |_, _, block| block.layer == layer.part && block.level == Vec2(0, 0));
    let outcome = chunks.map_err(unreadable)?.decompress_sequential(false, |_, block| {
        if block.index.layer != layer.part || block.index.level != Vec2(0, 0) {
            return Err(exr::error::Error::Invalid("offset table".into()));
        }
        pixels.resize(width * height, Vec3::ZERO);
        for line in block.lines(&header.channels) {
            let (number, Vec2(x, y)) = (line.location.channel, line.location.position);
            let (start, row) = (x as i64 + shift.x, y as i64 + shift.y);
            if !layer.channels.contains(&Some(number)) || !(0..height as i64).contains(&row) {
                continue;
            }
            let samples = samples(line, header.channels.list[number].sample_type)?;
            let row = &mut pixels[row as usize * width..][..width];
            let shown = samples.iter().skip((-start).max(0) as usize);
            for (pixel, &sample) in row.iter_mut().skip(start.max(0) as usize).zip(shown) {
                for at in (0..3).filter(|&at| layer.channels[at] == Some(number)) {
                    pixel[at] = sample;
                }
                is_seen = true;
            }
        }
        Ok(())
    });
    outcome.map_err(unreadable)?;
    pixels.resize(width * height, Vec3::ZERO);
    if layer.model == Model::LuminanceChroma {
        from_luminance_chroma(&mut pixels, &header);
    }

    let mut stored = Stored::new(Bitmap::new(width, height, pixels));
    let numbers = layer.channels.iter().flatten();
    stored.channels = numbers.map(|&at| header.channels.list[at].name.to_string()).collect();
    stored.channels.dedup();
    stored.bitmap.is_verbatim = parts == 1
        && data == display
        && stored.channels == ["R", "G", "B"]
        && header.channels.list.len() == 3;
    stored.set_pixel_aspect(header.shared_attributes.pixel_aspect);
    stored.tag = tag([&header, &first], &mut stored);
    stored.warnings.extend(guess);
    if layer.model == Model::Partial {
        let problem = format!("its only colour channels are {}", stored.channels.join(" and "));
        stored.warn(problem, "the third is taken as 0: save all three");
    }
    if !is_seen {
        stored.warn(
            "its data window lies outside its display window, so it is black",
            "set the display window to the part that should show",
        );
    }
    if header.own_attributes.environment_map == Some(EnvironmentMap::Cube) {
        stored.warn(
            "it is a cube map, and is read as one flat picture",
            "convert it to latitude-longitude, as with `exrenvmap -l`",
        );
    }
    Ok(stored)
}

fn samples(line: LineRef, kind: SampleType) -> exr::error::Result<Vec<f32>> {
    match kind {
        SampleType::F16 => line.read_samples::<f16>().map(|it| it.map(f32::from)).collect(),
        SampleType::F32 => line.read_samples::<f32>().collect(),
        SampleType::U32 => line.read_samples::<u32>().map(|it| it.map(|n| n as f32)).collect(),
    }
}

/// RY is (R − Y) / Y, and BY likewise.
fn from_luminance_chroma(pixels: &mut [Vec3], header: &Header) {
    let own = header.shared_attributes.chromaticities.and_then(|it| primaries_of(it).to_xyz());
    let weights = own.or(Primaries::REC_709.to_xyz()).unwrap_or_default().row(1).as_vec3();
    for pixel in pixels {
        let [red, blue] = [pixel.y, pixel.z].map(|chroma| (chroma + 1.0) * pixel.x);
        *pixel = Vec3::new(red, (pixel.x - red * weights.x - blue * weights.z) / weights.y, blue);
    }
}

/// `colorInteropID` goes before the chromaticities, which programs often pass on unchanged. It may
/// stand on the file's first part alone.
fn tag(
    [header, first]: [&Header; 2],
    stored: &mut Stored,
) -> std::result::Result<Option<ColourSpace>, String> {
    let attribute = |name: &str| {
        let name = Text::from(name);
        [header, first].into_iter().find_map(|part| {
            part.own_attributes.other.get(&name).or(part.shared_attributes.other.get(&name))
        })
    };
    let by_numbers = header.shared_attributes.chromaticities.map(|chromaticities| {
        let primaries = primaries_of(chromaticities);
        let space = ColourSpace::of_chromaticities(Transfer::Linear, primaries)?;
        let neutral = header.own_attributes.adopted_neutral;
        let adapted = neutral.and_then(|Vec2(x, y)| {
            let is_white = [x, y].iter().all(|it| (0.2..0.55).contains(it));
            primaries.to_rec709(Some(DVec2::new(x.into(), y.into()))).filter(|_| is_white)
        });
        Ok::<_, String>(ColourSpace { to_rec709: adapted.unwrap_or(space.to_rec709), ..space })
    });
    let id = match attribute("colorInteropID") {
        Some(AttributeValue::Text(id)) => id.to_string(),
        _ => String::new(),
    };
    if ["", "unknown", "data"].contains(&&*id) {
        let is_aces = attribute("acesImageContainerFlag") == Some(&AttributeValue::I32(1));
        let of_arnold = match attribute("arnold/color_space") {
            Some(AttributeValue::Text(name)) if name.to_string().ends_with("ACEScg") => {
                ColourSpace::of_interop_id("lin_ap1_scene")
            }
            _ => None,
        };
        return Ok(by_numbers
            .transpose()?
            .or(is_aces.then(|| InputSpace::Aces2065.into()))
            .or(of_arnold));
    }
    match (ColourSpace::of_interop_id(&id), by_numbers) {
        (Some(named), Some(Ok(other))) if !named.to_rec709.abs_diff_eq(other.to_rec709, 0.01) => {
            stored.warn(
                format!("its colorInteropID is {id}, but it is also tagged as {}", other.name),
                "the ID is used: remove the tag that is wrong",
            );
            Ok(Some(named))
        }
        (Some(named), _) => Ok(Some(named)),
        (None, Some(Ok(other))) => {
            stored.warn(
                format!("its colorInteropID `{}` is unknown", id.escape_debug()),
                "it is read as linear in its chromaticities: convert it if it is not linear",
            );
            Ok(Some(other))
        }
        (None, _) => Err(format!("its colorInteropID `{}` is unknown", id.escape_debug())),
    }
}
