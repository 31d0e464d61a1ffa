//! Photons as coloured points, and their paths as lines.

use glam::Vec3;
use rayon::prelude::*;

use super::Photons;
use crate::frame::{Frame, Points};
use crate::math::random::Random;
use crate::math::srgb;
use crate::render::flight::Photon;
use crate::scene::burst::Colouring;

/// As displayed, like all the colours here. Each photon is off by up to the jitter in each channel.
const YELLOW: Vec3 = Vec3::new(0.95, 0.95, 0.5);
const JITTER: f32 = 0.05;
/// The share of the way to red that is left after a bounce.
const UNREDDENED: f32 = 0.7;
/// From fresh to faded.
const AGES: [Vec3; 4] =
    [Vec3::ONE, Vec3::new(0.35, 0.9, 1.0), Vec3::new(0.2, 0.4, 1.0), Vec3::new(0.6, 0.2, 0.9)];

impl Photons {
    pub(super) fn export(&self, frame: &mut Frame) {
        let burst = &self.settings;
        let column = |value: &(dyn Fn(&Photon) -> f32 + Sync)| {
            self.flying.par_iter().map(value).collect::<Vec<f32>>()
        };
        // Fading by halves would leave nothing to see of a long flight.
        let glow = |photon: &Photon| 1.0 / (1.0 + photon.travelled / burst.fade as f32);
        let colours: Vec<Vec3> = self
            .flying
            .par_iter()
            .map(|photon| self.colour(photon, glow(photon)) * 255.0)
            .collect();
        let channel = |axis: usize| colours.iter().map(|colour| colour[axis]).collect();
        let (speed, radius) = (burst.speed as f32, burst.radius() as f32);
        frame.points.push(Points {
            name: self.name.clone(),
            position: self.flying.par_iter().map(|photon| photon.position.as_vec3()).collect(),
            velocity: self
                .flying
                .par_iter()
                .map(|photon| photon.direction * (photon.relative_speed * speed))
                .collect(),
            radius: column(&|photon| radius * glow(photon).sqrt()),
            temperature: vec![0.0; self.flying.len()],
            id: self.flying.iter().map(|photon| photon.id).collect(),
            extra: vec![
                ("bounces".into(), column(&|photon| photon.bounces as f32)),
                ("glow".into(), column(&glow)),
                ("leg".into(), column(&|photon| photon.leg)),
                ("red".into(), channel(0)),
                ("green".into(), channel(1)),
                ("blue".into(), channel(2)),
            ],
            edges: Vec::new(),
        });
        if burst.paths.0 > 0 {
            frame.points.push(self.lines());
        }

        let flying = self.flying.len() as f64;
        let bounces: u64 = self.flying.iter().map(|photon| u64::from(photon.bounces)).sum();
        let stats = [
            ("photons", flying),
            ("absorbed", f64::from(self.launched) - flying),
            ("mean_bounces", bounces as f64 / flying.max(1.0)),
            ("mean_path", self.last_frame.metres / self.last_frame.bounces.max(1) as f64),
        ];
        frame.stats.extend(
            stats.map(|(quantity, value)| (format!("burst.{}.{quantity}", self.name), value)),
        );
    }

    fn colour(&self, photon: &Photon, glow: f32) -> Vec3 {
        match self.settings.colouring {
            Colouring::Bounces => {
                let mut random = Random::keyed(&[self.key, photon.id.into(), 0]);
                let jitter = Vec3::from([(); 3].map(|()| 2.0 * random.unit() - 1.0)) * JITTER;
                let left = (0..photon.bounces.min(32)).fold(1.0, |left, _| left * UNREDDENED);
                Vec3::X.lerp(YELLOW + jitter, left)
            }
            Colouring::Physical => (photon.tint / photon.tint.max_element()).map(srgb::encode),
            Colouring::Age => {
                let along = (1.0 - glow) * (AGES.len() - 1) as f32;
                let before = (along as usize).min(AGES.len() - 2);
                AGES[before].lerp(AGES[before + 1], along - before as f32)
            }
        }
    }

    /// Each path's corners, and where its photon is now.
    fn lines(&self) -> Points {
        let mut lines = Points { name: format!("{}.paths", self.name), ..Points::default() };
        let (mut bounces, mut flying) = (Vec::new(), self.flying.iter().peekable());
        for (id, corners) in (0..).zip(&self.paths) {
            let head =
                flying.next_if(|photon| photon.id == id).map(|photon| photon.position.as_vec3());
            for (turn, &corner) in corners.iter().chain(&head).enumerate() {
                let vertex = lines.position.len() as u32;
                lines.edges.extend((turn > 0).then(|| [vertex - 1, vertex]));
                lines.position.push(corner);
                lines.id.push(id);
                bounces.push(turn.min(corners.len() - 1) as f32);
            }
        }
        let count = lines.position.len();
        Points {
            velocity: vec![Vec3::ZERO; count],
            radius: vec![self.settings.radius() as f32; count],
            temperature: vec![0.0; count],
            extra: vec![("bounces".into(), bounces)],
            ..lines
        }
    }
}
