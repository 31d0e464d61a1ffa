//! A loaded scene, with the frames to make and the folder to fill.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{keys, limits};
use crate::error::{Error, Result};
use crate::scene::picture::Picture;
use crate::scene::{Quality, Scene, picture_check};
use crate::store::Folder;

/// What the command line's shared flags set. Start from [`Options::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Without it, `renders/<scene>`, with the quality appended unless it is final, and the name of the
    /// scene's directory in front if another scene has that folder.
    pub output: Option<PathBuf>,
    /// Clipped to the shot. Without it, the whole shot.
    pub frames: Option<RangeInclusive<u32>>,
    /// How much of the scene's detail to compute.
    pub quality: Quality,
    /// Without it, one for each processor. No file depends on it.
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
    /// See [`keys::digest_of_scene`].
    pub(super) digest: String,
    pub(super) frames: RangeInclusive<u32>,
    pub(super) folder: Folder,
    /// The default folder from before the scene was renamed. The first command that writes moves it.
    former: Option<PathBuf>,
    pub(super) pool: Arc<ThreadPool>,
    pub(super) quality: Quality,
    pub(super) force: bool,
}

impl Shot {
    /// Reads the scene file and the meshes that it names.
    pub fn load(path: &Path, options: &Options) -> Result<Self> {
        let text = limits::read_scene(path)?;
        let pool = pool(options.threads)?;
        let mut scene = pool.install(|| Scene::parse(path, &text, &options.edits))?;
        if scene.simulation.is_none() && scene.picture.is_none() {
            return Err(Error::input(
                "there is nothing to do\n  help: add a [source.NAME], [liquid.NAME] or [solid.NAME] to simulate, or a [camera] to render",
            )
            .at(path.display()));
        }
        if let Some(picture) = &scene.picture {
            picture_check::validate(picture, &scene.time, &scene.document)?;
        }
        scene.warn_of_unused_figure_keys();
        scene.warn_of_unused_render_keys(options.quality);
        options.quality.apply(&mut scene)?;
        if options.region.is_some() && scene.picture.is_none() {
            scene.document.warn(&[], "--region is ignored, as there is no camera");
        }
        if let Some(picture) = &mut scene.picture {
            picture.render.region =
                options.region.map(|region| edges(region, picture)).transpose()?;
        }

        let name = path.file_stem().unwrap_or_default().to_owned();
        let root = options.output.clone().unwrap_or_default();
        let shot = Self {
            path: path.into(),
            frames: clip(options.frames.clone(), &scene)?,
            scene: Arc::new(scene),
            digest: keys::digest_of_scene(&text),
            folder: Folder::new(root, name, options.region.is_some(), options.force),
            former: None,
            pool: Arc::new(pool),
            quality: options.quality,
            force: options.force,
        };
        if options.output.is_some() {
            return Ok(shot);
        }
        let (root, former) = shot.pool.install(|| shot.default_folder());
        if !root.exists() && root != shot.plain_folder() {
            shot.scene.document.warn(
                &[],
                &format!(
                    "{} is another scene's, so this one gets {}",
                    shot.plain_folder().display(),
                    root.display()
                ),
            );
        }
        Ok(Self { former, ..shot.in_folder(root) })
    }

    pub(super) fn over(&self, frames: RangeInclusive<u32>) -> Self {
        Self {
            path: self.path.clone(),
            scene: self.scene.clone(),
            digest: self.digest.clone(),
            frames,
            folder: self.folder.clone(),
            former: None,
            pool: self.pool.clone(),
            ..*self
        }
    }

    pub(super) fn in_folder(&self, root: PathBuf) -> Self {
        let Folder { scene, is_region, .. } = &self.folder;
        let folder = Folder::new(root, scene.clone(), *is_region, self.force);
        Self { folder, ..self.over(self.frames.clone()) }
    }

    /// The shot where its work lies, if that is still under the scene's former name.
    pub(super) fn before_renaming(&self) -> Option<Self> {
        let former =
            self.former.clone().filter(|former| former.exists() && !self.folder.root.exists());
        former.map(|former| self.in_folder(former))
    }

    /// Where the files go.
    pub fn folder(&self) -> &Path {
        &self.folder.root
    }

    /// The names of those that `run` makes. One of a frame beyond `--frames` waits for a longer run.
    pub(super) fn figures(&self) -> impl Iterator<Item = &String> {
        let figures = self.scene.figures.iter().filter(|(_, keys)| {
            !self.folder.is_region && keys.frame.is_none_or(|frame| frame.0 <= *self.frames.end())
        });
        figures.map(|(name, _)| name)
    }

    /// Where a file that the scene names lies.
    pub(super) fn beside(&self, file: &Path) -> PathBuf {
        self.path.with_file_name(file)
    }
}

pub(super) fn pool(threads: Option<NonZeroUsize>) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build();
    pool.map_err(|cause| {
        Error::failure(format!("cannot start threads: {cause}\n  help: lower --threads"))
    })
}

fn edges([left, top, width, height]: [u32; 4], picture: &Picture) -> Result<[u32; 4]> {
    let [across, down] = picture.render.size.map(|side| side.0);
    let (right, bottom) = (left.saturating_add(width), top.saturating_add(height));
    if width == 0 || height == 0 || right > across || bottom > down {
        return Err(Error::input(format!(
            "--region {left},{top},{width},{height} is not a part of the frame, which at this quality is {across} × {down}\n  help: give LEFT,TOP,WIDTH,HEIGHT in pixels from the top left corner"
        )));
    }
    Ok([left, top, right, bottom])
}

fn clip(wanted: Option<RangeInclusive<u32>>, scene: &Scene) -> Result<RangeInclusive<u32>> {
    let (first, last) = scene.time.frames().into_inner();
    let (from, to) = wanted.map_or((first, last), RangeInclusive::into_inner);
    let frames = from.max(first)..=to.min(last);
    if frames.is_empty() {
        return Err(scene.document.error(
            &["time", "frames"],
            &format!("--frames {from}-{to} has no frame of the shot"),
            &format!("choose from {first}-{last}, or lengthen the shot"),
        ));
    }
    Ok(frames)
}
