//! What a surface is like where a ray meets it.

use glam::{DVec3, Vec3A, Vec3Swizzles};

use super::surfaces::{Finish, Hit, Part, Solid, Surfaces};
use crate::geom::{Mesh, Pose, Shape, ShapeHit, point_at};
use crate::optics::{Bsdf, Place, Rgb, Scatter, Texture};
use crate::render::ray::Ray;

/// Rays leave a surface this far off it, as a share of the lengths that gave the point:
/// far above a double's rounding error and far below anything visible.
const LIFT: f64 = 1e-11;

/// The number of the ground's face.
pub const GROUND: u32 = 0;

#[derive(Clone, Copy)]
pub struct SurfacePoint<'a> {
    /// Lifted off the surface, on the ray's side.
    pub position: DVec3,
    lift: f64,
    /// From `position` to the curved surface that a smooth mesh stands for.
    bulge: Vec3A,
    /// Of the true surface, on the ray's side.
    pub normal: Vec3A,
    /// The normal for shading, which points out of the object.
    pub outward: Vec3A,
    /// Whether the ray came from outside.
    pub outside: bool,
    pub bsdf: Bsdf,
    pub finish: &'a Finish,
    /// A number for each side of each smooth face in the scene, and for each liquid.
    pub face: u32,
    /// Of the rays that leave it.
    pub time: f32,
}

impl SurfacePoint<'_> {
    /// The matte part of its scattering, and the albedo of that.
    #[inline]
    pub fn diffuse(&self, ray: &Ray) -> (Scatter, Rgb) {
        self.bsdf.diffuse(self.outward, ray.direction)
    }

    /// Whether light that leaves this way has gone through the surface.
    #[inline]
    pub fn passes(&self, direction: Vec3A) -> bool {
        (self.outward.dot(direction) < 0.0) == self.outside
    }

    /// Starts on the side that shading means it to. If the true surface disagrees, the ray meets
    /// it again at once, so no light leaks.
    #[inline]
    pub fn ray(&self, direction: Vec3A) -> Ray {
        let depth = if self.passes(direction) { 2.0 * self.lift } else { 0.0 };
        Ray { origin: self.position - self.normal.as_dvec3() * depth, direction, time: self.time }
    }

    /// The same toward a light. Starting from the curved surface keeps a mesh's facets out of the
    /// edge of its own shadow (Hanika 2021).
    #[inline]
    pub fn shadow_ray(&self, direction: Vec3A) -> Ray {
        let mut ray = self.ray(direction);
        if self.outward.dot(direction) > 0.0 && self.bulge != Vec3A::ZERO {
            ray.origin += self.bulge.as_dvec3();
        }
        ray
    }
}

impl Surfaces {
    /// `wavelength` is in nanometres.
    #[inline]
    pub fn point(&self, ray: &Ray, hit: Hit, wavelength: f32) -> SurfacePoint<'_> {
        let (mut position, finish) = (ray.at(hit.distance), self.finish(&hit));
        let (uv, tint) = (position.xy().as_vec2(), Rgb::ONE);
        let mut place = Place { position, outward: DVec3::Z, uv, tint, blur: 0.0 };
        let mut time = ray.time;
        let (outward, shading, bulge, face) = match hit.part {
            Part::Ground => {
                (position.z, place.position.z) = (0.0, 0.0);
                (DVec3::Z, Vec3A::Z, Vec3A::ZERO, GROUND)
            }
            Part::Drop { liquid, sphere } => {
                let drops = &self.liquids[liquid as usize].0;
                let centre = drops.centre(sphere, time);
                place.tint = drops.tint(sphere).into();
                place.outward = (position - centre).normalize_or(DVec3::Z);
                (place.outward, place.outward.as_vec3a(), Vec3A::ZERO, u32::MAX / 2 - liquid)
            }
            Part::Solid { index, triangle, weights } => {
                let crossing = ShapeHit { distance: hit.distance, triangle, weights };
                let solid = &self.solids[index as usize];
                if let Some(motion) = &solid.motion {
                    position = solid.in_mid_exposure(position, &motion.pose(time), &crossing);
                    (place.position, time) = (position, 0.0);
                }
                let (outward, shading, bulge, face) = solid.describe(&crossing, &mut place);
                (outward, shading, bulge, 1 + index * Shape::FACES + face)
            }
        };
        if !matches!(finish.material.albedo(), None | Some(Texture::Plain(_))) {
            // Between the two axes of a pixel's footprint. It depends on the place alone, so that
            // all rays see one surface.
            let (sight, distance) = (position - self.eye).normalize_and_length();
            place.blur =
                0.5 * distance * self.pixel_angle / sight.dot(outward).abs().max(1e-4).sqrt();
        }
        let outside = outward.dot(ray.direction.as_dvec3()) < 0.0;
        let normal = if outside { outward } else { -outward };
        let lift = LIFT * (1.0 + ray.origin.abs().element_sum() + hit.distance);
        let agrees = (shading.dot(ray.direction) < 0.0) == outside;
        SurfacePoint {
            position: position + normal * lift,
            lift,
            bulge,
            normal: normal.as_vec3a(),
            outward: if agrees { shading } else { outward.as_vec3a() },
            outside,
            bsdf: finish.material.bsdf(&place, wavelength),
            finish,
            face: 2 * face + u32::from(!outside),
            time,
        }
    }
}

impl Solid {
    /// Where a point of it that was met in another `pose` lies in its own.
    #[cold]
    fn in_mid_exposure(&self, position: DVec3, pose: &Pose, crossing: &ShapeHit) -> DVec3 {
        self.pose.world_point(match &self.shape {
            Shape::Mesh(tree) => {
                let corners = tree.mesh.corners(crossing.triangle).map(|corner| corner.as_dvec3());
                point_at(corners, crossing.weights.map(f64::from))
            }
            _ => pose.local_point(position),
        })
    }

    /// Brings `place` into the solid's own space. Returns the true normal, that for shading, the
    /// bulge and the face.
    #[inline]
    fn describe(&self, crossing: &ShapeHit, place: &mut Place) -> (DVec3, Vec3A, Vec3A, u32) {
        place.position = self.pose.local_point(place.position);
        let detail = self.shape.detail(place.position, crossing);
        (place.outward, place.tint) = (detail.normal, detail.colour.into());
        if self.finish.material.needs_uv() {
            place.uv = self.shape.uv(place.position, crossing);
        }
        let (outward, point) = (self.pose.rotation * detail.normal, place.position);
        (place.position, place.outward) = self.shape.at_rest(point, detail.normal, crossing);
        match &self.shape {
            Shape::Mesh(tree) if tree.mesh.normals.is_empty() => {
                let axis = detail.normal.abs().max_position();
                let face = 2 * axis as u32 + u32::from(detail.normal[axis] > 0.0);
                (outward, outward.as_vec3a(), Vec3A::ZERO, face)
            }
            Shape::Mesh(tree) => {
                let bulge = detail.normal * bulge(&tree.mesh, crossing, point, detail.normal);
                let [shading, bulge] =
                    [detail.shading, bulge].map(|local| (self.pose.rotation * local).as_vec3a());
                (outward, shading, bulge, 0)
            }
            _ => (outward, outward.as_vec3a(), Vec3A::ZERO, detail.face),
        }
    }
}

/// How far the point lies under the tangent planes of its triangle's corners, on average.
#[inline]
fn bulge(mesh: &Mesh, crossing: &ShapeHit, point: DVec3, outward: DVec3) -> f64 {
    let ([s, t], point) = (crossing.weights, point.as_vec3());
    let corners = mesh.triangles[crossing.triangle as usize].into_iter().zip([1.0 - s - t, s, t]);
    let depths = corners.map(|(vertex, weight)| {
        let normal = mesh.normals[vertex as usize];
        let depth = (mesh.positions[vertex as usize] - point).dot(normal);
        weight * (depth * normal.dot(outward.as_vec3())).max(0.0)
    });
    depths.sum::<f32>().into()
}
