//! The settings that only the simulate stage sees.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::DVec3;
use serde::Deserialize;

use super::air::Air;
use super::balloon::BalloonSetup;
use super::burst::BurstSetup;
use super::export::Export;
use super::fire::{Fire, Pot};
use super::liquid::Liquid;
use super::object::Body;
use super::picture::GasLookKeys;
use super::shape::{Scale, ShapeKeys};
use super::solid::Solid;
use super::value::{Whole, fraction, non_negative, positive, range};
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

    /// Whether the whole box is always active. Sparse blocks end in open air, which a sealed box
    /// lacks, and a moving face stirs clear air.
    pub fn is_dense(&self) -> bool {
        let gas = &self.gas;
        let mut closed = [false; 6];
        closed[Face::LowZ as usize] =
            self.ground && self.cell_box().is_none_or(|(min, _)| min.z == 0.0);
        gas.walls.iter().chain(&gas.no_slip).for_each(|&face| closed[face as usize] = true);
        gas.periodic.iter().for_each(|&axis| closed[2 * axis as usize..][..2].fill(true));
        !gas.sparse || !gas.moving.is_empty() || closed == [true; 6]
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    VariableDensity,
    Boussinesq,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Advection {
    MacCormack,
    Reflection,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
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

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    X,
    Y,
    Z,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

/// In kelvin. Air this hot would be a plasma.
pub const HOTTEST: f64 = 6000.0;
/// In kelvin. Anything lower is taken to be no temperature, but a number from 0 to 1 or the like.
pub const COLDEST: f64 = 20.0;

range!(kelvin, "kelvin from 20 to 4000", |kelvin| (COLDEST..=4000.0).contains(&kelvin));
range!(cfl, "voxels a step from 0.05 to 16", |voxels| (0.05..=16.0).contains(&voxels));
range!(tolerance, "a number from 1e-7 to 0.1", |error| (1e-7..=0.1).contains(&error));

/// `[gas]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gas {
    #[serde(deserialize_with = "positive")]
    pub voxel_size: f64,
    pub bounds: Option<Bounds>,
    /// Free-slip faces.
    pub walls: Vec<Face>,
    pub no_slip: Vec<Face>,
    /// No-slip faces that slide along themselves, in m/s.
    pub moving: BTreeMap<Face, Track<DVec3>>,
    pub periodic: Vec<Axis>,
    pub sparse: bool,
    pub initial: Option<PathBuf>,

    pub model: Model,
    pub advection: Advection,
    pub steps_per_frame: Option<Whole<1, 100_000>>,
    #[serde(deserialize_with = "cfl")]
    pub cfl: f64,
    /// Largest |divergence error| × step.
    #[serde(deserialize_with = "tolerance")]
    pub tolerance: f64,

    /// Kinematic, in m²/s, as are the two diffusivities.
    #[serde(deserialize_with = "non_negative")]
    pub viscosity: f64,
    #[serde(deserialize_with = "non_negative")]
    pub heat_diffusion: f64,
    #[serde(deserialize_with = "non_negative")]
    pub smoke_diffusion: f64,
    /// Per second, as is dissipation.
    #[serde(deserialize_with = "non_negative")]
    pub cooling: Track<f64>,
    #[serde(deserialize_with = "non_negative")]
    pub dissipation: Track<f64>,
    /// Of smoke, in m²/kg.
    #[serde(deserialize_with = "positive")]
    pub extinction: f64,

    /// Per second.
    #[serde(deserialize_with = "non_negative")]
    pub vorticity: Track<f64>,
    #[serde(deserialize_with = "positive")]
    pub vorticity_size: f64,
    /// Root-mean-square acceleration in m/s².
    #[serde(deserialize_with = "non_negative")]
    pub turbulence: Track<f64>,
    #[serde(deserialize_with = "positive")]
    pub turbulence_size: f64,
    #[serde(deserialize_with = "positive")]
    pub turbulence_period: f64,

    /// Moved to the picture's settings when the scene is loaded.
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
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    #[serde(rename = "shape")]
    pub(super) shape_keys: ShapeKeys,
    #[serde(default)]
    pub(super) scale: Scale,
    #[serde(skip)]
    pub shape: Shape,
    #[serde(default)]
    position: Track<DVec3>,
    #[serde(default)]
    rotation: Track<DVec3>,
    #[serde(default)]
    pub hold: Hold,
    #[serde(default)]
    pub emit: Emit,
    /// In g/mol. It makes the smoke a gas that takes the place of air.
    #[serde(default, deserialize_with = "molar_mass")]
    pub molar_mass: Option<f64>,
    /// Of the air inside the shape, along the world's axes.
    pub velocity: Option<Track<DVec3>>,
    /// Seconds.
    pub start: Option<f64>,
    pub stop: Option<f64>,
    #[serde(default, deserialize_with = "fraction")]
    pub unevenness: Track<f64>,
    /// Metres. Without it, the shape's largest half-width.
    #[serde(default, deserialize_with = "positive")]
    pub unevenness_size: Option<f64>,
    /// Seconds.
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
            shape,
            position: position.into(),
            rotation: Track::default(),
            hold: Hold::default(),
            emit: Emit::default(),
            molar_mass: None,
            velocity: None,
            start: None,
            stop: None,
            unevenness: Track::default(),
            unevenness_size: None,
            unevenness_period: default_unevenness_period(),
        }
    }

    pub fn body(&self) -> Body {
        Body {
            shape: self.shape.clone(),
            position: self.position.clone(),
            rotation: self.rotation.clone(),
            hollow: false,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hold {
    /// Extinction per metre.
    #[serde(deserialize_with = "non_negative")]
    pub density: Option<Track<f64>>,
    #[serde(deserialize_with = "kelvin")]
    pub temperature: Option<Track<f64>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Emit {
    /// kg/s.
    #[serde(deserialize_with = "non_negative")]
    pub smoke: Track<f64>,
    /// Watts.
    #[serde(deserialize_with = "non_negative")]
    pub heat: Track<f64>,
    /// kg/s.
    #[serde(deserialize_with = "non_negative")]
    pub fuel: Track<f64>,
}
