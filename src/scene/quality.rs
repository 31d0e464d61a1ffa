//! Coarser, faster versions of a scene.

use super::Scene;
use super::picture::{Method, Render};
use super::simulation::Gas;
use crate::error::Result;
use crate::grid::SIDE;

/// With fewer, each parcel would show as a puff of its own.
const FEWEST_PARCELS: u32 = 20_000;

/// How much of a scene's detail to compute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quality {
    /// Voxels, particles and pixels four times as wide, and ray marching in place of path tracing.
    Draft,
    /// Voxels, particles and pixels twice as wide.
    Preview,
    /// The scene as it is written.
    #[default]
    Final,
}

impl Quality {
    /// What the default output folder has after the scene's name.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Draft => "-draft",
            Self::Preview => "-preview",
            Self::Final => "",
        }
    }

    fn factor(self) -> u32 {
        match self {
            Self::Draft => 4,
            Self::Preview => 2,
            Self::Final => 1,
        }
    }

    pub(crate) fn apply(self, scene: &mut Scene) -> Result<()> {
        if let Some(picture) = &mut scene.picture {
            self.coarsen_render(&mut picture.render);
        }
        let Some(simulation) = &mut scene.simulation else { return Ok(()) };
        if let Some(setup) = &mut simulation.gas {
            setup.gas.voxel_size *= self.voxel_factor(&setup.gas);
            for pot in setup.pots.values_mut() {
                let count = &mut pot.particles.0;
                *count = (*count / self.factor().pow(2)).max(FEWEST_PARCELS.min(*count));
            }
            super::gas_check::validate(setup, &scene.document)?;
        }
        for liquid in simulation.liquids.values_mut() {
            liquid.spacing *= f64::from(self.factor());
        }
        super::liquid::validate(&simulation.liquids, &scene.document)
    }

    fn coarsen_render(self, render: &mut Render) {
        for pixels in &mut render.size {
            pixels.0 = pixels.0.div_ceil(self.factor());
        }
        if self == Self::Draft && render.method == Method::Path {
            (render.method, render.samples) = (Method::March, None);
        }
    }

    /// The largest factor, up to the quality's own, that leaves a voxel across the bounds and
    /// whole blocks on periodic axes.
    fn voxel_factor(self, gas: &Gas) -> f64 {
        let block = gas.voxel_size * f64::from(SIDE);
        let blocks = gas.bounds.iter().flat_map(|bounds| {
            let size = bounds.max - bounds.min;
            gas.periodic.iter().map(move |&axis| (size[axis as usize] / block).round() as u32)
        });
        let thinnest = gas
            .bounds
            .map_or(f64::MAX, |bounds| (bounds.max - bounds.min).min_element() / gas.voxel_size);
        let factor = self.factor().min(thinnest.round() as u32).max(1);
        match blocks.fold(0, greatest_common_divisor) {
            0 => factor.into(),
            common => f64::from(common) / f64::from(common.div_ceil(factor)),
        }
    }
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
