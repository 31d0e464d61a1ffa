//! The layers that hold no light: depth, normal, albedo, motion and masks.

use glam::{DAffine3, DVec3, UVec2, Vec2, Vec3A};
use rayon::prelude::*;

use super::{Film, TILE};
use crate::error::Result;
use crate::frame::Layer;
use crate::frame::Reader;
use crate::geom::point_at;
use crate::optics::{D_LINE, Rgb};
use crate::render::dither::dither;
use crate::render::integrator::march::{exposure, pattern};
use crate::render::ray::Ray;
use crate::render::scene::Scene;
use crate::render::scene::camera::{CENTRE, Camera};
use crate::render::scene::surfaces::{Hit, Part};
use crate::render::{Contents, medium};
use crate::scene::picture::Picture;
use crate::scene::render::LayerKind;

/// Rays for each pixel's albedo, normal and masks: in a sharp picture, and in a blurred one.
const RAYS: [u32; 2] = [4, 16];
/// The depth of the sky, in metres, as Blender has it.
const FAR: f32 = 1e10;
/// A volume has the depth and the motion of a pixel that it covers by this share.
const COVERING: f32 = 0.25;

#[derive(Clone, Default)]
pub struct Guide {
    pub albedo: Rgb,
    pub normal: Vec3A,
    pub alpha: f32,
    depth: f32,
    motion: Vec2,
    /// The things that it shows, by their numbers among the [`names`], and their shares.
    masks: Vec<(usize, f32)>,
}

/// What one ray shows.
struct Sight {
    ray: Ray,
    hit: Option<Hit>,
    /// Each medium's share of the pixel, and the distance at which it is seen.
    media: Vec<(f32, f64)>,
}

pub struct Guides<'a> {
    picture: &'a Picture,
    contents: &'a Contents<'a>,
    scene: &'a Scene,
    film: &'a Film<'a>,
    time: f64,
    /// Its rays' times run from half a frame before to half a frame after.
    between_frames: Camera,
}

impl<'a> Guides<'a> {
    pub fn new(
        picture: &'a Picture,
        contents: &'a Contents,
        scene: &'a Scene,
        film: &'a Film,
        time: f64,
    ) -> Result<Self> {
        let between_frames = Camera::new(picture, time, picture.frame_time)?;
        Ok(Self { picture, contents, scene, film, time, between_frames })
    }

    /// Row by row. Only the middle of a pixel is looked at unless it is to be `filtered`.
    pub fn trace(&self, filtered: bool) -> Vec<Guide> {
        let size = self.film.size;
        let mut guides = crate::par::map(size.element_product() as usize, |_| Guide::default());
        let strips = guides.par_chunks_mut(4 * size.x as usize).with_max_len(1).enumerate();
        strips.for_each(|(strip, guides)| {
            // Squares of four by four keep the sixteen rays of a packet together.
            let corners = (0..size.x).step_by(4).map(|x| UVec2::new(x, 4 * strip as u32));
            for corner in corners.filter(|&corner| self.film.wants(corner / TILE, 0)) {
                let pixels = self.film.within(corner, 4);
                for (pixel, guide) in pixels.iter().zip(self.square(&pixels, filtered)) {
                    guides[(pixel.y % 4 * size.x + pixel.x) as usize] = guide;
                }
            }
        });
        guides
    }

    fn square(&self, pixels: &[UVec2], filtered: bool) -> Vec<Guide> {
        let middles = pixels.iter().map(|pixel| self.scene.ray(pixel.as_vec2() + 0.5, CENTRE));
        let mut guides: Vec<Guide> =
            self.sights(middles).iter().map(|sight| self.place(sight)).collect();
        let count = if filtered { RAYS[usize::from(self.scene.is_blurred)] } else { 0 };
        for index in 0..count {
            let rays = pixels.iter().map(|&pixel| {
                let point = self.film.filtered(pixel, pattern(index, count));
                self.scene.ray(point, exposure(index, count, dither(pixel)))
            });
            for (sight, guide) in self.sights(rays).iter().zip(&mut guides) {
                self.add(sight, 1.0 / count as f32, guide);
            }
        }
        guides
    }

    fn sights(&self, rays: impl Iterator<Item = Ray>) -> Vec<Sight> {
        let rays: Vec<Ray> = rays.collect();
        let hits = rays.iter().zip(self.scene.surfaces.hits(&rays));
        let mut sights: Vec<Sight> =
            hits.map(|(&ray, hit)| Sight { ray, hit, media: Vec::new() }).collect();
        let reach =
            |sight: &Sight| (sight.ray, sight.hit.map_or(f64::INFINITY, |hit| hit.distance));
        let limited: Vec<(Ray, f64)> = sights.iter().map(reach).collect();
        for medium in &self.scene.media {
            sights
                .iter_mut()
                .zip(medium::marched(medium, &limited, f32::INFINITY))
                .for_each(|(sight, found)| sight.media.push(found));
        }
        // Overlapping media share what they hide by their optical depths.
        for Sight { media, .. } in &mut sights {
            let total: f32 = media.iter().map(|medium| medium.0).sum();
            let share = (1.0 - libm::expf(-total)) / total.max(f32::MIN_POSITIVE);
            media.iter_mut().for_each(|medium| medium.0 *= share);
        }
        sights
    }

    /// Depth and motion, which no blend of two things would be right for.
    fn place(&self, Sight { ray, hit, media }: &Sight) -> Guide {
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
        Guide {
            depth: if distance < FAR.into() { distance as f32 * ahead } else { FAR },
            motion: before
                .zip(after)
                .map_or(Vec2::ZERO, |(from, to)| (to - from) * Vec2::new(1.0, -1.0)),
            ..Guide::default()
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
                    let local = object.body.pose(self.time).local_point(position);
                    let [before, after] = [-0.5, 0.5].map(|frames| {
                        object
                            .body
                            .pose_near(self.time, self.time + frames * frame_time)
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

    fn add(&self, Sight { ray, hit, media }: &Sight, weight: f32, guide: &mut Guide) {
        let mut clear = weight;
        for (&(share, _), medium) in media.iter().zip(&self.scene.media) {
            guide.albedo += medium.albedo * (share * weight);
            guide.normal -= ray.direction * (share * weight);
            guide.alpha += share * weight;
            clear -= share * weight;
        }
        let Some(hit) = hit else {
            // Denoisers take the sky's own colour for its albedo.
            let sky = self.scene.backdrop(ray.direction);
            return guide.albedo += sky / (sky + self.scene.daylight + f32::MIN_POSITIVE) * clear;
        };
        let point = self.scene.surfaces.point(ray, *hit, D_LINE);
        let matte = point.matte(ray).1;
        guide.albedo +=
            if matte == Rgb::ZERO && point.bsdf.gloss.is_some() { Rgb::ONE } else { matte } * clear;
        guide.normal += point.outward * if point.outside { clear } else { -clear };
        guide.alpha += clear;
        let thing = match hit.part {
            Part::Ground => 0,
            Part::Solid { index, .. } => 1 + index as usize,
            Part::Drop { liquid, .. } => 1 + self.scene.surfaces.solids.len() + liquid as usize,
        };
        match guide.masks.iter_mut().find(|mask| mask.0 == thing) {
            Some(mask) => mask.1 += clear,
            None => guide.masks.push((thing, clear)),
        }
    }

    pub fn layers(&self, kind: LayerKind, guides: &[Guide]) -> Vec<Layer> {
        let layer =
            |name: &str, channels: &'static str, value: &(dyn Fn(&Guide) -> Vec3A + Sync)| {
                vec![Layer::new(name, channels, guides.len(), |index| value(&guides[index]))]
            };
        match kind {
            LayerKind::Depth => layer("depth", "Z", &|guide| Vec3A::splat(guide.depth)),
            LayerKind::Normal => layer("normal", "XYZ", &|guide| guide.normal),
            LayerKind::Albedo => layer("albedo", "RGB", &|guide| guide.albedo),
            LayerKind::Motion => layer("motion", "XYZ", &|guide| guide.motion.extend(0.0).into()),
            LayerKind::Masks => (self.names().into_iter())
                .flat_map(|(name, thing)| {
                    let share = |guide: &Guide| {
                        guide.masks.iter().find(|mask| Some(mask.0) == thing).map(|mask| mask.1)
                    };
                    layer(&format!("mask_{name}"), "A", &|guide| {
                        Vec3A::splat(share(guide).unwrap_or_default())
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
