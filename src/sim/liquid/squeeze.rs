//! Liquid between surfaces that close on each other.
//!
//! Pressure drives all but the last layer out. That one cannot thin as a real film does, and would
//! be crushed and shot out at the speed of sound. So once the gap is under a particle's width, each
//! particle in it is let through the surfaces, and driven at a steady speed to the nearest way out.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};

use super::Particle;
use super::walls::Walls;
use crate::sim::checkpoint::checkpoint;
use crate::sim::sph::Surface;

/// In spacings: a gap that squeezes a particle while it closes, and one that does so at rest.
pub const CLOSING_GAP: f32 = 0.9;
const STILL_GAP: f32 = 0.7;
/// The cosine between the normals of two surfaces that face each other, at most.
const FACING: f32 = -0.5;
/// A film's edge moves at R / 2h times the closing speed V. This is that ratio for a film of a
/// particle's thickness and a few particles' radius. Wider ones are no faster, and take longer.
const FILM_RATIO: f32 = 3.0;
/// The least speed, as a fraction of the pool's fastest flow, which is the greatest.
const SLOWEST: f32 = 0.1;
/// The rate at which it takes up that speed, in fastest flows per spacing. That beats the weight of
/// the liquid outside, and still lets the particles give way to each other.
const DRIVE: f32 = 4.0;
/// In spacings: how much further it may go, if it ends its way without room.
const OVERRUN: f32 = 2.0;
/// The search for a way out: its directions, and its stride in spacings.
const DIRECTIONS: usize = 12;
const STRIDE: f32 = 0.5;
const MOST_STRIDES: usize = 2000;
/// In spacings from every surface: a particle's radius, less a tolerance.
const ROOM: f32 = 0.48;

/// A squeezed particle's way out.
#[derive(Clone, Copy, Default)]
pub struct Escape {
    /// Its direction, which is zero if the particle is sealed in, and the metres that are left.
    way: Vec3,
    left: f32,
    /// In m/s: the speed along it, and the velocity of the gap itself.
    speed: f32,
    drift: Vec3,
    /// The gap's normal, along which no force moves the particle.
    across: Vec3,
    /// Per second.
    drive: f32,
}

checkpoint!(Escape: way, left, speed, drift, across, drive);

impl Escape {
    /// `None` unless a particle there is squeezed. `fastest` is the pool's fastest flow, in m/s.
    pub fn find(point: Vec3, walls: Walls, fastest: f32) -> Option<Self> {
        let (spacing, mut near) = (walls.spacing, Vec::new());
        walls.surfaces(point, |surface| near.push(surface));
        let pairs =
            near.iter().enumerate().flat_map(|(at, a)| near[..at].iter().map(move |b| [a, b]));
        let gap = |[a, b]: &[&Surface; 2]| (a.distance + b.distance) / spacing;
        let facing = pairs.filter(|[a, b]| a.normal.dot(b.normal) < FACING);
        let pair @ [a, b] = facing.min_by(|one, other| gap(one).total_cmp(&gap(other)))?;
        let closing = a.velocity.dot(a.normal) + b.velocity.dot(b.normal);
        if gap(&pair) >= if closing > 0.0 { CLOSING_GAP } else { STILL_GAP } {
            return None;
        }
        let speed = (FILM_RATIO * closing).clamp(SLOWEST * fastest, fastest);
        let across = (a.normal - b.normal).normalize();
        let drive = DRIVE * fastest / spacing;
        let Some(way) = way_out(point, across, walls) else {
            // It keeps between the two, and looks again later.
            let (left, drift) = (STRIDE * spacing, a.velocity.midpoint(b.velocity));
            return Some(Self { way: Vec3::ZERO, left, speed, drift, across, drive });
        };
        // The way out moves with a surface that slides.
        let [u, v] = pair.map(|surface| surface.velocity.reject_from_normalized(across));
        let drift = if u.length_squared() > v.length_squared() { u } else { v };
        Some(Self { way: way.normalize_or_zero(), left: way.length(), speed, drift, across, drive })
    }

    /// Moves a particle through a step, with the `acceleration` that other particles give it.
    /// Returns what is left of its escape.
    pub fn advance(
        self,
        particle: &mut Particle,
        acceleration: Vec3,
        walls: Walls,
        step: f32,
    ) -> Option<Self> {
        let (spacing, wanted) = (walls.spacing, self.drift + self.way * self.speed);
        let excess =
            (particle.velocity + acceleration * step - wanted).reject_from_normalized(self.across);
        particle.velocity = wanted + excess / (1.0 + self.drive * step);
        particle.position = walls.colliders.in_room(particle.coasted(step), spacing / 2.0);
        if self.way == Vec3::ZERO {
            return Some(Self { left: self.left - self.speed * step, ..self })
                .filter(|it| it.left > 0.0);
        }
        let left = self.left - self.way.dot(particle.velocity - self.drift) * step;
        let mut goes_on = left > 0.0;
        if (-OVERRUN * spacing..=0.0).contains(&left) {
            let is_behind = |surface: &Surface| surface.normal.dot(self.way) > 0.0;
            walls.surfaces(particle.position, |it| {
                goes_on |= it.distance < ROOM * spacing && is_behind(&it)
            });
        }
        goes_on.then_some(Self { left, ..self })
    }
}

/// From a point to the nearest place with room for a particle, by marching along the gap.
fn way_out(point: Vec3, across: Vec3, walls: Walls) -> Option<Vec3> {
    let (spacing, (u, v)) = (walls.spacing, across.any_orthonormal_pair());
    let stride = |number: usize| {
        let turn = Vec2::from_angle(TAU * number as f32 / DIRECTIONS as f32);
        (point, (u * turn.x + v * turn.y) * (STRIDE * spacing))
    };
    let mut rays: Vec<(Vec3, Vec3)> = (0..DIRECTIONS).map(stride).collect();
    for _ in 0..MOST_STRIDES {
        let mut exits = Vec::new();
        rays.retain_mut(|(place, stride)| {
            *place += *stride;
            let (mut shift, mut overlaps, mut is_blocked) = (Vec3::ZERO, 0.0, false);
            walls.surfaces(*place, |Surface { distance, normal, .. }| {
                let is_ahead = normal.dot(*stride) < FACING * stride.length();
                is_blocked |= is_ahead && (0.0..1.1 * STRIDE * spacing).contains(&distance);
                if distance < ROOM * spacing {
                    shift += normal * (spacing / 2.0 - distance).min(spacing / 2.0);
                    overlaps += 1.0;
                }
            });
            if overlaps == 0.0 {
                // A little further, since a box's edges are met as sharp ones.
                exits.push(*place + *stride * if is_blocked { 0.0 } else { 0.5 } - point);
            } else {
                *place += shift / overlaps;
            }
            !is_blocked
        });
        if !exits.is_empty() || rays.is_empty() {
            return exits
                .into_iter()
                .min_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
        }
    }
    None
}
