//! Contact with objects and other balloons. The envelope is a cushion of air, and the rest is rigid.

use std::f64::consts::PI;

use glam::DVec3;

use super::STEP;
use super::craft::DISCHARGE;
use super::hull::{Ball, Hull};
use super::obstacles::{Placed, Touch};

/// Of nylon on a wall or on nylon: an estimate.
const CLOTH_FRICTION: f64 = 0.3;
const ITERATIONS: usize = 24;
/// A basket that rests within this many metres of a surface is on it.
pub const SKIN: f64 = 1e-6;
/// The cosine of the steepest slope that counts as a landing.
const LEVEL: f64 = 0.5;

/// Between a ball of one hull and a surface, or a ball of another.
pub struct Contact {
    /// The hull's number, and the ball's place along its link.
    own: (usize, f64),
    other: Option<(usize, f64)>,
    touch: Touch,
    friction: f64,
}

/// How deep the first is in the second. It is negative if they are apart.
pub fn overlap(ours: &Ball, theirs: &Ball) -> Touch {
    let apart = ours.centre - theirs.centre;
    let depth = ours.radius + theirs.radius - apart.length();
    Touch { normal: apart.normalize_or(DVec3::X), depth, velocity: DVec3::ZERO }
}

/// The pair of their envelopes' balls that is deepest in each other, or else nearest.
pub fn closest(ours: &Hull, theirs: &Hull) -> (Ball, Ball, Touch) {
    let theirs = theirs.cloth();
    let pairs = ours.cloth().into_iter().flat_map(|a| theirs.map(|b| (a, b, overlap(&a, &b))));
    pairs.max_by(|a, b| a.2.depth.total_cmp(&b.2.depth)).expect("an envelope has balls")
}

/// The force of an object on an envelope, and where along the link it acts.
pub fn cushion_of_object(hull: &Hull, object: &Placed) -> Option<(f64, DVec3)> {
    let touches = hull.cloth().map(|ball| Some((ball, object.touch(ball.centre, ball.radius)?)));
    let (ball, touch) =
        touches.into_iter().flatten().max_by(|a, b| a.1.depth.total_cmp(&b.1.depth))?;
    let patch = Patch {
        radius: ball.radius,
        pressure: hull.overpressure(ball.centre - touch.normal * (ball.radius - touch.depth)),
        density: hull.density,
        opening: mouth_area(hull),
    };
    let velocity = hull.velocity(ball.along) - touch.velocity;
    Some((ball.along, patch.force(&touch, velocity, |way| hull.mobility(ball.along, way))))
}

/// Where along each link two envelopes press on each other, and the force on the first.
pub fn cushion_of_pair([ours, theirs]: [&Hull; 2]) -> Option<([f64; 2], DVec3)> {
    let (a, b, touch) = Some(closest(ours, theirs)).filter(|pair| pair.2.depth > 0.0)?;
    let point = a.centre - touch.normal * (a.radius - touch.depth / 2.0);
    let patch = Patch {
        radius: a.radius * b.radius / (a.radius + b.radius),
        pressure: ours.overpressure(point).min(theirs.overpressure(point)),
        density: ours.density.midpoint(theirs.density),
        opening: mouth_area(ours) + mouth_area(theirs),
    };
    let velocity = ours.velocity(a.along) - theirs.velocity(b.along);
    let mobility = |way| ours.mobility(a.along, way) + theirs.mobility(b.along, way);
    Some(([a.along, b.along], patch.force(&touch, velocity, mobility)))
}

fn mouth_area(hull: &Hull) -> f64 {
    PI * hull.craft.outline.at(0.0).x * hull.craft.outline.at(0.0).x
}

/// A flattened cap of a ball of air that is open to the outside.
struct Patch {
    radius: f64,
    pressure: f64,
    density: f64,
    /// In m².
    opening: f64,
}

impl Patch {
    /// The pressure on its area. That is raised by the air that it drives out through the opening.
    fn force(&self, touch: &Touch, velocity: DVec3, mobility: impl Fn(DVec3) -> f64) -> DVec3 {
        // An explicit step stays stable if a force takes at most half a speed away.
        let limited = |force: f64, speed: f64, way| force.min(speed / (2.0 * STEP * mobility(way)));
        let depth = touch.depth.min(self.radius);
        let area = PI * depth * (2.0 * self.radius - depth);
        let closing = (-velocity.dot(touch.normal)).max(0.0);
        let outflow = area * closing / (DISCHARGE * self.opening);
        let normal = self.pressure * area
            + limited(0.5 * self.density * outflow * outflow * area, closing, touch.normal);
        let sliding = velocity.reject_from_normalized(touch.normal);
        let rubbing = sliding.try_normalize().map_or(DVec3::ZERO, |way| {
            way * limited(CLOTH_FRICTION * normal, sliding.length(), way)
        });
        touch.normal * normal - rubbing
    }
}

impl Contact {
    /// Of a hull that has come from `before` in this step.
    pub fn with_object(number: usize, [before, hull]: [&Hull; 2], object: &Placed) -> Vec<Self> {
        let balls = before.rigid().into_iter().zip(hull.rigid());
        let contacts = balls.filter_map(|(start, ball)| {
            let touch = object.sweep([start.centre, ball.centre], ball.radius + SKIN)?;
            let friction =
                if ball.along == 0.0 { hull.craft.settings.friction } else { CLOTH_FRICTION };
            let touch = Touch { depth: touch.depth - SKIN, ..touch };
            Some(Self { own: (number, ball.along), other: None, touch, friction })
        });
        contacts.collect()
    }

    /// The deepest of core with core, and of each basket with the other's envelope.
    pub fn between(numbers: [usize; 2], hulls: [&Hull; 2]) -> Vec<Self> {
        let ([ours, theirs], cloth) = (hulls.map(Hull::rigid), hulls.map(Hull::cloth));
        let sets: [[&[Ball]; 2]; 3] =
            [[&ours, &theirs], [&ours[..2], &cloth[1]], [&cloth[0], &theirs[..2]]];
        let deepest = sets.into_iter().filter_map(|[ours, theirs]| {
            let pairs = ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b, overlap(a, b))));
            let (a, b, touch) = pairs.max_by(|a, b| a.2.depth.total_cmp(&b.2.depth))?;
            let (own, other) = ((numbers[0], a.along), Some((numbers[1], b.along)));
            (touch.depth > 0.0).then_some(Self { own, other, touch, friction: CLOTH_FRICTION })
        });
        deepest.collect()
    }

    /// So that no other contact drives a basket under z = 0.
    pub fn with_floor(number: usize, hull: &Hull) -> Option<Self> {
        let touch =
            Touch { normal: DVec3::Z, depth: -hull.state.position.z, velocity: DVec3::ZERO };
        let friction = hull.craft.settings.friction;
        hull.state.grounded.then_some(Self { own: (number, 0.0), other: None, touch, friction })
    }

    pub fn depth(&self) -> f64 {
        self.touch.depth
    }

    pub fn involves(&self, number: usize) -> bool {
        self.sides().any(|side| side.0 == number)
    }

    /// Each hull's number, its place, and the sign of the impulse on it.
    fn sides(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        let other = self.other.map(|(number, along)| (number, along, -1.0));
        [(self.own.0, self.own.1, 1.0)].into_iter().chain(other)
    }

    fn relative(&self, of: impl Fn(usize, f64) -> DVec3) -> DVec3 {
        self.sides().map(|(number, along, sign)| of(number, along) * sign).sum()
    }

    fn mobility(&self, hulls: &[Hull], way: DVec3) -> f64 {
        self.sides().map(|(number, along, _)| hulls[number].mobility(along, way)).sum()
    }
}

/// Ends a step of so many seconds with inelastic impulses and Coulomb friction, by projected
/// Gauss-Seidel (Catto 2005), and then moves the hulls apart without giving them speed.
pub fn resolve(hulls: &mut [Hull], contacts: &[Contact], seconds: f64) {
    let mut impulses = vec![(0.0, DVec3::ZERO); contacts.len()];
    for _ in 0..ITERATIONS {
        for (contact, (pressing, rubbing)) in contacts.iter().zip(&mut impulses) {
            let normal = contact.touch.normal;
            let velocity = |hulls: &[Hull]| {
                contact.relative(|at, along| hulls[at].velocity(along)) - contact.touch.velocity
            };
            let push = |hulls: &mut [Hull], impulse: DVec3| {
                contact.sides().for_each(|(at, along, sign)| hulls[at].push(along, impulse * sign));
            };
            let more =
                (-velocity(hulls).dot(normal) / contact.mobility(hulls, normal)).max(-*pressing);
            *pressing += more;
            push(hulls, normal * more);
            let sliding = velocity(hulls).reject_from_normalized(normal);
            let stop = sliding
                .try_normalize()
                .map_or(DVec3::ZERO, |way| sliding / contact.mobility(hulls, way));
            let total = (*rubbing - stop).clamp_length_max(contact.friction * *pressing);
            push(hulls, total - std::mem::replace(rubbing, total));
        }
    }

    let place = |hull: &Hull, along: f64| {
        hull.state.position + hull.state.axis * (along * hull.craft.outline.centre)
    };
    let gap = |hulls: &[Hull], contact: &Contact| {
        contact.relative(|at, along| place(&hulls[at], along)).dot(contact.touch.normal)
    };
    let shift = |hulls: &mut [Hull], contact: &Contact, by: DVec3| {
        contact.sides().for_each(|(at, along, sign)| hulls[at].shift(along, by * sign));
    };
    let mut goals: Vec<(f64, f64)> =
        contacts.iter().map(|contact| (gap(hulls, contact) + contact.touch.depth, 0.0)).collect();
    for (contact, &(pressing, rubbing)) in contacts.iter().zip(&impulses) {
        // Friction acted all through the step. Without this a basket would creep down a slope.
        shift(hulls, contact, rubbing * (seconds / 2.0));
        let is_basket = contact.own.1 == 0.0 && contact.other.is_none();
        hulls[contact.own.0].state.grounded |=
            is_basket && pressing > 0.0 && contact.touch.normal.z > LEVEL;
    }
    for _ in 0..ITERATIONS {
        for (contact, (goal, given)) in contacts.iter().zip(&mut goals) {
            let normal = contact.touch.normal;
            let more =
                ((*goal - gap(hulls, contact)) / contact.mobility(hulls, normal)).max(-*given);
            *given += more;
            shift(hulls, contact, normal * more);
        }
    }
}
