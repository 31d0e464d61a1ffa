//! The ground, the objects and the liquids at one time.

use glam::{DMat3, DVec3, Vec3A};

use super::medium::Probe;
use super::ray::Ray;
use super::spheres::Spheres;
use crate::frame::Points;
use crate::geom::Shape;
use crate::optics::Rgb;
use crate::scene::material::Material;
use crate::scene::picture::Picture;

/// Rays leave a surface this far off it, as a share of the lengths that gave the point:
/// far above a double's rounding error and far below anything visible.
const LIFT: f64 = 1e-11;

/// The number of the ground's face.
pub const GROUND: u32 = 0;

pub struct Surfaces {
    /// The ground's albedo.
    ground: Option<Rgb>,
    solids: Vec<Solid>,
    /// With their albedos.
    liquids: Vec<(Spheres, Rgb)>,
}

struct Solid {
    shape: Shape,
    position: DVec3,
    to_local: DMat3,
    /// The squared radius of a ball around the shape.
    reach_squared: f64,
    albedo: Rgb,
}

#[derive(Clone, Copy)]
pub struct Hit {
    pub distance: f64,
    part: Part,
}

#[derive(Clone, Copy)]
enum Part {
    Ground,
    Solid(u32),
    Drop { liquid: u32, sphere: u32 },
}

#[derive(Clone, Copy)]
pub struct SurfacePoint {
    /// Lifted off the surface, on the ray's side.
    pub position: DVec3,
    /// On the ray's side.
    pub normal: Vec3A,
    pub albedo: Rgb,
    /// A number for each smooth face in the scene, and for each liquid.
    pub face: u32,
}

impl Surfaces {
    pub fn new(picture: &Picture, time: f64, liquids: &[(&Points, &Material)]) -> Self {
        let albedo = |material: &Material| match material.albedo() {
            Some(crate::optics::Texture::Plain(colour)) => *colour,
            _ => Rgb::splat(0.5),
        };
        let solids = picture.objects.iter().map(|object| {
            let pose = object.body.pose(time);
            Solid {
                shape: object.body.shape.clone(),
                position: pose.position,
                to_local: pose.rotation.transpose(),
                reach_squared: object.body.shape.reach() * object.body.shape.reach(),
                albedo: albedo(&object.material),
            }
        });
        let liquids = liquids
            .iter()
            .filter_map(|&(points, material)| Some((Spheres::new(points)?, albedo(material))));
        Self {
            ground: picture.ground.as_ref().map(|ground| albedo(&ground.material)),
            solids: solids.collect(),
            liquids: liquids.collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ground.is_none() && !self.has_obstacles()
    }

    /// Whether there is more than the ground.
    #[inline]
    pub fn has_obstacles(&self) -> bool {
        !(self.solids.is_empty() && self.liquids.is_empty())
    }

    /// The nearest surface along a ray.
    #[inline]
    pub fn hit(&self, ray: &Ray) -> Option<Hit> {
        let mut nearest =
            self.ground_distance(ray).map(|distance| Hit { distance, part: Part::Ground });
        for (index, solid) in self.solids.iter().enumerate() {
            if let Some(distance) = solid.distance(ray)
                && nearest.is_none_or(|hit| distance < hit.distance)
            {
                nearest = Some(Hit { distance, part: Part::Solid(index as u32) });
            }
        }
        for (liquid, (spheres, _)) in (0..).zip(&self.liquids) {
            let limit = nearest.map_or(f64::INFINITY, |hit| hit.distance);
            if let Some((distance, sphere)) = spheres.hit::<false>(ray, limit) {
                nearest = Some(Hit { distance, part: Part::Drop { liquid, sphere } });
            }
        }
        nearest
    }

    /// Ends each probe at the nearest surface.
    pub fn limit(&self, probes: &mut [Probe]) -> Vec<Option<Hit>> {
        let limited = probes.iter_mut().map(|probe| {
            let hit = self.hit(&probe.ray);
            probe.limit = hit.map_or(f64::INFINITY, |hit| hit.distance);
            hit
        });
        limited.collect()
    }

    #[inline]
    pub fn block(&self, ray: &Ray) -> bool {
        self.block_within(ray, f64::INFINITY)
    }

    #[inline]
    pub fn block_within(&self, ray: &Ray, limit: f64) -> bool {
        self.ground_distance(ray).is_some_and(|distance| distance < limit)
            || self.obstruct(ray, limit)
    }

    /// Whether anything but the ground is nearer than `limit`.
    #[inline]
    pub fn obstruct(&self, ray: &Ray, limit: f64) -> bool {
        self.solids.iter().any(|solid| solid.distance(ray).is_some_and(|distance| distance < limit))
            || self.liquids.iter().any(|(spheres, _)| spheres.hit::<true>(ray, limit).is_some())
    }

    #[inline]
    pub fn point(&self, ray: &Ray, hit: Hit) -> SurfacePoint {
        let mut position = ray.at(hit.distance);
        let (outward, albedo, face) = match hit.part {
            Part::Ground => {
                position.z = 0.0;
                (DVec3::Z, self.ground.unwrap_or_default(), GROUND)
            }
            Part::Drop { liquid, sphere } => {
                let (spheres, albedo) = &self.liquids[liquid as usize];
                let outward = (position - spheres.centre(sphere)).normalize_or(DVec3::Z);
                (outward, *albedo, u32::MAX - liquid)
            }
            Part::Solid(index) => {
                let solid = &self.solids[index as usize];
                let local = solid.to_local * (position - solid.position);
                let (normal, face) = solid.shape.normal_and_face(local);
                (solid.to_local.transpose() * normal, solid.albedo, 1 + index * Shape::FACES + face)
            }
        };
        let normal = outward * -outward.dot(ray.direction.as_dvec3()).signum();
        let lift = LIFT * (1.0 + ray.origin.abs().element_sum() + hit.distance);
        SurfacePoint { position: position + normal * lift, normal: normal.as_vec3a(), albedo, face }
    }

    #[inline]
    fn ground_distance(&self, ray: &Ray) -> Option<f64> {
        let (height, climb) = (ray.origin.z, f64::from(ray.direction.z));
        // A camera that stands on the ground is above it.
        let approaching = if height >= 0.0 { climb < 0.0 } else { climb > 0.0 };
        (self.ground.is_some() && approaching).then(|| -height / climb)
    }
}

impl Solid {
    #[inline]
    fn distance(&self, ray: &Ray) -> Option<f64> {
        let (origin, direction) = (ray.origin - self.position, ray.direction.as_dvec3());
        if origin.cross(direction).length_squared() > self.reach_squared {
            return None;
        }
        self.shape
            .hit(self.to_local * origin, self.to_local * direction, f64::INFINITY)
            .map(|hit| hit.distance)
    }
}
