//! Shapes and where they stand.

mod pose;
mod shape;

pub use pose::Pose;
pub use shape::Shape;
