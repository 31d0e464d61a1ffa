//! Where a pot's parcels start, and how the lift throws them.
//!
//! The pot is smaller than a voxel or two, so the throw is prescribed rather than resolved: powder
//! leaves in clumps along uneven jets, and each clump falls apart somewhere on its way.

use std::f32::consts::{PI, TAU};

use glam::{DVec3, Vec3};

use super::ember;
use super::parcel::{ASH, Parcel, sphere_mass};
use crate::frame::FIRST_EMBER_ID;
use crate::math::random::Random;
use crate::par;
use crate::scene::fire::{Pot, PotKind};
use crate::scene::simulation::GasSetup;

/// Specific energy of a lift charge, in J/kg.
pub const LIFT_ENERGY: f32 = 3e6;
/// The fraction of it that becomes kinetic energy of the fastest powder: our estimate, 24 m/s at
/// 1:40.
const THROW_EFFICIENCY: f32 = 0.004;
/// The lift ratio at which all but 1/e of the clumps catch fire.
const LIGHTING_RATIO: f32 = 0.05;
/// Of the lift's gas, and so of the embers that it throws, in kelvin.
const LIFT_TEMPERATURE: f32 = 2000.0;
/// Packing fraction of a heap of grains.
const PACKING: f64 = 0.4;
/// The depth of a pot's powder in its own radii, past which it spreads wider than the pot.
const DEEPEST: f32 = 4.0;
/// The lobes of the narrowest throw and of one that goes every way, and their lengths over the reach.
const LOBES: [f32; 2] = [8.0, 20.0];
const LOBE_LENGTHS: [f32; 2] = [0.5, 1.1];
/// The jets of a lobe and the strands of a jet, each with their scatter over the cone's half angle.
/// Narrower ones would burn faster in a draft, whose voxels mix them with the air.
const BREAKUP: [(usize, f32); 2] = [(6, 0.2), (12, 0.1)];
/// The same scatter, of the parcels of a strand.
const STRAND_WIDTH: f32 = 0.02;
/// The speed of the slowest clumps over that of the fastest. They fall apart later, and keep the ball growing.
/// It is the least in this range at which gravity takes them down by no more than that share of the reach.
const SLOWEST: [f32; 2] = [0.3, 0.7];
const MOST_DROP: f64 = 0.2;
/// How much of a clump's speed is that of its strand.
const STRAND_COHERENCE: f32 = 0.7;
/// The largest id that survives a PLY import.
pub const LAST_ID: u32 = (1 << 24) - 1;
/// The geometric standard deviation of the diameters of embers and clods.
const EMBER_SPREAD: f32 = 1.7;
/// Limit on rejection sampling for a point of a cloud that is outside all solids.
const MOST_TRIES: usize = 1000;

/// In kilograms. Gravity would pull down the throw of a heavier pot, so past this it keeps its shape
/// by Froude's scaling.
const HEAVY: f64 = 10.0;
/// In seconds, and in metres: the lift and the clumps of a pot that is not heavy.
const LIFT_SECONDS: f64 = 0.02;
const CLUMP_SIZE: f64 = 0.01;
/// In m/s. A lift whose gas would leave the pot faster lasts longer.
const LIFT_VENT_SPEED: f64 = 150.0;
/// The volume that the lift's heat adds to the air, in m³/kg.
const LIFT_VOLUME: f64 = 8.5;

/// The size of a pot's throw, over that of the heaviest that needs no scaling.
fn length_scale(pot: &Pot) -> f64 {
    libm::cbrt(pot.powder_mass / HEAVY).max(1.0)
}

pub fn clump_size(pot: &Pot) -> f32 {
    (CLUMP_SIZE * length_scale(pot)) as f32
}

/// How long the lift charge gives off gas.
pub fn lift_seconds(pot: &Pot) -> f64 {
    let radius = (pot.diameter / 2.0).max(libm::cbrt(heap_volume(pot)));
    let flow = LIFT_VENT_SPEED * std::f64::consts::TAU * radius * radius;
    (LIFT_SECONDS * length_scale(pot).sqrt())
        .max(LIFT_VOLUME * pot.lift_ratio * pot.powder_mass / flow)
}

/// The speed of the fastest powder in m/s, apart from the pot's own velocity.
pub fn top_speed(pot: &Pot) -> f32 {
    if pot.kind == PotKind::Cloud {
        0.0
    } else {
        (2.0 * THROW_EFFICIENCY * LIFT_ENERGY * (pot.lift_ratio * length_scale(pot)) as f32).sqrt()
    }
}

/// The distance between parcels in a heap.
pub fn spacing(pot: &Pot) -> f32 {
    libm::cbrt(heap_volume(pot) / f64::from(pot.particles.0)) as f32
}

fn heap_volume(pot: &Pot) -> f64 {
    pot.powder_mass / (pot.grain_density * PACKING)
}

/// The powder, the embers and the clods, each with the velocity that it will be thrown at.
pub fn parcels(pot: &Pot, random: &mut Random, setup: &GasSetup) -> Vec<Parcel> {
    let throw = Throw::new(pot, random, setup);
    let (grains, embers) = (pot.particles.0, if throw.ignites { pot.embers.0 } else { 0 });
    // Embers count down from the last id, so that they are the same at any number of particles.
    let ids = |index: u32| match index.checked_sub(grains) {
        None => index,
        Some(ember) if ember < embers => LAST_ID - ember,
        Some(other) => FIRST_EMBER_ID + other - embers,
    };
    let mut parcels = par::map((grains + embers + pot.clods.0) as usize, |index| {
        throw.parcel(ids(index as u32), index >= grains as usize)
    });
    let carriers = parcels.iter().filter(|parcel| parcel.lift > 0.0).count();
    let each = (pot.powder_mass * pot.lift_ratio / carriers.max(1) as f64) as f32;
    parcels.iter_mut().for_each(|parcel| parcel.lift *= each);
    parcels
}

struct Throw<'a> {
    pot: &'a Pot,
    key: u64,
    setup: &'a GasSetup,
    ignites: bool,
    /// See [`SLOWEST`].
    slowest: f32,
    /// Across the pot, and along it.
    axes: [Vec3; 3],
    /// Each strand's direction in those axes, as long as its share of the reach.
    strands: Vec<Vec3>,
}

impl<'a> Throw<'a> {
    fn new(pot: &'a Pot, random: &mut Random, setup: &'a GasSetup) -> Self {
        let along = (pot.direction / pot.direction.abs().max_element()).normalize().as_vec3();
        let (first, second) = along.any_orthonormal_pair();
        let strands = strands(random, pot.spread());
        let ignites = pot.is_lit()
            && pot.lift_ratio > 0.0
            && pot.ignition_temperature < LIFT_TEMPERATURE.into();
        let needed = (setup.air.gravity * pot.reach() / (2.0 * MOST_DROP)).sqrt() as f32;
        let slowest = (needed / top_speed(pot).max(1e-9)).clamp(SLOWEST[0], SLOWEST[1]);
        Self {
            pot,
            key: random.bits(),
            setup,
            ignites,
            slowest,
            axes: [first, second, along],
            strands,
        }
    }

    /// An ember or a clod is a `lump`.
    fn parcel(&self, id: u32, lump: bool) -> Parcel {
        let (pot, random) = (self.pot, &mut Random::keyed(&[self.key, id.into()]));
        let mass = (pot.powder_mass / f64::from(pot.particles.0)) as f32;
        let size = libm::powf(pot.grain_spread as f32, normal(random).clamp(-2.5, 2.5));
        let mut parcel = Parcel {
            position: pot.position.as_vec3(),
            velocity: pot.velocity.as_vec3(),
            diameter: pot.grain_size as f32 * size,
            mass,
            residue: ASH * mass,
            temperature: self.setup.air.temperature as f32,
            loose_at: 0.0,
            lift: 1.0,
            ignition_progress: if self.ignites && random.unit() < lit_share(pot) {
                1.0
            } else {
                random.unit()
            },
            loading: 0.0,
            packing: 1.0,
            id,
        };
        match &pot.shape {
            Some(shape) if !lump => {
                let mut within_box = || {
                    DVec3::from([(); 3].map(|()| 2.0 * f64::from(random.unit()) - 1.0))
                        * shape.half_size()
                        + shape.centre()
                };
                let offset = std::iter::repeat_with(&mut within_box)
                    .take(MOST_TRIES)
                    .find(|&offset| shape.contains(offset) && self.is_air(pot.position + offset))
                    .unwrap_or_default();
                parcel.position = (pot.position + offset).as_vec3();
                let lit = self.ignites && offset.length() < pot.diameter / 2.0;
                (parcel.ignition_progress, parcel.lift) =
                    if lit { (1.0, 1.0) } else { (random.unit(), 0.0) };
            }
            _ => self.launch(&mut parcel, random, lump),
        }
        if lump {
            let median = if parcel.is_clod() { pot.clod_size } else { pot.ember_size };
            parcel.diameter =
                median as f32 * libm::powf(EMBER_SPREAD, normal(random).clamp(-2.5, 2.0));
            parcel.mass = ember::SOLIDITY * sphere_mass(parcel.diameter, pot.grain_density as f32);
            if !parcel.is_clod() {
                parcel.temperature = LIFT_TEMPERATURE * (1.0 - 0.25 * random.unit());
            }
            (parcel.residue, parcel.loose_at, parcel.lift, parcel.ignition_progress) =
                (parcel.mass, 0.0, 0.0, 0.0);
        }
        parcel
    }

    fn is_air(&self, point: DVec3) -> bool {
        let setup = self.setup;
        let in_bounds =
            setup.gas.bounds.is_none_or(|bounds| point.clamp(bounds.min, bounds.max) == point);
        in_bounds
            && (!setup.ground || point.z >= 0.0)
            && !setup.is_in_collider(point, self.pot.fire_at)
    }

    fn launch(&self, parcel: &mut Parcel, random: &mut Random, lump: bool) {
        let pot = self.pot;
        let half_angle = (pot.spread() as f32 / 2.0).to_radians();
        let (mut aim, mut pace) = (in_cone(random, pot.spread()) * 0.85, random.unit());
        if !lump && random.unit() < pot.unevenness as f32 {
            let strand = random.bits() as usize % self.strands.len();
            aim = scattered(random, self.strands[strand], STRAND_WIDTH * half_angle.min(1.0));
            // A strand is alight as a whole, or waits for the flame to run up it.
            let mut shared = Random::keyed(&[self.key, u64::MAX, strand as u64]);
            let is_lit = self.ignites && shared.unit() < lit_share(pot);
            pace += STRAND_COHERENCE * (shared.unit() - pace);
            parcel.ignition_progress = if is_lit { 1.0 } else { random.unit() };
        }
        // A cube root fills the cone evenly.
        let share = libm::cbrtf(random.unit());
        let speed = top_speed(pot)
            * if lump {
                0.1 + 0.9 * random.unit()
            } else {
                self.slowest + (1.0 - self.slowest) * pace
            };
        let turned =
            |local: Vec3| self.axes[0] * local.x + self.axes[1] * local.y + self.axes[2] * local.z;
        parcel.velocity += turned(aim) * speed;
        if speed > 0.0 {
            parcel.loose_at = pot.reach() as f32 * share / speed;
        }

        let volume = heap_volume(pot) as f32;
        let outwards = aim.normalize_or_zero();
        parcel.position += turned(if pot.kind == PotKind::Pot {
            // What lies at the rim leaves at the edge of the cone, and what lies on top flies furthest.
            let radius = (pot.diameter as f32 / 2.0).max(libm::cbrtf(volume / (PI * DEEPEST)));
            let tilt =
                ((1.0 - outwards.z) / (1.0 - libm::cosf(half_angle)).max(1e-6)).clamp(0.0, 1.0);
            let across = outwards.truncate().normalize_or_zero() * radius * tilt.sqrt();
            across.extend(volume / (PI * radius * radius) * share * share * share)
        } else {
            outwards * libm::cbrtf(0.75 / PI * volume) * share
        });
    }
}

/// The share of the clumps that the lift sets alight.
fn lit_share(pot: &Pot) -> f32 {
    -libm::expm1f(-pot.lift_ratio as f32 / LIGHTING_RATIO)
}

/// A layer that is thrown breaks into lobes, those into jets, and those into strands.
fn strands(random: &mut Random, degrees: f64) -> Vec<Vec3> {
    let (half_angle, cap) =
        ((degrees as f32 / 2.0).to_radians(), 1.0 - libm::cos((degrees / 2.0).to_radians()) as f32);
    let (count, turn) =
        ((LOBES[0] + (LOBES[1] - LOBES[0]) * cap / 2.0) as usize, TAU * random.unit());
    // A Fibonacci spiral, so that no side of the cone is left empty.
    let mut aims: Vec<Vec3> = (0..count)
        .map(|lobe| {
            let z = 1.0 - cap * (lobe as f32 + random.unit()) / count as f32;
            let (sine, cosine) = libm::sincosf(turn + 2.4 * lobe as f32 + 0.6 * random.unit());
            let across = (1.0 - z * z).max(0.0).sqrt();
            Vec3::new(across * cosine, across * sine, z)
                * (LOBE_LENGTHS[1] - (LOBE_LENGTHS[1] - LOBE_LENGTHS[0]) * random.unit())
        })
        .collect();
    for (children, scatter) in BREAKUP {
        let parents = aims.iter().flat_map(|&aim| std::iter::repeat_n(aim, children));
        aims = parents.map(|aim| scattered(random, aim, scatter * half_angle.min(1.0))).collect();
    }
    aims
}

/// A vector changed at random, by a standard deviation of this share of its length along each axis.
fn scattered(random: &mut Random, aim: Vec3, share: f32) -> Vec3 {
    aim + Vec3::from([(); 3].map(|()| normal(random))) * (share * aim.length())
}

/// A direction uniform in solid angle about z, within a cone of this full angle.
fn in_cone(random: &mut Random, degrees: f64) -> Vec3 {
    let z = 1.0 - random.unit() * (1.0 - libm::cos((degrees / 2.0).to_radians()) as f32);
    let (sine, cosine) = libm::sincosf(TAU * random.unit());
    let across = (1.0 - z * z).max(0.0).sqrt();
    Vec3::new(across * cosine, across * sine, z)
}

/// A standard normal deviate, by the Box-Muller transform.
fn normal(random: &mut Random) -> f32 {
    (-2.0 * libm::logf(1.0 - random.unit())).sqrt() * libm::cosf(TAU * random.unit())
}
