//! A pixel's light, kept apart by what the camera saw.

use std::ops::{AddAssign, Index, IndexMut, Mul};

use glam::{DVec4, Vec4};

use crate::scene::object::Matte;

#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    /// The glow of fire and of emitters.
    Emission,
    /// What smoke scatters.
    Scatter,
    Surface,
    /// The sky and the shadow catchers, which a plate may stand for.
    Behind,
    Holdout,
}

impl Seen {
    #[inline]
    pub fn of_surface(matte: Option<Matte>) -> Self {
        match matte {
            None => Self::Surface,
            Some(Matte::Catcher) => Self::Behind,
            Some(Matte::Holdout) => Self::Holdout,
        }
    }
}

/// For each [`Seen`], its light and the share of the pixel that it covers.
#[derive(Clone, Copy, Default)]
pub struct Parts<T>(pub [T; 5]);

pub type Pixel = Parts<Vec4>;
pub type PixelSum = Parts<DVec4>;

impl<T> Index<Seen> for Parts<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, seen: Seen) -> &T {
        &self.0[seen as usize]
    }
}

impl<T> IndexMut<Seen> for Parts<T> {
    #[inline(always)]
    fn index_mut(&mut self, seen: Seen) -> &mut T {
        &mut self.0[seen as usize]
    }
}

impl<T: AddAssign> AddAssign for Parts<T> {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(part, more)| *part += more);
    }
}

impl Mul<Vec4> for Pixel {
    type Output = Self;

    #[inline]
    fn mul(self, factor: Vec4) -> Self {
        Self(self.0.map(|part| part * factor))
    }
}

impl PixelSum {
    pub fn mean(&self, samples: u32) -> Pixel {
        Parts(self.0.map(|sum| (sum / f64::from(samples)).as_vec4()))
    }
}
