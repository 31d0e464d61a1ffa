//! Reads the grids that colour an imported volume's smoke and its flames.

use std::sync::Arc;

use glam::DVec3;

use super::{VolumeFile, names, tiles};
use crate::error::{Error, Result};
use crate::frame::{COLOUR, COLOURED, Grid, Reader};
use crate::grid::{Block, Mask, OFFSETS, Topology, coords_within};
use crate::par;
use crate::scene::foreign::Listing;

const KEY: &str = "colour_grid";
const PLAIN: &str = "the smoke has one colour";

impl VolumeFile<'_> {
    /// The grids [`COLOUR`] and [`COLOURED`] of the `index`-th density, whose tiles it expands. They
    /// are empty if only other files of the sequence have a colour.
    pub(super) fn colours(&self, index: usize, density: &mut Grid) -> Result<Option<[Grid; 2]>> {
        let wanted = self.volume.colour_grid.as_deref();
        // Other densities of a file, such as its dust or its flame, are not the coloured smoke.
        let is_smoke = names::best([self.volume.grid.as_str()], &names::SMOKE).is_some();
        if wanted == Some("") || (wanted.is_none() && !is_smoke) {
            return Ok(None);
        }
        let none = || Ok(Some([Grid::empty(3), Grid::empty(1)]));
        let Some(found) = names::colour(&self.listing, wanted) else {
            let has = |listing: &Listing| names::colour(listing, wanted).is_some();
            return match wanted {
                _ if self.is_gap(KEY, "grid of colours", PLAIN, has) => none(),
                // If a grid has that name, reading it says what is wrong with it.
                Some(name) => self.companion(name, index, 3).and(none()),
                None => Ok(None),
            };
        };
        let is_ours = found == [COLOUR] && names::scalars(&self.listing).any(|it| it == COLOURED);
        let channels = if found.len() == 1 { 3 } else { 1 };
        let read = found.iter().map(|name| self.companion(name, index, channels));
        let mut grids = read.collect::<Result<Vec<_>>>()?;
        if is_ours {
            grids.push(self.companion(COLOURED, index, 1)?);
        }
        if !(tiles::expand_all(density)
            && grids.iter_mut().all(|grid| tiles::expand_flow(grid, density)))
        {
            let problem = format!("its constant tiles are too large to expand, so {PLAIN}");
            self.warn(KEY, &problem, "resample it to larger voxels");
            return none();
        }
        if is_ours {
            return Ok(grids.try_into().ok());
        }
        if self.volume.look.angstrom != 0.0 {
            self.warn(
                "angstrom",
                &format!("`angstrom` is ignored, as grid `{}` colours the smoke", found[0]),
                "remove it, or set colour_grid = \"\"",
            );
        }
        // Mantaflow advects its colours times the density.
        let is_premultiplied = names::plain(found[0]) == "color_r"
            || (names::plain(found[0]) == "color" && names::is_mantaflow(&self.listing));
        Ok(Some(albedos(density, &grids, is_premultiplied, self.volume.look.albedo.0)))
    }

    /// The grid that a ramp over `flame` reads, for the `index`-th density.
    pub(super) fn flame(&self, index: usize, density: &Grid) -> Result<Option<Grid>> {
        let Some(name) = names::flame(&self.listing) else {
            let has = |listing: &Listing| names::flame(listing).is_some();
            if self.is_gap("ramp", "grid `flame`", "the ramp gives its first colour", has) {
                return Ok(None);
            }
            return Err(Error::input(format!(
                "the ramp is over `flame`, and there is no grid called {}\n  help: lay it over the temperature, in kelvin",
                names::FLAME.join(", ")
            )));
        };
        let mut grid = self.companion(name, index, 1)?;
        tiles::expand_near(&mut grid, density);
        Ok(Some(grid))
    }
}

/// Another program's colours, in one grid of vectors or three of numbers, times `albedo`. As in our
/// own caches, the result reaches a voxel past the smoke, so that an interpolated edge keeps its colour.
fn albedos(density: &Grid, colours: &[Grid], is_premultiplied: bool, albedo: DVec3) -> [Grid; 2] {
    let (space, coords) = (density.index_to_world, density.topology.coords());
    let amounts = par::map(coords.len(), |block| {
        Block::from_fn(|at| density.channels[0][block][at].max(0.0))
    });
    let [amount, red, green, blue] = [None, Some(0), Some(1), Some(2)].map(|channel| {
        let values = par::map(coords.len(), |block| {
            let Some(channel) = channel else { return amounts[block] };
            let grid = &colours[channel % colours.len()];
            let colour = Reader::new(grid, space).block(coords[block])[channel];
            Block::from_fn(|at| {
                let amount = amounts[block][at];
                let weighted = colour[at] * if is_premultiplied { 1.0 } else { amount };
                (weighted * albedo[channel] as f32).max(0.0).min(amount)
            })
        });
        let active = density.active.clone();
        Grid { active, ..Grid::all_active("", space, &density.topology, values) }
    });
    let around = coords.iter().flat_map(|coord| coords_within(coord - 1, coord + 1));
    let around = Topology::new(around.collect());
    let blocks = par::map(around.len(), |block| {
        let coord = around.coords()[block];
        let mut readers = [&amount, &red, &green, &blue].map(|grid| Reader::new(grid, space));
        let blurred = |[a, b]: [usize; 2]| {
            readers[a].smooth_blocks(Some(&readers[b]), coord.as_dvec3() * 8.0, &OFFSETS)
        };
        let near = [blurred([0, 1]), blurred([2, 3])];
        let (near, own) = (near.as_flattened(), readers.each_mut().map(|it| it.block(coord)[0]));
        let active = Mask::from_fn(|at| own[0][at] > 0.0 || near[0][at] > 0.0);
        (active != Mask::default()).then(|| {
            let colour = [1, 2, 3].map(|channel| {
                Block::from_fn(|at| {
                    let sums = if own[0][at] > 0.0 { &own[..] } else { near };
                    if active.get(at) { sums[channel][at] / sums[0][at] } else { 0.0 }
                })
            });
            Box::new((coord, active, colour))
        })
    });
    let blocks: Vec<_> = blocks.into_iter().flatten().collect();
    let grid = |channels| Grid {
        index_to_world: space,
        topology: Arc::new(Topology::new(blocks.iter().map(|block| block.0).collect())),
        active: blocks.iter().map(|block| block.1).collect(),
        channels,
        ..Grid::empty(1)
    };
    let colour = (0..3).map(|channel| blocks.iter().map(|block| block.2[channel]).collect());
    let shares = blocks.iter().map(|block| Block::from_fn(|at| f32::from(block.1.get(at))));
    [grid(colour.collect()), grid(vec![shares.collect()])]
}
