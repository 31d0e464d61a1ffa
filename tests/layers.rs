//! A module imports only from lower layers, and no import cycle spans sibling folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const LAYERS: [&[&str]; 11] = [
    &["error", "event"],
    &["math", "par", "simd"],
    &["geom", "grid", "optics"],
    &["frame", "scene"],
    &["evidence"],
    &["develop", "figure", "formats", "render"],
    &["sim"],
    &["store"],
    &["export", "validation"],
    &["pipeline"],
    // The binary is a crate of its own, so the compiler holds it to the public API.
    &["allocator", "build", "cli", "lib", "main"],
];

/// Folders under `src/` whose sub-folders and loose files must not import each other in a cycle.
const ACYCLIC: &[&str] = &["export", "pipeline", "render"];

fn layer(module: &str) -> usize {
    let found = LAYERS.iter().position(|modules| modules.contains(&module));
    found.unwrap_or_else(|| {
        panic!("`{module}` has no layer: add it here and to docs/architecture.md")
    })
}

fn sources(directory: &Path) -> Vec<PathBuf> {
    let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The top-level modules that `code`, which lies `depth` modules below the root, names.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let lines = code.lines().map(|line| line.split("//").next().unwrap());
    let code = lines.collect::<Vec<_>>().join("\n").replace(&"super::".repeat(depth), "crate::");
    let name = |path: &str| path.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    // A macro's `super::$name` is relative to where it is used.
    code.split("crate::").skip(1).filter(|path| !path.starts_with('$')).map(name).collect()
}

#[test]
fn imports_are_found_however_they_are_spelt() {
    let code =
        "use crate::grid::Mask; // crate::no\nuse super::sibling;\nsuper::super::sim::step()";
    assert_eq!(imports(code, 2), ["grid", "sim"]);
}

#[test]
fn modules_import_only_from_lower_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut checked = 0;
    for file in sources(&root) {
        let relative = file.strip_prefix(&root).unwrap().with_extension("");
        let path: Vec<&str> = relative.iter().map(|name| name.to_str().unwrap()).collect();
        // Tests may compare a module with any other.
        if path.contains(&"tests") {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("mod tests {").next().unwrap();
        let (module, depth) = (path[0], path.iter().filter(|&&name| name != "mod").count());
        let own_layer = layer(module);
        for import in imports(code, depth) {
            assert!(!import.is_empty(), "{}: write one `use` for each module", file.display());
            assert!(
                import == module || layer(&import) < own_layer,
                "{} imports `{import}`, which is not in a lower layer",
                file.display()
            );
            checked += 1;
        }
    }
    assert!(checked > 50, "only {checked} imports were found");
}

/// Each child of a folder, and the siblings that it imports. `mod.rs` is the child `mod`.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// Identifiers, `::` and single marks, without comments or string literals.
fn tokens(code: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), code.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if rest.starts_with("r#\"") {
            rest.find("\"#").unwrap() + 2
        } else if let Some(quote) = ["'\"'", "'\\\"'"].iter().find(|it| rest.starts_with(**it)) {
            quote.len()
        } else if first == '"' {
            let mut is_escaped = false;
            let end = rest[1..].find(|mark| {
                let is_end = mark == '"' && !is_escaped;
                is_escaped = mark == '\\' && !is_escaped;
                is_end
            });
            end.unwrap() + 2
        } else {
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let length = if rest.starts_with("::") { 2 } else { word.max(first.len_utf8()) };
            found.push(&rest[..length]);
            length
        };
        rest = rest[length..].trim_start();
    }
    found
}

/// Removes each item that is marked `#[cfg(test)]`.
fn without_tests(mut tokens: Vec<&str>) -> Vec<&str> {
    let marker = ["#", "[", "cfg", "(", "test", ")", "]"];
    while let Some(start) = tokens.windows(marker.len()).position(|window| window == marker) {
        let mut depth = 0;
        let length = tokens[start..].iter().position(|&token| {
            depth += i32::from(token == "{") - i32::from(token == "}");
            depth <= 0 && [";", "}"].contains(&token)
        });
        tokens.drain(start..=start + length.unwrap());
    }
    tokens
}

/// Consumes one path, and returns each path that its `{..}` groups expand to.
fn expand<'a>(tokens: &mut &[&'a str], mut path: Vec<&'a str>) -> Vec<Vec<&'a str>> {
    loop {
        let token = *tokens.split_off_first().unwrap();
        if token == "{" {
            let mut paths = Vec::new();
            while tokens[0] != "}" {
                paths.extend(expand(tokens, path.clone()));
                // Skips `as name`.
                while ![",", "}"].contains(&tokens[0]) {
                    tokens.split_off_first();
                }
                *tokens = tokens.strip_prefix(&[","]).unwrap_or(tokens);
            }
            tokens.split_off_first();
            return paths;
        }
        path.push(token);
        match tokens.strip_prefix(&["::"]) {
            Some(rest) => *tokens = rest,
            None => return vec![path],
        }
    }
}

/// Each path in `code` from the crate's root, and whether it is in a `pub use`. A path that starts
/// with a plain name counts as relative to `module`.
fn paths<'a>(code: &'a str, module: &[&'a str]) -> Vec<(Vec<&'a str>, bool)> {
    let tokens = without_tests(tokens(code));
    let (mut found, mut rest) = (Vec::new(), &tokens[..]);
    while rest.len() > 2 {
        if rest[1] != "::" || !rest[0].starts_with(char::is_alphabetic) {
            rest = &rest[1..];
            continue;
        }
        let before = &tokens[..tokens.len() - rest.len()];
        let is_export = matches!(before, [.., "pub", "use"] | [.., "pub", "(", _, ")", "use"]);
        for path in expand(&mut rest, Vec::new()) {
            let mut resolved = module.to_vec();
            for name in path {
                match name {
                    "crate" => resolved.clear(),
                    "super" => drop(resolved.pop()),
                    "self" => {}
                    _ => resolved.push(name),
                }
            }
            found.push((resolved, is_export));
        }
    }
    found
}

/// `files` has the code of each file under `parent`, by its path from there without `.rs`.
fn graph(parent: &str, files: &[(String, String)]) -> Graph {
    let parent: Vec<&str> = parent.split('/').collect();
    let child = |file: &str| file.split('/').next().unwrap().to_owned();
    let mut graph: Graph = files.iter().map(|(file, _)| (child(file), BTreeSet::new())).collect();
    // A name that `mod.rs` re-exports from a child stands for that child.
    let mut owners: BTreeMap<String, String> =
        graph.keys().map(|child| (child.clone(), child.clone())).collect();
    for (_, code) in files.iter().filter(|(file, _)| file == "mod") {
        for (path, is_export) in paths(code, &parent) {
            if let Some([child, .., name]) = path.strip_prefix(&parent[..])
                && is_export
                && graph.contains_key(*child)
            {
                owners.entry((*name).into()).or_insert((*child).into());
            }
        }
    }
    for (file, code) in files {
        let names = file.split('/').filter(|&name| name != "mod");
        let module: Vec<&str> = parent.iter().copied().chain(names).collect();
        let from = child(file);
        for (path, is_export) in paths(code, &module) {
            let Some([name, ..]) = path.strip_prefix(&parent[..]) else { continue };
            let to = owners.get(*name).map_or("mod", String::as_str);
            if to != from && !(is_export && file == "mod") {
                graph.get_mut(&from).unwrap().insert(to.into());
            }
        }
    }
    graph
}

/// One cycle, with its first node repeated at the end.
fn cycle(mut graph: Graph) -> Option<Vec<String>> {
    let is_leaf = |graph: &Graph, node: &str| graph[node].iter().all(|to| !graph.contains_key(to));
    while let Some(leaf) = graph.keys().find(|node| is_leaf(&graph, node)).cloned() {
        graph.remove(&leaf);
    }
    // Every remaining node imports another, so any walk repeats.
    let mut walk = vec![graph.keys().next()?.clone()];
    loop {
        let next = graph[walk.last()?].iter().find(|to| graph.contains_key(*to))?;
        let start = walk.iter().position(|node| node == next);
        walk.push(next.clone());
        if let Some(start) = start {
            return Some(walk.split_off(start));
        }
    }
}

#[test]
fn cycles_are_found_however_they_are_spelt() {
    let find = |last: &str| {
        let files = [
            ("mod", "mod a; mod b; pub use a::Thing; struct Shared; fn run() { b::run() }"),
            ("a/mod", "use super::{b::{self, Other as _}};"),
            ("b", "use crate::top::c::deep::Item;"),
            ("c/deep", last),
        ];
        let files = files.map(|(file, code)| (file.to_owned(), code.to_owned()));
        cycle(graph("top", &files)).map(|cycle| cycle.join(" "))
    };
    for code in [
        "use crate::top::a::Thing;",
        "use crate::top::Thing;",
        "use crate::{grid::Mask, top::{c, a}};",
        "fn f() { super::super::a::go('\"'); }",
        "#[cfg(test)] mod tests; pub use super::super::a::Thing;",
    ] {
        assert_eq!(find(code).as_deref(), Some("a b c a"), "{code}");
    }
    assert_eq!(find("use crate::top::Shared;").as_deref(), Some("b c mod b"));
    for code in [
        "use super::a; // crate::top::a",
        "const TEXT: &str = \"\\\" crate::top::a\";",
        "#[cfg(test)] mod tests { fn f() {} use crate::top::a; }",
    ] {
        assert_eq!(find(code), None, "{code}");
    }
}

#[test]
fn no_import_cycle_spans_sibling_folders() {
    for parent in ACYCLIC {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(parent);
        let read = |file: PathBuf| {
            let relative = file.strip_prefix(&root).unwrap().with_extension("");
            let path: Vec<&str> = relative.iter().map(|name| name.to_str().unwrap()).collect();
            (file.extension()? == "rs" && !path.contains(&"tests"))
                .then(|| (path.join("/"), std::fs::read_to_string(&file).unwrap()))
        };
        let files: Vec<_> = sources(&root).into_iter().filter_map(read).collect();
        let graph = graph(parent, &files);
        assert!(graph.values().any(|imports| !imports.is_empty()), "{parent}: no import was found");
        if let Some(cycle) = cycle(graph) {
            panic!("src/{parent} has an import cycle: {}", cycle.join(" -> "));
        }
    }
}
