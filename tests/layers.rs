//! A module imports only from lower layers.

use std::path::{Path, PathBuf};

const LAYERS: [&[&str]; 8] = [
    &["error", "math", "par", "simd"],
    &["geom", "grid", "optics"],
    &["frame", "scene"],
    &["evidence"],
    &["develop", "figure", "formats", "render", "sim"],
    &["store"],
    &["pipeline"],
    // The binary is a crate of its own, so the compiler holds it to the public API.
    &["allocator", "build", "cli", "lib", "main"],
];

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
