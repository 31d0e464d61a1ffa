//! OpenEXR: writing and reading our frames, and summarising anyone's.

use std::io::{Cursor, Seek, Write};

use exr::block::lines::LineRef;
use exr::block::reader::ChunksReader;
use exr::block::writer::ChunksWriter;
use exr::block::{self, UncompressedBlock};
use exr::image::write::layers::{LayersWriter, WritableLayers};
use exr::meta::attribute::{Chromaticities, SampleType};
use exr::meta::header::Header;
use exr::prelude::{
    AnyChannel, AnyChannels, AttributeValue, Blocks, Compression, Encoding, FlatSamples, Layer,
    LayerAttributes, LineOrder, Text, Vec2, WritableImage,
};
use glam::{Mat3A, Vec3A};
use half::f16;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::frame::Image;
use crate::par;
use crate::scene::render::ColourSpace;

pub const MAGIC: [u8; 4] = [0x76, 0x2F, 0x31, 0x01];

/// The channels that belong to no layer.
const BARE: [&str; 4] = ["R", "G", "B", "A"];
/// In bytes. A channel's name holds 255, with its number and its letter.
const LONGEST_LAYER: usize = 240;

const REC_709: Chromaticities = Chromaticities {
    red: Vec2(0.64, 0.33),
    green: Vec2(0.3, 0.6),
    blue: Vec2(0.15, 0.06),
    white: Vec2(0.3127, 0.329),
};

const ACES_AP1: Chromaticities = Chromaticities {
    red: Vec2(0.713, 0.293),
    green: Vec2(0.165, 0.83),
    blue: Vec2(0.128, 0.044),
    white: Vec2(0.32168, 0.33767),
};
/// From Rec.709, with Bradford's change of white.
const TO_ACESCG: Mat3A = Mat3A::from_cols(
    Vec3A::new(0.613_097_4, 0.070_193_7, 0.020_615_6),
    Vec3A::new(0.339_523_1, 0.916_353_9, 0.109_569_8),
    Vec3A::new(0.047_379_5, 0.013_452_4, 0.869_814_6),
);

/// The nearest half, where infinity is not one.
fn saturated(value: f32) -> f16 {
    f16::from_f32(value.clamp(f16::MIN.into(), f16::MAX.into()))
}

/// Brings the light into a colour space, and gives each pixel the value that it will have in the file.
pub fn as_stored(image: &mut Image, space: ColourSpace) {
    if space == ColourSpace::Acescg {
        recolour(image, TO_ACESCG);
    }
    image.pixels.as_flattened_mut().par_iter_mut().for_each(|at| *at = saturated(*at).into());
}

pub fn to_rec709(image: &mut Image, space: ColourSpace) {
    if space == ColourSpace::Acescg {
        recolour(image, TO_ACESCG.inverse());
    }
}

fn recolour(image: &mut Image, matrix: Mat3A) {
    for pixel in &mut image.pixels {
        (matrix * Vec3A::from_slice(pixel)).write_to_slice(pixel);
    }
    for layer in &mut image.layers {
        if let [('R', red), (_, green), (_, blue)] = &mut layer.channels[..] {
            for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
                [*red, *green, *blue] = (matrix * Vec3A::new(*red, *green, *blue)).to_array();
            }
        }
    }
}

/// All different, and in UTF-8, as OpenEXR 3 has them. A dot would start a layer within the layer.
fn layer_names(image: &Image) -> Vec<String> {
    let mut names = Vec::new();
    for layer in &image.layers {
        let plain = layer.name.replace(|mark: char| mark == '.' || mark.is_control(), "_");
        let short = &plain[..plain.floor_char_boundary(LONGEST_LAYER)];
        let mut choices = [short.into()].into_iter().chain((2..).map(|n| format!("{short}_{n}")));
        names.extend(choices.find(|choice| !names.contains(choice)));
    }
    names
}

/// The image is in that colour space already.
pub fn write(file: impl Write + Seek, image: &Image, space: ColourSpace) -> Result<()> {
    if let Some(index) = image.pixels.iter().position(|pixel| pixel.iter().any(|v| v.is_nan())) {
        return Err(Error::failure(format!(
            "pixel ({}, {}) is not a number\n  help: look for extreme sizes, densities or lights in the scene",
            index % image.width,
            index / image.width
        )));
    }
    let bare = BARE.into_iter().enumerate().map(|(at, name)| {
        let halves = image.pixels.par_iter().map(|pixel| saturated(pixel[at]));
        AnyChannel::new(name, FlatSamples::F16(halves.collect()))
    });
    let layered = image.layers.iter().zip(layer_names(image)).flat_map(|(layer, name)| {
        layer.channels.iter().map(move |(letter, values)| {
            let name = format!("{name}.{letter}");
            let samples = match &*layer.name {
                "depth" | "motion" => FlatSamples::F32(values.clone()),
                _ => FlatSamples::F16(values.par_iter().copied().map(saturated).collect()),
            };
            AnyChannel::new(Text::from_slice_unchecked(name.as_bytes()), samples)
        })
    });
    let channels = AnyChannels::sort(bare.chain(layered).collect());
    let (chromaticities, space) = match space {
        ColourSpace::Rec709 => (REC_709, "lin_rec709_scene"),
        ColourSpace::Acescg => (ACES_AP1, "lin_ap1_scene"),
    };
    let encoding = Encoding {
        compression: Compression::ZIP16,
        blocks: Blocks::ScanLines,
        line_order: LineOrder::Increasing,
    };
    // The crate writes custom attributes in hash-map order, so a second one would need sorting.
    let mut attributes = LayerAttributes::default();
    let colour_space = AttributeValue::Text(space.into());
    attributes.other.insert("colorInteropID".into(), colour_space);

    let layer = Layer::new((image.width, image.height), attributes, encoding, channels);
    let mut exr = exr::image::Image::from_layer(layer);
    exr.attributes.chromaticities = Some(chromaticities);
    let headers = exr.write().infer_meta_data();
    let lines = exr.layer_data.create_writer(&headers);
    // The crate would compress on one thread, or in a pool of its own.
    let written = block::write(file, headers, true, |meta, chunks| {
        let blocks: Vec<_> = block::enumerate_ordered_header_block_indices(&meta.headers).collect();
        let compressed = par::finish_all(blocks.into_par_iter().map(|(number, index)| {
            let data = lines.extract_uncompressed_block(&meta.headers, index);
            UncompressedBlock { index, data }
                .compress_to_chunk(&meta.headers)
                .map(|at| (number, at))
        }))?;
        compressed.into_iter().try_for_each(|(number, chunk)| chunks.write_chunk(number, chunk))
    });
    written.map_err(Error::unwritable)
}

/// The red, green, blue and alpha of a frame that [`write`] wrote.
pub fn read(bytes: &[u8]) -> Result<Image> {
    let attempt = || {
        let reader = block::read(Cursor::new(bytes), true)?;
        let Vec2(width, height) = reader.headers()[0].layer_size;
        let mut pixels = vec![[0.0; 4]; width * height];
        reader.all_chunks(true)?.decompress_sequential(true, |meta, block| {
            let channels = &meta.headers[0].channels;
            for line in block.lines(channels) {
                let name = &channels.list[line.location.channel].name;
                let Some(at) = BARE.iter().position(|bare| name.eq(bare)) else { continue };
                let row = &mut pixels[line.location.position.y() * width..];
                for (pixel, sample) in row.iter_mut().zip(line.read_samples::<f16>()) {
                    pixel[at] = sample?.into();
                }
            }
            Ok(())
        })?;
        Ok(Image { width, height, pixels, layers: Vec::new() })
    };
    attempt().map_err(unreadable)
}

fn unreadable(cause: exr::error::Error) -> Error {
    Error::input(format!("cannot read the EXR: {cause}\n  help: copy or render it again"))
}

/// One part of a file.
pub struct Part {
    pub name: Option<String>,
    pub size: [usize; 2],
    pub compression: String,
    pub channels: Vec<Channel>,
}

/// Statistics of a channel's finite samples.
pub struct Channel {
    pub name: String,
    pub sample_type: &'static str,
    pub minimum: f64,
    pub maximum: f64,
    sum: f64,
    finite: u64,
    pub not_finite: u64,
}

impl Channel {
    pub fn mean(&self) -> f64 {
        self.sum / self.finite as f64
    }

    fn add(&mut self, sample: f64) {
        if sample.is_finite() {
            self.minimum = self.minimum.min(sample);
            self.maximum = self.maximum.max(sample);
            self.sum += sample;
            self.finite += 1;
        } else {
            self.not_finite += 1;
        }
    }
}

/// Goes through the file a block at a time, so a damaged size cannot claim much memory.
pub fn summarise(bytes: &[u8]) -> Result<Vec<Part>> {
    read_parts(bytes).map_err(unreadable)
}

fn read_parts(bytes: &[u8]) -> exr::error::Result<Vec<Part>> {
    const LARGEST_BLOCK: usize = 1 << 28;
    let reader = block::read(Cursor::new(bytes), false)?;
    if reader.headers().iter().any(|header| header.max_block_byte_size() > LARGEST_BLOCK) {
        return Err(exr::error::Error::Invalid("image size".into()));
    }
    let mut parts: Vec<Part> = reader.headers().iter().map(empty_part).collect();
    reader.all_chunks(false)?.decompress_sequential(false, |meta, block| {
        let channels = &meta.headers[block.index.layer].channels;
        for line in block.lines(channels) {
            let channel = &mut parts[block.index.layer].channels[line.location.channel];
            match channels.list[line.location.channel].sample_type {
                SampleType::F16 => add_line::<f16>(channel, line)?,
                SampleType::F32 => add_line::<f32>(channel, line)?,
                SampleType::U32 => add_line::<u32>(channel, line)?,
            }
        }
        Ok(())
    })?;
    Ok(parts)
}

fn add_line<T: exr::io::Data + Into<f64>>(
    channel: &mut Channel,
    line: LineRef,
) -> exr::error::UnitResult {
    line.read_samples::<T>().try_for_each(|sample| sample.map(|sample| channel.add(sample.into())))
}

fn empty_part(header: &Header) -> Part {
    let channels = header.channels.list.iter().map(|channel| Channel {
        name: channel.name.to_string(),
        sample_type: match channel.sample_type {
            SampleType::F16 => "half",
            SampleType::F32 => "float",
            SampleType::U32 => "uint",
        },
        minimum: f64::INFINITY,
        maximum: f64::NEG_INFINITY,
        sum: 0.0,
        finite: 0,
        not_finite: 0,
    });
    Part {
        name: header.own_attributes.layer_name.as_ref().map(ToString::to_string),
        size: [header.layer_size.x(), header.layer_size.y()],
        compression: header.compression.to_string(),
        channels: channels.collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    /// Red counts columns, green counts rows, and blue is too bright for a half.
    fn ramps() -> Image {
        let pixel = |index: usize| [(index % 5) as f32, (index / 5) as f32, f32::INFINITY, 0.25];
        Image { width: 5, height: 41, pixels: (0..5 * 41).map(pixel).collect(), layers: Vec::new() }
    }

    fn written(image: &Image) -> Result<Vec<u8>> {
        let mut file = Cursor::new(Vec::new());
        write(&mut file, image, ColourSpace::Rec709).map(|()| file.into_inner())
    }

    #[test]
    fn channels_keep_their_values_and_saturate() {
        let parts = summarise(&written(&ramps()).unwrap()).unwrap();
        let [Part { size: [5, 41], name: None, channels, .. }] = &parts[..] else {
            panic!("there must be one nameless part of the image's size");
        };
        let found: Vec<_> = channels
            .iter()
            .map(|channel| (channel.name.as_str(), channel.maximum, channel.mean()))
            .collect();
        assert_eq!(
            found,
            [("A", 0.25, 0.25), ("B", 65504.0, 65504.0), ("G", 40.0, 20.0), ("R", 4.0, 2.0)]
        );
    }

    #[test]
    fn layers_of_any_name_are_all_there() {
        let (mut image, long) = (ramps(), "煙".repeat(100));
        image.layers.extend(["a.b", "a_b", &long, &long].map(|name| crate::frame::Layer {
            name: name.into(),
            channels: vec![('A', vec![0.0; 5 * 41])],
        }));
        let parts = summarise(&written(&image).unwrap()).unwrap();
        let names: Vec<_> = parts[0].channels.iter().map(|channel| &channel.name).collect();
        assert_eq!(names.len(), 8);
        assert_eq!(names[4..6], ["a_b.A", "a_b_2.A"]);
    }

    #[test]
    fn a_pixel_that_is_not_a_number_is_named() {
        let mut image = ramps();
        image.pixels[13][1] = f32::NAN;
        assert!(written(&image).unwrap_err().to_string().contains("pixel (3, 2)"));
    }

    #[test]
    fn cut_and_damaged_files_are_bad_input() {
        let original = written(&ramps()).unwrap();
        for length in 0..original.len() {
            assert!(summarise(&original[..length]).err().unwrap().is_bad_input());
        }
        for trial in 0..5000 {
            let (mut bytes, mut random) = (original.clone(), Random::keyed(&[trial]));
            bytes[random.bits() as usize % original.len()] = random.bits() as u8;
            assert!(summarise(&bytes).err().is_none_or(|error| error.is_bad_input()));
        }
    }
}
