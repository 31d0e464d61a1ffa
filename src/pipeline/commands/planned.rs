//! The files that each command may write, so that a clash with a file of the user's is found before
//! the work starts.

use std::path::PathBuf;

use super::analyze::Analysis;
use crate::formats::usd;
use crate::pipeline::assets::pictures;
use crate::pipeline::shot::Shot;
use crate::pipeline::stages::{deliver, develop, movie};
use crate::scene::figure::Kind;
use crate::scene::foreign::Up;
use crate::store::{RETIMED, Receipt, SURFACE};

impl Shot {
    pub(super) fn planned_by_run(&self) -> impl Iterator<Item = PathBuf> {
        let stage = self.scene.export.stage.then(|| self.planned_usd(Up::Z));
        let figures = self.figures().flat_map(|name| self.planned_figure(name));
        (self
            .planned_cache()
            .chain(self.planned_retimed())
            .chain(self.planned_surfaces())
            .chain(self.planned_pictures())
            .chain(self.planned_movies()))
        .chain(stage.into_iter().flatten())
        .chain(figures)
    }

    pub(super) fn planned_pictures(&self) -> impl Iterator<Item = PathBuf> {
        let frames = self.frames.clone().filter(|_| self.scene.picture.is_some());
        frames.flat_map(|at| {
            deliver::files(self, at).into_iter().chain([self.folder.file(develop::shown(self), at)])
        })
    }

    fn planned_movies(&self) -> Vec<PathBuf> {
        let rendered = Receipt::rendered_frames(&self.folder.root);
        let has_several = self.frames.start() < self.frames.end()
            || rendered.iter().any(|frame| frame != self.frames.start());
        let [gif, mp4] = ["gif", "mp4"].map(|kind| self.folder.movie(kind));
        match movie::is_wanted(self) && has_several {
            true if mp4.symlink_metadata().is_ok() && movie::has_ffmpeg() => vec![gif, mp4],
            true => vec![gif],
            false => Vec::new(),
        }
    }

    /// The files of the USD export. How many an asset has depends on the cache, so every existing
    /// file with its name and extension counts.
    pub(super) fn planned_usd(&self, up: Up) -> Vec<PathBuf> {
        let (scene, root) = (&self.scene, &self.folder.root);
        let Some(picture) = scene.picture.as_ref().or(scene.unfilmed.as_ref()) else {
            return Vec::new();
        };
        if root.join("assets").exists() {
            // Ignore a read error here: the export reports it.
            pictures::read_all(self).ok();
        }
        let (cache, mut things) = (self.cache_sequences(), Vec::new());
        let mut add = |directory, name: &str, extension: &str| {
            things.push((directory, usd::identifier(name), extension.to_owned()));
        };
        for object in &picture.objects {
            add(
                if object.body.deformation.is_some() { "usd" } else { "assets" },
                &object.name,
                "usda",
            );
        }
        if scene.develop.plate.is_some() {
            ["exr", "jpg", "png"].into_iter().for_each(|kind| add("assets", "plate", kind));
        }
        picture.ground.iter().for_each(|_| add("assets", "ground", "usda"));
        picture.sky.iter().for_each(|_| add("assets", "sky", "exr"));
        picture.volumes.keys().for_each(|name| add("assets", name, "vdb"));
        picture.points.keys().for_each(|name| add("assets", name, "ply"));
        let clips = cache.iter().filter(|(_, extension)| *extension == "ply").map(|(name, _)| name);
        clips.chain(picture.points.keys()).for_each(|name| add("usd", name, "usda"));
        for (_, image) in &scene.pictures {
            // An image that decoding has changed, as by its colour tags, is exported as EXR.
            let stem = image.file.file_stem().unwrap_or_default().to_string_lossy();
            let own = image.file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
            match image.bitmap.get().is_some_and(|bitmap| !bitmap.is_verbatim) {
                true => add("assets", &stem, "exr"),
                false => add("assets", &stem, &own.replace("jpeg", "jpg")),
            }
        }
        let is_planned = |directory: &str, file: &str| {
            let stem = file.split('.').next().unwrap_or_default();
            let has_twin = |id: &str| {
                things.iter().filter(|thing| thing.1.eq_ignore_ascii_case(id)).count() > 1
            };
            // The second asset with the same name gets a numeric suffix.
            let unnumbered = stem.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('_');
            things.iter().any(|(place, id, extension)| {
                (stem == id || (unnumbered == Some(id) && has_twin(id)))
                    && *place == directory
                    && file.ends_with(&format!(".{extension}"))
            }) || (["cache", SURFACE, "upres", RETIMED].contains(&directory)
                && cache.iter().any(|(name, kind)| {
                    file.starts_with(&format!("{name}.")) && file.ends_with(kind)
                }))
        };
        let (root, top, directories): (_, &[_], &[_]) = match up {
            Up::Z => (root.clone(), &["blender.py", "stage.usda"], &["assets", "usd"]),
            Up::Y => (
                root.join("y-up"),
                &["stage.usda"],
                &["assets", "usd", "cache", SURFACE, "upres", RETIMED],
            ),
        };
        let found = directories.iter().flat_map(|&directory| {
            let entries = root.join(directory).read_dir().into_iter().flatten().flatten();
            let is_planned = &is_planned;
            entries.filter(move |entry| is_planned(directory, &entry.file_name().to_string_lossy()))
        });
        let mut found: Vec<PathBuf> = found.map(|entry| entry.path()).collect();
        found.sort();
        top.iter().map(|name| root.join(name)).chain(found).collect()
    }

    pub(super) fn planned_figure(&self, name: &str) -> Vec<PathBuf> {
        let files =
            super::figure::EXTENSIONS.map(|kind| self.folder.figure(&format!("{name}.{kind}")));
        let modes = self.scene.figures.get(name).filter(|keys| keys.kind == Kind::Modes);
        let shapes = modes.map(|keys| Analysis::Modes(super::figure::mode_count(keys)));
        files
            .into_iter()
            .chain(shapes.into_iter().flat_map(|modes| self.planned_analysis(modes)))
            .collect()
    }

    pub(super) fn planned_analysis(&self, analysis: Analysis) -> Vec<PathBuf> {
        let cases = match analysis {
            Analysis::Static => vec!["static".to_owned()],
            Analysis::Modes(count) => (1..=count).map(|mode| format!("mode{mode}")).collect(),
        };
        let solids = self.scene.simulation.iter().flat_map(|simulation| simulation.solids.keys());
        let stems =
            solids.flat_map(|solid| cases.iter().map(move |case| format!("{solid}.{case}")));
        stems
            .flat_map(|stem| {
                ["ply", "vtu"].map(|kind| self.folder.analysis(&format!("{stem}.{kind}")))
            })
            .collect()
    }
}
