//! Adds to each pixel what must be traced for it alone: gloss, emitters, lamps and caustics.

use glam::{UVec2, Vec4};

use super::March;
use super::shade::{Shaded, offset_of};
use crate::render::integrator::path;
use crate::render::lanes::LANES;
use crate::render::transport::{Aids, Pass};

/// Paths a pixel for each of the method's `samples`: where there is gloss or an emitter, under
/// lamps, and for caustics alone.
const PATHS: [u32; 3] = [8, 4, 1];

impl March<'_> {
    /// `shiny` tells whether the cell shows gloss or an emitter.
    pub(super) fn add_detail(&self, corner: UVec2, shiny: bool, shaded: &mut Shaded) {
        let needs = [shiny, !self.scene.lamps.all.is_empty(), self.caustics.is_some()];
        let Some(need) = needs.iter().position(|&needed| needed) else { return };
        let paths = PATHS[need] * self.budget.samples.max(if shiny { 2 } else { 1 });
        let aids = Aids { pass: Pass::Detail, vpls: None, ..self.aids() };
        let pixels = (0..LANES).map(|lane| corner + offset_of(lane));
        let sums = path::sums(self.scene, self.film, aids, pixels, 0..paths);
        for (pixel, sum) in shaded.pixels.iter_mut().zip(sums) {
            *pixel += sum.mean(paths) * Vec4::ONE.with_w(0.0);
        }
    }
}
