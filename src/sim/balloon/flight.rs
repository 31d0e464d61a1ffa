//! The motion of two linked bodies, the envelope and the basket, and the heat in the envelope.

use glam::{DMat3, DQuat, DVec3};

use super::atmosphere::{Ambient, Atmosphere};
use super::craft::{Craft, HEAT_CAPACITY};
use super::obstacles::Below;
use crate::geom::Pose;
use crate::sim::checkpoint::checkpoint;

/// Natural frequency of a taut tether, in radians a second. It is low enough for a step to resolve.
const TETHER_STIFFNESS: f64 = 8.0;
/// The same for an envelope that has toppled onto the ground, which it meets at this share of its
/// radius.
const CUSHION_STIFFNESS: f64 = 2.0;
const CUSHION_HEIGHT: f64 = 0.9;
/// Time constant, in seconds, with which the spin approaches that of the air and the turning vents.
const SPIN_UP: f64 = 8.0;

#[derive(Clone, Copy)]
pub struct State {
    /// Of the basket's floor.
    pub position: DVec3,
    pub velocity: DVec3,
    /// From there to the envelope's centre, a fixed length away.
    pub axis: DVec3,
    pub envelope_velocity: DVec3,
    /// Radians about z, and their rate.
    pub heading: f64,
    pub spin: f64,
    pub temperature: f64,
    pub fuel: f64,
    pub grounded: bool,
}

checkpoint!(State: position, velocity, axis, envelope_velocity, heading, spin, temperature, fuel,
    grounded);

/// From 0 to 1, as means over a step.
#[derive(Clone, Copy, Default)]
pub struct Controls {
    pub throttle: f64,
    pub vent: f64,
}

checkpoint!(Controls: throttle, vent);

/// The forces and heat flows on a state. Pairs are of the envelope and the basket.
pub struct Drive {
    pub air: Ambient,
    masses: [f64; 2],
    forces: [DVec3; 2],
    /// Watts.
    pub heat_loss: f64,
    /// Kelvin a second.
    warming: f64,
    wanted_spin: f64,
}

pub struct Flight<'a> {
    pub craft: &'a Craft,
    pub atmosphere: &'a Atmosphere,
    pub below: Below,
    /// Newtons on the envelope and the basket, from what the cloth touches.
    pub contact: [DVec3; 2],
}

impl<'a> Flight<'a> {
    /// Over the plane z = 0, with nothing to touch.
    pub fn free(craft: &'a Craft, atmosphere: &'a Atmosphere) -> Self {
        let below = Below { surface: 0.0, has_floor: true };
        Self { craft, atmosphere, below, contact: [DVec3::ZERO; 2] }
    }

    /// By the midpoint rule.
    pub fn step(&self, state: &State, controls: Controls, time: f64, seconds: f64) -> State {
        let middle = self.moved(state, &self.drive(state, controls, time), controls, seconds / 2.0);
        self.moved(state, &self.drive(&middle, controls, time + seconds / 2.0), controls, seconds)
    }

    pub fn drive(&self, state: &State, controls: Controls, time: f64) -> Drive {
        let (craft, gravity) = (self.craft, self.atmosphere.settings.gravity);
        let air = self.atmosphere.at(state.position.z);
        let centre = state.position + state.axis * craft.outline.centre;
        let (wind, air_spin) = self.atmosphere.wind(centre, time);
        let passing = [
            wind - state.envelope_velocity,
            self.atmosphere.wind(state.position, time).0 - state.velocity,
        ];
        let drag = |body: usize| {
            passing[body] * (0.5 * air.density * craft.drag_areas[body] * passing[body].length())
        };

        let trapped = craft.trapped(&air, state.temperature);
        let masses = craft.masses(&air, state.temperature, craft.load(state.fuel, time));
        let lift = (craft.lift(&air, state.temperature) - craft.cloth_mass) * gravity;
        let cushion = spring(
            CUSHION_HEIGHT * craft.radius - centre.z,
            -state.envelope_velocity.z,
            CUSHION_STIFFNESS,
        );
        let cushion = if self.below.has_floor { cushion } else { 0.0 };
        let forces = [
            drag(0) + DVec3::Z * (lift + masses[0] * cushion) + self.contact[0],
            drag(1)
                + (self.tether_pull(state, time) - DVec3::Z * gravity) * masses[1]
                + self.contact[1],
        ];

        let mut heat_loss = craft.cloth_loss(&air, state.temperature, passing[0].length());
        if controls.vent > 0.0 {
            heat_loss += controls.vent * craft.vent_loss(&air, state.temperature, gravity);
        }
        // V dp/dt, with the pressure in hydrostatic balance.
        let compression = -air.density
            * gravity
            * state.velocity.z
            * craft.volume
            * f64::from(craft.settings.expansion);
        Drive {
            air,
            masses,
            forces,
            heat_loss,
            warming: (controls.throttle * craft.heating - heat_loss + compression)
                / (trapped * HEAT_CAPACITY),
            wanted_spin: air_spin + craft.settings.turn.at(time).to_radians(),
        }
    }

    /// In m/s² of the basket.
    fn tether_pull(&self, state: &State, time: f64) -> DVec3 {
        let settings = &self.craft.settings;
        let Some(tether) = &settings.tether else { return DVec3::ZERO };
        let rope = tether.anchor.unwrap_or(settings.position.with_z(0.0)) - state.position;
        let towards = rope.normalize_or_zero();
        towards
            * spring(
                rope.length() - tether.length.at(time),
                -state.velocity.dot(towards),
                TETHER_STIFFNESS,
            )
    }

    /// The link and the ground act by impulses, so that neither gives and nothing rings.
    fn moved(&self, state: &State, drive: &Drive, controls: Controls, seconds: f64) -> State {
        let (length, [envelope_mass, basket_mass]) = (self.craft.outline.centre, drive.masses);
        let envelope = state.envelope_velocity + drive.forces[0] * (seconds / envelope_mass);
        let basket = state.velocity + drive.forces[1] * (seconds / basket_mass);
        let axis_after = |seconds: f64, parting: DVec3| {
            (state.axis + parting * (seconds / length)).normalize_or(DVec3::Z)
        };
        let parting = state.envelope_velocity - state.velocity;
        let (middle, end) = (axis_after(seconds / 2.0, parting), axis_after(seconds, parting));
        // The link's impulse that leaves its length steady, if the basket ends at `base + slope × impulse`.
        let tension = |base: DVec3, slope: DVec3| {
            (envelope - base).dot(end) / (middle / envelope_mass + slope).dot(end)
        };

        let mut impulse = tension(basket, middle / basket_mass);
        let mut velocity = basket + middle * (impulse / basket_mass);
        let grounded = self.below.has_floor
            && state.position.z + (state.velocity.z + velocity.z) / 2.0 * seconds <= 0.0;
        if grounded {
            // What the ground must take from the basket's velocity, for it to stand still.
            impulse = tension(DVec3::ZERO, DVec3::ZERO);
            let stopped = basket + middle * (impulse / basket_mass);
            let (sliding, friction) = (stopped.with_z(0.0), self.craft.settings.friction);
            velocity = DVec3::ZERO;
            if sliding.length() > friction * -stopped.z {
                let rubbed = |push: DVec3| {
                    push.with_z(0.0) + sliding.normalize_or_zero() * (friction * push.z)
                };
                let (base, slope) = (rubbed(basket), rubbed(middle / basket_mass));
                // At a steep lean, friction would feed on the tension that it causes.
                let slope = if slope.dot(end) < 0.0 { DVec3::ZERO } else { slope };
                impulse = tension(base, slope);
                velocity = base + slope * impulse;
            }
        }
        let envelope_velocity = envelope - middle * (impulse / envelope_mass);
        let position = state.position + (state.velocity + velocity) * (seconds / 2.0);
        let spin = if grounded {
            0.0
        } else {
            state.spin + (drive.wanted_spin - state.spin) * seconds / SPIN_UP
        };
        State {
            position: if grounded { position.with_z(0.0) } else { position },
            velocity,
            axis: axis_after(seconds / 2.0, parting + envelope_velocity - velocity),
            envelope_velocity,
            heading: state.heading + (state.spin + spin) * (seconds / 2.0),
            spin,
            temperature: state.temperature + drive.warming * seconds,
            fuel: (state.fuel - controls.throttle * self.craft.fuel_flow * seconds).max(0.0),
            grounded,
        }
    }
}

/// The acceleration from a well-damped spring that can only push back.
fn spring(stretch: f64, stretching: f64, stiffness: f64) -> f64 {
    if stretch > 0.0 { (stiffness * (stiffness * stretch + stretching)).max(0.0) } else { 0.0 }
}

impl State {
    /// Of the envelope, about the basket's floor.
    pub fn pose(&self) -> Pose {
        self.pose_along(self.axis)
    }

    /// The basket hangs along the link, but stands upright on the `surface` at this z.
    pub fn basket_pose(&self, surface: f64) -> Pose {
        self.pose_along(
            DVec3::Z
                .lerp(self.axis, (self.position.z - surface).clamp(0.0, 1.0))
                .normalize_or(DVec3::Z),
        )
    }

    fn pose_along(&self, axis: DVec3) -> Pose {
        let lean = DMat3::from_quat(DQuat::from_rotation_arc(DVec3::Z, axis));
        Pose { position: self.position, rotation: lean * DMat3::from_rotation_z(self.heading) }
    }

    /// The velocity of a point that moves with the link, which is `length` long.
    pub fn velocity_at(&self, point: DVec3, length: f64) -> DVec3 {
        let turning = self.axis.cross(self.envelope_velocity - self.velocity) / length
            + self.axis * self.spin;
        self.velocity + turning.cross(point - self.position)
    }
}
