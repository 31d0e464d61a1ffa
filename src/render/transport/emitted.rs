//! The emitted light that a path's own rays come upon, weighed by MIS against light sampling.

use super::{LightWeights, Path, RaySegment, Term, Vertex, WavefrontState};
use crate::optics::{Rgb, filter_firelight, mean};
use crate::render::light::{Light, balance_heuristic, power_heuristic};
use crate::render::scene::surfaces::{Hit, Part};

impl WavefrontState<'_> {
    /// Adds the light of the lamps that a segment passes through. The camera does not see them.
    #[inline(always)]
    pub fn add_crossed_lamps(&mut self, path: &Path, segment: &RaySegment, weights: &LightWeights) {
        let (scene, tracked) = (self.scene, &*segment.tracked);
        if path.depth == 0 {
            return;
        }
        scene.lights.along(&tracked.ray, tracked.limit, |lamp| {
            if let Some((radiance, pdf)) = lamp.radiance_and_pdf(&tracked.ray, tracked.limit) {
                let distance = lamp.ball().map_or(0.0, |ball| ball.0.distance(tracked.ray.origin));
                let radiance = radiance * path.interior.transmittance(distance);
                let light =
                    path.weight() * radiance * (weights.lamps * power_heuristic(path.pdf, pdf));
                self.add(path.sample, Term::Indirect, lamp.group(&scene.groups), light);
            }
        });
    }

    /// Adds the infinite lights, for a path that leaves the scene. Returns all that it added.
    #[inline(always)]
    pub fn add_escaped(
        &mut self,
        path: &Path,
        segment: &RaySegment,
        weights: &LightWeights,
    ) -> Rgb {
        let (scene, ray) = (self.scene, &segment.tracked.ray);
        let found = |light: Light, weight: f32| {
            let (radiance, pdf) = light.radiance_and_pdf(ray, f64::INFINITY).unwrap_or_default();
            radiance * if pdf > 0.0 { weight * power_heuristic(path.pdf, pdf) } else { weights.sky }
        };
        let [sky, sun] = match path.depth {
            0 if scene.is_over_plate => [
                scene.lights.visible_sky(ray.direction) * (path.weight() - mean(path.weight())),
                Rgb::ZERO,
            ],
            0 => [scene.lights.visible_sky(ray.direction), scene.lights.visible_sun(ray.direction)]
                .map(|radiance| radiance * path.weight()),
            _ => {
                let (sun, sky) = (scene.lights.sun.as_ref(), &scene.lights.sky);
                let environment = sky.environment.as_ref().map(Light::Environment);
                let environment =
                    environment.map_or(Rgb::ZERO, |light| found(light, weights.environment));
                let sun = sun.map_or(Rgb::ZERO, |sun| found(Light::Sun(sun), weights.sun));
                [found(Light::Sky(sky), weights.sky) + environment, sun]
                    .map(|light| light * path.weight())
            }
        };
        self.add(path.sample, path.term(Term::Direct), scene.groups.sky, sky);
        self.add(path.sample, path.term(Term::Direct), scene.groups.sun, sun);
        sky + sun
    }

    /// Adds the emission at the end of a segment: of a surface, or of a flame.
    #[inline(always)]
    pub fn add_emitted(
        &mut self,
        path: &Path,
        segment: &RaySegment,
        vertex: &Vertex,
        weights: &LightWeights,
    ) {
        let (scene, tracked, term) = (self.scene, &*segment.tracked, path.term(Term::Emitted));
        if let Some(point) =
            vertex.surface.as_ref().filter(|point| point.finish.emission != Rgb::ZERO)
        {
            let light = match segment.hit {
                Some(Hit { part: Part::Solid { index, .. }, .. }) => scene.lights.of_solid(index),
                _ => None,
            };
            let pdf = light.map(|light| light.pdf(&tracked.ray, tracked.limit, point.normal));
            let weight = pdf.map_or(1.0, |pdf| weights.lamps * power_heuristic(path.pdf, pdf));
            self.add(
                path.sample,
                term,
                scene.groups.emitters,
                path.weight() * point.finish.emission * weight,
            );
        } else if let (Some(collision), Some(flames)) = (segment.collision, &scene.lights.flames)
            && weights.flames > 0.0
            && let Some(point) =
                flames.at_collision(&scene.media, collision, vertex.position, tracked.ray.time)
        {
            let pdf = path.guided_pdf(tracked.ray.direction, path.pdf);
            let weight = weights.flames
                * balance_heuristic(pdf, point.solid_angle_pdf(tracked.limit as f32));
            let light = path.throughput * filter_firelight(point.source, path.mis_ratio) * weight;
            self.add(path.sample, term, scene.groups.fire, light);
        }
    }

    /// Dims a surface that the camera sees through the atmosphere, and adds its in-scattering.
    #[inline(always)]
    pub fn add_aerial_perspective(&mut self, path: &mut Path, segment: &RaySegment) {
        if path.depth == 0
            && let Some([through, added]) = self.aerial_perspective(segment)
        {
            self.add(path.sample, Term::Direct, self.scene.groups.sky, path.weight() * added);
            path.throughput *= through;
        }
    }

    /// The transmittance and the light of the air before the surface that a segment ends on.
    #[inline(always)]
    pub fn aerial_perspective(&self, segment: &RaySegment) -> Option<[Rgb; 2]> {
        let hit = segment.hit.filter(|_| segment.collision.is_none())?;
        self.scene.lights.sky.aerial_perspective(segment.tracked.ray.direction, hit.distance)
    }
}
