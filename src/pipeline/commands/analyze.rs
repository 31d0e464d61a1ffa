//! `analyze`: the deflection or the modes of each solid, as a report and as files.

use std::fmt;

use glam::{DMat3, DVec3};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::claim::CommitClaim;
use crate::error::{Error, Result};
use crate::formats::{ply, vtu};
use crate::par;
use crate::pipeline::assets::solids;
use crate::pipeline::shot::Shot;
use crate::sim::solid::{Fields, Model, longest, von_mises};
use crate::store::DefaultOrder;

/// The largest displacement in a mode shape's files, as a fraction of the solid's size.
const MODE_SWING: f64 = 0.1;
/// Relative residual at which a mode has converged. Frequencies are accurate to about its square.
const MODE_TOLERANCE: f64 = 1e-4;

/// What [`Shot::analyze`] is to find. Both are linear, and leave contact out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Analysis {
    /// The deflection under gravity, loads and pins.
    Static,
    /// This many of the lowest natural frequencies.
    Modes(usize),
}

/// What an analysis found for each solid. It displays as a table for people.
#[derive(Clone, Debug)]
pub struct Findings(Map<String, Value>);

pub fn run(shot: &Shot, analysis: Analysis, commit: CommitClaim) -> Result<Findings> {
    let (models, document) = (solids::models(shot, DefaultOrder::Quadratic)?, &shot.scene.document);
    let Some(simulation) = shot.scene.simulation.as_ref().filter(|_| !models.is_empty()) else {
        return Err(Error::input("there is nothing to analyze\n  help: add a [solid.NAME]")
            .at(shot.path.display()));
    };
    let time = shot.scene.time.of_cache().of_frame(*shot.unretimed().frames.end());
    for model in &models {
        let place = |key| document.place(&["solid", &model.name, key]);
        if analysis == Analysis::Static {
            model.check_held(time).map_err(|error| error.at(place("pin")))?;
        }
    }
    commit()?;
    shot.folder.prepare_analysis()?;
    let mut findings = Map::new();
    for model in &models {
        let at = |key| move |error: Error| error.at(document.place(&["solid", &model.name, key]));
        let mut found = json!({
            "nodes": model.nodes(),
            "elements": model.tets.len(),
            "order": if model.tets.width == 4 { 1 } else { 2 },
            "volume": model.volume(),
            "mass": model.volume() * model.substance.density,
        });
        let plan = model.dissect().map_err(at("element_size"))?;
        if let Analysis::Modes(count) = analysis {
            let modes = model.modes(&plan, count, time, MODE_TOLERANCE).map_err(at("pin"))?;
            found["rigid_modes"] = json!(modes.rigid);
            found["hertz"] = modes.elastic.iter().map(|mode| mode.0).collect();
            let [low, high] = model.tets.bounds();
            let saved = modes.elastic.par_iter().enumerate().map(|(index, (_, shape))| {
                let scale =
                    MODE_SWING * (high - low).max_element() / shape[longest(shape)].length();
                let shape: Vec<DVec3> = shape.iter().map(|node| node * scale).collect();
                save(
                    shot,
                    model,
                    &format!("mode{}", index + 1),
                    &shape,
                    &model.linear_stress(&shape),
                )
            });
            par::finish_all(saved)?;
        } else {
            let deflection =
                model.deflect(&plan, simulation.air.gravity, time).map_err(at("pin"))?;
            let (moved, stress) =
                (&deflection.displacement, model.linear_stress(&deflection.displacement));
            let mean = |nodes: &[u32]| {
                nodes.iter().map(|&node| moved[node as usize]).sum::<DVec3>() / nodes.len() as f64
            };
            let loads = model.supports.loads.iter();
            found["max_displacement"] = json!(moved[longest(moved)].length());
            found["max_von_mises"] = json!(stress.iter().map(von_mises).fold(0.0, f64::max));
            found["strain_energy"] = json!(deflection.strain_energy);
            found["reaction"] = json!(deflection.reaction);
            found["load_displacements"] = loads.map(|load| json!(mean(&load.nodes))).collect();
            save(shot, model, "static", moved, &stress)?;
        }
        findings.insert(model.name.clone(), found);
    }
    Ok(Findings(findings))
}

/// Writes the deformed shape as a PLY surface and a VTU volume mesh.
fn save(
    shot: &Shot,
    model: &Model,
    case: &str,
    displacement: &[DVec3],
    stress: &[DMat3],
) -> Result<()> {
    let mut deformed = model.tets.clone();
    deformed.nodes.iter_mut().zip(displacement).for_each(|(node, moved)| *node += moved);
    let velocities = &vec![DVec3::ZERO; model.nodes()];
    let surface = model.surface(&Fields { positions: &deformed.nodes, velocities, stress });
    let file = |extension| shot.folder.analysis(&format!("{}.{case}.{extension}", model.name));
    shot.folder
        .write(&file("ply"), |out| ply::write_surface(out, &surface, ply::Style::default()))?;

    // ParaView's order for a symmetric tensor.
    let voigt =
        |s: &DMat3| [s.x_axis.x, s.y_axis.y, s.z_axis.z, s.x_axis.y, s.y_axis.z, s.x_axis.z];
    let columns: [(&str, Vec<f64>); 3] = [
        ("displacement", displacement.iter().flat_map(DVec3::to_array).collect()),
        ("stress", stress.iter().flat_map(voigt).collect()),
        ("von_mises", stress.iter().map(von_mises).collect()),
    ];
    shot.folder.write(&file("vtu"), |out| vtu::write(out, &deformed, &columns))
}

impl Findings {
    pub(super) fn hertz(&self, solid: &str) -> Vec<f64> {
        let listed = self.0.get(solid).and_then(|found| found["hertz"].as_array());
        listed.into_iter().flatten().filter_map(Value::as_f64).collect()
    }

    /// One object, with an entry for each solid under its name. Units are SI.
    pub fn to_json(&self) -> String {
        format!("{:#}", Value::Object(self.0.clone()))
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, found) in &self.0 {
            writeln!(out, "solid.{name}")?;
            let mut row = |label: &str, value: &Value, unit: &str| match value {
                Value::Null => Ok(()),
                _ => writeln!(
                    out,
                    "{}",
                    format!("  {label:<22}{} {unit}", figures(value)).trim_end()
                ),
            };
            for (key, unit) in [
                ("nodes", ""),
                ("elements", ""),
                ("order", ""),
                ("volume", "m³"),
                ("mass", "kg"),
                ("max_displacement", "m"),
                ("max_von_mises", "Pa"),
                ("strain_energy", "J"),
                ("reaction", "N"),
                ("rigid_modes", ""),
            ] {
                row(&key.replace('_', " "), &found[key], unit)?;
            }
            let listed = |key| (1..).zip(found[key].as_array().into_iter().flatten());
            for (number, mean) in listed("load_displacements") {
                row(&format!("load {number} moves by"), mean, "m")?;
            }
            for (number, hertz) in listed("hertz") {
                row(&format!("mode {number}"), hertz, "Hz")?;
            }
        }
        Ok(())
    }
}

/// Formats numbers to six significant figures.
fn figures(value: &Value) -> String {
    match value {
        Value::Array(parts) => {
            format!("[{}]", parts.iter().map(figures).collect::<Vec<_>>().join(", "))
        }
        _ => match value.as_f64().filter(|_| value.is_f64()) {
            Some(number) if (0.1..1e5).contains(&number.abs()) => {
                format!("{number:.*}", (5.0 - libm::log10(number.abs()).floor()) as usize)
            }
            Some(number) => format!("{number:.5e}"),
            None => value.to_string(),
        },
    }
}
