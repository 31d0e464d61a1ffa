//! Solids as surfaces, and as columns of `stats.csv`.

use glam::{DMat3, DVec3};

use super::Solids;
use super::model::{Model, von_mises};
use super::rigid::Inertia;
use super::skin::Skin;
use super::sparse::dot;
use crate::frame::{Frame, Surface};
use crate::geom::Mesh;

/// Values at a solid's nodes.
pub struct Fields<'a> {
    pub positions: &'a [DVec3],
    pub velocities: &'a [DVec3],
    pub stress: &'a [DMat3],
}

impl Model {
    /// The faces of the boundary, each with its element. A quadratic face gives four.
    pub(super) fn surface_triangles(&self) -> impl Iterator<Item = ([u32; 3], u32)> {
        self.boundary.iter().flat_map(|&facet| {
            let triangles = match self.tets.facet_nodes(facet).collect::<Vec<_>>()[..] {
                [a, b, c, ab, bc, ca] => vec![[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]],
                ref corners => corners.as_chunks().0.to_vec(),
            };
            triangles.into_iter().map(move |triangle| (triangle, facet.element))
        })
    }

    pub fn visible_triangles(&self) -> usize {
        self.skin.as_ref().map_or_else(|| self.surface_triangles().count(), Skin::triangles)
    }

    /// The nodes of the boundary, rising.
    fn surface_nodes(&self) -> Vec<u32> {
        let nodes = self.boundary.iter().flat_map(|&facet| self.tets.facet_nodes(facet));
        let mut nodes: Vec<u32> = nodes.collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Its skin, or else its boundary. The vertices are the same ones in every frame.
    fn mesh(&self, positions: &[DVec3]) -> Mesh {
        if let Some(skin) = &self.skin {
            return skin.deform(self, positions);
        }
        let (nodes, pose) = (self.surface_nodes(), self.settings.pose());
        let vertex = |node: u32| nodes.partition_point(|&other| other < node) as u32;
        let rest = |&node: &u32| pose.local_point(self.tets.nodes[node as usize]).as_vec3();
        Mesh {
            positions: nodes.iter().map(|&node| positions[node as usize].as_vec3()).collect(),
            triangles: self.surface_triangles().map(|face| face.0.map(vertex)).collect(),
            rest: nodes.iter().map(rest).collect(),
            ..Mesh::default()
        }
    }

    /// [`Self::mesh`], with the fields at its vertices.
    pub fn surface(&self, fields: &Fields) -> Surface {
        let (&Fields { positions, velocities, stress }, nodes) = (fields, self.surface_nodes());
        let moved = positions.iter().zip(&self.tets.nodes).map(|(now, rest)| now.distance(*rest));
        let column = |name: &str, values: Vec<f64>| {
            let values = match &self.skin {
                Some(skin) => skin.blend(&self.tets, &values).map(|value| value as f32).collect(),
                None => nodes.iter().map(|&node| values[node as usize] as f32).collect(),
            };
            (name.into(), values)
        };
        Surface {
            name: self.name.clone(),
            mesh: self.mesh(positions),
            velocity: match &self.skin {
                Some(skin) => {
                    skin.interpolate(&self.tets, velocities).map(DVec3::as_vec3).collect()
                }
                None => nodes.iter().map(|&node| velocities[node as usize].as_vec3()).collect(),
            },
            extra: vec![
                column("von_mises", stress.iter().map(von_mises).collect()),
                column("displacement", moved.collect()),
            ],
        }
    }
}

impl Solids {
    pub fn export(&self, frame: &mut Frame) {
        let [mut given, mut peak, mut missing] = [0.0; 3];
        for part in &self.parts {
            let (model, assembly) = (part.model(), &part.assembly);
            let positions = &self.state.positions[part.nodes.clone()];
            let velocities = &self.state.velocities[part.nodes.clone()];
            let stress = &assembly.stress(positions);
            frame.surfaces.push(model.surface(&Fields { positions, velocities, stress }));

            let inertia = Inertia::new(model, positions);
            let [momentum, angular] = inertia.momenta(model, velocities);
            let moved =
                positions.iter().zip(&model.tets.nodes).map(|(now, rest)| now.distance(*rest));
            given += part.ledger.given.length();
            peak += part.ledger.peak;
            missing += part.ledger.given.distance(momentum - part.ledger.others);
            let scalars = [
                (
                    "kinetic_energy",
                    dot(&model.pattern.scale(&model.mass, velocities), velocities) / 2.0,
                ),
                ("elastic_energy", part.strain_energy),
                ("potential_energy", -part.mass * self.gravity.dot(inertia.centre)),
                ("volume", assembly.volume()),
                ("max_displacement", moved.fold(0.0, f64::max)),
                ("max_von_mises", stress.iter().map(von_mises).fold(0.0, f64::max)),
                ("max_plastic_strain", assembly.peak_plastic_strain()),
                ("inverted_elements", assembly.inverted() as f64),
            ];
            let mut add = |name: &str, value| {
                frame.stats.push((format!("solid.{}.{name}", model.name), value))
            };
            scalars.into_iter().for_each(|(name, value)| add(name, value));
            for (name, vector) in [
                ("centre", inertia.centre),
                ("momentum", momentum),
                ("angular_momentum", angular),
                ("fluid_impulse", part.ledger.given),
            ] {
                (0..3).for_each(|axis| {
                    add(&format!("{name}_{}", ["x", "y", "z"][axis]), vector[axis])
                });
            }
        }
        if !self.is_empty() {
            let error = if peak > 0.0 { missing / peak } else { 0.0 };
            frame.stats.push(("ledger.momentum_exchanged".into(), given));
            frame.stats.push(("ledger.momentum_error".into(), error));
            let work = &self.work;
            let counts = [
                ("steps", work.steps),
                ("rough_steps", work.rough),
                ("newton_iterations", work.newton),
                ("linear_iterations", work.linear),
            ];
            frame
                .stats
                .extend(counts.map(|(name, count)| (format!("solids.{name}"), count as f64)));
        }
    }
}
