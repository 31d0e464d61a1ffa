//! Hot-air balloons, which fly by their heat balance.

mod atmosphere;
pub(super) mod cases;
mod cloth;
mod contact;
#[cfg(test)]
mod contact_tests;
mod craft;
mod envelope;
mod flame;
mod flight;
mod flyer;
mod hull;
mod log;
mod obstacles;
mod outline;
mod pilot;
mod rig;
#[cfg(test)]
mod tests;
mod traffic;

use glam::DVec3;

use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::scene::balloon::BalloonSetup;
use crate::sim::checkpoint::checkpoint;
use atmosphere::Atmosphere;
use cloth::Loads;
use flight::{Flight, State};
use flyer::{Flyer, Snapshot};
use hull::Hull;
use log::HOTTEST_SAFE;
use traffic::Traffic;

/// Seconds. Steps count from the start of the shot, wherever the frames fall.
const STEP: f64 = 0.02;

/// All the balloons of a scene. They take each step together.
pub struct Fleet {
    atmosphere: Atmosphere,
    traffic: Traffic,
    start: f64,
    time: f64,
    flyers: Vec<Flyer>,
}

checkpoint!(Fleet: time; fixed flyers; skip atmosphere, traffic, start);

impl Fleet {
    pub fn new(setup: &BalloonSetup, start: f64) -> Self {
        let (atmosphere, traffic) = (Atmosphere::new(setup), Traffic::new(setup));
        let flyers = setup.balloons.iter().enumerate().map(|(number, (name, settings))| {
            let surface = traffic.below(number, settings.position, start).surface;
            Flyer::new(name, settings, setup.seed, &atmosphere, [start, surface])
        });
        let flyers: Vec<Flyer> = flyers.collect();
        let (mut traffic, names) =
            (traffic, flyers.iter().map(|it| it.name.as_str()).collect::<Vec<_>>());
        traffic.untangle(
            &hulls(&flyers, &atmosphere, |flyer| flyer.settled.state, start),
            &names,
            start,
        );
        Self { flyers, atmosphere, traffic, start, time: start }
    }

    /// Whether the objects make no difference to any balloon up to a time.
    pub fn ignores_objects(setup: &BalloonSetup, [start, end]: [f64; 2]) -> bool {
        let mut setup = setup.clone();
        setup.balloons.values_mut().for_each(|balloon| balloon.hide());
        let mut among = Self::new(&setup, start);
        let mut alone = Self::new(&BalloonSetup { objects: Vec::new(), ..setup }, start);
        (0..=((end - start) / STEP).ceil() as u64).map(|step| start + step as f64 * STEP).all(
            |time| {
                let has_flown = among.advance_to(time).and(alone.advance_to(time)).is_ok();
                let hulls =
                    hulls(&among.flyers, &among.atmosphere, |flyer| flyer.shown.state, time);
                has_flown
                    && hulls.iter().zip(&alone.flyers).enumerate().all(|(number, (hull, twin))| {
                        hull.state.position == twin.shown.state.position
                            && !among.traffic.is_crowded(number, hull, time)
                    })
            },
        )
    }

    /// Each with its balloon's name.
    pub fn warnings(&self) -> impl Iterator<Item = (&str, String)> {
        let tangles = self.traffic.warnings.iter();
        let tangles =
            tangles.map(|(number, text)| (self.flyers[*number].name.as_str(), text.clone()));
        self.overloads().chain(tangles)
    }

    /// For each balloon that is too heavy to fly within the cloth's limit: its name, and why.
    fn overloads(&self) -> impl Iterator<Item = (&str, String)> {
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
        loop {
            let steps = self.flyers.first().map_or(0, |flyer| flyer.steps);
            let span = [steps, steps + 1].map(|steps| self.start + steps as f64 * STEP);
            self.step(span, span[1].min(time))?;
            self.flyers
                .iter_mut()
                .for_each(|flyer| flyer.feed_flame(&self.atmosphere, [span[0], time]));
            if span[1] > time {
                break;
            }
            for flyer in &mut self.flyers {
                (flyer.settled, flyer.steps) = (flyer.shown, steps + 1);
            }
        }
        for Flyer { name, shown, visuals, .. } in &mut self.flyers {
            let Some(visuals) = visuals else { continue };
            let air = self.atmosphere.at(shown.state.position.z);
            (visuals.flame.advance(&air, self.atmosphere.settings.gravity, [self.time, time]))
                .map_err(|error| error.at(format_args!("balloon.{name}")))?;
        }
        self.time = time;
        Ok(())
    }

    /// Takes each balloon from its settled state to its shown one, through a step's `span` up to `end`.
    fn step(&mut self, span: [f64; 2], end: f64) -> Result<()> {
        let Self { flyers, atmosphere, traffic, .. } = self;
        let (start, has_contacts) = (span[0], end > span[0] && !traffic.is_empty());
        let cushions = match has_contacts {
            true => {
                traffic.cushions(&hulls(flyers, atmosphere, |it| it.settled.state, start), start)
            }
            false => Vec::new(),
        };
        for (number, flyer) in flyers.iter_mut().enumerate() {
            let Snapshot { state, mut pilot, log, .. } = flyer.settled;
            let below = traffic.below(number, state.position, start);
            let contact = cushions.get(number).copied().unwrap_or_default();
            let flight = Flight { craft: &flyer.craft, atmosphere, below, contact };
            let controls = pilot.decide(&flight, &state, span);
            let state =
                if end > start { flight.step(&state, controls, start, end - start) } else { state };
            if !(state.position.abs().max_element() < 1e9 && state.temperature > 0.0) {
                return Err(Error::failure(format!(
                    "the flight diverged at {end:.2} s\n  help: look for an extreme wind, speed, power or mass in the scene"
                ))
                .at(format_args!("balloon.{}", flyer.name)));
            }
            (flyer.shown, flyer.surface) =
                (Snapshot { state, pilot, controls, log }, below.surface);
        }
        if has_contacts {
            let before = hulls(flyers, atmosphere, |flyer| flyer.settled.state, start);
            let mut after: Vec<Hull> = (before.iter().zip(&*flyers))
                .map(|(hull, flyer)| Hull { state: flyer.shown.state, ..*hull })
                .collect();
            traffic.collide(&before, &mut after, [start, end]);
            let states: Vec<State> = after.iter().map(|hull| hull.state).collect();
            flyers.iter_mut().zip(states).for_each(|(flyer, state)| flyer.shown.state = state);
        }
        for Flyer { settled, shown, surface, .. } in flyers {
            shown.log.add([&settled.state, &shown.state], *surface, shown.pilot.overheated, end);
        }
        Ok(())
    }

    /// `frame_seconds` is the simulated time between frames.
    pub fn export(&self, frame: &mut Frame, frame_seconds: f64) {
        let Self { flyers, atmosphere, traffic, time, .. } = self;
        let hulls = hulls(flyers, atmosphere, |flyer| flyer.shown.state, *time);
        for (number, (flyer, hull)) in flyers.iter().zip(&hulls).enumerate() {
            let columns = flyer.stats(atmosphere, *time).into_iter();
            frame.stats.extend(columns.map(|(quantity, value)| {
                (format!("balloon.{}.{quantity}", flyer.name), value + 0.0)
            }));
            if flyer.visuals.is_none() {
                continue;
            }
            let (craft, state) = (hull.craft, &hull.state);
            let air = atmosphere.at(state.position.z);
            let lifted = craft.lift(&air, state.temperature) / craft.load(state.fuel, *time);
            let loads = Loads {
                hull,
                gravity: atmosphere.settings.gravity,
                slackness: (1.0 - lifted).clamp(0.0, 1.0),
                density: air.density,
                wind: &|point: DVec3| atmosphere.wind(point, *time).0,
                confines: &traffic.confines(number, &hulls, *time),
                time: *time,
            };
            let surface = traffic.below(number, state.position, *time).surface;
            flyer.export(frame, &loads, surface, frame_seconds);
        }
    }

    pub fn summaries(&self) -> impl Iterator<Item = String> {
        let ground = self.atmosphere.settings.altitude;
        self.flyers
            .iter()
            .map(move |Flyer { name, shown, .. }| shown.log.summary(name, &shown.state, ground))
    }
}

fn hulls<'a>(
    flyers: &'a [Flyer],
    atmosphere: &Atmosphere,
    state: impl Fn(&Flyer) -> State,
    time: f64,
) -> Vec<Hull<'a>> {
    flyers.iter().map(|flyer| Hull::new(&flyer.craft, atmosphere, state(flyer), time)).collect()
}
