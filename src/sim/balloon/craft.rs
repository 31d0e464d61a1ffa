//! A balloon's fixed properties, and the laws of its heat and lift.

use std::f64::consts::PI;

use super::atmosphere::Ambient;
use super::outline::{BALLS, Outline};
use crate::scene::balloon::{Balloon, HeatLoss};
use crate::sim::gas::STEFAN_BOLTZMANN;

/// Specific heat of air, in J/(kg·K).
pub const HEAT_CAPACITY: f64 = 1005.0;
/// Convective heat-transfer coefficient, in W/(m²·K): in still air, and for each m/s of wind
/// (McAdams 1954).
const FILM: [f64; 2] = [5.582, 3.954];
/// m²·K/W of the plain law's wall: 1 mm at 0.1745 W/(m·K).
const WALL: f64 = 0.001 / 0.1745;
/// W/(m²·K) from stirred, radiating gas to the cloth, and the cloth's emissivity. Both are
/// estimates, which give the fuel use and the cooling time of real balloons.
const INNER_FILM: f64 = 15.0;
const EMISSIVITY: f64 = 0.87;
/// The vent's discharge coefficient, and the basket's drag coefficient.
pub const DISCHARGE: f64 = 0.6;
const BASKET_DRAG: f64 = 1.1;
/// The cloth's share of the dry mass.
const CLOTH_SHARE: f64 = 0.17;

pub struct Craft {
    pub settings: Balloon,
    pub outline: Outline,
    /// The heights and radii of those that stand for the envelope in contacts.
    pub balls: [(f64, f64); BALLS],
    pub radius: f64,
    pub volume: f64,
    pub cloth_mass: f64,
    /// The rest of the dry mass.
    pub basket_mass: f64,
    /// Kilograms of fuel a second at full throttle, and the watts that they leave in the envelope.
    pub fuel_flow: f64,
    pub heating: f64,
    /// Drag coefficient times area, of the envelope and of the basket.
    pub drag_areas: [f64; 2],
}

impl Craft {
    pub fn new(settings: &Balloon) -> Self {
        let (radius, outline) = (settings.radius(), Outline::new(settings.volume()));
        Self {
            balls: outline.inscribed(),
            outline,
            radius,
            volume: settings.volume(),
            cloth_mass: CLOTH_SHARE * settings.dry_mass(),
            basket_mass: (1.0 - CLOTH_SHARE) * settings.dry_mass(),
            fuel_flow: settings.burner_power() / settings.fuel_type.chemistry().heat,
            heating: settings.burner_power() * settings.efficiency,
            drag_areas: [settings.drag * PI * radius * radius, BASKET_DRAG * settings.basket_area],
            settings: settings.clone(),
        }
    }

    /// Kilograms of everything but air.
    pub fn load(&self, fuel: f64, time: f64) -> f64 {
        self.cloth_mass + self.basket_mass + fuel + self.settings.cargo.at(time)
    }

    /// Kilograms of air in the envelope, which is open and so at the outside pressure.
    pub fn trapped(&self, air: &Ambient, kelvin: f64) -> f64 {
        air.density * self.volume * air.temperature / kelvin
    }

    /// The inertia of the envelope with the air that it moves, and of the basket, in kilograms.
    pub fn masses(&self, air: &Ambient, kelvin: f64, load: f64) -> [f64; 2] {
        let added = self.settings.added_mass * air.density * self.volume;
        [self.cloth_mass + self.trapped(air, kelvin) + added, load - self.cloth_mass]
    }

    /// The kilograms that the hot air carries.
    pub fn lift(&self, air: &Ambient, kelvin: f64) -> f64 {
        air.density * self.volume - self.trapped(air, kelvin)
    }

    /// The kelvin at which it carries these kilograms. Infinite if not even a vacuum would.
    pub fn temperature_for(&self, air: &Ambient, load: f64) -> f64 {
        air.temperature / (1.0 - load / (air.density * self.volume)).max(0.0)
    }

    /// Watts through the cloth of a sphere of its volume, in air that passes at `speed`.
    pub fn cloth_loss(&self, air: &Ambient, kelvin: f64, speed: f64) -> f64 {
        let (area, outer) = (4.0 * PI * self.radius * self.radius, FILM[0] + FILM[1] * speed);
        if self.settings.heat_loss == HeatLoss::Film {
            return area * (kelvin - air.temperature) / (1.0 / FILM[0] + 1.0 / outer + WALL);
        }
        // Newton's method for the cloth's temperature, at which it loses what it gains.
        let glow = |kelvin: f64| {
            EMISSIVITY * f64::from(STEFAN_BOLTZMANN) * (kelvin * kelvin) * (kelvin * kelvin)
        };
        let mut cloth = (kelvin + air.temperature) / 2.0;
        for _ in 0..3 {
            let lost = outer * (cloth - air.temperature) + glow(cloth) - glow(air.temperature);
            cloth += (INNER_FILM * (kelvin - cloth) - lost)
                / (INNER_FILM + outer + 4.0 * glow(cloth) / cloth);
        }
        area * INNER_FILM * (kelvin - cloth)
    }

    /// Watts through the open vent, driven by the stack of hot air under it.
    pub fn vent_loss(&self, air: &Ambient, kelvin: f64, gravity: f64) -> f64 {
        let density = self.trapped(air, kelvin) / self.volume;
        let pressure = (air.density - density).max(0.0) * gravity * 2.0 * self.radius;
        let outflow = DISCHARGE * self.settings.vent_area() * (2.0 * density * pressure).sqrt();
        outflow * HEAT_CAPACITY * (kelvin - air.temperature)
    }
}
