//! Nested dissection (George 1973) by planes, which orders the nodes and gives the tree of fronts.

use glam::DVec3;

use super::Lists;

/// A set of this many nodes is eliminated as one dense block.
const LEAF: usize = 16;

pub struct Dissection {
    /// The nodes in the order of their elimination, and each node's rank in it.
    pub(super) order: Vec<u32>,
    pub(super) ranks: Vec<u32>,
    pub(super) root: Front,
}

/// A separator or a leaf. Its subtree has consecutive ranks, which end with its own.
#[derive(Default)]
pub(super) struct Front {
    pub own: std::ops::Range<usize>,
    /// Nodes in the subtree.
    pub size: usize,
    /// The later ranks that the subtree touches, rising.
    pub border: Vec<u32>,
    /// The row of the parent's front that each unknown of the border is.
    pub places: Vec<u32>,
    pub children: Option<Box<[Front; 2]>>,
}

impl Dissection {
    pub fn new(pattern: &Lists, positions: &[DVec3]) -> Self {
        let mut order: Vec<u32> = (0..pattern.len() as u32).collect();
        let mut root = split(&mut order, 0, pattern, positions);
        let mut ranks = vec![0; order.len()];
        (0..).zip(&order).for_each(|(rank, &node)| ranks[node as usize] = rank);
        root.find_border(&|rank| pattern.of(order[rank] as usize), &ranks);
        Self { order, ranks, root }
    }

    /// The numbers in a factor, and the multiplications that it takes.
    pub fn cost(&self) -> [f64; 2] {
        self.root.cost()
    }
}

impl Front {
    /// Its own unknowns, padded to whole tiles.
    pub fn pivots(&self) -> usize {
        (3 * self.own.len()).next_multiple_of(8)
    }

    /// The row of a node's first unknown.
    pub fn row(&self, rank: u32) -> usize {
        match self.own.contains(&(rank as usize)) {
            true => 3 * (rank as usize - self.own.start),
            false => self.pivots() + 3 * self.border.partition_point(|&other| other < rank),
        }
    }

    fn find_border<'a>(
        &mut self,
        neighbours: &(impl Fn(usize) -> &'a [u32] + Sync),
        ranks: &[u32],
    ) {
        let touched = self.own.clone().flat_map(neighbours);
        let mut border: Vec<u32> = touched.map(|&node| ranks[node as usize]).collect();
        let mut children = self.children.take();
        if let Some([left, right]) = children.as_deref_mut() {
            rayon::join(
                || left.find_border(neighbours, ranks),
                || right.find_border(neighbours, ranks),
            );
            border.extend(left.border.iter().chain(&right.border));
        }
        border.retain(|&rank| rank as usize >= self.own.end);
        border.sort_unstable();
        border.dedup();
        self.border = border;
        for child in children.as_deref_mut().into_iter().flatten() {
            let rows = child.border.iter().map(|&rank| self.row(rank) as u32);
            child.places = rows.flat_map(|row| row..row + 3).collect();
        }
        self.children = children;
    }

    fn cost(&self) -> [f64; 2] {
        let (p, b) = (self.pivots() as f64, 3.0 * self.border.len() as f64);
        let own = [p * (p / 2.0 + b), p * (p * p / 6.0 + b * (p + b) / 2.0)];
        let children = self.children.as_deref().into_iter().flatten().map(Self::cost);
        children.fold(own, |sum, cost| [sum[0] + cost[0], sum[1] + cost[1]])
    }
}

/// Reorders `nodes`, whose ranks start at `first`. `graph` links their places in that slice.
fn split(nodes: &mut [u32], first: usize, graph: &Lists, positions: &[DVec3]) -> Front {
    let (size, end) = (nodes.len(), first + nodes.len());
    let points: Vec<DVec3> = nodes.iter().map(|&node| positions[node as usize]).collect();
    let cuts = directions(&points).into_iter().filter_map(|axis| cut(graph, &points, axis));
    let Some((_, sides)) = cuts.min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return Front { own: first..end, size, ..Front::default() };
    };
    let members = Lists::places_of(&sides, 3);
    let before = nodes.to_vec();
    let mut places = vec![0; size];
    for (place, &member) in members.items.iter().enumerate() {
        nodes[place] = before[member as usize];
        places[member as usize] =
            (place - members.range(sides[member as usize] as usize).start) as u32;
    }
    let half = |side: usize, nodes: &mut [u32]| {
        let mut within = Lists::default();
        for &member in members.of(side) {
            let kept =
                graph.of(member as usize).iter().filter(|&&n| sides[n as usize] == side as u32);
            within.push(kept.map(|&other| places[other as usize]));
        }
        split(nodes, first + members.range(side).start, &within, positions)
    };
    let separator = members.range(2).start;
    let (left, right) = nodes[..separator].split_at_mut(members.range(1).start);
    let children = rayon::join(|| half(0, left), || half(1, right));
    let children = Some(Box::new(children.into()));
    Front { own: first + separator..end, size, children, ..Front::default() }
}

/// The axes, and for a large set also the line between two far points, which suits a turned mesh.
fn directions(points: &[DVec3]) -> Vec<DVec3> {
    let furthest = |from: DVec3| {
        let distance = |point: &DVec3| point.distance_squared(from);
        points.iter().copied().max_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(from)
    };
    match points.len() {
        0..=LEAF => Vec::new(),
        count if count < 20 * LEAF => DVec3::AXES.into(),
        _ => {
            let end = furthest(points[0]);
            DVec3::AXES.into_iter().chain([furthest(end) - end]).collect()
        }
    }
}

/// The best plane across `axis`: its separator's size over the product of the halves', and each
/// node's side, with 2 for the separator. That is the nodes before the plane with a link across it.
fn cut(graph: &Lists, points: &[DVec3], axis: DVec3) -> Option<(f64, Vec<u32>)> {
    let count = points.len();
    let height = |point: &DVec3| ((point - points[0]).dot(axis) as f32).to_bits() as i32;
    // Flipping the magnitude of a negative float makes its bits sort as the number does.
    let key = |bits: i32| i64::from(bits ^ ((bits >> 31) & i32::MAX)) << 32;
    let mut sorted: Vec<i64> =
        (0..).zip(points).map(|(at, point)| key(height(point)) | at).collect();
    sorted.sort_unstable();
    let mut ranks = vec![0; count];
    (0u32..).zip(sorted).for_each(|(rank, key)| ranks[key as u32 as usize] = rank);
    let reach = |node: usize| {
        graph.of(node).iter().map(|&other| ranks[other as usize]).fold(ranks[node], u32::max)
    };
    let reaches: Vec<u32> = (0..count).map(reach).collect();
    let mut ending = vec![0; count];
    reaches.iter().for_each(|&reach| ending[reach as usize] += 1);
    let mut left = 0;
    let planes = (1..count).filter_map(|plane| {
        left += ending[plane - 1];
        let (separator, right) = (plane - left, count - plane);
        let balanced = 4 * left.min(right) >= left + right;
        balanced.then(|| (separator as f64 / (left as f64 * right as f64), plane as u32))
    });
    let (score, plane) = planes.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let side = |(&rank, &reach)| if rank >= plane { 1 } else { 2 * u32::from(reach >= plane) };
    Some((score, ranks.iter().zip(&reaches).map(side).collect()))
}
