//! Finds numbered file sequences on disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::scene::foreign::numbered;

/// The largest value that `time.first` allows.
const LAST_FRAME: u32 = 1_000_000;
/// In the middle of a name, a number with fewer digits is a version or a take, not a frame.
const FRAME_DIGITS: usize = 3;

/// An unbroken range of frame numbers that all have a file.
pub struct Run {
    /// The path, with `#` for each digit of the frame number.
    pub pattern: PathBuf,
    pub first: u32,
    pub frames: u32,
}

/// The longest run that contains this file. `None` if the file is not part of a sequence.
pub fn run_of(path: &Path) -> Option<Run> {
    let name = path.file_name()?.to_str()?;
    let (stem, mut runs) = (name.rsplit_once('.')?.0, Vec::new());
    let is_digit = |mark: char| mark.is_ascii_digit();
    let ends = (1..=stem.len()).filter(|&end| {
        stem.as_bytes()[end - 1].is_ascii_digit() && !stem[end..].starts_with(is_digit)
    });
    for end in ends {
        let before = stem[..end].trim_end_matches(is_digit);
        let digits = &stem[before.len()..end];
        let Ok(number @ 0..=LAST_FRAME) = digits.parse::<u32>() else { continue };
        // `10` may be padded to one digit or to two. Of equally long runs, the last one wins.
        for width in
            (1..=digits.len()).filter(|_| end == stem.len() || digits.len() >= FRAME_DIGITS)
        {
            let pattern = path.with_file_name([before, &"#".repeat(width), &name[end..]].concat());
            let file = |number: u32| numbered(&pattern, number.into());
            let exists = |number: &u32| file(*number).is_some_and(|file| file.exists());
            if file(number).as_deref() == Some(path) {
                let first = (0..=number).rev().take_while(exists).last()?;
                let last = (number..=LAST_FRAME).take_while(exists).last()?;
                runs.push(Run { pattern, first, frames: last - first + 1 });
            }
        }
    }
    runs.into_iter().max_by_key(|run| run.frames).filter(|run| run.frames > 1)
}

/// Every file that fits a pattern, by its number.
pub fn files(pattern: &Path) -> BTreeMap<i64, PathBuf> {
    let name = pattern.file_name().and_then(|name| name.to_str());
    let Some((before, after)) = name.and_then(|name| name.rsplit_once('#')) else {
        return BTreeMap::new();
    };
    let entries = pattern.with_file_name(".").read_dir().into_iter().flatten().flatten();
    let files = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let digits = name.strip_prefix(before.trim_end_matches('#'))?.strip_suffix(after)?;
        let number = digits.parse().ok()?;
        Some((number, numbered(pattern, number).filter(|file| file.ends_with(&name))?))
    });
    files.collect()
}

/// Fails with a hint if the frame's file exists only with a different zero padding.
pub fn check_padding(pattern: &Path, number: i64) -> Result<()> {
    let attempt = || {
        let missing = numbered(pattern, number).filter(|file| !file.exists())?;
        let (before, after) = pattern.file_name()?.to_str()?.rsplit_once('#')?;
        let mut names =
            (1..=9).map(|width| [before.trim_end_matches('#'), &"#".repeat(width), after].concat());
        let fitting = names.find(|name| {
            numbered(&pattern.with_file_name(name), number).is_some_and(|file| file.exists())
        })?;
        let message = format!(
            "the sequence has no such file\n  help: its numbers are padded otherwise: write \"{fitting}\""
        );
        Some(Error::input(message).at(missing.display()))
    };
    attempt().map_or(Ok(()), Err)
}

/// Formats a list of files as the first and a count of the rest.
pub fn and_more(first: &Path, more: usize) -> String {
    match more {
        0 => first.display().to_string(),
        _ => format!("{} (and {more} more)", first.display()),
    }
}
