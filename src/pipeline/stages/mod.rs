//! The stages that write a shot's files: simulate, retime, export, render, develop, and the movies.

pub mod deliver;
pub mod develop;
pub mod export;
pub mod movie;
pub mod render;
pub mod retime;
mod save_timer;
pub mod simulate;
mod storage;
pub mod surface;
mod upres;
