//! A pixel as a list of RGB channels: its light, split by what the camera saw, then its groups.

use glam::{UVec2, Vec3};

use super::TILE;
use crate::optics::Rgb;
use crate::scene::object::Matte;

/// The transmittance to the sky and to holdouts, times the share of the pixel that they cover.
pub const CLEAR: usize = 0;
/// The same for shadow catchers.
pub const CATCHER_COVERAGE: usize = 1;
/// The glow of fire and of emitters, seen directly.
pub const EMISSION: usize = 2;
/// What smoke scatters.
pub const SCATTER: usize = 3;
/// What surfaces reflect, and the sky unless a plate takes its place.
pub const SURFACES: usize = 4;
pub const CATCHER: usize = 5;
/// The first light group. The groups add up to the four channels before them.
pub const GROUPS: usize = 6;

/// What a camera ray ends on.
#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    Smoke,
    Surface,
    Catcher,
    Holdout,
    Sky,
}

impl Seen {
    #[inline]
    pub fn of_surface(matte: Option<Matte>) -> Self {
        match matte {
            None => Self::Surface,
            Some(Matte::Catcher) => Self::Catcher,
            Some(Matte::Holdout) => Self::Holdout,
        }
    }

    /// The channel of the light that it reflects or scatters. Over a plate, all that is left of the
    /// sky is the tint that smoke gives it, which one alpha cannot hold.
    #[inline]
    pub fn channel(self, is_over_plate: bool) -> usize {
        match self {
            Self::Smoke => SCATTER,
            Self::Sky if is_over_plate => SCATTER,
            Self::Catcher => CATCHER,
            Self::Surface | Self::Holdout | Self::Sky => SURFACES,
        }
    }

    /// The channel of the transmittance to it, unless it is opaque in the image.
    #[inline]
    pub fn coverage(self) -> Option<usize> {
        match self {
            Self::Smoke | Self::Surface => None,
            Self::Catcher => Some(CATCHER_COVERAGE),
            Self::Holdout | Self::Sky => Some(CLEAR),
        }
    }
}

/// All of a pixel's light.
#[inline]
pub fn radiance(pixel: &[Vec3]) -> Rgb {
    pixel[EMISSION..GROUPS].iter().sum::<Vec3>().into()
}

/// Where a pixel lies in its tile, row by row.
#[inline]
pub fn index_in_tile(pixel: UVec2) -> usize {
    (pixel.y % TILE * TILE + pixel.x % TILE) as usize
}

/// The pixels of a whole image.
pub struct Pixels {
    size: UVec2,
    /// Row by row. Each has the channels of its pixels, or nothing if it lies outside the region.
    tiles: Vec<Vec<Vec3>>,
    black: Vec<Vec3>,
}

impl Pixels {
    pub fn new(size: UVec2, channels: usize, tiles: Vec<Vec<Vec3>>) -> Self {
        Self { size, tiles, black: vec![Vec3::ZERO; channels] }
    }

    pub fn count(&self) -> usize {
        self.size.element_product() as usize
    }

    /// Adds another pass over the same film, without its coverage.
    pub fn add_light(&mut self, other: &Self) {
        let channels = self.black.len();
        for (own, other) in self.tiles.iter_mut().zip(&other.tiles) {
            for (own, other) in own.chunks_mut(channels).zip(other.chunks(channels)) {
                own.iter_mut().zip(other).skip(EMISSION).for_each(|(own, other)| *own += other);
            }
        }
    }

    /// By its number, row by row.
    #[inline]
    pub fn get(&self, index: usize) -> &[Vec3] {
        let pixel = UVec2::new(index as u32 % self.size.x, index as u32 / self.size.x);
        let tile = pixel.y / TILE * self.size.x.div_ceil(TILE) + pixel.x / TILE;
        let (first, channels) = (index_in_tile(pixel) * self.black.len(), self.black.len());
        self.tiles[tile as usize].get(first..first + channels).unwrap_or(&self.black)
    }
}
