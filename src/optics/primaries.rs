//! RGB colour spaces by their chromaticities, and chromatic adaptation between them.

use glam::{DMat3, DVec2, DVec3, dvec2};

/// From XYZ to the sharpened cone responses of the Bradford transform (Lam 1985).
pub const XYZ_TO_CONES: DMat3 = DMat3::from_cols(
    DVec3::new(0.8951, -0.7502, 0.0389),
    DVec3::new(0.2664, 1.7135, -0.0685),
    DVec3::new(-0.1614, 0.0367, 1.0296),
);

const D65: DVec2 = dvec2(0.3127, 0.329);
const ACES_WHITE: DVec2 = dvec2(0.32168, 0.33767);

/// The CIE 1931 x and y of red, green, blue and white.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Primaries(pub [DVec2; 4]);

impl Primaries {
    pub const REC_709: Self = Self([dvec2(0.64, 0.33), dvec2(0.3, 0.6), dvec2(0.15, 0.06), D65]);
    pub const REC_601_PAL: Self =
        Self([dvec2(0.64, 0.33), dvec2(0.29, 0.6), dvec2(0.15, 0.06), D65]);
    pub const REC_601_NTSC: Self =
        Self([dvec2(0.63, 0.34), dvec2(0.31, 0.595), dvec2(0.155, 0.07), D65]);
    pub const REC_2020: Self =
        Self([dvec2(0.708, 0.292), dvec2(0.17, 0.797), dvec2(0.131, 0.046), D65]);
    pub const P3_D65: Self = Self([dvec2(0.68, 0.32), dvec2(0.265, 0.69), dvec2(0.15, 0.06), D65]);
    pub const ADOBE_RGB: Self =
        Self([dvec2(0.64, 0.33), dvec2(0.21, 0.71), dvec2(0.15, 0.06), D65]);
    pub const ACES_AP0: Self =
        Self([dvec2(0.7347, 0.2653), dvec2(0.0, 1.0), dvec2(0.0001, -0.077), ACES_WHITE]);
    pub const ACES_AP1: Self =
        Self([dvec2(0.713, 0.293), dvec2(0.165, 0.83), dvec2(0.128, 0.044), ACES_WHITE]);
    /// How OpenEXR marks channels that hold X, Y and Z.
    pub const CIE_XYZ: Self = Self([DVec2::X, DVec2::Y, DVec2::ZERO, DVec2::splat(1.0 / 3.0)]);

    /// White has a luminance of 1. `None` unless the primaries make a triangle around the white.
    pub fn to_xyz(self) -> Option<DMat3> {
        let [red, green, blue, white] = self.0.map(|xy| xy.extend(1.0 - xy.x - xy.y));
        let axes = DMat3::from_cols(red, green, blue);
        if !(axes.determinant().abs() > 1e-4 && white.y > 1e-3) {
            return None;
        }
        let shares = axes.inverse() * white / white.y;
        (shares.is_finite() && shares.min_element() > 0.0)
            .then(|| axes * DMat3::from_diagonal(shares))
    }

    /// `neutral` is the chromaticity that becomes grey. Without it, the white.
    pub fn to_rec709(self, neutral: Option<DVec2>) -> Option<DMat3> {
        // The equal-energy white of XYZ only scales the axes, and is not the scene's illuminant.
        let is_xyz = (0..4).all(|at| self.0[at].abs_diff_eq(Self::CIE_XYZ.0[at], 1e-3));
        let white = neutral.unwrap_or(if is_xyz { D65 } else { self.0[3] });
        let matrix =
            xyz_to_rec709(white.extend(1.0 - white.x - white.y) / white.y) * self.to_xyz()?;
        matrix.is_finite().then_some(matrix)
    }
}

/// With Bradford's adaptation from this white, which becomes (1, 1, 1).
pub fn xyz_to_rec709(white: DVec3) -> DMat3 {
    let to_cones = XYZ_TO_CONES * Primaries::REC_709.to_xyz().expect("Rec.709 has a gamut");
    let gains = to_cones * DVec3::ONE / (XYZ_TO_CONES * white);
    to_cones.inverse() * DMat3::from_diagonal(gains) * XYZ_TO_CONES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_matrices_are_the_published_ones() {
        for (primaries, red_row) in [
            (Primaries::ACES_AP1, [1.705_05, -0.621_79, -0.083_26]),
            (Primaries::ACES_AP0, [2.521_69, -1.134_13, -0.387_56]),
            (Primaries::REC_2020, [1.660_49, -0.587_64, -0.072_85]),
            (Primaries::P3_D65, [1.224_94, -0.224_94, 0.0]),
            (Primaries::CIE_XYZ, [3.240_97, -1.537_38, -0.498_61]),
        ] {
            let row = primaries.to_rec709(None).unwrap().row(0);
            assert!(row.abs_diff_eq(red_row.into(), 1e-4), "{row} is not {red_row:?}");
        }
        assert_eq!(Primaries([DVec2::ZERO; 4]).to_rec709(None), None);
    }
}
