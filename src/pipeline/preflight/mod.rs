//! Checks before any long work: limits on memory and steps, and estimates of the cost.

pub mod estimate;
pub mod limits;
pub mod liquids;
pub mod placement;
pub mod rates;
