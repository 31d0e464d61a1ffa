//! The unit of each column of `stats.csv`, each grid and each property of a particle.

use super::Axis;

const UNITS: [(&str, &[&str]); 16] = [
    ("s", &["time"]),
    (
        "m",
        &[
            "x",
            "y",
            "z",
            "altitude",
            "front",
            "mean_height",
            "plume_height",
            "fireball_diameter",
            "mean_path",
            "centre",
            "max_displacement",
            "displacement",
            "radius",
            "leg",
        ],
    ),
    ("m/s", &["vx", "vy", "vz", "speed", "max_speed", "rms_speed", "ground_speed", "climb"]),
    ("m³", &["volume"]),
    ("1/m", &["density", "dust"]),
    ("kg", &["mass", "smoke_mass", "fuel_mass", "burnt_mass", "fuel"]),
    ("K", &["temperature", "air_temperature", "peak_temperature", "temperature_rise"]),
    (
        "J",
        &[
            "heat",
            "released",
            "radiated",
            "kinetic_energy",
            "potential_energy",
            "elastic_energy",
            "work",
            "buoyancy_work",
        ],
    ),
    ("W", &["heat_release_rate", "heat_loss"]),
    ("N", &["lift", "weight"]),
    ("Pa", &["pressure", "von_mises", "max_von_mises"]),
    ("N·s", &["momentum", "fluid_impulse", "momentum_exchanged"]),
    ("N·m·s", &["angular_momentum"]),
    ("°", &["heading", "pitch", "roll"]),
    ("kg/m³", &["packing"]),
    ("683 cd/m³", &["emission"]),
];

/// Named after the last part of a column's name. Counts and shares have no unit.
pub fn quantity(column: &str) -> Axis {
    let last = column.rsplit('.').next().unwrap_or(column);
    let whole = ["_x", "_y", "_z"].iter().find_map(|axis| last.strip_suffix(axis)).unwrap_or(last);
    let unit = UNITS.iter().find(|(_, names)| names.contains(&whole)).map_or("", |unit| unit.0);
    let name =
        last.replace('_', " ").replace("von mises", "von Mises stress").replace("rms", "RMS");
    match name.split_at_checked(1) {
        Some((first, rest)) if name.len() > 2 => Axis::new(&(first.to_uppercase() + rest), unit),
        _ => Axis::new(&name, unit),
    }
}
