//! From values to places along an axis, with round ticks.

use super::chart::Axis;
use crate::error::{Error, Result};

/// Data keep this share of the axis clear at each end.
const MARGIN: f64 = 0.04;

pub struct Scale {
    /// After the logarithm, on a log axis.
    ends: [f64; 2],
    log: bool,
    pub ticks: Vec<(f64, String)>,
    pub minor: Vec<f64>,
    /// With the unit, and the power of ten that the ticks leave out.
    pub label: String,
}

/// The ends of an axis that holds these values, or its own range. `snug` leaves no margin.
pub fn ends_for(axis: &Axis, values: impl Iterator<Item = f64>, snug: bool) -> Result<[f64; 2]> {
    let finite = values.filter(|value| value.is_finite());
    let found =
        finite.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
    let [low, high] = axis.range.unwrap_or(if found[0] > found[1] { [1.0; 2] } else { found });
    if axis.log && low <= 0.0 {
        return Err(Error::input(format!(
            "a log axis cannot show {}, which goes down to {low}\n  help: use a linear axis, or give it a range above 0 to leave those values out",
            axis.name
        )));
    }
    let [low, high] =
        [low, high].map(|end| if axis.log { libm::log10(end) } else { end.clamp(-1e300, 1e300) });
    if high - low <= 1e-12 * high.abs().max(1e-280) {
        let half = if low.abs() < 1e-280 || axis.log { 1.0 } else { 0.05 * low.abs() };
        return Ok([low - half, high + half]);
    }
    let margin = if snug || axis.range.is_some() { 0.0 } else { MARGIN * (high - low) };
    Ok([if low == 0.0 && !axis.log { low } else { low - margin }, high + margin])
}

impl Scale {
    /// `room` gives the share of the axis that a tick's label needs.
    pub fn new(axis: &Axis, ends: [f64; 2], room: impl Fn(&str) -> f64) -> Self {
        let mut scale = Self {
            ends,
            log: axis.log,
            ticks: Vec::new(),
            minor: Vec::new(),
            label: String::new(),
        };
        let [low, high] = ends.map(|end| if axis.log { libm::exp10(end) } else { end });
        let power = libm::log10(low.abs().max(high.abs())).floor() as i32;
        let decades = axis.log && ends[1] - ends[0] > 0.7;
        let power = if decades || (-3..5).contains(&power) { 0 } else { power.div_euclid(3) * 3 };
        let choices: Vec<Vec<(f64, String)>> = if decades {
            scale.minor = multiples(ends, 1, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0])
                .into_iter()
                .map(|tick| tick.0)
                .collect();
            scale.minor.truncate(if scale.minor.len() > 70 { 0 } else { 70 });
            let sparse =
                [1, 2, 3, 5, 10, 20, 50, 100, 200].map(|every| multiples(ends, every, &[1.0]));
            [multiples(ends, 1, &[1.0, 2.0, 5.0])]
                .into_iter()
                .filter(|_| ends[1] - ends[0] < 2.0)
                .chain(sparse)
                .collect()
        } else {
            let finest = libm::log10((high - low) / 12.0).floor() as i32;
            let steps =
                (finest..finest + 3).flat_map(|power| [(1.0, power), (2.0, power), (5.0, power)]);
            steps
                .map(|step| evenly([low, high], step, power))
                .filter(|ticks| ticks.len() <= 9)
                .collect()
        };
        let fits = |ticks: &Vec<(f64, String)>| {
            let gap = |pair: &[(f64, String)]| scale.share(pair[1].0) - scale.share(pair[0].0);
            ticks.windows(2).all(|pair| gap(pair) >= (room(&pair[0].1) + room(&pair[1].1)) / 2.0)
        };
        scale.ticks = choices.into_iter().find(fits).unwrap_or_default();
        let factor = (power != 0).then(|| format!("10{}", superscript(power)));
        let unit: Vec<&str> = factor
            .iter()
            .chain([&axis.unit])
            .map(String::as_str)
            .filter(|part| !part.is_empty())
            .collect();
        scale.label = if unit.is_empty() {
            axis.name.clone()
        } else {
            format!("{} ({})", axis.name, unit.join(" "))
        };
        scale
    }

    /// From 0 at one end to 1 at the other. It is not finite for what a log axis cannot show.
    pub fn share(&self, value: f64) -> f64 {
        ((if self.log { libm::log10(value) } else { value }) - self.ends[0])
            / (self.ends[1] - self.ends[0])
    }
}

/// Ticks at each `digit` × 10^`power`, labelled in units of 10^`unit`.
fn evenly([low, high]: [f64; 2], (digit, power): (f64, i32), unit: i32) -> Vec<(f64, String)> {
    let step = digit * libm::exp10(power.into());
    let counts = (low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64;
    let label = |count: i64| {
        let number = count as f64 * digit * libm::exp10((power - unit).into());
        format!("{number:.*}", (unit - power).max(0) as usize).replace('-', "−")
    };
    counts.map(|count| (count as f64 * step, label(count))).collect()
}

/// Ticks at these multiples of `every` power of ten between two logarithms.
fn multiples([low, high]: [f64; 2], every: i32, digits: &[f64]) -> Vec<(f64, String)> {
    let plain = low > -3.5 && high < 4.5;
    let powers = (low.floor() as i32..=high.ceil() as i32).filter(|power| power % every == 0);
    let ticks = powers.flat_map(|power| {
        digits.iter().map(move |&digit| {
            let value = digit * libm::exp10(power.into());
            let factor = if digit == 1.0 { String::new() } else { format!("{digit}×") };
            let label = if plain {
                format!("{value:.*}", (-power).max(0) as usize)
            } else {
                format!("{factor}10{}", superscript(power))
            };
            (value, label)
        })
    });
    ticks.filter(|tick| (low - 1e-9..=high + 1e-9).contains(&libm::log10(tick.0))).collect()
}

fn superscript(power: i32) -> String {
    let raised =
        |mark: char| mark.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize));
    power.to_string().chars().map(|mark| raised(mark).unwrap_or('⁻')).collect()
}

/// The greatest 1, 2 or 5 × 10ⁿ that is no more than `most`, and its text.
pub fn round_below(most: f64) -> (f64, String) {
    let power = libm::log10(most).floor();
    let digit =
        [5.0, 2.0].into_iter().find(|digit| digit * libm::exp10(power) <= most).unwrap_or(1.0);
    let value = digit * libm::exp10(power);
    (value, format!("{value:.*}", (-power).max(0.0) as usize))
}
