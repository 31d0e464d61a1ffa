//! Turbulent plumes and gas flames against measurements. All run on the default physics.

use std::f64::consts::PI;

use crate::error::Result;
use crate::evidence::{Trial, cases};
use crate::sim::cases::{books_close, history, mean, run, strongest_frequency, world};

const MCCAFFREY: &str = "McCaffrey 1979, NBSIR 79-1910, as digitised in the MaCFP database, and his fit where he has no points";

cases! {
    #[ignore = "long"]
    helium_plume: Measurement + Calibrated, Long, "Helium of 5.45 g/mol rises at 0.325 m/s from a source 1 m across, averaged from 10 to 30 s", "O'Hern et al. 2005, J. Fluid Mech. 544:143, from the MaCFP database";
    #[ignore = "slow, so .ci/run runs it apart"]
    mccaffrey_14_kw: Measurement + Calibrated, Slow, "The axis over a gas burner 0.3 m square, at 14.4 kW, on voxels of 3 cm", MCCAFFREY;
    #[ignore = "long"]
    mccaffrey_57_kw: Measurement + Calibrated, Long, "The same at 57.5 kW", MCCAFFREY;
    #[ignore = "long"]
    mccaffrey_33_kw: Correlation, Long, "The same at 33 kW, which no constant was fitted to", "McCaffrey's fit to his five flames";
    #[ignore = "slow, so .ci/run runs it apart"]
    fire_plume: Correlation + Calibrated, Slow, "The mean temperature on the axis over a fire of 1245 kW, of which 40 % is radiated", "Heskestad's and McCaffrey's correlations, which give 111.8 and 131.3 K at 6 m";
    #[ignore = "long"]
    puffing: Correlation, Long, "A pool fire 1 m across puffs at 1.5 / √D hertz", "A rule of thumb, whose source we have not verified";
}

/// Heights over Q^0.4, in metres and kilowatts. Lower down, his bare thermocouple read low.
const HEIGHTS: [f64; 5] = [0.123, 0.187, 0.245, 0.35, 0.45];

/// Metres from the axis, and the mean upward velocity 0.4 m above the source.
const SANDIA: [[f64; 2]; 11] = [
    [-0.46, -0.0321],
    [-0.368, 0.168],
    [-0.276, 0.76],
    [-0.184, 1.59],
    [-0.0919, 2.23],
    [0.0, 2.62],
    [0.0919, 2.43],
    [0.184, 1.71],
    [0.276, 0.957],
    [0.368, 0.382],
    [0.46, 0.0555],
];

fn helium_plume(trial: &mut Trial) -> Result<()> {
    let rate = 80_900.0 * 5.45e-3 / (8.314_463 * 285.0) * 0.325 * PI / 4.0;
    let probe =
        |name: String, [x, y, z]: [f64; 3]| format!("probe.{name}.position = [{x}, {y}, {z}]\n");
    let across = SANDIA.iter().enumerate().flat_map(|(at, &[x, _])| {
        [probe(format!("x{at}"), [x, 0.0, 0.4]), probe(format!("y{at}"), [0.0, x, 0.4])]
    });
    let mut world = world(trial, &format!(
        "{}[air]\ntemperature = 285\npressure = 80900\n[ground]
        [gas]\nvoxel_size = 0.03\nextinction = 1\nbounds = {{ min = [-1.2, -1.2, 0], max = [1.2, 1.2, 2.4] }}
        [source.helium]\nshape.cylinder = {{ radius = 0.5, height = 0.06 }}\nmolar_mass = 5.45\nemit.smoke = {rate}\nunevenness = 0.05",
        across.collect::<String>()
    ))?;
    world.advance_to(10.0)?;
    let frames = run(&mut world, 30.0, 20.0)?;
    let speeds: Vec<(f64, f64)> = (SANDIA.iter().enumerate())
        .map(|(at, row)| {
            (
                row[0],
                mean(
                    ["x", "y"]
                        .iter()
                        .flat_map(|line| history(&frames, &format!("{line}{at}.vz")))
                        .map(|sample| sample.1),
                ),
            )
        })
        .collect();
    trial.near("Puffing (Hz)", strongest_frequency(&history(&frames, "x5.vz")), 1.37, 0.15);
    trial.near("Speed on the axis at 0.4 m (m/s)", speeds[5].1, 2.62, 0.2);
    let errors = speeds.iter().zip(SANDIA).map(|(ours, theirs)| (ours.1 - theirs[1]).abs());
    trial.at_most("Largest error of the profile (m/s)", errors.fold(0.0, f64::max), 0.2 * 2.62);
    trial.axes = ["Distance from the axis (m)", "Mean upward velocity (m/s)"];
    trial.our_line("Flashpot", speeds);
    trial.their_points("Measured", SANDIA);
    Ok(())
}

/// McCaffrey's rise in kelvin and speed over Q^0.2, above the steady flame.
fn mccaffrey_fit(height: f64) -> [f64; 2] {
    let speed = if height < 0.2 { 1.9 } else { 1.1 / libm::cbrt(height) };
    [22.3 / (1.1 * 1.1) * speed * speed / height, speed]
}

fn mccaffrey_14_kw(trial: &mut Trial) -> Result<()> {
    // Interpolated between his points.
    let measured = [[500.0, 1.92], [292.0, 1.87], [210.0, 1.78], [128.0, 1.58], [80.0, 1.43]];
    mccaffrey(trial, [14.4, 0.17], measured)
}

fn mccaffrey_33_kw(trial: &mut Trial) -> Result<()> {
    mccaffrey(trial, [33.0, 0.25], HEIGHTS.map(mccaffrey_fit))
}

fn mccaffrey_57_kw(trial: &mut Trial) -> Result<()> {
    let [.., high, highest] = HEIGHTS.map(mccaffrey_fit);
    mccaffrey(trial, [57.5, 0.27], [[618.0, 1.928], [402.0, 1.886], [240.0, 1.661], high, highest])
}

/// `expected` has the rise and the scaled speed at each of [`HEIGHTS`].
fn mccaffrey(
    trial: &mut Trial,
    [kilowatts, radiated]: [f64; 2],
    expected: [[f64; 2]; 5],
) -> Result<()> {
    let (length, speed) = (libm::pow(kilowatts, 0.4), libm::pow(kilowatts, 0.2));
    let probes = HEIGHTS.iter().enumerate();
    let probes: String =
        probes.map(|(at, z)| format!("probe.p{at}.position = [0, 0, {}]\n", z * length)).collect();
    let mut world = world(trial, &format!(
        "{probes}[air]\ntemperature = 293.15\n[ground]\n[gas]\nvoxel_size = 0.03\nbounds = {{ min = [-0.72, -0.72, 0], max = [0.72, 0.72, {}] }}
        [fire]\nradiated = {radiated}\n[source.burner]\nshape.box.size = [0.3, 0.3, 0.03]\nposition = [0, 0, 0.015]\nemit.fuel = {}\nunevenness = 0.1",
        0.57 * length,
        kilowatts / 46_350.0
    ))?;
    world.advance_to(3.0)?;
    let frames = run(&mut world, trial.size(23.0, 63.0), 20.0)?;
    let average = |column: String| mean(history(&frames, &column).iter().map(|sample| sample.1));
    let mut rises = Vec::new();
    for (at, (height, [rise, scaled_speed])) in HEIGHTS.into_iter().zip(expected).enumerate() {
        rises.push((height, average(format!("p{at}.temperature")) - 293.15));
        trial.near(format!("Rise at z/Q^0.4 = {height} (K)"), rises[at].1, rise, 0.25);
        trial.near(
            format!("Speed at {height} (m/s)"),
            average(format!("p{at}.vz")),
            scaled_speed * speed,
            0.15,
        );
    }
    books_close(trial, &frames, "");
    (trial.axes, trial.is_log) = (["z/Q^0.4 (m/kW^0.4)", "Rise in temperature (K)"], true);
    trial.our_line("Flashpot", rises);
    trial.their_points("McCaffrey", HEIGHTS.into_iter().zip(expected.map(|row| row[0])));
    Ok(())
}

fn fire_plume(trial: &mut Trial) -> Result<()> {
    let ((voxel, seconds), heights) = ((0.1, trial.size(20.0, 60.0)), [4, 5, 6, 7, 8]);
    let probes = heights
        .map(|height| format!("probe.at{height}.position = [{0}, {0}, {height}]\n", voxel / 2.0))
        .concat();
    let mut world = world(trial, &format!(
        "{probes}[air]\ntemperature = 295.15\n[ground]\n[gas]\nvoxel_size = {voxel}\nbounds = {{ min = [-3, -3, 0], max = [3, 3, 9.6] }}
        [fire]\nradiated = 0.4\n[source.pool]\nshape.box.size = [1.037, 1.037, 0.2]\nposition = [0, 0, 0.1]\nemit.fuel = {}\nunevenness = 0.5",
        1245e3 / 46.35e6
    ))?;
    let frames = run(&mut world, seconds, 8.0)?.split_off(4 * 8);
    let rises = heights.map(|height| {
        (
            f64::from(height),
            mean(
                history(&frames, &format!("at{height}.temperature"))
                    .iter()
                    .map(|sample| sample.1 - 295.15),
            ),
        )
    });
    let logs = rises.map(|(height, rise)| (libm::log(height), libm::log(rise)));
    let middle = mean(logs.iter().map(|point| point.0));
    let slope = mean(logs.iter().map(|(x, y)| (x - middle) * y))
        / mean(logs.iter().map(|(x, _)| (x - middle) * x));
    // One probe's mean wanders with the plume, so all five give the level.
    let level = libm::exp(mean(logs.iter().map(|(x, y)| y + slope * (libm::log(6.0) - x))));
    trial.between("Rise at 6 m, on the fitted line (K)", level, 111.8, [90.0, 160.0]);
    trial.close("Power of the height, from 4 to 8 m", slope, -5.0 / 3.0, 0.25);
    books_close(trial, &frames, "");
    trial.axes = ["Height (m)", "Rise in temperature (K)"];
    trial.our_points("Flashpot", rises);
    for (name, rise) in [("Heskestad", 111.8), ("McCaffrey", 131.3)] {
        trial.formula(&format!("{name} at 6 m, falling as z^−5/3"), [4.0, 8.0], |height| {
            rise * libm::pow(height / 6.0, -5.0 / 3.0)
        });
    }
    Ok(())
}

fn puffing(trial: &mut Trial) -> Result<()> {
    let mut world = world(trial, "probe.axis.position = [0, 0, 0.5]\n[ground]\n[gas]\nvoxel_size = 0.04\nbounds = { min = [-1.28, -1.28, 0], max = [1.28, 1.28, 2.56] }
        [fire]\nradiated = 0.3\n[source.pool]\nshape.cylinder = { radius = 0.5, height = 0.08 }\nemit.fuel = 0.015\nunevenness = 0.05")?;
    world.advance_to(3.0)?;
    let speeds = history(&run(&mut world, 13.0, 20.0)?, "axis.vz");
    trial.near("Puffing (Hz)", strongest_frequency(&speeds), 1.5, 0.2);
    let level = mean(speeds.iter().map(|sample| sample.1));
    trial.axes = ["Time (s)", "Upward velocity at 0.5 m (m/s)"];
    trial.our_line("Flashpot", speeds);
    trial.their_points(
        "One mark for each puff that is due",
        (5..20).map(|puff| (f64::from(puff) / 1.5, level)),
    );
    Ok(())
}
