//! The pixels of a tile, one cache cell of sixteen rays at a time.

use glam::{UVec2, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::backdrop::{Backdrop, Points};
use super::irradiance_cache::{self as cache, CELL, Corners, TileLight, interpolate, offset_of};
use super::segment::{EMITTED, INDIRECT, SUNLIT, SegmentIntegral, TRANSMITTANCE};
use super::smoke::CameraPacket;
use super::time_slices::TileSlices;
use super::{MARGIN, March};
use crate::optics::{D_LINE, Rgb, mean};
use crate::render::dither::dither;
use crate::render::film::TILE;
use crate::render::film::pixel::{EMISSION, GROUPS, SCATTER, Seen, index_in_tile};
use crate::render::lanes::LANES;
use crate::render::light::Group;
use crate::render::sampler::{CENTRE, camera_lattice, hammersley, unsheared};
use crate::render::scene::surfaces::{Hit, Part};

/// A blurred cell takes more rays if a pixel's first ones differ by more than this share.
const BLUR_CONTRAST: f32 = 0.15;
/// In pixels. The shadow of moving smoke is soft, and takes the rays of a blur no wider than this.
const WIDEST_SHADOW_BLUR: f32 = 10.0;
/// A sky that is blurred over fewer pixels is looked up once a pixel, where shading is coarse.
const STEADY_SKY: f32 = 8.0;
/// Smoke that the lens blurs takes a ray for each pixel across the blur, up to this many times the usual.
const MOST_DEFOCUSED_RAYS: u32 = 4;

/// Row by row, or nothing outside the region.
#[derive(Default, Deserialize, Serialize)]
pub struct ShadedTile {
    /// The channels of each pixel.
    pub pixels: Vec<Vec3>,
    /// The part that came from the cache, of each channel from [`SCATTER`] on.
    pub cached: Vec<Vec3>,
}

/// The same for one cell, with all channels in both.
struct Shaded {
    pixels: Vec<Rgb>,
    cached: Vec<Rgb>,
    /// Whether it shows gloss or an emitter.
    is_shiny: bool,
    /// In pixels: the widest blur where rays of one pixel differ.
    blur: f32,
}

/// Sixteen pixels, and the cached light around them.
pub struct PixelCell<'a> {
    pixels: [UVec2; LANES],
    corners: [Corners; LANES],
    /// See [`dither`].
    shifts: [f32; LANES],
    light: &'a TileLight,
}

impl<'a> PixelCell<'a> {
    pub fn new(corner: UVec2, light: &'a TileLight) -> Self {
        let pixels = std::array::from_fn(|lane| corner + offset_of(lane));
        let corners = pixels.map(|pixel| cache::corners((pixel % TILE).as_vec2() + 0.5));
        Self { pixels, corners, shifts: pixels.map(dither), light }
    }

    fn middle(&self) -> Vec2 {
        self.pixels[0].as_vec2() + CELL as f32 / 2.0
    }
}

impl March<'_> {
    pub(super) fn shade(
        &self,
        tile: UVec2,
        light: impl FnOnce() -> TileLight,
        slices: &[TileSlices],
    ) -> ShadedTile {
        if !self.film.wants(tile, MARGIN) {
            return ShadedTile::default();
        }
        let (light, channels, cached_channels) =
            (light(), self.film.channels, self.film.channels - SCATTER);
        let mut pixels = vec![Vec3::ZERO; self.film.tile_len()];
        let mut cached = vec![Vec3::ZERO; (TILE * TILE) as usize * cached_channels];
        for corner in self.film.squares(tile, CELL) {
            let cell = PixelCell::new(corner, &light);
            let shared = match self.smoke_streak {
                Some(_) => Some(self.reconstruct(slices, corner)),
                None => self.shared_segment(&cell),
            };
            let mut shaded = self.shade_cell(
                &cell,
                shared.as_ref(),
                self.budget.rays(),
                self.may_be_blurred(&cell),
            );
            let ((wanted, is_dense), is_shiny) =
                (self.budget.blurred_rays(shaded.blur), shaded.is_shiny);
            if wanted > self.budget.rays() {
                shaded =
                    self.shade_cell(&cell, shared.as_ref(), wanted.next_power_of_two(), !is_dense);
            }
            self.add_detail(corner, is_shiny || shaded.is_shiny, &mut shaded.pixels);
            for (lane, &pixel) in cell.pixels.iter().enumerate() {
                let (from, to) = (lane * channels, index_in_tile(pixel));
                let copy = |to: &mut [Vec3], from: &[Rgb]| {
                    to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.into())
                };
                copy(&mut pixels[to * channels..][..channels], &shaded.pixels[from..]);
                copy(
                    &mut cached[to * cached_channels..][..cached_channels],
                    &shaded.cached[from + SCATTER..],
                );
            }
        }
        ShadedTile { pixels, cached }
    }

    /// Whether a cell may show more blur than its usual rays cover.
    fn may_be_blurred(&self, cell: &PixelCell) -> bool {
        let scene = self.scene;
        self.surfaces_move
            || (!scene.camera.is_still_pinhole() && {
                let ray = scene.ray(cell.middle(), CENTRE);
                self.budget.blurred_rays(scene.blur_at(&ray, scene.surfaces.hit(&ray))).0
                    > self.budget.rays()
            })
    }

    /// Packet number `sample` of a cell's `samples`, with no end. If it is `dithered`, each pixel has
    /// its own points of the lens and, without a `moment` from 0 to 1, its own times. That turns gaps
    /// between rays into grain, so rays that leave no gaps are not dithered.
    fn packet<'a>(
        &self,
        cell: &'a PixelCell,
        [sample, samples]: [u32; 2],
        dithered: bool,
        moment: Option<f32>,
    ) -> CameraPacket<'a> {
        let (scene, square) =
            (self.scene, if moment.is_some() { unsheared } else { hammersley }(sample, samples));
        let even = if scene.is_blurred { camera_lattice(sample, samples, 0.5) } else { CENTRE };
        let rays = std::array::from_fn(|lane| {
            let [radius, turn, own] = if dithered && scene.is_blurred {
                camera_lattice(sample, samples, cell.shifts[lane])
            } else {
                even
            };
            scene.ray(
                self.film.filtered(cell.pixels[lane], square),
                [radius, turn, moment.unwrap_or(own)],
            )
        });
        let jitter = cell.shifts.map(|shift| (sample as f32 + shift) * (1.0 / samples as f32));
        CameraPacket {
            rays,
            limits: [f64::INFINITY; LANES],
            jitter,
            coarseness: 1.0,
            corners: &cell.corners,
            light: cell.light,
        }
    }

    /// The same for smoke that all of a pixel's rays share. Only the ground ends it.
    pub(super) fn shared_packet<'a>(
        &self,
        cell: &'a PixelCell,
        sample: u32,
        samples: u32,
        moment: Option<f32>,
    ) -> CameraPacket<'a> {
        let packet = self.packet(cell, [sample, samples], true, moment);
        let limits = packet
            .rays
            .map(|ray| self.scene.surfaces.ground_distance(&ray).unwrap_or(f64::INFINITY));
        CameraPacket { limits, ..packet }
    }

    /// The rays a pixel that a cell's smoke needs: fewer than edges do where its voxels are as wide
    /// as pixels, and more where the lens blurs it.
    pub(super) fn smoke_rays(&self, cell: &PixelCell) -> u32 {
        let (scene, usual) = (self.scene, self.budget.rays());
        let (mut for_voxels, mut for_lens) = (self.budget.marched_rays() as f32, 0.0f32);
        let middle = scene.ray(cell.middle(), CENTRE);
        for medium in &scene.media {
            // Blurred rays may meet a volume that the middle one misses.
            let chord = medium.chord(&middle, f64::INFINITY);
            for point in chord
                .map_or_else(|| [medium.ball().0; 2], |chord| chord.span.map(|end| middle.at(end)))
            {
                let Some(view) = scene.camera.project(point, 0.0) else { return usual };
                let voxels = 1.0 / (view.pixels_per_metre * medium.voxel as f32);
                (for_voxels, for_lens) =
                    (for_voxels.max(voxels * voxels), for_lens.max(2.0 * view.blur));
            }
        }
        (for_voxels.ceil() as u32)
            .min(usual)
            .max((for_lens as u32).min(MOST_DEFOCUSED_RAYS * usual))
    }

    /// The mean of the rays that still smoke needs, unless those are as many as the surfaces' own.
    fn shared_segment(&self, cell: &PixelCell) -> Option<SegmentIntegral> {
        let mut mean = SegmentIntegral::clear(self.scene.groups.count());
        if self.scene.media.is_empty() {
            return Some(mean);
        }
        let count = Some(self.smoke_rays(cell))
            .filter(|&count| count != self.budget.rays())?
            .next_power_of_two();
        for sample in 0..count {
            mean.blend(
                &self.march(&self.shared_packet(cell, sample, count, None)).0,
                1.0 / (sample + 1) as f32,
            );
        }
        Some(mean)
    }

    /// The same rays at dithered times, if smoke moves. A surface within the smoke cannot share the
    /// time slices, and a few even times would show as ghosts.
    fn in_own_time<'a>(
        &self,
        packet: &CameraPacket<'a>,
        cell: &'a PixelCell,
        number: [u32; 2],
    ) -> CameraPacket<'a> {
        let rays = if self.smoke_streak.is_some() {
            self.packet(cell, number, true, None).rays
        } else {
            packet.rays
        };
        CameraPacket { rays, ..*packet }
    }

    fn shade_cell(
        &self,
        cell: &PixelCell,
        shared: Option<&SegmentIntegral>,
        samples: u32,
        dithered: bool,
    ) -> Shaded {
        let (scene, channels) = (self.scene, self.film.channels);
        let black = || vec![Rgb::ZERO; LANES * channels];
        let mut shaded = Shaded { pixels: black(), cached: black(), is_shiny: false, blur: 0.0 };
        let clear = SegmentIntegral::clear(scene.groups.count());
        // A sky without a panorama has no detail within a pixel of a large image.
        let mut skies = (self.budget.is_shading_coarse()
            && scene.lights.sky.environment.is_none()
            && scene.blur_at(&scene.ray(cell.middle(), CENTRE), None) < STEADY_SKY)
            .then_some([None; LANES]);
        let (mut firelight, mut in_shadow, mut firsts) = ([None; LANES], false, [None; LANES]);
        for sample in 0..samples {
            // The extra rays of a blurred cell are for its edges, and share their firelight.
            if sample.is_multiple_of(self.budget.rays_per_firelight(samples))
                && std::mem::take(&mut in_shadow)
            {
                firelight = [None; LANES];
            }
            let mut packet = self.packet(cell, [sample, samples], dithered, None);
            let hits = scene.surfaces.hits(&packet.rays);
            let known: [_; LANES] = std::array::from_fn(|lane| {
                shared.and_then(|shared| smoke_before(hits[lane], shared, &clear))
            });
            packet.limits = std::array::from_fn(|lane| {
                if known[lane].is_some() {
                    0.0
                } else {
                    hits[lane].map_or(f64::INFINITY, |hit| hit.distance)
                }
            });
            let own = known
                .iter()
                .any(Option::is_none)
                .then(|| self.march(&self.in_own_time(&packet, cell, [sample, samples])).0);
            let smoke = known.map(|known| known.or(own.as_ref()).unwrap_or(&clear));
            let is_hidden =
                (0..LANES).all(|lane| smoke[lane].rows[TRANSMITTANCE][lane] == Rgb::ZERO);
            let points: Points = std::array::from_fn(|lane| {
                let hit = hits[lane].filter(|_| !is_hidden)?;
                Some((scene.surfaces.point(&packet.rays[lane], hit, D_LINE), hit.distance))
            });
            shaded.is_shiny |= points
                .iter()
                .flatten()
                .any(|(point, _)| point.bsdf.gloss.is_some() || point.finish.emission != Rgb::ZERO);
            let mut backdrops = if is_hidden {
                [Backdrop::default(); LANES]
            } else {
                self.backdrops(&packet, &points, ([sample, samples], &cell.shifts), skies.as_mut())
            };
            in_shadow |= self.add_firelight(&packet, &points, &mut firelight, &mut backdrops);
            for (lane, (ray, backdrop)) in packet.rays.iter().zip(&mut backdrops).enumerate() {
                let point = points[lane].as_ref();
                if let Some(air) = point
                    .and_then(|point| scene.lights.sky.aerial_perspective(ray.direction, point.1))
                {
                    backdrop.behind_air(air);
                }
                if scene.is_blurred && samples == self.budget.rays() {
                    let (level, through) =
                        (mean(backdrop.total()), mean(smoke[lane].rows[TRANSMITTANCE][lane]));
                    let [sunlight, unshadowed] = backdrop.smoke_shadow;
                    let (first, first_ray, hit, [first_sunlight, first_unshadowed]) = *firsts[lane]
                        .get_or_insert((level, *ray, hits[lane], backdrop.smoke_shadow));
                    let shadow_contrast =
                        sunlight.min(first_sunlight) * (unshadowed - first_unshadowed).abs();
                    if let Some(streak) = self.smoke_streak
                        && through * shadow_contrast > BLUR_CONTRAST * level.max(first)
                    {
                        shaded.blur = shaded.blur.max(streak.min(WIDEST_SHADOW_BLUR));
                    }
                    if through * (level - first).abs() > BLUR_CONTRAST * level.max(first) {
                        shaded.blur = shaded
                            .blur
                            .max(scene.blur_at(ray, hits[lane]))
                            .max(scene.blur_at(&first_ray, hit));
                    }
                }
                self.add_ray(&mut shaded, &packet, lane, smoke[lane], &points, *backdrop);
            }
        }
        shaded.pixels.iter_mut().chain(&mut shaded.cached).for_each(|sum| *sum /= samples as f32);
        shaded
    }

    /// Adds one ray's smoke, and its backdrop behind that, to the channels of its pixel.
    #[inline(always)]
    fn add_ray(
        &self,
        shaded: &mut Shaded,
        packet: &CameraPacket,
        lane: usize,
        smoke: &SegmentIntegral,
        points: &Points,
        backdrop: Backdrop,
    ) {
        let (scene, range) =
            (self.scene, lane * self.film.channels..(lane + 1) * self.film.channels);
        let (pixel, cached) = (&mut shaded.pixels[range.clone()], &mut shaded.cached[range]);
        let [through, emitted, sunlit, indirect] =
            [TRANSMITTANCE, EMITTED, SUNLIT, INDIRECT].map(|row| smoke.rows[row][lane]);
        let seen = points[lane]
            .as_ref()
            .map_or(Seen::Sky, |(point, _)| Seen::of_surface(point.finish.matte));
        let (shown, sky) = match seen {
            Seen::Holdout => (Rgb::ZERO, Rgb::ZERO),
            Seen::Sky if scene.is_over_plate => {
                (Rgb::ZERO, (through - mean(through)) * backdrop.sky)
            }
            _ => (through, through * backdrop.sky),
        };
        let (channel, from_cache) =
            (seen.channel(scene.is_over_plate), shown * (backdrop.indirect + backdrop.cached_sun));
        seen.coverage().inspect(|&coverage| pixel[coverage] += through);
        pixel[EMISSION] += emitted;
        pixel[SCATTER] += sunlit + indirect;
        cached[SCATTER] += indirect;
        pixel[channel] += sky + shown * (backdrop.sun + backdrop.fire) + from_cache;
        cached[channel] += from_cache;
        if scene.groups.count() == 0 {
            return;
        }
        let mut add = |Group(group): Group, direct: Rgb, indirect: Rgb| {
            if (group as usize) < scene.groups.count() {
                pixel[GROUPS + group as usize] += direct + indirect;
                cached[GROUPS + group as usize] += indirect;
            }
        };
        add(scene.groups.sun, sunlit + shown * backdrop.sun, shown * backdrop.cached_sun);
        add(scene.groups.sky, sky, Rgb::ZERO);
        add(scene.groups.fire, emitted + shown * backdrop.fire, Rgb::ZERO);
        for (group, row) in (0..).zip(&smoke.rows[INDIRECT + 1..]) {
            add(Group(group), Rgb::ZERO, row[lane]);
        }
        let Some((point, distance)) = &points[lane] else { return };
        for (layer, share) in self.face_layers(point.face, &packet.rays[lane], *distance) {
            for (group, nodes) in (0..).zip(&packet.light.nodes(layer)[1..]) {
                add(
                    Group(group),
                    Rgb::ZERO,
                    shown * backdrop.albedo * interpolate(nodes, &packet.corners[lane]) * share,
                );
            }
        }
    }
}

/// The `shared` smoke if it all lies before a hit, and `clear` if none does.
#[inline]
fn smoke_before<'a>(
    hit: Option<Hit>,
    shared: &'a SegmentIntegral,
    clear: &'a SegmentIntegral,
) -> Option<&'a SegmentIntegral> {
    match hit {
        None | Some(Hit { part: Part::Ground, .. }) => Some(shared),
        Some(hit) if hit.distance <= shared.span[0] => Some(clear),
        Some(hit) => (hit.distance >= shared.span[1]).then_some(shared),
    }
}
