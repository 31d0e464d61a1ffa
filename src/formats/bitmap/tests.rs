use std::io::Cursor;

use exr::meta::attribute::Chromaticities;
use exr::prelude::{
    AnyChannel, AnyChannels, AttributeValue, Encoding, FlatSamples, ImageAttributes, IntegerBounds,
    Layer, LayerAttributes, Vec2, WritableImage,
};
use image::RgbImage;
use moxcms::ColorProfile;

use super::*;
use crate::math::random::Random;
use crate::math::srgb;
use crate::optics::{InputSpace, Primaries};

/// A vivid orange of linear Rec.709, and its values in other spaces by their published matrices.
const ORANGE: [f32; 3] = [0.8, 0.1, 0.02];
const IN_AP0: [f32; 3] = [0.393_55, 0.155_10, 0.042_62];
const IN_AP1: [f32; 3] = [0.525_38, 0.148_06, 0.044_85];
const IN_ADOBE_RGB: [u8; 3] = [202, 90, 46];
const IN_DISPLAY_P3: [u8; 3] = [214, 98, 55];

fn plain(bytes: &[u8]) -> Decoded {
    read(bytes, &ImageOptions::default()).unwrap()
}

#[track_caller]
fn assert_colour(found: &Decoded, colour: [f32; 3], tolerance: f32, warning: Option<&str>) {
    let pixel = found.bitmap.pixels[0];
    assert!(pixel.abs_diff_eq(colour.into(), tolerance), "{pixel} is not {colour:?}: {found:?}");
    let problems: Vec<&str> = found.warnings.iter().map(|it| &*it.problem).collect();
    match warning {
        Some(phrase) => assert!(problems.concat().contains(phrase), "{problems:?}"),
        None => assert_eq!(problems, [""; 0]),
    }
}

fn png_of(
    picture: &RgbImage,
    before: &[(&[u8; 4], &[u8])],
    after: &[(&[u8; 4], &[u8])],
) -> Vec<u8> {
    let chunk = |(kind, data): &(&[u8; 4], &[u8])| {
        let body = [&kind[..], data].concat();
        let crc = body.iter().fold(u32::MAX, |crc, &byte| {
            (0..8).fold(crc ^ u32::from(byte), |crc, _| crc >> 1 ^ ((crc & 1) * 0xEDB8_8320))
        });
        [&(data.len() as u32).to_be_bytes()[..], &body, &(!crc).to_be_bytes()].concat()
    };
    let mut file = Vec::new();
    crate::formats::png::write(&mut file, &picture.clone().into()).unwrap();
    file.splice(file.len() - 12..file.len() - 12, after.iter().flat_map(chunk));
    file.splice(33..33, before.iter().flat_map(chunk));
    file
}

fn png(codes: [u8; 3], chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    png_of(&RgbImage::from_pixel(2, 2, codes.into()), chunks, &[])
}

fn jpeg_of(picture: &RgbImage, marker: u8, data: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    crate::formats::png::write_jpeg(&mut file, &picture.clone().into(), 100).unwrap();
    file.splice(2..2, [&[0xFF, marker], &(data.len() as u16 + 2).to_be_bytes(), data].concat());
    file
}

fn jpeg(codes: [u8; 3], profile: &ColorProfile) -> Vec<u8> {
    let segment = [&b"ICC_PROFILE\0\x01\x01"[..], &profile.encode().unwrap()].concat();
    jpeg_of(&RgbImage::from_pixel(8, 8, codes.into()), 0xE2, &segment)
}

fn iccp(profile: &ColorProfile) -> Vec<u8> {
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(&profile.encode().unwrap(), 1);
    [&b"name\0\0"[..], &packed].concat()
}

fn tiff(tag: exif::Tag, value: exif::Value, little_endian: bool) -> Vec<u8> {
    let field = exif::Field { tag, ifd_num: exif::In::PRIMARY, value };
    let (mut writer, mut file) = (exif::experimental::Writer::new(), Cursor::new(Vec::new()));
    writer.push_field(&field);
    writer.write(&mut file, little_endian).unwrap();
    file.into_inner()
}

fn hdr(header: &str, resolution: &str, pixels: &[[u8; 4]]) -> Vec<u8> {
    [format!("{header}\n\n{resolution}\n").as_bytes(), pixels.as_flattened()].concat()
}

type Part = Layer<AnyChannels<FlatSamples>>;

fn part(size: [usize; 2], channels: Vec<(&str, Vec<f32>)>) -> Part {
    let channel = |(name, values)| AnyChannel::new(name, FlatSamples::F32(values));
    let channels = AnyChannels::sort(channels.into_iter().map(channel).collect());
    Layer::new((size[0], size[1]), LayerAttributes::default(), Encoding::UNCOMPRESSED, channels)
}

/// Of one pixel. The names are split at spaces.
fn dot(names: &str, values: &[f32]) -> Part {
    part([1, 1], names.split(' ').zip(values).map(|(name, &value)| (name, vec![value])).collect())
}

fn exr_of(parts: Vec<Part>, change: impl FnOnce(&mut ImageAttributes)) -> Vec<u8> {
    let mut attributes = ImageAttributes::new(IntegerBounds::from_dimensions(parts[0].size));
    change(&mut attributes);
    let mut file = Cursor::new(Vec::new());
    exr::image::Image::from_layers(attributes, parts).write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

fn exr(part: Part) -> Vec<u8> {
    exr_of(vec![part], |_| ())
}

fn with_primaries(part: Part, primaries: Primaries) -> Vec<u8> {
    let [red, green, blue, white] = primaries.0.map(|xy| Vec2(xy.x as f32, xy.y as f32));
    exr_of(vec![part], |it| it.chromaticities = Some(Chromaticities { red, green, blue, white }))
}

fn with_id(mut part: Part, id: &str) -> Part {
    part.attributes.other.insert("colorInteropID".into(), AttributeValue::Text(id.into()));
    part
}

/// Files of two pixels, one over the other: (1, 0.5, 0) and black.
fn files() -> [Vec<u8>; 3] {
    let channels = vec![("R", vec![1.0, 0.0]), ("G", vec![0.5, 0.0]), ("B", vec![0.0; 2])];
    [
        png_of(&RgbImage::from_vec(1, 2, vec![255, 188, 0, 0, 0, 0]).unwrap(), &[], &[]),
        exr(part([1, 2], channels)),
        hdr("#?RADIANCE\nFORMAT=32-bit_rle_rgbe", "-Y 2 +X 1", &[[128, 64, 0, 129], [0; 4]]),
    ]
}

#[test]
fn every_format_gives_linear_light_from_the_top() {
    for file in files() {
        let found = plain(&file);
        assert_colour(&found, [1.0, 0.5, 0.0], 0.004, None);
        let Bitmap { width: 1, height: 2, is_verbatim: true, pixels, .. } = found.bitmap else {
            panic!("{found:?}")
        };
        assert_eq!(pixels[1], Vec3::ZERO);
    }
}

#[test]
fn all_eight_orientations_stand_upright() {
    // Where EXIF shows the stored picture's first pixel and the end of its first row, as corners.
    let corners = [[0, 1], [1, 0], [3, 2], [2, 3], [0, 2], [1, 3], [3, 1], [2, 0]];
    let scans = ["-Y +X", "-Y -X", "+Y -X", "+Y +X", "+X -Y", "-X -Y", "-X +Y", "+X +Y"];
    let stored = RgbImage::from_fn(24, 16, |x, y| match (x / 8, y / 8) {
        (0, 0) => [255, 0, 0].into(),
        (2, 0) => [0, 255, 0].into(),
        _ => [0; 3].into(),
    });
    let rgbe: Vec<_> = stored.pixels().map(|it| [it[0], it[1], it[2], 128]).collect();
    for ((code, [red, green]), scan) in (1..).zip(corners).zip(scans) {
        let block = tiff(exif::Tag::Orientation, exif::Value::Short(vec![code]), code % 2 == 0);
        for file in [
            jpeg_of(&stored, 0xE1, &[&b"Exif\0\0"[..], &block].concat()),
            png_of(&stored, &[(b"eXIf", &block)], &[]),
            png_of(&stored, &[], &[(b"eXIf", &block)]),
            hdr("#?RADIANCE", &(scan.replace(' ', " 16 ") + " 24"), &rgbe),
        ] {
            let Bitmap { width, height, pixels, is_verbatim, .. } = plain(&file).bitmap;
            assert_eq!([width, height], if code > 4 { [16, 24] } else { [24, 16] });
            let corner = |at: usize| pixels[at / 2 * (height - 1) * width + at % 2 * (width - 1)];
            assert!(corner(red).x > 0.9 && corner(green).y > 0.9, "orientation {code}");
            assert_eq!(is_verbatim, code == 1);
        }
    }
}

#[test]
fn a_png_s_tags_count_in_the_standard_s_order() {
    let (linear, profile) =
        (100_000u32.to_be_bytes(), iccp(&ColorProfile::new_gray_with_gamma(3.0)));
    let (adobe, level) = (iccp(&ColorProfile::new_adobe_rgb()), 128.0 / 255.0);
    let tags: [(&[u8; 4], &[u8]); 4] =
        [(b"cICP", &[1, 1, 0, 1]), (b"iCCP", &adobe), (b"sRGB", &[0]), (b"gAMA", &linear)];
    let levels = [libm::powf(level, 2.4), libm::powf(level, 2.2), srgb::decode(level), level];
    for (first, level) in levels.into_iter().enumerate() {
        assert_colour(&plain(&png([128; 3], &tags[first..])), [level; 3], 3e-4, None);
    }
    assert_colour(
        &plain(&png([128; 3], &[(b"iCCP", &profile)])),
        [level * level * level; 3],
        1e-4,
        None,
    );

    let p3 = [31270u32, 32900, 68000, 32000, 26500, 69000, 15000, 6000].map(u32::to_be_bytes);
    assert_colour(
        &plain(&png(IN_DISPLAY_P3, &[(b"cHRM", p3.as_flattened())])),
        ORANGE,
        0.006,
        None,
    );
    // Diffuse white is at 58 % in PQ, and at 75 % in HLG.
    for (code, transfer) in [(148, 16), (191, 18)] {
        let found = plain(&png([code; 3], &[(b"cICP", &[9, transfer, 0, 1])]));
        assert_colour(&found, [1.0; 3], 0.01, None);
        assert!(found.is_light);
    }
}

#[test]
fn srgb_by_any_tag_is_exactly_an_untagged_picture() {
    let untagged = plain(&png([9, 99, 250], &[])).bitmap.pixels;
    let (gamma, profile) = (45_455u32.to_be_bytes(), iccp(&ColorProfile::new_srgb()));
    for tag in [(b"gAMA", &gamma[..]), (b"iCCP", &profile), (b"cICP", &[1, 13, 0, 1])] {
        let found = plain(&png([9, 99, 250], &[tag])).bitmap;
        assert!(found.pixels == untagged && found.is_verbatim, "{found:?}");
    }
}

#[test]
fn a_jpeg_s_profile_or_its_camera_s_mark_is_applied() {
    let mark =
        tiff(exif::Tag::InteroperabilityIndex, exif::Value::Ascii(vec![b"R03".into()]), true);
    let even = RgbImage::from_pixel(8, 8, IN_ADOBE_RGB.into());
    for file in [
        jpeg(IN_ADOBE_RGB, &ColorProfile::new_adobe_rgb()),
        jpeg(IN_DISPLAY_P3, &ColorProfile::new_display_p3()),
        jpeg_of(&even, 0xE1, &[&b"Exif\0\0"[..], &mark].concat()),
    ] {
        let found = plain(&file);
        assert_colour(&found, ORANGE, 0.015, None);
        assert!(!found.bitmap.is_verbatim);
    }
}

#[test]
fn what_cannot_be_applied_is_named() {
    let mut without_curves = ColorProfile::new_adobe_rgb();
    without_curves.red_trc = None;
    let whole = jpeg([128; 3], &ColorProfile::new_srgb());
    for (file, phrase) in [
        (jpeg([128; 3], &without_curves), "no curves and matrix"),
        (whole[..whole.len() - 2].into(), "cut short"),
        (png([128; 3], &[(b"iCCP", b"name\0\0junk")]), "ICC profile is damaged"),
        (png([128; 3], &[(b"cICP", &[99, 99, 0, 1])]), "99/99 is unknown"),
        (png([128; 3], &[(b"cHRM", &[0; 32])]), "span no gamut"),
        (png([128; 3], &[(b"pHYs", &[0, 0, 0, 2, 0, 0, 0, 1, 0])]), "2 by 1"),
        (png([128; 3], &[(b"tRNS", &[0, 128, 0, 128, 0, 128])]), "alpha is ignored"),
        (png([128; 3], &[(b"eXIf", b"junk")]), "EXIF block is damaged"),
        (exr(with_id(dot("R G B", &[0.216; 3]), "acescct")), "`acescct` is unknown"),
    ] {
        assert_colour(&plain(&file), [0.216; 3], 0.001, Some(phrase));
    }
}

#[test]
fn an_exr_s_primaries_and_white_are_converted() {
    let (ap0, ap1) = (|| dot("R G B", &IN_AP0), || dot("R G B", &IN_AP1));
    let flag = |it: &mut ImageAttributes| {
        it.other.insert("acesImageContainerFlag".into(), AttributeValue::I32(1));
    };
    for file in [
        with_primaries(ap0(), Primaries::ACES_AP0),
        with_primaries(ap1(), Primaries::ACES_AP1),
        with_primaries(dot("R G B", &[0.369_28, 0.243_07, 0.046_40]), Primaries::CIE_XYZ),
        exr(with_id(ap1(), "lin_ap1_scene")),
        exr_of(vec![ap0()], flag),
    ] {
        assert_colour(&plain(&file), ORANGE, 2e-4, None);
    }
    let at_odds = with_primaries(with_id(ap1(), "lin_ap1_scene"), Primaries::REC_709);
    assert_colour(&plain(&at_odds), ORANGE, 2e-4, Some("also tagged as linear Rec.709"));
}

#[test]
fn the_scene_states_a_colour_space_and_is_told_of_a_tag_that_differs() {
    let stated = |file: &[u8], space| {
        read(file, &ImageOptions { colour_space: Some(space), layer: None }).unwrap()
    };
    let untagged = stated(&exr(dot("R G B", &IN_AP1)), InputSpace::Acescg);
    assert_colour(&untagged, ORANGE, 2e-4, None);
    assert_colour(&stated(&png([46; 3], &[]), InputSpace::Linear), [0.18; 3], 1e-3, None);
    let mistagged = with_primaries(dot("R G B", &ORANGE), Primaries::ACES_AP0);
    let overruled = stated(&mistagged, InputSpace::Linear);
    assert_colour(&overruled, ORANGE, 0.0, Some("tagged as ACES2065-1"));
    assert!(!untagged.bitmap.is_verbatim && !overruled.bitmap.is_verbatim);
}

#[test]
fn the_beauty_pass_is_found_under_any_name() {
    let values = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6];
    for (names, colour, warning) in [
        ("r g b", [0.1, 0.2, 0.3], None),
        ("Y A", [0.1; 3], None),
        ("A height", [0.2; 3], None),
        ("A", [0.1; 3], None),
        ("Y RY BY", [0.12, 0.091_03, 0.13], None),
        ("N.X N.Y N.Z sky.red sky.green sky.blue", [0.4, 0.5, 0.6], None),
        ("V.AO.R V.AO.G V.AO.B V.Combined.R V.Combined.G V.Combined.B", [0.4, 0.5, 0.6], None),
        ("a.R a.G a.B R G B", [0.4, 0.5, 0.6], None),
        ("fill.R fill.G fill.B key.R key.G key.B", [0.1, 0.2, 0.3], Some("fill, key, `fill`")),
        ("n.R n.G n.B z.Y", [0.1, 0.2, 0.3], Some("`n` is read")),
        ("beauty.R beauty.G beauty.B Color.R Color.G Color.B", [0.1, 0.2, 0.3], None),
        ("X Y Z", [0.1; 3], Some("`X` is read")),
        ("R G", [0.1, 0.2, 0.0], Some("R and G")),
    ] {
        assert_colour(&plain(&exr(dot(names, &values))), colour, 1e-4, warning);
    }

    let parts =
        [("depth", "Z"), ("diffuse", "R G B"), ("beauty", "B G R")].map(|(name, channels)| {
            let mut part = dot(channels, &values);
            part.attributes.layer_name = Some(name.into());
            part
        });
    let file = exr_of(parts.into(), |_| ());
    assert_colour(&plain(&file), [0.3, 0.2, 0.1], 0.0, None);
    let layer =
        |name: &str| read(&file, &ImageOptions { layer: Some(name.into()), colour_space: None });
    assert_colour(&layer("diffuse").unwrap(), [0.1, 0.2, 0.3], 0.0, None);
    assert!(layer("difuse").unwrap_err().to_string().contains("did you mean `diffuse`"));
}

#[test]
fn tags_that_programs_write_in_their_own_way_are_understood() {
    let named = |name: &str, mut part: Part| {
        part.attributes.layer_name = Some(name.into());
        part
    };
    let first = named("depth", with_id(dot("Z", &[1.0]), "lin_ap1_scene"));
    let file = exr_of(vec![first, named("rgba", dot("R G B", &IN_AP1))], |_| ());
    assert_colour(&plain(&file), ORANGE, 2e-3, None);
    let mut arnold = dot("R G B", &IN_AP1);
    arnold
        .attributes
        .other
        .insert("arnold/color_space".into(), AttributeValue::Text("ACEScg".into()));
    assert_colour(&plain(&exr(arnold)), ORANGE, 2e-3, None);

    let (level, [video, linear]) = (128.0 / 255.0, [50_994u32, 100_000].map(u32::to_be_bytes));
    assert_colour(
        &plain(&png([128; 3], &[(b"gAMA", &video)])),
        [srgb::decode(level); 3],
        1e-4,
        None,
    );
    let unspecified = png([128; 3], &[(b"cICP", &[2, 2, 0, 1]), (b"gAMA", &linear)]);
    assert_colour(&plain(&unspecified), [level; 3], 1e-4, None);
}

#[test]
fn any_data_window_keeps_its_place_in_the_display_window() {
    for trial in 0..200 {
        let mut random = Random::keyed(&[trial]);
        let mut window = || {
            let [x, y, width, height] = [(); 4].map(|()| (random.bits() % 9) as usize);
            IntegerBounds::new((x as i32 - 4, y as i32 - 4), (width + 1, height + 1))
        };
        let (data, display) = (window(), window());
        let places = |window: IntegerBounds| {
            let (Vec2(x, y), width) = (window.position, window.size.x());
            (0..window.size.area())
                .map(move |at| [x + (at % width) as i32, y + (at / width) as i32])
        };
        let level = |[x, y]: [i32; 2]| (100 * (y + 5) + x + 5) as f32;
        let mut part =
            part([data.size.x(), data.size.y()], vec![("Y", places(data).map(level).collect())]);
        part.attributes.layer_position = data.position;
        if trial % 2 == 0 {
            part.encoding.blocks = exr::prelude::Blocks::Tiles(Vec2(4, 4));
        }
        let found = plain(&exr_of(vec![part], |it| it.display_window = display));
        let expected =
            places(display).map(|at| places(data).find(|it| *it == at).map_or(0.0, level));
        let expected: Vec<Vec3> = expected.map(Vec3::splat).collect();
        assert_eq!((found.bitmap.width, &found.bitmap.pixels), (display.size.x(), &expected));
        assert_eq!(found.warnings.is_empty(), expected.iter().any(|it| *it != Vec3::ZERO));
    }
}

#[test]
fn an_hdr_s_header_is_applied() {
    let file = |header: &str| plain(&hdr(header, "-Y 1 +X 1", &[[128, 128, 128, 129]]));
    for (header, colour) in [
        ("#?RGBE\r\nFORMAT=32-bit_rle_rgbe\r", [1.0; 3]),
        ("#?RADIANCE\nEXPOSURE=2\nEXPOSURE= 4e0\n\tEXPOSURE=9", [0.125; 3]),
        ("#?RADIANCE\nCOLORCORR=1 2 4", [1.0, 0.5, 0.25]),
        ("#?RADIANCE\nGAMMA=1\nEXPOSURE=0\nPRIMARIES=0 0 0 0 0 0 0 0", [1.0; 3]),
    ] {
        assert_colour(&file(header), colour, 0.0, None);
    }
    let header = "#?RADIANCE\nPIXASPECT=0.5\nPRIMARIES=.713 .293 .165 .83 .128 .044 .32168 .33767";
    let found = plain(&hdr(header, "-Y 1 +X 1", &[[134, 38, 11, 128]]));
    assert_colour(&found, ORANGE, 0.006, None);
    assert_eq!(found.bitmap.aspect(), 2.0);
    assert_colour(&file("#?RADIANCE\nEXPOSURE=-1"), [1.0; 3], 0.0, Some("EXPOSURE=-1"));
}

#[test]
fn a_few_bad_pixels_are_filled_in_and_many_are_refused() {
    let mut levels = vec![1.0, f32::NAN, 3.0, f32::INFINITY, 7.0, -1.0, 0.0, 0.0];
    let found = plain(&exr(part([8, 1], vec![("Y", levels.clone())])));
    assert_colour(&found, [1.0; 3], 0.0, Some("2 of its 8 pixels, first at (1, 0)"));
    let repaired: Vec<f32> = found.bitmap.pixels.iter().map(|pixel| pixel.y).collect();
    assert_eq!(repaired, [1.0, 2.0, 3.0, 7.0, 7.0, 0.0, 0.0, 0.0]);
    levels.fill(f32::NAN);
    let refusal = read(&exr(part([8, 1], vec![("Y", levels)])), &ImageOptions::default());
    assert!(refusal.unwrap_err().to_string().contains("8 of its 8"));
}

#[test]
fn cut_and_damaged_files_are_bad_input_or_sound() {
    let tagged = [
        jpeg([9; 3], &ColorProfile::new_display_p3()),
        with_primaries(dot("R G B", &IN_AP0), Primaries::ACES_AP0),
        hdr("#?RGBE\nEXPOSURE=1e-9\nPIXASPECT=2", "+X 1 -Y 1", &[[200; 4]]),
    ];
    for file in files() {
        assert!(
            read(&file[..file.len() / 2], &ImageOptions::default()).unwrap_err().is_bad_input()
        );
    }
    for file in files().into_iter().chain(tagged) {
        for trial in 0..150 {
            let (mut bytes, mut random) = (file.clone(), Random::keyed(&[trial]));
            bytes[random.bits() as usize % file.len()] = random.bits() as u8;
            match read(&bytes, &ImageOptions::default()) {
                Ok(found) => assert!(found.bitmap.pixels.iter().all(|pixel| pixel.is_finite())),
                Err(error) => assert!(error.is_bad_input() && error.to_string().contains("help:")),
            }
        }
    }
}
