//! Abaqus decks as solids.

use serde_json::Value;

use crate::cases::{assert_within, case};
use crate::workspace::Workspace;

/// The findings for the scene's one solid, and the messages.
fn analyze(workspace: &Workspace, arguments: &str) -> (Value, String) {
    let outcome = workspace.succeed(&format!("analyze static {arguments} --json"));
    let findings: Value = serde_json::from_str(&outcome.stdout).unwrap();
    (findings.as_object().unwrap().values().next().unwrap().clone(), outcome.stderr)
}

fn number(findings: &Value, key: &str) -> f64 {
    findings[key].as_f64().unwrap()
}

#[test]
fn scopes_letter_case_and_continued_lines_give_the_same_beam() {
    for (folder, scenes) in [
        ("abaqus-scopes", &["distinct", "pin", "load", "refpoint"][..]),
        ("abaqus-syntax", &["same", "case", "continued"]),
    ] {
        let workspace = case(folder);
        for scene in scenes {
            let (found, messages) = analyze(&workspace, &format!("{scene}.toml"));
            assert_within(number(&found, "max_displacement"), 1.18e-5, 5e-3);
            assert!(!messages.contains("solid.beam.mesh"), "{messages}");
        }
    }
    let pin = "check refpoint.toml --set solid.beam.pin=[{group='RP'}]";
    case("abaqus-scopes").run(pin).expect(2, &["`RP`", "reference point"]);
}

#[test]
fn cylindrical_nodes_give_their_volume() {
    let found = analyze(&case("abaqus-syntax"), "cylindrical.toml").0;
    assert_within(number(&found, "volume"), (8f64.sqrt() - 1.0) / 6.0, 1e-12);
}

#[test]
fn an_included_file_adds_its_elements() {
    let workspace = case("inp-include-drops-elements");
    let found = analyze(&workspace, "scene.toml").0;
    assert_eq!(found["elements"], 12);
    assert_within(number(&found, "mass"), 1962.5, 1e-12);
    assert_within(number(&found, "max_displacement"), 1.0268e-6, 1e-4);
    workspace.succeed("simulate scene.toml");
    workspace.write("rest.inc", workspace.text("rest.inc") + "** edited\n");
    assert!(workspace.succeed("status scene.toml").stdout.contains("stale (solid."));
    workspace.write("rest.inc", "*ELEMENT, TYPE=C3D4\n7, 5, 9, x");
    workspace.run("check scene.toml").expect(2, &["half.inp: line 21: rest.inc: line 2"]);
}

#[test]
fn instances_are_counted_and_placed() {
    let workspace = case("inp-instances");
    workspace.run("analyze static scene.toml").expect(2, &["free to move"]);
    let both = analyze(&workspace, "scene.toml --set solid.part.pin=[{max=[0,9,9]}]").0;
    assert_within(number(&both, "mass"), 3925.0, 1e-12);
    let moved = analyze(&workspace, "scene.toml --set solid.part.mesh='system.inp'").0;
    assert_within(number(&moved, "mass"), 1962.5, 1e-12);

    analyze(&workspace, "scene.toml -o out --set solid.part.mesh='turned.inp'");
    let bounds = workspace.inspect("out/analysis/part.static.ply")["mesh"]["bbox"].take();
    assert_within(bounds[0][2].as_f64().unwrap(), 2.0, 1e-6);
    assert_within(bounds[1][2].as_f64().unwrap(), 3.0, 1e-6);
}

#[test]
fn unjoined_volumes_and_unread_keywords_are_named() {
    let workspace = case("inp-instances");
    assert!(!workspace.succeed("check scene.toml").stderr.contains("twice.inp"));
    let touching = workspace.text("twice.inp").replace("0., 1., 0.", "0., 0.5, 0.");
    workspace.write("twice.inp", touching + "*Tie, name=Glue\n");
    workspace.run("check scene.toml").expect(0, &["twice.inp: volumes touch at", "not *TIE"]);
}

#[test]
fn a_deck_in_survey_coordinates_is_brought_back_exactly() {
    let workspace = case("inp-instances");
    let deck = workspace.text("turned.inp");
    let far = deck.replace("-90.\n", "-90.\n512000.25, 5403000.25, 0.\n");
    workspace.write("twice.inp", far);
    workspace.run("check scene.toml").expect(0, &["twice.inp: it lies 5403001 m", "rounded to"]);
    let near = "scene.toml -o out --set solid.part.position=[-512000,-5403000,0]";
    assert!(!analyze(&workspace, near).1.contains("rounded"));
    let surface = workspace.inspect("out/analysis/part.static.ply");
    let properties = surface["elements"][0]["properties"].as_array().unwrap();
    let rest = properties.iter().find(|property| property["name"] == "rest_y").unwrap();
    assert_eq!([&rest["min"], &rest["max"]], [0.25, 0.75]);
}
