//! A pinhole camera that keeps the horizon level.

use glam::{DVec3, Vec2, Vec3A};

use super::ray::Ray;
use crate::error::{Error, Result};
use crate::scene::picture::Picture;

pub struct Camera {
    pub position: DVec3,
    /// What it looks at.
    pub focus: DVec3,
    forward: Vec3A,
    /// One pixel's steps on the plane a metre ahead.
    right: Vec3A,
    down: Vec3A,
    centre: Vec2,
}

/// How a point appears.
pub struct View {
    /// In pixels from the top left corner of the image.
    pub point: Vec2,
    /// Metres ahead.
    pub depth: f32,
    pub pixels_per_metre: f32,
    /// Of its angle from the axis.
    pub cosine: f32,
}

impl Camera {
    pub fn new(picture: &Picture, time: f64) -> Result<Self> {
        let position = picture.camera.position.at(time);
        let forward =
            (picture.camera.look_at.at(time) - position).try_normalize().ok_or_else(|| {
                Error::input(format!(
                    "the camera looks at its own position at {time} s\n  \
                     help: set look_at to a point in front of the camera"
                ))
                .at("camera.look_at")
            })?;
        // Looking straight up or down, x points to the right.
        let right = forward.cross(DVec3::Z).normalize_or(DVec3::X);
        let centre = Vec2::from(picture.render.size.map(|side| side.0 as f32)) / 2.0;
        let pixel = libm::tan(picture.camera.fov.at(time).to_radians() / 2.0) / f64::from(centre.x);
        Ok(Self {
            position,
            focus: picture.camera.look_at.at(time),
            forward: forward.as_vec3a(),
            right: (right * pixel).as_vec3a(),
            down: (forward.cross(right) * pixel).as_vec3a(),
            centre,
        })
    }

    /// In pixels.
    pub fn size(&self) -> Vec2 {
        self.centre * 2.0
    }

    /// In radians, in the middle of the image.
    pub fn pixel_angle(&self) -> f32 {
        self.right.length()
    }

    /// `None` for a point that is not ahead.
    #[inline]
    pub fn project(&self, position: DVec3) -> Option<View> {
        let offset = (position - self.position).as_vec3a();
        let (depth, pixel) = (offset.dot(self.forward), self.right.length());
        let pixels_per_metre = 1.0 / (depth * pixel);
        let across = Vec2::new(offset.dot(self.right), offset.dot(self.down)) / pixel;
        let point = self.centre + across * pixels_per_metre;
        (depth > 0.0).then_some(View {
            point,
            depth,
            pixels_per_metre,
            cosine: depth / offset.length(),
        })
    }

    /// `point` is in pixels from the top left corner of the image.
    #[inline]
    pub fn ray(&self, point: Vec2) -> Ray {
        let Vec2 { x, y } = point - self.centre;
        let direction = (self.forward + self.right * x + self.down * y).normalize();
        Ray { origin: self.position, direction }
    }
}
