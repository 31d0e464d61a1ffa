//! The settings that only the simulate stage sees.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::air::Air;
use super::balloon::BalloonSetup;
use super::body::Body;
use super::burst::BurstSetup;
use super::export::Export;
use super::fire::{Fire, Pot};
use super::liquid::Liquid;
use super::picture::GasLookKeys;
use super::schema::Vector;
use super::shape::{Placement, Scale, ShapeKeys};
use super::solid::Solid;
use super::transform::Transform;
use super::value::{Colour, Whole, fraction, non_negative, positive, range};
use crate::geom::Shape;
use crate::math::track::Track;

/// Everything that decides the cache, apart from the clock and `gas.initial`'s bytes.
#[derive(Clone, Debug)]
pub struct Simulation {
    pub air: Air,
    pub colliders: Vec<Body>,
    pub ground: bool,
    pub gas: Option<GasSetup>,
    pub liquids: BTreeMap<String, Liquid>,
    pub bursts: Option<BurstSetup>,
    pub balloons: Option<BalloonSetup>,
    pub solids: BTreeMap<String, Solid>,
    pub export: Export,
}

impl Simulation {
    /// The bodies in it that deform.
    pub fn deforming(&self) -> impl Iterator<Item = &Body> {
        let sources =
            self.gas.iter().flat_map(|gas| gas.sources.values()).map(|source| &source.body);
        let lit = self.bursts.iter().flat_map(|setup| &setup.objects).map(|object| &object.body);
        self.colliders.iter().chain(sources).chain(lit).filter(|body| body.deformation.is_some())
    }

    pub fn has_work(&self) -> bool {
        self.gas.is_some()
            || !self.liquids.is_empty()
            || !self.solids.is_empty()
            || self.bursts.is_some()
            || self.balloons.is_some()
    }
}

/// The gas, with what feeds it and what it meets.
#[derive(Clone, Debug)]
pub struct GasSetup {
    pub seed: u64,
    pub air: Air,
    pub gas: Gas,
    pub sources: BTreeMap<String, Source>,
    pub pots: BTreeMap<String, Pot>,
    pub probes: BTreeMap<String, super::figure::Probe>,
    /// Present when there is fuel, powder or a `[fire]` table.
    pub fire: Option<Fire>,
    pub colliders: Vec<Body>,
    pub ground: bool,
    /// The share of the ground that is loose dust.
    pub ground_dust: f64,
}

impl GasSetup {
    /// The lowest corner of `gas.bounds` above the ground, and its size in whole voxels.
    pub fn cell_box(&self) -> Option<(DVec3, DVec3)> {
        let Bounds { mut min, max } = self.gas.bounds?;
        if self.ground {
            min.z = min.z.max(0.0);
        }
        Some((min, ((max - min) / self.gas.voxel_size).round()))
    }

    pub fn is_in_collider(&self, point: DVec3, time: f64) -> bool {
        self.colliders.iter().any(|body| body.fills(point, time))
    }

    pub fn has_colours(&self) -> bool {
        self.sources.values().any(|source| source.colour.is_some())
    }

    pub fn has_wind_on_objects(&self) -> bool {
        !self.colliders.is_empty() && self.air.wind.values().any(|&wind| wind != DVec3::ZERO)
    }

    /// Whether the whole box is always active. Sparse blocks end in open air, which a sealed box
    /// lacks. A moving face stirs clear air, and so does a wake that wraps round.
    pub fn is_dense(&self) -> bool {
        let gas = &self.gas;
        let mut closed = [false; 6];
        closed[Face::LowZ as usize] =
            self.ground && self.cell_box().is_none_or(|(min, _)| min.z == 0.0);
        gas.walls.iter().chain(&gas.no_slip).for_each(|&face| closed[face as usize] = true);
        gas.periodic.iter().for_each(|&axis| closed[2 * axis as usize..][..2].fill(true));
        let wakes_wrap = !gas.periodic.is_empty() && self.has_wind_on_objects();
        !gas.sparse || !gas.moving.is_empty() || closed == [true; 6] || wakes_wrap
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    VariableDensity,
    Boussinesq,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Advection {
    MacCormack,
    Reflection,
}

#[derive(
    Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord, Serialize,
)]
pub enum Face {
    #[serde(rename = "-x")]
    LowX,
    #[serde(rename = "+x")]
    HighX,
    #[serde(rename = "-y")]
    LowY,
    #[serde(rename = "+y")]
    HighY,
    #[serde(rename = "-z")]
    LowZ,
    #[serde(rename = "+z")]
    HighZ,
}

impl Face {
    pub fn axis(self) -> usize {
        self as usize / 2
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    X,
    Y,
    Z,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    /// The lowest corner.
    #[schemars(with = "Vector")]
    pub min: DVec3,
    /// The highest corner.
    #[schemars(with = "Vector")]
    pub max: DVec3,
}

/// In kelvin. Air this hot would be a plasma.
pub const HOTTEST: f64 = 6000.0;
/// In kelvin. Anything lower is taken to be no temperature, but a number from 0 to 1 or the like.
pub const COLDEST: f64 = 20.0;

range!(kelvin, "kelvin from 20 to 4000", |kelvin| (COLDEST..=4000.0).contains(&kelvin));
range!(voxel_size, "metres above 0 and up to 10000", |metres| metres > 0.0 && metres <= 1e4);
range!(cfl, "voxels a step from 0.05 to 16", |voxels| (0.05..=16.0).contains(&voxels));
range!(tolerance, "a number from 1e-7 to 0.1", |error| (1e-7..=0.1).contains(&error));

/// `[gas]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gas {
    /// Halving it costs 8 times the memory and 16 times the time.
    #[serde(deserialize_with = "voxel_size")]
    pub voxel_size: f64,
    /// Rounded to whole voxels from `min`. Without it the domain grows freely.
    pub bounds: Option<Bounds>,
    /// Free-slip faces of the bounds. A face in no list is open.
    pub walls: Vec<Face>,
    /// Faces that hold the air still. The ground is one unless "-z" is listed elsewhere.
    pub no_slip: Vec<Face>,
    /// No-slip faces that slide along themselves, in m/s: `{ "+z" = [1, 0, 0] }`.
    pub moving: BTreeMap<Face, Track<DVec3>>,
    /// Axes that repeat. Each needs a multiple of 8 voxels.
    pub periodic: Vec<Axis>,
    /// `false` keeps the whole box active and exports it all. A box is always wholly active if it
    /// is sealed, has a moving face, or is periodic with wind and objects.
    pub sparse: bool,
    /// A VDB whose `density`, `temperature` and `vel` start the gas, resampled to our voxels. Under
    /// 20 K counts as the air's temperature.
    pub initial: Option<PathBuf>,

    /// "boussinesq" is for small differences of temperature.
    pub model: Model,
    /// "maccormack" loses more swirl.
    pub advection: Advection,
    /// A fixed number of steps, in place of the CFL limit.
    pub steps_per_frame: Option<Whole<1, 100_000>>,
    /// How far the fastest gas may go in one advection.
    #[serde(deserialize_with = "cfl")]
    pub cfl: f64,
    /// The largest divergence error × step that pressure may leave.
    #[serde(deserialize_with = "tolerance")]
    pub tolerance: f64,

    /// Kinematic, in m²/s.
    #[serde(deserialize_with = "non_negative")]
    pub viscosity: f64,
    /// In m²/s.
    #[serde(deserialize_with = "non_negative")]
    pub heat_diffusion: f64,
    /// In m²/s.
    #[serde(deserialize_with = "non_negative")]
    pub smoke_diffusion: f64,
    /// Per second: the temperature above the air's decays at this rate.
    #[serde(deserialize_with = "non_negative")]
    pub cooling: Track<f64>,
    /// Per second: the smoke decays at this rate.
    #[serde(deserialize_with = "non_negative")]
    pub dissipation: Track<f64>,
    /// Of smoke, in m²/kg. The `density` grid is smoke in kg/m³ times this.
    #[serde(deserialize_with = "positive")]
    pub extinction: f64,

    /// Per second: how fast swirls are spun up. Try 0.5 to 3.
    #[serde(deserialize_with = "non_negative")]
    pub vorticity: Track<f64>,
    /// The width of those swirls, or two voxels if that is more.
    #[serde(deserialize_with = "positive")]
    pub vorticity_size: f64,
    /// A random acceleration of the smoke, as a root mean square in m/s². Try 1 to 5.
    #[serde(deserialize_with = "non_negative")]
    pub turbulence: Track<f64>,
    /// The width of its largest swirls.
    #[serde(deserialize_with = "positive")]
    pub turbulence_size: f64,
    /// The time in which they come round.
    #[serde(deserialize_with = "positive")]
    pub turbulence_period: f64,

    /// How smoke meets light.
    // Moved to the picture's settings when the scene is loaded.
    pub(super) look: Option<GasLookKeys>,
}

impl Default for Gas {
    fn default() -> Self {
        Self {
            voxel_size: 0.02,
            bounds: None,
            walls: Vec::new(),
            no_slip: Vec::new(),
            moving: BTreeMap::new(),
            periodic: Vec::new(),
            sparse: true,
            initial: None,
            model: Model::VariableDensity,
            advection: Advection::Reflection,
            steps_per_frame: None,
            cfl: 3.0,
            tolerance: 1e-4,
            // Air at 15 °C. Smoke is given the diffusivity of a gas in air.
            viscosity: 1.46e-5,
            heat_diffusion: 2.06e-5,
            smoke_diffusion: 2.0e-5,
            cooling: Track::default(),
            dissipation: Track::default(),
            // Flame soot (Mulholland and Croarkin 2000).
            extinction: 8700.0,
            vorticity: Track::default(),
            vorticity_size: 0.1,
            turbulence: Track::default(),
            turbulence_size: 0.3,
            turbulence_period: 1.0,
            look: None,
        }
    }
}

/// `[source.NAME]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// Grown to 1.5 voxels where it is thinner. One that never touches the gas gets a warning.
    #[serde(rename = "shape")]
    pub(super) shape_keys: ShapeKeys,
    /// Of the shape.
    #[serde(default)]
    pub(super) scale: Scale,
    #[serde(skip)]
    pub body: Body,
    /// The motion of its parent.
    #[serde(skip)]
    pub(super) carrier: Option<Transform>,
    /// Whether an object has the same moving shape, so that it must feed the gas around that.
    #[serde(skip)]
    pub coats: bool,
    /// The shape is swept along its path within each step.
    #[serde(default)]
    pub(super) position: Track<DVec3>,
    /// Of the shape.
    #[serde(default)]
    pub(super) rotation: Track<DVec3>,
    /// An object, a source or a lamp that carries it, such as "object.car". `position`, `rotation`
    /// and `velocity` then count from that.
    pub(super) parent: Option<String>,
    /// Values that are kept inside the shape.
    #[serde(default)]
    pub hold: Hold,
    /// Rates that are added inside it. The totals are exact at any voxel size.
    #[serde(default)]
    pub emit: Emit,
    /// The albedo of its smoke, which mixes with others by their densities. Without it,
    /// `gas.look.albedo`.
    #[serde(default, deserialize_with = "fraction")]
    pub colour: Option<Track<Colour>>,
    /// Makes the smoke a gas that takes the place of air.
    #[serde(default, deserialize_with = "molar_mass")]
    pub molar_mass: Option<f64>,
    /// Of the air inside it, along the world's axes or its parent's. Without it the source does not push.
    pub velocity: Option<Track<DVec3>>,
    /// The time at which it comes on. Without it, it always was.
    pub start: Option<f64>,
    /// The time at which it goes off.
    pub stop: Option<f64>,
    /// How much values, rates and velocity vary in space and time.
    #[serde(default, deserialize_with = "fraction")]
    pub unevenness: Track<f64>,
    /// The width of the largest patches. Without it, the shape's largest half-width.
    #[serde(default, deserialize_with = "positive")]
    pub unevenness_size: Option<f64>,
    /// The time in which they come round.
    #[serde(default = "default_unevenness_period", deserialize_with = "positive")]
    pub unevenness_period: f64,
}

range!(molar_mass, "g/mol from 2 to 400", |grams| (2.0..=400.0).contains(&grams));

fn default_unevenness_period() -> f64 {
    0.5
}

impl Source {
    /// One that gives nothing yet.
    pub fn new(shape: Shape, position: DVec3) -> Self {
        Self {
            shape_keys: ShapeKeys::Sphere { radius: 1.0 },
            scale: Scale::default(),
            body: Body {
                shape,
                transform: Transform::keyed(position.into(), Track::default()),
                ..Body::default()
            },
            carrier: None,
            coats: false,
            position: position.into(),
            rotation: Track::default(),
            parent: None,
            hold: Hold::default(),
            emit: Emit::default(),
            colour: None,
            molar_mass: None,
            velocity: None,
            start: None,
            stop: None,
            unevenness: Track::default(),
            unevenness_size: None,
            unevenness_period: default_unevenness_period(),
        }
    }

    pub(super) fn placement(&self) -> Placement<'_> {
        let Self { shape_keys, scale, position, rotation, .. } = self;
        Placement { shape: shape_keys, scale: *scale, position, rotation }
    }

    /// The velocity that it holds at the end of an interval, in the world. A parent turns it and adds its own.
    pub fn held_velocity(&self, [from, to]: [f64; 2]) -> Option<DVec3> {
        let own = self.velocity.as_ref()?.at(to);
        let Some(carrier) = &self.carrier else { return Some(own) };
        let [before, now] = [carrier.pose_before([from, to]), carrier.pose(to)];
        let place = self.position.at(to);
        Some(
            now.rotation * own + (now.world_point(place) - before.world_point(place)) / (to - from),
        )
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hold {
    /// Extinction per metre.
    #[serde(deserialize_with = "non_negative")]
    pub density: Option<Track<f64>>,
    /// Of the gas.
    #[serde(deserialize_with = "kelvin")]
    pub temperature: Option<Track<f64>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Emit {
    /// In kg/s.
    #[serde(deserialize_with = "non_negative")]
    pub smoke: Track<f64>,
    /// In watts.
    #[serde(deserialize_with = "non_negative")]
    pub heat: Track<f64>,
    /// In kg/s.
    #[serde(deserialize_with = "non_negative")]
    pub fuel: Track<f64>,
}
