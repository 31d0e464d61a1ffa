//! Shapes and where they stand.

mod cells;
mod neighbours;
mod pose;
mod ray;
mod shape;

pub use cells::cell_order;
pub use neighbours::{Extent, GROUP, Neighbours};
pub use pose::Pose;
pub use ray::{Span, box_span};
pub use shape::Shape;
