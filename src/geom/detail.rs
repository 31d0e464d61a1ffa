//! What a shape's surface is like at a point, and points spread over it.

use std::f64::consts::{PI, TAU};
use std::ops::{Add, Mul};

use glam::{DVec2, DVec3, Vec2, Vec3};

use super::{Mesh, Shape, ShapeHit, point_at};

/// In the shape's own frame.
#[derive(Clone, Copy, Debug)]
pub struct Detail {
    /// Of the true surface, outwards.
    pub normal: DVec3,
    /// Smoothed, on the side of `normal`.
    pub shading: DVec3,
    /// A mesh's vertex colour, or white.
    pub colour: Vec3,
    /// The number of the smooth face, below [`Shape::FACES`]. A mesh is one face.
    pub face: u32,
}

impl Shape {
    /// The most smooth faces that a shape has.
    pub const FACES: u32 = 6;

    /// `point` is where `hit` lies.
    #[inline]
    pub fn detail(&self, point: DVec3, hit: &ShapeHit) -> Detail {
        let Self::Mesh(tree) = self else {
            let (normal, face) = self.normal_and_face(point);
            return Detail { normal, shading: normal, colour: Vec3::ONE, face };
        };
        let mesh = &tree.mesh;
        let normal = mesh.area_vector(hit.triangle).normalize_or(DVec3::Z);
        let smooth =
            mesh.blend(&mesh.normals, hit).and_then(|mean| mean.as_dvec3().try_normalize());
        Detail {
            normal,
            shading: smooth.map_or(normal, |smooth| smooth * smooth.dot(normal).signum()),
            colour: mesh.blend(&mesh.colours, hit).unwrap_or(Vec3::ONE),
            face: 0,
        }
    }

    /// A point and its normal as patterns see them: on a mesh that has bent, as they were at rest.
    #[inline]
    pub fn at_rest(&self, point: DVec3, normal: DVec3, hit: &ShapeHit) -> (DVec3, DVec3) {
        match self {
            Self::Mesh(tree) if !tree.mesh.rest.is_empty() => {
                let Mesh { triangles, rest, .. } = &tree.mesh;
                let corners @ [a, b, c] =
                    triangles[hit.triangle as usize].map(|vertex| rest[vertex as usize].as_dvec3());
                let normal = (b - a).cross(c - a).normalize_or(normal);
                (point_at(corners, hit.weights.map(f64::from)), normal)
            }
            _ => (point, normal),
        }
    }

    /// Texture coordinates: from 0 to 1 across each flat face, and round and up a curved one.
    /// A mesh without its own is seen from above.
    pub fn uv(&self, point: DVec3, hit: &ShapeHit) -> Vec2 {
        let [low, high] = self.extent();
        let boxed = (point - low) / (high - low).max(DVec3::splat(f64::MIN_POSITIVE));
        let around = || libm::atan2(point.y, point.x) / TAU + 0.5;
        let uv = match *self {
            Self::Rectangle { .. } => return hit.weights.into(),
            Self::Mesh(ref tree) => {
                return tree.mesh.blend(&tree.mesh.uvs, hit).unwrap_or(boxed.truncate().as_vec2());
            }
            Self::Sphere { radius } => {
                DVec2::new(around(), libm::asin((point.z / radius).clamp(-1.0, 1.0)) / PI + 0.5)
            }
            Self::Cylinder { .. } if self.normal_and_face(point).1 == 0 => {
                DVec2::new(around(), boxed.z)
            }
            _ => match self.normal_and_face(point).1 {
                0 => DVec2::new(1.0 - boxed.y, boxed.z),
                1 => DVec2::new(boxed.y, boxed.z),
                2 => DVec2::new(boxed.x, boxed.z),
                3 => DVec2::new(1.0 - boxed.x, boxed.z),
                4 => DVec2::new(boxed.x, 1.0 - boxed.y),
                _ => boxed.truncate(),
            },
        };
        uv.as_vec2()
    }

    /// The outward normal of the surface nearest to a point, and the number of its smooth face.
    #[inline]
    pub fn normal_and_face(&self, point: DVec3) -> (DVec3, u32) {
        let flat = |axis: usize| {
            let face = 2 * axis as u32 + u32::from(point[axis] > 0.0);
            (DVec3::AXES[axis] * point[axis].signum(), face)
        };
        match *self {
            Self::Sphere { .. } => (point.normalize_or(DVec3::Z), 0),
            Self::Box { size } => flat((point.abs() - size / 2.0).max_position()),
            Self::Cylinder { radius, height } => {
                let radial = point.with_z(0.0);
                if point.z.abs() - height / 2.0 > radial.length() - radius {
                    flat(2)
                } else {
                    (radial.normalize_or(DVec3::X), 0)
                }
            }
            Self::Rectangle { u, v } => (u.cross(v).normalize_or(DVec3::Z), 0),
            Self::Mesh(ref tree) => {
                let nearest = tree.nearest(point, f64::INFINITY);
                let normal = nearest.map(|nearest| tree.mesh.area_vector(nearest.triangle));
                (normal.unwrap_or_default().normalize_or(DVec3::Z), 0)
            }
        }
    }

    /// A rectangle's is that of one side.
    pub fn area(&self) -> f64 {
        match *self {
            Self::Sphere { radius } => 4.0 * PI * radius * radius,
            Self::Box { size } => 2.0 * (size.x * size.y + size.y * size.z + size.z * size.x),
            Self::Cylinder { radius, height } => TAU * radius * (radius + height),
            Self::Rectangle { u, v } => u.cross(v).length(),
            Self::Mesh(ref tree) => tree.area(),
        }
    }

    /// A point and its outward normal, spread evenly over the area by three numbers from 0 to 1.
    pub fn sample(&self, numbers @ [pick, s, t]: [f64; 3]) -> (DVec3, DVec3) {
        let outwards = || DVec3::new(libm::cos(TAU * s), libm::sin(TAU * s), 0.0);
        let (sign, area) = (if pick < 0.5 { -1.0 } else { 1.0 }, pick % 0.5 * self.area());
        match *self {
            Self::Sphere { radius } => {
                let z = 2.0 * t - 1.0;
                let normal = (outwards() * (1.0 - z * z).sqrt()).with_z(z);
                (normal * radius, normal)
            }
            Self::Box { size } => {
                let axis = usize::from(area >= size.y * size.z)
                    + usize::from(area >= (size.y + size.x) * size.z);
                let mut point = DVec3::splat(sign / 2.0);
                (point[(axis + 1) % 3], point[(axis + 2) % 3]) = (s - 0.5, t - 0.5);
                (point * size, DVec3::AXES[axis] * sign)
            }
            Self::Cylinder { radius, height } if area < PI * radius * radius => {
                ((outwards() * radius * t.sqrt()).with_z(sign * height / 2.0), DVec3::Z * sign)
            }
            Self::Cylinder { radius, height } => {
                ((outwards() * radius).with_z((t - 0.5) * height), outwards())
            }
            Self::Rectangle { u, v } => (u * s + v * t, u.cross(v).normalize_or(DVec3::Z)),
            Self::Mesh(ref tree) => tree.sample(numbers),
        }
    }
}

impl Mesh {
    /// The value at a hit of something that is given at the vertices. `None` if the list is empty.
    #[inline]
    pub fn blend<T>(&self, values: &[T], hit: &ShapeHit) -> Option<T>
    where
        T: Copy + Add<Output = T> + Mul<f32, Output = T>,
    {
        (!values.is_empty()).then(|| {
            let [a, b, c] =
                self.triangles[hit.triangle as usize].map(|vertex| values[vertex as usize]);
            let [s, t] = hit.weights;
            a * (1.0 - s - t) + b * s + c * t
        })
    }
}
