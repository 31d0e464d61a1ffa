//! Balloons against a worked reference, and against the figures of real ones.

use super::Fleet;
use crate::error::Result;
use crate::evidence::{Trial, cases};
use crate::sim::cases::{nothing, simulation};

const WORKED: &str = "Worked out apart from Flashpot, for a sphere of 8.8 m that carries 1030 kg in the standard atmosphere";

cases! {
    balloon_float: Exact, Quick, "A balloon floats, loses heat, hovers and falls cold, at four altitudes", WORKED;
    balloon_cooling: Exact, Quick, "It cools on the ground with the burner off", WORKED;
    balloon_coast: Exact, Quick, "It coasts down from 1000 m, with and without added mass and expansion, and answers a burn of 5 s", WORKED;
    real_balloons: Correlation + Calibrated, Quick, "The default balloon beside real ones. Its inner film and its emissivity were chosen with these in view", "Ranges from operators' and pilots' figures, not from one craft's measurements";
}

/// On the plain film law and fuel of 42.344 MJ/kg.
pub const REFERENCE: &str =
    "[balloon.a]\nradius = 8.8\ndry_mass = 990\nfuel = 40\nheat_loss = 'film'
drag = 0.45\nbasket_area = 0\nefficiency = 0.913571\nburner_power = 5144850\n";

fn fleet(trial: &mut Trial, text: &str) -> Result<Fleet> {
    Ok(Fleet::new(&simulation(trial, text)?.balloons.ok_or_else(nothing)?, 0.0))
}

impl Fleet {
    /// Of the first balloon. NaN if the flight fails.
    pub(super) fn at(&mut self, time: f64, quantity: &str) -> f64 {
        let stats = self
            .advance_to(time)
            .ok()
            .and(self.flyers.first())
            .map(|flyer| flyer.stats(&self.atmosphere, time));
        stats.into_iter().flatten().find(|stat| stat.0 == quantity).map_or(f64::NAN, |stat| stat.1)
    }

    /// Each second of a span.
    fn history(&mut self, seconds: std::ops::Range<u32>, quantity: &str) -> Vec<(f64, f64)> {
        seconds.map(f64::from).map(|time| (time, self.at(time, quantity))).collect()
    }

    /// The least and the greatest of that.
    pub(super) fn range(&mut self, seconds: std::ops::Range<u32>, quantity: &str) -> [f64; 2] {
        let values = self.history(seconds, quantity).into_iter();
        values.fold([f64::NAN; 2], |[low, high], (_, value)| [low.min(value), high.max(value)])
    }

    /// Its time and its speed downwards.
    fn landing(&mut self) -> [f64; 2] {
        let landing =
            self.advance_to(1000.0).ok().and_then(|()| self.flyers.first()?.shown.log.landing);
        landing.map_or([f64::NAN; 2], |(time, velocity)| [time, -velocity.z])
    }

    /// The seconds in which its lift falls to 1/e, judged over some.
    fn decay(&mut self, seconds: f64) -> f64 {
        seconds / libm::log(self.at(0.0, "lift") / self.at(seconds, "lift"))
    }
}

fn balloon_float(trial: &mut Trial) -> Result<()> {
    const TABLE: [[f64; 7]; 4] = [
        [0.0, 288.15, 135.315, 321.656, 27.3467, 1314.52, 12.2733],
        [1000.0, 281.65, 143.856, 361.868, 30.7655, 1192.88, 12.8839],
        [3000.0, 268.65, 172.297, 472.658, 40.1846, 975.556, 14.2469],
        [3400.0, 266.05, 180.604, 501.819, 42.6638, 936.003, 14.5448],
    ];
    let mut floating = Vec::new();
    for [height, air, celsius, kilowatts, fuel_an_hour, decay, descent] in TABLE {
        let aloft = format!("{REFERENCE}position = [0, 0, {height}]\n");
        let mut hovering =
            fleet(trial, &format!("{aloft}burner = {}", fuel_an_hour / 3600.0 / 0.111))?;
        floating.push((height, hovering.at(0.0, "temperature") - 273.15));
        trial.close(
            format!("Floats at {height} m (°C)"),
            hovering.at(0.0, "temperature") - 273.15,
            celsius,
            0.1,
        );
        trial.near(
            format!("Heat loss at {height} m (kW)"),
            hovering.at(0.0, "heat_loss") / 1000.0,
            kilowatts,
            0.005,
        );
        trial.close(
            format!("After 10 s on {fuel_an_hour} kg/h (°C)"),
            hovering.at(10.0, "temperature") - 273.15,
            celsius,
            0.01,
        );
        trial.near(
            "Fuel burnt meanwhile (kg/h)",
            (40.0 - hovering.at(10.0, "fuel")) * 360.0,
            fuel_an_hour,
            0.005,
        );
        let found = fleet(trial, &format!("air.altitude = {height}\n{REFERENCE}"))?.decay(100.0);
        trial.near(format!("Decay of lift on ground at {height} m (s)"), found, decay, 0.005);
        // At its terminal speed, a cold balloon's speed stands still.
        let cold = format!(
            "air.altitude = {}\n{REFERENCE}position = [0, 0, 100]\ntemperature = {air}\nvelocity = [0, 0, -{descent}]",
            height - 100.0
        );
        let found = -fleet(trial, &cold)?.at(0.2, "climb");
        trial.close(format!("Cold descent at {height} m (m/s)"), found, descent, 1e-3);
    }
    trial.axes = ["Altitude (m)", "Floating temperature (°C)"];
    trial.our_line("Flashpot", floating);
    trial.their_points("Reference", TABLE.map(|row| (row[0], row[2])));
    Ok(())
}

fn balloon_cooling(trial: &mut Trial) -> Result<()> {
    const WORKED_OUT: [(f64, f64); 4] =
        [(60.0, 127.84), (300.0, 103.25), (600.0, 81.11), (1200.0, 53.63)];
    let kelvin =
        fleet(trial, &format!("{REFERENCE}tether.length = 0"))?.history(0..1201, "temperature");
    for (time, celsius) in WORKED_OUT {
        trial.close(format!("After {time} s (°C)"), kelvin[time as usize].1 - 273.15, celsius, 0.1);
    }
    trial.axes = ["Time (s)", "Temperature (°C)"];
    trial.our_line(
        "Flashpot",
        kelvin.iter().step_by(10).map(|&(time, kelvin)| (time, kelvin - 273.15)),
    );
    trial.their_points("Reference", WORKED_OUT);
    Ok(())
}

fn balloon_coast(trial: &mut Trial) -> Result<()> {
    let (aloft, plain) =
        (format!("{REFERENCE}position = [0, 0, 1000]\n"), "added_mass = 0\nexpansion = false\n");
    for (name, keys, altitude, landing) in
        [("without", plain, 713.9, [255.8, 6.04]), ("with", "", 754.0, [279.8, 5.31])]
    {
        let mut coasting = fleet(trial, &format!("{aloft}{keys}"))?;
        let (path, [time, speed]) = (coasting.history(0..290, "altitude"), coasting.landing());
        trial.close(format!("Altitude at 120 s, {name} (m)"), path[120].1, altitude, 0.05);
        trial.near(format!("Landing, {name} (s)"), time, landing[0], 0.005);
        trial.near(format!("Landing, {name} (m/s)"), speed, landing[1], 0.005);
        trial.our_line(name, path);
    }
    trial.axes = ["Time (s)", "Altitude (m)"];
    trial.their_points("Reference", [(120.0, 713.9), (120.0, 754.0), (255.8, 0.0), (279.8, 0.0)]);
    let burn =
        format!("{aloft}{plain}burner = {{ keys = [[0, 1], [5, 0]], interpolation = 'step' }}");
    let (mut burning, mut rising) = (fleet(trial, &burn)?, fleet(trial, &burn)?);
    trial.close(
        "The burn warms it by (K)",
        -burning.at(0.0, "temperature") + burning.at(5.0, "temperature"),
        10.13,
        0.1,
    );
    trial.near("Its peak climb (m/s)", burning.range(5..100, "climb")[1], 1.97, 0.005);
    trial.near("Its rise (m)", rising.range(5..200, "altitude")[1] - 1000.0, 86.0, 0.005);
    Ok(())
}

fn real_balloons(trial: &mut Trial) -> Result<()> {
    let mut parked = fleet(trial, "[balloon.a]")?;
    let power = parked.flyers.iter().map(|flyer| flyer.craft.settings.burner_power()).sum::<f64>();
    trial.between("Burner (MW)", power / 1e6, 5.25, [3.0, 7.5]);
    trial.between(
        "Floating temperature (°C)",
        parked.at(0.0, "temperature") - 273.15,
        100.0,
        [80.0, 110.0],
    );
    trial.between("Decay of lift (s)", parked.decay(300.0), 600.0, [450.0, 900.0]);
    let mut level = fleet(trial, "[balloon.a]\nposition = [0, 0, 500]\nautopilot.altitude = 500")?;
    trial.between(
        "Fuel in level flight (kg/h)",
        level.at(0.0, "fuel") - level.at(3600.0, "fuel"),
        48.0,
        [35.0, 70.0],
    );
    let landing = fleet(trial, "[balloon.a]\nposition = [0, 0, 1000]")?.landing();
    trial.between("Landing from 1000 m with the burner off (m/s)", landing[1], 4.6, [4.0, 7.0]);
    Ok(())
}
