//! The export stage: gives the exporter a shot and the pipeline's loaders.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::event::Listener;
use crate::export::{Assets, Exporter, ShotView};
use crate::formats::bitmap::Decoded;
use crate::frame::{Piece, Points, Surface};
use crate::geom::Mesh;
use crate::pipeline::assets::foreign::Reading;
use crate::pipeline::assets::{cache_files, files, follow, pictures, retimed, solid_look};
use crate::pipeline::shot::Shot;
use crate::scene::foreign::{Cloud, Volume};
use crate::scene::liquid_look::LiquidLook;
use crate::scene::picture::Picture;
use crate::scene::solid::SolidLook;
use crate::store::Sequence;

/// Loads every file that the scene names, and builds the exporter.
pub fn exporter<'a>(shot: &'a Shot, listener: Listener<'a>) -> Result<Exporter<'a>> {
    pictures::read_all(shot)?;
    let Shot { scene, frames, folder, .. } = shot;
    Exporter::new(ShotView { scene, frames: frames.clone(), folder, assets: shot }, listener)
}

impl Assets for Shot {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        files::read_input(path)
    }

    fn resolve(&self, file: &Path) -> PathBuf {
        self.beside(file)
    }

    fn shown_gas(&self, frame: u32) -> Sequence<'static> {
        Shot::shown_gas(self, frame)
    }

    fn cached_file(&self, sequence: Sequence, frame: u32) -> Result<PathBuf> {
        cache_files::existing(self, sequence, frame)
    }

    fn cached_points(&self, name: &str, frame: u32) -> Result<Points> {
        cache_files::read_points(self, name, frame)
    }

    fn liquid_surface(&self, named: (&str, &LiquidLook), frame: u32) -> Result<Surface> {
        cache_files::liquid_surface(self, named, frame)
    }

    fn volume(&self, named: (&String, &Volume), frame: u32) -> Result<Vec<Piece>> {
        retimed::volume(self, named, frame, Reading::Motion)
    }

    fn check_volume(&self, named: (&String, &Volume), frame: u32) -> Result<()> {
        retimed::sample_volume(self, named, frame, Reading::Motion).map(drop)
    }

    fn cloud(&self, named: (&String, &Cloud), frame: u32) -> Result<Points> {
        retimed::points(self, named, frame)
    }

    fn solid_mesh(&self, surface: Surface, look: &SolidLook) -> Result<Mesh> {
        solid_look::render_mesh(surface, look)
    }

    fn plate(&self, frame: u32) -> Result<Decoded> {
        Ok(pictures::read_plate(self, frame)?.expect("the scene has a plate").1)
    }

    fn aimed<'a>(&self, picture: &'a Picture, frame: u32) -> Result<Cow<'a, Picture>> {
        follow::aimed(self, picture, frame)
    }
}
