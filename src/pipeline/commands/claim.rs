//! A command's claim on its output folder: it guards against other scenes, other processes and
//! overwriting the user's files.
//!
//! A claim has two phases. `Claim::new` only checks, so that bad input leaves nothing behind, and
//! `Claim::commit` then creates the folder and records its owner.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::event::{Event, Listener};
use crate::pipeline::cache::archiving;
use crate::pipeline::cache::identity::Relation;
use crate::pipeline::cache::keys::Keys;
use crate::pipeline::cache::records::Records;
use crate::pipeline::shot::Shot;
use crate::store::owner::{Owner, Source, path_from};
use crate::store::{Access, BakeKind, Checkpoints, Lock, RETIMED, Receipt, SURFACE};

/// A callback that commits a claim. A command calls it after validating its input and before
/// writing.
pub type CommitClaim<'a> = &'a mut dyn FnMut() -> Result<()>;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Takes the run lock exclusively: one process at a time.
    MaySimulate,
    /// Shares the cache lock: any number of processes, even while a simulation runs.
    ReadsCache,
}

pub struct Claim<'a> {
    shot: &'a Shot,
    role: Role,
    lock: Option<Lock>,
    /// Whether `--force` has taken the folder from another scene.
    is_taken_over: bool,
    listener: Listener<'a>,
}

impl<'a> Claim<'a> {
    /// Locks the folder if it has been used before, and checks that none of the `planned` outputs
    /// is a file of the user's. It creates nothing.
    pub fn new(
        shot: &'a Shot,
        role: Role,
        planned: impl IntoIterator<Item = PathBuf>,
        listener: Listener<'a>,
    ) -> Result<Self> {
        let mut claim = Self { shot, role, lock: None, is_taken_over: false, listener };
        shot.move_former_folder(listener)?;
        shot.check_inputs_are_safe()?;
        claim.check_owner()?;
        shot.folder.manifest.admit(planned)?;
        if shot.folder.run_lock().exists() {
            claim.lock()?;
        }
        Ok(claim)
    }

    /// Creates and locks the folder, and records this scene as its owner.
    pub fn commit(&mut self) -> Result<()> {
        let folder = &self.shot.folder;
        folder.prepare_state()?;
        if self.lock.is_none() {
            self.lock()?;
        }
        folder.tidy();
        let _alone = Lock::wait(&folder.state("scene.lock"), Access::Alone, || ())?;
        let (root, name) = (&folder.root, folder.scene.to_string_lossy());
        match self.check_owner()? {
            None | Some((Relation::Same, _)) => {}
            // The folder stays the original's, so an edit to the copy cannot replace its pictures.
            Some((Relation::Copy, owner)) if owner.name == name => return Ok(()),
            Some((Relation::Other, _)) => {
                self.is_taken_over = true;
                folder.manifest.preserve(is_picture)?;
                Receipt::outdate_all(root)?;
            }
            Some((relation, owner)) => {
                if owner.name != name {
                    let note =
                        format!("{}: taking over the work of `{}`", root.display(), owner.name);
                    (self.listener)(Event::Note(&note));
                    // Pictures that already have the new name belong to an earlier owner, so
                    // archive them.
                    let has_name = |file: &str| {
                        file.rsplit('/')
                            .next()
                            .is_some_and(|file| file.starts_with(&format!("{name}.")))
                    };
                    folder.manifest.preserve(|file| is_picture(file) && has_name(file))?;
                    folder.rename_pictures(&owner.name, relation == Relation::Copy)?;
                }
                if relation < Relation::Copy {
                    folder.manifest.preserve(is_picture)?;
                }
            }
        }
        let source =
            Source { path: path_from(root, &self.shot.path), digest: self.shot.digest.clone() };
        Owner { name: name.into(), source: Some(source) }.write(root)
    }

    /// Commits only if some scene has filled the folder, so that its pictures take this scene's
    /// name.
    pub fn commit_if_filled(&mut self) -> Result<()> {
        if self.check_owner()?.is_some() { self.commit() } else { Ok(()) }
    }

    /// Whether `--force` asks to redo a finished simulation. It does not when it served to take the
    /// folder from another scene.
    pub fn simulates_again(&self) -> bool {
        self.shot.force && !self.is_taken_over
    }

    fn lock(&mut self) -> Result<()> {
        let folder = &self.shot.folder;
        let (path, access) = match self.role {
            Role::MaySimulate => (folder.run_lock(), Access::Alone),
            Role::ReadsCache => (folder.cache_lock(), Access::Shared),
        };
        self.lock = Some(Lock::wait(&path, access, || self.shot.note_waiting(self.listener))?);
        self.check_owner().map(drop)
    }

    fn check_owner(&self) -> Result<Option<(Relation, Owner)>> {
        let Shot { folder, force, .. } = self.shot;
        match self.shot.relation(&folder.root) {
            Ok(Some((Relation::Other, owner))) if !force => Err(Error::input(format!(
                "this folder belongs to another scene, {}\n  help: choose another folder with -o, or add --force to take it over and have its work set aside",
                self.shot.describe(&owner)
            ))
            .at(folder.root.display())),
            Err(_) if *force => Ok(None),
            found => found,
        }
    }
}

/// Whether a path, relative to the folder, is a frame or a movie.
fn is_picture(name: &str) -> bool {
    ["exr/", "deep/", "png/", "jpg/"].iter().any(|start| name.starts_with(start))
        || [".gif", ".mp4"].iter().any(|end| name.ends_with(end) && !name.contains('/'))
}

impl Shot {
    /// Claims the folder ahead of farm jobs and applies `--force` once, so that no job needs that
    /// flag. `scripts` are the job files.
    pub(super) fn claim_for_jobs(&self, scripts: Vec<PathBuf>, listener: Listener) -> Result<()> {
        self.move_former_folder(listener)?;
        let (keys, folder) = (Keys::new(self), &self.folder);
        let role = if self.force { Role::MaySimulate } else { Role::ReadsCache };
        let planned: Vec<PathBuf> = self.planned_by_run().chain(scripts).collect();
        let mut claim = Claim::new(self, role, planned.clone(), listener)?;
        if !self.force {
            Checkpoints::refuse_newer(&folder.root)?;
            Records::read(self, &keys)?.check_cache(true, listener)?;
            return claim.commit();
        }
        claim.commit()?;
        folder.manifest.move_foreign_aside(planned)?;
        let used = [self.scene.simulation.is_some(), self.scene.upres.is_some()];
        for (kind, _) in BakeKind::ALL.into_iter().zip(used).filter(|kind| kind.1) {
            archiving::select_bake(self, &keys, (kind, claim.simulates_again()), listener)?;
        }
        Receipt::outdate_all(&folder.root)
    }

    /// Renames the default folder after a scene that has been renamed.
    pub(super) fn move_former_folder(&self, listener: Listener) -> Result<()> {
        let root = &self.folder.root;
        let Some(former) = self.before_renaming().map(|shot| shot.folder) else { return Ok(()) };
        for lock in [former.run_lock(), former.cache_lock()].iter().filter(|lock| lock.exists()) {
            // Release the lock at once: Windows cannot rename a folder that holds an open file.
            Lock::wait(lock, Access::Alone, || self.note_waiting(listener))?;
        }
        let [from, to] = [&former.root, root].map(|path| path.display());
        match std::fs::rename(&former.root, root) {
            Ok(()) => {
                listener(Event::Note(&format!("the scene was renamed, so {from} is now {to}")))
            }
            // Another process was quicker.
            Err(_) if root.exists() => {}
            Err(cause) => return Err(Error::unwritable(cause).at(to)),
        }
        Claim::new(self, Role::ReadsCache, [], listener)?.commit()
    }

    /// Refuses an input file that lies where the shot's own output could overwrite it.
    fn check_inputs_are_safe(&self) -> Result<()> {
        for (key, file) in Keys::new(self).files() {
            let is_written = |name: &&str| match *name {
                "cache" | "previous" | "upres" => self.scene.simulation.is_some(),
                RETIMED => self.scene.simulation.is_some() && self.is_retimed,
                SURFACE => self.surfaced_liquids().next().is_some(),
                "deep" => self.scene.picture.as_ref().is_some_and(|picture| picture.render.deep),
                _ => true,
            };
            if let Some(name) = self.folder.directory_of(&file).filter(is_written) {
                return Err(self.scene.document.error(
                    key,
                    &format!(
                        "{} is in the output's {name}/, where it may be replaced",
                        file.display()
                    ),
                    "move the file, or choose another folder with -o",
                ));
            }
        }
        Ok(())
    }

    /// The owner's name and path, for a message.
    pub(super) fn describe(&self, owner: &Owner) -> String {
        let file = owner.file(&self.folder.root).map(|file| format!(" ({})", file.display()));
        format!("`{}`{}", owner.name, file.unwrap_or_default())
    }
}
