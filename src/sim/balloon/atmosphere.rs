//! The air at any height: standard or measured, in hydrostatic balance, with wind and gusts.

use std::f64::consts::TAU;

use glam::DVec3;

use crate::math::random::Random;
use crate::math::track::{Interpolation, Track};
use crate::scene::air::{Air, GAS_CONSTANT, STANDARD};
use crate::scene::balloon::BalloonSetup;

const GUST_WAVES: usize = 8;
/// Gusts blow level on the ground, and every way from this many metres up.
const LEVELLING_HEIGHT: f64 = 50.0;

pub struct Atmosphere {
    pub settings: Air,
    /// Sorted by altitude. The temperature is linear between them.
    levels: Vec<Level>,
    /// By altitude: the logarithm of the measured pressure over the hydrostatic.
    correction: Track<f64>,
    measured_wind: Track<DVec3>,
    waves: [Wave; GUST_WAVES],
}

#[derive(Clone, Copy)]
struct Level {
    altitude: f64,
    temperature: f64,
    /// ∫ dz / T from the lowest level, which pressure falls with.
    depth: f64,
}

/// A transverse wave of gust velocity, and so free of divergence.
struct Wave {
    /// The wave vector in radians a metre, and the angular frequency in radians a second.
    number: DVec3,
    frequency: f64,
    phase: f64,
    velocity: DVec3,
}

#[derive(Clone, Copy)]
pub struct Ambient {
    pub temperature: f64,
    pub pressure: f64,
    pub density: f64,
}

impl Atmosphere {
    pub fn new(setup: &BalloonSetup) -> Self {
        let (air, sounding) = (&setup.air, &setup.sounding);
        let standard = by_altitude(&STANDARD);
        // Beyond what is known, the air is as much warmer than the standard as at the nearest end.
        let ground = [(air.altitude, air.temperature)];
        let known =
            if sounding.temperature.is_empty() { &ground[..] } else { &sounding.temperature };
        let (lowest, highest) = (known[0], known[known.len() - 1]);
        let beyond = |end: (f64, f64), side: f64| {
            let offset = end.1 - standard.at(end.0);
            let nodes = STANDARD.into_iter().filter(move |node| side * (node.0 - end.0) > 0.0);
            nodes.map(move |(altitude, kelvin)| (altitude, (kelvin + offset).max(end.1 / 2.0)))
        };
        let mut levels: Vec<Level> = Vec::new();
        for (altitude, temperature) in
            beyond(lowest, -1.0).chain(known.iter().copied()).chain(beyond(highest, 1.0))
        {
            let depth = levels.last().map_or(0.0, |below| below.depth_at(altitude, temperature));
            levels.push(Level { altitude, temperature, depth });
        }

        let mut random = Random::named(setup.seed, "air.gusts");
        let mut atmosphere = Self {
            settings: air.clone(),
            levels,
            correction: Track::default(),
            measured_wind: by_altitude(&sounding.wind),
            waves: std::array::from_fn(|wave| Wave::new(wave, air, &mut random)),
        };
        let pressures = if sounding.pressure.is_empty() {
            &[(air.altitude, air.pressure)][..]
        } else {
            &sounding.pressure
        };
        let corrections = pressures.iter().map(|&(altitude, pressure)| {
            (altitude, libm::log(pressure) + atmosphere.temperature_and_fall(altitude).1)
        });
        atmosphere.correction = by_altitude(&corrections.collect::<Vec<_>>());
        atmosphere
    }

    /// `height` is above the ground.
    pub fn at(&self, height: f64) -> Ambient {
        let altitude = self.settings.altitude + height;
        let (temperature, fall) = self.temperature_and_fall(altitude);
        let pressure = libm::exp(self.correction.at(altitude) - fall);
        Ambient { temperature, pressure, density: pressure / (GAS_CONSTANT * temperature) }
    }

    /// Kelvin, and how far the logarithm of the pressure has fallen from the lowest level.
    fn temperature_and_fall(&self, altitude: f64) -> (f64, f64) {
        let next = self
            .levels
            .partition_point(|level| level.altitude <= altitude)
            .clamp(1, self.levels.len() - 1);
        let (below, above) = (self.levels[next - 1], self.levels[next]);
        let along =
            ((altitude - below.altitude) / (above.altitude - below.altitude)).clamp(0.0, 1.0);
        let temperature = below.temperature + (above.temperature - below.temperature) * along;
        (temperature, below.depth_at(altitude, temperature) * self.settings.gravity / GAS_CONSTANT)
    }

    /// The wind, and how fast it spins about z, in radians a second.
    pub fn wind(&self, point: DVec3, time: f64) -> (DVec3, f64) {
        let air = &self.settings;
        let steady = air.wind.at(time)
            + air.wind_aloft.at(point.z)
            + self.measured_wind.at(air.altitude + point.z);
        let strength = air.gusts.speed.at(time);
        if strength == 0.0 {
            return (steady, 0.0);
        }
        let (mut gust, mut spin) = (DVec3::ZERO, 0.0);
        for Wave { number, frequency, phase, velocity } in &self.waves {
            let (sine, cosine) = libm::sincos(number.dot(point) + frequency * time + phase);
            gust += velocity * sine;
            spin += number.cross(*velocity).z * cosine / 2.0;
        }
        gust.z *= (point.z / LEVELLING_HEIGHT).clamp(0.0, 1.0);
        (steady + gust * strength, spin * strength)
    }
}

impl Level {
    fn depth_at(&self, altitude: f64, temperature: f64) -> f64 {
        let warming = temperature / self.temperature - 1.0;
        let mean = if warming.abs() < 1e-12 { 1.0 } else { libm::log1p(warming) / warming };
        self.depth + (altitude - self.altitude) / self.temperature * mean
    }
}

impl Wave {
    /// Each is shorter, weaker and quicker than the last, by Kolmogorov's law.
    fn new(index: usize, air: &Air, random: &mut Random) -> Self {
        let size = |index: usize| libm::pow(0.75, index as f64);
        let energy: f64 =
            (0..GUST_WAVES).map(|index| libm::pow(size(index), 2.0 / 3.0) / 2.0).sum();
        let mut unit = || f64::from(random.unit());
        let mut direction = || {
            let (z, (sine, cosine)) = (2.0 * unit() - 1.0, libm::sincos(TAU * unit()));
            (DVec3::new(cosine, sine, 0.0) * (1.0 - z * z).sqrt()).with_z(z)
        };
        let (along, other, speed) = (direction(), direction(), libm::cbrt(size(index)));
        Self {
            number: along * TAU / (air.gusts.size * size(index)),
            frequency: TAU / (air.gusts.period * speed * speed),
            phase: TAU * unit(),
            velocity: along.cross(other).normalize_or_zero() * speed / energy.sqrt(),
        }
    }
}

fn by_altitude<T: Clone + Default>(values: &[(f64, T)]) -> Track<T> {
    Track::new(values.to_vec(), Interpolation::Linear).unwrap_or_default()
}
