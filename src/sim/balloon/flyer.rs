//! One balloon of a fleet: its state, its numbers and its meshes.

use glam::DVec3;

use super::atmosphere::Atmosphere;
use super::cloth::Loads;
use super::contact::SKIN;
use super::craft::Craft;
use super::envelope::Envelope;
use super::flame::Flame;
use super::flight::{Controls, Flight, State};
use super::log::Log;
use super::outline::BURNER;
use super::pilot::Pilot;
use super::rig::{Rig, placed};
use crate::frame::{Frame, Surface};
use crate::geom::Pose;
use crate::scene::balloon::{Balloon, Temperature};
use crate::sim::checkpoint::checkpoint;

pub struct Flyer {
    pub name: String,
    pub craft: Craft,
    /// After a whole number of steps.
    pub steps: u64,
    pub settled: Snapshot,
    /// Part of a step later, at the frame's time. No step starts from it.
    pub shown: Snapshot,
    /// The z of what lay under it at the start of that step.
    pub surface: f64,
    /// The meshes and the flame, if the balloon is visible.
    pub visuals: Option<Visuals>,
}

checkpoint!(Flyer: steps, settled, shown; fixed visuals; skip name, craft, surface);

#[derive(Clone, Copy)]
pub struct Snapshot {
    pub state: State,
    pub pilot: Pilot,
    /// Of the step that led here.
    pub controls: Controls,
    pub log: Log,
}

checkpoint!(Snapshot: state, pilot, controls, log);

pub struct Visuals {
    envelope: Envelope,
    rig: Rig,
    pub flame: Flame,
}

checkpoint!(Visuals: flame; skip envelope, rig);

impl Flyer {
    /// `surface` is the z of what lies under it.
    pub fn new(
        name: &str,
        settings: &Balloon,
        seed: u64,
        atmosphere: &Atmosphere,
        [start, surface]: [f64; 2],
    ) -> Self {
        let (mut craft, position, fuel) =
            (Craft::new(settings), settings.position, settings.fuel());
        if let Some(tether) = &mut craft.settings.tether {
            tether.anchor.get_or_insert(position.with_z(surface));
        }
        let grounded = position.z - surface <= SKIN;
        let drifting = !grounded && settings.tether.is_none();
        let wind = atmosphere.wind(position + DVec3::Z * craft.outline.centre, start).0;
        let velocity =
            settings.velocity.unwrap_or(if drifting { wind.with_z(0.0) } else { DVec3::ZERO });
        let floating = craft.temperature_for(&atmosphere.at(position.z), craft.load(fuel, start));
        let state = State {
            position,
            velocity,
            axis: DVec3::Z,
            envelope_velocity: velocity,
            heading: settings.heading.to_radians(),
            spin: 0.0,
            temperature: match settings.temperature {
                Temperature::Kelvin(kelvin) => kelvin,
                Temperature::Named(_) => floating.min(settings.cut_off),
            },
            fuel,
            grounded,
        };
        let snapshot = Snapshot {
            state,
            pilot: Pilot::default(),
            controls: Controls::default(),
            log: Log::new(state, surface, start),
        };
        let visuals = settings.is_visible().then(|| Visuals {
            envelope: Envelope::new(name, &craft, seed),
            rig: Rig::new(&craft),
            flame: Flame::new(name, &craft, seed),
        });
        Self {
            name: name.into(),
            craft,
            steps: 0,
            settled: snapshot,
            shown: snapshot,
            surface,
            visuals,
        }
    }

    /// Tells the flame of the step that begins at `time`, on the way to the frame at `shown`.
    pub fn feed_flame(&mut self, atmosphere: &Atmosphere, [time, shown]: [f64; 2]) {
        let (Some(Visuals { flame, .. }), state) = (&mut self.visuals, &self.settled.state) else {
            return;
        };
        flame.note(time, self.shown.controls.throttle);
        flame.note_wind([time, shown], || {
            let burner = state.position + state.axis * BURNER;
            let passing = atmosphere.wind(burner, time).0
                - state.velocity_at(burner, self.craft.outline.centre);
            state.pose().rotation.transpose() * passing
        });
    }

    pub fn stats(&self, atmosphere: &Atmosphere, time: f64) -> [(&'static str, f64); 17] {
        let Snapshot { state, controls, .. } = self.shown;
        let drive = Flight::free(&self.craft, atmosphere).drive(&state, controls, time);
        let lean = glam::DMat3::from_rotation_z(-state.heading) * state.axis;
        let gravity = atmosphere.settings.gravity;
        [
            ("x", state.position.x),
            ("y", state.position.y),
            ("z", state.position.z),
            ("altitude", atmosphere.settings.altitude + state.position.z),
            ("climb", state.velocity.z),
            ("ground_speed", state.velocity.truncate().length()),
            ("heading", state.heading.to_degrees()),
            ("pitch", libm::atan2(lean.x, lean.z).to_degrees()),
            ("roll", libm::asin(-lean.y.clamp(-1.0, 1.0)).to_degrees()),
            ("temperature", state.temperature),
            ("air_temperature", drive.air.temperature),
            ("fuel", state.fuel),
            ("throttle", controls.throttle),
            ("vent", controls.vent),
            ("lift", self.craft.lift(&drive.air, state.temperature) * gravity),
            ("weight", self.craft.load(state.fuel, time) * gravity),
            ("heat_loss", drive.heat_loss),
        ]
    }

    pub fn export(&self, frame: &mut Frame, loads: &Loads, surface: f64, frame_seconds: f64) {
        let Some(visuals) = &self.visuals else { return };
        let (state, length) = (&self.shown.state, self.craft.outline.centre);
        let (leaning, standing) = (state.pose(), state.basket_pose(surface));
        for (part, mesh) in [
            ("envelope", placed(visuals.envelope.mesh(loads), &leaning)),
            ("rig", visuals.rig.mesh(&standing, &leaning)),
        ] {
            let velocity = mesh
                .positions
                .iter()
                .map(|point| state.velocity_at(point.as_dvec3(), length).as_vec3());
            let name = format!("{}.{part}", self.name);
            frame.surfaces.push(Surface {
                name,
                velocity: velocity.collect(),
                mesh,
                extra: Vec::new(),
            });
        }
        // The burner is on gimbals, and points into the mouth.
        let burner = Pose { position: standing.world_point(DVec3::Z * BURNER), ..leaning };
        let grids = visuals.flame.grids(&burner, state.velocity, frame_seconds);
        frame.volumes.push((format!("{}.flame", self.name), grids));
    }
}
