//! Cached firelight on surfaces: a few dozen point lights that stand in for flames and their smoke.
//!
//! Photons find how much light leaves each region of the smoke in each direction, scattered light
//! and self-shadowing included. Every pixel sums the same beacons, so the ground has no mottle.
//! Close to a beacon a point is a poor stand-in for its region, and paths from the camera take
//! over that share (after Kollig and Keller 2004).

mod photons;
mod regions;
mod rose;

use glam::{DVec3, Vec3A};

use super::flames::Flames;
use super::point::SurfacePoint;
use super::ray::Ray;
use super::spread::Spread;
use super::stage::Stage;
use super::surfaces::Surfaces;
use super::tracer::WAVE;
use crate::optics::{Cone, Rgb, mean};
use crate::par;
use regions::Regions;
use rose::Rose;

const BEACONS: usize = 64;
/// The photons are shared among this many jobs. One job's worth places the regions.
const JOBS: u32 = 16;
/// In radii: nearer than the first a beacon gives no light, and beyond the second all of it.
const HANDOVER: [f32; 2] = [1.5, 3.0];
/// Firelight that is less than this share of all light casts no shadow that shows.
const UNSEEN: f32 = 0.01;

pub struct Beacons {
    regions: Regions,
    /// For each region.
    beacons: Vec<Beacon>,
    /// Outside this box they give all their light.
    near: [DVec3; 2],
}

struct Beacon {
    centre: DVec3,
    /// The root mean square distance of its light from the centre, in metres.
    radius: f32,
    /// The same along each axis.
    extent: Vec3A,
    intensity: Rose,
}

impl Beacons {
    pub fn new(stage: &Stage, flames: &Flames, photons: u32) -> Self {
        let waves = photons.div_ceil(JOBS * WAVE as u32);
        let numbers = |wave: u32| wave * WAVE as u32..(wave + 1) * WAVE as u32;
        let scouts = par::map(waves.min(64) as usize, |wave| {
            let mut points = Vec::new();
            photons::trace(stage, flames, numbers(wave as u32), |exit| {
                points.push((exit.position, f64::from(mean(exit.flux))));
            });
            points
        });
        let regions = Regions::new(scouts.concat(), BEACONS);

        let nothing = vec![(Spread::default(), Rose::ZERO); regions.count];
        let jobs = par::map(JOBS as usize, |job| {
            let mut sums = nothing.clone();
            for wave in job as u32 * waves..(job as u32 + 1) * waves {
                photons::trace(stage, flames, numbers(wave), |exit| {
                    let (spread, rose) = &mut sums[regions.find(exit.position)];
                    spread.add(exit.position, mean(exit.flux).into());
                    rose.add(exit.direction, exit.flux);
                });
            }
            sums
        });
        let beacons = nothing.into_iter().enumerate().map(|(region, (mut spread, mut rose))| {
            for sums in &jobs {
                spread.merge(&sums[region].0);
                rose.merge(&sums[region].1);
            }
            let extent = spread.variance().map(f64::sqrt).as_vec3a();
            Beacon {
                centre: spread.centre(),
                // Paths answer for all of a region that no photon left.
                radius: if spread.weight > 0.0 { extent.length().max(1e-12) } else { f32::MAX },
                extent,
                intensity: rose.intensities(1.0 / (JOBS * waves * WAVE as u32) as f32),
            }
        });
        let beacons: Vec<Beacon> = beacons.collect();
        let near =
            beacons.iter().fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[low, high], beacon| {
                let reach = f64::from(beacon.radius) * f64::from(HANDOVER[1]);
                [low.min(beacon.centre - reach), high.max(beacon.centre + reach)]
            });
        Self { regions, beacons, near }
    }

    /// Whether they leave no firelight at this point of a surface to paths.
    #[inline]
    pub fn serve_fully(&self, surface: DVec3) -> bool {
        (surface.cmplt(self.near[0]) | surface.cmpgt(self.near[1])).any()
    }

    /// The share left to paths, of the firelight that goes from a point of a medium to a surface.
    #[inline]
    pub fn unserved(&self, medium: DVec3, surface: DVec3) -> f32 {
        let beacon = &self.beacons[self.regions.find(medium)];
        1.0 - beacon.share(beacon.centre.distance(surface) as f32)
    }

    /// The radiance of a white surface, and what shadows have taken from it.
    ///
    /// The sum is exact, and only the share of it that is hidden is sampled (Heitz, Hill and McGuire
    /// 2018), by about `shadow_rays`. `dither`, from 0 to 1, picks their beacons, and a point of
    /// each region, which softens the shadows of objects. The more `other` light there is beside
    /// theirs, the fewer rays it takes.
    pub fn light(
        &self,
        surfaces: &Surfaces,
        point: &SurfacePoint,
        ray: &Ray,
        (shadow_rays, dither): (u32, f32),
        other: f32,
    ) -> (Rgb, Rgb) {
        let (position, scatter) = (point.position, point.matte(ray).0);
        let mut lights = [Rgb::ZERO; BEACONS];
        for (beacon, light) in self.beacons.iter().zip(&mut lights) {
            let offset = (beacon.centre - position).as_vec3a();
            let distance = offset.length();
            let density = scatter.density(offset) / distance;
            let share = beacon.share(distance);
            if density > 0.0 && share > 0.0 && distance.is_finite() {
                *light = beacon.intensity.at(-offset) * (share * density / (distance * distance));
            }
        }
        let total: Rgb = lights.iter().sum();
        let part = mean(total) / (mean(total) + other.max(0.0));
        if !surfaces.has_obstacles() || mean(total) < f32::MIN_POSITIVE || part < UNSEEN {
            return (total, Rgb::ZERO);
        }

        let shadow_rays = (shadow_rays as f32 * part).ceil();
        let mut aim = Cone::SPHERE.sample([dither, (dither * 21.0).fract()]) * 3f32.sqrt();
        let (mut tried, mut hidden, mut due) = (Rgb::ZERO, Rgb::ZERO, dither);
        for (beacon, light) in self.beacons.iter().zip(lights) {
            aim = Vec3A::new(-aim.y, aim.z, aim.x);
            let chance = (mean(light) / mean(total) * shadow_rays).min(1.0);
            due += chance;
            if due < 1.0 {
                continue;
            }
            due -= 1.0;
            let offset = (beacon.centre - position).as_vec3a();
            let target = offset + beacon.extent * aim;
            let target = if point.passes(target) == point.passes(offset) { target } else { offset };
            let (direction, length) = target.normalize_and_length();
            // Photons have already met what stands within the region.
            let clear = length - beacon.radius;
            let blocked = surfaces.obstruct(&point.shadow_ray(direction), clear.into());
            tried += light / chance;
            hidden += light / chance * f32::from(blocked);
        }
        let share = hidden / tried.max(Rgb::splat(f32::MIN_POSITIVE));
        (total * (1.0 - share), total * share)
    }
}

impl Beacon {
    #[inline]
    fn share(&self, distance: f32) -> f32 {
        let [near, far] = HANDOVER;
        let along = ((distance / self.radius - near) / (far - near)).clamp(0.0, 1.0);
        along * along * (3.0 - 2.0 * along)
    }
}
