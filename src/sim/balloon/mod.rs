//! Hot-air balloons, which fly by their heat balance.

mod atmosphere;
pub(super) mod cases;
mod craft;
mod envelope;
mod flame;
mod flight;
mod log;
mod outline;
mod pilot;
mod rig;
#[cfg(test)]
mod tests;

use glam::DVec3;

use crate::error::{Error, Result};
use crate::frame::{Frame, Surface};
use crate::geom::{Mesh, Pose};
use crate::scene::balloon::{Balloon, BalloonSetup, Temperature};
use crate::sim::checkpoint::checkpoint;
use atmosphere::Atmosphere;
use craft::Craft;
use flame::Flame;
use flight::{Controls, Flight, State};
use log::{HOTTEST_SAFE, Log};
use pilot::Pilot;

/// Seconds. Steps count from the start of the shot, wherever the frames fall.
const STEP: f64 = 0.02;

/// All the balloons of a scene. They do not collide.
pub struct Fleet {
    atmosphere: Atmosphere,
    start: f64,
    time: f64,
    flyers: Vec<Flyer>,
}

checkpoint!(Fleet: time; fixed flyers; skip atmosphere, start);

struct Flyer {
    name: String,
    craft: Craft,
    /// After a whole number of steps.
    steps: u64,
    settled: Snapshot,
    /// Part of a step later, at the frame's time. No step starts from it.
    shown: Snapshot,
    /// The meshes and the flame, if the balloon is visible.
    visuals: Option<Visuals>,
}

checkpoint!(Flyer: steps, settled, shown; fixed visuals; skip name, craft);

#[derive(Clone, Copy)]
struct Snapshot {
    state: State,
    pilot: Pilot,
    /// Of the step that led here.
    controls: Controls,
    log: Log,
}

checkpoint!(Snapshot: state, pilot, controls, log);

struct Visuals {
    /// In the balloon's own frame.
    envelope: Mesh,
    rig: rig::Rig,
    flame: Flame,
}

checkpoint!(Visuals: flame; skip envelope, rig);

impl Fleet {
    pub fn new(setup: &BalloonSetup, start: f64) -> Self {
        let atmosphere = Atmosphere::new(setup);
        let flyers = setup
            .balloons
            .iter()
            .map(|(name, settings)| Flyer::new(name, settings, setup.seed, &atmosphere, start));
        Self { flyers: flyers.collect(), atmosphere, start, time: start }
    }

    /// For each balloon that is too heavy to fly within the cloth's limit: its name, and why.
    pub fn overloads(&self) -> impl Iterator<Item = (&str, String)> {
        let ground = self.atmosphere.settings.altitude;
        self.flyers.iter().filter_map(move |Flyer { name, craft, .. }| {
            let settings = &craft.settings;
            let goals = settings.autopilot.iter().flat_map(|autopilot| autopilot.altitude.values());
            let height = goals.map(|altitude| altitude - ground).fold(settings.position.z, f64::max);
            let (air, load) = (self.atmosphere.at(height), craft.load(settings.fuel(), self.start));
            let lift = craft.lift(&air, HOTTEST_SAFE);
            (load > lift).then(|| {
                let problem = format!("{load:.0} kg cannot fly below 120 °C: at {:.0} m the envelope then lifts {lift:.0} kg", ground + height);
                (name.as_str(), problem + "\n  help: carry less, fly lower, or choose a larger preset or radius")
            })
        })
    }

    pub fn advance_to(&mut self, time: f64) -> Result<()> {
        for flyer in &mut self.flyers {
            let span = [self.time, time];
            flyer
                .advance(&self.atmosphere, self.start, span)
                .map_err(|error| error.at(format_args!("balloon.{}", flyer.name)))?;
        }
        self.time = time;
        Ok(())
    }

    /// `frame_seconds` is the simulated time between frames.
    pub fn export(&self, frame: &mut Frame, frame_seconds: f64) {
        for flyer in &self.flyers {
            let columns = flyer.stats(&self.atmosphere, self.time).into_iter();
            frame.stats.extend(columns.map(|(quantity, value)| {
                (format!("balloon.{}.{quantity}", flyer.name), value + 0.0)
            }));
            flyer.export(frame, frame_seconds);
        }
    }

    pub fn summaries(&self) -> impl Iterator<Item = String> {
        let ground = self.atmosphere.settings.altitude;
        self.flyers
            .iter()
            .map(move |Flyer { name, shown, .. }| shown.log.summary(name, &shown.state, ground))
    }
}

impl Flyer {
    fn new(name: &str, settings: &Balloon, seed: u64, atmosphere: &Atmosphere, start: f64) -> Self {
        let (craft, position, fuel) = (Craft::new(settings), settings.position, settings.fuel());
        let drifting = position.z > 0.0 && settings.tether.is_none();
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
            grounded: position.z == 0.0,
        };
        let snapshot = Snapshot {
            state,
            pilot: Pilot::default(),
            controls: Controls::default(),
            log: Log::new(state, start),
        };
        let visuals = settings.is_visible().then(|| Visuals {
            envelope: envelope::mesh(&craft),
            rig: rig::Rig::new(&craft),
            flame: Flame::new(name, &craft, seed),
        });
        Self { name: name.into(), craft, steps: 0, settled: snapshot, shown: snapshot, visuals }
    }

    fn advance(&mut self, atmosphere: &Atmosphere, start: f64, [from, to]: [f64; 2]) -> Result<()> {
        let flight = Flight { craft: &self.craft, atmosphere };
        loop {
            let span = [self.steps, self.steps + 1].map(|steps| start + steps as f64 * STEP);
            let Snapshot { state, mut pilot, mut log, .. } = self.settled;
            let controls = pilot.decide(&flight, &state, span);
            let end = span[1].min(to);
            let next = if end > span[0] {
                flight.step(&state, controls, span[0], end - span[0])
            } else {
                state
            };
            if !(next.position.abs().max_element() < 1e9 && next.temperature > 0.0) {
                return Err(Error::failure(format!(
                    "the flight diverged at {end:.2} s\n  help: look for an extreme wind, speed, power or mass in the scene"
                )));
            }
            log.add(&state, &next, pilot.overheated, end);
            self.shown = Snapshot { state: next, pilot, controls, log };
            if let Some(visuals) = &mut self.visuals {
                visuals.flame.note(span[0], controls.throttle);
            }
            if span[1] > to {
                break;
            }
            (self.settled, self.steps) = (self.shown, self.steps + 1);
        }
        let air = atmosphere.at(self.shown.state.position.z);
        self.visuals.iter_mut().try_for_each(|visuals| {
            visuals.flame.advance(&air, atmosphere.settings.gravity, [from, to])
        })
    }

    fn stats(&self, atmosphere: &Atmosphere, time: f64) -> [(&'static str, f64); 17] {
        let Snapshot { state, controls, .. } = self.shown;
        let drive = Flight { craft: &self.craft, atmosphere }.drive(&state, controls, time);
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

    fn export(&self, frame: &mut Frame, frame_seconds: f64) {
        let Some(visuals) = &self.visuals else { return };
        let (state, length) = (&self.shown.state, self.craft.outline.centre);
        let (leaning, standing) = (state.pose(), state.basket_pose());
        for (part, mesh) in [
            ("envelope", placed(&visuals.envelope, &leaning)),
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
        let burner = Pose { position: standing.world_point(DVec3::Z * outline::BURNER), ..leaning };
        let grids = visuals.flame.grids(&burner, state.velocity, frame_seconds);
        frame.volumes.push((format!("{}.flame", self.name), grids));
    }
}

fn placed(mesh: &Mesh, pose: &Pose) -> Mesh {
    let mut mesh = mesh.clone();
    mesh.positions
        .iter_mut()
        .for_each(|point| *point = pose.world_point(point.as_dvec3()).as_vec3());
    mesh.normals
        .iter_mut()
        .for_each(|normal| *normal = (pose.rotation * normal.as_dvec3()).as_vec3());
    mesh
}
