//! Volumes as rays see them.

mod albedo;
mod bricks;
mod emission;
mod escape;
mod flight;
mod flow;
mod glow;
mod hues;
mod layout;
mod packet;
mod prefilter;
mod refine;
mod slabs;
mod table;
mod tracking;
mod volume;

use fearless_simd::prelude::*;
use glam::{DAffine3, DVec3, Vec3A};
use rayon::prelude::*;

use super::lanes::{Floats, Triples};
use super::ray::Ray;
use crate::error::{Error, Result};
use crate::frame::Grid;
use crate::geom::{Span, box_span};
use crate::optics::{COLDEST_GLOW, FlameColour, Rgb, angstrom_factors, mean};
use albedo::{Part, Scattering};
pub use bricks::{Brick, Bricks, voxel_number};
pub use emission::emission_grid;
pub use flight::{Collision, FLAME_ROULETTE, SUN_ROULETTE, TrackedRay, fly, transmittance};
pub use flow::Flow;
use glow::Glow;
pub use layout::can_span;
pub use packet::{Packet, Step, THIN_STEP, marched, marched_transmittance, transmittance_down_to};
pub use refine::{Refinement, mean_edge};
pub use slabs::{Slab, seen_albedos, slabs};
use table::Places;
pub use volume::{Volume, filled};

/// A voxel of this optical depth is as opaque as any, and tracking takes time in proportion.
const THICKEST_VOXEL: f64 = 256.0;

/// All but the grids that a [`Medium`] is built from, at one time.
#[derive(Clone, PartialEq)]
pub struct Recipe {
    revision: Option<u64>,
    part: Part,
    placement: DAffine3,
    drift: DVec3,
    /// In seconds.
    shutter: f64,
    refinement: Option<Refinement>,
    density_scale: f32,
    temperature_scale: f32,
    emission: f32,
    flame_colour: Option<FlameColour>,
    extinction_ratio: Rgb,
    albedo: Rgb,
    anisotropy: f32,
}

impl Recipe {
    /// `pixels_per_metre` is at the camera's focus. Without it the voxels are left as they are.
    pub fn new(volume: &Volume, time: f64, shutter: f64, pixels_per_metre: Option<f64>) -> Self {
        let Volume { density, look, placement, drift, revision, .. } = *volume;
        let voxel = mean_edge(density.index_to_world);
        let pixels = pixels_per_metre.map(|pixels| pixels * voxel * mean_edge(placement));
        Self {
            revision,
            part: Part::All,
            placement,
            drift,
            shutter,
            refinement: pixels.and_then(|pixels| Refinement::new(look, pixels, voxel, time)),
            density_scale: look.density_scale.at(time) as f32,
            temperature_scale: look.temperature_scale as f32,
            emission: look.emission.at(time) as f32,
            flame_colour: look.flame_colour(time),
            extinction_ratio: angstrom_factors(look.angstrom),
            albedo: look.albedo.0.as_vec3a(),
            anisotropy: look.anisotropy as f32,
        }
    }

    /// One for each of the media that its volume needs.
    pub fn split(self, volume: &Volume) -> Vec<Self> {
        if volume.drawn_colours().is_none() || self.extinction_ratio == Rgb::ONE {
            return vec![self];
        }
        let coloured = Self { part: Part::Coloured, extinction_ratio: Rgb::ONE, ..self.clone() };
        vec![Self { part: Part::Uncoloured, ..self }, coloured]
    }

    /// Whether it would build the same medium as another.
    pub fn matches(&self, other: &Self) -> bool {
        self.revision.is_some() && self == other
    }
}

pub struct Medium {
    /// Extinction per metre at 550 nm.
    pub bricks: Bricks,
    /// From metres to the bricks' coordinates, which are in voxels.
    pub to_local: DAffine3,
    pub to_world: DAffine3,
    /// A voxel's shortest edge, in metres.
    pub voxel: f64,
    /// The width of its finest features, in voxels: 1, or up to 2 if it was refined.
    pub feature_size: f64,
    /// Each channel's extinction over that at 550 nm.
    pub extinction_ratio: Rgb,
    /// If it varies, the greatest in each channel.
    pub albedo: Rgb,
    scattering: Option<Scattering>,
    pub anisotropy: f32,
    pub glow: Option<Glow>,
    /// Its rigid translation over the exposure, in metres, and the motion that is left.
    pub travel: DVec3,
    pub flow: Option<Flow>,
}

impl Medium {
    /// `None` for a volume that stops no light.
    pub fn new(volume: &Volume, recipe: &Recipe) -> Result<Option<Self>> {
        let (whole, part) = (volume.density, recipe.part);
        let colours = volume.drawn_colours();
        let density = colours.and_then(|[_, coloured]| part.density(whole, coloured));
        let scattering = colours.and_then(|colours| part.scattering(whole, colours, recipe.albedo));
        let volume = &Volume { density: density.as_ref().unwrap_or(whole), ..*volume };
        let original = Self::at_rest(volume, scattering.as_ref(), recipe)?;
        let Some(mut medium) = original else { return Ok(None) };
        let mut divisions = 1.0;
        if let Some(fine) = (recipe.refinement)
            .and_then(|wanted| refine::refined(volume, scattering.as_ref(), &wanted))
            && let Some(mut refined) =
                Self::at_rest(&fine.volume(volume), fine.scattering.as_ref(), recipe)?
        {
            // Smoothing moves soot over the flame, which no filter of the temperature undoes.
            let gain = escape::escape_ratio(&medium, &refined);
            refined.glow.iter_mut().for_each(|glow| glow.emissivity *= gain);
            divisions = fine.divisions;
            medium = Self { feature_size: divisions.min(2.0), ..refined };
        }
        medium.travel = recipe.drift * recipe.shutter;
        // Tiles are left only where they are too large to expand, and so to sweep.
        let velocity =
            volume.velocity.filter(|grid| grid.channels.len() == 3 && !has_tiles(volume.density));
        if let Some(grid) = velocity.filter(|_| recipe.shutter > 0.0) {
            let space = recipe.placement.inverse() * medium.to_world;
            let (rigid, flow) =
                flow::motion(&medium.bricks, grid, space, recipe.shutter, divisions)
                    .map_err(in_grid(grid))?;
            medium.travel += medium.to_world.transform_vector3(rigid.as_dvec3());
            medium.flow = flow;
        }
        Ok(Some(medium))
    }

    fn at_rest(
        volume: &Volume,
        scattering: Option<&[Grid; 3]>,
        recipe: &Recipe,
    ) -> Result<Option<Self>> {
        let Volume { density, temperature, flame, .. } = *volume;
        let Recipe { extinction_ratio, albedo, anisotropy, .. } = *recipe;
        let to_world = recipe.placement * density.index_to_world;
        let voxel = shortest_edge(density, to_world).map_err(in_grid(density))?;
        let bricks = Bricks::new(
            density,
            recipe.density_scale,
            (THICKEST_VOXEL / voxel) as f32,
            Some(voxel as f32),
        );
        let Some(bricks) = bricks.map_err(in_grid(density))? else { return Ok(None) };
        let scattering = scattering.map(|grids| Scattering::new(&bricks, density, grids));
        let scattering = scattering.transpose().map_err(in_grid(density))?;
        let to_index = |grid: &Grid| {
            shortest_edge(grid, grid.index_to_world).map_err(in_grid(grid))?;
            Ok(grid.index_to_world.inverse() * density.index_to_world)
        };
        let glow = temperature.map(|temperature| {
            let absorbed = if scattering.is_some() { Rgb::ONE } else { 1.0 - albedo };
            let kelvin = (temperature, recipe.temperature_scale);
            Glow::new(&bricks, kelvin, to_index(temperature)?, absorbed * recipe.emission)
                .map_err(in_grid(temperature))
        });
        let mut glow = glow.transpose()?.flatten();
        if let Some((glow, colour)) = glow.as_mut().zip(recipe.flame_colour.as_ref()) {
            let flame = flame.map(|grid| to_index(grid).map(|map| (grid, map))).transpose()?;
            glow.recolour(&bricks, colour, flame).map_err(|error| error.at("grid `flame`"))?;
        }
        let to_world = to_world * DAffine3::from_translation(bricks.origin);
        Ok(Some(Self {
            glow,
            bricks,
            to_local: to_world.inverse(),
            to_world,
            voxel,
            feature_size: 1.0,
            extinction_ratio,
            albedo: scattering.as_ref().map_or(albedo, |it| it.greatest_albedo),
            scattering,
            anisotropy,
            travel: DVec3::ZERO,
            flow: None,
        }))
    }

    pub fn moves(&self) -> bool {
        self.travel != DVec3::ZERO || self.flow.is_some()
    }

    /// Whether all channels have the same extinction.
    pub fn is_grey(&self) -> bool {
        self.extinction_ratio == Rgb::ONE
    }

    /// A position at a ray's time, in the bricks' coordinates as they move with the translation.
    #[inline]
    pub fn local_point(&self, position: DVec3, time: f32) -> DVec3 {
        self.to_local.transform_point3(position - self.travel * f64::from(time))
    }

    /// The flow, unless `time` is mid-exposure, when all is at rest.
    #[inline(always)]
    pub fn flow_at(&self, time: f32) -> Option<&Flow> {
        self.flow.as_ref().filter(|_| time != 0.0)
    }

    /// Where the smoke that is at a local point at a ray's time lies in the bricks.
    #[inline]
    pub fn rest_point(&self, point: Vec3A, time: f32) -> Vec3A {
        let Some(flow) = self.flow_at(time) else { return point };
        flow.look_back(point, time).map_or(flow::NOWHERE, |shift| point + shift)
    }

    /// Per metre at 550 nm.
    #[inline]
    pub fn extinction(&self, position: DVec3, time: f32) -> f32 {
        self.bricks.at(self.rest_point(self.local_point(position, time).as_vec3a(), time))
    }

    pub fn albedo_varies(&self) -> bool {
        self.scattering.is_some()
    }

    /// At a point of the bricks.
    #[inline(always)]
    pub fn albedo_at(&self, rest: Vec3A) -> Rgb {
        self.scattering.as_ref().map_or(self.albedo, |it| it.albedo(&self.bricks, rest))
    }

    /// The extinction and the albedo at a position and a time.
    #[inline]
    pub fn smoke_at(&self, position: DVec3, time: f32) -> (f32, Rgb) {
        let rest = self.rest_point(self.local_point(position, time).as_vec3a(), time);
        (self.bricks.at(rest), self.albedo_at(rest))
    }

    /// At sixteen places that have this `extinction`, if the albedo varies.
    #[inline(always)]
    pub fn albedos<S: Simd>(
        &self,
        places: &Places<S>,
        extinction: Floats<S>,
    ) -> Option<Triples<S>> {
        Some(self.scattering.as_ref()?.albedos(places, extinction))
    }

    /// Emission over extinction at a point of the bricks, unless all is cold there.
    #[inline(always)]
    pub fn source(&self, rest: Vec3A) -> Option<Rgb> {
        let glow = self.glow.as_ref()?;
        let (brick, within) = glow.locate(&self.bricks, rest)?;
        let source = glow.source(brick, within);
        Some(if self.albedo_varies() { source * (1.0 - self.albedo_at(rest)) } else { source })
    }

    /// The same at sixteen places, which have these [`Self::albedos`].
    #[inline(always)]
    pub fn sources<S: Simd>(
        &self,
        places: &Places<S>,
        albedos: &Option<Triples<S>>,
    ) -> Option<Triples<S>> {
        let sources = self.glow.as_ref()?.sources(places)?;
        let Some(Triples { x, y, z }) = *albedos else { return Some(sources) };
        Some(sources.times(Triples { x: -x + 1.0, y: -y + 1.0, z: -z + 1.0 }))
    }

    /// Roughly the mean of the channels of [`Self::source`], at each voxel of a glow's `hot` block.
    pub fn brightness(&self, glow: &Glow, hot: usize) -> Brick {
        let mut brightness = glow.brightness(hot + 1);
        if self.albedo_varies() {
            for (at, level) in brightness.iter_mut().enumerate().filter(|it| *it.1 > 0.0) {
                let voxel = glow.blocks[hot].as_ivec3() * 8 + glow::voxel_of(at);
                *level *= 1.0 - mean(self.albedo_at(voxel.as_vec3a()));
            }
        }
        brightness
    }

    /// The metres that the smoke at a position and a time would go in a whole exposure.
    pub fn travel_at(&self, position: DVec3, time: f32) -> DVec3 {
        let point = self.local_point(position, time).as_vec3a();
        let own = self.flow.as_ref().and_then(|flow| {
            Some(flow.look_back(point, time - 0.01)? - flow.look_back(point, time + 0.01)?)
        });
        self.travel + self.to_world.transform_vector3(own.unwrap_or_default().as_dvec3() / 0.02)
    }

    /// The local box that holds it through the exposure.
    pub fn swept_bounds(&self) -> [DVec3; 2] {
        let [low, high] = self.flow.as_ref().map_or(self.bricks.bounds, |flow| flow.bounds);
        let reach = self.to_local.transform_vector3(self.travel).abs() / 2.0;
        [low - reach, high + reach]
    }

    /// The centre and radius of a ball around that.
    pub fn ball(&self) -> (DVec3, f64) {
        let [low, high] = self.swept_bounds();
        let reach = self.to_world.matrix3.abs() * (high - low) / 2.0;
        (self.to_world.transform_point3((low + high) / 2.0), reach.length())
    }

    /// The part of a ray, up to `limit` metres, that is within the volume's box.
    #[inline]
    pub fn chord(&self, ray: &Ray, limit: f64) -> Option<Chord> {
        let origin = self.local_point(ray.origin, ray.time);
        let direction = self.to_local.transform_vector3(ray.direction.as_dvec3());
        let bounds = self.flow_at(ray.time).map_or(self.bricks.bounds, |flow| flow.bounds);
        let [enter, leave] = box_span(origin, direction, bounds)?;
        let span = [enter.max(0.0), leave.min(limit)];
        (span[0] < span[1]).then_some(Chord { origin, direction, span, time: ray.time })
    }
}

/// Whether any value of a grid, times `scale`, is a temperature that glows.
pub fn can_glow(temperature: &Grid, scale: f32) -> bool {
    let hot = |value: f32| value * scale > COLDEST_GLOW;
    temperature.tiles.iter().any(|tile| hot(tile.value[0]))
        || temperature.channels[0].par_iter().any(|block| hot(block.range()[1]))
}

fn has_tiles(grid: &Grid) -> bool {
    grid.tiles.iter().any(|tile| tile.active)
}

fn in_grid(grid: &Grid) -> impl Fn(Error) -> Error {
    |error| error.at(format!("grid `{}`", grid.name))
}

/// Of a voxel, in metres. Refuses a grid that cannot be rendered.
fn shortest_edge(grid: &Grid, to_world: DAffine3) -> Result<f64> {
    if grid.channels.len() != 1 {
        return Err(Error::input(
            "this must be a grid of numbers, not of vectors\n  help: name another grid",
        ));
    }
    let axes = to_world.matrix3;
    let edges = DVec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length());
    let solid = axes.determinant().abs() > 1e-6 * edges.element_product();
    let finite = to_world.is_finite();
    if !(finite && solid && edges.min_element() > 1e-12 && edges.max_element() < 1e12) {
        return Err(Error::input(format!(
            "its transform is flat or out of range, with voxel edges of {edges} m\n  \
             help: export it again with a voxel size from 1e-12 to 1e12 m"
        )));
    }
    Ok(edges.min_element())
}

/// A ray in a medium's own coordinates, where it is at `origin + direction * metres`.
#[derive(Clone, Copy)]
pub struct Chord {
    pub origin: DVec3,
    pub direction: DVec3,
    pub span: Span,
    pub time: f32,
}
