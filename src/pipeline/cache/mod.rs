//! What each output depends on, and whether the copy in the output folder is current.

pub mod archiving;
pub mod coverage;
pub mod identity;
pub mod keys;
mod planned;
pub mod records;
