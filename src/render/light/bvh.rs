//! A light BVH, which picks one of many lamps by its importance at a point in logarithmic time
//! (after Conty Estevez and Kulla 2018, without their cones of orientation).

use std::ops::Range;

use glam::DVec3;

use super::Light;

/// The most lamps in a leaf, among which each is weighed alone.
const LEAF: usize = 6;

#[derive(Default)]
pub struct LightBvh {
    /// The root comes last.
    nodes: Vec<Node>,
    /// The lamps' numbers, leaf by leaf.
    pub order: Vec<usize>,
}

struct Node {
    centre: DVec3,
    radius_squared: f64,
    power: f64,
    /// Its part of the order.
    lamps: Range<usize>,
    children: Option<[usize; 2]>,
}

struct Lamp {
    number: usize,
    centre: DVec3,
    radius: f64,
    power: f64,
}

impl LightBvh {
    pub fn new<'a>(lamps: impl Iterator<Item = Light<'a>>) -> Self {
        let lamps = lamps.enumerate().map(|(number, lamp)| {
            let (centre, radius) = lamp.ball().unwrap_or_default();
            Lamp { number, centre, radius, power: f64::from(lamp.power()).max(1e-60) }
        });
        let (mut lamps, mut nodes): (Vec<Lamp>, _) = (lamps.collect(), Vec::new());
        if !lamps.is_empty() {
            build(&mut lamps, 0, &mut nodes);
        }
        Self { nodes, order: lamps.iter().map(|lamp| lamp.number).collect() }
    }

    /// A lamp for `pick` in [0, 1), and its probability. `importance` weighs those of a leaf.
    #[inline]
    pub fn sample(
        &self,
        position: DVec3,
        pick: f32,
        importance: impl Fn(usize) -> f32,
    ) -> Option<(usize, f32)> {
        let (mut node, mut pick, mut probability) = (self.nodes.last()?, f64::from(pick), 1.0);
        while let Some(children) = node.children {
            let [first, second] = children.map(|child| &self.nodes[child]);
            let falloff =
                |node: &Node| node.centre.distance_squared(position) + node.radius_squared;
            let (own, other) = (first.power * falloff(second), second.power * falloff(first));
            let split = probability * own / (own + other);
            (node, pick, probability) = if pick < split {
                (first, pick, split)
            } else {
                (second, pick - split, probability - split)
            };
        }
        let (lamps, mut weights) = (&self.order[node.lamps.clone()], [0.0; LEAF]);
        weights.iter_mut().zip(lamps).for_each(|(weight, &lamp)| *weight = importance(lamp));
        let scale = probability / f64::from(weights.iter().sum::<f32>());
        lamps.iter().zip(weights).find_map(|(&lamp, weight)| {
            pick -= f64::from(weight) * scale;
            (pick < 0.0).then_some((lamp, (f64::from(weight) * scale) as f32))
        })
    }
}

/// Splits at the median of the widest axis. Returns the new node's number.
fn build(lamps: &mut [Lamp], first: usize, nodes: &mut Vec<Node>) -> usize {
    let power: f64 = lamps.iter().map(|lamp| lamp.power).sum();
    let centre = lamps.iter().map(|lamp| lamp.centre * lamp.power).sum::<DVec3>() / power;
    let low = lamps.iter().fold(DVec3::MAX, |low, lamp| low.min(lamp.centre - lamp.radius));
    let high = lamps.iter().fold(DVec3::MIN, |high, lamp| high.max(lamp.centre + lamp.radius));
    let children = (lamps.len() > LEAF).then(|| {
        let (axis, half) = ((high - low).max_position(), lamps.len() / 2);
        lamps.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
        let (lower, upper) = lamps.split_at_mut(half);
        [build(lower, first, nodes), build(upper, first + half, nodes)]
    });
    // A third of the half diagonal's square is the variance of points that fill the box.
    let radius_squared = (high.distance_squared(low) / 12.0).max(1e-12);
    nodes.push(Node { centre, radius_squared, power, lamps: first..first + lamps.len(), children });
    nodes.len() - 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;
    use crate::optics::Rgb;
    use crate::render::light::{Group, PointLight};

    #[test]
    fn each_lamp_is_picked_as_often_as_its_probability_says_from_one_leaf_alone() {
        let mut random = Random::keyed(&[6]);
        let mut point = move || DVec3::from([(); 3].map(|()| f64::from(random.unit()) * 10.0));
        let mut lamp =
            |_| PointLight::new(point(), 0.0, Rgb::ONE + point().as_vec3a(), Group::NONE);
        let lamps: Vec<PointLight> = (0..1000).map(&mut lamp).collect();
        let (bvh, position) = (LightBvh::new(lamps.iter().map(Light::Point)), DVec3::splat(3.0));
        let (mut counts, weighed) = (vec![0.0; 1000], std::cell::Cell::new(0));
        const PICKS: usize = 1 << 19;
        for pick in 0..PICKS {
            let picked = bvh.sample(position, (pick as f32 + 0.5) / PICKS as f32, |lamp| {
                weighed.set(weighed.get() + 1);
                Light::Point(&lamps[lamp]).importance(position)
            });
            let (lamp, probability) = picked.unwrap();
            counts[lamp] += 1.0 / (probability * PICKS as f32);
        }
        assert!(counts.iter().all(|count| (count - 1.0).abs() < 0.05), "{counts:?}");
        assert!(weighed.get() <= LEAF * PICKS);
    }
}
