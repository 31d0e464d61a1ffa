//! `[burst.NAME]`: photons, slowed down to be watched.

use std::collections::BTreeMap;

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Document;
use super::balloon::BalloonLook;
use super::fire::cone;
use super::foreign::Volume;
use super::liquid_look::LiquidLook;
use super::material::Material;
use super::object::{Ground, Object};
use super::picture::Look;
use super::solid::SolidLook;
use super::value::{Colour, Whole, fraction, non_negative, positive, range};
use crate::error::Result;
use crate::math::track::Track;

/// The bursts, with everything that their light meets.
#[derive(Clone, Debug)]
pub struct BurstSetup {
    pub seed: u64,
    pub bursts: BTreeMap<String, Burst>,
    pub objects: Vec<Object>,
    pub ground: Option<Ground>,
    /// Of the simulated meshes, by the names of their files.
    pub materials: BTreeMap<String, Material>,
    pub liquids: BTreeMap<String, LiquidLook>,
    /// The smoke and the dust of the simulated gas, if there is any.
    pub gas: Option<[Look; 2]>,
    pub volumes: BTreeMap<String, Volume>,
}

pub(super) fn materials(
    solids: &BTreeMap<String, SolidLook>,
    balloons: &BTreeMap<String, BalloonLook>,
) -> BTreeMap<String, Material> {
    let parts = balloons.iter().flat_map(|(name, look)| {
        [("envelope", &look.cloth), ("rig", &look.rig)]
            .map(|(part, material)| (format!("{name}.{part}"), material.clone()))
    });
    solids.iter().map(|(name, look)| (name.clone(), look.material.clone())).chain(parts).collect()
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Colouring {
    Bounces,
    Physical,
    Age,
}

range!(speed, "m/s above 0 and up to 299792458", |speed| speed > 0.0 && speed <= 299_792_458.0);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Burst {
    /// Where each photon leaves. Unit: m.
    pub position: Track<DVec3>,
    /// The cone's axis. Unit: direction.
    pub direction: Track<DVec3>,
    /// The cone's full angle. 360 is the whole sphere. Photons are even in solid angle. Unit:
    /// degrees.
    #[serde(deserialize_with = "cone")]
    pub spread: f64,
    /// The number of photons. A preview has a quarter and a draft a sixteenth, down to 20000. Unit:
    /// count.
    // Ids beyond 2²⁴ do not survive a PLY import.
    pub photons: Whole<1, { 1 << 24 }>,
    /// The speed of light. In glass it is divided by the index of refraction. Unit: m/s.
    #[serde(deserialize_with = "speed")]
    pub speed: f64,
    /// The time at which the first photon leaves. Unit: s. Default: the start of the simulation.
    pub start: Option<f64>,
    /// The length of the pulse. Unit: s.
    #[serde(deserialize_with = "non_negative")]
    pub duration: f64,
    /// The physical colour that they leave with, which is that of their light. Unit: RGB.
    #[serde(deserialize_with = "fraction")]
    pub colour: Colour,

    /// What the colours of the glowing photons show.
    pub colouring: Colouring,
    /// The radius of a photon as it leaves. Unit: m. Default: 1 / √`photons`, and at most 0.02.
    #[serde(deserialize_with = "positive")]
    pub(super) radius: Option<f64>,
    /// After d metres a photon's glow is 1 / (1 + d / `fade`), and its radius has shrunk by the
    /// root of that. Unit: m.
    #[serde(deserialize_with = "positive")]
    pub fade: f64,
    /// How many photons have their whole paths written. Unit: count.
    pub paths: Whole<0, 100_000>,

    /// How they are drawn.
    // Moved to the picture's settings when the scene is loaded.
    pub(super) look: Option<BurstLook>,
}

impl Default for Burst {
    fn default() -> Self {
        Self {
            position: Track::default(),
            direction: DVec3::X.into(),
            spread: 360.0,
            photons: Whole(100_000),
            speed: 1.0,
            start: None,
            duration: 0.0,
            colour: Colour::grey(1.0),
            colouring: Colouring::Bounces,
            radius: None,
            fade: 20.0,
            paths: Whole(0),
            look: None,
        }
    }
}

impl Burst {
    /// As they leave, in metres. By default all the photons together cover about 3 m².
    pub fn radius(&self) -> f64 {
        self.radius.unwrap_or((1.0 / f64::from(self.photons.0).sqrt()).min(0.02))
    }
}

/// `[burst.NAME.look]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BurstLook {
    /// The light that it gives: that of a point lamp of this `intensity` in one second, all of it
    /// within the cone. 0 lights nothing. Unit: 683 cd·s. Default: `duration`, or the time in which
    /// the light goes 1 m if that is longer.
    #[serde(deserialize_with = "non_negative")]
    pub energy: Option<f64>,
    /// The radiance of a fresh, white photon. 0 hides the photons and leaves their light. Unit: 683 cd/m².
    #[serde(deserialize_with = "non_negative")]
    pub brightness: Track<f64>,
    /// The length of a photon's trail. It reaches back no further than the last bounce, and has the
    /// light of one point. Unit: m.
    #[serde(deserialize_with = "non_negative")]
    pub trail: f64,
}

impl BurstLook {
    pub fn energy(&self, burst: &Burst) -> f64 {
        self.energy.unwrap_or(burst.duration.max(1.0 / burst.speed))
    }
}

impl Default for BurstLook {
    fn default() -> Self {
        Self { energy: None, brightness: 1.0.into(), trail: 0.0 }
    }
}

pub fn validate(bursts: &BTreeMap<String, Burst>, document: &Document) -> Result<()> {
    match bursts.iter().find(|(_, burst)| burst.direction.values().any(|&way| way == DVec3::ZERO)) {
        Some((name, _)) => Err(document.error(
            &["burst", name, "direction"],
            "this points nowhere",
            "use [0, 0, 1] for straight up",
        )),
        None => Ok(()),
    }
}
