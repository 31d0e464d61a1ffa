//! The glowing parts of all media as one light, from which points are drawn.
//!
//! A cell of 4³ voxels is picked by its emitted power times the share that escapes the smoke, since
//! most of a fireball's light dies inside it. A voxel of the cell is picked by power alone.

use std::f32::consts::PI;

use glam::{DAffine3, DVec3, IVec3, Vec3A};
use rayon::prelude::*;

use super::moments::Moments;
use crate::math::random::Random;
use crate::optics::{BLACKBODY, Cone, Guide, Rgb, mean};
use crate::par;
use crate::render::medium;
use crate::render::medium::{Brick, Medium, Probe, voxel_number};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::surfaces::Surfaces;

/// The rays that measure how much escapes from a cell: in a fire of up to [`FINE_FIRE`] bricks, and in
/// one of more, whose cells are so alike that those of a brick pool their rays.
const ESCAPE_RAYS: [usize; 2] = [16, 2];
const FINE_FIRE: usize = 8192;
/// Every cell is credited with this much escape more, as it lights its own smoke all the same.
const LEAST_ESCAPE: f32 = 0.005;
/// A brick with less than this share of the mean power is taken to be in the open, without rays.
const FAINT: f64 = 1e-3;
/// Light that lands within this many voxels hardly counts as escaped: scattered rays find it well.
const NEARBY: f64 = 16.0;
/// The most that scattering is steered toward the flames, and the least that is worth it.
const GUIDED_SHARES: [f32; 2] = [0.5, 0.02];

pub struct Flames {
    /// Eight for each hot brick, medium by medium.
    cells: Vec<Cell>,
    /// The running sum of the cells' weights.
    cdf: Vec<f64>,
    /// The cells at even heights of the cdf, both ends included, which shorten a search.
    landings: Vec<u32>,
    /// For each medium.
    placements: Vec<Placement>,
    /// A ball around most of the light.
    centre: DVec3,
    radius: f32,
}

struct Placement {
    first_cell: usize,
    to_world: DAffine3,
    /// In m³.
    voxel_volume: f64,
    light: Moments,
}

struct Cell {
    medium: usize,
    /// Its lowest voxel.
    corner: IVec3,
    /// The running share of its voxels' power, with z fastest.
    cdf: [f32; 64],
    weight: f64,
}

/// A point of a flame.
pub struct Spark {
    pub position: DVec3,
    /// Radiance added per metre.
    pub emission: Rgb,
    /// Per metre at 550 nm.
    pub extinction: f32,
    /// The chance of drawing it, per m³.
    pub chance: f32,
}

impl Flames {
    /// `None` if nothing glows.
    pub fn new(media: &[Medium], surfaces: &Surfaces) -> Option<Self> {
        let (mut cells, mut placements) = (Vec::new(), Vec::new());
        for (index, medium) in media.iter().enumerate() {
            let to_world = medium.to_local.inverse();
            let voxel_volume = to_world.matrix3.determinant().abs();
            placements.push(Placement {
                first_cell: cells.len(),
                to_world,
                voxel_volume,
                light: Moments::default(),
            });
            let Some(glow) = &medium.glow else { continue };
            let mut bricks: Vec<[Cell; 8]> = par::map(glow.blocks.len(), |hot| {
                let block = glow.blocks[hot];
                let brightness = glow.bricks[hot + 1]
                    .map(|kelvin| mean(glow.emissivity * BLACKBODY.radiance(kelvin)));
                std::array::from_fn(|octant| {
                    let corner = block.as_ivec3() * 8 + octant_of(octant) * 4;
                    Cell::new(index, corner, medium.bricks.brick(block), &brightness)
                })
            });
            let power = |cells: &[Cell; 8]| cells.iter().map(|cell| cell.weight).sum::<f64>();
            let faint = FAINT * par::sum(bricks.par_iter().map(power)) / bricks.len() as f64;
            let is_fine = bricks.len() > FINE_FIRE;
            bricks.par_iter_mut().for_each(|cells| {
                if power(cells) > faint {
                    weigh_by_escape(cells, media, surfaces, &placements[index], is_fine);
                }
                cells.iter_mut().for_each(|cell| cell.weight *= voxel_volume);
            });
            if cells.is_empty() {
                cells = bricks.into_flattened();
            } else {
                cells.extend(bricks.into_flattened());
            }
        }
        let cdf: Vec<f64> = (cells.iter())
            .scan(0.0, |sum, cell| {
                *sum += cell.weight;
                Some(*sum)
            })
            .collect();
        // With a power of two, a pick's stretch is found without rounding.
        let stretches = (cdf.len() / 16).next_power_of_two();
        let top = cdf.last().copied().unwrap_or_default();
        let landings = par::map(stretches + 1, |at| {
            cdf.partition_point(|&rung| rung <= at as f64 / stretches as f64 * top) as u32
        });
        let mut spread = Moments::default();
        for cell in &cells {
            let middle = cell.corner.as_dvec3() + 2.0;
            let Placement { to_world, light, .. } = &mut placements[cell.medium];
            spread.add(to_world.transform_point3(middle), cell.weight);
            light.add(to_world.transform_point3(middle), cell.weight);
        }
        let voxel = media.iter().filter(|medium| medium.glow.is_some()).map(|medium| medium.voxel);
        let radius = 2.0 * spread.variance().element_sum().sqrt() + 4.0 * voxel.fold(0.0, f64::max);
        let (centre, radius) = (spread.centre(), radius as f32);
        (spread.weight > 0.0).then_some(Self { cells, cdf, landings, placements, centre, radius })
    }

    /// The centre and the rough intensity of each medium that glows.
    pub fn by_medium(&self) -> impl Iterator<Item = (DVec3, f32)> {
        let lights = self.placements.iter().map(|placement| &placement.light);
        lights.filter(|light| light.weight > 0.0).map(|light| (light.centre(), light.weight as f32))
    }

    /// Steering for a point outside the flames, as far as they outshine `daylight` there. Drawing
    /// points of the flames finds their own light, but not that of the smoke and ground they light.
    #[inline]
    pub fn guide(&self, position: DVec3, daylight: f32) -> Option<Guide> {
        let (axis, distance) = (self.centre - position).as_vec3a().normalize_and_length();
        let firelight = self.cdf[self.cdf.len() - 1] as f32 / (PI * distance * distance);
        let (sine, [most, least]) = (self.radius / distance, GUIDED_SHARES);
        let share = most * firelight / (firelight + daylight);
        ((1e-3..0.9).contains(&sine) && share > least).then(|| {
            let versine = sine * sine / (1.0 + (1.0 - sine * sine).sqrt());
            Guide { cone: Cone { axis, versine }, share }
        })
    }

    /// The point for `pick` in [0, 1) and a place in the unit cube. `None` if it is dark.
    #[inline]
    pub fn sample(&self, media: &[Medium], (pick, place): (f64, Vec3A)) -> Option<Spark> {
        let height = pick * self.cdf.last()?;
        let stretch = (pick * (self.landings.len() - 1) as f64) as usize;
        let [low, high] =
            [self.landings[stretch], *self.landings.get(stretch + 1)?].map(|at| at as usize);
        let index = low + self.cdf[low..high].partition_point(|&rung| rung <= height);
        let cell = self.cells.get(index)?;
        let share = (1.0 - (self.cdf[index] - height) / cell.weight) as f32;
        let voxel = cell.cdf.partition_point(|&rung| rung <= share).min(63);
        let point = (cell.corner + voxel_of(voxel)).as_vec3a() + place;
        let medium = &media[cell.medium];
        let glow = medium.glow.as_ref()?;
        let (brick, within) = glow.locate(&medium.bricks, point)?;
        let extinction = medium.bricks.at(point);
        let spark = Spark {
            position: self.placements[cell.medium].to_world.transform_point3(point.as_dvec3()),
            emission: glow.source(brick, within) * medium.tint * extinction,
            extinction,
            chance: self.chance(cell, voxel),
        };
        (spark.emission != Rgb::ZERO && spark.chance > 0.0).then_some(spark)
    }

    /// What a path finds when it collides here: emission over extinction, and the point as a light.
    #[inline]
    pub fn found(&self, media: &[Medium], index: usize, position: DVec3) -> Option<(Rgb, Spark)> {
        let medium = &media[index];
        let glow = medium.glow.as_ref()?;
        let point = medium.to_local.transform_point3(position).as_vec3a();
        let (brick, within) = glow.locate(&medium.bricks, point)?;
        let (source, extinction) = (glow.source(brick, within), medium.bricks.at(point));
        let voxel = within.as_usizevec3();
        let octant = (voxel / 4).dot([4, 2, 1].into());
        let cell = &self.cells[self.placements[index].first_cell + (brick - 1) * 8 + octant];
        let chance = self.chance(cell, (voxel % 4).dot([16, 4, 1].into()));
        let emission = source * medium.tint * extinction;
        (source != Rgb::ZERO).then_some((source, Spark { position, emission, extinction, chance }))
    }

    #[inline]
    fn chance(&self, cell: &Cell, voxel: usize) -> f32 {
        let share = cell.cdf[voxel] - if voxel == 0 { 0.0 } else { cell.cdf[voxel - 1] };
        let total = self.cdf[self.cdf.len() - 1];
        (cell.weight / (total * self.placements[cell.medium].voxel_volume)) as f32 * share
    }
}

impl Spark {
    /// How often a point `distance` away comes upon this one by drawing from the flames, and by
    /// scattering toward it with this pdf: both per metre and steradian. Transmittance is left
    /// out, since neither knows it, and weights need only add up to 1.
    #[inline]
    pub fn mis_ratio(&self, distance: f32, pdf: f32) -> [f32; 2] {
        [self.chance * distance * distance, (pdf * self.extinction).max(f32::MIN_POSITIVE)]
    }
}

impl Cell {
    /// Planck's law is convex, so the mean brightness of a voxel's corners errs on the high side,
    /// which makes no fireflies.
    fn new(medium: usize, corner: IVec3, extinction: &Brick, brightness: &Brick) -> Self {
        let mut power = 0.0;
        let cdf: [f64; 64] = std::array::from_fn(|voxel| {
            let low = voxel_number(corner % 8 + voxel_of(voxel));
            let (mut thickness, mut radiance) = (0.0, 0.0);
            for at in (0..8).map(|octant| low + voxel_number(octant_of(octant))) {
                (thickness, radiance) = (thickness + extinction[at], radiance + brightness[at]);
            }
            power += f64::from(thickness / 8.0) * f64::from(radiance / 8.0);
            power
        });
        let cdf = cdf.map(|rung| (rung / power.max(f64::MIN_POSITIVE)) as f32);
        Self { medium, corner, cdf, weight: power }
    }
}

fn weigh_by_escape(
    cells: &mut [Cell; 8],
    media: &[Medium],
    surfaces: &Surfaces,
    placement: &Placement,
    pooled: bool,
) {
    let count = ESCAPE_RAYS[usize::from(pooled)];
    let mut probes = Vec::with_capacity(8 * count);
    for cell in cells.iter().filter(|cell| cell.weight > 0.0) {
        let key = Random::keyed(&cell.corner.to_array().map(|axis| axis as u64)).bits();
        for index in 0..count as u32 {
            let mut sampler = Sampler::new(key, index);
            let [u, turn, share, _] = sampler.camera();
            let voxel = cell.cdf.partition_point(|&rung| rung <= share).min(63);
            let point = (cell.corner + voxel_of(voxel)).as_dvec3() + 0.5;
            let origin = placement.to_world.transform_point3(point);
            let ray = Ray::new(origin, Cone::SPHERE.sample([u, turn]));
            probes.push(Probe::shadow(ray, f64::INFINITY, sampler.key()));
        }
    }
    surfaces.limit(&mut probes);
    let nearby = NEARBY * media[cells[0].medium].voxel;
    let reaches: Vec<f32> =
        probes.iter().map(|probe| (probe.limit / nearby).min(1.0) as f32).collect();
    let through = medium::transmittance(media, &mut probes, medium::FLAME_ROULETTE);
    let escapes: Vec<f32> = (through.iter().zip(reaches))
        .map(|(through, reach)| through.max_element() * reach * reach)
        .collect();
    let lit = cells.iter_mut().filter(|cell| cell.weight > 0.0);
    for (cell, own) in lit.zip(escapes.chunks(count)) {
        let rays = if pooled { &escapes } else { own };
        cell.weight *= f64::from(rays.iter().sum::<f32>() / rays.len() as f32 + LEAST_ESCAPE);
    }
}

fn octant_of(octant: usize) -> IVec3 {
    glam::usizevec3(octant >> 2, octant >> 1 & 1, octant & 1).as_ivec3()
}

fn voxel_of(voxel: usize) -> IVec3 {
    glam::usizevec3(voxel >> 4, voxel >> 2 & 3, voxel & 3).as_ivec3()
}
