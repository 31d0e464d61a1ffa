//! A surface of our own cache, exactly as it was written.

use glam::{Vec2, Vec3};

use super::columns::Columns;
use super::faces::{CORNERS, corners_of};
use super::read::check_finite;
use super::records::Body;
use crate::error::Result;
use crate::frame::Surface;
use crate::geom::{Mesh, triangulate};
use crate::math::srgb;

/// Colours become linear. Further scalars become extras.
pub fn read_surface(name: &str, bytes: &[u8]) -> Result<Surface> {
    let body = Body::open(bytes)?;
    let (wanted, vertices, _) = body.header.vertices()?;
    let faces = body.header.element("face").map(|(number, faces)| (number, faces.list(&CORNERS)));
    let mut columns = Columns::new(vertices, &[]);
    let (mut corners, mut ends) = (Vec::new(), vec![0]);
    body.for_each_record(|element, record| {
        if element == wanted {
            check_finite(&record.values)?;
            columns.push(record);
        } else if let Some((_, list)) = faces.filter(|faces| faces.0 == element) {
            corners.extend(corners_of(record.list(list), vertices.count)?);
            ends.push(corners.len());
        }
        Ok(())
    })?;

    let mut vectors = |names| -> Vec<Vec3> { columns.take(names).unwrap_or_default() };
    let mut mesh = Mesh {
        positions: vectors(["x", "y", "z"]),
        normals: vectors(["nx", "ny", "nz"]),
        rest: vectors(super::REST),
        ..Mesh::default()
    };
    let velocity = vectors(["vx", "vy", "vz"]);
    let linear = |level: f32| srgb::decode((level / 255.0).clamp(0.0, 1.0));
    mesh.colours = vectors(super::COLOURS).into_iter().map(|colour| colour.map(linear)).collect();
    mesh.uvs = columns.take::<2, Vec2>(["s", "t"]).unwrap_or_default();
    for span in ends.windows(2).filter(|_| !mesh.positions.is_empty()) {
        triangulate(&corners[span[0]..span[1]], &mesh.positions, &mut mesh.triangles);
    }
    let extra = columns.0.into_iter().map(|column| (column.name, column.values)).collect();
    Ok(Surface { name: name.into(), mesh, velocity, extra })
}
