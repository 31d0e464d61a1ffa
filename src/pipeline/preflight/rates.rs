//! What one voxel, particle or pixel costs. benches/estimates.py compares the sums with real runs.

use crate::scene::balloon::Balloon;
use crate::scene::render::{Method, Render};
use crate::scene::simulation::GasSetup;
use crate::scene::upres::Upres;

#[derive(Clone, Copy)]
pub struct Rate {
    /// Seconds of one core, for each step.
    pub seconds: f64,
    pub memory: f64,
    /// Bytes in the cache, for each frame.
    pub cache: f64,
    /// Bytes in the USD export, for each frame.
    pub usd: f64,
    /// Bytes in a checkpoint.
    pub checkpoint: f64,
}

const fn rate(microseconds: f64, [memory, cache, usd, checkpoint]: [f64; 4]) -> Rate {
    Rate { seconds: microseconds * 1e-6, memory, cache, usd, checkpoint }
}

/// An active voxel. A step is two advections, and the cache holds compressed floats.
pub const VOXEL: Rate = rate(0.5, [125.0, 13.0, 0.0, 25.0]);
pub const BURNING_VOXEL: Rate = rate(0.6, [175.0, 16.0, 0.0, 35.0]);
/// Seconds of one core to retime a byte of the cache.
pub const RETIMED_BYTE: f64 = 40e-9;
/// The memory that retiming an up-res takes, over that of making it.
pub const RETIMED_MEMORY: f64 = 1.6;
/// The peak memory of a sparse gas over that of a dense one of as many voxels: 1.4 to 1.8 in the
/// shipped scenes.
const SPARSE_MEMORY: f64 = 1.5;
/// A parcel of powder. Its time is for a whole frame.
pub const PARCEL: Rate = rate(5.0, [345.0, 44.0, 130.0, 64.0]);
/// A particle of liquid.
pub const DROP: Rate = rate(0.4, [200.0, 40.0, 110.0, 150.0]);
/// A photon. Each bounce and each frame counts as a step, and about half are in flight in any
/// frame.
pub const PHOTON: Rate = rate(0.3, [150.0, 25.0, 65.0, 70.0]);
/// A node of a solid. Its time is for a whole frame: a soft solid takes many steps, and a stiff one
/// a factorisation.
pub const NODE: Rate = rate(400.0, [18e3, 0.0, 0.0, 500.0]);
/// A triangle of a solid's or a balloon's surface. A rigid object's triangles are exported only
/// once.
pub const TRIANGLE: Rate = rate(1.0, [100.0, 37.0, 62.0, 0.0]);
/// The fixed cost of a frame: its row of `stats.csv`, and its record.
pub const ROW: Rate = rate(300.0, [0.0, 650.0, 0.0, 0.0]);

/// Bytes in the renderer for a sphere and for a triangle, including the BVH.
pub const DRAWN_POINT: f64 = 200.0;
pub const DRAWN_TRIANGLE: f64 = 150.0;

/// Bytes of memory for the program itself and its tables.
pub const IDLE_BYTES: f64 = 15e6;

/// Bytes on disk for `blender.py` and a minimal `stage.usda`.
pub const SCRIPT_BYTES: f64 = 55e3;

pub fn voxel(settings: &GasSetup) -> Rate {
    let dense = if settings.fire.is_some() { BURNING_VOXEL } else { VOXEL };
    if settings.is_dense() { dense } else { Rate { memory: SPARSE_MEMORY * dense.memory, ..dense } }
}

/// A voxel of the up-res, with its part of the simulation that is stepped beside it.
pub fn fine_voxel(upres: &Upres) -> Rate {
    rate(0.04, [24.0 + 400.0 / f64::from(upres.factor.0.pow(3)), 5.0, 0.0, 9.0])
}

/// Estimated number of active voxels in a burner's flame.
pub fn flame_voxels(balloon: &Balloon) -> f64 {
    const CUBIC_METRES: f64 = 40.0;
    CUBIC_METRES / (balloon.voxel_size * balloon.voxel_size * balloon.voxel_size)
}

/// Of the surface of so many particles, as they splash. A cube of them has about half as many.
pub fn liquid_triangles(particles: f64) -> f64 {
    110.0 * libm::cbrt(particles * particles)
}

pub fn pixels(render: &Render) -> f64 {
    render.data_size().as_dvec2().element_product()
}

pub fn bytes_per_pixel(render: &Render) -> f64 {
    let method = if render.method == Method::March { 270.0 } else { 160.0 };
    method + 25.0 * render.layers.len() as f64
}
