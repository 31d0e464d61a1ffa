//! Mass and energy budgets. Whatever the solvers lose or create shows as a conservation error.

use super::checkpoint::checkpoint;
use crate::scene::fire::{Chemistry, Fire};

/// Totals since the start, in kilograms and joules. Heat counts from the air's temperature, and
/// mass is that of powder, fuel, smoke and what they burn to, without the air.
#[derive(Default)]
pub struct Ledger {
    /// Heat from sources, lift charges and the initial state.
    pub heat_in: f64,
    /// Heat released by combustion.
    pub released: f64,
    pub radiated: f64,
    /// Heat lost through open boundaries and to `gas.cooling`.
    pub heat_out: f64,
    pub mass_in: f64,
    /// Mass burnt to clear gas, which no field tracks.
    pub products: f64,
    /// Mass lost through open boundaries and to `gas.dissipation`.
    pub mass_out: f64,
}

checkpoint!(Ledger: heat_in, released, radiated, heat_out, mass_in, products, mass_out);

impl Ledger {
    pub fn book_burning(&mut self, mass: f64, fire: &Fire, chemistry: Chemistry, time: f64) {
        self.released += mass * chemistry.heat;
        self.radiated += mass * chemistry.heat * fire.radiated.unwrap_or(0.0);
        self.products += mass * (1.0 - fire.soot_yield(chemistry, time));
    }

    /// Columns of `stats.csv`, given the mass and heat present. Each error is (present + removed) /
    /// added − 1.
    pub fn stats(&self, mass: f64, heat: f64) -> [(&'static str, f64); 4] {
        let error =
            |found: f64, booked: f64| if booked == 0.0 { 0.0 } else { found / booked - 1.0 };
        [
            ("released", self.released),
            ("radiated", self.radiated),
            ("mass_error", error(mass + self.products + self.mass_out, self.mass_in)),
            (
                "energy_error",
                error(heat + self.radiated + self.heat_out, self.heat_in + self.released),
            ),
        ]
    }
}
