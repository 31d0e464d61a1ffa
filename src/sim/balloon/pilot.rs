//! Who works the burner and the vent: keyframes or the autopilot, and then the cut-off.

use super::flight::{Controls, Flight, State};
use crate::scene::balloon::Autopilot;
use crate::sim::checkpoint::checkpoint;

/// The autopilot's look-ahead along its altitude track, and the time constant of its climb control,
/// in seconds.
const LOOK_AHEAD: f64 = 40.0;
const RESPONSE: f64 = 14.0;
/// In m/s: the descent with which it lands.
const TOUCH_DOWN: f64 = 0.5;
/// The burner's hysteresis either side of the target temperature, in kelvin per √metre of the
/// altitude band.
const SWING: f64 = 0.9;
/// The climb that follows a blast lowers the wanted temperature, so the envelope spends longer
/// above it than below. This many kelvin for each metre of the band make up for that.
const LINGERING: f64 = 0.08;
const LANDING_BAND: f64 = 5.0;
/// Kelvin above the end of a burn at which the vent opens, and shuts again.
const VENTING: [f64; 2] = [5.0, 1.0];
/// A landed balloon is vented until it lifts only this share of its load.
const PARKED: f64 = 0.8;
/// Kelvin that the envelope must cool before the cut-off lets the burner light again.
const RESET: f64 = 5.0;

#[derive(Clone, Copy, Default)]
pub struct Pilot {
    burning: bool,
    venting: bool,
    pub overheated: bool,
}

checkpoint!(Pilot: burning, venting, overheated);

impl Pilot {
    /// The controls for the step from `from` to `to`.
    pub fn decide(&mut self, flight: &Flight, state: &State, [from, to]: [f64; 2]) -> Controls {
        let settings = &flight.craft.settings;
        let mut controls = match &settings.autopilot {
            Some(autopilot) => self.steer(autopilot, flight, state, from),
            None => {
                let [throttle, vent] = [&settings.burner, &settings.vent].map(|track| {
                    track
                        .as_ref()
                        .map_or(0.0, |track| (track.integral(from, to) / (to - from)).min(1.0))
                });
                Controls { throttle, vent }
            }
        };
        self.overheated =
            state.temperature > settings.cut_off - if self.overheated { RESET } else { 0.0 };
        let left = if state.fuel > 0.0 {
            state.fuel / (flight.craft.fuel_flow * (to - from))
        } else {
            0.0
        };
        controls.throttle = if self.overheated { 0.0 } else { controls.throttle.min(left) };
        controls
    }

    /// Works out the temperature that gives the wanted climb, and burns in blasts around it.
    fn steer(
        &mut self,
        autopilot: &Autopilot,
        flight: &Flight,
        state: &State,
        time: f64,
    ) -> Controls {
        let (craft, world) = (flight.craft, &flight.atmosphere.settings);
        let (air, load) = (flight.atmosphere.at(state.position.z), craft.load(state.fuel, time));
        let goal = autopilot.altitude.at(time + LOOK_AHEAD) - world.altitude;
        let height = if goal <= 0.0 { flight.below.surface } else { goal };
        let mut climb =
            ((height - state.position.z) / LOOK_AHEAD).clamp(-autopilot.rate, autopilot.rate);
        if goal <= 0.0 {
            climb = climb.min(-TOUCH_DOWN);
            if state.grounded {
                (self.burning, self.venting) = (false, false);
                let too_light = craft.lift(&air, state.temperature) > PARKED * load;
                return Controls { throttle: 0.0, vent: too_light.into() };
            }
        }
        let inertia = air.density * craft.volume * (1.0 + craft.settings.added_mass);
        let drag =
            0.5 * air.density * (craft.drag_areas[0] + craft.drag_areas[1]) * climb * climb.abs();
        let force = drag + inertia * (climb - state.velocity.z) / RESPONSE;
        let excess = state.temperature - craft.temperature_for(&air, load + force / world.gravity);
        // A pilot who comes in to land gives shorter blasts.
        let band = if goal <= 0.0 { autopilot.band.min(LANDING_BAND) } else { autopilot.band };
        let (swing, excess) = (SWING * band.sqrt(), excess + LINGERING * band);
        self.burning = excess < if self.burning { swing } else { -swing };
        self.venting = excess > swing + VENTING[usize::from(self.venting)];
        Controls { throttle: self.burning.into(), vent: self.venting.into() }
    }
}
