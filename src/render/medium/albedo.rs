//! Smoke whose albedo varies from place to place.
//!
//! Scattering is interpolated and then divided by extinction. So colours mix by their densities, and
//! the clear air at an edge lends them none.

use fearless_simd::prelude::*;
use glam::Vec3A;
use rayon::prelude::*;

use super::bricks::{self, Brick, Bricks, VALUES};
use super::layout::Layout;
use super::table::{EMPTY_ENTRIES, Places};
use crate::error::Result;
use crate::frame::{Grid, Reader};
use crate::grid::Block;
use crate::optics::Rgb;
use crate::render::lanes::{self, Floats, Triples};

/// A smaller share of the smoke is the rounding of an interpolation.
const NEGLIGIBLE: f32 = 1e-6;

/// Which of a volume's smoke a medium holds. A medium has one spectrum of extinction, and coloured
/// smoke is grey in that, so beside soot it is a medium of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    All,
    Uncoloured,
    Coloured,
}

impl Part {
    /// Its density, unless that is the volume's own.
    pub fn density(self, density: &Grid, coloured: &Grid) -> Option<Grid> {
        let share = match self {
            Self::All => return None,
            Self::Uncoloured => |coloured: f32| 1.0 - coloured,
            Self::Coloured => |coloured: f32| coloured,
        };
        let blocks = (&density.channels[0], density.topology.coords()).into_par_iter();
        let blocks = blocks.map(|(values, &coord)| {
            let [shares, ..] = Reader::new(coloured, density.index_to_world).block(coord);
            Block::from_fn(|at| match share(within(shares[at], 1.0)) {
                share if share > NEGLIGIBLE => values[at] * share,
                _ => 0.0,
            })
        });
        Some(like(density, blocks.collect()))
    }

    /// Its density times its albedo, in each channel. Smoke without a colour has the `usual` one.
    /// `None` if that is all of it.
    pub fn scattering(self, density: &Grid, colours: [&Grid; 2], usual: Rgb) -> Option<[Grid; 3]> {
        let usual = match self {
            Self::All => usual,
            Self::Uncoloured => return None,
            Self::Coloured => Rgb::ZERO,
        };
        let blocks = (&density.channels[0], density.topology.coords()).into_par_iter();
        let blocks = blocks.map(|(values, &coord)| {
            let [colour, [shares, ..]] =
                colours.map(|grid| Reader::new(grid, density.index_to_world).block(coord));
            let [red, green, blue] = [0, 1, 2].map(|channel| {
                Block::from_fn(|at| {
                    let share = within(shares[at], 1.0);
                    let own = within(colour[channel][at], share);
                    values[at] * (own + (1.0 - share) * usual[channel])
                })
            });
            (red, (green, blue))
        });
        let (red, (green, blue)) = blocks.unzip();
        Some([red, green, blue].map(|values| like(density, values)))
    }
}

/// From 0 to `most`, even for the NaN that a grid with a flat transform gives.
#[inline(always)]
fn within(value: f32, most: f32) -> f32 {
    if value > 0.0 { value.min(most) } else { 0.0 }
}

/// Other values on the same voxels.
fn like(grid: &Grid, values: Vec<Block>) -> Grid {
    let Grid { name, index_to_world, topology, active, .. } = grid;
    Grid { active: active.clone(), ..Grid::all_active(name, *index_to_world, topology, values) }
}

/// The scattering per metre in each channel, numbered as the bricks of the extinction are.
pub struct Scattering {
    bricks: Vec<[Brick; 3]>,
    /// No albedo is greater.
    pub greatest_albedo: Rgb,
}

impl Scattering {
    /// The grids share one topology and have no tiles. `extinction` was made from the `density`.
    pub fn new(extinction: &Bricks, density: &Grid, scattering: &[Grid; 3]) -> Result<Self> {
        let neighbourhoods = Layout::new(density)?.map(|it| it.neighbourhoods).unwrap_or_default();
        let mut bricks = vec![[[0.0; VALUES]; 3]; EMPTY_ENTRIES as usize];
        let filled = neighbourhoods.par_iter().enumerate().map(|(number, neighbourhood)| {
            let own = bricks::fill(density, neighbourhood);
            let scaled = extinction.numbered(EMPTY_ENTRIES + number as u32);
            scattering.each_ref().map(|grid| {
                let values = bricks::fill(grid, neighbourhood);
                std::array::from_fn(|at| match own[at] > 0.0 {
                    true => scaled[at] * (values[at] / own[at]).clamp(0.0, 1.0),
                    false => 0.0,
                })
            })
        });
        bricks.par_extend(filled);
        let greatest = bricks.par_iter().enumerate().map(|(number, channels)| {
            let voxels = extinction.numbered(number as u32).iter().enumerate();
            voxels.fold(Rgb::ZERO, |most, (at, &extinction)| {
                most.max(over(channels.each_ref().map(|brick| brick[at]).into(), extinction))
            })
        });
        Ok(Self { greatest_albedo: greatest.reduce(|| Rgb::ZERO, Rgb::max), bricks })
    }

    /// At a point of the bricks.
    #[inline(never)]
    pub fn albedo(&self, extinction: &Bricks, point: Vec3A) -> Rgb {
        let (block, within) = extinction.table.block_at(point);
        let brick = extinction.table.entry(block);
        let channel = |at: usize| bricks::interpolate(&self.bricks[brick as usize][at], within);
        over(Rgb::new(channel(0), channel(1), channel(2)), extinction.value(brick, within))
    }

    /// At sixteen places, which have this `extinction`.
    #[inline(always)]
    pub fn albedos<S: Simd>(&self, places: &Places<S>, extinction: Floats<S>) -> Triples<S> {
        let (values, side) = (self.bricks.as_flattened().as_flattened(), bricks::SIDE as u32);
        let mut albedos = [extinction.max(f32::MIN_POSITIVE); 3];
        for (channel, albedo) in (0..).zip(&mut albedos) {
            let start = (places.brick * 3 + channel) * VALUES as u32;
            *albedo = (lanes::trilinear(values, start, side, places.within) / *albedo).min(1.0);
        }
        let [x, y, z] = albedos;
        Triples { x, y, z }
    }
}

#[inline]
fn over(scattering: Rgb, extinction: f32) -> Rgb {
    (scattering / extinction.max(f32::MIN_POSITIVE)).min(Rgb::ONE)
}
