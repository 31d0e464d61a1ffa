//! The solvers, and the world that steps them.

pub mod balloon;
mod cases;
pub mod checkpoint;
mod dust;
pub mod estimate;
mod exchange;
mod force;
mod gas;
pub mod ledger;
pub mod liquid;
mod photons;
pub mod solid;
mod solid_liquid;
mod sph;
mod waves;

pub use cases::SYSTEMS;
pub use gas::{Emission, Feed};

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::error::Result;
use crate::frame::{Frame, Grid};
use crate::scene::body::Body;
use crate::scene::force::Force;
use crate::scene::simulation::Simulation;
use crate::scene::upres::Upres;
use balloon::Fleet;
use checkpoint::checkpoint;
use dust::Powder;
use force::Forces;
use gas::{Gas, Speck};
use liquid::{Plan, Pool};
use photons::Bursts;
use solid::Solids;
use solid_liquid::SolidLiquidSystem;

/// Everything that is simulated, on one clock.
pub struct World {
    time: f64,
    gas: Option<Gas>,
    powders: Vec<Powder>,
    bursts: Option<Bursts>,
    fleet: Option<Fleet>,
    /// The densities of each `[volume.NAME]` in the coming frame, for photons to scatter in.
    pub volumes: Vec<Vec<Grid>>,
    solid_liquid: SolidLiquidSystem,
    /// Those whose frames are read as they are needed.
    deforming: Vec<Body>,
    forces: BTreeMap<String, Force>,
    start: f64,
}

checkpoint!(World: time, solid_liquid; fixed gas, powders, bursts, fleet;
skip volumes, deforming, forces, start; then |world, archive| {
    if archive.is_loading() {
        world.show_bursts_the_meshes();
    }
});

impl World {
    /// `initial` holds the grids of `gas.initial`'s file.
    pub fn new(
        settings: &Simulation,
        start: f64,
        initial: &[Grid],
        solids: Solids,
    ) -> Result<Self> {
        let mut gas = settings.gas.as_ref().map(|gas| Gas::new(gas, start, initial)).transpose()?;
        let mut powders = Vec::new();
        if let (Some(gas), Some(setup)) = (&mut gas, &settings.gas) {
            powders.extend(
                setup
                    .pots
                    .iter()
                    .map(|(name, pot)| Powder::new(name, pot, setup, start, &mut gas.ledger)),
            );
        }
        let plans = Plan::all(settings, start).into_iter();
        let pools = plans
            .map(|plan| Pool::new(plan.around(solids.still()), settings.air.temperature))
            .collect();
        let bursts = settings.bursts.as_ref().map(|setup| Bursts::new(setup, start));
        let fleet = settings.balloons.as_ref().map(|setup| Fleet::new(setup, start));
        let mut world = Self {
            time: start,
            gas,
            powders,
            solid_liquid: SolidLiquidSystem { solids, pools },
            bursts,
            fleet,
            volumes: Vec::new(),
            forces: settings.forces.clone(),
            start,
            deforming: settings.deforming().cloned().collect(),
        };
        world.show_bursts_the_meshes();
        Ok(world)
    }

    /// Those that keep their vertices, so that photons can meet them in motion.
    fn show_bursts_the_meshes(&mut self) {
        let Some(bursts) = &mut self.bursts else { return };
        let mut frame = Frame::default();
        self.solid_liquid.solids.export(&mut frame);
        self.fleet.iter().for_each(|fleet| fleet.export(&mut frame, 0.0));
        bursts.move_meshes(frame.surfaces);
    }

    /// The rest of what photons meet.
    fn met_by_photons(&self) -> Frame {
        let mut frame = self.gas.as_ref().map(|gas| self.gas_frame(gas, 0.0)).unwrap_or_default();
        frame.surfaces.extend(self.powders.iter().filter_map(Powder::clods));
        self.solid_liquid.pools.iter().for_each(|pool| pool.export(&mut frame));
        frame
    }

    /// The gas's grids, with the powder in its `dust`.
    fn gas_frame(&self, gas: &Gas, frame_seconds: f64) -> Frame {
        let mut frame = gas.frame(frame_seconds);
        frame.stats.extend(gas.probes(&frame.gas, self.time));
        let trails: Vec<Speck> = self.powders.iter().flat_map(Powder::trails).collect();
        for dust in frame.gas.iter_mut().filter(|grid| grid.name == "dust") {
            *dust = gas.with_specks(std::mem::replace(dust, Grid::empty(1)), &trails, 1);
            dust.describe("1/m");
        }
        frame
    }

    /// What to tell a user who continues from a checkpoint of this format.
    pub fn migration_note(&self, format: u32) -> Option<&'static str> {
        (format < 2 && (self.gas.is_some() || self.fleet.is_some())).then_some(
            "the physics of gas and fire has changed since that checkpoint was saved, so later frames move and burn differently\n  help: --force simulates the whole shot anew",
        )
    }

    /// Gives a source that has `from` its files.
    pub fn feed(&mut self, source: &str, feed: Feed) {
        self.gas.iter_mut().for_each(|gas| gas.feed(source, feed.clone()));
    }

    /// Says how many voxels of gas the memory holds.
    pub fn limit_memory(&mut self, voxels: f64) {
        self.gas.iter_mut().for_each(|gas| gas.affordable_voxels = voxels);
    }

    /// Makes the gas carry fine fields, of which the memory holds so many `voxels`.
    pub fn start_upres(&mut self, settings: &Upres, voxels: f64) {
        let Some(gas) = &mut self.gas else { return };
        let fine = gas.voxel_size() / f64::from(settings.factor.0);
        let shares = self.powders.iter().map(|powder| powder.grain_share(fine));
        gas.start_upres(settings, shares.fold(1.0, f32::min), voxels);
    }

    /// The gas's grids at the fine voxels, given those of [`Self::frame`].
    pub fn fine_grids(&mut self, coarse: Vec<Grid>) -> Vec<Grid> {
        let Some(gas) = &mut self.gas else { return coarse };
        let mut specks: Vec<Speck> = self.powders.iter().flat_map(Powder::trails).collect();
        for powder in &self.powders {
            specks.par_extend(powder.grains(self.time, gas.grain_share()));
        }
        gas.fine_grids(coarse, &specks)
    }

    /// The gas's active voxels, as a fraction of that limit.
    pub fn memory_share(&self) -> f64 {
        self.gas.as_ref().map_or(0.0, Gas::memory_share)
    }

    /// Steps to the time of the next frame.
    pub fn advance_to(&mut self, time: f64) -> Result<()> {
        let outcome = self.step_to(time);
        // A mesh that could not be read is the cause of anything else that went wrong.
        self.deforming.iter().try_for_each(Body::check).and(outcome)
    }

    fn step_to(&mut self, time: f64) -> Result<()> {
        let (interval, solid_liquid) = ([self.time, time], &mut self.solid_liquid);
        solid_liquid.solids.start_frame();
        match &mut self.gas {
            Some(gas) => gas.advance(&mut self.powders, solid_liquid, interval)?,
            None => drop(solid_liquid.advance(interval)?),
        }
        if solid_liquid.solids.is_empty() {
            solid_liquid
                .pools
                .iter_mut()
                .try_for_each(|pool| pool.advance(interval, &[]).map(drop))?;
        }
        self.fleet.iter_mut().try_for_each(|fleet| fleet.advance_to(time))?;
        self.show_bursts_the_meshes();
        let state = self.bursts.as_ref().map(|_| self.met_by_photons());
        if let Some((bursts, state)) = self.bursts.as_mut().zip(state) {
            bursts.advance_to(time, state, &self.volumes)?;
        }
        self.time = time;
        Ok(())
    }

    /// `frame_seconds` is the simulated time between frames.
    pub fn frame(&self, frame_seconds: f64) -> Frame {
        let mut frame = Frame::default();
        if let Some(gas) = &self.gas {
            frame = self.gas_frame(gas, frame_seconds);
            let [mut mass, mut heat] = gas.mass_and_heat();
            for powder in &self.powders {
                frame.points.push(powder.points());
                frame.surfaces.extend(powder.clods());
                frame.stats.extend(powder.stats());
                (mass, heat) = (mass + powder.mass(), heat + powder.heat());
            }
            frame.stats.extend(
                gas.ledger.stats(mass, heat).map(|(name, value)| (format!("ledger.{name}"), value)),
            );
        }
        self.solid_liquid.pools.iter().for_each(|pool| pool.export(&mut frame));
        self.solid_liquid.solids.export(&mut frame);
        self.bursts.iter().for_each(|bursts| bursts.export(&mut frame));
        self.fleet.iter().for_each(|fleet| fleet.export(&mut frame, frame_seconds));
        for (number, name) in self.forces.keys().enumerate() {
            let joules: f64 = self.felt_forces().map(|forces| forces.work(number)).sum();
            frame.stats.push((format!("force.{name}.work"), joules + 0.0));
        }
        frame
    }

    /// The forces as the gas, each powder and each pool have felt them.
    fn felt_forces(&self) -> impl Iterator<Item = &Forces> {
        (self.gas.iter().map(|gas| &gas.forces))
            .chain(self.powders.iter().map(|powder| &powder.forces))
            .chain(self.solid_liquid.pools.iter().map(|pool| &pool.forces))
    }

    /// A few lines on each flight.
    pub fn summaries(&self) -> impl Iterator<Item = String> {
        self.fleet.iter().flat_map(Fleet::summaries)
    }

    /// Warnings to report at the end of the shot.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let pots = self.powders.iter().filter_map(|powder| powder.warning(self.time));
        let idle = self.forces.iter().enumerate().filter(|&(number, (_, force))| {
            force.running([self.start, self.time]).is_some()
                && !self.felt_forces().any(|forces| forces.has_reached(number))
        });
        let idle = idle.map(|(_, (name, _))| {
            format!("force.{name} met no smoke, powder or liquid\n  help: check its position, from which its shape, vortex and curve count, and the time for which it is on")
        });
        self.gas
            .iter()
            .flat_map(Gas::warnings)
            .chain(idle)
            .chain(pots)
            .chain(self.solid_liquid.solids.warning())
    }
}
