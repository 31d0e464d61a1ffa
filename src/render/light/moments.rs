//! The weighted mean and variance of points.

use glam::DVec3;

/// Weighted points, summed.
#[derive(Clone, Copy, Default)]
pub struct Moments {
    pub weight: f64,
    sum: DVec3,
    squares: DVec3,
}

impl Moments {
    #[inline]
    pub fn add(&mut self, point: DVec3, weight: f64) {
        self.merge(&Self { weight, sum: point * weight, squares: point * point * weight });
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    pub fn centre(&self) -> DVec3 {
        self.sum / self.weight.max(f64::MIN_POSITIVE)
    }

    pub fn variance(&self) -> DVec3 {
        let mean_square = self.squares / self.weight.max(f64::MIN_POSITIVE);
        (mean_square - self.centre() * self.centre()).max(DVec3::ZERO)
    }
}
