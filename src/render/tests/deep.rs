//! Deep frames. OpenImageIO reads the files in tests/interop.

use super::layers::{with_fire, yard};
use super::particles::ember;
use super::*;
use crate::frame::{Deep, DeepSample};
use crate::optics::BLACKBODY;

/// Along y, from 10 m before the origin.
const NARROW: &str =
    "camera = { position = [0, -10, 0], fov = 1 }\nrender = { size = [8, 8], deep = true }";
const MIDDLE: usize = 4 * 8 + 4;

fn deep(shot: &Shot, method: &str, samples: u32) -> (Image, Deep) {
    let Rendered { image, deep, .. } = shot.deliver(method, samples, Control::default()).unwrap();
    (image, deep.unwrap())
}

/// All that lies before a depth, split and composited as "Interpreting Deep Pixels" says.
fn before(samples: &[DeepSample], depth: f32) -> Vec4 {
    samples.iter().filter(|sample| sample.span[0] < depth).fold(Vec4::ZERO, |sum, sample| {
        let (colour, [front, back]) = (Vec4::from(sample.colour.map(f32::from)), sample.span);
        let along = ((depth - front) / (back - front)).min(1.0);
        let share = match colour.w {
            0.0 => along,
            alpha => (1.0 - libm::powf(1.0 - alpha, along)) / alpha,
        };
        sum + colour * share * (1.0 - sum.w)
    })
}

fn mean_before(deep: &Deep, depth: f32) -> DVec4 {
    deep.pixels.iter().map(|pixel| before(pixel, depth).as_dvec4()).sum::<DVec4>()
        / deep.pixels.len() as f64
}

/// A metre thick, from this y on.
fn slab(y: f64, value: f32) -> Grid {
    grid(IVec3::splat(32), [DVec3::new(-1.0, y, -1.0), DVec3::new(1.0, y + 1.0, 1.0)], |_| value)
}

#[test]
fn even_fire_takes_few_samples_which_split_by_beer_s_law() {
    for (method, extinction) in [("path", 0.05), ("photon", 2.0), ("march", 2.0), ("march", 14.0)] {
        let shot =
            Shot::new(NARROW).with(slab(0.0, extinction), look(0.0, 0.0)).heated(slab(0.0, 1500.0));
        let (image, deep) = deep(&shot, method, if method == "march" { 4 } else { 1024 });
        assert!(deep.pixels.iter().all(|pixel| pixel.len() <= 6), "{:?}", deep.pixels[MIDDLE]);
        for along in [0.1, 0.5, 0.9] {
            let (found, due) =
                (mean_before(&deep, 10.0 + along), 1.0 - libm::expf(-extinction * along));
            assert_near(found.w, due.into(), 0.03, method);
            assert_near(found.x / mean(&image).x, f64::from(due) / mean(&image).w, 0.03, method);
        }
    }
}

#[test]
fn it_changes_no_flat_pixel_and_adds_up_to_each() {
    let halve = |light: &[glam::Vec3A], _: [&[glam::Vec3A]; 2]| {
        Some(light.iter().map(|it| it * 0.5).collect())
    };
    for (method, matte, denoise) in [
        ("path", "", None),
        ("path", "", Some(&halve as super::super::Denoise)),
        ("march", "matte = 'catcher'", None),
        ("photon", "matte = 'holdout'", None),
    ] {
        let [plain, with] = ["", ", deep = true"].map(|key| {
            let mut shot =
                with_fire(yard(key, matte).replace("fov = 50", "fov = 50, shutter = 180"));
            (shot.embers, shot.flame) = (ember(Vec3::ZERO, 0.01), Some(slab(-1.0, 0.5)));
            // Spray, of which the picture's rays and the deep frame's meet different drops.
            let position = (0..300)
                .map(|at| Vec3::new(at as f32 * 0.013 - 2.0, -1.0, (at * 7 % 19) as f32 * 0.1));
            shot.liquid = Points {
                position: position.collect(),
                radius: vec![0.01; 300],
                ..Points::default()
            };
            let shot = shot.moving(flow(1.2, |at| at * 20.0));
            let (picture, contents) = (shot.picture(method, 2).unwrap(), shot.contents());
            let scene = super::super::Scene::new(&picture, 0.0, &contents).unwrap();
            render(&scene, &picture, &contents, denoise, Control::default()).unwrap()
        });
        assert!(plain.image == with.image && plain.deep.is_none(), "{method}");
        for (samples, &flat) in with.deep.unwrap().pixels.iter().zip(&with.image.pixels) {
            let (found, due) = (before(samples, f32::INFINITY), Vec4::from(flat));
            assert!(
                ((found - due).abs() / (due + 0.01)).max_element() < 0.002,
                "{method}: {found}, not {due}"
            );
            assert!(samples.iter().flat_map(|sample| sample.span).is_sorted());
            assert!(
                samples
                    .iter()
                    .all(|sample| sample.span[0] < 1e10 || sample.colour[3].to_f32() == 0.0)
            );
        }
    }
}

#[test]
fn embers_and_the_blue_of_a_flame_lie_at_their_depths_and_hide_nothing() {
    let mut shot = Shot::new(NARROW).with(slab(-3.0, 7.0), look(0.0, 0.0));
    shot.embers = ember(Vec3::Y * 4.0, 0.05);
    // Every path of a pixel ends in the smoke, which is yet not opaque.
    let (image, found) = deep(&shot, "path", 16);
    let last = found.pixels[MIDDLE].last().unwrap();
    assert!(
        image.pixels[MIDDLE][3] == 1.0 && last.span == [14.0; 2] && last.colour[3].to_f32() == 0.0
    );
    assert!(before(&found.pixels[MIDDLE], 13.9).x == 0.0);
    assert!(last.colour[0].to_f32() > 0.5 * BLACKBODY.radiance(1800.0).x);

    let (image, found) =
        deep(&Shot { flame: Some(slab(0.0, 0.75)), ..Shot::new(NARROW) }, "march", 4);
    for along in [0.25, 0.7] {
        let part = mean_before(&found, 10.0 + along);
        assert!(
            (part.z / mean(&image).z - f64::from(along)).abs() < 0.02 && part.w == 0.0,
            "{part}"
        );
    }
}

#[test]
fn at_an_edge_each_surface_keeps_its_own_depth_and_colour() {
    let card = |name: &str, [x, y]: [f64; 2], albedo: &str| {
        format!(
            "\nobject.{name} = {{ shape.rectangle = {{ u = [2, 0, 0], v = [0, 0, 2] }}, position = [{x}, {y}, -1], material.diffuse.albedo = {albedo} }}"
        )
    };
    let text = NARROW.replace("fov = 1", "orthographic = 0.8")
        + "\nsun.toward = [0, -1, 0]"
        + &card("near", [0.05, -2.0], "[0.8, 0, 0]")
        + &card("far", [-1.0, 3.0], "[0, 0.2, 0]");
    for method in ALL_METHODS {
        let [near, far] = deep(&Shot::new(&text), method, 64).1.pixels[MIDDLE][..] else {
            panic!("{method}")
        };
        assert_eq!([near.span, far.span], [[8.0; 2], [13.0; 2]]);
        let [near, far] = [near, far].map(|sample| sample.colour.map(f32::from));
        assert!(
            near[0] > 0.4 && near[1] < 1e-3 && near[3] == 0.5 && far[0] < 1e-3 && far[3] == 1.0,
            "{near:?} {far:?}"
        );
    }
}

#[test]
fn a_shaft_of_light_lies_where_it_crosses_thin_smoke_even_through_glass() {
    // The sun shines down through a slot in a roof, from y = 0.6 to 0.8.
    let roof = "\nsun = { toward = [0, 0, 1], angle = 0 }
        object.a = { shape.box.size = [4, 2, 0.1], position = [0, -0.4, 1.2] }
        object.b = { shape.box.size = [4, 2, 0.1], position = [0, 1.8, 1.2] }";
    let pane = "\nobject.c = { shape.box.size = [3, 0.6, 0.02], position = [0, 0.7, 1.4], material.glass = {} }";
    for (method, pane) in [("path", ""), ("photon", pane), ("march", pane)] {
        let text = format!("{NARROW}{roof}{pane}")
            .replace("[8, 8]", "[16, 16]")
            .replace("fov = 1", "fov = 2");
        let haze = grid(IVec3::splat(64), [DVec3::splat(-1.0), DVec3::ONE], |_| 0.05);
        let (image, deep) = deep(
            &Shot::new(text).with(haze, look(0.9, 0.0)),
            method,
            if method == "march" { 4 } else { 64 },
        );
        let [near, far] = [10.45, 10.95].map(|depth| mean_before(&deep, depth).y / mean(&image).y);
        assert!(near < 0.1 && far > 0.95, "{method}: {near} and {far}");
    }
}

#[test]
fn a_region_and_a_resumed_render_have_the_same_samples() {
    let shot = |region| Shot { region, ..with_fire(yard(", deep = true", "")) };
    let [whole, part] =
        [None, Some([18, 10, 30, 20])].map(|region| deep(&shot(region), "path", 4).1);
    for (index, (whole, part)) in whole.pixels.iter().zip(&part.pixels).enumerate() {
        let is_inside = (18..30).contains(&(index % 48)) && (10..20).contains(&(index / 48));
        assert!(if is_inside { part == whole } else { part.is_empty() }, "{index}");
    }
    let store = super::checkpoint::InMemory::default();
    let cancel = std::sync::atomic::AtomicBool::new(false);
    let progress = |share: f32| cancel.store(share > 0.8, std::sync::atomic::Ordering::Relaxed);
    let saving = Control { checkpoint: Some(&store), ..Control::default() };
    let stopping = Control { progress: Some(&progress), cancel: Some(&cancel), ..saving };
    assert!(shot(None).deliver("path", 4, stopping).is_err());
    assert!(shot(None).deliver("path", 4, saving).unwrap().deep == Some(whole));
}
