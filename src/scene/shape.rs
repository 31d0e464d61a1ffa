//! How shapes are spelt, and the shapes that they stand for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Document;
use super::schema::Vector;
use super::survey::anchor;
use super::value::{Colour, positive, range};
use crate::error::Result;
use crate::geom::{Mesh, Pose, Shape, survey};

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

/// What a mesh file holds.
#[derive(Debug)]
pub struct MeshFile {
    /// Its positions count from `origin`, which is zero unless the file has survey coordinates.
    pub mesh: Mesh,
    pub origin: DVec3,
    /// In the file's coordinates.
    pub bounds: [DVec3; 2],
    pub warnings: Vec<String>,
}

/// Reads a mesh file that a scene names.
pub type MeshReader<'a> = &'a dyn Fn(&Path) -> Result<MeshFile>;

/// The table with a shape's keys and the key that holds them, such as `["object", "cow", "shape"]`.
pub type Owner<'a> = [&'a str; 3];

/// Makes a scene's shapes. Equal ones share their triangles.
pub struct Shapes<'a> {
    read: MeshReader<'a>,
    document: &'a Document,
    files: BTreeMap<PathBuf, MeshFile>,
    /// Each with its origin, and whether its pieces were wound to be filled.
    made: Vec<(ShapeKeys, (Scale, DVec3, bool), Shape)>,
}

impl<'a> Shapes<'a> {
    pub fn new(read: MeshReader<'a>, document: &'a Document) -> Self {
        Self { read, document, files: BTreeMap::new(), made: Vec::new() }
    }

    /// The shape, and what to subtract from its position: a mesh in survey coordinates that `pose`
    /// brings near the world's origin is made there. Without a pose it keeps its file's origin.
    pub fn place(
        &mut self,
        keys: &ShapeKeys,
        scale: Scale,
        owner: Owner,
        pose: Option<Pose>,
    ) -> Result<(Shape, DVec3)> {
        let mut moved = None;
        if let ShapeKeys::Mesh { file, .. } = keys {
            let MeshFile { mesh, bounds, origin, .. } = self.file(file, owner)?;
            let (factors, is_far) = (scale.factors(), *origin != DVec3::ZERO);
            moved = pose.filter(|pose| survey::is_nearer_to(anchor(pose) / factors, *bounds));
            let local = bounds.map(|at| at * factors - moved.as_ref().map_or(DVec3::ZERO, anchor));
            let turn = |at| pose.map_or(at, |pose| pose.rotation * at);
            let warning = is_far.then(|| {
                let feature = mesh.resolution() * factors.min_element();
                survey::too_far(survey::bounds(local.map(turn).into_iter()), feature)
            });
            warning.flatten().inspect(|warning| self.warn(file, owner, warning));
        }
        let shape = self.make(keys, scale, owner, moved.as_ref().map_or(DVec3::ZERO, anchor))?;
        Ok((shape, moved.map_or(DVec3::ZERO, |pose| pose.position)))
    }

    fn file(&mut self, file: &Path, owner @ [table, name, key]: Owner) -> Result<&MeshFile> {
        if !self.files.contains_key(file) {
            let place = || self.document.place(&[table, name, key, "mesh", "file"]);
            let found = (self.read)(file).map_err(|error| error.at(place()))?;
            found.warnings.iter().for_each(|warning| self.warn(file, owner, warning));
            self.files.insert(file.into(), found);
        }
        Ok(&self.files[file])
    }

    fn warn(&self, file: &Path, [table, name, key]: Owner, warning: &str) {
        let key = [table, name, key, "mesh", "file"];
        self.document.warn(&key, &format!("{}: {warning}", file.display()));
    }

    /// A mesh counts from `origin`, a point in the scaled coordinates of its file.
    pub fn make(
        &mut self,
        keys: &ShapeKeys,
        scale: Scale,
        owner @ [table, _, key]: Owner,
        origin: DVec3,
    ) -> Result<Shape> {
        // An object's inside matters only if it is closed, and a surface's never does.
        let (is_filled, mut is_cracked) = (table != "object" && key == "shape", false);
        if let ShapeKeys::Mesh { file, .. } = keys
            && is_filled
        {
            let mesh = &self.file(file, owner)?.mesh;
            is_cracked = !mesh.is_closed();
            if mesh.has_buried_part() {
                let warning = "a closed part lies inside another and is wound the same way, so it is filled\n  help: for a cavity, reverse its faces; otherwise delete it";
                self.warn(file, owner, warning);
            }
        }
        let how = (scale, origin, is_cracked);
        if let Some((.., shape)) = self.made.iter().find(|made| (&made.0, made.1) == (keys, how)) {
            return Ok(shape.clone());
        }
        let (name, factors) = (owner[1], scale.0.0);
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
                    ([table, name, key, "rectangle"], "give u and v different directions");
                return Err(self.document.error(&key, "the rectangle has no area", help));
            }
            ShapeKeys::Mesh { ref file, smooth } => {
                let found = self.file(file, owner)?;
                let (mut mesh, shift) = (found.mesh.clone(), found.origin - origin / factors);
                if is_cracked {
                    mesh.orient_sheets();
                }
                if shift != DVec3::ZERO {
                    mesh.translate(shift);
                }
                mesh.scale(factors);
                match smooth {
                    Some(true) if mesh.normals.is_empty() => mesh.smooth(),
                    Some(false) => mesh.normals = Vec::new(),
                    _ => {}
                }
                mesh.into()
            }
        };
        self.made.push((keys.clone(), how, shape.clone()));
        Ok(shape)
    }
}
