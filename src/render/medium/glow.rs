//! The temperature of a medium where it is hot enough to shine, on the lattice of its density.
//!
//! Temperature is interpolated and Planck's law applied afterwards. Radiance spans a dozen stops
//! from one voxel to the next, and interpolating that would show the voxels.

use std::borrow::Cow;

use fearless_simd::prelude::*;
use glam::{DAffine3, DMat3, DVec3, IVec3, UVec3, Vec3A};
use rayon::prelude::*;

use super::bricks;
use super::bricks::{Brick, Bricks, SIDE, VALUES};
use super::hues::Hues;
use super::table::Places;
use crate::error::{Error, Result};
use crate::frame::Grid;
use crate::grid::coords_within;
use crate::optics::{
    BLACKBODY, Blackbody, COLDEST_GLOW, FlameColour, HOTTEST_GLOW, RampInput, Rgb, mean,
};
use crate::render::lanes;
use crate::render::lanes::{Floats, Triples};
use crate::simd::lerp;

/// About 6 GB, with the tables that sample them as lights.
const MOST_HOT_BLOCKS: usize = 1 << 20;
/// A voxel below this many kelvin has no temperature of its own.
pub const UNSET: f32 = 1.0;

pub struct Glow {
    /// Emission per metre over extinction and Planck's radiance: the absorbed share of the
    /// extinction (Kirchhoff's law), times the look's `emission`. Where the albedo varies, that share
    /// is left to [`super::Medium::source`].
    pub emissivity: Rgb,
    /// Planck's law, in the colours of any tint or ramp over temperature.
    spectrum: Cow<'static, Blackbody>,
    /// Of a ramp over `flame`.
    hues: Option<Box<Hues>>,
    /// The blocks that are hot. Their bricks are numbered from 1.
    pub blocks: Vec<UVec3>,
    /// Kelvin. The first is for all cold blocks.
    pub bricks: Vec<Brick>,
    /// The brick of each block of the density.
    table: Vec<u32>,
}

impl Glow {
    /// `to_index` leads from the density's indices to the temperature's. `None` if no smoke is hot.
    pub fn new(
        density: &Bricks,
        (temperature, scale): (&Grid, f32),
        to_index: DAffine3,
        emissivity: Rgb,
    ) -> Result<Option<Self>> {
        if emissivity == Rgb::ZERO || !super::can_glow(temperature, scale) {
            return Ok(None);
        }
        let Some(source) = Bricks::new(temperature, scale, HOTTEST_GLOW, None)? else {
            return Ok(None);
        };
        let to_source = between(density, to_index, &source);
        let reach = to_source.matrix3.abs() * DVec3::splat(4.0);
        let is_hot = |block: &UVec3| {
            let centre = to_source.transform_point3(block.as_dvec3() * 8.0 + 4.0);
            source.greatest_within([centre - reach, centre + reach]) > COLDEST_GLOW
        };
        let blocks: Vec<UVec3> = density.table.filled_blocks().filter(is_hot).collect();
        if blocks.len() > MOST_HOT_BLOCKS {
            return Err(Error::input(
                "over 500 million voxels glow\n  help: resample the volume to larger voxels",
            ));
        }

        let mut bricks = vec![[0.0; VALUES]];
        bricks.par_extend(blocks.par_iter().map(|&block| {
            carried_into_clear_air(&resampled(&source, to_source, block), density.brick(block))
        }));
        let mut table = vec![0; density.table.block_count()];
        for (brick, &block) in (1..).zip(&blocks) {
            table[density.table.block_number(block)] = brick;
        }
        let (spectrum, hues) = (Cow::Borrowed(&*BLACKBODY), None);
        let glow = Self { emissivity, spectrum, hues, blocks, bricks, table };
        Ok((!glow.blocks.is_empty()).then_some(glow))
    }

    /// Replaces Planck's hue. The `flame` grid comes with the map from the density's indices to its
    /// own, and is 0 if there is none.
    pub fn recolour(
        &mut self,
        density: &Bricks,
        colour: &FlameColour,
        flame: Option<(&Grid, DAffine3)>,
    ) -> Result<()> {
        if colour.input == RampInput::Kelvin {
            self.spectrum = Cow::Owned(colour.table());
            return Ok(());
        }
        let mut bricks = vec![[0.0; VALUES]; self.bricks.len()];
        if let Some((grid, to_index)) = flame
            && let Some(source) = Bricks::new(grid, 1.0, f32::MAX, None)?
        {
            let to_source = between(density, to_index, &source);
            (&mut bricks[1..], &self.blocks)
                .into_par_iter()
                .for_each(|(brick, &block)| *brick = resampled(&source, to_source, block));
        }
        self.hues = Some(Box::new(Hues::new(colour, bricks)));
        Ok(())
    }

    /// The mean of the channels of [`Self::source`] at each voxel of a brick, and 0 at least.
    pub fn brightness(&self, brick: usize) -> Brick {
        let level = |source: Rgb| mean(source).max(0.0);
        match self.hues {
            Some(_) => std::array::from_fn(|at| level(self.source(brick, voxel_of(at).as_vec3a()))),
            None => (self.bricks[brick])
                .map(|kelvin| level(self.emissivity * self.spectrum.radiance(kelvin))),
        }
    }

    /// The number of the hot brick at a point of the density's lattice, and the place in it.
    #[inline]
    pub fn locate(&self, density: &Bricks, point: Vec3A) -> Option<(usize, Vec3A)> {
        let (block, within) = density.table.block_at(point);
        let brick = self.table[density.table.block_number(block)] as usize;
        (brick != 0).then_some((brick, within))
    }

    /// Emission over extinction: the radiance that a thick layer of this would have.
    #[inline(always)]
    pub fn source(&self, brick: usize, within: Vec3A) -> Rgb {
        let radiance = self.spectrum.radiance(bricks::interpolate(&self.bricks[brick], within));
        match &self.hues {
            Some(hues) => self.emissivity * hues.recolour(radiance, brick, within),
            None => self.emissivity * radiance,
        }
    }

    /// [`Self::source`] at sixteen places, unless all are cold.
    #[inline(always)]
    pub fn sources<S: Simd>(&self, places: &Places<S>) -> Option<Triples<S>> {
        let brick = lanes::gather(&self.table, places.block);
        if brick.simd_eq(0).all_true() {
            return None;
        }
        let values = self.bricks.as_flattened();
        let kelvin = lanes::trilinear(values, brick * VALUES as u32, SIDE as u32, places.within);
        let (simd, hot) = (kelvin.simd, kelvin.simd_gt(COLDEST_GLOW));
        if !hot.any_true() {
            return None;
        }
        let position = Floats::splat(simd, Blackbody::KELVIN_AT_ONE) / kelvin.max(COLDEST_GLOW);
        let (entry, along) = lanes::split(position);
        let mut sources = [Floats::splat(simd, 0.0); 3];
        for (channel, source) in sources.iter_mut().enumerate() {
            let (hotter, colder) = lanes::gather_pairs(&self.spectrum.channels[channel], entry);
            *source = lerp(hotter, colder, along);
        }
        if let Some(hues) = &self.hues {
            hues.recolour_lanes(&mut sources, brick, places.within);
        }
        for (channel, source) in sources.iter_mut().enumerate() {
            *source = hot.select(*source * self.emissivity[channel], Floats::splat(simd, 0.0));
        }
        let [x, y, z] = sources;
        Some(Triples { x, y, z })
    }
}

/// From the coordinates of one grid's bricks to another's, given the map between their indices.
fn between(from: &Bricks, to_index: DAffine3, to: &Bricks) -> DAffine3 {
    DAffine3::from_translation(-to.origin) * to_index * DAffine3::from_translation(from.origin)
}

/// The values of `source` on a block of the density's lattice.
fn resampled(source: &Bricks, to_source: DAffine3, block: UVec3) -> Brick {
    // Our own grids share one lattice, and their bricks need only be copied.
    let is_parallel = to_source.matrix3.abs_diff_eq(DMat3::IDENTITY, 1e-9);
    let corner = to_source.transform_point3(block.as_dvec3() * 8.0).as_vec3a();
    match source.table.block_at(corner + 0.5) {
        (same, _) if is_parallel && corner.abs_diff_eq(same.as_vec3a() * 8.0, 1e-4) => {
            *source.brick(same)
        }
        _ => std::array::from_fn(|at| {
            let voxel = block.as_ivec3() * 8 + voxel_of(at);
            source.at(to_source.transform_point3(voxel.as_dvec3()).as_vec3a())
        }),
    }
}

pub fn voxel_of(at: usize) -> IVec3 {
    glam::usizevec3(at / (SIDE * SIDE), at / SIDE % SIDE, at % SIDE).as_ivec3()
}

/// Gives voxels with neither smoke nor temperature the mean of their neighbours'. Smoke fades out
/// toward them, and with 0 K there every flame would wear a cold, black skin.
fn carried_into_clear_air(kelvin: &Brick, extinction: &Brick) -> Brick {
    let last = IVec3::splat(SIDE as i32 - 1);
    std::array::from_fn(|at| {
        if kelvin[at] >= UNSET || extinction[at] > 0.0 {
            return kelvin[at];
        }
        let voxel = voxel_of(at);
        let around = coords_within((voxel - 1).max(IVec3::ZERO), (voxel + 1).min(last))
            .map(|near| kelvin[bricks::voxel_number(near)])
            .filter(|&kelvin| kelvin >= UNSET);
        let (sum, count) = around.fold((0.0, 0.0), |(sum, count), near| (sum + near, count + 1.0));
        sum / f32::max(count, 1.0)
    })
}
