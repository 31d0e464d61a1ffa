//! Panels of lines, points, bars or a map, one over the other, on one x axis.

use glam::DVec2;

use super::PER_MILLIMETRE;
use super::canvas::{Canvas, Drawing, INK, LINE, SMALL, TEXT, width_of, wrapped};
use super::colours::LINES;
use super::legend::{Pen, SeriesLegend};
use super::map::Map;
use super::scale::{Scale, ends_for};
use crate::error::Result;

/// In points.
pub const EDGE: f64 = 3.0;
pub const TICK: f64 = 2.5;
/// Half the width of an error bar's end.
const CAP: f64 = 1.5;

#[derive(Clone, Default)]
pub struct Axis {
    pub name: String,
    pub unit: String,
    pub log: bool,
    pub range: Option<[f64; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    Dashed,
    Points,
    /// Each runs from its x to the next point's.
    Bars,
    /// One of many lines.
    Track,
}

#[derive(Clone)]
pub struct Series {
    pub name: String,
    pub style: Style,
    pub points: Vec<DVec2>,
    /// How far the error bars reach each way from each point, or nothing.
    pub errors: Vec<DVec2>,
}

#[derive(Default)]
pub struct Panel {
    pub y: Axis,
    pub series: Vec<Series>,
    pub map: Option<Map>,
    /// Whether a unit is as long on both axes.
    pub true_shape: bool,
}

#[derive(Default)]
pub struct Chart {
    pub title: String,
    pub x: Axis,
    pub panels: Vec<Panel>,
}

/// A panel's place on the paper.
pub struct Frame<'a> {
    pub corners: [DVec2; 2],
    scales: [&'a Scale; 2],
}

impl Axis {
    pub fn new(name: &str, unit: &str) -> Self {
        Self { name: name.into(), unit: unit.into(), ..Self::default() }
    }

    fn heading(&self) -> String {
        if self.unit.is_empty() {
            self.name.clone()
        } else {
            format!("{} ({})", self.name, self.unit)
        }
    }
}

impl Series {
    pub fn new(
        name: &str,
        style: Style,
        points: impl IntoIterator<Item = impl Into<DVec2>>,
    ) -> Self {
        let points = points.into_iter().map(Into::into).collect();
        Self { name: name.into(), style, points, errors: Vec::new() }
    }

    /// The two ends of each error bar.
    fn bars(&self) -> impl Iterator<Item = [DVec2; 2]> {
        let points = self.points.iter().zip(&self.errors).filter(|(point, _)| point.is_finite());
        points.flat_map(|(&point, &error)| {
            let ways = [DVec2::X * error, DVec2::Y * error].into_iter();
            ways.filter(|way| *way != DVec2::ZERO).map(move |way| [point - way, point + way])
        })
    }
}

impl Frame<'_> {
    pub fn place(&self, point: DVec2) -> DVec2 {
        let share = DVec2::new(self.scales[0].share(point.x), 1.0 - self.scales[1].share(point.y));
        let far = DVec2::splat(1e3);
        let share = if share.is_finite() { share.clamp(-far, far) } else { DVec2::NAN };
        self.corners[0] + (self.corners[1] - self.corners[0]) * share
    }
}

impl Panel {
    /// What its axes must hold, within the range of `x`. A log axis cuts off an error bar that reaches 0.
    fn points(&self, x: &Axis) -> impl Iterator<Item = DVec2> {
        let corners = self.map.iter().flat_map(|map| map.corners);
        let ends = self.series.iter().flat_map(Series::bars).flatten();
        let ends = ends.filter(|end| (!x.log || end.x > 0.0) && (!self.y.log || end.y > 0.0));
        let points = self.series.iter().flat_map(|series| series.points.iter().copied());
        let [low, high] = x.range.unwrap_or([f64::MIN, f64::MAX]);
        let lines = self.series.iter().filter(|series| series.style != Style::Points);
        let crossings = lines.flat_map(|series| series.points.windows(2)).flat_map(move |pair| {
            let along = [low, high].map(|end| (end - pair[0].x) / (pair[1].x - pair[0].x));
            along
                .into_iter()
                .filter(|along| (0.0..1.0).contains(along))
                .map(|along| pair[0].lerp(pair[1], along))
        });
        let shown = points.chain(ends).filter(move |point| (low..=high).contains(&point.x));
        shown.chain(crossings).filter(|point| !point.is_nan()).chain(corners)
    }

    fn has(&self, style: Style) -> bool {
        self.series.iter().any(|series| series.style == style)
    }

    fn y_ends(&self, x: &Axis) -> Result<[f64; 2]> {
        if !self.has(Style::Bars) {
            return ends_for(&self.y, self.points(x).map(|point| point.y), self.map.is_some());
        }
        let counts = self.points(x).map(|point| point.y).filter(|&count| count > 0.0);
        ends_for(&self.y, counts.chain([if self.y.log { 0.7 } else { 0.0 }]), false)
    }
}

impl Chart {
    /// Sizes are in millimetres. `height` is that of each panel's frame.
    pub fn draw(&self, width: f64, height: Option<f64>) -> Result<Drawing> {
        let (width, mut canvas) = (width * PER_MILLIMETRE, Canvas::default());
        let snug = self.panels.iter().any(|panel| panel.map.is_some() || panel.has(Style::Bars));
        let mut x_ends = ends_for(
            &self.x,
            self.panels.iter().flat_map(|panel| panel.points(&self.x)).map(|point| point.x),
            snug,
        )?;
        let mut y_ends: Vec<[f64; 2]> =
            self.panels.iter().map(|panel| panel.y_ends(&self.x)).collect::<Result<_>>()?;
        let usual = width.min(340.0) * if self.panels.len() > 1 { 0.3 } else { 0.55 };
        let mut tall = height.map_or(usual, |millimetres| millimetres * PER_MILLIMETRE);

        // Margins depend on the ticks, and the ticks on the room that the margins leave.
        let (mut left, mut right) = (0.15 * width, 0.95 * width);
        let (data, mut scales) = ((x_ends, y_ends[0]), None);
        for _ in 0..3 {
            if self.panels[0].true_shape {
                let spans = DVec2::new(data.0[1] - data.0[0], data.1[1] - data.1[0]);
                let natural = (right - left) * spans.y / spans.x;
                tall = height
                    .map_or(natural.clamp(0.35 * width.min(240.0), 1.1 * width.min(300.0)), |_| {
                        tall
                    });
                let per_point = (spans / DVec2::new(right - left, tall)).max_element();
                let widened = |[low, high]: [f64; 2], length: f64| {
                    [-0.5, 0.5].map(|side| (low + high) / 2.0 + side * per_point * length)
                };
                (x_ends, y_ends[0]) = (widened(data.0, right - left), widened(data.1, tall));
            }
            let x = Scale::new(&self.x, x_ends, |label| {
                (width_of(label, SMALL) + 12.0) / (right - left)
            });
            let ys: Vec<Scale> = (self.panels.iter().zip(&y_ends))
                .map(|(panel, &ends)| Scale::new(&panel.y, ends, |_| 14.0 / tall))
                .collect();
            left = ys.iter().map(|y| EDGE + labels_width(y, tall)).fold(0.0, f64::max);
            let bar = self.panels[0].map.as_ref().map(|map| map.legend_width(tall)).transpose()?;
            let overhang = x.ticks.last().map_or(0.0, |(value, label)| {
                width_of(label, SMALL) / 2.0 - (1.0 - x.share(*value)) * 0.5 * width
            });
            right = (width - EDGE - overhang.max(bar.unwrap_or(2.0))).max(left + 10.0);
            scales = Some((x, ys));
        }
        let (x, ys) = scales.expect("there was a round");

        let mut top = canvas.paragraph(&self.title, TEXT + 1.0, [EDGE, width - 2.0 * EDGE], EDGE);
        let legend = SeriesLegend::new(&self.panels);
        top = legend.draw(&mut canvas, [left, width - EDGE], top);
        for ((panel, y), pens) in self.panels.iter().zip(&ys).zip(&legend.pens) {
            top += 4.5 + panel.map.as_ref().map_or(0.0, Map::key_height);
            let frame = Frame {
                corners: [DVec2::new(left, top), DVec2::new(right, top + tall)],
                scales: [&x, y],
            };
            draw_axes(&mut canvas, &frame, panel.map.is_none());
            if let Some(map) = &panel.map {
                map.draw(&mut canvas, &frame)?;
            }
            canvas.clipped(frame.corners, |canvas| {
                for (series, &pen) in panel.series.iter().zip(pens) {
                    draw_series(canvas, series, pen, &frame);
                }
            });
            canvas.rectangle(frame.corners, "none", INK);
            top += tall + 4.5;
        }
        for (value, label) in &x.ticks {
            canvas.text(
                label,
                SMALL,
                DVec2::new(left + (right - left) * x.share(*value), top + 3.6),
                0.5,
            );
        }
        let bottom = canvas.paragraph(&x.label, TEXT, [left, right - left], top + LINE - 1.0);
        Ok(canvas.finish(DVec2::new(width, bottom + EDGE)))
    }

    /// Its data: a row of headings, and then one for each point.
    pub fn rows(&self) -> Vec<Vec<String>> {
        if let Some(map) = &self.panels[0].map {
            return map.rows([&self.x, &self.panels[0].y, &map.legend.axis].map(Axis::heading));
        }
        let has_errors =
            self.panels.iter().flat_map(|it| &it.series).any(|it| !it.errors.is_empty());
        let mut rows =
            vec![["series", &self.x.heading(), "value", "quantity"].map(String::from).to_vec()];
        rows[0].extend(
            ["x error", "value error"].map(String::from).into_iter().filter(|_| has_errors),
        );
        for panel in &self.panels {
            for series in &panel.series {
                for (index, point) in series.points.iter().enumerate().filter(|it| it.1.is_finite())
                {
                    let [x, y] = point.to_array().map(|number| format!("{number:?}"));
                    let mut row = vec![series.name.clone(), x, y, panel.y.heading()];
                    let error = series.errors.get(index).copied().unwrap_or_default().to_array();
                    let error =
                        error.map(|by| if by > 0.0 { format!("{by:?}") } else { String::new() });
                    row.extend(error.into_iter().filter(|_| has_errors));
                    rows.push(row);
                }
            }
        }
        rows
    }
}

/// Of an upright axis's ticks and label.
pub fn labels_width(scale: &Scale, tall: f64) -> f64 {
    let ticks = scale.ticks.iter().map(|tick| width_of(&tick.1, SMALL)).fold(0.0, f64::max);
    wrapped(&scale.label, TEXT, tall).len() as f64 * LINE + ticks + TICK + 4.0
}

/// The ticks and the label of an upright axis at `x`, on the `side` -1 for left or 1 for right.
pub fn draw_upright(canvas: &mut Canvas, scale: &Scale, [top, bottom]: [DVec2; 2], side: f64) {
    let place = |value: f64| bottom.lerp(top, scale.share(value));
    let ticks = scale
        .ticks
        .iter()
        .map(|tick| (tick.0, TICK))
        .chain(scale.minor.iter().map(|&value| (value, TICK / 2.0)));
    canvas.strokes(
        ticks.map(|(value, length)| [place(value), place(value) + DVec2::X * (side * length)]),
        INK,
        0.5,
        "",
    );
    for (value, label) in &scale.ticks {
        canvas.text(
            label,
            SMALL,
            place(*value) + DVec2::X * (side * (TICK + 1.5)),
            (1.0 - side) / 2.0,
        );
    }
    let (lines, width) =
        (wrapped(&scale.label, TEXT, bottom.y - top.y), labels_width(scale, bottom.y - top.y));
    let first = if side < 0.0 { -width } else { width - lines.len() as f64 * LINE };
    for (index, line) in lines.iter().enumerate() {
        canvas.upright_text(
            line,
            top.midpoint(bottom) + DVec2::X * (first + (index as f64 + 0.5) * LINE),
        );
    }
}

fn draw_axes(
    canvas: &mut Canvas,
    Frame { corners: [low, high], scales: [x, y] }: &Frame,
    ruled: bool,
) {
    let across = |value: f64| DVec2::new(low.x + (high.x - low.x) * x.share(value), high.y);
    if ruled {
        let upright = x.ticks.iter().map(|tick| [across(tick.0), across(tick.0).with_y(low.y)]);
        let level = y.ticks.iter().map(|tick| {
            [low.x, high.x].map(|at| DVec2::new(at, high.y + (low.y - high.y) * y.share(tick.0)))
        });
        canvas.strokes(upright.chain(level), "#e4e4e4", 0.4, "");
    }
    let ticks = x
        .ticks
        .iter()
        .map(|tick| (tick.0, TICK))
        .chain(x.minor.iter().map(|&value| (value, TICK / 2.0)));
    canvas.strokes(
        ticks.map(|(value, length)| [across(value), across(value) + DVec2::Y * length]),
        INK,
        0.5,
        "",
    );
    draw_upright(canvas, y, [*low, low.with_y(high.y)], -1.0);
}

fn draw_series(canvas: &mut Canvas, series: &Series, pen: Pen, frame: &Frame) {
    if series.style == Style::Bars {
        for pair in series.points.windows(2).filter(|pair| pair[0].y > 0.0) {
            let foot = frame.place(pair[1].with_y(pair[0].y)).with_y(frame.corners[1].y);
            canvas.rectangle([frame.place(pair[0]), foot], LINES[0], "white");
        }
        return;
    }
    let bars = series.bars().map(|[low, high]| {
        // What a log axis cannot show lies beyond its lower end.
        let shown = frame.place(low);
        let beyond = frame.place(high) + (low - high).normalize() * DVec2::new(1e3, -1e3);
        [if shown.is_finite() { shown } else { beyond }, frame.place(high)]
    });
    let lines = bars.filter(|[low, _]| low.is_finite()).flat_map(|[low, high]| {
        let cap = (high - low).normalize_or_zero().perp() * CAP;
        [[low, high], [low - cap, low + cap], [high - cap, high + cap]]
    });
    canvas.strokes(lines, pen.colour, 0.5, "");
    pen.draw(canvas, series.points.iter().map(|&point| frame.place(point)).collect());
}
