//! Tables whose names become the names of files in one folder.

use std::collections::BTreeMap;

use super::Document;
use crate::error::Result;

/// In bytes. File systems allow 255, less the frame number and the extension.
const LONGEST: usize = 200;

/// Each key is a kind of table and a name, such as `["liquid", "water"]`.
pub fn validate<'a>(
    keys: impl Iterator<Item = [&'a str; 2]>,
    reserved: &[&str],
    document: &Document,
) -> Result<()> {
    // Windows and macOS take names that differ only in case for one file.
    let mut taken: BTreeMap<String, String> =
        reserved.iter().map(|&name| (name.into(), format!("the {name}"))).collect();
    for key @ [_, name] in keys {
        let allowed = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
        if name.is_empty() || name.len() > LONGEST || !name.chars().all(allowed) {
            let help = format!("use letters, digits, - and _, in at most {LONGEST} bytes");
            return Err(document.error(&key, "this cannot be the name of a file", &help));
        }
        if let Some(other) = taken.insert(name.to_lowercase(), key.join(".")) {
            let problem = format!("its files would have the same name as those of {other}");
            return Err(document.error(&key, &problem, "rename it"));
        }
    }
    Ok(())
}
