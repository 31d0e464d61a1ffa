//! Probe paths, which find how bright the smoke is at each depth, and each surface.
//!
//! A method gives only the sum of a pixel's light. A deep frame shares that sum out by these figures,
//! so they may be smooth, and need be right only beside each other. The paths start at points that
//! are spread evenly over what the smoke hides, so thin smoke gets as many as thick.

use std::ops::Range;

use glam::{UVec2, Vec2};

use super::default_samples;
use super::march::irradiance_cache::{
    self as cache, CELL, CellSums, Corners, Layer, TileLight, TileSums,
};
use super::path::PathTracer;
use super::photon::{MOST_PHOTONS, Maps, PhotonPaths, Round, Scope, Sources};
use crate::error::Result;
use crate::optics::Rgb;
use crate::render::film::visibility::{self, RayEnd};
use crate::render::film::{Film, TILE};
use crate::render::lanes::LANES;
use crate::render::medium::{self, Collision, Slab, TrackedRay};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::{Scene, things};
use crate::render::transport::{
    FirstVertex, Integrator, Path, RaySegment, Sample, Term, Wavefront, WavefrontState,
};
use crate::scene::render::{Method, Render};

/// A round is one ray for each pixel, with so many probes in its smoke and one on its surface. A method's
/// default `samples` get one round, and more get more, up to the most.
const POINTS: u32 = 4;
const MOST_ROUNDS: u32 = 8;
/// For each round, the paths from one surface of a pixel that shows an edge.
const EDGE_PATHS: usize = 8;
/// The light is no coarser for having fewer pixels. So a small image is probed as if it had so many
/// along its longer side, or at most so many times its own.
const MAGNIFIED: [u32; 2] = [384, 4];
/// Layers in depth are a voxel apart, unless a medium would have more than these.
const MOST_LAYERS: f64 = 128.0;
/// The photons' radii, over those of the first round of `photon`.
const PHOTON_BLUR: f64 = 2.0;
/// Sets the probes' random numbers apart from those of the picture.
const SALT: u64 = 0x6465_6570;

pub struct Probes<'a> {
    scene: &'a Scene,
    /// The frame's own, magnified.
    film: Film<'a>,
    magnification: u32,
    rounds: u32,
    photons: Option<&'a Maps<'a>>,
    /// Metres between the cache's layers in depth.
    spacing: f64,
    sums: Vec<TileSums>,
}

/// What the probes found around one tile of the frame.
pub struct TileRadiance<'a> {
    probes: &'a Probes<'a>,
    /// Of the magnified tiles that it covers, row by row.
    lights: Vec<TileLight>,
}

/// The same at one pixel.
pub struct PixelRadiance<'a> {
    probes: &'a Probes<'a>,
    pixel: UVec2,
    light: &'a TileLight,
    corners: Corners,
    /// The layer that was last read, with its light and that of the next.
    recent: Option<(u32, [Rgb; 2])>,
}

/// Makes one pass over the film, which takes this `share` of its progress, and hands its result to `work`.
pub fn with_probes<T>(
    scene: &Scene,
    film: &Film,
    settings: &Render,
    share: Range<f32>,
    work: impl FnOnce(&Probes) -> Result<T>,
) -> Result<T> {
    let magnification = (MAGNIFIED[0] / film.size.max_element()).clamp(1, MAGNIFIED[1]);
    let (film, usual) = (film.magnified(magnification), default_samples(settings.method));
    let rounds = (settings.samples.map_or(usual, |it| it.0) / usual).clamp(1, MOST_ROUNDS);
    // Light through glass is in the picture only if photons brought it.
    let has_caustics =
        settings.method != Method::Path && Sources::new(scene, Scope::DirectCaustics).is_some();
    let sources = has_caustics.then(|| Sources::new(scene, Scope::All)).flatten();
    let round = Round { number: 0, photons: MOST_PHOTONS / 4, blur: PHOTON_BLUR };
    let photons = sources.as_ref().map(|sources| Maps::new(scene, sources, round));
    let spacings =
        scene.media.iter().map(|medium| (2.0 * medium.ball().1 / MOST_LAYERS).max(medium.voxel));
    let (photons, spacing) = (photons.as_ref(), spacings.fold(f64::MIN_POSITIVE, f64::max));
    let probes = Probes { scene, film, magnification, rounds, photons, spacing, sums: Vec::new() };
    let sums = film.resumable_pass(0, share, |tile| probes.gather(tile))?;
    work(&Probes { sums, ..probes })
}

impl Probes<'_> {
    pub fn around(&self, tile: UVec2) -> TileRadiance<'_> {
        let side = self.magnification;
        let covered = (0..side * side).map(|at| tile * side + UVec2::new(at % side, at / side));
        let light = |tile| TileLight::new(&self.sums, &self.film, tile, self.scene.is_fiery, 1.0);
        TileRadiance { probes: self, lights: covered.map(light).collect() }
    }

    fn wavefront(&self) -> Wavefront<'_, ProbePaths<'_>> {
        Wavefront::new(self.scene, ProbePaths { photons: self.photons, spacing: self.spacing })
    }

    fn gather(&self, tile: UVec2) -> TileSums {
        let mut sums = TileSums::default();
        if !self.film.wants(tile, 1) {
            return sums;
        }
        let mut wavefront = self.wavefront();
        let (mut slabs, mut probes) = (Vec::new(), Vec::new());
        for corner in self.film.squares(tile, CELL) {
            probes.clear();
            (0..self.rounds).for_each(|round| self.place(corner, round, &mut slabs, &mut probes));
            wavefront.trace_from(probes.iter().map(|probe| (probe.sampler.clone(), probe.vertex)));
            let mut cell = CellSums::default();
            for (Probe { vertex, point, .. }, sample) in probes.iter().zip(&wavefront.wave.samples)
            {
                let reflected = reflected(sample);
                if let Some(hit) = &vertex.hit {
                    let thing = things::number(&self.scene.surfaces, hit) as u32;
                    cell.add(Layer::Face(thing), 1.0, *point, &[Rgb::ONE, reflected]);
                    continue;
                }
                // A medium says nothing of the light in a channel that it does not scatter.
                let counts = Rgb::select(sample.albedo.cmpgt(Rgb::ZERO), Rgb::ONE, Rgb::ZERO);
                let scattered = reflected + sample.term(Term::InScattered);
                let values = [counts, scattered / sample.albedo.max(Rgb::splat(f32::MIN_POSITIVE))];
                let (layer, along) = cache::layer_at(vertex.distance, self.spacing);
                cell.add(Layer::Depth(layer), 1.0 - along, *point, &values);
                cell.add(Layer::Depth(layer + 1), along, *point, &values);
            }
            sums.add(corner % TILE, &cell, f64::from(self.rounds * POINTS) * LANES as f64);
        }
        sums
    }

    /// Adds one round of the cell at `corner` to the `probes`.
    fn place(&self, corner: UVec2, round: u32, slabs: &mut Vec<Slab>, probes: &mut Vec<Probe>) {
        let scene = self.scene;
        let keys: [u64; LANES] =
            std::array::from_fn(|lane| scene.key(corner + cache::offset_of(lane)) ^ SALT);
        let numbers = keys.map(|key| Sampler::new(key, round).camera());
        let points: [Vec2; LANES] = std::array::from_fn(|lane| {
            cache::offset_of(lane).as_vec2() + Vec2::from_slice(&numbers[lane])
        });
        let rays: [Ray; LANES] = std::array::from_fn(|lane| {
            scene.ray(
                (corner.as_vec2() + points[lane]) / self.magnification as f32,
                Sampler::new(keys[lane], round).camera_sample(),
            )
        });
        let hits = scene.surfaces.hits(&rays);
        let segments = visibility::segments(&rays, &hits);
        let jitter = numbers.map(|numbers| numbers[2]);
        slabs.clear();
        medium::slabs(&scene.media, &segments, &jitter, slabs);
        for (lane, (ray, limit)) in segments.into_iter().enumerate() {
            let mut add = |sampler, distance, collision, hit| {
                let vertex = FirstVertex { ray, distance, collision, hit };
                probes.push(Probe { sampler, vertex, point: points[lane] / CELL as f32 });
            };
            if hits[lane].is_some() {
                add(Sampler::new(keys[lane], round), limit, None, hits[lane]);
            }
            let total: f32 = slabs.iter().map(|slab| slab.opacity[lane]).sum();
            let (mut passed, mut placed) = (0.0, 0);
            for slab in slabs.iter() {
                passed += slab.opacity[lane];
                while placed < POINTS
                    && passed * POINTS as f32 > (placed as f32 + numbers[lane][3]) * total
                {
                    let [front, back] = slab.span;
                    let distance = front + (back.min(limit) - front) * f64::from(jitter[lane]);
                    let collision = Collision { medium: slab.medium, point: slab.rest_point(lane) };
                    add(
                        Sampler::new(!keys[lane], round * POINTS + placed),
                        distance,
                        Some(collision),
                        None,
                    );
                    placed += 1;
                }
            }
        }
    }
}

impl TileRadiance<'_> {
    pub fn at(&self, pixel: UVec2) -> PixelRadiance<'_> {
        let side = self.probes.magnification;
        let middle = ((pixel % TILE).as_vec2() + 0.5) * side as f32;
        let tile = middle.as_uvec2() / TILE;
        let (light, corners) = (
            &self.lights[(tile.y * side + tile.x) as usize],
            cache::corners(middle - (tile * TILE).as_vec2()),
        );
        PixelRadiance { probes: self.probes, pixel, light, corners, recent: None }
    }
}

impl PixelRadiance<'_> {
    /// What white smoke scatters to the camera, so many metres along the pixel's rays.
    #[inline]
    pub fn of_smoke(&mut self, distance: f64) -> Rgb {
        let (layer, along) = cache::layer_at(distance, self.probes.spacing);
        let [before, after] = match self.recent {
            Some((recent, lights)) if recent == layer => lights,
            _ => [layer, layer + 1].map(|layer| self.read(Layer::Depth(layer))),
        };
        self.recent = Some((layer, [before, after]));
        before.lerp(after, along)
    }

    /// What the thing with this [`things::number`] reflects.
    pub fn of_surface(&self, thing: usize) -> Rgb {
        self.read(Layer::Face(thing as u32))
    }

    /// The same for each of the `surfaces` at an edge, by paths from the ends of its own rays: the rim
    /// of a thing may be far darker than the rest of it.
    pub fn at_edge(&self, surfaces: &[Vec<&RayEnd>]) -> Vec<Rgb> {
        let Probes { scene, rounds, .. } = *self.probes;
        let stride = |ends: &[&RayEnd]| ends.len().div_ceil(EDGE_PATHS * rounds as usize);
        let chosen = surfaces.iter().flat_map(|ends| ends.iter().step_by(stride(ends)));
        let (key, mut wavefront) = (scene.key(self.pixel) ^ SALT, self.probes.wavefront());
        wavefront.trace_from((0..).zip(chosen).filter_map(
            |(number, &&RayEnd { ray, hit, .. })| {
                let vertex = FirstVertex { ray, distance: hit?.distance, collision: None, hit };
                Some((Sampler::new(key, number), vertex))
            },
        ));
        let mut lights = wavefront.wave.samples.iter().map(reflected);
        let mean = |ends: &Vec<&RayEnd>| {
            let count = ends.len().div_ceil(stride(ends));
            lights.by_ref().take(count).sum::<Rgb>() / count as f32
        };
        surfaces.iter().map(mean).collect()
    }

    fn read(&self, layer: Layer) -> Rgb {
        cache::interpolate(&self.light.nodes(layer)[0], &self.corners)
    }
}

fn reflected(sample: &Sample) -> Rgb {
    sample.term(Term::Direct) + sample.term(Term::Indirect)
}

struct Probe {
    sampler: Sampler,
    vertex: FirstVertex,
    /// In its cell's unit square.
    point: Vec2,
}

/// `path`, or `photon` if there are photons.
struct ProbePaths<'a> {
    photons: Option<&'a Maps<'a>>,
    /// A probe in smoke looks photons up along so many metres of its ray.
    spacing: f64,
}

impl<'a> Integrator for ProbePaths<'a> {
    type State = <PhotonPaths<'a> as Integrator>::State;

    fn advance(
        &mut self,
        wave: &mut WavefrontState,
        path: &mut Path,
        state: &mut Self::State,
        segment: RaySegment,
    ) -> bool {
        let Some(photons) = self.photons else {
            return PathTracer.advance(wave, path, &mut (), segment);
        };
        if path.depth == 0 && segment.collision.is_some() {
            // The photons along a stretch, over its optical depth, are the light of a collision there.
            let (TrackedRay { ray, limit, .. }, media) = (*segment.tracked, &wave.scene.media);
            let start = Ray { origin: ray.at(limit - self.spacing / 2.0), ..ray };
            let extinction: f32 =
                media.iter().map(|medium| medium.extinction(ray.at(limit), ray.time)).sum();
            if extinction > 0.0 {
                path.throughput = Rgb::splat(1.0 / (extinction * self.spacing as f32).max(1e-12));
                photons.estimates.add_along(
                    wave,
                    path,
                    &TrackedRay::shadow(start, self.spacing, 0),
                );
            }
            // That keeps `photon` from adding the light along the whole ray.
            (path.throughput, path.is_specular) = (Rgb::ONE, false);
        }
        PhotonPaths { photons: Some(photons) }.advance(wave, path, state, segment)
    }
}
