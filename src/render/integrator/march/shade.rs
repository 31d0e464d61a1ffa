//! The pixels of a tile, one cache cell of sixteen rays at a time.

use glam::{DVec3, UVec2, Vec2, Vec3A, Vec4};

use super::irradiance_cache as cache;
use super::irradiance_cache::{CELL, Corners, Layer, TileLight};
use super::smoke::{Beam, Veil};
use super::vpl::Receiver;
use super::{MARGIN, March};
use crate::math::greatest_common_divisor;
use crate::optics::{D_LINE, Rgb, mean};
use crate::render::dither::dither;
use crate::render::film::TILE;
use crate::render::film::pixel::{Pixel, Seen};
use crate::render::lanes::LANES;
use crate::render::light::sky::Sun;
use crate::render::scene::camera::{CENTRE, CameraSample};
use crate::render::scene::point::SurfacePoint;

const DIRECTIONS_TO_SUN: u32 = 1024;

/// A blurred cell takes more rays if a pixel's first ones differ by more than this share.
const BLUR_CONTRAST: f32 = 0.15;
/// A shadow of firelight that takes less than this share of a surface's light is sampled only once.
const FAINT_SHADOW: f32 = 0.02;

/// The pixels of one cell, row by row.
#[derive(Clone, Default)]
pub struct Shaded {
    pub pixels: [Pixel; LANES],
    /// The part of each that came from the cache.
    pub indirect: [Rgb; LANES],
}

/// What a cell's rays came upon.
#[derive(Default)]
struct Found {
    /// Gloss or an emitter.
    shiny: bool,
    /// In pixels: the widest blur where rays of one pixel differ.
    blur: f32,
}

/// Sixteen pixels, and the cached light around them.
struct Cell<'a> {
    pixels: [UVec2; LANES],
    corners: [Corners; LANES],
    /// See [`dither`].
    shifts: [f32; LANES],
    light: &'a TileLight,
}

/// Where the rays of a beam end.
type Points<'a> = [Option<SurfacePoint<'a>>; LANES];

/// Where a lane's pixel is in its cell.
#[inline(always)]
pub fn offset_of(lane: usize) -> UVec2 {
    UVec2::new(lane as u32 % CELL, lane as u32 / CELL)
}

pub fn directions_to(sun: &Sun) -> Vec<Vec3A> {
    let points = (0..DIRECTIONS_TO_SUN).map(|index| sobol_burley::sample_4d(index, 0, 0));
    points.map(|[u, turn, ..]| sun.disc.sample([u, turn])).collect()
}

impl March<'_> {
    /// The tile's cells that are in the image.
    pub(super) fn shade(&self, tile: UVec2, light: &TileLight) -> Vec<Shaded> {
        let cells = self.film.squares(tile, CELL).map(|corner| {
            if !self.film.wants(tile, MARGIN) {
                return Shaded::default();
            }
            let pixels = std::array::from_fn(|lane| corner + offset_of(lane));
            let corners = pixels.map(|pixel| cache::corners((pixel % TILE).as_vec2() + 0.5));
            let cell = Cell { pixels, corners, shifts: pixels.map(dither), light };
            let shared = self.shared_veil(&cell);
            let (mut shaded, found) = self.shade_cell(&cell, shared.as_ref(), self.budget.rays());
            let wanted = self.budget.blurred_rays(found.blur);
            if wanted > self.budget.rays() {
                shaded = self.shade_cell(&cell, shared.as_ref(), wanted.next_power_of_two()).0;
            }
            self.add_detail(corner, found.shiny, &mut shaded);
            shaded
        });
        cells.collect()
    }

    /// One of a cell's `samples` beams, as yet with no hits.
    fn beam<'a>(&self, cell: &'a Cell, sample: u32, samples: u32) -> Beam<'a> {
        let (scene, square) = (self.scene, pattern(sample, samples));
        let rays = std::array::from_fn(|lane| {
            let exposure = if scene.is_blurred {
                exposure(sample, samples, cell.shifts[lane])
            } else {
                CENTRE
            };
            scene.ray(self.film.filtered(cell.pixels[lane], square), exposure)
        });
        let jitter = cell.shifts.map(|shift| (sample as f32 + shift) * (1.0 / samples as f32));
        Beam { rays, hits: [None; LANES], jitter, corners: &cell.corners, light: cell.light }
    }

    /// Smoke whose voxels are as wide as pixels needs fewer rays than the edges behind it. This is
    /// the mean of those few.
    fn shared_veil(&self, cell: &Cell) -> Option<Veil> {
        let (scene, mut wanted) = (self.scene, self.budget.marched_rays() as f32);
        if scene.media.is_empty() || self.budget.marched_rays() == self.budget.rays() {
            return None;
        }
        let middle = scene.ray(cell.pixels[0].as_vec2() + CELL as f32 / 2.0, CENTRE);
        for medium in &scene.media {
            // Blurred rays may meet a volume that the middle one misses.
            let chord = medium.chord(&middle, f64::INFINITY);
            for point in chord
                .map_or_else(|| [medium.ball().0; 2], |chord| chord.span.map(|end| middle.at(end)))
            {
                let view = scene.camera.project(point, 0.0)?;
                let voxels = 1.0 / (view.pixels_per_metre * medium.voxel as f32);
                wanted = wanted.max(voxels * voxels).max(scene.streak(point, medium.travel) / 2.0);
            }
        }
        let count = (wanted.ceil() as u32).min(self.budget.rays()).next_power_of_two();
        (count < self.budget.rays()).then(|| {
            let mut mean = self.veil(&self.beam(cell, 0, count));
            for sample in 1..count {
                mean.blend(&self.veil(&self.beam(cell, sample, count)), 1.0 / (sample + 1) as f32);
            }
            mean
        })
    }

    fn shade_cell(&self, cell: &Cell, shared: Option<&Veil>, samples: u32) -> (Shaded, Found) {
        let (scene, shifts) = (self.scene, &cell.shifts);
        let share = 1.0 / samples as f32;
        let (mut shaded, mut found) = (Shaded::default(), Found::default());
        let (mut firelight, mut in_shadow, mut firsts) = ([None; LANES], false, [None; LANES]);
        for sample in 0..samples {
            // The extra rays of a blurred cell are for its edges, and share their firelight.
            if sample.is_multiple_of(self.budget.rays_per_firelight(samples))
                && std::mem::take(&mut in_shadow)
            {
                firelight = [None; LANES];
            }
            let mut beam = self.beam(cell, sample, samples);
            beam.hits.copy_from_slice(&scene.surfaces.hits(&beam.rays));
            let (rays, hits) = (&beam.rays, &beam.hits);
            let veil =
                shared.and_then(|veil| veil.before(hits)).unwrap_or_else(|| self.veil(&beam));
            let is_hidden = veil.transmittance == [Rgb::ZERO; LANES];
            let points: Points = std::array::from_fn(|lane| {
                let hit = hits[lane].filter(|_| !is_hidden);
                hit.map(|hit| scene.surfaces.point(&rays[lane], hit, D_LINE))
            });
            found.shiny |= (points.iter().flatten())
                .any(|point| point.bsdf.gloss.is_some() || point.finish.emission != Rgb::ZERO);
            let mut behind = if is_hidden {
                [[Rgb::ZERO; 2]; LANES]
            } else {
                self.backdrop(&beam, &points, sample, shifts)
            };
            in_shadow |= self.add_firelight(&beam, &points, &mut firelight, &mut behind);
            for (lane, [mut direct, mut indirect]) in behind.into_iter().enumerate() {
                let air =
                    hits[lane].and_then(|hit| scene.sky.veil(rays[lane].direction, hit.distance));
                if let Some([through, added]) = air {
                    (direct, indirect) = (direct * through + added, indirect * through);
                }
                let (through, pixel) = (veil.transmittance[lane], &mut shaded.pixels[lane]);
                let seen =
                    points[lane].map_or(Seen::Behind, |at| Seen::of_surface(at.finish.matte));
                let backdrop = through * (direct + indirect);
                pixel[seen] += backdrop.extend(mean(through));
                pixel[Seen::Emission] += veil.emitted[lane].extend(0.0);
                pixel[Seen::Scatter] +=
                    (veil.direct[lane] + veil.indirect[lane]).extend(1.0 - mean(through));
                shaded.indirect[lane] += (veil.indirect[lane] + through * indirect) * share;
                if scene.is_blurred && samples == self.budget.rays() {
                    let (level, first) = (mean(direct + indirect), &mut firsts[lane]);
                    let (first, ray, hit) = *first.get_or_insert((level, rays[lane], hits[lane]));
                    if mean(through) * (level - first).abs() > BLUR_CONTRAST * level.max(first) {
                        let blur =
                            scene.blur_at(&rays[lane], hits[lane]).max(scene.blur_at(&ray, hit));
                        found.blur = found.blur.max(blur);
                    }
                }
            }
        }
        shaded.pixels = shaded.pixels.map(|sum| sum * Vec4::splat(share));
        (shaded, found)
    }

    /// The radiance of the surface or sky that each ray ends on: without the cache, and from it.
    fn backdrop(
        &self,
        beam: &Beam,
        points: &Points,
        sample: u32,
        shifts: &[f32; LANES],
    ) -> [[Rgb; 2]; LANES] {
        let sun = self.scene.sun.as_ref().filter(|_| self.scene.bounces > 0);
        let mut radiance = [[Rgb::ZERO; 2]; LANES];
        let mut sunlit = [DVec3::ZERO; LANES];
        let sunlight = sun.map(|sun| self.undimmed_sunlight(sun, beam, points, sample, shifts));
        for (lane, (ray, hit)) in beam.rays.iter().zip(beam.hits).enumerate() {
            let [direct, indirect] = &mut radiance[lane];
            let Some((hit, point)) = hit.zip(points[lane].as_ref()) else {
                *direct = self.scene.backdrop(ray.direction);
                continue;
            };
            let albedo = point.matte(ray).1;
            for (layer, share) in self.face_layers(point.face, ray, hit.distance) {
                *indirect += albedo * beam.light.at(layer, &beam.corners[lane]) * share;
            }
            if let Some(sunlight) = &sunlight {
                *direct = albedo * sunlight[lane];
                sunlit[lane] = point.position;
            }
            if self.wide_sun {
                let through = beam.light.at(Layer::Sunlit(point.face), &beam.corners[lane]);
                *indirect += std::mem::take(direct) * through;
            }
        }
        if !self.wide_sun && beam.hits.iter().any(Option::is_some) {
            let dimming = self.shadows.transmittance(&sunlit).into_iter().zip(beam.hits);
            for ([direct, _], (through, hit)) in radiance.iter_mut().zip(dimming) {
                *direct *= if hit.is_some() { through } else { Rgb::ONE };
            }
        }
        radiance
    }

    /// Adds the vpls' light to the backdrop. It is smooth and dear, so a pixel keeps it in
    /// `known` for as long as its samples meet the same face from the same side. Returns whether a
    /// shadow shows, which needs more samples.
    fn add_firelight(
        &self,
        beam: &Beam,
        points: &Points,
        known: &mut [Option<(u32, Vec3A, Rgb)>; LANES],
        backdrop: &mut [[Rgb; 2]; LANES],
    ) -> bool {
        let (Some(vpls), surfaces) = (&self.vpls, &self.scene.surfaces) else { return false };
        let (mut lanes, mut receivers) = (Vec::new(), Vec::new());
        for (lane, known) in known.iter().enumerate() {
            let (Some(point), ray) = (&points[lane], &beam.rays[lane]) else { continue };
            let (albedo, [direct, indirect]) = (point.matte(ray).1, &mut backdrop[lane]);
            match *known {
                Some((face, normal, light))
                    if face == point.face && normal.dot(point.normal) > 0.99 =>
                {
                    *direct += albedo * light;
                }
                _ => {
                    let dither = (beam.jitter[lane] * (self.budget.rays() + 1) as f32).fract();
                    let other = mean(*direct + *indirect) / mean(albedo).max(f32::MIN_POSITIVE);
                    lanes.push((lane, albedo));
                    receivers.push(Receiver { point, ray, dither, other });
                }
            }
        }
        let mut in_shadow = false;
        let lights = vpls.light(surfaces, &receivers, self.budget.vpl_rays());
        for (((lane, albedo), Receiver { point, .. }), [light, hidden]) in
            lanes.into_iter().zip(receivers).zip(lights)
        {
            let [direct, indirect] = &mut backdrop[lane];
            known[lane] = Some((point.face, point.normal, light));
            let unshadowed = *direct + *indirect + albedo * (light + hidden);
            in_shadow |= mean(albedo * hidden) > FAINT_SHADOW * mean(unshadowed);
            *direct += albedo * light;
        }
        in_shadow
    }

    /// What each point would reflect of the sun if it were white, in the shadow of other surfaces but
    /// not of smoke.
    fn undimmed_sunlight(
        &self,
        sun: &Sun,
        beam: &Beam,
        points: &Points,
        sample: u32,
        shifts: &[f32; LANES],
    ) -> [Rgb; LANES] {
        let (surfaces, rays) = (&self.scene.surfaces, self.budget.sun_rays(self.wide_sun));
        let run = (rays * self.budget.rays()).next_power_of_two();
        let (mut sights, mut gains) = (Vec::new(), Vec::new());
        for (lane, point) in points.iter().enumerate() {
            let Some(point) = point else { continue };
            let first =
                (shifts[lane] * DIRECTIONS_TO_SUN as f32) as u32 / run * run + sample * rays;
            let scatter = point.matte(&beam.rays[lane]).0;
            for &direction in &self.to_sun[(first % DIRECTIONS_TO_SUN) as usize..][..rays as usize]
            {
                let (pdf, ray) = (scatter.pdf(direction), point.shadow_ray(direction));
                if pdf > 0.0 && surfaces.ground_distance(&ray).is_none() {
                    // The rest of a wide sun is found by the paths that fill the cache.
                    let share = if self.wide_sun { sun.share_of_disc_sampling(pdf) } else { 1.0 };
                    sights.push((ray, f64::INFINITY));
                    gains.push((lane, pdf * share));
                }
            }
        }
        let mut lit = [0.0; LANES];
        for ((lane, gain), blocked) in gains.into_iter().zip(surfaces.obstructed(&sights)) {
            lit[lane] += if blocked { 0.0 } else { gain };
        }
        lit.map(|lit| sun.strength * (lit / rays as f32))
    }
}

/// Point `index` of a centred Hammersley set; four make the rotated grid. Every pixel uses the
/// same points, so edges have no noise.
pub fn pattern(index: u32, count: u32) -> Vec2 {
    let rows = count.next_power_of_two();
    let row = (u64::from(index.reverse_bits() ^ 0x5555_5555) * u64::from(rows)) >> 32;
    Vec2::new((index as f32 + 0.5) / count as f32, (row as f32 + 0.5) / rows as f32)
}

/// The lens and the moment for a pixel's ray: a lattice, which the pixel's `shift` slides along.
pub fn exposure(index: u32, count: u32, shift: f32) -> CameraSample {
    // A stride keeps the moments out of step with the points of the pixel. One that shared a factor
    // with the count would skip some of them.
    let mut stride = (count * 3 / 8) | 1;
    while !count.is_power_of_two() && greatest_common_divisor(stride, count) > 1 {
        stride += 2;
    }
    let moment = (u64::from(index) * u64::from(stride) % u64::from(count)) as f32;
    let ring = (index.reverse_bits() as f32 / 4_294_967_296.0 + 5.0 * shift).fract();
    [ring, (0.618_034 * index as f32 + 13.0 * shift).fract(), (moment + shift) / count as f32]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_rays_meets_every_moment_once() {
        for count in 1..100 {
            let moment = |index| (exposure(index, count, 0.5)[2] * count as f32) as u32;
            let mut moments: Vec<u32> = (0..count).map(moment).collect();
            moments.sort_unstable();
            assert!(moments.into_iter().eq(0..count), "{count}");
        }
    }
}
