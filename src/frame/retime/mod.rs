//! Frames between those of a cache: volumes are carried along their velocity, and points and
//! vertices follow their own.

mod carry;
mod flow;
mod glow;
mod particles;
mod sharpen;
mod tricubic;
mod volume;

pub use particles::{paths, points, surface};
pub use volume::{Air, VELOCITY, volume};

/// A moment between two frames.
#[derive(Clone, Copy)]
pub struct Between {
    /// From 0 at the earlier frame to 1 at the later.
    pub along: f32,
    /// From one frame to the other.
    pub seconds: f32,
}

impl Between {
    fn lerp(self, [before, after]: [f64; 2]) -> f64 {
        before + (after - before) * f64::from(self.along)
    }
}
