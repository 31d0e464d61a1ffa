use glam::DVec3;

use super::{Film, assert_near, peak};
use crate::geom::MeshTree;

const CUBE: &str = "shape.box.size = [0.2, 0.2, 0.2]\nelement_size = 0.05";

impl Film {
    /// How deep any vertex of one solid ever gets in another.
    fn overlap(&self) -> f64 {
        peak(self.0.iter().flat_map(|frame| {
            let trees: Vec<MeshTree> =
                frame.surfaces.iter().map(|s| MeshTree::new(s.mesh.clone())).collect();
            let pairs = (0..trees.len()).flat_map(|a| (0..a).flat_map(move |b| [(a, b), (b, a)]));
            let depth = |(a, b): (usize, usize)| {
                peak(
                    trees[a]
                        .mesh
                        .positions
                        .iter()
                        .map(|vertex| -trees[b].distance(vertex.as_dvec3())),
                )
            };
            pairs.map(depth).collect::<Vec<_>>()
        }))
    }
}

#[test]
fn a_dropped_solid_gains_no_energy_and_comes_to_rest_on_the_ground() {
    for preset in ["jelly", "rubber", "wood", "steel"] {
        // A dent would leave a burr for the steel to rest on.
        let elastic = if preset == "steel" { "yield = 1e12" } else { "" };
        let film = Film::of(&format!(
            "time.frames = 60\n[ground]\n[solid.cube]\nshape.box.size = [0.2, 0.2, 0.2]\nelement_size = 0.07
            preset = '{preset}'\ndamping = 0.5\n{elastic}\nposition = [0, 0, 0.4]\nrotation = [20, 10, 0]"
        ));
        let (energies, lowest) =
            (film.energies("cube"), -peak(film.extents(0).iter().map(|e| -e[0].z)));
        assert!(
            peak(energies.windows(2).map(|pair| pair[1] - pair[0])) < 0.002 * energies[0],
            "{preset}: {energies:?}"
        );
        assert!((-0.003..1e-5).contains(&lowest), "{preset}: {lowest}");
        assert!(film.last("solid.cube.kinetic_energy") < 1e-3 * energies[0], "{preset}");
        // Its own weight lowers its centre by at most ρ g H² / 3 E.
        let sag = if preset == "jelly" { 0.0137 } else { 1e-4 };
        assert!((0.1 - sag..0.1).contains(&film.last("solid.cube.centre_z")), "{preset}");
    }
}

#[test]
fn a_rubber_ball_bounces() {
    let film = Film::of(
        "time.frames = 18\n[ground]\n[solid.ball]\nshape.sphere.radius = 0.1\nelement_size = 0.04\npreset = 'rubber'\ndamping = 0.01\nposition = [0, 0, 0.6]",
    );
    let rebound = peak(film.column("solid.ball.centre_z").split_off(9)) - 0.1;
    assert!((0.35..0.5).contains(&rebound), "{rebound}");
}

#[test]
fn a_block_sticks_on_a_slope_or_slides_as_coulomb_says() {
    let slide = |friction: f64| {
        let film = Film::of(&format!(
            "time.frames = 12\n[object.slope]\nshape.box.size = [9, 9, 0.2]\nrotation = [0, 30, 0]
            [solid.block]\nshape.box.size = [0.4, 0.4, 0.1]\nelement_size = 0.1\npreset = 'wood'\nfriction = {friction}
            position = [0.075, 0, {}]\nrotation = [0, 30, 0]",
            0.15 * 0.75f64.sqrt()
        ));
        film.last("solid.block.max_displacement")
    };
    assert!(slide(0.6) < 1e-4, "{}", slide(0.6));
    for friction in [0.0, 0.4] {
        assert_near(slide(friction), 9.80665 * (0.5 - friction * 0.75f64.sqrt()) / 8.0, 0.02);
    }
}

#[test]
fn solids_that_collide_exchange_momentum_and_stay_apart() {
    let film = Film::of(&format!(
        "time = {{ frames = 24, fps = 48 }}\nair.gravity = 0
        [solid.a]\n{CUBE}\npreset = 'jelly'\nposition = [-0.25, 0.02, 0.01]\nvelocity = [1, 0, 0]\nrotation = [0, 10, 20]
        [solid.b]\nshape.sphere.radius = 0.12\nelement_size = 0.06\npreset = 'jelly'\norder = 2"
    ));
    let [a, b] = ["a", "b"].map(|name| film.vectors(&format!("solid.{name}.momentum"))[23]);
    assert!((a + b).distance(DVec3::X * 8.4) < 0.005 * 8.4, "{a} {b}");
    assert!(b.x > 0.6 * 8.4, "{b}");
    assert!(film.overlap() < 0.001, "{}", film.overlap());
}

#[test]
fn a_flush_stack_stands_still() {
    let cube = |name, preset, z| {
        format!("[solid.{name}]\n{CUBE}\npreset = '{preset}'\nposition = [0, 0, {z}]\n")
    };
    let stack =
        [cube("a", "wood", 0.1), cube("b", "rubber", 0.3), cube("c", "steel", 0.5)].concat();
    let film = Film::of(&format!("time.frames = 8\n[ground]\n{stack}"));
    assert!(
        peak(film.column("solid.c.max_displacement")) < 0.004,
        "{:?}",
        film.column("solid.c.max_displacement")
    );
}

#[test]
fn sharp_edges_and_corners_do_not_slip_between_nodes() {
    let bar = "element_size = 1\npreset = 'wood'\nrestitution = 0";
    let crossed = Film::of(&format!(
        "time.frames = 6\n[solid.a]\nshape.box.size = [1, 0.1, 0.1]\nrotation = [45, 0, 0]\n{bar}\npin = [{{ min = [-1, -1, -1] }}]
        [solid.b]\nshape.box.size = [0.1, 1, 0.1]\nrotation = [0, 45, 0]\n{bar}\nposition = [0, 0, 0.2]"
    ));
    assert_near(crossed.last("solid.b.centre_z"), 0.1 * 2f64.sqrt(), 0.06);
    let spiked = Film::of(&format!(
        "time.frames = 5\n[object.ball]\nshape.sphere.radius = 0.03\nposition = [0.02, 0.01, 0]
        [solid.slab]\nshape.box.size = [1, 1, 0.1]\n{bar}\nposition = [0, 0, 0.1]"
    ));
    assert_near(spiked.last("solid.slab.centre_z"), 0.08, 0.06);
}

#[test]
fn a_fast_solid_does_not_jump_a_thin_one() {
    let film = Film::of(
        "time.frames = 2\nair.gravity = 0
        [solid.ball]\nshape.sphere.radius = 0.05\nelement_size = 0.05\npreset = 'rubber'\nposition = [-0.5, 0, 0]\nvelocity = [20, 0, 0]
        [solid.wall]\nshape.box.size = [0.002, 0.5, 0.5]\nelement_size = 0.1\npreset = 'steel'\npin = [{ min = [-1, -1, -1] }]",
    );
    assert!(film.last("solid.ball.centre_x") < -0.05 && film.last("solid.ball.momentum_x") <= 0.0);
}

#[test]
fn a_strip_that_is_folded_over_lies_on_itself() {
    // One half is held, and the other end is carried over it and dropped.
    let film = Film::of(
        "time.frames = 40\n[ground]\n[solid.strip]\nposition = [0, 0, 0.01]\nshape.box.size = [1, 0.1, 0.02]\nelement_size = 0.04\npreset = 'jelly'\ndamping = 0.01
        [[solid.strip.pin]]\nmax = [0, 1, 0]
        [[solid.strip.pin]]\nmin = [0.5, -1, -1]\nstop = 0.9
        offset.keys = [[0, [0, 0, 0]], [0.4, [-0.4, 0, 0.4]], [0.8, [-0.85, 0, 0.15]]]
        rotation.keys = [[0, [0, 0, 0]], [0.8, [0, -180, 0]]]",
    );
    let (first, last) = (&film.0[0].surfaces[0].mesh, &film.0[39].surfaces[0].mesh);
    let end = first.positions.iter().zip(&last.positions).filter(|(was, _)| was.x > 0.4);
    for (_, place) in end.filter(|(was, _)| was.y.abs() < 0.03) {
        assert!(place.x < -0.1 && (0.018..0.06).contains(&place.z), "{place}");
    }
}

#[test]
fn a_press_flattens_a_solid_and_a_dent_stays_only_past_yield() {
    let press = |keys: &str, depth: f64| {
        let film = Film::of(&format!(
            "time.frames = 36\n[ground]\n[object.press]\nshape.box.size = [2, 2, 1]
            position.keys = [[0, [0, 0, 0.7]], [0.3, [0, 0, {0}]], [0.4, [0, 0, {0}]], [0.7, [0, 0, 1.2]]]
            [solid.cube]\n{CUBE}\nposition = [0, 0, 0.1]\nyoung = 1e5\ndensity = 500\ndamping = 0.3\n{keys}",
            0.7 - depth
        ));
        [8, 35].map(|frame| film.extents(0)[frame]).map(|[low, high]| high.z - low.z)
    };
    let [flat, free] = press("model = 'neo-hookean'", 0.198);
    assert!(flat < 0.02 && free > 0.195, "{flat} {free}");
    let [_, dented] = press("yield = 1e4", 0.08);
    assert!((0.125..0.16).contains(&dented), "{dented}");
}
