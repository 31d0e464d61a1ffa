//! One path's way to its next vertex, and the light that it takes in there.

use super::shafts::Shaft;
use super::{Pass, Site, Vertex, Wave};
use crate::optics::{Lobe, Rgb, mean};
use crate::render::film::pixel::Seen;
use crate::render::integrator::photon::Maps;
use crate::render::medium::Flight;
use crate::render::scene::point::GROUND;
use crate::render::scene::surfaces::Hit;

/// Paths are not thinned as if photons left them less than this share of the light.
const LEAST_LEFT: f32 = 0.15;

impl Wave<'_> {
    /// Whether the path, which has scattered `depth` times, goes on.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        index: usize,
        depth: u32,
        flight: &Flight,
        hit: Option<Hit>,
    ) -> bool {
        let (scene, pass) = (self.scene, self.aids.pass);
        let path = &mut self.paths[index];
        if flight.mis_ratio != Rgb::ONE {
            path.mis_ratio *= flight.mis_ratio;
            path.mis_ratio /= mean(path.mis_ratio).max(f32::MIN_POSITIVE);
        }
        let shaft =
            if self.lit_on_the_way { self.light_on_the_way(index, depth, &hit) } else { None };

        let (path, probe) = (&mut self.paths[index], &self.probes[index]);
        let sample = &mut self.samples[path.sample];
        path.throughput *= path.interior.transmittance(probe.limit);
        if depth == 0 {
            sample.weight = path.mis_ratio;
        }
        let vertex = match (flight.medium, hit) {
            (Some(_), _) | (_, None) if depth == 0 && pass == Pass::Detail => return false,
            (Some(medium), _) => Vertex::in_medium(&scene.media, medium, probe),
            (None, Some(hit)) => {
                let met = path.interior.meet(&scene.surfaces, &probe.ray, hit, &path.sampler);
                let choosing =
                    (depth > 0 || pass != Pass::Gather).then_some((&mut path.sampler, depth));
                Vertex::on_surface(met, &probe.ray, choosing)
            }
            (None, None) => {
                let light = match depth {
                    0 => path.weight() * scene.backdrop(probe.ray.direction),
                    _ if path.carried && self.aids.photons.is_some_and(Maps::carry_sky) => {
                        Rgb::ZERO
                    }
                    _ => path.escape(scene, probe.ray.direction),
                };
                sample.indirect += light;
                if let (1, Some(level), None) = (depth, scene.mean_sky, &path.guide) {
                    sample.sky_excess = mean(light - path.weight() * level);
                }
                return false;
            }
        };
        if let Some(vpls) = self.aids.vpls
            && let (1, Site::Face(_), Site::Medium(_)) = (depth, sample.site, vertex.site)
        {
            path.fire_share = vpls.unserved(vertex.position, probe.ray.origin);
        }
        let glow = path.glow(scene, probe, &hit, &vertex);
        if depth == 0 {
            sample.emitted += glow;
            let matte = vertex.surface.map(|point| point.finish.matte);
            sample.seen = matte.map_or(Seen::Scatter, Seen::of_surface);
            (sample.site, sample.distance, sample.albedo) =
                (vertex.site, probe.limit, vertex.albedo);
        } else {
            sample.indirect += glow;
            path.throughput *= vertex.albedo;
        }
        depth < scene.bounces
            && vertex.albedo != Rgb::ZERO
            && self.scatter(index, depth, &vertex, shaft)
    }

    /// Adds what a ray picks up before its end: lamps that it passes, shafts, and beams of photons.
    #[inline(never)]
    fn light_on_the_way(&mut self, index: usize, depth: u32, hit: &Option<Hit>) -> Option<Shaft> {
        let (scene, pass) = (self.scene, self.aids.pass);
        let (path, probe) = (&mut self.paths[index], &self.probes[index]);
        let sample = &mut self.samples[path.sample];
        if depth > 0 {
            sample.indirect += path.weight()
                * path.lamp_share
                * scene.lamps.passed(&probe.ray, probe.limit, path.pdf);
        }
        if scene.media.is_empty() || depth == scene.bounces {
            return None;
        }
        let left_to_detail = depth == 0 && pass == Pass::Gather;
        if let Some(photons) = self.aids.photons.filter(|_| !(left_to_detail || path.blurred)) {
            let beams = photons.along(&probe.ray, probe.limit, scene.bounces - depth);
            *sample.on_the_way(depth) += path.weight() * beams;
        }
        let wanted = match pass {
            Pass::Path => false,
            Pass::Photon => !path.blurred,
            Pass::Gather | Pass::Detail => depth == 0,
        };
        let reach = hit.map_or(f64::INFINITY, |hit| hit.distance);
        let shaft = wanted.then(|| Shaft::new(&scene.media, &probe.ray, reach))??;
        if !left_to_detail {
            shaft.aim(scene, path, probe, pass == Pass::Photon, &mut self.from_shafts);
        }
        Some(shaft)
    }

    /// Lights a vertex, and sends the path on from it.
    #[inline(always)]
    fn scatter(&mut self, index: usize, depth: u32, vertex: &Vertex, shaft: Option<Shaft>) -> bool {
        let (scene, aids) = (self.scene, self.aids);
        let path = &mut self.paths[index];
        let (seen, sharp, matte) =
            (!path.blurred, vertex.is_sharp(), matches!(vertex.lobe, Lobe::Matte(_)));
        path.blurred |= !sharp;
        let on_face = vertex.surface.is_some();
        path.carried =
            sharp && !seen && aids.photons.is_some_and(|photons| photons.cover(vertex.position));
        path.lamp_share = match aids.photons {
            Some(photons) if path.disc > 0.0 && on_face && !sharp => {
                1.0 - Maps::share(photons.crowd(vertex.position), path.disc)
            }
            _ => f32::from(!path.carried),
        };
        path.point_sun = matte && aids.shadows.is_some();
        path.guide = None;
        if path.carried || vertex.is_smooth() {
            return path.go_on(vertex, depth, &mut self.probes[index]);
        }

        let part = shaft
            .filter(|_| !on_face)
            .map_or(1.0, |shaft| 1.0 - shaft.share(&scene.media, vertex.position));
        if !scene.lamps.all.is_empty() {
            self.to_lamps.aim_at_lamps(scene, path, vertex, (depth, seen), part);
        }
        if let (Some(photons), Some(point)) = (aids.photons, &vertex.surface)
            && (seen && !sharp && aids.pass != Pass::Gather)
        {
            let light = photons.at(point, scene.bounces - depth, |from| vertex.eval(from).0);
            self.samples[path.sample].indirect += path.weight() * light;
            if aids.pass == Pass::Photon {
                path.disc = photons.disc(vertex.position);
                path.steering /= photons.left_to_paths(vertex.position).max(LEAST_LEFT);
            }
        }
        if depth == 0 && matte && aids.pass == Pass::Detail {
            return false;
        }

        let part = if aids.pass == Pass::Photon { part } else { 1.0 };
        self.to_sun.aim_at_sun(scene, path, vertex, depth, part);
        path.guide = scene.lanterns.guide(vertex.position, scene.daylight).filter(|_| matte);
        if let Some(flames) = &scene.flames {
            let vpls = aids.vpls.filter(|_| depth == 0 && on_face);
            // Vpls leave flat ground nothing to look for.
            let lit = vertex.site == Site::Face(GROUND)
                && vpls.is_some_and(|vpls| vpls.serve_fully(vertex.position));
            if matte && !lit && path.fire_share > 0.0 && path.guide.is_none() {
                path.guide = flames.guide(vertex.position, scene.daylight);
            }
            self.to_flames.aim_at_flames(scene, path, vertex, depth, vpls);
        }
        path.go_on(vertex, depth, &mut self.probes[index])
    }
}
