//! Transient photon mapping (Jarabo and others 2014): the light of the bursts at the frame's time.
//!
//! Each round flies fresh photons from a burst's start, and keeps those that arrive somewhere while
//! the shutter is open. The camera sees without delay, as in Velten and others' unwarped frames.

use std::f64::consts::PI;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::Round;
use super::estimates::packed;
use super::tree;
use crate::math::random::Random;
use crate::optics::{Cone, Rgb};
use crate::render::contents::Pulse;
use crate::render::flight::{Flight, Impact, Observer, Photon, Targets, Trajectory};
use crate::render::light::LightSample;
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::scene::surfaces::Hit;
use crate::render::transport::light_walk::GRAZING;
use crate::render::transport::{Path, Term, Vertex, WAVE, WavefrontState};
use crate::scene::object::Object;

/// In metres: see [`Targets::new`].
const CHORD_TOLERANCE: f64 = 2e-4;
/// Kernel radii, for light that still has a sharp front and for light that has been diffused: in
/// pixels of an image that has one for each photon.
const RADII: [f64; 2] = [4.0, 20.0];
/// And at most in radians, since a kernel that overhangs a wall's edge darkens it.
const WIDEST: f64 = 0.03;
/// Radii in smoke are at most this many times the sharp one, as a ray meets all that it passes.
const WIDEST_IN_SMOKE: f64 = 2.5;
/// In degrees. Paths would seldom find the spot of a narrower cone, so photons bring its light.
const NARROWEST_SAMPLED: f64 = 5.0;

/// Photons on surfaces and then in smoke, each sharp and then diffused.
pub type Records = [Vec<tree::Photon>; 4];

/// One burst, ready to be flown for a frame.
pub struct Transient<'a> {
    scene: &'a Scene,
    pulse: &'a Pulse<'a>,
    targets: Targets<'a>,
    /// Whether all photons meet the same scene, so that each can stand for the whole pulse.
    is_steady: bool,
    /// Whether its direct light on surfaces is found by shadow rays, and so has no kernel's noise.
    is_sampled: bool,
    /// From the camera to what it looks at, in metres.
    distance: f64,
}

/// The kernels of one round, for sharp and for diffused light.
#[derive(Clone, Copy)]
pub struct Kernels {
    /// In radians.
    angles: [f64; 2],
}

impl Kernels {
    pub fn new(scene: &Scene, round: Round) -> Self {
        let pixels = scene.camera.size().as_dvec2().element_product();
        let pixel = scene.surfaces.pixel_angle * (pixels / f64::from(round.photons)).sqrt();
        Self { angles: RADII.map(|radius| (radius * pixel).min(WIDEST) * round.blur) }
    }

    /// A photon's place, from the camera, and its radius.
    #[inline]
    pub fn ball(scene: &Scene, position: DVec3, angle: f64) -> [f32; 4] {
        let (camera, offset) = (&scene.camera, position - scene.camera.position);
        // What is beside the camera may still be seen from afar, in a mirror.
        let least = camera.focus.distance(camera.position) / 3.0;
        offset.extend(angle * offset.length().max(least)).as_vec4().into()
    }

    pub fn sharp(&self) -> f64 {
        self.angles[0]
    }
}

impl<'a> Transient<'a> {
    /// `None` if it gives no light yet.
    pub fn new(scene: &'a Scene, objects: &'a [Object], pulse: &'a Pulse) -> Option<Self> {
        let (burst, distance) = (pulse.burst, scene.camera.focus.distance(scene.camera.position));
        let widest_gate = pulse.shutter.max(2.0 * WIDEST * distance / burst.speed);
        let span = [pulse.start, pulse.time + widest_gate / 2.0];
        if span[1] <= span[0] || pulse.energy <= 0.0 || burst.colour.0 == DVec3::ZERO {
            return None;
        }
        let precision = (burst.speed, CHORD_TOLERANCE);
        let targets = Targets::new((&scene.surfaces, &scene.media), objects, &[], span, precision);
        let tracks = [&burst.position, &burst.direction];
        let end = span[1].min(span[0] + burst.duration);
        let [stays, points] = tracks.map(|track| track.path_length(span[0], end) == 0.0);
        let is_steady = burst.duration == 0.0 || (stays && points && !targets.any_moves());
        let is_sampled = stays
            && burst.spread >= NARROWEST_SAMPLED
            && targets.glass_around(0, burst.position.at(span[0]), span[0]).is_none();
        Some(Self { scene, pulse, targets, is_steady, is_sampled, distance })
    }

    /// In seconds, for a kernel of this angle. Light is blurred in time no more than it is in
    /// space, unless by the shutter.
    fn gate(&self, angle: f64) -> f64 {
        self.pulse.shutter.max(2.0 * angle * self.distance / self.pulse.burst.speed)
    }

    /// Adds the light that comes straight from the burst to a vertex, unless photons bring it.
    #[inline]
    pub fn sample(
        &self,
        wave: &mut WavefrontState,
        path: &mut Path,
        (vertex, hit): (&Vertex, Option<Hit>),
        kernels: Kernels,
    ) {
        let Pulse { burst, energy, start, time, .. } = *self.pulse;
        let source = burst.position.at(start);
        let (toward, distance) = (source - vertex.position).normalize_and_length();
        let (delay, direction) = (distance / burst.speed, toward.as_vec3a());
        let rate = self.rate(start + delay, burst.duration, self.gate(kernels.sharp()));
        if !self.is_sampled || rate == 0.0 {
            return;
        }
        let axis = burst.direction.at((time - delay).clamp(start, start + burst.duration));
        let cone = Cone::new(axis.normalize_or(DVec3::X).as_vec3a(), burst.spread.to_radians());
        let is_in_cone =
            burst.spread >= 360.0 || (direction + cone.axis).length_squared() <= 2.0 * cone.versine;
        let (value, ray) = (vertex.eval(direction).0, vertex.shadow_ray(direction));
        let limit = distance - 2.0 * ray.origin.distance(vertex.position);
        let trajectory =
            Trajectory { time: time - delay, position: source, velocity: -toward * burst.speed };
        // Just short of the vertex, which something that moves may touch.
        let arrival = time - (10.0 * CHORD_TOLERANCE + distance - limit) / burst.speed;
        if is_in_cone
            && value != Rgb::ZERO
            && !self.targets.block((&ray, limit), hit, &trajectory, arrival)
        {
            let intensity =
                burst.colour.0 * (4.0 * PI * energy * rate / f64::from(cone.solid_angle()));
            let light = (intensity / (distance * distance)).as_vec3a();
            let sample =
                LightSample { direction, distance, light, pdf: f32::INFINITY, fire_filter: None };
            let place = (path.term(Term::Direct), self.scene.groups.fire);
            wave.queue_shadow_ray(path, (ray, limit), place, &sample, value);
        }
    }

    /// What a round's photons leave, wave by wave. `number` tells the burst from others.
    pub fn trace(&self, number: u64, round: Round, kernels: Kernels) -> Vec<Records> {
        let key = Random::keyed(&[self.scene.photon_key(), !number, round.number.into()]).bits();
        let Pulse { burst, energy, .. } = *self.pulse;
        let flight = Flight { burst, key, targets: &self.targets };
        let each = 4.0 * PI * energy * burst.colour.0.max_element() / f64::from(round.photons);
        let gates = kernels.angles.map(|angle| self.gate(angle));
        let firsts = (0..round.photons).into_par_iter().step_by(WAVE);
        let waves = firsts.map(|first| {
            let launched = (first..round.photons).take(WAVE).map(|id| {
                let [u, turn, moment, _] = Sampler::new(key, id).camera();
                let (time, share) = self.departure(moment.into());
                let state = State { energy: each * share, is_diffused: false };
                (flight.launch(id, time, [u, turn]), (time, state))
            });
            let (mut photons, (times, states)): (Vec<_>, (Vec<_>, Vec<_>)) = launched.unzip();
            let (records, random) = (Records::default(), Random::keyed(&[key, first.into()]));
            let mut recorder =
                Recorder { transient: self, kernels, gates, states, random, records };
            flight.fly(&mut photons, &times, &mut recorder);
            recorder.records
        });
        waves.collect()
    }

    /// A time to leave at, and the weight of that choice. Light that left lately is the brightest,
    /// so the pdf falls with the square of a photon's age.
    fn departure(&self, uniform: f64) -> (f64, f64) {
        let Pulse { burst, start, .. } = *self.pulse;
        if self.is_steady {
            return (start, 1.0);
        }
        let horizon = self.targets.span[1] + self.distance / burst.speed;
        let end = self.targets.span[1].min(start + burst.duration);
        let [oldest, newest] = [start, end].map(|time| 1.0 / (horizon - time));
        let age = 1.0 / (oldest + (newest - oldest) * uniform);
        (horizon - age, (newest - oldest) * age * age / burst.duration)
    }

    /// The seconds of the pulse that one photon stands for, from its own departure on.
    fn length(&self) -> f64 {
        if self.is_steady { self.pulse.burst.duration } else { 0.0 }
    }

    /// The share of a pulse of this `length` that arrives in a second, in the mean over a `gate`.
    /// All are in seconds, and `arrival` is that of its front.
    #[inline]
    fn rate(&self, arrival: f64, length: f64, gate: f64) -> f64 {
        let late = self.pulse.time - arrival;
        if length == 0.0 {
            return f64::from((-gate / 2.0..gate / 2.0).contains(&late)) / gate;
        }
        ((late + gate / 2.0).min(length) - (late - gate / 2.0).max(0.0)).max(0.0) / (gate * length)
    }
}

struct State {
    energy: f64,
    is_diffused: bool,
}

struct Recorder<'a> {
    transient: &'a Transient<'a>,
    kernels: Kernels,
    /// In seconds, for sharp and for diffused light.
    gates: [f64; 2],
    states: Vec<State>,
    random: Random,
    records: Records,
}

impl Recorder<'_> {
    #[inline]
    fn flux(&self, index: usize, photon: &Photon, arrival: f64) -> Rgb {
        let State { energy, is_diffused } = self.states[index];
        let rate = self.transient.rate(
            arrival,
            self.transient.length(),
            self.gates[usize::from(is_diffused)],
        );
        Rgb::from(photon.tint) * (energy * rate) as f32
    }
}

impl Observer for Recorder<'_> {
    /// One point stands for the stretch of each medium that is lit in this frame.
    #[inline]
    fn leg(&mut self, index: usize, photon: &Photon, trajectory: &Trajectory, metres: f64) {
        let (Transient { scene, pulse, .. }, kind) =
            (self.transient, usize::from(self.states[index].is_diffused));
        let speed = pulse.burst.speed * f64::from(photon.relative_speed);
        let (now, half) = (pulse.time - trajectory.time, self.gates[kind] / 2.0);
        let [near, far] = [now - half - self.transient.length(), now + half].map(|t| t * speed);
        let ray = Ray::new(trajectory.position, photon.direction.into());
        for (number, medium) in
            scene.media.iter().enumerate().filter(|_| near < metres && far > 0.0)
        {
            let Some(chord) = medium.chord(&ray, metres.min(far)) else { continue };
            let (from, to) = (chord.span[0].max(near), chord.span[1]);
            let distance = from + (to - from) * f64::from(self.random.unit());
            let (extinction, albedo) = medium.smoke_at(ray.at(distance), 0.0);
            let flux = self.flux(index, photon, trajectory.time + distance / speed);
            if from < to && extinction > 0.0 && flux != Rgb::ZERO {
                let angle = self.kernels.angles[kind].min(WIDEST_IN_SMOKE * self.kernels.sharp());
                self.records[2 + kind].push(tree::Photon {
                    ball: Kernels::ball(scene, ray.at(distance), angle),
                    flux: (flux * (to - from) as f32).into(),
                    direction: photon.direction,
                    normal_or_medium: Vec3::new(extinction, number as f32, packed(albedo)),
                    bounces: photon.bounces,
                    group: scene.groups.fire,
                });
            }
        }
    }

    #[inline]
    fn impact(&mut self, index: usize, photon: &Photon, impact: &Impact, time: f64) {
        let (scene, flux) = (self.transient.scene, self.flux(index, photon, time));
        let is_sampled = photon.bounces == 0 && self.transient.is_sampled;
        if is_sampled || flux == Rgb::ZERO || !impact.bsdf.has_broad_lobe() {
            return;
        }
        let (kind, normal) = (usize::from(self.states[index].is_diffused), impact.normal.as_vec3());
        self.records[kind].push(tree::Photon {
            ball: Kernels::ball(scene, impact.drawn_at, self.kernels.angles[kind]),
            flux: (flux / photon.direction.dot(normal).abs().max(GRAZING)).into(),
            direction: photon.direction,
            normal_or_medium: normal,
            bounces: photon.bounces,
            group: scene.groups.fire,
        });
    }

    #[inline]
    fn scattered(&mut self, index: usize, photon: &Photon, is_broad: bool) -> bool {
        self.states[index].is_diffused |= is_broad;
        photon.bounces < self.transient.scene.bounces
    }
}
