//! Points as a source: each is a sphere that is swept along its path from one frame to the next.

use std::collections::HashMap;

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::{Feed, Scales};
use crate::frame::Points;
use crate::grid::{Block, Topology, coords_within, voxel_index};
use crate::par;
use crate::sim::gas::domain::Domain;
use crate::sim::gas::footprint::{Footprint, FromFile};
use crate::sim::gas::obstacles::Obstacles;

/// In voxels. A smaller sphere could pass between cell centres, so it is grown and thinned.
const LEAST_RADIUS: f32 = 0.75;
/// The distance between stamps, in radii.
const SPACING: f32 = 0.5;
/// A path of more stamps than this is a jump, not a motion.
const MOST_STAMPS: f32 = 4096.0;

/// A cubic Hermite curve, in voxels and frames.
struct Path {
    ends: [Vec3; 2],
    tangents: [Vec3; 2],
    radius: f32,
    /// The part of the frame in which the point exists.
    life: [f32; 2],
    /// In m/s: the velocity in a file that stands still, which does not move its points.
    blowing: Vec3,
}

pub struct Trails {
    paths: Vec<Path>,
    /// The m/s of a voxel a frame.
    speed_unit: f32,
    moves: bool,
    pub scales: Scales,
}

/// A point at one moment.
struct Stamp {
    centre: Vec3,
    radius: f32,
    velocity: Vec3,
    /// Its share of the interval.
    share: f32,
}

/// A frame's points in voxels and frames.
struct Frame<'a> {
    points: &'a Points,
    domain: &'a Domain,
    speed_unit: f32,
}

impl<'a> Frame<'a> {
    fn new(points: &'a Points, feed: &Feed, domain: &'a Domain) -> Self {
        Self { points, domain, speed_unit: (domain.voxel_size / feed.clock.1) as f32 }
    }

    /// A point's position, velocity and radius.
    fn point(&self, at: usize) -> (Vec3, Vec3, f32) {
        let Self { points, domain, speed_unit } = self;
        let place =
            (points.position[at].as_dvec3() - domain.centre(IVec3::ZERO)) / domain.voxel_size;
        (
            place.as_vec3(),
            points.velocity[at] / *speed_unit,
            points.radius[at] / domain.voxel_size as f32,
        )
    }

    /// The straight path through a point of the frame at `time`, which is 0 or 1.
    fn coasting(&self, at: usize, time: f32, life: [f32; 2]) -> Path {
        let (place, velocity, radius) = self.point(at);
        let ends = [0.0, 1.0].map(|end| place + velocity * (end - time));
        Path { ends, tangents: [velocity; 2], radius, life, blowing: Vec3::ZERO }
    }
}

impl Trails {
    /// Points are paired by id. One that begins or ends between the frames, or whose id has gone to
    /// another, coasts for half a frame.
    pub fn between(points: [&Points; 2], feed: &Feed, domain: &Domain) -> Self {
        let [before, after] = points.map(|points| Frame::new(points, feed, domain));
        let has_velocity =
            !feed.is_still && points.iter().flat_map(|it| &it.velocity).any(|&it| it != Vec3::ZERO);
        // A file with no ids has its points' numbers, which say nothing once the count changes.
        let is_numbered = |points: &Points| (0..).zip(&points.id).all(|(number, &id)| number == id);
        let has_ids = has_velocity
            || points[0].id.len() == points[1].id.len()
            || !points.into_iter().all(is_numbered);
        let mut unpaired: HashMap<u32, usize> =
            points[0].id.iter().copied().zip(0..).filter(|_| has_ids).collect();
        let mut is_paired = vec![false; points[0].id.len()];
        let mut follow = |at: usize| {
            let earlier =
                if feed.is_still && has_ids { at } else { unpaired.remove(&points[1].id[at])? };
            let ((from, leaving, _), (to, arriving, radius)) =
                (before.point(earlier), after.point(at));
            // A bounce can put a point a whole flight from where its mean velocity leads.
            let slack =
                0.5 * leaving.distance(arriving) + 0.25 * leaving.length().max(arriving.length());
            if has_velocity
                && (to - from).distance(leaving.midpoint(arriving))
                    > slack + radius.max(LEAST_RADIUS)
            {
                return None;
            }
            is_paired[earlier] = true;
            Some(Path {
                ends: [from, to],
                tangents: if has_velocity { [leaving, arriving] } else { [to - from; 2] },
                radius,
                life: [0.0, 1.0],
                blowing: if feed.is_still { points[1].velocity[at] } else { Vec3::ZERO },
            })
        };
        let mut paths: Vec<Path> = (0..points[1].id.len())
            .map(|at| follow(at).unwrap_or_else(|| after.coasting(at, 1.0, [0.5, 1.0])))
            .collect();
        let ending = (0..is_paired.len()).filter(|&at| !is_paired[at]);
        paths.extend(ending.map(|at| before.coasting(at, 0.0, [0.0, 0.5])));
        Self::new(paths, &after)
    }

    /// For the frame that leads to a sequence's first file.
    pub fn up_to(points: &Points, feed: &Feed, domain: &Domain) -> Self {
        let frame = Frame::new(points, feed, domain);
        Self::new(
            (0..points.id.len()).map(|at| frame.coasting(at, 1.0, [0.0, 1.0])).collect(),
            &frame,
        )
    }

    fn new(mut paths: Vec<Path>, &Frame { domain, speed_unit, .. }: &Frame) -> Self {
        // One that stays outside the domain must not shorten the steps.
        let [first, last] = domain.cells_from(IVec3::ZERO).map(|cell| cell.as_vec3());
        paths.retain(|Path { ends: [from, to], tangents, radius, .. }| {
            let reach = tangents[0].abs().max(tangents[1].abs()) / 3.0 + radius + 2.0;
            (from.min(*to) - reach).cmple(last).all() && (from.max(*to) + reach).cmpge(first).all()
        });
        let speed = |path: &Path| {
            let fastest = path.tangents[0].length().max(path.tangents[1].length());
            fastest * speed_unit + path.blowing.length()
        };
        let least = paths.iter().map(|path| path.radius).reduce(f32::min).unwrap_or_default();
        let scales = Scales {
            width: 2.0 * f64::from(least) * domain.voxel_size,
            speed: paths
                .iter()
                .map(|path| speed(path) * thinning(path.radius))
                .fold(0.0, f32::max)
                .into(),
            overheat: 0.0,
        };
        Self { moves: paths.iter().any(|path| speed(path) > 0.0), paths, speed_unit, scales }
    }

    /// Stamps about `spacing` radii apart.
    fn stamps(&self, [from, to]: [f32; 2], spacing: f32) -> impl ParallelIterator<Item = Stamp> {
        self.paths.par_iter().flat_map_iter(move |path| {
            let (start, end) = (from.max(path.life[0]), to.min(path.life[1]));
            let [first, middle, last] =
                [start, start.midpoint(end), end].map(|time| path.at(time).0);
            let length = first.distance(middle) + middle.distance(last);
            let count =
                (length / (spacing * path.radius.max(LEAST_RADIUS))).ceil().clamp(1.0, MOST_STAMPS);
            (0..if start < end { count as u32 } else { 0 }).map(move |stamp| {
                let (centre, velocity) =
                    path.at(start + (end - start) * (stamp as f32 + 0.5) / count);
                Stamp {
                    centre,
                    radius: path.radius,
                    velocity: velocity * self.speed_unit + path.blowing,
                    share: (end - start) / ((to - from) * count),
                }
            })
        })
    }

    pub fn reach(&self, shares: [f32; 2]) -> Vec<[IVec3; 2]> {
        const SPARSE: f32 = 2.0;
        self.stamps(shares, SPARSE)
            .map(|stamp| stamp.cells(SPARSE * stamp.radius.max(LEAST_RADIUS)))
            .collect()
    }

    pub fn footprints(
        &self,
        shares: [f32; 2],
        topology: &Topology,
        obstacles: &Obstacles,
    ) -> (Vec<Option<Box<Footprint>>>, f64) {
        let stamps: Vec<Stamp> = self.stamps(shares, SPACING).collect();
        let corners = topology.coords().iter().map(|&coord| [coord; 2]);
        let [first, last] =
            corners.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
        let blocks_of = |stamp: &Stamp| {
            let [low, high] = stamp.cells(0.0);
            coords_within(first.max(low >> 3), last.min(high >> 3))
                .filter_map(|coord| topology.find(coord))
        };
        // Calls back with each voxel of gas in a block that a stamp covers, and how much.
        let visit = |stamp: &Stamp, block: usize, each: &mut dyn FnMut(usize, f32)| {
            let ([low, high], corner) = (stamp.cells(0.0), topology.coords()[block] * 8);
            for cell in coords_within(low.max(corner), high.min(corner + 7)) {
                let depth =
                    stamp.radius.max(LEAST_RADIUS) + 0.5 - stamp.centre.distance(cell.as_vec3());
                if depth > 0.0 && obstacles.fluid[block].get(voxel_index(cell)) {
                    each(voxel_index(cell), depth.min(1.0));
                }
            }
        };
        // Each stamp is normalised over the gas that it meets, so a point on the ground gives its whole rate.
        let sums = par::map(stamps.len(), |at| {
            let mut sum = 0.0;
            blocks_of(&stamps[at])
                .for_each(|block| visit(&stamps[at], block, &mut |_, depth| sum += depth));
            sum
        });
        let in_gas = (0..stamps.len()).into_par_iter().filter(|&at| sums[at] > 0.0);
        let mut touched: Vec<(usize, usize)> = in_gas
            .flat_map_iter(|at| blocks_of(&stamps[at]).map(move |block| (block, at)))
            .collect();
        touched.par_sort_unstable();
        let footprints = par::map(topology.len(), |block| {
            let own = &touched[touched.partition_point(|entry| entry.0 < block)..];
            own.first().filter(|entry| entry.0 == block)?;
            let (mut footprint, mut momentum) = (Box::<Footprint>::default(), [Block::ZERO; 3]);
            for &(_, at) in own.iter().take_while(|entry| entry.0 == block) {
                let (stamp, thinning) = (&stamps[at], thinning(stamps[at].radius));
                visit(stamp, block, &mut |voxel, depth| {
                    let weight = stamp.share * depth / sums[at];
                    footprint.covered[voxel] = footprint.covered[voxel].max(depth * thinning);
                    footprint.weight[voxel] += weight;
                    (0..3).for_each(|axis| momentum[axis][voxel] += weight * stamp.velocity[axis]);
                });
            }
            let weight = &footprint.weight;
            momentum
                .iter_mut()
                .for_each(|sum| sum.update(|at, sum| sum / weight[at].max(f32::MIN_POSITIVE)));
            let velocity = self.moves.then_some(momentum);
            footprint.from_file = Some(Box::new(FromFile { velocity, ..FromFile::default() }));
            Some(footprint).filter(|footprint| footprint.weight.peak() > 0.0)
        });
        let shares = stamps.iter().zip(sums).filter(|(_, sum)| *sum > 0.0);
        (footprints, shares.map(|(stamp, _)| f64::from(stamp.share)).sum())
    }
}

/// A sphere's cross-section over that of the grown one with its soft edge. So what it holds along
/// its trail is the same at any voxel size.
fn thinning(radius: f32) -> f32 {
    (radius * radius / (LEAST_RADIUS * LEAST_RADIUS + 1.0 / 12.0)).min(1.0)
}

impl Path {
    /// The position and the velocity.
    fn at(&self, time: f32) -> (Vec3, Vec3) {
        let ([from, to], [leaving, arriving]) = (self.ends, self.tangents);
        let cubic = leaving + arriving - 2.0 * (to - from);
        let square = to - from - leaving - cubic;
        (
            from + time * (leaving + time * (square + time * cubic)),
            leaving + time * (2.0 * square + 3.0 * time * cubic),
        )
    }
}

impl Stamp {
    /// The first and the last cell that it may cover, or one within `margin` voxels of it.
    fn cells(&self, margin: f32) -> [IVec3; 2] {
        const FAR: Vec3 = Vec3::splat(1e9);
        let reach = self.radius.max(LEAST_RADIUS) + 0.5 + margin;
        [(self.centre - reach).ceil(), (self.centre + reach).floor()]
            .map(|at| at.clamp(-FAR, FAR).as_ivec3())
    }
}
