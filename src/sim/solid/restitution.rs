//! `restitution`: the losses of an impact that the elements are too coarse to hold, such as crushed
//! fibres and sound.
//!
//! While two things part, their rigid motion keeps only e² of the work that the contacts do on it.
//! That is Stronge's (1990) energetic coefficient, which holds for any force law and step.

use std::collections::BTreeMap;

use glam::DVec3;

use super::Solids;
use super::contact::Contact;
use super::rigid::Inertia;

/// The normal impulses of a step's parting contacts between two solids, or on one from obstacles.
#[derive(Default)]
struct Rebound {
    /// On each side: the impulse, and its moment about the centre.
    impulses: [[DVec3; 2]; 2],
    /// The sum of each contact's impulse times its parting speed, before and after the step.
    parting: [f64; 2],
}

/// A solid's inertia, and its velocity and angular velocity before and after the step.
struct RigidMotion {
    inertia: Inertia,
    rates: [[DVec3; 2]; 2],
}

impl Solids {
    /// Takes the losses from a step of `seconds` that started with the velocities `before`.
    pub(super) fn lose_rebound(&mut self, contacts: &[Contact], before: &[DVec3], seconds: f64) {
        let mut motions: BTreeMap<usize, RigidMotion> = BTreeMap::new();
        let mut rebounds: BTreeMap<[usize; 2], Rebound> = BTreeMap::new();
        for contact in contacts.iter().filter(|contact| contact.impulse > 0.0) {
            let mut sides = self.sides(contact);
            sides.sort_unstable();
            if self.restitution(sides) == 1.0 {
                continue;
            }
            let mut impulses = [[DVec3::ZERO; 2]; 2];
            let mut parting = [-contact.impulse * contact.normal.dot(contact.drift) / seconds; 2];
            for &(node, weight) in &contact.terms {
                let owner = self.owner(node);
                let motion =
                    motions.entry(owner).or_insert_with(|| self.rigid_motion(owner, before));
                let impulse = contact.normal * (contact.impulse * weight);
                let moment =
                    (self.state.positions[node as usize] - motion.inertia.centre).cross(impulse);
                for (sum, [velocity, spin]) in parting.iter_mut().zip(motion.rates) {
                    *sum += impulse.dot(velocity) + moment.dot(spin);
                }
                let side = &mut impulses[usize::from(owner != sides[0])];
                *side = [side[0] + impulse, side[1] + moment];
            }
            if parting[1] > 0.0 {
                let rebound = rebounds.entry(sides).or_default();
                rebound.parting = [0, 1].map(|at| rebound.parting[at] + parting[at]);
                let sums = rebound.impulses.as_flattened_mut().iter_mut();
                sums.zip(impulses.as_flattened()).for_each(|(sum, term)| *sum += term);
            }
        }
        for (sides, Rebound { impulses, parting: [from, to] }) in rebounds {
            let (restitution, from) = (self.restitution(sides), from.clamp(0.0, to));
            let kept = (from * from + restitution * restitution * (to * to - from * from)).sqrt();
            // A pinned solid hands its part to its pins.
            let loose = sides.into_iter().zip(impulses).filter(|side| self.is_unpinned(side.0));
            let changes: Vec<_> = loose
                .map(|(side, pair)| (side, pair, motions[&side].inertia.rates(pair)))
                .collect();
            let whole: f64 = changes
                .iter()
                .map(|(_, pair, rates)| pair[0].dot(rates[0]) + pair[1].dot(rates[1]))
                .sum();
            // It takes back no more than the contacts gave.
            let share = if whole > 0.0 { ((to - kept) / whole).min(1.0) } else { 0.0 };
            for (side, [impulse, _], [shift, turn]) in changes {
                let (part, centre) = (&mut self.parts[side], motions[&side].inertia.centre);
                part.ledger.others -= impulse * share;
                for node in part.nodes.clone() {
                    let arm = self.state.positions[node] - centre;
                    self.state.velocities[node] -= (shift + turn.cross(arm)) * share;
                }
            }
        }
    }

    fn restitution(&self, sides: [usize; 2]) -> f64 {
        let [a, b] = sides.map(|side| self.parts[side].model().substance.restitution);
        a.min(b)
    }

    fn is_unpinned(&self, solid: usize) -> bool {
        self.free[self.parts[solid].nodes.clone()].iter().all(|&free| free == DVec3::ONE)
    }

    fn rigid_motion(&self, solid: usize, before: &[DVec3]) -> RigidMotion {
        let (model, nodes) = (self.parts[solid].model(), self.parts[solid].nodes.clone());
        let inertia = Inertia::new(model, &self.state.positions[nodes.clone()]);
        let rates = [before, &self.state.velocities]
            .map(|velocities| inertia.rates(inertia.momenta(model, &velocities[nodes.clone()])));
        RigidMotion { inertia, rates }
    }
}
