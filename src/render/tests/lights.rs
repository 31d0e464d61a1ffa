//! Lamps, panoramas and daylight against formulas and measurements.

use std::f64::consts::PI;

use super::analytic::{along_z, assert_shows};
use super::*;

const WHITE_GROUND: &str = "ground.material.diffuse.albedo = 1";

#[test]
fn lamps_light_the_ground_by_the_inverse_square_and_the_cosine() {
    // Seen from the origin, a square 2 m wide and 2 m overhead has this form factor.
    let slope = 0.5 / 1.25f64.sqrt();
    let square = 4.0 / PI * slope * libm::atan(slope);
    let from_afar = 10.0 * 0.8 / 25.0 / PI;
    for (light, expected) in [
        ("light.a.position = [3, 0, 4]", from_afar),
        ("light.a = { position = [3, 0, 4], kind.point.radius = 2 }", from_afar),
        ("light.a = { position = [3, 0, 4], kind.spot.radius = 0.1 }", from_afar),
        ("light.a = { position = [0, 0, 2], kind.area.width = 2 }", 2.5 * square),
        (
            "object.a = { position = [3, 0, 4], shape.sphere.radius = 2, material.emitter = {} }",
            0.8 * 0.16,
        ),
        (
            "object.a = { position = [0, 0, 4.5], shape.box.size = [4, 4, 1], material.emitter = {} }",
            square,
        ),
    ] {
        assert_shows(
            &along_z(3.0, &format!("{WHITE_GROUND}\n{light}")),
            32,
            DVec3::splat(expected),
        );
    }
}

#[test]
fn spots_and_panels_light_only_what_they_face() {
    for kind in ["spot.angle = 60", "area.width = 1"] {
        let light =
            format!("light.a = {{ position = [0, 0, 2], look_at = [3, 0, 4], kind.{kind} }}");
        for method in METHODS {
            assert_eq!(
                mean(&along_z(3.0, &format!("{WHITE_GROUND}\n{light}")).render(method, 1)).x,
                0.0
            );
        }
    }
}

#[test]
fn many_lamps_add_up() {
    let lamps = (1..=9)
        .map(|at| format!("light.l{at} = {{ position = [0, 0, {at}], intensity = {at} }}\n"));
    let expected = (1..=9).map(|at| 1.0 / f64::from(at)).sum::<f64>() / PI;
    let shot = along_z(3.0, &format!("{WHITE_GROUND}\n{}", lamps.collect::<String>()));
    assert_shows(&shot, 4, DVec3::splat(expected));
}

#[test]
fn a_thousand_lamps_with_a_size_add_up() {
    let place = |at: i32| {
        DVec3::new(f64::from(at % 40) - 19.7, f64::from(at / 40) - 12.3, 4.0 + f64::from(at % 7))
    };
    let lamps = (0..1000).map(|at| {
        format!(
            "light.l{at} = {{ position = {}, intensity = 1, kind.point.radius = 0.4 }}\n",
            place(at)
        )
    });
    let expected: f64 =
        (0..1000).map(|at| place(at).z / libm::pow(place(at).length(), 3.0) / PI).sum();
    let shot = along_z(3.0, &format!("{WHITE_GROUND}\n{}", lamps.collect::<String>()));
    assert_shows(&shot, 64, DVec3::splat(expected));
}

/// In thin, even smoke the light along a ray is the angle that it subtends at the lamp.
#[test]
fn a_lamp_has_its_analytic_halo_and_a_spot_its_shaft() {
    let (extinction, bounds) = (1e-3, [DVec3::new(-2.0, -2.0, -2.0), DVec3::new(2.0, 2.0, 2.0)]);
    for (kind, angle) in
        [("point = {}", 2.0 * libm::atan(4.0)), ("spot = { angle = 30, softness = 0 }", PI / 6.0)]
    {
        let light = format!("light.a = {{ position = [0.5, 0, 0], kind.{kind} }}");
        let shot = along_z(3.0, &light)
            .with(grid(IVec3::splat(32), bounds, |_| extinction), look(1.0, 0.0));
        let expected = 10.0 * f64::from(extinction) / (4.0 * PI) * angle / 0.5;
        for method in ["photon", "march"] {
            assert_near(mean(&shot.render(method, 8)).x, expected, 0.015, method);
        }
    }
}

/// Dim, but for one pixel whose middle is 47.8° up.
fn panorama() -> Bitmap {
    let level = |at: usize| Vec3::splat(if at == 7 * 64 + 20 { 500.0 } else { 0.25 });
    Bitmap::new(64, 32, (0..64 * 32).map(level).collect())
}

#[test]
fn a_panorama_lights_the_ground_without_fireflies_and_throws_caustics() {
    let zenith_angle = 7.5 / 32.0 * PI;
    let flux = 499.75 * (PI / 32.0) * (PI / 32.0) * libm::sin(zenith_angle);
    let expected = 0.25 + flux * libm::cos(zenith_angle) / PI;
    let mut shot =
        along_z(3.0, &format!("{WHITE_GROUND}\nenvironment = {{ file = '', rotation = 30 }}"));
    shot.picture = Some(panorama);
    for method in METHODS {
        let image = shot.render_well(method, 16);
        assert_near(mean(&image).x, expected, 0.005, method);
        assert!(
            image.pixels.iter().all(|pixel| (f64::from(pixel[0]) / expected - 1.0).abs() < 0.4)
        );
    }

    // A pane of next to no index changes nothing, but leaves the bright pixel to the photons.
    shot.text = format!(
        "camera = {{ position = [0, 0, 0.9], fov = 60 }}\nrender.size = [16, 16]\n{WHITE_GROUND}
         environment.file = ''
         object.pane = {{ shape.sphere.radius = 1, material.glass.ior = 1.001 }}"
    );
    assert_near(mean(&shot.render("photon", 256)).x, expected, 0.02, "photon");
}

/// The lux on level ground from the sky alone and with the sun, and the colour of the first.
fn daylight(degrees: f64) -> ([f64; 2], DVec4) {
    let toward = DVec3::new(libm::cos(degrees.to_radians()), 0.0, libm::sin(degrees.to_radians()));
    let light = format!(
        "{WHITE_GROUND}\nsky.daylight = {{}}\nsun = {{ toward = {toward}, irradiance = 190 }}"
    );
    let shade =
        format!("object.shade = {{ shape.sphere.radius = 2, position = {} }}", toward * 100.0);
    let shown = [format!("{light}\n{shade}"), light]
        .map(|text| mean(&along_z(3.0, &text).render("path", 16)));
    (shown.map(|colour| luminance_of(colour) * PI * 683.0), shown[0])
}

/// A clear day gives about 100,000 lux, a tenth to a fifth of it from the sky; sunset gives some
/// hundreds, and the end of civil twilight 3.4.
#[test]
fn daylight_has_the_illuminance_and_colour_of_a_clear_sky() {
    let ([sky, all], blue) = daylight(60.0);
    println!("60°: {all:.0} lux, {sky:.0} from the sky");
    assert!((9e4..1.1e5).contains(&all) && (0.08..0.2).contains(&(sky / all)), "{sky} of {all}");
    assert!(blue.z > 1.5 * blue.x);
    for (degrees, lux) in [(0.0, 400.0..1500.0), (-6.0, 1.5..10.0), (-30.0, 0.01..0.1)] {
        let ([_, all], _) = daylight(degrees);
        println!("{degrees}°: {all:.3} lux");
        assert!(lux.contains(&all), "{all} lux at {degrees}°");
    }
}

#[test]
fn daylight_veils_distant_things_with_the_horizon() {
    let seen = |kilometres: f64, method| {
        let shot = Shot::new(format!(
            "camera = {{ position = [0, 0, 0], look_at = [0, 1, 0], fov = 0.01 }}
             render.size = [4, 4]
             sun = {{}}
             sky.daylight.haze = 0.06
             object.hill = {{ shape.sphere.radius = 100, position = [0, {}, 0], material.diffuse.albedo = 0 }}",
            kilometres * 1e3 + 100.0
        ));
        mean(&shot.render(method, 4)).y
    };
    // Molecules take 0.0131 of green light in a kilometre, and the haze 0.04.
    for method in METHODS {
        assert_near(
            seen(10.0, method) / seen(500.0, method),
            1.0 - libm::exp(-0.531),
            0.01,
            method,
        );
    }
}
