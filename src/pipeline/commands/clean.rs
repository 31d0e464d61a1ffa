//! The archives under `previous/`: listing them for `status`, and removing them for `clean`.

use std::path::{Path, PathBuf};

use super::claim::{Claim, Role};
use crate::error::Result;
use crate::event::Listener;
use crate::pipeline::cache::keys::Keys;
use crate::pipeline::cache::records::changes;
use crate::pipeline::memory::bytes;
use crate::pipeline::shot::Shot;
use crate::store::{Access, Bake, Lock, aside};

/// The folder, and those of a wedge's variants.
fn folders(shot: &Shot) -> Vec<PathBuf> {
    let wedge = shot.folder.root.join("wedge");
    let variants =
        (1..).map(|number: u32| wedge.join(number.to_string())).take_while(|at| at.exists());
    [shot.folder.root.clone(), wedge.clone()].into_iter().chain(variants).collect()
}

fn describe(archive: &Path) -> String {
    let what = match Bake::all(archive).next() {
        Some(bake) => {
            format!(
                "a {} {} of {} frames",
                bake.settings.quality(),
                bake.kind.noun(),
                bake.frame_count()
            )
        }
        None => {
            let files = aside::files_under(archive).into_iter();
            match files.filter(|file| !file.starts_with(archive.join("state"))).count() {
                1 => "1 file".into(),
                count => format!("{count} files"),
            }
        }
    };
    format!("{}, {what}, in {}", bytes(aside::bytes_under(archive) as f64), archive.display())
}

/// One line for each archive, with its size and what will happen to it.
pub fn list(shot: &Shot, keys: &Keys) -> Vec<String> {
    let archives = folders(shot).into_iter().flat_map(|root| aside::archives(&root));
    let lines = archives.map(|archive| {
        let fate = match Bake::all(&archive).next() {
            Some(bake) if changes(shot, keys, &bake).is_none() => {
                "it fits this scene, and a run takes it back"
            }
            _ if archive.join("state").exists() => "`flashpot clean` removes it",
            _ => "it is yours to delete",
        };
        format!("{}: {fate}", describe(&archive))
    });
    lines.collect()
}

pub fn run(shot: &Shot, listener: Listener) -> Result<String> {
    let _claim = Claim::new(shot, Role::MaySimulate, [], listener)?;
    let (mut lines, mut freed) = (Vec::new(), 0);
    for root in folders(shot).iter().filter(|root| !aside::archives(root).is_empty()) {
        // Other commands restore from the archives, so lock them out. The claim already holds this
        // folder's run lock.
        let names = if *root == shot.folder.root {
            &["cache.lock"][..]
        } else {
            &["run.lock", "cache.lock"]
        };
        let locks =
            names.iter().map(|name| root.join("state").join(name)).filter(|lock| lock.exists());
        let locks =
            locks.map(|lock| Lock::wait(&lock, Access::Alone, || shot.note_waiting(listener)));
        let _alone = locks.collect::<Result<Vec<Lock>>>()?;
        for archive in aside::archives(root) {
            let (before, what) = (aside::bytes_under(&archive), describe(&archive));
            aside::clear(&archive)?;
            freed += before.saturating_sub(aside::bytes_under(&archive));
            lines.push(match archive.exists() {
                true => {
                    format!("left     {}: Flashpot deletes no file of yours", describe(&archive))
                }
                false => format!("removed  {what}"),
            });
        }
    }
    lines.push(match lines.is_empty() {
        true => format!("Nothing is set aside in {}.", shot.folder.root.display()),
        false => format!("{} are freed.", bytes(freed as f64)),
    });
    Ok(lines.join("\n"))
}
