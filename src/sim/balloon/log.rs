//! What is worth telling of a flight once it is over.

use glam::DVec3;

use super::flight::State;
use crate::sim::checkpoint::checkpoint;

/// In kelvin: 120 °C, the most that makers allow nylon for long.
pub const HOTTEST_SAFE: f64 = 393.15;
/// Metres that a balloon must have risen for its return to count as a landing.
const HOP: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Log {
    start: State,
    /// Each with its time.
    highest: (f64, f64),
    hottest: (f64, f64),
    /// The hardest: its time, and the velocity just before.
    pub landing: Option<(f64, DVec3)>,
    airborne: bool,
    ran_dry: Option<f64>,
    cut_off: Option<f64>,
}

checkpoint!(Log: highest, hottest, landing, airborne, ran_dry, cut_off; skip start);

impl Log {
    /// `surface` is the z of what lies under the basket.
    pub fn new(start: State, surface: f64, time: f64) -> Self {
        Self {
            start,
            highest: (start.position.z, time),
            hottest: (start.temperature, time),
            landing: None,
            airborne: start.position.z - surface > HOP,
            ran_dry: None,
            cut_off: None,
        }
    }

    /// Notes a step that ended at `time`.
    pub fn add(&mut self, [before, after]: [&State; 2], surface: f64, overheated: bool, time: f64) {
        for (record, value) in
            [(&mut self.highest, after.position.z), (&mut self.hottest, after.temperature)]
        {
            if value > record.0 {
                *record = (value, time);
            }
        }
        if after.grounded
            && self.airborne
            && self.landing.is_none_or(|(_, hardest)| before.velocity.z < hardest.z)
        {
            self.landing = Some((time, before.velocity));
        }
        self.airborne = !after.grounded && (self.airborne || after.position.z - surface > HOP);
        self.ran_dry = self.ran_dry.or((before.fuel > 0.0 && after.fuel == 0.0).then_some(time));
        self.cut_off = self.cut_off.or(overheated.then_some(time));
    }

    /// `ground` is its altitude.
    pub fn summary(&self, name: &str, end: &State, ground: f64) -> String {
        let ((height, high_time), (kelvin, hot_time)) = (self.highest, self.hottest);
        let drift = (end.position - self.start.position).truncate();
        let bearing = libm::atan2(drift.x, drift.y).to_degrees().rem_euclid(360.0);
        let when = |event: Option<f64>, what: &str| {
            event.map_or(String::new(), |time| format!("; {what} at {time:.0} s"))
        };
        let landing = self.landing.map_or("none".into(), |(time, velocity)| {
            format!(
                "{:.2} m/s down and {:.2} m/s along, at {time:.1} s",
                -velocity.z,
                velocity.truncate().length()
            )
        });
        [
            format!("balloon.{name}"),
            format!("  highest    {:.1} m above the sea, at {high_time:.0} s", ground + height),
            format!(
                "  hottest    {:.1} °C, at {hot_time:.0} s{}",
                kelvin - 273.15,
                when(self.cut_off, "first cut off")
            ),
            format!(
                "  fuel used  {:.1} of {:.1} kg{}",
                self.start.fuel - end.fuel,
                self.start.fuel,
                when(self.ran_dry, "ran dry")
            ),
            format!("  landing    {landing}"),
            format!("  drift      {:.0} m, on a bearing of {bearing:.0}°", drift.length()),
        ]
        .join("\n")
    }
}
