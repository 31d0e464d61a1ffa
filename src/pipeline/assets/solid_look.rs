//! Turns a solid's cached surface into a mesh to render.

use glam::{DVec3, Vec2, Vec3};

use crate::error::{Error, Result};
use crate::frame::Surface;
use crate::geom::Mesh;
use crate::math::srgb;
use crate::scene::solid::{Quantity, SolidLook};

/// Cosine of the crease angle, 40°. An edge whose faces differ by more is shaded sharp.
const SHARP: f64 = 0.766;
/// Colour ramp from 0 to `colour_max`, as 8-bit sRGB.
const RAMP: [[u8; 3]; 7] = [
    [24, 40, 130],
    [20, 110, 215],
    [25, 190, 200],
    [105, 215, 95],
    [245, 220, 50],
    [245, 130, 25],
    [200, 25, 25],
];

/// Adds the vertex colours, normals and UVs that the look asks for.
pub fn render_mesh(surface: Surface, look: &SolidLook) -> Result<Mesh> {
    let Surface { mut mesh, extra, .. } = surface;
    if let Some(quantity) = look.colour {
        let name = if quantity == Quantity::Stress { "von_mises" } else { "displacement" };
        let (_, values) = extra.iter().find(|column| column.0 == name).ok_or_else(|| {
            Error::input(format!("it has no `{name}`\n  help: run `flashpot simulate` again"))
        })?;
        let peak = values.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let full = look.colour_max.map_or(peak, |full| full as f32);
        mesh.colours = values.iter().map(|value| colour(value / full)).collect();
    }
    if look.shows_elements {
        mesh = creased(&mesh);
    }
    if mesh.uvs.is_empty() && look.material.needs_uv() {
        mesh.uvs = from_above(&mesh.rest);
    }
    Ok(mesh)
}

/// Planar UVs from above, taken at rest so that the texture moves with the solid.
fn from_above(rest: &[Vec3]) -> Vec<Vec2> {
    let points = || rest.iter().map(|point| point.truncate());
    let low = points().fold(Vec2::INFINITY, Vec2::min);
    let size = points().fold(Vec2::splat(f32::MIN_POSITIVE), |size, at| size.max(at - low));
    points().map(|point| (point - low) / size).collect()
}

fn colour(share: f32) -> Vec3 {
    let place = share.clamp(0.0, 1.0) * (RAMP.len() - 1) as f32;
    let below = (place as usize).min(RAMP.len() - 2);
    let [low, high] = [below, below + 1].map(|stop| Vec3::from(RAMP[stop].map(f32::from)) / 255.0);
    low.lerp(high, place - below as f32).map(srgb::decode)
}

/// Smooth normals that keep sharp edges. Each triangle gets vertices of its own.
fn creased(mesh: &Mesh) -> Mesh {
    let faces: Vec<DVec3> = mesh.numbers().map(|triangle| mesh.area_vector(triangle)).collect();
    let corners = mesh.triangles.as_flattened();
    let mut around = vec![Vec::new(); mesh.positions.len()];
    corners
        .iter()
        .enumerate()
        .for_each(|(at, &vertex)| around[vertex as usize].push(faces[at / 3]));
    let normal = |(at, &vertex): (usize, &u32)| {
        let own = faces[at / 3].normalize_or(DVec3::Z);
        let alike =
            around[vertex as usize].iter().filter(|face| face.dot(own) > SHARP * face.length());
        alike.sum::<DVec3>().normalize_or(own).as_vec3()
    };
    let spread = |values: &[Vec3]| {
        corners.iter().filter_map(|&at| values.get(at as usize)).copied().collect()
    };
    Mesh {
        positions: spread(&mesh.positions),
        triangles: mesh.numbers().map(|triangle| [0, 1, 2].map(|at| 3 * triangle + at)).collect(),
        normals: corners.iter().enumerate().map(normal).collect(),
        colours: spread(&mesh.colours),
        rest: spread(&mesh.rest),
        uvs: Vec::new(),
    }
}
