//! Makes a frame's image and its layers from the film.

use glam::Vec3A;
use rayon::prelude::*;

use super::contents::Contents;
use super::film::aov::AovTracer;
use super::film::pixel::{
    CATCHER, CATCHER_COVERAGE, CLEAR, EMISSION, GROUPS, Pixels, SCATTER, SURFACES,
};
use super::film::plate::{self, Catch};
use super::film::{Control, Film, chemiluminescence, embers, photon_trails};
use super::integrator;
use super::scene::Scene;
use crate::error::Result;
use crate::frame::{Image, Layer};
use crate::optics::{Gamut, Rgb, mean};
use crate::par;
use crate::scene::picture::Picture;
use crate::scene::render::{ColourSpace, LayerKind};

/// Takes the noise out of light, given its albedo and normals, if it can.
pub type Denoise<'a> = &'a dyn Fn(&[Vec3A], [&[Vec3A]; 2]) -> Option<Vec<Vec3A>>;

const PARTS: [(LayerKind, &str); 3] = [
    (LayerKind::Emission, "emission"),
    (LayerKind::Scatter, "scatter"),
    (LayerKind::Surfaces, "surfaces"),
];

/// All the light of a frame.
struct Exposed<'a> {
    scene: &'a Scene,
    pixels: Pixels,
    /// Of embers, reaction zones and photons in flight, which have no noise.
    splats: Vec<Rgb>,
    /// The stand-ins alone, if any catches shadows.
    bare: Option<Pixels>,
    /// Of the file.
    gamut: Gamut,
}

/// Renders a scene that was made from this picture and these contents.
pub fn render(
    scene: &Scene,
    picture: &Picture,
    contents: &Contents,
    denoise: Option<Denoise>,
    control: Control,
) -> Result<Image> {
    let (wanted, film) =
        (&picture.render.layers, Film::new(&picture.render, scene.groups.count(), control));
    let exposed = Exposed::new(scene, picture, contents, &film)?;
    let (count, mut layers) = (exposed.pixels.count(), exposed.light_layers(wanted));
    let mut pixels =
        par::map(count, |index| exposed.total(index).extend(exposed.alpha(index)).to_array());
    let any = |kinds: &[LayerKind]| kinds.iter().any(|kind| wanted.contains(kind));
    let filtered =
        denoise.is_some() || any(&[LayerKind::Albedo, LayerKind::Normal, LayerKind::Masks]);
    if filtered || any(&[LayerKind::Depth, LayerKind::Motion]) {
        let tracer = AovTracer::new(picture, contents, scene, &film)?;
        let aovs = tracer.trace(filtered);
        layers.extend(wanted.iter().flat_map(|&kind| tracer.layers(kind, &aovs)));
        let clean = denoise.and_then(|denoise| {
            // The denoiser takes no negative light.
            let noisy = par::map(count, |index| {
                Gamut::ACESCG.fit(exposed.parts(index, Rgb::ZERO).iter().sum())
            });
            let (albedo, normal): (Vec<_>, Vec<_>) =
                aovs.iter().map(|aovs| (aovs.albedo, aovs.normal)).unzip();
            denoise(&noisy, [&albedo, &normal])
        });
        if let Some(clean) = clean {
            layers.push(Layer::new("raw", "RGB", count, |index| Vec3A::from_slice(&pixels[index])));
            pixels = par::map(count, |index| {
                let light = Gamut::ACESCG.to_rec709 * clean[index] + exposed.splats[index];
                let alpha =
                    if scene.is_over_plate { pixels[index][3] } else { aovs[index].alpha.min(1.0) };
                exposed.fitted(light).extend(alpha).to_array()
            });
        }
    }
    let [width, height] = film.size.to_array().map(|side| side as usize);
    let mut image = Image { width, height, pixels, layers };
    if picture.render.region.is_some() {
        image.clear(|index| !film.shows(index));
    }
    Ok(image)
}

impl<'a> Exposed<'a> {
    fn new(scene: &'a Scene, picture: &Picture, contents: &Contents, film: &Film) -> Result<Self> {
        let pixels = integrator::render(scene, film, &picture.render)?;
        let mut splats = vec![Rgb::ZERO; pixels.count()];
        embers::draw(scene, film, &contents.embers, &pixels, &mut splats);
        if let Some(zone) = &contents.reaction_zone {
            chemiluminescence::draw(scene, film, zone, &mut splats)?;
        }
        for trails in &contents.trails {
            photon_trails::draw(scene, film, trails, &mut splats);
        }
        let bare = plate::stand_ins(picture).map(|stand_ins| {
            integrator::render(&scene.without_effect(&stand_ins)?, &film.second(), &picture.render)
        });
        let gamut = match picture.render.colour_space {
            ColourSpace::Rec709 => Gamut::REC_709,
            ColourSpace::Acescg => Gamut::ACESCG,
        };
        Ok(Self { scene, pixels, splats, bare: bare.transpose()?, gamut })
    }

    #[inline]
    fn catch(&self, index: usize) -> Option<Catch<'_>> {
        self.bare.as_ref().map(|bare| Catch::new(self.pixels.get(index), bare.get(index)))
    }

    /// The light of each of the [`PARTS`], with these `splats` and less what a plate supplies. Each is
    /// brought into the gamut alone, so that a flame takes no blue from the surfaces behind it.
    #[inline]
    fn parts(&self, index: usize, splats: Rgb) -> [Rgb; 3] {
        let pixel = self.pixels.get(index);
        let (tint, supplied) =
            self.catch(index).map(|catch| (catch.tint(), catch.supplied())).unwrap_or_default();
        let [emission, scatter, surfaces, catcher] =
            [EMISSION, SCATTER, SURFACES, CATCHER].map(|channel| Rgb::from(pixel[channel]));
        [emission + splats, scatter + tint, surfaces + (catcher - supplied)]
            .map(|light| self.fitted(light))
    }

    /// The same for the light groups. Those within the gamut stay as they are, and those outside
    /// share what the picture gained by being brought into it.
    fn groups(&self, index: usize, lights: &mut [Rgb]) {
        for (group, light) in lights.iter_mut().enumerate() {
            let is_fire = group == self.scene.groups.fire.0 as usize;
            *light = Rgb::from(self.pixels.get(index)[GROUPS + group])
                + self.splats[index] * f32::from(is_fire);
        }
        self.catch(index).inspect(|catch| catch.take_supplied(lights));
        let claim = |light: &Rgb| (self.fitted(*light) - light).length() + 1e-6 * light.length();
        let gain = self.total(index) - lights.iter().sum::<Rgb>();
        let claims = lights.iter().map(claim).sum::<f32>().max(f32::MIN_POSITIVE);
        lights.iter_mut().for_each(|light| *light += gain * (claim(light) / claims));
    }

    #[inline]
    fn total(&self, index: usize) -> Rgb {
        self.parts(index, self.splats[index]).iter().sum()
    }

    /// It counts from what is left clear, so that a surface's is exactly 1.
    #[inline]
    fn alpha(&self, index: usize) -> f32 {
        let (pixel, unshadowed) =
            (self.pixels.get(index), self.catch(index).map_or(1.0, |catch| catch.unshadowed()));
        (1.0 - mean((pixel[CLEAR] + pixel[CATCHER_COVERAGE] * unshadowed).into())).max(0.0)
    }

    /// The nearest colour of the same hue that the file can hold.
    #[inline]
    fn fitted(&self, light: Rgb) -> Rgb {
        self.gamut.to_rec709 * self.gamut.fit(light)
    }

    fn light_layers(&self, wanted: &[LayerKind]) -> Vec<Layer> {
        let (count, names) = (self.pixels.count(), &self.scene.groups.names);
        let parts = PARTS.iter().enumerate().filter(|(_, part)| wanted.contains(&part.0));
        let parts = parts.map(|(part, (_, name))| {
            let lights = par::map(count, |index| self.parts(index, self.splats[index])[part]);
            Layer::new(name, "RGB", count, |index| lights[index])
        });
        let mut lights = vec![Rgb::ZERO; count * names.len()];
        let pixels = lights.par_chunks_mut(names.len().max(1)).enumerate();
        pixels.for_each(|(index, lights)| self.groups(index, lights));
        let groups = names.iter().enumerate().map(|(group, name)| {
            Layer::new(&format!("light_{name}"), "RGB", count, |index| {
                lights[index * names.len() + group]
            })
        });
        parts.chain(groups).collect()
    }
}
