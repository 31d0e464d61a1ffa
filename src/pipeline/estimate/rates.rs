//! What one voxel, particle or pixel costs. docs/limits.md compares the sums with real runs.

use crate::scene::balloon::Balloon;
use crate::scene::render::{Method, Render};
use crate::scene::simulation::GasSetup;

#[derive(Clone, Copy)]
pub struct Rate {
    /// Of one core, for each step.
    pub seconds: f64,
    pub memory: f64,
    /// Bytes in the cache, for each frame.
    pub cache: f64,
    /// Bytes in a checkpoint.
    pub checkpoint: f64,
}

/// Of the active ones, only those that hold smoke are cached. These are compressed floats.
pub const VOXEL: Rate = Rate { seconds: 280e-9, memory: 115.0, cache: 12.0, checkpoint: 25.0 };
pub const BURNING_VOXEL: Rate =
    Rate { seconds: 400e-9, memory: 135.0, cache: 16.0, checkpoint: 35.0 };
/// Of powder. It burns away, and its step is the frame.
pub const PARCEL: Rate = Rate { seconds: 4e-6, memory: 320.0, cache: 30.0, checkpoint: 64.0 };
/// A particle of liquid.
pub const DROP: Rate = Rate { seconds: 180e-9, memory: 165.0, cache: 40.0, checkpoint: 150.0 };
/// Its steps are its bounces and the frames. About half are in flight in any frame.
pub const PHOTON: Rate = Rate { seconds: 200e-9, memory: 150.0, cache: 25.0, checkpoint: 70.0 };
/// Of a solid, whose step here is the frame: a soft one needs many, and a stiff one a factor.
pub const NODE: Rate = Rate { seconds: 400e-6, memory: 18e3, cache: 0.0, checkpoint: 500.0 };
/// Of a solid's surface.
pub const TRIANGLE: Rate = Rate { seconds: 1e-6, memory: 300.0, cache: 40.0, checkpoint: 0.0 };
/// The meshes of one.
pub const BALLOON: Rate = Rate { seconds: 0.1, memory: 15e6, cache: 1.5e6, checkpoint: 0.0 };

/// The program itself and its tables.
pub const IDLE_BYTES: f64 = 12e6;

pub fn voxel(settings: &GasSetup) -> Rate {
    if settings.fire.is_some() { BURNING_VOXEL } else { VOXEL }
}

/// Those that a burner's flame keeps active.
pub fn flame_voxels(balloon: &Balloon) -> f64 {
    const CUBIC_METRES: f64 = 40.0;
    CUBIC_METRES / (balloon.voxel_size * balloon.voxel_size * balloon.voxel_size)
}

pub fn pixels(render: &Render) -> f64 {
    render.size.iter().map(|side| f64::from(side.0)).product()
}

pub fn bytes_per_pixel(render: &Render) -> f64 {
    let method = if render.method == Method::March { 270.0 } else { 160.0 };
    method + 25.0 * render.layers.len() as f64
}
