//! A throw-away folder to run commands in.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use tempfile::TempDir;

/// A scene that renders `cloud.vdb` and simulates nothing. `file` is on line 2.
const STILL: &str = "[volume.cloud]
file = 'cloud.vdb'
density_scale = 20
[camera]
position = [0.8, -3, 0.8]
look_at = [0.8, 0.8, 0.8]
[sky]
[render]
size = [16, 12]
samples = 4
";

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

/// Starts with `puff.toml`, `still.toml` and `cloud.vdb`.
pub struct Workspace(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn expect(self, status: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{self:?}");
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no `{phrase}` in {}", self.stderr);
        }
        self
    }
}

impl Workspace {
    pub fn new() -> Self {
        let workspace = Self(tempfile::tempdir().unwrap());
        workspace.write("puff.toml", fixture("puff.toml"));
        workspace.write("still.toml", STILL);
        workspace.write("cloud.vdb", fixture("vdb/ovdb10_float.vdb"));
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flashpot"));
        command.current_dir(self.0.path()).args(arguments.split(' ')).env_remove("FLASHPOT_SIMD");
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> Outcome {
        self.run(arguments).expect(0, &[])
    }

    pub fn inspect(&self, file: &str) -> serde_json::Value {
        serde_json::from_str(&self.succeed(&format!("inspect {file} --json")).stdout).unwrap()
    }

    /// The mean of a channel of an EXR.
    pub fn mean(&self, file: &str, channel: &str) -> f64 {
        let channels = self.inspect(file)["parts"][0]["channels"].take();
        let found = channels.as_array().unwrap().iter().find(|found| found["name"] == channel);
        found.unwrap()["mean"].as_f64().unwrap()
    }

    /// One column of an output folder's `stats.csv`.
    pub fn column(&self, folder: &str, name: &str) -> Vec<f64> {
        let text = self.text(&format!("{folder}/stats.csv"));
        let mut rows = text.lines().map(|row| row.split(','));
        let column = rows.next().unwrap().position(|title| title == name).unwrap();
        rows.map(|mut row| row.nth(column).unwrap().parse().unwrap()).collect()
    }

    /// Every file under a folder, hidden ones too, with a hash of its bytes.
    pub fn files(&self, folder: &str) -> BTreeMap<String, blake3::Hash> {
        let mut files = BTreeMap::new();
        for entry in self.path(folder).read_dir().unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            let path = format!("{folder}/{name}");
            if entry.path().is_dir() {
                let inner = self.files(&path).into_iter();
                files.extend(inner.map(|(file, hash)| (format!("{name}/{file}"), hash)));
            } else {
                files.insert(name, blake3::hash(&self.read(&path)));
            }
        }
        files
    }

    /// [`Self::files`], without the records and checkpoints.
    pub fn outputs(&self, folder: &str) -> BTreeMap<String, blake3::Hash> {
        self.files(folder).into_iter().filter(|(name, _)| !name.starts_with("state/")).collect()
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.outputs(folder).into_keys().collect()
    }

    /// Every file must be the same, and there must be no others but those set aside.
    #[track_caller]
    pub fn assert_same(&self, folder: &str, reference: &str) {
        let [found, due] = [folder, reference].map(|folder| self.files(folder));
        let names = found.keys().chain(due.keys()).filter(|name| !name.starts_with("previous/"));
        let wrong: BTreeSet<_> = names.filter(|&name| found.get(name) != due.get(name)).collect();
        assert!(wrong.is_empty(), "{folder} differs from {reference} in {wrong:?}");
    }

    /// Runs a command, and returns the files of the folder that it wrote, whether changed or not.
    #[track_caller]
    pub fn rewritten(&self, folder: &str, arguments: &str) -> (Vec<String>, Outcome) {
        let file = |name: &String| self.path(&format!("{folder}/{name}"));
        let time = |name: &String| file(name).metadata().unwrap().modified().unwrap();
        // So that a coarse clock cannot give a new file the old one's time.
        for name in self.names(folder) {
            File::options()
                .write(true)
                .open(file(&name))
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH)
                .unwrap();
        }
        let outcome = self.succeed(arguments);
        let names = self.names(folder).into_iter().filter(|name| !name.starts_with("previous/"));
        (names.filter(|name| time(name) != SystemTime::UNIX_EPOCH).collect(), outcome)
    }

    /// Writes a shell script that stands in for another program, under `bin/`.
    #[cfg(unix)]
    pub fn program(&self, name: &str, script: &str) {
        use std::os::unix::fs::PermissionsExt;
        self.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(
            self.path(&format!("bin/{name}")),
            PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }

    /// Keeps only the first half of a file.
    pub fn truncate(&self, name: &str) {
        let bytes = self.read(name);
        self.write(name, &bytes[..bytes.len() / 2]);
    }

    /// Changes a byte in the middle of a file.
    pub fn corrupt(&self, name: &str) {
        let mut bytes = self.read(name);
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        self.write(name, bytes);
    }
}
