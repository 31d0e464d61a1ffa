//! Light followed forward from the flames, until it lands on a surface or leaves the smoke.

use std::f32::consts::PI;
use std::ops::Range;

use glam::{DVec3, Vec3A};

use crate::optics::{Cone, Rgb, mean};
use crate::render::light::flames::Flames;
use crate::render::medium;
use crate::render::medium::Probe;
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::scene::interior::Interior;
use crate::render::transport::{Site, Vertex};

/// Light on its way from a medium to a surface or the sky.
pub struct Exit {
    /// Where it was emitted or last scattered.
    pub position: DVec3,
    pub direction: Vec3A,
    /// The flux it would stand for if it were the only photon.
    pub flux: Rgb,
}

struct Photon {
    sampler: Sampler,
    flux: Rgb,
    /// As for a path from the camera.
    mis_ratio: Rgb,
    from_medium: bool,
    interior: Interior,
}

/// Follows the photons with these numbers. The scene must allow at least one bounce.
pub fn trace(scene: &Scene, flames: &Flames, numbers: Range<u32>, mut exit: impl FnMut(Exit)) {
    let key = scene.photon_key();
    let emitted = numbers.filter_map(|number| emit(scene, flames, Sampler::new(key, number)));
    let (mut photons, mut probes): (Vec<_>, Vec<_>) = emitted.unzip();
    // The surface that the light is for takes the last bounce.
    for depth in 0..scene.bounces {
        let hits = scene.surfaces.limit(&mut probes);
        let flights = medium::fly(&scene.media, &mut probes);
        let mut alive = 0;
        for (index, (flight, hit)) in flights.iter().zip(hits).enumerate() {
            let (photon, probe) = (&mut photons[index], &mut probes[index]);
            photon.mis_ratio *= flight.mis_ratio;
            photon.mis_ratio /= mean(photon.mis_ratio).max(f32::MIN_POSITIVE);
            if photon.from_medium && flight.medium.is_none() {
                let Ray { origin: position, direction, .. } = probe.ray;
                exit(Exit { position, direction, flux: photon.flux * photon.mis_ratio });
            }
            photon.flux *= photon.interior.transmittance(probe.limit);
            let vertex = match flight.medium {
                Some(medium) => Some(Vertex::in_medium(&scene.media, medium, probe)),
                None => hit.map(|hit| {
                    let met =
                        photon.interior.meet(&scene.surfaces, &probe.ray, hit, &photon.sampler);
                    Vertex::on_surface(met, &probe.ray, Some((&mut photon.sampler, depth)))
                }),
            };
            if vertex.is_some_and(|vertex| photon.go_on(&vertex, depth, probe)) {
                photons.swap(alive, index);
                probes.swap(alive, index);
                alive += 1;
            }
        }
        if alive == 0 {
            return;
        }
        photons.truncate(alive);
        probes.truncate(alive);
    }
}

#[inline]
fn emit(scene: &Scene, flames: &Flames, mut sampler: Sampler) -> Option<(Photon, Probe)> {
    let [pick, u, turn, flight] = sampler.camera();
    let spark = flames.sample(&scene.media, sampler.spark_near(pick))?;
    let probe = Probe {
        ray: Ray::new(spark.position, Cone::SPHERE.sample([u, turn])),
        limit: f64::INFINITY,
        target_depth: medium::optical_depth(flight),
        channel: (sampler.key() % 3) as usize,
        key: sampler.key(),
    };
    let flux = spark.emission * (4.0 * PI / spark.chance);
    Some((
        Photon {
            sampler,
            flux,
            mis_ratio: Rgb::ONE,
            from_medium: true,
            interior: Interior::default(),
        },
        probe,
    ))
}

impl Photon {
    /// Aims `probe` along the photon's next ray, unless it is absorbed.
    #[inline]
    fn go_on(&mut self, vertex: &Vertex, depth: u32, probe: &mut Probe) -> bool {
        let [u, turn, flight, roulette] = self.sampler.scattering(depth);
        let Some(bounce) = vertex.lobe.sample([u, turn], vertex.choice) else { return false };
        let weight = vertex.albedo * bounce.weight;
        let survival = weight.max_element().min(1.0);
        if roulette >= survival {
            return false;
        }
        self.flux *= weight / survival;
        vertex.surface.iter().for_each(|point| self.interior.leave(point, bounce.direction));
        self.from_medium = matches!(vertex.site, Site::Medium(_));
        probe.ray = vertex.ray(bounce.direction);
        probe.target_depth = medium::optical_depth(flight);
        probe.key = self.sampler.key();
        true
    }
}
