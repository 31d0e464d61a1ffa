//! The envelope's profile, and where the parts hang along the link from the basket's floor.

use std::f64::consts::PI;

use glam::DVec2;

/// Metres above the basket's floor: its rim, the burner's nozzles, the skirt's hem, and the envelope's mouth.
pub const RIM: f64 = 1.1;
pub const BURNER: f64 = 2.25;
pub const HEM: f64 = 3.48;
pub const MOUTH: f64 = 4.3;

/// The balls along its axis that stand for an envelope in contacts.
pub const BALLS: usize = 8;

/// The mouth's radius over the envelope's height, near enough.
const THROAT: f64 = 0.115;
/// Radians from the vertical. Only this angle at a gore's foot ends in a level crown.
const FOOT_ANGLE: f64 = 0.875;
/// Along a gore, which is 3.2 long.
const STEP: f64 = 0.008;

/// Smalley's natural shape (1963), in which the cloth has no stress around its girth.
pub struct Outline {
    /// Radius and height above the basket's floor, evenly along a gore from the mouth to the crown.
    points: Vec<DVec2>,
    /// The height of the centre of its volume.
    pub centre: f64,
}

impl Outline {
    pub fn new(volume: f64) -> Self {
        let mut points = gore();
        let height = points[points.len() - 1].y;
        points.retain(|point| point.x > THROAT * height || point.y > height / 2.0);
        let slices = || {
            points.windows(2).map(|pair| {
                let middle = (pair[0] + pair[1]) / 2.0;
                (PI * middle.x * middle.x * (pair[1].y - pair[0].y), middle.y)
            })
        };
        let unit_volume: f64 = slices().map(|slice| slice.0).sum();
        let centre = slices().map(|(volume, height)| volume * height).sum::<f64>() / unit_volume;
        let (scale, foot) = (libm::cbrt(volume / unit_volume), points[0].y);
        let placed = points
            .iter()
            .map(|point| DVec2::new(point.x * scale, MOUTH + (point.y - foot) * scale));
        Self { points: placed.collect(), centre: MOUTH + (centre - foot) * scale }
    }

    /// The heights and radii of balls that touch the envelope from within, up to the largest.
    pub fn inscribed(&self) -> [(f64, f64); BALLS] {
        const SAMPLES: u32 = 200;
        let shares = || (0..=SAMPLES).map(|at| f64::from(at) / f64::from(SAMPLES));
        let ball = |height: f64| {
            let distances = shares().map(|at| self.at(at).distance(glam::dvec2(0.0, height)));
            // One that bulges from a wide mouth must not reach the basket.
            (height, distances.fold(height - RIM, f64::min))
        };
        let balls = shares().map(|at| ball(MOUTH + at * (self.at(1.0).y - MOUTH)));
        let top = balls.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(self.centre, |ball| ball.0);
        std::array::from_fn(|at| ball(MOUTH + (top - MOUTH) * (at + 1) as f64 / BALLS as f64))
    }

    /// `along` runs from 0 at the mouth to 1 at the crown, and a little beyond each.
    pub fn at(&self, along: f64) -> DVec2 {
        let place = along * (self.points.len() - 1) as f64;
        let before = (place as usize).min(self.points.len() - 2);
        self.points[before].lerp(self.points[before + 1], place - before as f64)
    }
}

/// Follows a gore from its foot until it meets the axis. The pressure grows with height, and bends
/// the gore by that times the radius.
fn gore() -> Vec<DVec2> {
    let (mut points, mut at, mut angle) = (Vec::new(), DVec2::ZERO, FOOT_ANGLE);
    while at.x >= 0.0 {
        at += DVec2::new(libm::sin(angle), libm::cos(angle)) * STEP;
        angle -= at.x * at.y * STEP;
        points.push(at.max(DVec2::ZERO));
    }
    points
}
