//! The surfaces that photons meet in a span of time. The renderer's intersector finds those that
//! stand still. Those that move are met where they are when the photon gets there.

use glam::{DVec3, Vec3A};

use super::deforming::DeformingSolid;
use super::rigid::MovingBody;
use crate::geom::{Encounter, Morph, ShapeHit};
use crate::optics::Bsdf;
use crate::render::medium::Medium;
use crate::render::ray::Ray;
use crate::render::scene::surfaces::{Hit, Part, Surfaces};
use crate::scene::material::Material;
use crate::scene::object::Object;

/// Offset from a surface against self-intersection, relative to the size of the coordinates.
pub const RAY_OFFSET: f64 = 1e-10;

/// A target's number is that of its solid among the surfaces.
pub struct Targets<'a> {
    /// In seconds.
    pub span: [f64; 2],
    pub(super) media: &'a [Medium],
    surfaces: &'a Surfaces,
    bodies: Vec<(usize, MovingBody<'a>)>,
    morphs: Vec<(usize, DeformingSolid<'a>)>,
    stands_still: Vec<bool>,
    /// Whether each is glass that has an inside, and whether a photon can start in that.
    is_closed_glass: Vec<bool>,
    is_hollow: Vec<bool>,
}

/// A photon's straight path from `time` on.
#[derive(Clone, Copy)]
pub struct Trajectory {
    pub time: f64,
    pub position: DVec3,
    pub velocity: DVec3,
}

/// What a trajectory hits. Those that move are told by their places in their own lists.
#[derive(Clone, Copy)]
pub(super) enum Intersection {
    Still(Ray, Hit),
    Body(usize, DVec3, ShapeHit),
    Morph(usize, DVec3, Encounter),
}

/// A point of a surface, in the world's frame.
pub struct Impact {
    pub target: Option<u16>,
    pub bsdf: Bsdf,
    pub position: DVec3,
    /// Where the picture has that point.
    pub drawn_at: DVec3,
    /// Distance from the surface that avoids self-intersection, in metres.
    pub ray_offset: f64,
    /// The geometric and the shading normal. Both point outwards.
    pub normal: DVec3,
    pub shading: Vec3A,
    /// The surface's speed along the normal, in m/s.
    pub speed: f64,
    /// False for an open sheet.
    pub has_inside: bool,
}

impl<'a> Targets<'a> {
    /// The `objects` are the first of the solids, and `morphs` stand for those of their numbers.
    ///
    /// In the frame of a body that turns or accelerates, a photon's path is curved. `precision` has
    /// the photons' speed, and the metres by which the chords that follow that path may deviate.
    pub fn new(
        (surfaces, media): (&'a Surfaces, &'a [Medium]),
        objects: &'a [Object],
        morphs: &[(usize, Morph)],
        span: [f64; 2],
        precision: (f64, f64),
    ) -> Self {
        let rigid = objects.iter().enumerate().filter(|(_, it)| it.body.deformation.is_none());
        let bodies: Vec<_> = rigid
            .filter_map(|(number, object)| {
                Some((number, MovingBody::new(object, span, precision)?))
            })
            .collect();
        let deforming = |(number, morph): &(usize, Morph)| {
            let material = &surfaces.solids[*number].finish.material;
            (*number, DeformingSolid::new(morph.clone(), material, span))
        };
        let mut stands_still = vec![true; surfaces.solids.len()];
        let numbers = bodies.iter().map(|it| it.0).chain(morphs.iter().map(|it| it.0));
        numbers.for_each(|number| stands_still[number] = false);
        let is_closed_glass = surfaces.solids.iter().map(|solid| {
            matches!(solid.finish.material, Material::Glass { .. }) && solid.shape.is_closed()
        });
        Self {
            span,
            media,
            surfaces,
            bodies,
            morphs: morphs.iter().map(deforming).collect(),
            stands_still,
            is_closed_glass: is_closed_glass.collect(),
            is_hollow: objects.iter().map(|object| object.body.hollow).collect(),
        }
    }

    pub fn any_moves(&self) -> bool {
        self.stands_still.contains(&false)
    }

    pub(super) fn material(&self, target: usize) -> &Material {
        &self.surfaces.solids[target].finish.material
    }

    /// The glass target that a point is in, from the number `first` on, and its index of refraction.
    pub fn glass_around(&self, first: usize, point: DVec3, time: f64) -> Option<(u16, f32)> {
        let fills = |number: usize| {
            if let Some((_, body)) = self.bodies.iter().find(|it| it.0 == number) {
                return body.fills(point, time);
            }
            let solid = &self.surfaces.solids[number];
            self.is_hollow.get(number) != Some(&true)
                && match self.morphs.iter().find(|it| it.0 == number) {
                    Some((_, morph)) => morph.fills(point, time),
                    None => solid.shape.contains(solid.pose.local_point(point)),
                }
        };
        let mut numbers = (first..self.stands_still.len()).filter(|&at| self.is_closed_glass[at]);
        numbers.find_map(|number| match self.material(number) {
            Material::Glass { ior, .. } if fills(number) => {
                Some((number.try_into().ok()?, *ior as f32))
            }
            _ => None,
        })
    }

    /// The first intersection before the end of the span, and its time.
    #[inline]
    pub(super) fn first(
        &self,
        trajectory: &Trajectory,
        ray: Ray,
        speed: f64,
    ) -> Option<(f64, Intersection)> {
        let limit = (self.span[1] - trajectory.time) * speed;
        let hit = self.surfaces.hit_among(&ray, limit, |index| self.stands_still[index as usize]);
        let mut first =
            hit.map(|hit| (trajectory.time + hit.distance / speed, Intersection::Still(ray, hit)));
        let until = |first: &Option<(f64, _)>| first.as_ref().map_or(self.span[1], |first| first.0);
        for (place, (_, body)) in self.bodies.iter().enumerate() {
            if let Some((time, local, hit)) = body.meet(trajectory, until(&first)) {
                first = Some((time, Intersection::Body(place, local, hit)));
            }
        }
        for (place, (_, morph)) in self.morphs.iter().enumerate() {
            if let Some((time, position, met)) = morph.meet(trajectory, until(&first)) {
                first = Some((time, Intersection::Morph(place, position, met)));
            }
        }
        first
    }

    /// Whether anything stands in the way of light that arrives at a time. `ray` goes back along
    /// its `trajectory`, for `limit` metres. The `receiver` shadows itself in the pose that is drawn,
    /// which the photons' clock and chords only come near.
    #[inline]
    pub fn block(
        &self,
        (ray, limit): (&Ray, f64),
        receiver: Option<Hit>,
        trajectory: &Trajectory,
        arrival: f64,
    ) -> bool {
        let is_receiver = |number: usize| matches!(receiver, Some(Hit { part: Part::Solid { index, .. }, .. }) if index as usize == number);
        let is_posed =
            |index: u32| self.stands_still[index as usize] || is_receiver(index as usize);
        let mut bodies = self.bodies.iter().filter(|(number, _)| !is_receiver(*number));
        self.surfaces.hit_among(ray, limit, is_posed).is_some()
            || bodies.any(|(_, body)| body.meet(trajectory, arrival).is_some())
            || self.morphs.iter().any(|(_, morph)| morph.meet(trajectory, arrival).is_some())
    }

    #[inline]
    pub(super) fn disperses(&self, intersection: &Intersection) -> bool {
        match *intersection {
            Intersection::Still(_, ref hit) => &self.surfaces.finish(hit).material,
            Intersection::Body(place, ..) => self.material(self.bodies[place].0),
            Intersection::Morph(place, ..) => self.material(self.morphs[place].0),
        }
        .disperses()
    }

    /// `wavelength` is in nanometres.
    #[inline]
    pub(super) fn impact(&self, time: f64, intersection: &Intersection, wavelength: f32) -> Impact {
        match *intersection {
            Intersection::Still(ray, hit) => self.still_impact(&ray, hit, wavelength),
            Intersection::Body(place, local, hit) => {
                let (number, ref body) = self.bodies[place];
                body.impact(
                    (number, &self.surfaces.solids[number].pose),
                    time,
                    (local, &hit),
                    wavelength,
                )
            }
            Intersection::Morph(place, position, met) => {
                let (number, ref morph) = self.morphs[place];
                morph.impact(number, position, &met, wavelength)
            }
        }
    }

    #[inline]
    fn still_impact(&self, ray: &Ray, hit: Hit, wavelength: f32) -> Impact {
        let (point, position) = (self.surfaces.point(ray, hit, wavelength), ray.at(hit.distance));
        let number = match hit.part {
            Part::Solid { index, .. } => Some(index as usize),
            Part::Ground | Part::Drop { .. } => None,
        };
        Impact {
            target: number.and_then(|number| number.try_into().ok()),
            bsdf: point.bsdf,
            position,
            drawn_at: position,
            ray_offset: RAY_OFFSET * (1.0 + position.abs().max_element() + hit.distance),
            normal: if point.outside { point.normal } else { -point.normal }.as_dvec3(),
            shading: point.outward,
            speed: 0.0,
            has_inside: number.is_some_and(|number| self.is_closed_glass[number]),
        }
    }
}

impl Trajectory {
    #[inline]
    pub fn at(&self, time: f64) -> DVec3 {
        self.position + self.velocity * (time - self.time)
    }
}
