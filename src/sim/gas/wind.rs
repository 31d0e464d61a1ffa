//! How the wind drives the gas.

use glam::{DVec3, IVec3, Vec3};
use rayon::prelude::*;

use super::Gas;
use super::advect::by_block;
use super::obstacles::Obstacles;
use crate::error::Result;
use crate::grid::Block;
use crate::simd::wide;

impl Gas {
    /// Far from any object.
    pub(super) fn wind_at(&self, time: f64) -> Vec3 {
        self.domain.along_walls(self.settings.air.wind.at(time)).as_vec3()
    }

    /// The velocity of air that the gas has not disturbed.
    pub(super) fn ambient_velocity_at(&self, point: DVec3, time: f64) -> Vec3 {
        let sheltered = self.ambient.as_ref().and_then(|air| air.velocity_at(point, time));
        sheltered.unwrap_or(self.state.wind)
    }

    /// The same on a block's low faces, where objects make it differ from the wind.
    pub(super) fn sheltered_wind(&self, coord: IVec3, axis: usize, time: f64) -> Option<Block> {
        self.ambient.as_ref()?.velocity(&self.domain, coord, axis, time)
    }

    /// Starts the ambient flow, and gives it to the blocks that began in the free wind.
    pub(super) fn start_ambient(&mut self, time: f64) -> Result<()> {
        let Some(ambient) = &mut self.ambient else { return Ok(()) };
        if !ambient.start(time)? || !self.is_free_wind {
            return Ok(());
        }
        let mut velocity = std::mem::take(&mut self.state.velocity);
        by_block(&mut velocity).zip(self.state.topology.coords()).for_each(|(velocity, &coord)| {
            for (axis, velocity) in velocity.into_iter().enumerate() {
                let Some(sheltered) = self.sheltered_wind(coord, axis, time) else { continue };
                velocity.update(|voxel, speed| (speed - self.state.wind[axis]) + sheltered[voxel]);
            }
        });
        self.state.velocity = velocity;
        Ok(())
    }

    /// Applies the pressure gradient that turns and changes the wind. Projection undoes it where
    /// the gas resolves that itself, so it acts as the pressure on the rim.
    pub(super) fn follow_wind(
        &mut self,
        obstacles: &Obstacles,
        [from, to]: [f64; 2],
        frame_end: f64,
    ) -> Result<()> {
        let wind = self.wind_at(to);
        let gust = wind - std::mem::replace(&mut self.state.wind, wind);
        // The ambient flow has its own steps, and a sudden push acts in only one of them.
        let mut time = from;
        while time < to {
            let end = match &mut self.ambient {
                Some(ambient) => ambient.advance_past(time, frame_end)?.min(to),
                None if gust == Vec3::ZERO => break,
                None => to,
            };
            self.push_with_wind(obstacles, gust * ((end - time) / (to - from)) as f32, end - time);
            time = end;
        }
        Ok(())
    }

    /// `gust` is what the free wind gains in these seconds.
    fn push_with_wind(&mut self, obstacles: &Obstacles, gust: Vec3, seconds: f64) {
        let (ambient, domain, coords) = (&self.ambient, &self.domain, self.state.topology.coords());
        by_block(&mut self.state.velocity).enumerate().for_each(|(block, velocity)| {
            for (axis, velocity) in velocity.into_iter().enumerate() {
                let own =
                    ambient.as_ref().and_then(|air| air.acceleration(domain, coords[block], axis));
                wide!({
                    match &own {
                        Some(own) => velocity.update(|at, speed| speed + own[at] * seconds as f32),
                        None => velocity.update(|_, speed| speed + gust[axis]),
                    }
                    obstacles.impose(block, axis, velocity);
                });
            }
        });
    }
}
