//! A mesh whose vertices each move along a line as time goes from 0 to 1, and when a moving point
//! meets it: where the point and a triangle's corners lie in one plane (Provot 1997).

use std::sync::{Arc, OnceLock};

use glam::{DVec2, DVec3, Vec3, Vec3A};

use super::{BoxTree, Mesh, MeshTree, Nearest, box_span, nearest_weights, point_at, survey};

/// Triangles overlap by this share of their edges, so that no point slips between two.
const SEAM: f64 = 1e-9;
/// Boxes are larger than their triangles by this share of the whole, to cover rounding to f32.
const SLACK: f64 = 1e-5;

#[derive(Clone)]
pub struct Morph {
    /// Where the vertices of `end` set out from.
    start: Arc<[Vec3]>,
    pub end: Arc<MeshTree>,
    bounds: [DVec3; 2],
    /// Each box holds a triangle at all times, and is relative to the lower bound.
    tree: Arc<OnceLock<BoxTree>>,
}

/// A point's meeting with a triangle.
#[derive(Clone, Copy, Debug)]
pub struct Encounter {
    /// Since the point set out.
    pub delay: f64,
    pub triangle: u32,
    /// Of the second and third corners.
    pub weights: DVec2,
    /// Outwards, at that time.
    pub normal: DVec3,
    /// The surface's own, along the normal.
    pub speed: f64,
}

impl Morph {
    pub fn still(mesh: Mesh) -> Self {
        Self::between(mesh.positions[..].into(), Arc::new(MeshTree::new(mesh)))
    }

    /// From this one's end to a mesh with the same triangles.
    pub fn then(&self, mesh: Mesh) -> Self {
        Self::between(self.end.mesh.positions[..].into(), Arc::new(MeshTree::new(mesh)))
    }

    pub fn between(start: Arc<[Vec3]>, end: Arc<MeshTree>) -> Self {
        let [low, high] = survey::bounds(start.iter().map(|at| at.as_dvec3()).chain(end.extent()));
        let slack = SLACK * low.distance(high);
        Self { start, end, bounds: [low - slack, high + slack], tree: Arc::default() }
    }

    /// Of all that it sweeps.
    pub fn bounds(&self) -> [DVec3; 2] {
        self.bounds
    }

    fn tree(&self) -> &BoxTree {
        self.tree.get_or_init(|| {
            let (boxes, slack) =
                (self.end.boxes(), (SLACK * self.bounds[0].distance(self.bounds[1])) as f32);
            boxes.refit(|item| {
                let corners = self.ends(boxes.order[item]).into_iter().flatten();
                let local = corners.map(|corner| (corner.as_dvec3() - self.bounds[0]).as_vec3a());
                let grow = |[low, high]: [Vec3A; 2], at| [low.min(at), high.max(at)];
                let [low, high] = local.fold([Vec3A::INFINITY, Vec3A::NEG_INFINITY], grow);
                [low - slack, high + slack]
            })
        })
    }

    /// A triangle's corners at the start and at the end.
    #[inline]
    fn ends(&self, triangle: u32) -> [[Vec3; 3]; 2] {
        let vertices = self.end.mesh.triangles[triangle as usize];
        [vertices.map(|vertex| self.start[vertex as usize]), self.end.mesh.corners(triangle)]
    }

    #[inline]
    pub fn corners(&self, triangle: u32, time: f64) -> [DVec3; 3] {
        let [start, end] = self.ends(triangle);
        [0, 1, 2].map(|corner| start[corner].as_dvec3().lerp(end[corner].as_dvec3(), time))
    }

    /// How far a point of a triangle moves from the start to the end.
    #[inline]
    pub fn displacement(&self, triangle: u32, weights: [f64; 2]) -> DVec3 {
        let [start, end] = self.ends(triangle);
        point_at([0, 1, 2].map(|corner| (end[corner] - start[corner]).as_dvec3()), weights)
    }

    /// At a time. `None` if nothing is nearer than `reach`.
    pub fn nearest(&self, time: f64, point: DVec3, reach: f64) -> Option<Nearest> {
        let (tree, mut found) = (self.tree(), None::<Nearest>);
        let squared = |distance: f64| (distance * distance) as f32;
        tree.around((point - self.bounds[0]).as_vec3(), squared(reach), |leaf| {
            for &triangle in &tree.order[leaf] {
                let corners = self.corners(triangle, time);
                let weights = nearest_weights(corners, point);
                let candidate = point_at(corners, weights);
                let distance = candidate.distance(point);
                if distance < found.map_or(reach, |near| near.distance) {
                    found = Some(Nearest { point: candidate, distance, triangle, weights });
                }
            }
            squared(found.map_or(reach, |near| near.distance))
        });
        found
    }

    /// The first meeting within `limit` of a point that is at `origin` at `time`, from either side.
    pub fn meet(&self, time: f64, origin: DVec3, velocity: DVec3, limit: f64) -> Option<Encounter> {
        let [enter, leave] = box_span(origin, velocity, self.bounds)?;
        let (skipped, mut found) = (enter.max(0.0), None);
        let (from, length) = (origin + velocity * skipped, leave.min(limit) - skipped);
        if length <= 0.0 {
            return None;
        }
        let (local, mut left) = ((from - self.bounds[0]).as_vec3(), length);
        self.tree().along(local, (velocity * length).as_vec3(), 1.0, |leaf| {
            for &triangle in &self.tree().order[leaf] {
                if let Some(met) = self.cross(triangle, time + skipped, [from, velocity], left) {
                    (left, found) = (met.delay, Some(met));
                }
            }
            (left / length) as f32
        });
        found.map(|met| Encounter { delay: skipped + met.delay, ..met })
    }

    /// A point that waits is inside if the surface next passes it on the way in, or never does and
    /// ends around it.
    pub fn contains(&self, point: DVec3, time: f64) -> bool {
        match self.meet(time, point, DVec3::ZERO, 1.0 - time) {
            Some(met) => met.speed < 0.0,
            None => self.end.contains(point),
        }
    }

    fn cross(
        &self,
        triangle: u32,
        time: f64,
        [origin, velocity]: [DVec3; 2],
        limit: f64,
    ) -> Option<Encounter> {
        let [start, end] = self.ends(triangle);
        let moves = |at: usize| end[at].as_dvec3() - start[at].as_dvec3();
        let corner = |at: usize| start[at].as_dvec3() + moves(at) * time;
        // Two edges and the point, from the first corner: each now, and its rate.
        let (u, du) = (corner(1) - corner(0), moves(1) - moves(0));
        let (v, dv) = (corner(2) - corner(0), moves(2) - moves(0));
        let (p, dp) = (origin - corner(0), velocity - moves(0));
        let (n0, n1, n2) = (u.cross(v), u.cross(dv) + du.cross(v), du.cross(dv));
        let height = [p.dot(n0), p.dot(n1) + dp.dot(n0), p.dot(n2) + dp.dot(n1), dp.dot(n2)];
        roots(height, limit).find_map(|delay| {
            let (u, v, p) = (u + du * delay, v + dv * delay, p + dp * delay);
            let area = u.cross(v);
            let weights =
                DVec2::new(p.cross(v).dot(area), u.cross(p).dot(area)) / area.length_squared();
            (weights.x > -SEAM && weights.y > -SEAM && weights.x + weights.y < 1.0 + SEAM).then(
                || {
                    let normal = area.normalize();
                    let speed = (moves(0) + du * weights.x + dv * weights.y).dot(normal);
                    Encounter { delay, triangle, weights, normal, speed }
                },
            )
        })
    }
}

/// Where a cubic, given from its constant up, changes sign between 0 and `limit`, in order.
fn roots([a, b, c, d]: [f64; 4], limit: f64) -> impl Iterator<Item = f64> {
    let value = move |x: f64| a + x * (b + x * (c + x * d));
    // Between its turning points it has at most one. A missing one is NaN, which `max` drops.
    let pivot = -(c + (c * c - 3.0 * b * d).sqrt().copysign(c));
    let within = |x: f64| f64::min(x.max(0.0), limit);
    let (first, second) = (within(pivot / (3.0 * d)), within(b / pivot));
    let stops = [0.0, first.min(second), first.max(second), limit];
    (0..3).filter_map(move |piece| {
        let (mut low, mut high) = (stops[piece], stops[piece + 1]);
        let rises = value(low) < 0.0;
        if rises == (value(high) < 0.0) {
            return None;
        }
        // Newton's method, which halves the bracket where it would leave it.
        let mut x = low.midpoint(high);
        for _ in 0..64 {
            *(if (value(x) < 0.0) == rises { &mut low } else { &mut high }) = x;
            let newton = x - value(x) / (b + x * (2.0 * c + 3.0 * x * d));
            let last = x;
            x = if (low..=high).contains(&newton) { newton } else { low.midpoint(high) };
            if (x - last).abs() <= 1e-14 * x {
                break;
            }
        }
        Some(x)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::Shape;
    use crate::math::random::Random;

    #[test]
    fn a_cubic_s_roots_come_in_order_whatever_its_degree() {
        for (cubic, expected) in [
            ([-6.0, 11.0, -6.0, 1.0], &[1.0, 2.0, 3.0][..]),
            ([2.0, -3.0, 1.0, 0.0], &[1.0, 2.0]),
            ([1.0, -2.0, 0.0, 0.0], &[0.5]),
            ([-8.0, 0.0, 0.0, 1.0], &[2.0]),
            ([1.0, 0.0, 0.0, 0.0], &[]),
            ([-5.0, 1.0, 0.0, 0.0], &[]),
        ] {
            let found: Vec<f64> = roots(cubic, 4.0).collect();
            assert_eq!(found.len(), expected.len(), "{cubic:?}");
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?}");
        }
    }

    #[test]
    fn no_point_changes_sides_of_a_twisting_box_without_meeting_it() {
        let start = Shape::Box { size: DVec3::new(1.0, 0.6, 0.8) }.to_mesh();
        let at = |time: f32| {
            let twisted = |&at: &Vec3| at.lerp(at.rotate_z(at.z) * 1.3 + Vec3::X, time);
            Mesh { positions: start.positions.iter().map(twisted).collect(), ..start.clone() }
        };
        let (morph, middle) = (Morph::still(at(0.0)).then(at(1.0)), MeshTree::new(at(0.5)));
        let mut random = Random::keyed(&[5]);
        let mut place = || DVec3::from([(); 3].map(|()| 2.0 * f64::from(random.unit()) - 0.8));
        let mut crossed = 0;
        for _ in 0..2000 {
            let (from, to) = (place(), place());
            assert_eq!(morph.contains(from, 0.5), middle.contains(from), "{from}");
            if middle.contains(from) != morph.end.contains(to) {
                let velocity = 2.0 * (to - from);
                let met = morph.meet(0.5, from, velocity, 0.5).unwrap();
                let surface = MeshTree::new(at(0.5 + met.delay as f32));
                assert!(surface.distance(from + velocity * met.delay).abs() < 1e-6);
                assert_eq!(velocity.dot(met.normal) > met.speed, middle.contains(from));
                crossed += 1;
            }
        }
        assert!(crossed > 100, "{crossed}");
    }
}
