//! A balloon as contacts see it: two masses on a link, inside chains of balls.

use glam::DVec3;

use super::atmosphere::Atmosphere;
use super::craft::Craft;
use super::flight::State;
use super::outline::{BALLS, BURNER, MOUTH, RIM};
use super::rig::BASKET;

/// The rigid balls that are not in the envelope.
pub const RIG: usize = 5;
/// The cloth gives way down to this share of their radius, where the load tapes hold.
const CORE: f64 = 0.6;
/// The radius of the balls round the burner's frame and round the flying wires, in metres.
const FRAME: f64 = 0.6;
const WIRES: f64 = 0.9;

#[derive(Clone, Copy)]
pub struct Ball {
    pub centre: DVec3,
    pub radius: f64,
    /// Where it pushes on the link: 0 at the basket, and 1 at the envelope's centre.
    pub along: f64,
}

#[derive(Clone, Copy)]
pub struct Hull<'a> {
    pub craft: &'a Craft,
    pub state: State,
    /// Of the envelope with its air, and of the basket.
    pub masses: [f64; 2],
    /// Of the hot air, in kg/m³.
    pub density: f64,
    /// How fast the envelope's overpressure grows with height, in Pa/m.
    pub gradient: f64,
}

impl<'a> Hull<'a> {
    pub fn new(craft: &'a Craft, atmosphere: &Atmosphere, state: State, time: f64) -> Self {
        let air = atmosphere.at(state.position.z);
        let density = craft.trapped(&air, state.temperature) / craft.volume;
        let gradient = (air.density - density).max(0.0) * atmosphere.settings.gravity;
        let masses = craft.masses(&air, state.temperature, craft.load(state.fuel, time));
        Self { craft, state, masses, density, gradient }
    }

    fn on_axis(&self, (height, radius): (f64, f64)) -> Ball {
        let centre = self.state.position + self.state.axis * height;
        Ball { centre, radius, along: height / self.craft.outline.centre }
    }

    /// A ball round all of it.
    pub fn bound(&self) -> Ball {
        let top = self.craft.outline.at(1.0).y;
        self.on_axis((top / 2.0, (top / 2.0 + 2.0).max(1.6 * self.craft.radius)))
    }

    /// The envelope, which gives way.
    pub fn cloth(&self) -> [Ball; BALLS] {
        self.craft.balls.map(|ball| self.on_axis(ball))
    }

    /// What does not: the basket's two ends, which come first, the burner, the wires, the skirt and
    /// the core.
    pub fn rigid(&self) -> [Ball; RIG + BALLS] {
        let (sine, cosine) = libm::sincos(self.state.heading);
        let middle = self.state.position + DVec3::Z * BASKET.y;
        let end = |side: f64| {
            let centre = middle + DVec3::new(cosine, sine, 0.0) * side * (BASKET.x - BASKET.y);
            Ball { centre, radius: BASKET.y, along: 0.0 }
        };
        std::array::from_fn(|index| match index {
            0 => end(-1.0),
            1 => end(1.0),
            2 => Ball { centre: middle.with_z(self.state.position.z + BURNER - FRAME), ..end(0.0) },
            3 => self.on_axis((BURNER.midpoint(MOUTH), WIRES)),
            4 => self.on_axis((MOUTH, self.craft.outline.at(0.0).x.min(MOUTH - RIM))),
            _ => {
                let (height, radius) = self.craft.balls[index - RIG];
                self.on_axis((height, CORE * radius))
            }
        })
    }

    /// Above the air outside, in pascals. The mouth is open, so there it is 0.
    pub fn overpressure(&self, point: DVec3) -> f64 {
        self.gradient * (point.z - self.state.position.z - self.state.axis.z * MOUTH).max(0.0)
    }

    pub fn velocity(&self, along: f64) -> DVec3 {
        self.state.velocity.lerp(self.state.envelope_velocity, along)
    }

    /// The velocities that the envelope and the basket gain from an impulse on the link.
    fn response(&self, along: f64, impulse: DVec3) -> [DVec3; 2] {
        let ([envelope, basket], axial) = (self.masses, impulse.project_onto(self.state.axis));
        let (shared, across) = (axial / (envelope + basket), impulse - axial);
        [shared + across * (along / envelope), shared + across * ((1.0 - along) / basket)]
    }

    /// One over the mass that a push along a unit vector meets.
    pub fn mobility(&self, along: f64, way: DVec3) -> f64 {
        let [envelope, basket] = self.response(along, way);
        basket.lerp(envelope, along).dot(way)
    }

    pub fn push(&mut self, along: f64, impulse: DVec3) {
        let [envelope, basket] = self.response(along, impulse);
        self.state.envelope_velocity += envelope;
        self.state.velocity += basket;
    }

    /// Moves it as an impulse would in a second.
    pub fn shift(&mut self, along: f64, impulse: DVec3) {
        let ([envelope, basket], state) = (self.response(along, impulse), &mut self.state);
        state.position += basket;
        state.axis =
            (state.axis + (envelope - basket) / self.craft.outline.centre).normalize_or(state.axis);
    }
}
