//! The files that a simulation writes.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::pipeline::shot::Shot;
use crate::scene::Quality;
use crate::scene::fire::clods_name;
use crate::scene::liquid_look::{Draw, LiquidLook};
use crate::store::{Bake, BakeKind, Sequence};

type Paths<'a> = Box<dyn Iterator<Item = PathBuf> + 'a>;

impl Shot {
    pub(in crate::pipeline) fn planned_cache(&self) -> Paths<'_> {
        let frames = *self.scene.time.frames().start()..=*self.unretimed().frames.end();
        let stats = self.scene.simulation.as_ref().map(|_| self.folder.root.join("stats.csv"));
        let files = self.cache_sequences().into_iter().flat_map(move |(name, extension)| {
            frames.clone().map(move |frame| match extension {
                "vdb" => self.folder.file(Sequence::Volume(&name), frame),
                _ => self.folder.file(Sequence::Points(&name), frame),
            })
        });
        let fine = *self.scene.time.frames().start()..=*self.unretimed().frames.end();
        let fine = fine.filter(|_| self.scene.upres.is_some());
        Box::new(
            files.chain(stats).chain(fine.map(|frame| self.folder.file(Sequence::Upres, frame))),
        )
    }

    pub(in crate::pipeline) fn planned_retimed(&self) -> Paths<'_> {
        let sequences = self.cache_sequences().into_iter().filter(|_| self.is_retimed);
        Box::new(sequences.flat_map(move |(name, extension)| {
            self.frames.clone().map(move |frame| match extension {
                "vdb" => self.folder.retimed(Sequence::Volume(&name), frame),
                _ => self.folder.retimed(Sequence::Points(&name), frame),
            })
        }))
    }

    pub(in crate::pipeline) fn planned_surfaces(&self) -> Paths<'_> {
        Box::new(self.surfaced_liquids().flat_map(move |(name, _)| {
            self.surfaced_frames()
                .map(move |frame| self.folder.file(Sequence::Surface(name), frame))
        }))
    }

    /// Simulating the requested frames makes the earlier ones too, but does not retime them.
    pub(in crate::pipeline) fn surfaced_frames(&self) -> RangeInclusive<u32> {
        let first = if self.is_retimed { self.frames.clone() } else { self.scene.time.frames() };
        *first.start()..=*self.frames.end()
    }

    /// The liquids that are drawn as meshes.
    pub(in crate::pipeline) fn surfaced_liquids(
        &self,
    ) -> impl Iterator<Item = (&str, &LiquidLook)> {
        let pictures = self.scene.picture.iter().chain(&self.scene.unfilmed);
        let liquids = pictures.flat_map(|picture| &picture.liquids);
        liquids.filter(|(_, look)| look.draw == Draw::Surface).map(|(name, look)| (&name[..], look))
    }

    /// The gas that pictures and the stage show. A draft's cache has no up-res, at whatever quality it is drawn.
    pub(in crate::pipeline) fn shown_gas(&self, frame: u32) -> Sequence<'static> {
        // A retimed film has one gas, which is made of the up-res if there is one.
        if self.is_retimed {
            return Sequence::Gas;
        }
        let is_draft = || {
            let bake = Bake::read(self.folder.cache_root(), BakeKind::Simulation).ok().flatten();
            bake.is_some_and(|bake| bake.settings.quality() == Quality::Draft)
        };
        let is_fine = self.scene.upres.is_some()
            && (self.folder.file(Sequence::Upres, frame).exists() || !is_draft());
        if is_fine { Sequence::Upres } else { Sequence::Gas }
    }

    /// The name and the file extension of each sequence in the cache.
    pub(in crate::pipeline) fn cache_sequences(&self) -> Vec<(String, &'static str)> {
        let Some(simulation) = &self.scene.simulation else { return Vec::new() };
        let pots = simulation.gas.iter().flat_map(|gas| gas.pots.keys());
        let points = pots.chain(simulation.liquids.keys()).chain(simulation.solids.keys());
        let mut all: Vec<_> = points.map(|name| (name.clone(), "ply")).collect();
        let pots = simulation.gas.iter().flat_map(|gas| &gas.pots);
        all.extend(
            pots.filter(|(_, pot)| pot.clods.0 > 0).map(|(name, _)| (clods_name(name), "ply")),
        );
        all.extend(simulation.gas.as_ref().map(|_| ("gas".into(), "vdb")));
        for (name, burst) in simulation.bursts.iter().flat_map(|setup| &setup.bursts) {
            all.push((name.clone(), "ply"));
            all.extend((burst.paths.0 > 0).then(|| (format!("{name}.paths"), "ply")));
        }
        let balloons = simulation.balloons.iter().flat_map(|setup| &setup.balloons);
        for (name, _) in balloons.filter(|(_, balloon)| balloon.is_visible()) {
            let parts = [("envelope", "ply"), ("rig", "ply"), ("flame", "vdb")];
            all.extend(parts.map(|(part, extension)| (format!("{name}.{part}"), extension)));
        }
        all
    }
}
