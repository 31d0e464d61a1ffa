//! The liquid against formulas and measurements.

use std::f64::consts::PI;

use fearless_simd::{f32x16, prelude::*};
use glam::{DVec3, IVec3, Vec3};

use crate::error::Result;
use crate::evidence::{Trial, cases};
use crate::frame::{Frame, Points};
use crate::grid::coords_within;
use crate::sim::World;
use crate::sim::cases::{mean, world};
use crate::sim::sph::spline;
use crate::simd::wide;

cases! {
    kernel: Exact, Quick, "The liquid's cubic spline integrates to 1 at any scale, and its slope is its derivative", "Monaghan 1992, and its sum over a cubic lattice in closed form";
    dam_break: Measurement, Quick, "A column of water, a wide and 2a high, collapses. Their gate took time to lift, for which one shift of 0.2 in T allows", "Martin and Moyce 1952, Phil. Trans. R. Soc. A 244:312, figure 3, as digitised in PySPH";
    #[ignore = "slow, so .ci/run runs it apart"]
    wave_impact: Measurement, Slow, "A dam break strikes a block (SPHERIC test 2). The gauge is three particles deep, and averaged over 25 ms", "Kleefsman et al. 2005, J. Comput. Phys. 206:363, gauge P1, as digitised in PySPH";
    rayleigh_drop: Exact + Calibrated, Quick, "A weightless drop, stretched and let go, rings in its lowest mode and holds Laplace's pressure", "Rayleigh 1879: ω² = 8σ / ρR³. Laplace: p = 2σ / R";
    sph_convergence: Exact, Quick, "A sliding sheet of syrup slows as its momentum diffuses to the ground, with finer and finer particles", "The series solution of the diffusion equation";
}

const GRAVITY: f64 = 9.80665;
/// T = t √(2g/a), and the front over a, for a = 2.25 inches.
const MARTIN_AND_MOYCE: [[f64; 2]; 7] = [
    [0.832, 1.217],
    [1.219, 1.474],
    [1.997, 2.292],
    [2.547, 2.995],
    [3.345, 4.134],
    [4.034, 4.944],
    [4.418, 5.881],
];
/// t √(g/H) and p / ρgH, for H = 0.55 m.
const KLEEFSMAN: [[f64; 2]; 7] = [
    [1.575, 0.03],
    [1.672, 0.447],
    [1.678, 0.909],
    [1.684, 1.435],
    [1.711, 2.022],
    [1.778, 1.721],
    [1.948, 1.358],
];

/// `[liquid.NAME]` as a box of `size` whose lowest corner is `corner`.
pub fn block(name: &str, corner: [f64; 3], size: [f64; 3], keys: &str) -> String {
    let centre = (DVec3::from(corner) + DVec3::from(size) / 2.0).to_array();
    format!("[liquid.{name}]\nshape.box.size = {size:?}\nposition = {centre:?}\n{keys}\n")
}

pub fn tank(size: [f64; 3], spacing: f64) -> String {
    format!("tank = {{ min = [0, 0, 0], max = {size:?} }}\nspacing = {spacing}")
}

/// The mean pressure of the particles in a box, or 0 if it is dry.
pub fn gauge(points: &Points, centre: Vec3, reach: Vec3) -> f64 {
    let all = points.position.iter().zip(points.property("pressure").unwrap_or_default());
    let inside = all.filter(|(position, _)| (**position - centre).abs().cmplt(reach).all());
    Some(mean(inside.map(|(_, &pressure)| pressure.into())))
        .filter(|mean| !mean.is_nan())
        .unwrap_or_default()
}

fn at(world: &mut World, time: f64) -> Result<Frame> {
    world.advance_to(time).map(|()| world.frame(0.0))
}

fn kernel(trial: &mut Trial) -> Result<()> {
    // The centre, 6 faces, 12 edges and 8 corners, of which only the centre is in the inner part.
    let outer = |distance: f64| libm::pow(1.0 - distance / 2.0, 3.0);
    let on_lattice = 0.5 + 6.0 * outer(1.0) + 12.0 * outer(2f64.sqrt()) + 8.0 * outer(3f64.sqrt());
    for support in [2e-5_f32, 0.05, 80.0] {
        // The sums of W and of −r dW/dr, each times a site's volume.
        let sums = |steps: i32| {
            let sites = coords_within(IVec3::splat(-steps), IVec3::splat(steps));
            let terms = sites.map(|site| {
                let q_squared = site.length_squared() as f32 / (steps * steps) as f32;
                wide!(simd => {
                    let (squared, h) = (f32x16::splat(simd, q_squared * support * support), f32x16::splat(simd, support));
                    let weight = spline::weight(squared, h).to_array()[0] / (support * support * support);
                    let moment = 3.0 * q_squared * spline::slope(squared, h).to_array()[0] / support;
                    glam::dvec2(weight.into(), moment.into())
                })
            });
            terms.sum::<glam::DVec2>() * 16.0 / (PI * f64::from(steps.pow(3)))
        };
        let (coarse, fine) = (sums(2), sums(12));
        trial.close(
            format!("Density of a lattice over the nominal, h = {support} m"),
            coarse.x,
            2.0 / PI * on_lattice,
            1e-5,
        );
        trial.close(format!("Integral, h = {support} m"), fine.x, 1.0, 1e-4);
        trial.close(format!("Integral of −r dW/dr, h = {support} m"), fine.y, 3.0, 3e-4);
    }
    let at_rest = [spline::LATTICE_WEIGHT.into(), on_lattice];
    trial.near("The solver's weight at rest", at_rest[0], at_rest[1], 1e-5);
    Ok(())
}

fn dam_break(trial: &mut Trial) -> Result<()> {
    const SHIFT: f64 = 0.2;
    let a = 0.05715;
    let (spacing, depth) = (a / trial.size(16.0, 40.0), a / 2.0);
    let mut world = world(
        trial,
        &block("water", [0.0; 3], [a, depth, 2.0 * a], &tank([8.0 * a, depth, 3.0 * a], spacing)),
    )?;
    let (mut fronts, mut compression) = (Vec::new(), 0f64);
    for time in (1..=18).map(|step| f64::from(step) / 4.0) {
        let frame = at(&mut world, (time - SHIFT) / (2.0 * GRAVITY / a).sqrt())?;
        fronts.push((time, (frame.stat("front") + spacing / 2.0) / a));
        compression = compression.max(frame.stat("mean_compression"));
    }
    for (time, measured) in [(2, 2.30), (3, 3.64), (4, 4.90)] {
        trial.near(format!("Front over a at T = {time}"), fronts[4 * time - 1].1, measured, 0.12);
    }
    trial.at_most("Mean compression", compression, 0.01);
    trial.axes = ["T = t √(2g/a)", "Front over a"];
    trial.our_line("Flashpot", fronts);
    trial.their_points("Measured", MARTIN_AND_MOYCE);
    Ok(())
}

fn wave_impact(trial: &mut Trial) -> Result<()> {
    let spacing = 0.55 / trial.size(44.0, 55.0);
    // The tank is symmetric, so a wall stands in for its far half.
    let water = block("water", [0.0; 3], [1.228, 0.5, 0.55], &tank([3.22, 0.5, 1.0], spacing));
    let mut world = world(
        trial,
        &(water
            + "[object.block]\nshape.box.size = [0.16, 0.4, 0.161]\nposition = [2.5, 0.5, 0.0805]"),
    )?;
    // Three layers deep: in still water the layer against a wall reads 12 % high.
    let (place, reach) =
        (Vec3::new(2.42, 0.5, 0.021), Vec3::new(2.5 * spacing as f32, 0.1, spacing as f32));
    let read = |ms: u32| {
        Ok(at(&mut world, f64::from(ms) / 1000.0)?
            .points
            .iter()
            .map(|points| gauge(points, place, reach))
            .sum())
    };
    let readings = (350..500).map(read).collect::<Result<Vec<f64>>>()?;
    // Single particles strike the gauge, so it is averaged, over less than the peak lasts.
    let smooth = readings
        .windows(25)
        .zip(362..)
        .map(|(window, ms)| (f64::from(ms) / 1000.0, mean(window.iter().copied()) / 1000.0));
    let (time, peak) = smooth.clone().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
    trial.near("Peak pressure (kPa)", peak, 10.9, 0.3);
    trial.close("Its time (s)", time, 0.405, 0.04);
    trial.axes = ["Time (s)", "Pressure (kPa)"];
    trial.our_line("Flashpot", smooth);
    trial.their_points(
        "Measured",
        KLEEFSMAN
            .map(|[time, pressure]| (time * (0.55 / GRAVITY).sqrt(), pressure * GRAVITY * 0.55)),
    );
    Ok(())
}

fn rayleigh_drop(trial: &mut Trial) -> Result<()> {
    const SAMPLES: u32 = 40;
    // The radius, the spacings in it, the density and the surface tension. Water's is the default.
    let drops = [
        (0.001, 5.0, 1000.0, None),
        (0.02, 7.5, 13_500.0, Some(0.48)),
        (0.005, 14.0, 790.0, Some(0.022)),
    ];
    for &(radius, across, density, given) in &drops[..trial.size(2, 3)] {
        let (spacing, tension): (f64, f64) = (radius / across, given.unwrap_or(0.072));
        let key = given.map(|tension| format!("surface_tension = {tension}")).unwrap_or_default();
        let mut world = world(trial, &format!(
            "air.gravity = 0\n[liquid.drop]\nshape.sphere.radius = {radius}\nscale = [0.95, 0.95, 1.108]
            spacing = {spacing}\ndensity = {density}\n{key}"
        ))?;
        let radius = spacing * libm::cbrt(world.frame(0.0).stat("particles") * 0.75 / PI);
        let period = 2.0 * PI * (density * radius * radius * radius / (8.0 * tension)).sqrt();
        let (mut history, mut pressures) = (Vec::new(), Vec::new());
        for periods in (1..=SAMPLES * 3 / 2).map(|sample| f64::from(sample) / f64::from(SAMPLES)) {
            for points in &at(&mut world, periods * period)?.points {
                let centre = points.position.iter().sum::<Vec3>() / points.position.len() as f32;
                let squares =
                    points.position.iter().map(|at| ((*at - centre) * (*at - centre)).as_dvec3());
                let moments: DVec3 = squares.sum();
                history.push((periods, 3.0 * moments.z / moments.element_sum() - 1.0));
                pressures.push(gauge(points, centre, Vec3::splat(0.4 * radius as f32)));
            }
        }
        // It is round twice in a period.
        let round = history.windows(2).filter(|pair| pair[0].1 * pair[1].1 <= 0.0);
        let round: Vec<f64> = round
            .map(|pair| pair[0].0 + pair[0].1 / (pair[0].1 - pair[1].1) / f64::from(SAMPLES))
            .collect();
        let found = round.get(2).map_or(f64::NAN, |third| 1.0 / (period * (third - round[0])));
        let name = format!("R = {:.0} mm in {across} spacings", 1000.0 * radius);
        trial.near(format!("Frequency (Hz), {name}"), found, 1.0 / period, 0.1);
        trial.near(
            format!("Pressure (Pa), {name}"),
            mean(pressures.into_iter()),
            2.0 * tension / radius,
            0.2,
        );
        trial.our_line(&name, history);
    }
    trial.axes = ["Time over Rayleigh's period", "Elongation"];
    Ok(())
}

fn sph_convergence(trial: &mut Trial) -> Result<()> {
    let mode = |n: u32| {
        let wave = f64::from(2 * n + 1) * PI / 2.0;
        2.0 / (wave * wave) * libm::exp(-0.05 * wave * wave * 0.02 / 0.01)
    };
    let (exact, mut errors) = (0.01 * (0..20).map(mode).sum::<f64>(), Vec::new());
    for &spacing in trial.size(&[0.05, 0.025, 0.0125][..], &[0.05, 0.025, 0.0125, 0.00625]) {
        let keys =
            format!("spacing = {spacing}\nviscosity = 60\ndensity = 1200\nvelocity = [0.01, 0, 0]");
        let mut world = world(
            trial,
            &(block("syrup", [0.0; 3], [0.6, 0.6, 0.1], &keys) + "[ground]\n[air]\ngravity = 0"),
        )?;
        let points = at(&mut world, 0.02)?.points;
        let speed = mean(
            points.iter().flat_map(|points| &points.velocity).map(|velocity| velocity.x.into()),
        );
        errors.push((spacing, (speed / exact - 1.0).abs()));
    }
    trial.at_most("Error of the mean speed, at the finest", errors[errors.len() - 1].1, 0.03);
    trial.axes = ["Spacing (m)", "Error of the mean speed"];
    trial.converges("SPH", &errors, 1.0, [0.5, 3.0]);
    Ok(())
}
