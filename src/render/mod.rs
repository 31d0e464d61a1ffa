//! Pictures from volumes, surfaces and lights. Knows no solver.
//!
//! Both methods see the same [`stage::Stage`]. `path` averages the paths of [`tracer`];
//! `march` keeps a smoothed few of them for the indirect light and integrates the rest.

mod camera;
mod film;
mod lanes;
mod lights;
mod march;
mod medium;
mod path;
mod ray;
mod sampler;
mod shadow;
mod stage;
mod surfaces;
#[cfg(test)]
mod tests;
mod tracer;

use glam::DVec3;

use crate::error::Result;
use crate::frame::{Grid, Image};
use crate::scene::picture::{Look, Method, Picture};
use film::Film;
use stage::Stage;

/// A density grid as it stands in one frame.
pub struct Volume<'a> {
    pub density: &'a Grid,
    pub look: &'a Look,
    /// Added to the grid's own placement, in metres.
    pub offset: DVec3,
}

/// Renders the frame at `time`, in seconds. `progress` hears the share done, rising to 1.
pub fn render(
    picture: &Picture,
    time: f64,
    volumes: &[Volume],
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Image> {
    let stage = Stage::new(picture, time, volumes)?;
    let film = Film::new(&picture.render, progress);
    let samples = picture.render.samples.map(|samples| samples.0);
    Ok(match picture.render.method {
        Method::Path => path::render(&stage, &film, samples.unwrap_or(path::DEFAULT_SAMPLES)),
        Method::March => march::render(&stage, &film, samples.unwrap_or(march::DEFAULT_SAMPLES)),
    })
}
