//! Nearly incompressible liquid, on the SPH core.

pub(super) mod cases;
mod export;
mod forcing;
mod lists;
mod owners;
mod packing;
mod plan;
mod reach;
mod solver;
mod squeeze;
mod tap;
mod tension;
#[cfg(test)]
mod tests;
mod walls;

use glam::Vec3;

use super::checkpoint::checkpoint;
use super::force::Forces;
use super::solid::{Solids, SurfaceImpulse, SweptSurface};
use crate::error::{Error, Result};
use crate::scene::force;
pub use plan::Plan;
use solver::Solver;
use tap::Tap;

/// The mean compression at which the result is no longer a liquid's.
const DIVERGED: f64 = 0.1;

/// Bounds on the coupling interval, in liquid steps. In the longest, a solid deviates from its
/// prediction by under a particle's radius.
const MIN_COUPLING_INTERVAL: f64 = 0.05;
const MAX_COUPLING_INTERVAL: f64 = 3.0;

#[derive(Clone, Copy, Default)]
struct Particle {
    position: Vec3,
    /// Unique across all the liquids of a pool.
    id: u32,
    velocity: Vec3,
    /// Density over the rest density, at the start of the last step.
    density: f32,
}

checkpoint!(Particle: position, id, velocity, density);

impl Particle {
    fn compression(&self) -> f32 {
        (self.density - 1.0).max(0.0)
    }
}

/// The liquids of one plan, in motion.
pub struct Pool {
    plan: Plan,
    solver: Solver,
    taps: Vec<Tap>,
    pub forces: Forces,
    /// Kelvin. Liquids keep the air's temperature.
    temperature: f32,
}

checkpoint!(Pool: solver, forces; skip plan, taps, temperature; then |pool, archive| {
    if archive.format() >= 3 {
        archive.each(&mut pool.taps);
    }
});

impl Pool {
    pub fn new(plan: Plan, temperature: f64) -> Self {
        let members = 0..plan.liquids.len();
        let sites: Vec<Vec<Vec3>> = members.map(|member| plan.sites(member).collect()).collect();
        let (mut solver, mut packed) =
            (Solver::new(&plan), packing::pack(&plan, &sites).into_iter());
        for (member, (_, liquid)) in plan.liquids.iter().enumerate() {
            let own = packed.by_ref().take(sites[member].len());
            solver.add(member, own.map(|position| [position, liquid.velocity.as_vec3()]).collect());
        }
        let (forces, taps) = (Forces::new(&plan.forces, plan.spacing), plan.taps().collect());
        Self { plan, solver, taps, forces, temperature: temperature as f32 }
    }

    /// The longest time, in seconds, between exchanges with the solids. For stability, sound may
    /// cross no more liquid than their surface weighs. A surface lighter than a layer of particles
    /// oscillates faster than a whole step resolves, and needs less.
    pub fn max_coupling_interval(&self, solids: &Solids) -> f64 {
        let (liquids, spacing, step) =
            (self.plan.liquids.iter(), self.plan.spacing, self.plan.step().0);
        let densest = liquids.map(|(_, liquid)| liquid.density).fold(0.0, f64::max);
        let layers = solids.least_mass_per_area(spacing, step) / (densest * spacing);
        step * if layers < 1.0 {
            layers.sqrt().max(MIN_COUPLING_INTERVAL)
        } else {
            layers.floor().min(MAX_COUPLING_INTERVAL)
        }
    }

    /// The number of equal steps in that many seconds.
    pub fn steps(&self, seconds: f64) -> f64 {
        (seconds / self.plan.step().0).ceil()
    }

    /// Steps through an interval, and returns the impulses on the solids.
    pub fn advance(
        &mut self,
        [from, to]: [f64; 2],
        solids: &[SweptSurface],
    ) -> Result<Vec<SurfaceImpulse>> {
        let steps = self.steps(to - from);
        let (step, mut pushes) = ((to - from) / steps, Vec::new());
        let mut courses: Vec<_> = solids.iter().map(|sweep| sweep.split(steps as u64)).collect();
        let (mut colliders, mut forcing) = (None, None);
        for done in 0..steps as u64 {
            let time = from + done as f64 * step;
            if done % forcing::STEPS == 0 {
                self.book_work(forcing.take());
                let steps = (steps - done as f64).min(forcing::STEPS as f64);
                forcing = self.sample_forces([time, time + steps * step]);
            }
            forcing
                .iter()
                .for_each(|forcing| forcing.apply(&mut self.solver.particles, step as f32));
            let earlier = colliders.take();
            let colliders =
                colliders.insert(self.plan.colliders_after(earlier, [time, time + step]));
            let solids: Vec<SweptSurface> = courses.iter_mut().filter_map(Iterator::next).collect();
            let compression = self.solver.step(colliders, &solids, step as f32, &mut pushes);
            if compression.is_nan() || compression > DIVERGED {
                return Err(self.diverged(time));
            }
            self.pour(if done + 1 < steps as u64 { time + step } else { to });
        }
        self.book_work(forcing);
        Ok(pushes)
    }

    fn diverged(&self, time: f64) -> Error {
        let (name, liquid) = &self.plan.liquids[0];
        let forces =
            force::suspects(&self.plan.forces).map(|advice| advice + ", or ").unwrap_or_default();
        Error::failure(format!(
            "liquid.{name} diverged at {time:.4} s: it is compressed by over {} %\n  help: {forces}raise liquid.{name}.sound_speed above {:.3} m/s, and see that no object jumps, and that objects and inflows leave it room",
            DIVERGED * 100.0,
            self.plan.sound_speed(liquid),
        ))
    }
}
