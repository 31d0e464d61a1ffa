//! The surface stage: meshes each liquid's particles, under `surface/`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::error::Result;
use crate::event::{Event, Listener};
use crate::formats::ply;
use crate::pipeline::assets::cache_files;
use crate::pipeline::cache::records::Records;
use crate::pipeline::shot::Shot;
use crate::store::{Access, Lock, Sequence};

/// Meshes those of the `wanted` frames that are missing, stale or damaged.
pub fn run(records: &Records, wanted: RangeInclusive<u32>, listener: Listener) -> Result<()> {
    let (shot, mut frames) = (records.shot, Vec::new());
    let is_forced = |frame| shot.force || !records.is_cache_verified(frame);
    for frame in wanted.filter(|_| shot.surfaced_liquids().next().is_some()) {
        if is_forced(frame) || !records.surface(frame).freshness()?.is_done() {
            frames.push(frame);
        }
    }
    if frames.is_empty() {
        return Ok(());
    }
    shot.folder.prepare(Sequence::Surface(""))?;
    let report = |done: usize| {
        listener(Event::Progress { stage: "surface", done: done as f64, total: frames.len() });
    };
    for (done, &frame) in frames.iter().enumerate() {
        report(done);
        // Another process may have the same frame in hand.
        let lock = shot.folder.state(&format!("frames/{frame:04}.surface.lock"));
        let _alone = Lock::wait(&lock, Access::Alone, || shot.note_waiting(listener))?;
        records.surface(frame).unless_done(is_forced(frame), || write_all(shot, frame))?;
    }
    report(frames.len());
    Ok(())
}

fn write_all(shot: &Shot, frame: u32) -> Result<Vec<PathBuf>> {
    let style = ply::Style { encoding: shot.scene.export.ply, ..ply::Style::default() };
    let files = shot.surfaced_liquids().map(|(name, look)| {
        let surface = cache_files::liquid_surface(shot, (name, look), frame)?;
        let path = shot.folder.file(Sequence::Surface(name), frame);
        shot.folder.write(&path, |out| ply::write_surface(out, &surface, style)).map(|()| path)
    });
    files.collect()
}
