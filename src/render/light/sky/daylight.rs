//! The sky that the sun makes, from noon to night, with a thin layer of cloud.

use glam::{DVec3, Vec2, Vec3A, Vec3Swizzles};

use super::atmosphere;
use super::atmosphere::{Atmosphere, EARTH_RADIUS, EYE, Table};
use crate::math::noise::value_noise;
use crate::optics::{Rgb, henyey_greenstein};
use crate::scene::light;

/// In kilometres: the clouds' height, the width of their largest shapes, and how far one sees.
const CLOUD_HEIGHT: f32 = 5.0;
const CLOUD_SIZE: f64 = 5.0;
const VISIBILITY: f32 = 70.0;

pub struct Daylight {
    /// The sun's direction in the level plane.
    bearing: Vec2,
    /// By the sine of half the angle from that bearing, and the root of the sine of the elevation.
    clear: Table,
    /// The same for the radiance of thin cloud.
    cloud: Table,
    cover: f32,
    /// Where in the noise the clouds lie.
    shift: DVec3,
    /// The share of the sun's light that reaches the ground.
    pub sunlight: Rgb,
    /// Per metre, at the ground.
    pub extinction: Rgb,
}

impl Daylight {
    /// `irradiance` is the sun's above the air.
    pub fn new(
        settings: &light::Daylight,
        time: f64,
        seed: u64,
        sun: Vec3A,
        irradiance: Rgb,
    ) -> Self {
        let air = Atmosphere::new(settings.haze.at(time) as f32);
        let level_sun = Vec3A::new(sun.xy().length(), 0.0, sun.z);
        let direction = |node: Vec2| {
            let (cosine, z) = (1.0 - 2.0 * node.x * node.x, node.y * node.y);
            (Vec3A::new(cosine, (1.0 - cosine * cosine).sqrt(), 0.0) * (1.0 - z * z).sqrt())
                .with_z(z)
        };
        let clear =
            Table::new([80, 48], |node| irradiance * air.radiance(direction(node), level_sun));
        let ambient = (clear.at(Vec2::new(0.3, 0.5)) + clear.at(Vec2::new(0.7, 0.7))) / 2.0;
        let cloud = Table::new([80, 48], |node| {
            let (direction, cosine) = (direction(node), direction(node).dot(level_sun));
            let distance = atmosphere::distance_to(CLOUD_HEIGHT, EYE, direction.z);
            let lit = air.sunlight(CLOUD_HEIGHT, sun.z + cosine * distance / EARTH_RADIUS);
            ambient + irradiance * lit * (0.07 + 0.25 * henyey_greenstein(0.6, cosine))
        });
        Self {
            bearing: sun.xy().normalize_or(Vec2::X),
            clear,
            cloud,
            cover: settings.clouds.at(time) as f32,
            shift: DVec3::new(0.0, 0.0, (seed % 4096) as f64 * 7.3 + 0.4),
            sunlight: air.sunlight(EYE, sun.z),
            extinction: air.contents(0.0)[2] / 1000.0,
        }
    }

    /// Under the horizon it is as at the horizon.
    #[inline]
    pub fn radiance(&self, direction: Vec3A) -> Rgb {
        let (cosine, z) =
            (direction.xy().normalize_or_zero().dot(self.bearing), direction.z.max(0.0));
        let node = Vec2::new((0.5 - 0.5 * cosine).max(0.0).sqrt(), z.sqrt());
        let clear = self.clear.at(node);
        if self.cover == 0.0 || z == 0.0 {
            return clear;
        }
        let distance = atmosphere::distance_to(CLOUD_HEIGHT, EYE, z);
        let depth = self.cloud_depth((direction * distance).as_dvec3().with_z(0.0));
        let fade = 1.0 + distance / VISIBILITY;
        // Thick parts shade themselves.
        let cloud = self.cloud.at(node) / (1.0 + 0.25 * depth);
        clear.lerp(cloud, depth / (1.0 + depth) / (fade * fade))
    }

    #[inline]
    fn cloud_depth(&self, kilometres: DVec3) -> f32 {
        let mut point = kilometres / CLOUD_SIZE * DVec3::new(0.6, 1.0, 1.0) + self.shift;
        let (mut sum, mut weight) = (0.0, 1.0);
        for _ in 0..7 {
            let noise = value_noise(point);
            sum += weight * noise;
            // Each octave is turned, and bent by the last, which draws it out into wisps.
            let turned = DVec3::new(
                1.7 * point.x - 1.3 * point.y,
                1.3 * point.x + 1.7 * point.y,
                point.z + 3.7,
            );
            (point, weight) = (turned + f64::from(noise) * 0.6, weight * 0.58);
        }
        let excess = (sum + 1.6 * self.cover - 0.7).max(0.0);
        excess * excess * 5.0 * (10.0 * self.cover).min(1.0)
    }
}
