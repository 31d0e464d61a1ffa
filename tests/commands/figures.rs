//! `figure` and `validate`.

use crate::workspace::{Workspace, fixture};

/// One column of a figure's CSV, whose cells hold no commas.
fn column(workspace: &Workspace, figure: &str, index: usize) -> Vec<f64> {
    let text = workspace.text(&format!("out/figures/{figure}.csv"));
    text.lines().skip(1).map(|row| row.split(',').nth(index).unwrap().parse().unwrap()).collect()
}

#[test]
fn figures_of_the_gas_hold_what_the_simulation_measured() {
    let workspace = Workspace::new();
    let more = "[probe.eye]\nposition = [0.3, -0.2, 0.7]\n[figure.rise]\nkind = 'plot'\ny = ['plume_height']";
    workspace.write("puff.toml", [fixture("puff.toml"), more.into()].concat());
    workspace.succeed("run puff.toml -o out");
    assert_eq!(column(&workspace, "rise", 2), workspace.column("out", "gas.plume_height"));
    for kind in ["plot", "slice", "strip", "profile"] {
        assert_eq!(
            workspace.succeed(&format!("figure {kind} puff.toml -o out")).stdout,
            format!("out/figures/{kind}.svg\n")
        );
        assert_eq!(
            image::load_from_memory(&workspace.read(&format!("out/figures/{kind}.png")))
                .unwrap()
                .width(),
            1004
        );
    }
    assert!(workspace.text("out/figures/plot.svg").contains(">Plume height (m)</text>"));
    assert!(workspace.text("out/figures/slice.svg").contains(">Density (1/m)</text>"));

    workspace.succeed("figure slice puff.toml -o out --sum --axis z --contours --arrows");
    let [x, y, depth] = [0, 1, 2].map(|index| column(&workspace, "slice", index));
    let cell = (x[1] - x[0]) * (y.iter().find(|&&next| next != y[0]).unwrap() - y[0]);
    let mass = depth.iter().sum::<f64>() * cell / 8700.0;
    assert!((mass / workspace.column("out", "gas.smoke_mass")[3] - 1.0).abs() < 0.01, "{mass}");

    workspace.succeed("figure profile puff.toml -o out --field temperature --from 0.3,-0.2,0.7 --to 0.3,-0.2,3 --average");
    let (profile, probed) =
        (column(&workspace, "profile", 2), workspace.column("out", "probe.eye.temperature"));
    assert!(probed[3] > 300.0 && (profile[0] - probed.iter().sum::<f64>() / 4.0).abs() < 1e-3);
    assert!((profile.last().unwrap() - 288.15).abs() < 1e-3);
}

#[test]
fn means_and_fluctuations_over_a_time_are_a_probe_s_and_pass_through_the_source() {
    let workspace = Workspace::new();
    workspace.write(
        "a.toml",
        "time = { frames = 8, fps = 10 }\nair.wind = [0, 0.7, 0]\ngas.voxel_size = 0.1\nprobe.eye.position = [0.3, -0.2, 0.7]
source.vent = { shape.sphere.radius = 0.2, position = [0.3, -0.2, 0.5], hold = { density = 8, temperature = 450 } }",
    );
    workspace.succeed("simulate a.toml -o out");
    let figure = |more: &str| workspace.succeed(&format!("figure {more} a.toml -o out --dpi 30"));
    let probed = &workspace.column("out", "probe.eye.temperature")[1..6];
    let mean = probed.iter().sum::<f64>() / 5.0;
    let rms =
        (probed.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / 5.0).sqrt();
    figure(
        "profile --field temperature_rise --from 0.3,-0.2,0.7 --to 0.3,-0.2,0.8 --during 0.2,0.6 --average --rms",
    );
    let found = column(&workspace, "profile", 2);
    assert!(
        rms > 1.0 && (found[0] + 288.15 - mean).abs() < 1e-3 && (found[2] - rms).abs() < 1e-3,
        "{found:?}"
    );
    figure(
        "slice --field temperature --x-range 0.25,0.45 --y-range 0.65,0.85 --during 0.2,0.6 --rms",
    );
    let [x, z, values] = [0, 1, 2].map(|index| column(&workspace, "slice", index));
    assert!(
        (x[0] - 0.3).abs() + (z[0] - 0.7).abs() < 1e-6 && (values[0] - rms).abs() < 1e-3,
        "{values:?}"
    );

    // The wind has taken the smoke's middle far from the source.
    figure("slice");
    assert!(workspace.text("out/figures/slice.svg").contains(">y = −0.2 m, t = 0.800 s<"));
    workspace.write("lab.csv", "Height (m);error;vz (m/s);vz uncertainty (%);Temperature (K);± temperature\n0,6;0,01;2;10;;\n0,9;;;;300;5\n");
    figure("profile --field vz,temperature --during 0.5,9 --measured lab.csv")
        .expect(0, &["error bars from `± temperature`", "part of it is left out"]);
    assert!(workspace.text("out/figures/profile.svg").contains(">x = 0.3 m, y = −0.2 m, mean of"));
    let rows = workspace.text("out/figures/profile.csv");
    let expected =
        ["Measured,0.6,2.0,vz (m/s),0.01,0.2", "Measured,0.9,300.0,Temperature (K),,5.0"];
    assert_eq!(
        rows.lines().filter(|row| row.starts_with("Measured")).collect::<Vec<_>>(),
        expected
    );
    let pdf = workspace.read("out/figures/profile.pdf");
    figure("profile --field vz,temperature --during 0.5,9 --measured lab.csv --threads 1");
    assert!(workspace.read("out/figures/profile.pdf") == pdf);
}

#[test]
fn a_spectrum_finds_a_known_period_at_any_frame_rate_and_speed() {
    let workspace = Workspace::new();
    // A triangle wave of 0.5 Hz and ±100 N, whose variance is a third of that squared.
    let keys: Vec<String> = (0..=64)
        .map(|time| format!("[{time}, {}]", f64::from(time % 2) * 200.0 / 9.80665))
        .collect();
    workspace.write("a.toml", format!("balloon.a.cargo.keys = [{}]", keys.join(", ")));
    for time in ["fps=16,frames=1024", "fps=50,speed=2,frames=1600"] {
        let scene = format!("a.toml -o out --set time={{{time}}}");
        workspace.succeed(&format!("simulate {scene}"));
        workspace.succeed(&format!("figure spectrum {scene} --y weight --dpi 30"));
        let [hertz, density] = [1, 2].map(|index| column(&workspace, "spectrum", index));
        let peak = (0..hertz.len()).max_by(|&a, &b| density[a].total_cmp(&density[b])).unwrap();
        let variance = density.iter().sum::<f64>() * hertz[0];
        assert!(
            (hertz[peak] - 0.5).abs() < 0.6 * hertz[0] && (variance * 3e-4 - 1.0).abs() < 0.015,
            "{variance}"
        );
    }
}

#[test]
fn runs_and_measurements_lie_over_a_plot_and_text_stays_text() {
    let workspace = Workspace::new();
    workspace
        .write("fly.toml", "time = { fps = 1, frames = 9 }\n[balloon.a]\nposition = [0, 0, 100]");
    workspace.succeed("simulate fly.toml -o out");
    workspace.succeed("simulate fly.toml -o =2+2 --set balloon.a.burner=1");
    workspace.write("log.csv", "\u{FEFF}Log\r\nTime (s);Altitude (m)\r\n1;99,5\r\n5;98\r\n");
    workspace.succeed(
        "figure plot fly.toml -o out --run =2+2 --measured log.csv --title <b>&Größe --width page",
    );
    let (svg, csv) =
        (workspace.text("out/figures/plot.svg"), workspace.text("out/figures/plot.csv"));
    assert!(svg.contains(">&lt;b&gt;&amp;Größe</text>") && svg.contains(r#"width="175.00mm""#));
    assert!(
        csv.contains("\nMeasured,1.0,99.5,Altitude (m)\n") && csv.contains("\n'=2+2,9.0,"),
        "{csv}"
    );
    workspace.succeed("figure paths fly.toml -o out");
    assert_eq!(column(&workspace, "paths", 2), workspace.column("out", "balloon.a.z"));
    workspace.write("log.csv", "time,altitude (ft)\n1,330");
    workspace
        .run("figure plot fly.toml -o out --measured log.csv")
        .expect(2, &["altitude (ft)", "convert it to m"]);
    workspace.write("log.csv", "clock,altitude,fuel\n12:00:01,100,3");
    workspace.run("figure plot fly.toml -o out --measured log.csv").expect(2, &["`12:00:01`"]);
}

#[test]
fn particles_and_modes_have_their_figures() {
    let workspace = Workspace::new();
    workspace.write("room.toml", "time.frames = 3\nburst.a = { photons = 500, speed = 20, paths = 5 }\nobject.room = { shape.box.size = [1, 1, 1], material.diffuse.albedo = 1 }");
    workspace.succeed("simulate room.toml -o out");
    workspace.succeed("figure histogram room.toml -o out");
    let [edges, counts] = [1, 2].map(|index| column(&workspace, "histogram", index));
    let mean =
        edges.iter().zip(&counts).map(|(edge, count)| (edge + 0.5) * count).sum::<f64>() / 500.0;
    assert!((mean - workspace.column("out", "burst.a.mean_bounces")[2]).abs() < 1e-9);
    workspace.succeed("figure paths room.toml -o out");
    assert!(column(&workspace, "paths", 1).iter().any(|x| (x.abs() - 0.5).abs() < 1e-6));

    let bar = "shape.box.size = [1, 0.1, 0.1]\nelement_size = 0.1\norder = 2\nyoung = 200e9\npoisson = 0\ndensity = 8000";
    workspace.write("bar.toml", format!("[solid.bar]\n{bar}\npin = [{{ max = [-0.5, 1, 1] }}, {{ min = [-1, -1, -1], axes = ['y', 'z'] }}]"));
    workspace.succeed("figure modes bar.toml -o bar --count 2");
    assert!(workspace.text("bar/figures/modes.svg").contains(">Mode 1: 1250 Hz</text>"));
}

#[test]
fn an_unfinished_shot_shows_the_frames_that_are_there() {
    let workspace = Workspace::new();
    workspace.succeed("run puff.toml -o out --frames 2-3");
    for kind in ["slice", "strip"] {
        workspace.succeed(&format!("figure {kind} puff.toml -o out"));
        let svg = workspace.text(&format!("out/figures/{kind}.svg"));
        assert!(svg.contains("t = 0.250 s") && !svg.contains("t = 0.333 s"), "{svg}");
    }
}

#[test]
fn a_scene_s_figures_are_checked_before_the_work_and_wait_for_their_frame() {
    let workspace = Workspace::new();
    workspace.write("feet.csv", "time,plume height (ft)\n1,3");
    for (table, phrase) in [
        ("figure.a={kind='slice',field='heat'}", "no field `heat`"),
        ("figure.a={kind='profile',frame=99}", "no such frame"),
        ("figure.a={kind='plot',measured='none.csv'}", "none.csv"),
        ("figure.a={kind='plot',runs=['none']}", "nothing has been simulated"),
        ("figure.a={kind='plot',y=['smoke_mas']}", "gas.smoke_mass"),
        ("figure.a={kind='plot',x='tim'}", "no column `tim`"),
        ("figure.a={kind='plot',measured='feet.csv'}", "convert it to m"),
        (
            "figure.a={kind='profile',field=['vz','speed'],measured='feet.csv'}",
            "name it vz or speed",
        ),
        ("figure.a={kind='slice',field='flame'}", "no field `flame`"),
        ("figure.a={kind='slice',field='vz'} --set export.grids=['density']", "export.grids"),
        ("figure.a={kind='slice',during=[5,6]}", "has 0 frames"),
        ("figure.a={kind='slice',average=true,rms=true}", "the mean or the r.m.s."),
        ("figure.a={kind='spectrum'}", "no probe"),
        ("figure.a={kind='spectrum',y=['max_speed']}", "it needs 8"),
        (r#"probe."a\nb".position=[0,0,1]"#, "one line"),
    ] {
        for command in ["check", "run"] {
            workspace.run(&format!("{command} puff.toml --set {table}")).expect(2, &[phrase]);
        }
    }
    assert!(!workspace.path("renders").exists());

    // The first frame is empty, and counts as still air.
    let figures =
        "--set figure.late={kind='slice',frame=4} --set figure.mean={kind='profile',average=true}";
    workspace.succeed(&format!(
        "run puff.toml -o out --frames 1-3 --set source.vent.start=0.1 {figures}"
    ));
    assert_eq!(workspace.names("out/figures"), ["mean.csv", "mean.pdf", "mean.png", "mean.svg"]);
}

#[test]
fn a_figure_that_cannot_be_made_says_why() {
    let workspace = Workspace::new();
    for kind in ["plot", "slice"] {
        workspace.run(&format!("figure {kind} puff.toml -o out")).expect(2, &["flashpot simulate"]);
    }
    workspace.succeed("simulate puff.toml -o out");
    for (arguments, phrases) in [
        ("strip", &["flashpot run"][..]),
        ("plot --y smoke_mas", &["gas.smoke_mass", "gas.heat"]),
        ("slice --field pressure", &["density", "temperature", "vz"]),
        ("slice --at 50", &["misses the data", "y = "]),
        ("slice --log", &["log axis", "range above 0"]),
        ("plot --y ledger.released --log-y", &["log axis", "Released"]),
        ("profile --from 9,9,9 --to 9,9,10", &["misses the data"]),
        ("plot --width 3", &["column"]),
        ("plot --name ../x", &["name of a file"]),
        ("histogram", &["no set of particles"]),
    ] {
        workspace.run(&format!("figure {arguments} puff.toml -o out")).expect(2, phrases);
    }
    assert!(!workspace.path("out/figures").exists());
}

#[test]
fn a_broken_solver_setting_makes_its_case_fail() {
    let workspace = Workspace::new();
    let report = || {
        serde_json::from_str::<serde_json::Value>(&workspace.text("out/validation.json")).unwrap()
    };
    assert!(
        workspace
            .succeed("validate --quick -o out expansion balloon-coast")
            .stdout
            .starts_with("2 of 2 exact, 0 of 0 measured and 0 of 0 calibrated cases pass")
    );
    assert!(
        report()["passed"] == true
            && workspace.text("out/validation.html").matches("<svg").count() == 2
    );
    let broken = workspace
        .run("validate --quick -o out expansion --set gas.model='boussinesq'")
        .expect(1, &[]);
    assert!(broken.stdout.starts_with("expansion fails\n  Outflow"), "{broken:?}");
    assert!(report()["cases"][0]["checks"][0]["passed"] == false && report()["passed"] == false);
    workspace.run("validate cavety").expect(2, &["did you mean `cavity`"]);
}
