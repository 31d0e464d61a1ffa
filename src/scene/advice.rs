//! Turns the parser's complaints into words about scenes, each with a suggestion.

use super::schema::{keys_under, places_of};

pub const EDIT_SYNTAX: &str = "write key.path=VALUE in TOML; text needs quotes that the shell keeps: --set 'render.method=\"march\"'";

/// The tables that hold any number of things, each under its name.
pub const NAMED: [&str; 13] = [
    "balloon", "burst", "figure", "force", "light", "liquid", "object", "points", "pot", "probe",
    "solid", "source", "volume",
];

/// Other programs' words, and our keys for them.
const SYNONYMS: [(&str, &str); 21] = [
    ("Cd", "colour"),
    ("axis", "rotation"),
    ("bloom", "glare"),
    ("color", "tint"),
    ("color", "albedo"),
    ("colour", "tint"),
    ("colour", "albedo"),
    ("confinement", "vorticity"),
    ("dissolve", "dissipation"),
    ("divsize", "voxel_size"),
    ("domain", "bounds"),
    ("emitter", "source"),
    ("location", "position"),
    ("resolution", "voxel_size"),
    ("resolution", "size"),
    ("substeps", "steps_per_frame"),
    ("swirl", "vortex"),
    ("time_scale", "speed"),
    ("timescale", "speed"),
    ("translate", "position"),
    ("warmup", "preroll"),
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

/// `path` is that of the key at fault, and `is_keyed` says whether its value is keyframes.
pub fn for_value(message: &str, path: &[String], is_keyed: bool) -> String {
    // serde puts each name between backticks: first the one found, then those expected.
    let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    if message.contains("\n  help: ") {
        message.into()
    } else if let [found, known @ ..] = &names[..]
        && message.starts_with("unknown ")
    {
        match message.starts_with("unknown field") {
            true => unknown_key(found, known, path),
            false => format!("unknown choice `{found}`\n  help: {}", suggest(found, known)),
        }
    } else if let Some((found, known)) = message
        .strip_prefix("unexpected keys in table: ")
        .and_then(|keys| keys.split_once(", available keys: "))
    {
        let found = found.split(", ").next().unwrap_or(found);
        let known: Vec<&str> = known.split(", ").collect();
        unknown_key(found, &known, path)
    } else if let [key] = names[..]
        && message.starts_with("missing field")
    {
        format!("`{key}` is missing\n  help: add {key} = ... here")
    } else if message.starts_with("invalid type: unit variant") {
        "this choice is a table\n  help: write it as in material.glass = {} or shape.sphere = { radius = 1 }".into()
    } else if let Some(expected) =
        message.strip_prefix("invalid type: map, expected ").filter(|_| is_keyed)
    {
        let key = path.join(".");
        format!(
            "`{key}` cannot be animated\n  help: write {}. The keys that take keyframes have a ◆ in `flashpot schema --reference`",
            in_scene_words(expected)
        )
    } else if message.starts_with("invalid ")
        && let Some(keys) = keys_of_table(path)
    {
        format!(
            "this takes a table\n  help: write {} = {{ KEY = ... }}. Its keys are {keys}",
            path[path.len() - 1]
        )
    } else if message == "invalid type: sequence, expected f64" && path == ["time", "frames"] {
        "this is the number of frames\n  help: for frames 1001 to 1012, write first = 1001 and frames = 12".into()
    } else if message == "invalid type: sequence, expected f64"
        && keys_under(path).iter().any(|key| key == "keys")
    {
        "this list does not belong here\n  help: write a number, or keyframes as { keys = [[time, value], …] }".into()
    } else if let Some((found, expected)) = message.rsplit_once(", expected ") {
        format!("{}\n  help: write {}", what_is_wrong(found), in_scene_words(expected))
    } else if message.contains("exactly 1 element") || message.contains("wanted string or table") {
        "this takes exactly one choice\n  help: name one, such as shape.sphere = { radius = 1 } or method = \"path\"".into()
    } else {
        format!("{message}\n  help: `flashpot schema --reference` lists every key")
    }
}

/// Those of a key that takes only a table, as a list in words.
fn keys_of_table(path: &[String]) -> Option<String> {
    /// These belong to keyframes, named things, textures, shapes, materials and lamps, which have
    /// messages of their own.
    const OTHERS: [&str; 6] = ["keys", "NAME", "checker", "sphere", "diffuse", "point"];
    let keys = keys_under(path);
    (!path.is_empty() && !keys.is_empty() && !keys.iter().any(|key| OTHERS.contains(&key.as_str())))
        .then(|| keys.join(", "))
}

/// For a key that is not among those `known` in its table. It may be misspelt, have another program's
/// name, or belong elsewhere.
fn unknown_key(found: &str, known: &[&str], path: &[String]) -> String {
    let table =
        path.split_last().filter(|(last, _)| *last == found).map_or(path, |(_, table)| table);
    let synonyms = || SYNONYMS.iter().filter(|pair| pair.0 == found).map(|pair| pair.1);
    let here: Vec<&str> = synonyms().filter(|ours| known.contains(ours)).collect();
    let help = match here.is_empty() {
        _ if slip(found, known).is_some() => suggest(found, known),
        false => format!("here that is `{}`", here.join("` or `")),
        true => {
            let mut places = places_of(synonyms().next().unwrap_or(found));
            let shared = |place: &Vec<String>| {
                place.iter().zip(table).take_while(|(a, b)| a == b || *a == "NAME").count()
            };
            let most = places.iter().map(shared).max().unwrap_or_default();
            places.retain(|place| shared(place) == most);
            let listed: Vec<String> = places.iter().map(|place| place.join(".")).collect();
            match listed.len() {
                1..=5 => {
                    format!(
                        "there is {}. Here {}",
                        listed[..listed.len().min(2)].join(" and "),
                        suggest(found, known)
                    )
                }
                _ => suggest(found, known),
            }
        }
    };
    format!("unknown key `{found}`\n  help: {help}")
}

/// The one of `known` that `found` is most likely a slip for: a letter or two apart, or a word cut short.
fn slip<'a>(found: &str, known: &[&'a str]) -> Option<&'a str> {
    let plain = |name: &str| name.to_lowercase().replace(['-', ' '], "_");
    let found = plain(found);
    let distance = |name: &str| {
        let name = plain(name);
        let (short, long) =
            if name.len() < found.len() { (&name, &found) } else { (&found, &name) };
        let is_cut = short.len() >= 3
            && long.strip_prefix(short).is_some_and(|rest| !rest.contains(['_', '.']));
        let edits = strsim::damerau_levenshtein(&found.replace('_', ""), &name.replace('_', ""));
        let allowed = [0, 0, 0, 1, 1, 1, 1].get(long.chars().count()).copied().unwrap_or(2);
        if edits <= allowed { Some(edits) } else { is_cut.then_some(3) }
    };
    known.iter().filter_map(|&name| Some((distance(name)?, name))).min().map(|nearest| nearest.1)
}

/// Lists the `known` names, and first any that `found` is a likely slip for.
pub fn suggest(found: &str, known: &[&str]) -> String {
    let all = known.join(", ");
    match slip(found, known) {
        Some(name) => format!("did you mean `{name}`? The choices are {all}"),
        None if known.is_empty() => "there is nothing to choose from here".into(),
        None => format!("the choices are {all}"),
    }
}

/// From serde's "invalid type: string \"a\"", "invalid length 2" and the like.
fn what_is_wrong(found: &str) -> String {
    if let Some(count) = found.strip_prefix("invalid length ") {
        return format!("this list has {count} item{}", if count == "1" { "" } else { "s" });
    }
    let value = found.split_once(": ").map_or(found, |(_, value)| value).replace('`', "");
    let words = [
        ("string ", "the text "),
        ("floating point ", "the number "),
        ("integer ", "the number "),
        ("boolean ", ""),
        ("sequence", "a list"),
        ("map", "a table"),
    ];
    let named = words
        .iter()
        .find_map(|(theirs, ours)| Some(format!("{ours}{}", value.strip_prefix(theirs)?)));
    format!("{} does not belong here", named.unwrap_or(value))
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
