//! The temperature of the smoke that each pixel shows.

use std::sync::Arc;

use glam::Vec3A;

use super::Film;
use super::visibility::Visibility;
use crate::error::Result;
use crate::frame::{Layer, Reader, TileTable};
use crate::render::contents::Contents;
use crate::render::lanes::LANES;
use crate::render::medium::Medium;
use crate::render::scene::Scene;
use crate::scene::picture::Picture;

/// A voxel below this many kelvin has no temperature of its own.
const UNSET: f32 = 1.0;
/// The air counts as smoke that hides this share of the pixel, so that a wisp too faint to see has no outline.
const AIR: f32 = 1e-3;
/// The faintest steps are not looked up. Together they hide at most this share of what the smoke does.
const NEGLIGIBLE: f32 = 0.01;

/// In kelvin: the mean of the smoke, by the share of the pixel that each part hides. It is the air's where
/// there is none.
pub fn layer(scene: &Scene, picture: &Picture, contents: &Contents, film: &Film) -> Result<Layer> {
    let air = picture.air[0] as f32;
    let thermometer = |(medium, &number): (&Medium, &usize)| {
        let volume = &contents.volumes[number];
        let grid = volume.temperature.or(volume.warmth)?;
        let reader = Reader::new(grid, volume.placement.inverse() * medium.to_world);
        Some(Thermometer {
            reader,
            tiles: Arc::new(TileTable::of(grid)),
            scale: volume.look.temperature_scale as f32,
        })
    };
    let thermometers: Vec<_> = scene.media.iter().zip(&scene.volumes).map(thermometer).collect();
    let kelvin = film.map_pixels(0.0..1.0, |_| {
        let (mut seen, mut thermometers) = (Visibility::default(), thermometers.clone());
        move |pixel| {
            seen.look(scene, film, pixel);
            let floor = AIR * seen.ends.len() as f32;
            let total = floor + seen.slabs.iter().flat_map(|slab| slab.opacity).sum::<f32>();
            let least = NEGLIGIBLE * total / (seen.slabs.len() * LANES) as f32;
            let (mut sum, mut weight) = (floor * air, floor);
            for slab in &seen.slabs {
                for (lane, &opacity) in slab.opacity.iter().enumerate().filter(|it| *it.1 > least) {
                    let own = thermometers[slab.medium].as_mut();
                    sum += opacity
                        * own.and_then(|own| own.read(slab.rest_point(lane))).unwrap_or(air);
                    weight += opacity;
                }
            }
            sum / weight
        }
    })?;
    Ok(Layer { name: "temperature".into(), channels: vec![('K', kelvin)] })
}

/// Reads a volume's temperature at points of its medium's bricks.
#[derive(Clone)]
struct Thermometer<'a> {
    reader: Reader<'a>,
    tiles: Arc<TileTable>,
    scale: f32,
}

impl Thermometer<'_> {
    /// Interpolated among the voxels that have a temperature, so that clear air does not chill an edge.
    fn read(&mut self, point: Vec3A) -> Option<f32> {
        let (first, along) = self.reader.locate(point.as_dvec3(), 0.0);
        let (mut sum, mut weight) = (0.0, 0.0);
        for corner in (0..8).map(|at| glam::ivec3(at >> 2, at >> 1 & 1, at & 1)) {
            let index = first.wrapping_add(corner);
            let value = self.reader.active(index).or_else(|| self.tiles.at(index).map(Vec3A::from));
            let kelvin = value.map(|it| it.x * self.scale);
            if let Some(kelvin) = kelvin.filter(|kelvin| (UNSET..f32::INFINITY).contains(kelvin)) {
                let share = (1.0 - corner.as_vec3a() - along).abs().element_product();
                (sum, weight) = (sum + share * kelvin, weight + share);
            }
        }
        (weight > 0.0).then(|| sum / weight)
    }
}
