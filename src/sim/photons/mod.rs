//! Light in flight: the photons of the bursts, from frame to frame.

pub(super) mod cases;
mod export;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use glam::Vec3;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::frame::{COLOUR, COLOURED, Frame, Grid, Surface, liquid_surface};
use crate::geom::{MeshTree, Morph};
use crate::math::random::Random;
use crate::render::Volume;
use crate::render::flight::{Flight, Observer, Photon, Set, Targets, Trajectory};
use crate::scene::burst::{Burst, BurstSetup};
use crate::sim::checkpoint::checkpoint;

/// Photons that one job takes.
const BATCH: usize = 1024;
/// Corners that all the written paths of a burst may have.
const MOST_CORNERS: usize = 1 << 24;

checkpoint!(Photon: position, direction, tint, id, bounces, travelled, leg, relative_speed,
    within, dispersed);

/// What happened to some photons in one frame.
#[derive(Default)]
struct Tally {
    metres: f64,
    bounces: u64,
    /// Photon ids, and the points where they bounced.
    corners: Vec<(u32, Vec3)>,
    /// Photons with ids below this have their corners kept.
    traced: u32,
}

checkpoint!(Tally: metres, bounces; skip corners, traced);

impl Observer for Tally {
    #[inline]
    fn leg(&mut self, _: usize, _: &Photon, _: &Trajectory, metres: f64) {
        self.metres += metres;
    }

    #[inline]
    fn scattered(&mut self, _: usize, photon: &Photon, _: bool) -> bool {
        if photon.id < self.traced {
            self.corners.push((photon.id, photon.position.as_vec3()));
        }
        self.bounces += 1;
        true
    }
}

/// All the bursts of a scene.
pub struct Bursts {
    setup: Arc<BurstSetup>,
    time: f64,
    bursts: Vec<Photons>,
    /// The surfaces of the solids and the balloons through the frame, by name.
    morphs: Vec<(String, Morph)>,
}

checkpoint!(Bursts: time; fixed bursts; skip setup, morphs);

impl Bursts {
    pub fn new(setup: &BurstSetup, start: f64) -> Self {
        let bursts =
            setup.bursts.iter().map(|(name, burst)| Photons::new(name, burst, setup.seed, start));
        let bursts: Vec<Photons> = bursts.collect();
        let time = bursts.iter().map(|burst| burst.start).fold(start, f64::min);
        Self { setup: Arc::new(setup.clone()), time, bursts, morphs: Vec::new() }
    }

    /// Says where the solids and the balloons are at the end of the coming frame.
    pub fn move_meshes(&mut self, surfaces: Vec<Surface>) {
        let mut earlier = std::mem::take(&mut self.morphs).into_iter();
        let morph = |Surface { name, mesh, .. }| match earlier.next() {
            Some((_, morph)) => (name, morph.then(mesh)),
            None => (name, Morph::still(mesh)),
        };
        self.morphs = surfaces.into_iter().map(morph).collect();
    }

    /// `state` has the gas, the clods and the liquids at `time`, and `volumes` the densities of each
    /// `[volume.NAME]`. They stand still through the frame.
    pub fn advance_to(&mut self, time: f64, state: Frame, volumes: &[Vec<Grid>]) -> Result<()> {
        let (setup, span) = (&*self.setup, [self.time, time]);
        let grid = |name: &str| state.gas.iter().find(|grid| grid.name == name);
        let gas = setup.gas.iter().flat_map(|[smoke, dust]| {
            let colours = grid(COLOUR).zip(grid(COLOURED)).map(Into::into);
            let smoke =
                grid("density").map(|it| Volume { colours, ..Volume::new(it, None, smoke) });
            smoke.into_iter().chain(grid("dust").map(|grid| Volume::new(grid, None, dust)))
        });
        let files = volumes.iter().zip(setup.volumes.values()).flat_map(|(grids, volume)| {
            let placement = volume.import.placement(time);
            grids.iter().map(move |it| Volume { placement, ..Volume::new(it, None, &volume.look) })
        });
        let liquids = state.points.iter().map(|points| {
            let look = &setup.liquids[&points.name];
            (liquid_surface(points, &look.walls(time)).mesh, &look.material)
        });
        let clods = state.surfaces.into_iter().map(|it| (it.mesh, &setup.materials[&it.name]));
        let meshes = clods.chain(liquids).filter(|(mesh, _)| !mesh.triangles.is_empty());
        let meshes: Vec<_> =
            meshes.map(|(mesh, material)| (Arc::new(MeshTree::new(mesh)), material)).collect();
        let morphs: Vec<_> =
            self.morphs.iter().map(|(name, morph)| (morph, &setup.materials[name])).collect();
        let (things, volumes) =
            ((setup.ground.as_ref(), &setup.objects[..]), Vec::from_iter(gas.chain(files)));
        let set = Set::new(span, things, &morphs, &meshes, &volumes)?;
        let targets =
            set.targets(setup.bursts.values().map(|burst| burst.speed).fold(0.0, f64::max));
        let remeshed = (!setup.liquids.is_empty()).then_some(setup.objects.len() + morphs.len());
        self.time = time;
        self.bursts.iter_mut().try_for_each(|burst| burst.advance(&targets, remeshed))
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

    /// Flies every photon to the end of the span that `targets` were placed for. Those from the
    /// number `remeshed` on have jumped since the last, so a photon may have changed sides.
    fn advance(&mut self, targets: &Targets, remeshed: Option<usize>) -> Result<()> {
        let ([from, to], burst) = (targets.span, self.settings.clone());
        let flight = Flight { burst: &burst, key: self.key, targets };
        self.launch(to, &flight);
        let mut flying = std::mem::take(&mut self.flying);
        let tallies = flying.par_chunks_mut(BATCH).map(|photons| {
            for (photon, first) in photons.iter_mut().zip(remeshed.into_iter().cycle()) {
                if photon.within.is_none_or(|target| usize::from(target) >= first) {
                    flight.immerse(photon, first, from);
                }
            }
            let times: Vec<f64> =
                photons.iter().map(|it| from.max(self.departure(it.id))).collect();
            let mut tally = Tally { traced: burst.paths.0, ..Tally::default() };
            flight.fly(photons, &times, &mut tally).then_some(tally)
        });
        let tallies: Option<Vec<Tally>> = tallies.collect();
        let tallies = tallies.ok_or_else(|| {
            self.failure("a photon bounced too often in one frame", "speed, or time.speed")
        })?;
        flying.retain(|photon| photon.tint != Vec3::ZERO);
        (self.flying, self.last_frame) = (flying, Tally::default());
        for tally in tallies {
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

    fn launch(&mut self, until: f64, flight: &Flight) {
        let waiting = self.launched..self.settings.photons.0;
        let leaving = waiting.take_while(|&id| self.departure(id) < until).count() as u32;
        let ids = self.launched..self.launched + leaving;
        let mut flying = std::mem::take(&mut self.flying);
        flying.par_extend(ids.into_par_iter().map(|id| {
            let mut random = Random::keyed(&[self.key, id.into()]);
            flight.launch(id, self.departure(id), [random.unit(), random.unit()])
        }));
        let fresh = flying[flying.len() - leaving as usize..].iter();
        let traced = fresh.take_while(|photon| photon.id < self.settings.paths.0);
        self.paths.extend(traced.map(|photon| vec![photon.position.as_vec3()]));
        (self.flying, self.launched) = (flying, self.launched + leaving);
    }
}
