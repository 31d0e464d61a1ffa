//! The vertices and faces of a PLY as a mesh.

use glam::{Vec2, Vec3};

use super::read::{self, Body};
use crate::error::Result;
use crate::frame::Surface;
use crate::geom::{Mesh, triangulate};
use crate::math::srgb;

/// What different programs call texture coordinates.
const UV_NAMES: [[&str; 2]; 3] = [["s", "t"], ["u", "v"], ["texture_u", "texture_v"]];

/// Polygons become triangles, and colours linear. Further scalars become extras.
pub fn read_surface(name: &str, bytes: &[u8]) -> Result<Surface> {
    let body = Body::open(bytes)?;
    let (wanted, vertices) = body.vertices()?;
    let faces = body.header.elements.get_full("face");
    let mut columns: Vec<(String, Vec<f32>)> =
        vertices.properties.keys().map(|name| (name.clone(), Vec::new())).collect();
    let (mut corners, mut ends) = (Vec::new(), vec![0]);
    body.for_each_record(|element, record| {
        if element == wanted {
            read::check_finite(&record.values)?;
            columns.iter_mut().zip(&record.values).for_each(|(column, &value)| column.1.push(value as f32));
        } else if faces.is_some_and(|(number, ..)| number == element) {
            if let Some(corner) = record.corners.iter().find(|&&corner| !(0..vertices.count as i64).contains(&corner)) {
                return Err(format!(
                    "uses vertex {corner}, and there are {}\n  help: they count from 0; export the mesh again",
                    vertices.count
                ));
            }
            corners.extend(record.corners.iter().map(|&corner| corner as u32));
            ends.push(corners.len());
        }
        Ok(())
    })?;
    columns.retain(|(name, _)| read::scalar_column(vertices, name).is_some());

    let mut vectors =
        |names| take(&mut columns, names).into_iter().map(Vec3::from).collect::<Vec<_>>();
    let mut mesh = Mesh {
        positions: vectors(["x", "y", "z"]),
        normals: vectors(["nx", "ny", "nz"]),
        rest: vectors(super::REST),
        ..Mesh::default()
    };
    let velocity = vectors(["vx", "vy", "vz"]);
    let linear = |level: f32| srgb::decode((level / read::white(vertices)).clamp(0.0, 1.0));
    mesh.colours = vectors(super::COLOURS).into_iter().map(|colour| colour.map(linear)).collect();
    let uvs =
        UV_NAMES.map(|names| take(&mut columns, names)).into_iter().find(|uvs| !uvs.is_empty());
    mesh.uvs = uvs.into_iter().flatten().map(Vec2::from).collect();
    for span in ends.windows(2) {
        triangulate(&corners[span[0]..span[1]], &mesh.positions, &mut mesh.triangles);
    }
    Ok(Surface { name: name.into(), mesh, velocity, extra: columns })
}

/// Removes the named columns and returns their rows. Nothing, unless all are there.
fn take<const N: usize>(columns: &mut Vec<(String, Vec<f32>)>, names: [&str; N]) -> Vec<[f32; N]> {
    let found = names.map(|name| columns.iter().find(|column| column.0 == name));
    let Some(found) = found.into_iter().collect::<Option<Vec<_>>>() else { return Vec::new() };
    let rows = (0..found[0].1.len())
        .map(|row| std::array::from_fn(|column| found[column].1[row]))
        .collect();
    columns.retain(|column| !names.contains(&column.0.as_str()));
    rows
}
