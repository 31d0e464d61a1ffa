//! Loading what a frame needs: meshes, pictures, volumes and points, from the cache or from the
//! files that the scene names.

pub mod animation;
pub mod cache_files;
pub mod cached;
pub mod clouds;
pub mod feeds;
pub mod files;
pub mod follow;
pub mod foreign;
pub mod grids;
pub mod inputs;
mod meshes;
pub mod pictures;
pub mod retimed;
pub mod sequence;
pub mod solid_look;
pub mod solids;
