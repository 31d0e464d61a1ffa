//! Which balloon meets what: the contacts of a whole fleet in one step.

use glam::DVec3;

use super::contact::{self, Contact};
use super::hull::{Ball, Hull, RIG};
use super::obstacles::{Below, Obstacles, Placed};
use super::rig::BASKET;
use crate::geom::{Pose, Shape};
use crate::scene::balloon::BalloonSetup;

/// Metres of overlap at the start beyond which there is no telling which way is out.
const TANGLED: f64 = 0.5;
/// The cloth stays this many metres off what it touches.
const CLEARANCE: f64 = 0.02;

pub struct Traffic {
    obstacles: Obstacles,
    /// For each balloon, the objects that it meets, and the later balloons.
    objects: Vec<Vec<bool>>,
    partners: Vec<Vec<usize>>,
    /// About the start: a balloon's number, and the text.
    pub warnings: Vec<(usize, String)>,
}

/// What confines one envelope's cloth.
pub struct Confines<'a> {
    objects: Vec<Placed<'a>>,
    /// A point on each, and its normal towards the envelope.
    planes: Vec<[DVec3; 2]>,
    /// What hangs under other envelopes.
    rigs: Vec<Ball>,
}

impl Traffic {
    pub fn new(setup: &BalloonSetup) -> Self {
        let collides: Vec<bool> = setup.balloons.values().map(|it| it.collides).collect();
        let later = |number: usize| {
            (number + 1..collides.len())
                .filter(|&other| collides[number] && collides[other])
                .collect()
        };
        Self {
            obstacles: Obstacles::new(setup),
            objects: collides.iter().map(|&collides| vec![collides; setup.objects.len()]).collect(),
            partners: (0..collides.len()).map(later).collect(),
            warnings: Vec::new(),
        }
    }

    /// Lets each balloon through whatever it starts deep within.
    pub fn untangle(&mut self, hulls: &[Hull], names: &[&str], time: f64) {
        for (number, hull) in hulls.iter().enumerate() {
            let (rigid, position) = (hull.rigid(), hull.state.position);
            let (foot, head) = (position + DVec3::Z * BASKET.y, rigid[rigid.len() - 1].centre);
            let column =
                [position - hull.bound().radius, (position + hull.bound().radius).with_z(f64::MAX)];
            for object in self.obstacles.within(column, [time; 2]) {
                let name = object.name;
                let is_tangled = object.distance_along(foot, head - foot, 1.0).is_some()
                    || rigid[3..].iter().any(|ball| {
                        object.touch(ball.centre, ball.radius).is_some_and(|it| it.depth > TANGLED)
                    });
                let top = object.covers(foot);
                let fix = top.map_or("move one of them".into(), |z| {
                    format!("its surface is at z = {z:.2} there")
                });
                let problem = match (is_tangled, top) {
                    _ if !self.objects[number][object.index] => continue,
                    (true, _) => format!("it starts in object.{name}, and so passes through it"),
                    (false, Some(_)) => {
                        format!("it starts inside or under object.{name}, which holds it there")
                    }
                    (false, None) => continue,
                };
                self.objects[number][object.index] = !is_tangled;
                self.warnings
                    .push((number, format!("{problem}\n  help: {fix}, or set collides = false")));
            }
            self.partners[number].retain(|&other| {
                let contacts = Contact::between([number, other], [hull, &hulls[other]]);
                let is_tangled = contacts.iter().any(|contact| contact.depth() > TANGLED);
                self.warnings.extend(is_tangled.then(|| {
                    let problem = format!(
                        "it starts in balloon.{}, so they pass through each other",
                        names[other]
                    );
                    (number, problem + "\n  help: move them apart, or set collides = false")
                }));
                !is_tangled
            });
        }
    }

    /// Whether no balloon has anything to meet.
    pub fn is_empty(&self) -> bool {
        self.partners.iter().all(Vec::is_empty)
            && !self.objects.iter().flatten().any(|&meets| meets)
    }

    /// Under a basket whose floor is at `position`.
    pub fn below(&self, number: usize, position: DVec3, time: f64) -> Below {
        self.obstacles
            .below(position + DVec3::Z * BASKET.y, time, |index| self.objects[number][index])
    }

    /// The objects that may touch a hull that has moved by up to `travel` metres in an interval.
    fn near(
        &self,
        number: usize,
        hull: &Hull,
        travel: f64,
        interval: [f64; 2],
    ) -> impl Iterator<Item = Placed<'_>> {
        let (centre, reach) = (hull.bound().centre, hull.bound().radius + travel);
        let near = self.obstacles.within([centre - reach, centre + reach], interval);
        near.filter(move |object| self.objects[number][object.index])
    }

    fn pairs(&self, hulls: &[Hull]) -> impl Iterator<Item = [usize; 2]> {
        let all = self.partners.iter().enumerate();
        let all = all.flat_map(|(number, others)| others.iter().map(move |&other| [number, other]));
        all.filter(|&[a, b]| contact::overlap(&hulls[a].bound(), &hulls[b].bound()).depth > 0.0)
    }

    /// For each hull, the forces that its cloth passes to the envelope and to the basket.
    pub fn cushions(&self, hulls: &[Hull], time: f64) -> Vec<[DVec3; 2]> {
        let mut forces = vec![[DVec3::ZERO; 2]; hulls.len()];
        let mut add = |number: usize, (along, force): (f64, DVec3)| {
            forces[number][0] += force * along;
            forces[number][1] += force * (1.0 - along);
        };
        for (number, hull) in hulls.iter().enumerate() {
            let near = self.near(number, hull, 0.0, [time; 2]);
            near.filter_map(|it| contact::cushion_of_object(hull, &it))
                .for_each(|it| add(number, it));
        }
        for [a, b] in self.pairs(hulls) {
            if let Some((along, force)) = contact::cushion_of_pair([&hulls[a], &hulls[b]]) {
                add(a, (along[0], force));
                add(b, (along[1], -force));
            }
        }
        forces
    }

    /// Corrects the `hulls` that have flown freely from `before` through an interval.
    pub fn collide(&self, before: &[Hull], hulls: &mut [Hull], interval: [f64; 2]) {
        let mut contacts = Vec::new();
        for (number, (before, hull)) in before.iter().zip(&*hulls).enumerate() {
            let travel = before.bound().centre.distance(hull.bound().centre);
            for object in self.near(number, hull, travel, interval) {
                contacts.extend(Contact::with_object(number, [before, hull], &object));
            }
        }
        contacts.extend(
            self.pairs(hulls).flat_map(|[a, b]| Contact::between([a, b], [&hulls[a], &hulls[b]])),
        );
        if contacts.is_empty() {
            return;
        }
        let touched: Vec<usize> =
            (0..hulls.len()).filter(|&at| contacts.iter().any(|it| it.involves(at))).collect();
        let on_floor: Vec<usize> =
            touched.iter().copied().filter(|&at| hulls[at].state.grounded).collect();
        contacts.extend(on_floor.iter().filter_map(|&at| Contact::with_floor(at, &hulls[at])));
        contact::resolve(hulls, &contacts, interval[1] - interval[0]);
        for at in touched {
            let state = &mut hulls[at].state;
            if on_floor.contains(&at) {
                state.position.z = state.position.z.max(0.0);
            }
            if state.grounded {
                (state.heading, state.spin) = (before[at].state.heading, 0.0);
            }
        }
    }

    /// Whether an object is near enough to a hull to dent it.
    pub fn is_crowded(&self, number: usize, hull: &Hull, time: f64) -> bool {
        let bound = hull.bound();
        self.near(number, hull, 0.0, [time; 2]).any(|it| it.is_within(bound.centre, bound.radius))
    }

    pub fn confines(&self, number: usize, hulls: &[Hull], time: f64) -> Confines<'_> {
        let (hull, bound) = (&hulls[number], hulls[number].bound());
        let near = self.near(number, hull, 0.0, [time; 2]);
        // Two envelopes meet in the plane half way between them.
        let shared = self.pairs(hulls).filter(|pair| pair.contains(&number)).map(|[a, b]| {
            let (ball, _, touch) = contact::closest(&hulls[a], &hulls[b]);
            let point = ball.centre - touch.normal * (ball.radius - touch.depth / 2.0);
            [point, touch.normal * if a == number { 1.0 } else { -1.0 }]
        });
        let others = self.pairs(hulls).filter(|pair| pair.contains(&number)).flatten();
        let rigs = others
            .filter(|&other| other != number)
            .flat_map(|other| hulls[other].rigid().into_iter().take(RIG));
        let has_floor = self.below(number, hull.state.position, time).has_floor;
        Confines {
            objects: near.filter(|it| it.is_within(bound.centre, bound.radius)).collect(),
            rigs: rigs.collect(),
            planes: shared.chain(has_floor.then_some([DVec3::ZERO, DVec3::Z])).collect(),
        }
    }
}

impl Confines<'_> {
    /// How far a point of the cloth must move towards `centre` to be clear. Both are in the frame of `pose`.
    pub fn excess(&self, pose: &Pose, centre: DVec3, point: DVec3) -> f64 {
        let (way, length) = (pose.rotation * (point - centre)).normalize_and_length();
        let (centre, reach) = (pose.world_point(centre), length + CLEARANCE);
        let planes = self.planes.iter().filter(|[_, normal]| way.dot(*normal) < 0.0);
        let planes =
            planes.map(|[point, normal]| (*point - centre).dot(*normal) / way.dot(*normal));
        let objects = self.objects.iter().filter_map(|it| it.distance_along(centre, way, reach));
        let rigs = self.rigs.iter().filter_map(|ball| {
            Shape::Sphere { radius: ball.radius }.hit(centre - ball.centre, way, reach)
        });
        reach
            - planes
                .chain(objects)
                .chain(rigs.map(|hit| hit.distance))
                .fold(reach, f64::min)
                .max(0.1 * length)
    }
}
