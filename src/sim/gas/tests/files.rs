//! Sources from volumes and points.

use std::sync::Arc;

use glam::{DAffine3, DVec3, IVec3, Vec3};

use super::{Gas, assert_near, gas};
use crate::frame::{Grid, Piece, Points};
use crate::geom::Clock;
use crate::grid::{Block, Topology, coords_within, voxel_offset};
use crate::sim::gas::{Emission, Feed};

/// `read` gets the time of a frame, of which there are twelve in a second.
fn fed(keys: &str, table: &str, read: impl Fn(f64) -> Emission + Send + Sync + 'static) -> Gas {
    let mut gas = gas(&format!("[{table}.a]\nfile = 'a'\n[source.a]\nfrom = '{table}.a'\n{keys}"));
    let read = Arc::new(move |frame: i64| Ok(Some(read(frame as f64 / 12.0))));
    gas.feed("a", Feed { clock: Clock(0.0, 1.0 / 12.0), is_still: false, read });
    gas
}

/// Two points that are thrown along x, a metre apart. Their order in the file changes.
fn thrown(time: f64, has_velocity: bool) -> Emission {
    let id = if (time * 12.0).round() % 2.0 == 0.0 { vec![7, 3] } else { vec![3, 7] };
    let time = time as f32;
    let place = |id: &u32| Vec3::new(8.0 * time, *id as f32 / 4.0, 4.0 * time - 5.0 * time * time);
    let velocity = Vec3::new(8.0, 0.0, 4.0 - 10.0 * time) * f32::from(has_velocity);
    let position = id.iter().map(place).collect();
    Emission::Points(Points {
        position,
        velocity: vec![velocity; 2],
        radius: vec![0.01; 2],
        id,
        ..Points::default()
    })
}

#[test]
fn each_point_leaves_its_rate_in_an_even_trail_along_its_parabola() {
    for (voxel_size, has_velocity) in [(0.04, true), (0.02, true), (0.04, false)] {
        let keys = format!(
            "emit.smoke = 1e-5\ninherit_velocity = 0\n[air]\ngravity = 0\n[gas]\nvoxel_size = {voxel_size}"
        );
        let mut gas = fed(&keys, "points", move |time| thrown(time, has_velocity));
        gas.run(0.0, 0.5, 6);
        assert_near(gas.stat("smoke_mass"), 2.0 * 1e-5 * 0.5, 1e-3);
        let off = |at: DVec3| {
            libm::hypot(at.z - at.x / 2.0 + 5.0 * at.x * at.x / 64.0, (at.y - 1.25).abs() - 0.5)
        };
        assert!(gas.smoke_mean(off) < voxel_size);
        for slice in 1..24 {
            let share = gas.smoke_mean(|at| f64::from((at.x / 0.16).floor() == f64::from(slice)));
            assert_near(share, 0.16 / 4.0, 0.05);
        }
    }
}

#[test]
fn a_small_point_holds_as_much_at_any_voxel_size_and_drags_the_air_along() {
    let run = |voxel_size: f64, inherited: u32| {
        let keys = format!(
            "hold.density = 100\ninherit_velocity = {inherited}\n[air]\ngravity = 0\n[gas]\nvoxel_size = {voxel_size}"
        );
        let mut gas = fed(&keys, "points", |time| thrown(time, true));
        gas.run(0.0, 0.25, 3);
        gas
    };
    // Two cylinders, each as long as the arc.
    let swept = 2.0 * std::f64::consts::PI * 0.01 * 0.01 * 2.12;
    for voxel_size in [0.08, 0.02] {
        assert_near(run(voxel_size, 0).stat("smoke_mass") * 8700.0, 100.0 * swept, 0.1);
    }
    let [still, dragged] = [0, 1].map(|inherited| run(0.02, inherited).smoke_mean(|at| at.x));
    assert!(dragged > still + 0.02, "{still} and {dragged}");
}

/// A ball of 0.2 m with a density of 5, at 400 K, whose gas moves along its own y.
fn ball(voxel_size: f64, placement: DAffine3) -> Emission {
    let reach = IVec3::splat((0.2 / voxel_size / 8.0).ceil() as i32);
    let topology = Arc::new(Topology::new(coords_within(-reach, reach).collect()));
    let field = |value: f32| {
        let inside = |cell: IVec3| f32::from(cell.as_dvec3().length() * voxel_size < 0.2);
        let block =
            |coord: &IVec3| Block::from_fn(|at| value * inside(coord * 8 + voxel_offset(at)));
        topology.coords().iter().map(block).collect()
    };
    let grid = |value| {
        Grid::all_active(
            "",
            DAffine3::from_scale(DVec3::splat(voxel_size)),
            &topology,
            field(value),
        )
    };
    let velocity = Grid { channels: vec![field(0.0), field(1.0), field(0.0)], ..grid(0.0) };
    let piece =
        Piece { temperature: Some(grid(400.0)), velocity: Some(velocity), ..Piece::new(grid(5.0)) };
    Emission::Volume(vec![piece], placement)
}

#[test]
fn a_volume_acts_as_the_shape_that_it_holds_whatever_its_voxels() {
    let mut shape = gas("[gas]\nvoxel_size = 0.04\n[source.a]\nshape.sphere.radius = 0.2
        hold = { density = 5, temperature = 400 }\nvelocity = [-1, 0, 0]");
    shape.run(0.0, 0.5, 6);
    for voxel_size in [0.013, 0.03] {
        let turned = DAffine3::from_rotation_z(std::f64::consts::FRAC_PI_2);
        let mut gas = fed("[gas]\nvoxel_size = 0.04", "volume", move |_| ball(voxel_size, turned));
        gas.run(0.0, 0.5, 6);
        for column in ["smoke_mass", "heat"] {
            assert_near(gas.stat(column), shape.stat(column), 0.15);
        }
        assert_near(gas.smoke_mean(|at| at.x), shape.smoke_mean(|at| at.x), 0.15);
    }
}

#[test]
fn a_volume_at_two_diameters_a_frame_emits_its_rate_and_leaves_no_beads() {
    let keys = "emit.smoke = 1e-4\ninherit_velocity = 0\nhold.temperature = 288.15\n[air]\ngravity = 0\n[gas]\nvoxel_size = 0.05";
    let mut gas =
        fed(keys, "volume", |time| ball(0.04, DAffine3::from_translation(DVec3::X * 9.6 * time)));
    gas.run(0.0, 0.25, 3);
    assert_near(gas.stat("smoke_mass"), 2.5e-5, 1e-3);
    for slice in 2..22 {
        assert_near(
            gas.smoke_mean(|at| f64::from((at.x / 0.1).floor() == f64::from(slice))),
            0.1 / 2.4,
            0.05,
        );
    }
}
