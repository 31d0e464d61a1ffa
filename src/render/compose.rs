//! Makes a frame's image and its layers from the methods' pixels.

use std::borrow::Cow;

use glam::{Vec3A, Vec4};

use super::Contents;
use super::film::Film;
use super::film::aov::Guides;
use super::film::checkpoint::Shelf;
use super::film::pixel::{Pixel, Seen};
use super::film::{embers, photon_trails as trails, plate};
use super::integrator::{march, path, photon};
use super::light::groups;
use super::light::groups::Group;
use super::scene::Scene;
use super::scene::camera::Camera;
use super::transport::Aids;
use crate::error::Result;
use crate::frame::{Image, Layer};
use crate::par;
use crate::scene::picture::Picture;
use crate::scene::render::{LayerKind, Method};

/// Takes the noise out of light, given its albedo and normals, if it can.
pub type Denoise<'a> = &'a dyn Fn(&[Vec3A], [&[Vec3A]; 2]) -> Option<Vec<Vec3A>>;

/// The light of one group, or of all.
#[derive(Clone)]
struct Lit {
    pixels: Vec<Pixel>,
    /// Of embers and photons in flight, which are drawn and have no noise.
    points: Vec<Vec3A>,
    /// For a picture that goes over a plate: see [`plate::expected`].
    expected: Option<Vec<Vec3A>>,
}

/// Renders the frame at `time`, in seconds. `progress` hears the share done, rising to 1.
pub fn render(
    picture: &Picture,
    time: f64,
    contents: &Contents,
    denoise: Option<Denoise>,
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Image> {
    let (wanted, film) = (&picture.render.layers, Film::new(&picture.render, &|_| ()));
    let camera = Camera::new(picture, time, picture.shutter)?;
    let reworked: Vec<_> =
        contents.volumes.iter().map(|volume| volume.reworked(picture, &camera, time)).collect();
    let volumes: Vec<_> =
        contents.volumes.iter().zip(&reworked).map(|(volume, grids)| volume.with(grids)).collect();
    let mut groups = if wanted.contains(&LayerKind::Lights) {
        groups::all(picture, contents)
    } else {
        Vec::new()
    };
    if groups.is_empty() {
        groups.push(Group::default());
    }

    let (mut lights, mut whole) = (Vec::new(), None);
    for (number, group) in groups.iter().enumerate() {
        let report = |share: f32| progress((number as f32 + share) / groups.len() as f32);
        let scene = Scene::new(picture, time, contents, &volumes, group)?;
        lights.push(light(picture, time, contents, &scene, (number as u32, group), &report)?);
        whole = Some(scene).filter(|_| group.0.is_none());
    }
    let sum = sum(&lights);
    let kept: Option<Vec<f32>> = sum.expected.as_ref().map(|expected| {
        sum.pixels
            .iter()
            .zip(expected)
            .map(|(pixel, &light)| plate::kept(pixel[Seen::Behind], light))
            .collect()
    });
    let parts = |lit: &Lit, index: usize| lit.parts(index, kept.as_ref().map(|kept| kept[index]));
    let count = sum.pixels.len();
    let total = |lit: &Lit, index: usize| parts(lit, index).iter().sum::<Vec3A>();

    let mut layers = Vec::new();
    let named = [
        (LayerKind::Emission, "emission"),
        (LayerKind::Scatter, "scatter"),
        (LayerKind::Surfaces, "surfaces"),
    ];
    for (part, (_, name)) in named.iter().enumerate().filter(|(_, (kind, _))| wanted.contains(kind))
    {
        layers.push(Layer::new(name, "RGB", count, |index| parts(&sum, index)[part]));
    }
    for (name, lit) in
        groups.iter().zip(&lights).filter_map(|(group, lit)| Some((group.0.as_ref()?, lit)))
    {
        layers.push(Layer::new(&format!("light_{name}"), "RGB", count, |index| total(lit, index)));
    }
    let mut colour = par::map(count, |index| total(&sum, index));
    let mut alpha =
        par::map(count, |index| alpha(&sum.pixels[index], kept.as_ref().map(|kept| kept[index])));

    let any = |kinds: &[LayerKind]| kinds.iter().any(|kind| wanted.contains(kind));
    let filtered =
        denoise.is_some() || any(&[LayerKind::Albedo, LayerKind::Normal, LayerKind::Masks]);
    if filtered || any(&[LayerKind::Depth, LayerKind::Motion]) {
        let scene = whole
            .map_or_else(|| Scene::new(picture, time, contents, &volumes, &Group::default()), Ok)?;
        let tracer = Guides::new(picture, contents, &scene, &film, time)?;
        let guides = tracer.trace(filtered);
        layers.extend(wanted.iter().flat_map(|&kind| tracer.layers(kind, &guides)));
        if let Some(denoise) = denoise {
            let noisy: Vec<Vec3A> =
                colour.iter().zip(&sum.points).map(|(all, points)| all - points).collect();
            let (albedo, normal): (Vec<_>, Vec<_>) =
                guides.iter().map(|guide| (guide.albedo, guide.normal)).unzip();
            if let Some(clean) = denoise(&noisy, [&albedo, &normal]) {
                layers.push(Layer::new("raw", "RGB", count, |index| colour[index]));
                colour =
                    clean.iter().zip(&sum.points).map(|(clean, points)| clean + points).collect();
                if kept.is_none() {
                    alpha = guides.iter().map(|guide| guide.alpha.min(1.0)).collect();
                }
            }
        }
    }

    let pixels = par::map(count, |index| colour[index].extend(alpha[index]).to_array());
    let [width, height] = film.size.to_array().map(|side| side as usize);
    let mut image = Image { width, height, pixels, layers };
    if picture.render.region.is_some() {
        image.clear(|index| !film.shows(index));
    }
    Ok(image)
}

fn light(
    picture: &Picture,
    time: f64,
    contents: &Contents,
    scene: &Scene,
    (number, group): (u32, &Group),
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Lit> {
    let [of_picture, of_plate] =
        [0, 1].map(|pass| Shelf { stash: contents.stash, pass: 2 * number + pass });
    let film = Film::new(&picture.render, progress).kept_on(of_picture);
    let pixels = by_method(picture, scene, &film);
    let mut points = vec![Vec3A::ZERO; pixels.len()];
    if group.has("fire") {
        embers::draw(scene, &film, &contents.embers, &pixels, &mut points);
        contents.trails.iter().for_each(|trails| trails::draw(scene, &film, trails, &mut points));
    }
    let expected = plate::bare(picture).map(|bare| {
        let scene = Scene::new(&bare, time, &Contents::default(), &[], group)?;
        let plate = by_method(&bare, &scene, &Film::new(&bare.render, &|_| ()).kept_on(of_plate));
        Ok(pixels.iter().zip(&plate).map(|(pixel, bare)| plate::expected(pixel, bare)).collect())
    });
    Ok(Lit { expected: expected.transpose()?, pixels, points })
}

fn by_method(picture: &Picture, scene: &Scene, film: &Film) -> Vec<Pixel> {
    let settings = &picture.render;
    let samples = |usual: u32| settings.samples.map_or(usual, |samples| samples.0);
    match settings.method {
        Method::Path => {
            let noise = settings.adaptive.then_some(settings.noise);
            path::render(scene, film, Aids::default(), samples(path::DEFAULT_SAMPLES), noise)
        }
        Method::Photon => photon::render(scene, film, samples(path::DEFAULT_SAMPLES)),
        Method::March => march::render(scene, film, samples(march::DEFAULT_SAMPLES)),
    }
}

/// All the light, over what the first group's rays saw.
fn sum(lights: &[Lit]) -> Cow<'_, Lit> {
    let mut sum = Cow::Borrowed(&lights[0]);
    for lit in &lights[1..] {
        let Lit { pixels, points, expected } = sum.to_mut();
        pixels
            .iter_mut()
            .zip(&lit.pixels)
            .for_each(|(sum, &more)| *sum += more * Vec4::ONE.with_w(0.0));
        let sums = points.iter_mut().chain(expected.iter_mut().flatten());
        sums.zip(lit.points.iter().chain(lit.expected.iter().flatten()))
            .for_each(|(sum, more)| *sum += more);
    }
    sum
}

impl Lit {
    /// Emission, scatter and surfaces, less what a plate that keeps this share brings itself.
    fn parts(&self, index: usize, kept: Option<f32>) -> [Vec3A; 3] {
        let part = |seen: Seen| Vec3A::from_vec4(self.pixels[index][seen]);
        let from_plate = kept.zip(self.expected.as_ref()).map(|(kept, light)| light[index] * kept);
        [
            part(Seen::Emission) + self.points[index],
            part(Seen::Scatter),
            part(Seen::Surface) + part(Seen::Behind) - from_plate.unwrap_or_default(),
        ]
    }
}

/// It counts from what is left clear, so that a surface's is exactly 1.
fn alpha(pixel: &Pixel, kept: Option<f32>) -> f32 {
    (1.0 - pixel[Seen::Holdout].w - pixel[Seen::Behind].w * kept.unwrap_or(1.0)).max(0.0)
}
