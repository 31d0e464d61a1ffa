//! Powder and flames, beyond their validation cases.

use std::path::Path;

use glam::Vec3;

use super::cases::{self, BOX, FILLED};
use crate::evidence::Trial;
use crate::frame::Frame;
use crate::scene::Scene;
use crate::sim::World;
use crate::sim::cases::{self as shared, last, peak};

fn world(text: &str) -> World {
    shared::world(&mut Trial::default(), text).unwrap()
}

fn run(world: &mut World, seconds: f64, fps: f64) -> Vec<Frame> {
    shared::run(world, seconds, fps).unwrap()
}

fn assert_within(found: f64, range: std::ops::RangeInclusive<f64>) {
    println!("{found} in {range:?}");
    assert!(range.contains(&found), "{found} is outside {range:?}");
}

fn assert_books_close(frames: &[Frame]) {
    assert_within(peak(frames, "ledger.mass_error"), 0.0..=0.01);
    assert_within(peak(frames, "ledger.energy_error"), 0.0..=0.01);
}

#[test]
fn burning_stops_when_the_oxygen_is_gone() {
    let mut world = cases::even_world(&mut Trial::default(), &format!(
        "[air]\ngravity = 0\n[fire]\nradiated = 0.5\n{BOX}{FILLED}powder_mass = 1\nlit = true\ndiameter = 9"
    )).unwrap();
    let frames = run(&mut world, 1.0, 24.0);
    assert_within(last(&frames, "pot.a.burnt_mass") / (1.225 / 7.26), 0.99..=1.01);
    assert_books_close(&frames);
}

fn pot(voxel_size: f64, keys: &str, seconds: f64) -> Vec<Frame> {
    cases::pot(&mut Trial::default(), voxel_size, keys, seconds).unwrap()
}

#[test]
fn finer_powder_burns_faster() {
    // Thrown wide, so that it is not short of oxygen.
    let burnt = [40e-6, 150e-6, 500e-6].map(|size| {
        last(
            &pot(
                0.16,
                &format!("particles = 20000\npowder_mass = 0.5\nreach = 4.2\ngrain_size = {size}"),
                0.2,
            ),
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
    assert_eq!(frames[6].stat("pot.b.burnt_mass"), 0.0);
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
