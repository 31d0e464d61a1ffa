//! Photons as soft discs that face whoever looks for them.

use std::f32::consts::FRAC_2_PI;

use glam::{DVec3, Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use crate::optics::Rgb;
use crate::render::ray::Ray;
use crate::render::spheres::{self, Spheres};

#[derive(Clone, Copy)]
pub struct Photon {
    /// Its place and its radius.
    pub ball: [f32; 4],
    /// On a surface, over the cosine at which it arrives.
    pub flux: Vec3,
    pub direction: Vec3,
    /// On a surface its normal, and in smoke the anisotropy as x.
    pub matter: Vec3,
    pub bounces: u32,
}

pub struct Tree {
    spheres: Spheres,
    photons: Vec<Photon>,
}

impl Tree {
    /// `None` if there are no photons.
    pub fn new(parts: Vec<Vec<Photon>>) -> Option<Self> {
        let numbered = (0u32..).zip(&parts).flat_map(|(part, photons)| {
            photons.iter().zip(0u32..).map(move |(photon, index)| (photon.ball, [part, index]))
        });
        let mut order: Vec<_> = numbered.collect();
        spheres::arrange(&mut order, &|item| item.0.into());
        let photon = |&(_, [part, index]): &(_, [u32; 2])| parts[part as usize][index as usize];
        let (spheres, photons) = rayon::join(
            || Spheres::arranged(order.iter().map(|item| item.0.into()).collect(), Vec::new(), 0.0),
            || order.par_iter().map(photon).collect(),
        );
        Some(Self { spheres: spheres?, photons })
    }

    /// The flux per m² of the photons that reach a point, each times its `weight`.
    #[inline]
    pub fn at(&self, point: DVec3, weight: impl Fn(&Photon) -> Rgb) -> Rgb {
        let (mut sum, near) = (Rgb::ZERO, point.as_vec3a());
        self.spheres.around(point, 0.0, |index| {
            let photon = &self.photons[index as usize];
            sum += photon.light(near.distance_squared(photon.place())) * weight(photon);
        });
        sum
    }

    /// The same of those that a ray passes before `limit` (Jarosz, Zwicker and Jensen 2008).
    #[inline]
    pub fn along(&self, ray: &Ray, limit: f64, weight: impl Fn(&Photon) -> Rgb) -> Rgb {
        let (mut sum, origin) = (Rgb::ZERO, ray.origin.as_vec3a());
        self.spheres.along::<false>(ray, limit, |index| {
            let photon = &self.photons[index as usize];
            let offset = photon.place() - origin;
            if (0.0..limit as f32).contains(&offset.dot(ray.direction)) {
                sum += photon.light(offset.cross(ray.direction).length_squared()) * weight(photon);
            }
            limit
        });
        sum
    }
}

impl Photon {
    #[inline]
    fn place(&self) -> Vec3A {
        Vec3A::from_vec4(Vec4::from(self.ball))
    }

    /// Its flux, spread over a disc by Epanechnikov's kernel.
    #[inline]
    fn light(&self, distance_squared: f32) -> Rgb {
        let per_area = 1.0 / (self.ball[3] * self.ball[3]);
        Rgb::from(self.flux) * (FRAC_2_PI * per_area * (1.0 - distance_squared * per_area).max(0.0))
    }
}
