//! Reads the grids of a volume that a source takes.

use super::{VolumeFile, names, tiles};
use crate::error::{Error, Result};
use crate::frame::Piece;
use crate::pipeline::assets::foreign::as_fog;
use crate::pipeline::assets::inputs;
use crate::scene::foreign::Wanted;
use crate::scene::source::Source;

/// What programs call the grid that feeds a flame.
const FUEL: [&str; 2] = ["fuel", "burn"];

impl VolumeFile<'_> {
    /// Extinction per metre, kelvin and m/s, with no tiles.
    pub fn emissions(&self, (name, source): (&str, &Source), time: f64) -> Result<Vec<Piece>> {
        let (volume, look) = (self.volume, &self.volume.look);
        let first = self.named(&volume.grid, "grid", "the source gives nothing")?;
        if let Wanted::Named(grid) = &volume.temperature_grid {
            self.named(grid, "temperature_grid", "the source gives no heat")?;
        }
        let namesakes =
            self.archive.entries.iter().filter(|it| first.is_some() && it.name == volume.grid);
        let piece = |(index, entry)| {
            let mut density = as_fog(inputs::decode(entry, 1)?);
            let mut temperature =
                if source.hold.temperature.is_none() { self.warmth(index)? } else { None };
            if !(tiles::expand_all(&mut density)
                && temperature.iter_mut().all(|grid| tiles::expand_near(grid, &density)))
            {
                return Err(Error::input(
                    "its constant tiles are too large for a source\n  help: resample it to larger voxels",
                ));
            }
            let scales = [look.density_scale.at(time), look.temperature_scale].map(|it| it as f32);
            density.map_values(|value| value * scales[0]);
            temperature.iter_mut().for_each(|grid| grid.map_values(|value| value * scales[1]));
            let velocity =
                if source.inherit_velocity > 0.0 { self.velocity(index, &density)? } else { None };
            Ok(Piece { temperature, velocity, ..Piece::new(density) })
        };
        let pieces: Vec<Piece> = namesakes.enumerate().map(piece).collect::<Result<_>>()?;

        let others = || names::scalars(&self.listing).filter(|grid| *grid != volume.grid);
        let burns = source.emit.fuel.values().any(|&rate| rate > 0.0);
        let is_cold = source.hold.temperature.is_none()
            && !burns
            && pieces.iter().any(|it| it.temperature.is_none());
        let unused = [
            (
                names::best(others(), &names::TEMPERATURE).filter(|_| is_cold),
                "it must be the temperature_grid, and in kelvin or given a temperature_range such as [288, 900]. Or give the source hold.temperature",
            ),
            (
                names::best(others(), &FUEL).filter(|_| !burns),
                "for a flame, give a source emit.fuel, from a volume that has it as its `grid`",
            ),
            (
                names::colour(&self.listing, volume.colour_grid.as_deref())
                    .filter(|_| source.colour.is_none() && source.gives_smoke())
                    .map(|grids| grids[0]),
                "give the source a `colour`, or set colour_grid = \"\"",
            ),
        ];
        for (grid, help) in unused.into_iter().filter_map(|(grid, help)| Some((grid?, help))) {
            self.warn("file", &format!("source.{name} does not use grid `{grid}`"), help);
        }
        Ok(pieces)
    }
}
