//! The light of bursts in the picture, against that of lamps that shine steadily.

use crate::workspace::Workspace;

const ROOM: &str = "
[object.room]
shape.box.size = [4, 4, 3]
hollow = true
material.diffuse.albedo = [0.6, 0.5, 0.3]
[camera]
position = [0, -1.9, 0]
look_at = [0, 0, 0]
fov = 80
shutter = 360
[render]
size = [24, 18]
samples = 16
bounces = 3
[export]
stage = false
[develop]
movie = false
";
const LAMP: &str = "[light.a]\nposition = [0.5, 0.5, 0.5]\nintensity = 2\n";
/// Its light has died away within ten frames.
const FLASH: &str = "[time]\nfps = 10\nframes = 10
[burst.a]\nposition = [0.5, 0.5, 0.5]\nphotons = 1\nspeed = 20\nstart = 0.05
look = { energy = 2, brightness = 0 }\n";

/// The mean red of each frame.
fn frames(scene: &str, edits: &str) -> Vec<f64> {
    let workspace = Workspace::new();
    workspace.write("a.toml", scene);
    workspace.succeed(format!("run a.toml -o out {edits}").trim_end());
    let names = workspace.names("out/exr");
    names.iter().map(|name| workspace.mean(&format!("out/exr/{name}"), "R")).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    println!("{:.4}", found / expected);
    assert!(expected > 0.0 && (found / expected - 1.0).abs() < tolerance, "{found} for {expected}");
}

#[test]
fn a_flash_summed_over_time_is_the_steady_picture_of_the_same_lamp() {
    let glass = "[object.b]\nshape.sphere.radius = 0.6\nposition = [-0.5, 0, 0]
material.glass.absorption = 0.5\n";
    let fog = "[gas]\nvoxel_size = 0.25\nlook.albedo = 0.8
[source.a]\nshape.box.size = [3, 3, 2]\nhold.density = 0.5\nunevenness = 0\n";
    let mut seen: Vec<f64> = Vec::new();
    for (things, edits) in
        [("", ""), (glass, "--set burst.a.duration=0.13"), (fog, "--set render.samples=48")]
    {
        let steady =
            frames(&format!("{ROOM}{LAMP}{things}"), "--frames 1 --set render.samples=256");
        let flash = frames(&format!("{ROOM}{FLASH}{things}"), edits);
        assert_near(flash.iter().sum::<f64>() / 10.0, steady[0], 0.05);
        assert!(seen.iter().all(|other| (other / steady[0] - 1.0).abs() > 0.01), "{things} shows");
        seen.push(steady[0]);
    }
}

#[test]
fn a_long_pulse_is_that_lamp_by_any_method_and_whether_or_not_things_move() {
    let steady = frames(&format!("{ROOM}{LAMP}"), "--set render.samples=256")[0];
    let long = "--frames 10 --set burst.a.duration=4 --set burst.a.look.energy=8";
    let speck = "--set object.b={shape.sphere.radius=0.01,position.keys=[[0,[0,1,0]],[2,[1,1,0]]]}";
    for edit in ["--set camera.shutter=0", "--set render.method='march'", speck] {
        assert_near(frames(&format!("{ROOM}{FLASH}"), &format!("{long} {edit}"))[0], steady, 0.05);
    }
}

/// A narrow beam along x, and a camera that sees only where it would land after a mirror at 45°.
const BENCH: &str = "
[time]
fps = 10
frames = 5
[burst.a]
position = [-2, 0, 0]
spread = 2
speed = 10
photons = 100
look.brightness = 0
[object.mirror]
shape.box.size = [0.001, 0.6, 0.6]
rotation = [0, 0, -45]
material.mirror = {}
[object.wall]
shape.box.size = [1, 0.2, 1]
position = [0, 2.1, 0]
[camera]
position = [0.4, 1, 0]
look_at = [0, 2, 0]
shutter = 360
[render]
size = [16, 16]
samples = 4
bounces = 2
";

#[test]
fn light_lands_on_time_and_meets_a_mirror_where_that_was_when_it_passed() {
    let still = frames(BENCH, "");
    assert!(still[3] > 0.0 && still.iter().sum::<f64>() == still[3], "{still:?}");
    // The light passes at 0.2 s and lands at 0.4 s.
    for (keys, share) in
        [("[[0.25,[0,0,0]],[0.3,[0,0,5]]]", 1.0), ("[[0.25,[0,0,5]],[0.3,[0,0,0]]]", 0.0)]
    {
        let moving = frames(BENCH, &format!("--frames 4 --set object.mirror.position.keys={keys}"));
        assert!((moving[0] / still[3] - share).abs() < 0.02, "{moving:?} {still:?}");
    }
}

#[test]
fn a_shadow_is_that_of_what_was_in_the_way_when_the_light_passed() {
    // A wide cone lights the wall at 0.4 s, and passes the screen at 0.1 s.
    let lit = |keys: &str| {
        let burst = "--set burst.a.position=[0,-2,0] --set burst.a.direction=[0,1,0] --set burst.a.spread=30";
        let screen =
            format!("--set object.mirror={{shape.box.size=[2,0.01,2],position.keys={keys}}}");
        frames(BENCH, &format!("--frames 4 {burst} {screen}"))[0]
    };
    let open = lit("[[0,[0,-1,5]]]");
    assert_near(lit("[[0.2,[0,-1,5]],[0.3,[0,-1,0]]]"), open, 0.01);
    assert!(lit("[[0.2,[0,-1,0]],[0.3,[0,-1,5]]]") < 0.01 * open);
}

#[test]
fn a_spinning_or_retimed_object_does_not_shadow_itself() {
    let scene = "time.frames = 96\nobject.a.shape.sphere.radius = 0.6\nexport.stage = false
burst.a = { position = [0, -2, 0], photons = 1, speed = 1000, duration = 9, look.brightness = 0 }
camera = { position = [0, -3, 0], look_at = [0, 0, 0] }\nrender = { size = [16, 16], samples = 4, bounces = 1 }";
    let still = frames(scene, "--frames 90")[0];
    for edits in [
        "--set object.a.rotation.keys=[[0,[0,0,0]],[4,[0,0,1440]]]",
        "--set retime.speed=0.5 --set object.a.position.keys=[[0,[0,-0.03,0]],[3.75,[0,0,0]]]",
    ] {
        assert_near(frames(scene, &format!("--frames 90 {edits}"))[0], still, 0.03);
    }
}

#[test]
fn glowing_photons_show_in_a_mirror_and_through_glass() {
    let scene = "[burst.a]\nphotons = 2000\nradius = 0.005\nfade = 1e9\nspeed = 5\nlook.energy = 0
[camera]\nposition = [0, -10, 0]\nlook_at = [0, 0, 0]\nfov = 10\n[render]\nsize = [40, 40]\nsamples = 16";
    let direct = frames(scene, "")[0];
    // The image is as far away as the photons were.
    let mirror = "--set camera.position=[0,-2,0] --set camera.look_at=[0,-6,0]
--set object.m={shape.box.size=[9,0.2,9],position=[0,-6.1,0],material.mirror.albedo=0.5}";
    assert_near(frames(scene, &mirror.replace('\n', " "))[0], 0.5 * direct, 0.05);
    // A pane passes (1 − R) / (1 + R), with R = 0.04, and absorbs half.
    let pane = "--set object.g={shape.box.size=[9,0.01,9],position=[0,-6,0],material.glass.absorption=69.3}";
    assert_near(frames(scene, pane)[0], 0.5 * 0.923 * direct, 0.05);
}
