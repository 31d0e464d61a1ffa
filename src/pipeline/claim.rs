//! A command's hold on its output folder, against other scenes and other processes.

use super::keys::Keys;
use super::records::Records;
use super::{Event, Listener, Shot, displace};
use crate::error::{Error, Result};
use crate::store::{Access, Checkpoints, Lock, Sequence, Task};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// One at a time.
    MaySimulate,
    /// Any number at once, and beside a simulation that is under way.
    ReadsCache,
    /// The same, but it also writes at the top of the folder.
    Exports,
}

pub struct Claim<'a> {
    shot: &'a Shot,
    role: Role,
    lock: Option<Lock>,
    listener: Listener<'a>,
}

impl<'a> Claim<'a> {
    /// Locks a folder that has been used before, and makes nothing: bad input is to leave no trace.
    pub fn new(shot: &'a Shot, role: Role, listener: Listener<'a>) -> Result<Self> {
        let mut claim = Self { shot, role, lock: None, listener };
        shot.check_inputs_are_safe()?;
        claim.check_owner()?;
        if shot.folder.run_lock().exists() {
            claim.lock()?;
        }
        Ok(claim)
    }

    /// Readies the folder for writing.
    pub fn settle(&mut self) -> Result<()> {
        self.shot.folder.prepare_state()?;
        if self.lock.is_none() {
            self.lock()?;
        }
        self.shot.folder.take_over()
    }

    fn lock(&mut self) -> Result<()> {
        let folder = &self.shot.folder;
        let (path, access) = match self.role {
            Role::MaySimulate => (folder.run_lock(), Access::Alone),
            Role::ReadsCache | Role::Exports => (folder.cache_lock(), Access::Shared),
        };
        self.lock = Some(Lock::wait(&path, access, || self.shot.note_waiting(self.listener))?);
        self.check_owner()
    }

    fn check_owner(&self) -> Result<()> {
        let Shot { folder, force: false, .. } = self.shot else { return Ok(()) };
        let refuse = |problem: String| {
            let help = "choose another folder with -o, or add --force to write over it";
            Err(Error::input(format!("{problem}\n  help: {help}")).at(folder.root.display()))
        };
        if let Some(owner) = self.shot.other_owner()? {
            return refuse(format!("this folder belongs to another scene, `{owner}`"));
        }
        if folder.state("scene").exists() {
            return Ok(());
        }
        if self.role == Role::MaySimulate && self.shot.has_cache() {
            return refuse("its cache/ holds a simulation that Flashpot has no record of".into());
        }
        let written: &[&str] = match self.role {
            Role::MaySimulate => &["blender.py", "stage.usda", "stats.csv"],
            Role::Exports => &["blender.py", "stage.usda"],
            Role::ReadsCache => &[],
        };
        let found = written.iter().find(|name| folder.root.join(name).exists());
        found.map_or(Ok(()), |name| refuse(format!("Flashpot has no record of its {name}")))
    }
}

impl Shot {
    /// Does now what the first of several jobs would do before any work, so that none needs `--force`.
    /// Without that flag it only looks.
    pub(super) fn claim(&self, listener: Listener) -> Result<()> {
        let (keys, folder) = (Keys::new(self), &self.folder);
        if !self.force {
            self.check_inputs_are_safe()?;
            Claim { shot: self, role: Role::MaySimulate, lock: None, listener }.check_owner()?;
            Checkpoints::refuse_newer(&folder.root)?;
            return Records::read(self, &keys)?.check_cache(true, listener);
        }
        let mut claim = Claim::new(self, Role::MaySimulate, listener)?;
        claim.settle()?;
        if self.scene.simulation.is_some() {
            displace::bake(self, &keys, listener)?;
        }
        Task::forget_all(folder)
    }

    /// Refuses a file that the scene reads from a place where its own output could replace it.
    fn check_inputs_are_safe(&self) -> Result<()> {
        for (key, file) in Keys::new(self).files() {
            let is_written = |name: &&str| {
                self.scene.simulation.is_some() || !["cache", "previous"].contains(name)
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

    pub(super) fn other_owner(&self) -> Result<Option<String>> {
        Ok(self.folder.owner()?.filter(|owner| *owner != self.folder.scene.to_string_lossy()))
    }

    /// Whether the simulation's first frame would replace any file.
    pub(super) fn has_cache(&self) -> bool {
        let Some(simulation) = &self.scene.simulation else { return false };
        let pots = simulation.gas.iter().flat_map(|gas| gas.pots.keys());
        let bursts = simulation.bursts.iter().flat_map(|setup| setup.bursts.keys());
        let balloons = simulation.balloons.iter().flat_map(|setup| setup.balloons.keys());
        let names =
            pots.chain(bursts).chain(simulation.liquids.keys()).chain(simulation.solids.keys());
        let names: Vec<String> =
            names.cloned().chain(balloons.map(|name| format!("{name}.rig"))).collect();
        let gas = simulation.gas.as_ref().map(|_| Sequence::Gas);
        let mut sequences = names.iter().map(|name| Sequence::Points(name)).chain(gas);
        sequences
            .any(|sequence| self.folder.file(sequence, *self.scene.time.frames().start()).exists())
    }

    pub(super) fn note_waiting(&self, listener: Listener) {
        listener(Event::Note(&format!(
            "waiting for another run in {}",
            self.folder.root.display()
        )));
    }
}
