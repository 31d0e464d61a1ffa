//! The ground, the objects and the liquids at one time, and where rays meet them.

use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::camera::Camera;
use super::motion::Motion;
use super::spheres::Spheres;
use super::top_level::TopLevelBvh;
use crate::geom::{MeshTree, Pose, Shape, ShapeHit, SweptMesh};
use crate::optics::Rgb;
use crate::render::contents::Contents;
use crate::render::light::{AreaLight, Cloth, Group};
use crate::render::medium::TrackedRay;
use crate::render::ray::Ray;
use crate::scene::material::Material;
use crate::scene::object::{Ground, Matte, Object};
use crate::scene::picture::Picture;

/// Boxes grow by this share of the largest coordinate, which covers a ray's rounding to f32.
const SLACK: f64 = 2e-6;

pub struct Surfaces {
    pub ground: Option<Finish>,
    pub solids: Vec<Solid>,
    pub(super) top_level: TopLevelBvh,
    pub liquids: Vec<(Spheres, Finish)>,
    /// Textures are as fine as the camera can see from here,
    pub eye: DVec3,
    /// with pixels this many radians wide.
    pub pixel_angle: f64,
}

/// A material at one time.
pub struct Finish {
    pub material: Material,
    pub emission: Rgb,
    pub matte: Option<Matte>,
}

pub struct Solid {
    pub shape: Shape,
    /// In the middle of the exposure.
    pub pose: Pose,
    pub motion: Option<Motion>,
    /// At each vertex of a mesh that deforms, in m/s. Otherwise it is empty.
    pub velocity: Vec<Vec3>,
    pub finish: Finish,
}

#[derive(Clone, Copy)]
pub struct Hit {
    pub distance: f64,
    pub part: Part,
}

#[derive(Clone, Copy)]
pub enum Part {
    Ground,
    Solid { index: u32, triangle: u32, weights: [f32; 2] },
    Drop { liquid: u32, sphere: u32 },
}

impl Surfaces {
    /// The solids are the objects and then the meshes, in their order.
    pub fn new(picture: &Picture, time: f64, contents: &Contents, camera: &Camera) -> Self {
        let finish = |material: &Material, matte| Finish {
            material: material.clone(),
            emission: material.emission(time),
            matte,
        };
        let moving = |tree: Arc<MeshTree>, velocity: Vec<Vec3>, finish| Solid {
            motion: Motion::of_mesh(&tree, &velocity, picture.shutter, camera),
            shape: Shape::Mesh(tree),
            pose: Pose::IDENTITY,
            velocity,
            finish,
        };
        let objects = picture.objects.iter().map(|Object { body, material, matte, .. }| {
            let finish = finish(material, *matte);
            match body.deformed(time, picture.frame_time) {
                Some((mesh, velocity)) => {
                    moving(Arc::new(MeshTree::new(mesh).with_closure()), velocity, finish)
                }
                None => Solid {
                    shape: body.shape.clone(),
                    pose: body.pose(time),
                    motion: Motion::of_body(body, time, picture.shutter),
                    velocity: Vec::new(),
                    finish,
                },
            }
        });
        let meshes = (contents.drawn_meshes()).map(|mesh| {
            moving(mesh.tree.clone(), mesh.velocity.to_vec(), finish(mesh.material, None))
        });
        let solids: Vec<Solid> = objects.chain(meshes).collect();
        let liquids = contents.liquids.iter().filter_map(|&(points, material)| {
            Some((Spheres::new(points, picture.shutter as f32)?, finish(material, None)))
        });
        Self {
            ground: picture.ground.as_ref().map(|ground| finish(&ground.material, ground.matte)),
            top_level: top_level(&solids, camera.position),
            solids,
            liquids: liquids.collect(),
            eye: camera.position,
            pixel_angle: camera.pixel_angle().into(),
        }
    }

    /// With no camera, no motion and no glow.
    pub fn still<'a>(
        ground: Option<&Ground>,
        solids: impl Iterator<Item = (Shape, Pose, &'a Material)>,
    ) -> Self {
        let finish = |material: &Material| Finish {
            material: material.clone(),
            emission: Rgb::ZERO,
            matte: None,
        };
        let solid = |(shape, pose, material)| Solid {
            shape,
            pose,
            motion: None,
            velocity: Vec::new(),
            finish: finish(material),
        };
        let solids: Vec<Solid> = solids.map(solid).collect();
        Self {
            ground: ground.map(|ground| finish(&ground.material)),
            top_level: top_level(&solids, DVec3::ZERO),
            solids,
            liquids: Vec::new(),
            eye: DVec3::ZERO,
            pixel_angle: 0.0,
        }
    }

    /// The solids that emit.
    pub fn area_lights(&self, group: Group) -> Vec<AreaLight> {
        let emits = |(_, solid): &(u32, &Solid)| {
            solid.finish.emission != Rgb::ZERO && solid.shape.area() > 0.0
        };
        let lights = (0..).zip(&self.solids).filter(emits).map(|(number, solid)| {
            // Most photons leave by the side that the camera is on.
            let back = match solid.shape.is_closed() {
                true if solid.shape.contains(solid.pose.local_point(self.eye)) => 0.9,
                true => 0.1,
                false => 0.5,
            };
            AreaLight::new(solid.shape.clone(), solid.pose, solid.finish.emission, back, group)
                .for_solid(number, solid.motion.is_some())
        });
        lights.collect()
    }

    pub fn cloth(&self) -> Vec<Cloth> {
        let solids = self
            .solids
            .iter()
            .filter(|solid| matches!(solid.finish.material, Material::Cloth { .. }));
        let balls = solids.map(|solid| {
            let (centre, bounding_radius) = solid.shape.ball(&solid.pose);
            // Rounded, it fills little more of its box than this.
            let radius = bounding_radius.min(1.15 * solid.shape.half_size().max_element());
            Cloth { centre, bounding_radius, radius }
        });
        balls.collect()
    }

    /// The height of an opaque ground that the camera is above, or minus infinity.
    pub fn floor(&self) -> f64 {
        let is_opaque = self.ground.as_ref().is_some_and(|ground| ground.material.is_opaque());
        if is_opaque && self.eye.z >= 0.0 { 0.0 } else { f64::NEG_INFINITY }
    }

    pub fn has_mattes(&self) -> bool {
        self.solids
            .iter()
            .map(|solid| &solid.finish)
            .chain(&self.ground)
            .any(|finish| finish.matte.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.ground.is_none() && !self.has_obstacles()
    }

    pub fn any_moves(&self) -> bool {
        self.solids.iter().any(|solid| solid.motion.is_some())
            || self.liquids.iter().any(|(drops, _)| drops.any_moves())
    }

    #[inline]
    pub fn is_moving_drop(&self, hit: Option<Hit>) -> bool {
        matches!(hit, Some(Hit { part: Part::Drop { liquid, .. }, .. }) if self.liquids[liquid as usize].0.any_moves())
    }

    /// Whether there is more than the ground.
    #[inline]
    pub fn has_obstacles(&self) -> bool {
        !(self.solids.is_empty() && self.liquids.is_empty())
    }

    /// The nearest surface along a ray.
    #[inline]
    pub fn hit(&self, ray: &Ray) -> Option<Hit> {
        self.hit_among(ray, f64::INFINITY, |_| true)
    }

    /// The same before `limit`, and only with the solids whose numbers pass.
    #[inline(always)]
    pub fn hit_among(&self, ray: &Ray, limit: f64, is_met: impl Fn(u32) -> bool) -> Option<Hit> {
        let ground = self.ground_distance(ray).filter(|&distance| distance <= limit);
        let mut nearest = ground.map(|distance| Hit { distance, part: Part::Ground });
        let mut limit = ground.unwrap_or(limit);
        self.solids_along(ray, limit, |index, solid| {
            if is_met(index)
                && let Some(ShapeHit { distance, triangle, weights }) = solid.hit(ray, limit)
            {
                limit = distance;
                nearest = Some(Hit { distance, part: Part::Solid { index, triangle, weights } });
            }
            limit
        });
        for (liquid, (spheres, finish)) in (0..).zip(&self.liquids) {
            if let Some((distance, sphere)) = drop_hit::<false>(spheres, finish, ray, limit) {
                limit = distance;
                nearest = Some(Hit { distance, part: Part::Drop { liquid, sphere } });
            }
        }
        nearest
    }

    /// Ends each ray at the nearest surface.
    pub fn limit(&self, tracked_rays: &mut [TrackedRay]) -> Vec<Option<Hit>> {
        let hits = tracked_rays.iter().map(|tracked| self.hit(&tracked.ray)).collect();
        end_at(hits, tracked_rays)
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
        let mut blocked = false;
        self.solids_along(ray, limit, |_, solid| {
            blocked = blocked || solid.blocks(ray, limit);
            if blocked { -1.0 } else { limit }
        });
        let mut liquids = self.liquids.iter();
        blocked
            || liquids.any(|(drops, finish)| drop_hit::<true>(drops, finish, ray, limit).is_some())
    }

    /// Whether anything but glass is nearer than `limit`.
    pub fn hide(&self, ray: &Ray, limit: f64) -> bool {
        let opaque = |finish: &Finish| !matches!(finish.material, Material::Glass { .. });
        let mut hidden = self.ground.as_ref().is_some_and(opaque)
            && self.ground_distance(ray).is_some_and(|distance| distance < limit);
        self.solids_along(ray, limit, |_, solid| {
            hidden = hidden || (opaque(&solid.finish) && solid.blocks(ray, limit));
            if hidden { -1.0 } else { limit }
        });
        let mut liquids = self.liquids.iter().filter(|liquid| opaque(&liquid.1));
        hidden || liquids.any(|(drops, _)| drops.hit::<true>(ray, limit).is_some())
    }

    #[inline]
    pub fn finish(&self, hit: &Hit) -> &Finish {
        match hit.part {
            Part::Ground => self.ground.as_ref().expect("only a ground can be hit"),
            Part::Solid { index, .. } => &self.solids[index as usize].finish,
            Part::Drop { liquid, .. } => &self.liquids[liquid as usize].1,
        }
    }

    /// Visits the solids that a ray may meet. `visit` returns the limit from then on.
    #[inline(always)]
    fn solids_along(&self, ray: &Ray, limit: f64, mut visit: impl FnMut(u32, &Solid) -> f64) {
        self.top_level.along(ray, limit, |index| visit(index, &self.solids[index as usize]));
    }

    #[inline]
    pub fn ground_distance(&self, ray: &Ray) -> Option<f64> {
        let (height, climb) = (ray.origin.z, f64::from(ray.direction.z));
        // A camera that stands on the ground is above it.
        let approaching = if height >= 0.0 { climb < 0.0 } else { climb > 0.0 };
        (self.ground.is_some() && approaching).then(|| -height / climb)
    }
}

fn top_level(solids: &[Solid], eye: DVec3) -> TopLevelBvh {
    let corners = solids.iter().flat_map(Solid::bounds).chain([eye]);
    let slack = SLACK * corners.fold(0.0, |most, corner| corner.abs().max_element().max(most));
    let boxes = solids.iter().map(Solid::bounds);
    TopLevelBvh::new(
        boxes.map(|[low, high]| [(low - slack).as_vec3(), (high + slack).as_vec3()]).collect(),
    )
}

pub(super) fn end_at(hits: Vec<Option<Hit>>, tracked_rays: &mut [TrackedRay]) -> Vec<Option<Hit>> {
    for (tracked, hit) in tracked_rays.iter_mut().zip(&hits) {
        tracked.limit = hit.map_or(f64::INFINITY, |hit| hit.distance);
    }
    hits
}

/// Drops of glass join into one body, which a ray that is in it leaves only once.
#[inline]
pub(super) fn drop_hit<const ANY: bool>(
    drops: &Spheres,
    finish: &Finish,
    ray: &Ray,
    limit: f64,
) -> Option<(f64, u32)> {
    match matches!(finish.material, Material::Glass { .. }).then(|| drops.exit(ray)).flatten() {
        Some(exit) => (exit.0 < limit).then_some(exit),
        None => drops.hit::<ANY>(ray, limit),
    }
}

impl Solid {
    pub fn bounds(&self) -> [DVec3; 2] {
        self.motion
            .as_ref()
            .map_or_else(|| self.shape.bounds(&self.pose), |it| it.bounds(&self.shape))
    }

    #[inline(always)]
    pub(super) fn hit(&self, ray: &Ray, limit: f64) -> Option<ShapeHit> {
        let (origin, direction) = self.local(ray);
        match self.swept(ray) {
            Some(swept) => swept.cross::<false>(ray.time, origin, direction, limit),
            None => self.shape.hit(origin, direction, limit),
        }
    }

    #[inline(always)]
    fn blocks(&self, ray: &Ray, limit: f64) -> bool {
        let (origin, direction) = self.local(ray);
        match self.swept(ray) {
            Some(swept) => swept.cross::<true>(ray.time, origin, direction, limit).is_some(),
            None => self.shape.blocks(origin, direction, limit),
        }
    }

    /// In mid-exposure the shape itself is right, and has tighter boxes.
    #[inline(always)]
    fn swept(&self, ray: &Ray) -> Option<&SweptMesh> {
        self.motion.as_ref()?.swept.as_ref().filter(|_| ray.time != 0.0)
    }

    /// A ray's origin and direction in its own frame.
    #[inline(always)]
    pub(super) fn local(&self, ray: &Ray) -> (DVec3, DVec3) {
        let moved = self.motion.as_ref().map(|motion| motion.pose(ray.time));
        let pose = moved.as_ref().unwrap_or(&self.pose);
        (pose.local_point(ray.origin), pose.rotation.transpose() * ray.direction.as_dvec3())
    }
}
