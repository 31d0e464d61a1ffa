//! One force over one step: where it acts, and the change of velocity that it makes there.
//!
//! A vortex, a curve and drag relax the velocity towards a target, which is stable at any step and
//! never overshoots. The rest are accelerations.

use glam::{DVec3, Mat3A, Vec3A};

use super::Prepared;
use crate::geom::{Pose, Shape};
use crate::grid::Block;
use crate::math::track::Track;
use crate::scene::force::Force;
use crate::simd::share_within;

/// A curve's default rate, over its speed divided by its radius. With a `suction` of 1 that damps
/// the approach to the curve critically.
const CURVE_RATE: f64 = 4.0;
/// The share of that rate on the curve itself. It is whole at the tube's wall, so eddies live on inside.
const CORE_RATE: f32 = 0.15;

/// How much of a force something feels.
#[derive(Clone, Copy)]
pub struct Response {
    pub all: f32,
    /// Of the parts that pressure would cancel, or that would never end, if clear air felt them too.
    pub smoke: f32,
    /// Of the centripetal force that holds a swirl together. Left to pressure, the core would suck air
    /// in at its ends and blow a flame out. It is per volume, so light gas still gathers on the axis.
    pub centripetal: f32,
}

pub struct ForceField<'a> {
    force: &'a Prepared,
    interval: [f64; 2],
    /// The force's own frame.
    pose: Pose,
    to_world: Mat3A,
    /// Beside the tube of any curve.
    region: Option<(Shape, Pose)>,
    falloff: f32,
    /// The step times the strength.
    seconds: f32,
    /// Each integrated over the step: in m/s, and for drag a number.
    push: Vec3A,
    attract: f32,
    turbulence: f32,
    drag: f32,
    flow: Option<Flow>,
}

/// The target of a vortex or a curve, in m/s.
struct Flow {
    radius: f32,
    swirl: f32,
    axial: Option<f32>,
    inward: f32,
    /// The rate of relaxation, integrated over the step.
    relaxation: f32,
}

/// What the points of a small ball have in common.
pub struct Near {
    is_inside: bool,
    segments: Vec<usize>,
}

impl<'a> ForceField<'a> {
    /// `None` if it is off throughout.
    pub(super) fn new(force: &'a Prepared, interval: [f64; 2]) -> Option<Self> {
        let settings = &force.settings;
        let [from, to] = settings.running(interval)?;
        let seconds = settings.strength.integral(from, to);
        let (middle, strength) = (from.midpoint(to), seconds / (to - from));
        let impulse = |track: &Option<Track<f64>>| {
            track.as_ref().map_or(0.0, |track| strength * track.integral(from, to)) as f32
        };
        let pose = settings.body.pose(middle);
        let vortex = settings.vortex.as_ref().map(|vortex| {
            let (swirl, lift) =
                (vortex.speed.at(middle), vortex.lift.as_ref().map(|lift| lift.at(middle)));
            let fastest = swirl.abs().max(lift.unwrap_or_default().abs());
            Flow {
                radius: vortex.radius as f32,
                swirl: swirl as f32,
                axial: lift.map(|lift| lift as f32),
                inward: 0.0,
                relaxation: (seconds * vortex.rate.unwrap_or(fastest / vortex.radius)) as f32,
            }
        });
        let curve = settings.curve.as_ref().map(|curve| {
            let [speed, swirl] = [&curve.speed, &curve.swirl].map(|track| track.at(middle));
            let fastest = speed.abs().max(swirl.abs());
            Flow {
                radius: curve.radius as f32,
                swirl: swirl as f32,
                axial: Some(speed as f32),
                inward: (curve.suction * fastest) as f32,
                relaxation: (seconds * curve.rate.unwrap_or(CURVE_RATE * fastest / curve.radius))
                    as f32,
            }
        });
        let region = match &settings.vortex {
            _ if settings.has_shape() => Some(settings.body.at(middle)),
            vortex => vortex.as_ref().map(|vortex| {
                let [radius, height] = vortex.cylinder();
                let position = pose.world_point(DVec3::Z * (height / 2.0));
                (Shape::Cylinder { radius, height }, Pose { position, ..pose })
            }),
        };
        let push = settings.push.as_ref().map(|push| push.integral(from, to) * strength);
        Some(Self {
            force,
            interval: [from, to],
            pose,
            to_world: pose.rotation.as_mat3().into(),
            region,
            falloff: settings.falloff() as f32,

            seconds: seconds as f32,
            push: push.unwrap_or_default().as_vec3a(),
            attract: impulse(&settings.attract),
            turbulence: impulse(&settings.turbulence),
            drag: impulse(&settings.drag),
            flow: vortex.or(curve),
        })
    }

    pub fn settings(&self) -> &Force {
        &self.force.settings
    }

    /// The most speed that its accelerations add in the step, and the speed of its target, in m/s.
    pub fn speeds(&self) -> [f64; 2] {
        let target = |flow: &Flow| {
            flow.swirl.abs().max(flow.axial.unwrap_or_default().abs()).max(flow.inward)
        };
        let gained = self.push.length() + self.attract.abs() + self.turbulence;
        [gained, self.flow.as_ref().map_or(0.0, target)].map(f64::from)
    }

    /// Whether it changes clear air that moves with a wind.
    pub fn stirs(&self, wind: DVec3) -> bool {
        self.push != Vec3A::ZERO || self.flow.is_some() || (self.drag > 0.0 && wind != DVec3::ZERO)
    }

    /// Boxes in the world that together hold its region.
    pub fn boxes(&self) -> Vec<[DVec3; 2]> {
        let grown = |[low, high]: [DVec3; 2], by: f32| [low - f64::from(by), high + f64::from(by)];
        let region =
            self.region.as_ref().map(|(shape, pose)| grown(shape.bounds(pose), self.falloff));
        let (Some(polyline), Some(flow)) = (&self.force.polyline, &self.flow) else {
            return region.into_iter().collect();
        };
        let [least, most] = region.unwrap_or([DVec3::NEG_INFINITY, DVec3::INFINITY]);
        let boxes = polyline.points.windows(2).map(|pair| {
            let [a, b] = [pair[0], pair[1]].map(|end| self.pose.world_point(end.as_dvec3()));
            let [low, high] = grown([a.min(b), a.max(b)], flow.radius + self.falloff);
            [low.max(least), high.min(most)]
        });
        boxes.filter(|[low, high]| low.cmple(*high).all()).collect()
    }

    /// `None` if it acts nowhere in the ball.
    pub fn near(&self, centre: DVec3, radius: f64) -> Option<Near> {
        let distance = self.distance(centre);
        if distance - radius > self.falloff.into() {
            return None;
        }
        let mut segments = Vec::new();
        if let (Some(polyline), Some(flow)) = (&self.force.polyline, &self.flow) {
            let centre = self.pose.local_point(centre).as_vec3a();
            segments = polyline.candidates(centre, radius as f32, flow.radius + self.falloff);
            segments.first()?;
        }
        Some(Near { is_inside: distance < -radius, segments })
    }

    fn distance(&self, point: DVec3) -> f64 {
        let region = self.region.as_ref();
        region.map_or(f64::NEG_INFINITY, |(shape, pose)| shape.distance(pose.local_point(point)))
    }

    /// From 1 on the region's surface to 0 at the end of the soft edge.
    #[inline]
    fn fade(&self, distance: f32) -> f32 {
        let left = if distance <= 0.0 { 1.0 } else { (1.0 - distance / self.falloff).max(0.0) };
        left * left * (3.0 - 2.0 * left)
    }

    /// Its noise on a block whose first voxel is at `origin`, if it has any. It moves with the force.
    pub fn noise_on_block(&self, origin: DVec3) -> Option<[Block; 3]> {
        Some(self.force.noise.as_ref()?.mean_on_block(origin - self.pose.position, self.interval))
    }

    pub(super) fn noise_at(&self, point: DVec3) -> Vec3A {
        let noise = self.force.noise.as_ref();
        noise.map_or(Vec3A::ZERO, |noise| noise.mean_at(point - self.pose.position, self.interval))
    }

    /// In m/s.
    #[inline]
    pub fn change(
        &self,
        near: &Near,
        point: DVec3,
        velocity: Vec3A,
        response: Response,
        noise: impl FnOnce() -> Vec3A,
    ) -> Vec3A {
        let local = self.pose.local_point(point).as_vec3a();
        let mut weight = if near.is_inside { 1.0 } else { self.fade(self.distance(point) as f32) };
        let (mut offset, mut axis) = (local.with_z(0.0), Vec3A::Z);
        if let (Some(polyline), Some(flow)) = (&self.force.polyline, &self.flow) {
            (offset, axis) = polyline.nearest(&near.segments, local);
            weight *= self.fade(offset.length() - flow.radius);
        }
        if weight == 0.0 {
            return Vec3A::ZERO;
        }
        let [all, smoke] = [response.all * weight, response.smoke * weight];
        let before = self.to_world.transpose_mul_vec3a(velocity);
        let mut after = before + all * self.push - smoke * self.attract * local.normalize_or_zero();
        if let Some(flow) = &self.flow {
            // Past a curve's end the offset has a part along it.
            let radial = (offset - offset.dot(axis) * axis) / flow.radius;
            // Kaufmann's vortex: a solid core, and a potential vortex outside it.
            let core = 1.0 / (1.0 + radial.length_squared());
            let around = axis.cross(radial);
            let (target, tangent) = (2.0 * core * flow.swirl * around, around.normalize_or_zero());
            after += match self.force.polyline {
                Some(_) => {
                    let edge = radial.length_squared().min(1.0);
                    let inward = flow.inward * edge * smoke / all.max(f32::MIN_POSITIVE);
                    let along = flow.axial.unwrap_or_default() * axis;
                    share_within(all * flow.relaxation * (CORE_RATE + (1.0 - CORE_RATE) * edge))
                        * (target + along - inward * radial.normalize_or_zero() - after)
                }
                None => {
                    let lift = flow.axial.map_or(0.0, |lift| core * (lift - after.z));
                    share_within(all * flow.relaxation)
                        * ((target - after).dot(tangent) * tangent + lift * axis)
                }
            };
            let square = (before.dot(tangent) * before.dot(tangent)).min(target.length_squared());
            let bend = radial / (flow.radius * radial.length_squared().max(1e-12));
            // A firm swirl is whole well into the soft edge, which would then fling gas out.
            let step = (self.interval[1] - self.interval[0]) as f32;
            let driven = flow.relaxation * flow.radius / flow.swirl.abs().max(f32::MIN_POSITIVE);
            let seconds = (all * driven.clamp(self.seconds, f32::MAX)).min(step);
            after -= response.centripetal * seconds * square * bend;
        }
        after -= share_within(all * self.drag) * after;
        let shaken =
            if self.turbulence > 0.0 { smoke * self.turbulence * noise() } else { Vec3A::ZERO };
        self.to_world * (after - before) + shaken
    }
}
