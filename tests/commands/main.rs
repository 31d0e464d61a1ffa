//! The `flashpot` binary, run as a user runs it.

mod bad_input;
mod cases;
mod colours;
mod decks;
mod deforming;
mod determinism;
mod direction;
mod edits;
mod export;
mod farm;
mod figures;
mod film;
mod fire;
mod first_steps;
mod flights;
mod folder;
mod foreign;
mod gas;
mod histories;
mod inspect;
#[cfg(unix)]
mod limits;
mod liquid;
mod meshes;
mod output;
mod pictures;
mod points;
mod resume;
mod retime;
mod sharing;
mod shots;
mod solids;
mod tables;
mod upres;
mod volumes;
mod workspace;
