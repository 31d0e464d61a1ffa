//! Meshes that a file animates: a part of a USD or an Alembic file, or a numbered sequence.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::{inputs, sequence};
use crate::error::{Error, Result};
use crate::formats::mesh::{self, Format, Polygons};
use crate::formats::stage::{Geometry, Stage};
use crate::geom::{Animation, MeshFrames, Part, joined, survey};
use crate::par;
use crate::scene::body::Body;
use crate::scene::foreign::numbered;
use crate::scene::imported::{MeshMotion, Timing};
use crate::scene::shape::MeshFile;

enum Source {
    Stage(Geometry, PathBuf),
    /// Its pattern, with `#` for each digit.
    Sequence(PathBuf, Format),
}

struct Frames {
    source: Source,
    /// What is subtracted from the file's coordinates.
    origin: DVec3,
    /// One frame's parts by their ids, without shading and with it. A part that keeps its topology
    /// takes its triangles from here, and need not be repaired again.
    references: [BTreeMap<u64, Reference>; 2],
}

struct Reference {
    topology: u64,
    positions: Vec<Vec3>,
    /// `None` if some were dropped, which may open on other frames.
    triangles: Option<Vec<[u32; 3]>>,
}

/// All that is under `path`, as on the frame `first`.
pub fn read_stage(
    stage: Arc<Stage>,
    file: &Path,
    path: Option<&str>,
    first: f64,
) -> Result<MeshFile> {
    let in_file = |error: Error| error.at(file.display());
    let geometry = Geometry::new(stage, path).map_err(in_file)?;
    let (sampling, timing) = (geometry.sampling().map_err(in_file)?, geometry.timing());
    let (warnings, range) =
        (geometry.warnings.clone(), sampling.map_or([first; 2], |sampling| sampling.frames));
    let (frames, mut found, frame) =
        Frames::new(Source::Stage(geometry, file.into()), range, first)?;
    let Source::Stage(geometry, _) = &frames.source else { unreachable!("it was made of a stage") };
    found.pivot = geometry.pivot(frame).map_err(in_file)?;
    found.is_from_shot = true;
    found.warnings.extend(warnings);
    if let Some(sampling) = sampling {
        let rigid = geometry.rigid_motion(frame, sampling).map_err(in_file)?;
        let chassis = geometry.chassis(sampling).map_err(in_file)?;
        let animation =
            Animation { frames: Arc::new(frames), range, knots: sampling.knots, reference: frame };
        found.motion = Some(MeshMotion { animation, rigid, chassis, timing });
    }
    Ok(found)
}

/// A file for each frame, as on the frame `first`.
pub fn read_sequence(pattern: &Path, format: Format, first: f64) -> Result<MeshFile> {
    let files = sequence::files(pattern);
    let (Some(&start), Some(&end)) = (files.keys().next(), files.keys().next_back()) else {
        sequence::check_padding(pattern, first as i64)?;
        let message = "no file fits this pattern\n  help: check the path; each # stands for a digit of the frame";
        return Err(Error::input(message).at(pattern.display()));
    };
    let range = [start, end].map(|frame| frame as f64);
    let (frames, mut found, reference) =
        Frames::new(Source::Sequence(pattern.into(), format), range, first)?;
    let animation = Animation { frames: Arc::new(frames), range, knots: 1, reference };
    found.motion = Some(MeshMotion {
        animation,
        rigid: None,
        chassis: None,
        timing: Some(Timing { frames: range, rate: None }),
    });
    Ok(found)
}

/// Reads what these frames need of each mesh that deforms, to find a bad one before any work is done.
pub fn verify<'a>(
    bodies: impl Iterator<Item = &'a Body>,
    frames: RangeInclusive<u32>,
    shaded: bool,
) -> Result<()> {
    let mut seen = BTreeSet::new();
    let all = bodies.filter_map(|body| body.deformation.as_ref());
    all.filter(|deformation| seen.insert(Arc::as_ptr(deformation)))
        .try_for_each(|deformation| deformation.verify(frames.clone(), shaded))
}

impl Source {
    fn polygons(&self, frame: f64, shaded: bool) -> Result<Vec<(u64, Polygons)>> {
        match self {
            Self::Stage(geometry, file) => {
                geometry.polygons(frame, shaded).map_err(|error| error.at(file.display()))
            }
            Self::Sequence(pattern, format) => {
                let file = numbered(pattern, frame as i64).expect("a pattern has a #");
                if !file.exists() {
                    let message = "the sequence has a gap here\n  help: export every frame";
                    return Err(Error::input(message).at(file.display()));
                }
                let mut polygons =
                    inputs::with_bytes(&file, |bytes| mesh::read_polygons(*format, bytes))?;
                // Which corners share a vertex in an OBJ depends on its normals, and so on the frame.
                if shaded {
                    polygons.split_vertices()
                } else {
                    polygons.weld()
                }
                Ok(vec![(0, polygons)])
            }
        }
    }

    fn name(&self, frame: f64) -> String {
        match self {
            Self::Stage(_, file) => format!("{}: frame {frame}", file.display()),
            Self::Sequence(pattern, _) => {
                numbered(pattern, frame as i64).unwrap_or_default().display().to_string()
            }
        }
    }
}

impl Frames {
    /// With the mesh on the first frame from `first` on that has one, or else on any, and that frame.
    fn new(source: Source, range: [f64; 2], first: f64) -> Result<(Self, MeshFile, f64)> {
        let [start, first, end] =
            [range[0], first.clamp(range[0], range[1]), range[1]].map(|frame| frame as i64);
        let mut frames = Self { source, origin: DVec3::ZERO, references: Default::default() };
        for frame in (first..=end).chain(start..first).map(|frame| frame as f64) {
            let shaded = frames.source.polygons(frame, true)?;
            let bounds =
                survey::bounds(shaded.iter().flat_map(|(_, polygons)| polygons.used_positions()));
            let warnings =
                shaded.iter().flat_map(|(_, polygons)| polygons.warnings.clone()).collect();
            frames.origin = survey::local_origin(bounds);
            let shaded = frames.parts_of(shaded, frame, true)?;
            let mesh = joined(&shaded.iter().map(|(part, _)| part.clone()).collect::<Vec<_>>());
            if mesh.area() == 0.0 {
                continue;
            }
            let bare = frames.parts_of(frames.source.polygons(frame, false)?, frame, false)?;
            let reference = |(Part { id, topology, mesh, .. }, is_whole): (Part, bool)| {
                (
                    id,
                    Reference {
                        topology,
                        positions: mesh.positions,
                        triangles: is_whole.then_some(mesh.triangles),
                    },
                )
            };
            frames.references =
                [bare, shaded].map(|parts| parts.into_iter().map(reference).collect());
            let found =
                MeshFile { mesh, origin: frames.origin, bounds, warnings, ..MeshFile::default() };
            return Ok((frames, found, frame));
        }
        let message = "there are no faces with an area, on this or any other frame\n  help: export it again as polygons";
        Err(Error::input(message).at(frames.source.name(first as f64)))
    }

    /// By their ids, each with whether its repair kept all its triangles.
    fn parts_of(
        &self,
        all: Vec<(u64, Polygons)>,
        frame: f64,
        shaded: bool,
    ) -> Result<Vec<(Part, bool)>> {
        let parts = all.into_par_iter().map(|(id, mut polygons)| {
            let (topology, is_smooth) = (polygons.topology(), polygons.is_smooth);
            let mut velocities = std::mem::take(&mut polygons.velocities);
            velocities
                .iter_mut()
                .filter(|velocity| !velocity.is_finite())
                .for_each(|velocity| *velocity = Vec3::ZERO);
            let reference = self.references[usize::from(shaded)].get(&id).filter(|reference| {
                (reference.topology, reference.positions.len())
                    == (topology, polygons.positions.len())
            });
            let known = reference.and_then(|reference| reference.triangles.clone());
            let is_known = known.is_some();
            let mut mesh = polygons
                .into_mesh(self.origin, known)
                .map_err(|error| error.at(self.source.name(frame)))?;
            let count = mesh.triangles.len();
            if !is_known {
                mesh.repair();
            }
            mesh.shade(is_smooth.then_some(true));
            if let Some(reference) = reference.filter(|_| shaded && mesh.rest.is_empty()) {
                mesh.rest = reference.positions.clone();
            }
            let is_whole = mesh.triangles.len() == count;
            Ok((Part { id, topology, mesh, velocities }, is_whole))
        });
        let parts: Result<Vec<_>> = par::finish_all(parts);
        let mut parts = parts?;
        parts.sort_by_key(|(part, _)| part.id);
        Ok(parts)
    }
}

impl MeshFrames for Frames {
    fn parts(&self, frame: f64, shaded: bool) -> Result<Vec<Part>> {
        let parts = self.parts_of(self.source.polygons(frame, shaded)?, frame, shaded)?;
        Ok(parts.into_iter().map(|(part, _)| part).collect())
    }
}
