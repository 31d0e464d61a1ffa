//! Checkpoints of earlier formats.

use super::flamelet::all_mixed;
use super::{Gas, State};
use crate::grid::Block;

impl Gas {
    /// Format 1 has no field of mass, which followed from the heat, and its depletion leaves out the
    /// expansion that is still to come. Its soot stays as smoke that does not burn.
    pub(super) fn migrate_from_format_1(&mut self) {
        (self.start, self.is_free_wind) = (f64::NEG_INFINITY, false);
        let (State { heat, dilation, fire, substep_length, dilation_rate, .. }, thermal) =
            (&mut self.state, self.thermal);
        let Some(fire) = fire else { return };
        let new = fire.deficit.iter_mut().zip(&mut fire.depletion);
        let mut peak = 0.0_f32;
        for ((deficit, depletion), (heat, dilation)) in new.zip(heat.iter().zip(&*dilation)) {
            *deficit = Block::from_fn(|voxel| {
                let volume = 1.0 + dilation[voxel];
                volume * (1.0 - thermal.mass(thermal.overheat(heat[voxel] / volume)))
            });
            depletion.update(|voxel, depletion| depletion + dilation[voxel]);
            peak = peak.max(dilation.peak());
        }
        fire.flame_gas = all_mixed(heat, dilation, &fire.deficit);
        *dilation_rate = if peak > 0.0 { f64::from(peak) / *substep_length } else { 0.0 };
    }
}
