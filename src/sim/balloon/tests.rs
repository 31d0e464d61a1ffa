//! Balloons against worked references, and against the figures of real ones.

use std::path::Path;

use glam::DVec3;

use super::*;
use crate::scene::Scene;
use crate::scene::air::Sounding;

/// A sphere of 8.8 m that carries 1030 kg, on the plain film law and fuel of 42.344 MJ/kg.
const REFERENCE: &str = "[balloon.a]\nradius = 8.8\ndry_mass = 990\nfuel = 40\nheat_loss = 'film'
drag = 0.45\nbasket_area = 0\nefficiency = 0.913571\nburner_power = 5144850\n";
const PLAIN: &str = "added_mass = 0\nexpansion = false\n";

fn setup(text: &str) -> BalloonSetup {
    Scene::parse(Path::new("case.toml"), text, &[]).unwrap().simulation.unwrap().balloons.unwrap()
}

fn fleet(text: &str) -> Fleet {
    Fleet::new(&setup(text), 0.0)
}

impl Fleet {
    fn at(&mut self, time: f64, quantity: &str) -> f64 {
        self.advance_to(time).unwrap();
        self.flyers[0]
            .stats(&self.atmosphere, time)
            .into_iter()
            .find(|stat| stat.0 == quantity)
            .unwrap()
            .1
    }

    /// The least and the greatest of a quantity, each second of a span.
    fn range(&mut self, seconds: std::ops::Range<u32>, quantity: &str) -> [f64; 2] {
        let values = seconds.map(|time| self.at(time.into(), quantity));
        values.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
    }

    /// Its time and its speed downwards.
    fn landing(&mut self) -> [f64; 2] {
        self.advance_to(1000.0).unwrap();
        self.flyers[0].shown.log.landing.map(|(time, velocity)| [time, -velocity.z]).unwrap()
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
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
fn the_reference_floats_loses_heat_and_falls_as_worked_out() {
    for [height, kelvin, pressure, density, celsius, kilowatts, fuel_an_hour, decay, descent] in [
        [0.0, 288.15, 101_325.0, 1.225, 135.315, 321.656, 27.3467, 1314.52, 12.2733],
        [1000.0, 281.65, 89_874.6, 1.11164, 143.856, 361.868, 30.7655, 1192.88, 12.8839],
        [3000.0, 268.65, 70_108.5, 0.909122, 172.297, 472.658, 40.1846, 975.556, 14.2469],
        [3400.0, 266.05, 66_615.0, 0.872262, 180.604, 501.819, 42.6638, 936.003, 14.5448],
    ] {
        // On high ground, and high above the sea's level, the air is the same.
        let on_ground = format!("air.altitude = {height}\n{REFERENCE}");
        let aloft = format!("{REFERENCE}position = [0, 0, {height}]\n");
        for (text, height) in [(&on_ground, 0.0), (&aloft, height)] {
            let mut fleet = fleet(text);
            let air = fleet.atmosphere.at(height);
            assert_near(air.temperature, kelvin, 1e-9);
            assert_near(air.pressure, pressure, 0.1);
            assert_near(air.density, density, 1e-5);
            assert_near(fleet.at(0.0, "temperature"), celsius + 273.15, 0.1);
            assert_close(fleet.at(0.0, "heat_loss"), 1000.0 * kilowatts);
        }
        let mut cooling = fleet(&on_ground);
        assert_close(100.0 / libm::log(cooling.at(0.0, "lift") / cooling.at(100.0, "lift")), decay);

        let mut hovering = fleet(&format!("{aloft}burner = {}", fuel_an_hour / 3600.0 / 0.111));
        assert_close((40.0 - hovering.at(10.0, "fuel")) * 360.0, fuel_an_hour);
        assert_near(hovering.at(10.0, "temperature"), celsius + 273.15, 0.01);

        // At its terminal speed, a cold balloon's speed stands still.
        let cold = format!(
            "air.altitude = {}\n{REFERENCE}position = [0, 0, 100]\ntemperature = {kelvin}\nvelocity = [0, 0, -{descent}]",
            height - 100.0
        );
        assert_near(fleet(&cold).at(0.2, "climb"), -descent, 1e-3);
    }
}

#[test]
fn the_reference_cools_coasts_and_answers_a_burn_as_worked_out() {
    let mut tethered = fleet(&format!("{REFERENCE}tether.length = 0"));
    for (time, celsius) in [(60.0, 127.84), (300.0, 103.25), (600.0, 81.11), (1200.0, 53.63)] {
        assert_near(tethered.at(time, "temperature"), celsius + 273.15, 0.1);
    }
    let aloft = format!("{REFERENCE}position = [0, 0, 1000]\n");
    for (keys, altitude, landing) in [(PLAIN, 713.9, [255.8, 6.04]), ("", 754.0, [279.8, 5.31])] {
        let mut coasting = fleet(&format!("{aloft}{keys}"));
        assert_near(coasting.at(120.0, "altitude"), altitude, 0.05);
        coasting
            .landing()
            .into_iter()
            .zip(landing)
            .for_each(|(found, expected)| assert_close(found, expected));
    }
    let burn =
        format!("{aloft}{PLAIN}burner = {{ keys = [[0, 1], [5, 0]], interpolation = 'step' }}");
    let mut burning = fleet(&burn);
    assert_near(-burning.at(0.0, "temperature") + burning.at(5.0, "temperature"), 10.13, 0.1);
    assert_close(burning.range(5..100, "climb")[1], 1.97);
    assert_close(fleet(&burn).range(5..200, "altitude")[1] - 1000.0, 86.0);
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

/// The ranges are operators' and pilots' figures.
#[test]
fn the_default_balloon_is_like_real_ones() {
    let within = |value: f64, low: f64, high: f64| {
        println!("{value} in {low} to {high}");
        assert!((low..=high).contains(&value), "{value} is not in {low} to {high}");
    };
    let mut parked = fleet("[balloon.a]");
    within(parked.flyers[0].craft.settings.burner_power(), 3e6, 7.5e6);
    within(parked.at(0.0, "temperature") - 273.15, 80.0, 110.0);
    within(300.0 / libm::log(parked.at(0.0, "lift") / parked.at(300.0, "lift")), 450.0, 900.0);
    let mut level = fleet("[balloon.a]\nposition = [0, 0, 500]\nautopilot.altitude = 500");
    within(level.at(0.0, "fuel") - level.at(3600.0, "fuel"), 35.0, 70.0);
    within(fleet("[balloon.a]\nposition = [0, 0, 1000]").landing()[1], 4.0, 7.0);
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
