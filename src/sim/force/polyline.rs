//! A force's curve as straight segments, in the force's own frame.

use glam::{DVec3, Vec3A};

use crate::math::track::{Interpolation, Track};
use crate::scene::force::Curve;

/// Segments to a radius of the tube, and the most between two of the curve's points.
const PER_RADIUS: f64 = 2.0;
const MOST_PER_SPAN: f64 = 64.0;

pub struct Polyline {
    pub points: Vec<Vec3A>,
    tangents: Vec<Vec3A>,
}

impl Polyline {
    /// The knots are spaced by chord length, so uneven points make no loop.
    pub fn new(curve: &Curve) -> Self {
        let mut knots = vec![(0.0, curve.points[0])];
        for &point in &curve.points {
            let (along, last) = knots[knots.len() - 1];
            let next = along + point.distance(last);
            knots.extend((next > along).then_some((next, point)));
        }
        let spline = Track::new(knots.clone(), Interpolation::Spline).expect("the knots rise");
        let places = knots.windows(2).flat_map(|pair| {
            let (from, length) = (pair[0].0, pair[1].0 - pair[0].0);
            let count = (PER_RADIUS * length / curve.radius).ceil().clamp(2.0, MOST_PER_SPAN);
            (1..=count as u32).map(move |step| from + length * f64::from(step) / count)
        });
        let points: Vec<Vec3A> =
            [0.0].into_iter().chain(places).map(|at| DVec3::as_vec3a(spline.at(at))).collect();
        let tangent = |at: usize| {
            (points[(at + 1).min(points.len() - 1)] - points[at.saturating_sub(1)])
                .normalize_or_zero()
        };
        Self { tangents: (0..points.len()).map(tangent).collect(), points }
    }

    /// The way from a segment's nearest point to a point, and how far along the segment that is.
    #[inline]
    fn offset(&self, segment: usize, point: Vec3A) -> (Vec3A, f32) {
        let (start, edge) = (self.points[segment], self.points[segment + 1] - self.points[segment]);
        let along = ((point - start).dot(edge) / edge.length_squared().max(1e-30)).clamp(0.0, 1.0);
        (point - start - along * edge, along)
    }

    /// The segments that may be the nearest to a point of a ball, and within `reach` of it.
    pub fn candidates(&self, centre: Vec3A, radius: f32, reach: f32) -> Vec<usize> {
        let segments = 0..self.points.len() - 1;
        let distance = |&segment: &usize| self.offset(segment, centre).0.length();
        let least = segments.clone().map(|at| distance(&at)).fold(f32::INFINITY, f32::min);
        let furthest = (least + 2.0 * radius).min(reach + radius);
        segments.filter(|segment| distance(segment) <= furthest).collect()
    }

    /// The way from the curve to a point, and the curve's tangent there.
    #[inline]
    pub fn nearest(&self, candidates: &[usize], point: Vec3A) -> (Vec3A, Vec3A) {
        let (mut least, mut best) = (f32::INFINITY, candidates[0]);
        for &segment in candidates {
            let square = self.offset(segment, point).0.length_squared();
            (least, best) = if square < least { (square, segment) } else { (least, best) };
        }
        let (offset, along) = self.offset(best, point);
        (offset, self.tangents[best].lerp(self.tangents[best + 1], along).normalize_or_zero())
    }
}
