//! Marches sixteen rays through all the media at once, and keeps every step.

use fearless_simd::prelude::*;
use glam::{Vec3A, Vec4};

use super::{Medium, Packet, Step};
use crate::geom::Span;
use crate::optics::{Gamut, Rgb};
use crate::render::lanes::{self, Floats, LANES, Triples};
use crate::render::ray::Ray;
use crate::simd::wide;

/// Marching ends when every ray's transmittance is below this.
const OPAQUE: f32 = 1e-5;
/// Steps shorten from a voxel, down to a quarter, to keep their optical depth below this.
const THICKEST_STEP: f32 = 0.5;
/// Once every ray's transmittance is below this, steps are two voxels.
const BURIED: f32 = 0.02;

/// One medium's part of one step, as it is seen through all that lies before it.
pub struct Slab {
    pub medium: usize,
    /// In metres along the rays.
    pub span: Span,
    /// The share of each ray that it hides, averaged over the channels.
    pub opacity: [f32; LANES],
    /// The means over the rays: of what multiplies the radiance that white smoke would scatter here,
    /// and of its glow.
    pub scattered: Rgb,
    pub emitted: Rgb,
    /// The x, y and z of where each ray's smoke lies at rest, in the bricks' coordinates.
    rest_points: [[f32; LANES]; 3],
}

impl Slab {
    #[inline(always)]
    pub fn mean_opacity(&self) -> f32 {
        mean(self.opacity)
    }

    #[inline]
    pub fn rest_point(&self, lane: usize) -> Vec3A {
        self.rest_points.map(|axis| axis[lane]).into()
    }
}

/// A packet's way through one medium.
struct Crossing<'a, S: Simd> {
    index: usize,
    medium: &'a Medium,
    packet: Packet<'a, S>,
    /// In metres along the rays: a voxel, and the next step.
    voxel: f64,
    stride: f64,
    /// The medium needs no look before this distance.
    resume: f64,
    /// What it has in the step at hand.
    found: Option<Found<S>>,
}

#[derive(Clone, Copy)]
struct Found<S: Simd> {
    /// In each channel.
    depth: Triples<S>,
    /// Emission over extinction.
    sources: Option<Triples<S>>,
    /// If they vary.
    albedos: Option<Triples<S>>,
    points: Triples<S>,
}

/// Appends the slabs along each ray up to its limit, front to back, and returns the transmittance to
/// there. `jitter` is where in each step a ray looks, from 0 to 1.
pub fn slabs(
    media: &[Medium],
    segments: &[(Ray, f64); LANES],
    jitter: &[f32; LANES],
    slabs: &mut Vec<Slab>,
) -> [Rgb; LANES] {
    wide!(simd => march(simd, media, segments, jitter, slabs))
}

/// Along each ray up to its limit, the mean albedo of the smoke, by the share that each part hides.
pub fn seen_albedos(media: &[Medium], segments: &[(Ray, f64)]) -> Vec<Rgb> {
    let (mut albedos, mut found) = (Vec::new(), Vec::new());
    for segments in segments.chunks(LANES) {
        found.clear();
        let packet = std::array::from_fn(|lane| segments[lane.min(segments.len() - 1)]);
        slabs(media, &packet, &[0.5; LANES], &mut found);
        albedos.extend((0..segments.len()).map(|lane| {
            let (mut sum, mut total) = (Rgb::ZERO, 0.0);
            for slab in found.iter().filter(|slab| slab.opacity[lane] > 0.0) {
                sum += media[slab.medium].albedo_at(slab.rest_point(lane)) * slab.opacity[lane];
                total += slab.opacity[lane];
            }
            sum / f32::max(total, f32::MIN_POSITIVE)
        }));
    }
    albedos
}

#[inline(always)]
fn march<S: Simd>(
    simd: S,
    media: &[Medium],
    segments: &[(Ray, f64); LANES],
    jitter: &[f32; LANES],
    slabs: &mut Vec<Slab>,
) -> [Rgb; LANES] {
    let mut crossings = Vec::new();
    for (index, medium) in media.iter().enumerate() {
        crossings.extend(Crossing::new(simd, index, medium, segments));
    }
    let (jitter, is_grey) = (Floats::load_array(simd, *jitter), media.iter().all(Medium::is_grey));
    let (mut through, mut distance) = (Triples::splat(simd, Rgb::ONE), 0.0);
    while let Some(stride) = next_step(&crossings, &mut distance) {
        let clearest = through.x.max(through.y).max(through.z).reduce_max();
        if clearest < OPAQUE {
            break;
        }
        let mut depth = Triples::splat(simd, Rgb::ZERO);
        for crossing in &mut crossings {
            crossing.found = crossing.look(distance, stride, jitter, clearest < BURIED);
            if let Some(found) = &crossing.found {
                depth = depth.add(found.depth);
            }
        }
        let passing = lanes::attenuations(depth, is_grey);
        let seen = through.times(lanes::mean_transmittances(depth, passing));
        for crossing in &crossings {
            if let Some(found) = crossing.found {
                let slab = crossing.slab([distance, distance + stride], found, seen);
                slabs.extend((slab.mean_opacity() > 0.0).then_some(slab));
            }
        }
        // The floor keeps products clear of slow subnormals.
        through = through.times(passing).clamp(1e-12, Rgb::ONE);
        distance += stride;
    }
    through.to_array()
}

/// Skips to the next step that any medium needs, and returns its length.
#[inline(always)]
fn next_step<S: Simd>(crossings: &[Crossing<S>], distance: &mut f64) -> Option<f64> {
    let next = crossings.iter().min_by(|a, b| a.resume.total_cmp(&b.resume))?;
    *distance = Some(next.resume.max(*distance)).filter(|start| start.is_finite())?;
    let due = crossings.iter().filter(|crossing| crossing.resume <= *distance + next.stride);
    // Far from the camera, a shorter step would be lost to rounding.
    Some(
        due.fold(next.stride, |stride, crossing| stride.min(crossing.stride))
            .max(*distance * 1e-14),
    )
}

impl<'a, S: Simd> Crossing<'a, S> {
    #[inline(always)]
    fn new(
        simd: S,
        index: usize,
        medium: &'a Medium,
        segments: &[(Ray, f64); LANES],
    ) -> Option<Self> {
        let chords = segments.map(|(ray, limit)| medium.chord(&ray, limit));
        let packet = Packet::new(simd, medium, &chords)?;
        let speeds = chords.iter().flatten().map(|chord| chord.direction.length_squared());
        let voxel = medium.feature_size / speeds.fold(0.0, f64::max).sqrt();
        let stride = stride_for(medium, voxel, medium.bricks.greatest);
        Some(Self { index, medium, voxel, stride, resume: packet.start, packet, found: None })
    }

    /// At a step, which also sets the length of the next.
    #[inline(always)]
    fn look(
        &mut self,
        distance: f64,
        stride: f64,
        jitter: Floats<S>,
        is_buried: bool,
    ) -> Option<Found<S>> {
        if self.resume >= distance + stride {
            return None;
        }
        let (medium, length) = (self.medium, self.packet.clipped(distance, stride as f32));
        match self.packet.step(distance, length * jitter) {
            Step::ClearUntil(end) => {
                (self.resume, self.stride) =
                    (end, stride_for(medium, self.voxel, medium.bricks.greatest));
                None
            }
            Step::Filled { extinction, points, places, greatest } => {
                self.stride = match is_buried {
                    true => 2.0 * self.voxel,
                    false => stride_for(medium, self.voxel, greatest.reduce_max()),
                };
                let zeros = Triples::splat(length.simd, Rgb::ZERO);
                let depth = zeros.plus_splat(medium.extinction_ratio, extinction * length);
                let albedos = medium.albedos(&places, extinction);
                let sources = medium.sources(&places, &albedos);
                // Glow changes by stops from one voxel to the next.
                if sources.is_some() && !is_buried {
                    self.stride = self.stride.min(self.voxel / 2.0);
                }
                Some(Found { depth, sources, albedos, points })
            }
        }
    }

    /// `seen` is the mean transmittance into the step.
    #[inline(always)]
    fn slab(&self, span: Span, found: Found<S>, seen: Triples<S>) -> Slab {
        let (hidden, Triples { x, y, z }) = (seen.times(found.depth), found.points);
        // See `filter_firelight`.
        let emitted = match found.sources {
            Some(sources) => means(sources.multiplied(&Gamut::REC_2020.from_rec709).times(hidden)),
            None => Rgb::ZERO,
        };
        Slab {
            medium: self.index,
            span,
            opacity: ((hidden.x + hidden.y + hidden.z) * (1.0 / 3.0)).to_array(),
            scattered: match found.albedos {
                Some(albedos) => means(hidden.times(albedos)),
                None => means(hidden) * self.medium.albedo,
            },
            emitted: Gamut::REC_2020.to_rec709 * emitted,
            rest_points: [x.to_array(), y.to_array(), z.to_array()],
        }
    }
}

/// In metres, where the extinction at 550 nm is at most `greatest`.
#[inline(always)]
fn stride_for(medium: &Medium, voxel: f64, greatest: f32) -> f64 {
    let thin = THICKEST_STEP / (greatest * medium.extinction_ratio.max_element());
    f64::from(thin).max(voxel / 4.0).min(voxel)
}

/// In one order of adding, at any SIMD width.
#[inline(always)]
fn mean(values: [f32; LANES]) -> f32 {
    let [a, b, c, d] = [0, 4, 8, 12].map(|first| Vec4::from_slice(&values[first..]));
    ((a + b) + (c + d)).element_sum() / LANES as f32
}

#[inline(always)]
fn means<S: Simd>(Triples { x, y, z }: Triples<S>) -> Rgb {
    Rgb::new(mean(x.to_array()), mean(y.to_array()), mean(z.to_array()))
}
