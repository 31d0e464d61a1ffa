//! All of space, cut by planes into regions that each send out a compact share of the firelight.

use glam::DVec3;

use crate::render::light::Moments;

/// A k-d tree.
pub struct Regions {
    nodes: Vec<Node>,
    pub list: Vec<Region>,
}

/// The points that a region keeps.
const POINTS: usize = 32;

pub struct Region {
    pub centre: DVec3,
    /// Drawn in proportion to their weight. They lie in smoke, which the centre may not.
    points: [DVec3; POINTS],
}

impl Region {
    /// `pick` is in [0, 1).
    #[inline]
    pub fn point(&self, pick: f32) -> DVec3 {
        self.points[(pick * POINTS as f32) as usize % POINTS]
    }
}

enum Node {
    Region(usize),
    /// The node above the plane follows the one below.
    Cut {
        axis: usize,
        at: f64,
        below: usize,
    },
}

struct Leaf {
    node: usize,
    points: Vec<(DVec3, f64)>,
    moments: Moments,
}

impl Leaf {
    fn new(node: usize, points: Vec<(DVec3, f64)>) -> Self {
        let mut moments = Moments::default();
        points.iter().for_each(|&(point, weight)| moments.add(point, weight));
        Self { node, points, moments }
    }

    /// By systematic resampling along its widest axis.
    fn into_region(mut self) -> Region {
        let (centre, axis) = (self.moments.centre(), self.moments.variance().max_position());
        self.points.sort_by(|a, b| a.0[axis].total_cmp(&b.0[axis]));
        let (mut rest, mut point, mut passed) = (self.points.into_iter(), centre, 0.0);
        let points = std::array::from_fn(|index| {
            while passed < (index as f64 + 0.5) / POINTS as f64 * self.moments.weight
                && let Some((next, weight)) = rest.next()
            {
                (point, passed) = (next, passed + weight);
            }
            point
        });
        Region { centre, points }
    }

    /// The error of standing in for its points by one.
    fn error(&self) -> f64 {
        self.moments.weight * self.moments.variance().element_sum()
    }
}

impl Regions {
    /// Keeps cutting the region with the greatest error across its widest axis.
    pub fn new(points: Vec<(DVec3, f64)>, count: usize) -> Self {
        let (mut nodes, mut leaves) = (vec![Node::Region(0)], vec![Leaf::new(0, points)]);
        for region in 1..count {
            let worse = |&a: &usize, &b: &usize| leaves[a].error().total_cmp(&leaves[b].error());
            let worst = (0..region).max_by(worse).unwrap_or_default();
            let Leaf { node, points, moments } = &leaves[worst];
            let axis = moments.variance().max_position();
            let (at, below) = (moments.centre()[axis], nodes.len());
            let (lower, upper) = points.iter().partition(|(point, _)| point[axis] < at);
            nodes[*node] = Node::Cut { axis, at, below };
            nodes.extend([Node::Region(worst), Node::Region(region)]);
            leaves[worst] = Leaf::new(below, lower);
            leaves.push(Leaf::new(below + 1, upper));
        }
        Self { nodes, list: leaves.into_iter().map(Leaf::into_region).collect() }
    }

    #[inline]
    pub fn find(&self, point: DVec3) -> usize {
        let mut node = 0;
        loop {
            match self.nodes[node] {
                Node::Region(region) => return region,
                Node::Cut { axis, at, below } => node = below + usize::from(point[axis] >= at),
            }
        }
    }
}
