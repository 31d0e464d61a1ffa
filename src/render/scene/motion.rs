//! How things move while the shutter is open.
//!
//! A ray has a time, from -½ to ½ of the exposure, and meets each thing where it is then. A path that
//! meets a moving solid goes on from where that point is in mid-exposure, and at that time. Lights
//! and caches, which are all made for mid-exposure, are therefore right on it. Drops keep
//! the ray's time.

use std::convert::Infallible;
use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::camera::Camera;
use crate::geom::{MeshTree, Pose, Shape, SweptMesh};
use crate::scene::body::Body;

/// Straight stretches that stand for a curved path.
const STRETCHES: usize = 8;
/// A mesh that deforms by fewer pixels than this in the exposure only moves as a whole.
const LEAST_DEFORMATION: f32 = 1.5;

/// A value at even steps through the exposure, or just one if it stays the same.
pub struct Knots<T>(Vec<T>);

impl<T: Copy + PartialEq> Knots<T> {
    pub fn try_new<E>(at: impl Fn(f64) -> Result<T, E>) -> Result<Self, E> {
        let knots = (0..=STRETCHES).map(|knot| at(knot as f64 / STRETCHES as f64 - 0.5));
        let mut knots = knots.collect::<Result<Vec<T>, E>>()?;
        if knots.iter().all(|knot| *knot == knots[0]) {
            knots.truncate(1);
        }
        Ok(Self(knots))
    }

    fn new(at: impl Fn(f64) -> T) -> Self {
        let Ok(knots) = Self::try_new(|time| Ok::<T, Infallible>(at(time)));
        knots
    }

    pub fn is_still(&self) -> bool {
        self.0.len() == 1
    }

    #[inline]
    pub fn at(&self, time: f32, lerp: impl Fn(&T, &T, f32) -> T) -> T {
        if self.is_still() {
            return self.0[0];
        }
        let along = (time + 0.5) * STRETCHES as f32;
        let before = (along as usize).min(STRETCHES - 1);
        lerp(&self.0[before], &self.0[before + 1], along - before as f32)
    }
}

pub struct Motion {
    poses: Knots<Pose>,
    /// How a mesh deforms, apart from the pose.
    pub swept: Option<SweptMesh>,
    /// The most metres that a point moves apart from the pose.
    stray: f64,
}

impl Motion {
    /// `None` if it stands still for the `span` of seconds around `time`.
    pub fn of_body(body: &Body, time: f64, span: f64) -> Option<Self> {
        let poses = Knots::new(|moment| body.pose_near(time, time + moment * span));
        (!poses.is_still()).then(|| Self { poses, swept: None, stray: 0.0 })
    }

    /// The mean velocity moves the whole mesh, unless it does little for most of it, as for a pool that splashes.
    pub fn of_mesh(
        tree: &Arc<MeshTree>,
        velocity: &[Vec3],
        span: f64,
        camera: &Camera,
    ) -> Option<Self> {
        let mesh = &tree.mesh;
        if span == 0.0 || mesh.triangles.is_empty() || velocity.len() != mesh.positions.len() {
            return None;
        }
        let mean = velocity.iter().map(|velocity| velocity.as_dvec3()).sum::<DVec3>()
            / velocity.len() as f64;
        let spread =
            |about: Vec3| velocity.iter().map(|it| f64::from(it.distance(about))).sum::<f64>();
        let mean = if spread(mean.as_vec3()) < spread(Vec3::ZERO) { mean } else { DVec3::ZERO };
        let strays = || velocity.iter().map(|velocity| (velocity - mean.as_vec3()) * span as f32);
        let pixels = mesh.positions.iter().zip(strays()).filter_map(|(place, stray)| {
            Some(camera.project(place.as_dvec3(), 0.0)?.pixels_per_metre * stray.length())
        });
        let swept = (pixels.fold(0.0, f32::max) >= LEAST_DEFORMATION)
            .then(|| SweptMesh::new(tree.clone(), strays().collect()));
        let poses = Knots::new(|moment| Pose::new(mean * (moment * span), DVec3::ZERO));
        let stray = strays().map(Vec3::length).fold(0.0, f32::max).into();
        (swept.is_some() || !poses.is_still()).then_some(Self { poses, swept, stray })
    }

    #[inline]
    pub fn pose(&self, time: f32) -> Pose {
        self.poses.at(time, |from, to, along| Pose {
            position: from.position.lerp(to.position, along.into()),
            rotation: from.rotation + (to.rotation - from.rotation) * f64::from(along),
        })
    }

    /// Roughly how far the point of it that is at `position` goes in the exposure.
    pub fn travel_at(&self, position: DVec3) -> DVec3 {
        let local = self.pose(0.0).local_point(position);
        let rigid = self.pose(0.5).world_point(local) - self.pose(-0.5).world_point(local);
        rigid + rigid.normalize_or(DVec3::Z) * self.stray
    }

    /// Of all that a shape with this motion sweeps.
    pub fn bounds(&self, shape: &Shape) -> [DVec3; 2] {
        let boxes = self.poses.0.iter().map(|pose| match &self.swept {
            Some(swept) => swept.bounds.map(|corner| corner + pose.position),
            None => shape.bounds(pose),
        });
        boxes.fold([DVec3::MAX, DVec3::MIN], |a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }
}
