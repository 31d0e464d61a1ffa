//! `[liquid.NAME.inflow]`: a tap that pours the liquid.

use std::f64::consts::PI;

use glam::DVec3;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Document;
use super::schema::Vector;
use super::value::range;
use crate::error::Result;

range!(radius, "metres from 1e-6 to 1e6", |metres| (1e-6..=1e6).contains(&metres));
range!(speed, "m/s from 1e-6 to 1e5", |speed| (1e-6..=1e5).contains(&speed));
range!(rate, "m³/s from 1e-18 to 1e12; a litre is 0.001", |rate| (1e-18..=1e12).contains(&rate));

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inflow {
    /// The centre of the tap's mouth, in world coordinates. Unit: m.
    #[schemars(with = "Vector")]
    pub position: DVec3,
    /// The way that it pours. Unit: direction.
    #[serde(default = "down")]
    #[schemars(with = "Vector")]
    pub direction: DVec3,
    /// The radius of its mouth. Unit: m.
    #[serde(deserialize_with = "radius")]
    pub radius: f64,
    /// The speed at which the liquid leaves. Unit: m/s. Default: required without `rate`.
    #[serde(default, deserialize_with = "speed")]
    speed: Option<f64>,
    /// The volume flow rate, in place of `speed`. Unit: m³/s. Default: none.
    #[serde(default, deserialize_with = "rate")]
    rate: Option<f64>,
    /// The time at which it opens. Unit: s. Default: the simulation's start.
    pub start: Option<f64>,
    /// The time at which it shuts. Unit: s. Default: never.
    pub stop: Option<f64>,
}

fn down() -> DVec3 {
    DVec3::NEG_Z
}

impl Inflow {
    /// Of its mouth, in m².
    pub fn area(&self) -> f64 {
        PI * self.radius * self.radius
    }

    /// In m/s.
    pub fn speed(&self) -> f64 {
        self.speed.unwrap_or(self.rate.unwrap_or(0.0) / self.area())
    }

    /// The time at which it opens in a simulation that starts at `origin`.
    pub fn opening(&self, origin: f64) -> f64 {
        self.start.map_or(origin, |start| start.max(origin))
    }

    /// The cubic metres that it pours between two times.
    pub fn volume(&self, [from, to]: [f64; 2]) -> f64 {
        let seconds = self.stop.map_or(to, |stop| stop.min(to)) - self.opening(from);
        self.area() * self.speed() * seconds.max(0.0)
    }

    pub(super) fn validate(&self, liquid: &str, document: &Document) -> Result<()> {
        let refuse = |key, problem, help| {
            Err(document.error(&["liquid", liquid, "inflow", key], problem, help))
        };
        let flows = "give a speed in m/s, or a rate in m³/s";
        match (self.speed, self.rate) {
            (None, None) => return refuse("speed", "the inflow has no speed and no rate", flows),
            (Some(_), Some(_)) => {
                return refuse("rate", "the inflow has a speed and a rate", flows);
            }
            _ => {}
        }
        if self.direction.try_normalize().is_none() {
            return refuse("direction", "this points nowhere", "use [0, 0, -1] for straight down");
        }
        if self.start.zip(self.stop).is_some_and(|(start, stop)| stop <= start) {
            return refuse("stop", "it stops before it starts", "put stop after start");
        }
        Ok(())
    }
}
