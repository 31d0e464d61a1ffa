//! Folders of users' files under `tests/fixtures/readers`.

use std::path::Path;

use crate::workspace::Workspace;

/// A workspace that holds one folder's files.
pub fn case(name: &str) -> Workspace {
    let workspace = Workspace::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/readers").join(name);
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        workspace.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    workspace
}

#[track_caller]
pub fn assert_within(found: f64, due: f64, share: f64) {
    assert!((found - due).abs() <= share * due.abs(), "{found} is not {due}");
}
