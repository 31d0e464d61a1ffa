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

#[test]
fn embers_differ_bounce_and_leave_their_smoke_in_the_dust() {
    let text = "[ground]\n[gas]\nvoxel_size = 0.3\n[fire]\nburn_rate = 0
        [pot.a]\nposition = [0, 0, 1]\ndirection = [0, 0, -1]\nspread = 20\npowder_mass = 1e-4\nparticles = 1\nembers = 60\nember_size = 0.01";
    let mut world = world(text);
    let frame = |number: u32| {
        world.advance_to(f64::from(number) / 100.0).map(|()| world.frame(0.0)).unwrap()
    };
    let frames: Vec<Frame> = (1..=50).map(frame).collect();
    let embers = |frame: &Frame| frame.points[0].position[1..].to_vec();
    let mut radii = frames[0].points[0].radius[1..].to_vec();
    radii.sort_by(f32::total_cmp);
    assert_within((2.0 * radii[30]).into(), 0.008..=0.012);
    assert_within((radii[50] / radii[10]).into(), 2.0..=4.0);

    let mut ratios = Vec::new();
    for pair in frames.windows(2) {
        let [before, after] = [0, 1].map(|at| &pair[at].points[0].velocity[1..]);
        let bounced =
            before.iter().zip(after).filter(|(before, after)| before.z < -3.0 && after.z > 0.0);
        ratios.extend(bounced.map(|(before, after)| f64::from(-after.z / before.z)));
    }
    assert!(ratios.len() > 40 && embers(&frames[49]).iter().all(|at| at.z >= 0.0));
    assert_within(shared::mean(ratios.into_iter()), 0.33..=0.43);

    // 600 m² a second for each m² of diameter squared, fading over two seconds.
    let due = radii.iter().map(|&radius| 600.0 * 4.0 * f64::from(radius * radius)).sum::<f64>()
        * 0.2
        * 0.95;
    let dust = frames[19].gas.iter().find(|grid| grid.name == "dust").unwrap();
    let found = dust.channels[0].iter().map(|block| block.sum()).sum::<f64>() * 0.027;
    assert_within(found / due, 0.7..=1.3);
}

#[test]
fn a_throw_has_strands_that_do_not_depend_on_the_number_of_parcels() {
    // The chance that two parcels fly within a cell of a degree or so of each other.
    let clustering = |keys: &str| {
        let (world, mut cells) =
            (world(&format!("[pot.a]\n{keys}")), std::collections::BTreeMap::new());
        let parcels = &world.powders[0].parcels;
        for parcel in parcels {
            *cells
                .entry((parcel.velocity.normalize() * 60.0).floor().as_ivec3().to_array())
                .or_insert(0.0) += 1.0;
        }
        cells.values().map(|count| count * (count - 1.0)).sum::<f64>() / parcels.len().pow(2) as f64
    };
    let strands = clustering("unevenness = 1\nparticles = 30000");
    assert_within(strands / clustering("unevenness = 0\nparticles = 30000"), 1.4..=5.0);
    assert_within(clustering("unevenness = 1\nparticles = 120000") / strands, 0.95..=1.05);
}
