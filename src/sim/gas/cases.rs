//! The gas against formulas and published data. Two-dimensional cases run in a periodic slab.

use std::f64::consts::{PI, TAU};

use glam::{DVec3, IVec3, Vec3};
use libm::{acosh, cos, cosh, exp, sin};

use super::bench::{INVISCID, slab};
use super::transport::{Amount, Flow};
use super::{Gas, State};
use crate::error::Result;
use crate::evidence::{Trial, cases};
use crate::grid::Field;
use crate::sim::cases::{nothing, simulation};

const GHIA: &str = "Ghia, Ghia and Shin 1982, J. Comput. Phys. 48:387, tables I and II";

cases! {
    cavity: Exact, Quick, "A square cavity under a sliding lid, at Re 100, once it is steady", GHIA;
    #[ignore = "long"]
    cavity_re_1000: Exact, Long, "The same at Re 1000", GHIA;
    taylor_green: Exact, Quick, "Periodic vortices lose their energy to viscosity as exp(−4νt)", "Closed form";
    expansion: Exact, Quick, "A kilowatt drives Q (γ − 1) / γp out of an open box", "Closed form";
    rayleigh_taylor: Exact, Slow, "Gas three times as dense lies on the air, and a 1 m wave grows as cosh(√(Agk) t)", "Linear theory";
    lock_exchange: Exact, Slow, "A gravity current, 0.2 m deep and 5 % denser, runs at ½ √(g′H), in both models", "Benjamin's front speed, which has no losses";
    zalesak: Exact, Quick, "A slotted disc is carried once round, in 512 steps on 256² voxels", "Zalesak's test, which ends as it began";
    enright: Exact, Slow, "A sphere is wound up in three dimensions and unwound again", "LeVeque's field, which is exact by reversal";
    diffusion: Exact, Quick, "A Gaussian's variance grows by 2Dt, at steps up to thirty times the explicit limit", "Closed form";
    gas_convergence: Exact, Quick, "A smooth blob is carried once round, on finer and finer voxels", "It ends as it began. The method is of third order along an axis, less what limiting and splitting cost";
}

/// Ghia, Ghia and Shin 1982, J. Comput. Phys. 48:387, tables I and II: a place on a centre line,
/// then the velocity across that line at Re 100 and 1000.
const GHIA_U: [[f64; 3]; 15] = [
    [0.9766, 0.84123, 0.65928],
    [0.9688, 0.78871, 0.57492],
    [0.9609, 0.73722, 0.51117],
    [0.9531, 0.68717, 0.46604],
    [0.8516, 0.23151, 0.33304],
    [0.7344, 0.00332, 0.18719],
    [0.6172, -0.13641, 0.05702],
    [0.5, -0.20581, -0.0608],
    [0.4531, -0.2109, -0.10648],
    [0.2813, -0.15662, -0.27805],
    [0.1719, -0.1015, -0.38289],
    [0.1016, -0.06434, -0.2973],
    [0.0703, -0.04775, -0.2222],
    [0.0625, -0.04192, -0.20196],
    [0.0547, -0.03717, -0.18109],
];
const GHIA_V: [[f64; 3]; 15] = [
    [0.9688, -0.05906, -0.21388],
    [0.9609, -0.07391, -0.27669],
    [0.9531, -0.08864, -0.33714],
    [0.9453, -0.10313, -0.39188],
    [0.9063, -0.16914, -0.5155],
    [0.8594, -0.22445, -0.42665],
    [0.8047, -0.24533, -0.31966],
    [0.5, 0.05454, 0.02526],
    [0.2344, 0.17527, 0.32235],
    [0.2266, 0.17507, 0.33075],
    [0.1563, 0.16077, 0.37095],
    [0.0938, 0.12317, 0.32627],
    [0.0781, 0.1089, 0.30353],
    [0.0703, 0.10091, 0.29012],
    [0.0625, 0.09233, 0.27485],
];

fn gas(trial: &mut Trial, text: &str) -> Result<Gas> {
    Gas::new(&simulation(trial, text)?.gas.ok_or_else(nothing)?, 0.0, &[])
}

fn cavity(trial: &mut Trial) -> Result<()> {
    lid_driven(trial, trial.size((64, 15), (128, 20)), 100.0, 0.015)
}

fn cavity_re_1000(trial: &mut Trial) -> Result<()> {
    lid_driven(trial, (128, 60), 1000.0, 0.025)
}

fn lid_driven(
    trial: &mut Trial,
    (cells, seconds): (u32, u32),
    reynolds: f64,
    tolerance: f64,
) -> Result<()> {
    let walls = "periodic = ['y']\nno_slip = ['-x', '+x', '-z']\nmoving = { '+z' = [1, 0, 0] }";
    let mut gas =
        gas(trial, &format!("{}{walls}\nviscosity = {}", slab(1.0, 1.0, cells), 1.0 / reynolds))?;
    gas.try_run(0.0, seconds.into(), seconds)?;
    let column = if reynolds == 100.0 { 1 } else { 2 };
    trial.axes = ["Place along the centre line", "Velocity across it"];
    for (axis, name, table) in [(0, "u", GHIA_U), (2, "w", GHIA_V)] {
        let speed = |place: f64| {
            let along = place * f64::from(cells) - 0.5;
            let [below, above] = [0, 1].map(|step| {
                let cell = IVec3::AXES[axis] * (cells as i32 / 2)
                    + IVec3::AXES[2 - axis] * (along as i32 + step);
                gas.value(&gas.state.velocity[axis], cell)
            });
            below + (above - below) * along.fract()
        };
        let errors = table.iter().map(|row| (speed(row[0]) - row[column]).abs());
        trial.at_most(format!("Largest error of {name}"), errors.fold(0.0, f64::max), tolerance);
        trial.our_line(
            name,
            (1..100).map(|step| f64::from(step) / 100.0).map(|place| (place, speed(place))),
        );
        trial.their_points(&format!("{name}, Ghia"), table.map(|row| [row[0], row[column]]));
    }
    Ok(())
}

fn taylor_green(trial: &mut Trial) -> Result<()> {
    let mut gas = gas(
        trial,
        &format!("{}periodic = ['x', 'y', 'z']\nviscosity = 0.01", slab(TAU, TAU, 128)),
    )?;
    gas.set_velocity(|at| DVec3::new(sin(at.x) * cos(at.z), 0.0, -cos(at.x) * sin(at.z)));
    let (before, mut energies) = (gas.stat("rms_speed"), Vec::new());
    for time in (1..=10).map(f64::from) {
        gas.try_run(time - 1.0, time, 1)?;
        let ratio = gas.stat("rms_speed") / before;
        energies.push((time, ratio * ratio));
    }
    trial.near("Energy left after 10 s", energies[9].1, exp(-0.4), 0.01);
    trial.axes = ["Time (s)", "Share of the energy"];
    trial.our_points("Flashpot", energies);
    trial.formula("Exact", [0.0, 10.0], |time| exp(-0.04 * time));
    Ok(())
}

fn expansion(trial: &mut Trial) -> Result<()> {
    let mut gas = gas(trial, "[gas]\nvoxel_size = 0.025\nsparse = false\nbounds = { min = [0, 0, 0], max = [1, 1, 1] }
        [source.heater]\nshape.sphere = { radius = 0.15 }\nposition = [0.5, 0.5, 0.4]\nemit.heat = 1000")?;
    let mut outflows = Vec::new();
    for frame in (1..=6).map(f64::from) {
        gas.try_run((frame - 1.0) / 24.0, frame / 24.0, 1)?;
        let faces =
            (0..3).flat_map(|axis| (1..39).flat_map(move |a| (1..39).map(move |b| (axis, a, b))));
        let outflow = faces.map(|(axis, a, b)| {
            let across = IVec3::AXES[(axis + 1) % 3] * a + IVec3::AXES[(axis + 2) % 3] * b;
            let speed =
                |face| gas.value(&gas.state.velocity[axis], IVec3::AXES[axis] * face + across);
            (speed(39) - speed(1)) * 0.025 * 0.025
        });
        outflows.push((frame / 24.0, 1000.0 * outflow.sum::<f64>()));
    }
    trial.near("Outflow (L/s)", outflows[5].1, 2.820, 0.01);
    trial.near("Heat after 0.25 s (J)", gas.stat("heat"), 250.0, 0.01);
    trial.axes = ["Time (s)", "Outflow (L/s)"];
    trial.our_points("Flashpot", outflows);
    trial.formula("Exact", [0.0, 0.25], |_| 2.820);
    Ok(())
}

fn rayleigh_taylor(trial: &mut Trial) -> Result<()> {
    let cells = trial.size(128, 256);
    let walls = "periodic = ['x', 'y']\nwalls = ['-z', '+z']\ntolerance = 1e-6";
    let mut gas = gas(trial, &format!("{}{INVISCID}{walls}", slab(1.0, 4.0, cells)))?;
    let (start, voxel, rate) = (0.004, 1.0 / f64::from(cells), (0.5 * 9.80665 * TAU).sqrt());
    // Three voxels of ramp resolve an interface that moves by less than one.
    gas.state.heat = gas.field(None, |at| {
        -2.0 * (0.5 + (at.z - 2.0 - start * cos(TAU * at.x)) / (3.0 * voxel)).clamp(0.0, 1.0)
    });
    let amplitude = |gas: &Gas| {
        gas.cells(&gas.state.heat).map(|(at, heat)| heat * cos(TAU * at.x)).sum::<f64>()
    };
    let (before, mut growth) = (amplitude(&gas), Vec::new());
    for time in (1..=8).map(|step| f64::from(step) * 0.05) {
        gas.try_run(time - 0.05, time, 5)?;
        growth.push((time, amplitude(&gas) / before));
    }
    trial.near("Growth rate (1/s)", acosh(growth[7].1) / 0.4, rate, 0.07);
    trial.axes = ["Time (s)", "Amplitude over the first"];
    trial.our_points("Flashpot", growth);
    trial.formula("Linear theory", [0.0, 0.4], |time| cosh(rate * time));
    Ok(())
}

fn lock_exchange(trial: &mut Trial) -> Result<()> {
    const SPEED: f64 = 0.1566;
    trial.axes = ["Time (s)", "Front (m)"];
    for model in ["variable-density", "boussinesq"] {
        let walls = "walls = ['-x', '+x', '-z', '+z']\nperiodic = ['y']";
        let mut gas = gas(trial, &format!("{}{walls}\nmodel = '{model}'", slab(2.0, 0.2, 400)))?;
        gas.state.heat = gas.field(None, |at| if at.x < 1.0 { -0.05 } else { 0.0 });
        let mut fronts = Vec::new();
        for time in (1..=5).map(f64::from) {
            gas.try_run(time - 1.0, time, 8)?;
            let cold = gas.cells(&gas.state.heat).filter(|cell| cell.1 < -0.025);
            fronts.push((time, cold.map(|cell| cell.0.x).fold(0.0, f64::max) - 1.0));
        }
        trial.between(
            format!("Front speed, {model} (m/s)"),
            (fronts[4].1 - fronts[1].1) / 3.0,
            SPEED,
            [0.88 * SPEED, 1.04 * SPEED],
        );
        trial.our_points(model, fronts);
    }
    trial.formula("Without losses", [0.0, 5.0], |time| SPEED * time);
    Ok(())
}

impl Gas {
    /// Advection alone, through the velocity as it is.
    pub(super) fn carry_alone(&mut self, field: &mut Field, seconds: f64, steps: u32) {
        let obstacles = self.obstacles(&[], [0.0, 1.0]);
        let State { topology, velocity, dilation, reversed, .. } = &mut self.state;
        let flow = Flow {
            domain: &self.domain,
            topology,
            obstacles: &obstacles,
            velocity,
            wind: Vec3::ZERO,
            seconds,
        };
        for _ in 0..steps {
            flow.advect(vec![Amount { field, floor: 1e-7 }], dilation, reversed, &mut self.scratch);
        }
        self.last_obstacles = Some(obstacles);
    }

    /// The L1 error, over the sum of `before`.
    fn difference(&self, before: &Field, after: &Field) -> f64 {
        let gaps = self.cells(before).zip(self.cells(after)).map(|(a, b)| (a.1 - b.1).abs());
        gaps.sum::<f64>() / self.cells(before).map(|cell| cell.1).sum::<f64>()
    }
}

/// A field of the place from (0.5, 0.75), before and after a turn round the middle.
fn turned(
    trial: &mut Trial,
    cells: u32,
    shape: impl Fn(f64, f64) -> f64,
) -> Result<(Gas, [Field; 2])> {
    let mut gas = gas(trial, &format!("{}periodic = ['y']", slab(1.0, 1.0, cells)))?;
    gas.set_velocity(|at| TAU * DVec3::new(0.5 - at.z, 0.0, at.x - 0.5));
    let before = gas.field(None, |at| shape(at.x - 0.5, at.z - 0.75));
    let mut after = before.clone();
    gas.carry_alone(&mut after, 0.5 / f64::from(cells), 2 * cells);
    Ok((gas, [before, after]))
}

fn zalesak(trial: &mut Trial) -> Result<()> {
    let disc =
        |x: f64, z: f64| f64::from(x * x + z * z < 0.15 * 0.15 && !(x.abs() < 0.025 && z < 0.1));
    let (gas, [before, after]) = turned(trial, 256, disc)?;
    let [area, left] =
        [&before, &after].map(|field| gas.cells(field).map(|cell| cell.1).sum::<f64>());
    trial.at_most("L1 error over the area", gas.difference(&before, &after), 0.35);
    trial.near("Share of the mass", left / area, 1.0, 0.005);
    trial.at_most(
        "Overshoot",
        gas.cells(&after).map(|cell| (cell.1 - 0.5).abs() - 0.5).fold(0.0, f64::max),
        0.0,
    );
    trial.axes = ["x (m), through the middle of the disc", "Value"];
    let row = |field| {
        (70..186)
            .map(|x| ((f64::from(x) + 0.5) / 256.0, gas.value(field, IVec3::new(x, 0, 192))))
            .collect::<Vec<_>>()
    };
    trial.our_line("After a turn", row(&after));
    trial.their_points("Before", row(&before).into_iter().step_by(3));
    Ok(())
}

fn gas_convergence(trial: &mut Trial) -> Result<()> {
    let mut errors = Vec::new();
    for &cells in trial.size(&[32, 64, 128][..], &[32, 64, 128, 256]) {
        let (gas, [before, after]) =
            turned(trial, cells, |x, z| exp(-(x * x + z * z) / (2.0 * 0.06 * 0.06)))?;
        errors.push((1.0 / f64::from(cells), gas.difference(&before, &after)));
    }
    trial.axes = ["Voxel (m)", "L1 error"];
    trial.converges("advection", &errors, 2.0, [1.5, 3.0]);
    Ok(())
}

fn enright(trial: &mut Trial) -> Result<()> {
    let mut errors = Vec::new();
    for &cells in trial.size(&[64, 96][..], &[32, 64, 128]) {
        let voxel = 1.0 / f64::from(cells);
        let mut gas = gas(
            trial,
            &format!(
                "[gas]\nvoxel_size = {voxel}\nsparse = false\nbounds = {{ min = [0, 0, 0], max = [1, 1, 1] }}"
            ),
        )?;
        gas.set_velocity(|at| {
            let (hump, wave) = (at.map(|x| sin(PI * x) * sin(PI * x)), at.map(|x| sin(TAU * x)));
            DVec3::new(
                2.0 * hump.x * wave.y * wave.z,
                -wave.x * hump.y * wave.z,
                -wave.x * wave.y * hump.z,
            )
        });
        let before = gas.field(None, |at| {
            (0.5 + (0.15 - at.distance(DVec3::splat(0.35))) / voxel).clamp(0.0, 1.0)
        });
        let (mut after, steps) = (before.clone(), 2 * cells);
        // The field times cos(πt/3) over a step is the field itself over a shorter or a backward one.
        let clock = |step: u32| 3.0 / PI * sin(PI * f64::from(step) / f64::from(steps));
        (0..steps).for_each(|step| gas.carry_alone(&mut after, clock(step + 1) - clock(step), 1));
        errors.push((voxel, gas.difference(&before, &after)));
    }
    trial.axes = ["Voxel (m)", "L1 error over the volume"];
    // A scheme of third order smears a jump as h^(3/4), and one of first order as √h at best.
    trial.converges("a sharp sphere", &errors, 0.75, [0.6, 1.3]);
    Ok(())
}

fn diffusion(trial: &mut Trial) -> Result<()> {
    for frames in [100, 8, 1] {
        let mut gas = gas(trial, "[gas]\nvoxel_size = 0.025\nbounds = { min = [-0.6, -0.6, -0.6], max = [0.6, 0.6, 0.6] }\nsparse = false
            model = 'boussinesq'\nadvection = 'maccormack'\nsmoke_diffusion = 0.002\nheat_diffusion = 0.001\n[air]\ngravity = 0")?;
        gas.state.smoke = gas.field(None, |at| exp(-at.length_squared() / (2.0 * 0.01)));
        gas.state.heat = gas.state.smoke.clone();
        let mass = gas.stat("smoke_mass");
        gas.try_run(0.0, 1.0, frames)?;
        trial.near(
            format!("Share of the smoke, {frames} fps"),
            gas.stat("smoke_mass") / mass,
            1.0,
            1e-4,
        );
        trial.near(
            format!("Added variance of smoke, {frames} fps (m²)"),
            gas.smoke_mean(|at| at.x * at.x) - 0.01,
            0.004,
            0.01,
        );
        if frames == 8 {
            let row = (0..48).map(|x| IVec3::new(x, 24, 24));
            trial.our_points(
                "Flashpot",
                row.map(|cell| (gas.domain.centre(cell).x, gas.value(&gas.state.smoke, cell))),
            );
        }
        gas.state.smoke = gas.state.heat.clone();
        trial.near(
            format!("Added variance of heat, {frames} fps (m²)"),
            gas.smoke_mean(|at| at.z * at.z) - 0.01,
            0.002,
            0.01,
        );
    }
    trial.axes = ["x (m)", "Smoke after 1 s"];
    trial.formula("Exact", [-0.6, 0.6], |x| {
        libm::pow(0.01 / 0.014, 1.5) * exp(-(x * x + 2.0 * 0.0125 * 0.0125) / 0.028)
    });
    Ok(())
}
