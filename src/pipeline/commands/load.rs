//! Loading a shot: its scene, its frame range and its output folder.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result};
use crate::par;
use crate::pipeline::assets::feeds::SourceFiles;
use crate::pipeline::assets::files;
use crate::pipeline::cache::keys;
use crate::pipeline::shot::{Options, Shot};
use crate::scene::picture::Picture;
use crate::scene::{Scene, picture_check};
use crate::store::Folder;

impl Shot {
    /// Reads the scene file and the meshes that it names.
    pub fn load(path: &Path, options: &Options) -> Result<Self> {
        let text = files::read_scene(path)?;
        let pool = par::pool(options.threads)?;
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
        let mut shot = Self {
            path: path.into(),
            frames: clip(options.frames.clone(), &scene)?,
            is_retimed: scene.retime.is_some(),
            unretimed: OnceLock::new(),
            scene: Arc::new(scene),
            digest: keys::digest_of_scene(&text),
            folder: Folder::new(root, name, options.region.is_some(), options.force),
            former: None,
            pool: Arc::new(pool),
            quality: options.quality,
            force: options.force,
        };
        shot.measure_sources();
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

    /// Gives each source from a file its size. A file that cannot be read is left for the simulation
    /// to report, as other commands do without it.
    fn measure_sources(&mut self) {
        let all = SourceFiles::all(self).into_iter();
        let measured: Vec<_> = self
            .pool
            .install(|| all.filter_map(|files| Some((files.first_file()?, files.name))).collect());
        self.unretimed.take();
        let scene = Arc::get_mut(&mut self.scene).expect("nothing shares the scene yet");
        let Some(gas) = scene.simulation.as_mut().and_then(|simulation| simulation.gas.as_mut())
        else {
            return;
        };
        for (first, name) in measured {
            gas.sources.entry(name).and_modify(|source| source.measure(first));
        }
    }
}

/// Checks `--region` against the frame, and converts it to left, top, right and bottom in pixels.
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

/// Intersects `--frames` with the shot's range.
fn clip(wanted: Option<RangeInclusive<u32>>, scene: &Scene) -> Result<RangeInclusive<u32>> {
    let (first, last) = scene.time.frames().into_inner();
    let (from, to) = wanted.map_or((first, last), RangeInclusive::into_inner);
    let frames = from.max(first)..=to.min(last);
    if frames.is_empty() {
        return Err(scene.document.error(
            &[scene.time.table(), "frames"],
            &format!("--frames {from}-{to} has no frame of the shot"),
            &format!("choose from {first}-{last}, or lengthen the shot"),
        ));
    }
    Ok(frames)
}
