//! Step size control through impacts, so that a bounce does not depend on the frame rate.
//!
//! A step ends just before a predicted collision. From there an embedded error estimate sets the
//! steps (Hairer and Wanner 1996, IV.8) until they have grown back to their usual length. Contact
//! that is at rest or closes too slowly to bounce never shortens a step. Nor does a soft impact, which
//! the usual steps follow.

use glam::DVec3;

use super::Solids;
use super::contact::Contact;
use super::part::Part;
use super::rigid::Inertia;
use super::sparse::add_scaled;
use super::step::State;
use crate::sim::checkpoint::checkpoint;

/// The error allowed in a step's rigid velocity, as a fraction of the impact's speed.
const TOLERANCE: f64 = 0.03;
/// Bounds on the ratio of a step to the one before it, and the usual safety factor.
const GROWTH: [f64; 2] = [0.1, 4.0];
const SAFETY: f64 = 0.8;
/// The fraction of the time to a collision that one step covers. The prediction ignores turning.
const APPROACH: f64 = 0.98;
/// A bounce lower than this fraction of a solid's radius of gyration counts as rest.
const LOWEST_BOUNCE: f64 = 0.002;
/// So does, without gravity, one slower than this many radii a second.
const SLOWEST_BOUNCE: f64 = 0.02;
/// Elements by which surfaces may close in the step in which they meet.
const FIRST_TRAVEL: f64 = 0.5;
/// Elements by which they may close in the time that sets their stiffness, which bounds the overlap.
const SPRING_TRAVEL: f64 = 0.1;
/// A collision is hard if the usual step is over this many times the one that it needs.
const HARD: f64 = 2.0;
/// The shortest step, as a fraction of the time that sound takes to cross an element.
const SHORTEST: f64 = 0.05;

/// The impacts that the steps are following.
#[derive(Clone, Default)]
pub struct Impacts {
    /// For each solid, the fastest closing speed in m/s, or 0. Empty between impacts.
    speeds: Vec<f64>,
    /// The length of the next step, in seconds.
    pub next_step: Option<f64>,
}

checkpoint!(Impacts: speeds, next_step);

/// A contact that is predicted to close within a step.
struct Collision {
    /// Seconds from the step's start.
    delay: f64,
    speed: f64,
    /// The longest step in which it may close, in seconds.
    first_step: f64,
}

impl Solids {
    /// The solids on the two sides of a contact. They are the same one against an obstacle.
    pub(super) fn sides(&self, contact: &Contact) -> [usize; 2] {
        let own = contact.key[1] as usize;
        let mut owners = contact.terms.iter().map(|term| self.owner(term.0));
        [own, owners.find(|&owner| owner != own).unwrap_or(own)]
    }

    /// `None` unless it closes within the step's `seconds`, and fast enough to bounce.
    fn collision(&self, contact: &Contact, seconds: f64) -> Option<Collision> {
        let velocity = contact.gather(|node| self.state.velocities[node]) - contact.drift / seconds;
        let fall = match contact.history.load() > 0.0 {
            true => DVec3::ZERO,
            false => contact.gather(|node| self.gravity * self.free[node]),
        };
        let [closing, gaining] = [velocity, fall].map(|rate| -contact.normal.dot(rate));
        let gap = contact.gap.max(0.0);
        if (closing + gaining * seconds / 2.0) * seconds <= gap {
            return None;
        }
        let speed = (closing * closing + 2.0 * gaining * gap).sqrt();
        let parts = self.sides(contact).map(|side| &self.parts[side]);
        let radius = parts[0].radius.min(parts[1].radius);
        let at_rest = (2.0 * self.gravity.length() * LOWEST_BOUNCE * radius).sqrt();
        // The softer side sets the impact's duration.
        let for_vibration = parts[0].impact_step().max(parts[1].impact_step());
        (speed > at_rest.max(SLOWEST_BOUNCE * radius)).then(|| Collision {
            delay: if closing > 0.0 {
                2.0 * gap / (closing + speed)
            } else {
                (speed - closing) / gaining
            },
            speed,
            first_step: for_vibration
                .min(FIRST_TRAVEL * parts[0].size().max(parts[1].size()) / speed),
        })
    }

    /// The longest step that does not run far into a hard collision, among contacts found for
    /// `seconds`.
    pub(super) fn time_to_impact(&self, contacts: &[Contact], seconds: f64) -> f64 {
        let open = contacts.iter().filter(|contact| contact.history.load() == 0.0);
        let collisions = open.filter_map(|contact| self.collision(contact, seconds));
        let hard = collisions.filter(|it| HARD * it.first_step < self.usual_step);
        hard.map(|it| it.first_step.max(APPROACH * it.delay)).fold(f64::INFINITY, f64::min)
    }

    /// Starts to follow a step's hard collisions. The others join them, or are followed by
    /// themselves once the step has proved `abrupt`.
    pub(super) fn note_impacts(&mut self, contacts: &[Contact], seconds: f64, abrupt: bool) {
        let collision = |contact| Some((self.sides(contact), self.collision(contact, seconds)?));
        let collisions: Vec<_> = contacts.iter().filter_map(collision).collect();
        if collisions.iter().any(|(_, it)| abrupt || HARD * it.first_step < self.usual_step) {
            self.impacts.speeds.resize(self.parts.len(), 0.0);
        }
        for (sides, collision) in collisions {
            for side in sides {
                if let Some(speed) = self.impacts.speeds.get_mut(side) {
                    *speed = speed.max(collision.speed);
                }
            }
        }
    }

    /// Shorter steps than this, in seconds, make contacts no stiffer. A spring that is stiffened
    /// under load gains energy, so they keep one stiffness through an impact.
    pub(super) fn least_contact_step(&self) -> f64 {
        let struck = self.parts.iter().zip(&self.impacts.speeds).filter(|part| *part.1 > 0.0);
        let longest = |(part, speed): (&Part, &f64)| {
            (GROWTH[1] * part.impact_step()).min(SPRING_TRAVEL * part.size() / speed)
        };
        struck.map(longest).reduce(f64::min).unwrap_or(0.0)
    }

    /// A step's error over the tolerance, or `None` between impacts. It is the change in the rigid
    /// acceleration of the solids that `touched` anything, up to each of the two `stages`.
    pub(super) fn impact_error(
        &self,
        stages: [&State; 2],
        touched: &[bool],
        seconds: f64,
    ) -> Option<f64> {
        // A solid that is struck through another takes that one's speed.
        let fastest = self.impacts.speeds.iter().copied().reduce(f64::max)?;
        let error = |(part, &speed): (&Part, &f64)| {
            let (model, nodes) = (part.model(), part.nodes.clone());
            let inertia = Inertia::new(model, &stages[1].positions[nodes.clone()]);
            let jerks = [&self.state, stages[1]].map(|other| {
                let mut jerk = other.accelerations[nodes.clone()].to_vec();
                add_scaled(&mut jerk, -1.0, &stages[0].accelerations[nodes.clone()]);
                inertia.square(model, &jerk)
            });
            let speed = if speed > 0.0 { speed } else { fastest };
            let scale = part.mass * speed * speed + 2.0 * part.strain_energy.max(0.0);
            (jerks[0].max(jerks[1]) / scale).sqrt() * seconds / TOLERANCE
        };
        let parts = self.parts.iter().zip(&self.impacts.speeds).zip(touched);
        Some(parts.filter(|part| *part.1).map(|part| error(part.0)).fold(0.0, f64::max))
    }

    /// Whether a step through an impact is long enough to be worth taking again in shorter ones.
    /// One that has `failed` to converge or has tangled a solid needs only to resolve the vibration.
    pub(super) fn may_shorten(&self, seconds: f64, failed: bool) -> bool {
        let struck = self.parts.iter().zip(&self.impacts.speeds).filter(|part| *part.1 > 0.0);
        let shortest = struck.map(|(part, speed)| match failed {
            true => part.impact_step().min(FIRST_TRAVEL * part.size() / speed),
            false => SHORTEST * part.size() / part.sound_speed().max(*speed),
        });
        seconds > 2.0 * shortest.fold(f64::INFINITY, f64::min)
    }
}

impl Impacts {
    /// Chooses the next step after one of so many `seconds`, with that error over the tolerance.
    pub fn adapt(&mut self, seconds: f64, error: f64) {
        self.next_step = Some(seconds * (SAFETY / error.sqrt()).clamp(GROWTH[0], GROWTH[1]));
    }

    /// Ends them once they allow the `usual` step.
    pub fn end_if_over(&mut self, usual: f64) {
        if self.next_step.is_none_or(|step| step >= usual) {
            *self = Self::default();
        }
    }
}
