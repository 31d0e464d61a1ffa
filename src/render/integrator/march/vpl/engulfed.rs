//! Objects that a fire engulfs.
//!
//! A VPL shines to any distance, and its shadow rays pass through smoke. So the light of a hot core
//! that lands on an object within it would leak round the object, and out through the soot.

use glam::DVec3;

use super::exits::Exit;
use crate::optics::{Rgb, mean};
use crate::render::light::{Flames, Moments};

/// Light counts as trapped if the smoke behind the object that it lands on transmits less than this.
const TRAPPING: f32 = 0.5;
/// So much trapped light may land outside the ball, for each unit of other light. Shadow rays stop
/// nearly all of it.
const LEFT_OUT: f64 = 0.05;
/// In radii: the VPLs take over between the ball and this.
const FADE: f64 = 1.3;

/// The ball in which trapped light lands. Paths light the surfaces there.
pub struct Engulfed {
    centre: DVec3,
    /// In metres, and 0 if there is none.
    radius: f64,
}

impl Engulfed {
    pub fn new(flames: &Flames, exits: &[Exit]) -> Self {
        let (fire, reach) = flames.ball();
        let trapped = exits.iter().filter_map(|exit| {
            let landing = exit.landing.filter(|landing| landing.point.distance(fire) < reach)?;
            let share = 1.0 - mean(landing.behind) / TRAPPING;
            (share > 0.0).then(|| (landing.point, f64::from(mean(exit.flux) * share)))
        });
        let (mut trapped, mut moments): (Vec<_>, _) = (trapped.collect(), Moments::default());
        trapped.iter().for_each(|&(point, flux)| moments.add(point, flux));
        let centre = moments.centre();
        trapped
            .sort_by(|a, b| b.0.distance_squared(centre).total_cmp(&a.0.distance_squared(centre)));
        let total: f64 = exits.iter().map(|exit| f64::from(mean(exit.flux))).sum();
        let mut left = LEFT_OUT * (total - moments.weight);
        let farthest = trapped.iter().find(|(_, flux)| {
            left -= flux;
            left < 0.0
        });
        Self { centre, radius: farthest.map_or(0.0, |(point, _)| point.distance(centre)) }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.radius == 0.0
    }

    /// Of light that lands in the ball, a VPL has what would also pass the smoke behind the object.
    #[inline]
    pub fn vpl_flux(&self, exit: &Exit) -> Rgb {
        let within =
            exit.landing.filter(|landing| landing.point.distance(self.centre) < self.radius);
        within.map_or(exit.flux, |landing| exit.flux * landing.behind)
    }

    /// The share of a surface's firelight that VPLs may bring.
    #[inline]
    pub fn vpl_weight(&self, surface: DVec3) -> f32 {
        if self.is_empty() {
            return 1.0;
        }
        ((surface.distance(self.centre) / self.radius - 1.0) / (FADE - 1.0)).clamp(0.0, 1.0) as f32
    }

    /// A box outside which that is 1.
    pub fn bounds(&self) -> [DVec3; 2] {
        if self.is_empty() {
            return [DVec3::INFINITY, DVec3::NEG_INFINITY];
        }
        [-1.0, 1.0].map(|side| self.centre + side * FADE * self.radius)
    }
}
