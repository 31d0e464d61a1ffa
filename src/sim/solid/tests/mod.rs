//! Solids against closed forms and published benchmarks.

mod contact;
mod coupling;
mod elements;
mod impact;
mod motion;
mod statics;

use std::collections::BTreeMap;
use std::path::Path;

use glam::DVec3;

use super::{Model, Solids, mesher};
use crate::frame::Frame;
use crate::geom::Tets;
use crate::scene::Scene;
use crate::scene::value::Whole;
use crate::sim::World;

/// Solids that name no `order` get linear elements, which are quick.
fn scene(text: &str) -> Scene {
    let mut scene = Scene::parse(Path::new("test.toml"), text, &[]).unwrap();
    for solid in scene.simulation.iter_mut().flat_map(|all| all.solids.values_mut()) {
        solid.order.get_or_insert(Whole(1));
    }
    scene
}

/// The solids of a scene, with each mesh changed by `bend`.
fn models(scene: &Scene, bend: impl Fn(Tets) -> Tets) -> Vec<Model> {
    let solids = scene.simulation.as_ref().unwrap().solids.iter();
    let tets = |solid| bend(mesher::fill(solid).unwrap());
    solids
        .map(|(name, solid)| Model::new(name, solid, tets(solid), &scene.document).unwrap())
        .collect()
}

/// One solid with these keys.
fn model(keys: &str) -> Model {
    models(&scene(&format!("[solid.test]\n{keys}")), |tets| tets).remove(0)
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    let error = found / expected - 1.0;
    assert!(error.abs() <= share, "found {found}, expected {expected}: {:+.3} %", 100.0 * error);
}

/// Every frame of a scene.
struct Film(Vec<Frame>);

impl Film {
    fn of(text: &str) -> Self {
        let scene = scene(text);
        let (time, settings) = (&scene.time, scene.simulation.as_ref().unwrap());
        let seconds = time.speed / time.fps;
        let solids =
            Solids::new(models(&scene, |tets| tets), settings, time.start, seconds).unwrap();
        let mut world = World::new(settings, time.start, &[], solids).unwrap();
        let frames = time.frames().map(|frame| {
            world.advance_to(time.of_frame(frame)).unwrap();
            world.frame(seconds)
        });
        Self(frames.collect())
    }

    fn column(&self, name: &str) -> Vec<f64> {
        let row = |frame: &Frame| frame.stats.iter().cloned().collect::<BTreeMap<_, _>>()[name];
        self.0.iter().map(row).collect()
    }

    fn last(&self, name: &str) -> f64 {
        self.column(name)[self.0.len() - 1]
    }

    fn vectors(&self, name: &str) -> Vec<DVec3> {
        let [x, y, z] = ["x", "y", "z"].map(|axis| self.column(&format!("{name}_{axis}")));
        (0..x.len()).map(|frame| DVec3::new(x[frame], y[frame], z[frame])).collect()
    }

    /// Kinetic, elastic and potential.
    fn energies(&self, solid: &str) -> Vec<f64> {
        let parts = ["kinetic", "elastic", "potential"];
        let parts = parts.map(|part| self.column(&format!("solid.{solid}.{part}_energy")));
        (0..self.0.len()).map(|frame| parts.iter().map(|part| part[frame]).sum()).collect()
    }

    /// The corners of a box around one of the solids, in each frame.
    fn extents(&self, solid: usize) -> Vec<[DVec3; 2]> {
        self.0.iter().map(|frame| frame.surfaces[solid].mesh.extent()).collect()
    }
}

fn peak(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NEG_INFINITY, f64::max)
}
