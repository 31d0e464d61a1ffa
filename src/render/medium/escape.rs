//! The light that leaves a glowing medium, for keeping it when the grids are resampled.

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3A};
use rayon::prelude::*;

use super::{Chord, Medium, Packet, Step};
use crate::math::random::Random;
use crate::optics::{Cone, luminance};
use crate::par;
use crate::render::lanes::{self, Floats, LANES};
use crate::render::ray::Ray;
use crate::simd::wide;

/// Orthographic views from so many directions, each of so many rays across and down.
const DIRECTIONS: usize = 34;
const RAYS: usize = 40;
/// In voxels of the coarser medium.
const STEP: f64 = 0.5;
/// The optical depth at which a ray stops. Fire within may be 10⁴ times as bright as its skin.
const OPAQUE: f32 = 14.0;

/// The luminous power that escapes `original`, over that of `resampled`. Both meet the same rays.
pub fn escape_ratio(original: &Medium, resampled: &Medium) -> f32 {
    let Some(glow) = &original.glow else { return 1.0 };
    let corners = glow.blocks.iter().map(|block| [block.as_dvec3(), block.as_dvec3() + 1.0]);
    let hot = corners.fold([DVec3::MAX, DVec3::MIN], |a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    let centre = original.to_world.transform_point3((hot[0] + hot[1]) * 4.0);
    let edges = original.to_world.matrix3 * glam::DMat3::from_diagonal((hot[1] - hot[0]) * 8.0);
    let (distance, step) = (4.0 * original.ball().1, STEP * original.voxel);
    let packets = (0..DIRECTIONS * RAYS * RAYS / LANES).into_par_iter().map(|packet| {
        let (view, square) = (packet / (RAYS * RAYS / LANES), packet % (RAYS * RAYS / LANES));
        // A Fibonacci lattice on the sphere.
        let point = [(view as f32 + 0.5) / DIRECTIONS as f32, (view as f32 * 0.618_034).fract()];
        let direction = Cone::SPHERE.sample(point);
        let (across, up) = direction.as_dvec3().normalize().any_orthonormal_pair();
        let [across, up] =
            [across, up].map(|axis| axis * (edges.transpose() * axis).abs().element_sum());
        let mut random = Random::keyed(&[packet as u64]);
        let rays: [Ray; LANES] = std::array::from_fn(|lane| {
            let place = [square % (RAYS / 4) * 4 + lane % 4, square / (RAYS / 4) * 4 + lane / 4];
            let [x, y] = place.map(|at| (at as f64 + f64::from(random.unit())) / RAYS as f64 - 0.5);
            Ray::new(centre + across * x + up * y - direction.as_dvec3() * distance, direction)
        });
        let jitter = std::array::from_fn(|_| random.unit());
        [original, resampled].map(|medium| {
            let chords = rays.map(|ray| medium.chord(&ray, f64::INFINITY));
            let light = wide!(simd => emitted(simd, medium, &chords, step, jitter));
            f64::from(light) * across.length() * up.length()
        })
    });
    let [original, resampled] = par::sums(packets);
    // Rays can miss a speck of flame, and then know nothing.
    if original > 0.0 && resampled > 0.0 {
        (original / resampled).clamp(0.25, 4.0) as f32
    } else {
        1.0
    }
}

/// The sum of the rays' luminances, without scattering.
#[inline(always)]
fn emitted<S: Simd>(
    simd: S,
    medium: &Medium,
    chords: &[Option<Chord>; LANES],
    step: f64,
    jitter: [f32; LANES],
) -> f32 {
    let (Some(_), Some(mut packet)) = (&medium.glow, Packet::new(simd, medium, chords)) else {
        return 0.0;
    };
    let weights = Vec3A::AXES.map(luminance);
    let (mut depth, mut light) = (Floats::splat(simd, 0.0), Floats::splat(simd, 0.0));
    let (mut distance, ahead) = (packet.start, Floats::load_array(simd, jitter) * step as f32);
    while distance.is_finite() {
        match packet.step(distance, ahead) {
            Step::Filled { extinction, places, .. } => {
                let behind = depth + extinction * step as f32;
                if let Some(source) = medium.sources(&places, &medium.albedos(&places, extinction))
                {
                    let source =
                        source.x * weights[0] + source.y * weights[1] + source.z * weights[2];
                    light += source * (lanes::attenuation(depth) - lanes::attenuation(behind));
                }
                (depth, distance) = (behind, distance + step);
                if (depth.simd_gt(OPAQUE) | packet.clipped(distance, 1.0).simd_le(0.0)).all_true() {
                    break;
                }
            }
            Step::ClearUntil(end) => {
                distance += step * ((end - distance) / step - 1.0).ceil().max(1.0)
            }
        }
    }
    light.to_array().iter().sum()
}
