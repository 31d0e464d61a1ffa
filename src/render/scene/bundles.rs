//! Packet traversal: where coherent rays meet surfaces. They walk through meshes sixteen at a time, and
//! find the distances that each would alone.

use super::surfaces::{Hit, Part, Solid, Surfaces, drop_hit, end_at};
use super::top_level::{FourBoxes, TopLevelBvh};
use crate::geom::{BUNDLE, Bundle, MeshTree, Shape, ShapeHit};
use crate::render::medium::TrackedRay;
use crate::render::ray::Ray;
use crate::simd::each_lane;

impl Surfaces {
    /// [`Self::hit`] for each ray.
    pub fn hits(&self, rays: &[Ray]) -> Vec<Option<Hit>> {
        let Some(boxes) = self.boxes_for_bundles() else {
            return rays.iter().map(|ray| self.hit(ray)).collect();
        };
        let ground: Vec<_> = rays.iter().map(|ray| self.ground_distance(ray)).collect();
        let sights: Vec<_> =
            rays.iter().zip(&ground).map(|(&ray, at)| (ray, at.unwrap_or(f64::INFINITY))).collect();
        let obstacles =
            sights.chunks(BUNDLE).flat_map(|sights| self.obstacles::<false>(boxes, sights));
        let on_ground = |distance| Hit { distance, part: Part::Ground };
        ground
            .into_iter()
            .zip(obstacles)
            .map(|(ground, hit)| hit.or(ground.map(on_ground)))
            .collect()
    }

    /// As [`Self::limit`].
    pub fn limit_together(&self, tracked_rays: &mut [TrackedRay]) -> Vec<Option<Hit>> {
        let hits = self.hits(&tracked_rays.iter().map(|tracked| tracked.ray).collect::<Vec<_>>());
        end_at(hits, tracked_rays)
    }

    /// [`Self::obstruct`] for each ray and its limit.
    pub fn obstructed(&self, sights: &[(Ray, f64)]) -> Vec<bool> {
        let Some(boxes) = self.boxes_for_bundles() else {
            return sights.iter().map(|(ray, limit)| self.obstruct(ray, *limit)).collect();
        };
        let obstacles =
            sights.chunks(BUNDLE).flat_map(|sights| self.obstacles::<true>(boxes, sights));
        obstacles.take(sights.len()).map(|hit| hit.is_some()).collect()
    }

    /// `None` where single rays are as quick: with no mesh to share, or among many solids, most of
    /// which a single ray's first hit rules out.
    fn boxes_for_bundles(&self) -> Option<&[FourBoxes]> {
        let TopLevelBvh::Few(boxes, _) = &self.top_level else { return None };
        self.solids.iter().any(|solid| still_mesh(solid).is_some()).then_some(boxes)
    }

    /// The nearest hit of each that is not the ground's, or `ANY`.
    fn obstacles<const ANY: bool>(
        &self,
        boxes: &[FourBoxes],
        sights: &[(Ray, f64)],
    ) -> [Option<Hit>; BUNDLE] {
        let mut hits = [None; BUNDLE];
        let limit = |hit: Option<Hit>, lane: usize| match hit {
            Some(_) if ANY => -1.0,
            hit => hit.map_or(sights[lane].1, |hit| hit.distance),
        };
        let rays = sights.iter().enumerate();
        let bundle = Bundle::new(
            rays.map(|(lane, (ray, limit))| (lane, ray.origin, ray.direction.as_dvec3(), *limit)),
        );
        let entering = boxes.iter().flat_map(|four| bundle.entering(four.as_flattened()));
        for ((index, solid), entering) in (0..).zip(&self.solids).zip(entering) {
            if entering == 0 {
                continue;
            }
            let (mesh, mut rays, mut crossings) =
                (still_mesh(solid), [None; BUNDLE], [None; BUNDLE]);
            for lane in each_lane(entering) {
                let limit = limit(hits[lane], lane);
                let ray = &sights[lane].0;
                match mesh {
                    _ if limit <= 0.0 => {}
                    Some(_) => {
                        let (origin, direction) = solid.local(ray);
                        rays[lane] = Some((origin, direction, limit));
                    }
                    None => crossings[lane] = solid.hit(ray, limit),
                }
            }
            if let Some(mesh) = mesh {
                crossings = mesh.cross_all::<ANY>(&rays);
            }
            for (hit, crossing) in hits.iter_mut().zip(crossings) {
                if let Some(ShapeHit { distance, triangle, weights }) = crossing {
                    *hit = Some(Hit { distance, part: Part::Solid { index, triangle, weights } });
                }
            }
        }
        for (liquid, (spheres, finish)) in (0..).zip(&self.liquids) {
            for (lane, ((ray, _), hit)) in sights.iter().zip(&mut hits).enumerate() {
                let limit = Some(limit(*hit, lane)).filter(|&limit| limit > 0.0);
                if let Some((distance, sphere)) =
                    limit.and_then(|limit| drop_hit::<ANY>(spheres, finish, ray, limit))
                {
                    *hit = Some(Hit { distance, part: Part::Drop { liquid, sphere } });
                }
            }
        }
        hits
    }
}

fn still_mesh(solid: &Solid) -> Option<&MeshTree> {
    match &solid.shape {
        Shape::Mesh(tree) if solid.motion.is_none() => Some(tree),
        _ => None,
    }
}
