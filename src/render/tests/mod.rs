//! Whole renders with known answers, and what they share.

mod agreement;
mod analytic;
mod bundles;
mod caustics;
mod checkpoint;
mod colour;
mod composition;
mod deep;
mod film;
mod fire;
mod invariance;
mod layers;
mod lights;
mod march;
mod materials;
mod mattes;
mod motion;
mod odd_input;
mod particles;
mod plates;
mod windows;

use std::path::Path;
use std::sync::Arc;

use glam::{DAffine3, DVec3, DVec4, IVec3, Vec3, Vec4};

use super::cases::{grid, look};
use super::{Contents, Control, Embers, MovingMesh, ReactionZone, Rendered, Volume, render};
use crate::error::Result;
use crate::frame::{Grid, Image, Points};
use crate::geom::MeshTree;
use crate::grid::{Block, Mask, voxel_offset};
use crate::math::random::Random;
use crate::optics::{Bitmap, luminance};
use crate::par;
use crate::scene::Scene;
use crate::scene::material::Material;
use crate::scene::picture::{Look, Picture};
use crate::scene::render::Method;
use crate::scene::value::Colour;

const METHODS: [&str; 2] = ["path", "march"];
const ALL_METHODS: [&str; 3] = ["path", "photon", "march"];
/// In seconds.
const SHUTTER: f64 = 0.02;

/// A scene's text, and what stands in it.
#[derive(Default)]
struct Shot {
    text: String,
    volumes: Vec<(Grid, Look, Option<Grid>)>,
    /// The velocity of the volumes.
    flow: Option<Grid>,
    /// The `flame` grid of a reaction zone.
    flame: Option<Grid>,
    embers: Points,
    liquid: Points,
    mesh: Option<Arc<MeshTree>>,
    mesh_velocity: Vec<Vec3>,
    /// Of the liquid and the mesh.
    material: Material,
    /// Stands for any picture that the text names.
    picture: Option<fn() -> Bitmap>,
    /// Its left, top, right and bottom edges.
    region: Option<[u32; 4]>,
}

impl Shot {
    fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    fn with(mut self, density: Grid, look: Look) -> Self {
        self.volumes.push((density, look, None));
        self
    }

    /// Gives the last volume a temperature.
    fn heated(mut self, temperature: Grid) -> Self {
        self.volumes.last_mut().unwrap().2 = Some(temperature);
        self
    }

    fn moving(self, velocity: Grid) -> Self {
        Self { flow: Some(velocity), ..self }
    }

    fn picture(&self, method: &str, samples: u32) -> Result<Picture> {
        let edits = [format!("render.method='{method}'"), format!("render.samples={samples}")];
        let scene = Scene::parse(Path::new("test.toml"), &self.text, &edits)?;
        for (_, picture) in &scene.pictures {
            picture.bitmap.get_or_init(self.picture.unwrap());
        }
        let mut picture = scene.picture.unwrap();
        picture.render.region = self.region;
        Ok(picture)
    }

    fn contents(&self) -> Contents<'_> {
        let volumes: Vec<Volume> = (self.volumes.iter())
            .map(|(density, look, temperature)| Volume {
                velocity: self.flow.as_ref(),
                ..Volume::new(density, temperature.as_ref(), look)
            })
            .collect();
        let embers = vec![Embers { points: &self.embers, brightness: 1.0, colour: None }];
        let liquids = vec![(&self.liquid, &self.material)];
        let meshes = self
            .mesh
            .iter()
            .map(|tree| MovingMesh {
                name: "mesh".into(),
                tree: tree.clone(),
                velocity: &self.mesh_velocity,
                material: &self.material,
            })
            .collect();
        let reaction_zone = self.flame.as_ref().map(|flame| ReactionZone {
            flame,
            velocity: None,
            brightness: 1.0,
            colour: None,
        });
        Contents { volumes, embers, reaction_zone, liquids, meshes, ..Contents::default() }
    }

    fn try_render(&self, method: &str, samples: u32) -> Result<Image> {
        self.render_with(method, samples, Control::default())
    }

    fn render_with(&self, method: &str, samples: u32, control: Control) -> Result<Image> {
        Ok(self.deliver(method, samples, control)?.image)
    }

    fn deliver(&self, method: &str, samples: u32, control: Control) -> Result<Rendered> {
        let (picture, contents) = (self.picture(method, samples)?, self.contents());
        render(&super::Scene::new(&picture, 0.0, &contents)?, &picture, &contents, None, control)
    }

    fn render(&self, method: &str, samples: u32) -> Image {
        let image = self.try_render(method, samples).unwrap();
        let usable = |value: &f32| value.is_finite() && *value >= 0.0;
        assert!(image.pixels.as_flattened().iter().all(usable), "{method} made a bad pixel");
        image
    }

    /// `path` or `photon` with this many samples, or `march` as it comes.
    fn render_well(&self, method: &str, path_samples: u32) -> Image {
        let samples = if method != "march" {
            path_samples
        } else {
            super::integrator::default_samples(Method::March)
        };
        self.render(method, samples)
    }
}

fn assert_same_bits_on_1_2_and_5_threads(shot: &Shot, methods: &[&str]) {
    for method in methods {
        let [one, two, five] = [1, 2, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let pixels = pool.install(|| shot.render(method, 2)).pixels;
            pixels.into_flattened().into_iter().map(f32::to_bits).collect::<Vec<_>>()
        });
        assert!(one == two && one == five, "{method}");
    }
}

/// A billowing ball in the cube from -1 to 1, whose thickest column along y has this optical depth.
fn cloud(side: i32, seed: u64, optical_depth: f64) -> Grid {
    let shape = |index: IVec3| {
        let point = (index.as_vec3() + 0.5) / side as f32 * 2.0 - 1.0;
        let inside = (0.5 + 0.55 * billows(point, seed) - point.length()) / 0.08;
        if inside > 0.0 { inside.min(1.0) * (0.15 + billows(point, seed + 100)) } else { 0.0 }
    };
    let columns = par::map((side * side) as usize, |column| {
        (0..side).map(|y| shape(IVec3::new(column as i32 / side, y, column as i32 % side))).sum()
    });
    let scale = optical_depth as f32 * side as f32 / 2.0 / columns.into_iter().fold(0.0, f32::max);
    grid(IVec3::splat(side), [-DVec3::ONE, DVec3::ONE], |index| shape(index) * scale)
}

/// A vector grid in the cube from -`half` to `half`, from the m/s at each point.
fn flow(half: f64, velocity: impl Fn(Vec3) -> Vec3 + Sync) -> Grid {
    let [mut x, y, z] = [0, 1, 2].map(|axis| {
        grid(IVec3::splat(32), [DVec3::splat(-half), DVec3::splat(half)], |index| {
            velocity(((index.as_vec3() + 0.5) / 16.0 - 1.0) * half as f32)[axis]
        })
    });
    x.channels.extend([y, z].map(|mut grid| grid.channels.remove(0)));
    x
}

fn layer(image: &Image, name: &str, index: usize) -> Vec3 {
    let layer = image.layers.iter().find(|layer| layer.name == name).unwrap();
    Vec3::from(std::array::from_fn(|channel| {
        layer.channels[channel % layer.channels.len()].1[index]
    }))
}

/// Three octaves of folded value noise, from 0 to 1.
fn billows(point: Vec3, seed: u64) -> f32 {
    let octave = |octave: u64| {
        let point = (point + 1.37) * 2.5 * (1 << octave) as f32;
        let along = point.fract().map(|t| t * t * (3.0 - 2.0 * t));
        let corners = (0..8).map(|corner| {
            let offset = IVec3::new(corner >> 2, corner >> 1 & 1, corner & 1);
            let [x, y, z] = (point.as_ivec3() + offset).to_array().map(|axis| axis as u64);
            let weight = (1.0 - offset.as_vec3() - along).abs().element_product();
            weight * (Random::keyed(&[seed + octave, x, y, z]).unit() * 2.0 - 1.0)
        });
        corners.sum::<f32>().abs() / (2 << octave) as f32
    };
    (0..3).map(octave).sum()
}

fn mean(image: &Image) -> DVec4 {
    let pixels = image.pixels.iter().map(|&pixel| Vec4::from(pixel).as_dvec4());
    pixels.sum::<DVec4>() / image.pixels.len() as f64
}

fn mean_of_square(image: &Image, [left, top]: [usize; 2], side: usize) -> DVec4 {
    let rows = image.pixels.chunks(image.width).skip(top).take(side);
    let pixels = rows.flat_map(|row| &row[left..left + side]);
    pixels.map(|&pixel| Vec4::from(pixel).as_dvec4()).sum::<DVec4>() / (side * side) as f64
}

/// The worst relative difference in any channel of any 12 × 12 block. Where a wisp stands before
/// black, the reference is itself mostly noise, so no block counts as darker than a tenth of the mean.
fn worst_block(image: &Image, reference: &Image) -> f64 {
    let floor = mean(reference) / 10.0;
    let corners = (0..image.height / 12)
        .flat_map(|row| (0..image.width / 12).map(move |column| [column * 12, row * 12]));
    let errors = corners.map(|corner| {
        let [ours, theirs] = [image, reference].map(|image| mean_of_square(image, corner, 12));
        ((ours - theirs).abs() / theirs.max(floor)).truncate().max_element()
    });
    errors.fold(0.0, f64::max)
}

fn luminance_of(colour: DVec4) -> f64 {
    luminance(colour.truncate().as_vec3a()).into()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64, what: &str) {
    assert!((found / expected - 1.0).abs() < tolerance, "{what}: {found}, not {expected}");
}
