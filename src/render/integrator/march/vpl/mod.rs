//! Virtual point lights (VPLs), which stand in for flames and their lit smoke as surfaces see them.
//!
//! Photons and probes find how much light leaves each region of the smoke in each direction,
//! scattered light and self-shadowing included. Every pixel sums the same VPLs, so the ground has
//! no mottle.
//! Close to a VPL a point is a poor stand-in for its region, and paths from the camera take
//! over that share (after Kollig and Keller 2004).

mod exits;
mod octahedral;
mod probes;
mod regions;

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3A};

use super::budget::Budget;
use crate::optics::{Cone, Rgb, mean};
use crate::par;
use crate::render::lanes::{Floats, LANES, Triples};
use crate::render::light::{Flames, Moments};
use crate::render::ray::Ray;
use crate::render::scene::Scene;
use crate::render::scene::point::SurfacePoint;
use crate::render::scene::surfaces::Surfaces;
use crate::render::transport::WAVE;
use crate::simd::{self, wide};
use octahedral::{Coordinates, OctahedralMap};
use regions::Regions;

const VPLS: usize = 64;
/// The photons are shared among this many jobs. One job's worth places the regions.
const JOBS: u32 = 16;
/// Firelight that is less than this share of all light casts no shadow that shows.
const UNSEEN: f32 = 0.01;
/// But a light group or a shadow catcher shows it alone, and there it counts as at least this share.
const SEEN_ALONE: f32 = 0.25;

pub struct Vpls {
    regions: Regions,
    /// For each region.
    vpls: Vec<Vpl>,
    /// Outside this box they give all their light.
    near: [DVec3; 2],
    /// See [`Budget::handover`].
    handover: [f32; 2],
    /// See [`SEEN_ALONE`].
    least_part: f32,
}

/// A point of a surface that the camera sees.
#[derive(Clone, Copy)]
pub struct Receiver<'a> {
    pub point: &'a SurfacePoint<'a>,
    pub ray: &'a Ray,
    /// From 0 to 1. It picks the shadow rays' VPLs, and a point of each region, which softens
    /// the shadows of objects.
    pub dither: f32,
    /// The radiance of a white surface there by all other light. The more, the fewer shadow rays.
    pub other: f32,
}

/// Firelight that leaves the media.
struct Exit {
    /// Where it was emitted or last scattered.
    position: DVec3,
    direction: Vec3A,
    /// The flux it would stand for if there were one photon and one probe.
    flux: Rgb,
}

struct Vpl {
    centre: DVec3,
    /// The root mean square distance of its light from the centre, in metres.
    radius: f32,
    /// The same along each axis.
    extent: Vec3A,
    intensity: OctahedralMap,
}

impl Vpls {
    /// With `has_caustics`, photon maps bring the light that meets a specular surface first.
    pub fn new(scene: &Scene, flames: &Flames, budget: Budget, has_caustics: bool) -> Self {
        let (waves, handover) =
            (budget.vpl_photons().div_ceil(JOBS * WAVE as u32), budget.handover());
        let numbers = |wave: u32| wave * WAVE as u32..(wave + 1) * WAVE as u32;
        let pilot = par::map(waves.min(64) as usize, |wave| {
            let mut points = Vec::new();
            exits::trace(scene, flames, has_caustics, numbers(wave as u32), |exit| {
                points.push((exit.position, f64::from(mean(exit.flux))));
            });
            points
        });
        let regions = Regions::new(pilot.concat(), VPLS);

        let nothing = vec![(Moments::default(), OctahedralMap::ZERO); regions.count];
        let jobs = par::map(JOBS as usize, |job| {
            let mut sums = nothing.clone();
            for wave in job as u32 * waves..(job as u32 + 1) * waves {
                exits::trace(scene, flames, has_caustics, numbers(wave), |exit| {
                    let (moments, map) = &mut sums[regions.find(exit.position)];
                    moments.add(exit.position, mean(exit.flux).into());
                    map.add(exit.direction, exit.flux);
                });
            }
            sums
        });
        let vpls = nothing.into_iter().enumerate().map(|(region, (mut moments, mut map))| {
            for sums in &jobs {
                moments.merge(&sums[region].0);
                map.merge(&sums[region].1);
            }
            let extent = moments.variance().map(f64::sqrt).as_vec3a();
            Vpl {
                centre: moments.centre(),
                // Paths answer for all of a region that no photon left.
                radius: if moments.weight > 0.0 { extent.length().max(1e-12) } else { f32::MAX },
                extent,
                intensity: map.intensities(1.0 / (JOBS * waves * WAVE as u32) as f32),
            }
        });
        let vpls: Vec<Vpl> = vpls.collect();
        let near = vpls.iter().fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[low, high], vpl| {
            let reach = f64::from(vpl.radius) * f64::from(handover[1]);
            [low.min(vpl.centre - reach), high.max(vpl.centre + reach)]
        });
        let least_part = SEEN_ALONE * f32::from(scene.groups.count() > 0 || scene.is_over_plate);
        Self { regions, vpls, near, handover, least_part }
    }

    /// Whether they leave no firelight at this point of a surface to paths.
    #[inline]
    pub fn cover_fully(&self, surface: DVec3) -> bool {
        (surface.cmplt(self.near[0]) | surface.cmpgt(self.near[1])).any()
    }

    /// The share left to paths, of the firelight that goes from a point of a medium to a surface.
    #[inline]
    pub fn path_weight(&self, medium: DVec3, surface: DVec3) -> f32 {
        let vpl = &self.vpls[self.regions.find(medium)];
        let ([near, far], distance) = (self.handover, vpl.centre.distance(surface) as f32);
        let along = ((distance / vpl.radius - near) / (far - near)).clamp(0.0, 1.0);
        1.0 - along * along * (3.0 - 2.0 * along)
    }

    /// For each receiver: the radiance of a white surface, and what shadows have taken from it.
    ///
    /// The sum is exact, and only the share of it that is hidden is sampled (Heitz, Hill and McGuire
    /// 2018), by about `shadow_rays`.
    pub fn light(
        &self,
        surfaces: &Surfaces,
        receivers: &[Receiver],
        shadow_rays: u32,
    ) -> Vec<[Rgb; 2]> {
        let (mut totals, mut segments, mut estimates) = (Vec::new(), Vec::new(), Vec::new());
        let mut lights = [Rgb::ZERO; VPLS];
        for (index, receiver) in receivers.iter().enumerate() {
            wide!(simd => self.unshadowed(simd, receiver, &mut lights));
            let total: Rgb = lights.iter().sum();
            totals.push(total);
            let part = (mean(total) / (mean(total) + receiver.other.max(0.0))).max(self.least_part);
            if !surfaces.has_obstacles() || mean(total) < f32::MIN_POSITIVE || part < UNSEEN {
                continue;
            }
            let per_light = (shadow_rays as f32 * part).ceil() / total.element_sum();
            let Receiver { point, dither, .. } = *receiver;
            let mut aim = Cone::SPHERE.sample([dither, (dither * 21.0).fract()]) * 3f32.sqrt();
            let mut due = dither;
            for (vpl, light) in self.vpls.iter().zip(&lights) {
                aim = Vec3A::new(-aim.y, aim.z, aim.x);
                let probability = simd::min(light.element_sum() * per_light, 1.0);
                due += probability;
                if due >= 1.0 {
                    due -= 1.0;
                    segments.push(vpl.shadow_ray(point, aim));
                    estimates.push((index, light / probability));
                }
            }
        }
        let mut sums = vec![[Rgb::ZERO; 2]; receivers.len()];
        for ((index, estimate), blocked) in
            estimates.into_iter().zip(surfaces.obstructed(&segments))
        {
            let [tried, hidden] = &mut sums[index];
            *tried += estimate;
            *hidden += estimate * f32::from(blocked);
        }
        for (sums, total) in sums.iter_mut().zip(totals) {
            let share = mean(sums[1]) / mean(sums[0]).max(f32::MIN_POSITIVE);
            *sums = [total * (1.0 - share), total * share];
        }
        sums
    }

    /// What each VPL gives if nothing is in its way.
    #[inline(always)]
    fn unshadowed<S: Simd>(&self, simd: S, receiver: &Receiver, lights: &mut [Rgb; VPLS]) {
        let (position, scatter) = (receiver.point.position, receiver.point.diffuse(receiver.ray).0);
        for (vpls, lights) in self.vpls.chunks(LANES).zip(lights.chunks_mut(LANES)) {
            let (mut outward, mut radii, mut pdfs) =
                ([[1.0; LANES]; 3], [1.0; LANES], [0.0; LANES]);
            for (lane, vpl) in (0..LANES).zip(vpls) {
                let offset = (position - vpl.centre).as_vec3a();
                [outward[0][lane], outward[1][lane], outward[2][lane]] = offset.to_array();
                (radii[lane], pdfs[lane]) = (vpl.radius, scatter.pdf(-offset));
            }
            let x = Floats::load_array(simd, outward[0]);
            let (y, z) =
                (Floats::load_array(simd, outward[1]), Floats::load_array(simd, outward[2]));
            let squared = x * x + y * y + z * z;
            let ([near, far], distance) = (self.handover, squared.sqrt());
            let along = (distance / Floats::load_array(simd, radii) - near) * (1.0 / (far - near));
            let along = along.max(0.0).min(1.0);
            let gains = along * along * (along * -2.0 + 3.0) * Floats::load_array(simd, pdfs)
                / (squared * distance);
            let coordinates = Coordinates::new(Triples { x, y, z });
            for (lane, (vpl, light)) in (0..LANES).zip(vpls.iter().zip(lights)) {
                // On a VPL's centre the gain is NaN.
                let shines = gains[lane] > 0.0;
                *light = if shines {
                    vpl.intensity.at(&coordinates, lane) * gains[lane]
                } else {
                    Rgb::ZERO
                };
            }
        }
    }
}

impl Vpl {
    /// A shadow ray toward the point of its region that is `aim` extents from the centre, and its limit.
    #[inline]
    fn shadow_ray(&self, point: &SurfacePoint, aim: Vec3A) -> (Ray, f64) {
        let offset = (self.centre - point.position).as_vec3a();
        let target = offset + self.extent * aim;
        let target = if point.passes(target) == point.passes(offset) { target } else { offset };
        let (direction, length) = target.normalize_and_length();
        // Photons have already met what stands within the region.
        (point.shadow_ray(direction), (length - self.radius).into())
    }
}
