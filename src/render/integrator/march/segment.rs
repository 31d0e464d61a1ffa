//! The radiance and the transmittance of sixteen segments of camera rays.

use crate::optics::Rgb;
use crate::render::lanes::LANES;

/// The rows of a [`SegmentIntegral`].
pub const TRANSMITTANCE: usize = 0;
pub const EMITTED: usize = 1;
/// The sunlight that the media scatter once.
pub const SUNLIT: usize = 2;
/// What they scatter from the irradiance cache. A row follows it for each light group.
pub const INDIRECT: usize = 3;

/// What the media do to one ray for each pixel of a cell.
#[derive(Clone)]
pub struct SegmentIntegral {
    pub rows: Vec<[Rgb; LANES]>,
    /// The distances between which any ray met smoke. They are crossed if none did.
    pub span: [f64; 2],
}

impl SegmentIntegral {
    pub fn clear(groups: usize) -> Self {
        let mut rows = vec![[Rgb::ZERO; LANES]; INDIRECT + 1 + groups];
        rows[TRANSMITTANCE] = [Rgb::ONE; LANES];
        Self { rows, span: [f64::INFINITY, 0.0] }
    }

    pub fn is_clear(&self) -> bool {
        self.span[0] > self.span[1]
    }

    /// Moves a share of the way to another.
    pub fn blend(&mut self, other: &Self, share: f32) {
        for (ours, theirs) in self.rows.as_flattened_mut().iter_mut().zip(other.rows.as_flattened())
        {
            *ours += (theirs - *ours) * share;
        }
        self.widen(other.span);
    }

    pub fn widen(&mut self, span: [f64; 2]) {
        self.span = [self.span[0].min(span[0]), self.span[1].max(span[1])];
    }
}
