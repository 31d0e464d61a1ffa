//! Virtual point lights (VPLs), which stand in for flames and their lit smoke as surfaces see them.
//!
//! Photons and probes find how much light leaves each region of the smoke in each direction,
//! scattered light and self-shadowing included. Every pixel sums the same VPLs, so the ground has
//! no mottle.
//! Close to a VPL a point is a poor stand-in for its region, and paths from the camera take
//! over that share (after Kollig and Keller 2004).

mod engulfed;
mod exits;
mod octahedral;
mod probes;
mod regions;

use fearless_simd::prelude::*;
use glam::DVec3;

use super::budget::Budget;
use crate::optics::{Rgb, mean};
use crate::par;
use crate::render::lanes::{Floats, LANES, Triples};
use crate::render::light::{Flames, Moments};
use crate::render::ray::Ray;
use crate::render::scene::Scene;
use crate::render::scene::point::SurfacePoint;
use crate::render::scene::surfaces::Surfaces;
use crate::render::transport::WAVE;
use crate::simd::{self, wide};
use engulfed::Engulfed;
use octahedral::{Coordinates, OctahedralMap};
use regions::{Region, Regions};

const VPLS: usize = 64;
/// The photons are shared among this many jobs. One job's worth places the regions.
const JOBS: u32 = 16;
/// Steps of this spread evenly round the unit interval.
const GOLDEN: f32 = 0.618_034;
/// Firelight that is less than this share of all light casts no shadow that shows.
const UNSEEN: f32 = 0.01;
/// But a light group or a shadow catcher shows it alone, and there it counts as at least this share.
const SEEN_ALONE: f32 = 0.25;

pub struct Vpls {
    regions: Regions,
    /// For each region.
    vpls: Vec<Vpl>,
    engulfed: Engulfed,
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

struct Vpl {
    centre: DVec3,
    /// The root mean square distance of its light from the centre, in metres.
    radius: f32,
    intensity: OctahedralMap,
}

impl Vpls {
    /// With `has_caustics`, photon maps bring the light that meets a specular surface first.
    pub fn new(scene: &Scene, flames: &Flames, budget: Budget, has_caustics: bool) -> Self {
        let numbers = |wave: u32| wave * WAVE as u32..(wave + 1) * WAVE as u32;
        let trace = |wave: u32, with_landings: bool| {
            let mut found = exits::trace(scene, flames, has_caustics, numbers(wave));
            if with_landings {
                exits::land(scene, &mut found);
            }
            found
        };
        let waves = budget.vpl_photons().div_ceil(JOBS * WAVE as u32);
        let pilot = par::map(waves.min(64) as usize, |wave| trace(wave as u32, true));
        let pilot: Vec<_> = pilot.into_iter().flatten().collect();
        let engulfed = Engulfed::new(flames, &pilot);
        let points = pilot.iter().map(|exit| (exit.position, mean(engulfed.vpl_flux(exit)).into()));
        let regions = Regions::new(points.collect(), VPLS);

        let nothing = vec![(Moments::default(), OctahedralMap::ZERO); VPLS];
        let jobs = par::map(JOBS as usize, |job| {
            let mut sums = nothing.clone();
            let share = job as u32 * waves..(job as u32 + 1) * waves;
            for exit in share.flat_map(|wave| trace(wave, !engulfed.is_empty())) {
                let (region, flux) = (regions.find(exit.position), engulfed.vpl_flux(&exit));
                let (moments, map) = &mut sums[region];
                moments.add(exit.position, mean(flux).into());
                map.add(exit.bearing(regions.list[region].centre, scene.surfaces.floor()), flux);
            }
            sums
        });
        let vpls = nothing.into_iter().enumerate().map(|(region, (mut moments, mut map))| {
            for sums in &jobs {
                moments.merge(&sums[region].0);
                map.merge(&sums[region].1);
            }
            let centre = regions.list[region].centre;
            let spread =
                moments.variance().element_sum() + moments.centre().distance_squared(centre);
            Vpl {
                centre,
                // Paths answer for all of a region that no photon left.
                radius: if moments.weight > 0.0 {
                    spread.sqrt().max(1e-12) as f32
                } else {
                    f32::MAX
                },
                intensity: map.intensities(1.0 / (JOBS * waves * WAVE as u32) as f32),
            }
        });
        let handover = budget.handover();
        let vpls: Vec<Vpl> = vpls.collect();
        let near = vpls.iter().fold(engulfed.bounds(), |[low, high], vpl| {
            let reach = f64::from(vpl.radius) * f64::from(handover[1]);
            [low.min(vpl.centre - reach), high.max(vpl.centre + reach)]
        });
        let least_part = SEEN_ALONE * f32::from(scene.groups.count() > 0 || scene.is_over_plate);
        Self { regions, vpls, engulfed, near, handover, least_part }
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
        1.0 - along * along * (3.0 - 2.0 * along) * self.engulfed.vpl_weight(surface)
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
        let (mut totals, most) =
            (Vec::with_capacity(receivers.len()), receivers.len() * shadow_rays as usize);
        let (mut segments, mut estimates) = (Vec::with_capacity(most), Vec::with_capacity(most));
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
            let (mut due, mut pick) = (dither, (dither * 21.0).fract());
            for (region, light) in self.regions.list.iter().zip(&lights) {
                let probability = simd::min(light.element_sum() * per_light, 1.0);
                due += probability;
                if due >= 1.0 {
                    due -= 1.0;
                    pick = (pick + GOLDEN).fract();
                    segments.push(shadow_ray(point, region, pick));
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
        let weight = self.engulfed.vpl_weight(position);
        for (vpls, lights) in self.vpls.chunks(LANES).zip(lights.chunks_mut(LANES)) {
            let (mut outward, mut radii, mut pdfs) =
                ([[1.0; LANES]; 3], [1.0; LANES], [0.0; LANES]);
            for (lane, vpl) in (0..LANES).zip(vpls) {
                let offset = (position - vpl.centre).as_vec3a();
                [outward[0][lane], outward[1][lane], outward[2][lane]] = offset.to_array();
                (radii[lane], pdfs[lane]) = (vpl.radius, weight * scatter.pdf(-offset));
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

/// Toward a point of a region, and its limit.
#[inline]
fn shadow_ray(point: &SurfacePoint, region: &Region, pick: f32) -> (Ray, f64) {
    let [target, centre] =
        [region.point(pick), region.centre].map(|to| (to - point.position).as_vec3a());
    let target = if point.passes(target) == point.passes(centre) { target } else { centre };
    let (direction, length) = target.normalize_and_length();
    (point.shadow_ray(direction), length.into())
}
