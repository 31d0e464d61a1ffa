//! Solids against closed forms and published benchmarks.

use std::f64::consts::FRAC_PI_2;

use glam::{DMat3, DVec3};

use super::sparse::symmetric_eigen;
use super::{Model, mesher};
use crate::error::Result;
use crate::evidence::{Trial, cases};
use crate::geom::Tets;
use crate::math::random::Random;
use crate::sim::cases::{mean, nothing};

cases! {
    element_mass: Exact, Quick, "The eigenvalues of a random tetrahedron's two mass matrices", "Closed form";
    patch: Exact, Quick, "A crooked mesh carries an even stress, with linear and with quadratic elements", "The patch test, which any mesh must pass exactly";
    cantilever: Exact, Quick, "A steel beam of 1 × 0.05 × 0.05 m, in quadratic elements, under 100 N at its tip", "Computed with scikit-fem. Beam theory gives 0.3200 mm, 40.77 and 255.5 Hz";
    locking: Exact, Quick, "The same beam in linear elements, which are too stiff and approach the answer from below, and in the default ones", "Computed with scikit-fem";
    bar_modes: Exact, Quick, "A bar rings along its length. Consistent mass lies above the exact frequencies, and lumped mass below", "Closed form for ten linear cells";
    nafems_le10: Exact, Quick, "A thick elliptical plate under pressure", "NAFEMS benchmark LE10";
    nafems_fv52: Exact, Quick, "A thick square plate, simply supported, vibrates. Fine meshes lie 3.5 % under the published first mode", "NAFEMS benchmark FV52, and computed for this mesh";
    solid_convergence: Exact, Quick, "The bar's second frequency, on finer and finer elements", "Closed form. The error of a frequency is of order 2p";
}

const BEAM: &str =
    "shape.box.size = [1, 0.05, 0.05]\nposition = [0.5, 0, 0]\nyoung = 200e9\ndensity = 7850
    pin = [{ max = [0, 1, 1] }]\nload = [{ min = [1, -1, -1], force = [0, 0, -100] }]";
const BAR: &str = "young = 200e9\npoisson = 0\ndensity = 8000
    pin = [{ max = [-0.5, 1, 1] }, { min = [-1, -1, -1], axes = ['y', 'z'] }]";

/// One solid with these keys, whose mesh is changed by `bend`.
fn bent(trial: &mut Trial, keys: &str, bend: impl FnOnce(Tets) -> Tets) -> Result<Model> {
    let scene = trial.scene(&format!("[solid.a]\n{keys}"))?;
    let solid = scene
        .simulation
        .as_ref()
        .and_then(|simulation| simulation.solids.get("a"))
        .ok_or_else(nothing)?;
    Model::new("a", solid, bend(mesher::fill(solid)?), &scene.document)
}

fn model(trial: &mut Trial, keys: &str) -> Result<Model> {
    bent(trial, keys, |tets| tets)
}

pub fn deflect(model: &Model, gravity: f64) -> Result<Vec<DVec3>> {
    model.check_held(0.0)?;
    Ok(model.deflect(&model.dissect()?, gravity, 0.0)?.displacement)
}

/// In millimetres.
fn tip(model: &Model, gravity: f64) -> Result<f64> {
    let (moved, nodes) =
        (deflect(model, gravity)?, model.supports.loads.iter().flat_map(|load| &load.nodes));
    Ok(-1000.0 * mean(nodes.map(|&node| moved[node as usize].z)))
}

/// The number of rigid modes, and the lowest frequencies of the rest.
pub fn hertz<const N: usize>(model: &Model) -> Result<(usize, [f64; N])> {
    let modes = model.modes(&model.dissect()?, N, 0.0, 1e-4)?;
    Ok((
        modes.rigid,
        std::array::from_fn(|index| modes.elastic.get(index).map_or(f64::NAN, |mode| mode.0)),
    ))
}

fn element_mass(trial: &mut Trial) -> Result<()> {
    let mut random = Random::keyed(&[1]);
    let corners =
        (0..4).map(|_| DVec3::from([(); 3].map(|()| 2.0 * f64::from(random.unit()) - 1.0)));
    let one = Tets::linear(corners.collect(), vec![[0, 1, 2, 3]]);
    let twentieth = 1300.0 * one.corner_volume(0) / 20.0;
    for (kind, expected) in [("consistent", [1.0, 1.0, 1.0, 5.0]), ("lumped", [5.0; 4])] {
        let model = bent(
            trial,
            &format!(
                "shape.sphere.radius = 1\norder = 1\nyoung = 1\ndensity = 1300\nmass = '{kind}'"
            ),
            |_| one.clone(),
        )?;
        // The whole 12 × 12 matrix, as it acts on each unknown.
        let column = |unknown: usize| {
            let mut unit = vec![DVec3::ZERO; model.nodes()];
            unit[unknown / 3][unknown % 3] = 1.0;
            model.pattern.scale(&model.mass, &unit)[..4].iter().flat_map(DVec3::to_array).collect()
        };
        let values: Vec<f64> = symmetric_eigen((0..12).map(column).collect())
            .iter()
            .map(|pair| pair.0 / twentieth)
            .collect();
        let errors = values
            .iter()
            .enumerate()
            .map(|(index, value)| (value / expected[index / 3] - 1.0).abs());
        trial.at_most(format!("Largest error, {kind}"), errors.fold(0.0, f64::max), 1e-12);
        trial.our_line(kind, (1..).map(f64::from).zip(values));
        trial.their_points(
            &format!("{kind}, exact"),
            (0..12u32).map(|index| (f64::from(index + 1), expected[index as usize / 3])),
        );
    }
    trial.axes = ["Number", "Eigenvalue over ρV/20"];
    Ok(())
}

fn patch(trial: &mut Trial) -> Result<()> {
    for order in [1, 2] {
        let keys = format!(
            "shape.box.size = [2, 2, 2]\nelement_size = 0.7\nyoung = 1e6\npoisson = 0.25\ndensity = 1\norder = {order}
            pin = [{{ max = [-1, 9, 9], axes = ['x'] }}, {{ max = [9, -1, 9], axes = ['y'] }}, {{ max = [9, 9, -1], axes = ['z'] }}]
            load = [{{ min = [1, -9, -9], force = [4000, 0, 0] }}, {{ min = [-9, -9, 1], pressure = 300 }}]"
        );
        let model = bent(trial, &keys, |tets| {
            let (mut tets, mut random) = (tets.with_width(4), Random::keyed(&[4]));
            for value in tets
                .nodes
                .iter_mut()
                .flat_map(|node| node.as_mut())
                .filter(|value| value.abs() < 0.9)
            {
                *value += 0.3 * (f64::from(random.unit()) - 0.5);
            }
            tets
        })?;
        let (moved, stress) = (deflect(&model, 0.0)?, DVec3::new(1000.0, 0.0, -300.0));
        let strain = (1.25 * stress - 0.25 * stress.element_sum()) / 1e6;
        let gaps = model
            .tets
            .nodes
            .iter()
            .zip(&moved)
            .map(|(node, moved)| moved.distance(strain * (node + 1.0)));
        trial.at_most(
            format!("Error of displacement, order {order} (m)"),
            gaps.fold(0.0, f64::max),
            1e-13,
        );
        let gaps = model
            .linear_stress(&moved)
            .into_iter()
            .flat_map(|found| (found - DMat3::from_diagonal(stress)).to_cols_array());
        trial.at_most(
            format!("Error of stress, order {order} (Pa)"),
            gaps.map(f64::abs).fold(0.0, f64::max),
            1e-7,
        );
        if order == 1 {
            trial.our_points(
                "Nodes",
                model.tets.nodes.iter().zip(&moved).map(|(node, moved)| (node.x, 1000.0 * moved.x)),
            );
            trial.formula("Exact", [-1.0, 1.0], |x| 1000.0 * strain.x * (x + 1.0));
        }
    }
    trial.axes = ["x (m)", "Displacement along x (mm)"];
    Ok(())
}

fn cantilever(trial: &mut Trial) -> Result<()> {
    for mass in ["consistent", "lumped"] {
        let beam =
            model(trial, &format!("{BEAM}\nelement_size = 0.025\norder = 2\nmass = '{mass}'"))?;
        for (mode, (found, expected)) in
            (1..).zip(hertz::<4>(&beam)?.1.into_iter().zip([40.81, 40.81, 252.8, 252.8]))
        {
            trial.near(format!("Mode {mode}, {mass} mass (Hz)"), found, expected, 0.01);
        }
        if mass == "consistent" {
            trial.near("Tip (mm)", tip(&beam, 0.0)?, 0.3192, 0.01);
            let sag = 1000.0 * 7850.0 * 9.8 * 12.0 / (8.0 * 200e9 * 0.05 * 0.05);
            trial.near(
                "Sag by its own weight, qL⁴ / 8EI (mm)",
                tip(&beam, 9.8)? - tip(&beam, 0.0)?,
                sag,
                0.01,
            );
            let axis = beam
                .tets
                .nodes
                .iter()
                .zip(deflect(&beam, 0.0)?)
                .filter(|(node, _)| node.with_x(0.0).length() < 1e-9);
            trial.our_points(
                "Flashpot",
                axis.map(|(node, moved)| (node.x, 1000.0 * moved.z)).step_by(4),
            );
        }
    }
    trial.axes = ["x (m)", "Deflection (mm)"];
    trial.formula("Beam theory", [0.0, 1.0], |x| -0.16 * x * x * (3.0 - x));
    Ok(())
}

fn locking(trial: &mut Trial) -> Result<()> {
    let mut tips = Vec::new();
    for (cells, computed, most) in [(1.0, 0.0693, 0.12), (2.0, 0.1617, 0.24), (4.0, 0.2535, 0.32)] {
        let found = tip(
            &model(trial, &format!("{BEAM}\norder = 1\nelement_size = {}", 0.05 / cells))?,
            0.0,
        )?;
        // How far they lock depends on how each cell is split.
        trial.between(
            format!("Tip, {cells} cells thick (mm)"),
            found,
            computed,
            [if cells == 4.0 { 0.24 } else { most / 2.0 - 0.01 }, most],
        );
        tips.push((cells, found));
    }
    for (keys, cells) in [("element_size = 0.05", "one cell thick"), ("", "the default cells")] {
        let found = tip(&model(trial, &format!("{BEAM}\n{keys}"))?, 0.0)?;
        trial.near(format!("Tip with no order named, {cells} (mm)"), found, 0.3192, 0.02);
    }
    trial.axes = ["Cells through the thickness", "Tip (mm)"];
    trial.our_points("Linear elements", tips);
    trial.formula("Converged", [1.0, 4.0], |_| 0.3192);
    Ok(())
}

fn bar_modes(trial: &mut Trial) -> Result<()> {
    for (mass, computed) in
        [("consistent", [1251.3, 3784.8, 6411.6]), ("lumped", [1248.7, 3715.4, 6090.6])]
    {
        let found = hertz::<3>(&model(
            trial,
            &format!("shape.box.size = [1, 0.1, 0.1]\nelement_size = 0.1\norder = 1\nmass = '{mass}'\n{BAR}"),
        )?)?
        .1;
        for (mode, exact) in [1250.0, 3750.0, 6250.0].into_iter().enumerate() {
            let [low, high] = [0.994, 1.006].map(|share: f64| share * computed[mode]);
            let allowed =
                if mass == "lumped" { [low, high.min(exact)] } else { [low.max(exact), high] };
            trial.between(
                format!("Mode {}, {mass} mass (Hz)", mode + 1),
                found[mode],
                computed[mode],
                allowed,
            );
        }
        trial.our_points(mass, (1..).map(f64::from).zip(found));
    }
    trial.axes = ["Mode", "Frequency (Hz)"];
    trial.formula("A continuous bar", [1.0, 3.0], |mode| 1250.0 * (2.0 * mode - 1.0));
    Ok(())
}

fn nafems_le10(trial: &mut Trial) -> Result<()> {
    let keys = "shape.box.size = [12, 16, 8]\nelement_size = 1\norder = 2\nyoung = 210e9\ndensity = 7800
        pin = [{ max = [0, 9, 9], axes = ['x'] }, { max = [9, 0, 9], axes = ['y'] }, { group = 'rim', axes = ['x', 'y'] },
               { group = 'rim', min = [-9, -9, 0], max = [9, 9, 0], axes = ['z'] }]
        load = [{ min = [-9, -9, 0.3], pressure = 1e6 }]";
    let plate = bent(trial, keys, |mut tets| {
        let rim = (0..).zip(&tets.nodes).filter(|(_, node)| node.x > 5.99).map(|(at, _)| at);
        tets.groups.insert("rim".into(), rim.collect());
        for node in &mut tets.nodes {
            // The box is bent into a quarter ring, finer towards the point of interest.
            let [out, round] =
                [node.x / 12.0 + 0.5, node.y / 16.0 + 0.5].map(|share| share * (0.4 + 0.6 * share));
            let (up, (sine, cosine)) = (node.z / 4.0, libm::sincos(round * FRAC_PI_2));
            *node = DVec3::new(
                (2.0 + 1.25 * out) * cosine,
                (1.0 + 1.75 * out) * sine,
                0.3 * up * (1.5 - 0.5 * up.abs()),
            );
        }
        tets
    })?;
    let stresses = plate.tets.nodes.iter().zip(plate.linear_stress(&deflect(&plate, 0.0)?));
    let edge = stresses.filter(|(node, _)| node.with_z(0.0).distance(2.0 * DVec3::X) < 1e-9);
    let mut edge: Vec<(f64, f64)> =
        edge.map(|(node, stress)| (node.z, stress.y_axis.y / 1e6)).collect();
    edge.sort_by(|a, b| a.0.total_cmp(&b.0));
    trial.near(
        "σ_yy at the top of the inner edge (MPa)",
        edge.last().map_or(f64::NAN, |top| top.1),
        -5.38,
        0.03,
    );
    trial.axes = ["z along the inner edge (m)", "σ_yy (MPa)"];
    trial.our_line("Flashpot", edge);
    trial.their_points("NAFEMS", [(0.3, -5.38)]);
    Ok(())
}

fn nafems_fv52(trial: &mut Trial) -> Result<()> {
    const PUBLISHED: [f64; 5] = [45.897, 109.44, 109.44, 167.89, 193.59];
    let sides = ["max = [-5, 9, 9]", "min = [5, -9, -9]", "max = [9, -5, 9]", "min = [-9, 5, -9]"];
    let pins = sides.map(|side| format!("{{ {side}, axes = ['z'] }}")).join(", ");
    let keys = format!(
        "shape.box.size = [10, 10, 1]\nelement_size = 0.625\norder = 2\nyoung = 200e9\ndensity = 8000\npin = [{pins}]"
    );
    let (rigid, found) = hertz::<5>(&model(trial, &keys)?)?;
    trial.close("Rigid modes", rigid as f64, 3.0, 0.0);
    for (mode, computed) in [44.29, 107.7, 107.7, 163.9, 193.7].into_iter().enumerate() {
        trial.near(
            format!("Mode {} against NAFEMS (Hz)", mode + 1),
            found[mode],
            PUBLISHED[mode],
            0.05,
        );
        trial.near(
            format!("Mode {} against the computed (Hz)", mode + 1),
            found[mode],
            computed,
            0.01,
        );
    }
    trial.axes = ["Mode", "Frequency (Hz)"];
    trial.our_line("Flashpot", (1..).map(f64::from).zip(found));
    trial.their_points("NAFEMS", (1..).map(f64::from).zip(PUBLISHED));
    Ok(())
}

fn solid_convergence(trial: &mut Trial) -> Result<()> {
    for (order, name) in [(1, "linear elements"), (2, "quadratic elements")] {
        let mut errors = Vec::new();
        for size in [0.25, 0.125, 0.0625] {
            let keys = format!(
                "shape.box.size = [1, {size}, {size}]\nelement_size = {size}\norder = {order}\nmass = 'consistent'\n{BAR}"
            );
            errors.push((size, (hertz::<2>(&model(trial, &keys)?)?.1[1] / 3750.0 - 1.0).abs()));
        }
        let due = f64::from(2 * order);
        trial.converges(name, &errors, due, [due - 0.3, due + 0.3]);
    }
    trial.axes = ["Element (m)", "Error of the frequency"];
    Ok(())
}
