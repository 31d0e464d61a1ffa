//! Coloured flames and smokes, as the renderer draws them.

use exr::prelude::read_all_flat_layers_from_file;
use glam::DVec3;

use crate::pictures::case;
use crate::workspace::{Workspace, fixture};

/// Edits of a scene, whose own `samples` are for paths.
const PATH: &str = "render.method='path'";
const MARCH: &str = "render.method='march' render.samples=1";
const METHODS: [&str; 3] = [PATH, "render.method='photon'", MARCH];
const GREEN: DVec3 = DVec3::new(0.1, 1.0, 0.2);
const BLUE: DVec3 = DVec3::new(0.05, 0.2, 1.0);
const RED: DVec3 = DVec3::new(0.9, 0.1, 0.05);

/// A small fire on grey ground, with no other light.
const FIRE: &str = "time = { fps = 2, frames = 1 }
gas.voxel_size = 0.04
fire = { fuel = 'wood', soot = 0.25 }
source.wood = { shape.sphere.radius = 0.14, position = [0, 0, 0.16], emit.fuel = 0.004 }
ground.material.diffuse.albedo = 0.3
camera = { position = [0, -2.2, 0.9], look_at = [0, 0, 0.35], shutter = 0 }
render = { size = [32, 24], samples = 64, layers = ['emission', 'scatter', 'surfaces'] }
export.stage = false
develop.movie = false
";

/// Red smoke, white smoke and a sooty fire, from left to right, each in a third of the picture.
const SMOKES: &str = "time = { fps = 4, frames = 1 }
gas = { voxel_size = 0.05, look.emission = 0, look.blue = 0 }
fire = { fuel = 'wood', soot = 0.5 }
camera = { position = [0, -6, 0.1], look_at = [0, 0, 0.1], fov = 20 }
sun.toward = [0.2, -1, 0.5]
sky.radiance = 0.2
render = { size = [36, 18], samples = 64, transparent = true, layers = ['albedo'] }
export.stage = false
develop.movie = false
[source]
red = { shape.sphere.radius = 0.18, position = [-0.7, 0, 0], hold.density = 12, colour = [0.9, 0.1, 0.05] }
white = { shape.sphere.radius = 0.18, velocity = [0, 0, 0.5], hold.density = 12, colour = 0.95 }
fire = { shape.sphere.radius = 0.1, position = [0.7, 0, -0.1], emit.fuel = 0.002 }
";

/// A still cloud of another program's, seen from the side.
const CLOUD: &str = "volume.cloud = { file = 'houdini.vdb', density_scale = 10 }
camera = { position = [0, -4, 0], look_at = [0, 0, 0], fov = 20 }
sky.radiance = 1
render = { size = [24, 24], samples = 4, transparent = true, layers = ['albedo'] }
develop.movie = false
";

fn shot(scene: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("a.toml", scene);
    workspace
}

/// A rendered frame.
struct Frame {
    width: usize,
    channels: Vec<(String, Vec<f32>)>,
}

impl Frame {
    /// Runs `a.toml` with these edits, which are split at spaces. It may warn only that it simulates again.
    #[track_caller]
    fn of(workspace: &Workspace, edits: &str) -> Self {
        let edits: String = edits.split_whitespace().map(|edit| format!(" --set {edit}")).collect();
        let outcome = workspace.succeed(&format!("run a.toml -o out{edits}"));
        let mut warnings = outcome.stderr.lines().filter(|line| line.starts_with("warning"));
        assert!(warnings.all(|line| line.contains("is moved to")), "{}", outcome.stderr);
        let image = read_all_flat_layers_from_file(workspace.path("out/exr/a.0001.exr")).unwrap();
        let layer = &image.layer_data[0];
        let channels = (layer.channel_data.list.iter())
            .map(|it| (it.name.to_string(), it.sample_data.values_as_f32().collect()));
        Self { width: layer.size.0, channels: channels.collect() }
    }

    fn channel(&self, name: &str) -> &[f32] {
        &self.channels.iter().find(|channel| channel.0 == name).unwrap().1
    }

    /// `layer` is empty or ends in a dot.
    fn pixels(&self, layer: &str) -> Vec<DVec3> {
        let rgb = ["R", "G", "B"].map(|letter| self.channel(&format!("{layer}{letter}")));
        (0..rgb[0].len()).map(|at| rgb.map(|all| f64::from(all[at])).into()).collect()
    }

    fn sum(&self, layer: &str) -> DVec3 {
        self.pixels(layer).iter().sum()
    }

    /// A layer over alpha, in one of so many columns.
    fn unpremultiplied(&self, layer: &str, column: usize, columns: usize) -> DVec3 {
        let pixels = self.pixels(layer).into_iter().zip(self.channel("A")).enumerate();
        let within = pixels.filter(|(at, _)| at % self.width * columns / self.width == column);
        let sums = within.map(|(_, (colour, &alpha))| colour.extend(alpha.into()));
        let sums: glam::DVec4 = sums.sum();
        sums.truncate() / sums.w
    }
}

fn luminance(colour: DVec3) -> f64 {
    colour.dot(DVec3::new(0.212_639, 0.715_169, 0.072_192))
}

/// Scaled so that its greatest channel is 1.
fn hue(colour: DVec3) -> DVec3 {
    colour / colour.max_element()
}

fn list(colour: DVec3) -> String {
    format!("[{},{},{}]", colour.x, colour.y, colour.z)
}

#[track_caller]
fn assert_near(what: &str, found: DVec3, due: DVec3, tolerance: f64) {
    let text = format!("{what}: {:.4?}, and {:.4?} is due", found.to_array(), due.to_array());
    println!("{text}");
    assert!(found.abs_diff_eq(due, tolerance), "{text}");
}

#[test]
fn green_flame_is_one_line_and_lights_the_ground_and_its_smoke_in_every_method() {
    let workspace = shot(FIRE);
    // A tint makes soot grey in extinction.
    let planck = Frame::of(&workspace, "gas.look.angstrom=0");
    assert!(hue(planck.sum("emission.")).z < 0.05);
    let cache = workspace.files("out/cache");
    for (method, tint) in METHODS.map(|method| (method, GREEN)).into_iter().chain([(PATH, BLUE)]) {
        // So small a picture has little smoke, whose light `march` needs the samples to find.
        let edits = format!("{method} render.samples=64 gas.look.tint={}", list(tint));
        let frame = Frame::of(&workspace, &edits);
        for layer in ["emission.", "scatter.", "surfaces."] {
            assert_near(&format!("{method} {layer}"), hue(frame.sum(layer)), tint, 0.005);
            // The flame is as bright as it was, and its smoke as dark.
            let ratio = luminance(frame.sum(layer)) / luminance(planck.sum(layer));
            println!("{method} {layer} has {ratio:.3} of the luminance");
            assert!((ratio - 1.0).abs() < 0.06, "{method} {layer} {ratio}");
        }
    }
    let again = "run a.toml -o out --set gas.look.tint=[1,0,1]";
    let (written, _) = workspace.rewritten("out", again);
    assert_eq!(written, ["exr/a.0001.exr", "png/a.0001.png"]);
    assert_eq!(workspace.files("out/cache"), cache);
}

#[test]
fn a_tint_is_keyed_and_blended_and_colours_a_flame_without_soot() {
    let workspace = shot(FIRE);
    let light = |edits: &str| Frame::of(&workspace, &format!("{MARCH} {edits}")).sum("emission.");
    // The frame shows half a second.
    let keyed = "gas.look.tint.keys=[[0,[0,1,0]],[1,[0,0,1]]]";
    let cyan = light(keyed);
    assert_near("keyed", hue(cyan), DVec3::new(0.0, 1.0, 1.0), 0.002);
    let [half, most] = [0.5, 0.75].map(|it| light(&format!("{keyed} gas.look.tint_strength={it}")));
    assert_near("blend", most / half.lerp(cyan, 0.5), DVec3::ONE, 0.01);
    assert!((luminance(half) / luminance(cyan) - 1.0).abs() < 0.01 && half.x > half.y);

    let [zone, green] =
        ["", "gas.look.tint=[0.1,1,0.2]"].map(|tint| light(&format!("fire.soot=0 {tint}")));
    assert_near("reaction zone", green / luminance(zone), GREEN / luminance(GREEN), 0.01);
}

#[test]
fn embers_take_the_tint() {
    let workspace = shot(
        "time = { fps = 10, frames = 1 }
        gas = { voxel_size = 0.15, look = { emission = 0, tint = [0.05, 0.2, 1] } }
        pot.main = { powder_mass = 0.02, particles = 500, embers = 50 }
        camera = { position = [0, -5, 1], look_at = [0, 0, 1] }
        sky.radiance = 0.001
        render = { size = [24, 24], samples = 1, layers = ['emission'] }",
    );
    assert_near("embers", hue(Frame::of(&workspace, "").sum("emission.")), BLUE, 0.005);
}

#[test]
fn a_ramp_follows_the_temperature_or_the_flame_in_every_method_and_in_the_emission_grid() {
    let workspace = shot(FIRE);
    for (over, [low, high]) in [("temperature", [1300.0, 1700.0]), ("flame", [0.0, 0.8])] {
        let ramp = format!(
            "gas.look.blue=0 export.emission=true gas.look.ramp={{over='{over}',keys=[[{low},[0,0,1]],[{high},[0,1,0]]]}}"
        );
        let frames = METHODS.map(|method| Frame::of(&workspace, &format!("{ramp} {method}")));
        let due = hue(frames[0].sum("emission."));
        assert!(due.x == 0.0 && due.y.min(due.z) > 0.1, "{due}");
        for (frame, method) in frames.iter().zip(METHODS) {
            for layer in ["emission.", "surfaces."] {
                let due = hue(frames[0].sum(layer));
                assert_near(&format!("{over} {method} {layer}"), hue(frame.sum(layer)), due, 0.05);
            }
        }
        let smooth = Frame::of(&workspace, &format!("{ramp} {MARCH} gas.look.detail={{}}"));
        assert_near(&format!("{over} detail"), hue(smooth.sum("emission.")), due, 0.05);
        let grids = workspace.inspect("out/cache/gas.0001.vdb")["grids"].take();
        let emission = grids.as_array().unwrap().iter().find(|grid| grid["name"] == "emission");
        let sum = serde_json::from_value::<[f64; 3]>(emission.unwrap()["sum"].clone()).unwrap();
        assert_near(&format!("{over} grid"), hue(sum.into()), due, 0.05);
    }
}

#[test]
fn an_imported_ramp_over_flame_is_that_over_the_temperature_which_the_flame_gives() {
    let workspace = shot(
        "volume.fire = { file = 'fire.vdb', preset = 'blender' }
        camera = { position = [1.4, -6, 2], look_at = [1.4, 1.4, 2] }
        render = { method = 'march', size = [24, 24] }",
    );
    workspace.write("fire.vdb", fixture("vdb/mantaflow_fire.vdb"));
    // The preset maps a flame of 0 to 1 onto 1000 to 1600 K.
    let [flame, kelvin] =
        [("flame", [0.6, 0.9]), ("temperature", [1360.0, 1540.0])].map(|(over, [low, high])| {
            let keys = format!("[[{low},[1,0,0]],[{high},[0,0,1]]]");
            Frame::of(&workspace, &format!("volume.fire.ramp={{over='{over}',keys={keys}}}"))
        });
    let due = hue(kelvin.sum(""));
    assert!(due.x.min(due.z) > 0.1, "{due}");
    assert_near("flame", hue(flame.sum("")), due, 0.01);
    // The brightest pixel is the hottest, and has more of the last colour than the whole.
    let pixels = kelvin.pixels("");
    let core = pixels.iter().max_by(|a, b| luminance(**a).total_cmp(&luminance(**b))).unwrap();
    assert!(core.z / core.x > due.z / due.x, "{core} {due}");
}

#[test]
fn bad_tints_and_ramps_are_refused_and_idle_ones_named() {
    let workspace = shot(FIRE);
    let check = |edits: &str| workspace.run(&format!("check a.toml --set gas.look.{edits}"));
    for (edit, phrase) in [
        ("tint=[0,0,0]", "black has no hue"),
        ("tint=[0,1,-1]", "-1 is out of range"),
        ("ramp={keys=[]}", "from 2 to 32 keys"),
        ("ramp={keys=[[1500,1],[1200,1]]}", "the key at 1200 follows that at 1500"),
        ("ramp={keys=[[1000,0],[1200,1]]}", "at 1000: black has no hue"),
        ("ramp={keys=[[1000,[1,-1,0]],[1200,1]]}", "at 1000 is negative"),
        ("ramp={keys=[[0,1],[1,1]]}", "add over = \"flame\""),
        ("ramp={over='flame',keys=[[1000,1],[1200,1]]}", "set over = \"temperature\""),
        ("ramp={over='heat',keys=[[0,1],[1,1]]}", "flame"),
        ("ramp={keys=[[1000,1,0,0],[1200,0,1,0]]}", "each key as a pair"),
        ("ramp=[[1000,1],[1200,1]]", "keys = "),
    ] {
        check(edit).expect(2, &["a.toml", &format!("gas.look.{}", &edit[..4]), phrase]);
    }
    let ramp = "ramp={over='flame',keys=[[0,1],[1,1]]}";
    check(&format!("{ramp} --set export.grids=['temperature']")).expect(2, &["needs `flame`"]);
    check(&format!("{ramp} --set gas.look.tint=1")).expect(0, &["gas.look.tint: this is ignored"]);
    check("tint_strength=0.5").expect(0, &["there is no tint"]);
    check("dust.tint=1").expect(0, &["gas.look.dust.tint", "`emission` is 0"]);
    workspace.run("check puff.toml --set gas.look.tint=1").expect(0, &["nothing burns"]);
    let cold = "check still.toml --set volume.cloud.tint=1";
    workspace.run(cold).expect(0, &["nothing in this volume is hot enough"]);
}

#[test]
fn two_colours_keep_their_own_beside_soot_in_every_method() {
    let workspace = shot(SMOKES);
    let frames = METHODS.map(|method| Frame::of(&workspace, method));
    let light = |frame: &Frame, column| frame.unpremultiplied("", column, 3);
    for (frame, method) in frames.iter().zip(METHODS) {
        // Soot's extinction is not grey, but that of the white smoke is.
        assert_near(&format!("{method} white"), hue(light(frame, 1)), DVec3::ONE, 0.02);
        for column in 0..3 {
            let due = light(&frames[0], column);
            let ratio = light(frame, column) / due;
            assert_near(&format!("{method} {column} over path"), ratio, DVec3::ONE, 0.06);
        }
    }
    let [red, white, soot] = [0, 1, 2].map(|column| light(&frames[0], column));
    println!("red {red:.3}, white {white:.3}, soot {soot:.3}");
    // One scattering would give the ratios of the albedos, and more give more.
    assert!(red.x / red.y > RED.x / RED.y && luminance(white) / luminance(soot) > 0.95 / 0.25);

    // The look is that of the soot alone, and simulates nothing again.
    let cache = workspace.files("out/cache");
    let frame = Frame::of(&workspace, &format!("{MARCH} gas.look.albedo=0.5 gas.look.angstrom=0"));
    assert_eq!(workspace.files("out/cache"), cache);
    for (column, due) in [RED, DVec3::splat(0.95), DVec3::splat(0.5)].into_iter().enumerate() {
        let albedo = smoke_albedo(&frame, column, 3);
        assert_near(&format!("albedo {column}"), albedo, due, 0.02);
    }
    let lacking = "check a.toml --set export.grids=['vel']";
    workspace.run(lacking).expect(2, &["export.grids", "needs `smoke_colour`"]);
}

/// The `albedo` layer where the smoke in a column is thickest, less what the sky behind it adds.
fn smoke_albedo(frame: &Frame, column: usize, columns: usize) -> DVec3 {
    let (albedo, alpha) = (frame.pixels("albedo."), frame.channel("A"));
    let within = (0..alpha.len()).filter(|at| at % frame.width * columns / frame.width == column);
    let at = within.max_by(|&a, &b| alpha[a].total_cmp(&alpha[b])).unwrap();
    (albedo[at] - albedo[0] * f64::from(1.0 - alpha[at])) / f64::from(alpha[at])
}

#[test]
fn two_smokes_in_one_place_are_drawn_as_one_of_their_mean_colour_with_no_fringe() {
    let scene = |sources: &str| {
        shot(&format!(
            "time = {{ fps = 4, frames = 1 }}
            gas = {{ voxel_size = 0.05, look.emission = 0 }}
            camera = {{ position = [0, -3, 0.2], look_at = [0, 0, 0.2], fov = 20 }}
            sun = {{}}
            render = {{ size = [24, 24], samples = 4, bounces = 1, method = 'march', layers = ['emission', 'scatter'] }}
            export.stage = false
            {sources}"
        ))
    };
    let source = |name: &str, keys: &str| {
        format!(
            "source.{name} = {{ shape.sphere.radius = 0.15, velocity = [0, 0, 1], hold.temperature = 1300, {keys} }}\n"
        )
    };
    let both = |first: &str, second: &str| {
        scene(
            &(source("a", &format!("emit.smoke = 3e-4{first}"))
                + &source("b", &format!("emit.smoke = 1e-4{second}"))),
        )
    };
    let (mixed, plain) =
        (both(", colour = [0.9, 0.1, 0.2]", ", colour = [0.1, 0.9, 0.2]"), both("", ""));
    let compare = |edits: &str, layer: &str| {
        // Smoke without a colour would be green, and would show at any fringe.
        let found =
            Frame::of(&mixed, &format!("gas.look.albedo=[0,1,0] gas.look.angstrom=2 {edits}"));
        let due = Frame::of(&plain, &format!("{edits} gas.look.albedo=[0.7,0.3,0.2]"));
        let level = due.sum(layer).max_element();
        assert_near(edits, found.sum(layer) / level, due.sum(layer) / level, 0.02);
        (found.pixels(layer), due.pixels(layer))
    };
    for edits in ["camera.shutter=0", "gas.look.detail={}", "upres.factor=2"] {
        let (found, due) = compare(edits, "scatter.");
        let floor = 1e-3 * due.iter().map(|pixel| pixel.x).fold(0.0, f64::max);
        let seen = found.iter().zip(&due).filter(|pair| pair.1.x > floor);
        let apart = seen.map(|(found, due)| (hue(*found) - hue(*due)).abs().max_element());
        let worst = apart.reduce(f64::max).unwrap();
        println!("{edits}: hues are at most {worst:.4} apart");
        assert!(worst < 0.02, "{edits}: {worst}");
    }
    // Hot smoke glows by what it absorbs.
    compare("gas.look.emission=1", "emission.");
    // Photons bring the light that has passed a pane of glass. In one medium their noise is the same.
    let glass = "render={method='photon',size=[24,24],samples=32,bounces=4,layers=['scatter']} sun.toward=[0,0,1] \
        object.pane={shape.box.size=[1,1,0.02],position=[0,0,1.2],collides=false,material.glass={}} \
        gas.look.angstrom=0";
    compare(glass, "scatter.");
}

#[test]
fn imported_smoke_has_houdini_s_mantaflow_s_and_our_own_colours() {
    let workspace = case("vdb-colours");
    workspace.write("a.toml", CLOUD);
    let halves = [DVec3::new(1.0, 0.25, 0.125), DVec3::new(0.125, 0.25, 1.0)];
    let assert_halves = |edits: &str, due: [DVec3; 2]| {
        let frame = Frame::of(&workspace, &format!("{MARCH} {edits}"));
        for (column, due) in [1, 4].into_iter().zip(due) {
            assert_near(edits, smoke_albedo(&frame, column, 6), due, 0.02);
        }
    };
    // Colours multiply the albedo, which is 0.8.
    assert_halves("", halves.map(|half| half * 0.8));
    std::fs::copy(workspace.path("out/assets/cloud.vdb"), workspace.path("ours.vdb")).unwrap();
    assert_halves(
        "volume.cloud.file='ours.vdb' volume.cloud.albedo=0.1",
        halves.map(|it| it * 0.8),
    );
    assert_halves("volume.cloud.file='mantaflow.vdb' volume.cloud.albedo=1", halves);
    assert_halves("volume.cloud.colour_grid=''", [DVec3::splat(0.8); 2]);
    let check = |name: &str| workspace.run(&format!("check a.toml --set volume.cloud.{name}"));
    check("colour_grid='Cf'").expect(2, &["there is no grid `Cf`"]);
    check("colour_grid='density'").expect(2, &["use a grid of vectors"]);
    check("angstrom=1").expect(0, &["`angstrom` is ignored"]);
}
