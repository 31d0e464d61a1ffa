//! A pool as a frame's points and numbers.

use glam::{DVec3, Vec3};

use super::Pool;
use crate::frame::{Frame, Points};
use crate::scene::liquid::Liquid;

impl Pool {
    /// Adds each liquid, with its particles in the order of their ids.
    pub fn export(&self, frame: &mut Frame) {
        for (member, (name, liquid)) in self.plan.liquids.iter().enumerate() {
            let (count, rank) = self.solver.owners().ranks(member);
            let (mut position, mut velocity) = (vec![Vec3::ZERO; count], vec![Vec3::ZERO; count]);
            let mut pressure = vec![0.0; count];
            for particle in &self.solver.particles {
                let Some(at) = rank(particle.id) else { continue };
                (position[at], velocity[at]) = (particle.position, particle.velocity);
                pressure[at] = particle.compression() * self.plan.bulk_modulus as f32;
            }
            let columns = self.statistics(liquid, &position, &velocity, &pressure);
            frame.stats.extend(columns.map(|(key, value)| (format!("liquid.{name}.{key}"), value)));
            frame.points.push(Points {
                edges: Vec::new(),
                name: name.clone(),
                position,
                velocity,
                radius: vec![liquid.spacing as f32 / 2.0; count],
                temperature: vec![self.temperature; count],
                id: (0..count as u32).collect(),
                extra: vec![("pressure".into(), pressure)],
            });
        }
    }

    fn statistics(
        &self,
        liquid: &Liquid,
        position: &[Vec3],
        velocity: &[Vec3],
        pressure: &[f32],
    ) -> [(&'static str, f64); 9] {
        let count = position.len() as f64;
        let mass = liquid.density * liquid.spacing * liquid.spacing * liquid.spacing;
        let compressions = || pressure.iter().map(|&p| f64::from(p) / self.plan.bulk_modulus);
        let speeds_squared = || velocity.iter().map(|v| v.as_dvec3().length_squared());
        let centre = position.iter().map(|point| point.as_dvec3()).sum::<DVec3>() / count.max(1.0);
        [
            ("particles", count),
            ("mass", mass * count),
            ("mean_compression", compressions().fold(0.0, |sum, it| sum + it) / count.max(1.0)),
            ("max_compression", compressions().fold(0.0, f64::max)),
            ("front", position.iter().map(|point| point.x).reduce(f32::max).unwrap_or(0.0).into()),
            ("mean_height", centre.z),
            ("max_speed", speeds_squared().fold(0.0, f64::max).sqrt()),
            ("kinetic_energy", 0.5 * mass * speeds_squared().fold(0.0, |sum, it| sum + it)),
            ("potential_energy", mass * count * self.plan.gravity * centre.z),
        ]
    }
}
