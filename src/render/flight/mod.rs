//! Light at a finite speed: photons that are followed through time, from one bounce to the next.
//! The simulation flies those that are cached with it, and a picture those that light it.

mod deforming;
mod rigid;
mod set;
mod targets;

use glam::{DVec3, Vec3, Vec3A};

use super::medium::{self, Collision, TrackedRay};
use super::ray::Ray;
use crate::math::random::Random;
use crate::optics::{Cone, D_LINE, Rgb, Scatter, Substance, wavelength_and_colour};
use crate::scene::burst::Burst;
pub use set::Set;
use targets::Intersection;
pub use targets::{Impact, Targets, Trajectory};

/// Limit on a photon's bounces in one span. More would take hours.
const MOST_BOUNCES: u32 = 100_000;
/// A photon that bounces this often in a row within a few ray offsets is pinched between surfaces,
/// and is absorbed.
const CRUSHED: u32 = 100;
/// Limit on a surface's speed, as a fraction of the photon's.
const FASTEST_SURFACE: f64 = 0.999;

/// A lobe counts as broad where its pdf is below this, per steradian.
const BROAD_PDF: f32 = 4.0;

#[derive(Clone, Copy, Default)]
pub struct Photon {
    /// In f64, as f32 would round one photon in ten million through a wall.
    pub position: DVec3,
    pub direction: Vec3,
    /// Its throughput, whose brightest channel is 1 or a little more. Black once it is absorbed.
    pub tint: Vec3,
    pub id: u32,
    pub bounces: u32,
    /// Metres flown in all, and since the last bounce.
    pub travelled: f32,
    pub leg: f32,
    /// Speed over the burst's speed: 1 / index of refraction in glass.
    pub relative_speed: f32,
    /// The number of the target that it is in, if that is glass.
    pub within: Option<u16>,
    /// Whether its tint is that of its one wavelength.
    pub dispersed: bool,
}

/// Hears what happens to each photon, by its index. A photon is as it was before the event.
pub trait Observer {
    /// A straight stretch of so many metres.
    fn leg(&mut self, index: usize, photon: &Photon, trajectory: &Trajectory, metres: f64);

    fn impact(&mut self, _index: usize, _photon: &Photon, _impact: &Impact, _time: f64) {}

    /// After a bounce or a collision, which may have absorbed it. Returns whether to follow it on.
    fn scattered(&mut self, index: usize, photon: &Photon, is_broad: bool) -> bool;
}

pub struct Flight<'a> {
    pub burst: &'a Burst,
    pub key: u64,
    pub targets: &'a Targets<'a>,
}

/// A photon that is still under way in this span.
struct Underway {
    index: usize,
    time: f64,
    /// Bounces in a row that took it nowhere.
    pinned: u32,
    /// What ends its present leg, unless smoke does.
    end: End,
}

enum End {
    Span,
    Surface(f64, Intersection),
    /// In glass.
    Absorbed,
}

impl Flight<'_> {
    /// A photon that leaves at a time, for two numbers in [0, 1) that pick its direction.
    pub fn launch(&self, id: u32, time: f64, numbers: [f32; 2]) -> Photon {
        let (burst, colour) = (self.burst, self.burst.colour.0);
        let axis = burst.direction.at(time).normalize_or(DVec3::X).as_vec3a();
        let mut photon = Photon {
            position: burst.position.at(time),
            direction: Cone::new(axis, burst.spread.to_radians())
                .sample(numbers)
                .normalize()
                .into(),
            tint: (colour / colour.max_element().max(f64::MIN_POSITIVE)).as_vec3(),
            id,
            ..Photon::default()
        };
        self.immerse(&mut photon, 0, time);
        photon
    }

    /// Finds which of the targets from the number `first` on a photon is in, if any.
    pub fn immerse(&self, photon: &mut Photon, first: usize, time: f64) {
        let glass = self.targets.glass_around(first, photon.position, time);
        photon.relative_speed = glass.map_or(1.0, |(_, index)| 1.0 / index);
        photon.within = glass.map(|(target, _)| target);
    }

    /// Flies each photon from its time to the end of the span, all together so that tracking fills
    /// its SIMD lanes. Returns false if one bounced too often to get there.
    pub fn fly(&self, photons: &mut [Photon], times: &[f64], observer: &mut impl Observer) -> bool {
        let start = |(index, &time)| Underway { index, time, pinned: 0, end: End::Span };
        let mut all: Vec<Underway> = times.iter().enumerate().map(start).collect();
        for _ in 0..MOST_BOUNCES {
            if all.is_empty() {
                return true;
            }
            let mut rays: Vec<_> =
                all.iter_mut().map(|it| self.aim(&photons[it.index], it)).collect();
            let flights = medium::fly(self.targets.media, &mut rays);
            let mut legs = rays.iter().zip(flights);
            all.retain_mut(|underway| {
                let (tracked, flight) = legs.next().expect("each photon has a leg");
                let (photon, mut share) = (&mut photons[underway.index], Rgb::ONE);
                flight.update_mis_ratio(&mut share);
                self.advance(photon, underway, (tracked.limit, flight.collision, share), observer)
            });
        }
        false
    }

    fn trajectory(&self, photon: &Photon, time: f64) -> (Trajectory, f64) {
        let speed = self.burst.speed * f64::from(photon.relative_speed);
        let velocity = photon.direction.as_dvec3() * speed;
        (Trajectory { time, position: photon.position, velocity }, speed)
    }

    /// Its next leg as a ray, up to where it ends in clear air.
    #[inline]
    fn aim(&self, photon: &Photon, underway: &mut Underway) -> TrackedRay {
        let (trajectory, speed) = self.trajectory(photon, underway.time);
        let ray = Ray::new(photon.position, photon.direction.into());
        let first = self.targets.first(&trajectory, ray, speed);
        let mut limit =
            (first.map_or(self.targets.span[1], |first| first.0) - underway.time) * speed;
        underway.end = first.map_or(End::Span, |(time, met)| End::Surface(time, met));
        // Free flights have no memory, so each leg draws its own.
        let keys = [self.key, photon.id.into(), photon.bounces.into(), underway.time.to_bits()];
        let mut random = Random::keyed(&keys);
        if let Some(absorption) = self.absorption(photon) {
            // It lasts as long as any channel does.
            let depths = (Rgb::from(photon.tint) / (1.0 - random.unit())).map(libm::logf);
            let reach = f64::from((depths / absorption.max(Rgb::splat(1e-30))).max_element());
            if reach < limit {
                (limit, underway.end) = (reach, End::Absorbed);
            }
        }
        if self.targets.media.is_empty() {
            return TrackedRay::shadow(ray, limit, 0);
        }
        TrackedRay { limit, ..TrackedRay::free(ray, [random.unit(), random.unit()], random.bits()) }
    }

    /// Per metre, of the glass that it is in.
    #[inline]
    fn absorption(&self, photon: &Photon) -> Option<Rgb> {
        Some(self.targets.material(photon.within?.into()).absorption())
    }

    /// Takes a photon to the end of a leg, on which the media leave it a `share` of each channel.
    /// Returns whether it has another.
    #[inline]
    fn advance(
        &self,
        photon: &mut Photon,
        underway: &mut Underway,
        (metres, collision, share): (f64, Option<Collision>, Rgb),
        observer: &mut impl Observer,
    ) -> bool {
        let (index, (trajectory, speed)) = (underway.index, self.trajectory(photon, underway.time));
        observer.leg(index, photon, &trajectory, metres);
        underway.time = match (collision, &underway.end) {
            (None, End::Span) => self.targets.span[1],
            (None, &End::Surface(time, _)) => time,
            _ => underway.time + metres / speed,
        };
        photon.position = trajectory.at(underway.time);
        photon.travelled += metres as f32;
        photon.leg += metres as f32;
        if let Some(absorption) = self.absorption(photon) {
            let left = Rgb::from(photon.tint) * (-absorption * metres as f32).map(libm::expf);
            photon.tint = (left / left.max_element().clamp(f32::MIN_POSITIVE, 1.0)).into();
        }
        if share != Rgb::ONE {
            photon.filter(
                share,
                &mut Random::keyed(&[self.key, photon.id.into(), underway.time.to_bits()]),
            );
        }
        // Not by the time, so that the frame rate changes no bounce.
        let mut random =
            Random::keyed(&[self.key, photon.id.into(), 1 + u64::from(photon.bounces)]);
        let is_broad = match (collision, &underway.end) {
            _ if photon.tint == Vec3::ZERO => false,
            (Some(collision), _) => self.scatter(photon, collision, &mut random),
            (None, End::Surface(time, met)) => {
                let wavelength =
                    if self.targets.disperses(met) { self.disperse(photon) } else { D_LINE };
                let impact = self.targets.impact(*time, met, wavelength);
                observer.impact(index, photon, &impact, *time);
                let is_pinned = metres < 4.0 * impact.ray_offset;
                underway.pinned = if is_pinned { underway.pinned + 1 } else { 0 };
                self.bounce(photon, &impact, &mut random)
            }
            (None, End::Absorbed) => photon.absorb(),
            (None, End::Span) => return false,
        };
        if underway.pinned > CRUSHED {
            photon.absorb();
        }
        (photon.bounces, photon.leg) = (photon.bounces + 1, 0.0);
        observer.scattered(index, photon, is_broad) && photon.tint != Vec3::ZERO
    }

    fn scatter(&self, photon: &mut Photon, collision: Collision, random: &mut Random) -> bool {
        let medium = &self.targets.media[collision.medium];
        let phase =
            Scatter::Phase { forward: photon.direction.into(), anisotropy: medium.anisotropy };
        photon.direction = phase.sample([random.unit(), random.unit()]).normalize().into();
        photon.filter(medium.albedo_at(collision.point), random);
        true
    }

    /// Returns whether it left by a broad lobe.
    #[inline]
    fn bounce(&self, photon: &mut Photon, impact: &Impact, random: &mut Random) -> bool {
        let bsdf = &impact.bsdf;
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
            return photon.absorb();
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
        bounce.pdf < BROAD_PDF
    }

    /// The photon's wavelength, which its id fixes. Its colour changes to match at the first
    /// dispersive surface.
    fn disperse(&self, photon: &mut Photon) -> f32 {
        let (wavelength, colour) =
            wavelength_and_colour(Random::keyed(&[photon.id.into(), self.key]).unit());
        if !std::mem::replace(&mut photon.dispersed, true) {
            let tint = Rgb::from(photon.tint) * colour;
            photon.tint = tint.into();
        }
        wavelength
    }
}

impl Photon {
    /// Returns false, as it leaves by no lobe.
    #[inline]
    fn absorb(&mut self) -> bool {
        self.tint = Vec3::ZERO;
        false
    }

    /// Multiplies the throughput by `share`, with Russian roulette if that leaves it below 1.
    #[inline]
    fn filter(&mut self, share: Rgb, random: &mut Random) {
        let left = Rgb::from(self.tint) * share;
        let chance = left.max_element().min(1.0);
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
