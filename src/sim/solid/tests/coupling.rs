//! Solids among gas, powder, liquid and photons.

use glam::{DVec3, Vec3};

use super::{Film, assert_near, peak};
use crate::geom::MeshTree;

/// In a box that repeats, nothing else can take the momentum that the solid loses.
#[test]
fn air_gains_the_momentum_that_it_takes_from_a_solid() {
    let film = Film::of(
        "time.frames = 10\nair.gravity = 0
        [gas]\nvoxel_size = 0.05\nbounds = { min = [-1.2, -0.6, -0.6], max = [1.2, 0.6, 0.6] }\nperiodic = ['x', 'y', 'z']\nsparse = false
        [solid.plate]\nshape.box.size = [0.01, 0.4, 0.4]\nelement_size = 0.2\npreset = 'wood'\ndensity = 100\nposition = [-0.6, 0, 0]\nvelocity = [3, 0, 0]",
    );
    let lost = 0.16 * 3.0 - film.last("solid.plate.momentum_x");
    let velocity = film.0[9].gas.iter().find(|grid| grid.name == "vel").unwrap();
    let speeds = velocity.channels[0].iter().flat_map(|block| block.0).map(f64::from);
    let gained = 1.225 * 0.05 * 0.05 * 0.05 * speeds.sum::<f64>();
    println!("the plate loses {lost} N·s, and the air holds {gained}");
    assert!(lost > 0.1, "{lost}");
    assert_near(-film.last("solid.plate.fluid_impulse_x"), lost, 1e-6);
    // Advection does not conserve momentum exactly.
    assert_near(gained, lost, 0.1);
}

/// A square plate across a wind has a drag coefficient near 1.2.
#[test]
fn wind_drags_on_a_plate_and_bends_it() {
    let film = Film::of(
        "time.frames = 16\nair = { gravity = 0, wind = [5, 0, 0] }
        [gas]\nvoxel_size = 0.05\nbounds = { min = [-0.8, -0.8, -0.8], max = [1.2, 0.8, 0.8] }\nsparse = false
        [solid.sign]\nshape.box.size = [0.01, 0.4, 0.4]\nelement_size = 0.1\norder = 2\nyoung = 1e8\ndensity = 1000\ndamping = 0.7\npin = [{ max = [1, 1, -0.2] }]",
    );
    let impulses = film.column("solid.sign.fluid_impulse_x");
    let force = (impulses[15] - impulses[9]) * 4.0;
    let drag = force / (0.5 * 1.225 * 25.0 * 0.16);
    println!("drag coefficient {drag}, tip {}", film.last("solid.sign.max_displacement"));
    assert!((0.9..2.2).contains(&drag), "{drag}");
    // F L³ / 8 E I.
    let bend = force * 0.064 / (8.0 * 1e8 * 0.4 * 1e-6 / 12.0);
    assert_near(film.last("solid.sign.max_displacement"), bend, 0.25);
    assert!(peak(film.column("ledger.momentum_error")) < 0.02);
}

/// It has a fifth of the mass of the air that it moves.
#[test]
fn a_sheet_as_light_as_paper_goes_with_the_wind_or_stands_steady_in_it() {
    let scene =
        "time.frames = 16\nair = { gravity = 0, wind = [2, 0, 0] }
        [gas]\nvoxel_size = 0.06\nbounds = { min = [-0.72, -0.72, -0.72], max = [2.16, 0.72, 0.72] }\nsparse = false
        [solid.sheet]\nshape.box.size = [0.002, 0.6, 0.6]\nelement_size = 0.3\norder = 2\nyoung = 1e10\ndensity = 50";
    assert_near(Film::of(scene).last("solid.sheet.momentum_x") / 0.036, 2.0, 0.15);
    let held = Film::of(&format!("{scene}\npin = [{{ max = [1, 1, -0.3] }}]"));
    let energies = held.column("solid.sheet.kinetic_energy");
    assert!(peak(energies[8..].iter().copied()) < 1e-3, "{energies:?}");
}

#[test]
fn a_block_floats_as_deep_as_archimedes_says() {
    let film = Film::of(
        "time.frames = 20
        [liquid.water]\nshape.box.size = [0.4, 0.4, 0.16]\nposition = [0, 0, 0.08]\nspacing = 0.02\nviscosity = 5
        tank = { min = [-0.2, -0.2, 0], max = [0.2, 0.2, 1] }
        [solid.raft]\nshape.box.size = [0.24, 0.24, 0.12]\nelement_size = 0.12\nyoung = 1e6\ndensity = 500\nposition = [0, 0, 0.19]",
    );
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let height = mean(&film.column("solid.raft.centre_z")[10..]);
    // It starts in the place of one or two layers of particles, and floats half under.
    let water = film.last("liquid.water.particles") * 0.02 * 0.02 * 0.02;
    let level = (water + 0.24 * 0.24 * 0.06) / 0.16;
    println!("the raft's middle is at {height} m, and the water at {level}");
    assert!((height - level).abs() < 0.005, "{height} {level}");
    assert!(film.last("liquid.water.max_speed") < 0.5);
}

#[test]
fn powder_stops_at_a_thin_solid_and_pushes_it() {
    let film = Film::of(
        "time.frames = 3\nair.gravity = 0\ngas.voxel_size = 0.1
        [pot.sand]\nkind = 'cloud'\nshape.sphere.radius = 0.1\npowder_mass = 0.2\nparticles = 2000\ngrain_size = 0.002\nposition = [-0.3, 0, 0]\nvelocity = [6, 0, 0]
        [solid.wall]\nshape.box.size = [0.004, 1.6, 1.6]\nelement_size = 0.8\npreset = 'steel'",
    );
    let wall = film.last("solid.wall.centre_x");
    assert!(film.0[2].points[0].position.iter().all(|at| f64::from(at.x) < wall));
    assert_near(film.last("solid.wall.momentum_x"), 0.2 * 6.0, 0.15);
}

#[test]
fn photons_meet_a_solid_where_it_is_and_only_glass_lets_them_in() {
    // The face starts at x = 2 and comes at a quarter of the photon's speed: they meet at 1.6 s.
    let piston = Film::of(
        "time = { frames = 4, fps = 2 }\nair.gravity = 0\n[burst.light]\nphotons = 1\nspread = 0\nposition = [0, 0.1, 0.2]
        [solid.a]\nshape.box.size = [2, 2, 2]\nelement_size = 2\npreset = 'wood'\nposition = [3, 0, 0]\nvelocity = [-0.25, 0, 0]\nmaterial.mirror = {}",
    );
    let photon = piston.0[3].points[0].position[0];
    assert!(photon.distance(Vec3::new(1.2, 0.1, 0.2)) < 1e-5, "{photon}");

    let tumbling = |material: &str| {
        let film = Film::of(&format!(
            "time.frames = 8\nair.gravity = 0\n[object.room]\nshape.box.size = [1, 1, 1]\ncollides = false\nmaterial.diffuse.albedo = 1
            [burst.light]\nphotons = 3000\nspeed = 20\nposition = [0.4, 0.4, 0.4]
            [solid.a]\nshape.box.size = [0.6, 0.3, 0.3]\nelement_size = 0.15\npreset = 'jelly'\nspin = [100, 200, 300]\nmaterial.{material}"
        ));
        let (photons, solid) = (&film.0[7].points[0].position, &film.0[7].surfaces[0].mesh);
        let solid = MeshTree::new(solid.clone());
        assert_eq!(photons.len(), 3000);
        photons.iter().filter(|at| solid.contains(DVec3::from(**at))).count() as f64
    };
    assert_eq!(tumbling("diffuse.albedo = 1"), 0.0);
    // Light in glass is n³ times as dense, once it has filled it.
    let share = 0.054 * 3.375 / (1.0 + 0.054 * 2.375);
    assert_near(tumbling("glass = {}"), 3000.0 * share, 0.4);
}
