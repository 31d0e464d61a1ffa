//! The AOVs that hold no light: depth, position, normal, albedo, motion and masks.

use glam::{DAffine3, DVec3, UVec2, Vec2, Vec3, Vec3A};

use super::Film;
use crate::error::Result;
use crate::frame::{Layer, Reader};
use crate::geom::{Shape, point_at};
use crate::optics::{D_LINE, Rgb};
use crate::render::contents::Contents;
use crate::render::dither::dither;
use crate::render::medium;
use crate::render::ray::Ray;
use crate::render::sampler::{CENTRE, camera_lattice, hammersley};
use crate::render::scene::Scene;
use crate::render::scene::camera::Camera;
use crate::render::scene::surfaces::{Hit, Part, Solid};
use crate::render::scene::things;
use crate::scene::picture::Picture;
use crate::scene::render::LayerKind;

/// Rays for each pixel's albedo, normal and masks: in a sharp picture, and in a blurred one.
const RAYS: [u32; 2] = [4, 16];
/// The depth of the sky, in metres, as Blender has it.
pub const FAR: f32 = 1e10;
/// A volume has the depth and the motion of a pixel that it covers by this share.
const COVERING: f32 = 0.25;
/// The optical depth behind which nothing more of a medium counts.
const OPAQUE: f32 = 16.0;

#[derive(Clone, Default)]
pub struct Aovs {
    pub albedo: Rgb,
    pub normal: Vec3A,
    pub alpha: f32,
    depth: f32,
    position: Vec3,
    /// In pixels, to the right and up: over one frame about this one, to the next and to the last.
    motion: Vec2,
    forward: Vec2,
    backward: Vec2,
    /// The things that it shows, by their [`things::number`], and their shares.
    masks: Vec<(usize, f32)>,
}

/// What one ray shows.
struct Visible {
    ray: Ray,
    hit: Option<Hit>,
    /// Each medium's share of the pixel, and the distance at which it is seen.
    media: Vec<(f32, f64)>,
    /// That of all the smoke, if it varies within a medium.
    albedo: Option<Rgb>,
}

pub struct AovTracer<'a> {
    picture: &'a Picture,
    contents: &'a Contents<'a>,
    scene: &'a Scene,
    film: &'a Film<'a>,
    /// Its rays' times run from half a frame before to half a frame after.
    between_frames: Camera,
    /// These run from the frame before to the frame after.
    across_frames: Camera,
}

impl<'a> AovTracer<'a> {
    pub fn new(
        picture: &'a Picture,
        contents: &'a Contents,
        scene: &'a Scene,
        film: &'a Film,
    ) -> Result<Self> {
        let between_frames = Camera::new(picture, scene.time, picture.frame_time)?;
        let across_frames = Camera::new(picture, scene.time, 2.0 * picture.frame_time)?;
        Ok(Self { picture, contents, scene, film, between_frames, across_frames })
    }

    /// Row by row. Only the middle of a pixel is looked at unless it is to be `filtered`.
    pub fn trace(&self, filtered: bool) -> Vec<Aovs> {
        let size = self.film.size;
        let mut all = crate::par::map(size.element_product() as usize, |_| Aovs::default());
        self.film.trace_packets(&mut all, |pixels, all| self.square(pixels, filtered, all));
        all
    }

    fn square(&self, pixels: &[UVec2], filtered: bool, all: &mut [Aovs]) {
        let middles = pixels.iter().map(|pixel| self.scene.ray(pixel.as_vec2() + 0.5, CENTRE));
        for (visible, aovs) in self.visible(middles).iter().zip(&mut *all) {
            *aovs = self.unfiltered(visible);
        }
        let count = if filtered { RAYS[usize::from(self.scene.is_blurred)] } else { 0 };
        for index in 0..count {
            let rays = pixels.iter().map(|&pixel| {
                let point = self.film.filtered(pixel, hammersley(index, count));
                self.scene.ray(point, camera_lattice(index, count, dither(pixel)))
            });
            for (visible, aovs) in self.visible(rays).iter().zip(&mut *all) {
                self.add(visible, 1.0 / count as f32, aovs);
            }
        }
    }

    fn visible(&self, rays: impl Iterator<Item = Ray>) -> Vec<Visible> {
        let rays: Vec<Ray> = rays.collect();
        let hits = rays.iter().zip(self.scene.surfaces.hits(&rays));
        let mut results: Vec<Visible> =
            hits.map(|(&ray, hit)| Visible { ray, hit, media: Vec::new(), albedo: None }).collect();
        let reach = |visible: &Visible| {
            (visible.ray, visible.hit.map_or(f64::INFINITY, |hit| hit.distance))
        };
        let limited: Vec<(Ray, f64)> = results.iter().map(reach).collect();
        for medium in &self.scene.media {
            results
                .iter_mut()
                .zip(medium::marched(medium, &limited, OPAQUE, medium.feature_size))
                .for_each(|(visible, found)| visible.media.push(found));
        }
        if self.scene.media.iter().any(medium::Medium::albedo_varies) {
            let albedos = medium::seen_albedos(&self.scene.media, &limited);
            results.iter_mut().zip(albedos).for_each(|(visible, it)| visible.albedo = Some(it));
        }
        // Overlapping media share what they hide by their optical depths.
        for Visible { media, .. } in &mut results {
            let total: f32 = media.iter().map(|medium| medium.0).sum();
            let share = (1.0 - libm::expf(-total)) / total.max(f32::MIN_POSITIVE);
            media.iter_mut().for_each(|medium| medium.0 *= share);
        }
        results
    }

    /// Depth, position and motion, which no blend of two things would be right for.
    fn unfiltered(&self, Visible { ray, hit, media, .. }: &Visible) -> Aovs {
        let thickest = (0..media.len()).max_by(|&a, &b| media[a].0.total_cmp(&media[b].0));
        let covered = media.iter().map(|medium| medium.0).sum::<f32>() >= COVERING;
        // The mean velocity over each of the spans, in frames from this one.
        let spans = [[-0.5, 0.5], [0.0, 1.0], [-1.0, 0.0]];
        let (distance, [velocity, leaving, arriving]) = match (thickest.filter(|_| covered), hit) {
            (Some(index), _) => {
                let volume = &self.contents.volumes[self.scene.volumes[index]];
                let point = volume.placement.inverse().transform_point3(ray.at(media[index].1));
                let flow = volume
                    .velocity
                    .map(|grid| Reader::new(grid, DAffine3::IDENTITY).trilinear(point));
                let own = volume.placement.matrix3 * flow.unwrap_or_default().as_dvec3();
                (media[index].1, [volume.drift + own; 3])
            }
            (None, Some(hit)) => {
                (hit.distance, spans.map(|span| self.velocity(ray.at(hit.distance), hit, span)))
            }
            (None, None) => (FAR.into(), [DVec3::ZERO; 3]),
        };
        let [before, after] = [-0.5, 0.5].map(|time: f32| {
            let position =
                ray.at(distance) + velocity * (f64::from(time) * self.picture.frame_time);
            self.between_frames.project(position, time).map(|view| view.point)
        });
        let [last, now, next] =
            [(-1.0, arriving), (0.0, velocity), (1.0, leaving)].map(|(frames, velocity)| {
                let position = ray.at(distance) + velocity * (frames * self.picture.frame_time);
                self.across_frames.project(position, frames as f32 / 2.0).map(|view| view.point)
            });
        let vector = |from: Option<Vec2>, to: Option<Vec2>| {
            from.zip(to).map_or(Vec2::ZERO, |(from, to)| (to - from) * Vec2::new(1.0, -1.0))
        };
        let is_sky = distance >= FAR.into();
        Aovs {
            depth: if is_sky { FAR } else { distance as f32 * self.scene.camera.cosine(ray) },
            position: if is_sky { Vec3::ZERO } else { ray.at(distance).as_vec3() },
            motion: vector(before, after),
            forward: vector(now, next),
            backward: vector(now, last),
            ..Aovs::default()
        }
    }

    /// Its mean over a `span` of one frame, whose ends count in frames from this one.
    fn velocity(&self, position: DVec3, hit: &Hit, span: [f64; 2]) -> DVec3 {
        let Picture { objects, frame_time, .. } = self.picture;
        match hit.part {
            Part::Ground => DVec3::ZERO,
            Part::Drop { liquid, sphere } => {
                self.scene.surfaces.liquids[liquid as usize].0.velocity(sphere).as_dvec3()
            }
            Part::Solid { index, triangle, weights } => {
                let Solid { shape, velocity, pose, .. } =
                    &self.scene.surfaces.solids[index as usize];
                if let (Shape::Mesh(tree), [_, ..]) = (shape, &velocity[..]) {
                    let corners = tree.mesh.triangles[triangle as usize];
                    return point_at(
                        corners.map(|vertex| velocity[vertex as usize].as_dvec3()),
                        weights.map(f64::from),
                    );
                }
                let Some(object) = objects.get(index as usize) else { return DVec3::ZERO };
                let [before, after] = span.map(|frames| {
                    let moment = self.scene.time + frames * frame_time;
                    object
                        .body
                        .pose_near(self.scene.time, moment)
                        .world_point(pose.local_point(position))
                });
                (after - before) / *frame_time
            }
        }
    }

    fn add(&self, Visible { ray, hit, media, albedo }: &Visible, weight: f32, aovs: &mut Aovs) {
        let mut clear = weight;
        for (&(share, _), medium) in media.iter().zip(&self.scene.media) {
            aovs.albedo += albedo.unwrap_or(medium.albedo) * (share * weight);
            aovs.normal -= ray.direction * (share * weight);
            aovs.alpha += share * weight;
            clear -= share * weight;
        }
        let Some(hit) = hit else {
            // Denoisers take the sky's own colour for its albedo.
            let sky = self.scene.lights.visible_sky(ray.direction);
            return aovs.albedo +=
                sky / (sky + self.scene.lights.daylight + f32::MIN_POSITIVE) * clear;
        };
        let point = self.scene.surfaces.point(ray, *hit, D_LINE);
        let matte = point.diffuse(ray).1;
        aovs.albedo +=
            if matte == Rgb::ZERO && point.bsdf.gloss.is_some() { Rgb::ONE } else { matte } * clear;
        aovs.normal += point.outward * if point.outside { clear } else { -clear };
        aovs.alpha += clear;
        let thing = things::number(&self.scene.surfaces, hit);
        match aovs.masks.iter_mut().find(|mask| mask.0 == thing) {
            Some(mask) => mask.1 += clear,
            None => aovs.masks.push((thing, clear)),
        }
    }

    pub fn layers(&self, kind: LayerKind, all: &[Aovs]) -> Vec<Layer> {
        let layer =
            |name: &str, channels: &'static str, value: &(dyn Fn(&Aovs) -> Vec3A + Sync)| {
                vec![Layer::new(name, channels, all.len(), |index| value(&all[index]))]
            };
        match kind {
            LayerKind::Depth => layer("depth", "Z", &|aovs| Vec3A::splat(aovs.depth)),
            LayerKind::Normal => layer("normal", "XYZ", &|aovs| aovs.normal),
            LayerKind::Albedo => layer("albedo", "RGB", &|aovs| aovs.albedo),
            LayerKind::Position => layer("position", "XYZ", &|aovs| aovs.position.into()),
            LayerKind::Motion => [
                layer("motion", "XYZ", &|aovs| aovs.motion.extend(0.0).into()),
                layer("forward", "uv", &|aovs| aovs.forward.extend(0.0).into()),
                layer("backward", "uv", &|aovs| aovs.backward.extend(0.0).into()),
            ]
            .into_iter()
            .flatten()
            .collect(),
            LayerKind::Masks => (things::names(self.picture, self.contents).into_iter())
                .flat_map(|(name, thing)| {
                    let share = |aovs: &Aovs| {
                        aovs.masks.iter().find(|mask| Some(mask.0) == thing).map(|mask| mask.1)
                    };
                    layer(&format!("mask_{name}"), "A", &|aovs| {
                        Vec3A::splat(share(aovs).unwrap_or_default())
                    })
                })
                .collect(),
            _ => Vec::new(),
        }
    }
}
