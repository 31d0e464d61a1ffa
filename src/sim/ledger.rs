//! Mass and energy budgets. Whatever the solvers lose or create shows as a conservation error.

use super::checkpoint::checkpoint;

/// An error past which the user is warned.
const TOLERANCE: f64 = 0.01;

/// Totals since the start, in kilograms and joules. Heat counts from the air's temperature, and
/// mass is that of powder, fuel, smoke and what they burn to, without the air.
#[derive(Default)]
pub struct Ledger {
    /// Heat from sources, lift charges and the initial state.
    pub heat_in: f64,
    /// The part of that which is negative, from cold sources, as a magnitude.
    pub cold_in: f64,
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

checkpoint!(Ledger: heat_in, released, radiated, heat_out, mass_in, products, mass_out; since 2: cold_in);

impl Ledger {
    /// Books heat from a source, or with a negative sign cold.
    pub fn add_heat(&mut self, joules: f64) {
        self.heat_in += joules;
        self.cold_in += (-joules).max(0.0);
    }

    /// Columns of `stats.csv`, given the mass and heat present. Each is a relative conservation
    /// error: (present + removed − added) / added. Heat and cold that were added do not cancel in
    /// the divisor.
    pub fn stats(&self, mass: f64, heat: f64) -> [(&'static str, f64); 4] {
        let relative = |error: f64, added: f64| if added == 0.0 { 0.0 } else { error / added };
        let heat_in = self.heat_in + self.released;
        let cold_in = self.cold_in.max(-self.heat_in);
        [
            ("released", self.released),
            ("radiated", self.radiated),
            (
                "mass_error",
                relative(mass + self.products + self.mass_out - self.mass_in, self.mass_in),
            ),
            (
                "energy_error",
                relative(heat + self.radiated + self.heat_out - heat_in, heat_in + 2.0 * cold_in),
            ),
        ]
    }
}

/// A warning, if a frame's `stats` show that the books do not close.
pub fn imbalance(stats: &[(String, f64)]) -> Option<String> {
    let errors = stats.iter().filter_map(|(name, error)| {
        // Not the solids' momentum: beside a faint breeze, a harmless residual is a large share.
        let quantity = match name.as_str() {
            "ledger.mass_error" => "mass",
            "ledger.energy_error" => "energy",
            _ => return None,
        };
        (error.abs() > TOLERANCE).then(|| format!("{quantity} is off by {:+.1} %", 100.0 * error))
    });
    let errors = errors.collect::<Vec<_>>().join(", and ");
    (!errors.is_empty()).then(|| {
        format!("the ledger's {errors}\n  help: stats.csv has each frame's errors. Warmth under half a kelvin is dropped from clear air, unless gas.sparse = false. Otherwise remove gas.steps_per_frame, lower gas.cfl, or leave room between objects that crush the gas")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heat_and_cold_do_not_cancel_and_only_errors_past_a_percent_are_named() {
        let mut ledger = Ledger { mass_in: 2.0, ..Ledger::default() };
        ledger.add_heat(100.0);
        ledger.add_heat(-100.0);
        let warning = |mass, heat| {
            imbalance(
                &ledger.stats(mass, heat).map(|(name, value)| (format!("ledger.{name}"), value)),
            )
        };
        assert_eq!(warning(1.99, 1.0), None);
        assert!(warning(1.9, 1.0).unwrap().starts_with("the ledger's mass is off by -5.0 %\n"));
        assert!(warning(2.0, 6.0).unwrap().starts_with("the ledger's energy is off by +3.0 %\n"));
    }
}
