//! The standard attributes that describe a frame's clock and camera.

use exr::prelude::{AttributeValue, LayerAttributes, Vec2};
use glam::{DAffine3, DMat4, DVec2, DVec3, DVec4};

/// In metres. A perspective camera's NDC depth is 0 here, and 1 at infinity.
const NEAR: f64 = 0.01;

/// How a frame was filmed.
pub struct Filming {
    /// The numerator and the denominator, each within `i32`.
    pub frame_rate: [u32; 2],
    /// From the camera to the world, in mid-exposure. It looks along -z, with y up.
    pub pose: DAffine3,
    pub lens: Lens,
    /// In seconds of the scene.
    pub shutter: f64,
}

pub enum Lens {
    /// The width of the view, in metres.
    Orthographic(f64),
    /// The first two are in millimetres, and the focus in metres.
    Perspective { focal_length: f64, sensor: f64, focus: f64, f_stop: Option<f64> },
}

impl Filming {
    /// `aspect` is the image's width over its height.
    pub(super) fn describe(&self, aspect: f64, attributes: &mut LayerAttributes) {
        // OpenEXR's camera space is left-handed and looks along +z. Its NDC run from (0, 0) at the
        // top left to (1, 1).
        let to_camera = DMat4::from(DAffine3::from_scale(DVec3::new(1.0, 1.0, -1.0)))
            * DMat4::from(self.pose.inverse());
        let (width, ahead, origin) = match self.lens {
            Lens::Orthographic(width) => (width, DVec4::Z, DVec4::new(0.5, 0.5, 0.0, 1.0)),
            Lens::Perspective { focal_length, sensor, .. } => {
                (sensor / focal_length, DVec4::new(0.5, 0.5, 1.0, 1.0), DVec4::Z * -NEAR)
            }
        };
        let projection =
            DMat4::from_cols(DVec4::X / width, DVec4::NEG_Y * aspect / width, ahead, origin);
        // OpenEXR multiplies row vectors, so its rows are our columns. Adding 0 clears a zero's sign.
        let rows = |matrix: DMat4| Some(matrix.to_cols_array().map(|number| number as f32 + 0.0));
        attributes.world_to_camera = rows(to_camera);
        attributes.world_to_normalized_device = rows(projection * to_camera);
        attributes.frames_per_second = Some((self.frame_rate[0] as i32, self.frame_rate[1]));
        attributes.exposure = (self.shutter > 0.0).then_some(self.shutter as f32);
        if let Lens::Perspective { focal_length, sensor, focus, f_stop } = self.lens {
            attributes.aperture = f_stop.map(|stop| stop as f32);
            attributes.focus = f_stop.map(|_| focus as f32);
            let film = DVec2::new(sensor, sensor / aspect).as_vec2();
            let others = [
                ("nominalFocalLength", AttributeValue::F32(focal_length as f32)),
                ("effectiveFocalLength", AttributeValue::F32(focal_length as f32)),
                ("sensorOverallDimensions", AttributeValue::FloatVec2(Vec2(film.x, film.y))),
            ];
            attributes.other.extend(others.map(|(name, value)| (name.into(), value)));
        }
    }
}

/// Puts the attributes of a single-part file in the order of their names, which moves nothing else.
/// The crate writes those that it does not know in hash-map order.
pub(super) fn sort(file: &mut [u8]) {
    const HEADER: usize = 8;
    let (mut attributes, mut end) = (Vec::new(), HEADER);
    while file[end] != 0 {
        // A name and a type, each ending in a zero, then the value's size.
        let texts = file[end..].split_inclusive(|&byte| byte == 0).take(2);
        let size_at = end + texts.map(<[u8]>::len).sum::<usize>();
        let size = u32::from_le_bytes(std::array::from_fn(|at| file[size_at + at]));
        let start = std::mem::replace(&mut end, size_at + 4 + size as usize);
        attributes.push(&file[start..end]);
    }
    attributes.sort_unstable();
    let sorted = attributes.concat();
    file[HEADER..end].copy_from_slice(&sorted);
}
