//! `[retime]`: playing a finished cache slower or faster.
//!
//! `[time]` stays the cache's clock. The film has its own, which starts with it.

use std::ops::RangeInclusive;

use glam::DVec3;
use schemars::JsonSchema;
use serde::Deserialize;

use super::body::Body;
use super::time::{MOST_FRAMES, Time};
use super::value::{Whole, non_negative, positive};
use super::{Document, Scene};
use crate::error::Result;
use crate::math::track::Track;

/// A moment this near to a frame of the cache, in frames, is that frame.
const WHOLE: f64 = 1e-6;
/// An object is seen to part from the simulation once it is off by this share of its size.
const PARTING: f64 = 0.02;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retime {
    /// The playback speed: 0.5 is half speed, and 0 freezes. The times of its keyframes are on the
    /// film's clock. Unit: factor.
    #[serde(deserialize_with = "non_negative")]
    pub speed: Track<f64>,
    /// The frame rate of the retimed film. Unit: frames/s. Default: `time.fps`.
    #[serde(deserialize_with = "positive")]
    fps: Option<f64>,
    /// The length of the retimed film. Unit: count. Default: as many as play the whole cache.
    frames: Option<Whole<1, MOST_FRAMES>>,
}

impl Default for Retime {
    fn default() -> Self {
        Self { speed: 1.0.into(), fps: None, frames: None }
    }
}

/// Where in the cache a frame of the film lies.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// `None` on a whole frame, and ahead of the cache's first.
    pub before: Option<u32>,
    pub after: u32,
    /// The share of the way to `after` from the frame before it: 1 on a whole frame.
    pub along: f64,
    /// On the cache's clock, in seconds.
    pub time: f64,
    pub speed: f64,
}

impl Moment {
    pub fn frames(&self) -> RangeInclusive<u32> {
        self.before.unwrap_or(self.after)..=self.after
    }

    pub fn is_whole(&self) -> bool {
        self.along == 1.0
    }
}

impl Retime {
    /// The clock of the film, given that of the cache.
    pub(super) fn film(&self, cache: &Time, document: &Document) -> Result<Time> {
        let (fps, first) = (self.fps.unwrap_or(cache.fps), *cache.frames().start());
        let (endless, cached) = (cache.retimed(fps, MOST_FRAMES), cache.frames().count() as f64);
        let (mut fitting, mut too_many) = (0, MOST_FRAMES + 1);
        while too_many - fitting > 1 {
            let count = fitting.midpoint(too_many);
            match self.played(&endless, first + count - 1) <= cached {
                true => fitting = count,
                false => too_many = count,
            }
        }
        let frames = match self.frames {
            Some(frames) => frames.0,
            None if fitting < MOST_FRAMES => fitting.max(1),
            None => self.frames_of_a_freeze(&endless).ok_or_else(|| {
                let problem = format!("the cache would take over {MOST_FRAMES} frames to play");
                document.error(&["retime", "speed"], &problem, "raise it, or set retime.frames")
            })?,
        };
        if frames > fitting {
            let needed = self.played(&endless, first + frames - 1).ceil();
            let (key, shorten) = match self.frames {
                Some(_) if fitting > 0 => ("frames", format!("set retime.frames = {fitting}, ")),
                _ => ("speed", String::new()),
            };
            return Err(document.error(
                &["retime", key],
                &format!(
                    "frame {} of the film is past the end of the cache, which has {cached} frames",
                    first + fitting
                ),
                &format!(
                    "{shorten}lower retime.speed, or set time.frames = {needed}, which keeps the frames that are simulated"
                ),
            ));
        }
        let film = cache.retimed(fps, frames);
        film.validate(document).map(|()| film)
    }

    /// A film that ends frozen lasts as long as its cache, or to its last keyframe.
    fn frames_of_a_freeze(&self, film: &Time) -> Option<u32> {
        let cache = film.of_cache();
        let keys = self.speed.times_within(film.start, f64::INFINITY);
        let end = keys.fold(cache.of_frame(*cache.frames().end()), f64::max);
        let frames = ((end - film.start) * film.fps / film.speed - WHOLE).ceil().max(1.0);
        (self.speed.at(end) == 0.0 && frames <= MOST_FRAMES.into()).then_some(frames as u32)
    }

    /// How many frames of the cache have been played on a frame of the film.
    fn played(&self, film: &Time, frame: u32) -> f64 {
        let seconds = self.speed.integral(film.start, film.of_frame(frame));
        let frames = seconds * film.of_cache().fps / film.speed;
        if (frames - frames.round()).abs() < WHOLE { frames.round() } else { frames }
    }

    pub fn moment(&self, film: &Time, frame: u32) -> Moment {
        let (played, first) = (self.played(film, frame), *film.frames().start());
        let count = played.ceil().max(1.0);
        let (after, along) = (first + count as u32 - 1, played - (count - 1.0));
        Moment {
            before: (after > first && along < 1.0).then(|| after - 1),
            after,
            along,
            time: film.start + played * film.speed / film.of_cache().fps,
            speed: self.speed.at(film.of_frame(frame)),
        }
    }
}

impl Scene {
    /// Checks `time.preroll` and `[retime]` against the rest.
    pub(super) fn retimed(self) -> Result<Self> {
        if self.time.preroll > 0.0 && self.simulation.is_none() {
            let text = "this is ignored: nothing is simulated\n  help: to start later in an imported sequence, use its frame_offset";
            self.document.warn(&["time", "preroll"], text);
        }
        if let Some(retime) = &self.retime {
            self.check_retime(retime)?;
        }
        Ok(self)
    }

    fn check_retime(&self, retime: &Retime) -> Result<()> {
        let (film, document) = (&self.time, &self.document);
        let Some(picture) = self.picture.as_ref().or(self.unfilmed.as_ref()) else { return Ok(()) };
        let moments = || film.frames().map(|frame| (frame, retime.moment(film, frame)));
        let volumes = picture.volumes.values().map(|volume| &volume.import);
        let mut imports = volumes.chain(picture.points.values().map(|cloud| &cloud.import));
        if self.simulation.is_none() && imports.all(|import| import.is_still()) {
            let text = "there is no cache to retime, so this only sets the film's frames\n  help: to change the pace of keyframes, use time.speed";
            document.warn(&["retime"], text);
        }
        let has_gas = picture.gas.is_some();
        if has_gas && !self.export.keeps("vel") && moments().any(|at| !at.1.is_whole()) {
            return Err(document.error(
                &["retime", "speed"],
                "the gas is carried between frames along its velocity, and export.grids leaves that out of the cache",
                "add \"vel\" to export.grids, which simulates again, or keep to whole frames, as at speed = 2",
            ));
        }
        for object in picture.objects.iter().filter(|object| self.is_simulated_with(&object.name)) {
            let has_parted = |(frame, moment): &(u32, Moment)| {
                parts(&object.body, [film.of_frame(*frame), moment.time])
            };
            if let Some((frame, _)) = moments().find(has_parted) {
                document.warn(&["object", &object.name], &format!(
                    "it moves on the film's clock and the simulation is retimed, so from frame {frame} the two part\n  help: to slow both, use time.speed in place of [retime], which simulates again"
                ));
            }
        }
        Ok(())
    }

    /// Whether an object collides with something that is simulated, or carries a source.
    fn is_simulated_with(&self, object: &str) -> bool {
        let Some(simulation) = &self.simulation else { return false };
        let key =
            |table: &str, name: &str, key| self.document.values.get(table)?.get(name)?.get(key);
        let is_struck = simulation.gas.is_some()
            || !simulation.liquids.is_empty()
            || !simulation.solids.is_empty();
        let collides = key("object", object, "collides").and_then(toml::Value::as_bool);
        let mut sources = simulation.gas.iter().flat_map(|gas| gas.sources.keys());
        simulation.bursts.is_some()
            || (is_struck && collides != Some(false))
            || sources.any(|source| {
                let parent = key("source", source, "parent").and_then(toml::Value::as_str);
                parent.is_some_and(|name| name.strip_prefix("object.").unwrap_or(name) == object)
            })
    }
}

/// Whether a body is seen to differ between two times. One that deforms counts if it may.
fn parts(body: &Body, times: [f64; 2]) -> bool {
    let interval = [times[0].min(times[1]), times[0].max(times[1])];
    let is_apart = interval[1] - interval[0] > WHOLE * interval[1].abs().max(1.0);
    let ([low, high], [a, b]) = (body.shape.extent(), times.map(|time| body.pose(time)));
    let moves = |corner: DVec3| {
        a.world_point(corner).distance(b.world_point(corner)) > PARTING * low.distance(high)
    };
    (is_apart && body.deformation.as_ref().is_some_and(|mesh| mesh.may_change(interval)))
        || [low, high, low.with_x(high.x)].into_iter().any(moves)
}
