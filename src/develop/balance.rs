//! White balance.

use glam::{DMat3, DVec3, Mat3A};

use crate::optics::{XYZ_TO_CONES, XYZ_TO_RGB, planck_xyz};

/// Turns the colour of a blackbody at this temperature into a grey of the same luminance.
pub fn adapted_to(kelvin: f64) -> Mat3A {
    let (light, to_cones) = (planck_xyz(kelvin), XYZ_TO_CONES * XYZ_TO_RGB.inverse());
    let gains = to_cones * DVec3::ONE / (XYZ_TO_CONES * light / light.y);
    (to_cones.inverse() * DMat3::from_diagonal(gains) * to_cones).as_mat3().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::optics::{BLACKBODY, luminance};

    #[test]
    fn the_chosen_temperature_turns_grey() {
        for kelvin in [2000.0, 3200.0, 10_000.0] {
            let light = BLACKBODY.radiance(kelvin as f32);
            let shown = adapted_to(kelvin) * light / luminance(light);
            assert!((shown - 1.0).abs().max_element() < 0.01, "{shown} at {kelvin} K");
        }
    }
}
