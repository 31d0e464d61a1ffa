//! Firelight in another hue. Planck's law still gives its luminance, and so the flame's structure.

use super::{BLACKBODY, Blackbody, Rgb, luminance};

/// What a ramp of colours is laid over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RampInput {
    Kelvin,
    /// The value of the `flame` grid.
    Flame,
}

/// A tint is a ramp with one stop.
#[derive(Clone, Debug, PartialEq)]
pub struct FlameColour {
    pub input: RampInput,
    /// Rising inputs with their colours, of which there is one at least and none is black.
    pub stops: Vec<(f32, Rgb)>,
    /// From 0 for the light's own hue to 1 for the ramp's.
    pub strength: f32,
}

impl FlameColour {
    /// The ramp's colour at a luminance of 1. Its ends hold beyond the stops.
    #[inline]
    pub fn hue(&self, input: f32) -> Rgb {
        let next = self.stops.partition_point(|stop| stop.0 <= input);
        let (start, from) = self.stops[next.saturating_sub(1)];
        let colour = match self.stops.get(next).filter(|_| next > 0) {
            Some(&(end, to)) => from.lerp(to, (input - start) / (end - start)),
            None => from,
        };
        colour / luminance(colour)
    }

    /// Replaces the hue of `light`. A product would not do: a flame has almost no blue to scale.
    #[inline]
    pub fn recolour(&self, light: Rgb, input: f32) -> Rgb {
        light * (1.0 - self.strength) + self.hue(input) * (luminance(light) * self.strength)
    }

    /// The light of an ember, which has left the `flame` grid.
    #[inline]
    pub fn of_ember(&self, light: Rgb, kelvin: f32) -> Rgb {
        self.recolour(light, if self.input == RampInput::Kelvin { kelvin } else { 0.0 })
    }

    /// The light of the reaction zone, which is the hottest and the fiercest part of a flame.
    pub fn of_reaction_zone(&self, light: Rgb) -> Rgb {
        self.recolour(light, f32::MAX)
    }

    /// Planck's table in the colours of a ramp over kelvin.
    pub fn table(&self) -> Blackbody {
        let entries = 0..BLACKBODY.channels[0].len();
        Blackbody::from_entries(entries.map(|entry| {
            self.recolour(BLACKBODY.entry(entry), Blackbody::KELVIN_AT_ONE / entry.max(1) as f32)
        }))
    }
}
