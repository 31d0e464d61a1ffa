//! A pool as a frame's points and numbers.

use glam::{DVec3, Vec3};

use super::Pool;
use crate::frame::{Frame, Points};
use crate::scene::liquid::Liquid;

impl Pool {
    /// Adds each liquid, with its particles in the order of their ids.
    pub fn export(&self, frame: &mut Frame) {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        for ((name, liquid), (start, &end)) in self.plan.liquids.iter().zip(starts.zip(&self.ends))
        {
            let count = (end - start) as usize;
            let (mut position, mut velocity) = (vec![Vec3::ZERO; count], vec![Vec3::ZERO; count]);
            let mut pressure = vec![0.0; count];
            for particle in self.solver.particles.iter().filter(|p| (start..end).contains(&p.id)) {
                let at = (particle.id - start) as usize;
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
                id: (0..end - start).collect(),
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
        let centre = position.iter().map(|point| point.as_dvec3()).sum::<DVec3>() / count;
        [
            ("particles", count),
            ("mass", mass * count),
            ("mean_compression", compressions().sum::<f64>() / count),
            ("max_compression", compressions().fold(0.0, f64::max)),
            ("front", position.iter().map(|point| point.x).fold(f32::MIN, f32::max).into()),
            ("mean_height", centre.z),
            ("max_speed", speeds_squared().fold(0.0, f64::max).sqrt()),
            ("kinetic_energy", 0.5 * mass * speeds_squared().sum::<f64>()),
            ("potential_energy", mass * count * self.plan.gravity * centre.z),
        ]
    }
}
