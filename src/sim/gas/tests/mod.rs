//! The gas, beyond its validation cases.

mod boundaries;
mod bursts;
mod colours;
mod enclosures;
mod files;
mod flames;
mod flows;
mod invariance;
mod sources;
mod transport;
mod upres;
mod wind;

use std::path::Path;

use super::Gas;
use super::bench::{INVISCID, slab};
use crate::scene::Scene;

fn gas(text: &str) -> Gas {
    let scene = Scene::parse(Path::new("case.toml"), text, &[]).unwrap();
    Gas::new(&scene.simulation.unwrap().gas.unwrap(), 0.0, &[]).unwrap()
}

fn assert_near(found: f64, expected: f64, share: f64) {
    println!("{found} against {expected}: {:+.2} %", 100.0 * (found / expected - 1.0));
    assert!((found / expected - 1.0).abs() <= share, "{found} is not within {share} of {expected}");
}

impl Gas {
    fn run(&mut self, from: f64, to: f64, frames: u32) {
        // On a worker, as in a shot: from outside the pool each kernel costs two context switches.
        rayon::scope(|_| self.try_run(from, to, frames)).unwrap();
    }
}
