//! `[balloon.NAME]`: a hot-air balloon, its pilot and its looks.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Document;
use super::air::{Air, Sounding};
use super::body::Body;
use super::fire::Fuel;
use super::material::Material;
use super::picture::{GasLook, GasLookKeys, Look};
use super::schema::Vector;
use super::time::Time;
use super::value::{Colour, Whole, fraction, non_negative, positive, range};
use crate::error::Result;
use crate::math::track::Track;
use crate::optics::{Rgb, Texture};

/// In seconds: eleven days.
const LONGEST_FLIGHT: f64 = 1e6;
const CUBIC_FOOT: f64 = 0.028_316_846_592;

/// The balloons, and the air that they fly in.
#[derive(Clone, Debug)]
pub struct BalloonSetup {
    pub seed: u64,
    pub air: Air,
    /// What `air.sounding`'s file holds.
    pub sounding: Sounding,
    pub balloons: BTreeMap<String, Balloon>,
    /// Those that collide, with their names.
    pub objects: Vec<(String, Body)>,
    pub ground: bool,
}

/// Envelopes by their volume in thousands of cubic feet, as their makers name them.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, Serialize)]
enum Preset {
    #[serde(rename = "56k")]
    K56 = 56,
    #[serde(rename = "77k")]
    K77 = 77,
    #[serde(rename = "90k")]
    K90 = 90,
    #[serde(rename = "105k")]
    K105 = 105,
    #[serde(rename = "140k")]
    K140 = 140,
    #[serde(rename = "210k")]
    K210 = 210,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(
    rename_all = "lowercase",
    untagged,
    expecting = "this is no temperature\n  help: use kelvin, or \"float\""
)]
pub enum Temperature {
    Kelvin(f64),
    Named(Named),
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Named {
    /// That at which the balloon weighs nothing.
    Float,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum HeatLoss {
    Film,
    Radiation,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    Stripes,
    Bands,
    Spiral,
    Chevrons,
    Checks,
}

range!(radius, "metres from 2 to 50", |metres| (2.0..=50.0).contains(&metres));
range!(dry_mass, "kilograms from 1 to 1e6", |mass| (1.0..=1e6).contains(&mass));
range!(mass, "kilograms from 0 to 1e6", |mass| (0.0..=1e6).contains(&mass));
range!(power, "watts from 0 to 1e9", |watts| (0.0..=1e9).contains(&watts));
range!(coefficient, "a number from 0 to 5", |number| (0.0..=5.0).contains(&number));
range!(area, "m² from 0 to 100", |area| (0.0..=100.0).contains(&area));
range!(cut_off, "kelvin from 300 to 1000", |kelvin| (300.0..=1000.0).contains(&kelvin));
range!(band, "metres from 2 to 200", |metres| (2.0..=200.0).contains(&metres));
range!(flame_voxel, "metres from 0.01 to 0.25", |metres| (0.01..=0.25).contains(&metres));

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Balloon {
    /// The position of the basket's floor at the start. Unit: m.
    #[schemars(with = "Vector")]
    pub position: DVec3,
    /// The initial velocity. Unit: m/s. Default: the wind's in the air, and zero on the ground.
    #[schemars(with = "Option<Vector>")]
    pub velocity: Option<DVec3>,
    /// The initial rotation about z. Unit: degrees.
    pub heading: f64,
    /// The initial temperature in the envelope, or "float" for neutral buoyancy. Unit: K.
    pub temperature: Temperature,

    /// The volume, in thousands of cubic feet.
    preset: Preset,
    /// r, in place of a preset. Unit: m. Default: the preset's.
    #[serde(deserialize_with = "radius")]
    radius: Option<f64>,
    /// Everything but fuel and cargo, people included. Unit: kg. Default: 0.22 V.
    #[serde(deserialize_with = "dry_mass")]
    dry_mass: Option<f64>,
    /// What else it carries. Unit: kg.
    #[serde(deserialize_with = "mass")]
    pub cargo: Track<f64>,
    /// The fuel on board at the start. The tank runs dry. Unit: kg. Default: 0.03 V.
    #[serde(deserialize_with = "mass")]
    fuel: Option<f64>,

    /// What the burner burns.
    pub fuel_type: Fuel,
    /// The burner's power at full throttle. Unit: W. Default: 1500 V.
    #[serde(deserialize_with = "power")]
    burner_power: Option<f64>,
    /// The share of the fuel's heat that stays in the envelope. Unit: fraction.
    #[serde(deserialize_with = "fraction")]
    pub efficiency: f64,
    /// Above this the burner goes out, until the envelope is 5 K cooler. Unit: K.
    #[serde(deserialize_with = "cut_off")]
    pub cut_off: f64,
    /// The model of how the envelope loses heat.
    pub heat_loss: HeatLoss,
    /// Whether the air in the envelope cools as it rises and expands.
    pub expansion: bool,
    /// The area of the vent when wide open. Unit: m². Default: 0.05 r².
    #[serde(deserialize_with = "area")]
    vent_area: Option<f64>,

    /// The envelope's drag coefficient. Unit: factor.
    #[serde(deserialize_with = "coefficient")]
    pub drag: f64,
    /// The basket's frontal area. Unit: m².
    #[serde(deserialize_with = "area")]
    pub basket_area: f64,
    /// The added-mass coefficient, over the mass of the displaced air. Unit: factor.
    #[serde(deserialize_with = "coefficient")]
    pub added_mass: f64,
    /// The coefficient of friction of the basket on the ground. Unit: factor.
    #[serde(deserialize_with = "coefficient")]
    pub friction: f64,
    /// `false` lets it through objects and other balloons.
    pub collides: bool,
    /// A rope that holds it. Default: none.
    pub tether: Option<Tether>,

    /// The throttle. Unit: fraction. Default: `0`.
    #[serde(deserialize_with = "fraction")]
    pub burner: Option<Track<f64>>,
    /// How far the vent is open. Unit: fraction. Default: `0`.
    #[serde(deserialize_with = "fraction")]
    pub vent: Option<Track<f64>>,
    /// The rate of yaw, from the turning vents. Unit: degrees/s.
    pub turn: Track<f64>,
    /// Works the burner, in blasts, and the vent. Default: none.
    pub autopilot: Option<Autopilot>,

    /// Whether meshes and a flame are made. Default: `true` with a camera.
    pub(super) visible: Option<bool>,
    /// The upright strips of the envelope. Unit: count.
    pub gores: Whole<8, 64>,
    /// How the colours are laid out.
    pub pattern: Pattern,
    /// The colours of the panels. Unit: RGB.
    #[serde(deserialize_with = "colours")]
    pub colours: Vec<Colour>,
    /// The people who are drawn in the basket. Unit: count.
    pub crew: Whole<0, 4>,
    /// The voxel size of the flame. Unit: m.
    #[serde(deserialize_with = "flame_voxel")]
    pub voxel_size: f64,
    /// The envelope's material. The colours multiply it. Default: cloth with `translucency = 0.4`.
    // Moved to the picture's settings when the scene is loaded.
    pub(super) material: Option<Material>,
    /// How the flame looks. Default: as soot.
    flame: Option<GasLookKeys>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tether {
    /// The length of the rope. Unit: m.
    #[serde(deserialize_with = "non_negative")]
    pub length: Track<f64>,
    /// The rope's fixed end. Unit: m. Default: the ground or the object under the start.
    #[schemars(with = "Option<Vector>")]
    pub anchor: Option<DVec3>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Autopilot {
    /// The target height above sea level. At `air.altitude` it lands on what is below. Unit: m.
    pub altitude: Track<f64>,
    /// The dead band: how far it may stray from a steady altitude. Unit: m.
    #[serde(default = "default_band", deserialize_with = "band")]
    pub band: f64,
    /// The fastest climb or descent that it asks for. Unit: m/s.
    #[serde(default = "default_rate", deserialize_with = "positive")]
    pub rate: f64,
}

fn default_band() -> f64 {
    10.0
}

fn default_rate() -> f64 {
    3.0
}

fn colours<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Vec<Colour>, D::Error> {
    let colours: Vec<Colour> = fraction(deserializer)?;
    let none = || serde::de::Error::custom("the list is empty\n  help: give at least one colour");
    Some(colours).filter(|colours| !colours.is_empty()).ok_or_else(none)
}

impl Default for Balloon {
    fn default() -> Self {
        let colours = [
            [0.75, 0.05, 0.03],
            [0.85, 0.3, 0.03],
            [0.88, 0.68, 0.08],
            [0.85, 0.82, 0.75],
            [0.04, 0.12, 0.45],
        ];
        Self {
            position: DVec3::ZERO,
            velocity: None,
            heading: 0.0,
            temperature: Temperature::Named(Named::Float),
            preset: Preset::K105,
            radius: None,
            dry_mass: None,
            cargo: Track::default(),
            fuel: None,
            fuel_type: Fuel::Propane,
            burner_power: None,
            efficiency: 0.9,
            // Nylon melts near 505 K.
            cut_off: 473.15,
            heat_loss: HeatLoss::Radiation,
            expansion: true,
            vent_area: None,
            drag: 0.5,
            basket_area: 2.5,
            added_mass: 0.5,
            friction: 0.6,
            collides: true,
            tether: None,
            burner: None,
            vent: None,
            turn: Track::default(),
            autopilot: None,
            visible: None,
            gores: Whole(20),
            pattern: Pattern::Chevrons,
            colours: colours.map(|colour| Colour(colour.into())).into(),
            crew: Whole(3),
            voxel_size: 0.025,
            material: None,
            flame: None,
        }
    }
}

/// What is not given grows with the envelope, so that any size floats at about 90 °C.
impl Balloon {
    /// Of a sphere with the envelope's volume.
    pub fn radius(&self) -> f64 {
        let volume = f64::from(self.preset as u8) * 1000.0 * CUBIC_FOOT;
        self.radius.unwrap_or(libm::cbrt(volume * 3.0 / (4.0 * PI)))
    }

    pub fn volume(&self) -> f64 {
        4.0 / 3.0 * PI * self.radius() * self.radius() * self.radius()
    }

    /// All but fuel and cargo, with the people aboard.
    pub fn dry_mass(&self) -> f64 {
        self.dry_mass.unwrap_or(0.22 * self.volume())
    }

    pub fn fuel(&self) -> f64 {
        self.fuel.unwrap_or(0.03 * self.volume())
    }

    pub fn burner_power(&self) -> f64 {
        self.burner_power.unwrap_or(1500.0 * self.volume())
    }

    pub fn vent_area(&self) -> f64 {
        self.vent_area.unwrap_or(0.05 * self.radius() * self.radius())
    }

    /// Whether its meshes and its flame are made.
    pub fn is_visible(&self) -> bool {
        self.visible == Some(true)
    }

    /// Leaves only its flight.
    pub fn hide(&mut self) {
        self.visible = Some(false);
    }

    /// Takes out the settings that only the picture sees. `None` if there is nothing to see.
    pub(super) fn take_look(&mut self, has_camera: bool) -> Option<BalloonLook> {
        let white = || Texture::Plain(Rgb::ONE);
        let look = BalloonLook {
            cloth: self
                .material
                .take()
                .unwrap_or(Material::Cloth { albedo: white(), translucency: 0.4 }),
            rig: Material::Diffuse { albedo: white() },
            flame: GasLook::new(&self.flame.take().unwrap_or_default(), Vec::new(), true).smoke,
        };
        self.visible.get_or_insert(has_camera).then_some(look)
    }
}

/// The meshes' vertex colours multiply the materials.
#[derive(Clone, Debug)]
pub struct BalloonLook {
    pub cloth: Material,
    pub rig: Material,
    pub flame: Look,
}

pub fn validate(
    balloons: &BTreeMap<String, Balloon>,
    time: &Time,
    document: &Document,
) -> Result<()> {
    for (name, balloon) in balloons {
        let refuse = |key, problem: &str, help: &str| {
            Err(document.error(&["balloon", name.as_str(), key], problem, help))
        };
        if balloon.position.z < 0.0 {
            let help =
                "use a z of 0 or more: it is the height of the basket's floor above the ground";
            return refuse("position", "the balloon starts below the ground", help);
        }
        if let Temperature::Kelvin(kelvin) = balloon.temperature
            && !(200.0..=1000.0).contains(&kelvin)
        {
            return refuse(
                "temperature",
                &format!("{kelvin} is out of range"),
                "use kelvin from 200 to 1000: 100 °C is 373.15",
            );
        }
        for (key, control) in [("burner", &balloon.burner), ("vent", &balloon.vent)] {
            if control.is_some() && balloon.autopilot.is_some() {
                return refuse(
                    key,
                    "the autopilot works this too",
                    &format!("remove {key} or autopilot"),
                );
            }
        }
        if time.of_frame(*time.frames().end()) - time.origin() > LONGEST_FLIGHT {
            let problem = format!("a flight may last {LONGEST_FLIGHT:e} s");
            return Err(document.error(&["time"], &problem, "lower frames or speed"));
        }
    }
    Ok(())
}
