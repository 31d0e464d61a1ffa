//! A look's `tint` and `ramp`: the colour of its flames.

use std::fmt;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Look;
use crate::math::track::Track;
use crate::optics::{COLDEST_GLOW, FlameColour, RampInput};
use crate::scene::value::{Colour, non_negative};

/// As many as a colour ramp holds in Blender.
const MOST_STOPS: usize = 32;
/// A darker colour has no hue to speak of.
const BLACK: f64 = 1e-6;
const FORM: &str =
    "write ramp.keys = [[1100, [0, 0.2, 1]], [1700, [0.2, 1, 0.3]]], or `tint` for one colour";
const NO_HUE: &str = "black has no hue, and only the hue is used\n  help: give a colour, such as [0.1, 1, 0.2]. The temperature and `emission` set the brightness";

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Over {
    #[default]
    Temperature,
    Flame,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RampKeys {
    /// What picks the colour: the temperature in kelvin, or the value of the `flame` grid.
    #[serde(default)]
    over: Over,
    /// Up to 32 stops, in rising order. Colours are interpolated linearly, and the ends hold. Unit:
    /// K or `flame`, and RGB.
    #[schemars(title = "list of [value, colour]")]
    keys: Vec<(f64, Colour)>,
}

#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "RampKeys")]
pub struct Ramp(FlameColour);

impl<'de> Deserialize<'de> for Ramp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Table;
        impl<'de> Visitor<'de> for Table {
            type Value = Ramp;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a table, as { keys = [[kelvin, colour], ...] }")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, _: A) -> Result<Ramp, A::Error> {
                Err(Error::custom(format!("a ramp is a table, not a list\n  help: {FORM}")))
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Ramp, A::Error> {
                let keys = RampKeys::deserialize(MapAccessDeserializer::new(table))?;
                keys.try_into().map_err(Error::custom)
            }
        }
        deserializer.deserialize_any(Table)
    }
}

impl TryFrom<RampKeys> for Ramp {
    type Error = String;

    fn try_from(RampKeys { over, keys }: RampKeys) -> Result<Self, String> {
        let refuse = |problem: &str, help: &str| Err(format!("{problem}\n  help: {help}"));
        let stops: Vec<_> =
            keys.iter().map(|(at, colour)| (*at as f32, colour.0.as_vec3a())).collect();
        if !(2..=MOST_STOPS).contains(&stops.len()) {
            return refuse(
                &format!("a ramp has from 2 to {MOST_STOPS} keys, and this has {}", stops.len()),
                FORM,
            );
        }
        if let Some([before, after]) = stops.array_windows().find(|[a, b]| a.0 >= b.0) {
            let problem = format!("the key at {} follows that at {}", after.0, before.0);
            return refuse(&problem, "list [value, colour] pairs in rising value");
        }
        if let Some((at, _)) = keys.iter().find(|key| key.1.0.min_element() < 0.0) {
            return refuse(&format!("the colour at {at} is negative"), "use 0 or more");
        }
        if let Some((at, _)) = keys.iter().find(|key| is_black(&key.1)) {
            return Err(format!("at {at}: {NO_HUE}"));
        }
        let last = stops[stops.len() - 1].0;
        let input = match (over, last > COLDEST_GLOW) {
            (Over::Temperature, true) => RampInput::Kelvin,
            (Over::Flame, false) => RampInput::Flame,
            (Over::Temperature, false) => {
                return refuse(
                    &format!("the keys end at {last} K, and nothing under {COLDEST_GLOW} K glows"),
                    "a flame spans about 1000 to 2000 K. For keys from 0 to 1, add over = \"flame\"",
                );
            }
            (Over::Flame, true) => {
                return refuse(
                    &format!("the keys end at {last}, and the `flame` grid runs from 0 to about 1"),
                    "for keys in kelvin, set over = \"temperature\"",
                );
            }
        };
        Ok(Self(FlameColour { input, stops, strength: 1.0 }))
    }
}

fn is_black(colour: &Colour) -> bool {
    colour.0.max_element() < BLACK
}

/// Parses a tint.
pub fn tint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Track<Colour>>, D::Error> {
    let tint: Track<Colour> = non_negative(deserializer)?;
    if tint.values().any(is_black) { Err(D::Error::custom(NO_HUE)) } else { Ok(Some(tint)) }
}

impl Look {
    /// `None` for Planck's own colours.
    pub fn flame_colour(&self, time: f64) -> Option<FlameColour> {
        let strength = self.tint_strength.at(time) as f32;
        if let Some(Ramp(ramp)) = &self.ramp {
            return Some(FlameColour { strength, ..ramp.clone() });
        }
        let stops = vec![(0.0, self.tint.as_ref()?.at(time).0.as_vec3a())];
        Some(FlameColour { input: RampInput::Kelvin, stops, strength })
    }

    /// Whether the colour of its glow follows the `flame` grid.
    pub fn reads_flame(&self) -> bool {
        self.emits() && self.ramp.as_ref().is_some_and(|ramp| ramp.0.input == RampInput::Flame)
    }
}
