//! Checks on a solid that involve more than one key, but not its mesh.

use super::Document;
use super::solid::{Law, Region, Solid};
use crate::error::Result;
use crate::geom::Shape;

pub fn validate(name: &str, solid: &Solid, document: &Document) -> Result<()> {
    let refuse =
        |key, problem: &str, help| Err(document.error(&["solid", name, key], problem, help));
    let forms = "give mesh = \"FILE.msh\", or a shape and an element_size";
    match (&solid.mesh, &solid.shape) {
        (None, None) => return refuse("shape", "the solid has no mesh and no shape", forms),
        (Some(_), Some(_)) => return refuse("shape", "the solid has a mesh and a shape", forms),
        (Some(_), None) if solid.element_size.is_some() => {
            return refuse("element_size", "a mesh's file sets the size of its elements", forms);
        }
        (_, Some(Shape::Rectangle { .. })) => {
            return refuse("shape", "a rectangle has no inside to fill", "use a thin box");
        }
        _ => {}
    }
    for (key, value) in [("young", solid.young), ("density", solid.density)] {
        if value.is_none() && solid.preset.is_none() {
            let help = "give young in pascals and density in kg/m³, or a preset: jelly, rubber, wood or steel";
            return refuse(key, &format!("`{key}` is missing"), help);
        }
    }
    if solid.yield_stress.is_some() && solid.model.is_some_and(|law| law != Law::Corotational) {
        return refuse("yield", "this model cannot yield", "use model = \"corotational\"");
    }
    let is_vague = |region: Region| region.corners == [None; 2] && region.group.is_none();
    let regions = "give min = [x, y, z] and max = [x, y, z], or a group of the mesh's file";
    for (number, pin) in (1..).zip(&solid.pin) {
        if is_vague(pin.region()) {
            return refuse("pin", &format!("pin {number} has no region"), regions);
        }
        if pin.axes.as_ref().is_some_and(Vec::is_empty) {
            let help = "list some of \"x\", \"y\" and \"z\", or leave axes out for all three";
            return refuse("pin", &format!("pin {number} holds no axis"), help);
        }
    }
    for (number, load) in (1..).zip(&solid.load) {
        if is_vague(load.region()) {
            return refuse("load", &format!("load {number} has no region"), regions);
        }
        if load.force.is_none() && load.pressure.is_none() {
            let help = "give force = [x, y, z] in newtons, or a pressure in pascals";
            return refuse("load", &format!("load {number} has no force or pressure"), help);
        }
    }
    Ok(())
}
