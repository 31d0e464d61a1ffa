//! Other programs' pictures as plates, textures and environments, and the header of our EXR.

use exr::meta::MetaData;
use exr::prelude::AttributeValue;
use glam::{Mat4, Vec3};
use image::RgbImage;
use serde_json::json;

use crate::workspace::{Workspace, fixture};

/// With the files of a folder of `tests/fixtures/readers`.
pub fn case(name: &str) -> Workspace {
    let (workspace, root) = (Workspace::new(), env!("CARGO_MANIFEST_DIR"));
    for entry in std::fs::read_dir(format!("{root}/tests/fixtures/readers/{name}")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        workspace.write(&file, fixture(&format!("readers/{name}/{file}")));
    }
    workspace
}

/// Runs a scene that must give no warning, and returns its first picture.
#[track_caller]
fn shown(workspace: &Workspace, scene: &str, edits: &str) -> RgbImage {
    let outcome = workspace.succeed(format!("run {scene}.toml -o out/{scene} {edits}").trim());
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let png = workspace.read(&format!("out/{scene}/png/{scene}.0001.png"));
    image::load_from_memory(&png).unwrap().into_rgb8()
}

#[test]
fn windows_pixel_aspect_and_orientation_leave_the_square_in_its_place() {
    let square: Vec<_> = (8..16).flat_map(|y| (8..16).map(move |x| (x, y))).collect();
    for (name, scenes) in [
        ("exr-windows", &["full", "overscan", "cropped", "anamorphic"][..]),
        ("jpeg-orientation", &["upright", "upside-down", "sideways"]),
    ] {
        let workspace = case(name);
        for scene in scenes {
            let picture = shown(&workspace, scene, "");
            let white = picture.enumerate_pixels().filter(|pixel| pixel.2[1] > 188);
            assert_eq!(white.map(|(x, y, _)| (x, y)).collect::<Vec<_>>(), square, "{scene}");
        }
    }
}

#[test]
fn our_own_acescg_frame_keeps_its_colour_as_a_plate_and_as_an_environment() {
    let workspace = case("exr-primaries");
    for scene in ["first", "plate", "env"] {
        assert_eq!(shown(&workspace, scene, "")[(30, 5)].0, [231, 89, 39], "{scene}");
    }
    let picture = &workspace.inspect("out/first/exr/first.0001.exr")["picture"];
    assert_eq!(picture["colour_space"], "lin_ap1_scene");
}

#[test]
fn grey_layered_and_rgbe_files_load_and_an_infinite_pixel_is_repaired() {
    let workspace = case("exr-kinds");
    for (scene, codes) in
        [("grey", [188; 3]), ("layered", [188, 137, 89]), ("rgbe", [188, 137, 99])]
    {
        assert!(shown(&workspace, scene, "").pixels().all(|pixel| pixel.0 == codes), "{scene}");
    }
    let warning = ["develop.plate: infinite.exr: it holds NaN or infinity in 1 of"];
    workspace.run("run infinite.toml -o mended").expect(0, &warning);
    assert_eq!(
        workspace.read("mended/png/infinite.0001.png"),
        workspace.read("out/layered/png/layered.0001.png")
    );
    workspace
        .run("check grey.toml --set environment.file='infinite.exr'")
        .expect(0, &["environment.file: infinite.exr"]);
    workspace
        .run("check layered.toml --set develop.plate_layer='Combined'")
        .expect(2, &["ViewLayer.Combined"]);
}

#[test]
fn a_sequence_of_plates_gives_one_warning_and_a_hint_at_its_padding() {
    let workspace = case("exr-kinds");
    (1..=3).for_each(|n| workspace.write(&format!("p{n}.exr"), workspace.read("infinite.exr")));
    let check = "check infinite.toml --set time.frames=3 --set develop.plate=";
    let outcome = workspace.run(&format!("{check}'p#.exr'")).expect(0, &["p1.exr (and 2 more)"]);
    assert_eq!(outcome.stderr.matches("NaN").count(), 1);
    workspace.run(&format!("{check}'p####.exr'")).expect(2, &["p0001.exr", "write \"p#.exr\""]);
}

#[test]
fn a_png_s_gamma_counts_and_a_key_does_for_an_untagged_file() {
    let workspace = case("png-gamma");
    assert_eq!(shown(&workspace, "linear", "")[(9, 9)].0, [118; 3]);
    assert_eq!(workspace.inspect("linear.png")["picture"]["colour_space"], "linear Rec.709");

    RgbImage::from_pixel(2, 2, [46; 3].into()).save(workspace.path("raw.png")).unwrap();
    let plate = "--set develop.plate='raw.png' --set develop.plate_colour_space='linear'";
    assert_eq!(shown(&workspace, "linear", plate)[(9, 9)].0, [118; 3]);
    let image = "{ file = 'raw.png', colour_space = 'linear' }";
    let rest = "camera.position = [0, -1, 5]\ndevelop.view = 'srgb'\nrender = { size = [4, 4], samples = 64 }";
    workspace.write("around.toml", format!("environment = {image}\n{rest}"));
    workspace.write(
        "floor.toml",
        format!("sky.radiance = 1\nground.material.diffuse.albedo.image = {image}\n{rest}"),
    );
    for scene in ["around", "floor"] {
        assert!(shown(&workspace, scene, "")[(1, 1)][1].abs_diff(118) <= 1, "{scene}");
        let exported = workspace.mean(&format!("out/{scene}/assets/raw.exr"), "G");
        assert!((exported - 46.0 / 255.0).abs() < 1e-4);
    }
    assert!(workspace.text("out/floor/stage.usda").contains("sourceColorSpace = \"raw\""));
}

#[test]
fn the_stage_gets_a_picture_as_the_renderer_read_it() {
    let workspace = case("jpeg-orientation");
    let export = |file: &str| {
        workspace
            .succeed(&format!("export still.toml -o {file}.out --set environment.file='{file}'"));
    };
    ["upright.jpg", "sideways.jpg"].into_iter().for_each(export);
    assert_eq!(workspace.read("upright.jpg.out/assets/upright.jpg"), workspace.read("upright.jpg"));
    assert_eq!(
        workspace.inspect("sideways.jpg.out/assets/sideways.exr")["parts"][0]["size"],
        json!([64, 32])
    );
}

#[test]
fn the_stage_has_a_texture_s_colour_space_a_volume_s_extent_and_the_catcher() {
    let workspace = case("usd-stage");
    workspace.succeed("run scene.toml -o out");
    let (stage, script) = (workspace.text("out/stage.usda"), workspace.text("out/blender.py"));
    assert!(stage.contains("token inputs:sourceColorSpace = \"sRGB\""));
    assert!(script.contains("\"matte\":\"catcher\""));

    let gas = stage.split_once("def Volume \"gas\"").unwrap().1;
    let last = gas.split_once("float3[] extent").unwrap().1.split_once('}').unwrap().0;
    let words = last.rsplit_once('[').unwrap().1.split(['(', ')', ',', ' ', ']']);
    let extent: Vec<f64> = words.filter_map(|word| word.parse().ok()).collect();
    let density = &workspace.inspect("out/cache/gas.0002.vdb")["grids"][0];
    for (axis, end) in (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]) {
        let voxel = density["bbox"][end][axis].as_f64().unwrap() + end as f64 - 0.5;
        let face = density["origin"][axis].as_f64().unwrap() + 0.1 * voxel;
        let margin = (extent[3 * end + axis] - face) * (2.0 * end as f64 - 1.0);
        assert!((-1e-5..1.0).contains(&margin), "{extent:?} and {density}");
    }
}

#[test]
fn the_exr_has_the_frame_rate_and_a_camera_that_finds_what_the_picture_shows() {
    let workspace = Workspace::new();
    workspace.write(
        "a.toml",
        "time.fps = 23.976\nrender = { size = [48, 32], samples = 16 }\ndevelop.view = 'srgb'
         object.dot = { shape.sphere.radius = 0.08, position = [0.9, 0.5, 0.6], material.emitter.radiance = 1 }
         camera = { position = [1, -4, 1], focal_length = 50, shutter = 180 }",
    );
    for edits in ["--set camera.orthographic=4", "--set camera.f_stop=16"] {
        let picture = shown(&workspace, "a", edits);
        let header = MetaData::read_from_file(workspace.path("out/a/exr/a.0001.exr"), true);
        let found = &header.unwrap().headers[0].own_attributes;
        assert_eq!(found.frames_per_second, Some((24_000, 1001)));
        let [to_camera, to_ndc] = [found.world_to_camera, found.world_to_normalized_device]
            .map(|matrix| Mat4::from_cols_array(&matrix.unwrap()));
        assert!(to_camera.transform_point3(Vec3::ZERO).abs_diff_eq(Vec3::Z * 18f32.sqrt(), 1e-5));
        let place = to_ndc.project_point3(Vec3::new(0.9, 0.5, 0.6));
        assert!(picture[((place.x * 48.0) as u32, (place.y * 32.0) as u32)][1] > 128, "{place}");
        if edits.contains("f_stop") {
            assert_eq!(
                found.other[&exr::prelude::Text::from("nominalFocalLength")],
                AttributeValue::F32(50.0)
            );
            assert_eq!((found.aperture, found.exposure), (Some(16.0), Some((0.5 / 23.976) as f32)));
        }
    }
}
