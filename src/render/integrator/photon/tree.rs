//! A photon map: a BVH of photons, each with the radius of its own kernel.

use std::f32::consts::{FRAC_2_PI, PI};

use glam::{DVec3, Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use crate::optics::Rgb;
use crate::render::light::Group;
use crate::render::ray::Ray;
use crate::render::scene::spheres::{self, Spheres};

/// The most photons to keep in a cube about as wide as their radius.
const MOST_IN_CUBE: u32 = 128;

#[derive(Clone, Copy)]
pub struct Photon {
    /// Its place and its radius.
    pub ball: [f32; 4],
    /// On a surface, over the cosine at which it arrives. In smoke, times the metres of its beam.
    pub flux: Vec3,
    pub direction: Vec3,
    /// On a surface its normal, and in smoke the extinction, the medium's number and the packed albedo.
    pub normal_or_medium: Vec3,
    pub bounces: u32,
    pub group: Group,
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

    /// Visits the photons whose kernels hold a point, with the squares of their distances from it.
    #[inline]
    pub fn around(&self, point: DVec3, mut visit: impl FnMut(&Photon, f32)) {
        let near = point.as_vec3a();
        self.spheres.around(point, 0.0, |index| {
            let photon = &self.photons[index as usize];
            visit(photon, near.distance_squared(photon.place()));
        });
    }

    /// The same for those that a ray passes before `limit`.
    #[inline]
    pub fn along(&self, ray: &Ray, limit: f64, mut visit: impl FnMut(&Photon, f32)) {
        let origin = ray.origin.as_vec3a();
        self.spheres.along::<false>(ray, limit, |index| {
            let photon = &self.photons[index as usize];
            let offset = photon.place() - origin;
            if (0.0..limit as f32).contains(&offset.dot(ray.direction)) {
                visit(photon, offset.cross(ray.direction).length_squared());
            }
            limit
        });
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
    let mut counts = vec![0u32; 1 << bits];
    parts.iter().flatten().for_each(|photon| counts[cube(photon)] += 1);
    if counts.iter().all(|&count| count <= MOST_IN_CUBE) {
        return;
    }
    let mut dues: Vec<u32> = counts.iter().map(|count| count / 2).collect();
    for part in parts {
        part.retain_mut(|photon| {
            let cube = cube(photon);
            let (count, due) = (counts[cube].max(MOST_IN_CUBE), &mut dues[cube]);
            photon.flux *= count as f32 / MOST_IN_CUBE as f32;
            *due += MOST_IN_CUBE;
            let kept = *due >= count;
            *due -= count * u32::from(kept);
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
    pub fn over_disc(&self, distance_squared: f32) -> Rgb {
        let per_area = 1.0 / (self.ball[3] * self.ball[3]);
        Rgb::from(self.flux) * (FRAC_2_PI * per_area * (1.0 - distance_squared * per_area).max(0.0))
    }

    /// The same over a ball.
    #[inline]
    pub fn over_ball(&self, distance_squared: f32) -> Rgb {
        self.over_disc(distance_squared) * (15.0 / (8.0 * PI) / FRAC_2_PI / self.ball[3])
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
            normal_or_medium: Vec3::Z,
            bounces: 1,
            group: Group::NONE,
        };
        let lone = (1..=20).map(|step| photon(10.0 * step as f32));
        let tree = Tree::new(vec![vec![photon(0.5); 50_000], lone.collect()]).unwrap();
        assert_eq!(tree.photons.len(), MOST_IN_CUBE as usize + 20);
        for (x, flux) in [(0.5, 50_000.0), (30.0, 1.0)] {
            let mut found = 0.0;
            tree.around(DVec3::new(x, 0.5, 0.5), |photon, at| found += photon.over_disc(at).x);
            assert!((found / (FRAC_2_PI * flux) - 1.0).abs() < 1e-4, "{found}");
        }
    }
}
