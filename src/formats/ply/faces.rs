//! The vertices and faces of anyone's PLY as polygons.

use glam::{DVec3, Vec2};

use super::columns::Columns;
use super::header::Scalar;
use super::names::Colours;
use super::records::Body;
use crate::error::Result;
use crate::formats::mesh::Polygons;

/// The names of a face's list of vertices, and of its list of texture coordinates.
pub const CORNERS: [&str; 2] = ["vertex_indices", "vertex_index"];
const UVS: [&str; 4] = ["texcoord", "texcoords", "uv", "st"];

pub fn read_polygons(bytes: &[u8]) -> Result<Polygons> {
    let body = Body::open(bytes)?.with_all_digits();
    let (wanted, vertices, axes) = body.header.vertices()?;
    let mut mesh = Polygons::default();
    let Some((face_number, faces)) = body.header.element("face") else { return Ok(mesh) };
    let (corner_list, uv_list) = (faces.list(&CORNERS), faces.list(&UVS));
    let (mut of_vertices, mut of_faces) = (Columns::new(vertices, &axes), Columns::new(faces, &[]));
    let (mut corner_uvs, mut has_uvs) = (Vec::new(), false);
    body.for_each_record(|element, record| {
        if element == wanted {
            mesh.positions.push(DVec3::from(axes.map(|axis| record.values[axis])));
            of_vertices.push(record);
        } else if element == face_number {
            let (corners, uvs) = (record.list(corner_list), record.list(uv_list));
            if !uvs.is_empty() && uvs.len() != 2 * corners.len() {
                return Err(format!(
                    "has {} corners and {} texture coordinates\n  help: export it again, with two for each corner",
                    corners.len(),
                    uvs.len()
                ));
            }
            mesh.add_face(corners_of(corners, vertices.count)?);
            of_faces.push(record);
            if uv_list.is_some() {
                let pairs = uvs.as_chunks::<2>().0.iter().map(|uv| Vec2::from(uv.map(|at| at as f32)));
                corner_uvs.extend(pairs.map(|uv| if uv.is_finite() { uv } else { Vec2::ZERO }));
                corner_uvs.resize(mesh.corners.len(), Vec2::ZERO);
                has_uvs |= !uvs.is_empty();
            }
        }
        Ok(())
    })?;

    let warnings = &mut mesh.warnings;
    mesh.is_single = vertices.properties[axes[0]].scalar == Scalar::Float;
    mesh.normals = of_vertices.normals().unwrap_or_default();
    mesh.uvs = of_vertices.uvs(warnings).unwrap_or_default();
    mesh.colours = of_vertices.colours(warnings).map(Colours::linear).unwrap_or_default();
    mesh.rest = of_vertices.take(super::REST).unwrap_or_default();
    mesh.rest.retain(|at| at.is_finite());
    if mesh.rest.len() < mesh.positions.len() {
        mesh.rest.clear();
    }
    let pictures = of_faces.take::<1, [f32; 1]>(["texnumber"]).unwrap_or_default();
    if pictures.iter().any(|&[number]| number > 0.0) {
        warnings.push(
            "`texnumber` gives the faces several textures, and all get the material's one\n  help: bake them into one picture".into(),
        );
    }
    // MeshLab writes both kinds of colour, of which one is a blank.
    let is_blank = mesh.colours.windows(2).all(|pair| pair[0] == pair[1]);
    let face_colours = of_faces.colours(warnings).map(Colours::linear).filter(|colours| {
        mesh.colours.is_empty() || (is_blank && colours.windows(2).any(|pair| pair[0] != pair[1]))
    });
    if has_uvs || face_colours.is_some() {
        mesh.split_vertices();
    }
    if has_uvs {
        mesh.uvs = corner_uvs;
    }
    if let Some(colours) = face_colours {
        let faces = mesh.faces().zip(colours);
        mesh.colours = faces.flat_map(|(face, colour)| face.iter().map(move |_| colour)).collect();
    }
    Ok(mesh)
}

/// The error is said of the face.
pub fn corners_of(
    list: &[f64],
    vertices: usize,
) -> std::result::Result<impl Iterator<Item = u32>, String> {
    match list.iter().find(|&corner| !(0.0..vertices as f64).contains(corner)) {
        Some(corner) => Err(format!(
            "uses vertex {corner}, and there are {vertices}\n  help: they count from 0; export the mesh again"
        )),
        None => Ok(list.iter().map(|&corner| corner as u32)),
    }
}
