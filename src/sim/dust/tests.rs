//! Powder and flames against formulas and correlations.

use std::path::Path;

use glam::{DVec3, IVec3, Vec3};

use super::parcel::BURNING_CONSTANT;
use crate::frame::{Frame, Grid};
use crate::grid::{coords_within, voxel_index};
use crate::scene::Scene;
use crate::sim::World;

/// One block of air that repeats on every axis.
const BOX: &str = "[gas]\nvoxel_size = 0.125\nbounds = { min = [0, 0, 0], max = [1, 1, 1] }\nperiodic = ['x', 'y', 'z']\n";
const FILLED: &str = "[pot.a]\nkind = 'cloud'\nshape.box.size = [1, 1, 1]\nposition = [0.5, 0.5, 0.5]\ngrain_spread = 1\nparticles = 4096\n";

fn world(text: &str) -> World {
    let scene = Scene::parse(Path::new("case.toml"), text, &[]).unwrap();
    World::new(&scene.simulation.unwrap(), 0.0, &[], Default::default()).unwrap()
}

/// As [`world`], with the parcels of [`FILLED`] on an even lattice.
fn even_world(text: &str) -> World {
    let mut world = world(text);
    for parcel in &mut world.powders[0].parcels {
        parcel.position =
            (Vec3::from([8, 4, 0].map(|shift| (parcel.id >> shift & 15) as f32)) + 0.5) / 16.0;
    }
    world
}

/// The frames up to `seconds`, at `fps`, without their grids.
fn run(world: &mut World, seconds: f64, fps: f64) -> Vec<Frame> {
    let frame = |number: u32| {
        world.advance_to(f64::from(number) / fps).unwrap();
        Frame { stats: world.frame(0.0).stats, ..Frame::default() }
    };
    (1..=(seconds * fps).round() as u32).map(frame).collect()
}

fn column(frames: &[Frame], name: &str) -> Vec<f64> {
    frames.iter().map(|frame| frame.stats.iter().find(|stat| stat.0 == name).unwrap().1).collect()
}

fn last(frames: &[Frame], name: &str) -> f64 {
    *column(frames, name).last().unwrap()
}

fn peak(frames: &[Frame], name: &str) -> f64 {
    column(frames, name).into_iter().map(f64::abs).fold(0.0, f64::max)
}

fn temperature(world: &World) -> Grid {
    world.frame(0.0).gas.into_iter().find(|grid| grid.name == "temperature").unwrap()
}

fn kelvin(grid: &Grid, voxel: IVec3) -> f64 {
    grid.topology
        .find(voxel >> 3)
        .map_or(0.0, |block| grid.channels[0][block][voxel_index(voxel)].into())
}

fn assert_within(found: f64, range: std::ops::RangeInclusive<f64>) {
    println!("{found} in {range:?}");
    assert!(range.contains(&found), "{found} is outside {range:?}");
}

fn assert_books_close(frames: &[Frame]) {
    assert_within(peak(frames, "ledger.mass_error"), 0.0..=0.01);
    assert_within(peak(frames, "ledger.energy_error"), 0.0..=0.01);
}

/// Equal masses of dust at 1 m/s and of gas at rest: the two mean speeds after a second.
fn dusty_box(stopping_time: f64, frames: f64) -> [f64; 2] {
    // Grains of a nanometre keep drag linear, and their density sets the stopping time.
    let (viscosity, air_density) = (1.789_38e-5, 1.225_000_018);
    let mut world = even_world(&format!(
        "[air]\ngravity = 0\n{BOX}steps_per_frame = 1\nadvection = 'maccormack'\n{FILLED}powder_mass = {air_density}
        velocity = [1, 0, 0]\ngrain_size = 1e-9\ngrain_density = {:e}",
        18.0 * viscosity * stopping_time / 1e-18
    ));
    let gas = last(&run(&mut world, 1.0, frames), "gas.rms_speed");
    let parcels = &world.powders[0].parcels;
    [
        parcels.iter().map(|parcel| f64::from(parcel.velocity.x)).sum::<f64>()
            / parcels.len() as f64,
        gas,
    ]
}

#[test]
fn slip_in_a_dusty_box_decays_exponentially() {
    let [dust, gas] = dusty_box(1.0, 24.0);
    assert_within((dust - gas) / 0.135_335, 0.995..=1.005);
    assert_within(dust + gas - 1.0, -1e-6..=1e-6);
}

#[test]
fn drag_is_stable_at_a_hundred_stopping_times_a_step() {
    let [dust, gas] = dusty_box(0.001, 10.0);
    assert_within(dust - gas, -1e-5..=1e-5);
    assert_within(dust + gas - 1.0, -1e-6..=1e-6);
}

#[test]
fn a_grain_settles_at_its_terminal_speed() {
    for fps in [2.0, 100.0] {
        let mut world = world(
            "[air]\ntemperature = 293.15\n[gas]\nvoxel_size = 0.1\n[pot.a]\nkind = 'burst'\nlift_ratio = 0\nlit = false
            particles = 1\npowder_mass = 1e-9\ngrain_spread = 1",
        );
        run(&mut world, 2.0, fps);
        assert_within(f64::from(-world.powders[0].parcels[0].velocity.z) / 0.3132, 0.99..=1.01);
    }
}

#[test]
fn a_burning_grain_follows_the_d_squared_law() {
    let mut world =
        even_world(&format!("{BOX}{FILLED}powder_mass = 1e-4\nlit = true\ndiameter = 9"));
    let half_life = 100e-6 * 100e-6 / f64::from(BURNING_CONSTANT) / 2.0;
    let frames = run(&mut world, half_life, 3.0 / half_life);
    assert_within((1.0 - last(&frames, "pot.a.burnt_mass") / 1e-4) / 0.3536, 0.99..=1.01);
    assert_within(
        f64::from(world.powders[0].parcels[7].diameter) / (100e-6 / 2f64.sqrt()),
        0.99..=1.01,
    );
}

#[test]
fn burning_stops_when_the_oxygen_is_gone() {
    let mut world = even_world(&format!(
        "[air]\ngravity = 0\n[fire]\nradiated = 0.5\n{BOX}{FILLED}powder_mass = 1\nlit = true\ndiameter = 9"
    ));
    let frames = run(&mut world, 1.0, 24.0);
    assert_within(last(&frames, "pot.a.burnt_mass") / (1.225 / 7.26), 0.99..=1.01);
    assert_books_close(&frames);
}

/// A ball of dust in open air that is lit all over, with no radiation.
fn adiabatic_flame(grams_per_cubic_metre: f64) -> f64 {
    let volume = 4.0 / 3.0 * std::f64::consts::PI * 0.125;
    let mut world = world(&format!(
        "[air]\ngravity = 0\n[gas]\nvoxel_size = 0.1\n[fire]\nradiated = 0\n[pot.a]\nkind = 'cloud'\nshape.sphere.radius = 0.5
        lit = true\ndiameter = 9\nlift_ratio = 1e-9\nparticles = 30000\ngrain_size = 10e-6\npowder_mass = {}",
        grams_per_cubic_metre * 1e-3 * volume
    ));
    let frames = run(&mut world, 0.1, 50.0);
    assert_books_close(&frames);
    // Once it has stopped swelling at over 50 m/s, an even ball of flame is all but still.
    assert_within(last(&frames, "gas.max_speed"), 0.0..=8.0);
    let temperature = temperature(&world);
    coords_within(IVec3::splat(-3), IVec3::splat(2)).map(|at| kelvin(&temperature, at)).sum::<f64>()
        / 216.0
}

#[test]
fn creamer_burns_at_its_adiabatic_temperature() {
    assert_within(adiabatic_flame(1225.0 / 7.26), 2100.0..=2350.0);
    assert_within(adiabatic_flame(100.0) / 1705.0, 0.9..=1.1);
}

#[test]
fn only_a_cloud_above_the_lean_limit_carries_a_flame() {
    let [lean, rich] = [20.0, 150.0].map(|grams| {
        let mass = grams * 1e-3 * 1.6 * 0.8 * 0.8;
        let mut world = world(&format!(
            "[gas]\nvoxel_size = 0.08\n[pot.a]\nkind = 'cloud'\nshape.box.size = [0.8, 0.8, 1.6]\nlit = true\ndiameter = 0.3
            particles = 20000\ngrain_size = 50e-6\npowder_mass = {mass}"
        ));
        let frames = run(&mut world, 1.5, 24.0);
        assert_books_close(&frames);
        (last(&frames, "pot.a.burnt_mass") / mass, world.warnings().count())
    });
    // The igniter burns what its own hot gas rises through.
    assert_within(lean.0, 0.0..=0.1);
    assert_within(rich.0, 0.6..=1.0);
    assert_eq!([lean.1, rich.1], [1, 0]);
}

fn pot(voxel_size: f64, keys: &str, seconds: f64) -> Vec<Frame> {
    run(
        &mut world(&format!("[ground]\n[gas]\nvoxel_size = {voxel_size}\n[pot.a]\n{keys}")),
        seconds,
        24.0,
    )
}

#[test]
fn a_kilogram_makes_a_fireball_of_the_right_size_and_life() {
    let frames = pot(0.16, "particles = 20000", 2.5);
    assert_within(peak(&frames, "gas.fireball_diameter") / 4.5, 0.75..=1.25);
    let glowing = column(&frames, "gas.fireball_diameter")
        .into_iter()
        .filter(|&diameter| diameter > 1.0)
        .count();
    assert_within(glowing as f64 / 24.0, 0.35..=2.3);
    assert_within(last(&frames, "pot.a.burnt_mass"), 0.9..=1.0);
    assert_within(last(&frames, "ledger.radiated") / last(&frames, "ledger.released"), 0.25..=0.4);
    assert_books_close(&frames);
}

fn assert_cube_root_growth(voxel_size: impl Fn(f64) -> f64, particles: u32) {
    let [small, large] = [0.1, 10.0].map(|mass| {
        let frames =
            pot(voxel_size(mass), &format!("particles = {particles}\npowder_mass = {mass}"), 0.75);
        peak(&frames, "gas.fireball_diameter")
    });
    println!("{small} m and {large} m");
    assert_within(libm::log(large / small) / libm::log(100.0), 0.30..=0.36);
}

#[test]
fn the_diameter_grows_as_the_cube_root_of_the_mass() {
    assert_cube_root_growth(|mass| 0.16 * libm::cbrt(mass), 20_000);
}

#[test]
#[ignore = "full size"]
fn the_diameter_grows_as_the_cube_root_of_the_mass_at_one_voxel_size() {
    assert_cube_root_growth(|_| 0.08, 100_000);
}

#[test]
fn finer_powder_burns_faster() {
    let burnt = [40e-6, 150e-6, 500e-6].map(|size| {
        last(
            &pot(0.16, &format!("particles = 20000\ngrain_size = {size}"), 0.2),
            "pot.a.burnt_mass",
        )
    });
    assert!(burnt[0] > 1.05 * burnt[1] && burnt[1] > 1.5 * burnt[2], "{burnt:?}");
}

#[test]
fn artists_controls_and_several_pots_keep_the_books() {
    let frames = pot(
        0.16,
        "particles = 5000\npowder_mass = 0.3\nembers = 200
        [pot.b]\nparticles = 5000\npowder_mass = 0.2\nposition = [2, 0, 1]\nkind = 'burst'\nfire_at = 0.3
        [pot.c]\nparticles = 5000\nposition = [-9, 0, 0]\ndirection = [-1, 0, 1]\nlit = false
        [fire]\nsoot = 6\nburn_rate.keys = [[0, 0.2], [0.5, 3]]\ndisturbance = 80\ndisturbance_size = 0.6
        [source.jet]\nshape.sphere.radius = 0.2\nposition = [0, 3, 0.5]\nemit.fuel = 0.02",
        1.0,
    );
    assert_books_close(&frames);
    assert_eq!(column(&frames, "pot.b.burnt_mass")[6], 0.0);
    assert_within(last(&frames, "pot.b.burnt_mass") / 0.2, 0.7..=1.0);
    assert_eq!(last(&frames, "pot.c.burnt_mass"), 0.0);
}

#[test]
fn packed_and_coincident_powder_stays_finite() {
    let mut world =
        world("[ground]\n[gas]\nvoxel_size = 0.1\n[pot.a]\nparticles = 2000\nlift_ratio = 0");
    world.powders[0].parcels[..500]
        .iter_mut()
        .for_each(|parcel| parcel.position = Vec3::splat(0.01));
    run(&mut world, 0.5, 24.0);
    let parcels = &world.powders[0].parcels;
    assert!(parcels.iter().all(|parcel| parcel.position.z >= 0.0
        && parcel.position.length() < 2.0
        && parcel.velocity.is_finite()));
    assert!(world.warnings().next().unwrap().contains("pot.a failed to ignite"));
}

/// 1245 kW from a square metre: the mean rise on the axis at 4, 5, 6, 7 and 8 m.
fn fire_plume(voxel_size: f64, seconds: u32) -> [f64; 5] {
    let mut world = world(&format!(
        "[air]\ntemperature = 295.15\n[ground]\n[gas]\nvoxel_size = {voxel_size}\nbounds = {{ min = [-3, -3, 0], max = [3, 3, 9.6] }}
        [fire]\nradiated = 0.4\n[source.pool]\nshape.box.size = [1.037, 1.037, 0.2]\nposition = [0, 0, 0.1]
        emit.fuel = {}\nunevenness = 0.5",
        1245e3 / 46.35e6
    ));
    let (mut rises, settled) = ([0.0; 5], 4);
    for sample in 1..=seconds * 8 {
        world.advance_to(f64::from(sample) / 8.0).unwrap();
        if sample <= settled * 8 {
            continue;
        }
        let temperature = temperature(&world);
        for (rise, height) in rises.iter_mut().zip(4..) {
            let at =
                temperature.index_to_world.inverse().transform_point3(DVec3::Z * f64::from(height));
            *rise += (kelvin(&temperature, at.round().as_ivec3()) - 295.15).max(0.0)
                / f64::from((seconds - settled) * 8);
        }
    }
    assert_books_close(&[world.frame(0.0)]);
    rises
}

#[test]
fn a_fire_plume_is_as_warm_as_the_correlations_say() {
    assert_within(fire_plume(0.15, 14)[2], 90.0..=160.0);
}

#[test]
#[ignore = "full size"]
fn a_fire_plume_is_as_warm_as_the_correlations_say_at_full_size() {
    let rises = fire_plume(0.1, 40);
    assert_within(rises[2], 90.0..=160.0);
    println!("falls as height^{:.2}", libm::log(rises[4] / rises[0]) / libm::log(2.0));
    assert!(rises.is_sorted_by(|lower, higher| lower > higher), "{rises:?}");
}

#[test]
fn a_cloud_fills_only_the_air() {
    let world = world(
        "[ground]\n[object.post]\nshape.sphere.radius = 0.2\n[pot.a]\nkind = 'cloud'\nshape.sphere.radius = 1\nparticles = 4000",
    );
    let places = || world.powders[0].parcels.iter().map(|parcel| parcel.position);
    assert!(places().all(|at| at.z >= 0.0 && (0.199..1.001).contains(&at.length())));
    // The centre of mass of half a ball.
    assert_within(f64::from(places().sum::<Vec3>().z) / 4000.0 / 0.375, 0.95..=1.05);
}

#[test]
fn bad_pots_are_refused_by_their_key() {
    let faults = [
        ("powder_mass = 0", "powder_mass"),
        ("grain_size = -1e-4", "grain_size"),
        ("particles = 0", "particles"),
        ("kind = 'cloud'", "shape"),
        ("[object.crate]\nshape.box.size = [1, 1, 1]\nposition = [0, 0, 0.5]", "position"),
        ("position = [0, 0, -1]\n[ground]", "position"),
    ];
    for (keys, key) in faults {
        let error =
            Scene::parse(Path::new("case.toml"), &format!("[pot.a]\n{keys}"), &[]).err().unwrap();
        assert!(
            error.is_bad_input() && error.to_string().contains(&format!("pot.a.{key}")),
            "{error}"
        );
    }
}
