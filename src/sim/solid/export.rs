//! Solids as surfaces, and as columns of `stats.csv`.

use glam::{DMat3, DVec3};

use super::Solids;
use super::model::{Model, von_mises};
use super::rigid::Inertia;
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

    /// Its skin, or else its boundary. The vertices are the same ones in every frame.
    pub fn surface(&self, fields: &Fields) -> Surface {
        let Fields { positions, velocities, stress } = *fields;
        let moved = positions.iter().zip(&self.tets.nodes).map(|(now, rest)| now.distance(*rest));
        let scalars: [(&str, Vec<f64>); 2] = [
            ("von_mises", stress.iter().map(von_mises).collect()),
            ("displacement", moved.collect()),
        ];
        let name = self.name.clone();
        if let Some(skin) = &self.skin {
            let column = |(name, values): (&str, Vec<f64>)| {
                (name.into(), skin.blend(&self.tets, &values).map(|value| value as f32).collect())
            };
            let velocity = skin.follow(&self.tets, velocities).map(DVec3::as_vec3).collect();
            return Surface {
                name,
                mesh: skin.deform(self, positions),
                velocity,
                extra: scalars.map(column).into(),
            };
        }
        let mut triangles: Vec<[u32; 3]> = self.surface_triangles().map(|face| face.0).collect();
        let mut nodes = triangles.as_flattened().to_vec();
        nodes.sort_unstable();
        nodes.dedup();
        for corner in triangles.as_flattened_mut() {
            *corner = nodes.partition_point(|node| node < corner) as u32;
        }
        let vectors =
            |field: &[DVec3]| nodes.iter().map(|&node| field[node as usize].as_vec3()).collect();
        let column = |(name, values): (&str, Vec<f64>)| {
            (name.into(), nodes.iter().map(|&node| values[node as usize] as f32).collect())
        };
        let mesh = Mesh { positions: vectors(positions), triangles, ..Mesh::default() };
        Surface { name, mesh, velocity: vectors(velocities), extra: scalars.map(column).into() }
    }
}

impl Solids {
    pub fn export(&self, frame: &mut Frame) {
        let [mut given, mut peak, mut missing] = [0.0; 3];
        for part in &self.parts {
            let (model, flesh) = (part.model(), &part.flesh);
            let positions = &self.state.positions[part.nodes.clone()];
            let velocities = &self.state.velocities[part.nodes.clone()];
            let stress = &flesh.stress(positions);
            frame.surfaces.push(model.surface(&Fields { positions, velocities, stress }));

            let inertia = Inertia::new(model, positions);
            let [momentum, angular] = inertia.momenta(model, velocities);
            let moved =
                positions.iter().zip(&model.tets.nodes).map(|(now, rest)| now.distance(*rest));
            given += part.books.given.length();
            peak += part.books.peak;
            missing += part.books.given.distance(momentum - part.books.others);
            let scalars = [
                (
                    "kinetic_energy",
                    dot(&model.pattern.scale(&model.mass, velocities), velocities) / 2.0,
                ),
                ("elastic_energy", part.strain_energy),
                ("potential_energy", -part.mass * self.gravity.dot(inertia.centre)),
                ("volume", flesh.volume()),
                ("max_displacement", moved.fold(0.0, f64::max)),
                ("max_von_mises", stress.iter().map(von_mises).fold(0.0, f64::max)),
                ("max_plastic_strain", flesh.peak_plastic_strain()),
                ("inverted_elements", flesh.inverted() as f64),
            ];
            let mut add = |name: &str, value| {
                frame.stats.push((format!("solid.{}.{name}", model.name), value))
            };
            scalars.into_iter().for_each(|(name, value)| add(name, value));
            for (name, vector) in [
                ("centre", inertia.centre),
                ("momentum", momentum),
                ("angular_momentum", angular),
                ("fluid_impulse", part.books.given),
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
