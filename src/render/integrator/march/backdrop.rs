//! The light of the surface or the sky that each camera ray ends on.

use glam::{DVec3, Vec3A};

use super::March;
use super::irradiance_cache::{Layer, interpolate};
use super::smoke::CameraPacket;
use super::vpl::Receiver;
use crate::optics::{Rgb, mean};
use crate::render::lanes::LANES;
use crate::render::light::{Sun, power_heuristic};
use crate::render::medium::{self, Medium};
use crate::render::ray::Ray;
use crate::render::sampler::camera_lattice;
use crate::render::scene::point::SurfacePoint;

const DIRECTIONS_TO_SUN: u32 = 1024;
/// A shadow of firelight that takes less than this share of a surface's light is sampled only once.
const FAINT_SHADOW: f32 = 0.02;
/// The optical depth behind which no sunlight shows on a surface.
const FULL_SHADOW: f32 = 6.0;
/// A blurred shadow is marched in steps this many times as long as usual.
const SHADOW_COARSENESS: f64 = 3.0;

/// Radiance by where it comes from.
#[derive(Clone, Copy, Default)]
pub struct Backdrop {
    pub sun: Rgb,
    /// Seen directly, or as the light of the air before a surface.
    pub sky: Rgb,
    /// From the VPLs.
    pub fire: Rgb,
    /// From the irradiance cache, and a wide sun's, whose shadows are cached too.
    pub indirect: Rgb,
    pub cached_sun: Rgb,
    /// What the cache's light was multiplied by.
    pub albedo: Rgb,
    /// A narrow sun's radiance without any smoke's shadow, and the share of it that is left.
    pub smoke_shadow: [f32; 2],
}

/// The surfaces that a packet's rays end on, and their distances.
pub type Points<'a> = [Option<(SurfacePoint<'a>, f64)>; LANES];

/// Firelight is smooth and dear, so a pixel keeps it for as long as its rays meet the same face from
/// the same side: that face, its normal, and the radiance of a white surface there.
pub type KnownFirelight = [Option<(u32, Vec3A, Rgb)>; LANES];

impl Backdrop {
    #[inline]
    pub fn total(&self) -> Rgb {
        self.sun + self.sky + self.fire + self.indirect + self.cached_sun
    }

    /// Puts the air of a daylight sky before it.
    #[inline]
    pub fn behind_air(&mut self, [through, added]: [Rgb; 2]) {
        let lights = [
            &mut self.sun,
            &mut self.fire,
            &mut self.indirect,
            &mut self.cached_sun,
            &mut self.albedo,
        ];
        lights.into_iter().for_each(|light| *light *= through);
        self.sky = added;
    }
}

pub fn directions_to(sun: &Sun) -> Vec<Vec3A> {
    let points = (0..DIRECTIONS_TO_SUN).map(|index| sobol_burley::sample_4d(index, 0, 0));
    points.map(|[u, turn, ..]| sun.disc.sample([u, turn])).collect()
}

impl March<'_> {
    /// All but the firelight and the air, for a pixel's ray number `sample`. With `skies`, each pixel
    /// keeps the first radiance of the sky that it finds.
    pub(super) fn backdrops(
        &self,
        packet: &CameraPacket,
        points: &Points,
        ([sample, samples], shifts): ([u32; 2], &[f32; LANES]),
        mut skies: Option<&mut [Option<Rgb>; LANES]>,
    ) -> [Backdrop; LANES] {
        let mut backdrops = [Backdrop::default(); LANES];
        for (lane, (ray, backdrop)) in packet.rays.iter().zip(&mut backdrops).enumerate() {
            let Some((point, distance)) = &points[lane] else {
                let sky = || self.scene.lights.visible_sky(ray.direction);
                backdrop.sky =
                    skies.as_mut().map_or_else(sky, |skies| *skies[lane].get_or_insert_with(sky));
                backdrop.sun = self.scene.lights.visible_sun(ray.direction);
                continue;
            };
            backdrop.albedo = point.diffuse(ray).1;
            for (layer, share) in self.face_layers(point.face, ray, *distance) {
                backdrop.indirect += backdrop.albedo
                    * interpolate(&packet.light.nodes(layer)[0], &packet.corners[lane])
                    * share;
            }
        }
        let sun = self.scene.lights.sun.as_ref().filter(|_| self.scene.bounces > 0);
        let Some(sun) = sun.filter(|_| points.iter().any(Option::is_some)) else {
            return backdrops;
        };
        let sunlight = self.undimmed_sunlight(sun, packet, points, sample, shifts);
        let times = || shifts.map(|shift| camera_lattice(sample, samples, shift)[2] - 0.5);
        let through = if self.wide_sun {
            Vec::new()
        } else {
            self.sun_transmittance(sun, points, &sunlight, times)
        };
        for (lane, backdrop) in backdrops.iter_mut().enumerate() {
            let Some((point, _)) = &points[lane] else { continue };
            if self.wide_sun {
                let through = interpolate(
                    &packet.light.nodes(Layer::Sunlit(point.face))[0],
                    &packet.corners[lane],
                );
                backdrop.cached_sun = backdrop.albedo * sunlight[lane] * through;
            } else {
                backdrop.sun = backdrop.albedo * sunlight[lane] * through[lane];
                backdrop.smoke_shadow = [backdrop.albedo * sunlight[lane], through[lane]].map(mean);
            }
        }
        backdrops
    }

    /// Through the media to each point that has `sunlight`. The shadow of smoke that moves is
    /// marched at dithered `times`, and so blurs.
    fn sun_transmittance(
        &self,
        sun: &Sun,
        points: &Points,
        sunlight: &[Rgb; LANES],
        times: impl Fn() -> [f32; LANES],
    ) -> Vec<Rgb> {
        if !self.scene.media.iter().any(Medium::moves) {
            let positions = points
                .each_ref()
                .map(|point| point.as_ref().map_or(DVec3::ZERO, |(point, _)| point.position));
            return self.shadows.transmittance(&positions);
        }
        let times = times();
        let segments: [(Ray, f64); LANES] = std::array::from_fn(|lane| match &points[lane] {
            Some((point, _)) if sunlight[lane] != Rgb::ZERO => {
                (Ray { time: times[lane], ..point.ray(sun.disc.axis) }, f64::INFINITY)
            }
            _ => (Ray::new(DVec3::ZERO, sun.disc.axis), 0.0),
        });
        medium::transmittance_down_to(FULL_SHADOW, SHADOW_COARSENESS, &self.scene.media, &segments)
    }

    /// Adds the VPLs' light. Returns whether a shadow shows in it, which needs more samples.
    pub(super) fn add_firelight(
        &self,
        packet: &CameraPacket,
        points: &Points,
        known: &mut KnownFirelight,
        backdrops: &mut [Backdrop; LANES],
    ) -> bool {
        let Some(vpls) = &self.vpls else { return false };
        let (mut lanes, mut receivers) = (Vec::with_capacity(LANES), Vec::with_capacity(LANES));
        for (lane, (known, backdrop)) in known.iter().zip(backdrops.iter_mut()).enumerate() {
            let (Some((point, _)), ray) = (&points[lane], &packet.rays[lane]) else { continue };
            match *known {
                Some((face, normal, light))
                    if face == point.face && normal.dot(point.normal) > 0.99 =>
                {
                    backdrop.fire = backdrop.albedo * light
                }
                _ => {
                    let dither = (packet.jitter[lane] * (self.budget.rays() + 1) as f32).fract();
                    let other =
                        mean(backdrop.total()) / mean(backdrop.albedo).max(f32::MIN_POSITIVE);
                    lanes.push(lane);
                    receivers.push(Receiver { point, ray, dither, other });
                }
            }
        }
        let mut in_shadow = false;
        let lights = vpls.light(&self.scene.surfaces, &receivers, self.budget.vpl_rays());
        for ((lane, Receiver { point, .. }), [light, hidden]) in
            lanes.into_iter().zip(receivers).zip(lights)
        {
            let backdrop = &mut backdrops[lane];
            (known[lane], backdrop.fire) =
                (Some((point.face, point.normal, light)), backdrop.albedo * light);
            let hidden = mean(backdrop.albedo * hidden);
            in_shadow |= hidden > FAINT_SHADOW * (mean(backdrop.total()) + hidden);
        }
        in_shadow
    }

    /// What each point would reflect of the sun if it were white, in the shadow of other surfaces
    /// but not of smoke.
    fn undimmed_sunlight(
        &self,
        sun: &Sun,
        packet: &CameraPacket,
        points: &Points,
        sample: u32,
        shifts: &[f32; LANES],
    ) -> [Rgb; LANES] {
        let (surfaces, rays) = (&self.scene.surfaces, self.budget.sun_rays(self.wide_sun));
        let run = (rays * self.budget.rays()).next_power_of_two();
        let (mut segments, mut gains) = (Vec::new(), Vec::new());
        for (lane, point) in points.iter().enumerate() {
            let Some((point, _)) = point else { continue };
            let first =
                (shifts[lane] * DIRECTIONS_TO_SUN as f32) as u32 / run * run + sample * rays;
            let scatter = point.diffuse(&packet.rays[lane]).0;
            for &direction in &self.to_sun[(first % DIRECTIONS_TO_SUN) as usize..][..rays as usize]
            {
                let (pdf, ray) = (scatter.pdf(direction), point.shadow_ray(direction));
                if pdf > 0.0 && surfaces.ground_distance(&ray).is_none() {
                    // The rest of a wide sun is found by the paths that fill the cache.
                    let weight = if self.wide_sun { power_heuristic(sun.pdf(), pdf) } else { 1.0 };
                    segments.push((ray, f64::INFINITY));
                    gains.push((lane, pdf * weight));
                }
            }
        }
        let mut lit = [0.0; LANES];
        for ((lane, gain), blocked) in gains.into_iter().zip(surfaces.obstructed(&segments)) {
            lit[lane] += if blocked { 0.0 } else { gain };
        }
        lit.map(|lit| sun.strength * (lit / rays as f32))
    }
}
