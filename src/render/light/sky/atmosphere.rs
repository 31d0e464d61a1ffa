//! Sunlight in the Earth's air: molecules, haze and ozone around a round planet.
//!
//! Single scattering is integrated along each line of sight. Higher orders are taken as even in all
//! directions and summed as a geometric series (Hillaire 2020). Lengths are kilometres, and light
//! is for a sun of irradiance 1.

use std::f32::consts::PI;

use glam::{Vec2, Vec3A};

use crate::optics::{Cone, Rgb, angstrom_factors, henyey_greenstein};
use crate::par;

pub const EARTH_RADIUS: f32 = 6360.0;
const THICKNESS: f32 = 80.0;
/// The observer's height.
pub const EYE: f32 = 0.05;
/// Scattering at sea level, and the height over which it falls by e.
const MOLECULES: (Rgb, f32) = (Rgb::new(7.2e-3, 13.1e-3, 30e-3), 8.0);
const HAZE_HEIGHT: f32 = 1.5;
const HAZE_ALBEDO: f32 = 0.92;
const HAZE_ANISOTROPY: f32 = 0.72;
/// Absorption at the middle of a layer of 300 Dobson units, from 10 to 40 km up.
const OZONE: Rgb = Rgb::new(2.15e-3, 1.75e-3, 0.12e-3);
const GROUND_ALBEDO: f32 = 0.15;

/// Colours over the unit square, with nodes on its edges.
pub struct Table {
    size: [usize; 2],
    values: Vec<Rgb>,
}

impl Table {
    pub fn new(size @ [across, down]: [usize; 2], value: impl Fn(Vec2) -> Rgb + Sync) -> Self {
        let last = Vec2::new(across as f32, down as f32) - 1.0;
        let node = |at: usize| value(Vec2::new((at % across) as f32, (at / across) as f32) / last);
        Self { size, values: par::map(across * down, node) }
    }

    #[inline]
    pub fn at(&self, point: Vec2) -> Rgb {
        let last = Vec2::from(self.size.map(|nodes| nodes as f32 - 1.0));
        let point = (point * last).clamp(Vec2::ZERO, last - 1e-3);
        let cell = point.as_ivec2();
        let (along, first) =
            (point - cell.as_vec2(), cell.y as usize * self.size[0] + cell.x as usize);
        let [upper, lower] = [first, first + self.size[0]]
            .map(|at| self.values[at].lerp(self.values[at + 1], along.x));
        upper.lerp(lower, along.y)
    }
}

pub struct Atmosphere {
    /// Extinction at sea level.
    haze: Rgb,
    /// By the sun's cosine and the height: the optical depth toward it,
    depths: Table,
    /// and the mean radiance of the light that has been scattered already.
    scattered: Table,
}

/// What lies along a line of sight.
#[derive(Default)]
struct Sight {
    radiance: Rgb,
    /// What an even glow of radiance 1 would add by scattering.
    feedback: Rgb,
}

impl Atmosphere {
    /// `haze` is its optical depth straight up.
    pub fn new(haze: f32) -> Self {
        let black = || Table::new([2, 2], |_| Rgb::ZERO);
        let haze = angstrom_factors(1.0) * haze / HAZE_HEIGHT;
        let mut air = Self { haze, depths: black(), scattered: black() };
        air.depths = Table::new([96, 24], |node| {
            let (height, sun) = place_of(node);
            let parts = steps(height, sun.z, 32).map(|(along, length)| {
                air.contents(height_at(height, sun.z, along).max(0.0))[2] * length
            });
            parts.sum()
        });
        air.scattered = Table::new([48, 10], |node| {
            const DIRECTIONS: u32 = 48;
            let ((height, sun), mut mean) = (place_of(node), Sight::default());
            for index in 0..DIRECTIONS {
                let point =
                    [(index as f32 + 0.5) / DIRECTIONS as f32, (index as f32 * 0.618_034).fract()];
                let sight = air.look(height, Cone::SPHERE.sample(point), sun, 12, true);
                mean.radiance += sight.radiance / DIRECTIONS as f32;
                mean.feedback += sight.feedback / DIRECTIONS as f32;
            }
            // As logarithms, since twilight falls a hundredfold between nodes.
            (mean.radiance / (1.0 - mean.feedback)).max(Rgb::splat(1e-20)).map(libm::logf)
        });
        air
    }

    /// The share of the sun's light that reaches a height where it stands at this cosine.
    pub fn sunlight(&self, height: f32, cosine: f32) -> Rgb {
        let dip = (height * (2.0 * EARTH_RADIUS + height)).sqrt() / (EARTH_RADIUS + height);
        // The disc takes half a degree to set.
        let risen = ((cosine + dip) / 0.009 + 0.5).clamp(0.0, 1.0);
        if risen == 0.0 {
            return Rgb::ZERO;
        }
        (-self.depths.at(node_of(height, cosine))).map(libm::expf) * risen
    }

    /// The sky's radiance, from the ground.
    pub fn radiance(&self, direction: Vec3A, sun: Vec3A) -> Rgb {
        self.look(EYE, direction, sun, 32, false).radiance
    }

    /// With `even`, only single scattering, and as if it had no favoured direction.
    fn look(&self, height: f32, direction: Vec3A, sun: Vec3A, count: u32, even: bool) -> Sight {
        let cosine = direction.dot(sun);
        let phases = if even {
            [0.25 / PI; 2]
        } else {
            [
                3.0 / (16.0 * PI) * (1.0 + cosine * cosine),
                henyey_greenstein(HAZE_ANISOTROPY, cosine),
            ]
        };
        let place = |along: f32| {
            let there = height_at(height, direction.z, along).max(0.0);
            (there, (sun.z * (EARTH_RADIUS + height) + cosine * along) / (EARTH_RADIUS + there))
        };
        let (mut sight, mut through) = (Sight::default(), Rgb::ONE);
        let landing = distance_to_ground(height, direction.z);
        let share = landing.map_or(1.0, |landing| landing / distance_to_space(height, direction.z));
        for (along, length) in steps(height, direction.z, count) {
            let (there, sun_cosine) = place(along * share);
            let [molecules, haze, extinction] = self.contents(there);
            let mut source =
                (molecules * phases[0] + haze * phases[1]) * self.sunlight(there, sun_cosine);
            if !even {
                source += (molecules + haze)
                    * self.scattered.at(node_of(there, sun_cosine)).map(libm::expf);
            }
            let depth = extinction * (length * share);
            let seen = through * -(-depth).map(libm::expm1f) / extinction;
            sight.radiance += seen * source;
            sight.feedback += seen * (molecules + haze);
            through -= seen * extinction;
        }
        if let Some((_, sun_cosine)) = landing.map(place) {
            let irradiance = self.sunlight(0.0, sun_cosine) * sun_cosine.max(0.0);
            sight.radiance += through * irradiance * (GROUND_ALBEDO / PI);
        }
        sight
    }

    /// Scattering by molecules and by haze, and all extinction.
    pub fn contents(&self, height: f32) -> [Rgb; 3] {
        let molecules = MOLECULES.0 * libm::expf(-height / MOLECULES.1);
        let haze = self.haze * libm::expf(-height / HAZE_HEIGHT);
        let ozone = OZONE * (1.0 - (height - 25.0).abs() / 15.0).max(0.0);
        [molecules, haze * HAZE_ALBEDO, molecules + haze + ozone]
    }
}

/// Nodes crowd toward the ground and toward sunset.
fn node_of(height: f32, cosine: f32) -> Vec2 {
    Vec2::new(0.5 + 0.5 * cosine.abs().sqrt().copysign(cosine), (height / THICKNESS).sqrt())
}

/// The height of a node, and the direction to its sun.
fn place_of(node: Vec2) -> (f32, Vec3A) {
    let cosine = (2.0 * node.x - 1.0) * (2.0 * node.x - 1.0).abs();
    (node.y * node.y * THICKNESS, Vec3A::new((1.0 - cosine * cosine).sqrt(), 0.0, cosine))
}

/// The middles and lengths of growing steps from a height out to space.
fn steps(height: f32, cosine: f32, count: u32) -> impl Iterator<Item = (f32, f32)> {
    let unit = distance_to_space(height, cosine) / (count * count) as f32;
    (0..count)
        .map(move |step| (((step * step + step) as f32 + 0.5) * unit, (2 * step + 1) as f32 * unit))
}

fn height_at(height: f32, cosine: f32, along: f32) -> f32 {
    let radius = EARTH_RADIUS + height;
    let growth = along * (along + 2.0 * radius * cosine);
    height + growth / ((radius * radius + growth).max(0.0).sqrt() + radius)
}

/// To where a line of sight rises through the height `top`.
pub fn distance_to(top: f32, height: f32, cosine: f32) -> f32 {
    let rise = (EARTH_RADIUS + height) * cosine;
    (rise * rise + (top - height) * (2.0 * EARTH_RADIUS + top + height)).max(0.0).sqrt() - rise
}

fn distance_to_space(height: f32, cosine: f32) -> f32 {
    distance_to(THICKNESS + 1.0, height, cosine)
}

fn distance_to_ground(height: f32, cosine: f32) -> Option<f32> {
    let fall = -(EARTH_RADIUS + height) * cosine;
    let squared = fall * fall - height * (2.0 * EARTH_RADIUS + height);
    (fall > 0.0 && squared >= 0.0).then(|| fall - squared.sqrt())
}
