//! The one legend of a chart, and the colour and stroke of each series.

use glam::DVec2;

use super::canvas::{Canvas, LINE, SMALL, width_of, wrapped};
use super::chart::{Panel, Style};
use super::colours::LINES;

const SWATCH: f64 = 16.0;
/// A legend names at most these series.
const MOST_NAMED: usize = 2 * LINES.len();
/// Of a panel's only series, if the legend's colours stand for others.
const UNNAMED: &str = "#666666";

#[derive(Clone, Copy, PartialEq)]
pub struct Pen {
    pub style: Style,
    pub colour: &'static str,
}

/// Series of one name and style look the same in every panel, and have one entry.
pub struct SeriesLegend<'a> {
    entries: Vec<(&'a str, Pen)>,
    /// For each series of each panel.
    pub pens: Vec<Vec<Pen>>,
}

impl Pen {
    fn numbered(style: Style, index: usize) -> Self {
        let style =
            if style == Style::Line && index >= LINES.len() { Style::Dashed } else { style };
        Self { style, colour: LINES[index % LINES.len()] }
    }

    pub fn draw(self, canvas: &mut Canvas, mut places: Vec<DVec2>) {
        let Self { style, colour } = self;
        if style == Style::Points || places.len() == 1 {
            places.retain(|place| place.is_finite());
            return places.into_iter().for_each(|place| canvas.ring(place, colour));
        }
        places.dedup_by(|next, last| next.distance(*last) < 0.05);
        let lines = places.split(|place| !place.is_finite()).map(<[DVec2]>::to_vec);
        match style {
            Style::Track => canvas.strokes(lines, colour, 0.5, r#" stroke-opacity="0.75""#),
            Style::Line => canvas.strokes(lines, colour, 1.1, ""),
            _ => canvas.strokes(lines, colour, 1.1, r#" stroke-dasharray="3.5 2""#),
        }
    }
}

impl<'a> SeriesLegend<'a> {
    pub fn new(panels: &'a [Panel]) -> Self {
        // Namesakes within a panel are told apart by their order.
        let identity = |panel: &'a Panel, index: usize| {
            let like = |at: usize| (panel.series[at].name.as_str(), panel.series[at].style);
            (like(index), (0..index).filter(|&earlier| like(earlier) == like(index)).count())
        };
        // The axis names a panel's only series.
        let mut named = Vec::new();
        for panel in panels.iter().filter(|panel| panel.series.len() > 1) {
            for one in (0..panel.series.len()).map(|index| identity(panel, index)) {
                if one.0.1 != Style::Track && !named.contains(&one) {
                    named.push(one);
                }
            }
        }
        let pen = |panel: &'a Panel, index: usize| {
            let style = panel.series[index].style;
            match named.iter().position(|&one| one == identity(panel, index)) {
                Some(entry) => Pen::numbered(style, entry),
                None if named.is_empty() || style == Style::Track => Pen::numbered(style, index),
                None => Pen { style, colour: UNNAMED },
            }
        };
        let pens = panels
            .iter()
            .map(|panel| (0..panel.series.len()).map(|index| pen(panel, index)).collect());
        let entries = named.iter().enumerate();
        let entries =
            entries.map(|(entry, &((name, style), _))| (name, Pen::numbered(style, entry)));
        Self { entries: entries.collect(), pens: pens.collect() }
    }

    /// In rows from `top`. Returns its bottom.
    pub fn draw(&self, canvas: &mut Canvas, [left, right]: [f64; 2], top: f64) -> f64 {
        let mut at = DVec2::new(right, top - LINE / 2.0);
        let more = self.entries.len().saturating_sub(MOST_NAMED);
        let rest = format!("and {more} more");
        let entries = self.entries.iter().take(MOST_NAMED).map(|&(name, pen)| (name, Some(pen)));
        for (name, pen) in entries.chain((more > 0).then_some((rest.as_str(), None))) {
            let lines = wrapped(name, SMALL, right - left - SWATCH - 3.0);
            let width =
                SWATCH + 3.0 + lines.iter().map(|line| width_of(line, SMALL)).fold(0.0, f64::max);
            if at.x + width > right {
                at = DVec2::new(left, at.y + LINE);
            }
            if let Some(pen) = pen {
                let shares: &[f64] = if pen.style == Style::Points { &[0.5] } else { &[0.0, 1.0] };
                pen.draw(canvas, shares.iter().map(|way| at + DVec2::X * SWATCH * way).collect());
            }
            for (number, line) in lines.iter().enumerate() {
                at.y += if number > 0 { LINE } else { 0.0 };
                canvas.text(line, SMALL, at + DVec2::X * (SWATCH + 3.0), 0.0);
            }
            at.x = if lines.len() > 1 { right } else { at.x + width + 8.0 };
        }
        at.y + LINE / 2.0
    }
}
