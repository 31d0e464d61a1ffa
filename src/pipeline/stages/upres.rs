//! The up-res stage: steps the simulation again with fine fields beside it, and writes those.

use std::time::Instant;

use super::save_timer::SaveTimer;
use super::simulate::{FSYNC_AFTER, HIGH_MEMORY_USE, Simulator};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::pipeline::cache::archiving;
use crate::pipeline::cache::keys::Keys;
use crate::pipeline::memory;
use crate::pipeline::preflight::rates;
use crate::scene::upres::Upres;
use crate::store::{Bake, BakeKind, Checkpoints, Sequence};

impl Simulator<'_> {
    /// Makes the fine frames that are missing or damaged. `approved` is the simulation's record.
    pub(super) fn upres(
        &mut self,
        settings: &Upres,
        (keys, again): (&Keys, bool),
        approved: &Bake,
    ) -> Result<()> {
        let shot = self.shot;
        let mut bake = archiving::select_bake(shot, keys, (BakeKind::Upres, again), self.listener)?;
        shot.folder.prepare(Sequence::Upres)?;
        let missing = bake.audit(self.frames());
        if let Some(frame) = missing.iter().find(|&&frame| bake.is_damaged(frame)) {
            self.warn(&format!(
                "frame {frame} of the up-res is damaged or deleted, and is made again"
            ));
        }
        let mut checkpoints = Checkpoints::of(&bake);
        let outcome = if missing.is_empty() {
            (self.listener)(Event::Note("upres: every frame is done"));
            Ok(())
        } else {
            bake.inputs.extend(keys.simulation_inputs(self.frames()));
            self.step_upres(settings, &missing, &mut checkpoints, (&mut bake, approved))
        };
        if outcome.is_ok() {
            bake.set_forced(false);
        }
        let saved = bake.save(&shot.folder.manifest, *shot.frames.end(), true);
        outcome.and(saved)?;
        checkpoints.finish()?;
        archiving::prune_archived(shot, &bake, self.listener)
    }

    fn step_upres(
        &mut self,
        settings: &Upres,
        missing: &[u32],
        checkpoints: &mut Checkpoints,
        (bake, approved): (&mut Bake, &Bake),
    ) -> Result<()> {
        let (shot, mut world, began) = (self.shot, self.world()?, Instant::now());
        let (time, (mut next, last)) = (shot.time(), self.steps().into_inner());
        world.start_upres(settings, memory::budget() as f64 / rates::fine_voxel(settings).memory);
        let (mut save_timer, mut start) = (SaveTimer::default(), None);
        let end = i64::from(missing[missing.len() - 1]) + 1;
        for &written in missing {
            let wanted = i64::from(written);
            let warn = |warning: &str| (self.listener)(Event::Warning(warning));
            if let Some((frame, _)) = checkpoints.load(next..=wanted, &mut world, warn)? {
                (self.listener)(Event::Note(&format!(
                    "upres: continuing from the checkpoint of {}",
                    self.name_of_step(frame)
                )));
                next = frame + 1;
            }
            let start = *start.get_or_insert_with(|| {
                self.note_preroll("upres", next);
                next.min(wanted)
            });
            let report = |next: i64| {
                let (done, total) = ((next - start) as f64, (end - start) as usize);
                (self.listener)(Event::Progress { stage: "upres", done, total });
            };
            let at_frame = |frame: i64| {
                let place = format!("{}: {}", shot.path.display(), self.name_of_step(frame));
                move |error: Error| error.at(place)
            };
            let stepped = next..=wanted;
            for number in stepped.clone() {
                report(number);
                world.volumes = self.volumes(self.frame_of_step(number))?;
                world.advance_to(time.of_simulated(number)).map_err(at_frame(number))?;
                if number < i64::from(*self.frames().start()) && save_timer.is_due() {
                    let is_durable = began.elapsed() > FSYNC_AFTER;
                    save_timer.time(|| checkpoints.save(number, &mut world, is_durable))?;
                }
            }
            let mut frame = world.frame(time.speed / time.fps);
            if !approved.has_row((written, time.of_frame(written)), &frame.stats) {
                return Err(at_frame(wanted)(Error::input(
                    "the up-res must step the simulation again, and this release does not repeat the one in the cache\n  help: use the Flashpot that simulated it, or simulate again with --force",
                )));
            }
            let (stats, mut coarse) =
                (std::mem::take(&mut frame.stats), std::mem::take(&mut frame.gas));
            drop(frame);
            // An `emission` grid is made from the others.
            let keeps = |name: &str| self.settings.export.keeps(name);
            let glows = |name: &str| keeps("emission") && name != "dust";
            coarse.retain(|it| it.name == "temperature" || glows(&it.name) || keeps(&it.name));
            let file = self.write_gas(Sequence::Upres, written, world.fine_grids(coarse))?;
            bake.add(
                (written, time.of_frame(written)),
                &stats,
                (file.as_slice(), &shot.folder.manifest),
            )?;
            let is_durable = began.elapsed() > FSYNC_AFTER;
            bake.save(&shot.folder.manifest, *shot.frames.end(), is_durable)?;
            // The last frame always has one, so that a finished folder does not depend on timing.
            if !stepped.is_empty()
                && (wanted == last || save_timer.is_due() || world.memory_share() > HIGH_MEMORY_USE)
            {
                save_timer.time(|| checkpoints.save(wanted, &mut world, is_durable))?;
            }
            next = wanted + 1;
            report(next);
        }
        Ok(())
    }
}
