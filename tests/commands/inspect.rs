//! `inspect` against what OpenVDB finds, and against a picture with known values.

use serde_json::{Value, json};

use crate::workspace::{Workspace, fixture};

#[test]
fn json_has_openvdb_s_counts_sums_and_boxes() {
    let workspace = Workspace::new();
    let expected: Value = serde_json::from_slice(&fixture("vdb/expected.json")).unwrap();
    for (file, expected) in expected.as_object().unwrap() {
        workspace.write(file, fixture(&format!("vdb/{file}")));
        let found = workspace.inspect(file);
        assert_eq!(found["library"], expected["library"], "{file}");
        let [found, expected] = [&found, expected].map(|file| file["grids"].as_array().unwrap());
        assert_eq!(found.len(), expected.len(), "{file}");
        for (found, expected) in found.iter().zip(expected) {
            for key in ["name", "type", "active", "bbox", "half", "background"] {
                assert!(
                    expected.get(key).is_none_or(|value| *value == found[key]),
                    "{file}: {key}"
                );
            }
            for (axis, sum) in expected["sum"].as_array().unwrap().iter().enumerate() {
                let (ours, theirs) = (found["sum"][axis].as_f64().unwrap(), sum.as_f64().unwrap());
                assert!((ours - theirs).abs() <= 1e-9 * theirs.abs(), "{file}");
            }
        }
    }
}

#[test]
fn text_lists_each_grid() {
    let workspace = Workspace::new();
    workspace.write("fire.vdb", fixture("vdb/mantaflow_fire.vdb"));
    let text = workspace.succeed("inspect fire.vdb").stdout;
    for line in ["  name: velocity", "    class: staggered", "  name: density", "  half: true"] {
        assert!(text.lines().any(|found| found == line), "{text}");
    }
}

#[test]
fn an_exr_of_the_bare_sky_has_the_sky_s_colour() {
    let workspace = Workspace::new();
    workspace.succeed("run still.toml -o out --set volume={} --set sky.radiance=[0.25,2,1e6]");
    let part = &workspace.inspect("out/exr/still.0001.exr")["parts"][0];
    assert_eq!(part["size"], json!([16, 12]));
    let channels = part["channels"].as_array().unwrap()[1..].iter();
    let found: Vec<_> = channels.map(|c| json!([c["name"], c["type"], c["mean"]])).collect();
    assert_eq!(
        json!(found),
        json!([["B", "half", 65504.0], ["G", "half", 2.0], ["R", "half", 0.25]])
    );
}

#[test]
fn other_files_are_bad_input() {
    let workspace = Workspace::new();
    workspace.write("cut.vdb", &workspace.read("cloud.vdb")[..5000]);
    workspace.run("inspect cut.vdb").expect(2, &["cut.vdb", "cut short"]);
    workspace.run("inspect puff.toml").expect(2, &["puff.toml", "flashpot check"]);
    workspace.run("inspect absent.exr").expect(2, &["absent.exr: cannot read"]);
}
