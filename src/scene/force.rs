//! `[force.NAME]`: force fields that direct gas, powder and liquid.

use std::collections::BTreeMap;

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Document;
use super::body::Body;
use super::schema::Vector;
use super::shape::{Placement, Scale, ShapeKeys};
use super::simulation::Simulation;
use super::value::{non_negative, positive, range};
use crate::error::Result;
use crate::math::track::Track;

/// In m/s. The solvers are for flows well below it.
pub const SPEED_OF_SOUND: f64 = 340.0;
/// In m/s. Past Mach 0.3 a real flow is compressed.
const FAST: f64 = 100.0;
/// How far a force with no bounds is taken to act, in voxels or particles.
const UNBOUNDED_RUN: f64 = 100.0;
/// A vortex acts out to this many radii, and by default so many high.
const VORTEX_REACH: [f64; 2] = [2.0, 10.0];
const MOST_POINTS: usize = 1000;

range!(speed, "m/s from -340 to 340", |speed| speed.abs() <= SPEED_OF_SOUND);
range!(suction, "a factor from 0 to 4", |factor| (0.0..=4.0).contains(&factor));
range!(length, "metres from 1e-6 to 1e6", |metres| (1e-6..=1e6).contains(&metres));

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Air,
    Smoke,
    Powder,
    Liquid,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Force {
    /// An acceleration along the force's own axes. Unit: m/s². Default: none.
    pub push: Option<Track<DVec3>>,
    /// A swirl about the force's own z axis, through `position`. Default: none.
    pub vortex: Option<Vortex>,
    /// A flow along a curve. Default: none.
    pub curve: Option<Curve>,
    /// An acceleration towards `position`. A negative one repels. Unit: m/s². Default: none.
    pub attract: Option<Track<f64>>,
    /// The rate at which velocity decays. Unit: 1/s. Default: none.
    #[serde(default, deserialize_with = "non_negative")]
    pub drag: Option<Track<f64>>,
    /// The root-mean-square acceleration of a curl noise. Unit: m/s². Default: none.
    #[serde(default, deserialize_with = "non_negative")]
    pub turbulence: Option<Track<f64>>,
    /// The width of its largest eddies. Unit: m.
    #[serde(default = "default_turbulence_size", deserialize_with = "length")]
    pub turbulence_size: f64,
    /// The period of the noise. Unit: s.
    #[serde(default = "one", deserialize_with = "positive")]
    pub turbulence_period: f64,

    /// The region in which it acts. Default: that of its vortex or curve, or else everywhere.
    #[serde(rename = "shape")]
    pub(super) shape_keys: Option<ShapeKeys>,
    /// Scales the shape along its own axes. Unit: factor.
    #[serde(default)]
    pub(super) scale: Scale,
    /// The width of the soft edge around the region. Unit: m. Default: a quarter of the shape's
    /// width, or the radius of the vortex or curve.
    #[serde(default, deserialize_with = "non_negative")]
    falloff: Option<f64>,
    /// The origin of the shape, the vortex and the curve. Unit: m.
    #[serde(default)]
    pub(super) position: Track<DVec3>,
    /// Turns the whole force about x, y and then z. Unit: degrees.
    #[serde(default)]
    pub(super) rotation: Track<DVec3>,
    /// An object, a source or a lamp that carries it, such as "object.car". Default: none.
    pub(super) parent: Option<String>,
    /// Multiplies every acceleration and rate, to fade the force in and out. Unit: factor.
    #[serde(default = "full", deserialize_with = "non_negative")]
    pub strength: Track<f64>,
    /// The time at which it comes on. Unit: s. Default: always on.
    pub start: Option<f64>,
    /// The time at which it goes off. Unit: s. Default: never.
    pub stop: Option<f64>,
    /// What it moves. "smoke" is gas that carries smoke, heat or dust, and "air" is all gas in its
    /// region. Default: all four.
    on: Option<Vec<Target>>,
    #[serde(skip)]
    pub body: Body,
    #[serde(skip)]
    pub seed: u64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Vortex {
    /// The tangential speed at `radius`. Positive is anticlockwise from above. Unit: m/s.
    #[serde(deserialize_with = "speed")]
    pub speed: Track<f64>,
    /// The core radius, at which the swirl is fastest. It acts out to twice that. Unit: m.
    #[serde(deserialize_with = "length")]
    pub radius: f64,
    /// How far up from `position` it acts. Unit: m. Default: 10 × `radius`.
    #[serde(default, deserialize_with = "length")]
    height: Option<f64>,
    /// The speed along the axis, in the core. Unit: m/s. Default: not driven.
    #[serde(default, deserialize_with = "speed")]
    pub lift: Option<Track<f64>>,
    /// The rate at which the flow takes on these speeds. Unit: 1/s. Default: `speed` / `radius`.
    #[serde(default, deserialize_with = "positive")]
    pub rate: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Curve {
    /// Two or more points that a Catmull-Rom spline passes through, from `position`. Unit: m.
    #[schemars(with = "Vec<Vector>")]
    pub points: Vec<DVec3>,
    /// The speed along the curve. A negative one runs backwards. Unit: m/s.
    #[serde(deserialize_with = "speed")]
    pub speed: Track<f64>,
    /// The radius of the tube in which it acts fully. Unit: m.
    #[serde(deserialize_with = "length")]
    pub radius: f64,
    /// The speed round the curve at `radius`. Positive is a right-handed screw. Unit: m/s.
    #[serde(default, deserialize_with = "speed")]
    pub swirl: Track<f64>,
    /// The speed towards the curve at `radius`, over `speed`. Unit: factor.
    #[serde(default = "one", deserialize_with = "suction")]
    pub suction: f64,
    /// The rate at which the flow takes on these speeds. Unit: 1/s. Default: 4 × `speed` /
    /// `radius`.
    #[serde(default, deserialize_with = "positive")]
    pub rate: Option<f64>,
}

fn default_turbulence_size() -> f64 {
    0.3
}

fn one() -> f64 {
    1.0
}

fn full() -> Track<f64> {
    1.0.into()
}

fn greatest(track: &Track<f64>) -> f64 {
    track.values().map(|value| value.abs()).fold(0.0, f64::max)
}

impl Vortex {
    /// The radius and the height of the cylinder in which it acts fully.
    pub fn cylinder(&self) -> [f64; 2] {
        [VORTEX_REACH[0] * self.radius, self.height.unwrap_or(VORTEX_REACH[1] * self.radius)]
    }

    /// In m/s.
    pub fn top_speed(&self) -> f64 {
        greatest(&self.speed).max(self.lift.as_ref().map_or(0.0, greatest))
    }
}

impl Curve {
    /// In m/s.
    pub fn top_speed(&self) -> f64 {
        greatest(&self.speed).max(greatest(&self.swirl)) * self.suction.max(1.0)
    }

    /// Of the straight lines between its points, in metres.
    pub fn length(&self) -> f64 {
        self.points.windows(2).map(|pair| pair[0].distance(pair[1])).sum()
    }
}

impl Force {
    pub(super) fn placement(&self) -> Placement<'_> {
        let Self { shape_keys, scale, position, rotation, .. } = self;
        let shape = shape_keys.as_ref().unwrap_or(&ShapeKeys::Sphere { radius: 1.0 });
        Placement { shape, scale: *scale, position, rotation }
    }

    pub fn has_shape(&self) -> bool {
        self.shape_keys.is_some()
    }

    pub fn moves(&self, target: Target) -> bool {
        let is_listed = |target| self.on.as_ref().is_none_or(|all| all.contains(&target));
        match target {
            // The pressure would cancel a push on all the air there is.
            Target::Air => is_listed(target) && self.size().is_some(),
            Target::Smoke => is_listed(target) || is_listed(Target::Air),
            _ => is_listed(target),
        }
    }

    /// The part of an interval between `start` and `stop`, unless it has no `strength` there.
    pub fn running(&self, [from, to]: [f64; 2]) -> Option<[f64; 2]> {
        let from = self.start.map_or(from, |start| start.max(from));
        let to = self.stop.map_or(to, |stop| stop.min(to));
        (from < to && self.strength.integral(from, to) > 0.0).then_some([from, to])
    }

    /// In metres.
    pub fn falloff(&self) -> f64 {
        self.falloff.unwrap_or(match (&self.curve, &self.vortex) {
            (Some(curve), _) => curve.radius,
            (_, Some(vortex)) if !self.has_shape() => vortex.radius,
            _ => self.body.shape.width() / 4.0,
        })
    }

    /// The three sides of its region with the soft edge, in metres, if it has bounds. A curve counts
    /// as straight.
    pub fn size(&self) -> Option<DVec3> {
        let size = match (&self.curve, &self.vortex) {
            (Some(curve), _) => 2.0 * curve.radius + DVec3::Z * curve.length(),
            _ if self.has_shape() => 2.0 * self.body.shape.half_size(),
            (_, vortex) => {
                let [radius, height] = vortex.as_ref()?.cylinder();
                DVec3::new(2.0 * radius, 2.0 * radius, height)
            }
        };
        Some(size + 2.0 * self.falloff())
    }

    /// The greatest value of each acceleration in m/s², by its key.
    fn accelerations(&self) -> [(&'static str, f64); 3] {
        let push = self.push.as_ref().map(|push| push.map(|push| push.length()));
        [("push", &push), ("attract", &self.attract), ("turbulence", &self.turbulence)].map(
            |(key, track)| (key, greatest(&self.strength) * track.as_ref().map_or(0.0, greatest)),
        )
    }

    /// The metres over which an acceleration acts one way, if there are no more than `room`.
    fn run(&self, key: &str, room: f64) -> f64 {
        let run = self.size().map_or(room, DVec3::max_element);
        if key == "turbulence" { run.min(self.turbulence_size) } else { run }
    }

    /// The fastest flow that it can make, in m/s. Without bounds it acts over `room` metres.
    pub fn top_speed(&self, room: f64) -> f64 {
        let gained =
            self.accelerations().map(|(key, most)| (2.0 * most * self.run(key, room)).sqrt());
        let set = self
            .vortex
            .iter()
            .map(Vortex::top_speed)
            .chain(self.curve.iter().map(Curve::top_speed));
        set.chain(gained).fold(0.0, f64::max)
    }

    fn validate(&self, name: &str, resolution: f64, document: &Document) -> Result<()> {
        let refuse = |key: &[&str], problem: &str, help: &str| {
            Err(document.error(&[&["force", name], key].concat(), problem, help))
        };
        let scalars = [&self.attract, &self.drag, &self.turbulence];
        if self.push.is_none()
            && self.vortex.is_none()
            && self.curve.is_none()
            && scalars.iter().all(|key| key.is_none())
        {
            let help = "give it push, vortex, curve, attract, drag or turbulence";
            return refuse(&[], "this force does nothing", help);
        }
        if self.vortex.is_some() && self.curve.is_some() {
            let help = "use curve.swirl to spin round the curve, or make two forces";
            return refuse(&["vortex"], "a force has a vortex or a curve, not both", help);
        }
        if let Some(curve) = &self.curve
            && (curve.length() == 0.0 || curve.points.len() > MOST_POINTS)
        {
            let problem = format!("a curve needs from 2 to {MOST_POINTS} different points");
            return refuse(&["curve", "points"], &problem, "write [[x, y, z], [x, y, z], ...]");
        }
        if let (Some(start), Some(stop)) = (self.start, self.stop)
            && stop <= start
        {
            let help = format!("use a time after start, which is {start}");
            return refuse(&["stop"], "the force stops before it starts", &help);
        }
        for (key, most) in self.accelerations() {
            let run = self.run(key, UNBOUNDED_RUN * resolution);
            let allowed = SPEED_OF_SOUND * SPEED_OF_SOUND / (2.0 * run);
            if most > allowed {
                let problem = format!(
                    "this is too strong for the solver: {most:.0} m/s² reaches {:.0} m/s within {run:.2} m, past the speed of sound",
                    (2.0 * most * run).sqrt()
                );
                let help = format!(
                    "use less than {:.0} m/s², and start near gravity's 9.8",
                    allowed.floor()
                );
                return refuse(&[key], &problem, &help);
            }
        }
        let speed = self.top_speed(UNBOUNDED_RUN * resolution);
        if speed > FAST {
            document.warn(&["force", name], &format!(
                "it drives the flow to about {speed:.0} m/s, which takes many steps and may spread the gas far\n  help: speeds are in m/s, and accelerations in m/s², where gravity is 9.8"
            ));
        }
        Ok(())
    }

    fn warn_of_unused_keys(&self, name: &str, simulation: &Simulation, document: &Document) {
        let given = &document.values["force"][name];
        let warn = |key: &[&str], is_unused: bool, reason: &str| {
            if is_unused && key.iter().try_fold(given, |table, key| table.get(key)).is_some() {
                let warning = format!("this is ignored: {reason}");
                document.warn(&[&["force", name], key].concat(), &warning);
            }
        };
        let gas = simulation.gas.as_ref();
        let present = [
            (Target::Smoke, gas.is_some()),
            (Target::Powder, gas.is_some_and(|gas| !gas.pots.is_empty())),
            (Target::Liquid, !simulation.liquids.is_empty()),
        ];
        let is_idle = !present.iter().any(|&(target, is_there)| is_there && self.moves(target));
        warn(
            &[],
            is_idle,
            "there is nothing that it moves\n  help: forces act on gas, powder and liquid, as `on` lists them. A solid takes a `load`",
        );
        let everywhere = "the force acts everywhere\n  help: give it a shape";
        warn(&["falloff"], self.size().is_none(), everywhere);
        warn(&["scale"], !self.has_shape(), "it scales the shape, and there is none");
        let is_placed =
            self.size().is_some() || self.attract.is_some() || self.turbulence.is_some();
        warn(&["position"], !is_placed, everywhere);
        warn(&["vortex", "height"], self.has_shape(), "the shape says where the vortex acts");
        for key in ["turbulence_size", "turbulence_period"] {
            warn(
                &[key],
                self.turbulence.is_none(),
                "there is no turbulence\n  help: set turbulence",
            );
        }
        if self.size().is_none() && self.on.iter().flatten().any(|&target| target == Target::Air) {
            let warning = "a force with no region moves only smoke, and not clear air\n  help: give it a shape, or use air.wind";
            document.warn(&["force", name, "on"], warning);
        }
    }
}

pub(super) fn validate(simulation: &Simulation, document: &Document) -> Result<()> {
    let voxel_size = simulation.gas.iter().map(|setup| setup.gas.voxel_size);
    let spacings = simulation.liquids.values().map(|liquid| liquid.spacing);
    let resolution = voxel_size.chain(spacings).fold(0.0, f64::max);
    simulation.forces.iter().try_for_each(|(name, force)| {
        force.warn_of_unused_keys(name, simulation, document);
        force.validate(name, resolution, document)
    })
}

/// Advice for a solver that has diverged, if there are forces.
pub fn suspects(forces: &BTreeMap<String, Force>) -> Option<String> {
    let keys: Vec<String> = forces.keys().map(|name| format!("force.{name}.strength")).collect();
    (!keys.is_empty()).then(|| format!("lower {}", keys.join(" or ")))
}
