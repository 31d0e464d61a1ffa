//! Flashpot simulates smoke, renders it and exports it, with the same bytes every time.

mod develop;
mod error;
mod formats;
mod frame;
mod geom;
mod grid;
mod math;
mod optics;
mod par;
mod render;
mod scene;
mod sim;
mod simd;

pub use error::Error;
