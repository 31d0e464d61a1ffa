//! One solid in the coupled system: its range in the global vectors, and its characteristic scales.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use glam::DVec3;

use super::assembly::ElementAssembly;
use super::collision_mesh::CollisionMesh;
use super::model::Model;
use super::rigid::momentum;
use super::surface_topology::SurfaceTopology;
use super::system::System;
use crate::error::Result;
use crate::sim::checkpoint::checkpoint;

/// Steps in a period of the lowest mode. Its frequency is then 0.6 % low, and it loses 0.14 % of
/// its amplitude in each period.
const STEPS_PER_PERIOD: f64 = 16.0;
/// Steps in a frame, at least, and at most for the sake of vibration.
const STEPS_PER_FRAME: [f64; 2] = [4.0, 64.0];

pub struct Part {
    pub nodes: Range<usize>,
    pub assembly: ElementAssembly,
    pub system: System,
    /// Its surface as it is now, and at rest.
    pub collision_mesh: Arc<CollisionMesh>,
    pub rest: CollisionMesh,
    pub depths: Arc<[f64]>,
    pub area: f64,
    pub mass: f64,
    /// Radius of gyration about the centre of mass, in metres.
    pub radius: f64,
    /// The frequency of its lowest mode.
    pub hertz: f64,
    /// The mean diagonal of the stiffness matrix at each node, at rest.
    pub nodal_stiffness: Vec<f64>,
    /// Whether no pin holds it and its law lets it turn.
    pub is_loose: bool,
    /// As of the last evaluation.
    pub strain_energy: f64,
    pub ledger: MomentumLedger,
    /// The impulse of the gas's pressure that each node has yet to take.
    pub owed: Vec<DVec3>,
}

checkpoint!(Part: assembly, system, is_loose, strain_energy, ledger; fixed owed;
    skip nodes, collision_mesh, rest, depths, area, mass, radius, hertz, nodal_stiffness);

/// A solid's momentum budget since the start, in N·s.
#[derive(Default)]
pub struct MomentumLedger {
    /// Total impulse from gas, powder and liquid, and the peak of its magnitude.
    pub given: DVec3,
    pub peak: f64,
    /// What it started with, and what gravity, loads, pins and contacts gave it.
    pub others: DVec3,
}

checkpoint!(MomentumLedger: given, peak, others);

/// The velocity of the centre of mass, and the largest speed of a node relative to it, in m/s.
#[derive(Clone, Copy)]
pub struct VelocityBound {
    pub mean: DVec3,
    pub spread: f64,
}

impl Part {
    /// With its pins where they are at `start`.
    pub fn new(model: Model, start: f64) -> Result<Self> {
        let plan =
            model.dissect().map_err(|error| error.at(format_args!("solid.{}", model.name)))?;
        let hertz = model.lowest_hertz(&plan);
        let (rest, mass) = (&model.tets.nodes, model.lumped_masses.iter().sum::<f64>());
        let centre = momentum(&model, rest) / mass;
        let squares = rest
            .iter()
            .zip(&model.lumped_masses)
            .map(|(node, m)| node.distance_squared(centre) * m);
        let radius = (squares.sum::<f64>() / mass).sqrt();
        let ([lambda, mu], quadrature) = (model.lame(), &model.quadrature);
        let nodal_stiffness = |node| {
            let terms = model.around(node).flat_map(|(element, own, slots)| {
                quadrature.points_of(element).map(move |point| {
                    quadrature.gradients_at(point, slots.len())[own].length_squared()
                        * quadrature.volumes[point]
                })
            });
            terms.sum::<f64>() * (lambda + 4.0 * mu) / 3.0
        };
        let nodal_stiffness = (0..model.nodes()).map(nodal_stiffness).collect();
        let (topology, mut placed) = (Arc::new(SurfaceTopology::new(&model)), rest.clone());
        model.supports.place(rest, &mut placed, [start; 2]);
        let rest = CollisionMesh::new(topology.clone(), rest.clone());
        let mut assembly = ElementAssembly::new(model, TAU * hertz);
        Ok(Self {
            nodes: 0..0,
            strain_energy: assembly.evaluate(&placed)[0],
            system: System::new(&assembly, plan),
            owed: vec![DVec3::ZERO; placed.len()],
            collision_mesh: Arc::new(CollisionMesh::new(topology, placed)),
            is_loose: false,
            ledger: MomentumLedger::default(),
            depths: super::sweep::depths(&rest),
            area: rest.area(),
            assembly,
            rest,
            mass,
            radius,
            hertz,
            nodal_stiffness,
        })
    }

    /// Each solid with its slice of a global vector.
    pub fn split<'a, T>(parts: &'a [Self], mut all: &'a mut [T]) -> Vec<(&'a Self, &'a mut [T])> {
        parts
            .iter()
            .filter_map(|part| Some((part, all.split_off_mut(..part.nodes.len())?)))
            .collect()
    }

    pub fn model(&self) -> &Model {
        &self.assembly.model
    }

    /// Typical element size, in metres.
    pub fn size(&self) -> f64 {
        self.collision_mesh.topology.size
    }

    /// Whether it has deformed enough for self-collision: some node is a tenth of an element from
    /// where a rigid motion would put it.
    pub fn may_touch_itself(&self) -> bool {
        let (rotation, now, rest) =
            (self.assembly.rotation(), &self.collision_mesh.positions, &self.rest.positions);
        let strayed =
            |(at, was): (&DVec3, &DVec3)| (at - now[0]).distance(rotation * (was - rest[0]));
        now.iter().zip(rest).any(|node| strayed(node) > 0.1 * self.size())
    }

    /// The steps in a frame that its vibration needs. One that is too quick to follow with two
    /// steps a period is left to die out.
    pub fn steps(&self, frame_seconds: f64) -> f64 {
        let ([fewest, most], periods) = (STEPS_PER_FRAME, self.hertz * frame_seconds);
        if 2.0 * periods > most { fewest } else { (STEPS_PER_PERIOD * periods).clamp(fewest, most) }
    }

    /// The step that resolves its lowest mode, and a shear wave's way through it and back, which is
    /// much quicker in a slender solid. In seconds.
    pub fn impact_step(&self) -> f64 {
        let speed = (self.model().lame()[1] / self.model().substance.density).sqrt();
        // A rod's length is √12 radii of gyration.
        let echo = 2.0 * 12f64.sqrt() * self.radius / speed;
        echo.min(1.0 / self.hertz) / STEPS_PER_PERIOD
    }

    /// That of a pressure wave, in m/s.
    pub fn sound_speed(&self) -> f64 {
        let [lambda, mu] = self.model().lame();
        ((lambda + 2.0 * mu) / self.model().substance.density).sqrt()
    }

    pub fn velocity_bound(&self, velocities: &[DVec3]) -> VelocityBound {
        let velocities = &velocities[self.nodes.clone()];
        let mean = momentum(self.model(), velocities) / self.mass;
        let squares = velocities.iter().map(|velocity| velocity.distance_squared(mean));
        VelocityBound { mean, spread: squares.fold(0.0, f64::max).sqrt() }
    }

    /// An energy that is lost in the rounding of its positions.
    pub fn least_energy(&self, inertia: f64) -> f64 {
        let substance = &self.model().substance;
        let length = 1e-9 * self.radius + 1e-12 * self.collision_mesh.bounds[1].length();
        let stiffness = substance.young / substance.density / (self.size() * self.size());
        self.mass * (inertia + 1e-4 * stiffness) * length * length
    }

    /// The square of the net force and torque on a loose solid, over its inertia.
    pub fn imbalance(&self, positions: &[DVec3], forces: &[DVec3]) -> f64 {
        if !self.is_loose {
            return 0.0;
        }
        let (positions, forces) = (&positions[self.nodes.clone()], &forces[self.nodes.clone()]);
        let centre = momentum(self.model(), positions) / self.mass;
        let torque: DVec3 =
            positions.iter().zip(forces).map(|(at, &f)| (at - centre).cross(f)).sum();
        (forces.iter().sum::<DVec3>().length_squared() + (torque / self.radius).length_squared())
            / self.mass
    }
}
