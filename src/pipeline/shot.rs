//! A loaded scene, with the frames to make and the folder to fill.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::ThreadPool;

use crate::event::{Event, Listener};
use crate::scene::figure::Kind;
use crate::scene::retime::Moment;
use crate::scene::time::Time;
use crate::scene::{Quality, Scene};
use crate::store::{Folder, Sequence};

/// What the command line's shared flags set. Start from [`Options::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The output folder. The default is `renders/<scene>`, with the quality appended unless it is
    /// final, and the name of the scene's directory in front if another scene has that folder.
    pub output: Option<PathBuf>,
    /// The frames to make, clipped to the shot. The default is the whole shot.
    pub frames: Option<RangeInclusive<u32>>,
    /// How much of the scene's detail to compute.
    pub quality: Quality,
    /// The number of threads, by default one for each processor. No output depends on it.
    pub threads: Option<NonZeroUsize>,
    /// Changes to the scene, each `key.path=TOML_VALUE`, applied in order.
    pub edits: Vec<String>,
    /// The left, the top, the width and the height of the only pixels to render, into `region/`.
    pub region: Option<[u32; 4]>,
    /// Redo finished work, and set aside what another scene or the user left in its way.
    pub force: bool,
}

/// A scene that has been read and validated, with the frames to make and the folder to fill.
///
/// Each action checks all the files that it will read, and the folder, before any long work.
/// It does only what is missing or stale there, so after any interruption it continues.
pub struct Shot {
    pub(super) path: PathBuf,
    pub(super) scene: Arc<Scene>,
    /// Hash of the scene file's keys and values, which recognises the scene after a move or rename.
    pub(super) digest: String,
    pub(super) frames: RangeInclusive<u32>,
    pub(super) folder: Folder,
    /// The default folder from before the scene was renamed. The first command that writes moves it.
    pub(super) former: Option<PathBuf>,
    pub(super) pool: Arc<ThreadPool>,
    pub(super) quality: Quality,
    pub(super) force: bool,
    /// Whether `frames` are those of a retimed film, and not of its cache.
    pub(super) is_retimed: bool,
    /// Made by [`Self::unretimed`].
    pub(super) unretimed: OnceLock<Box<Self>>,
}

impl Shot {
    /// The same shot with another frame range.
    pub(super) fn over(&self, frames: RangeInclusive<u32>) -> Self {
        Self {
            path: self.path.clone(),
            scene: self.scene.clone(),
            digest: self.digest.clone(),
            frames,
            folder: self.folder.clone(),
            former: None,
            pool: self.pool.clone(),
            unretimed: OnceLock::new(),
            ..*self
        }
    }

    /// The shot as it is simulated: on the cache's clock, with the frames of the cache that its own
    /// need. Where those reach an end of the film, these reach that end of the cache.
    pub(super) fn unretimed(&self) -> &Self {
        let [Some(from), Some(to)] =
            [self.frames.start(), self.frames.end()].map(|&at| self.moment(at))
        else {
            return self;
        };
        self.unretimed.get_or_init(|| {
            let (film, cache) = (self.scene.time.frames(), self.scene.time.of_cache().frames());
            let first = if self.frames.start() == film.start() {
                *cache.start()
            } else {
                *from.frames().start()
            };
            let last = if self.frames.end() == film.end() { *cache.end() } else { to.after };
            Box::new(Self { is_retimed: false, ..self.over(first..=last) })
        })
    }

    /// Where in the cache a frame lies, if the shot is retimed.
    pub(super) fn moment(&self, frame: u32) -> Option<Moment> {
        let retime = self.scene.retime.as_ref().filter(|_| self.is_retimed)?;
        Some(retime.moment(&self.scene.time, frame))
    }

    /// The frames of the cache that a frame is made of.
    pub(super) fn sources(&self, frame: u32) -> RangeInclusive<u32> {
        self.moment(frame).map_or(frame..=frame, |moment| moment.frames())
    }

    /// The clock that numbers `frames`.
    pub(super) fn time(&self) -> Time {
        if self.is_retimed { self.scene.time } else { self.scene.time.of_cache() }
    }

    /// The file of a simulated sequence that a frame shows.
    pub(super) fn shown_file(&self, sequence: Sequence, frame: u32) -> PathBuf {
        match self.is_retimed {
            true => self.folder.retimed(sequence, frame),
            false => self.folder.file(sequence, frame),
        }
    }

    /// The same shot with another output folder.
    pub(super) fn in_folder(&self, root: PathBuf) -> Self {
        let Folder { scene, is_region, .. } = &self.folder;
        let folder = Folder::new(root, scene.clone(), *is_region, self.force);
        Self { folder, ..self.over(self.frames.clone()) }
    }

    /// This shot in its old output folder, if the scene was renamed and the folder has not moved
    /// yet.
    pub(super) fn before_renaming(&self) -> Option<Self> {
        let former =
            self.former.clone().filter(|former| former.exists() && !self.folder.root.exists());
        former.map(|former| self.in_folder(former))
    }

    /// Where the files go.
    pub fn folder(&self) -> &Path {
        &self.folder.root
    }

    /// Names of the figures that `run` makes. One of a frame or a time beyond `--frames` is skipped.
    pub(super) fn figures(&self) -> impl Iterator<Item = &String> {
        let last = *self.unretimed().frames.end();
        let time = self.unretimed().time();
        let is_cut = last < *time.frames().end();
        let figures = self.scene.figures.iter().filter(move |(_, keys)| {
            let is_later = keys.during.is_some_and(|span| span.0[1] >= time.of_frame(last + 1));
            !self.folder.is_region
                && !(is_cut && (is_later || (keys.kind == Kind::Spectrum && keys.during.is_none())))
                && keys.frame.is_none_or(|frame| frame.0 <= last)
        });
        figures.map(|(name, _)| name)
    }

    /// Resolves a path in the scene, which is relative to the scene file's directory.
    pub(super) fn beside(&self, file: &Path) -> PathBuf {
        self.path.with_file_name(file)
    }

    pub(super) fn note_waiting(&self, listener: Listener) {
        listener(Event::Note(&format!(
            "waiting for another run in {}",
            self.folder.root.display()
        )));
    }
}
