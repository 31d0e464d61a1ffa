//! The shutter, the lens, hot air and close views, against their formulas.

use super::*;

/// A camera 4 m from the plane y = 0, where each pixel is 2 cm and the shutter is open for 0.02 s.
const BENCH: &str = "time.fps = 25\nrender = { size = [96, 32], filter = 'box' }
[camera]\nposition = [0, -4, 0]\nfocal_length = 75\nshutter = 180\n";
const PIXEL: f64 = 0.02;
const GLOWING: &str = "material.emitter = {}";

/// The mean and the variance of x, in pixels, weighed by a channel.
fn spread(image: &Image, channel: usize) -> [f64; 2] {
    let moment = |power: f64| {
        let weighed = image.pixels.iter().enumerate().map(|(index, pixel)| {
            f64::from(pixel[channel]) * libm::pow((index % image.width) as f64 + 0.5, power)
        });
        weighed.sum::<f64>()
    };
    let [mean, square] = [1.0, 2.0].map(|power| moment(power) / moment(0.0));
    [mean, square - mean * mean]
}

/// An even streak of length L adds L² / 12 to the variance, and moves no light in or out.
#[track_caller]
fn assert_streak(shot: impl Fn(f32) -> Shot, channel: usize, what: &str) {
    for (method, samples) in [("path", 256), ("march", 4)] {
        let [still, moving] = [0.0, 30.0].map(|speed| shot(speed).render(method, samples));
        let length = (12.0 * (spread(&moving, channel)[1] - spread(&still, channel)[1])).sqrt();
        println!("{what}, {method}: a streak of {:.4} m, where 0.6 is due", length * PIXEL);
        assert_near(length * PIXEL, 30.0 * SHUTTER, 0.05, what);
        assert_near(mean(&moving)[channel], mean(&still)[channel], 0.05, what);
    }
}

fn ball(radius: f32, speed: f32, kelvin: f32) -> Points {
    let (position, velocity) = (vec![Vec3::ZERO], vec![Vec3::X * speed]);
    Points {
        position,
        velocity,
        radius: vec![radius],
        temperature: vec![kelvin],
        ..Points::default()
    }
}

fn emitter() -> Material {
    toml::from_str("emitter = {}").unwrap()
}

#[test]
fn a_particle_streaks_by_its_speed_times_the_shutter() {
    assert_streak(
        |speed| Shot { embers: ball(0.002, speed, 2000.0), ..Shot::new(BENCH) },
        0,
        "ember",
    );
    assert_streak(
        |speed| Shot { liquid: ball(0.1, speed, 0.0), material: emitter(), ..Shot::new(BENCH) },
        3,
        "drop",
    );
}

#[test]
fn an_object_and_the_camera_streak_alike() {
    let thing = format!("[object.ball]\nshape.sphere.radius = 0.1\n{GLOWING}\n");
    let moving = |speed| {
        Shot::new(format!(
            "{BENCH}{thing}position.keys = [[-1, [-{speed}, 0, 0]], [1, [{speed}, 0, 0]]]"
        ))
    };
    assert_streak(moving, 0, "object");
    let tracking = |speed: f32| {
        let keys = |y| format!("{{ keys = [[-1, [-{speed}, {y}, 0]], [1, [{speed}, {y}, 0]]] }}");
        Shot::new(
            BENCH.replace("[0, -4, 0]", &format!("{}\nlook_at = {}", keys(-4), keys(0))) + &thing,
        )
    };
    assert_streak(tracking, 3, "camera");
}

#[test]
fn a_mesh_streaks_whether_it_moves_as_one_or_in_parts() {
    let squares = |heights: &[f32], speeds: &[f32]| {
        let mut mesh = crate::geom::Mesh::default();
        for &height in heights {
            mesh.add_patch([1, 1], |u, v| {
                (
                    DVec3::new(u - 0.5, 0.0, v - 0.5) * 0.2 + DVec3::Z * f64::from(height),
                    DVec3::NEG_Y,
                )
            });
        }
        let mesh_velocity = speeds.iter().flat_map(|&speed| [Vec3::X * speed; 4]).collect();
        Shot {
            mesh: Some(Arc::new(MeshTree::new(mesh))),
            mesh_velocity,
            material: emitter(),
            ..Shot::new(BENCH)
        }
    };
    assert_streak(|speed| squares(&[0.0], &[speed]), 3, "rigid mesh");
    assert_streak(|speed| squares(&[-0.16, 0.16], &[speed, -speed]), 3, "parting mesh");
}

#[test]
fn a_volume_streaks_along_its_velocity_and_keeps_its_glow() {
    let puff = |speed: f32| {
        let (size, bounds) = (IVec3::splat(10), [DVec3::splat(-0.1), DVec3::splat(0.1)]);
        let mut velocity = grid(size, bounds, |_| speed);
        velocity.channels.resize(3, vec![Block::ZERO; velocity.topology.len()]);
        let shot = Shot::new(BENCH).with(grid(size, bounds, |_| 0.3), look(0.0, 0.0));
        Shot { flow: Some(velocity), ..shot.heated(grid(size, bounds, |_| 1500.0)) }
    };
    assert_streak(puff, 0, "volume");
}

#[test]
fn the_blur_circle_is_that_of_a_thin_lens() {
    // The lens is 75 mm / 0.25 wide. At half the distance in focus, that is the circle's width there.
    let lens = format!("{BENCH}f_stop = 0.25\nfocus = 8\n");
    let diameter = 0.3 * (1.0 - 4.0 / 8.0) / PIXEL;
    let ball_text = format!("[object.ball]\nshape.sphere.radius = 0.04\n{GLOWING}");
    let shots = |text: &str| {
        [
            Shot::new(format!("{text}{ball_text}")),
            Shot { embers: ball(0.001, 0.0, 2000.0), ..Shot::new(text) },
        ]
    };
    for (blurred, sharp) in shots(&lens).iter().zip(&shots(BENCH)) {
        for (method, samples) in [("path", 1024), ("march", 4)] {
            let [wide, narrow] =
                [blurred, sharp].map(|shot| spread(&shot.render(method, samples), 0)[1]);
            // A disc adds a sixteenth of its diameter squared to the variance.
            println!(
                "{method}: a circle of {:.3} pixels, where {diameter} is due",
                4.0 * (wide - narrow).sqrt()
            );
            assert_near(4.0 * (wide - narrow).sqrt(), diameter, 0.05, method);
        }
    }
}

#[test]
fn an_orthographic_view_shows_near_and_far_at_one_size() {
    for distance in [0, 50] {
        let text = format!(
            "{BENCH}orthographic = 1.92\n[object.cube]\nshape.box.size = [0.4, 0.4, 0.4]\nposition = [0.3, {distance}, 0]"
        );
        let image = Shot::new(text).render("march", 4);
        assert_near(mean(&image).w * 96.0 * 32.0, 400.0, 1e-3, "area");
        assert_near(spread(&image, 3)[0], 48.0 + 15.0, 1e-3, "place");
    }
}

#[test]
fn each_filter_has_its_width() {
    // A pixel's own width adds a twelfth, and the stripe's as much again.
    for (filter, variance) in [("tent", 1.0 / 6.0), ("gaussian", 0.237)] {
        let text = BENCH.replace("'box'", &format!("'{filter}'"));
        let stripe = format!(
            "{text}[object.line]\nshape.box.size = [0.02, 0.001, 9]\nposition = [0.01, 0, 0]"
        );
        assert_near(
            spread(&Shot::new(stripe).render("path", 1024), 3)[1],
            variance + 1.0 / 12.0,
            0.05,
            filter,
        );
    }
}

#[test]
fn shake_has_its_angle_and_follows_the_seed() {
    let yaws = |seed: u32| {
        let text = format!("seed = {seed}\n{BENCH}shake.angle = 2");
        let picture = Scene::parse(Path::new("test.toml"), &text, &[]).unwrap().picture.unwrap();
        let yaw = |time: f64| {
            crate::render::scene::camera::CameraFrame::new(&picture, time, time).unwrap().forward.x
        };
        (0..4000)
            .map(|step| f64::from(yaw(0.093 * f64::from(step))).to_degrees())
            .collect::<Vec<f64>>()
    };
    assert_near(
        (yaws(1).iter().map(|yaw| yaw * yaw).sum::<f64>() / 4000.0).sqrt(),
        2.0,
        0.1,
        "shake",
    );
    assert_ne!(yaws(1), yaws(2));
}

#[test]
fn hot_air_bends_the_background_by_its_gradient() {
    let (size, bounds) = (IVec3::splat(32), [DVec3::splat(-0.5), DVec3::splat(0.5)]);
    // One over the kelvin falls by 1/400 a metre along x, through a metre of air.
    let kelvin =
        grid(size, bounds, |index| 1.0 / (1.0 / 300.0 - (index.x as f32 + 0.5) / 32.0 / 400.0));
    let places = [0, 50].map(|strength| {
        let text = BENCH.replace("filter", &format!("hot_air = {strength}, filter"));
        let far = format!(
            "{text}[object.ball]\nshape.sphere.radius = 2\nposition = [0, 96, 0]\n{GLOWING}"
        );
        let clear = Look { emission: 0.0.into(), ..Look::default() };
        spread(
            &Shot::new(far)
                .with(grid(size, bounds, |_| 0.0), clear)
                .heated(kelvin.clone())
                .render("march", 16),
            3,
        )[0]
    });
    // Rays turn toward the cold side, so what they find there appears toward the hot one.
    let angle = 50.0 * 7.9e-7 * 101_325.0 / 400.0;
    assert_near(places[1] - places[0], angle * 0.96 / (PIXEL / 4.0), 0.05, "shift");
}

#[test]
fn smooth_voxels_keep_the_smoke_and_lose_their_creases() {
    let bounds = [DVec3::splat(-0.6), DVec3::splat(0.6)];
    let alphas = ["", "interpolation = 'smooth'", "detail = {}"].map(|keys| {
        let look =
            crate::scene::picture::GasLook::new(&toml::from_str(keys).unwrap(), Vec::new(), false)
                .smoke;
        let voxel =
            grid(IVec3::splat(5), bounds, |index| f32::from(index == IVec3::splat(2)) * 0.1);
        Shot::new(BENCH).with(voxel, look).render("march", 4)
    });
    let crease = |image: &Image| {
        let row: Vec<f32> = image.pixels[16 * 96..][..96].iter().map(|pixel| pixel[3]).collect();
        let bends = row.windows(5).map(|five| (five[0] - 2.0 * five[2] + five[4]).abs());
        bends.fold(0.0, f32::max) / row.iter().copied().fold(0.0, f32::max)
    };
    assert_near(mean(&alphas[1]).w, mean(&alphas[0]).w, 0.03, "smooth");
    assert!(
        crease(&alphas[1]) < 0.5 * crease(&alphas[0]),
        "{} and {}",
        crease(&alphas[1]),
        crease(&alphas[0])
    );
    let gaps =
        alphas[1].pixels.iter().zip(&alphas[2].pixels).map(|(a, b)| f64::from(a[3] - b[3]).abs());
    assert!(gaps.sum::<f64>() > 0.05 * mean(&alphas[1]).w * 96.0 * 32.0);
}

#[test]
fn adaptive_sampling_stops_near_its_goal() {
    let shot = |keys: &str| {
        let text = format!(
            "camera.position = [0, -4, 1]\nrender = {{ size = [32, 32]{keys} }}\n[sun]\n[sky]\n[ground]"
        );
        Shot::new(text).with(cloud(16, 1, 5.0), look(0.8, 0.3))
    };
    let reference = shot("").render("path", 2048);
    let errors = [0.12, 0.04].map(|goal| {
        let image = shot(&format!(", adaptive = true, noise = {goal}")).render("path", 1024);
        let errors =
            image.pixels.iter().zip(&reference.pixels).map(|(a, b)| f64::from(a[1] / b[1]) - 1.0);
        assert_near(mean(&image).y, mean(&reference).y, 0.01, "mean");
        let error = (errors.map(|error| error * error).sum::<f64>() / 1024.0).sqrt();
        assert!((goal / 4.0..goal * 1.25).contains(&error), "{error} for {goal}");
        error
    });
    assert!(errors[1] < errors[0] * 0.6);
}
