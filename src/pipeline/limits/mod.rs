//! Refusing work that the machine cannot hold, before any of it is allocated.

mod memory;

pub use memory::budget;
