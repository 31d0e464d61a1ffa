//! Which reader a file gets, and which other files that opens.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use super::{abaqus, gmsh, tetgen};
use crate::error::{Error, Result};
use crate::geom::Tets;

/// Gives a file's bytes. Its errors name the file.
pub type Open<'a> = &'a dyn Fn(&Path) -> Result<Vec<u8>>;

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// The mesh, and a warning of what was not read. Errors name the file.
pub fn read(path: &Path, open: Open) -> Result<(Tets, Option<String>)> {
    let sibling = |extension| open(&path.with_extension(extension));
    let plain = |tets| (tets, None);
    match extension(path).as_str() {
        "msh" | "msh2" | "msh4" => gmsh::read(&open(path)?).map(plain),
        "inp" => abaqus::read(path, &open(path)?, open),
        "node" => tetgen::read(&open(path)?, &sibling("ele")?).map(plain),
        "ele" => tetgen::read(&sibling("node")?, &open(path)?).map(plain),
        _ => Err(Error::input(
            "this is not named as a mesh of tetrahedra\n  help: use a .msh, .inp, .node or .ele file; to fill a surface, write shape.mesh = { file = ... }",
        )),
    }
    .map_err(|error| error.at(path.display()))
}

/// Every other file that [`read`] opens, in its order, under the folder that `path` is in: the
/// other half of TetGen's pair, or all that a deck includes. Empty if a deck cannot be followed.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    let opened = RefCell::new(Vec::new());
    let open = |file: &Path| {
        // A pipe or a device might never end.
        let bytes = file.is_file().then(|| std::fs::read(file).ok()).flatten();
        opened.borrow_mut().extend(bytes.as_ref().map(|_| file.to_path_buf()));
        bytes.ok_or_else(|| Error::input("cannot read the file"))
    };
    match extension(path).as_str() {
        "node" => vec![path.with_extension("ele")],
        "ele" => vec![path.with_extension("node")],
        "inp" => open(path)
            .and_then(|bytes| abaqus::walk(path, &bytes, &open, &mut |_| Ok(())))
            .map_or(Vec::new(), |()| opened.borrow_mut().split_off(1)),
        _ => Vec::new(),
    }
}
