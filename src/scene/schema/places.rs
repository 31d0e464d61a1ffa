//! Where a key of some name may stand, for a user who has put it in another table.

use serde_json::Value;

use super::undescribed;

/// Tables nest no deeper than `source.NAME.shape.sphere.radius`.
const DEEPEST: usize = 4;

/// The full path of each key of this name, with `NAME` for a table's own.
pub fn places_of(key: &str) -> Vec<Vec<String>> {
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
            found.extend((name == key).then(|| path.clone()));
            pending.push((path, schema));
        }
    }
    found.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    found.dedup();
    found
}
