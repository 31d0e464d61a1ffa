//! Photons against geometry and the laws of optics.

use std::path::Path;
use std::sync::Arc;

use glam::{DAffine3, DVec3, IVec3, Vec3};

use super::Bursts;
use crate::frame::{Frame, Grid, Points, Tile};
use crate::grid::{Block, Mask, Topology};
use crate::scene::Scene;
use crate::scene::burst::BurstSetup;
use crate::scene::picture::Look;
use crate::scene::value::Colour;

const WHITE: &str = "material.diffuse.albedo = 1";
const ROOM: &str = "[object.room]\nshape.box.size = [4, 3, 2.5]\nmaterial.diffuse.albedo = 1\n";

fn setup(text: &str) -> BurstSetup {
    Scene::parse(Path::new("case.toml"), text, &[]).unwrap().simulation.unwrap().bursts.unwrap()
}

fn flown(setup: &BurstSetup, times: impl IntoIterator<Item = f64>, smoke: &[Grid]) -> Frame {
    let (mut bursts, mut frame) = (Bursts::new(setup, 0.0), Frame::default());
    for time in times {
        bursts.advance_to(time, Frame { gas: smoke.to_vec(), ..Frame::default() }, &[]).unwrap();
    }
    bursts.export(&mut frame);
    frame
}

fn after(seconds: f64, text: &str) -> Points {
    flown(&setup(text), [seconds], &[]).points.remove(0)
}

fn column<'a>(points: &'a Points, name: &str) -> &'a [f32] {
    points.property(name).unwrap()
}

/// Within four standard errors.
#[track_caller]
fn assert_share(count: usize, of: f64, expected: f64) {
    let (found, error) = (count as f64 / of, (expected * (1.0 - expected) / of).sqrt());
    assert!((found - expected).abs() < 4.0 * error, "{found} for {expected}");
}

#[test]
fn a_cone_is_even_in_solid_angle_and_leaves_when_told() {
    let burst =
        "[burst.a]\nphotons = 40000\nspread = 120\ndirection = [0, 0, -3]\nspeed = 2\nstart = 1\n";
    assert!(after(0.9, burst).id.is_empty());
    let points = after(2.5, burst);
    assert!(points.position.iter().all(|at| (at.length() - 3.0).abs() < 1e-5 && at.z < -1.4999));
    assert_share(points.position.iter().filter(|at| at.z < -2.25).count(), 40_000.0, 0.5);
    assert_eq!(after(2.0, &format!("{burst}duration = 4")).id.len(), 10_000);
    // One that left before the shot has flown on by its first frame.
    assert!(
        (after(1.0, &burst.replace("start = 1", "start = -2")).position[0].length() - 6.0).abs()
            < 1e-5
    );
}

#[test]
fn a_mirror_reflects_exactly_and_reddens() {
    let text = "[object.a]\nshape.sphere.radius = 1\nmaterial.mirror = {}
[burst.a]\nphotons = 500\nspread = 0\nposition = [-2, 0.6, 0]\npaths = 2";
    let [before, beyond] = [1.0, 2.2].map(|time| flown(&setup(text), [time], &[]).points);
    // It meets the normal (−0.8, 0.6) after 1.2 m.
    assert!(beyond[0].position[0].distance(Vec3::new(-1.08, 1.56, 0.0)) < 1e-6);
    assert_eq!((column(&before[0], "bounces")[0], column(&beyond[0], "bounces")[0]), (0.0, 1.0));
    for (name, fresh, red) in [("red", 0.95, 1.0), ("green", 0.95, 0.0), ("blue", 0.5, 0.0)] {
        let levels = column(&before[0], name).iter().zip(column(&beyond[0], name));
        assert!(
            levels.map(|(a, b)| [a / 255.0, b / 255.0]).all(
                |[a, b]| (a - fresh).abs() < 0.0501 && (b - red).abs() <= (a - red).abs() * 0.8
            )
        );
    }
    assert!(beyond[0].radius[0] < before[0].radius[0]);
    assert_eq!(beyond[1].edges, [[0, 1], [1, 2], [3, 4], [4, 5]]);
    assert!(beyond[1].position[4].distance(Vec3::new(-0.8, 0.6, 0.0)) < 1e-6);
}

#[test]
fn walls_and_glass_absorb_as_their_materials_say() {
    let floor = after(2.0, "ground.material.diffuse.albedo = [0.6, 0.3, 0]
[burst.a]\nphotons = 50000\nspread = 0\nposition = [0, 0, 1]\ndirection = [0, 0, -1]\ncolouring = 'physical'");
    assert_share(floor.id.len(), 50_000.0, 0.6);
    assert_eq!(
        ["red", "green", "blue"].map(|name| column(&floor, name)[0].round()),
        [255.0, 188.0, 0.0]
    );
    // Lambert's law sends a quarter within 30° of the normal.
    assert_share(
        floor.velocity.iter().filter(|way| way.z > 0.866_025).count(),
        floor.id.len() as f64,
        0.25,
    );

    let slab = after(
        3.0,
        "[object.a]\nshape.box.size = [1, 9, 9]\nmaterial.glass = { absorption = 0.5 }
[burst.a]\nphotons = 50000\nspread = 0\nposition = [-1, 0, 0]",
    );
    // Half a second to the glass, one and a half through it, and one beyond.
    assert_share(
        slab.position.iter().filter(|at| (at.x - 1.5).abs() < 1e-5).count(),
        50_000.0,
        0.96 * 0.96 * libm::exp(-0.5),
    );
    assert_share(
        slab.position.iter().filter(|at| (at.x + 3.0).abs() < 1e-5).count(),
        50_000.0,
        0.04,
    );
}

#[test]
fn a_prism_bends_blue_more_than_red() {
    let points = after(2.0, "[object.a]\nshape.box.size = [10, 50, 50]\nposition = [5, 0, 0]\nmaterial.glass.abbe = 20
[burst.a]\nphotons = 2000\nspread = 0\nposition = [-1, 0, 0]\ndirection = [1, 1, 0]\ncolouring = 'physical'");
    let sine = |name| {
        let inside = points
            .velocity
            .iter()
            .zip(column(&points, name))
            .filter(|(way, level)| way.x > 0.0 && **level > 254.0);
        let sines: Vec<f32> = inside.map(|(way, _)| way.normalize().y).collect();
        sines.iter().sum::<f32>() / sines.len() as f32
    };
    let [red, blue] = ["red", "blue"].map(|name| 0.5f32.sqrt() / sine(name));
    assert!((1.49..1.5).contains(&red) && (1.515..1.54).contains(&blue), "{red} and {blue}");
}

#[test]
fn moving_objects_are_met_where_they_are_and_let_nothing_in() {
    // The face starts at x = 2 and comes at a quarter of the photon's speed: they meet at 1.6 s.
    let piston = after(
        2.0,
        "[object.a]\nshape.box.size = [2, 9, 9]\nmaterial.mirror = {}
position.keys = [[0, [3, 0, 0]], [4, [2, 0, 0]]]\n[burst.a]\nphotons = 1\nspread = 0",
    );
    assert!(piston.position[0].distance(Vec3::X * 1.2) < 1e-5 && piston.velocity[0] == -Vec3::X);

    for (shape, rotation) in
        [("sphere.radius = 0.6", "[0, 0, 0]"), ("box.size = [1.6, 0.02, 1]", "[0, 40, 300]")]
    {
        let setup = setup(&format!(
            "{ROOM}[object.spoon]\nshape.{shape}\n{WHITE}\nrotation.keys = [[0, [0, 0, 0]], [2, {rotation}]]
position = {{ keys = [[0, [-0.9, 0, 0]], [0.7, [0.9, 0.3, 0]], [2, [0, 0, 0]]], interpolation = 'smooth' }}
[burst.a]\nphotons = 5000\nspeed = 12\nposition = [1, 1, 1]"
        ));
        let points =
            flown(&setup, (1..=8).map(|frame| f64::from(frame) / 4.0), &[]).points.remove(0);
        let spoon = &setup.objects[1].body;
        assert_eq!(points.id.len(), 5000);
        assert!(
            points.position.iter().all(|at| !spoon.fills(at.as_dvec3(), 2.0) && at.x.abs() <= 2.0)
        );
    }
}

#[test]
fn smoke_scatters_by_beer_and_lambert_from_blocks_and_tiles() {
    let grid = Grid {
        name: "density".into(),
        index_to_world: DAffine3::from_translation(DVec3::Y)
            * DAffine3::from_scale(DVec3::splat(1.0 / 16.0)),
        topology: Arc::new(Topology::new(vec![IVec3::ZERO])),
        active: vec![Mask::FULL],
        channels: vec![vec![Block::from_fn(|voxel| if voxel < 256 { 3.0 } else { 1.0 })]],
        background: [0.0; 3],
        tiles: vec![Tile { origin: IVec3::X * -16, side: 8, value: [0.5; 3], active: true }],
        metadata: Vec::new(),
    };
    let look = Look { albedo: Colour::grey(0.0), ..Look::default() };
    let mut setup = setup("[burst.a]\nphotons = 50000\nspread = 0\nposition = [-2, 1.2, 0.2]");
    let fog = [grid];
    setup.gas = Some([look.clone(), Look::default()]);
    assert_share(flown(&setup, [2.1, 4.0], &fog).points[0].id.len(), 50_000.0, libm::exp(-1.25));

    let look =
        Look { albedo: Colour::grey(1.0), density_scale: 0.01.into(), anisotropy: 0.6, ..look };
    setup.gas = Some([look, Look::default()]);
    let points = flown(&setup, [4.0], &fog).points.remove(0);
    let turned: Vec<f64> =
        points.velocity.iter().map(|way| way.x.into()).filter(|&cosine| cosine < 1.0).collect();
    assert_share(turned.len(), 50_000.0, 1.0 - libm::exp(-0.0125));
    assert!((turned.iter().sum::<f64>() / turned.len() as f64 - 0.6).abs() < 0.08);
}

#[test]
fn the_frame_rate_changes_no_bounce() {
    let setup = setup(&format!("{ROOM}[burst.a]\nphotons = 300\nspeed = 6"));
    let [slow, fast] = [3, 40].map(|frames| {
        let times = (1..=frames).map(|frame| 1.5 * f64::from(frame) / f64::from(frames));
        flown(&setup, times, &[]).points.remove(0)
    });
    assert!(column(&slow, "bounces").iter().sum::<f32>() > 900.0 && slow.id == fast.id);
    assert!(slow.position.iter().zip(&fast.position).all(|(a, b)| a.distance(*b) < 1e-4));
}

/// After so many frames of a tenth of a second, in a world that simulates all of the scene.
fn among(text: &str, frames: u32) -> Points {
    let settings = Scene::parse(Path::new("case.toml"), text, &[]).unwrap().simulation.unwrap();
    let mut world = crate::sim::World::new(&settings, 0.0, &[], Default::default()).unwrap();
    (1..=frames).for_each(|frame| world.advance_to(f64::from(frame) / 10.0).unwrap());
    world.frame(0.1).points.pop().unwrap()
}

#[test]
fn water_refracts_and_slows_them_by_its_index() {
    let points = among(
        "air.gravity = 0\n[liquid.pool]\nshape.box.size = [1.2, 0.6, 0.6]\nspacing = 0.05
[burst.a]\nphotons = 4000\nspread = 0\nposition = [-0.3, 0, 0.5]\ndirection = [1, 0, -1]\nspeed = 2",
        3,
    );
    let (inside, reflected): (Vec<Vec3>, Vec<Vec3>) =
        points.velocity.iter().partition(|way| way.z < 0.0);
    let (speed, sine) = (inside[0].length(), inside[0].normalize().x);
    assert!(
        (2.0 / speed - 1.333).abs() < 1e-3 && (0.5f32.sqrt() / sine - 1.333).abs() < 0.04,
        "{sine}"
    );
    // Fresnel's share at 45°.
    assert_share(reflected.len(), 4000.0, 0.028);
}

#[test]
fn a_balloon_and_a_cloud_of_powder_stop_a_beam() {
    let beam = "[burst.z]\nphotons = 500\nspread = 0\nstart = 0.1\n";
    for scene in [
        format!(
            "{beam}speed = 400\nposition = [-20, 0, 14]\n[balloon.a]\nvisible = true\nvoxel_size = 0.25"
        ),
        format!(
            "{beam}speed = 40\nposition = [0, 0, 3]\ndirection = [0, 0, -1]
[gas]\nvoxel_size = 0.2\n[pot.a]\nparticles = 2000\nlit = false"
        ),
    ] {
        let points = among(&scene, 2);
        let straight = column(&points, "bounces").iter().filter(|&&count| count == 0.0).count();
        assert!(straight < 100, "{straight}: {scene}");
    }
}
