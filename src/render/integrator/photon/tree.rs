//! Photons as soft discs that face whoever looks for them.

use std::f32::consts::FRAC_2_PI;

use glam::{DVec3, Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use crate::optics::Rgb;
use crate::render::ray::Ray;
use crate::render::scene::spheres;
use crate::render::scene::spheres::Spheres;

/// The most photons to keep in a cube about as wide as their radius.
const CROWD: u32 = 128;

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
    pub fn new(mut parts: Vec<Vec<Photon>>) -> Option<Self> {
        thin(&mut parts);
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

/// Where light is focused, each look-up would visit a good share of all photons. There an evenly
/// spread few stand for the rest. Cubes that share a counter are thinned more, but without bias.
fn thin(parts: &mut [Vec<Photon>]) {
    let count: usize = parts.iter().map(Vec::len).sum();
    let bits = (count / 8).max(2).ilog2();
    let cube = |photon: &Photon| {
        // The radius, rounded down to a power of two.
        let side = photon.ball[3].to_bits() & 0x7F80_0000;
        let [x, y, z] = (photon.place() / f32::from_bits(side)).floor().as_ivec3().to_array();
        let mix =
            |hash: u32, word: i32| (hash.rotate_left(13) ^ word as u32).wrapping_mul(0x9E37_79B9);
        ([x, y, z].into_iter().fold(side, mix) >> (32 - bits)) as usize
    };
    let mut crowds = vec![0u32; 1 << bits];
    parts.iter().flatten().for_each(|photon| crowds[cube(photon)] += 1);
    if crowds.iter().all(|&crowd| crowd <= CROWD) {
        return;
    }
    let mut dues: Vec<u32> = crowds.iter().map(|crowd| crowd / 2).collect();
    for part in parts {
        part.retain_mut(|photon| {
            let cube = cube(photon);
            let (crowd, due) = (crowds[cube].max(CROWD), &mut dues[cube]);
            photon.flux *= crowd as f32 / CROWD as f32;
            *due += CROWD;
            let kept = *due >= crowd;
            *due -= crowd * u32::from(kept);
            kept
        });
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_is_thinned_and_keeps_its_light_while_lone_photons_all_stay() {
        let photon = |x: f32| Photon {
            ball: [x, 0.5, 0.5, 1.0],
            flux: Vec3::ONE,
            direction: Vec3::Z,
            matter: Vec3::Z,
            bounces: 1,
        };
        let lone = (1..=20).map(|step| photon(10.0 * step as f32));
        let tree = Tree::new(vec![vec![photon(0.5); 50_000], lone.collect()]).unwrap();
        assert_eq!(tree.photons.len(), CROWD as usize + 20);
        for (x, flux) in [(0.5, 50_000.0), (30.0, 1.0)] {
            let found = tree.at(DVec3::new(x, 0.5, 0.5), |_| Rgb::ONE).x;
            assert!((found / (FRAC_2_PI * flux) - 1.0).abs() < 1e-4, "{found}");
        }
    }
}
