//! Dust that the gas's own wind raises from the ground.
//!
//! The friction velocity u* follows from the lowest cell by the law of the wall. Above a threshold,
//! a loose bed gives up dust at a rate in step with ρ u*.

use rayon::prelude::*;

use super::obstacles::Obstacles;
use super::{Gas, State};
use crate::grid::Side;

const VON_KARMAN: f32 = 0.41;
/// In metres: the roughness length of bare soil.
const ROUGHNESS: f32 = 1e-3;
/// In m/s: the friction velocity that begins to move a disturbed desert soil (Gillette et al. 1980).
const THRESHOLD: f32 = 0.35;
/// The mass flux over ρ times the excess of u*. Our estimate for a loose, dry bed.
const PICKUP: f32 = 0.3;
/// In m²/kg, of mineral grains 10 µm across.
const EXTINCTION: f32 = 113.0;

impl Gas {
    /// The friction velocity over the speed in the lowest cell.
    fn friction_ratio(&self) -> f32 {
        VON_KARMAN / libm::log1pf(0.5 * self.domain.voxel_size as f32 / ROUGHNESS).max(1.0)
    }

    /// The speed along the ground from which it gives dust, if it does. The steady wind has blown away
    /// all that it can.
    pub(super) fn eroding_speed(&self) -> Option<f32> {
        self.state.raised_dust.as_ref()?;
        Some((THRESHOLD / self.friction_ratio()).max(1.2 * self.state.wind.length()))
    }

    pub(super) fn raise_dust(&mut self, obstacles: &Obstacles, seconds: f64) {
        let Some(threshold) = self.eroding_speed() else { return };
        let per_speed = (self.settings.ground_dust * self.thermal.air_density * seconds
            / self.domain.voxel_size) as f32
            * (PICKUP * EXTINCTION * self.friction_ratio());
        let (domain, State { topology, velocity, wind, raised_dust: Some(dust), content, .. }) =
            (&self.domain, &mut self.state)
        else {
            return;
        };
        (dust, content).into_par_iter().enumerate().for_each(|(block, (dust, content))| {
            let coord = topology.coords()[block];
            let on_ground = domain
                .wall_layer(coord, Side::low(2))
                .filter(|_| domain.face(coord * 8, 2).z == 0.0);
            let Some(layer) = on_ground else { return };
            let mut speeds = [Default::default(); 2];
            for (axis, speeds) in speeds.iter_mut().enumerate() {
                super::advect::centre(topology, velocity, block, axis, *wind, speeds);
            }
            let cells = (0..64).map(|column| column * 8 + layer as usize);
            for at in
                cells.filter(|&at| obstacles.fluid[block].get(at) && obstacles.free[block].get(at))
            {
                let excess = glam::Vec2::new(speeds[0][at], speeds[1][at]).length() - threshold;
                if excess > 0.0 {
                    (dust[at], *content) = (dust[at] + per_speed * excess, true);
                }
            }
        });
    }
}
