//! How shapes are spelt, and the shapes that they stand for.

use std::path::{Path, PathBuf};

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Document;
use super::schema::Vector;
use super::value::{Colour, positive, range};
use crate::error::Result;
use crate::geom::{Mesh, Shape};

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
#[schemars(rename = "Shape")]
pub enum ShapeKeys {
    /// Centred on `position`.
    Sphere {
        /// In metres.
        #[serde(deserialize_with = "positive")]
        radius: f64,
    },
    /// Centred on `position`.
    Box {
        /// Its edges.
        #[serde(deserialize_with = "positive")]
        #[schemars(with = "Vector")]
        size: DVec3,
    },
    /// Centred on `position`, with its axis along z.
    Cylinder {
        /// In metres.
        #[serde(deserialize_with = "positive")]
        radius: f64,
        /// In metres.
        #[serde(deserialize_with = "positive")]
        height: f64,
    },
    /// Spans its two edges from `position`. Its front faces u × v.
    Rectangle {
        /// One edge.
        #[schemars(with = "Vector")]
        u: DVec3,
        /// The other.
        #[schemars(with = "Vector")]
        v: DVec3,
    },
    /// The file's origin is at `position`.
    Mesh {
        /// An OBJ, PLY or STL.
        file: PathBuf,
        /// `false` shades flat. Without it, the mesh is smooth if its file has normals.
        smooth: Option<bool>,
    },
}

range!(factors, "a factor from 1e-6 to 1e6", |factor| (1e-6..=1e6).contains(&factor));

/// One factor, or one for each of the shape's own axes.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Scale(#[serde(deserialize_with = "factors")] Colour);

impl Scale {
    pub fn factors(self) -> DVec3 {
        self.0.0
    }
}

impl Default for Scale {
    fn default() -> Self {
        Self(Colour::grey(1.0))
    }
}

/// Reads a mesh file that a scene names.
pub type MeshReader<'a> = &'a dyn Fn(&Path) -> Result<Mesh>;

/// Makes a scene's shapes. Equal ones share their triangles.
pub struct Shapes<'a> {
    read: MeshReader<'a>,
    document: &'a Document,
    made: Vec<(ShapeKeys, Scale, Shape)>,
}

impl<'a> Shapes<'a> {
    pub fn new(read: MeshReader<'a>, document: &'a Document) -> Self {
        Self { read, document, made: Vec::new() }
    }

    /// `owner` is the table with the keys, such as `["object", "cow"]`.
    pub fn make(&mut self, keys: &ShapeKeys, scale: Scale, owner: [&str; 2]) -> Result<Shape> {
        if let Some((.., shape)) = self.made.iter().find(|made| (&made.0, made.1) == (keys, scale))
        {
            return Ok(shape.clone());
        }
        let ([table, name], factors) = (owner, scale.0.0);
        let shape = match *keys {
            ShapeKeys::Sphere { radius } => Shape::Sphere { radius }.scaled(factors),
            ShapeKeys::Box { size } => Shape::Box { size }.scaled(factors),
            ShapeKeys::Cylinder { radius, height } => {
                Shape::Cylinder { radius, height }.scaled(factors)
            }
            ShapeKeys::Rectangle { u, v }
                if u.cross(v).length() > 1e-9 * u.length() * v.length() =>
            {
                Shape::Rectangle { u, v }.scaled(factors)
            }
            ShapeKeys::Rectangle { .. } => {
                let (key, help) =
                    ([table, name, "shape", "rectangle"], "give u and v different directions");
                return Err(self.document.error(&key, "the rectangle has no area", help));
            }
            ShapeKeys::Mesh { ref file, smooth } => {
                let place = || self.document.place(&[table, name, "shape", "mesh", "file"]);
                let mut mesh = (self.read)(file).map_err(|error| error.at(place()))?;
                mesh.scale(factors);
                match smooth {
                    Some(true) if mesh.normals.is_empty() => mesh.smooth(),
                    Some(false) => mesh.normals = Vec::new(),
                    _ => {}
                }
                mesh.into()
            }
        };
        self.made.push((keys.clone(), scale, shape.clone()));
        Ok(shape)
    }
}
