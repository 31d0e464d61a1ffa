//! The three methods.

pub mod march;
pub mod path;
pub mod photon;
