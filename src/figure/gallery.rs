//! Pictures in rows, each with a caption.

use glam::DVec2;
use image::RgbImage;

use super::PER_MILLIMETRE;
use super::canvas::{Canvas, Drawing, INK, SMALL, TEXT, width_of};
use super::chart::EDGE;
use super::map::Legend;
use super::scale::round_below;
use crate::error::Result;

/// Between pictures, in points.
const GAP: f64 = 3.0;

pub struct Tile {
    pub picture: RgbImage,
    pub caption: String,
    /// The metres across it, for a scale bar.
    pub span: Option<f64>,
}

/// Its pictures are all of one shape.
pub struct Gallery {
    pub title: String,
    pub tiles: Vec<Tile>,
    pub columns: usize,
    /// It runs from 0 to 1.
    pub legend: Option<Legend>,
}

impl Gallery {
    /// `width` is in millimetres.
    pub fn draw(&self, width: f64) -> Result<Drawing> {
        const BAR_HEIGHT: f64 = 90.0;
        let (width, mut canvas) = (width * PER_MILLIMETRE, Canvas::default());
        let start =
            canvas.paragraph(&self.title, TEXT + 1.0, [EDGE, width - 2.0 * EDGE], EDGE) + 1.0;
        let (mut right, mut bottom) = (width - EDGE, start);
        if let Some(legend) = &self.legend {
            let scale = legend.scale([0.0, 1.0].into_iter(), BAR_HEIGHT)?;
            right -= Legend::width(&scale, BAR_HEIGHT);
            let top = DVec2::new(right, start + 4.0);
            legend.draw(&mut canvas, &scale, [top, top + DVec2::Y * BAR_HEIGHT])?;
            bottom += BAR_HEIGHT + 8.0;
        }
        let across = ((right - EDGE + GAP) / self.columns as f64 - GAP).max(1.0);
        let mut top = start;
        for row in self.tiles.chunks(self.columns) {
            let mut next = top;
            for (column, tile) in row.iter().enumerate() {
                let size = DVec2::new(
                    across,
                    across * f64::from(tile.picture.height()) / f64::from(tile.picture.width()),
                );
                let corner = DVec2::new(EDGE + column as f64 * (across + GAP), top);
                canvas.picture(&tile.picture, [corner, corner + size])?;
                let mut below = top + size.y + 1.0;
                if row.iter().any(|tile| tile.span.is_some()) {
                    let start = DVec2::new(corner.x, below + SMALL / 2.0 + 1.0);
                    tile.span.iter().for_each(|&span| scale_bar(&mut canvas, start, across, span));
                    below += SMALL + 1.5;
                }
                next = next.max(canvas.paragraph(&tile.caption, SMALL, [corner.x, across], below));
            }
            top = next + GAP;
        }
        Ok(canvas.finish(DVec2::new(width, top.max(bottom))))
    }
}

/// From `start`, under a picture that is `width` points and `span` metres across.
fn scale_bar(canvas: &mut Canvas, start: DVec2, width: f64, span: f64) {
    let (metres, text) = round_below(span / 4.0);
    let (length, label) = (width * metres / span, format!("{text} m"));
    if length + 3.0 + width_of(&label, SMALL) < width {
        canvas.strokes([[start, start + DVec2::X * length]], INK, 1.4, "");
        canvas.text(&label, SMALL, start + DVec2::X * (length + 3.0), 0.0);
    }
}
