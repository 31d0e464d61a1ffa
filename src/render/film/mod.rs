//! The film: the image's tiles, its pixel filter, and the passes over it.

pub mod aov;
pub mod checkpoint;
pub mod chemiluminescence;
pub mod cryptomatte;
pub mod denoise;
pub mod embers;
pub mod photon_trails;
pub mod pixel;
pub mod plate;
pub mod splats;
pub mod temperature;
pub mod visibility;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use glam::{IVec2, UVec2, Vec2, Vec3};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::frame::Image;
use crate::optics::mean;
use crate::par;
use crate::scene::render::{Filter, Render};
use checkpoint::{Checkpoint, CheckpointStore};
use pixel::Pixels;

/// Pixels along a tile's side.
pub const TILE: u32 = 16;

/// The Gaussian filter's standard deviation in pixels, and its weight beyond the three where it ends.
const GAUSSIAN: [f32; 2] = [0.5, 0.011_109];

/// The logs of a checkpoint that one film may use.
const LOGS: u32 = 2;

/// How a caller follows and steers a render.
#[derive(Clone, Copy, Default)]
pub struct Control<'a> {
    /// Hears the share done, rising to 1.
    pub progress: Option<&'a (dyn Fn(f32) + Sync)>,
    /// Sees the light so far after each pass, without layers or embers.
    pub preview: Option<&'a (dyn Fn(&Image) + Sync)>,
    /// Once set, the render ends with an error when the tiles in hand are finished.
    pub cancel: Option<&'a AtomicBool>,
    /// Holds the work of earlier attempts at this frame, and takes this one's.
    pub checkpoint: Option<&'a dyn CheckpointStore>,
}

#[derive(Clone, Copy)]
pub struct Film<'a> {
    /// With the overscan.
    pub size: UVec2,
    /// Of a pixel: see [`pixel`].
    pub channels: usize,
    filter: Filter,
    /// The first pixel that is wanted, and the one past the last.
    region: [UVec2; 2],
    control: Control<'a>,
    first_log: u32,
    /// The frame's progress when this film's passes start, and what they add.
    progress: [f32; 2],
}

impl<'a> Film<'a> {
    pub fn new(settings: &Render, groups: usize, control: Control<'a>) -> Self {
        let (size, margin) = (settings.data_size(), settings.margin());
        let region = settings.region.map_or([UVec2::ZERO, size], |[left, top, right, bottom]| {
            [margin + UVec2::new(left, top), margin + UVec2::new(right, bottom)]
        });
        Self {
            size,
            channels: pixel::GROUPS + groups,
            filter: settings.filter,
            region,
            control,
            first_log: 0,
            progress: [0.0, 1.0],
        }
    }

    /// For a second picture of the same frame, which reports nothing.
    pub fn second(self) -> Self {
        let control = Control { progress: None, preview: None, ..self.control };
        Self { control, first_log: LOGS, ..self }
    }

    /// For the passes of a deep frame, which need no light groups.
    pub fn for_deep(self) -> Self {
        Self { channels: pixel::GROUPS, first_log: 2 * LOGS, ..self }
    }

    /// For the method's own passes, which take this `share` of the progress, and for the bursts'.
    pub fn split_for_bursts(self, share: f32) -> [Self; 2] {
        let ([start, length], control) = (self.progress, Control { preview: None, ..self.control });
        let rest = [start + length * share, length * (1.0 - share)];
        [
            Self { progress: [start, length * share], ..self },
            Self { control, first_log: 3 * LOGS, progress: rest, ..self },
        ]
    }

    /// With so many pixels along each of its own.
    pub fn magnified(self, times: u32) -> Self {
        Self { size: self.size * times, region: self.region.map(|corner| corner * times), ..self }
    }

    /// With passes that take this `share` of the frame's progress.
    pub fn during(self, share: Range<f32>) -> Self {
        Self { progress: [share.start, share.end - share.start], ..self }
    }

    pub fn checkpoint(&self, log: u32) -> Checkpoint<'a> {
        Checkpoint { store: self.control.checkpoint, log: self.first_log + log }
    }

    /// Shows the tiles to whoever wants a preview.
    pub fn preview(&self, tiles: impl FnOnce() -> Vec<Vec<Vec3>>) {
        let Some(preview) = self.control.preview else { return };
        let film = Pixels::new(self.size, self.channels, tiles());
        let pixels = par::map(film.count(), |index| {
            let pixel = film.get(index);
            pixel::radiance(pixel).extend(1.0 - mean(pixel[pixel::CLEAR].into())).to_array()
        });
        let [width, height] = self.size.to_array().map(|side| side as usize);
        preview(&Image { width, height, pixels, layers: Vec::new() });
    }

    /// The values of one tile.
    pub fn tile_len(&self) -> usize {
        (TILE * TILE) as usize * self.channels
    }

    /// Its place among the tiles, row by row.
    pub fn number(&self, tile: UVec2) -> u32 {
        tile.y * self.tiles().x + tile.x
    }

    /// The tile with such a number.
    pub fn tile(&self, number: usize) -> UVec2 {
        UVec2::new(number as u32 % self.tiles().x, number as u32 / self.tiles().x)
    }

    /// Whether a tile lies within `margin` tiles of the region.
    pub fn wants(&self, tile: UVec2, margin: u32) -> bool {
        let [first, end] = self.region;
        (tile + margin).cmpge(first / TILE).all() && tile.cmple((end - 1) / TILE + margin).all()
    }

    /// A pixel's number, row by row.
    pub fn index(&self, pixel: UVec2) -> usize {
        (pixel.y * self.size.x + pixel.x) as usize
    }

    /// Whether the pixel with this number, row by row, is in the region.
    pub fn shows(&self, index: usize) -> bool {
        let pixel = UVec2::new(index as u32 % self.size.x, index as u32 / self.size.x);
        pixel.cmpge(self.region[0]).all() && pixel.cmplt(self.region[1]).all()
    }

    /// The pixels that a square has in the image.
    pub fn within(&self, corner: UVec2, side: u32) -> Vec<UVec2> {
        let pixels = (0..side * side).map(|at| corner + UVec2::new(at % side, at / side));
        pixels.filter(|pixel| pixel.cmplt(self.size).all()).collect()
    }

    /// Traces the wanted squares of four by four pixels, which keep the sixteen rays of a packet together.
    /// `trace` gets a square's pixels, and their values in `image` to update.
    fn trace_packets<T: Default + Send>(
        &self,
        image: &mut [T],
        trace: impl Fn(&[UVec2], &mut [T]) + Sync,
    ) {
        let width = self.size.x;
        let place = |pixel: &UVec2| (pixel.y % 4 * width + pixel.x) as usize;
        let strips = image.par_chunks_mut(4 * width as usize).with_max_len(1).enumerate();
        strips.for_each(|(number, strip)| {
            let corners = (0..width).step_by(4).map(|x| UVec2::new(x, 4 * number as u32));
            for corner in corners.filter(|&corner| self.wants(corner / TILE, 0)) {
                let pixels = self.within(corner, 4);
                let mut values: Vec<T> =
                    pixels.iter().map(|pixel| std::mem::take(&mut strip[place(pixel)])).collect();
                trace(&pixels, &mut values);
                pixels.iter().zip(values).for_each(|(pixel, value)| strip[place(pixel)] = value);
            }
        });
    }

    /// Tiles across and down.
    pub fn tiles(&self) -> UVec2 {
        (self.size + TILE - 1) / TILE
    }

    /// The top left pixels of the squares of this side that a tile has in the image.
    pub fn squares(&self, tile: UVec2, side: u32) -> impl Iterator<Item = UVec2> {
        let (start, end) = (tile * TILE, ((tile + 1) * TILE).min(self.size));
        (start.y..end.y).step_by(side as usize).flat_map(move |y| {
            (start.x..end.x).step_by(side as usize).map(move |x| UVec2::new(x, y))
        })
    }

    /// Spreads the unit square around a pixel as densely as the filter weighs it.
    #[inline]
    pub fn filtered(&self, pixel: UVec2, square: Vec2) -> Vec2 {
        let tent =
            |u: f32| if u < 0.5 { (2.0 * u).sqrt() - 0.5 } else { 1.5 - (2.0 - 2.0 * u).sqrt() };
        pixel.as_vec2()
            + match self.filter {
                Filter::Box => square,
                Filter::Tent => square.map(tent),
                Filter::Gaussian => {
                    let [width, tail] = GAUSSIAN;
                    let radius = (-2.0 * libm::logf(1.0 - square.x * (1.0 - tail))).sqrt();
                    let (y, x) = libm::sincosf(std::f32::consts::TAU * square.y);
                    Vec2::new(x, y) * (width * radius) + 0.5
                }
            }
    }

    /// The pixels whose filters see a point, and their shares of it.
    #[inline]
    pub fn spread(&self, point: Vec2) -> [(IVec2, f32); 4] {
        let corner = (point - 0.5).floor();
        let along = match self.filter {
            Filter::Box => (point - corner).floor(),
            Filter::Tent | Filter::Gaussian => point - 0.5 - corner,
        };
        [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(|offset| {
            (corner.as_ivec2() + offset, (1.0 - offset.as_vec2() - along).abs().element_product())
        })
    }

    /// One pass: updates each tile's state, row by row, while the progress moves through `share`.
    pub fn pass<T: Send>(
        &self,
        share: Range<f32>,
        states: &mut [T],
        work: impl Fn(UVec2, &mut T) + Sync,
    ) -> Result<()> {
        let count = states.len();
        let (done, reporting) = (AtomicUsize::new(0), Mutex::new(()));
        let is_cancelled =
            || self.control.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed));
        // Tiles differ a thousandfold in cost, so each is a job of its own.
        states.par_iter_mut().with_max_len(1).enumerate().for_each(|(index, state)| {
            if is_cancelled() {
                return;
            }
            work(self.tile(index), state);
            let _in_order = reporting.lock().unwrap_or_else(PoisonError::into_inner);
            let along = (done.fetch_add(1, Ordering::Relaxed) + 1) as f32 / count as f32;
            if let Some(progress) = self.control.progress {
                let own =
                    (share.start * (1.0 - along) + share.end * along).clamp(share.start, share.end);
                progress(self.progress[0] + self.progress[1] * own);
            }
        });
        if done.into_inner() < count {
            Err(Error::failure("the render was cancelled"))
        } else {
            Ok(())
        }
    }

    /// A pass that makes a value for each pixel of the region, row by row. `for_tile` makes what
    /// serves the pixels of one tile.
    pub fn map_pixels<T: Default + Send, F: FnMut(UVec2) -> T>(
        &self,
        share: Range<f32>,
        for_tile: impl Fn(UVec2) -> F + Sync,
    ) -> Result<Vec<T>> {
        let wanted = |tile| self.squares(tile, 1).filter(|&pixel| self.shows(self.index(pixel)));
        let mut tiles: Vec<Vec<T>> = self.states(|_| None);
        self.pass(share, &mut tiles, |tile, values| {
            if self.wants(tile, 0) {
                *values = wanted(tile).map(for_tile(tile)).collect();
            }
        })?;
        let mut all = par::map(self.size.element_product() as usize, |_| T::default());
        for (number, values) in tiles.into_iter().enumerate() {
            for (pixel, value) in wanted(self.tile(number)).zip(values) {
                all[self.index(pixel)] = value;
            }
        }
        Ok(all)
    }

    /// A state for each tile: the one that is `saved` under its number, or else the default.
    pub fn states<T: Default>(&self, mut saved: impl FnMut(u32) -> Option<T>) -> Vec<T> {
        (0..self.tiles().element_product())
            .map(|number| saved(number).unwrap_or_default())
            .collect()
    }

    /// A pass that makes each tile's result, unless this `log` of the checkpoint has it.
    pub fn resumable_pass<T: Default + DeserializeOwned + Send + Serialize>(
        &self,
        log: u32,
        share: Range<f32>,
        work: impl Fn(UVec2) -> T + Sync,
    ) -> Result<Vec<T>> {
        let checkpoint = self.checkpoint(log);
        let mut saved = checkpoint.read::<T>();
        let mut results = self.states(|number| Some(saved.remove(&number)));
        self.pass(share, &mut results, |tile, result: &mut Option<T>| {
            if result.is_none() {
                let began = Instant::now();
                checkpoint.append(self.number(tile), result.insert(work(tile)), began.elapsed());
            }
        })?;
        Ok(results.into_iter().map(Option::unwrap_or_default).collect())
    }
}
