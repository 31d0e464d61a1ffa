//! Powder and flames against formulas and correlations.

use glam::{IVec3, Vec3};

use super::parcel::BURNING_CONSTANT;
use crate::error::Result;
use crate::evidence::{Trial, cases};
use crate::frame::Frame;
use crate::grid::coords_within;
use crate::sim::World;
use crate::sim::cases::{books_close, history, last, mean, peak, run, world};
use crate::sim::sph::lattice_density;

const CCPS: &str = "The CCPS correlations for hydrocarbon fireballs, scaled by heat of combustion. We know of no measurement with creamer, and the default reach and soot were chosen with these in view";

cases! {
    powder_kernel: Exact, Quick, "The sum of the powder's SPH kernel over a cubic lattice at half its support, at any scale", "Computed";
    dusty_box: Exact, Quick, "Dust slips through an equal mass of gas as exp(−2Kt), and stays stable at a hundred stopping times a step", "The DUSTYBOX test, in closed form";
    settling: Exact, Quick, "A grain of 100 µm falls at its terminal speed, at long and short steps", "Stokes's drag times 1 + 0.15 Re^0.687";
    burning_grain: Exact, Quick, "A burning grain's diameter squared falls at a steady rate", "The d² law";
    adiabatic_flame: Exact + Calibrated, Quick, "A cloud of creamer burns with no radiation, with just enough air and with more", "Computed from creamer's composition: 2215 K at equilibrium and 2328 K without dissociation; 1705 K at 100 g/m³. The heat capacity of flame gas was fitted to the first";
    lean_limit: Correlation + Calibrated, Slow, "A flame spreads through 150 g/m³ of dust and not through 20", "Organic dusts have their limit at 30 to 60 g/m³";
    fireball: Correlation + Calibrated, Quick, "A kilogram of creamer in a pot, on default physics", CCPS;
    fireball_scaling: Correlation + Calibrated, Slow, "The diameter grows as the cube root of the mass, from 100 g to 10 kg, and also when the throw does not", CCPS;
}

/// One block of air that repeats on every axis.
pub const BOX: &str = "[gas]\nvoxel_size = 0.125\nbounds = { min = [0, 0, 0], max = [1, 1, 1] }\nperiodic = ['x', 'y', 'z']\n";
pub const FILLED: &str = "[pot.a]\nkind = 'cloud'\nshape.box.size = [1, 1, 1]\nposition = [0.5, 0.5, 0.5]\ngrain_spread = 1\nparticles = 4096\n";

/// With the parcels of [`FILLED`] on an even lattice.
pub fn even_world(trial: &mut Trial, text: &str) -> Result<World> {
    let mut world = world(trial, text)?;
    for parcel in world.powders.iter_mut().flat_map(|powder| &mut powder.parcels) {
        parcel.position =
            (Vec3::from([8, 4, 0].map(|shift| (parcel.id >> shift & 15) as f32)) + 0.5) / 16.0;
    }
    Ok(world)
}

pub fn pot(trial: &mut Trial, voxel_size: f64, keys: &str, seconds: f64) -> Result<Vec<Frame>> {
    run(
        &mut world(trial, &format!("[ground]\n[gas]\nvoxel_size = {voxel_size}\n[pot.a]\n{keys}"))?,
        seconds,
        24.0,
    )
}

fn mean_velocity(world: &World, axis: usize) -> f64 {
    mean(
        world
            .powders
            .iter()
            .flat_map(|powder| &powder.parcels)
            .map(|parcel| parcel.velocity[axis].into()),
    )
}

fn powder_kernel(trial: &mut Trial) -> Result<()> {
    for spacing in [1e-5, 0.025, 40.0] {
        trial.close(
            format!("Density over the nominal, {spacing} m apart"),
            lattice_density(spacing, 1).into(),
            1.009775,
            1e-5,
        );
        trial.close(
            format!("Integral, {spacing} m apart"),
            lattice_density(spacing, 5).into(),
            1.0,
            1e-4,
        );
    }
    Ok(())
}

fn dusty_box(trial: &mut Trial) -> Result<()> {
    // Grains of a nanometre keep drag linear, and their density sets the stopping time.
    let (viscosity, air_density) = (1.789_38e-5, 1.225_000_018);
    for (stopping_time, fps) in [(1.0, 24), (0.001, 10)] {
        let mut world = even_world(trial, &format!(
            "[air]\ngravity = 0\n{BOX}steps_per_frame = 1\nadvection = 'maccormack'\n{FILLED}powder_mass = {air_density}
            velocity = [1, 0, 0]\ngrain_size = 1e-9\ngrain_density = {:e}",
            18.0 * viscosity * stopping_time / 1e-18
        ))?;
        let (mut slips, mut speeds) = (Vec::new(), [0.0; 2]);
        for time in (1..=fps).map(|frame| f64::from(frame) / f64::from(fps)) {
            speeds =
                [last(&run(&mut world, time, fps.into())?, "rms_speed"), mean_velocity(&world, 0)];
            slips.push((time, speeds[1] - speeds[0]));
        }
        trial.close(
            format!("Momentum, stopping in {stopping_time} s"),
            speeds[0] + speeds[1],
            1.0,
            1e-6,
        );
        if stopping_time == 1.0 {
            trial.near("Slip after 1 s (m/s)", speeds[1] - speeds[0], 0.135_335, 0.005);
            trial.our_points("Flashpot", slips);
        } else {
            trial.close("Slip with stiff drag (m/s)", speeds[1] - speeds[0], 0.0, 1e-5);
        }
    }
    trial.axes = ["Time (s)", "Slip (m/s)"];
    trial.formula("Exact", [0.0, 1.0], |time| libm::exp(-2.0 * time));
    Ok(())
}

fn settling(trial: &mut Trial) -> Result<()> {
    for fps in [2.0, 100.0] {
        let mut world = world(trial, "[air]\ntemperature = 293.15\n[gas]\nvoxel_size = 0.1
            [pot.a]\nkind = 'burst'\nlift_ratio = 0\nlit = false\nparticles = 1\npowder_mass = 1e-9\ngrain_spread = 1")?;
        let mut speeds = Vec::new();
        for time in (1..=(2.0 * fps) as u32).map(|frame| f64::from(frame) / fps) {
            world.advance_to(time)?;
            speeds.push((time, -mean_velocity(&world, 2)));
        }
        trial.near(
            format!("Speed at {fps} frames a second (m/s)"),
            -mean_velocity(&world, 2),
            0.3132,
            0.01,
        );
        trial.our_line(&format!("{fps} frames a second"), speeds);
    }
    trial.axes = ["Time (s)", "Speed (m/s)"];
    trial.their_points("Terminal speed", [0.5, 1.0, 1.5, 2.0].map(|time| (time, 0.3132)));
    Ok(())
}

fn burning_grain(trial: &mut Trial) -> Result<()> {
    let mut world =
        even_world(trial, &format!("{BOX}{FILLED}powder_mass = 1e-4\nlit = true\ndiameter = 9"))?;
    let life = 100e-6 * 100e-6 / f64::from(BURNING_CONSTANT);
    let burnt = history(&run(&mut world, life, 6.0 / life)?, "burnt_mass");
    let left: Vec<(f64, f64)> =
        burnt.iter().map(|(time, mass)| (time / life, 1.0 - mass / 1e-4)).collect();
    trial.near("Mass left at half its life", left[2].1, 0.3536, 0.01);
    trial.axes = ["Share of its life", "Share of its mass"];
    trial.our_points("Flashpot", left);
    trial.formula("Exact", [0.0, 1.0], |age| libm::pow(1.0 - age, 1.5));
    Ok(())
}

fn adiabatic_flame(trial: &mut Trial) -> Result<()> {
    // Burning stops at 2350 K, so the upper bound must lie below that to test anything.
    for (grams, expected, allowed) in
        [(100.0, 1705.0, [1535.0, 1875.0]), (1225.0 / 7.26, 2215.0, [2100.0, 2328.0])]
    {
        let places = coords_within(IVec3::NEG_ONE, IVec3::ONE).map(|at| at.as_dvec3() * 0.2);
        let probes: String = places
            .enumerate()
            .map(|(at, place)| format!("probe.p{at}.position = {place}\n"))
            .collect();
        let mut world = world(trial, &format!(
            "{probes}[air]\ngravity = 0\n[gas]\nvoxel_size = 0.1\n[fire]\nradiated = 0\n[pot.a]\nkind = 'cloud'\nshape.sphere.radius = 0.5
            lit = true\ndiameter = 9\nlift_ratio = 1e-9\nstirring = 0\nparticles = 30000\ngrain_size = 10e-6\npowder_mass = {}",
            grams * 1e-3 * std::f64::consts::PI / 6.0
        ))?;
        let frames = run(&mut world, 0.1, 50.0)?;
        let kelvin = mean((0..27).map(|at| last(&frames, &format!("p{at}.temperature"))));
        trial.between(format!("Flame at {grams:.0} g/m³ (K)"), kelvin, expected, allowed);
        // Once it has stopped swelling at over 50 m/s, an even ball of flame is all but still.
        trial.at_most(
            format!("Speed left at {grams:.0} g/m³ (m/s)"),
            last(&frames, "max_speed"),
            8.0,
        );
        books_close(trial, &frames, &format!(" at {grams:.0} g/m³"));
    }
    Ok(())
}

fn lean_limit(trial: &mut Trial) -> Result<()> {
    // The igniter burns what its own hot gas rises through.
    for (grams, expected, allowed) in [(20.0, 0.0, [0.0, 0.1]), (150.0, 1.0, [0.6, 1.0])] {
        let mass = grams * 1e-3 * 1.6 * 0.8 * 0.8;
        let mut world = world(trial, &format!(
            "[gas]\nvoxel_size = 0.08\n[pot.a]\nkind = 'cloud'\nshape.box.size = [0.8, 0.8, 1.6]\nlit = true\ndiameter = 0.3
            particles = 20000\ngrain_size = 50e-6\npowder_mass = {mass}"
        ))?;
        let frames = run(&mut world, 1.5, 24.0)?;
        trial.between(
            format!("Share burnt at {grams} g/m³"),
            last(&frames, "burnt_mass") / mass,
            expected,
            allowed,
        );
        trial.close(
            format!("Warnings that it failed to ignite, at {grams} g/m³"),
            world.warnings().count() as f64,
            1.0 - expected,
            0.0,
        );
        books_close(trial, &frames, &format!(" at {grams} g/m³"));
        trial.our_line(
            &format!("{grams} g/m³"),
            history(&frames, "burnt_mass").iter().map(|(time, burnt)| (*time, burnt / mass)),
        );
    }
    trial.axes = ["Time (s)", "Share burnt"];
    trial.their_points("No spread, and full spread", [(1.5, 0.0), (1.5, 1.0)]);
    Ok(())
}

fn fireball(trial: &mut Trial) -> Result<()> {
    let (voxel, particles) = trial.size((0.16, 20_000), (0.08, 100_000));
    let frames = pot(trial, voxel, &format!("particles = {particles}"), 2.5)?;
    let diameters = history(&frames, "fireball_diameter");
    trial.near(
        "Diameter of the gas over 1000 K (m)",
        peak(&frames, "fireball_diameter"),
        4.5,
        0.25,
    );
    trial.between(
        "Life (s)",
        diameters.iter().filter(|sample| sample.1 > 1.0).count() as f64 / 24.0,
        0.9,
        [0.35, 2.3],
    );
    trial.between("Share burnt", last(&frames, "burnt_mass"), 1.0, [0.9, 1.0 + 1e-6]);
    trial.between(
        "Share radiated",
        last(&frames, "radiated") / last(&frames, "released"),
        0.325,
        [0.25, 0.4],
    );
    books_close(trial, &frames, "");
    trial.axes = ["Time (s)", "Diameter (m)"];
    trial.our_line("Flashpot", diameters);
    trial.formula("Correlation, over its range of lives", [0.35, 2.3], |_| 4.53);
    Ok(())
}

fn fireball_scaling(trial: &mut Trial) -> Result<()> {
    // The default `reach` goes with the cube root of the mass, and so gives the answer away. With
    // one short throw for both masses, only the burning can make the difference.
    let throws = [
        ("the default throw", "", [0.1, 10.0], 0.75, [0.3, 0.36]),
        ("the same short throw", "reach = 1", [0.25, 2.0], 1.5, [0.28, 0.39]),
    ];
    for (name, keys, masses, seconds, allowed) in throws {
        let mut diameters = Vec::new();
        for mass in masses {
            let (voxel, particles) = trial.size((0.16 * libm::cbrt(mass), 20_000), (0.08, 100_000));
            let keys = format!("particles = {particles}\npowder_mass = {mass}\n{keys}");
            diameters.push((mass, peak(&pot(trial, voxel, &keys, seconds)?, "fireball_diameter")));
        }
        let exponent =
            libm::log(diameters[1].1 / diameters[0].1) / libm::log(masses[1] / masses[0]);
        trial.between(format!("Exponent, with {name}"), exponent, 1.0 / 3.0, allowed);
        trial.our_points(&format!("With {name}"), diameters);
    }
    (trial.axes, trial.is_log) = (["Powder (kg)", "Diameter (m)"], true);
    trial.formula("Correlation", [0.1, 10.0], |mass| 4.53 * libm::cbrt(mass));
    Ok(())
}
