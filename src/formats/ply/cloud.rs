//! The vertices of anyone's PLY as points.

use std::collections::BTreeSet;

use glam::{DVec3, Vec3};

use super::COLOURS;
use super::columns::Columns;
use super::header::Scalar;
use super::records::Body;
use crate::error::Result;
use crate::frame::Points;
use crate::geom::survey;

pub struct PointFile {
    /// Their positions count from `origin`.
    pub points: Points,
    pub origin: DVec3,
    /// Around the points, in the file's coordinates.
    pub bounds: [DVec3; 2],
    /// Whether the file stores its coordinates as f32.
    pub is_single: bool,
    pub warnings: Vec<String>,
}

/// Without an `origin`, survey coordinates get a local one. A missing `id` is the vertex's number,
/// and any other missing property is 0. Further scalars become extras, with colours up to 255.
pub fn read_cloud(name: &str, bytes: &[u8], origin: Option<DVec3>) -> Result<PointFile> {
    let body = Body::open(bytes)?.with_all_digits();
    let (wanted, vertices, axes) = body.header.vertices()?;
    let (id, edges) = (vertices.column("id"), body.header.element("edge").map(|found| found.0));
    let mut columns = Columns::new(vertices, &[&axes[..], id.as_slice()].concat());
    let (mut points, mut places) = (Points { name: name.into(), ..Points::default() }, Vec::new());
    let mut number = 0;
    body.for_each_record(|element, record| {
        if element == wanted {
            // Scanners mark a ray that met nothing with NaN.
            let place = DVec3::from(axes.map(|axis| record.values[axis]));
            if place.as_vec3().is_finite() {
                places.push(place);
                columns.push(record);
                points.id.push(id.map_or(number, |column| record.values[column] as u32));
            }
            number += 1;
        } else if let [from, to] = record.values[..]
            && Some(element) == edges
        {
            points.edges.push([from as u32, to as u32]);
        }
        Ok(())
    })?;

    let (count, mut warnings) = (places.len(), Vec::new());
    if count < vertices.count {
        points.edges.clear();
        warnings.push(format!(
            "{} of {} points are at NaN or infinity, and are left out\n  help: delete them in the program that made the file",
            vertices.count - count,
            vertices.count
        ));
    }
    let bounds = survey::bounds(places.iter().copied());
    let origin = origin.unwrap_or_else(|| survey::local_origin(bounds));
    points.position = places.into_iter().map(|place| (place - origin).as_vec3()).collect();

    let velocity = columns.velocities(&mut warnings);
    let mut scalar = |name: &str| {
        let places = columns.find(&[name], &[[""]]);
        let values = places.map(|places| {
            columns.mend(&places, &mut warnings);
            columns.take_at::<1, [f32; 1]>(places).into_flattened()
        });
        values.unwrap_or_else(|| vec![0.0; count])
    };
    points.velocity = velocity.unwrap_or_else(|| {
        // A flow in a plane has only two.
        let [x, y, z] = ["vx", "vy", "vz"].map(&mut scalar);
        (0..count).map(|at| Vec3::new(x[at], y[at], z[at])).collect()
    });
    points.radius = scalar("radius");
    if let Some(places) = columns.find(&["pscale"], &[[""]]) {
        columns.mend(&places, &mut warnings);
        columns.0[places[0]].name = "pscale".into();
    }
    if let Some(colours) = columns.colours(&mut warnings) {
        let gain = 255.0 / colours.white;
        points.extra.extend(COLOURS.iter().zip(0..).map(|(&name, axis): (_, usize)| {
            let levels =
                colours.levels.iter().map(|colour| (colour[axis] * gain).clamp(0.0, 255.0));
            (name.into(), levels.collect())
        }));
    }

    // The rest do not reach the picture, and are only passed on to the stage.
    columns.mend(&(0..columns.0.len()).collect::<Vec<_>>(), &mut Vec::new());
    let temperature = columns.take::<1, [f32; 1]>(["temperature"]);
    points.temperature = temperature.map_or_else(|| vec![0.0; count], Vec::into_flattened);
    let mut taken: BTreeSet<String> =
        super::FLOATS.into_iter().chain(["id"]).map(String::from).collect();
    taken.extend(points.extra.iter().map(|extra| extra.0.clone()));
    let others = columns.0.into_iter().map(|column| (identifier(&column.name), column.values));
    points.extra.extend(others.filter(|(name, _)| taken.insert(name.clone())));

    let is_single = vertices.properties[axes[0]].scalar == Scalar::Float;
    Ok(PointFile { points, origin, bounds, is_single, warnings })
}

/// A name that strict readers take.
fn identifier(name: &str) -> String {
    let is_start = |letter: char| letter.is_ascii_alphabetic() || letter == '_';
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
    if name.starts_with(is_start) { name } else { format!("_{name}") }
}
