//! The AOVs that hold no light: depth, normal, albedo, motion and masks.

use glam::{DAffine3, DVec3, UVec2, Vec2, Vec3A};

use super::Film;
use crate::error::Result;
use crate::frame::{Layer, Reader};
use crate::geom::point_at;
use crate::optics::{D_LINE, Rgb};
use crate::render::contents::Contents;
use crate::render::dither::dither;
use crate::render::medium;
use crate::render::ray::Ray;
use crate::render::sampler::{CENTRE, camera_lattice, hammersley};
use crate::render::scene::Scene;
use crate::render::scene::camera::Camera;
use crate::render::scene::surfaces::{Hit, Part};
use crate::scene::picture::Picture;
use crate::scene::render::LayerKind;

/// Rays for each pixel's albedo, normal and masks: in a sharp picture, and in a blurred one.
const RAYS: [u32; 2] = [4, 16];
/// The depth of the sky, in metres, as Blender has it.
const FAR: f32 = 1e10;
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
    motion: Vec2,
    /// The things that it shows, by their numbers among the [`names`], and their shares.
    masks: Vec<(usize, f32)>,
}

/// What one ray shows.
struct Visible {
    ray: Ray,
    hit: Option<Hit>,
    /// Each medium's share of the pixel, and the distance at which it is seen.
    media: Vec<(f32, f64)>,
}

pub struct AovTracer<'a> {
    picture: &'a Picture,
    contents: &'a Contents<'a>,
    scene: &'a Scene,
    film: &'a Film<'a>,
    /// Its rays' times run from half a frame before to half a frame after.
    between_frames: Camera,
}

impl<'a> AovTracer<'a> {
    pub fn new(
        picture: &'a Picture,
        contents: &'a Contents,
        scene: &'a Scene,
        film: &'a Film,
    ) -> Result<Self> {
        let between_frames = Camera::new(picture, scene.time, picture.frame_time)?;
        Ok(Self { picture, contents, scene, film, between_frames })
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
            hits.map(|(&ray, hit)| Visible { ray, hit, media: Vec::new() }).collect();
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
        // Overlapping media share what they hide by their optical depths.
        for Visible { media, .. } in &mut results {
            let total: f32 = media.iter().map(|medium| medium.0).sum();
            let share = (1.0 - libm::expf(-total)) / total.max(f32::MIN_POSITIVE);
            media.iter_mut().for_each(|medium| medium.0 *= share);
        }
        results
    }

    /// Depth and motion, which no blend of two things would be right for.
    fn unfiltered(&self, Visible { ray, hit, media }: &Visible) -> Aovs {
        let thickest = (0..media.len()).max_by(|&a, &b| media[a].0.total_cmp(&media[b].0));
        let covered = media.iter().map(|medium| medium.0).sum::<f32>() >= COVERING;
        let (distance, velocity) = match (thickest.filter(|_| covered), hit) {
            (Some(index), _) => {
                let volume = &self.contents.volumes[self.scene.volumes[index]];
                let point = volume.placement.inverse().transform_point3(ray.at(media[index].1));
                let flow = volume
                    .velocity
                    .map(|grid| Reader::new(grid, DAffine3::IDENTITY).trilinear(point));
                (
                    media[index].1,
                    volume.drift + volume.placement.matrix3 * flow.unwrap_or_default().as_dvec3(),
                )
            }
            (None, Some(hit)) => (hit.distance, self.velocity(ray.at(hit.distance), hit)),
            (None, None) => (FAR.into(), DVec3::ZERO),
        };
        let [before, after] = [-0.5, 0.5].map(|time: f32| {
            let position =
                ray.at(distance) + velocity * (f64::from(time) * self.picture.frame_time);
            self.between_frames.project(position, time).map(|view| view.point)
        });
        let ahead = ray.direction.dot(self.scene.camera.frame_at(0.0).forward);
        Aovs {
            depth: if distance < FAR.into() { distance as f32 * ahead } else { FAR },
            motion: before
                .zip(after)
                .map_or(Vec2::ZERO, |(from, to)| (to - from) * Vec2::new(1.0, -1.0)),
            ..Aovs::default()
        }
    }

    fn velocity(&self, position: DVec3, hit: &Hit) -> DVec3 {
        let Picture { objects, frame_time, .. } = self.picture;
        match hit.part {
            Part::Ground => DVec3::ZERO,
            Part::Drop { liquid, sphere } => {
                self.scene.surfaces.liquids[liquid as usize].0.velocity(sphere).as_dvec3()
            }
            Part::Solid { index, triangle, weights } => match objects.get(index as usize) {
                Some(object) => {
                    let local = object.body.pose(self.scene.time).local_point(position);
                    let [before, after] = [-0.5, 0.5].map(|frames| {
                        object
                            .body
                            .pose_near(self.scene.time, self.scene.time + frames * frame_time)
                            .world_point(local)
                    });
                    (after - before) / *frame_time
                }
                None => {
                    let mesh = self.contents.drawn_meshes().nth(index as usize - objects.len());
                    mesh.filter(|mesh| !mesh.velocity.is_empty()).map_or(DVec3::ZERO, |mesh| {
                        let corners = mesh.tree.mesh.triangles[triangle as usize];
                        point_at(
                            corners.map(|vertex| mesh.velocity[vertex as usize].as_dvec3()),
                            weights.map(f64::from),
                        )
                    })
                }
            },
        }
    }

    fn add(&self, Visible { ray, hit, media }: &Visible, weight: f32, aovs: &mut Aovs) {
        let mut clear = weight;
        for (&(share, _), medium) in media.iter().zip(&self.scene.media) {
            aovs.albedo += medium.albedo * (share * weight);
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
        let thing = match hit.part {
            Part::Ground => 0,
            Part::Solid { index, .. } => 1 + index as usize,
            Part::Drop { liquid, .. } => 1 + self.scene.surfaces.solids.len() + liquid as usize,
        };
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
            LayerKind::Motion => layer("motion", "XYZ", &|aovs| aovs.motion.extend(0.0).into()),
            LayerKind::Masks => (self.names().into_iter())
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

    /// Each thing's name, and its number unless this frame has nothing of it.
    fn names(&self) -> Vec<(&str, Option<usize>)> {
        let Contents { meshes, liquids, .. } = self.contents;
        let objects = self.picture.objects.iter().map(|object| (&*object.name, true));
        let meshes = meshes.iter().map(|mesh| (&*mesh.name, mesh.is_drawn()));
        let liquids = liquids
            .iter()
            .map(|(drops, _)| (&*drops.name, drops.radius.iter().any(|&radius| radius > 0.0)));
        let mut numbers = 1..;
        let things = objects
            .chain(meshes)
            .chain(liquids)
            .map(|(name, drawn)| (name, drawn.then(|| numbers.next()).flatten()));
        self.picture.ground.iter().map(|_| ("ground", Some(0))).chain(things).collect()
    }
}
