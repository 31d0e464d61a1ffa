//! Archives a simulation cache that no longer matches the scene, and restores one that does.

use std::path::PathBuf;

use super::keys::Keys;
use super::records::changes;
use crate::error::Result;
use crate::event::{Event, Listener};
use crate::pipeline::shot::Shot;
use crate::scene::Quality;
use crate::store::{Access, Bake, BakeKind, Checkpoints, DefaultOrder, Lock};

/// The bake to continue: the folder's own if it matches the scene, or else a matching one from
/// `previous/`, or else a new one. A bake that is replaced is archived. `again` forces a new one.
pub fn select_bake(
    shot: &Shot,
    keys: &Keys,
    (kind, again): (BakeKind, bool),
    listener: Listener,
) -> Result<Bake> {
    let noun = kind.noun();
    let (root, manifest) = (&shot.folder.root, &shot.folder.manifest);
    let warn = |text: String| listener(Event::Warning(&format!("{}: {text}", root.display())));
    let own = match Checkpoints::refuse_newer(root).and_then(|()| Bake::read(root, kind)) {
        Err(_) if again => Bake::read(root, kind).ok().flatten(),
        found => found?,
    };
    let edit = own.as_ref().and_then(|bake| changes(shot, keys, bake));
    let is_kept = edit.is_none() && !again;
    // If the folder's own bake matches too, prefer an archived one that agrees and is at least as
    // long. That happens after a short trial run, or when a move was interrupted.
    let wanted = Bake::previous(root, kind).into_iter().filter(|bake| {
        let gains = |own: &Bake| {
            !own.is_forced() && bake.frame_count() >= own.frame_count() && bake.agrees_with(own)
        };
        !again
            && changes(shot, keys, bake).is_none()
            && (!is_kept || own.as_ref().is_none_or(gains))
    });
    let wanted = wanted.max_by_key(|bake| (bake.frame_count(), bake.written()));
    let own = match own {
        Some(own) if is_kept && wanted.is_none() => return Ok(own),
        other => other,
    };

    let _alone =
        Lock::wait(&shot.folder.cache_lock(), Access::Alone, || shot.note_waiting(listener))?;
    let is_cached = |name: &str| name.starts_with(kind.directory());
    match &own {
        Some(_) if is_kept => {}
        Some(own) => {
            // Remove cache files that a killed run wrote but did not record.
            let recorded = own.file_names();
            manifest.remove(|name| is_cached(name) && !recorded.contains(name))?;
            let count = own.frame_count();
            if count == 0 {
                own.delete()?;
            } else {
                let place = own.set_aside(manifest)?;
                let moved = format!("the {noun} of {count} frames is moved to {}", place.display());
                match &edit {
                    Some(edit) => warn(format!(
                        "the settings have changed ({edit}), so {moved}\n  help: undo the edit to get it back, or free the space with `flashpot clean`"
                    )),
                    None => listener(Event::Note(&format!("{moved} while it is made again"))),
                }
            }
        }
        None => {
            Checkpoints::remove_all(root, kind)?;
            let upres = root.join(BakeKind::Upres.directory());
            let is_ours = |file: &PathBuf| file.starts_with(&upres) == (kind == BakeKind::Upres);
            if shot.planned_cache().filter(is_ours).any(|file| file.exists()) && !again {
                warn(format!("the record of the {noun} is lost, so the cache is made again"));
            }
            manifest.preserve(is_cached)?;
        }
    }
    if let Some(wanted) = wanted {
        listener(Event::Note(&format!("taking back the {noun} in {}", wanted.root.display())));
        wanted.take_back(manifest)?;
    }
    let found = if again { None } else { Bake::read(root, kind)? };
    let mut bake = found.unwrap_or_else(|| Bake::new(root, kind, keys.of_bake(kind)));
    bake.set_forced(again);
    bake.save(manifest, *shot.scene.time.of_cache().frames().end(), false).map(|()| bake)
}

/// That of the folder's simulation if the scene continues it, or else that of a new one.
pub fn default_order(shot: &Shot) -> DefaultOrder {
    let stored = Bake::read(&shot.folder.root, BakeKind::Simulation).ok().flatten();
    let is_kept = |bake: Bake| {
        bake.default_order == DefaultOrder::Linear
            && changes(shot, &Keys::new(shot), &bake).is_none()
    };
    if stored.is_some_and(is_kept) { DefaultOrder::Linear } else { DefaultOrder::Quadratic }
}

/// Archives the folder's up-res, for a run that has none. It would soon not be that of the cache.
pub fn retire_upres(shot: &Shot, listener: Listener) -> Result<()> {
    let Some(bake) = Bake::read(&shot.folder.root, BakeKind::Upres)? else { return Ok(()) };
    let _alone =
        Lock::wait(&shot.folder.cache_lock(), Access::Alone, || shot.note_waiting(listener))?;
    if bake.frame_count() == 0 {
        return bake.delete();
    }
    let (root, place) = (shot.folder.root.display(), bake.set_aside(&shot.folder.manifest)?);
    listener(Event::Warning(&format!(
        "{root}: this run has no up-res, so that of {} frames is moved to {}\n  help: a run with the same [upres] takes it back, or free the space with `flashpot clean`",
        bake.frame_count(),
        place.display()
    )));
    Ok(())
}

/// After a successful simulation, deletes the archived bakes that it has made redundant: those with
/// the same bytes and, for a draft, all but the latest of the earlier drafts, unless they are
/// longer.
pub fn prune_archived(shot: &Shot, own: &Bake, listener: Listener) -> Result<()> {
    let (twins, mut others): (Vec<Bake>, Vec<Bake>) =
        Bake::previous(&own.root, own.kind).into_iter().partition(|other| own.covers(other));
    twins.iter().try_for_each(Bake::delete)?;
    others.retain(|other| {
        shot.quality == Quality::Draft && other.settings.quality() == Quality::Draft
    });
    others.sort_by_key(Bake::written);
    others.pop();
    for old in others.iter().filter(|old| old.frame_count() <= own.frame_count()) {
        old.delete()?;
        listener(Event::Note(&format!("the older draft in {} is deleted", old.root.display())));
    }
    Ok(())
}
