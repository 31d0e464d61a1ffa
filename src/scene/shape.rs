//! How shapes are spelt, and the shapes that they stand for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Document;
use super::body::Body;
use super::imported::{MeshMotion, Reader};
use super::schema::Vector;
use super::survey::{anchor, steady_pose};
use super::time::Time;
use super::transform::Transform;
use super::value::{Colour, positive, range};
use crate::error::Result;
use crate::geom::{Deformation, Mesh, Pose, Shape, survey};
use crate::math::track::Track;

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
#[schemars(rename = "Shape")]
pub enum ShapeKeys {
    /// Centred on `position`.
    Sphere {
        /// Its radius. Unit: m.
        #[serde(deserialize_with = "positive")]
        radius: f64,
    },
    /// Centred on `position`.
    Box {
        /// The lengths of its edges. Unit: m.
        #[serde(deserialize_with = "positive")]
        #[schemars(with = "Vector")]
        size: DVec3,
    },
    /// Centred on `position`, with its axis along z.
    Cylinder {
        /// Its radius. Unit: m.
        #[serde(deserialize_with = "positive")]
        radius: f64,
        /// Its length along z. Unit: m.
        #[serde(deserialize_with = "positive")]
        height: f64,
    },
    /// Spans its two edges from `position`. Its front faces u × v.
    Rectangle {
        /// One edge. Unit: m.
        #[schemars(with = "Vector")]
        u: DVec3,
        /// The other. Unit: m.
        #[schemars(with = "Vector")]
        v: DVec3,
    },
    /// The file's origin is at `position`.
    Mesh {
        /// USD or Alembic; or an OBJ, PLY or STL, or a sequence of those such as "arm.####.obj".
        file: PathBuf,
        /// In USD or Alembic, the full path or the name of what to take, with all under it.
        /// Default: every mesh.
        path: Option<String>,
        /// Smooth shading. `false` shades flat. Default: `true` if the file has normals.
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
#[derive(Default)]
pub struct MeshFile {
    /// Its positions count from `origin`, which is zero unless the file has survey coordinates.
    pub mesh: Mesh,
    pub origin: DVec3,
    /// In the file's coordinates.
    pub bounds: [DVec3; 2],
    /// What others hang on, in those coordinates.
    pub pivot: Pose,
    pub motion: Option<MeshMotion>,
    /// Whether it is from USD or Alembic.
    pub is_from_shot: bool,
    pub warnings: Vec<String>,
}

/// The keys that give a source or an object its body.
pub(super) struct Placement<'a> {
    pub shape: &'a ShapeKeys,
    pub scale: Scale,
    pub position: &'a Track<DVec3>,
    pub rotation: &'a Track<DVec3>,
}

impl Placement<'_> {
    /// Whether both give one surface, however it is shaded.
    pub fn coincides(&self, other: &Self) -> bool {
        let is_same_shape = match (self.shape, other.shape) {
            (
                ShapeKeys::Mesh { file, path, .. },
                ShapeKeys::Mesh { file: theirs, path: within, .. },
            ) => (file, path) == (theirs, within),
            (own, theirs) => own == theirs,
        };
        is_same_shape
            && (self.scale, self.position, self.rotation)
                == (other.scale, other.position, other.rotation)
    }
}

/// The frame that a thing offers to others that hang on it.
pub(super) struct Mount {
    /// In the space of its shape, which `transform` carries.
    pivot: Pose,
    transform: Transform,
    deformation: Option<Arc<Deformation>>,
}

impl Mount {
    pub fn rigid(transform: Transform) -> Self {
        Self { pivot: Pose::IDENTITY, transform, deformation: None }
    }

    /// For a child that is at `position` on the first of a shot's frames, whose times are given. On a
    /// mesh that deforms it rides the nearest triangle, and `None` says that this does not last.
    pub fn at(&self, position: DVec3, shot @ [time, _]: [f64; 2]) -> Result<Option<Transform>> {
        let Some(deformation) = &self.deformation else {
            return Ok(Some(Transform::from(self.pivot).under(&self.transform)));
        };
        let rivet =
            deformation.rivet(self.pivot.world_point(position), shot)?.map(Transform::sampled);
        Ok(rivet.map(|rivet| {
            Transform::from(self.pivot.under(&rivet.pose(time).inverse()))
                .under(&rivet)
                .under(&self.transform)
        }))
    }
}

/// The table with a shape's keys and the key that holds them, such as `["object", "cow", "shape"]`.
pub type Owner<'a> = [&'a str; 3];

/// Makes a scene's shapes. Equal ones share their triangles.
pub struct Shapes<'a> {
    reader: &'a dyn Reader,
    document: &'a Document,
    time: Time,
    files: BTreeMap<(PathBuf, Option<String>), MeshFile>,
    deformations: Vec<(ShapeKeys, Scale, Arc<Deformation>)>,
    /// Each with its origin, and whether its pieces were wound to be filled.
    made: Vec<(ShapeKeys, (Scale, DVec3, bool), Shape)>,
}

impl<'a> Shapes<'a> {
    pub fn new(reader: &'a dyn Reader, document: &'a Document, time: Time) -> Self {
        let (files, deformations, made) = Default::default();
        Self { reader, document, time, files, deformations, made }
    }

    /// A source's or an object's, in a frame that `carrier` may move.
    pub(super) fn body(
        &mut self,
        &Placement { shape: keys, scale, position, rotation }: &Placement,
        owner @ [table, name, key]: Owner,
        carrier: Option<&Transform>,
    ) -> Result<(Body, Mount)> {
        let keyed = |shift: DVec3| {
            let own = Transform::keyed(position.map(|at| at - shift), rotation.clone());
            carrier.into_iter().fold(own, Transform::under)
        };
        let (factors, mut pivot, mut animated) = (scale.factors(), Pose::IDENTITY, None);
        if let ShapeKeys::Mesh { file, path, smooth } = keys {
            let found = self.file(file, path, owner)?;
            pivot = Pose { position: found.pivot.position * factors, ..found.pivot };
            let middle = found.bounds[0].midpoint(found.bounds[1]);
            animated =
                found.motion.clone().map(|motion| (file, *smooth, motion, found.origin, middle));
        }
        let Some((file, smooth, MeshMotion { animation, rigid, chassis, timing }, origin, middle)) =
            animated
        else {
            let pose = steady_pose(position, rotation).filter(|_| carrier.is_none());
            let (shape, shift) = self.place(keys, scale, owner, pose)?;
            let mount = Mount { pivot, transform: keyed(DVec3::ZERO), deformation: None };
            return Ok((Body { shape, transform: keyed(shift), ..Body::default() }, mount));
        };
        let clock = self.time.clock();
        timing.inspect(|timing| {
            timing.compare(&self.time, file, self.document, &[table, name, key, "mesh", "file"])
        });
        // What is stretched along the file's axes changes its shape as it turns.
        let rigid = rigid.filter(|_| factors.min_element() == factors.max_element());
        // A rigid thing's motion is that of its middle, which goes straightest between samples.
        let origin = if rigid.is_some() { middle } else { origin };
        let (own, deformation) = match rigid {
            Some(poses) => {
                let keys = poses.into_iter().map(|(frame, pose)| {
                    (
                        clock.time(frame),
                        Pose { position: pose.world_point(origin) * factors, ..pose },
                    )
                });
                (Transform::sampled(keys), None)
            }
            None => {
                let known =
                    self.deformations.iter().find(|known| (&known.0, known.1) == (keys, scale));
                let deformation = known.map(|known| known.2.clone()).unwrap_or_else(|| {
                    let deformation = Arc::new(Deformation::new(animation, clock, factors, smooth));
                    self.deformations.push((keys.clone(), scale, deformation.clone()));
                    deformation
                });
                (Pose { position: origin * factors, ..Pose::IDENTITY }.into(), Some(deformation))
            }
        };
        let (shape, transform) =
            (self.make(keys, scale, owner, origin * factors)?, own.under(&keyed(DVec3::ZERO)));
        pivot.position -= origin * factors;
        let mount = match chassis {
            Some(poses) => {
                let key = |(frame, pose): (f64, Pose)| {
                    (clock.time(frame), Pose { position: pose.position * factors, ..pose })
                };
                Mount::rigid(
                    Transform::sampled(poses.into_iter().map(key)).under(&keyed(DVec3::ZERO)),
                )
            }
            None => Mount { pivot, transform: transform.clone(), deformation: deformation.clone() },
        };
        Ok((Body { shape, transform, deformation, hollow: false }, mount))
    }

    /// Whether it is a mesh that has been read from USD or Alembic.
    pub(super) fn is_from_shot(&self, keys: &ShapeKeys) -> bool {
        let ShapeKeys::Mesh { file, path, .. } = keys else { return false };
        self.files.get(&(file.clone(), path.clone())).is_some_and(|found| found.is_from_shot)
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
        if let ShapeKeys::Mesh { file, path, .. } = keys {
            let MeshFile { mesh, bounds, origin, .. } = self.file(file, path, owner)?;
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

    fn file(
        &mut self,
        file: &Path,
        path: &Option<String>,
        owner @ [table, name, key]: Owner,
    ) -> Result<&MeshFile> {
        let entry = (file.into(), path.clone());
        if !self.files.contains_key(&entry) {
            let place = || self.document.place(&[table, name, key, "mesh", "file"]);
            let found = self
                .reader
                .mesh(file, path.as_deref(), &self.time)
                .map_err(|error| error.at(place()))?;
            found.warnings.iter().for_each(|warning| self.warn(file, owner, warning));
            self.files.insert(entry.clone(), found);
        }
        Ok(&self.files[&entry])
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
        if let ShapeKeys::Mesh { file, path, .. } = keys
            && is_filled
        {
            let mesh = &self.file(file, path, owner)?.mesh;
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
            ShapeKeys::Mesh { ref file, ref path, smooth } => {
                let found = self.file(file, path, owner)?;
                let (mut mesh, shift) = (found.mesh.clone(), found.origin - origin / factors);
                if is_cracked {
                    mesh.orient_sheets();
                }
                if shift != DVec3::ZERO {
                    mesh.translate(shift);
                }
                mesh.scale(factors);
                mesh.shade(smooth);
                mesh.into()
            }
        };
        self.made.push((keys.clone(), how, shape.clone()));
        Ok(shape)
    }
}
