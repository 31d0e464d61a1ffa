//! The sRGB curve (IEC 61966-2-1), between linear light and stored levels, both from 0 to 1.

pub fn encode(linear: f32) -> f32 {
    if linear <= 0.003_130_8 {
        12.92 * linear
    } else {
        1.055 * libm::powf(linear, 1.0 / 2.4) - 0.055
    }
}

pub fn decode(level: f32) -> f32 {
    if level <= 0.040_45 { level / 12.92 } else { libm::powf((level + 0.055) / 1.055, 2.4) }
}
