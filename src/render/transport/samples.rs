//! What the paths of a wave bring back.

use glam::{DVec3, Vec2};

use super::direct::ShadowRays;
use crate::optics::Rgb;
use crate::render::film::pixel::{EMISSION, GROUPS, SCATTER, Seen};
use crate::render::light::Group;
use crate::render::ray::Ray;
use crate::render::scene::Scene;

/// What a vertex lies in or on.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Sky,
    Medium(usize),
    Face(u32),
}

/// How light reached the camera ray.
#[derive(Clone, Copy, PartialEq)]
pub enum Term {
    /// The first vertex's own glow.
    Emitted,
    /// By light sampling at the first vertex, or from the sky behind.
    Direct,
    Indirect,
    /// Scattered into the ray before its first vertex.
    InScattered,
}

/// One path's estimate, and its first vertex.
pub struct Sample {
    /// The point of the unit square that the camera ray was made from.
    pub square: Vec2,
    pub ray: Ray,
    pub site: Site,
    pub seen: Seen,
    /// In metres.
    pub distance: f64,
    pub albedo: Rgb,
    /// How much this sample counts in each channel. Its light includes this.
    pub weight: Rgb,
    /// For each [`Term`].
    light: [Rgb; 4],
}

impl Sample {
    #[inline]
    pub fn term(&self, term: Term) -> Rgb {
        self.light[term as usize]
    }
}

pub struct WavefrontState<'a> {
    pub scene: &'a Scene,
    pub samples: Vec<Sample>,
    /// Each sample's light, group by group,
    groups: Vec<Rgb>,
    /// of the terms that are marked here.
    grouped: [bool; 4],
    pub(super) shadow_rays: ShadowRays,
}

impl<'a> WavefrontState<'a> {
    pub(super) fn new(scene: &'a Scene) -> Self {
        Self {
            scene,
            samples: Vec::new(),
            groups: Vec::new(),
            grouped: [true; 4],
            shadow_rays: ShadowRays::default(),
        }
    }

    /// Leaves all other terms out of the groups.
    pub fn group_only(&mut self, term: Term) {
        self.grouped = std::array::from_fn(|other| other == term as usize);
    }

    pub(super) fn clear(&mut self) {
        self.samples.clear();
        self.groups.clear();
    }

    /// Starts a sample that has met nothing, and returns its number.
    #[inline]
    pub(super) fn push(&mut self, square: Vec2, ray: Ray) -> usize {
        self.samples.push(Sample {
            square,
            ray,
            site: Site::Sky,
            seen: Seen::Sky,
            distance: f64::INFINITY,
            albedo: Rgb::ONE,
            weight: Rgb::ONE,
            light: [Rgb::ZERO; 4],
        });
        self.groups.resize(self.samples.len() * self.scene.groups.count(), Rgb::ZERO);
        self.samples.len() - 1
    }

    #[inline(always)]
    pub fn add(&mut self, sample: usize, term: Term, group: Group, light: Rgb) {
        self.samples[sample].light[term as usize] += light;
        let (group, count) = (group.0 as usize, self.scene.groups.count());
        if group < count && self.grouped[term as usize] {
            self.groups[sample * count + group] += light;
        }
    }

    #[inline]
    pub fn groups(&self, sample: usize) -> &[Rgb] {
        let count = self.scene.groups.count();
        &self.groups[sample * count..][..count]
    }

    /// Adds a sample to the sums of a pixel's channels.
    #[inline]
    pub fn add_to_pixel(&self, number: usize, pixel: &mut [DVec3]) {
        let sample = &self.samples[number];
        let [emitted, direct, indirect, in_scattered] = sample.light;
        let channel = sample.seen.channel(self.scene.is_over_plate);
        pixel[channel] += (direct + indirect).as_dvec3();
        // A plate shows a catcher's glow.
        pixel[if sample.seen == Seen::Catcher { channel } else { EMISSION }] += emitted.as_dvec3();
        pixel[SCATTER] += in_scattered.as_dvec3();
        if let Some(coverage) = sample.seen.coverage() {
            pixel[coverage] += sample.weight.as_dvec3();
        }
        for (sum, light) in pixel[GROUPS..].iter_mut().zip(self.groups(number)) {
            *sum += light.as_dvec3();
        }
    }
}
