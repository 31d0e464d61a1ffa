//! Compares the folder's receipts with the scene, to tell which tasks after the simulation are up
//! to date.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::keys::Keys;
use crate::error::{Error, Result};
use crate::event::{Event, Listener};
use crate::par;
use crate::pipeline::shot::Shot;
use crate::render::Denoiser;
use crate::scene::Quality;
use crate::scene::foreign::Up;
use crate::store::{self, Bake, BakeKind, Freshness, Settings, Task};

const NOT_WHOLE: &str = "its cache is not whole";

pub struct Records<'a> {
    pub shot: &'a Shot,
    pub keys: &'a Keys<'a>,
    /// The simulation's record, if the scene simulates and the folder has one.
    pub bake: Option<Bake>,
    /// The same of the up-res.
    pub upres: Option<Bake>,
    /// The state of the cache at each requested frame.
    cache: BTreeMap<u32, Freshness>,
    has_denoiser: OnceLock<bool>,
}

/// How a recorded simulation or up-res differs from the scene's, if it does.
pub fn changes(shot: &Shot, keys: &Keys, bake: &Bake) -> Option<String> {
    let edit = keys.of_bake(bake.kind).changes_since(&bake.settings);
    let edit = edit.filter(|_| !keys.differs_by_scenery(&bake.settings));
    edit.or_else(|| input_changes(shot, keys, bake)).or_else(|| {
        // Another release may have simulated the same settings again.
        let root = Some(shot.folder.cache_root()).filter(|_| bake.kind == BakeKind::Upres)?;
        let simulation = Bake::read(root, BakeKind::Simulation).ok()??;
        (!bake.follows(&simulation)).then(|| "new simulation".into())
    })
}

fn input_changes(shot: &Shot, keys: &Keys, bake: &Bake) -> Option<String> {
    let recorded = *shot.scene.time.frames().start()..=*bake.inputs.keys().next_back()?;
    keys.simulation_inputs(recorded).iter().find_map(|(frame, files)| {
        Some(format!("{} on frame {frame}", files.changes_since(bake.inputs.get(frame)?)?))
    })
}

impl<'a> Records<'a> {
    pub fn read(shot: &'a Shot, keys: &'a Keys<'a>) -> Result<Self> {
        let read = |kind, is_used| {
            if is_used { Bake::read(shot.folder.cache_root(), kind) } else { Ok(None) }
        };
        let bake = read(BakeKind::Simulation, shot.scene.simulation.is_some())?;
        let upres = read(BakeKind::Upres, shot.scene.upres.is_some())?;
        let mut records =
            Self { shot, keys, bake, upres, cache: BTreeMap::new(), has_denoiser: OnceLock::new() };
        let frames = shot.frames.clone().into_par_iter();
        records.cache = frames.map(|frame| (frame, records.cached(frame))).collect();
        Ok(records)
    }

    /// The state of the simulated files that a frame shows.
    pub fn cached(&self, frame: u32) -> Freshness {
        self.cache.get(&frame).cloned().unwrap_or_else(|| {
            if !self.shot.is_retimed || self.shot.scene.simulation.is_none() {
                return self.simulated(frame);
            }
            let (task, is_verified) = self.retime(frame);
            // The retime stage reports a receipt that cannot be read.
            match task.freshness().unwrap_or(Freshness::Damaged) {
                Freshness::Done(_) if !is_verified => Freshness::Stale(NOT_WHOLE.into()),
                freshness => freshness,
            }
        })
    }

    /// The task of retiming a frame, and whether the files that it reads match their record.
    pub fn retime(&self, frame: u32) -> (Task<'a>, bool) {
        let sources: Vec<Freshness> =
            self.shot.sources(frame).map(|at| self.simulated(at)).collect();
        let settings = self.keys.retime().with("(cache)", &digest(&sources));
        let task = self.task(format!("frames/{frame:04}.retime"), settings);
        (task, sources.iter().all(Freshness::is_done))
    }

    /// The task of meshing a frame's liquids.
    pub fn surface(&self, frame: u32) -> Task<'a> {
        let cache = self.cached(frame);
        let settings = self.keys.surface().with("(cache)", cache.digest().unwrap_or("unrecorded"));
        self.task(format!("frames/{frame:04}.surface"), settings)
    }

    /// The state of the cache at one of its own frames, with its up-res.
    fn simulated(&self, frame: u32) -> Freshness {
        match &self.bake {
            Some(bake)
                if self.shot.scene.upres.is_some() && bake.settings.quality() > Quality::Draft =>
            {
                let fine =
                    self.upres.as_ref().map_or(Freshness::Missing, |upres| upres.freshness(frame));
                let both = [bake.freshness(frame), fine];
                let wanting = both.iter().find(|freshness| !freshness.is_done());
                wanting.cloned().unwrap_or_else(|| Freshness::Done(digest(&both)))
            }
            Some(bake) => bake.freshness(frame),
            None if self.shot.scene.simulation.is_some() => Freshness::Missing,
            None => Freshness::Done("none".into()),
        }
    }

    /// Refuses a cache that was simulated with other settings. It only warns if `is_allowed`, or if
    /// just the quality differs.
    pub fn check_cache(&self, is_allowed: bool, listener: Listener) -> Result<()> {
        let mut bakes = self.bake.iter().chain(&self.upres);
        let stale = bakes.find_map(|bake| Some((bake, changes(self.shot, self.keys, bake)?)));
        let Some((bake, changes)) = stale else { return Ok(()) };
        let is_same_shot = self.bake.iter().chain(&self.upres).all(|bake| {
            let [ours, its] = [self.keys.of_bake(bake.kind), bake.settings.clone()]
                .map(|all| all.without(Settings::QUALITY));
            ours == its && input_changes(self.shot, self.keys, bake).is_none()
        });
        let problem = format!(
            "{}: the cache was simulated with other settings ({changes})",
            bake.root.display()
        );
        if is_allowed || is_same_shot {
            let mut aside = Bake::previous(&bake.root, bake.kind).into_iter();
            let help = match aside
                .any(|other| self::changes(self.shot, self.keys, &other).is_none())
            {
                true => {
                    "\n  help: `flashpot simulate` takes back the one that fits, which is set aside"
                }
                false => "",
            };
            listener(Event::Warning(&(problem + help)));
            return Ok(());
        }
        Err(Error::input(format!(
            "{problem}\n  help: use `flashpot run` to simulate it again, give the same --set as before, or add --force to use it as it is"
        )))
    }

    fn task(&self, name: String, settings: Settings) -> Task<'a> {
        Task { folder: &self.shot.folder, name, settings }
    }

    /// A task that also records the cache's quality if that is lower, so that the picture ranks as
    /// no better than its simulation.
    fn picture_task(&self, name: String, settings: Settings) -> Task<'a> {
        let cached = self.bake.as_ref().map(|bake| bake.settings.quality());
        match cached.filter(|&quality| quality < self.shot.quality) {
            Some(lower) => {
                self.task(name, settings.with(Settings::CACHE_QUALITY, &lower.to_string()))
            }
            None => self.task(name, settings),
        }
    }

    /// Whether the frame's cache files match the simulation's record. If not, they can still be
    /// rendered, but the result never counts as up to date.
    pub fn is_cache_verified(&self, frame: u32) -> bool {
        self.cached(frame).is_done()
    }

    /// The task of rendering a frame. `is_noisy` means that denoising was requested but not
    /// available.
    pub fn render(&self, frame: u32, is_noisy: bool) -> Task<'a> {
        let cache = self.cached(frame);
        let settings =
            self.keys.render(frame).with("(cache)", cache.digest().unwrap_or("unrecorded"));
        let settings = if is_noisy { settings.with("(denoiser)", "missing") } else { settings };
        self.picture_task(self.shot.folder.frame_state(frame, "render"), settings)
    }

    pub fn develop(&self, frame: u32, exr: &str) -> Task<'a> {
        let settings = self.keys.develop(frame).with("(exr)", exr);
        self.picture_task(self.shot.folder.frame_state(frame, "develop"), settings)
    }

    /// The state of a frame's EXR, and of the image developed from it.
    pub fn picture(&self, frame: u32) -> Result<[Freshness; 2]> {
        let mut rendered = self.render(frame, false).freshness()?;
        let denoises =
            self.shot.scene.picture.as_ref().is_some_and(|picture| picture.render.denoise);
        if denoises
            && !rendered.is_done()
            && let noisy @ Freshness::Done(_) = self.render(frame, true).freshness()?
            && !self.has_denoiser.get_or_init(|| Denoiser::load().is_ok())
        {
            rendered = noisy;
        }
        if !self.is_cache_verified(frame) && rendered != Freshness::Missing {
            rendered = match self.cached(frame) {
                edited @ Freshness::Stale(_) => edited,
                _ => Freshness::Stale(NOT_WHOLE.into()),
            };
        }
        let developed = match rendered.digest() {
            Some(exr) => self.develop(frame, exr).freshness()?,
            None => Freshness::Missing,
        };
        Ok([rendered, developed])
    }

    /// [`Self::picture`] for each requested frame. Empty if there is no camera.
    pub fn pictures(&self) -> Result<Vec<[Freshness; 2]>> {
        let frames = self.shot.frames.clone().into_par_iter();
        let frames = frames.filter(|_| self.shot.scene.picture.is_some());
        par::finish_all(frames.map(|frame| self.picture(frame)))
    }

    pub fn export_name(up: Up) -> &'static str {
        if up == Up::Y { "y-up" } else { "export" }
    }

    pub fn export(&self, up: Up, frames: RangeInclusive<u32>) -> Task<'a> {
        let cache: Vec<Freshness> =
            frames.clone().into_par_iter().map(|at| self.cached(at)).collect();
        let settings = self.keys.whole_shot(None, frames).with("(cache)", &digest(&cache));
        self.task(Self::export_name(up).into(), settings)
    }

    /// What has changed since `export --up y`, if that was run. It is up to date if it covers
    /// either the requested frames or `usd_frames`.
    pub fn y_up_changes(&self, usd_frames: RangeInclusive<u32>) -> Result<Option<String>> {
        let changes = |frames| match self.export(Up::Y, frames).freshness()? {
            Freshness::Stale(changes) => Ok(Some(changes)),
            _ => Ok(None),
        };
        match changes(usd_frames)? {
            Some(_) => changes(self.shot.frames.clone()),
            None => Ok(None),
        }
    }

    /// The task of encoding a movie. `kind` is the file extension, and `shown` has each frame with
    /// the state of its developed image.
    pub fn movie(&self, kind: &str, shown: &[(u32, Freshness)]) -> Task<'a> {
        let settings = self.keys.movie(shown[0].0..=shown[shown.len() - 1].0);
        let pictures = digest(shown.iter().map(|(_, developed)| developed));
        self.picture_task(kind.into(), settings.with("(pictures)", &pictures))
    }

    pub fn figure(&self, name: &str, pictures: &[[Freshness; 2]]) -> Task<'a> {
        let shot = self.shot.unretimed();
        let last = *shot.time().frames().end();
        let cache: Vec<Freshness> = match self.shot.is_retimed {
            true => shot.frames.clone().map(|frame| self.simulated(frame)).collect(),
            false => self.cache.values().cloned().collect(),
        };
        let settings = self
            .keys
            .whole_shot(Some(name), self.shot.frames.clone())
            .with("(cache)", &digest(&cache))
            .with("(stats)", &store::digest(self.bake.iter().map(|bake| bake.stats(last))))
            .with("(pictures)", &digest(pictures.as_flattened()));
        self.task(format!("figure.{name}"), settings)
    }
}

fn digest<'a>(states: impl IntoIterator<Item = &'a Freshness>) -> String {
    store::digest(states.into_iter().map(|freshness| freshness.digest().unwrap_or_default()))
}
