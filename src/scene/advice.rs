//! Turns the parser's complaints into words about scenes, each with a suggestion.

pub const EDIT_SYNTAX: &str = "write key.path=VALUE in TOML; text needs quotes that the shell keeps: --set 'render.method=\"march\"'";

/// The tables that hold any number of things, each under its name.
pub const NAMED: [&str; 13] = [
    "balloon", "burst", "figure", "force", "light", "liquid", "object", "points", "pot", "probe",
    "solid", "source", "volume",
];

pub fn for_syntax(message: &str, in_edit: bool) -> &'static str {
    if in_edit {
        EDIT_SYNTAX
    } else if message.contains("duplicate key") {
        "write each key and each [table] once; things of one kind need names of their own"
    } else if message.contains("recurs") {
        "lists and tables may nest 80 deep, and no key needs over 8"
    } else if message.contains("escape") || message.contains("unicode") {
        "a backslash starts an escape in \"double quotes\": write paths with / or in 'single quotes'"
    } else {
        "a scene is TOML: key = value, with text in straight quotes and a point for decimals"
    }
}

pub fn for_value(message: &str) -> String {
    // serde puts each name between backticks: first the one found, then those expected.
    let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    if message.contains("\n  help: ") {
        message.into()
    } else if let [found, known @ ..] = &names[..]
        && message.starts_with("unknown ")
    {
        let kind = if message.starts_with("unknown field") { "key" } else { "choice" };
        format!("unknown {kind} `{found}`\n  help: {}", suggest(found, known))
    } else if let Some((found, known)) = message
        .strip_prefix("unexpected keys in table: ")
        .and_then(|keys| keys.split_once(", available keys: "))
    {
        let found = found.split(", ").next().unwrap_or(found);
        let known: Vec<&str> = known.split(", ").collect();
        format!("unknown key `{found}`\n  help: {}", suggest(found, &known))
    } else if let [key] = names[..]
        && message.starts_with("missing field")
    {
        format!("`{key}` is missing\n  help: add {key} = ... here")
    } else if message.starts_with("invalid type: unit variant") {
        "this choice is a table\n  help: write it as in material.glass = {} or shape.sphere = { radius = 1 }".into()
    } else if message == "invalid type: sequence, expected f64" {
        "this list does not belong here\n  help: write a number, or keyframes as { keys = [[time, value], …] }".into()
    } else if let Some((found, expected)) = message.rsplit_once(", expected ") {
        format!("{}\n  help: write {}", found.replace("sequence", "list"), in_scene_words(expected))
    } else if message.contains("exactly 1 element") || message.contains("wanted string or table") {
        "this takes exactly one choice\n  help: name one, such as shape.sphere = { radius = 1 } or method = \"path\"".into()
    } else {
        format!("{message}\n  help: `flashpot schema --reference` lists every key")
    }
}

/// Names the nearest of `known`, if one is near, and lists them all.
pub fn suggest(found: &str, known: &[&str]) -> String {
    let likeness = |name: &str| strsim::jaro_winkler(&found.to_lowercase(), &name.to_lowercase());
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let all = known.join(", ");
    match nearest {
        Some(name) if likeness(name) > 0.75 => {
            format!("did you mean `{name}`? The choices are {all}")
        }
        Some(_) => format!("the choices are {all}"),
        None => "there is nothing to choose from here".into(),
    }
}

fn in_scene_words(expected: &str) -> &str {
    match expected {
        "f64" => "a number, without quotes or units",
        "a boolean" => "true or false",
        "a string" | "path string" => "text in quotes",
        "a sequence" => "a list in [brackets]",
        "a tuple of size 2" => "a pair, [time, value]",
        "an array of length 2" => "two numbers, [width, height]",
        _ if expected.contains("3 f64") || expected.contains("DVec3") => "three numbers, [x, y, z]",
        _ if expected.starts_with("struct ") || expected == "a map" => "a table of keys",
        _ => expected,
    }
}
