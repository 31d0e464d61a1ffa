//! What any mesh file holds, and how that becomes a sound mesh of triangles.

use glam::{DVec3, Vec2, Vec3};

use crate::error::{Error, Result};
use crate::geom::{Mesh, survey, triangulate};
use crate::scene::shape::MeshFile;

/// In metres. Larger coordinates overflow when squared and multiplied in f32.
const FURTHEST: f64 = 1e9;
/// Floats above this are levels out of 255, and not colours that are a little too bright.
const BRIGHTEST: f32 = 16.0;

/// `normals`, `uvs`, `colours` and `rest` are empty, or have an entry for each position.
#[derive(Default)]
pub struct Polygons {
    pub positions: Vec<DVec3>,
    /// The vertices of each face in turn, and where each face ends in that list.
    pub corners: Vec<u32>,
    pub ends: Vec<usize>,
    pub normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub colours: Vec<Vec3>,
    pub rest: Vec<Vec3>,
    /// Whether the file stores its coordinates as f32.
    pub is_single: bool,
    pub warnings: Vec<String>,
}

/// The level of white among colours whose type does not tell: 1, 255 or 65,535.
pub fn white_level(colours: &[Vec3]) -> f32 {
    let brightest = colours.iter().fold(0.0, |most: f32, colour| most.max(colour.max_element()));
    let are_whole = || colours.iter().all(|colour| *colour == colour.round());
    if brightest > 256.0 {
        65_535.0
    } else if brightest > BRIGHTEST || (brightest > 1.0 && are_whole()) {
        255.0
    } else {
        1.0
    }
}

impl Polygons {
    pub fn add_face(&mut self, corners: impl IntoIterator<Item = u32>) {
        self.corners.extend(corners);
        self.ends.push(self.corners.len());
    }

    pub fn faces(&self) -> impl Iterator<Item = &[u32]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.corners[start..end])
    }

    /// Gives each corner a vertex of its own, so that it can have values of its own.
    pub fn split_vertices(&mut self) {
        fn spread<T: Copy>(values: &mut Vec<T>, corners: &[u32]) {
            *values = corners.iter().filter_map(|&at| values.get(at as usize).copied()).collect();
        }
        spread(&mut self.positions, &self.corners);
        spread(&mut self.uvs, &self.corners);
        for vectors in [&mut self.normals, &mut self.colours, &mut self.rest] {
            spread(vectors, &self.corners);
        }
        self.corners = (0..self.corners.len() as u32).collect();
    }

    /// A mesh of at least one triangle, facing outwards.
    pub fn finish(self) -> Result<MeshFile> {
        let is_sound = |at: DVec3| at.abs().cmple(DVec3::splat(FURTHEST)).all();
        let used = || self.corners.iter().map(|&vertex| self.positions[vertex as usize]);
        if !used().all(is_sound) {
            return Err(Error::input(format!(
                "a vertex is NaN or over {FURTHEST:e} from the origin\n  help: repair it in the program that made it"
            )));
        }
        let bounds = survey::bounds(used());
        let origin = survey::local_origin(bounds);
        let local = |&at: &DVec3| if is_sound(at) { (at - origin).as_vec3() } else { Vec3::ZERO };
        let (positions, mut triangles): (Vec<Vec3>, _) =
            (self.positions.iter().map(local).collect(), Vec::new());
        self.faces().for_each(|face| triangulate(face, &positions, &mut triangles));

        let Self { mut normals, uvs, colours, rest, is_single, mut warnings, .. } = self;
        normals.iter_mut().filter(|normal| !normal.is_finite()).for_each(|at| *at = Vec3::ZERO);
        // Some programs write zeros for normals that they have not computed.
        if normals.iter().all(|&normal| normal == Vec3::ZERO) {
            normals = Vec::new();
        }
        let mut mesh = Mesh { positions, triangles, normals, uvs, colours, rest };
        mesh.repair();
        if mesh.area() == 0.0 {
            return Err(Error::input(
                "there are no faces with an area\n  help: the file may be cut short, or hold only points or lines; export it again as polygons",
            ));
        }
        if is_single && origin != DVec3::ZERO {
            warnings.extend(survey::rounded_in_file(bounds, mesh.resolution()));
        }
        Ok(MeshFile { mesh, origin, bounds, warnings })
    }
}
