//! The stages that write a shot's files: simulate, export, render, develop, and the movies.

pub mod develop;
pub mod export;
pub mod movie;
mod pace;
pub mod render;
pub mod simulate;
mod storage;
