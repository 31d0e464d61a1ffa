//! What surfaces are made of.

use schemars::JsonSchema;
use serde::Deserialize;

use super::value::{Colour, fraction, non_negative, range};
use crate::math::track::Track;
use crate::optics::{self, BLACKBODY, Bsdf, Place, Rgb, Substance, Texture};

range!(index, "an index of refraction from 1.001 to 5", |index| (1.001..=5.0).contains(&index));
range!(abbe, "an Abbe number from 5 to 1000; crown glass has 60", |v| (5.0..=1e3).contains(&v));
range!(pub glowing, "kelvin from 800 to 100000", |kelvin| (800.0..=1e5).contains(&kelvin));

/// `material.KIND`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Material {
    /// Lambertian. Without a material, things are this.
    Diffuse {
        /// The base colour: the fraction of light that it reflects. Unit: RGB.
        #[serde(default = "grey::<50>")]
        albedo: Texture,
    },
    /// Smooth metal.
    Mirror {
        /// The fraction of light that it reflects. Unit: RGB.
        #[serde(default = "grey::<100>")]
        albedo: Texture,
    },
    /// Its albedo is the reflectance head on. Gold is about [1, 0.77, 0.34].
    Metal {
        /// The reflectance at normal incidence. Unit: RGB.
        #[serde(default = "grey::<90>")]
        albedo: Texture,
        /// The microfacet roughness. Its square is GGX's α. Unit: fraction.
        #[serde(default = "hundredths::<30>", deserialize_with = "fraction")]
        roughness: f64,
    },
    /// The only material with an inside.
    Glass {
        /// The index of refraction at 587.6 nm. Unit: index.
        #[serde(default = "hundredths::<150>", deserialize_with = "index")]
        ior: f64,
        /// The microfacet roughness. Its square is GGX's α. Unit: fraction.
        #[serde(default, deserialize_with = "fraction")]
        roughness: f64,
        /// The absorption coefficient: a path of d metres keeps exp(−`absorption` × d). Unit: 1/m.
        #[serde(default, deserialize_with = "non_negative")]
        absorption: Colour,
        /// Turns dispersion on. Lower numbers spread more. Unit: Abbe number. Default: no
        /// dispersion.
        #[serde(default, deserialize_with = "abbe")]
        abbe: Option<f64>,
    },
    /// A clear coat over a diffuse base, which gets the light that the coat lets in.
    Plastic {
        /// The colour of the diffuse base. Unit: RGB.
        #[serde(default = "grey::<50>")]
        albedo: Texture,
        /// The coat's index of refraction. Unit: index.
        #[serde(default = "hundredths::<150>", deserialize_with = "index")]
        ior: f64,
        /// The coat's roughness. Its square is GGX's α. Unit: fraction.
        #[serde(default = "hundredths::<20>", deserialize_with = "fraction")]
        roughness: f64,
    },
    /// A thin sheet, diffuse on both sides.
    Cloth {
        /// The fraction of light that it scatters. Unit: RGB.
        #[serde(default = "grey::<80>")]
        albedo: Texture,
        /// The share of the scattered light that leaves by the far side. Unit: fraction.
        #[serde(default = "hundredths::<40>", deserialize_with = "fraction")]
        translucency: f64,
    },
    /// Glows on both sides.
    Emitter {
        /// The emitted radiance. Unit: 683 cd/m². Default: a blackbody's at `temperature`, or else
        /// `1`.
        #[serde(default, deserialize_with = "non_negative")]
        radiance: Option<Track<Colour>>,
        /// The temperature of a blackbody. With a `radiance` it gives only the hue. Unit: K.
        /// Default: none.
        #[serde(default, deserialize_with = "glowing")]
        temperature: Option<Track<f64>>,
        /// The fraction of light that it reflects. Unit: RGB.
        #[serde(default = "grey::<0>")]
        albedo: Texture,
    },
}

pub(super) fn hundredths<const COUNT: u8>() -> f64 {
    f64::from(COUNT) / 100.0
}

fn grey<const PERCENT: u8>() -> Texture {
    Texture::Plain(Rgb::splat(hundredths::<PERCENT>() as f32))
}

impl Default for Material {
    fn default() -> Self {
        Self::Diffuse { albedo: grey::<50>() }
    }
}

impl Material {
    /// How it scatters at one place. Only glass that [disperses](Self::disperses) looks at the
    /// wavelength, which is in nanometres.
    #[inline]
    pub fn bsdf(&self, place: &Place, wavelength: f32) -> Bsdf {
        let colour = self.albedo().map_or(Rgb::ZERO, |albedo| albedo.at(place));
        let (albedo, substance) = match *self {
            Self::Mirror { .. } | Self::Metal { .. } => (Rgb::ZERO, Some(Substance::Metal(colour))),
            Self::Glass { ior, abbe, .. } => {
                let index = ior as f32;
                let index = abbe.map_or(index, |v| optics::cauchy(index, v as f32, wavelength));
                (Rgb::ZERO, Some(Substance::Glass(index)))
            }
            Self::Plastic { ior, .. } => (colour, Some(Substance::Coat(ior as f32))),
            Self::Diffuse { .. } | Self::Cloth { .. } | Self::Emitter { .. } => (colour, None),
        };
        let translucency = match *self {
            Self::Cloth { translucency, .. } => translucency as f32,
            _ => 0.0,
        };
        Bsdf { albedo, translucency, gloss: substance.zip(self.alpha()) }
    }

    /// Whether no light passes through it.
    pub fn is_opaque(&self) -> bool {
        !matches!(self, Self::Glass { .. } | Self::Cloth { .. })
    }

    /// GGX's α, if it has a glossy part.
    #[inline]
    pub fn alpha(&self) -> Option<f32> {
        match *self {
            Self::Mirror { .. } => Some(0.0),
            Self::Metal { roughness, .. }
            | Self::Glass { roughness, .. }
            | Self::Plastic { roughness, .. } => Some((roughness * roughness) as f32),
            Self::Diffuse { .. } | Self::Cloth { .. } | Self::Emitter { .. } => None,
        }
    }

    #[inline]
    pub fn albedo(&self) -> Option<&Texture> {
        match self {
            Self::Diffuse { albedo }
            | Self::Mirror { albedo }
            | Self::Metal { albedo, .. }
            | Self::Plastic { albedo, .. }
            | Self::Cloth { albedo, .. }
            | Self::Emitter { albedo, .. } => Some(albedo),
            Self::Glass { .. } => None,
        }
    }

    #[inline]
    pub fn needs_uv(&self) -> bool {
        matches!(self.albedo(), Some(Texture::Image { .. }))
    }

    /// Per metre, of light that travels inside it.
    #[inline]
    pub fn absorption(&self) -> Rgb {
        match self {
            Self::Glass { absorption, .. } => absorption.0.as_vec3a(),
            _ => Rgb::ZERO,
        }
    }

    #[inline]
    pub fn disperses(&self) -> bool {
        matches!(self, Self::Glass { abbe: Some(_), .. })
    }

    /// Whether it glows at any time.
    pub fn emits(&self) -> bool {
        matches!(self, Self::Emitter { radiance, .. } if radiance.as_ref().is_none_or(Track::shines))
    }

    /// The radiance that leaves both its sides. A temperature alone makes it a blackbody, and with
    /// a radiance gives only the hue.
    pub fn emission(&self, time: f64) -> Rgb {
        let Self::Emitter { radiance, temperature, .. } = self else { return Rgb::ZERO };
        let radiance = radiance.as_ref().map(|radiance| radiance.at(time).0.as_vec3a());
        match (radiance, temperature.as_ref().map(|kelvin| kelvin.at(time) as f32)) {
            (Some(radiance), Some(kelvin)) => radiance * BLACKBODY.hue(kelvin),
            (None, Some(kelvin)) => BLACKBODY.in_gamut(kelvin),
            (radiance, None) => radiance.unwrap_or(Rgb::ONE),
        }
    }
}
