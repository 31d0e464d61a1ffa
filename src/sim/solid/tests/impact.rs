//! Impacts: the same at any frame rate, and as `restitution` says.

use super::{Film, assert_near, peak};
use crate::math::random::Random;

const GRAVITY: f64 = 9.80665;
const BALL: &str = "shape.sphere.radius = 0.1\nelement_size = 0.07";

/// Up to that many 24ths of a second.
fn film(fps: u32, length: u32, scene: &str) -> Film {
    Film::of(&format!("time = {{ fps = {fps}, frames = {} }}\n{scene}", fps * length / 24))
}

/// The speed at which a ball leaves the ground, over that at which it came.
fn rebound(fps: u32, speed: f64, keys: &str) -> f64 {
    let film = film(
        fps,
        1,
        &format!(
            "[ground]\n[solid.a]\n{BALL}\nposition = [0, 0, 0.11]\nvelocity = [0, 0, -{speed}]\n{keys}"
        ),
    );
    let height = film.last("solid.a.centre_z");
    let mass = film.last("solid.a.potential_energy") / (GRAVITY * height);
    let rising = film.last("solid.a.momentum_z") / mass;
    ((rising * rising + 2.0 * GRAVITY * (height - 0.1)) / (speed * speed + 0.02 * GRAVITY)).sqrt()
}

#[test]
fn a_ball_bounces_alike_at_any_frame_rate() {
    assert_near(rebound(24, 3.0, "preset = 'wood'\nrestitution = 1"), 1.0, 0.03);
    for keys in ["preset = 'wood'", "preset = 'rubber'"] {
        assert_near(rebound(24, 3.0, keys), rebound(960, 3.0, keys), 0.05);
    }
}

#[test]
fn a_blow_on_one_coarse_node_gains_no_energy() {
    for speed in [1.0, 3.0, 7.0] {
        let film = film(
            24,
            1,
            &format!(
            "air.gravity = 0\n[ground]\n[solid.a]\nshape.sphere.radius = 0.1\nelement_size = 0.1
            preset = 'wood'\nrestitution = 1\nposition = [0, 0, 0.11]\nvelocity = [0, 0, -{speed}]"
        ),
        );
        let kept = film.last("solid.a.momentum_z") / (550.0 * film.last("solid.a.volume") * speed);
        assert!((0.85..1.005).contains(&kept), "{kept} at {speed} m/s");
    }
}

#[test]
fn restitution_is_the_fraction_of_the_speed_that_is_kept() {
    let mut random = Random::keyed(&[22]);
    let mut between = |low: f64, high: f64| low + (high - low) * f64::from(random.unit());
    for fps in [24, 24, 24, 48, 72, 120] {
        let (speed, restitution) = (between(1.0, 8.0), between(0.3, 0.9));
        let keys = format!("young = {}\ndensity = 900", libm::exp10(between(9.5, 11.5)));
        let elastic = rebound(fps, speed, &keys);
        let found = rebound(fps, speed, &format!("{keys}\nrestitution = {restitution}"));
        assert_near(found, restitution * elastic, 0.1);
    }
}

#[test]
fn a_cube_that_a_thin_fast_bat_strikes_flies_alike_at_any_frame_rate() {
    for (bat, cube) in [("", "preset = 'wood'"), ("hollow = true", "preset = 'rubber'")] {
        let flight = |fps| {
            let scene = format!(
                "air.gravity = 0\n[object.bat]\nshape.box.size = [0.002, 0.6, 0.6]\n{bat}
                position.keys = [[0, [-0.37, 0, 0]], [1, [19.63, 0, 0]]]
                [solid.a]\nshape.box.size = [0.1, 0.1, 0.1]\nelement_size = 0.05\n{cube}"
            );
            film(fps, 1, &scene).last("solid.a.centre_x")
        };
        // It leaves at between the bat's speed and twice that, 16 ms in.
        let carried = 20.0 * (1.0 / 24.0 - 0.016);
        assert!((1.2 * carried..2.0 * carried).contains(&flight(24)), "{cube}: {}", flight(24));
        assert_near(flight(24), flight(960), 0.05);
    }
}

#[test]
fn two_balls_part_as_newton_says_and_keep_their_momentum() {
    let film = film(24, 2, &format!(
        "air.gravity = 0\n[solid.a]\n{BALL}\npreset = 'wood'\nposition = [-0.3, 0, 0]\nvelocity = [2, 0, 0]
        [solid.b]\nshape.box.size = [0.2, 0.2, 0.2]\nelement_size = 0.1\npreset = 'wood'\nrestitution = 1"
    ));
    let [a, b] = ["a", "b"].map(|name| film.vectors(&format!("solid.{name}.momentum")));
    let (ball, cube) = (a[0].x / 2.0, 550.0 * 0.008);
    // Newton's method solves to 1 % of a velocity's change.
    assert!((a[1] + b[1]).distance(a[0]) < 0.01 * a[0].x, "{} {}", a[1], b[1]);
    assert_near(b[1].x / cube - a[1].x / ball, 0.6 * 2.0, 0.1);
}

#[test]
fn a_hard_solid_at_rest_takes_no_more_steps_than_in_flight() {
    let film = film(
        24,
        24,
        "[ground]\n[solid.a]\nshape.box.size = [0.1, 0.1, 0.1]\nelement_size = 0.05
        preset = 'wood'\nposition = [0, 0, 0.1]\nrotation = [10, 20, 0]",
    );
    assert_eq!(peak(film.column("solids.steps").split_off(18)), 4.0);
}
