//! `profile`: the gas along a line, with measurements over it.

use glam::{DVec2, DVec3};

use super::Job;
use super::fields::{LETTERS, MOST_SAMPLES, axis_of, plane_of};
use super::window::{Moments, Statistic};
use crate::error::Result;
use crate::figure::{Axis, Chart, Panel, Series, Style, quantity};

impl Job<'_> {
    fn given_line(&self) -> Result<Option<[DVec3; 2]>> {
        match (self.keys.from, self.keys.to) {
            (Some(from), Some(to)) if from != to => Ok(Some([from, to])),
            (None, None) => Ok(None),
            _ => Err(self.refuse(
                "from",
                "a line needs two different ends",
                "give both `from` and `to`, or neither",
            )),
        }
    }

    /// The axis that the line runs along, if it runs along one.
    fn line_axis(&self) -> Result<Option<usize>> {
        let way = self.given_line()?.map_or(DVec3::Z, |[from, to]| to - from);
        Ok((0..3).find(|&axis| plane_of(axis).iter().all(|&other| way[other] == 0.0)))
    }

    /// A panel for each statistic of each field, with the measurements. Each has an empty first series.
    pub(super) fn profile_axes(&self) -> Result<Chart> {
        let (x, x_names) = match self.line_axis()? {
            Some(2) => (quantity("z"), vec!["z", "height"]),
            Some(axis) => (quantity(LETTERS[axis]), vec![LETTERS[axis]]),
            None => (Axis::new("Distance", "m"), vec!["distance"]),
        };
        let (mut chart, mut names) = (Chart { x, ..Chart::default() }, Vec::new());
        for field in self.field_names()? {
            for statistic in self.statistics() {
                let name = if self.keys.measured.is_some() { "Flashpot" } else { field };
                let series = vec![Series::new(name, Style::Line, [DVec2::ZERO; 0])];
                chart.panels.push(Panel {
                    y: axis_of(field, statistic),
                    series,
                    ..Panel::default()
                });
                let spellings = match statistic {
                    Statistic::Mean => ["#", "mean #", "# mean"],
                    Statistic::Rms => ["rms of #", "rms #", "# rms"],
                };
                names.push(spellings.map(|spelling| spelling.replace('#', field)).to_vec());
            }
        }
        self.overlay(&mut chart, &x_names, &names)?;
        Ok(chart)
    }

    pub(super) fn profile(&self) -> Result<Chart> {
        let (mut chart, fields) = (self.profile_axes()?, self.field_names()?);
        let (frames, axis) = (self.sampled_frames()?, self.line_axis()?);
        let extent = self.extent(&frames, fields[0])?;
        let [from, to] = match self.given_line()? {
            Some(line) => line,
            None => {
                let anchor = self.anchor(&frames, &extent, &[0, 1])?;
                // From the middle of the first voxel to that of the last: beyond them are no data.
                let [low, high] = extent.bounds.map(|corner| corner.z);
                let inset = (extent.voxel / 2.0).min((high - low) / 4.0);
                [low + inset, high - inset].map(|z| anchor.with_z(z))
            }
        };
        if crate::geom::box_span(from, to - from, extent.bounds)
            .is_none_or(|span| span[0] > 1.0 || span[1] < 0.0)
        {
            let [low, high] = extent.bounds;
            let help = format!("they lie between {low:.3} and {high:.3} m");
            return Err(self.refuse("from", "the line misses the data", &help));
        }
        let steps = (from.distance(to) / extent.voxel - 1e-6).ceil().clamp(1.0, MOST_SAMPLES);
        let points: Vec<DVec3> =
            (0..=steps as u32).map(|step| from.lerp(to, f64::from(step) / steps)).collect();
        let place = |point: &DVec3| axis.map_or(point.distance(from), |axis| point[axis]);

        let mut panels = chart.panels.iter_mut();
        for name in fields {
            let mut moments = Moments::new(points.len());
            for frame in frames.clone() {
                let field = self.field(frame, name)?;
                let mut reader = field.reader();
                moments.add(points.iter().map(|&point| field.value(&mut reader, point)));
            }
            for (statistic, panel) in self.statistics().into_iter().zip(&mut panels) {
                let values = points.iter().map(place).zip(moments.of(statistic));
                panel.series[0].points = values.map(DVec2::from).collect();
            }
        }
        let line = axis.map_or(format!("From {from} to {to}"), |axis| {
            plane_of(axis).map(|axis| format!("{} = {} m", LETTERS[axis], from[axis])).join(", ")
        });
        chart.title = format!("{line}, {}", self.when(&frames)).replace('-', "−");
        Ok(chart)
    }
}
