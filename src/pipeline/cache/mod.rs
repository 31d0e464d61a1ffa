//! What each output depends on, and whether the copy in the output folder is current.

pub mod coverage;
pub mod displace;
pub mod identity;
pub mod keys;
mod planned;
pub mod records;
