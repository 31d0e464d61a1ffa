//! How a colour that varies over a surface is spelt.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::value::{F64Deserializer, MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::SceneKeys;
use super::value::{Colour, fraction, positive};
use crate::optics::{ImageFile, ImageOptions, InputSpace, Texture};

/// Every picture that a scene names, with the key of its table.
pub(super) fn pictures(keys: &SceneKeys) -> Vec<(Vec<String>, ImageFile)> {
    let mut materials = Vec::new();
    materials.extend(keys.ground.iter().map(|ground| (vec!["ground"], &ground.material)));
    materials
        .extend(keys.object.iter().map(|(name, object)| (vec!["object", name], &object.material)));
    let liquids = keys.liquid.iter();
    materials.extend(
        liquids
            .filter_map(|(name, liquid)| Some((vec!["liquid", name], liquid.material.as_ref()?))),
    );
    let balloons = keys.balloon.iter();
    materials.extend(
        balloons.filter_map(|(name, balloon)| {
            Some((vec!["balloon", name], balloon.material.as_ref()?))
        }),
    );
    materials
        .extend(keys.points.iter().map(|(name, cloud)| (vec!["points", name], &cloud.material)));
    for (name, solid) in &keys.solid {
        materials.extend(solid.material.iter().map(|material| (vec!["solid", name], material)));
    }
    let textures = materials.into_iter().filter_map(|(key, material)| match material.albedo()? {
        Texture::Image { picture, .. } => Some(([key, vec!["material"]].concat(), picture.clone())),
        _ => None,
    });
    let environment =
        keys.environment.iter().map(|keys| (vec!["environment", "file"], keys.picture()));
    let all = textures.chain(environment);
    all.map(|(key, picture)| (key.into_iter().map(String::from).collect(), picture)).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Texture", extend("minProperties" = 1, "maxProperties" = 1))]
pub(super) struct PatternKeys {
    /// Cubes with edges of `size`.
    checker: Option<TwoColours>,
    /// Fractal noise: patches about `size` across, with grain at every finer scale.
    mottled: Option<TwoColours>,
    /// A picture that repeats.
    image: Option<ImageKeys>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Pattern")]
struct TwoColours {
    /// One colour. Unit: RGB. Default: `0.2`, or a meadow's for `mottled`.
    #[serde(default, deserialize_with = "fraction")]
    dark: Option<Colour>,
    /// The other. Unit: RGB. Default: `0.8`, or a meadow's for `mottled`.
    #[serde(default, deserialize_with = "fraction")]
    light: Option<Colour>,
    /// The width of a square or a patch. Unit: m. Default: `1`, or `4` for `mottled`.
    #[serde(default, deserialize_with = "positive")]
    size: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ImageKeys {
    /// A PNG, JPEG, Radiance HDR or EXR.
    file: ImageFile,
    /// What the file's values are. Default: what its tags say, or else "srgb" for a PNG or JPEG and
    /// "linear" for an HDR or EXR.
    colour_space: Option<InputSpace>,
    /// The layer of an EXR to read. Default: the beauty pass.
    layer: Option<String>,
    /// The width of one copy. With it the picture keeps its aspect. Unit: UV. Default: `1`,
    /// stretched to a square.
    #[serde(default, deserialize_with = "positive")]
    size: Option<f64>,
}

impl PatternKeys {
    /// `None` unless exactly one is set.
    fn chosen(self) -> Option<Texture> {
        let colours = |keys: &TwoColours, [dark, light]: [[f64; 3]; 2]| {
            [(keys.dark, dark), (keys.light, light)]
                .map(|(set, unset)| set.unwrap_or(Colour(unset.into())).0.as_vec3a())
        };
        match (self.checker, self.mottled, self.image) {
            (Some(keys), None, None) => Some(Texture::Checker {
                colours: colours(&keys, [[0.2; 3], [0.8; 3]]),
                size: keys.size.unwrap_or(1.0),
            }),
            // A meadow.
            (None, Some(keys), None) => Some(Texture::Mottled {
                colours: colours(&keys, [[0.05, 0.085, 0.02], [0.17, 0.16, 0.06]]),
                size: keys.size.unwrap_or(4.0),
            }),
            (None, None, Some(ImageKeys { file, colour_space, layer, size })) => {
                let picture = ImageFile { options: ImageOptions { colour_space, layer }, ..file };
                Some(Texture::Image { picture, size: size.map(|size| size as f32) })
            }
            _ => None,
        }
    }
}

impl<'de> Deserialize<'de> for ImageFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { file: PathBuf::deserialize(deserializer)?, ..Self::default() })
    }
}

impl<'de> Deserialize<'de> for Texture {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ColourOrPattern;
        impl<'de> Visitor<'de> for ColourOrPattern {
            type Value = Texture;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("one number, [red, green, blue] or a texture")
            }

            fn visit_f64<E: Error>(self, level: f64) -> Result<Texture, E> {
                fraction(F64Deserializer::new(level)).map(plain)
            }

            fn visit_i64<E: Error>(self, level: i64) -> Result<Texture, E> {
                self.visit_f64(level as f64)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, levels: A) -> Result<Texture, A::Error> {
                fraction(SeqAccessDeserializer::new(levels)).map(plain)
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Texture, A::Error> {
                PatternKeys::deserialize(MapAccessDeserializer::new(table))?.chosen().ok_or_else(
                    || {
                        Error::custom(
                            "this takes one texture\n  help: name checker, mottled or image",
                        )
                    },
                )
            }
        }
        deserializer.deserialize_any(ColourOrPattern)
    }
}

fn plain(colour: Colour) -> Texture {
    Texture::Plain(colour.0.as_vec3a())
}
