//! Measures an unknown VDB cache and suggests a look and an exposure, for `inspect --scene`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};

use super::{heat, names, tiles};
use crate::error::Result;
use crate::formats::vdb::{self, Archive, Summary};
use crate::frame::{Grid, Reader};
use crate::grid::{SIDE, VOXELS, voxel_offset};
use crate::optics::{BLACKBODY, COLDEST_GLOW, luminance};
use crate::pipeline::assets::foreign::as_fog;
use crate::pipeline::assets::{inputs, sequence};
use crate::scene::foreign::{FLAME_KELVIN, Preset, Up, numbered};
use crate::scene::picture::Look;

/// Limits on the other frames of the sequence that are sampled: their number, and roughly their
/// bytes.
const MORE_FILES: u64 = 4;
const MORE_BYTES: u64 = 1 << 29;
/// The optical depths across a volume that read as smoke. One outside this range is scaled to
/// `CHOSEN_DEPTH`.
const SEEN_AS_SMOKE: std::ops::Range<f64> = 2.0..200.0;
const CHOSEN_DEPTH: f64 = 8.0;
/// The same for smoke around a fire, which must be thinner so as not to hide it.
const SEEN_THROUGH: std::ops::Range<f64> = 1.0..8.0;
const FIRE_DEPTH: f64 = 3.0;
/// A flame grid that peaks within this is on a scale from 0 to 1.
const UNIT_PEAK: std::ops::Range<f32> = 0.8..1.2;
/// Target luminance of the fire's bright parts after exposure. The filmic view still keeps their
/// colour.
const FIRE_SHOWN: f64 = 8.0;
/// Largest ratio of the hottest gas's luminance to that target, in case the smoke uncovers it.
const HIDDEN_CORE: f64 = 32.0;
/// Exposure limits in stops. Beyond them the daylight or the fire leaves the range of half floats.
const STOPS: [f64; 2] = [-8.0, 10.0];
const MOST_RAYS: usize = 256;
const MOST_STEPS: f64 = 1024.0;

/// Suggested scene settings for a cache.
pub struct SuggestedLook {
    pub preset: Option<Preset>,
    pub up: Up,
    pub smoke: Medium,
    /// A flame that burns where there is no smoke is drawn as a medium of its own.
    pub clean_flame: Option<Medium>,
    pub fire: Option<Fire>,
    /// Name of a unitless temperature grid that is taken to drive buoyancy only, and not to glow.
    pub buoyancy: Option<String>,
    /// Corners of the media's bounding boxes, with Z up.
    pub corners: Vec<DVec3>,
    /// Stops by which to darken the picture.
    pub stops: f64,
    /// Dims a fire that is too bright for any exposure.
    pub emission: Option<f64>,
}

pub struct Medium {
    pub grid: String,
    /// `None` keeps the preset's value or the default.
    pub density_scale: Option<f64>,
    pub albedo: Option<f64>,
}

pub struct Fire {
    pub grid: String,
    pub peak: f32,
    /// The suggested `temperature_range`. `None` if the grid is in kelvin.
    pub range: Option<[f64; 2]>,
}

/// Statistics of the grids of one name over the sampled files.
#[derive(Default)]
struct Measures {
    /// Index of the grid in the first file that has it.
    order: usize,
    peak: f32,
    is_kelvin: bool,
    is_extinction: bool,
    /// Typical optical depth across the grid, in the file where its volume integral, `amount`, is
    /// largest.
    depth: f64,
    amount: f64,
    corners: Vec<DVec3>,
}

/// Suggests settings for the cache at `path`. `toward_camera` has Z up. `None` if every grid is
/// empty.
pub fn suggested_look(path: &Path, creator: &str, toward_camera: DVec3) -> Option<SuggestedLook> {
    let files = samples(path);
    let mut grids = BTreeMap::new();
    for file in &files {
        // Skip a damaged frame here: the render will report it.
        inputs::with_archive(file, |archive| {
            measure(archive, &mut grids);
            Ok(())
        })
        .ok();
    }
    // Only Mantaflow saves the shadows of Blender's viewport, or upres grids.
    let is_mantaflow = grids.contains_key("shadow") || grids.contains_key("density_noise");
    let preset = (creator.starts_with("Houdini").then_some(Preset::Houdini))
        .or(is_mantaflow.then_some(Preset::Blender));
    // Maya has Y up.
    let is_bifrost = grids.keys().any(|name| name.starts_with("voxel_"));
    let up = preset.map_or(if is_bifrost { Up::Y } else { Up::Z }, Preset::up);
    if is_mantaflow {
        grids.remove("heat");
    }

    let filled = || grids.iter().filter(|grid| grid.1.peak > 0.0).map(|grid| grid.0.as_str());
    let flame = names::best(filled(), &names::FLAME);
    let temperature = names::best(filled(), &names::TEMPERATURE);
    let has_word =
        |name: &&str| ["density", "smoke"].iter().any(|it| names::plain(name).contains(it));
    let is_last_resort =
        |name: &str| Some(name) == temperature || name == "shadow" || names::is_like_velocity(name);
    let smoke = (names::best(filled(), &names::SMOKE).or(filled().find(has_word)).or(flame))
        .or(filled().min_by_key(|name| (is_last_resort(name), grids[*name].order)))?;

    let unscaled = temperature.filter(|name| !grids[*name].is_kelvin);
    // These programs have a flame wherever there is fire, and a temperature in cold smoke too.
    let has_flame = names::best(grids.keys().map(String::as_str), &names::FLAME).is_some();
    let is_buoyancy = preset.is_some() || has_flame;
    let in_kelvin = temperature.filter(|it| grids[*it].is_kelvin && grids[*it].peak > COLDEST_GLOW);
    let fire = in_kelvin.or(flame).or(unscaled.filter(|_| !is_buoyancy)).map(|name| {
        let (peak, [low, high]) = (grids[name].peak, FLAME_KELVIN);
        let span = (high - low) / if UNIT_PEAK.contains(&peak) { 1.0 } else { peak.into() };
        let range = [low, low + rounded(span).clamp(1e-6, 9e4)];
        Fire { grid: name.into(), peak, range: in_kelvin.is_none().then_some(range) }
    });

    let (look, measures) = (preset.map(Preset::look).unwrap_or_default(), &grids[smoke]);
    let (seen, chosen) =
        if fire.is_some() { (SEEN_THROUGH, FIRE_DEPTH) } else { (SEEN_AS_SMOKE, CHOSEN_DEPTH) };
    let is_seen = seen.contains(&(measures.depth * look.density_scale.at(0.0)));
    let is_scaled = measures.depth > 0.0 && !measures.is_extinction && !is_seen;
    let mut suggested_look = SuggestedLook {
        preset,
        up,
        smoke: Medium {
            grid: smoke.into(),
            density_scale: is_scaled.then(|| rounded(chosen / measures.depth)),
            // Emission is proportional to absorption (Kirchhoff's law), so a fire's smoke needs a
            // low albedo.
            albedo: (fire.is_some() && preset.is_none()).then_some(0.5),
        },
        clean_flame: None,
        buoyancy: unscaled.filter(|_| fire.is_none()).map(String::from),
        fire,
        corners: measures.corners.clone(),
        stops: 0.0,
        emission: None,
    };
    if let Some(fire) = &suggested_look.fire {
        let toward = up.to_z_up().transpose() * toward_camera.normalize();
        let flame = flame.filter(|&flame| flame != smoke && grids[flame].depth > 0.0);
        let cast = |file: &PathBuf| {
            inputs::with_archive(file, |archive| {
                rays(archive, [smoke, flame.unwrap_or("")], fire, toward)
            })
        };
        let frames: Vec<Vec<Ray>> = files.iter().filter_map(|file| cast(file).ok()).collect();
        let hot = || frames.iter().flatten();
        let clear = hot().filter(|ray| ray.smoke_at_hot_spot < 0.01 * measures.peak).count();
        if let Some(flame) = flame.filter(|_| 2 * clear > hot().count() && !measures.is_extinction)
        {
            let density_scale = Some(rounded(1.0 / grids[flame].depth));
            suggested_look.clean_flame =
                Some(Medium { grid: flame.into(), density_scale, albedo: Some(0.0) });
            suggested_look.corners.extend(&grids[flame].corners);
        }
        let stops = suggested_look.exposure(fire, &look, &frames);
        suggested_look.stops = stops.clamp(STOPS[0], STOPS[1]);
        suggested_look.emission = (stops > STOPS[1]).then(|| rounded(libm::exp2(STOPS[1] - stops)));
    }
    suggested_look.corners.iter_mut().for_each(|corner| *corner = up.to_z_up() * *corner);
    Some(suggested_look)
}

/// Rounds to two significant figures.
pub fn rounded(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}

/// The file, and others spread over its sequence: a fire starts small and ends cold.
fn samples(path: &Path) -> Vec<PathBuf> {
    let mut files = vec![path.to_owned()];
    if let Some(run) = sequence::run_of(path) {
        let file = |share: f64| {
            numbered(
                &run.pattern,
                i64::from(run.first) + (share * f64::from(run.frames - 1)) as i64,
            )
        };
        let size = file(0.5).and_then(|file| file.metadata().ok()).map_or(0, |it| it.len());
        // The middle, the end, then the quarters.
        let count = (MORE_BYTES / size.max(1)).clamp(1, MORE_FILES) as usize;
        for other in [0.5, 1.0, 0.25, 0.75].into_iter().take(count).filter_map(file) {
            files.extend((!files.contains(&other)).then_some(other));
        }
    }
    files
}

fn measure(archive: &Archive, grids: &mut BTreeMap<String, Measures>) {
    // For each name, the integral of the values and the active volume.
    let mut sums: BTreeMap<&str, [f64; 2]> = BTreeMap::new();
    for (order, entry) in archive.entries.iter().enumerate() {
        let is_scalar = entry.channels() == Some(1);
        let Some(grid) = is_scalar.then(|| inputs::decode(entry, 1).ok()).flatten().map(as_fog)
        else {
            continue;
        };
        let measures =
            grids.entry(grid.name.clone()).or_insert(Measures { order, ..Measures::default() });
        let (Summary { active, bounds }, peak) = (Summary::of(&grid), heat::peak(&grid));
        measures.peak = measures.peak.max(peak);
        measures.is_kelvin |= heat::is_kelvin(&grid, peak);
        measures.is_extinction |= grid.text("unit") == Some("1/m");
        measures
            .corners
            .extend(bounds.iter().flat_map(|&it| vdb::corners(it, &grid.index_to_world)));
        let voxel = grid.index_to_world.matrix3.determinant().abs();
        let sum = sums.entry(&entry.name).or_default();
        *sum = [sum[0] + Summary::sum(&grid, 0) * voxel, sum[1] + active as f64 * voxel];
    }
    for (name, [amount, volume]) in sums {
        if let Some(measures) = grids.get_mut(name).filter(|measures| amount > measures.amount) {
            (measures.amount, measures.depth) = (amount, amount / volume * libm::cbrt(volume));
        }
    }
}

/// A camera ray through a hot voxel, sampled for metering.
struct Ray {
    /// Distance between samples, in metres.
    step: f64,
    /// Smoke density, flame density and kelvin at each sample, nearest to the camera first.
    samples: Vec<[f32; 3]>,
    smoke_at_hot_spot: f32,
}

fn rays(archive: &Archive, media: [&str; 2], fire: &Fire, toward: DVec3) -> Result<Vec<Ray>> {
    let read = |name: &str| -> Result<Grid> {
        let mut grid = inputs::decode(inputs::find(archive, name)?, 1)?;
        tiles::expand_all(&mut grid);
        Ok(grid)
    };
    let [smoke, flame] = media.map(|name| read(name).map_or(Grid::empty(1), as_fog));
    let mut kelvin = read(&fire.grid)?;
    if let Some(range) = fire.range {
        kelvin.map_values(|value| heat::ranged(value, range.map(|it| it as f32)));
    }
    // The hottest voxel of each block, if it is in the upper half of the fire's range.
    let hot = (heat::peak(&kelvin) + fire.range.map_or(COLDEST_GLOW, |it| it[0] as f32)) / 2.0;
    let blocks = kelvin.topology.coords().iter().zip(&kelvin.channels[0]).zip(&kelvin.active);
    let hot_spots = blocks.filter_map(|((coord, values), active)| {
        let voxels = (0..VOXELS).filter(|&at| active.get(at) && values[at] > hot.max(COLDEST_GLOW));
        let voxel = voxels.max_by(|&a, &b| values[a].total_cmp(&values[b]))?;
        Some(
            kelvin.index_to_world.transform_point3((coord * SIDE + voxel_offset(voxel)).as_dvec3()),
        )
    });
    let hot_spots: Vec<DVec3> = hot_spots.collect();

    let corners = [&smoke, &flame]
        .into_iter()
        .filter_map(|grid| Some(vdb::corners(Summary::of(grid).bounds?, &grid.index_to_world)));
    let depths: Vec<f64> = corners.flatten().map(|corner| corner.dot(toward)).collect();
    let [far, near] =
        [f64::min, f64::max].map(|pick| depths.iter().copied().reduce(pick).unwrap_or(0.0));
    let voxel = libm::cbrt(kelvin.index_to_world.matrix3.determinant().abs());
    let step = (voxel / 2.0).max((near - far) / MOST_STEPS);
    let mut readers = [&smoke, &flame, &kelvin].map(|grid| Reader::new(grid, DAffine3::IDENTITY));
    let mut at = |point: DVec3| readers.each_mut().map(|reader| reader.trilinear(point).x);
    let rays =
        hot_spots.iter().step_by(hot_spots.len().div_ceil(MOST_RAYS).max(1)).map(|&hot_spot| {
            let start = hot_spot + toward * (near - hot_spot.dot(toward));
            let steps = 0..((near - far) / step) as u32;
            let samples = steps.map(|number| at(start - toward * step * (f64::from(number) + 0.5)));
            Ray { step, samples: samples.collect(), smoke_at_hot_spot: at(hot_spot)[0] }
        });
    Ok(rays.collect())
}

impl SuggestedLook {
    /// The exposure in stops, from the 90th percentile of the rays' emitted light on the brightest
    /// frame.
    fn exposure(&self, fire: &Fire, look: &Look, frames: &[Vec<Ray>]) -> f64 {
        let glow = |kelvin: f32| f64::from(luminance(BLACKBODY.radiance(kelvin)));
        let media = [Some(&self.smoke), self.clean_flame.as_ref()].map(|medium| {
            medium.map_or([0.0; 2], |it| {
                let scale = it.density_scale.unwrap_or(look.density_scale.at(0.0));
                [scale, 1.0 - it.albedo.unwrap_or(look.albedo.0.y)]
            })
        });
        let escaping = |ray: &Ray| {
            let (mut light, mut transmittance) = (0.0, 1.0);
            for sample in &ray.samples {
                for (&value, [scale, emissivity]) in sample.iter().zip(media) {
                    let kept = libm::exp(-f64::from(value.max(0.0)) * scale * ray.step);
                    light += transmittance * (1.0 - kept) * emissivity * glow(sample[2]);
                    transmittance *= kept;
                }
            }
            light
        };
        let bright = frames.iter().filter_map(|rays| {
            let mut levels: Vec<f64> = rays.iter().map(escaping).collect();
            levels.sort_by(f64::total_cmp);
            levels.get(levels.len() * 9 / 10).copied()
        });
        let hottest =
            fire.range.map_or(fire.peak, |it| heat::ranged(fire.peak, it.map(|k| k as f32)));
        let shown = bright.fold(glow(hottest) / HIDDEN_CORE, f64::max);
        libm::log2(shown / FIRE_SHOWN).round()
    }
}
