//! A field on a plane, in colours, with contours and arrows.

use glam::DVec2;
use image::RgbImage;

use super::canvas::{Canvas, INK, LINE, SMALL};
use super::chart::{Axis, Frame, draw_upright, labels_width};
use super::colours::shade;
use super::scale::{Scale, ends_for, round_below};
use crate::error::Result;
use crate::scene::figure::ColourMap;

/// In points: the colour bar's width and its distance from the frame, and the arrows' spacing.
const BAR: f64 = 7.0;
const GAP: f64 = 5.0;
const ARROW: f64 = 11.0;

/// What colours stand for.
pub struct Legend {
    pub axis: Axis,
    pub colours: ColourMap,
}

pub struct Map {
    /// Of the cells together.
    pub corners: [DVec2; 2],
    /// Cells in a row. Rows run upwards.
    pub columns: usize,
    pub values: Vec<f32>,
    pub legend: Legend,
    pub contours: bool,
    /// The velocity in the plane in each cell, or nothing.
    pub flow: Vec<DVec2>,
}

impl Legend {
    pub(super) fn scale(&self, values: impl Iterator<Item = f64>, tall: f64) -> Result<Scale> {
        let mut ends = ends_for(&self.axis, values, true)?;
        if self.colours == ColourMap::Diverging && self.axis.range.is_none() && !self.axis.log {
            ends = [-1.0, 1.0].map(|side| side * ends[0].abs().max(ends[1].abs()));
        }
        Ok(Scale::new(&self.axis, ends, |_| 18.0 / tall))
    }

    pub(super) fn width(scale: &Scale, tall: f64) -> f64 {
        GAP + BAR + labels_width(scale, tall)
    }

    /// To the right of a frame's side.
    pub(super) fn draw(
        &self,
        canvas: &mut Canvas,
        scale: &Scale,
        [top, bottom]: [DVec2; 2],
    ) -> Result<()> {
        let ramp = RgbImage::from_fn(4, 256, |_, y| {
            shade(self.colours, 1.0 - f64::from(y) / 255.0).into()
        });
        let corners = [top + DVec2::X * GAP, bottom + DVec2::X * (GAP + BAR)];
        canvas.picture(&ramp, corners)?;
        canvas.rectangle(corners, "none", INK);
        draw_upright(canvas, scale, [corners[1].with_y(top.y), corners[1]], 1.0);
        Ok(())
    }
}

impl Map {
    fn size(&self) -> glam::USizeVec2 {
        glam::usizevec2(self.columns, self.values.len() / self.columns)
    }

    /// `cell` counts from the middle of the first.
    fn point(&self, cell: DVec2) -> DVec2 {
        self.corners[0]
            + (self.corners[1] - self.corners[0]) * (cell + 0.5) / self.size().as_dvec2()
    }

    fn scale(&self, tall: f64) -> Result<Scale> {
        self.legend.scale(self.values.iter().map(|&value| value.into()), tall)
    }

    pub(super) fn legend_width(&self, tall: f64) -> Result<f64> {
        Ok(Legend::width(&self.scale(tall)?, tall))
    }

    /// The room above its frame for the arrows' key.
    pub(super) fn key_height(&self) -> f64 {
        if self.flow.is_empty() { 0.0 } else { LINE - 2.0 }
    }

    pub(super) fn draw(&self, canvas: &mut Canvas, frame: &Frame) -> Result<()> {
        let ([low, high], size) = (frame.corners, self.size());
        let scale = self.scale(high.y - low.y)?;
        let picture = RgbImage::from_fn(size.x as u32, size.y as u32, |x, y| {
            let value = self.values[(size.y - 1 - y as usize) * size.x + x as usize];
            shade(self.legend.colours, scale.share(value.into())).into()
        });
        let [foot, head] = self.corners.map(|corner| frame.place(corner));
        let is_dark =
            shade(self.legend.colours, scale.share(self.values[size.x * size.y - 1].into()))[1]
                < 128;
        let ink = if is_dark { "white" } else { INK };
        let key = canvas.clipped(frame.corners, |canvas| {
            canvas.picture(&picture, [foot.min(head), foot.max(head)])?;
            let levels =
                scale.ticks.iter().filter(|tick| self.contours && scale.share(tick.0) > 1e-6);
            let pieces = levels.flat_map(|tick| self.contour(tick.0 as f32));
            canvas.strokes(
                pieces.map(|ends| ends.map(|end| frame.place(end))),
                ink,
                0.4,
                r#" stroke-opacity="0.8""#,
            );
            Ok(self.draw_arrows(canvas, frame, ink))
        })?;
        if let Some((length, label)) = key {
            let start = low - DVec2::Y * (LINE / 2.0 + 1.5);
            canvas.strokes(arrow(start, DVec2::X * length), INK, 0.5, "");
            canvas.text(&label, SMALL, start + DVec2::X * (length + 3.0), 0.0);
        }
        self.legend.draw(canvas, &scale, [high.with_y(low.y), high])
    }

    /// By marching squares.
    fn contour(&self, level: f32) -> Vec<[DVec2; 2]> {
        let (size, mut pieces) = (self.size(), Vec::new());
        for (x, y) in (1..size.y).flat_map(|y| (1..size.x).map(move |x| (x, y))) {
            let corners = [(x - 1, y - 1), (x, y - 1), (x, y), (x - 1, y)].map(|(x, y)| {
                (DVec2::new(x as f64, y as f64), self.values[y * size.x + x] - level)
            });
            let crossings = (0..4).filter_map(|side| {
                let ((from, before), (to, after)) = (corners[side], corners[(side + 1) % 4]);
                ((before < 0.0) != (after < 0.0))
                    .then(|| self.point(from.lerp(to, (before / (before - after)).into())))
            });
            pieces.extend(crossings.collect::<Vec<_>>().as_chunks().0);
        }
        pieces
    }

    /// Returns the length and the label of an arrow for the key.
    fn draw_arrows(&self, canvas: &mut Canvas, frame: &Frame, ink: &str) -> Option<(f64, String)> {
        let cell = frame.place(self.point(DVec2::X)).x - frame.place(self.point(DVec2::ZERO)).x;
        let (stride, size) = ((ARROW / cell).ceil().max(1.0) as usize, self.size());
        let chosen = |count: usize| (stride / 2..count).step_by(stride);
        let arrows: Vec<(DVec2, DVec2)> = (chosen(size.y)
            .flat_map(|y| chosen(size.x).map(move |x| (x, y))))
        .filter_map(|(x, y)| {
            Some((self.point(DVec2::new(x as f64, y as f64)), *self.flow.get(y * size.x + x)?))
        })
        .collect();
        let fastest = arrows
            .iter()
            .map(|arrow| arrow.1.length())
            .reduce(f64::max)
            .filter(|&speed| speed > 0.0)?;
        let per_speed = 1.4 * ARROW / fastest;
        let shown = arrows.iter().map(|&(point, velocity)| {
            (frame.place(point), velocity * DVec2::new(per_speed, -per_speed))
        });
        let lines = shown
            .filter(|(_, way)| way.length() > 1.0)
            .flat_map(|(middle, way)| arrow(middle - way / 2.0, way));
        canvas.strokes(lines, ink, 0.5, "");
        let (speed, text) = round_below(fastest);
        Some((speed * per_speed, format!("{text} m/s")))
    }

    pub(super) fn rows(&self, headings: [String; 3]) -> Vec<Vec<String>> {
        let speeds = ["velocity across (m/s)", "velocity up (m/s)"].map(String::from);
        let headings =
            headings.into_iter().chain(speeds.into_iter().filter(|_| !self.flow.is_empty()));
        let cells = self.values.iter().enumerate().map(|(index, &value)| {
            let point = self
                .point(DVec2::new((index % self.columns) as f64, (index / self.columns) as f64))
                .as_vec2();
            let flow = self.flow.get(index).into_iter().flat_map(|flow| flow.as_vec2().to_array());
            [point.x, point.y, value]
                .into_iter()
                .chain(flow)
                .map(|number| format!("{number:?}"))
                .collect()
        });
        [headings.collect()].into_iter().chain(cells).collect()
    }
}

fn arrow(tail: DVec2, way: DVec2) -> [Vec<DVec2>; 2] {
    let (tip, back) = (tail + way, way.clamp_length_max(6.0) * -0.4);
    [vec![tail, tip], vec![tip + back + back.perp() / 2.0, tip, tip + back - back.perp() / 2.0]]
}
