//! Where keys may stand, for the messages about one that is misplaced.

use serde_json::Value;

use super::undescribed;

/// Tables nest no deeper than `source.NAME.shape.sphere.radius`.
const DEEPEST: usize = 4;

/// The path of each key of this name, the shortest first.
pub fn places_of(key: &str) -> Vec<Vec<String>> {
    paths().into_iter().filter(|path| path[path.len() - 1] == key).collect()
}

/// The keys that a table takes, or for a value with keyframes `keys` and `interpolation`.
pub fn keys_under(table: &[String]) -> Vec<String> {
    let is_under = |path: &Vec<String>| {
        path.len() == table.len() + 1 && path.iter().zip(table).all(|(a, b)| a == b || a == "NAME")
    };
    paths().into_iter().filter(is_under).filter_map(|mut path| path.pop()).collect()
}

/// The full path of every key, with `NAME` for a table's own.
fn paths() -> Vec<Vec<String>> {
    let (root, mut found) = (undescribed(), Vec::new());
    let mut pending = vec![(Vec::<String>::new(), &root)];
    while let Some((path, schema)) = pending.pop() {
        let target = schema["$ref"].as_str().and_then(|target| root.pointer(&target[1..]));
        let choices = ["anyOf", "oneOf"].into_iter().flat_map(|list| schema[list].as_array());
        let same = target.into_iter().chain(choices.flatten()).chain(schema.get("items"));
        pending.extend(same.map(|schema| (path.clone(), schema)));
        let named = schema.get("additionalProperties").filter(|it| it.is_object());
        let keys = schema["properties"].as_object().into_iter().flatten();
        let inner = keys
            .map(|(name, key)| (name.as_str(), key))
            .chain(named.map(|it: &Value| ("NAME", it)));
        for (name, schema) in inner.filter(|_| path.len() <= DEEPEST) {
            let path = [&path[..], &[name.into()]].concat();
            found.push(path.clone());
            pending.push((path, schema));
        }
    }
    found.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    found.dedup();
    found
}
