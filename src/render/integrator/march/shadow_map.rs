//! Sunlight in mid-exposure: a deep shadow map (Lokovic and Veach 2000) for each medium.
//!
//! A map holds the optical depth toward the sun's centre on a lattice with one axis along the
//! light, so nothing smears sideways. Only the stretch of each bundle that crosses smoke is stored.

use fearless_simd::prelude::*;
use glam::{Affine3A, DAffine3, DMat3, DVec3, Vec3A};
use rayon::prelude::*;

use crate::geom::box_span;
use crate::optics::Rgb;
use crate::par;
use crate::render::lanes;
use crate::render::lanes::{Floats, Indices, LANES, Triples};
use crate::render::medium::{Chord, Medium, Packet, Step};
use crate::render::ray::Ray;
use crate::render::scene::Scene;
use crate::simd::{lerp, wide};

/// Rays along the side of a bundle. Neighbouring bundles share a row, so look-ups stay in one.
const SIDE: usize = 8;
const RAYS: usize = SIDE * SIDE;
const PITCH: f32 = SIDE as f32 - 1.0;

/// Small volumes get a lattice finer than their voxels, while it has fewer points than this.
const CHEAP_POINTS: f64 = 3e6;
/// Beyond this many points, about 200 MB, the lattice is coarser than the voxels.
const MOST_POINTS: f64 = 36e6;

/// The sun's light as every medium dims it.
pub struct Shadows {
    pub maps: Vec<ShadowMap>,
    /// Whether every medium dims all channels alike.
    pub grey: bool,
}

impl Shadows {
    pub fn new(scene: &Scene) -> Self {
        let maps = scene.lights.sun.iter().flat_map(|sun| {
            scene.media.iter().map(|medium| ShadowMap::new(scene, medium, sun.disc.axis))
        });
        Self { maps: maps.collect(), grey: scene.media.iter().all(Medium::is_grey) }
    }

    /// The share of the sunlight that the media let through to each point.
    pub fn transmittance(&self, points: &[DVec3]) -> Vec<Rgb> {
        let mut through = vec![Rgb::ONE; points.len()];
        if !self.maps.is_empty() {
            wide!(simd => self.look_up(simd, points, &mut through));
        }
        through
    }

    #[inline(always)]
    fn look_up<S: Simd>(&self, simd: S, points: &[DVec3], through: &mut [Rgb]) {
        for (points, through) in points.chunks(LANES).zip(through.chunks_mut(LANES)) {
            let mut depth = Triples::splat(simd, Rgb::ZERO);
            for map in &self.maps {
                let mut mapped = Triples::splat(simd, Vec3A::NEG_ONE);
                for (lane, &point) in points.iter().enumerate() {
                    mapped.set(lane, map.from_world.transform_point3(point).as_vec3a());
                }
                depth = depth.plus_splat(map.extinction_ratio, map.depth(mapped));
            }
            let found = lanes::attenuations(depth, self.grey);
            for (lane, through) in through.iter_mut().enumerate() {
                *through = found.get(lane);
            }
        }
    }
}

/// Its x runs with the light, and its unit is the lattice's spacing.
pub struct ShadowMap {
    pub extinction_ratio: Rgb,
    pub from_world: DAffine3,
    /// Whether it knows the shadows of surfaces wherever its medium moves to.
    pub spans_exposure: bool,
    /// Bundles along y and z. The outermost are empty.
    size: [u32; 2],
    /// For each bundle: the x of its first layer, and its length.
    stretches: Vec<[f32; 2]>,
    /// For each bundle: its first layer's index, or 0 if it is empty.
    starts: Vec<u32>,
    /// Optical depths at 550 nm. Before a bundle's first layer comes the x at which a surface
    /// stops each of its rays.
    layers: Vec<[f32; RAYS]>,
}

impl ShadowMap {
    fn new(scene: &Scene, medium: &Medium, to_sun: Vec3A) -> Self {
        let spans_exposure = medium.moves() && scene.surfaces.has_obstacles();
        let bounds = if spans_exposure { medium.swept_bounds() } else { medium.bricks.bounds };
        let (to_local, size) = lattice(medium, bounds, to_sun);
        let to_world = medium.to_world * to_local;
        let bundles = par::map((size[0] * size[1]) as usize, |bundle| {
            let corner =
                DVec3::new(0.0, (bundle as u32 / size[1]).into(), (bundle as u32 % size[1]).into());
            let origins: [DVec3; RAYS] = std::array::from_fn(|ray| {
                corner * f64::from(PITCH)
                    + DVec3::new(0.0, (ray / SIDE) as f64, (ray % SIDE) as f64)
            });
            let origins_in_medium = origins.map(|origin| to_local.transform_point3(origin));
            let steps = wide!(simd => trace(simd, medium, &origins_in_medium, to_local.x_axis));
            let is_swept = |origin: &DVec3| box_span(*origin, to_local.x_axis, bounds).is_some();
            let clear = || {
                (spans_exposure && origins_in_medium.iter().any(is_swept))
                    .then(|| (0, vec![[0.0; RAYS]; 3]))
            };
            let (first, mut layers) =
                accumulate(&steps, to_world.x_axis.length() as f32).or_else(clear)?;
            layers[0] = origins.map(|origin| {
                let ray = Ray::new(to_world.transform_point3(origin), -to_sun);
                (unblocked_length(scene, ray) / to_world.x_axis.length()).min(1e30) as f32
            });
            Some((first, layers))
        });

        let count = 2 + bundles.iter().flatten().map(|bundle| bundle.1.len()).sum::<usize>();
        let mut map = Self {
            extinction_ratio: medium.extinction_ratio,
            from_world: to_world.inverse(),
            spans_exposure,
            size,
            stretches: vec![[0.0; 2]; bundles.len()],
            starts: vec![0; bundles.len()],
            layers: bytemuck::zeroed_vec(count),
        };
        let (mut rest, mut copies) = (&mut map.layers[2..], Vec::new());
        for (index, bundle) in bundles.into_iter().enumerate() {
            if let Some((first, layers)) = bundle {
                map.stretches[index] = [first as f32, ((layers.len() - 2) as f32).next_down()];
                map.starts[index] = (count - rest.len()) as u32 + 1;
                copies.extend(rest.split_off_mut(..layers.len()).map(|place| (place, layers)));
            }
        }
        copies.into_par_iter().for_each(|(place, layers)| place.copy_from_slice(&layers));
        map
    }

    /// From a medium's own coordinates to this map's.
    pub fn transform_from(&self, medium: &Medium) -> Affine3A {
        (self.from_world * medium.to_world).as_affine3a()
    }

    /// The optical depth at 550 nm between each point and the sun.
    #[inline(always)]
    pub fn depth<S: Simd>(&self, points: Triples<S>) -> Floats<S> {
        let (bundle, start, y, z) = self.bundles(points);
        if start.simd_eq(0).all_true() {
            return Floats::splat(y.simd, 0.0);
        }
        let (first, length) = lanes::gather_pairs(self.stretches.as_flattened(), bundle << 1);
        let within = Triples { x: (points.x - first).max(0.0).min(length), y, z };
        lanes::trilinear(self.layers.as_flattened(), start * RAYS as u32, SIDE as u32, within)
    }

    /// The share of the sunlight that surfaces let through to points in this map's medium.
    #[inline(always)]
    pub fn unblocked<S: Simd>(&self, points: Triples<S>) -> Floats<S> {
        let (_, start, y, z) = self.bundles(points);
        let ((y, along_y), (z, along_z)) = (lanes::split(y), lanes::split(z));
        let corner = (start.max(1) - 1) * RAYS as u32 + y * SIDE as u32 + z;
        let mut rows = [along_y; 2];
        for (row, corner) in rows.iter_mut().zip([corner, corner + SIDE as u32]) {
            let (left, right) = lanes::gather_pairs(self.layers.as_flattened(), corner);
            let left = (left - points.x + 1.0).max(0.0).min(1.0);
            *row = lerp(left, (right - points.x + 1.0).max(0.0).min(1.0), along_z);
        }
        lerp(rows[0], rows[1], along_y)
    }

    /// Each point's bundle, that bundle's start, and the point's y and z in it.
    #[inline(always)]
    fn bundles<S: Simd>(
        &self,
        points: Triples<S>,
    ) -> (Indices<S>, Indices<S>, Floats<S>, Floats<S>) {
        let [high_y, high_z] = self.size.map(|side| side as f32 - 0.5);
        let (y, within_y) = lanes::split((points.y * (1.0 / PITCH)).max(0.0).min(high_y));
        let (z, within_z) = lanes::split((points.z * (1.0 / PITCH)).max(0.0).min(high_z));
        let bundle = y * self.size[1] + z;
        let pitch = PITCH.next_down();
        (bundle, lanes::gather(&self.starts, bundle), within_y * pitch, within_z * pitch)
    }
}

/// The transform from a map's coordinates to its medium's, and its size in bundles.
fn lattice(medium: &Medium, [low, high]: [DVec3; 2], to_sun: Vec3A) -> (DAffine3, [u32; 2]) {
    // Gaps along the light are stored too, and the table of bundles is dense.
    let extent = (high - low).length();
    let points =
        medium.bricks.filled_voxels.max((high - low).element_product() / 8.0).max(extent * extent);
    let spacing = lattice_spacing(points);

    let along = -medium.to_local.transform_vector3(to_sun.as_dvec3()).normalize();
    let (across, up) = along.any_orthonormal_pair();
    let axes = DMat3::from_cols(along, across, up) * spacing;
    let to_lattice = axes.inverse();
    let centre = to_lattice * (medium.bricks.origin + (low + high) / 2.0);
    let reach = to_lattice.abs() * (high - low) / 2.0 + f64::from(PITCH) + 1.0;
    let corner = (centre - reach).floor();
    let size = ((centre + reach - corner) / f64::from(PITCH)).as_uvec3() + 2;
    (DAffine3::from_mat3_translation(axes, axes * corner - medium.bricks.origin), [size.y, size.z])
}

/// In voxels, for a map that would have so many `points` if it had one for each voxel. It grows
/// smoothly, so that no frame pops.
pub fn lattice_spacing(points: f64) -> f64 {
    libm::cbrt(points / CHEAP_POINTS).clamp(0.25, 1.0).max(libm::cbrt(points / MOST_POINTS))
}

/// The step's number, the first ray's number, and the extinctions halfway along the step.
type FilledStep = (usize, usize, [f32; LANES]);

#[inline(always)]
fn trace<S: Simd>(
    simd: S,
    medium: &Medium,
    origins: &[DVec3; RAYS],
    direction: DVec3,
) -> Vec<FilledStep> {
    let mut steps = Vec::new();
    for (group, origins) in origins.as_chunks::<LANES>().0.iter().enumerate() {
        let chords = origins.map(|origin| {
            let span = box_span(origin, direction, medium.bricks.bounds)?;
            Some(Chord { origin, direction, span, time: 0.0 })
        });
        let Some(mut packet) = Packet::new(simd, medium, &chords) else { continue };
        let mut x = packet.start.floor();
        while x.is_finite() {
            match packet.step(x, Floats::splat(simd, 0.5)) {
                Step::Filled { extinction, .. } => {
                    steps.push((x as usize, group * LANES, extinction.to_array()));
                    x += 1.0;
                }
                Step::ClearUntil(end) => x = end.floor().max(x + 1.0),
            }
        }
    }
    steps
}

/// The x where the smoke begins, and a spare layer followed by the optical depths from there on.
fn accumulate(steps: &[FilledStep], metres: f32) -> Option<(usize, Vec<[f32; RAYS]>)> {
    let first = steps.iter().map(|step| step.0).min()?;
    let last = steps.iter().map(|step| step.0).max()?;
    let mut layers = vec![[0.0; RAYS]; last - first + 3];
    for (x, ray, extinction) in steps {
        layers[x - first + 2][*ray..ray + LANES].copy_from_slice(extinction);
    }
    let mut depths = [0.0; RAYS];
    for layer in &mut layers {
        for (depth, value) in depths.iter_mut().zip(layer) {
            *depth += *value * metres;
            *value = *depth;
        }
    }
    Some((first, layers))
}

/// How far a ray of sunlight goes on: negative if it was stopped before its origin.
fn unblocked_length(scene: &Scene, ray: Ray) -> f64 {
    if scene.surfaces.block(&Ray { direction: -ray.direction, ..ray }) {
        return -f64::from(f32::MAX).sqrt();
    }
    scene.surfaces.hit(&ray).map_or(f64::INFINITY, |hit| hit.distance)
}
