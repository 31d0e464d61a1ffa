//! Converts an imported temperature grid to kelvin, and warns of scales that look wrong.

use super::{VolumeFile, names};
use crate::error::Result;
use crate::frame::Grid;
use crate::optics::{BLACKBODY, COLDEST_GLOW, HOTTEST_GLOW, luminance};
use crate::render;
use crate::scene::foreign::{FLAME_KELVIN, Listing, Wanted};

/// A grid that peaks above this is taken to be in kelvin. Solvers' unitless scales stay far below
/// it.
const LEAST_KELVIN: f32 = 150.0;
/// Hotter than any flame: a mapping that reaches this is wrong.
const ABSURD_KELVIN: f32 = 10_000.0;
/// Luminance after exposure above which a flame clips to white.
const BURNT_OUT: f64 = 1000.0;
const KEY: &str = "temperature_grid";
const INSPECT: &str = "`flashpot inspect FILE --scene` suggests the keys";
const NO_FIRE: &str = "the volume does not glow";

pub fn peak(grid: &Grid) -> f32 {
    grid.range(0).map_or(0.0, |range| range[1])
}

pub fn is_kelvin(grid: &Grid, peak: f32) -> bool {
    peak >= LEAST_KELVIN || matches!(grid.text("unit"), Some("K" | "1000 K"))
}

/// Maps 0 to 1 linearly onto `temperature_range`. Empty voxels stay 0.
pub fn ranged(value: f32, [low, high]: [f32; 2]) -> f32 {
    if value > 0.0 { low + value * (high - low) } else { 0.0 }
}

impl VolumeFile<'_> {
    /// The temperature grid, which is in kelvin once multiplied by `temperature_scale`. `None` if
    /// it emits no light.
    pub(super) fn temperature(&self, index: usize) -> Result<Option<Grid>> {
        let volume = self.volume;
        let Some(name) = self.temperature_name()? else { return Ok(None) };
        let mut grid = self.companion(name, index, 1)?;
        let (peak, scale) = (peak(&grid), volume.look.temperature_scale as f32);
        let is_kelvin = is_kelvin(&grid, peak);
        let range = self.apply_range(name, &mut grid, is_kelvin);

        let hottest = scale * range.map_or(peak, |range| ranged(peak, range));
        let is_scaled = range.is_some() || scale != 1.0;
        // Mapping 0 to 1 onto a plasma's temperature is legitimate, so warn only if the grid goes
        // well beyond 1.
        let is_inflated = peak > 2.0 && (hottest > 1.5 * peak || hottest > HOTTEST_GLOW);
        if hottest > ABSURD_KELVIN && is_inflated {
            self.warn(
                "temperature_range",
                &format!("grid `{name}` goes far beyond 1 and gives over {ABSURD_KELVIN} K, which no flame reaches"),
                &format!("if it is in kelvin already, set temperature_range = [0, 1] and no temperature_scale. {INSPECT}"),
            );
        } else if range.is_some()
            && volume.temperature_range.is_none()
            && peak > 1.0
            && self.burns_out(hottest)
        {
            self.warn(
                "preset",
                &format!("grid `{name}` goes beyond the preset's 0 to 1, so the fire is too hot for this exposure"),
                &format!("narrow temperature_range, or lower develop.exposure. {INSPECT}"),
            );
        } else if !is_scaled && !is_kelvin && peak > 0.0 && !volume.meant_to_glow {
            let flame = self.unused_flame().map(|flame| format!(", and `{flame}` is not used"));
            self.warn(
                KEY,
                &format!(
                    "grid `{name}` stays under {LEAST_KELVIN}, so it is not in kelvin and cannot glow{}",
                    flame.unwrap_or_default()
                ),
                &format!("for fire set temperature_range = {FLAME_KELVIN:?}, and for cold smoke emission = 0. {INSPECT}"),
            );
        } else if !is_scaled
            && hottest <= COLDEST_GLOW
            && !volume.meant_to_glow
            && grid.text("unit").is_none()
            && let Some(flame) = self.unused_flame()
        {
            self.warn_of_unused(flame);
        }
        Ok(render::can_glow(&grid, scale).then_some(grid))
    }

    /// The same grid of a volume that does not glow. `None` if nothing gives it in kelvin.
    pub(super) fn warmth(&self, index: usize) -> Result<Option<Grid>> {
        let name = match &self.volume.temperature_grid {
            Wanted::Named(name) => name,
            Wanted::Usual(names) => names[0],
        };
        if !names::scalars(&self.listing).any(|other| other == name) {
            return Ok(None);
        }
        let mut grid = self.companion(name, index, 1)?;
        let (peak, scale) = (peak(&grid), self.volume.look.temperature_scale as f32);
        let is_kelvin = is_kelvin(&grid, peak);
        let range = self.apply_range(name, &mut grid, is_kelvin);
        Ok((is_kelvin || range.is_some() || scale * peak >= LEAST_KELVIN).then_some(grid))
    }

    /// Maps the grid onto the scene's `temperature_range` or its preset's, and returns that range.
    fn apply_range(&self, name: &str, grid: &mut Grid, is_kelvin: bool) -> Option<[f32; 2]> {
        // A preset's range is meant for its flame grid, so skip it for another grid that is in
        // kelvin already.
        let presets =
            (self.volume.has_preset && (name == "flame" || !is_kelvin)).then_some(FLAME_KELVIN);
        let range = self.volume.temperature_range.or(presets)?.map(|it| it as f32);
        grid.map_values(|value| ranged(value, range));
        Some(range)
    }

    fn temperature_name(&self) -> Result<Option<&str>> {
        let usual = match &self.volume.temperature_grid {
            Wanted::Named(name) => return Ok(self.named(name, KEY, NO_FIRE)?.map(|it| &*it.name)),
            Wanted::Usual(names) => names[0],
        };
        let has = |listing: &Listing| names::scalars(listing).any(|name| name == usual);
        if has(&self.listing) {
            return Ok(Some(usual));
        }
        if !self.is_gap(KEY, &format!("grid `{usual}`"), NO_FIRE, has)
            && let Some(name) = self.unused_kelvin().or_else(|| self.unused_flame())
        {
            self.warn_of_unused(name);
        }
        Ok(None)
    }

    fn warn_of_unused(&self, name: &str) {
        let help = format!("set temperature_grid = \"{name}\", or emission = 0 for smoke alone");
        self.warn(
            KEY,
            &format!("grid `{name}` holds fire, but is not used"),
            &format!("{help}. {INSPECT}"),
        );
    }

    fn unused_flame(&self) -> Option<&str> {
        let others = names::maybe_flames(&self.listing).filter(|&name| name != self.volume.grid);
        names::best(others, &names::FLAME).filter(|name| self.unused_peak(name) > 0.0)
    }

    fn unused_kelvin(&self) -> Option<&str> {
        let name = names::best(names::scalars(&self.listing), &names::TEMPERATURE);
        name.filter(|name| self.unused_peak(name) > COLDEST_GLOW)
    }

    /// The peak of a grid that the scene does not use. A decoding error there is ignored and gives
    /// 0.
    fn unused_peak(&self, name: &str) -> f32 {
        self.companion(name, 0, 1).map_or(0.0, |grid| peak(&grid))
    }

    /// Whether gas this hot clips to white even at the shot's lowest exposure and emission.
    fn burns_out(&self, kelvin: f32) -> bool {
        let least =
            |values: &mut dyn Iterator<Item = &f64>| values.copied().fold(f64::MAX, f64::min);
        let stops = least(&mut self.shot.scene.develop.exposure.values());
        let gain = libm::exp2(stops) * least(&mut self.volume.look.emission.values());
        f64::from(luminance(BLACKBODY.radiance(kelvin))) * gain > BURNT_OUT
    }
}
