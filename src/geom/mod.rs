//! Shapes and where they stand.

mod pose;
mod ray;
mod shape;

pub use pose::Pose;
pub use ray::{Span, box_span};
pub use shape::Shape;
