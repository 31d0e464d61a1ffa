//! What is settled before the first step: which liquids meet, where they start, and how stiff
//! they are.

use std::collections::BTreeMap;

use glam::{DVec3, UVec3, Vec3};

use super::tap::Tap;
use crate::scene::body::Body;
use crate::scene::force::{Force, Target};
use crate::scene::inflow::Inflow;
use crate::scene::liquid::Liquid;
use crate::scene::simulation::Simulation;
use crate::sim::solid::SweptSurface;
use crate::sim::sph::Colliders;

/// Mach number of the fastest flow. Still liquid is then compressed by half its square at the
/// bottom, and by 0.56 % on average (Monaghan 1994).
const MACH: f64 = 0.15;
/// In m/s, for a scene in which nothing falls or moves.
const SLOWEST_FLOW: f64 = 0.01;
/// Spacings that sound crosses in a step.
const COURANT: f64 = 1.0;
/// Kinematic viscosity × step / spacing².
const DIFFUSION_NUMBER: f64 = 0.15;
/// The step over √(density × spacing³ / surface tension), for capillary waves (Morris 2000).
const CAPILLARY_NUMBER: f64 = 0.25;
/// Artificial viscosity that keeps particles from jostling: kinematic viscosity over sound speed ×
/// spacing.
const NUMERICAL_VISCOSITY: f64 = 0.002;
/// In spacings: a site this near a solid is left empty. It is a particle's radius, less rounding.
const CLEARANCE: f32 = 0.49;

/// Liquids with one spacing and one tank, which push on each other.
#[derive(Clone)]
pub struct Plan {
    pub liquids: Vec<(String, Liquid)>,
    pub spacing: f64,
    pub gravity: f64,
    pub forces: BTreeMap<String, Force>,
    /// Pascals for each unit of relative density, in every liquid.
    pub bulk_modulus: f64,
    bodies: Vec<Body>,
    /// The finite-element solids at the start.
    pub(super) solids: Vec<SweptSurface>,
    ground: bool,
    pub(super) start: f64,
}

impl Plan {
    pub fn all(settings: &Simulation, start: f64) -> Vec<Self> {
        let mut plans: Vec<Self> = Vec::new();
        for (name, liquid) in &settings.liquids {
            let entry = (name.clone(), liquid.clone());
            let meets = |plan: &&mut Self| {
                plan.spacing == liquid.spacing && plan.liquids[0].1.room() == liquid.room()
            };
            let speed = liquid.sound_speed.unwrap_or(fastest_flow(liquid, settings, start) / MACH);
            let bulk_modulus = liquid.density * speed * speed;
            match plans.iter_mut().find(meets) {
                Some(plan) => {
                    plan.liquids.push(entry);
                    plan.bulk_modulus = plan.bulk_modulus.max(bulk_modulus);
                }
                None => plans.push(Self {
                    liquids: vec![entry],
                    spacing: liquid.spacing,
                    gravity: settings.air.gravity,
                    forces: settings.forces.clone(),
                    bulk_modulus,
                    bodies: settings.colliders.clone(),
                    solids: Vec::new(),
                    ground: settings.ground,
                    start,
                }),
            }
        }
        plans
    }

    pub fn around(self, solids: Vec<SweptSurface>) -> Self {
        Self { solids, ..self }
    }

    pub fn colliders(&self, span: [f64; 2]) -> Colliders {
        self.colliders_after(None, span)
    }

    /// With what can be kept of those of the step before.
    pub fn colliders_after(&self, earlier: Option<Colliders>, span: [f64; 2]) -> Colliders {
        Colliders::after(earlier, &self.bodies, self.ground, span).within(self.liquids[0].1.room())
    }

    pub fn sound_speed(&self, liquid: &Liquid) -> f64 {
        (self.bulk_modulus / liquid.density).sqrt()
    }

    /// The speed that the liquids are made stiff enough for, in m/s.
    pub fn fastest_flow(&self) -> f64 {
        let speeds = self.liquids.iter().map(|(_, liquid)| self.sound_speed(liquid));
        MACH * speeds.fold(f64::INFINITY, f64::min)
    }

    pub(super) fn taps(&self) -> impl Iterator<Item = Tap> {
        (0..self.liquids.len()).filter_map(|member| self.tap(member))
    }

    fn tap(&self, member: usize) -> Option<Tap> {
        Some(Tap::new(member, self.liquids[member].1.inflow.as_ref()?, self.spacing, self.start))
    }

    /// The particles that one liquid's inflow has poured by a time.
    pub fn poured(&self, member: usize, time: f64) -> usize {
        self.tap(member).map_or(0, |tap| tap.poured_by(time) as usize)
    }

    /// Whether a wall, an object or a solid leaves no room at the mouth of a liquid's inflow when it
    /// opens. A tap may be set flush in a wall.
    pub fn is_tap_blocked(&self, member: usize) -> bool {
        let inflow = self.liquids[member].1.inflow.as_ref();
        let (Some(tap), Some(inflow)) = (self.tap(member), inflow) else { return false };
        let (time, [low, high]) = (inflow.opening(self.start), self.liquids[member].1.room());
        let colliders = self.colliders([time; 2]);
        tap.paths().any(|[from, to]| {
            let (from, mut end) = (from.lerp(to, 0.5).as_vec3(), to.as_vec3());
            colliders.collide(
                from,
                &mut end,
                &mut Vec3::ZERO.clone(),
                0.01 * self.spacing as f32,
                0.0,
            );
            end != to.as_vec3()
                || from.clamp(low, high) != from
                || self.bodies.iter().any(|body| body.fills(to, time))
                || (time == self.start && self.solids.iter().any(|solid| solid.contains(to)))
        })
    }

    /// Between particles, in Pa·s: the liquid's own, unless that is too little to resolve.
    pub fn viscosity(&self, liquid: &Liquid) -> f64 {
        let least = NUMERICAL_VISCOSITY * self.sound_speed(liquid) * self.spacing;
        liquid.viscosity.max(least * liquid.density)
    }

    /// The longest stable step in seconds, and the key that sets it.
    pub fn step(&self) -> (f64, &'static str) {
        let liquids = || self.liquids.iter().map(|(_, liquid)| liquid);
        let lightest = liquids().map(|liquid| liquid.density).fold(f64::INFINITY, f64::min);
        let thickest = liquids().map(|liquid| self.viscosity(liquid)).fold(0.0, f64::max);
        let sound = COURANT * self.spacing / (self.bulk_modulus / lightest).sqrt();
        let diffusion = DIFFUSION_NUMBER * self.spacing * self.spacing * lightest / thickest;
        let tightest = liquids().map(|liquid| liquid.tension(self.gravity)).fold(0.0, f64::max);
        let capillary =
            CAPILLARY_NUMBER * self.spacing * (lightest * self.spacing / tightest).sqrt();
        let others = [(diffusion, "viscosity"), (capillary, "surface_tension")];
        others.into_iter().fold((sound, "sound_speed"), |a, b| if b.0 < a.0 { b } else { a })
    }

    /// Where the particles of one of the liquids start: on a lattice in its shape, and clear of
    /// solids, of open taps and of the liquids before it.
    pub fn sites(&self, member: usize) -> impl Iterator<Item = Vec3> {
        let liquid = &self.liquids[member].1;
        let (pose, counts) = (liquid.pose(), liquid.lattice().as_uvec3());
        let centre = liquid.shape.centre();
        let clearance = CLEARANCE * self.spacing as f32;
        let colliders = self.colliders([self.start; 2]);
        let taps: Vec<Tap> = self.taps().filter(|tap| tap.is_open(self.start)).collect();
        let earlier = self.liquids[..member].iter().filter(|(_, other)| other.has_shape());
        let earlier = earlier.map(|(_, other)| (&other.shape, other.pose()));
        let earlier: Vec<_> = earlier.collect();
        let is_free = move |site: &DVec3| {
            let mut is_free = earlier
                .iter()
                .all(|(shape, pose)| shape.distance(pose.local_point(*site)) > clearance.into());
            colliders.surfaces(site.as_vec3(), clearance, |_| is_free = false);
            is_free
                && taps.iter().all(|tap| tap.way_out(*site).is_none())
                && !self.bodies.iter().any(|body| body.fills(*site, self.start))
        };
        (0..counts.element_product())
            .map(move |n| {
                UVec3::new(n % counts.x, n / counts.x % counts.y, n / counts.x / counts.y)
            })
            .map(move |site| (site.as_dvec3() + 0.5 - counts.as_dvec3() / 2.0) * self.spacing)
            .map(move |offset| centre + offset)
            .filter(|&local| liquid.shape.contains(local))
            .map(move |local| pose.world_point(local))
            .filter(is_free)
            .filter(move |&site| {
                let near =
                    self.solids.iter().filter(|solid| solid.may_touch([site; 2], self.spacing));
                let mut nearest =
                    near.filter_map(|solid| solid.collision_meshes[0].nearest(site, f64::INFINITY));
                nearest.all(|near| near.distance > clearance.into())
            })
            .map(|site| site.as_vec3())
    }
}

/// The speed of a fall from the liquid's top or its tap to the floor, or without one to the lowest solid,
/// or of a finite-element solid's fall if that is more, with the energy that the strongest force
/// and surface tension add, plus the speed of the fastest collider.
fn fastest_flow(liquid: &Liquid, settings: &Simulation, start: f64) -> f64 {
    let [low, high] = liquid.bounds();
    let bottom = |body: &Body| body.bounds(start)[0].z;
    let floor = match f64::from(liquid.room()[0].z) {
        floor if settings.ground => floor.max(0.0),
        floor if floor.is_finite() => floor,
        _ => settings.colliders.iter().map(bottom).fold(low.z, f64::min),
    };
    let fall = 2.0 * settings.air.gravity * (high.z - floor + rise(liquid, start)).max(0.0);
    let thrown = liquid.inflow.iter().map(Inflow::speed).fold(liquid.velocity.length(), f64::max);
    // The square of the Taylor-Culick speed, at which a sheet one spacing thick retracts.
    let capillary = 2.0 * liquid.tension(settings.air.gravity) / (liquid.density * liquid.spacing);
    let stirring = settings.colliders.iter().map(|body| top_speed(body, start)).fold(0.0, f64::max);
    let splash = settings.solids.values().map(|solid| {
        let fall = 2.0 * settings.air.gravity * (solid.pose().position.z - floor).max(0.0);
        solid.velocity.length_squared() + fall
    });
    let room = match liquid.room() {
        [min, max] if min.is_finite() => min.distance(max).into(),
        _ => 2.0 * low.distance(high),
    };
    let forces = settings.forces.values().filter(|force| force.moves(Target::Liquid));
    let forced = forces.map(|force| force.top_speed(room)).fold(0.0, f64::max);
    (splash.fold(thrown * thrown + fall + forced * forced + capillary, f64::max).sqrt() + stirring)
        .max(SLOWEST_FLOW)
}

/// How far an inflow may fill its tank above the tap and the liquid's start, in metres. One that
/// never stops is taken to fill it as deep as it is wide, so that the shot's length has no say.
fn rise(liquid: &Liquid, start: f64) -> f64 {
    let [low, high] = liquid.room().map(|corner| corner.as_dvec3());
    let Some(inflow) = liquid.inflow.as_ref().filter(|_| low.is_finite()) else { return 0.0 };
    let size = high - low;
    let depth = match inflow.stop {
        Some(stop) => inflow.volume([start, stop]) / (size.x * size.y),
        None => size.x.max(size.y),
    };
    (low.z + depth.min(size.z) - liquid.bounds()[1].z).max(0.0)
}

/// The greatest mean speed between two keys.
fn top_speed(body: &Body, start: f64) -> f64 {
    let times = [&[start], &body.times_within(start, f64::MAX)[..]].concat();
    let speed = |span: &[f64]| body.travel([span[0], span[1]]) / (span[1] - span[0]);
    times.windows(2).map(speed).fold(0.0, f64::max)
}
