//! Scene text, good and bad: what it means, and what its errors say.

use std::path::Path;

use super::render::Method;
use super::{Quality, Scene, picture_check};
use crate::error::Result;
use crate::math::random::Random;

const SCENE: &str = r#"format = 1
[time]
frames = 4
[gas]
voxel_size = 0.125
bounds = { min = [-2, -3, 0], max = [2, 3, 5] }
[source.ball]
shape.sphere = { radius = 0.25 }
position = { keys = [[0, [0, 0, 1]], [1, [1, 0, 1]]] }
hold = { density = 1.0, temperature = 400 }
[camera]
position = [0, -5, 1]
[sun]
irradiance = [4, 4, 3]
[render]
method = "path"
size = [641, 480]
samples = 256
"#;

fn parse(text: &str, edits: &[&str]) -> Result<Scene> {
    let edits: Vec<String> = edits.iter().map(ToString::to_string).collect();
    let scene = Scene::parse(Path::new("a.toml"), text, &edits)?;
    if let Some(picture) = &scene.picture {
        picture_check::validate(picture, &scene.time, &scene.document)?;
    }
    Ok(scene)
}

fn meaning(scene: &Scene) -> String {
    format!("{:?}", (&scene.time, &scene.simulation, &scene.picture, &scene.develop))
}

#[track_caller]
fn assert_refused(outcome: Result<Scene>, place: &str, advice: &str) {
    let error = outcome.err().unwrap_or_else(|| panic!("{place} was accepted"));
    let message = error.to_string();
    let help = message.split_once("\n  help: ").map_or("", |(_, help)| help);
    assert!(
        error.is_bad_input() && message.starts_with(place) && help.contains(advice),
        "{message}"
    );
}

#[test]
fn each_kind_of_mistake_gets_its_line_its_key_and_a_fix() {
    for (right, wrong, place, advice) in [
        ("voxel_size", "voxelsize", "5: gas.voxelsize: unknown key", "did you mean `voxel_size`"),
        ("[camera]", "[Camera]", "11: Camera: unknown key", "did you mean `camera`"),
        ("density", "densty", "10: source.ball.hold.densty: unknown", "did you mean `density`"),
        ("shape.sphere", "shape.spere", "8: source.ball.shape", "did you mean `sphere`"),
        ("radius", "raduis", "8: source.ball.shape.sphere", "did you mean `radius`"),
        ("\"path\"", "\"pth\"", "16: render.method: unknown choice", "did you mean `path`"),
        ("\"path\"", "path", "16:", "quotes"),
        ("\"path\"", "3", "16: render.method", "method = \"path\""),
        ("0.125", "\"12 cm\"", "5: gas.voxel_size: the text \"12 cm\" does not belong", "a number"),
        (
            "0.125",
            "{ keys = [[0, 1], [1, 2]] }",
            "5: gas.voxel_size: `gas.voxel_size` cannot be animated",
            "◆",
        ),
        (
            "[sun]",
            "[air]\ngravity.keys = [[0, 1]]\n[sun]",
            "14: air.gravity: `air.gravity` cannot be animated",
            "a number",
        ),
        ("[0, -5, 1]", "[0, -5]", "12: camera.position: this list has 2 items", "three numbers"),
        ("voxel_size", "resolution", "5: gas.resolution: unknown key", "here that is `voxel_size`"),
        ("voxel_size", "swirl", "5: gas.swirl: unknown key", "there is force.NAME.vortex"),
        ("samples", "tint", "18: render.tint: unknown key", "there is gas.look.tint"),
        ("frames = 4", "frames = [1001, 1012]", "3: time.frames", "first = 1001"),
        (
            "[sun]",
            "[force.a]\nvortex = 3\n[sun]",
            "14: force.a.vortex: this takes a table",
            "radius, rate, speed",
        ),
        (
            "[sun]",
            "[force.a]\ncurve = [[0, 0, 0], [1, 0, 0]]\n[sun]",
            "14: force.a.curve: this takes a table",
            "points",
        ),
        ("voxel_size", "velocity_scale", "5: gas.velocity_scale: unknown key", "the choices are"),
        (
            "voxel_size",
            "turbulence_scale",
            "5: gas.turbulence_scale: unknown key",
            "the choices are",
        ),
        (
            "hold = { density = 1.0, temperature = 400 }",
            "density = 1",
            "10: source.ball.density: unknown key",
            "there is source.NAME.hold.density",
        ),
        ("\"path\"", r#""C:\smoke""#, "16:", "single quotes"),
        ("0.125", "0,125", "5:", "a point for decimals"),
        ("0.125", "nan", "5: gas.voxel_size: nan", "finite"),
        ("[0, -5, 1]", "[0, -inf, 1]", "12: camera.position: -inf", "finite"),
        ("[0, -5, 1]", "[0, -5]", "12: camera.position", "three numbers"),
        ("[0, -5, 1]", "[0, -5, 1, 1]", "12: camera.position", "three numbers"),
        ("[0, -5, 1]", "5", "12: camera.position", "three numbers"),
        ("[0, -5, 1]", "[0, 0, 0]", "12: camera.position", "look_at"),
        ("[4, 4, 3]", "[4, 4, 3, 1]", "14: sun.irradiance", "three numbers"),
        ("[4, 4, 3]", "[4, -4, 3]", "14: sun.irradiance: -4", "0 or more"),
        ("0.125", "-0.125", "5: gas.voxel_size: -0.125", "above 0"),
        ("0.25", "-0.25", "8: source.ball.shape.sphere.radius: -0.25", "above 0"),
        ("641", "-641", "17: render.size: -641", "from 1 to"),
        ("[641, 480]", "[641, 480, 3]", "17: render.size", "two numbers"),
        ("[2, 3, 5]", "[2, 3, 5, 7]", "6: gas.bounds.max", "three numbers"),
        ("[1, [1, 0, 1]]", "[1, [1, 0, 1], 2]", "9: source.ball.position.keys", "a pair"),
        ("frames = 4", "frames = 4.5", "3: time.frames: 4.5", "whole number"),
        ("[1, [1, 0, 1]]", "[0, [1, 0, 1]]", "9: source.ball.position", "rising time"),
        ("position = [0, -5, 1]", "", "11: camera: `position` is missing", "add position"),
        ("format = 1", "format = 2", "1: format: 2", "later Flashpot"),
        ("[source.ball]", "[source]\nstart = 1", "7: source", "[source.main]"),
        (
            "shape.sphere = { radius = 0.25 }",
            "shape = 'sphere'",
            "8: source.ball.shape",
            "radius = 1",
        ),
        ("[4, 4, 3]", "[[0, 4], [1, 3]]", "14: sun.irradiance", "keys = "),
        ("[sun]", "[air]\ntemperature = 20\n[sun]", "14: air.temperature", "293.15"),
        ("[sun]", "[air]\npressure = 1013\n[sun]", "14: air.pressure", "101300"),
        ("[sun]", "[time]", "13: duplicate key", "once"),
        ("[source.ball]", "[[source]]", "7: source", "a table"),
        ("irradiance = [4, 4, 3]", "toward = [0, 0, 0]", "14: sun.toward", "overhead"),
        ("samples = 256", "noise = 0", "18: render.noise: 0 is out of range", "0.0001"),
    ] {
        assert!(SCENE.contains(right));
        assert_refused(
            parse(&SCENE.replacen(right, wrong, 1), &[]),
            &format!("a.toml:{place}"),
            advice,
        );
    }
}

#[test]
fn an_edit_means_what_the_same_change_to_the_text_means() {
    for (edits, before, after) in [
        (&["gas.voxel_size=0.25"][..], "0.125", "0.25"),
        (&["gas.voxel_size=0.5", " gas . voxel_size = 0.25 "], "0.125", "0.25"),
        (&["source.ball.hold.density=2"], "density = 1.0", "density = 2"),
        (&["source.ball.shape.sphere.radius=1"], "0.25", "1"),
        (&["source.ball.hold={density=2}"], "density = 1.0, temperature = 400", "density = 2"),
        (
            &["source.ball.shape={box={size=[1,1,1]}}"],
            "sphere = { radius = 0.25 }",
            "box.size = [1, 1, 1]",
        ),
        (&["render.method=\"march\""], "path", "march"),
        (&["sky.radiance=0.5", "seed=7"], "format = 1", "seed = 7\nsky.radiance = 0.5"),
        (&["ground={}"], "[sun]", "[ground]\n[sun]"),
    ] {
        let edited = meaning(&parse(SCENE, edits).unwrap());
        assert_eq!(edited, meaning(&parse(&SCENE.replacen(before, after, 1), &[]).unwrap()));
        assert_ne!(edited, meaning(&parse(SCENE, &[]).unwrap()));
    }
}

#[test]
fn an_edit_reaches_a_table_whose_name_has_an_equals_sign() {
    let text = SCENE.replace("source.ball", "source.\"t=0\"");
    let edited = parse(&text, &["source.\"t=0\".hold.density=2"]).unwrap();
    assert_eq!(meaning(&edited), meaning(&parse(&text.replace("1.0", "2"), &[]).unwrap()));
}

#[test]
fn a_bad_edit_is_blamed_rather_than_the_file() {
    for (edit, advice) in [
        ("gas.voxelsize=1", "did you mean `voxel_size`"),
        ("gas.voxel_size=-1", "above 0"),
        ("gas.voxel_size=nan", "finite"),
        ("gas.voxel_size=", "key.path=VALUE"),
        ("gas.voxel_size", "key.path=VALUE"),
        ("", "key.path=VALUE"),
        ("render.method=march", "quotes"),
        ("render.layers=['deep']", "depth"),
        ("source.bal.hold.density=1", "add shape"),
        ("time.frames.count=1", "a number"),
    ] {
        let outcome = parse(SCENE, &["seed=1", edit, "time.fps=30"]);
        assert_refused(outcome, &format!("a.toml: --set {edit}:"), advice);
    }
}

#[test]
fn text_from_windows_editors_means_the_same_and_keeps_its_lines() {
    let windows = format!("\u{feff}{}", SCENE.replace('\n', " # 煙\r\n"));
    assert_eq!(meaning(&parse(&windows, &[]).unwrap()), meaning(&parse(SCENE, &[]).unwrap()));
    assert_refused(
        parse(&windows.replace("0.125", "0"), &[]),
        "a.toml:5: gas.voxel_size",
        "above 0",
    );
}

#[test]
fn mutated_scenes_are_accepted_or_refused_with_a_place_and_a_fix() {
    let pieces = [
        "", "-", "0", "1e999", "nan", "\"", "[", "]", "{", "}", "=", ".", ",", "\n", "é", "[]",
        "{}", "true",
    ];
    let mut accepted = 0;
    for trial in 0..5000 {
        let mut random = Random::keyed(&[trial]);
        let mut pick = |count: usize| random.bits() as usize % count;
        let mut text = SCENE.to_owned();
        let start = pick(text.len() - 8);
        text.replace_range(start..start + pick(8), pieces[pick(pieces.len())]);
        match parse(&text, &[]) {
            Ok(_) => accepted += 1,
            refusal => assert_refused(refusal, "a.toml:", " "),
        }
    }
    assert!((50..2500).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn frames_show_the_time_at_their_end() {
    let edits = ["time={first=1001, frames=3, fps=25, start=2, speed=0.5}"];
    let time = parse(SCENE, &edits).unwrap().time;
    let times: Vec<_> = time.frames().map(|frame| (frame, time.of_frame(frame))).collect();
    assert_eq!(times, [(1001, 2.02), (1002, 2.04), (1003, 2.06)]);
}

fn at_quality(quality: Quality, edits: &[&str]) -> (f64, [u32; 2], Method, Option<u32>) {
    let mut scene = parse(SCENE, edits).unwrap();
    quality.apply(&mut scene).unwrap();
    let (gas, render) = (scene.simulation.unwrap().gas.unwrap().gas, scene.picture.unwrap().render);
    (
        gas.voxel_size,
        render.size.map(|size| size.0),
        render.method,
        render.samples.map(|count| count.0),
    )
}

#[test]
fn lower_qualities_coarsen_voxels_and_pixels_together() {
    assert_eq!(at_quality(Quality::Final, &[]), (0.125, [641, 480], Method::Path, Some(256)));
    assert_eq!(at_quality(Quality::Preview, &[]), (0.25, [321, 240], Method::Path, Some(256)));
    assert_eq!(at_quality(Quality::Draft, &[]), (0.5, [161, 120], Method::March, None));
}

#[test]
fn periodic_axes_keep_whole_blocks() {
    // The box is 4 by 6 by 5 blocks.
    for (axes, factor) in
        [("'x'", 4.0), ("'y'", 3.0), ("'z'", 2.5), ("'x','y'", 2.0), ("'x','z'", 1.0)]
    {
        let (voxel_size, ..) = at_quality(Quality::Draft, &[&format!("gas.periodic=[{axes}]")]);
        assert_eq!(voxel_size, 0.125 * factor, "{axes}");
    }
}
