//! Light in flight: photons that are followed through time, from one bounce to the next.

pub(super) mod cases;
mod export;
mod flight;
mod fog;
mod solids;
mod targets;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::frame::{Frame, Grid};
use crate::geom::{Mesh, Morph};
use crate::math::random::Random;
use crate::optics::Cone;
use crate::scene::burst::{Burst, BurstSetup};
use crate::sim::checkpoint::checkpoint;
use flight::Flight;
use fog::Fog;
use targets::Targets;

/// Photons that one job takes.
const BATCH: usize = 4096;
/// Corners that all the written paths of a burst may have.
const MOST_CORNERS: usize = 1 << 24;

#[derive(Clone, Copy, Default)]
struct Photon {
    /// In f64, as f32 would round one photon in ten million through a wall.
    position: DVec3,
    direction: Vec3,
    /// Its physical colour, whose brightest channel is 1. Black once it is absorbed.
    tint: Vec3,
    id: u32,
    bounces: u32,
    /// Metres flown in all, and since the last bounce.
    travelled: f32,
    leg: f32,
    /// Speed over the burst's speed: 1 / index of refraction in glass.
    relative_speed: f32,
    /// The number of the target that it is in, if that is glass.
    within: Option<u16>,
    /// Whether its tint is that of its one wavelength.
    dispersed: bool,
}

checkpoint!(Photon: position, direction, tint, id, bounces, travelled, leg, relative_speed,
    within, dispersed);

/// What happened to some photons in one frame.
#[derive(Default)]
struct Tally {
    metres: f64,
    bounces: u64,
    /// Photon ids, and the points where they bounced.
    corners: Vec<(u32, Vec3)>,
    /// Whether a photon hit the limit on bounces in a frame.
    overworked: bool,
}

checkpoint!(Tally: metres, bounces; skip corners, overworked);

/// All the bursts of a scene.
pub struct Bursts {
    setup: Arc<BurstSetup>,
    time: f64,
    bursts: Vec<Photons>,
    /// The surfaces of the finite-element solids, through the frame.
    solids: Vec<Morph>,
}

checkpoint!(Bursts: time; fixed bursts; skip setup, solids);

impl Bursts {
    pub fn new(setup: &BurstSetup, start: f64, solids: Vec<Mesh>) -> Self {
        let bursts =
            setup.bursts.iter().map(|(name, burst)| Photons::new(name, burst, setup.seed, start));
        let bursts: Vec<Photons> = bursts.collect();
        let time = bursts.iter().map(|burst| burst.start).fold(start, f64::min);
        let solids = solids.into_iter().map(Morph::still).collect();
        Self { setup: Arc::new(setup.clone()), time, bursts, solids }
    }

    /// Says where the solids are at the end of the coming frame.
    pub fn move_solids(&mut self, meshes: Vec<Mesh>) {
        self.solids.iter_mut().zip(meshes).for_each(|(solid, mesh)| *solid = solid.then(mesh));
    }

    /// `smoke` is the gas's density at `time`, and `volumes` has those of each `[volume.NAME]`.
    pub fn advance_through(
        &mut self,
        time: f64,
        smoke: Option<&Grid>,
        volumes: &[Vec<Grid>],
    ) -> Result<()> {
        let setup = self.setup.clone();
        let gas = smoke
            .zip(setup.smoke.as_ref())
            .map(|(grid, look)| Fog::new(grid, look, glam::DAffine3::IDENTITY, time));
        let files = volumes.iter().zip(setup.volumes.values());
        let files = files.flat_map(|(grids, volume)| {
            let placement = volume.import.placement(time);
            grids.iter().map(move |grid| Fog::new(grid, &volume.look, placement, time))
        });
        self.advance_to(time, &gas.into_iter().chain(files).collect::<Vec<Fog>>())
    }

    fn advance_to(&mut self, time: f64, fog: &[Fog]) -> Result<()> {
        let targets = Targets::new(&self.setup, &self.solids, [self.time, time]);
        self.time = time;
        self.bursts.iter_mut().try_for_each(|burst| burst.advance(&targets, fog))
    }

    pub fn export(&self, frame: &mut Frame) {
        self.bursts.iter().for_each(|burst| burst.export(frame));
    }
}

struct Photons {
    name: String,
    settings: Burst,
    key: u64,
    start: f64,
    /// The number of photons emitted so far.
    launched: u32,
    /// In the order of their ids.
    flying: Vec<Photon>,
    /// The corners so far of each path that is to be written.
    paths: Vec<Vec<Vec3>>,
    last_frame: Tally,
}

checkpoint!(Photons: launched, flying, paths, last_frame; skip name, settings, key, start);

impl Photons {
    fn new(name: &str, settings: &Burst, seed: u64, start: f64) -> Self {
        Self {
            name: name.into(),
            key: Random::named(seed, &format!("burst.{name}")).bits(),
            start: settings.start.unwrap_or(start),
            launched: 0,
            flying: Vec::new(),
            paths: Vec::new(),
            settings: settings.clone(),
            last_frame: Tally::default(),
        }
    }

    /// Flies every photon to the end of the span that `targets` were placed for.
    fn advance(&mut self, targets: &Targets, fog: &[Fog]) -> Result<()> {
        let [from, to] = targets.span;
        self.launch(to, targets);
        let mut flying = std::mem::take(&mut self.flying);
        let flight = Flight { burst: &self.settings, key: self.key, targets, fog };
        let tallies = flying.par_chunks_mut(BATCH).map(|photons| {
            let mut tally = Tally::default();
            for photon in photons {
                if !tally.overworked {
                    flight.fly(photon, from.max(self.departure(photon.id)), &mut tally);
                }
            }
            tally
        });
        let tallies: Vec<Tally> = tallies.collect();
        flying.retain(|photon| photon.tint != Vec3::ZERO);
        (self.flying, self.last_frame) = (flying, Tally::default());
        for tally in tallies {
            if tally.overworked {
                return Err(
                    self.failure("a photon bounced too often in one frame", "speed, or time.speed")
                );
            }
            self.last_frame.metres += tally.metres;
            self.last_frame.bounces += tally.bounces;
            tally.corners.into_iter().for_each(|(id, corner)| self.paths[id as usize].push(corner));
        }
        if self.paths.iter().map(|path| path.len() + 1).sum::<usize>() > MOST_CORNERS {
            return Err(
                self.failure(&format!("the paths have over {MOST_CORNERS} corners"), "paths")
            );
        }
        Ok(())
    }

    fn failure(&self, problem: &str, key: &str) -> Error {
        Error::failure(format!("burst.{0}: {problem}\n  help: lower burst.{0}.{key}", self.name))
    }

    fn departure(&self, id: u32) -> f64 {
        self.start + self.settings.duration * f64::from(id) / f64::from(self.settings.photons.0)
    }

    fn launch(&mut self, until: f64, targets: &Targets) {
        let waiting = self.launched..self.settings.photons.0;
        let leaving = waiting.take_while(|&id| self.departure(id) < until).count() as u32;
        let ids = self.launched..self.launched + leaving;
        let mut flying = std::mem::take(&mut self.flying);
        flying.par_extend(ids.into_par_iter().map(|id| self.photon(id, targets)));
        let fresh = flying[flying.len() - leaving as usize..].iter();
        let traced = fresh.take_while(|photon| photon.id < self.settings.paths.0);
        self.paths.extend(traced.map(|photon| vec![photon.position.as_vec3()]));
        (self.flying, self.launched) = (flying, self.launched + leaving);
    }

    fn photon(&self, id: u32, targets: &Targets) -> Photon {
        let (burst, time) = (&self.settings, self.departure(id));
        let mut random = Random::keyed(&[self.key, id.into()]);
        let axis = burst.direction.at(time).normalize_or(DVec3::X).as_vec3a();
        let cone = Cone::new(axis, burst.spread.to_radians());
        let position = burst.position.at(time);
        let glass = targets.glass_around(position, time);
        Photon {
            position,
            direction: cone.sample([random.unit(), random.unit()]).normalize().into(),
            tint: (burst.colour.0 / burst.colour.0.max_element().max(f64::MIN_POSITIVE)).as_vec3(),
            id,
            bounces: 0,
            travelled: 0.0,
            leg: 0.0,
            relative_speed: glass.map_or(1.0, |(_, index)| 1.0 / index),
            within: glass.map(|(target, _)| target),
            dispersed: false,
        }
    }
}
