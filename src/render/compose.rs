//! Makes a frame's image and its layers from the film.

use glam::Vec3A;

use super::contents::Contents;
use super::film::aov::AovTracer;
use super::film::pixel::{
    CATCHER, CATCHER_COVERAGE, CLEAR, EMISSION, GROUPS, Pixels, SCATTER, SURFACES,
};
use super::film::plate::{self, Catch};
use super::film::{Control, Film, embers, photon_trails};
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
    /// Of embers and photons in flight, which have no noise.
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
    let mut pixels = par::map(count, |index| {
        exposed.fitted(exposed.total(index)).extend(exposed.alpha(index)).to_array()
    });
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
                Gamut::ACESCG.fit(exposed.total(index) - exposed.splats[index])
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

    /// The light of each of the [`PARTS`], less what a plate supplies.
    #[inline]
    fn parts(&self, index: usize) -> [Rgb; 3] {
        let pixel = self.pixels.get(index);
        let (tint, supplied) =
            self.catch(index).map(|catch| (catch.tint(), catch.supplied())).unwrap_or_default();
        let [emission, scatter, surfaces, catcher] =
            [EMISSION, SCATTER, SURFACES, CATCHER].map(|channel| Rgb::from(pixel[channel]));
        [emission + self.splats[index], scatter + tint, surfaces + (catcher - supplied)]
    }

    /// The same for one light group.
    fn group(&self, index: usize, group: usize) -> Rgb {
        let splats = self.splats[index] * f32::from(group == self.scene.groups.fire.0 as usize);
        let supplied = self.catch(index).map_or(Rgb::ZERO, |catch| catch.supplied_by(group));
        Rgb::from(self.pixels.get(index)[GROUPS + group]) + splats - supplied
    }

    #[inline]
    fn total(&self, index: usize) -> Rgb {
        self.parts(index).iter().sum()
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
        let parts = PARTS.map(|(kind, name)| wanted.contains(&kind).then(|| name.to_owned()));
        let groups: Vec<_> =
            self.scene.groups.names.iter().map(|name| Some(format!("light_{name}"))).collect();
        let mut layers = self.split(&parts, |index, part| self.parts(index)[part]);
        layers.extend(self.split(&groups, |index, group| self.group(index, group)));
        layers
    }

    /// A layer for each named `term` of a sum that makes the picture. Each is brought into the
    /// gamut, and then scaled so that they still add up to it.
    fn split(
        &self,
        names: &[Option<String>],
        term: impl Fn(usize, usize) -> Rgb + Sync,
    ) -> Vec<Layer> {
        let count = if names.iter().any(Option::is_some) { self.pixels.count() } else { 0 };
        let scales = par::map(count, |index| {
            let sum: Rgb = (0..names.len()).map(|number| self.gamut.fit(term(index, number))).sum();
            let scale = self.gamut.fit(self.total(index)) / sum;
            Rgb::select(sum.cmpgt(Rgb::splat(1e-30)), scale, Rgb::ZERO)
        });
        let layers = names.iter().enumerate().filter_map(|(number, name)| {
            let name = name.as_ref()?;
            let lights = par::map(count, |index| {
                self.gamut.to_rec709 * (self.gamut.fit(term(index, number)) * scales[index])
            });
            Some(Layer::new(name, "RGB", count, |index| lights[index]))
        });
        layers.collect()
    }
}
