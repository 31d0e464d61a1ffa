//! The reference of keys: the schema as Markdown.

use serde_json::Value;

use super::{RANGE, described};

const PREFACE: &str = "# Keys

Every key of a scene. [scene.md](scene.md) explains the file and its values, and [coming-from.md](coming-from.md) has
Houdini's and Blender's names for them. Keys marked ◆ take keyframes, and files are relative to the scene. RGB is linear
Rec.709. `flashpot schema --reference` writes this page from the comments in `src/scene`, so edit those.
";

/// Tables that several keys take. Each gets one section, to which they link.
const SHARED: [&str; 6] = ["Shape", "Material", "Texture", "Look", "Detail", "Pattern"];

/// Every key of a scene with its default, range and meaning, as Markdown.
pub fn key_reference() -> String {
    let page = Page(described());
    let (mut top, mut sections) = (Vec::new(), Vec::new());
    for (name, key) in page.0["properties"].as_object().into_iter().flatten() {
        let about = format!("{}\n\n", text(&key["description"]));
        sections.push(match &key["additionalProperties"] {
            named @ Value::Object(_) => page.section(&format!("`[{name}.NAME]`"), &about, named),
            _ if key["$ref"].is_string() => page.section(&format!("`[{name}]`"), &about, key),
            _ => {
                top.push(page.row(name, key, false));
                continue;
            }
        });
    }
    sections.extend(SHARED.map(|name| page.section(name, "", &page.0["definitions"][name])));
    format!("{PREFACE}{}{}", table("Top level", "", &top), sections.concat())
}

fn table(title: &str, about: &str, rows: &[String]) -> String {
    let head = "| Key | Default | Unit | Values | Meaning |\n|---|---|---|---|---|";
    format!("\n## {title}\n\n{about}{head}\n{}", rows.concat())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The name of the definition that a schema refers to, or nothing.
fn target(schema: &Value) -> &str {
    text(&schema["$ref"]).trim_start_matches("#/definitions/")
}

/// As a scene would write it.
fn literal(value: &Value) -> String {
    match (value, value.as_f64()) {
        (Value::Array(items), _) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        (_, Some(tiny)) if tiny != 0.0 && tiny.abs() < 1e-3 => format!("{tiny:e}"),
        (_, Some(number)) => number.to_string(),
        _ => value.to_string(),
    }
}

struct Page(Value);

impl Page {
    fn resolved<'a>(&'a self, schema: &'a Value) -> &'a Value {
        self.0["definitions"].get(target(schema)).map_or(schema, |inner| self.resolved(inner))
    }

    fn section(&self, title: &str, about: &str, schema: &Value) -> String {
        table(title, about, &self.rows("", schema))
    }

    /// Of a table's keys, each followed by those of any small table that it takes.
    fn rows(&self, prefix: &str, schema: &Value) -> Vec<String> {
        let (schema, mut rows) = (self.resolved(schema), Vec::new());
        for choice in list(&schema["oneOf"]) {
            for (name, keys) in choice["properties"].as_object().into_iter().flatten() {
                rows.push(format!(
                    "| `{prefix}{name}` | | | table | {} |\n",
                    Comment::of(choice).meaning
                ));
                rows.extend(self.rows(&format!("{prefix}{name}."), keys));
            }
        }
        for (name, key) in schema["properties"].as_object().into_iter().flatten() {
            let required = list(&schema["required"]).iter().any(|needed| needed == name);
            rows.push(self.row(&format!("{prefix}{name}"), key, required));
            let inner = key.get("items").unwrap_or(key);
            if !target(inner).is_empty() && !SHARED.contains(&target(inner)) {
                rows.extend(self.rows(&format!("{prefix}{name}."), inner));
            }
        }
        rows
    }

    fn row(&self, name: &str, key: &Value, required: bool) -> String {
        let keyed = if target(key).starts_with("Keyed") { " ◆" } else { "" };
        let Comment { meaning, unit, default } = Comment::of(key);
        let default = match key.get("default") {
            Some(value) if default.is_empty() => format!("`{}`", literal(value)),
            _ => if required { "required" } else { default }.into(),
        };
        let values =
            match (self.values(key), text(&key[RANGE]).split(';').next().unwrap_or_default()) {
                (kind, "") => kind,
                (kind, range) if kind == "number" => range.into(),
                (kind, range) => format!("{kind}, each {range}"),
            };
        format!("| `{name}`{keyed} | {default} | {unit} | {values} | {meaning} |\n")
            .replace("|  ", "| ")
    }

    fn values(&self, schema: &Value) -> String {
        let name = target(schema);
        if name == "Albedo" {
            return "[texture](#texture), or one number or three".into();
        }
        if SHARED.contains(&name) {
            return format!("[{0}](#{0})", name.to_lowercase());
        }
        let schema = self.resolved(schema);
        let parts = [list(&schema["anyOf"]), list(&schema["oneOf"])].concat();
        let mut choices: Vec<String> = (list(&schema["enum"]).iter().chain(schema.get("const")))
            .map(|choice| format!("`{choice}`"))
            .chain(parts.iter().map(|part| self.values(part)))
            .collect();
        choices.dedup();
        match (text(&schema["title"]), text(&schema["type"])) {
            _ if name.starts_with("Keyed") => self.values(&parts[0]),
            ("", _) if !choices.is_empty() => choices.join(", "),
            ("", "array") if schema["maxItems"] == 2 => "two numbers".into(),
            ("", "array") => format!("list: {}", self.values(&schema["items"])),
            ("", "object") => "table".into(),
            ("", "string") => "text".into(),
            ("", "boolean") => "`true`, `false`".into(),
            ("", _) => "number".into(),
            (title, _) => title.into(),
        }
    }
}

/// A key's doc comment: "Its meaning. Unit: m. Default: `1`." A key needs the last part if its type
/// gives no default.
struct Comment<'a> {
    meaning: &'a str,
    unit: &'a str,
    default: &'a str,
}

impl<'a> Comment<'a> {
    fn of(key: &'a Value) -> Self {
        let whole = text(&key["description"]).trim_end_matches('.');
        let (rest, default) = whole.split_once(". Default: ").unwrap_or((whole, ""));
        let (meaning, unit) = rest.split_once(". Unit: ").unwrap_or((rest, ""));
        Self { meaning, unit, default }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_has_its_default_and_every_number_its_unit() {
        let (page, mut faults, mut count) = (key_reference(), Vec::new(), 0);
        for row in page.lines().filter(|row| row.starts_with("| `")) {
            let [_, key, default, unit, values, meaning, _] =
                row.split('|').map(str::trim).collect::<Vec<_>>()[..]
            else {
                panic!("not five columns: {row}");
            };
            let is_table = ["table", "[look](#look)", "[pattern](#pattern)"].contains(&values);
            let is_number = values.contains("number")
                || values.contains("[x, y, z]")
                || !values.contains(['`', '['])
                    && values.contains(|mark: char| mark.is_ascii_digit());
            if (default.is_empty() && !is_table)
                || (is_number && unit.is_empty())
                || meaning.contains("Without it")
            {
                faults.push(key);
            }
            count += 1;
        }
        assert!(faults.is_empty() && count > 400, "{faults:?} of {count}");
    }
}
