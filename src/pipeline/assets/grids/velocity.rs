//! Reads a volume's velocity as one vector grid, whether the file has that or three scalar grids.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, IVec3};

use super::names::{self, Velocity};
use super::{VolumeFile, tiles};
use crate::error::Result;
use crate::frame::{Grid, Reader};
use crate::grid::{Block, Mask, Topology, coords_within};
use crate::par;
use crate::scene::foreign::{Listing, Wanted};

const KEY: &str = "velocity_grid";

impl VolumeFile<'_> {
    pub(super) fn velocity(&self, index: usize, density: &Grid) -> Result<Option<Grid>> {
        let read = |name: &str, channels| -> Result<Grid> {
            let mut grid = self.companion(name, index, channels)?;
            if !tiles::expand_flow(&mut grid, density) {
                self.warn(
                    KEY,
                    &format!(
                        "the tiles of grid `{name}` are too large to expand, so they stand still"
                    ),
                    "resample it to larger voxels",
                );
            }
            Ok(grid)
        };
        let names = match self.find_velocity()? {
            None => return Ok(None),
            Some(Velocity::Vector(name)) => return read(name, 3).map(Some),
            Some(Velocity::Components(names)) => names,
        };
        let listed = names.iter().flatten().copied().collect::<Vec<_>>().join(", ");
        if names.contains(&None) {
            self.warn(
                KEY,
                &format!("of the velocity's three grids a file has only {listed}"),
                "the others are taken as 0: export all three",
            );
        }
        let [x, y, z] = names.map(|name| name.map(|name| read(name, 1)).transpose());
        let merged = merged([x?, y?, z?]);
        if merged.is_none() {
            self.warn(
                KEY,
                &format!("grids {listed} differ in their voxels, so the volume stands still"),
                "resample them to one transform, or merge them into a grid of vectors",
            );
        }
        Ok(merged)
    }

    fn find_velocity(&self) -> Result<Option<Velocity<'_>>> {
        fn find<'a>(wanted: &Wanted, listing: &'a Listing) -> Option<Velocity<'a>> {
            match wanted {
                Wanted::Named(name) => Velocity::named(listing, name),
                Wanted::Usual(usual) => Velocity::usual(listing, usual),
            }
        }
        let wanted = &self.volume.velocity_grid;
        if let Some(found) = find(wanted, &self.listing) {
            return Ok(Some(found));
        }
        let is_gap = || {
            let has = |listing: &Listing| find(wanted, listing).is_some();
            self.is_gap(KEY, "velocity", "the volume stands still", has)
        };
        match wanted {
            // If a grid has that name, reading it says what is wrong with it.
            Wanted::Named(name) if !is_gap() => return Ok(Some(Velocity::Vector(name))),
            Wanted::Usual(_) if self.shows_motion() && !is_gap() => {
                if let Some(entry) =
                    self.archive.entries.iter().find(|it| names::is_like_velocity(&it.name))
                {
                    self.warn(KEY,
                        &format!("grid `{}` is not used, so the volume stands still", entry.name),
                        "if it holds vectors in m/s, name it in velocity_grid. Mantaflow's are in other units",
                    );
                }
            }
            _ => {}
        }
        Ok(None)
    }
}

/// Merges three component grids. Staggered (MAC) components are interpolated to cell centres.
/// `None` if their voxels differ in size or orientation.
pub fn merged(components: [Option<Grid>; 3]) -> Option<Grid> {
    let present = || components.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)));
    let first = present().next()?.1.index_to_world;
    let from_first = |grid: &Grid| first.inverse() * grid.index_to_world;
    let is_parallel = |map: DAffine3| map.matrix3.abs_diff_eq(DMat3::IDENTITY, 1e-4);
    if !present().all(|(_, grid)| is_parallel(from_first(grid))) {
        return None;
    }
    // A staggered component is offset only along its own axis, so the other two give the cell
    // centre on that axis.
    let centre = DVec3::from([0, 1, 2].map(|axis| {
        let other = present().find(|(at, _)| *at != axis);
        other.map_or(0.0, |(_, grid)| from_first(grid).translation[axis])
    }));
    let index_to_world = first * DAffine3::from_translation(centre);
    let coords = present().flat_map(|(_, grid)| {
        let shift = from_first(grid).translation - centre;
        let ends = [(shift + 1e-6).floor(), (shift - 1e-6).ceil() + 7.0];
        grid.topology.coords().iter().flat_map(move |coord| {
            let [low, high]: [IVec3; 2] =
                ends.map(|end| (coord.as_dvec3() * 8.0 + end).as_ivec3() >> 3);
            coords_within(low, high)
        })
    });
    let topology = Topology::new(coords.collect());
    let channel = |grid: &Option<Grid>| {
        par::map(topology.len(), |block| match grid {
            Some(grid) => Reader::new(grid, index_to_world).block(topology.coords()[block])[0],
            None => Block::ZERO,
        })
    };
    let channels: Vec<_> = components.iter().map(channel).collect();
    let active = par::map(topology.len(), |block| {
        Mask::from_fn(|voxel| channels.iter().any(|field| field[block][voxel] != 0.0))
    });
    let (name, topology) = ("vel".into(), Arc::new(topology));
    Some(Grid { name, index_to_world, topology, active, channels, ..Grid::empty(3) })
}
