//! Marches sixteen camera rays through all the media at once.

use fearless_simd::prelude::*;
use glam::Affine3A;

use super::March;
use super::irradiance_cache as cache;
use super::irradiance_cache::{Corners, Layer, TileLight};
use crate::optics::{Rgb, henyey_greenstein};
use crate::render::lanes;
use crate::render::lanes::{Floats, LANES, Triples};
use crate::render::medium::{Medium, Packet, Step, THIN_STEP};
use crate::render::ray::Ray;
use crate::render::scene::surfaces::Hit;
use crate::simd::wide;

/// Marching ends when every ray's transmittance is below this.
const OPAQUE: f32 = 1e-5;
/// Steps shorten from a voxel, down to a quarter, to keep their optical depth below this.
const THICKEST_STEP: f64 = 0.5;
/// But not for rays whose transmittance is already below this. Once all are, steps are two voxels.
/// In an oversampled medium those, and any other [`THIN_STEP`], are twice as long.
const DEEP: f32 = 0.02;

/// One ray for each pixel of a cache cell.
pub struct Beam<'a> {
    pub rays: [Ray; LANES],
    pub hits: [Option<Hit>; LANES],
    /// Where in each step a ray looks, from 0 to 1. Varying it turns bands into faint grain.
    pub jitter: [f32; LANES],
    pub corners: &'a [Corners; LANES],
    pub light: &'a TileLight,
}

/// What the media do to each ray of a beam.
#[derive(Clone)]
pub struct Veil {
    pub emitted: [Rgb; LANES],
    /// The sunlight that they scatter once.
    pub direct: [Rgb; LANES],
    pub indirect: [Rgb; LANES],
    pub transmittance: [Rgb; LANES],
    /// The distances between which any ray met smoke. They are crossed if none did.
    pub span: [f64; 2],
}

impl Veil {
    pub const CLEAR: Self = Self {
        emitted: [Rgb::ZERO; LANES],
        direct: [Rgb::ZERO; LANES],
        indirect: [Rgb::ZERO; LANES],
        transmittance: [Rgb::ONE; LANES],
        span: [f64::INFINITY, 0.0],
    };

    /// Moves a share of the way to another.
    pub fn blend(&mut self, other: &Self, share: f32) {
        let ours =
            [&mut self.emitted, &mut self.direct, &mut self.indirect, &mut self.transmittance];
        let theirs = [&other.emitted, &other.direct, &other.indirect, &other.transmittance];
        for (ours, theirs) in ours.into_iter().flatten().zip(theirs.into_iter().flatten()) {
            *ours += (theirs - *ours) * share;
        }
        self.span = [self.span[0].min(other.span[0]), self.span[1].max(other.span[1])];
    }

    /// For rays that end on these hits, unless one is within the smoke.
    pub fn before(&self, hits: &[Option<Hit>; LANES]) -> Option<Self> {
        let mut veil = self.clone();
        for (lane, hit) in hits.iter().enumerate() {
            let distance = hit.map_or(f64::INFINITY, |hit| hit.distance);
            if distance <= self.span[0] {
                [veil.emitted[lane], veil.direct[lane], veil.indirect[lane]] = [Rgb::ZERO; 3];
                veil.transmittance[lane] = Rgb::ONE;
            } else if distance < self.span[1] {
                return None;
            }
        }
        Some(veil)
    }
}

/// A beam's way through one medium.
struct Crossing<'a, S: Simd> {
    medium: &'a Medium,
    index: usize,
    packet: Packet<'a, S>,
    /// In metres: the next step's length, and the range it has.
    stride: f64,
    strides: [f64; 2],
    /// The medium needs no look before this distance.
    resume: f64,
    /// Toward the camera, of light from the sun.
    phase: Floats<S>,
    /// From the medium's coordinates to each shadow map's.
    to_maps: Vec<Affine3A>,
}

/// Optical depths over one step, summed over the media.
struct Slab<S: Simd> {
    extinction: Triples<S>,
    scattering: Triples<S>,
    /// Scattering times the sun's transmittance and the phase function.
    sunlit: Triples<S>,
    /// The radiance that the step would add if it were clear.
    emitted: Triples<S>,
    /// The sun's transmittance, once a medium has looked it up.
    sun: Option<Triples<S>>,
}

impl March<'_> {
    pub(super) fn veil(&self, beam: &Beam) -> Veil {
        wide!(simd => self.integrate(simd, beam))
    }

    #[inline(always)]
    fn integrate<S: Simd>(&self, simd: S, beam: &Beam) -> Veil {
        let mut crossings = Vec::new();
        for index in 0..self.scene.media.len() {
            crossings.extend(self.crossing(simd, beam, index));
        }
        let zeros = Triples::splat(simd, Rgb::ZERO);
        let jitter = Floats::load_array(simd, beam.jitter);
        let (mut sunlit, mut emitted, mut through) = (zeros, zeros, Triples::splat(simd, Rgb::ONE));
        let mut indirect = Indirect { layer: 0, weights: [zeros; 2], light: zeros };
        let (mut distance, mut span) = (0.0, Veil::CLEAR.span);
        while let Some(stride) = next_step(&crossings, &mut distance) {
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
            for crossing in &mut crossings {
                if crossing.resume < distance + stride {
                    filled |=
                        self.look(crossing, distance, stride as f32, jitter, through, &mut slab);
                }
            }
            if filled {
                span = [span[0].min(distance), distance + stride];
                let passing = lanes::attenuations(slab.extinction, self.shadows.grey);
                let seen = through.times(Triples {
                    x: mean_transmittance(slab.extinction.x, passing.x),
                    y: mean_transmittance(slab.extinction.y, passing.y),
                    z: mean_transmittance(slab.extinction.z, passing.z),
                });
                sunlit = sunlit.add(seen.times(slab.sunlit));
                emitted = emitted.add(seen.times(slab.emitted));
                let layer = cache::layer_at(distance + stride / 2.0, self.layer_spacing);
                indirect.add(beam, layer, seen.times(slab.scattering));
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

        indirect.move_to(beam, indirect.layer.wrapping_add(2));
        let sun = self.scene.sun.as_ref().filter(|_| self.scene.bounces > 0);
        let strength = Triples::splat(simd, sun.map_or(Rgb::ZERO, |sun| sun.strength));
        Veil {
            emitted: emitted.to_array(),
            direct: sunlit.times(strength).to_array(),
            indirect: indirect.light.to_array(),
            transmittance: through.to_array(),
            span,
        }
    }

    #[inline(always)]
    fn crossing<S: Simd>(&self, simd: S, beam: &Beam, index: usize) -> Option<Crossing<'_, S>> {
        let medium = &self.scene.media[index];
        let chords = std::array::from_fn(|lane| {
            let limit = beam.hits[lane].map_or(f64::INFINITY, |hit| hit.distance);
            medium.chord(&beam.rays[lane], limit)
        });
        let packet = Packet::new(simd, &medium.bricks, &chords)?;
        let speeds = chords.iter().flatten().map(|chord| chord.velocity.length_squared());
        let voxel = 1.0 / speeds.fold(0.0, f64::max).sqrt();
        let densest = f64::from(medium.bricks.greatest * medium.tint.max_element());
        let to_sun = self.scene.sun.as_ref().map(|sun| sun.disc.axis).unwrap_or_default();
        let phase =
            beam.rays.map(|ray| henyey_greenstein(medium.anisotropy, ray.direction.dot(to_sun)));
        let shortest = (THICKEST_STEP / densest).max(voxel / 4.0).min(voxel);
        Some(Crossing {
            medium,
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
    fn look<S: Simd>(
        &self,
        crossing: &mut Crossing<S>,
        distance: f64,
        stride: f32,
        jitter: Floats<S>,
        through: Triples<S>,
        slab: &mut Slab<S>,
    ) -> bool {
        let length = crossing.packet.clipped(distance, stride);
        let (extinction, points, places, greatest) =
            match crossing.packet.step(distance, length * jitter) {
                Step::Filled { extinction, points, places, greatest } => {
                    (extinction, points, places, greatest)
                }
                Step::ClearUntil(end) => {
                    (crossing.resume, crossing.stride) = (end, crossing.strides[0]);
                    return false;
                }
            };
        let (medium, depth) = (crossing.medium, extinction * length);
        let matters = through.x.max(through.y).max(through.z).simd_gt(DEEP);
        let densest = matters.select(greatest, Floats::splat(depth.simd, 0.0)).reduce_max()
            * medium.tint.max_element();
        let mut longest = crossing.strides[1] * if matters.any_true() { 1.0 } else { 2.0 };
        if medium.oversampled && densest * (2.0 * longest) as f32 <= THIN_STEP {
            longest *= 2.0;
        }
        crossing.stride =
            (THICKEST_STEP / f64::from(densest)).max(crossing.strides[0]).min(longest);
        slab.extinction = slab.extinction.plus_splat(medium.tint, depth);
        slab.scattering = slab.scattering.plus_splat(medium.tint * medium.albedo, depth);
        if let Some(glow) = &medium.glow
            && let Some(sources) = glow.sources(&places)
        {
            let tint = Triples::splat(depth.simd, medium.tint);
            slab.emitted = slab.emitted.plus(sources.times(tint), depth);
        }

        let Some(own_map) = self.shadows.maps.get(crossing.index) else { return true };
        let sun = match slab.sun {
            Some(sun) => sun,
            None => {
                let mut shade = Triples::splat(depth.simd, Rgb::ZERO);
                for (map, to_map) in self.shadows.maps.iter().zip(&crossing.to_maps) {
                    shade = shade.plus_splat(map.tint, map.depth(points.transformed(to_map)));
                }
                lanes::attenuations(shade, self.shadows.grey)
            }
        };
        // A ray that has missed this medium's box has no place in it.
        slab.sun = length.simd_eq(stride).all_true().then_some(sun);
        if sun.x.max(sun.y).max(sun.z).simd_lt(OPAQUE).all_true() {
            return true;
        }
        let mut lit = depth * crossing.phase;
        if !self.scene.surfaces.is_empty() {
            lit *= own_map.unblocked(points.transformed(&crossing.to_maps[crossing.index]));
        }
        let colour = Triples::splat(depth.simd, medium.tint * medium.albedo);
        slab.sunlit = slab.sunlit.plus(sun.times(colour), lit);
        true
    }
}

/// Skips to the next step that any medium needs, and returns its length.
#[inline(always)]
fn next_step<S: Simd>(crossings: &[Crossing<S>], distance: &mut f64) -> Option<f64> {
    let next = crossings.iter().min_by(|a, b| a.resume.total_cmp(&b.resume))?;
    if next.resume == f64::INFINITY {
        return None;
    }
    if next.resume > *distance + next.stride {
        // Whole strides, so that a pixel's samples stay evenly spread over each step.
        *distance += ((next.resume - *distance) / next.stride).floor() * next.stride;
    }
    let due = crossings.iter().filter(|crossing| crossing.resume <= *distance + next.stride);
    let stride = due.fold(next.stride, |stride, crossing| stride.min(crossing.stride));
    // Far from the camera, a shorter step would be lost to rounding.
    Some(stride.max(*distance * 1e-14))
}

/// (1 - exp(-depth)) / depth, given exp(-depth). A series avoids the cancellation near 0.
#[inline(always)]
fn mean_transmittance<S: Simd>(depth: Floats<S>, passing: Floats<S>) -> Floats<S> {
    let series = (depth * (1.0 / 6.0) - 0.5) * depth + 1.0;
    depth.simd_lt(0.05).select(series, (-passing + 1.0) / depth)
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
    light: Triples<S>,
}

impl<S: Simd> Indirect<S> {
    #[inline(always)]
    fn add(&mut self, beam: &Beam, (layer, along): (u32, f32), weight: Triples<S>) {
        if layer != self.layer {
            self.move_to(beam, layer);
        }
        let along = Floats::splat(weight.x.simd, along);
        self.weights[0] = self.weights[0].plus(weight, -along + 1.0);
        self.weights[1] = self.weights[1].plus(weight, along);
    }

    #[inline(always)]
    fn move_to(&mut self, beam: &Beam, layer: u32) {
        let zeros = Triples::splat(self.light.x.simd, Rgb::ZERO);
        for _ in 0..layer.wrapping_sub(self.layer).min(2) {
            let nodes = beam.light.nodes(Layer::Depth(self.layer));
            let mut light = zeros;
            for (corner, &(node, _)) in beam.corners[0].iter().enumerate() {
                let shares = beam.corners.map(|corners| corners[corner].1);
                light = light.plus_splat(nodes[node], Floats::load_array(zeros.x.simd, shares));
            }
            self.light = self.light.add(light.times(self.weights[0]));
            self.weights = [self.weights[1], zeros];
            self.layer = self.layer.wrapping_add(1);
        }
        self.layer = layer;
    }
}
