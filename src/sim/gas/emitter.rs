//! Where a source is: a shape that is swept along its path within a step, or a file's frames.

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use super::collider::Collider;
use super::domain::Domain;
use super::file_source::{FileSource, Scales};
use super::footprint::Footprint;
use super::obstacles::Obstacles;
use super::swept_source::{SourceShape, SweptSource};
use crate::grid::{Mask, SIDE, Topology, voxel_offset};
use crate::math::random::Random;
use crate::par;
use crate::scene::simulation::GasSetup;
use crate::scene::source::Source;
use crate::sim::checkpoint::checkpoint;
use crate::sim::waves::Waves;

/// Limit on the dilation of a buried source, in voxels.
const MOST_WIDENING: f64 = 2.0;
/// Scales one component of the noise to unit standard deviation.
const NOISE_GAIN: f32 = 1.7;

pub struct Emitter {
    pub name: String,
    pub settings: Source,
    pub region: Region,
    noise: Waves,
    voxel_size: f64,
    /// Whether it has ever overlapped the gas; `None` until it has been on.
    pub fed: Option<bool>,
}

checkpoint!(Emitter: fed; skip name, settings, region, noise, voxel_size);

pub enum Region {
    Shape(SourceShape),
    File(FileSource),
}

/// What a source reaches in one substep.
pub struct Coverage {
    pub footprints: Vec<Option<Box<Footprint>>>,
    /// The number of times that its rates are given, which is 1 for all but points.
    pub copies: f64,
    /// That of a shape.
    pub sweep: Option<SweptSource>,
}

impl Emitter {
    pub fn new(name: &str, source: &Source, settings: &GasSetup) -> Self {
        let voxel_size = settings.gas.voxel_size;
        let size = source.unevenness_size.unwrap_or(source.body.shape.half_size().max_element());
        let random = Random::named(settings.seed, &format!("source.{name}"));
        Self {
            settings: source.clone(),
            name: name.into(),
            fed: None,
            region: match source.file {
                Some(_) => Region::File(FileSource::default()),
                None => Region::Shape(SourceShape::new(source, voxel_size)),
            },
            noise: Waves::new(random, size, source.unevenness_period, voxel_size),
            voxel_size,
        }
    }

    pub fn warning(&self) -> Option<String> {
        (self.fed == Some(false)).then(|| format!("source.{} gave nothing: it never touched the gas\n  help: move it inside gas.bounds, above the ground and out of any object", self.name))
    }

    /// Those of its file, if it has one.
    pub fn scales(&self) -> Option<Scales> {
        let Region::File(file) = &self.region else { return None };
        let scales = file.scales(self.voxel_size);
        Some(Scales { speed: scales.speed * self.settings.inherit_velocity, ..scales })
    }

    fn half_size(&self) -> DVec3 {
        match &self.region {
            Region::Shape(shape) => shape.half_size(),
            Region::File(file) => DVec3::splat(file.scales(self.voxel_size).width / 2.0),
        }
    }

    pub fn thickness(&self) -> f64 {
        2.0 * self.half_size().min_element()
    }

    /// Of the box around it, in m².
    pub fn surface(&self) -> f64 {
        let half = self.half_size();
        8.0 * (half.x * half.y + half.y * half.z + half.z * half.x)
    }

    /// In m³. It errs small, as that of the ellipsoid in the box around it.
    pub fn volume(&self) -> f64 {
        4.0 / 3.0 * std::f64::consts::PI * self.half_size().element_product()
    }

    /// The part of an interval in which the source is on.
    pub fn running(&self, [from, to]: [f64; 2]) -> Option<[f64; 2]> {
        let from = self.settings.start.map_or(from, |start| start.max(from));
        let to = self.settings.stop.map_or(to, |stop| stop.min(to));
        (from < to).then_some([from, to])
    }

    /// Boxes of cells that together hold the source throughout an interval.
    pub fn reach(&self, domain: &Domain, interval: [f64; 2]) -> Vec<[IVec3; 2]> {
        let Some(interval) = self.running(interval) else { return Vec::new() };
        match &self.region {
            Region::Shape(shape) => {
                shape.boxes(interval).map(|corners| domain.cells_around(corners)).collect()
            }
            Region::File(file) => file.reach(interval),
        }
    }

    /// The longest step in which it leaves no gap, in seconds.
    pub fn longest_sweep(&self, interval: [f64; 2]) -> f64 {
        match &self.region {
            Region::Shape(shape) => shape.longest_sweep(interval),
            Region::File(_) => f64::INFINITY,
        }
    }

    /// In an interval throughout which it is on.
    pub fn coverage(
        &self,
        running: [f64; 2],
        domain: &Domain,
        topology: &Topology,
        solid @ (obstacles, _): (&Obstacles, &[Collider]),
    ) -> Coverage {
        let ((mut footprints, copies), sweep) = match &self.region {
            Region::Shape(shape) => {
                let mut sweep = shape.sweep(running);
                ((swept_footprints(&mut sweep, domain, topology, solid), 1.0), Some(sweep))
            }
            Region::File(file) => (file.footprints(running, topology, obstacles), None),
        };
        let time = running[1];
        let unevenness = self.settings.unevenness.at(time) as f32;
        let origin = self.settings.body.pose(time).position;
        let uneven = footprints.par_iter_mut().zip(topology.coords()).filter(|_| unevenness > 0.0);
        uneven.for_each(|(footprint, &coord)| {
            let Some(Footprint { weight, noise, .. }) = footprint.as_deref_mut() else { return };
            *noise = self.noise.on_block(domain.centre(coord * SIDE) - origin, time);
            for component in noise.iter_mut() {
                component.update(|_, value| unevenness * (NOISE_GAIN * value).clamp(-0.999, 0.999));
            }
            weight.update(|voxel, weight| weight * (1.0 + noise[2][voxel]));
        });
        Coverage { footprints, copies, sweep }
    }
}

/// A coarse grid thickens thin objects, which may bury a source that lies on one. The sweep is
/// then widened until it finds gas.
fn swept_footprints(
    sweep: &mut SweptSource,
    domain: &Domain,
    topology: &Topology,
    (obstacles, colliders): (&Obstacles, &[Collider]),
) -> Vec<Option<Box<Footprint>>> {
    let walls: Vec<_> = colliders.iter().map(|each| each.body.at(sweep.interval[1])).collect();
    loop {
        let footprints = par::map(topology.len(), |block| {
            let [covered, weight] =
                sweep.coverage(domain, topology.coords()[block], DVec3::ZERO)?;
            let mut footprint = Box::new(Footprint { covered, weight, ..Footprint::default() });
            let mut reached = obstacles.fluid[block];
            if obstacles.cut(block).is_some_and(|cut| cut.collides) {
                let first = topology.coords()[block] * SIDE;
                let is_walled_off = |way| {
                    colliders.iter().zip(&walls).any(|(each, wall)| each.separates(wall, way))
                };
                reached = Mask::from_fn(|voxel| {
                    let centre = domain.centre(first + voxel_offset(voxel));
                    reached.get(voxel)
                        && footprint.covered[voxel] > 0.0
                        && sweep.reaches(centre, is_walled_off)
                });
            }
            reached.fill_off(&mut footprint.covered, 0.0);
            reached.fill_off(&mut footprint.weight, 0.0);
            Some(footprint).filter(|footprint| footprint.weight.peak() > 0.0)
        });
        if sweep.widening >= MOST_WIDENING || footprints.iter().any(Option::is_some) {
            return footprints;
        }
        sweep.widening += 1.0;
    }
}
