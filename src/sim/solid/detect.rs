//! Collision detection: finds the pairs that may touch during a step. Normals are fixed at its
//! start, so nothing tunnels through a thin body.

use glam::DVec3;
use rayon::prelude::*;

use super::Solids;
use super::collision_mesh::{ClosestPoint, CollisionMesh, SurfacePoint};
use super::contact::{Contact, ContactHistory, Key};
use super::part::{Part, VelocityBound};
use super::step::GAMMA;
use crate::geom::{BoxTree, Pose, Shape};
use crate::scene::body::Body;

/// The space that is kept between two solids, or a solid and a sheet, in elements.
const CLEARANCE: f64 = 0.02;
/// A contact's stiffness over that of its nodes: against an obstacle, and against a solid.
const HARDNESS: [f64; 2] = [10.0, 3.0];
/// Upper limit on a contact's stiffness, over the inertia term of all the solids. Anything stiffer
/// only slows the solver.
const HARDEST: f64 = 1000.0;
/// Things that overlap when they first meet are parted at this many radii a second.
const PARTING: f64 = 0.5;
/// An element with a principal stretch below this is too flat for self-collision.
const CRUSHED: f64 = 0.2;

/// The first number of a [`Key`]. The second is a solid, the third its feature and the last the other thing.
#[derive(Clone, Copy)]
enum Kind {
    Ground,
    Obstacle,
    FaceOnObstacle,
    Solid,
    /// The other solid's number is added.
    Creases,
}

/// A pair of points that may meet.
struct ContactCandidate {
    key: Key,
    terms: Vec<(u32, f64)>,
    normal: DVec3,
    distance: f64,
    clearance: f64,
    drift: DVec3,
    friction: f64,
}

/// One solid's search.
struct Search<'a> {
    index: u32,
    part: &'a Part,
    velocity_bound: VelocityBound,
    interval: [f64; 2],
    /// How far gravity alone moves something in the step.
    fall: f64,
}

impl Solids {
    pub(super) fn find_contacts(&self, interval @ [from, to]: [f64; 2]) -> Vec<Contact> {
        let fall = self.gravity.length() * (to - from) * (to - from);
        let searches = (0..).zip(&self.parts).map(|(index, part)| Search {
            index,
            part,
            velocity_bound: part.velocity_bound(&self.state.velocities),
            interval,
            fall,
        });
        let (searches, mut touches): (Vec<Search>, _) = (searches.collect(), Vec::new());
        for search in &searches {
            if self.ground {
                search.ground(&mut touches);
            }
            (0..)
                .zip(&self.obstacles)
                .for_each(|(at, body)| search.obstacle(at, body, &mut touches));
            searches.iter().for_each(|other| search.solid(other, &mut touches));
        }
        let seconds = (to - from).max(self.least_contact_step());
        let inertia = 1.0 / (GAMMA * GAMMA * seconds * seconds);
        let hardest = HARDEST * inertia * self.parts.iter().map(|part| part.mass).sum::<f64>();
        let contact = |touch: ContactCandidate| {
            let ContactCandidate { key, terms, normal, distance, clearance, drift, friction } =
                touch;
            let compliance = |&(node, weight): &(u32, f64)| {
                let part = &self.parts[self.owner(node)];
                let own = node as usize - part.nodes.start;
                let free = (self.free[node as usize] * normal).length_squared();
                free * weight * weight
                    / (part.nodal_stiffness[own] + inertia * part.model().lumped_masses[own])
            };
            let compliance: f64 = terms.iter().map(compliance).sum();
            let overlap = (clearance - distance).max(0.0);
            let mut history = self.history.get(&key).copied().unwrap_or(ContactHistory::blank());
            let slack = history.slack.min(overlap);
            let parted = PARTING * self.parts[key[1] as usize].radius * (to - from);
            history.slack = slack.min((slack - parted).max(clearance));
            let hardness = HARDNESS[usize::from(key[0] >= Kind::Solid as u32)];
            (compliance > 0.0).then(|| Contact {
                gap: distance - clearance + history.slack,
                stiffness: (hardness / compliance).min(hardest),
                history,
                impulse: 0.0,
                linearised: None,
                key,
                terms,
                normal,
                drift,
                friction,
            })
        };
        touches.into_iter().filter_map(contact).collect()
    }

    pub(super) fn remember(&mut self, contacts: &[Contact]) {
        self.history = contacts.iter().map(|at| (at.key, at.history_for_next_step())).collect();
    }
}

impl Search<'_> {
    fn collision_mesh(&self) -> &CollisionMesh {
        &self.part.collision_mesh
    }

    /// How near two things must be to meet, if they close at that speed.
    fn reach(&self, speed: f64) -> f64 {
        1.5 * speed * (self.interval[1] - self.interval[0]) + self.fall + 0.3 * self.part.size()
    }

    fn key(&self, kind: Kind, feature: usize, other: u32) -> Key {
        [kind as u32, self.index, feature as u32, other]
    }

    fn global(&self, terms: impl Iterator<Item = (u32, f64)>, sign: f64) -> Vec<(u32, f64)> {
        let terms = terms.filter(|term| term.1.abs() > 1e-12);
        terms.map(|(node, weight)| (node + self.part.nodes.start as u32, weight * sign)).collect()
    }

    /// Asks `meet` about each probe's number and place. Its touch lacks the probe's own terms.
    fn probe(
        &self,
        touches: &mut Vec<ContactCandidate>,
        meet: impl Fn(usize, DVec3) -> Option<ContactCandidate> + Sync,
    ) {
        let CollisionMesh { topology, positions, .. } = self.collision_mesh();
        let probes = topology.probes.par_iter().enumerate().with_min_len(256);
        touches.par_extend(probes.filter_map(|(at, probe)| {
            let point = probe.terms.iter().map(|&(node, weight)| positions[node as usize] * weight);
            let mut touch = meet(at, point.sum())?;
            touch.terms.extend(self.global(probe.terms.iter().copied(), 1.0));
            Some(touch)
        }));
    }

    fn touch(&self, key: Key, normal: DVec3, distance: f64) -> ContactCandidate {
        let friction = self.part.model().substance.friction;
        ContactCandidate {
            key,
            terms: Vec::new(),
            normal,
            distance,
            clearance: 0.0,
            drift: DVec3::ZERO,
            friction,
        }
    }

    fn ground(&self, touches: &mut Vec<ContactCandidate>) {
        let reach = self.reach(self.velocity_bound.mean.z.abs() + self.velocity_bound.spread);
        self.probe(touches, |at, point| {
            (point.z < reach).then(|| self.touch(self.key(Kind::Ground, at, 0), DVec3::Z, point.z))
        });
    }

    fn obstacle(&self, number: u32, body: &Body, touches: &mut Vec<ContactCandidate>) {
        let (collision_mesh, size, [from, to]) =
            (self.collision_mesh(), self.part.size(), self.interval);
        let speed = self.velocity_bound.mean.length()
            + self.velocity_bound.spread
            + body.travel(self.interval) / (to - from);
        let (reach, [before, after]) =
            (self.reach(speed), [body.pose_before(self.interval), body.pose(to)]);
        // Backwards, so that the mesh that can be searched is that of the start.
        let morph =
            body.deformation.as_ref().map(|own| own.morph([to, from], [after, before], false));
        let deformed = morph.as_ref().map(|morph| (Shape::Mesh(morph.end.clone()), Pose::IDENTITY));
        let (shape, pose) =
            deformed.as_ref().map_or((&body.shape, &before), |(shape, pose)| (shape, pose));
        if !collision_mesh.may_touch(shape.bounds(pose), reach + size) {
            return;
        }
        // Anything but a closed solid is a sheet with two sides, which must not be reached.
        let (is_solid, clearance) = (body.is_solid_as(shape), 5.0 * CLEARANCE * size);
        let distance = |point: DVec3| {
            let local = pose.local_point(point);
            match is_solid {
                true => shape.distance(local),
                false => {
                    shape.nearest(local, f64::INFINITY).map_or(f64::MAX, |at| at.distance(local))
                }
            }
        };
        let drift = |point: DVec3| match &morph {
            Some(morph) => (morph.end.nearest(point, f64::INFINITY))
                .map_or(DVec3::ZERO, |near| -morph.displacement(near.triangle, near.weights)),
            None => after.world_point(before.local_point(point)) - point,
        };
        let touch = |kind, feature, point: DVec3, gap: f64| {
            let change = |axis: DVec3| distance(point + axis * (1e-5 * size)) - gap;
            let normal = DVec3::from(DVec3::AXES.map(change)).normalize_or(DVec3::Z);
            ContactCandidate {
                drift: drift(point - normal * gap),
                clearance: if is_solid { 0.0 } else { clearance },
                ..self.touch(self.key(kind, feature, number), normal, gap)
            }
        };
        self.probe(touches, |at, point| {
            let gap = distance(point);
            (gap < reach).then(|| touch(Kind::Obstacle, at, point, gap))
        });
        let triangles =
            (0..collision_mesh.topology.triangles.len() as u32).into_par_iter().with_min_len(256);
        touches.par_extend(triangles.filter_map(|triangle| {
            let (location, gap) = deepest(collision_mesh, triangle, reach, distance)?;
            let mut touch =
                touch(Kind::FaceOnObstacle, triangle as usize, collision_mesh.point(location), gap);
            let inwards = -collision_mesh.faces[triangle as usize];
            if touch.normal.dot(inwards) <= 0.0 {
                return None;
            } else if !location.is_on_edge() {
                touch.normal = inwards;
            }
            Some(ContactCandidate {
                terms: self.global(collision_mesh.terms(location), 1.0),
                ..touch
            })
        }));
    }

    /// Its probes against the faces of another solid, or of itself.
    fn solid(&self, other: &Self, touches: &mut Vec<ContactCandidate>) {
        let (collision_mesh, theirs, is_self) =
            (self.collision_mesh(), other.collision_mesh(), self.index == other.index);
        let speed = self.velocity_bound.mean.distance(other.velocity_bound.mean)
            + self.velocity_bound.spread
            + other.velocity_bound.spread;
        let reach = self.reach(speed).max(other.reach(speed));
        if !collision_mesh.may_touch(theirs.bounds, reach)
            || (is_self && !self.part.may_touch_itself())
        {
            return;
        }
        let clearance = CLEARANCE * self.part.size().min(other.part.size());
        let friction =
            (self.part.model().substance.friction * other.part.model().substance.friction).sqrt();
        let between = |key, normal, distance| ContactCandidate {
            clearance,
            friction,
            ..self.touch(key, normal, distance)
        };
        self.probe(touches, |at, point| {
            let probe = &collision_mesh.topology.probes[at];
            // Asking from just inside settles which face a probe on a flush edge lies on.
            let inside = point - collision_mesh.normals[probe.node as usize] * (2.0 * clearance);
            let ClosestPoint { location, normal, .. } = match is_self {
                true => self.nearest_own(probe.node, probe.element, inside, reach)?,
                false => theirs.nearest(inside, reach)?,
            };
            let distance = normal.dot(point - theirs.point(location));
            let touch = between(self.key(Kind::Solid, at, other.index), normal, distance);
            Some(ContactCandidate { terms: other.global(theirs.terms(location), -1.0), ..touch })
        });
        if self.index <= other.index {
            self.creases(other, reach, |ends, normal, distance, terms| {
                let key = [Kind::Creases as u32 + other.index, self.index, ends[0], ends[1]];
                touches.push(ContactCandidate { terms, ..between(key, normal, distance) });
            });
        }
    }

    /// Whether two places of its own surface could come to meet, and are not merely neighbours or
    /// the two sides of a wall.
    fn may_meet(&self, node: u32, triangle: u32) -> bool {
        let rest = &self.part.rest;
        let [a, b, c] = rest.corners(triangle);
        let apart = rest.positions[node as usize] - (a + b + c) / 3.0;
        let (length, ahead) = (apart.length(), apart.dot(rest.faces[triangle as usize]));
        let back_to_back =
            ahead < -0.5 * length && apart.dot(rest.normals[node as usize]) > 0.5 * length;
        !back_to_back && (length > 2.5 * self.part.size() || ahead > 0.5 * length)
    }

    fn nearest_own(
        &self,
        node: u32,
        element: u32,
        point: DVec3,
        reach: f64,
    ) -> Option<ClosestPoint> {
        let (collision_mesh, normal) =
            (self.collision_mesh(), self.collision_mesh().normals[node as usize]);
        let is_sound = |element: u32| self.part.assembly.least_stretch(element as usize) > CRUSHED;
        let wanted =
            |triangle: u32| {
                collision_mesh.faces[triangle as usize].dot(normal) < -0.2
                    && self.may_meet(node, triangle)
                    && is_sound(collision_mesh.topology.elements[triangle as usize])
                    && !self.part.model().tets.element(element as usize).iter().any(|own| {
                        collision_mesh.topology.triangles[triangle as usize].contains(own)
                    })
            };
        let near = collision_mesh.nearest_of(point, reach, wanted).filter(|_| is_sound(element))?;
        // Behind an edge of the wanted triangles may be outside the solid, and far behind one is a wall.
        let is_overlap = !near.location.is_on_edge() && near.distance > -0.3 * self.part.size();
        (near.distance > 0.0 || is_overlap).then_some(near)
    }

    /// Edge-edge contacts, as sharp edges can cross between each other's nodes. `found` gets their
    /// numbers, the normal, the distance and the weighted nodes.
    fn creases(
        &self,
        other: &Self,
        reach: f64,
        mut found: impl FnMut([u32; 2], DVec3, f64, Vec<(u32, f64)>),
    ) {
        let (own, theirs) =
            (Crease::all(self.collision_mesh()), Crease::all(other.collision_mesh()));
        let local = |point: DVec3| (point - other.collision_mesh().bounds[0]).as_vec3();
        let tree = BoxTree::new(
            theirs.iter().map(|Crease { ends: [a, b], .. }| [a.min(*b), a.max(*b)].map(local)),
        );
        for (number, crease) in (0..).zip(&own).filter(|_| !theirs.is_empty()) {
            let [a, b] = crease.ends;
            let radius = (a.distance(b) / 2.0 + reach) as f32;
            tree.around(local(a.midpoint(b)), radius * radius, |leaf| {
                for &at in &tree.order[leaf] {
                    let second = &theirs[at as usize];
                    let is_pair = self.index != other.index
                        || (number < at
                            && second
                                .faces
                                .iter()
                                .all(|&face| self.may_meet(crease.nodes[0], face)));
                    if let Some((normal, distance, [s, t])) =
                        crease.crossing(second).filter(|_| is_pair)
                        && (-0.3 * self.part.size()..reach).contains(&distance)
                    {
                        let mut terms =
                            self.global(crease.nodes.into_iter().zip([1.0 - s, s]), 1.0);
                        terms
                            .extend(other.global(second.nodes.into_iter().zip([1.0 - t, t]), -1.0));
                        found([number, at], normal, distance, terms);
                    }
                }
                radius * radius
            });
        }
    }
}

struct Crease {
    nodes: [u32; 2],
    ends: [DVec3; 2],
    faces: [u32; 2],
    /// From the edge into each of its faces.
    wings: [DVec3; 2],
}

impl Crease {
    fn all(collision_mesh: &CollisionMesh) -> Vec<Self> {
        let crease = |&(triangle, corner): &(u32, usize)| {
            let nodes = [corner, (corner + 1) % 3]
                .map(|at| collision_mesh.topology.triangles[triangle as usize][at]);
            let ends = nodes.map(|node| collision_mesh.positions[node as usize]);
            let faces = [triangle, collision_mesh.topology.neighbours[triangle as usize][corner]];
            let along = (ends[1] - ends[0]).normalize_or_zero();
            let wings = [
                collision_mesh.faces[faces[0] as usize].cross(along),
                along.cross(collision_mesh.faces[faces[1] as usize]),
            ];
            Self { nodes, ends, faces, wings }
        };
        collision_mesh.topology.creases.iter().map(crease).collect()
    }

    /// If the two pass each other between their ends with their faces turned away: the normal from
    /// the other, the distance along it, and how far along each they pass.
    fn crossing(&self, other: &Self) -> Option<(DVec3, f64, [f64; 2])> {
        const LEEWAY: f64 = 0.1;
        let (u, v) = (self.ends[1] - self.ends[0], other.ends[1] - other.ends[0]);
        let (across, apart) = (u.cross(v), other.ends[0] - self.ends[0]);
        let shares = [v, u].map(|edge| apart.cross(edge).dot(across) / across.length_squared());
        let is_skew = across.length_squared() > 1e-3 * u.length_squared() * v.length_squared();
        let normal = across.normalize() * -across.dot(other.wings[0] + other.wings[1]).signum();
        let is_clear = other.wings.iter().all(|wing| wing.dot(normal) < LEEWAY)
            && self.wings.iter().all(|wing| wing.dot(normal) > -LEEWAY);
        (is_skew && is_clear && shares.iter().all(|share| (0.0..=1.0).contains(share)))
            .then(|| (normal, -apart.dot(normal), shares))
    }
}

/// The point of a triangle that is nearest to an obstacle, by a compass search, if it is within
/// `reach` and nearer than the corners.
fn deepest(
    collision_mesh: &CollisionMesh,
    triangle: u32,
    reach: f64,
    distance: impl Fn(DVec3) -> f64,
) -> Option<(SurfacePoint, f64)> {
    let (corners, mut location) =
        (collision_mesh.corners(triangle), SurfacePoint { triangle, weights: [1.0 / 3.0; 2] });
    let (mut least, size) =
        (distance(collision_mesh.point(location)), collision_mesh.topology.size);
    if least > reach + size {
        return None;
    }
    let at_corners = DVec3::from(corners.map(&distance));
    if least > at_corners.element_sum() / 3.0 - 1e-3 * size {
        return None;
    }
    for stride in [1.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0].map(|parts| 1.0 / (3.0 * parts)) {
        for [across, along] in
            [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0], [1.0, -1.0], [-1.0, 1.0]]
        {
            let moved = SurfacePoint {
                triangle,
                weights: [
                    location.weights[0] + across * stride,
                    location.weights[1] + along * stride,
                ],
            };
            let inside = moved.shares().iter().all(|&share| share > -1e-10);
            if let Some(gap) =
                inside.then(|| distance(collision_mesh.point(moved))).filter(|&gap| gap < least)
            {
                (location, least) = (moved, gap);
            }
        }
    }
    (least < reach && least < at_corners.min_element() - 1e-3 * size).then_some((location, least))
}
