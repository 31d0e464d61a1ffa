//! Powder as parcels of grains that the gas drags, heats and burns (after Feldman, O'Brien and
//! Arikan 2003). SPH gives their density, and pushes them apart only where they are packed.

pub(super) mod cases;
mod clod;
mod ember;
mod parcel;
#[cfg(test)]
mod tests;
mod throw;

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::checkpoint::checkpoint;
use super::force::Forces;
use super::gas::{Coupling, Speck};
use super::ledger::Ledger;
use super::solid::{SurfaceImpulse, SweptSurface};
use super::sph::{self, Colliders};
use crate::frame::{FIRST_EMBER_ID, Points};
use crate::math::random::Random;
use crate::par;
use crate::scene::fire::{CREAMER, Pot};
use crate::scene::force::Target;
use crate::scene::simulation::GasSetup;
use ember::Puff;
use parcel::{BURNING_CONSTANT, Conditions, Parcel};
pub use throw::top_speed as throw_speed;

/// Soot-equivalent mass over a lift charge's mass. Half of the charge becomes smoke, but a pale
/// one.
const LIFT_SMOKE: f32 = 0.1;
/// The lift's gas outruns the fastest powder by this factor.
const LIFT_LEAD: f32 = 2.0;
/// In m/s: how fast a flame crosses a voxel of dust, which the grid cannot resolve. Our estimate
/// for a stirred cloud.
const FLAME_SPEED: f32 = 1.5;
/// In m/s. Powder that is lit all at once burns no faster than this over its width. Past that the
/// gas would swell near the speed of sound, which the solver lacks.
const SWELLING_SPEED: f32 = 120.0;
const FRICTION: f32 = 0.6;
/// In metres: how near a puff of smoke comes to a surface.
const PUFF_RADIUS: f32 = 5e-3;
/// The greatest share of the powder that the up-res draws as grains. The rest is fog.
const MOST_GRAINS: f32 = 0.5;
/// A lit pot that burns less than this fraction of its powder has failed to ignite.
const DUD_SHARE: f64 = 0.15;

/// The powder of one `[pot.NAME]`.
pub struct Powder {
    name: String,
    settings: Pot,
    parcels: Vec<Parcel>,
    /// The smoke and dust that its embers and clods have left.
    trails: Vec<Puff>,
    /// When it is thrown: `fire_at`, or the start of the shot if that is later.
    thrown_at: f64,
    /// Whether the powder has been thrown.
    flying: bool,
    /// Whether any parcel may be at packing density. A dilute cloud is checked again only once a
    /// frame.
    crowded: bool,
    pub forces: Forces,
    first_mass: f64,
    air_temperature: f32,
}

checkpoint!(Powder: flying, crowded, forces; fixed parcels; since 2: trails;
    skip name, settings, thrown_at, first_mass, air_temperature);

impl Powder {
    pub fn new(name: &str, pot: &Pot, setup: &GasSetup, start: f64, ledger: &mut Ledger) -> Self {
        let air_temperature = setup.air.temperature as f32;
        let parcels =
            throw::parcels(pot, &mut Random::named(setup.seed, &format!("pot.{name}")), setup);
        let mut powder = Self {
            name: name.into(),
            settings: pot.clone(),
            parcels,
            trails: Vec::new(),
            thrown_at: pot.fire_at.max(start),
            flying: false,
            crowded: true,
            forces: Forces::new(&setup.forces, setup.gas.voxel_size),
            first_mass: 0.0,
            air_temperature,
        };
        powder.first_mass = powder.mass();
        ledger.mass_in += powder.first_mass;
        ledger.add_heat(powder.heat());
        powder
    }

    pub fn mass(&self) -> f64 {
        self.total(|parcel| parcel.mass)
    }

    /// Sensible heat above the air's temperature, in joules.
    pub fn heat(&self) -> f64 {
        self.total(|parcel| parcel.heat(self.air_temperature))
    }

    fn total(&self, of: impl Fn(&Parcel) -> f32 + Sync) -> f64 {
        par::sum(
            self.parcels
                .par_chunks(4096)
                .map(|chunk| chunk.iter().map(|parcel| f64::from(of(parcel))).sum()),
        )
    }

    /// The parcels that the gas must keep up with until `time`. Ash and embers do without it.
    fn fuelled(&self, time: f64) -> impl ParallelIterator<Item = &Parcel> {
        let moving = if time > self.thrown_at { &self.parcels[..] } else { &[] };
        moving.par_iter().filter(|parcel| parcel.has_fuel())
    }

    /// The largest component of velocity that it may give the gas before `time`.
    pub fn speed(&self, time: f64) -> f32 {
        par::peak(self.fuelled(time).map(|parcel| parcel.velocity.abs().max_element()))
    }

    /// When it is to be lit, if that is still to come.
    pub fn ignition(&self) -> Option<f64> {
        (self.settings.is_lit() && !self.flying).then_some(self.thrown_at)
    }

    /// Of the powder that is lit at the start, in metres.
    fn lit_width(&self) -> f32 {
        let cloud = self.settings.shape.as_ref().map(|shape| 2.0 * shape.half_size().max_element());
        self.settings.diameter.min(cloud.unwrap_or(f64::INFINITY)) as f32
    }

    /// A bounding box of each parcel's path through an interval, at its present velocity.
    pub fn swept_bounds(&self, [from, to]: [f64; 2]) -> impl ParallelIterator<Item = [Vec3; 2]> {
        // A cloud that is lit all at once needs room for its pressure from the first step.
        let is_waiting = self.settings.shape.is_some() && !self.flying;
        let flash = if is_waiting { self.lit_width() } else { 0.0 };
        let flight = (to - from.max(self.thrown_at)) as f32;
        self.fuelled(to).map(move |parcel| {
            let (start, end) = (parcel.position, parcel.position + parcel.velocity * flight);
            let room = if parcel.is_lit() { flash } else { 0.0 };
            [start.min(end) - room, start.max(end) + room]
        })
    }

    /// Where the parcels are, if they have been thrown by `time`.
    pub fn positions(&self, time: f64) -> Option<Vec<Vec3>> {
        (time > self.thrown_at)
            .then(|| self.parcels.par_iter().map(|parcel| parcel.position).collect())
    }

    /// One substep of coupling with the gas, and of motion. `before` is [`Self::positions`].
    /// Returns the impulses on the solids.
    pub fn step(
        &mut self,
        mut gas: Coupling,
        before: Vec<Vec3>,
        setup: &GasSetup,
        solids: &[SweptSurface],
        [from, to]: [f64; 2],
    ) -> Vec<SurfaceImpulse> {
        self.flying = true;
        let (pot, from) = (&self.settings, from.max(self.thrown_at));
        let burning = setup.fire.as_ref().map_or(0.0, |fire| fire.burn_rate.integral(from, to));
        let now = Conditions {
            step: (to - from) as f32,
            age: (to - self.thrown_at) as f32,
            gravity: Vec3::NEG_Z * setup.air.gravity as f32,
            air_temperature: self.air_temperature,
            grain_density: pot.grain_density as f32,
            clump_size: throw::clump_size(pot),
            ignition_temperature: pot.ignition_temperature as f32,
            burn: BURNING_CONSTANT * burning as f32,
        };
        let for_embers = Conditions { grain_density: ember::SOLIDITY * now.grain_density, ..now };
        let grains = pot.particles.0;
        let is_ember = |parcel: &Parcel| parcel.id >= grains;
        let forced =
            self.forces.accelerate((Target::Powder, &self.parcels), [from, to], |parcel| {
                [parcel.position, parcel.velocity]
            });
        let conditions = |index: usize, parcel: &Parcel| {
            let own = if is_ember(parcel) { for_embers } else { now };
            Conditions { gravity: forced.added_to(own.gravity, index), ..own }
        };
        let lifted = |time: f64| ((time - self.thrown_at) / throw::lift_seconds(pot)).min(1.0);
        let lift_share = (lifted(to) - lifted(from)) as f32;
        let (carried, lift_speed) = (pot.velocity.as_vec3(), LIFT_LEAD * throw_speed(pot));
        // An unlit pot is thrown by cold gas.
        let fiery = f32::from(pot.is_lit());

        let progress_per_speed = (burning / setup.gas.voxel_size) as f32;
        let offers = self.parcels.par_iter_mut().enumerate().map(|(index, parcel)| {
            if !parcel.is_lit()
                && parcel.has_fuel()
                && gas.hottest_near(index) >= now.ignition_temperature
            {
                // Eddies wrinkle the front, and add their own speed to it (Damköhler 1940).
                parcel.ignition_progress +=
                    (FLAME_SPEED + gas.turbulence_at(index)) * progress_per_speed;
            }
            let air = gas.air_at(index);
            let (response, mut deposit) = parcel.offer(&air, &conditions(index, parcel));
            deposit.lift_mass = parcel.lift * lift_share * air.coupled.round();
            deposit.dragged_mass += deposit.lift_mass;
            deposit.momentum = (Vec3::from(deposit.momentum)
                + deposit.lift_mass
                    * (carried + lift_speed * (parcel.velocity - carried).normalize_or_zero()))
            .into();
            deposit.lift_smoke = deposit.lift_mass * fiery * LIFT_SMOKE;
            deposit.lift_heat = deposit.lift_mass * fiery * throw::LIFT_ENERGY;
            (response, deposit)
        });
        let (responses, deposits): (Vec<_>, Vec<_>) = offers.unzip();
        if lift_share > 0.0 {
            let ledger = gas.ledger();
            for deposit in &deposits {
                ledger.mass_in += f64::from(deposit.lift_mass);
                ledger.products += f64::from(deposit.lift_mass - deposit.lift_smoke);
                ledger.heat_in += f64::from(deposit.lift_heat);
            }
        }
        let grain_rate = 1.5 * BURNING_CONSTANT / (pot.grain_size * pot.grain_size) as f32;
        gas.deposit(&deposits, [grain_rate, SWELLING_SPEED / self.lit_width()]);

        let settling = self.parcels.par_iter_mut().zip(&responses).enumerate();
        let shed = par::sum(settling.map(|(index, (parcel, response))| {
            let (air, heat) = (gas.air_at(index), parcel.heat(now.air_temperature));
            let own = conditions(index, parcel);
            let falling = parcel.velocity + own.gravity * now.step;
            parcel.settle(response, &air, &own);
            if is_ember(parcel) {
                parcel.swerve(parcel.velocity - falling, now.age);
            }
            if air.coupled > 0.0 { 0.0 } else { f64::from(heat - parcel.heat(now.air_temperature)) }
        }));
        gas.ledger().heat_out += shed;

        if self.crowded {
            self.apply_granular_pressure(now.step);
        }
        let colliders = Colliders::new(&setup.colliders, setup.ground, [from, to]);
        let blows = self.parcels.par_iter_mut().zip(&before).filter_map(|(parcel, &before)| {
            if is_ember(parcel) {
                parcel.bounce(&colliders, before);
            }
            let (radius, Parcel { position, velocity, mass, .. }) = (parcel.diameter / 2.0, parcel);
            let blow = sph::stop_at_solids(solids, before, position, velocity, [radius, FRICTION]);
            colliders.collide(before, position, velocity, radius, FRICTION);
            gas.confine(position, velocity);
            blow.map(|blow| SurfaceImpulse { impulse: blow.impulse * f64::from(*mass), ..blow })
        });
        let blows = blows.collect();
        self.forces.book_particles(&forced, &self.parcels, |index, parcel| {
            (index, (parcel.mass * now.step * parcel.velocity).into())
        });
        self.extend_trails(&gas, &colliders, &before, now.step);
        blows
    }

    fn extend_trails(
        &mut self,
        gas: &Coupling,
        colliders: &Colliders,
        before: &[Vec3],
        seconds: f32,
    ) {
        self.trails.par_iter_mut().for_each_init(
            || (IVec3::MAX, None),
            |last, puff| {
                let (start, mut velocity) = (puff.position, gas.velocity_at(puff.position, last));
                puff.drift(velocity, seconds);
                colliders.collide(start, &mut puff.position, &mut velocity, PUFF_RADIUS, 0.0);
                gas.confine(&mut puff.position, &mut velocity);
            },
        );
        self.trails.retain(|puff| !puff.is_gone());
        let first = self.settings.particles.0.max(throw::LAST_ID + 1 - ember::MOST_TRAILS);
        let smoking = self.parcels.par_iter().zip(before).filter(|(parcel, _)| {
            parcel.id >= first
                || (parcel.is_clod() && parcel.id < FIRST_EMBER_ID + ember::MOST_TRAILS)
        });
        // One that has wrapped round a periodic axis has not flown that way.
        let flown = smoking.filter(|(ember, before)| {
            ember.position.distance(**before) <= (4.0 * ember.velocity.length() + 10.0) * seconds
        });
        self.trails
            .par_extend(flown.flat_map_iter(|(ember, &before)| ember.puffs(before, seconds)));
    }

    /// The smoke of its embers.
    pub fn trails(&self) -> impl Iterator<Item = Speck> {
        self.trails.iter().map(Puff::speck)
    }

    /// The most of its extinction that can be drawn as grains in voxels of this size, before single
    /// parcels would be opaque.
    pub fn grain_share(&self, voxel_size: f64) -> f32 {
        let pot = &self.settings;
        let mass = (pot.powder_mass / f64::from(pot.particles.0)) as f32;
        let typical = parcel::extinction(mass, pot.grain_size as f32, pot.grain_density as f32);
        ((voxel_size * voxel_size) as f32 / typical).min(MOST_GRAINS)
    }

    /// A share of the unburnt powder at `time`, parcel by parcel.
    pub fn grains(&self, time: f64, share: f32) -> impl ParallelIterator<Item = Speck> {
        let (pot, age) = (&self.settings, (time - self.thrown_at) as f32);
        let (clump, density) = (throw::clump_size(pot), pot.grain_density as f32);
        self.fuelled(time).map(move |parcel| {
            let size =
                if age >= parcel.loose_at { parcel.diameter } else { parcel.diameter.max(clump) };
            let extinction = share * parcel::extinction(parcel.mass, size, density);
            Speck { position: parcel.position, radius: 0.0, extinction }
        })
    }

    fn apply_granular_pressure(&mut self, step: f32) {
        let (mut positions, mut velocities): (Vec<_>, Vec<_>) =
            self.parcels.par_iter().map(|parcel| (parcel.position, parcel.velocity)).unzip();
        let packing = sph::apply_granular_pressure(
            &mut positions,
            &mut velocities,
            throw::spacing(&self.settings),
            step,
        );
        self.crowded = packing.iter().any(|&packing| packing > 1.0);
        (&mut self.parcels, positions, velocities, packing).into_par_iter().for_each(
            |(parcel, position, velocity, packing)| {
                (parcel.position, parcel.velocity, parcel.packing) = (position, velocity, packing);
            },
        );
    }

    /// Orders the parcels so that those in the same cells are near in memory.
    pub fn start_frame(&mut self, voxel_size: f32) {
        self.crowded = true;
        self.parcels.par_sort_by_cached_key(|parcel| {
            (parcel.position / (4.0 * voxel_size)).floor().as_ivec3().to_array()
        });
    }

    /// In the order of their ids. Before the throw they lie still and cold.
    pub fn points(&self) -> Points {
        let mut parcels: Vec<&Parcel> =
            self.parcels.iter().filter(|parcel| !parcel.is_clod()).collect();
        parcels.par_sort_unstable_by_key(|parcel| parcel.id);
        fn column<T: Send>(parcels: &[&Parcel], of: impl Fn(&Parcel) -> T + Sync) -> Vec<T> {
            parcels.par_iter().map(|parcel| of(parcel)).collect()
        }
        Points {
            edges: Vec::new(),
            name: self.name.clone(),
            position: column(&parcels, |parcel| parcel.position),
            velocity: column(
                &parcels,
                |parcel| if self.flying { parcel.velocity } else { Vec3::ZERO },
            ),
            radius: column(&parcels, |parcel| parcel.diameter / 2.0),
            temperature: column(&parcels, |parcel| {
                if self.flying { parcel.temperature } else { self.air_temperature }
            }),
            id: column(&parcels, |parcel| parcel.id),
            extra: vec![
                ("mass".into(), column(&parcels, |parcel| parcel.mass)),
                ("packing".into(), column(&parcels, |parcel| parcel.packing)),
            ],
        }
    }

    pub fn stats(&self) -> [(String, f64); 2] {
        let burnt = self.first_mass - self.mass();
        [("burnt_mass", burnt), ("heat", burnt * CREAMER.heat)]
            .map(|(quantity, value)| (format!("pot.{}.{quantity}", self.name), value))
    }

    /// What to tell the user of a lit pot that did not burn by `time`.
    pub fn warning(&self, time: f64) -> Option<String> {
        let share = (self.first_mass - self.mass()) / self.settings.powder_mass;
        let still_to_burn = self
            .parcels
            .iter()
            .any(|parcel| parcel.is_lit() && f64::from(parcel.loose_at) > time - self.thrown_at);
        (self.settings.is_lit() && self.flying && share < DUD_SHARE && !still_to_burn).then(|| {
            format!(
                "pot.{} failed to ignite: {:.1} % of its powder burnt\n  help: raise lift_ratio, lower grain_size or ignition_temperature, or make a cloud denser; lit = false makes plain dust",
                self.name,
                100.0 * share
            )
        })
    }
}
