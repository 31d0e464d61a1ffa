//! The wind as the set shapes it, which is what blows where the gas has no blocks.
//!
//! It is the flow of clear air on coarse grids, nested round the sources, each three times as
//! coarse and as wide as the last. The nesting is one-way: a grid takes its inflow and its
//! acceleration from the next coarser one, and the gas takes them from the finest that covers it.

mod extend;
mod sample;

use std::sync::Arc;

use glam::DVec3;
use rayon::prelude::*;

use super::Gas;
use super::activation::Extrema;
use super::collider::Collider;
use super::domain::Domain;
use super::obstacles::Obstacles;
use crate::error::Result;
use crate::geom::Shape;
use crate::grid::{Block, Field};
use crate::math::track::Track;
use crate::scene::simulation::GasSetup;
use crate::sim::checkpoint::checkpoint;
use crate::simd::wide;

/// Of one level's voxels to those of the next finer.
const RATIO: f64 = 3.0;
/// How far a level reaches from a source, in its voxels.
const HALF_WIDTH: f64 = 20.0;
/// The largest radius of a source that a level serves, in its voxels.
const FOCUS: f64 = 10.0;
const MOST_LEVELS: usize = 8;
/// How far an object shelters, and how much room the flow round it needs, in its own radii.
const WAKE: f64 = 40.0;
const CLEARANCE: f64 = 3.0;
const CFL: f64 = 2.5;

/// Something that makes smoke, round which the wind must be known.
#[derive(Clone)]
pub struct Focus {
    pub position: Track<DVec3>,
    pub radius: f64,
    /// Its half size across its length, which any room round it exceeds.
    pub half_width: f64,
}

/// One level, which holds the coarser ones as its own gas's ambient flow.
pub struct Ambient {
    gas: Gas,
    foci: Vec<Focus>,
    /// Of its last step, or `None` before the first.
    interval: Option<[f64; 2]>,
    /// The velocity at each end of that step, and the acceleration by pressure in it. All are
    /// extended into the objects.
    before: [Field; 3],
    after: [Field; 3],
    acceleration: [Field; 3],
}

// A frame ends with a step of every level, so nothing earlier is asked for after a checkpoint.
checkpoint!(Ambient: gas, interval, after; skip foci, before, acceleration);

impl Ambient {
    /// `None` if the wind meets nothing and no room moves. `others` are the foci beside the sources
    /// and pots.
    pub fn new(settings: &GasSetup, domain: &Domain, others: Option<Focus>) -> Option<Box<Self>> {
        let carries_air = settings.colliders.iter().any(|body| {
            (body.hollow || matches!(body.shape, Shape::Mesh(_)) && !body.is_solid())
                && body.path(DVec3::ZERO).values().count() > 1
        });
        let is_needed = settings.has_wind_on_objects() || carries_air;
        if !is_needed || !settings.gas.periodic.is_empty() {
            return None;
        }
        let sources = settings.sources.values().map(|source| {
            let body = &source.body;
            Focus {
                position: body.path(body.shape.centre()),
                radius: body.shape.half_size().max_element(),
                half_width: body.shape.width() / 2.0,
            }
        });
        let pots = settings.pots.values().map(|pot| {
            let radius = pot.shape.as_ref().map_or(pot.reach() / 2.0, |cloud| cloud.reach());
            Focus { position: pot.position.into(), radius, half_width: radius }
        });
        let foci: Vec<Focus> = sources.chain(pots).chain(others).collect();

        let mut reach = 0.0_f64;
        for (focus, body) in
            foci.iter().flat_map(|at| settings.colliders.iter().map(move |body| (at, body)))
        {
            let (radius, path) = (body.reach(), body.path(DVec3::ZERO));
            let is_still = path.values().count() + focus.position.values().count() == 2;
            for (place, source) in
                path.values().flat_map(|a| focus.position.values().map(move |b| (a, b)))
            {
                let distance = place.distance(*source);
                if distance < WAKE * (radius + focus.radius) || !is_still {
                    reach = reach
                        .max(distance.min(WAKE * radius) + CLEARANCE * (radius + focus.radius));
                }
            }
        }
        let wanted = foci.iter().map(|focus| (focus.half_width / 2.0).max(focus.radius / FOCUS));
        let mut sizes = vec![(2.0 * domain.voxel_size).max(wanted.fold(f64::INFINITY, f64::min))];
        while let Some(&size) =
            sizes.last().filter(|&size| HALF_WIDTH * size < reach && sizes.len() < MOST_LEVELS)
        {
            sizes.push(RATIO * size);
        }
        let levels = sizes.into_iter().rev().filter(|_| reach > 0.0);
        levels.fold(None, |coarser, voxel_size| {
            let fits = |focus: &&Focus| coarser.is_none() || focus.radius / FOCUS <= voxel_size;
            let foci = foci.iter().filter(fits).cloned().collect();
            let mut air = GasSetup {
                sources: Default::default(),
                pots: Default::default(),
                fire: None,
                forces: Default::default(),
                ..settings.clone()
            };
            (air.gas.voxel_size, air.gas.buoyancy) = (voxel_size, 1.0.into());
            let mut gas = Gas::empty(&air, domain.coarsened(voxel_size), 0.0);
            gas.colliders =
                air.colliders.iter().map(|body| Collider::coarse(body, voxel_size)).collect();
            gas.ambient = coarser;
            let [before, after, acceleration] = Default::default();
            Some(Box::new(Self { gas, foci, interval: None, before, after, acceleration }))
        })
    }

    /// Starts the wind, as the potential flow round the set. Returns whether it had not started.
    pub fn start(&mut self, time: f64) -> Result<bool> {
        if self.interval.is_some() {
            return Ok(false);
        }
        if let Some(coarser) = &mut self.gas.ambient {
            coarser.start(time)?;
        }
        self.gas.state.wind = self.gas.wind_at(time);
        self.follow_foci(time)?;
        let step = self.gas.domain.voxel_size / f64::from(self.gas.state.wind.length()).max(1e-3);
        // Objects have not begun to move: that takes a step.
        let obstacles = self.gas.obstacles(&[], [time, time]);
        self.project(&obstacles, step);
        self.after = self.extended(self.gas.state.velocity.clone(), &obstacles, time);
        self.interval = Some([time, time]);
        Ok(true)
    }

    /// Steps until it has passed `time`, and returns where its last step ends. Each step lies within
    /// the frame and within a step of the coarser level, so all levels have one acceleration in it.
    pub fn advance_past(&mut self, time: f64, frame_end: f64) -> Result<f64> {
        while let Some([_, from]) = self.interval.filter(|interval| interval[1] <= time) {
            let end = match &mut self.gas.ambient {
                Some(coarser) => coarser.advance_past(from, frame_end)?,
                None => frame_end,
            };
            let gas = &self.gas;
            let speed =
                f64::from(Extrema::of(&gas.state, 0.0).speed).max(gas.driving_speed([from, end]));
            let steps = ((end - from) * speed / (CFL * gas.domain.voxel_size)).ceil();
            let to = if steps > 1.0 { from + (end - from) / steps } else { end };
            self.step([from, to], frame_end)?;
        }
        Ok(self.interval.map_or(frame_end, |interval| interval[1]))
    }

    fn step(&mut self, interval @ [from, to]: [f64; 2], frame_end: f64) -> Result<()> {
        let old_blocks = self.gas.state.topology.clone();
        self.follow_foci(from)?;
        let obstacles = self.gas.obstacles(&[], interval);
        self.before = match Arc::ptr_eq(&old_blocks, &self.gas.state.topology) {
            true => std::mem::take(&mut self.after),
            false => self.extended(self.gas.state.velocity.clone(), &obstacles, from),
        };

        // The extended flow slips along objects, whose boundary layers are far thinner than a voxel.
        let gas = &mut self.gas;
        gas.state.velocity.clone_from(&self.before);
        let trajectories = gas.trace(interval);
        gas.advect_velocity(trajectories, &obstacles, from);
        let mut gain = gas.state.velocity.clone();
        gas.follow_wind(&obstacles, interval, frame_end)?;
        self.project(&obstacles, to - from);
        for (gain, velocity) in gain.iter_mut().zip(&self.gas.state.velocity) {
            gain.par_iter_mut().zip(velocity).for_each(|(gain, velocity)| {
                wide!(gain.update(|voxel, old| (velocity[voxel] - old) / (to - from) as f32));
            });
        }
        self.acceleration = self.extended(gain, &obstacles, to);
        self.after = self.extended(self.gas.state.velocity.clone(), &obstacles, to);
        (self.gas.last_obstacles, self.interval) = (Some(obstacles), Some(interval));
        Ok(())
    }

    fn project(&mut self, obstacles: &Obstacles, seconds: f64) {
        let gas = &mut self.gas;
        gas.state.content = vec![false; gas.state.topology.len()];
        let mut pressure = std::mem::take(&mut gas.state.pressure);
        if !pressure.is_empty() {
            gas.project(&mut pressure, obstacles, seconds);
        }
        gas.state.pressure = pressure;
        gas.state.dilation.fill(Block::ZERO);
    }

    /// Keeps a box of blocks round each focus that has an object in it.
    fn follow_foci(&mut self, time: f64) -> Result<()> {
        let (gas, reach) = (&self.gas, HALF_WIDTH * self.gas.domain.voxel_size);
        let boxes =
            self.foci.iter().map(|focus| [-reach, reach].map(|by| focus.position.at(time) + by));
        let crowded = boxes.filter(|[low, high]| {
            let mut bounds = gas.colliders.iter().map(|collider| collider.bounds(time));
            bounds.any(|[min, max]| min.cmplt(*high).all() && max.cmpgt(*low).all())
        });
        let blocks =
            crowded.map(|corners| gas.domain.blocks_over(gas.domain.cells_around(corners)));
        self.gas.activate(blocks.collect(), time)
    }
}
