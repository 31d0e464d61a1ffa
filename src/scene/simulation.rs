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
use super::force::Force;
use super::liquid::Liquid;
use super::picture::GasLookKeys;
use super::schema::Vector;
use super::solid::Solid;
use super::source::Source;
use super::value::{Whole, non_negative, positive, range};
use crate::math::track::Track;

/// Everything that decides the cache, apart from the clock and `gas.initial`'s bytes.
#[derive(Clone, Debug)]
pub struct Simulation {
    pub air: Air,
    pub forces: BTreeMap<String, Force>,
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
        let forces = self.forces.values().map(|force| &force.body);
        self.colliders
            .iter()
            .chain(sources)
            .chain(forces)
            .chain(lit)
            .filter(|body| body.deformation.is_some())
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
    pub forces: BTreeMap<String, Force>,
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
    /// The lowest corner. Unit: m.
    #[schemars(with = "Vector")]
    pub min: DVec3,
    /// The highest corner. Unit: m.
    #[schemars(with = "Vector")]
    pub max: DVec3,
}

/// In kelvin. Air this hot would be a plasma.
pub const HOTTEST: f64 = 6000.0;
/// In kelvin. Anything lower is taken to be no temperature, but a number from 0 to 1 or the like.
pub const COLDEST: f64 = 20.0;

range!(voxel_size, "metres above 0 and up to 10000", |metres| metres > 0.0 && metres <= 1e4);
range!(buoyancy, "a factor from -100 to 100", |factor| factor.abs() <= 100.0);
range!(cfl, "voxels a step from 0.05 to 16", |voxels| (0.05..=16.0).contains(&voxels));
range!(tolerance, "a number from 1e-7 to 0.1", |error| (1e-7..=0.1).contains(&error));

/// `[gas]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gas {
    /// The edge of a voxel. Halving it costs 8 times the memory and 16 times the time. Unit: m.
    #[serde(deserialize_with = "voxel_size")]
    pub voxel_size: f64,
    /// The domain's box, rounded to whole voxels from `min`. Default: none: the domain grows
    /// freely.
    pub bounds: Option<Bounds>,
    /// Free-slip faces of the bounds. A face in no list is open.
    pub walls: Vec<Face>,
    /// Faces that hold the air still. The ground is one unless "-z" is listed elsewhere.
    pub no_slip: Vec<Face>,
    /// No-slip faces that slide along themselves: `{ "+z" = [1, 0, 0] }`. Unit: m/s.
    pub moving: BTreeMap<Face, Track<DVec3>>,
    /// Axes that repeat. Each needs a multiple of 8 voxels.
    pub periodic: Vec<Axis>,
    /// `false` keeps the whole box active and exports it all. A box is always wholly active if it
    /// is sealed, has a moving face, or is periodic with wind and objects.
    pub sparse: bool,
    /// A VDB whose `density`, `temperature` and `vel` start the gas, resampled to our voxels. Under
    /// 20 K counts as the air's temperature. Default: still air.
    pub initial: Option<PathBuf>,

    /// The equations of the flow. "boussinesq" is for small differences of temperature.
    pub model: Model,
    /// The scheme that advects velocity. "maccormack" loses more swirl.
    pub advection: Advection,
    /// A fixed number of substeps, in place of the CFL limit. Unit: count. Default: by `cfl`.
    pub steps_per_frame: Option<Whole<1, 100_000>>,
    /// The CFL number: how far the fastest gas may go in one advection. Unit: voxels.
    #[serde(deserialize_with = "cfl")]
    pub cfl: f64,
    /// The pressure solver's tolerance: the largest divergence error × time step. Unit: number.
    #[serde(deserialize_with = "tolerance")]
    pub tolerance: f64,

    /// The kinematic viscosity. Unit: m²/s.
    #[serde(deserialize_with = "non_negative")]
    pub viscosity: f64,
    /// The thermal diffusivity. Unit: m²/s.
    #[serde(deserialize_with = "non_negative")]
    pub heat_diffusion: f64,
    /// The diffusivity of smoke. Unit: m²/s.
    #[serde(deserialize_with = "non_negative")]
    pub smoke_diffusion: f64,
    /// The rate at which the temperature above the air's decays. Unit: 1/s.
    #[serde(deserialize_with = "non_negative")]
    pub cooling: Track<f64>,
    /// The rate at which smoke decays. Unit: 1/s.
    #[serde(deserialize_with = "non_negative")]
    pub dissipation: Track<f64>,
    /// The mass extinction coefficient of smoke. The `density` grid is smoke in kg/m³ times this.
    /// Unit: m²/kg.
    #[serde(deserialize_with = "positive")]
    pub extinction: f64,

    /// Multiplies buoyancy. At 0 hot gas does not rise, and below 0 it sinks. Unit: factor.
    #[serde(deserialize_with = "buoyancy")]
    pub buoyancy: Track<f64>,
    /// Vorticity confinement: how fast eddies are spun up. Try 0.5 to 3. Unit: 1/s.
    #[serde(deserialize_with = "non_negative")]
    pub vorticity: Track<f64>,
    /// The width of those eddies, or two voxels if that is more. Unit: m.
    #[serde(deserialize_with = "positive")]
    pub vorticity_size: f64,
    /// The root-mean-square random acceleration of the smoke. Try 1 to 5. Unit: m/s².
    #[serde(deserialize_with = "non_negative")]
    pub turbulence: Track<f64>,
    /// The width of its largest eddies. Unit: m.
    #[serde(deserialize_with = "positive")]
    pub turbulence_size: f64,
    /// The period of the noise. Unit: s.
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
            buoyancy: 1.0.into(),
            vorticity: Track::default(),
            vorticity_size: 0.1,
            turbulence: Track::default(),
            turbulence_size: 0.3,
            turbulence_period: 1.0,
            look: None,
        }
    }
}
