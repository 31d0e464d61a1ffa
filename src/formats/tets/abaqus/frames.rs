//! Coordinate systems: `*SYSTEM`, `SYSTEM=` on `*NODE`, and the placing of an `*INSTANCE`.

use glam::{DAffine3, DMat3, DVec3};

use super::syntax::fields;
use crate::error::Result;
use crate::formats::tets::{parse, refuse};

#[derive(Clone, Copy)]
pub enum Coordinates {
    Rectangular,
    /// A radius, degrees round z, and z.
    Cylindrical,
    /// A radius, degrees round z, and degrees up from the plane of x and y.
    Spherical,
}

impl Coordinates {
    pub fn named(system: Option<&str>) -> Result<Self> {
        match system.unwrap_or("R").to_uppercase().as_str() {
            "R" | "RECTANGULAR" => Ok(Self::Rectangular),
            "C" | "CYLINDRICAL" => Ok(Self::Cylindrical),
            "S" | "SPHERICAL" => Ok(Self::Spherical),
            other => Err(refuse(format!("SYSTEM={other} is not known"), "use R, C or S")),
        }
    }

    pub fn cartesian(self, at: DVec3) -> DVec3 {
        let round = |radius: f64, z| {
            let (sine, cosine) = libm::sincos(at.y.to_radians());
            DVec3::new(radius * cosine, radius * sine, z)
        };
        match self {
            Self::Rectangular => at,
            Self::Cylindrical => round(at.x, at.z),
            Self::Spherical => {
                let (sine, cosine) = libm::sincos(at.z.to_radians());
                round(at.x * cosine, at.x * sine)
            }
        }
    }
}

/// A blank is zero, and Fortran may write an exponent with D.
pub fn real(word: Option<&str>) -> Result<f64> {
    match word.filter(|word| !word.is_empty()) {
        Some(word) => {
            word.parse().or_else(|_| parse(Some(&word.replace(['D', 'd'], "e")), "a coordinate"))
        }
        None => Ok(0.0),
    }
}

pub fn reals(line: &str) -> Result<Vec<f64>> {
    fields(line.trim_end_matches(',')).map(|word| real(Some(word))).collect()
}

fn point(numbers: &[f64], which: usize) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| numbers.get(3 * which + axis).copied().unwrap_or_default()))
}

fn direction(along: DVec3) -> Result<DVec3> {
    along.try_normalize().ok_or_else(|| refuse("these points give no axis", "move them apart"))
}

/// `numbers` are an origin, then perhaps a point on the x axis, then one in the plane of x and y.
pub fn system(numbers: &[f64]) -> Result<DAffine3> {
    let [origin, on_x, in_plane] = [0, 1, 2].map(|which| point(numbers, which));
    let (x, z) = match numbers.len() {
        0..=3 => (DVec3::X, DVec3::Z),
        // Without a third point z stays upright. All zeros only restore the global system.
        4..=6 if on_x == origin => (DVec3::X, DVec3::Z),
        4..=6 => (direction((on_x - origin).with_z(0.0))?, DVec3::Z),
        _ => (direction(on_x - origin)?, direction((on_x - origin).cross(in_plane - origin))?),
    };
    Ok(DAffine3::from_mat3_translation(DMat3::from_cols(x, z.cross(x), z), origin))
}

/// A line under `*INSTANCE`: a translation, or two points of an axis and the degrees round it.
pub fn motion(numbers: &[f64]) -> Result<DAffine3> {
    let from = point(numbers, 0);
    match *numbers {
        [_] | [_, _] | [_, _, _] => Ok(DAffine3::from_translation(from)),
        [_, _, _, _, _, _] | [_, _, _, _, _, _, 0.0] => Ok(DAffine3::IDENTITY),
        [_, _, _, _, _, _, degrees] => {
            let axis = direction(point(numbers, 1) - from)?;
            let turn = DAffine3::from_axis_angle(axis, degrees.to_radians());
            Ok(DAffine3::from_translation(from) * turn * DAffine3::from_translation(-from))
        }
        _ => Err(refuse(
            format!("an instance's position has {} numbers on a line", numbers.len()),
            "write 3 for the translation, and then 7 for the rotation",
        )),
    }
}
