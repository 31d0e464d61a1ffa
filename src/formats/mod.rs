//! File formats: bytes to types and back. Nothing here opens a file.

pub mod exr;
pub mod png;
pub mod vdb;
