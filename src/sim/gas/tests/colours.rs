//! Several smokes in one gas.

use glam::{DAffine3, DVec3};

use super::{assert_near, gas};
use crate::frame::{COLOUR, COLOURED, Frame, Grid, Reader};

fn grid<'a>(frame: &'a Frame, name: &str) -> &'a Grid {
    frame.gas.iter().find(|grid| grid.name == name).unwrap()
}

/// The kilograms of smoke, each weighted by a channel of a grid, as a reader of the cache finds them.
fn mass(frame: &Frame, name: &str) -> DVec3 {
    let density = grid(frame, "density");
    let mut reader = Reader::new(grid(frame, name), density.index_to_world);
    let blocks = density.topology.coords().iter().zip(&density.channels[0]);
    let sums = blocks
        .map(|(&coord, smoke)| DVec3::from(reader.block(coord).map(|share| share.dot(smoke))));
    sums.sum::<DVec3>() * density.index_to_world.matrix3.determinant() / 8700.0
}

#[test]
fn each_colours_mass_is_kept_as_jets_collide_at_two_voxel_sizes() {
    for voxel_size in [0.06, 0.03] {
        let source = |name: &str, x: f64, keys: &str| {
            format!(
                "[source.{name}]\nshape.sphere.radius = 0.1\nposition = [{x}, 0, 0]\nunevenness = 1\n{keys}\n"
            )
        };
        let mut gas = gas(&[
            format!("[gas]\nvoxel_size = {voxel_size}\ndissipation = 0.5\n"),
            source("red", -0.3, "emit.smoke = 1e-4\ncolour = [1, 0, 0]\nvelocity = [1, 0, 0]"),
            source("blue", 0.3, "emit.smoke = 3e-4\ncolour = [0, 0, 1]\nvelocity = [-1, 0, 0]"),
            source("plain", 0.0, "emit = { smoke = 2e-4, heat = 500 }"),
        ]
        .concat());
        gas.run(0.0, 1.0, 24);
        let (frame, left) = (gas.frame(0.0), 2.0 * (1.0 - libm::exp(-0.5)));
        let colours = mass(&frame, COLOUR);
        assert_near(colours.x, 1e-4 * left, 0.01);
        assert_near(colours.z, 3e-4 * left, 0.01);
        assert_eq!(colours.y, 0.0);
        assert_near(mass(&frame, COLOURED).x, 4e-4 * left, 0.01);
        let mixed = Reader::new(grid(&frame, COLOUR), DAffine3::IDENTITY).trilinear(DVec3::Z * 0.2);
        assert!(mixed.x > 0.02 && mixed.z > 0.02, "{mixed}");
    }
}

#[test]
fn held_white_smoke_stays_white_beside_a_sooty_fire_that_raises_dust() {
    let mut gas = gas("[gas]\nvoxel_size = 0.05\n[ground]\ndust = 1\n[fire]\nsoot = 5
        [source.fire]\nshape.sphere.radius = 0.15\nposition = [0, 0, 0.2]\nemit.fuel = 0.005
        [source.exhaust]\nshape.sphere.radius = 0.15\nposition = [1, 0, 0.2]\nhold.density = 20\ncolour = 0.95\nvelocity = [5, 0, -2]");
    gas.run(0.0, 0.5, 12);
    let frame = gas.frame(0.0);
    let at = |name, point: [f64; 3]| {
        Reader::new(grid(&frame, name), DAffine3::IDENTITY).trilinear(point.into()).x
    };
    assert!(at("density", [0.0, 0.0, 0.5]) > 0.1 && at(COLOURED, [0.0, 0.0, 0.5]) == 0.0);
    assert!(at("density", [1.5, 0.0, 0.1]) > 1.0 && grid(&frame, "dust").topology.len() > 0);
    assert_near(at(COLOUR, [1.5, 0.0, 0.1]).into(), 0.95, 1e-3);
}

#[test]
fn a_colour_of_many_keyframes_gives_its_mean() {
    for count in [3, 11] {
        let key =
            |at: u32| format!("[{0}, [{0}, 0.25, 0.5]]", f64::from(at) / f64::from(count - 1));
        let keys = Vec::from_iter((0..count).map(key)).join(", ");
        let mut gas = gas(&format!(
            "[gas]\nvoxel_size = 0.08\n[source.a]\nshape.sphere.radius = 0.2\nemit.smoke = 1e-4\nvelocity = [0, 0, 1]\ncolour.keys = [{keys}]"
        ));
        gas.run(0.0, 1.0, 6);
        let mean = mass(&gas.frame(0.0), COLOUR) / 1e-4;
        assert!(mean.abs_diff_eq(DVec3::new(0.5, 0.25, 0.5), 3e-3), "{mean}");
    }
}
