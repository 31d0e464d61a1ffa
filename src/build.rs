//! Fingerprints the code that pictures and exports depend on, so that the work of a build that may
//! draw differently is stale, whatever its version number.

use std::path::{Path, PathBuf};

/// These reach a picture only through the cache, which counts by its bytes, or not at all.
const LEFT_OUT: [&str; 5] = ["cli", "sim", "store", "tests", "tests.rs"];

fn sources(directory: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in directory.read_dir()? {
        let path = entry?.path();
        if LEFT_OUT.iter().any(|name| path.ends_with(name)) {
            continue;
        } else if path.is_dir() {
            files.extend(sources(&path)?);
        } else if path.extension().is_some_and(|kind| kind == "rs" || kind == "py") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn main() -> std::io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    for file in sources("src".as_ref())? {
        let mut bytes = std::fs::read(file)?;
        // The same on a checkout with CRLF.
        bytes.retain(|&byte| byte != b'\r');
        hasher.update(&bytes);
    }
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=FLASHPOT_CODE={}", &hasher.finalize().to_hex()[..16]);
    Ok(())
}
