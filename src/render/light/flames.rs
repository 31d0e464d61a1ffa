//! The glowing parts of all media as one light (after Villemin and Hery 2013).
//!
//! A cell of 4³ voxels is picked by its emitted power times the share that escapes the smoke, since
//! most of a fireball's light dies inside it. A voxel of the cell is picked by power alone.

use std::f32::consts::PI;

use glam::{DVec3, IVec3, Vec3A};
use rayon::prelude::*;

use super::distribution::{Cell, Distribution, octant};
use super::{LightSample, Moments};
use crate::math::random::Random;
use crate::optics::{Cone, Guide, Rgb};
use crate::par;
use crate::render::medium::{self, Brick, Collision, Flow, Medium, TrackedRay, voxel_number};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;

/// The rays that measure how much escapes from a cell, at least and at most.
const ESCAPE_RAYS: [usize; 2] = [1, 16];
/// A fire of more bricks than this has fewer rays in proportion. Its cells are then so alike that
/// those of a brick make up for it by pooling theirs.
const FULLY_MEASURED_BRICKS: usize = 2048;
/// Every cell is credited with this much escape more, as it lights its own smoke all the same.
const LEAST_ESCAPE: f32 = 0.005;
/// A brick with less than this share of the mean power is taken to be in the open, without rays.
const FAINT: f64 = 1e-3;
/// Light that lands within this many voxels hardly counts as escaped: scattered rays find it well.
const NEARBY: f64 = 16.0;
/// The most that scattering is guided toward the flames, and the least that is worth it.
const GUIDED_SHARES: [f32; 2] = [0.5, 0.02];
/// Equal parts of the exposure, in each of which a flowing flame has a distribution of its own.
const TIME_BINS: usize = 8;

/// What keeps firelight from the camera.
#[derive(Clone, Copy)]
pub struct Occluders<'a> {
    /// Ends each ray at the nearest surface.
    pub limit: &'a (dyn Fn(&mut [TrackedRay]) + Sync),
    /// Nothing below this height, in metres, can be seen or light anything that can.
    pub floor: f64,
}

pub struct Flames {
    /// One for each medium that glows.
    flames: Vec<Flame>,
    /// Roughly their intensity.
    intensity: f64,
    /// A ball around most of the light.
    centre: DVec3,
    radius: f32,
}

struct Flame {
    medium: usize,
    /// In m³.
    voxel_volume: f64,
    /// Of its light, in the world.
    moments: Moments,
    /// Over the hot bricks.
    at_rest: Distribution<64>,
    /// Without them the distribution at rest serves at all times, with more noise.
    bins: Vec<TimeBin>,
}

struct TimeBin {
    distribution: Distribution<8>,
    /// For each swept block of the flow, its number in the distribution.
    blocks: Vec<Option<u32>>,
}

/// A point of a flame.
pub struct FlamePoint {
    pub position: DVec3,
    /// Emission over extinction.
    pub source: Rgb,
    /// Per metre at 550 nm, and each channel's over that.
    pub extinction: f32,
    pub extinction_ratio: Rgb,
    /// Of sampling it, per m³.
    pub pdf: f32,
}

impl Flames {
    /// `None` if nothing glows. `at_all_times` prepares it for rays outside mid-exposure.
    pub fn new(media: &[Medium], occluders: Occluders, at_all_times: bool) -> Option<Self> {
        let flames = (0..media.len())
            .filter_map(|medium| Flame::new(media, medium, occluders, at_all_times));
        let (flames, mut moments): (Vec<Flame>, _) = (flames.collect(), Moments::default());
        flames.iter().for_each(|flame| moments.merge(&flame.moments));
        let voxel = flames.iter().map(|flame| media[flame.medium].voxel).reduce(f64::max)?;
        let radius = (2.0 * moments.variance().element_sum().sqrt() + 4.0 * voxel) as f32;
        Some(Self { flames, intensity: moments.weight, centre: moments.centre(), radius })
    }

    /// The centre and the radius of a ball around most of the light.
    pub fn ball(&self) -> (DVec3, f64) {
        (self.centre, self.radius.into())
    }

    /// The centre and the rough intensity of each medium that glows.
    pub fn by_medium(&self) -> impl Iterator<Item = (DVec3, f32)> {
        self.flames.iter().map(|flame| (flame.moments.centre(), flame.moments.weight as f32))
    }

    /// Path guiding for a point outside the flames, as far as they outshine `daylight` there.
    /// Sampling them finds their own light, but not that of the smoke and ground that they light.
    #[inline]
    pub fn guide(&self, position: DVec3, daylight: f32) -> Option<Guide> {
        let (axis, distance) = (self.centre - position).as_vec3a().normalize_and_length();
        let firelight = self.intensity as f32 / (PI * distance * distance);
        let (sine, [most, least]) = (self.radius / distance, GUIDED_SHARES);
        let share = most * firelight / (firelight + daylight);
        ((1e-3..0.9).contains(&sine) && share > least).then(|| {
            let versine = sine * sine / (1.0 + (1.0 - sine * sine).sqrt());
            Guide { cone: Cone { axis, versine }, share }
        })
    }

    /// The point for `pick` in [0, 1) and a place in the unit cube. `None` if it is dark.
    #[inline]
    pub fn sample(
        &self,
        media: &[Medium],
        time: f32,
        pick: f64,
        place: [f32; 3],
    ) -> Option<FlamePoint> {
        let mut left = pick * self.intensity;
        let (flame, pick) = self.flames.iter().find_map(|flame| {
            let (pick, weight) = (left / flame.moments.weight, flame.moments.weight);
            left -= weight;
            (pick < 1.0).then_some((flame, pick))
        })?;
        let (point, pdf) = match flame.bin(time) {
            Some(bin) => bin.distribution.sample(pick, place.into())?,
            None => flame.at_rest.sample(pick, place.into())?,
        };
        let medium = &media[flame.medium];
        let position =
            medium.to_world.transform_point3(point.as_dvec3()) + medium.travel * f64::from(time);
        let point = self.point(flame, medium, position, medium.rest_point(point, time), pdf)?;
        (point.extinction > 0.0 && point.pdf > 0.0).then_some(point)
    }

    /// The point of a collision at a position and a time, unless it is dark.
    #[inline]
    pub fn at_collision(
        &self,
        media: &[Medium],
        collision: Collision,
        position: DVec3,
        time: f32,
    ) -> Option<FlamePoint> {
        let flame = self.flames.iter().find(|flame| flame.medium == collision.medium)?;
        let medium = &media[flame.medium];
        let point = self.point(flame, medium, position, collision.point, 1.0)?;
        let pdf = flame.pdf(medium, medium.local_point(position, time).as_vec3a(), time);
        Some(FlamePoint { pdf: (f64::from(point.pdf) * pdf.unwrap_or(0.0)) as f32, ..point })
    }

    /// `rest` is where its smoke lies in the bricks, and `pdf` is per voxel of this flame.
    #[inline(always)]
    fn point(
        &self,
        flame: &Flame,
        medium: &Medium,
        position: DVec3,
        rest: Vec3A,
        pdf: f64,
    ) -> Option<FlamePoint> {
        let source = medium.source(rest).filter(|&source| source != Rgb::ZERO)?;
        let pdf = (pdf * flame.moments.weight / (self.intensity * flame.voxel_volume)) as f32;
        Some(FlamePoint {
            position,
            source,
            extinction: medium.bricks.at(rest),
            extinction_ratio: medium.extinction_ratio,
            pdf,
        })
    }
}

impl FlamePoint {
    /// For MIS against a ray that is scattered toward it from `distance` away and collides there:
    /// its pdf over that of the collision, per steradian. Transmittance is left out, since neither
    /// strategy knows it, and weights need only add up to 1.
    #[inline]
    pub fn solid_angle_pdf(&self, distance: f32) -> f32 {
        self.pdf * distance * distance / self.extinction.max(f32::MIN_POSITIVE)
    }

    #[inline]
    pub fn seen_from(&self, position: DVec3) -> Option<LightSample> {
        let (direction, distance) = (self.position - position).normalize_and_length();
        let pdf = self.solid_angle_pdf(distance as f32);
        (pdf > 1e-20).then(|| LightSample {
            direction: direction.as_vec3a(),
            distance,
            light: self.source / pdf,
            pdf,
            fire_filter: Some(self.extinction_ratio),
        })
    }
}

impl Flame {
    fn new(
        media: &[Medium],
        index: usize,
        occluders: Occluders,
        at_all_times: bool,
    ) -> Option<Self> {
        let medium = &media[index];
        let glow = medium.glow.as_ref()?;
        // How far a cell's smoke may rise above the cell's centre.
        let reach =
            2.0 + medium.flow.as_ref().map_or(0.0, |flow| f64::from(flow.longest_streak()) / 2.0);
        let headroom = reach * medium.to_world.matrix3.row(2).abs().element_sum()
            + medium.travel.z.abs() / 2.0;
        let mut bricks: Vec<[Cell<64>; 8]> = par::map(glow.blocks.len(), |hot| {
            let (block, brightness) = (glow.blocks[hot], medium.brightness(glow, hot));
            std::array::from_fn(|cell| {
                let (corner, first) = (octant(cell) * 4, block.as_ivec3() * 8);
                let top = medium.to_world.transform_point3((first + corner).as_dvec3() + 2.0).z
                    + headroom;
                Cell::new(first + corner, |voxel| {
                    voxel_power(corner + voxel, medium.bricks.brick(block), &brightness)
                        * f64::from(top > occluders.floor)
                })
            })
        });
        let power = |cells: &[Cell<64>; 8]| cells.iter().map(|cell| cell.weight).sum::<f64>();
        let faint = FAINT * par::sum(bricks.par_iter().map(power)) / bricks.len() as f64;
        let [fewest, most] = ESCAPE_RAYS;
        let rays = (most * FULLY_MEASURED_BRICKS / bricks.len()).clamp(fewest, most);
        let bright = bricks.par_iter_mut().filter(|cells| power(cells) > faint);
        bright.for_each(|cells| weigh_by_escape(cells, media, medium, occluders, rays));
        let (at_rest, mut moments) = (Distribution::new(bricks), Moments::default());
        let voxel_volume = medium.to_world.matrix3.determinant().abs();
        for cell in &at_rest.cells {
            let middle = medium.to_world.transform_point3(cell.corner.as_dvec3() + 2.0);
            moments.add(middle, cell.weight * voxel_volume);
        }
        let mut flame = Self { medium: index, voxel_volume, moments, at_rest, bins: Vec::new() };
        if let Some(flow) = medium.flow.as_ref().filter(|_| at_all_times && moments.weight > 0.0) {
            flame.bins = (0..TIME_BINS).map(|bin| flame.advected(medium, flow, bin)).collect();
        }
        (moments.weight > 0.0).then_some(flame)
    }

    #[inline]
    fn bin(&self, time: f32) -> Option<&TimeBin> {
        let bin = (((time + 0.5) * TIME_BINS as f32) as usize).min(TIME_BINS - 1);
        self.bins.get(bin).filter(|_| time != 0.0)
    }

    /// Per voxel, at a local point.
    #[inline]
    fn pdf(&self, medium: &Medium, point: Vec3A, time: f32) -> Option<f64> {
        let Some(bin) = self.bin(time) else {
            let (brick, within) = medium.glow.as_ref()?.locate(&medium.bricks, point)?;
            return Some(self.at_rest.pdf(brick - 1, within));
        };
        let (block, within) = medium.flow.as_ref()?.locate(point)?;
        Some(bin.distribution.pdf(bin.blocks[block]? as usize, within))
    }

    /// The distribution at rest, carried to one part of the exposure.
    fn advected(&self, medium: &Medium, flow: &Flow, bin: usize) -> TimeBin {
        // A voxel's own pdf follows thin sheets, and its cell's covers what one look-up misses.
        let weight = |point: Vec3A| {
            let (brick, within) = medium.glow.as_ref()?.locate(&medium.bricks, point)?;
            let cell = self.at_rest.cell(brick - 1, within).weight / (64.0 * self.at_rest.total());
            Some(self.at_rest.pdf(brick - 1, within) + cell)
        };
        let blocks = par::map(flow.blocks.len(), |number| {
            let corner = flow.blocks[number] * 8;
            let cells: [Cell<8>; 8] = std::array::from_fn(|cell| {
                let weights: [f64; 8] = std::array::from_fn(|part| {
                    let within = (octant(cell) * 4 + octant(part) * 2 + 1).as_vec3a();
                    let time =
                        (bin as f32 + ((part * 3 % 8) as f32 + 0.5) / 8.0) / TIME_BINS as f32 - 0.5;
                    weight(corner.as_vec3a() + within + flow.interpolate(number, within, time))
                        .unwrap_or(0.0)
                });
                let floor = weights.iter().sum::<f64>() / 32.0;
                Cell::new(corner + octant(cell) * 4, |voxel| {
                    weights[(voxel / 2).dot([4, 2, 1].into()) as usize] + floor
                })
            });
            cells.iter().any(|cell| cell.weight > 0.0).then(|| Box::new(cells))
        });
        let mut numbers = 0..;
        let numbers =
            blocks.iter().map(|cells| cells.as_ref().and_then(|_| numbers.next())).collect();
        let cells = blocks.into_iter().flatten().map(|cells| *cells).collect();
        TimeBin { distribution: Distribution::new(cells), blocks: numbers }
    }
}

/// Of the cube above a voxel of a brick. Planck's law is convex, so the mean brightness of its
/// corners errs on the high side, which makes no fireflies.
#[inline]
fn voxel_power(voxel: IVec3, extinction: &Brick, brightness: &Brick) -> f64 {
    let (low, mut thickness, mut radiance) = (voxel_number(voxel), 0.0, 0.0);
    for at in (0..8).map(|corner| low + voxel_number(octant(corner))) {
        (thickness, radiance) = (thickness + extinction[at], radiance + brightness[at]);
    }
    f64::from(thickness / 8.0) * f64::from(radiance / 8.0)
}

fn weigh_by_escape(
    cells: &mut [Cell<64>; 8],
    media: &[Medium],
    medium: &Medium,
    occluders: Occluders,
    count: usize,
) {
    let mut tracked_rays = Vec::with_capacity(8 * count);
    for cell in cells.iter().filter(|cell| cell.weight > 0.0) {
        let key = Random::keyed(&cell.corner.to_array().map(|axis| axis as u64)).bits();
        for index in 0..count as u32 {
            let mut sampler = Sampler::new(key, index);
            let [u, turn, pick, _] = sampler.camera();
            let origin =
                medium.to_world.transform_point3(cell.sample(pick, Vec3A::splat(0.5)).1.as_dvec3());
            let ray = Ray::new(origin, Cone::SPHERE.sample([u, turn]));
            tracked_rays.push(TrackedRay::shadow(ray, f64::INFINITY, sampler.key()));
        }
    }
    (occluders.limit)(&mut tracked_rays);
    let nearby = NEARBY * medium.voxel;
    let reaches: Vec<f32> =
        tracked_rays.iter().map(|tracked| (tracked.limit / nearby).min(1.0) as f32).collect();
    let through = medium::transmittance(media, &mut tracked_rays, medium::FLAME_ROULETTE);
    let escapes: Vec<f32> = (through.iter().zip(reaches))
        .map(|(through, reach)| through.max_element() * reach * reach)
        .collect();
    let (pooled, most) = (escapes.iter().sum::<f32>() / escapes.len() as f32, ESCAPE_RAYS[1]);
    let lit = cells.iter_mut().filter(|cell| cell.weight > 0.0);
    for (cell, own) in lit.zip(escapes.chunks(count)) {
        let escape = (own.iter().sum::<f32>() + pooled * (most - count) as f32) / most as f32;
        cell.weight *= f64::from(escape + LEAST_ESCAPE);
    }
}
