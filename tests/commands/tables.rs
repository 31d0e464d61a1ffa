//! Soundings and measurements, as they are downloaded or saved.

use crate::cases::{assert_within, case};
use crate::workspace::Workspace;

/// The plotted measurements, as `time,altitude`, and the messages.
fn measured(workspace: &Workspace) -> (Vec<String>, String) {
    let outcome =
        workspace.succeed("figure plot flight.toml -o out --y altitude --measured log.csv");
    let rows = workspace.text("out/figures/plot.csv");
    let rows = rows.lines().filter_map(|row| row.strip_prefix("Measured,")?.rsplit_once(','));
    (
        rows.map(|row| row.0.into()).filter(|row: &String| !row.contains("NaN")).collect(),
        outcome.stderr,
    )
}

#[test]
fn measurements_may_have_gaps_notes_and_marks() {
    let workspace = case("measured-first-gap");
    workspace.succeed("simulate flight.toml -o out");
    let due = ["100.0,250.5", "400.0,1100.25", "1200.0,1500.75"];
    let (rows, messages) = measured(&workspace);
    assert_eq!(rows, due);
    assert!(messages.contains("log.csv: x from `time (s)`, altitude from `altitude (m)`"));

    let log = workspace.text("log.csv");
    workspace.write("log.csv", log.replace(",,", ",-9999,").replace("level", "7"));
    let (rows, messages) = measured(&workspace);
    assert_eq!(rows, due);
    assert!(messages.contains("with -9999 as missing; not plotted: `note`"), "{messages}");

    workspace.write("log.csv", log.replace("altitude (m)", "altitude_ft"));
    let plot = "figure plot flight.toml -o out --y altitude --measured log.csv";
    workspace.run(plot).expect(2, &["`altitude_ft` is not in m"]);
}

#[test]
fn commas_between_thousands_are_read() {
    let workspace = case("thousands-separators");
    workspace.succeed("simulate flight.toml -o plain --set air.sounding='sounding-plain.csv'");
    workspace.succeed("simulate flight.toml -o commas --set air.sounding='sounding.csv'");
    assert_eq!(workspace.text("commas/stats.csv"), workspace.text("plain/stats.csv"));
    assert_within(workspace.column("commas", "balloon.b.x")[11], 9302.0, 1e-3);
    workspace.succeed("simulate flight.toml -o out");
    assert_eq!(measured(&workspace).0, ["0.0,0.0", "100.0,250.0", "400.0,1100.0", "1200.0,1500.0"]);
}

#[test]
fn an_archives_names_marks_and_repeated_levels_are_read() {
    let workspace = case("sounding");
    for (scene, kelvin) in
        [("renamed", 311.15), ("iem", 311.15), ("missing", 311.15), ("twins", 283.2)]
    {
        let messages = workspace.succeed(&format!("simulate {scene}.toml -o {scene}")).stderr;
        assert_within(workspace.column(scene, "balloon.b.air_temperature")[0], kelvin, 1e-5);
        assert_eq!(messages.contains("warning"), scene != "twins", "{messages}");
        assert!(!messages.contains("air.sounding"), "{messages}");
    }
    workspace
        .run("check iem.toml")
        .expect(0, &["iem.csv: height from `height_m`, temperature from `tmpc`"]);
}

#[test]
fn downloaded_soundings_give_the_flight_of_a_clean_one() {
    let workspace = case("sounding-as-downloaded");
    for file in ["clean.csv", "list.txt", "missing.csv", "twin.csv"] {
        let line = format!("simulate scene.toml -o {file}.out --set air.sounding='{file}'");
        assert!(!workspace.succeed(&line).stderr.contains("air.sounding"));
        let kelvin = workspace.column(&format!("{file}.out"), "balloon.ours.air_temperature");
        assert_within(kelvin[59], 294.1, 5e-4);
    }
}
