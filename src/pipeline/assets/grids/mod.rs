//! Finds the density, temperature, colour and velocity among the grids of another program's VDB.

mod colour;
mod heat;
mod names;
mod source;
pub mod survey;
#[cfg(test)]
mod tests;
mod tiles;
mod velocity;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::foreign::{Reading, as_fog};
use super::{files, inputs, sequence};
use crate::error::{Error, Result};
use crate::formats::vdb::{self, Archive, Entry};
use crate::frame::{Grid, Piece};
use crate::pipeline::shot::Shot;
use crate::scene::foreign::{Listing, Volume, numbered};
use crate::scene::picture::{Picture, Sampling};
use crate::scene::render::LayerKind;

/// One frame's file of a `[volume.NAME]`.
pub struct VolumeFile<'a> {
    shot: &'a Shot,
    name: &'a str,
    volume: &'a Volume,
    archive: &'a Archive<'a>,
    listing: Listing,
}

impl<'a> VolumeFile<'a> {
    pub fn new(
        shot: &'a Shot,
        (name, volume): (&'a String, &'a Volume),
        archive: &'a Archive,
    ) -> Self {
        Self { shot, name, volume, archive, listing: archive.listing() }
    }

    pub fn pieces(&self, reading: Reading) -> Result<Vec<Piece>> {
        let name = &self.volume.grid;
        let first = self.named(name, "grid", "the volume is drawn empty")?;
        let namesakes =
            self.archive.entries.iter().filter(|it| first.is_some() && it.name == *name);
        let piece = |(index, entry)| {
            let density = as_fog(inputs::decode(entry, 1)?);
            let glows = reading >= Reading::Glow && self.volume.look.emits();
            let temperature = if glows { self.temperature(index)? } else { None };
            let mut piece = Piece { temperature, ..Piece::new(density) };
            if reading >= Reading::Glow && piece.temperature.is_none() && self.shows_warmth() {
                piece.warmth = self.warmth(index)?;
            }
            if reading >= Reading::Glow {
                piece.colours = self.colours(index, &mut piece.density)?;
            }
            if piece.temperature.is_some() && self.volume.look.reads_flame() {
                piece.flame = self.flame(index, &piece.density)?;
            }
            if reading == Reading::Motion {
                piece.velocity = self.velocity(index, &piece.density)?;
            }
            if reading >= Reading::Glow {
                self.expand_tiles(&mut piece);
            }
            Ok(piece)
        };
        namesakes.enumerate().map(piece).collect()
    }

    /// Turns constant tiles into voxels where motion blur, detail or smoothing will sample them.
    fn expand_tiles(&self, piece: &mut Piece) {
        let look = &self.volume.look;
        let is_refined = look.detail.is_some() || look.interpolation == Sampling::Smooth;
        if !is_refined && piece.velocity.is_none() {
            return;
        }
        let Piece { density, temperature, .. } = piece;
        let is_expanded = tiles::expand_all(density)
            && temperature.as_mut().is_none_or(|grid| tiles::expand_near(grid, density));
        if !is_expanded && (is_refined || self.shows_motion()) {
            self.warn(
                "file",
                "its constant tiles are too large to expand, so motion blur, detail and smoothing leave them out",
                "resample it to larger voxels",
            );
        }
    }

    fn shows_warmth(&self) -> bool {
        let picture = self.shot.scene.picture.as_ref();
        picture.is_some_and(|picture| picture.render.layers.contains(&LayerKind::Temperature))
    }

    fn shows_motion(&self) -> bool {
        self.shot.scene.picture.as_ref().is_some_and(Picture::needs_flow)
    }

    /// The grid of that name. If only other frames have it, warns of the `outcome` and returns
    /// `None`.
    fn named(&self, name: &str, key: &str, outcome: &str) -> Result<Option<&'a Entry<'a>>> {
        let has = |listing: &Listing| listing.iter().any(|grid| grid.0 == name);
        match inputs::find(self.archive, name) {
            Ok(entry) => Ok(Some(entry)),
            Err(_) if self.is_gap(key, &format!("grid `{name}`"), outcome, has) => Ok(None),
            Err(_) => Err(self.no_such_grid(name)),
        }
    }

    fn no_such_grid(&self, name: &str) -> Error {
        let others = self.listings().iter().flat_map(|(_, listing)| listing).map(|grid| &grid.0);
        let mut names: Vec<&str> = Vec::new();
        for known in self.archive.entries.iter().map(|entry| &entry.name).chain(others) {
            names.extend((!names.contains(&known.as_str())).then_some(known.as_str()));
        }
        let usual = names::best(names.iter().copied(), &names::SMOKE).filter(|_| name == "density");
        match usual {
            Some(smoke) => Error::input(format!(
                "there is no grid `density`\n  help: did you mean `{smoke}`? Set grid to one of {}",
                names.join(", ")
            )),
            None => inputs::no_grid(name, &names),
        }
    }

    /// Whether other files of the sequence have `what` this one lacks. If so, one warning covers
    /// all the files that lack it.
    fn is_gap(&self, key: &str, what: &str, outcome: &str, has: impl Fn(&Listing) -> bool) -> bool {
        let (import, listings) = (&self.volume.import, self.listings());
        if !listings.iter().any(|(_, listing)| has(listing)) {
            return false;
        }
        let frames = &self.shot.frames;
        let shown = import.number(*frames.start())..=import.number(*frames.end());
        let lacking = listings.iter().filter(|(_, listing)| !has(listing)).map(|file| file.0);
        let (within, beyond): (Vec<i64>, _) = lacking.partition(|number| shown.contains(number));
        // Photons read the frames before those that are shown.
        let lacking = if within.is_empty() { beyond } else { within };
        let first = lacking.first().and_then(|&at| numbered(&import.file, at));
        let first = self.shot.beside(first.as_ref().unwrap_or(&import.file));
        let files = sequence::and_more(&first, lacking.len().saturating_sub(1));
        self.shot.scene.document.warn(
            &["volume", self.name, key],
            &format!(
                "{files}: there is no {what}, so {outcome} there\n  help: programs often leave an empty grid out. If it should hold something, export it again"
            ),
        );
        true
    }

    /// The grids of every file in the sequence, so that a frame rendered alone behaves as it does
    /// in the whole shot.
    fn listings(&self) -> &[(i64, Listing)] {
        self.volume.listings.get_or_init(|| {
            let files = sequence::files(&self.shot.beside(&self.volume.import.file));
            files.into_iter().filter_map(|(number, file)| Some((number, list(&file)?))).collect()
        })
    }

    /// Decodes the `index`-th grid called `name`, or the last if there are fewer. It pairs with the
    /// `index`-th density.
    fn companion(&self, name: &str, index: usize, channels: usize) -> Result<Grid> {
        let namesakes = self.archive.entries.iter().filter(|entry| entry.name == name);
        let entry = namesakes.take(index + 1).last().ok_or_else(|| self.no_such_grid(name))?;
        inputs::decode(entry, channels)
    }

    /// Warns once for the whole sequence, so `problem` must have the same text on every frame.
    fn warn(&self, key: &str, problem: &str, help: &str) {
        let file = self.shot.beside(&self.volume.import.file);
        let warning = format!("{}: {problem}\n  help: {help}", file.display());
        self.shot.scene.document.warn(&["volume", self.name, key], &warning);
    }
}

/// Lists a file's grids without decoding them. `None` if the file cannot be read.
fn list(path: &Path) -> Option<Listing> {
    files::admit_file(path).ok()?;
    vdb::list(&mut BufReader::new(File::open(path).ok()?))
        .or_else(|| inputs::with_archive(path, |archive| Ok(archive.listing())).ok())
}
