//! The schemas of the values that have parsers of their own, and how defaults of them are written.

use std::borrow::Cow;

use glam::{DVec2, DVec3};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::ser::Error;
use serde::{Serialize, Serializer};

use crate::math::track::Track;
use crate::optics::{ImageFile, Texture};
use crate::scene::figure::{Names, Width};
use crate::scene::texture::PatternKeys;
use crate::scene::value::{Colour, Keyframes, Whole};

/// Stands in for [`DVec3`], which has no schema.
pub struct Vector;

macro_rules! spelt {
    ($type:ty, $name:literal, |$generator:pat_param| $schema:tt) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                $name.into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

macro_rules! either {
    ($type:ty, $name:literal, $one:ty, $other:ty) => {
        spelt!($type, $name, |generator| {
            "anyOf": [generator.subschema_for::<$one>(), generator.subschema_for::<$other>()]
        });
    };
}

spelt!(Vector, "Vector", |_| {
    "title": "[x, y, z]", "type": "array", "items": { "type": "number" }, "minItems": 3, "maxItems": 3
});
spelt!(Colour, "Colour", |generator| {
    "title": "one number or three",
    "anyOf": [{ "type": "number" }, generator.subschema_for::<Vector>()]
});
spelt!(ImageFile, "ImageFile", |_| { "type": "string" });
spelt!(Width, "Width", |_| {
    "anyOf": [{ "type": "number", "minimum": 50, "maximum": 1000 }, { "enum": ["column", "page"] }]
});
either!(Names, "Names", String, Vec<String>);
either!(Texture, "Albedo", Colour, PatternKeys);
either!(Track<f64>, "KeyedNumber", f64, Keyframes<f64>);
either!(Track<Colour>, "KeyedColour", Colour, Keyframes<Colour>);
either!(Track<DVec2>, "KeyedPair", [f64; 2], Keyframes<[f64; 2]>);
either!(Track<DVec3>, "KeyedVector", Vector, Keyframes<Vector>);

impl<const MIN: u32, const MAX: u32> JsonSchema for Whole<MIN, MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Whole".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer" })
    }
}

impl<const MIN: u32, const MAX: u32> Serialize for Whole<MIN, MAX> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl Serialize for Colour {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self == Self::grey(self.0.x) {
            true => self.0.x.serialize(serializer),
            false => self.0.serialize(serializer),
        }
    }
}

impl<T: Serialize> Serialize for Track<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.values().collect::<Vec<_>>()[..] {
            [value] => value.serialize(serializer),
            _ => Err(S::Error::custom("only defaults are written, and none has keyframes")),
        }
    }
}

impl Serialize for Texture {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            // Rounding drops the digits that f32 adds.
            Self::Plain(rgb) => Colour((rgb.as_dvec3() * 1e6).round() / 1e6).serialize(serializer),
            _ => Err(S::Error::custom("only defaults are written, and none has a pattern")),
        }
    }
}
