//! Balloons, beyond their validation cases.

use std::path::Path;

use glam::DVec3;

use super::cases::REFERENCE;
use super::*;
use crate::scene::Scene;
use crate::scene::air::Sounding;

pub(super) fn setup(text: &str) -> BalloonSetup {
    Scene::parse(Path::new("case.toml"), text, &[]).unwrap().simulation.unwrap().balloons.unwrap()
}

pub(super) fn fleet(text: &str) -> Fleet {
    Fleet::new(&setup(text), 0.0)
}

#[track_caller]
pub(super) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    println!("{found} against {expected}");
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert_near(found, expected, 0.005 * expected.abs());
}

#[test]
fn the_frame_rate_changes_nothing() {
    let text = "air.gusts.speed = 2\n[balloon.a]\nautopilot.altitude = 200";
    let ends = [1, 7, 24].map(|fps| {
        let mut fleet = fleet(text);
        (1..90 * fps)
            .for_each(|frame| fleet.advance_to(f64::from(frame) / f64::from(fps)).unwrap());
        ["x", "z", "pitch", "fuel"].map(|quantity| fleet.at(90.0, quantity))
    });
    assert!(ends[0][1] > 100.0 && ends[0][0] != 0.0 && ends[1..] == [ends[0]; 2], "{ends:?}");
}

#[test]
fn the_autopilot_holds_its_band_in_blasts_and_lands_softly() {
    for (preset, band) in
        [("56k", 10.0), ("105k", 10.0), ("210k", 10.0), ("105k", 3.0), ("105k", 40.0)]
    {
        let mut fleet = fleet(&format!(
            "air.altitude = 400\n[balloon.a]\npreset = '{preset}'\nautopilot.band = {band}
autopilot.altitude.keys = [[0, 400], [300, 1000], [1500, 1000], [1900, 400]]"
        ));
        let [low, high] = fleet.range(450..1000, "altitude");
        println!("{preset}: {low} to {high} in a band of {band}");
        assert!(low > 1000.0 - band && high < 1000.0 + band, "{preset}: {low} to {high}");
        let throttles: Vec<f64> =
            (1000..1400).map(|time| fleet.at(time.into(), "throttle")).collect();
        assert!(throttles.iter().all(|&throttle| throttle == 0.0 || throttle == 1.0));
        assert!((4..60).contains(&throttles.windows(2).filter(|pair| pair[1] > pair[0]).count()));
        assert_eq!(fleet.range(2300..2400, "z"), [0.0; 2]);
        assert!(fleet.flyers[0].shown.log.landing.unwrap().1.z > -1.5);
    }
}

#[test]
fn the_tank_runs_dry_and_a_landed_balloon_comes_to_rest() {
    let mut fleet = fleet("air.wind = [3, 0, 0]\n[balloon.a]\nfuel = 1\nburner = 1");
    assert_eq!(fleet.range(0..400, "fuel"), [0.0, 1.0]);
    assert!(fleet.flyers[0].shown.log.landing.is_some() && fleet.at(400.0, "throttle") == 0.0);
    let place = fleet.at(600.0, "x");
    assert!(place > 200.0);
    // It stands, and in the end topples, without moving its basket.
    assert_eq!(fleet.range(600..4000, "x"), [place; 2]);
    assert_eq!(fleet.range(4000..4100, "z"), [0.0; 2]);
    let [least, most] = fleet.range(4100..4200, "pitch");
    assert!(least > 45.0 && most < least + 0.1, "{least} to {most}");
}

#[test]
fn the_cut_off_the_vent_and_each_fuel_do_their_part() {
    let mut held = fleet("[balloon.a]\nburner = 1\ncut_off = 400\ntether.length = 10");
    let [low, high] = held.range(60..200, "temperature");
    assert!(low > 394.5 && high < 400.1, "{low} to {high}");
    assert_near(held.at(200.0, "z"), 10.0, 0.2);

    let losses = [0, 1].map(|vent| {
        fleet(&format!("{REFERENCE}vent = {vent}\nvent_area = 1")).at(0.0, "heat_loss")
    });
    // 62.3 Pa drives 6.23 kg/s, which is 120.3 K warmer than the air.
    assert_close(losses[1] - losses[0], 753_000.0);
    for (fuel, heat) in [("propane", 46.35e6), ("butane", 45.75e6), ("hydrogen", 120e6)] {
        let mut burning = fleet(&format!(
            "[balloon.a]\nfuel = 50\nburner = 0.5\nburner_power = 4e6\nfuel_type = '{fuel}'"
        ));
        assert_close(50.0 - burning.at(10.0, "fuel"), 2e7 / heat);
    }
}

#[test]
fn it_leans_by_the_drag_on_its_basket_and_swings_as_a_pendulum() {
    let mut sheared = fleet(
        "air.wind_aloft.keys = [[501, [0, 0, 0]], [508, [8, 0, 0]]]
[balloon.a]\nposition = [0, 0, 495]\ndrag = 5\nbasket_area = 20\nautopilot = { altitude = 495, band = 2 }",
    );
    let pitch = (300..400).map(|time| sheared.at(time.into(), "pitch")).sum::<f64>() / 100.0;
    let speed = sheared.at(400.0, "ground_speed");
    let Flyer { craft, shown, .. } = &sheared.flyers[0];
    let weight = (craft.basket_mass + shown.state.fuel) * 9.80665;
    let expected = libm::atan(0.5 * 1.168 * 22.0 * speed * speed / weight).to_degrees();
    assert_near(pitch, expected, 0.05 * expected);

    let mut swinging = fleet("[balloon.a]\nposition = [0, 0, 500]\nbasket_area = 0");
    swinging.flyers[0].settled.state.axis = DVec3::new(0.02, 0.0, 1.0).normalize();
    let craft = &swinging.flyers[0].craft;
    let basket = craft.basket_mass + craft.settings.fuel();
    let all = 1.5 * swinging.atmosphere.at(500.0).density * craft.volume;
    let period =
        std::f64::consts::TAU * (craft.outline.centre / 9.80665 * (1.0 - basket / all)).sqrt();
    assert_near(swinging.at(period / 4.0, "pitch"), 0.0, 0.02);
    assert_near(swinging.at(period, "pitch"), 1.146, 0.02);
}

#[test]
fn the_air_is_standard_offset_or_measured() {
    let standard = Atmosphere::new(&setup("[balloon.a]"));
    for (height, pressure) in [(11_000.0, 22_632.0), (20_000.0, 5474.9), (32_000.0, 868.02)] {
        assert_near(standard.at(height).pressure, pressure, 1e-4 * pressure);
    }
    let warm = Atmosphere::new(&setup("air.temperature_offset = 20\n[balloon.a]")).at(2000.0);
    assert_near(warm.temperature, 295.15, 1e-9);
    assert_near(warm.pressure, 101_325.0 * libm::pow(295.15 / 308.15, 5.25588), 0.1);

    let sounding = Sounding {
        temperature: vec![(300.0, 280.0), (500.0, 284.0)],
        pressure: vec![(300.0, 98_000.0), (500.0, 95_700.0)],
        wind: vec![(300.0, DVec3::X), (500.0, DVec3::Y)],
    };
    let measured =
        Atmosphere::new(&BalloonSetup { sounding, ..setup("air.altitude = 300\n[balloon.a]") });
    assert_near(measured.at(100.0).temperature, 282.0, 1e-9);
    assert_near(measured.at(200.0).pressure, 95_700.0, 1e-6);
    assert_near(measured.at(1200.0).temperature, 277.5, 1e-9);
    assert_eq!(measured.wind(DVec3::Z * 100.0, 0.0).0, DVec3::new(0.5, 0.5, 0.0));

    let gusty = Atmosphere::new(&setup("air.gusts.speed = 2\n[balloon.a]"));
    let squares =
        (0..5000).map(|time| gusty.wind(DVec3::Z * 100.0, time.into()).0.length_squared());
    assert_near((squares.sum::<f64>() / 5000.0).sqrt(), 2.0, 0.05);
}

#[test]
fn the_envelope_holds_its_volume_and_the_flame_moves_with_it() {
    let mut fleet = fleet(
        "air.wind = [5, 0, 0]\n[balloon.a]\nvisible = true\nvoxel_size = 0.2\nposition = [0, 0, 100]
burner = { keys = [[0, 0], [50, 1], [103, 0]], interpolation = 'step' }",
    );
    let mut frame_at = |time: f64| {
        let mut frame = Frame::default();
        fleet.advance_to(time).unwrap();
        fleet.export(&mut frame, 10.0);
        frame
    };
    let [before, lit, after] = [40.0, 100.0, 110.0].map(&mut frame_at);
    assert!(
        [&before, &after]
            .iter()
            .all(|frame| frame.volumes[0].1.iter().all(|grid| grid.topology.len() == 0))
    );
    let kelvin = lit.volumes[0].1.iter().find(|grid| grid.name == "temperature").unwrap();
    assert!(kelvin.channels[0].iter().any(|block| block.peak() > 1800.0));
    let floor = lit.surfaces[1].mesh.positions[0].as_dvec3();
    assert!(floor.x > 490.0 && kelvin.index_to_world.translation.distance(floor) < 4.0);
    assert_near(lit.surfaces[0].mesh.volume(), 2973.3, 45.0);
}
