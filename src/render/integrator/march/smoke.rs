//! Marches sixteen camera rays through all the media at once.

use fearless_simd::prelude::*;
use glam::{Affine3A, DVec3, Vec3A};

use super::March;
use super::irradiance_cache::{self as cache, Corners, Layer, TileLight};
use super::segment::{EMITTED, INDIRECT, SUNLIT, SegmentIntegral, TRANSMITTANCE};
use crate::optics::{Gamut, Rgb, henyey_greenstein};
use crate::render::lanes::{self, Floats, LANES, Triples};
use crate::render::medium::{Medium, Packet, Step, THIN_STEP};
use crate::render::ray::Ray;
use crate::simd::wide;

/// Marching ends when every ray's transmittance is below this.
const OPAQUE: f32 = 1e-5;
/// Steps shorten from a voxel, down to a quarter, to keep their optical depth below this.
const THICKEST_STEP: f64 = 0.5;
/// But not for rays whose transmittance is already below this. Once all are, steps are two voxels.
/// A [`THIN_STEP`] may be longer still.
const DEEP: f32 = 0.02;

/// One ray for each pixel of a cache cell.
pub struct CameraPacket<'a> {
    pub rays: [Ray; LANES],
    /// Where each ends, in metres.
    pub limits: [f64; LANES],
    /// Where in each step a ray looks, from 0 to 1. Varying it turns bands into faint grain.
    pub jitter: [f32; LANES],
    /// Multiplies the steps in thin smoke, where a pixel has more rays than its voxels need.
    pub coarseness: f64,
    pub corners: &'a [Corners; LANES],
    pub light: &'a TileLight,
}

/// A packet's way through one medium.
struct Traversal<'a, S: Simd> {
    medium: &'a Medium,
    index: usize,
    packet: Packet<'a, S>,
    /// In metres: the next step's length, and the range it has.
    stride: f64,
    strides: [f64; 2],
    /// Multiplies the longest in thin smoke.
    thin_factor: f64,
    /// The medium needs no look before this distance.
    resume: f64,
    /// Toward the camera, of light from the sun.
    phase: Floats<S>,
    /// From the medium's coordinates to each shadow map's.
    to_maps: Vec<Affine3A>,
    /// If the medium moves: the rays in its own map as they really run, from the packet's start.
    unwarped: Option<[Triples<S>; 2]>,
}

/// Optical depths over one step, summed over the media.
struct Slab<S: Simd> {
    extinction: Triples<S>,
    scattering: Triples<S>,
    /// Scattering times the sun's transmittance and the phase function.
    sunlit: Triples<S>,
    /// The radiance that the step would add if it were clear, in Rec.2020 unless all media are grey.
    emitted: Triples<S>,
    /// The sun's transmittance, once a medium has looked it up.
    sun: Option<Triples<S>>,
}

impl March<'_> {
    /// The segments, and the mean distance at which each ray sees smoke.
    pub(super) fn march(&self, packet: &CameraPacket) -> (SegmentIntegral, [f32; LANES]) {
        wide!(simd => self.integrate(simd, packet))
    }

    #[inline(always)]
    fn integrate<S: Simd>(
        &self,
        simd: S,
        packet: &CameraPacket,
    ) -> (SegmentIntegral, [f32; LANES]) {
        let mut traversals = Vec::new();
        for index in 0..self.scene.media.len() {
            traversals.extend(self.traversal(simd, packet, index));
        }
        let mut segment = SegmentIntegral::clear(self.scene.groups.count());
        if traversals.is_empty() {
            return (segment, [0.0; LANES]);
        }
        let zeros = Triples::splat(simd, Rgb::ZERO);
        let jitter = Floats::load_array(simd, packet.jitter);
        let (mut sunlit, mut emitted, mut through) = (zeros, zeros, Triples::splat(simd, Rgb::ONE));
        let mut indirect = Indirect {
            layer: 0,
            weights: [zeros; 2],
            light: vec![zeros; 1 + self.scene.groups.count()],
        };
        let (mut distance, mut moment) = (0.0, zeros.x);
        while let Some(stride) = next_step(&traversals, &mut distance) {
            let (mut slab, mut filled) = (
                Slab {
                    extinction: zeros,
                    scattering: zeros,
                    sunlit: zeros,
                    emitted: zeros,
                    sun: None,
                },
                false,
            );
            for traversal in &mut traversals {
                if traversal.resume < distance + stride {
                    filled |= self.sample_medium(
                        traversal,
                        distance,
                        stride as f32,
                        jitter,
                        through,
                        &mut slab,
                    );
                }
            }
            if filled {
                segment.widen([distance, distance + stride]);
                let passing = lanes::attenuations(slab.extinction, self.shadows.grey);
                let seen = through.times(lanes::mean_transmittances(slab.extinction, passing));
                sunlit = sunlit.add(seen.times(slab.sunlit));
                emitted = emitted.add(seen.times(slab.emitted));
                let layer = cache::layer_at(distance + stride / 2.0, self.layer_spacing);
                indirect.add(packet, layer, seen.times(slab.scattering));
                moment += through.y * (-passing.y + 1.0) * distance as f32;
                through = through.times(passing);
                let clearest = through.x.max(through.y).max(through.z);
                if clearest.simd_lt(OPAQUE).all_true() {
                    through = zeros;
                    break;
                }
                through =
                    Triples { x: floored(through.x), y: floored(through.y), z: floored(through.z) };
            }
            distance += stride;
        }

        indirect.move_to(packet, indirect.layer.wrapping_add(2));
        let sun = self.scene.lights.sun.as_ref().filter(|_| self.scene.bounces > 0);
        let strength = Triples::splat(simd, sun.map_or(Rgb::ZERO, |sun| sun.strength));
        if !self.shadows.grey {
            emitted = emitted.multiplied(&Gamut::REC_2020.to_rec709);
        }
        for (row, value) in
            [(TRANSMITTANCE, through), (EMITTED, emitted), (SUNLIT, sunlit.times(strength))]
        {
            segment.rows[row] = value.to_array();
        }
        for (row, light) in segment.rows[INDIRECT..].iter_mut().zip(indirect.light) {
            *row = light.to_array();
        }
        (segment, (moment / (-through.y + 1.0).max(1e-12)).to_array())
    }

    #[inline(always)]
    fn traversal<S: Simd>(
        &self,
        simd: S,
        packet: &CameraPacket,
        index: usize,
    ) -> Option<Traversal<'_, S>> {
        let medium = &self.scene.media[index];
        let chords =
            std::array::from_fn(|lane| medium.chord(&packet.rays[lane], packet.limits[lane]));
        let thin_factor = medium.feature_size * packet.coarseness;
        let (rays, packet) = (&packet.rays, Packet::new(simd, medium, &chords)?);
        let speeds = chords.iter().flatten().map(|chord| chord.direction.length_squared());
        let voxel = 1.0 / speeds.fold(0.0, f64::max).sqrt();
        let densest = f64::from(medium.bricks.greatest * medium.extinction_ratio.max_element());
        let to_sun = self.scene.lights.sun.as_ref().map(|sun| sun.disc.axis).unwrap_or_default();
        let phase = rays.map(|ray| henyey_greenstein(medium.anisotropy, ray.direction.dot(to_sun)));
        let shortest = (THICKEST_STEP / densest).max(voxel / 4.0).min(voxel);
        let map = self.shadows.maps.get(index).filter(|map| map.spans_exposure);
        let unwarped = map.map(|map| {
            let mut line = [Triples::splat(simd, Vec3A::ZERO); 2];
            for (lane, ray) in rays.iter().enumerate() {
                let point =
                    |distance: f64| -> DVec3 { map.from_world.transform_point3(ray.at(distance)) };
                line[0].set(lane, point(packet.start).as_vec3a());
                line[1].set(lane, (point(packet.start + 1.0) - point(packet.start)).as_vec3a());
            }
            line
        });
        Some(Traversal {
            medium,
            thin_factor,
            unwarped,
            index,
            stride: shortest,
            strides: [shortest, voxel],
            resume: packet.start,
            packet,
            phase: Floats::load_array(simd, phase),
            to_maps: self.shadows.maps.iter().map(|map| map.transform_from(medium)).collect(),
        })
    }

    /// Adds one medium's part of a step, if it has any.
    #[inline(always)]
    fn sample_medium<S: Simd>(
        &self,
        traversal: &mut Traversal<S>,
        distance: f64,
        stride: f32,
        jitter: Floats<S>,
        through: Triples<S>,
        slab: &mut Slab<S>,
    ) -> bool {
        let length = traversal.packet.clipped(distance, stride);
        let (extinction, points, places, greatest) =
            match traversal.packet.step(distance, length * jitter) {
                Step::Filled { extinction, points, places, greatest } => {
                    (extinction, points, places, greatest)
                }
                Step::ClearUntil(end) => {
                    (traversal.resume, traversal.stride) = (end, traversal.strides[0]);
                    return false;
                }
            };
        let (medium, depth) = (traversal.medium, extinction * length);
        let matters = through.x.max(through.y).max(through.z).simd_gt(DEEP);
        let densest = matters.select(greatest, Floats::splat(depth.simd, 0.0)).reduce_max()
            * medium.extinction_ratio.max_element();
        let mut longest = traversal.strides[1] * if matters.any_true() { 1.0 } else { 2.0 };
        longest *= (f64::from(THIN_STEP / densest) / longest).clamp(1.0, traversal.thin_factor);
        traversal.stride =
            (THICKEST_STEP / f64::from(densest)).max(traversal.strides[0]).min(longest);
        slab.extinction = slab.extinction.plus_splat(medium.extinction_ratio, depth);
        let albedos = medium.albedos(&places, extinction);
        let colour = match albedos {
            Some(albedos) => albedos.times(Triples::splat(depth.simd, medium.extinction_ratio)),
            None => Triples::splat(depth.simd, medium.extinction_ratio * medium.albedo),
        };
        slab.scattering = slab.scattering.plus(colour, depth);
        if let Some(sources) = medium.sources(&places, &albedos) {
            // See `filter_firelight`.
            let sources = if self.shadows.grey {
                sources
            } else {
                sources.multiplied(&Gamut::REC_2020.from_rec709)
            };
            let extinction_ratio = Triples::splat(depth.simd, medium.extinction_ratio);
            slab.emitted = slab.emitted.plus(sources.times(extinction_ratio), depth);
        }

        let Some(own_map) = self.shadows.maps.get(traversal.index) else { return true };
        let sun = match slab.sun {
            Some(sun) => sun,
            None => {
                let mut shade = Triples::splat(depth.simd, Rgb::ZERO);
                for (map, to_map) in self.shadows.maps.iter().zip(&traversal.to_maps) {
                    shade = shade
                        .plus_splat(map.extinction_ratio, map.depth(points.transformed(to_map)));
                }
                lanes::attenuations(shade, self.shadows.grey)
            }
        };
        // A ray that has missed this medium's box has no place in it.
        slab.sun = length.simd_eq(stride).all_true().then_some(sun);
        if sun.x.max(sun.y).max(sun.z).simd_lt(OPAQUE).all_true() {
            return true;
        }
        let mut lit = depth * traversal.phase;
        if !self.scene.surfaces.is_empty() {
            // The shadows of surfaces stay where they are while smoke moves through them.
            let points = match traversal.unwarped {
                Some([origin, direction]) => origin
                    .plus(direction, length * jitter + (distance - traversal.packet.start) as f32),
                None => points.transformed(&traversal.to_maps[traversal.index]),
            };
            lit *= own_map.unblocked(points);
        }
        slab.sunlit = slab.sunlit.plus(sun.times(colour), lit);
        true
    }
}

/// Skips to the next step that any medium needs, and returns its length.
#[inline(always)]
fn next_step<S: Simd>(traversals: &[Traversal<S>], distance: &mut f64) -> Option<f64> {
    let next = traversals.iter().min_by(|a, b| a.resume.total_cmp(&b.resume))?;
    if next.resume == f64::INFINITY {
        return None;
    }
    if next.resume > *distance + next.stride {
        // Whole strides, so that a pixel's samples stay evenly spread over each step.
        *distance += ((next.resume - *distance) / next.stride).floor() * next.stride;
    }
    let due = traversals.iter().filter(|traversal| traversal.resume <= *distance + next.stride);
    let stride = due.fold(next.stride, |stride, traversal| stride.min(traversal.stride));
    // Far from the camera, a shorter step would be lost to rounding.
    Some(stride.max(*distance * 1e-14))
}

/// Zero in place of a transmittance so small that products with it would be slow subnormals.
#[inline(always)]
fn floored<S: Simd>(through: Floats<S>) -> Floats<S> {
    through.simd_lt(1e-12).select(Floats::splat(through.simd, 0.0), through)
}

/// Sums the steps' weights by layer, so that the cache is read once a layer and not once a step.
struct Indirect<S: Simd> {
    layer: u32,
    /// For this layer and the next.
    weights: [Triples<S>; 2],
    /// All of it, and then that of each group.
    light: Vec<Triples<S>>,
}

impl<S: Simd> Indirect<S> {
    #[inline(always)]
    fn add(&mut self, packet: &CameraPacket, (layer, along): (u32, f32), weight: Triples<S>) {
        if layer != self.layer {
            self.move_to(packet, layer);
        }
        let along = Floats::splat(weight.x.simd, along);
        self.weights[0] = self.weights[0].plus(weight, -along + 1.0);
        self.weights[1] = self.weights[1].plus(weight, along);
    }

    #[inline(always)]
    fn move_to(&mut self, packet: &CameraPacket, layer: u32) {
        let zeros = Triples::splat(self.weights[0].x.simd, Rgb::ZERO);
        for _ in 0..layer.wrapping_sub(self.layer).min(2) {
            for (sum, nodes) in
                self.light.iter_mut().zip(packet.light.nodes(Layer::Depth(self.layer)))
            {
                let mut light = zeros;
                for (corner, &(node, _)) in packet.corners[0].iter().enumerate() {
                    let shares = packet.corners.map(|corners| corners[corner].1);
                    light = light.plus_splat(nodes[node], Floats::load_array(zeros.x.simd, shares));
                }
                *sum = sum.add(light.times(self.weights[0]));
            }
            self.weights = [self.weights[1], zeros];
            self.layer = self.layer.wrapping_add(1);
        }
        self.layer = layer;
    }
}
