//! Polygons to triangles.

use glam::{DVec3, Vec3};

/// A polygon with more corners becomes a fan, since clipping ears takes quadratic time or worse.
const MOST_CLIPPED: usize = 1000;

/// Appends the triangles of a polygon, which may be concave, by clipping its ears.
pub fn triangulate(polygon: &[u32], positions: &[Vec3], triangles: &mut Vec<[u32; 3]>) {
    if let [a, b, c] = *polygon {
        return triangles.push([a, b, c]);
    }
    let at = |vertex: u32| positions[vertex as usize].as_dvec3();
    let spread = |[a, b, c]: [u32; 3]| (at(b) - at(a)).cross(at(c) - at(a));
    let fan = |ring: &[u32]| -> Vec<[u32; 3]> {
        ring.windows(2).skip(1).map(|side| [ring[0], side[0], side[1]]).collect()
    };
    let normal: DVec3 = fan(polygon).into_iter().map(spread).sum();
    let turn = |corners| spread(corners).dot(normal);

    let mut ring = polygon.to_vec();
    while (4..=MOST_CLIPPED).contains(&ring.len()) {
        let around = |tip: usize| [tip - 1, tip, tip + 1].map(|index| ring[index % ring.len()]);
        let is_ear = |&tip: &usize| {
            let ear @ [a, b, c] = around(tip);
            let covers = |&other: &u32| {
                ear.iter().all(|&corner| at(corner) != at(other))
                    && [[a, b], [b, c], [c, a]].iter().all(|&[a, b]| turn([a, b, other]) >= 0.0)
            };
            turn(ear) > 0.0 && !ring.iter().any(covers)
        };
        let Some(tip) = (1..=ring.len()).find(is_ear) else { break };
        triangles.push(around(tip));
        ring.remove(tip % ring.len());
    }
    triangles.extend(fan(&ring));
}
