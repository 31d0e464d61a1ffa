//! Balloons among objects and each other, and the cloth and the flame under load.

use glam::{DMat3, DVec3};

use super::tests::{assert_near, fleet, setup};
use super::*;
use crate::geom::{Mesh, MeshTree, Shape};
use crate::math::random::Random;

const TOWER: &str = "object.tower = { shape.box.size = [20, 200, 200], position = [40, 0, 100] }";

fn frame_at(fleet: &mut Fleet, time: f64) -> Frame {
    let mut frame = Frame::default();
    fleet.advance_to(time).unwrap();
    fleet.export(&mut frame, 0.04);
    frame
}

fn envelope(text: &str) -> Mesh {
    frame_at(&mut fleet(&format!("{text}\nvisible = true")), 0.0).surfaces.swap_remove(0).mesh
}

fn state(fleet: &Fleet, number: usize) -> State {
    fleet.flyers[number].shown.state
}

#[test]
fn a_building_stops_it_at_any_frame_rate_and_in_any_direction() {
    let text = format!(
        "air.wind = [3, 0, 0]\n{TOWER}\n[balloon.a]\nposition = [0, 0, 60]\nautopilot.altitude = 60"
    );
    let ends = [1, 7, 24].map(|fps| {
        let mut fleet = fleet(&text);
        (1..40 * fps)
            .for_each(|frame| fleet.advance_to(f64::from(frame) / f64::from(fps)).unwrap());
        ["x", "z", "pitch"].map(|quantity| fleet.at(40.0, quantity))
    });
    assert!((19.0..26.0).contains(&ends[0][0]) && ends[1..] == [ends[0]; 2], "{ends:?}");

    let turned = text
        .replace("[3, 0, 0]", "[0, 3, 0]")
        .replace("[40, 0, 100]", "[500, 40, 100], rotation = [0, 0, 90]");
    assert_near(
        fleet(&turned.replace("[0, 0, 60]", "[500, 0, 60]\nheading = 90")).at(40.0, "y"),
        ends[0][0],
        1e-3,
    );
    assert!(fleet(&format!("{text}\ncollides = false")).at(40.0, "x") > 110.0);
    assert!(
        !Fleet::ignores_objects(&setup(&text), [0.0, 10.0])
            && Fleet::ignores_objects(&setup(&text), [0.0, 3.0])
    );

    let mut shown =
        fleet(&format!("{}\nvisible = true", text.replace("autopilot.altitude = 60", "")));
    let reach = frame_at(&mut shown, 9.0).surfaces[0].mesh.extent()[1].x;
    assert!((29.9..30.0).contains(&reach), "{reach}");
}

#[test]
fn the_wind_presses_it_in_until_the_pressure_on_the_patch_bears_the_drag() {
    let mut fleet = fleet(&format!(
        "air.wind = [3, 0, 0]\n{TOWER}\n[balloon.a]\nposition = [19, 0, 60]\nbasket_area = 0\nautopilot = {{ altitude = 60, band = 2 }}"
    ));
    let ratios = (60..160).map(|time| {
        fleet.advance_to(time.into()).unwrap();
        let (craft, state) = (&fleet.flyers[0].craft, state(&fleet, 0));
        let ((height, radius), air) = (craft.balls[outline::BALLS - 1], fleet.atmosphere.at(60.0));
        let depth = (state.position + state.axis * height).x + radius - 30.0;
        let stack = air.density
            * (1.0 - air.temperature / state.temperature)
            * 9.80665
            * (height - outline::MOUTH);
        let drag = 0.5 * air.density * 9.0 * 0.5 * craft.radius * craft.radius;
        stack * depth * (2.0 * radius - depth) / drag
    });
    assert_near(ratios.sum::<f64>() / 100.0, 1.0, 0.1);
}

#[test]
fn it_lands_on_a_roof_or_in_a_valley_as_on_the_ground() {
    // The same air at each surface.
    let landing = |level: f64, object: &str| {
        let mut fleet = fleet(&format!(
            "air = {{ altitude = {}, wind = [2, 0, 0] }}\n{object}\n[balloon.a]\nposition = [0, 0, {}]\ntemperature = 345",
            500.0 - level,
            level + 30.0
        ));
        let (end, z) = (fleet.at(90.0, "x"), fleet.at(90.0, "z"));
        assert_near(z, level, 1e-5);
        assert_near(fleet.at(120.0, "x"), end, 1e-3);
        let (time, velocity) = fleet.flyers[0].shown.log.landing.unwrap();
        [time, velocity.z, end]
    };
    let slab = |top: f64| {
        format!(
            "object.slab = {{ shape.box.size = [900, 900, 2], position = [0, 0, {}] }}",
            top - 1.0
        )
    };
    let expected = landing(0.0, "");
    for level in [40.0, -25.0] {
        let found = landing(level, &slab(level));
        (0..3).for_each(|at| assert_near(found[at], expected[at], 0.02 * expected[at].abs()));
    }
}

#[test]
fn a_basket_holds_on_a_hillside_up_to_the_angle_of_friction() {
    for (friction, slides) in [(0.3, false), (0.1, true)] {
        let mut setup = setup(&format!(
            "[balloon.a]\nposition = [0, 0, 100.1]\ntemperature = 330\nfriction = {friction}"
        ));
        let mut hill = Mesh::default();
        hill.add_patch([9, 9], |u, v| {
            (DVec3::new(400.0 * u - 200.0, 400.0 * v - 200.0, 60.0 + 80.0 * u), DVec3::Z)
        });
        setup.objects.push((
            "hill".into(),
            crate::scene::body::Body { shape: Shape::from(hill), ..Default::default() },
        ));
        let mut fleet = Fleet::new(&setup, 0.0);
        let slid = fleet.at(10.0, "x") - fleet.at(30.0, "x");
        assert!(if slides { slid > 5.0 } else { slid.abs() < 0.005 }, "{slid} m at {friction}");
        let above = state(&fleet, 0).position.dot(DVec3::new(-0.2, 0.0, 1.0)) - 100.0;
        assert!((0.0..0.1).contains(&above), "{above}");
    }
}

#[test]
fn no_wall_is_too_thin_or_too_fast_and_a_deck_carries_it() {
    for trial in 0..12 {
        let mut random = Random::keyed(&[trial]);
        let [speed, degrees] = [150.0, 360.0].map(|most| 3.0 + most * f64::from(random.unit()));
        let way = DMat3::from_rotation_z(degrees.to_radians()) * DVec3::X;
        let [from, to] = [-15.0, 15.0].map(|metres| way * metres + DVec3::Z * 200.0);
        let mut fleet = fleet(&format!(
            "[object.wall]\nshape.box.size = [0.01, 200, 200]\nrotation = [0, 0, {degrees}]
position.keys = [[0, {from}], [{}, {to}]]\n[balloon.a]\nposition = [0, 0, 200]",
            30.0 / speed
        ));
        fleet.advance_to(30.0 / speed).unwrap();
        let State { position, axis, envelope_velocity, .. } = state(&fleet, 0);
        assert!(
            position.dot(way) > 15.6 && (position + axis * 15.0).dot(way) > 19.0,
            "{position} at {speed} m/s"
        );
        assert!(envelope_velocity.length() < 1.5 * speed, "{envelope_velocity} at {speed} m/s");
    }
    let mut aboard = fleet(
        "[object.deck]\nshape.box.size = [50, 50, 2]\nposition.keys = [[0, [0, 0, 9]], [100, [100, 0, 29]]]
[balloon.a]\nposition = [0, 0, 10]\ntemperature = 330",
    );
    assert_near(aboard.at(40.0, "ground_speed"), 1.0, 1e-3);
    assert_near(aboard.at(40.0, "z"), 18.0, 1e-4);
}

#[test]
fn two_balloons_keep_their_momentum_and_their_cloth_apart() {
    for trial in 0..8 {
        let mut random = Random::keyed(&[trial]);
        let [speed, side, up] = [12.0, 6.0, 8.0].map(|most| most * f64::from(random.unit()));
        let free = format!("drag = 0\nbasket_area = 0\nvisible = {}", trial == 0);
        let mut fleet = fleet(&format!(
            "[balloon.a]\nposition = [-22, 0, 500]\nvelocity = [{}, 0, 0]\n{free}\n[balloon.b]\npreset = '77k'\nposition = [0, {side}, {}]\n{free}",
            speed + 2.0,
            500.0 + up
        ));
        let motion = |fleet: &Fleet| {
            let hulls = hulls(&fleet.flyers, &fleet.atmosphere, |it| it.shown.state, 0.0);
            let bodies = hulls.iter().flat_map(|it| {
                [(it.masses[0], it.velocity(1.0)), (it.masses[1], it.velocity(0.0))]
            });
            bodies
                .map(|(mass, v)| v.truncate().extend(v.length_squared() / 2.0) * mass)
                .sum::<DVec3>()
        };
        let before = motion(&fleet);
        let mut nearest = f64::MAX;
        for time in (1..=4).map(f64::from).filter(|_| trial == 0) {
            let mut surfaces = frame_at(&mut fleet, time).surfaces;
            let other = MeshTree::new(surfaces.swap_remove(2).mesh);
            for point in surfaces[0].mesh.positions.iter().step_by(37).map(|at| at.as_dvec3()) {
                assert!(!other.contains(point), "{point} at {time} s");
                nearest = other.nearest(point, nearest).map_or(nearest, |it| it.distance);
            }
        }
        assert!(trial > 0 || nearest < 0.2, "{nearest}");
        fleet.advance_to(8.0).unwrap();
        let after = motion(&fleet);
        // The air in them cools, and so grows a little heavier.
        assert!(
            after.truncate().distance(before.truncate()) < 0.01 * before.x,
            "{before} to {after}"
        );
        assert!(
            after.z < 0.9 * before.z && state(&fleet, 1).envelope_velocity.x > 0.2 * (speed + 2.0)
        );
    }
}

#[test]
fn what_it_starts_in_is_named_and_does_not_throw_it() {
    let mut twins = fleet("[balloon.a]\nburner = 1\n[balloon.b]\nburner = 1");
    assert_eq!(twins.at(30.0, "z"), fleet("[balloon.a]\nburner = 1").at(30.0, "z"));
    assert!(twins.warnings().any(|warning| warning.1.contains("starts in balloon.b")));
    for (height, phrase) in [(10, "passes through"), (100, "holds it there")] {
        let mut buried =
            fleet(&format!("object.hill.shape.box.size = [90, 90, {height}]\n[balloon.a]"));
        let (_, warning) = buried.warnings().next().unwrap();
        assert!(
            warning.contains(phrase) && warning.contains(&format!("z = {}.00", height / 2)),
            "{warning}"
        );
        assert_eq!(buried.range(0..5, "ground_speed"), [0.0; 2]);
    }
    let moored = "object.roof.shape.box.size = [90, 90, 60]\n[balloon.a]\nposition = [0, 0, 30]\nburner = 1\ntether.length = 5";
    assert_eq!(fleet(moored).warnings().count(), 0);
    assert_near(fleet(moored).at(60.0, "z"), 35.0, 0.2);
}

#[test]
fn the_cloth_bulges_when_hot_slackens_when_cold_and_dents_in_a_gust() {
    let meshes =
        [360, 320, 295].map(|kelvin| envelope(&format!("[balloon.a]\ntemperature = {kelvin}")));
    let [hot, warm, cold] = meshes.each_ref().map(Mesh::volume);
    assert!(warm < 0.95 * hot && cold < 0.7 * hot && cold > 0.2 * hot, "{hot}, {warm}, {cold}");
    assert!(
        meshes[2].triangles == meshes[0].triangles
            && meshes[2].extent()[1].z < meshes[0].extent()[1].z - 1.0
    );
    let girth = meshes[0]
        .positions
        .iter()
        .filter(|at| (at.z - 16.0).abs() < 0.15)
        .map(|at| at.truncate().length());
    let lobe = girth.clone().fold(0.0, f32::max) - girth.fold(f32::MAX, f32::min);
    assert!((0.3..0.7).contains(&lobe), "{lobe}");

    // The equator's overpressure is about 28 Pa, which the wind's reaches at 6.8 m/s.
    let sides = |wind: f64, drift: f64| {
        let text = format!(
            "air.wind = [{wind}, 0, 0]\n[balloon.a]\nposition = [0, 0, 50]\nvelocity = [{drift}, 0, 0]"
        );
        let ring = envelope(&text)
            .positions
            .into_iter()
            .filter(|at| at.y.abs() < 1.0 && (at.z - 66.0).abs() < 0.5);
        [-1.0, 1.0].map(|side| ring.clone().map(|at| f64::from(at.x) * side).fold(0.0, f64::max))
    };
    let calm = sides(0.0, 0.0);
    assert_eq!(sides(10.0, 10.0), calm);
    assert_near(sides(2.0, 0.0)[0], calm[0], 0.05);
    let [windward, lee] = sides(10.0, 0.0);
    assert!(
        windward < calm[0] - 2.0 && (lee - calm[1]).abs() < 1e-3,
        "{windward} and {lee} from {calm:?}"
    );
}

#[test]
fn the_flame_leans_with_the_air_that_passes_it() {
    let lean = |wind: &str, start: &str| {
        let mut fleet = fleet(&format!(
            "air.wind = {wind}\n[balloon.a]\nvisible = true\nvoxel_size = 0.2\nburner = 1\nheading = 70\n{start}"
        ));
        let frame = frame_at(&mut fleet, 0.6);
        let flame = frame.volumes[0].1.iter().find(|grid| grid.name == "flame").unwrap();
        let blocks = flame.topology.coords().iter().zip(&flame.channels[0]);
        let voxels = blocks.flat_map(|(coord, block)| {
            (0..512).map(move |at| {
                (coord * 8 + crate::grid::voxel_offset(at)).as_dvec3().extend(1.0)
                    * f64::from(block[at])
            })
        });
        let sum: glam::DVec4 = voxels.sum();
        let (centre, state) =
            (flame.index_to_world.transform_point3(sum.truncate() / sum.w), state(&fleet, 0));
        (centre - state.position).reject_from(state.axis)
    };
    let (held, drifting) =
        (lean("[0, 5, 0]", "temperature = 330"), lean("[0, 5, 0]", "position = [0, 0, 100]"));
    assert!(
        held.y > 0.25 && held.x.abs() < 0.4 * held.y && drifting.length() < 0.1,
        "{held} and {drifting}"
    );
}
