//! The JSON Schema of scene files. The scene's types give its keys and defaults, their doc comments
//! its descriptions, and the parser itself its ranges.

mod places;
mod reference;
mod spelling;

use std::collections::BTreeSet;

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::{Map, Value};

use super::SceneKeys;
pub use places::{keys_under, places_of};
pub use reference::key_reference;
pub use spelling::Vector;

/// Where a key's schema keeps its range in words.
const RANGE: &str = "x-range";

/// A JSON Schema (draft 7) of scene files, for editors.
pub fn schema() -> String {
    let mut schema = Schema::try_from(described()).expect("a schema is an object");
    SchemaSettings::draft07().transforms.iter_mut().for_each(|old| old.transform(&mut schema));
    serde_json::to_string_pretty(&schema).expect("a schema is JSON")
}

/// Without ranges, which take a parse for each key.
fn undescribed() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.transforms.clear());
    let mut schema = settings.into_generator().into_root_schema_for::<SceneKeys>();
    RecursiveTransform(|part: &mut Schema| part.as_object_mut().into_iter().for_each(for_toml))
        .transform(&mut schema);
    schema.to_value()
}

/// Still with keywords beside `$ref`, which draft 7 ignores.
fn described() -> Value {
    let mut root = undescribed();
    (root["title"], root["description"]) = ("Flashpot scene".into(), "A scene file.".into());
    // The comments on types are for programmers, and those on fields for users.
    for definition in root["definitions"].as_object_mut().into_iter().flat_map(Map::values_mut) {
        definition.as_object_mut().map(|definition| definition.shift_remove("description"));
    }
    for key in keys(&root) {
        // A table would take the list for its first keys.
        let target = root.pointer(&format!("{}/$ref", key.pointer)).and_then(Value::as_str);
        let place = target.map_or(&key.pointer[..], |target| &target[1..]);
        let is_table = root.pointer(&format!("{place}/properties")).is_some();
        let Some(range) = key.range(f64::NAN).filter(|_| !is_table) else { continue };
        let schema = root.pointer_mut(&key.pointer).expect("the key was found there");
        for (keyword, bound) in bounds(&range) {
            schema[keyword] = bound.into();
        }
        schema[RANGE] = range.into();
    }
    root
}

/// TOML has no null: an optional key is left out.
fn for_toml(schema: &mut Map<String, Value>) {
    if let Some([only, null]) = schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && null["type"] == "null"
        && let Value::Object(only) = only.clone()
    {
        schema.shift_remove("anyOf");
        schema.extend(only);
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        schema["type"] = types[0].clone();
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ");
    }
    schema.retain(|keyword, value| !(value.is_null() || keyword == "format" && value.is_string()));
}

/// A key of the schema, and one place in a scene where it may stand.
struct Key {
    pointer: String,
    /// TOML, with `?` for the value.
    scene: String,
}

impl Key {
    /// What the parser asks for, if it finds this number out of range.
    fn range(&self, number: f64) -> Option<String> {
        let values = [toml::Value::from(number), vec![number; 3].into(), vec![number; 2].into()];
        values.iter().find_map(|value| {
            let refusal = toml::from_str::<SceneKeys>(&self.scene.replace('?', &value.to_string()));
            Some(refusal.err()?.message().split_once("out of range\n  help: use ")?.1.into())
        })
    }
}

/// Each key once, however many tables share its definition.
fn keys(root: &Value) -> Vec<Key> {
    let (mut keys, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending = vec![(String::new(), "?".to_owned())];
    while let Some((pointer, scene)) = pending.pop() {
        let Some(schema) = root.pointer(&pointer).filter(|_| seen.insert(pointer.clone())) else {
            continue;
        };
        for name in schema["properties"].as_object().into_iter().flat_map(Map::keys) {
            let entry = format!("{name} = ?");
            let table = if pointer.is_empty() { entry } else { format!("{{ {entry} }}") };
            let (pointer, scene) =
                (format!("{pointer}/properties/{name}"), scene.replace('?', &table));
            pending.push((pointer.clone(), scene.clone()));
            keys.push(Key { pointer, scene });
        }
        pending.extend(schema["$ref"].as_str().map(|target| (target[1..].into(), scene.clone())));
        for list in ["anyOf", "oneOf"] {
            let count = schema[list].as_array().map_or(0, Vec::len);
            pending.extend((0..count).map(|at| (format!("{pointer}/{list}/{at}"), scene.clone())));
        }
        for (keyword, form) in [("items", "[?]"), ("additionalProperties", "{ name = ? }")] {
            pending.push((format!("{pointer}/{keyword}"), scene.replace('?', form)));
        }
    }
    keys
}

/// The keywords that a range in words stands for, such as "degrees above 0 and below 180".
fn bounds(range: &str) -> Vec<(&'static str, f64)> {
    let words: Vec<&str> = range.split(';').next().unwrap_or(range).split(' ').collect();
    let bound = |at: usize| {
        let keyword = match (words[at.saturating_sub(1)], &words[at + 1..]) {
            ("from", _) | (_, ["or", "more"]) => "minimum",
            ("to", _) => "maximum",
            ("above", _) => "exclusiveMinimum",
            ("below", _) => "exclusiveMaximum",
            _ => return None,
        };
        Some((keyword, words[at].parse().ok()?))
    };
    (0..words.len()).filter_map(bound).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_is_described_and_its_bounds_are_the_parsers() {
        let (root, mut bounded) = (described(), 0);
        for key in keys(&root) {
            let (schema, place) = (root.pointer(&key.pointer).unwrap(), &key.scene);
            let choice = key.pointer.rsplit_once("/properties/").unwrap().0;
            let is_choice = choice.contains("/oneOf/") && !choice.contains("/properties/");
            let owner = if is_choice { root.pointer(choice).unwrap() } else { schema };
            let is_face = choice.ends_with("/moving");
            assert!(is_face || owner["description"].is_string(), "{place} has no doc comment");
            for (keyword, bound) in bounds(schema[RANGE].as_str().unwrap_or_default()) {
                let beyond = if keyword.ends_with("inimum") { bound - 1.0 } else { bound + 1.0 };
                let is_excluded = keyword.starts_with("exclusive");
                assert_eq!(key.range(bound).is_some(), is_excluded, "{place} at {bound}");
                assert!(key.range(beyond).is_some(), "{place} takes {beyond}");
                bounded += 1;
            }
        }
        assert!(bounded > 150, "only {bounded} bounds were found");
    }
}
