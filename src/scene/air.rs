//! `[air]`: the still state that the gas departs from, and the weather that balloons fly in.

use std::path::PathBuf;

use glam::DVec3;
use schemars::JsonSchema;
use serde::Deserialize;

use super::value::{non_negative, positive, range};
use crate::math::track::Track;

/// The International Standard Atmosphere (ISO 2533): altitudes in metres, and kelvin there.
pub const STANDARD: [(f64, f64); 8] = [
    (-2000.0, 301.15),
    (11_000.0, 216.65),
    (20_000.0, 216.65),
    (32_000.0, 228.65),
    (47_000.0, 270.65),
    (51_000.0, 270.65),
    (71_000.0, 214.65),
    (84_852.0, 186.946),
];
/// Of dry air, in J/(kg·K).
pub const GAS_CONSTANT: f64 = 287.052_87;
const STANDARD_GRAVITY: f64 = 9.80665;
/// Kelvin a metre, up to 11 km.
const LAPSE: f64 = 0.0065;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "AirKeys")]
#[schemars(with = "AirKeys")]
pub struct Air {
    /// Of z = 0, where the temperature and the pressure hold, above the sea.
    pub altitude: f64,
    pub temperature: f64,
    pub pressure: f64,
    /// Downwards, in m/s².
    pub gravity: f64,
    pub wind: Track<DVec3>,
    /// Added to the wind. Its keys are heights above the ground, not times.
    pub wind_aloft: Track<DVec3>,
    pub gusts: Gusts,
    pub sounding: Option<PathBuf>,
}

/// `air.gusts`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gusts {
    /// The root-mean-square speed of the gusts. Unit: m/s.
    #[serde(deserialize_with = "non_negative")]
    pub speed: Track<f64>,
    /// The width of a gust. Unit: m.
    #[serde(deserialize_with = "positive")]
    pub size: f64,
    /// The period of the noise. Unit: s.
    #[serde(deserialize_with = "positive")]
    pub period: f64,
}

impl Default for Gusts {
    fn default() -> Self {
        Self { speed: Track::default(), size: 200.0, period: 40.0 }
    }
}

/// Measured air, in SI units. Each list has altitudes above the sea, rising, and may be empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sounding {
    pub temperature: Vec<(f64, f64)>,
    pub pressure: Vec<(f64, f64)>,
    pub wind: Vec<(f64, DVec3)>,
}

range!(altitude, "metres from -500 to 9000", |metres| (-500.0..=9000.0).contains(&metres));
range!(gravity, "m/s² from 0 to 10000", |gravity| (0.0..=1e4).contains(&gravity));
range!(kelvin, "kelvin from 150 to 3000: 20 °C is 293.15", |kelvin| (150.0..=3e3)
    .contains(&kelvin));
range!(pascals, "pascals from 2000 to 1e8: 1013 hPa is 101300", |pascals| (2e3..=1e8)
    .contains(&pascals));
range!(offset, "kelvin from -100 to 100", |kelvin| kelvin.abs() <= 100.0);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct AirKeys {
    /// The height of z = 0 above sea level. Unit: m.
    #[serde(deserialize_with = "altitude")]
    altitude: f64,
    /// The ambient temperature at z = 0, and for the gas at every height. Unit: K. Default: the
    /// standard atmosphere's, `288.15` at sea level.
    #[serde(deserialize_with = "kelvin")]
    temperature: Option<f64>,
    /// Added to the standard atmosphere (ISO 2533), in place of `temperature`. Unit: K. Default:
    /// `0`.
    #[serde(deserialize_with = "offset")]
    temperature_offset: Option<f64>,
    /// The ambient pressure at z = 0. Unit: Pa. Default: the standard atmosphere's, `101325` at sea
    /// level.
    #[serde(deserialize_with = "pascals")]
    pressure: Option<f64>,
    /// The acceleration of gravity, downwards. Unit: m/s². Default: `9.80665`.
    #[serde(deserialize_with = "gravity")]
    gravity: Option<f64>,
    /// The wind's velocity, the same everywhere. A component across a wall or the ground is
    /// dropped. Unit: m/s.
    wind: Track<DVec3>,
    /// Added to the wind, for balloons only. Its keys are heights above the ground, not times.
    /// Unit: m/s.
    wind_aloft: Track<DVec3>,
    /// Random gusts, which only balloons feel. `seed` chooses them.
    gusts: Gusts,
    /// A CSV of measured air, for balloons only. Default: none.
    sounding: Option<PathBuf>,
}

impl TryFrom<AirKeys> for Air {
    type Error = &'static str;

    fn try_from(keys: AirKeys) -> Result<Self, Self::Error> {
        match (keys.temperature, keys.temperature_offset) {
            (Some(_), Some(_)) => Err(
                "the temperature is given twice\n  help: keep temperature or temperature_offset",
            ),
            _ => Ok(Self::new(keys)),
        }
    }
}

impl Air {
    fn new(keys: AirKeys) -> Self {
        let standard = 288.15 - LAPSE * keys.altitude;
        let pressure =
            101_325.0 * libm::pow(standard / 288.15, STANDARD_GRAVITY / (GAS_CONSTANT * LAPSE));
        Self {
            altitude: keys.altitude,
            temperature: keys
                .temperature
                .unwrap_or(standard + keys.temperature_offset.unwrap_or_default()),
            pressure: keys.pressure.unwrap_or(pressure),
            gravity: keys.gravity.unwrap_or(STANDARD_GRAVITY),
            wind: keys.wind,
            wind_aloft: keys.wind_aloft,
            gusts: keys.gusts,
            sounding: keys.sounding,
        }
    }
}

impl Default for Air {
    fn default() -> Self {
        Self::new(AirKeys::default())
    }
}
