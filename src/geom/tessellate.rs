//! Shapes as triangles.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3, Vec2};

use super::{Mesh, Shape};

/// Round a sphere or a cylinder. The facets then lie within 0.06 % of the radius.
const SEGMENTS: u32 = 128;

impl Shape {
    /// With normals and texture coordinates. Each smooth face has vertices of its own.
    pub fn to_mesh(&self) -> Mesh {
        let mut mesh = Mesh::default();
        // The seam's two ends, and the points of a pole, are to fall on exactly one place.
        let around = |u: f64| -DVec2::new(libm::cos(TAU * u.fract()), libm::sin(TAU * u.fract()));
        match *self {
            Self::Mesh(ref tree) => return tree.mesh.clone(),
            Self::Sphere { radius } => mesh.add_patch([SEGMENTS, SEGMENTS / 2], |u, v| {
                let normal =
                    (around(u) * libm::sin(PI * v.min(1.0 - v))).extend(-libm::cos(PI * v));
                (normal * radius, normal)
            }),
            Self::Cylinder { radius, height } => {
                let at =
                    |u, out: f64, up: f64| (around(u) * radius * out).extend((up - 0.5) * height);
                mesh.add_patch([SEGMENTS, 1], |u, v| (at(u, v, 0.0), -DVec3::Z));
                mesh.add_patch([SEGMENTS, 1], |u, v| (at(u, 1.0, v), around(u).extend(0.0)));
                mesh.add_patch([SEGMENTS, 1], |u, v| (at(u, 1.0 - v, 1.0), DVec3::Z));
            }
            Self::Box { size } => {
                for (axis, sign) in (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
                    let [normal, across, up] = [0, 1, 2].map(|turn| DVec3::AXES[(axis + turn) % 3]);
                    mesh.add_patch([1, 1], |u, v| {
                        let corner = (normal / 2.0 + across * (u - 0.5)) * sign + up * (v - 0.5);
                        (corner * size, normal * sign)
                    });
                }
            }
            Self::Rectangle { u: along, v: up } => {
                mesh.add_patch([1, 1], |u, v| {
                    (along * u + up * v, along.cross(up).normalize_or_zero())
                });
            }
        }
        mesh.tidy();
        mesh
    }
}

impl Mesh {
    /// Adds a sheet of quads. `at` gives the position and the normal for u and v from 0 to 1.
    pub fn add_patch(
        &mut self,
        [columns, rows]: [u32; 2],
        at: impl Fn(f64, f64) -> (DVec3, DVec3),
    ) {
        let first = self.positions.len() as u32;
        for (row, column) in
            (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column)))
        {
            let (u, v) = (f64::from(column) / f64::from(columns), f64::from(row) / f64::from(rows));
            let (position, normal) = at(u, v);
            self.positions.push(position.as_vec3());
            self.normals.push(normal.as_vec3());
            self.uvs.push(Vec2::new(u as f32, v as f32));
            if row < rows && column < columns {
                let (low, high) = (
                    first + row * (columns + 1) + column,
                    first + (row + 1) * (columns + 1) + column,
                );
                self.triangles.extend([[low, low + 1, high + 1], [low, high + 1, high]]);
            }
        }
    }
}
