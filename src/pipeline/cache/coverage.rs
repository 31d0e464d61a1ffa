//! Which frames the USD export and the movies cover: those requested, and any others that are up to
//! date.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::records::Records;
use crate::error::Result;
use crate::par;
use crate::scene::foreign::Up;
use crate::store::{Freshness, Receipt};

/// The frame range of the USD export. It can have no gap, so it ends where the cache or an imported
/// sequence does.
pub fn usd_frames(records: &Records) -> RangeInclusive<u32> {
    let shot = records.shot;
    let ((first, last), (from, to)) =
        (shot.scene.time.frames().into_inner(), shot.frames.clone().into_inner());
    let [lowest, highest] = match shot.scene.simulation {
        Some(_) => [first, last],
        // Copying an imported sequence is costly, so cover only frames that some run has requested.
        None => {
            let receipt = Receipt::find(&shot.folder.root, Records::export_name(Up::Z));
            let before = receipt.and_then(|receipt| {
                let (from, to) = receipt.settings.get("--frames")?.split_once('-')?;
                Some([from.parse().ok()?, to.parse().ok()?])
            });
            let mut known = Receipt::rendered_frames(&shot.folder.root);
            known.extend(before.into_iter().flatten().chain([from, to]));
            [known.first(), known.last()].map(|end| end.map_or(from, |end| *end).clamp(first, last))
        }
    };
    let is_whole =
        |frame: &u32| records.is_cache_verified(*frame) && records.keys.has_imports(*frame);
    // Simulating the requested frames makes the earlier ones too, but does not retime them.
    let is_due = |frame: &u32| {
        if shot.is_retimed { is_whole(frame) } else { records.keys.has_imports(*frame) }
    };
    let start = (lowest..from).rev().take_while(is_due).last().unwrap_or(from);
    start..=(to + 1..=highest).take_while(is_whole).last().unwrap_or(to)
}

/// The movie's frames, each with the state of its developed image. Empty if there are fewer than
/// two.
pub fn movie(records: &Records) -> Result<Vec<(u32, Freshness)>> {
    let shot = records.shot;
    let mut frames: BTreeSet<u32> = Receipt::rendered_frames(&shot.folder.root);
    frames.retain(|frame| shot.scene.time.frames().contains(frame));
    frames.extend(shot.frames.clone());
    let frames = Vec::from_iter(frames).into_par_iter();
    let mut shown = par::finish_all(
        frames.map(|frame| records.picture(frame).map(|[_, developed]| (frame, developed))),
    )?;
    shown.retain(|(frame, developed)| shot.frames.contains(frame) || developed.is_done());
    Ok(if shown.len() > 1 { shown } else { Vec::new() })
}
