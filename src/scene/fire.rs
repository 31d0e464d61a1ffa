//! `[fire]` and `[pot.NAME]`: what burns, and the powder that is thrown.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Document;
use super::schema::Vector;
use super::shape::{Scale, ShapeKeys};
use super::simulation::{GasSetup, Model};
use super::value::{Whole, fraction, non_negative, positive, range};
use crate::error::Result;
use crate::geom::Shape;
use crate::math::track::Track;

#[derive(Clone, Copy, Debug)]
pub struct Chemistry {
    /// Net heat of combustion in J/kg.
    pub heat: f64,
    /// Kilograms of air that burn one kilogram.
    pub air: f64,
    /// Kilograms of soot from one kilogram, in the flame. Much of it burns away again.
    pub soot: f64,
}

/// Heat and air follow from the composition of USDA food 01069. The soot yields of all the fuels
/// are our estimates.
pub const CREAMER: Chemistry = Chemistry { heat: 22.1e6, air: 7.26, soot: 0.04 };

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fuel {
    #[default]
    Propane,
    Butane,
    /// It makes no soot, so its flame is unseen.
    Hydrogen,
    /// The gases that wood gives off.
    Wood,
}

impl Fuel {
    pub fn chemistry(self) -> Chemistry {
        match self {
            Self::Propane => Chemistry { heat: 46.35e6, air: 15.6, soot: 0.04 },
            Self::Butane => Chemistry { heat: 45.75e6, air: 15.4, soot: 0.05 },
            Self::Hydrogen => Chemistry { heat: 120e6, air: 34.3, soot: 0.0 },
            Self::Wood => Chemistry { heat: 16.4e6, air: 5.4, soot: 0.03 },
        }
    }
}

/// `[fire]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fire {
    /// What sources emit as `fuel`.
    pub fuel: Fuel,
    /// Multiplies the soot that forms. More soot is a more opaque flame that cools sooner, and
    /// darker smoke. Unit: factor.
    #[serde(deserialize_with = "non_negative")]
    soot: Track<f64>,
    /// Multiplies how fast gas and grains burn. Unit: factor.
    #[serde(deserialize_with = "non_negative")]
    pub burn_rate: Track<f64>,
    /// A fixed radiative fraction of the released heat. Unit: fraction. Default: computed.
    #[serde(deserialize_with = "fraction")]
    pub radiated: Option<f64>,
    /// The root-mean-square random acceleration where hot gas meets air. It tears flames into
    /// licks. Unit: m/s².
    #[serde(deserialize_with = "non_negative")]
    pub disturbance: Track<f64>,
    /// The width of its largest eddies. Unit: m.
    #[serde(deserialize_with = "positive")]
    pub disturbance_size: f64,
    /// The period of the noise. Unit: s.
    #[serde(deserialize_with = "positive")]
    pub disturbance_period: f64,
}

impl Default for Fire {
    fn default() -> Self {
        Self {
            fuel: Fuel::default(),
            soot: 1.0.into(),
            burn_rate: 1.0.into(),
            radiated: None,
            disturbance: Track::default(),
            disturbance_size: 0.2,
            disturbance_period: 0.3,
        }
    }
}

impl Fire {
    pub fn soot_yield(&self, chemistry: Chemistry, time: f64) -> f64 {
        (chemistry.soot * self.soot.at(time)).min(1.0)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PotKind {
    /// A layer of powder, thrown in a cone.
    #[default]
    Pot,
    /// Thrown from a point, every way.
    Burst,
    /// Hanging in the air already, in a shape.
    Cloud,
}

range!(pub cone, "degrees from 0 to 360", |degrees| (0.0..=360.0).contains(&degrees));
range!(grain_size, "metres above 0 and up to 0.1; 100 µm is 100e-6", |metres| (1e-9..=0.1)
    .contains(&metres));
range!(clod_size, "metres from 0.001 to 2", |metres| (1e-3..=2.0).contains(&metres));
range!(stirring, "a factor from 0 to 5", |factor| (0.0..=5.0).contains(&factor));
range!(grain_spread, "a factor from 1 to 5", |factor| (1.0..=5.0).contains(&factor));

/// `[pot.NAME]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pot {
    /// A layer thrown in a cone, powder thrown from a point, or powder hanging in a `shape`.
    pub kind: PotKind,
    /// The middle of its base. The pot may stand on an object, but not in one. Unit: m.
    #[schemars(with = "Vector")]
    pub position: DVec3,
    /// The cone's axis. Unit: direction.
    #[schemars(with = "Vector")]
    pub direction: DVec3,
    /// The diameter of the layer, which spreads wider rather than stand over twice as deep, or of
    /// the spot at a cloud's centre where it is lit. Unit: m.
    #[serde(deserialize_with = "positive")]
    pub diameter: f64,
    /// The shape of a cloud. Default: none.
    #[serde(rename = "shape")]
    pub(super) shape_keys: Option<ShapeKeys>,
    /// Scales the shape along its own axes. Unit: factor.
    pub(super) scale: Scale,
    #[serde(skip)]
    pub shape: Option<Shape>,
    /// Added to the velocity of the throw. Unit: m/s.
    #[schemars(with = "Vector")]
    pub velocity: DVec3,
    /// The mass of powder. A fireball's width goes with its cube root. Unit: kg.
    #[serde(deserialize_with = "positive")]
    pub powder_mass: f64,
    /// Parcels, each standing for many like grains. A preview has a quarter and a draft a
    /// sixteenth, down to 20000. Unit: count.
    // With the embers, at most 2²⁴: larger ids do not survive a PLY import.
    pub particles: Whole<1, 16_000_000>,

    /// The time of the throw. Until then the powder lies still and unseen. Unit: s.
    pub fire_at: f64,
    /// The mass of the lift over that of the powder. More throws it faster and lights more of it.
    /// Unit: fraction.
    #[serde(deserialize_with = "fraction")]
    pub lift_ratio: f64,
    /// `false` gives plain dust, which another flame may still light. Default: all but a cloud are
    /// lit.
    lit: Option<bool>,
    /// The cone's full angle. Unit: degrees. Default: `70`, or `360` for a burst.
    #[serde(deserialize_with = "cone")]
    spread: Option<f64>,
    /// The distance that the powder flies before it disperses. Lower it for a compact, slow
    /// fireball. The default is 4.8 × ∛mass − 0.6 under 1 kg, shorter for a `spread` over 70, and
    /// never less than a burst's. Unit: m. Default: 4.2 × ∛mass, or 2 × ∛mass for a burst.
    #[serde(deserialize_with = "non_negative")]
    reach: Option<f64>,
    /// The share of the powder that flies in jets. Unit: fraction.
    #[serde(deserialize_with = "fraction")]
    pub unevenness: f64,
    /// Multiplies the turbulence of the burst, which follows its own speed and reach. Unit: factor.
    #[serde(deserialize_with = "stirring")]
    pub stirring: f64,

    /// The median diameter by mass. Unit: m.
    #[serde(deserialize_with = "grain_size")]
    pub grain_size: f64,
    /// The geometric standard deviation of the diameter. Unit: factor.
    #[serde(deserialize_with = "grain_spread")]
    pub grain_spread: f64,
    /// The density of a grain. Unit: kg/m³.
    #[serde(deserialize_with = "positive")]
    pub grain_density: f64,
    /// The temperature at which a grain catches fire. Unit: K.
    #[serde(deserialize_with = "positive")]
    pub ignition_temperature: f64,

    /// Hot bits of char thrown with the powder, which glow and cool. Unit: count.
    pub embers: Whole<0, 500_000>,
    /// Their median diameter. Unit: m.
    #[serde(deserialize_with = "grain_size")]
    pub ember_size: f64,
    /// Lumps of earth or the like that are thrown with the powder, bounce, and trail dust. Unit:
    /// count.
    pub clods: Whole<0, MOST_CLODS>,
    /// Their median diameter. Unit: m.
    #[serde(deserialize_with = "clod_size")]
    pub clod_size: f64,
}

pub const MOST_CLODS: u32 = 100_000;

/// That of the files of a pot's clods.
pub fn clods_name(pot: &str) -> String {
    format!("{pot}.clods")
}

impl Default for Pot {
    fn default() -> Self {
        Self {
            kind: PotKind::Pot,
            position: DVec3::ZERO,
            direction: DVec3::Z,
            diameter: 0.25,
            shape_keys: None,
            scale: Scale::default(),
            shape: None,
            velocity: DVec3::ZERO,
            powder_mass: 1.0,
            particles: Whole(100_000),
            fire_at: 0.0,
            lift_ratio: 0.025,
            lit: None,
            spread: None,
            reach: None,
            unevenness: 0.6,
            stirring: 1.0,
            grain_size: 100e-6,
            grain_spread: 1.5,
            grain_density: 1300.0,
            ignition_temperature: 723.15,
            embers: Whole(0),
            ember_size: 0.005,
            clods: Whole(0),
            clod_size: 0.02,
        }
    }
}

/// In degrees: the cone of a pot that names none.
const POT_SPREAD: f64 = 70.0;

impl Pot {
    pub fn is_lit(&self) -> bool {
        self.lit.unwrap_or(self.kind != PotKind::Cloud)
    }

    /// The cone's full angle in degrees.
    pub fn spread(&self) -> f64 {
        self.spread.unwrap_or(if self.kind == PotKind::Pot { POT_SPREAD } else { 360.0 })
    }

    /// Metres that the furthest clumps fly before they fall apart into grains.
    pub fn reach(&self) -> f64 {
        let size = libm::cbrt(self.powder_mass);
        // Loose grains coast on by a length that no mass changes, which would make a light pot lean.
        let usual = (4.8 * size - 0.6).min(4.2 * size);
        // A wider cone keeps its volume, or its powder would be too lean to make a flame.
        let cap = |degrees: f64| 1.0 - libm::cos((degrees / 2.0).to_radians());
        let thrown = usual * libm::cbrt(cap(POT_SPREAD) / cap(self.spread().max(POT_SPREAD)));
        let burst = 2.0 * size;
        self.reach.unwrap_or(if self.kind == PotKind::Pot { thrown.max(burst) } else { burst })
    }

    /// The air just above its base, which must be clear. A cloud has none: it hangs round objects.
    pub fn mouth(&self) -> Option<DVec3> {
        let step = 1e-3 * self.direction / self.direction.abs().max_element();
        (self.kind != PotKind::Cloud).then_some(self.position + step)
    }
}

pub fn validate(settings: &GasSetup, document: &Document) -> Result<()> {
    if settings.fire.is_some() && settings.gas.model == Model::Boussinesq {
        let help = "remove gas.model, or set it to \"variable-density\"";
        return Err(document.error(
            &["gas", "model"],
            "fire and powder need gas that expands",
            help,
        ));
    }
    for (name, pot) in &settings.pots {
        let fault = |key: &str, problem: &str, help: &str| {
            Err(document.error(&["pot", name, key], problem, help))
        };
        if pot.embers.0 > 0 && !pot.is_lit() {
            let warning =
                "this is ignored: only a lit pot throws embers\n  help: for cold lumps, set clods";
            document.warn(&["pot", name, "embers"], warning);
        }
        if pot.direction == DVec3::ZERO {
            return fault("direction", "this points nowhere", "use [0, 0, 1] for straight up");
        }
        if pot.shape.is_some() != (pot.kind == PotKind::Cloud) {
            let help = "give kind = \"cloud\" and a shape together, or neither";
            return fault("shape", "a cloud needs a shape, and only a cloud has one", help);
        }
        if matches!(pot.shape, Some(Shape::Rectangle { .. })) {
            return fault(
                "shape",
                "a rectangle has no inside for a cloud to fill",
                "use a thin box",
            );
        }
        if pot.mouth().is_some_and(|mouth| settings.is_in_collider(mouth, pot.fire_at)) {
            let help =
                "move the pot onto the object's surface, or give the object collides = false";
            return fault("position", "the pot is inside an object", help);
        }
        if settings.ground && pot.position.z < 0.0 {
            return fault("position", "the pot is under the ground", "use a height of 0 or more");
        }
        if settings
            .gas
            .bounds
            .is_some_and(|bounds| pot.position.clamp(bounds.min, bounds.max) != pot.position)
        {
            return fault(
                "position",
                "the pot is outside gas.bounds",
                "move it in, or widen the bounds",
            );
        }
    }
    Ok(())
}
