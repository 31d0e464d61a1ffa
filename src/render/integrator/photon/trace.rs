//! What a photon map records of the walk from the lights.

use glam::Vec3A;

use super::maps::{Kind, Maps};
use super::sources::{PhotonSource, Scope};
use super::tree;
use crate::geom::Span;
use crate::optics::Rgb;
use crate::render::light::Group;
use crate::render::medium::TrackedRay;
use crate::render::ray::Ray;
use crate::render::scene::interior::Interior;
use crate::render::scene::point::SurfacePoint;
use crate::render::transport::light_walk::{Continuation, GRAZING, Photon, Visitor};

/// While all its bounces are specular, a photon plays Russian roulette only below this throughput.
const FAINT: f32 = 0.02;
/// A photon is stored this many times for sure, and then ever more seldom and brighter. Thick smoke
/// and white rooms would fill the memory otherwise.
const SURE_RECORDS: f32 = 4.0;

/// A photon beam: its way through a medium's box.
#[derive(Clone, Copy)]
pub struct Beam {
    pub ray: Ray,
    pub span: Span,
    pub medium: usize,
    pub flux: Rgb,
    pub group: Group,
    pub interior: Interior,
    pub bounces: u32,
    pub kind: Kind,
    /// A random number in [0, 1).
    pub shift: f32,
}

/// Records the photons of one source.
pub struct Recorder<'a> {
    maps: &'a Maps<'a>,
    is_caustic: bool,
    group: Group,
    /// One over the number that it sends.
    scale: f32,
    pub photons: Vec<tree::Photon>,
    pub beams: Vec<Beam>,
}

#[derive(Default)]
pub struct State {
    /// Whether it has had a non-specular bounce.
    is_diffused: bool,
    /// For bounced light: see [`Maps::first_bounce_density`].
    first_bounce_density: f32,
    records: f32,
}

impl<'a> Recorder<'a> {
    pub fn new(maps: &'a Maps, sender: &PhotonSource, count: u32) -> Self {
        let (is_caustic, group) = (sender.is_caustic, sender.light.group(&maps.scene.groups));
        Self {
            maps,
            is_caustic,
            group,
            scale: 1.0 / count as f32,
            photons: Vec::new(),
            beams: Vec::new(),
        }
    }

    #[inline]
    fn kind(&self, photon: &Photon<State>) -> Kind {
        match (self.is_caustic, photon.state.is_diffused) {
            (true, false) => Kind::Caustic,
            (true, true) => Kind::DiffusedCaustic,
            (false, _) => Kind::Bounced,
        }
    }

    /// The flux of a photon's next record, unless that is left out.
    #[inline]
    fn flux(&self, photon: &mut Photon<State>) -> Option<Rgb> {
        photon.state.records += 1.0;
        let probability = (SURE_RECORDS / photon.state.records).min(1.0);
        (photon.sampler.unit() < probability).then(|| photon.flux() * (self.scale / probability))
    }

    #[inline]
    fn store(&mut self, photon: &mut Photon<State>, point: &SurfacePoint, direction: Vec3A) {
        let (maps, is_broad) = (self.maps, point.bsdf.has_broad_lobe());
        let Some(mut flux) = is_broad.then(|| self.flux(photon)).flatten() else { return };
        if !self.is_caustic {
            flux *= Maps::mis_weight(
                photon.state.first_bounce_density,
                maps.kernel_area(point.position),
            );
        }
        self.photons.push(tree::Photon {
            ball: maps.ball(point.position, maps.radius(point.position, self.kind(photon))),
            flux: (flux / direction.dot(point.normal).abs().max(GRAZING)).into(),
            direction: direction.into(),
            normal_or_medium: point.normal.into(),
            bounces: photon.depth,
            group: self.group,
        });
    }
}

impl Visitor for Recorder<'_> {
    type State = State;

    #[inline]
    fn segment(&mut self, photon: &mut Photon<State>, tracked: &TrackedRay, _: bool) {
        if photon.depth == 0 || !self.is_caustic {
            return;
        }
        for (medium, found) in self.maps.scene.media.iter().enumerate() {
            if let Some(chord) = found.chord(&tracked.ray, tracked.limit)
                && let Some(flux) = self.flux(photon)
            {
                self.beams.push(Beam {
                    ray: tracked.ray,
                    span: chord.span,
                    medium,
                    flux,
                    group: self.group,
                    interior: photon.interior,
                    bounces: photon.depth,
                    kind: self.kind(photon),
                    shift: photon.sampler.unit(),
                });
            }
        }
    }

    #[inline]
    fn vertex(
        &mut self,
        photon: &mut Photon<State>,
        surface: Option<&SurfacePoint>,
        incoming: Vec3A,
    ) -> Continuation {
        if photon.depth > 0 {
            surface.inspect(|point| self.store(photon, point, incoming));
            return if self.maps.sources.scope == Scope::All {
                Continuation::All
            } else {
                Continuation::Sharp
            };
        }
        // Light sampling finds direct light, and the first bounce decides the kind.
        match surface {
            Some(point) if !self.is_caustic => {
                photon.state.first_bounce_density = self.maps.first_bounce_density(point.position);
                Continuation::Broad
            }
            Some(point) if self.maps.are_aimed_at(point.position) => Continuation::Sharp,
            _ => Continuation::Stop,
        }
    }

    #[inline]
    fn roulette_throughput(&mut self, photon: &mut Photon<State>, is_broad: bool) -> f32 {
        let (kind, throughput) = (self.kind(photon), photon.throughput.max_element());
        photon.state.is_diffused |= is_broad;
        match kind {
            Kind::Caustic if is_broad => throughput.max(0.25) / self.maps.diffused_share,
            Kind::Caustic => FAINT,
            Kind::DiffusedCaustic | Kind::Bounced => throughput,
        }
    }
}
