//! Finding the simulation that the scene asks for, without losing one that it no longer does.

use std::path::PathBuf;

use super::keys::Keys;
use super::records::changes;
use super::{Event, Listener, Shot};
use crate::error::Result;
use crate::store::{Access, Bake, Checkpoints, Lock};

/// Bytes of cache from which a simulation that is set aside stays until the user deletes it.
const PRECIOUS: u64 = 1_000_000_000;

/// The folder's own, or one that was set aside, or else an empty one.
pub fn bake(shot: &Shot, keys: &Keys, listener: Listener) -> Result<Bake> {
    let root = &shot.folder.root;
    let warn = |text: String| listener(Event::Warning(&format!("{}: {text}", root.display())));
    let lock =
        || Lock::wait(&shot.folder.cache_lock(), Access::Alone, || shot.note_waiting(listener));
    let start_afresh =
        || Checkpoints::remove_all(root).map(|()| Bake::new(root, keys.simulation()));
    if shot.force {
        let _alone = lock()?;
        // Forcing a few frames is no reason to lose the rest.
        let (first, last) = shot.scene.time.frames().into_inner();
        let wanted = (first..=*shot.frames.end()).count();
        let is_spared = |bake: &Bake| *shot.frames.end() < last && bake.frame_count() > wanted;
        let alike =
            Bake::previous(root).into_iter().filter(|bake| changes(shot, keys, bake).is_none());
        alike.filter(|bake| !is_spared(bake)).try_for_each(|bake| bake.delete())?;
        match Bake::read(root).ok().flatten() {
            Some(own) if is_spared(&own) => warn(format!(
                "the simulation of {} frames is moved to {}\n  help: a run without --force takes it back",
                own.frame_count(),
                set_aside(&own)?.display()
            )),
            Some(own) => own.delete()?,
            None => {}
        }
        let mut bake = start_afresh()?;
        return bake.save(0, false).map(|()| bake);
    }

    Checkpoints::refuse_newer(root)?;
    let own = Bake::read(root)?;
    let edit = own.as_ref().and_then(|bake| changes(shot, keys, bake));
    let (mut wanted, others): (Vec<_>, Vec<_>) =
        Bake::previous(root).into_iter().partition(|bake| changes(shot, keys, bake).is_none());
    // If both fit the scene, a kill has cut a move short, and all its files are now gathered here.
    wanted.retain(|bake| {
        edit.is_some() || own.as_ref().is_none_or(|own| bake.frame_count() >= own.frame_count())
    });
    let own = match own {
        Some(own) if edit.is_none() && wanted.is_empty() => return Ok(own),
        other => other,
    };

    let _alone = lock()?;
    match (own, edit) {
        (Some(own), Some(_)) if own.frame_count() == 0 => own.delete()?,
        (Some(own), Some(edit)) => {
            let place = set_aside(&own)?;
            warn(format!(
                "the settings have changed ({edit}), so the simulation of {} frames is moved to {}\n  help: undo the edit to get it back",
                own.frame_count(),
                place.display()
            ));
            for old in others.iter().filter(|old| old.root != place) {
                let is_precious = old.bytes() >= PRECIOUS || old.frame_count() > own.frame_count();
                let fate = if is_precious {
                    "is longer or large, and stays until you delete it"
                } else {
                    "is deleted"
                };
                warn(format!(
                    "the simulation that was set aside before, {}, {fate}",
                    old.root.display()
                ));
                if !is_precious {
                    old.delete()?;
                }
            }
        }
        (None, _) if wanted.is_empty() && shot.has_cache() => {
            warn("the record of the simulation is lost, so the cache is made again".into());
        }
        _ => {}
    }
    if let Some(wanted) = wanted.first() {
        listener(Event::Note(&format!("taking back the simulation in {}", wanted.root.display())));
        wanted.move_to(root)?;
    }
    let mut bake = Bake::read(root)?.map_or_else(start_afresh, Ok)?;
    bake.save(*shot.scene.time.frames().end(), false).map(|()| bake)
}

/// Returns its new place. A longer run of the same simulation that lies there already stays.
fn set_aside(own: &Bake) -> Result<PathBuf> {
    let place = own.place_aside();
    match Bake::read(&place).ok().flatten() {
        Some(longer) if longer.frame_count() > own.frame_count() => own.delete()?,
        _ => own.move_to(&place)?,
    }
    Ok(place)
}
