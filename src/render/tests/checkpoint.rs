//! Samples that an earlier attempt kept take the place of new ones.

use std::path::Path;

use crate::render::{Contents, Stash, render};
use crate::scene::Scene;

/// One piece for the first pass.
struct Planted(u32, Vec<u8>);

impl Stash for Planted {
    fn recall(&self, pass: u32, each: &mut dyn FnMut(u32, &[u8])) {
        assert_eq!(pass, 0);
        each(self.0, &self.1);
    }

    fn add(&self, _: u32, _: u32, _: &[u8]) {}

    fn replace(&self, _: u32, _: u32, _: &[u8]) {}
}

/// The red of the first and of the last pixel, in two tiles that see a sky of radiance 1.
fn ends(method: &str, stash: &Planted) -> [f32; 2] {
    let text = format!(
        "camera = {{ position = [0, 0, 1], look_at = [0, 1, 9] }}
        sky.radiance = 1
        ground = {{}}
        light.a = {{ position = [0, -9, 1], intensity = 1 }}
        render = {{ size = [32, 1], samples = 32, method = '{method}' }}"
    );
    let picture = Scene::parse(Path::new("test.toml"), &text, &[]).unwrap().picture.unwrap();
    let contents = Contents { stash: Some(stash), ..Contents::default() };
    let pixels = render(&picture, 0.0, &contents, None, &|_| ()).unwrap().pixels;
    [pixels[0][0], pixels[31][0]]
}

#[test]
fn kept_tiles_and_rounds_are_not_traced_again() {
    // Each of a pixel's five parts has four numbers, and four of the parts show.
    let second_tile = Planted(1, bytemuck::cast_slice(&[2f32; 256 * 20]).into());
    assert_eq!(ends("path", &second_tile), [1.0, 8.0]);
    let first_of_two_rounds = Planted(1, bytemuck::cast_slice(&[16.0 * 2f64; 32 * 20]).into());
    assert_eq!(ends("photon", &first_of_two_rounds), [(8.0 + 1.0) / 2.0; 2]);
}
