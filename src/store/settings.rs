//! All that a piece of work depends on, in a form that can say what changed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::scene::Quality;

/// Characters of a value that are kept. A longer one ends in its hash.
const LONGEST: usize = 60;
/// Changes that an explanation names.
const NAMED: usize = 3;

/// Values by their keys in the scene. What is not a key has its name in brackets.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Settings(BTreeMap<String, String>);

/// 64 bits, which tell versions of one shot apart.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
    }
    hasher.finalize().to_hex()[..16].into()
}

impl Settings {
    /// The value of a table, whose keys are settings of their own.
    pub const TABLE: &str = "set";
    pub const QUALITY: &str = "--quality";
    /// Set only where a picture shows a simulation of a lower quality than its own.
    pub const CACHE_QUALITY: &str = "(quality of the cache)";

    pub fn with(mut self, key: &str, value: &str) -> Self {
        let value = match value.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}… {}", &value[..end], digest([value])),
            None => value.into(),
        };
        self.0.insert(key.into(), value);
        self
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn without(mut self, key: &str) -> Self {
        self.0.remove(key);
        self
    }

    /// Only the scene's own keys.
    pub fn of_scene(mut self) -> Self {
        self.0.retain(|key, _| !key.starts_with(['(', '-']));
        self
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Of the work, or of the simulation that it shows if that is lower.
    pub fn quality(&self) -> Quality {
        let name = self.get(Self::CACHE_QUALITY).or(self.get(Self::QUALITY));
        let mut lower = [Quality::Draft, Quality::Preview].into_iter();
        lower.find(|quality| name == Some(&quality.to_string())).unwrap_or(Quality::Final)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn digest(&self) -> String {
        digest(self.0.iter().flat_map(|(key, value)| [key, value]))
    }

    /// Such as `gas.vorticity: 1 -> 2`. `None` if they are the same.
    pub fn changes_since(&self, old: &Self) -> Option<String> {
        let keys: BTreeSet<&String> = self.0.keys().chain(old.0.keys()).collect();
        let values = |key| [old, self].map(|all| all.0.get(key).map_or("not set", String::as_str));
        let mut changed: Vec<&String> =
            keys.into_iter().filter(|&key| old.0.get(key) != self.0.get(key)).collect();
        // A changed key says more than the table that it brought, or than the files that it changed.
        let rank = |key: &'_ String| {
            let is_table = [old, self]
                .iter()
                .any(|all| all.0.get(key).is_some_and(|value| value == Self::TABLE));
            (key.starts_with('('), is_table)
        };
        let best = changed.iter().map(|key| rank(key)).min()?;
        changed.retain(|key| rank(key) == best);
        let named = changed.iter().take(NAMED).map(|&key| match key.starts_with('(') {
            true => format!("new {}", key.trim_matches(['(', ')'])),
            false => format!("{key}: {}", values(key).join(" -> ")),
        });
        let more = (changed.len() > NAMED).then(|| format!("and {} more", changed.len() - NAMED));
        Some(named.chain(more).collect::<Vec<_>>().join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_names_its_key_and_long_values_are_told_apart() {
        let old = Settings::default().with("(cache)", "a").with("seed", "1");
        assert_eq!(old.changes_since(&old), None);
        let new = old.clone().with("(cache)", "b");
        assert_eq!(new.changes_since(&old).unwrap(), "new cache");
        let new = new.with("sun", Settings::TABLE).with("sun.angle", "2").without("seed");
        assert_eq!(new.changes_since(&old).unwrap(), "seed: 1 -> not set; sun.angle: not set -> 2");

        let long = |end: &str| Settings::default().with("keys", &("煙".repeat(500) + end));
        assert!(long("a").changes_since(&long("b")).is_some_and(|text| text.len() < 500));
    }
}
