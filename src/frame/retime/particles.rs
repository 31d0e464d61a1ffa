//! Points, photons' paths and surfaces between two frames. If nothing is known of the earlier frame,
//! the later one goes back along its velocities.

use glam::Vec3;
use rayon::prelude::*;

use super::Between;
use crate::frame::{Points, Surface};
use crate::math::random::Random;
use crate::par;

/// A position in metres, and a velocity in m/s.
type Motion = [Vec3; 2];

impl Between {
    /// Hermite's cubic. Along each axis neither end may bend it more than twice as much as the other,
    /// which is Fritsch and Carlson's (1980) limit where a thing lands, and leaves a parabola exact.
    fn follow(self, [from, leaving]: Motion, [to, arriving]: Motion) -> Motion {
        let (Self { along, seconds }, chord) = (self, to - from);
        let bends = [leaving * seconds - chord, chord - arriving * seconds];
        let [early, late] = [(0, 1), (1, 0)].map(|(own, other)| {
            let most = 2.0 * bends[other].abs();
            // Bends of opposite signs are velocities that do not tell the motion, as when there are none.
            Vec3::select(
                (bends[0] * bends[1]).cmpgt(Vec3::ZERO),
                bends[own].max(-most).min(most),
                Vec3::ZERO,
            )
        });
        let (bend, arch) = (early.lerp(late, along), along * (1.0 - along));
        let slope = chord + bend * (1.0 - 2.0 * along) + (late - early) * arch;
        [from + chord * along + bend * arch, slope / seconds]
    }

    /// Straight on from the earlier frame, or straight back from the later.
    fn coast(self, [position, velocity]: Motion, end: usize) -> Motion {
        [position + velocity * ((self.along - end as f32) * self.seconds), velocity]
    }

    /// Of a photon that has bounced, whose last `leg` is so many metres long. Returns the frame that it is
    /// like, too.
    fn bounce(self, [from, leaving]: Motion, [to, arriving]: Motion, leg: f32) -> (Motion, usize) {
        let corner = to - arriving.normalize_or_zero() * leg;
        let moment = 1.0 - leg / (arriving.length() * self.seconds);
        match self.along < moment {
            true => {
                let heading = (corner - from).normalize_or_zero();
                ([from.lerp(corner, self.along / moment), heading * leaving.length()], 0)
            }
            false => (self.coast([to, arriving], 1), 1),
        }
    }
}

/// Points with the same id are one. One that only a frame has is born or dies at a moment that its id
/// chooses, so that the count changes evenly.
pub fn points(before: Option<&Points>, after: &Points, between: Between) -> Points {
    let frames = [before.unwrap_or(after), after];
    let mut pairs = match before {
        Some(before) => matched([&before.id, &after.id]),
        None => (0..after.id.len()).map(|at| [None, Some(at)]).collect(),
    };
    let moment = |id: u32| Random::keyed(&[id.into()]).unit();
    pairs.retain(|pair| match *pair {
        [Some(at), None] => between.along < moment(frames[0].id[at]),
        [None, Some(at)] => before.is_none() || between.along > moment(after.id[at]),
        _ => true,
    });

    let motion = |end: usize, at: usize| [frames[end].position[at], frames[end].velocity[at]];
    let legs = frames.map(|points| points.property("leg").zip(points.property("bounces")));
    // Each one's motion, and the frames and places that its properties are blended from.
    let found = par::map(pairs.len(), |pair| match (pairs[pair], legs) {
        ([Some(a), Some(b)], [Some((_, earlier)), Some((legs, later))])
            if earlier[a] != later[b] =>
        {
            let (motion, end) = between.bounce(motion(0, a), motion(1, b), legs[b]);
            (motion, [(end, [a, b][end]); 2])
        }
        ([Some(a), Some(b)], _) => (between.follow(motion(0, a), motion(1, b)), [(0, a), (1, b)]),
        ([a, b], [_, legs]) => {
            let (end, at) = (usize::from(a.is_none()), a.or(b).expect("a pair has a point"));
            let [position, velocity] = between.coast(motion(end, at), end);
            // A new photon comes from no further back than its last bounce.
            let leg =
                legs.filter(|_| end == 1).map_or(f32::INFINITY, |(legs, _)| legs[at].max(0.0));
            let start = frames[end].position[at];
            ([start + (position - start).clamp_length_max(leg), velocity], [(end, at); 2])
        }
    });
    let blended = |columns: [&[f32]; 2], along: f32| {
        par::map(found.len(), |point| {
            let [from, to] = found[point].1.map(|(end, at)| columns[end].get(at).copied());
            let (from, to) = (from.or(to).unwrap_or_default(), to.or(from).unwrap_or_default());
            from + (to - from) * along
        })
    };
    let model = if after.id.is_empty() { frames[0] } else { after };
    let extra = model.extra.iter().map(|(name, _)| {
        let columns = frames.map(|points| points.property(name).unwrap_or_default());
        let mut values = blended(columns, along_for(name, columns, between));
        if name == "leg" && legs[1].is_some() {
            for (leg, (motion, [from, to])) in
                values.iter_mut().zip(&found).filter(|it| it.1.1[0] == it.1.1[1])
            {
                let flown = motion[0].distance(frames[from.0].position[from.1]);
                *leg = if to.0 == 0 { *leg + flown } else { (*leg - flown).max(0.0) };
            }
        }
        (name.clone(), values)
    });
    Points {
        name: after.name.clone(),
        position: found.iter().map(|point| point.0[0]).collect(),
        velocity: found.iter().map(|point| point.0[1]).collect(),
        radius: blended(frames.map(|points| &points.radius[..]), between.along),
        temperature: blended(frames.map(|points| &points.temperature[..]), between.along),
        id: found.iter().map(|(_, [_, (end, at)])| frames[*end].id[*at]).collect(),
        extra: extra.collect(),
        edges: if frames[0].id == after.id { after.edges.clone() } else { Vec::new() },
    }
}

/// Counts and labels take the nearer frame's value.
fn along_for(name: &str, columns: [&[f32]; 2], between: Between) -> f32 {
    let is_whole = columns.iter().copied().flatten().all(|value| value.fract() == 0.0);
    let is_level = ["red", "green", "blue"].contains(&name);
    if is_whole && !is_level { between.along.round() } else { between.along }
}

/// The places of each id on the two frames, in the later one's order and then the earlier's. Points that
/// share an id pair up in order.
fn matched(ids: [&[u32]; 2]) -> Vec<[Option<usize>; 2]> {
    let [before, after] = ids.map(|ids| {
        let mut places: Vec<(u32, usize)> = ids.iter().copied().zip(0..).collect();
        places.par_sort_unstable();
        places
    });
    let mut pairs: Vec<_> = (0..after.len()).map(|at| [None, Some(at)]).collect();
    let mut after = after.into_iter().peekable();
    for (id, at) in before {
        while after.next_if(|later| later.0 < id).is_some() {}
        match after.next_if(|later| later.0 == id) {
            Some((_, later)) => pairs[later][0] = Some(at),
            None => pairs.push([Some(at), None]),
        }
    }
    pairs
}

/// Each line of the later frame, cut to a length between its two. A line's points share an id, and follow
/// one another.
pub fn paths(before: Option<&Points>, after: &Points, between: Between) -> Points {
    let length = |line: &[Vec3]| line.windows(2).map(|ends| ends[0].distance(ends[1])).sum::<f32>();
    let line = |points: &Points, id: u32| {
        points.id.partition_point(|&own| own < id)..points.id.partition_point(|&own| own <= id)
    };
    let (mut cut, mut kept) =
        (Points { name: after.name.clone(), ..Points::default() }, Vec::new());
    let mut first = 0;
    for run in after.id.chunk_by(|a, b| a == b) {
        let corners = &after.position[first..first + run.len()];
        let earlier = before.and_then(|before| before.position.get(line(before, run[0])));
        let mut left =
            between.lerp([earlier.map_or(0.0, length), length(corners)].map(f64::from)) as f32;
        cut.position.push(corners[0]);
        kept.push(first);
        for (at, ends) in (first..).zip(corners.windows(2)) {
            let (step, vertex) = (ends[0].distance(ends[1]), cut.position.len() as u32);
            cut.edges.push([vertex - 1, vertex]);
            cut.position.push(if step <= left {
                ends[1]
            } else {
                ends[0].lerp(ends[1], left / step)
            });
            kept.push(if step <= left { at + 1 } else { at });
            left -= step;
            if left <= 0.0 {
                break;
            }
        }
        first += run.len();
    }
    let pick = |values: &[f32]| kept.iter().map(|&at| values[at]).collect();
    Points {
        velocity: vec![Vec3::ZERO; kept.len()],
        radius: pick(&after.radius),
        temperature: pick(&after.temperature),
        id: kept.iter().map(|&at| after.id[at]).collect(),
        extra: after.extra.iter().map(|(name, values)| (name.clone(), pick(values))).collect(),
        ..cut
    }
}

/// Vertices follow by their numbers.
pub fn surface(before: Option<&Surface>, mut after: Surface, between: Between) -> Surface {
    let count = after.mesh.positions.len();
    let before = before.filter(|before| before.mesh.positions.len() == count);
    let motion = |surface: &Surface, at: usize| {
        [surface.mesh.positions[at], surface.velocity.get(at).copied().unwrap_or_default()]
    };
    let motions = par::map(count, |at| match before {
        Some(before) => between.follow(motion(before, at), motion(&after, at)),
        None => between.coast(motion(&after, at), 1),
    });
    (after.mesh.positions, after.velocity) = motions.into_iter().map(<(Vec3, Vec3)>::from).unzip();
    let Some(before) = before else { return after };
    for (normal, from) in after.mesh.normals.iter_mut().zip(&before.mesh.normals) {
        *normal = from.lerp(*normal, between.along).normalize_or(*normal);
    }
    for (colour, from) in after.mesh.colours.iter_mut().zip(&before.mesh.colours) {
        *colour = from.lerp(*colour, between.along);
    }
    for ((_, values), (_, earlier)) in after.extra.iter_mut().zip(&before.extra) {
        for (value, from) in values.iter_mut().zip(earlier) {
            *value = from + (*value - from) * between.along;
        }
    }
    after
}
