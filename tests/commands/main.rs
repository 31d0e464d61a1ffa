//! The `flashpot` binary, run as a user runs it.

mod bad_input;
mod determinism;
mod edits;
mod export;
mod figures;
mod film;
mod fire;
mod flights;
mod foreign;
mod inspect;
mod liquid;
mod meshes;
mod output;
mod resume;
mod sharing;
mod solids;
mod workspace;
