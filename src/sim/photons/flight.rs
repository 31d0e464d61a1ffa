//! Traces one photon through one frame.

use glam::{DVec3, Vec3, Vec3A};

use super::fog::Fog;
use super::targets::{Impact, Targets, Trajectory};
use super::{Photon, Tally};
use crate::math::random::Random;
use crate::optics::{D_LINE, Rgb, Scatter, Substance, wavelength_and_colour};
use crate::scene::burst::Burst;

/// Limit on a photon's bounces in one frame. More would take hours.
const MOST_BOUNCES: u32 = 100_000;
/// A photon that bounces this often in a row within a few ray offsets is pinched between surfaces,
/// and is absorbed.
const CRUSHED: u32 = 100;
/// Limit on a surface's speed, as a fraction of the photon's.
const FASTEST_SURFACE: f64 = 0.999;

pub(super) struct Flight<'a> {
    pub burst: &'a Burst,
    pub key: u64,
    pub targets: &'a Targets<'a>,
    pub fog: &'a [Fog<'a>],
}

impl Flight<'_> {
    pub(super) fn fly(&self, photon: &mut Photon, mut time: f64, tally: &mut Tally) {
        let end = self.targets.span[1];
        let mut random = Random::keyed(&[self.key, photon.id.into(), end.to_bits()]);
        let mut pinned = 0;
        for _ in 0..MOST_BOUNCES {
            let speed = self.burst.speed * f64::from(photon.relative_speed);
            let velocity = photon.direction.as_dvec3() * speed;
            let trajectory = Trajectory { time, position: photon.position, velocity };
            let intersection = self.targets.first(&trajectory);
            let mut arrival = intersection.map_or(end, |intersection| intersection.time);
            let mut length = (arrival - time) * speed;
            let stopped = self.cross_medium(photon, length, &mut random);
            if let Some((distance, _)) = stopped {
                (arrival, length) = (time + distance / speed, distance);
            }
            (photon.position, time) = (trajectory.at(arrival), arrival);
            photon.travelled += length as f32;
            photon.leg += length as f32;
            tally.metres += length;

            match (stopped, intersection) {
                (Some((_, fog)), _) => self.scatter(photon, fog, &mut random),
                (None, Some(intersection)) => {
                    let impact = self.targets.impact(&intersection);
                    pinned = if length < 4.0 * impact.ray_offset { pinned + 1 } else { 0 };
                    self.bounce(photon, &impact, &mut random);
                }
                (None, None) => return,
            }
            if pinned > CRUSHED {
                photon.tint = Vec3::ZERO;
            }
            if photon.id < self.burst.paths.0 {
                tally.corners.push((photon.id, photon.position.as_vec3()));
            }
            tally.bounces += 1;
            if photon.tint == Vec3::ZERO {
                return;
            }
            (photon.bounces, photon.leg) = (photon.bounces + 1, 0.0);
        }
        tally.overworked = true;
    }

    /// The free-flight distance, if less than `length`, and the fog that scatters the photon.
    /// Without a fog, glass has absorbed it.
    #[inline]
    fn cross_medium(
        &self,
        photon: &mut Photon,
        length: f64,
        random: &mut Random,
    ) -> Option<(f64, Option<&Fog<'_>>)> {
        let Some(target) = photon.within else {
            let mut nearest = None;
            for fog in self.fog {
                let limit = nearest.map_or(length, |(distance, _)| distance);
                let distance =
                    fog.collision(photon.position, photon.direction.as_dvec3(), limit, random);
                nearest = distance.map(|distance| (distance, Some(fog))).or(nearest);
            }
            return nearest;
        };
        // It lasts as long as any channel does, and its colour is what is left of each.
        let (absorption, tint) =
            (self.targets.material(target).absorption(), Rgb::from(photon.tint));
        let chance = 1.0 - random.unit();
        let reach =
            ((tint / chance).map(libm::logf) / absorption.max(Rgb::splat(1e-30))).max_element();
        if f64::from(reach) < length {
            return Some((reach.into(), None));
        }
        let left = tint * (-absorption * length as f32).map(libm::expf);
        photon.tint = (left / left.max_element().max(f32::MIN_POSITIVE)).into();
        None
    }

    fn scatter(&self, photon: &mut Photon, fog: Option<&Fog>, random: &mut Random) {
        let Some(Fog { look, .. }) = fog else { return photon.tint = Vec3::ZERO };
        let phase =
            Scatter::Phase { forward: photon.direction.into(), anisotropy: look.anisotropy as f32 };
        photon.direction = phase.sample([random.unit(), random.unit()]).normalize().into();
        photon.filter(look.albedo.0.as_vec3a(), random);
    }

    #[inline]
    fn bounce(&self, photon: &mut Photon, impact: &Impact, random: &mut Random) {
        let wavelength = if impact.material.disperses() { self.disperse(photon) } else { D_LINE };
        let bsdf = impact.material.bsdf(&impact.place, wavelength);
        let normal = impact.normal.as_vec3a();
        let slowness =
            |relative_speed: f32| impact.speed / (self.burst.speed * f64::from(relative_speed));
        let incoming =
            aberrated(photon.direction.into(), impact.normal, slowness(photon.relative_speed));
        let from_outside = incoming.dot(normal) < 0.0;
        // Near a silhouette, a smoothed normal can face away from a photon that the true one faces.
        let smooth = (incoming.dot(impact.shading) < 0.0) == from_outside;
        let shading = if smooth { impact.shading } else { normal };
        photon.position = impact.position;
        let Some(bounce) = bsdf.sample(shading, incoming, [(); 4].map(|()| random.unit())) else {
            return photon.tint = Vec3::ZERO;
        };
        photon.filter(bounce.weight, random);

        // The material says which side it leaves by, and the true surface must agree.
        let outside = bounce.direction.dot(shading) > 0.0;
        let side = if outside { 1.0 } else { -1.0 };
        let rise = bounce.direction.dot(normal);
        let leaving = bounce.direction + normal * (side * rise.abs().max(1e-5) - rise);
        if let Some((Substance::Glass(index), _)) = bsdf.gloss
            && impact.has_inside
        {
            (photon.relative_speed, photon.within) =
                if outside { (1.0, None) } else { (1.0 / index, impact.target) };
        }
        photon.direction =
            aberrated(leaving.normalize(), impact.normal, -slowness(photon.relative_speed)).into();
        photon.position += impact.normal * (f64::from(side) * impact.ray_offset);
    }

    /// The photon's wavelength, which its id fixes. Its colour changes to match at the first
    /// dispersive surface.
    fn disperse(&self, photon: &mut Photon) -> f32 {
        let (wavelength, colour) =
            wavelength_and_colour(Random::keyed(&[photon.id.into(), self.key]).unit());
        if !std::mem::replace(&mut photon.dispersed, true) {
            let tint = Rgb::from(photon.tint) * colour;
            photon.tint = (tint / tint.max_element().max(f32::MIN_POSITIVE)).into();
        }
        wavelength
    }
}

impl Photon {
    /// Multiplies the throughput by `share`, with Russian roulette to keep the brightest channel at
    /// 1.
    #[inline]
    fn filter(&mut self, share: Rgb, random: &mut Random) {
        let left = Rgb::from(self.tint) * share;
        let chance = left.max_element();
        self.tint = if random.unit() < chance { (left / chance).into() } else { Vec3::ZERO };
    }
}

/// A direction as seen from a surface that moves along its normal at the share `speed` of the
/// photon's own. This is the aberration of light (Einstein 1905): the photon keeps its speed, and
/// always gets away from the surface that reflects it.
#[inline]
fn aberrated(direction: Vec3A, normal: DVec3, speed: f64) -> Vec3A {
    if speed == 0.0 {
        return direction;
    }
    let (direction, speed) = (direction.as_dvec3(), speed.clamp(-FASTEST_SURFACE, FASTEST_SURFACE));
    let cosine = direction.dot(normal);
    let across = (direction - normal * cosine) * (1.0 - speed * speed).sqrt();
    (across + normal * (cosine - speed)).normalize().as_vec3a()
}
