//! Radiance estimates from photon maps, on surfaces and in smoke.

use super::tree::Tree;
use crate::optics::{Rgb, henyey_greenstein};
use crate::render::medium::TrackedRay;
use crate::render::ray::Ray;
use crate::render::scene::point::SurfacePoint;
use crate::render::transport::{Path, Term, Vertex, WavefrontState};

/// A photon counts only on surfaces whose normals agree with its own by this cosine.
const ALIKE: f32 = 0.7;

/// Places count from the camera.
#[derive(Default)]
pub struct Estimates {
    pub on_surfaces: Option<Tree>,
    pub in_smoke: Option<Tree>,
}

impl Estimates {
    /// Adds the radiance estimate at a path's vertex on a surface.
    #[inline]
    pub fn add_on_surface(
        &self,
        wave: &mut WavefrontState,
        path: &Path,
        vertex: &Vertex,
        point: &SurfacePoint,
    ) {
        let Some(tree) = &self.on_surfaces else { return };
        let scene = wave.scene;
        let (bounces, weight) = (scene.bounces - path.depth, path.weight());
        tree.around(point.position - scene.camera.position, |photon, distance_squared| {
            let counts = (photon.bounces < bounces)
                & (point.normal.dot(photon.normal_or_medium.into()).abs() > ALIKE);
            let scattering = vertex.eval((-photon.direction).into()).0 * f32::from(counts);
            wave.add(
                path.sample,
                Term::Indirect,
                photon.group,
                weight * scattering * photon.over_disc(distance_squared),
            );
        });
    }

    /// The same at a vertex in a medium.
    #[inline]
    pub fn add_in_medium(
        &self,
        wave: &mut WavefrontState,
        path: &Path,
        vertex: &Vertex,
        medium: usize,
    ) {
        let Some(tree) = &self.in_smoke else { return };
        let scene = wave.scene;
        let (bounces, weight) = (scene.bounces - path.depth, path.weight());
        tree.around(vertex.position - scene.camera.position, |photon, distance_squared| {
            if photon.bounces < bounces && photon.normal_or_medium.y as usize == medium {
                let phase = vertex.eval((-photon.direction).into()).0;
                wave.add(
                    path.sample,
                    Term::Indirect,
                    photon.group,
                    weight * phase * photon.over_ball(distance_squared),
                );
            }
        });
    }

    /// Adds the beam radiance estimate up to a ray's collision, which stands for the
    /// transmittance (Jarosz, Zwicker and Jensen 2008).
    #[inline]
    pub fn add_along(&self, wave: &mut WavefrontState, path: &Path, tracked: &TrackedRay) {
        let Some(tree) = &self.in_smoke else { return };
        let scene = wave.scene;
        let (bounces, term) = (scene.bounces - path.depth, path.term(Term::InScattered));
        let ray = Ray { origin: tracked.ray.origin - scene.camera.position, ..tracked.ray };
        tree.along(&ray, tracked.limit, |photon, distance_squared| {
            let (extinction, medium) =
                (photon.normal_or_medium.x, &scene.media[photon.normal_or_medium.y as usize]);
            let phase =
                henyey_greenstein(medium.anisotropy, -ray.direction.dot(photon.direction.into()));
            let albedo = match medium.albedo_varies() {
                true => unpacked(photon.normal_or_medium.z),
                false => medium.albedo,
            };
            let scattering = medium.extinction_ratio
                * albedo
                * (extinction * phase * f32::from(photon.bounces < bounces));
            wave.add(
                path.sample,
                term,
                photon.group,
                path.weight() * scattering * photon.over_disc(distance_squared),
            );
        });
    }
}

/// An albedo in the bits of one float, ten for each channel, so that photons stay small.
#[inline]
pub fn packed(albedo: Rgb) -> f32 {
    let levels = (albedo * 1023.0 + 0.5).as_uvec3();
    f32::from_bits(levels.x << 20 | levels.y << 10 | levels.z)
}

#[inline]
fn unpacked(packed: f32) -> Rgb {
    Rgb::from([20, 10, 0].map(|shift| (packed.to_bits() >> shift & 1023) as f32)) / 1023.0
}
