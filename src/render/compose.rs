//! Makes a frame's image and its layers from the film.

use glam::Vec3A;
use rayon::prelude::*;

use super::contents::Contents;
use super::deep::{self, FlatPixel};
use super::film::aov::{AovTracer, Aovs};
use super::film::cryptomatte::{self, Manifest};
use super::film::pixel::{
    CATCHER, CATCHER_COVERAGE, CLEAR, EMISSION, GROUPS, Pixels, SCATTER, SURFACES,
};
use super::film::plate::{self, Catch};
use super::film::splats::Splats;
use super::film::{Control, Film, chemiluminescence, embers, photon_trails, temperature};
use super::integrator;
use super::scene::Scene;
use crate::error::Result;
use crate::frame::{Deep, Image, Layer};
use crate::optics::{Gamut, Rgb, mean};
use crate::par;
use crate::scene::picture::Picture;
use crate::scene::render::{ColourSpace, LayerKind, Method};

/// Takes the noise out of light, given its albedo and normals, if it can.
pub type Denoise<'a> = &'a dyn Fn(&[Vec3A], [&[Vec3A]; 2]) -> Option<Vec<Vec3A>>;

const PARTS: [(LayerKind, &str); 3] = [
    (LayerKind::Emission, "emission"),
    (LayerKind::Scatter, "scatter"),
    (LayerKind::Surfaces, "surfaces"),
];

/// Roughly the share of a frame's time that its deep samples take: with `march`, and with the others.
const DEEP_SHARES: [f32; 2] = [0.8, 0.3];

/// All the light of a frame.
struct Exposed<'a> {
    scene: &'a Scene,
    pixels: Pixels,
    splats: Splats,
    /// The stand-ins alone, if any catches shadows.
    bare: Option<Pixels>,
    /// Of the file.
    gamut: Gamut,
}

/// All that is written of a frame.
pub struct Rendered {
    /// The data window.
    pub image: Image,
    /// In the file's colour space.
    pub deep: Option<Deep>,
    /// The names in its Cryptomatte layers.
    pub manifest: Option<Manifest>,
}

/// Renders a scene that was made from this picture and these contents.
pub fn render(
    scene: &Scene,
    picture: &Picture,
    contents: &Contents,
    denoise: Option<Denoise>,
    control: Control,
) -> Result<Rendered> {
    let (settings, wanted) = (&picture.render, &picture.render.layers);
    let film = Film::new(settings, scene.groups.count(), control);
    let flat_share =
        1.0 - f32::from(settings.deep) * DEEP_SHARES[usize::from(settings.method != Method::March)];
    let exposed = Exposed::new(scene, picture, contents, &film.during(0.0..flat_share))?;
    // The layers' passes leave the progress where it is.
    let (count, film_after) = (exposed.pixels.count(), film.during(flat_share..flat_share));
    let mut layers = exposed.light_layers(wanted);
    let mut pixels =
        par::map(count, |index| exposed.total(index).extend(exposed.alpha(index)).to_array());
    let any = |kinds: &[LayerKind]| kinds.iter().any(|kind| wanted.contains(kind));
    let filtered =
        denoise.is_some() || any(&[LayerKind::Albedo, LayerKind::Normal, LayerKind::Masks]);
    let mut is_denoised = false;
    if filtered || any(&[LayerKind::Depth, LayerKind::Position, LayerKind::Motion]) {
        let tracer = AovTracer::new(picture, contents, scene, &film)?;
        let aovs = tracer.trace(filtered);
        // A layer that is listed twice is written once.
        let kinds = (0..).zip(wanted).filter(|(at, kind)| !wanted[..*at].contains(kind));
        layers.extend(kinds.flat_map(|(_, &kind)| tracer.layers(kind, &aovs)));
        if let Some(clean) = denoise.and_then(|denoise| exposed.denoised(denoise, &aovs)) {
            layers.push(Layer::new("raw", "RGB", count, |index| Vec3A::from_slice(&pixels[index])));
            (pixels, is_denoised) = (clean, true);
        }
    }
    let shadow = |index: usize| exposed.shadow(index).min(pixels[index][3]);
    if any(&[LayerKind::Effect]) {
        let effect = |index: usize| Vec3A::splat(pixels[index][3] - shadow(index));
        layers.push(Layer::new("effect", "A", count, effect));
    }
    if any(&[LayerKind::Shadow]) {
        layers.push(Layer::new("shadow", "A", count, |index| Vec3A::splat(shadow(index))));
    }
    if any(&[LayerKind::Temperature]) {
        layers.push(temperature::layer(scene, picture, contents, &film_after)?);
    }
    let manifest = any(&[LayerKind::Cryptomatte]).then(|| Manifest::new(picture, contents));
    if manifest.is_some() {
        layers.extend(cryptomatte::layers(scene, picture, contents, &film_after)?);
    }
    let deep = settings.deep.then(|| {
        let flat =
            |index: usize| exposed.flat_pixel(index, pixels[index], shadow(index), is_denoised);
        deep::render(scene, &film.for_deep().during(flat_share..1.0), settings, exposed.gamut, flat)
    });
    let [width, height] = film.size.to_array().map(|side| side as usize);
    let (deep, mut image) = (deep.transpose()?, Image { width, height, pixels, layers });
    if settings.region.is_some() {
        image.clear(|index| !film.shows(index));
    }
    Ok(Rendered { image, deep, manifest })
}

impl<'a> Exposed<'a> {
    fn new(scene: &'a Scene, picture: &Picture, contents: &Contents, film: &Film) -> Result<Self> {
        let pixels = integrator::render_with_bursts(scene, film, picture, &contents.trails)?;
        let mut splats = Splats::new(pixels.count(), picture.render.deep);
        embers::draw(scene, film, &contents.embers, &pixels, &mut splats);
        if let Some(zone) = &contents.reaction_zone {
            chemiluminescence::draw(scene, film, zone, &mut splats)?;
        }
        for trails in contents.trails.iter().filter(|trails| trails.glows()) {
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
                + self.splats.light[index] * f32::from(is_fire);
        }
        self.catch(index).inspect(|catch| catch.take_supplied(lights));
        let claim = |light: &Rgb| (self.fitted(*light) - light).length() + 1e-6 * light.length();
        let gain = self.total(index) - lights.iter().sum::<Rgb>();
        let claims = lights.iter().map(claim).sum::<f32>().max(f32::MIN_POSITIVE);
        lights.iter_mut().for_each(|light| *light += gain * (claim(light) / claims));
    }

    #[inline]
    fn total(&self, index: usize) -> Rgb {
        self.parts(index, self.splats.light[index]).iter().sum()
    }

    /// It counts from what is left clear, so that a surface's is exactly 1.
    #[inline]
    fn alpha(&self, index: usize) -> f32 {
        let (pixel, unshadowed) =
            (self.pixels.get(index), self.catch(index).map_or(1.0, |catch| catch.unshadowed()));
        (1.0 - mean((pixel[CLEAR] + pixel[CATCHER_COVERAGE] * unshadowed).into())).max(0.0)
    }

    /// The part of that which is the effect's shadow on catchers.
    #[inline]
    fn shadow(&self, index: usize) -> f32 {
        let coverage = mean(self.pixels.get(index)[CATCHER_COVERAGE].into());
        self.catch(index).map_or(0.0, |catch| coverage * (1.0 - catch.unshadowed()))
    }

    /// The picture's pixels without their noise, unless the denoiser fails.
    fn denoised(&self, denoise: Denoise, aovs: &[Aovs]) -> Option<Vec<[f32; 4]>> {
        // The denoiser takes no negative light.
        let noisy = par::map(aovs.len(), |index| {
            Gamut::ACESCG.fit(self.parts(index, Rgb::ZERO).iter().sum())
        });
        let (albedo, normal): (Vec<_>, Vec<_>) =
            aovs.iter().map(|aovs| (aovs.albedo, aovs.normal)).unzip();
        let clean = denoise(&noisy, [&albedo, &normal])?;
        Some(par::map(aovs.len(), |index| {
            let light = Gamut::ACESCG.to_rec709 * clean[index] + self.splats.light[index];
            let alpha = if self.scene.is_over_plate {
                self.alpha(index)
            } else {
                aovs[index].alpha.min(1.0)
            };
            self.fitted(light).extend(alpha).to_array()
        }))
    }

    /// What a pixel's deep samples must add up to. `finished` is its value in the picture.
    fn flat_pixel(
        &self,
        index: usize,
        finished: [f32; 4],
        shadow: f32,
        is_denoised: bool,
    ) -> FlatPixel<'_> {
        let in_file = |light: Rgb| self.gamut.fit(light);
        let [emission, scatter, all_surfaces] = self.parts(index, Rgb::ZERO).map(in_file);
        let surfaces = in_file(self.pixels.get(index)[SURFACES].into());
        FlatPixel {
            light: in_file(Rgb::from_slice(&finished)),
            parts: (!is_denoised).then_some([emission, scatter, surfaces]),
            caught: self
                .catch(index)
                .map_or(Rgb::ZERO, |_| (all_surfaces - surfaces).max(Rgb::ZERO)),
            splats: in_file(self.splats.light[index]),
            glows: self.splats.glows.as_ref().map_or(&[], |glows| &glows[index]),
            effect: finished[3] - shadow,
            shadow,
        }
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
            let lights = par::map(count, |index| self.parts(index, self.splats.light[index])[part]);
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
