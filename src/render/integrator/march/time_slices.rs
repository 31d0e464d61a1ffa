//! Motion blur of smoke without grain, from a few marched rays a pixel.
//!
//! All pixels march the smoke at the same few times. Each time slice stands for an equal part of
//! the exposure, so their mean is filtered along the smoke's motion in the image by that part of
//! its streak: a sheared reconstruction filter, after Egan et al. 2009.

use glam::{IVec2, UVec2, Vec2, Vec3};

use super::irradiance_cache::{CELL, TileLight, offset_of};
use super::segment::{SegmentIntegral, TRANSMITTANCE};
use super::shade::PixelCell;
use super::smoke::CameraPacket;
use super::{MARGIN, March};
use crate::optics::Rgb;
use crate::render::film::TILE;
use crate::render::lanes::LANES;
use crate::render::medium::Medium;
use crate::render::sampler::CENTRE;
use crate::render::scene::Scene;

/// The fewest and the most.
const SLICES: [f32; 2] = [4.0, 64.0];
/// In pixels. With the interpolation, it reaches one tile to either side.
const LONGEST_FILTER: f32 = 2.0 * (TILE as f32 - 2.0);
/// A filter of fewer pixels changes nothing that shows.
const SHORTEST_FILTER: f32 = 0.75;
const CELLS: i32 = (TILE / CELL) as i32;

/// A cell that has smoke in any slice.
pub struct Sliced {
    mean: SegmentIntegral,
    /// z is its opacity. x and y are that times the pixels that it moves from slice to slice.
    step: Vec3,
}

/// A tile's cells, row by row, or nothing if it has no smoke.
pub type TileSlices = Vec<Option<Sliced>>;

/// Roughly the most pixels that smoke crosses in the exposure, by a few rays all over the image.
/// `None` if none moves in it.
pub fn longest_streak(scene: &Scene) -> Option<f32> {
    let moving = scene.media.iter().filter(|medium| medium.moves() || scene.camera.moves());
    let streaks = moving.map(|medium| {
        let flow =
            medium.flow.as_ref().map_or(0.0, |flow| flow.longest_streak()) * medium.voxel as f32;
        let middles = (0..25).filter_map(|at| {
            let ray =
                scene.ray(UVec2::new(at % 5, at / 5).as_vec2() / 4.0 * scene.camera.size(), CENTRE);
            medium
                .chord(&ray, f64::INFINITY)
                .map(|chord| ray.at((chord.span[0] + chord.span[1]) / 2.0))
        });
        let centre = Some(medium.ball())
            .filter(|(centre, radius)| centre.distance(scene.camera.position) > *radius);
        let streaks = middles.chain(centre.map(|ball| ball.0)).map(|point| {
            let scale = scene.camera.project(point, 0.0).map_or(0.0, |view| view.pixels_per_metre);
            scene.motion_vector(point, medium.travel, 0.0).length() + flow * scale
        });
        streaks.fold(0.0, f32::max)
    });
    streaks.reduce(f32::max)
}

impl March<'_> {
    pub(super) fn slice(&self, tile: UVec2, light: impl FnOnce() -> TileLight) -> TileSlices {
        let Some(streak) = self.smoke_streak.filter(|_| self.film.wants(tile, MARGIN + 1)) else {
            return Vec::new();
        };
        // Enough for the filter to span the gaps between them.
        let fewest = (streak / LONGEST_FILTER).ceil().clamp(SLICES[0], SLICES[1]) as u32;
        let light = light();
        let cells = (0..LANES).map(|number| {
            let cell = PixelCell::new(tile * TILE + offset_of(number) * CELL, &light);
            let needed = self.smoke_rays(&cell);
            let count = needed.max(fewest).next_power_of_two();
            let coarseness = f64::from((count / needed).min(2));
            let (mut mean, mut step) =
                (SegmentIntegral::clear(self.scene.groups.count()), Vec3::ZERO);
            for slice in 0..count {
                let packet = self.shared_packet(
                    &cell,
                    slice,
                    count,
                    Some((slice as f32 + 0.5) / count as f32),
                );
                let packet = CameraPacket { coarseness, ..packet };
                let (segment, depths) = self.march(&packet);
                mean.blend(&segment, 1.0 / (slice + 1) as f32);
                step += self.streak(&packet, &segment, &depths)
                    * Vec2::splat(1.0 / count as f32).extend(1.0);
            }
            (!mean.is_clear()).then_some(Sliced { mean, step })
        });
        Some(cells.collect())
            .filter(|cells: &TileSlices| cells.iter().any(Option::is_some))
            .unwrap_or_default()
    }

    /// For a packet's most opaque ray: z is the opacity, and x and y are that times the pixels that
    /// its smoke crosses in the exposure.
    fn streak(
        &self,
        packet: &CameraPacket,
        segment: &SegmentIntegral,
        depths: &[f32; LANES],
    ) -> Vec3 {
        let through = |lane: &usize| segment.rows[TRANSMITTANCE][*lane].y;
        let lane = (0..LANES).min_by(|a, b| through(a).total_cmp(&through(b))).unwrap_or_default();
        let (ray, opacity) = (&packet.rays[lane], 1.0 - through(&lane));
        if opacity <= 0.0 {
            return Vec3::ZERO;
        }
        let position = ray.at(depths[lane].into());
        let extinction = |medium: &&Medium| medium.extinction(position, ray.time);
        let crossed = self
            .scene
            .media
            .iter()
            .filter(|medium| medium.chord(ray, packet.limits[lane]).is_some());
        let medium = crossed.max_by(|a, b| extinction(a).total_cmp(&extinction(b)));
        let travel = medium.map(|medium| medium.travel_at(position, ray.time)).unwrap_or_default();
        self.scene.motion_vector(position, travel, ray.time).extend(1.0) * opacity
    }

    /// The smoke of the cell at `corner` over the whole exposure.
    pub(super) fn reconstruct(&self, slices: &[TileSlices], corner: UVec2) -> SegmentIntegral {
        let cell = (corner / CELL).as_ivec2();
        let sliced = |cell: IVec2| {
            // Past the image's edge the smoke is taken to go on as it is.
            let cell = cell.clamp(IVec2::ZERO, self.film.tiles().as_ivec2() * CELLS - 1);
            let tile = &slices[self.film.number((cell / CELLS).as_uvec2()) as usize];
            tile.get((cell.y % CELLS * CELLS + cell.x % CELLS) as usize)?.as_ref()
        };
        let around = |rings: i32| {
            (-rings..=rings).flat_map(move |y| (-rings..=rings).map(move |x| IVec2::new(x, y)))
        };
        let mut segment = SegmentIntegral::clear(self.scene.groups.count());
        if around(1).all(|offset| {
            slices[self
                .film
                .number((corner / TILE).saturating_add_signed(offset).min(self.film.tiles() - 1))
                as usize]
                .is_empty()
        }) {
            return segment;
        }
        // Near cells count far more, but one in a gap between two slices takes its step from afar.
        let weighed = around(CELLS).filter_map(|offset| {
            let falloff = (offset.length_squared() + 2) as f32;
            Some(sliced(cell + offset)?.step / (falloff * falloff))
        });
        let sum: Vec3 = weighed.sum();
        let step = (sum.truncate() / sum.z.max(1e-30)).clamp_length_max(LONGEST_FILTER);
        if step.length() < SHORTEST_FILTER {
            return sliced(cell).map_or(segment, |own| own.mean.clone());
        }
        let rings = ((step.abs().max_element() / 2.0 + 1.0) / CELL as f32).ceil() as i32;
        let near: Vec<Option<&Sliced>> =
            around(rings).map(|offset| sliced(cell + offset)).collect();
        near.iter().flatten().for_each(|near| segment.widen(near.mean.span));
        if segment.is_clear() {
            return segment;
        }
        let clear = segment.clone();
        segment.rows.fill([Rgb::ZERO; LANES]);
        for (shift, weight) in line_filter(step) {
            for lane in 0..LANES {
                let pixel = (offset_of(lane).as_ivec2() + shift + rings * CELL as i32).as_uvec2();
                let (from, within) = (pixel / CELL, pixel % CELL);
                let source = near[from.y as usize * (2 * rings as usize + 1) + from.x as usize]
                    .map_or(&clear, |near| &near.mean);
                for (ours, theirs) in segment.rows.iter_mut().zip(&source.rows) {
                    ours[lane] += theirs[(within.y * CELL + within.x) as usize] * weight;
                }
            }
        }
        // The weights add up to 1 only within rounding.
        segment.rows[TRANSMITTANCE] = segment.rows[TRANSMITTANCE]
            .map(|through| Rgb::select(through.cmpgt(Rgb::splat(0.999_999)), Rgb::ONE, through));
        segment
    }
}

/// The offsets and weights of a box filter along a line that is centred on a pixel.
fn line_filter(line: Vec2) -> impl Iterator<Item = (IVec2, f32)> {
    let major = line.abs().max_position();
    let (length, slope) = (line[major].abs(), line[1 - major] / line[major]);
    // A box of one pixel changes nothing, so the line's variance is added to that one's.
    let half = (length * length + 1.0).sqrt() / 2.0;
    let reach = (half - 0.5).ceil() as i32;
    let taps = (-reach..=reach).flat_map(move |along| {
        let weight = (half - along.abs() as f32 + 0.5).min(1.0) / (2.0 * half);
        let across = along as f32 * slope;
        [
            (across.floor(), 1.0 - (across - across.floor())),
            (across.floor() + 1.0, across - across.floor()),
        ]
        .map(|(across, share)| {
            let mut offset = IVec2::splat(across as i32);
            offset[major] = along;
            (offset, weight * share)
        })
    });
    taps.filter(|tap| tap.1 > 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_filter_keeps_the_light_and_its_place_and_has_the_spread_of_its_line() {
        for line in [
            Vec2::new(9.0, 0.0),
            Vec2::new(-7.3, 12.1),
            Vec2::new(19.0, -19.5),
            Vec2::new(0.6, 0.5),
        ] {
            let moment = |term: &dyn Fn(Vec2) -> f32| {
                line_filter(line).map(|(at, weight)| term(at.as_vec2()) * weight).sum::<f32>()
            };
            assert!(
                (moment(&|_| 1.0) - 1.0).abs() < 1e-5
                    && moment(&|at| at.x).abs() + moment(&|at| at.y).abs() < 1e-4
            );
            let variance = moment(&|at| at.dot(line.normalize()) * at.dot(line.normalize()));
            assert!(
                (variance - line.length_squared() / 12.0).abs() < 0.5,
                "{variance} along {line}"
            );
        }
    }
}
