//! Clods: lumps that are thrown with the powder and stay whole. They fly as embers do, and are
//! exported as one mesh.

use glam::{Quat, Vec3};

use super::Powder;
use super::parcel::Parcel;
use crate::frame::{FIRST_EMBER_ID, Surface};
use crate::math::random::Random;
use crate::scene::fire::{MOST_CLODS, clods_name};

/// The most that a clod turns in a metre of flight, in radians.
const TUMBLE: f32 = 4.0;
/// The range of a corner's distance from the middle, and of the stretch of each axis.
const ROUGHNESS: [f32; 2] = [0.75, 1.3];

/// The scale of a clod before the throw. The mesh must keep its faces.
const UNSEEN: f32 = 1e-3;

const GOLDEN: f32 = 1.618_034;

impl Parcel {
    /// Clods have the ids between those of the grains and of the embers.
    pub fn is_clod(&self) -> bool {
        (FIRST_EMBER_ID..FIRST_EMBER_ID + MOST_CLODS).contains(&self.id)
    }
}

/// Its corners are the cyclic permutations of (0, ±1, ±φ).
fn icosahedron() -> ([Vec3; 12], Vec<[u32; 3]>) {
    let corners: [Vec3; 12] = std::array::from_fn(|at| {
        let sign = |bit: usize| if (at / 3) >> bit & 1 == 0 { 1.0 } else { -1.0 };
        let mut corner = [0.0, sign(0), sign(1) * GOLDEN];
        corner.rotate_left(at % 3);
        Vec3::from(corner).normalize()
    });
    let touch = |a: usize, b: usize| corners[a].dot(corners[b]) > 0.0;
    let triples =
        (0..12).flat_map(|a| (a + 1..12).flat_map(move |b| (a + 1..12).map(move |c| [a, b, c])));
    let faces = triples.filter(|&[a, b, c]| {
        b != c
            && touch(a, b)
            && touch(b, c)
            && touch(c, a)
            && corners[a].cross(corners[b]).dot(corners[c]) > 0.0
    });
    (corners, faces.map(|face| face.map(|corner| corner as u32)).collect())
}

impl Powder {
    /// In the order of their ids, each with twelve vertices. `None` if it has no clods.
    pub fn clods(&self) -> Option<Surface> {
        let mut clods: Vec<&Parcel> =
            self.parcels.iter().filter(|parcel| parcel.is_clod()).collect();
        clods.first()?;
        clods.sort_unstable_by_key(|clod| clod.id);
        let (mut surface, (corners, faces)) = (Surface::default(), icosahedron());
        for clod in clods {
            let mut random = Random::keyed(&[clod.id.into(), clod.diameter.to_bits().into()]);
            let mut uneven = || ROUGHNESS[0] + (ROUGHNESS[1] - ROUGHNESS[0]) * random.unit();
            let stretch = Vec3::new(uneven(), uneven(), uneven()) * clod.diameter / 2.0
                * if self.flying { 1.0 } else { UNSEEN };
            let lump = corners.map(|corner| corner * stretch * uneven());
            let spin = TUMBLE * Vec3::from([(); 3].map(|()| 2.0 * random.unit() - 1.0));
            // Its turn follows its distance from the pot, so it stops when the clod does.
            let away = clod.position - self.settings.position.as_vec3();
            let turn = Quat::from_scaled_axis(spin * (1.0 + away.length()));
            let velocity = if self.flying { clod.velocity } else { Vec3::ZERO };
            let turning = spin * away.normalize_or_zero().dot(velocity);
            let first = surface.mesh.positions.len() as u32;
            surface
                .mesh
                .triangles
                .extend(faces.iter().map(|face| face.map(|corner| first + corner)));
            for offset in lump.map(|corner| turn * corner) {
                surface.mesh.positions.push(clod.position + offset);
                surface.velocity.push(velocity + turning.cross(offset));
            }
        }
        Some(Surface { name: clods_name(&self.name), ..surface })
    }
}
