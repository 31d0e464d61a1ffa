//! `blender.py`: a fixed script, with the shot's settings embedded as JSON.

mod plate;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::usd::Writer;
use crate::develop::{NEARLY_WHITE, filmic};
use crate::error::Result;
use crate::optics::{BLACKBODY, COLDEST_GLOW, luminance};

/// Each imports only from those before it, and has each import on one line.
const MODULES: [&str; 10] = [
    include_str!("script/__init__.py"),
    include_str!("script/files.py"),
    include_str!("script/nodes.py"),
    include_str!("script/edits.py"),
    include_str!("script/materials.py"),
    include_str!("script/things.py"),
    include_str!("script/compositor.py"),
    include_str!("script/settings.py"),
    include_str!("script/stage.py"),
    include_str!("script/main.py"),
];
/// Where the script takes the shot's JSON.
const PLACEHOLDER: &str = "r\"\"\"{}\"\"\"";
/// As many as a colour ramp holds in Blender.
const BLACKBODY_STOPS: u32 = 32;

/// JSON never has three quotes in a row, so it cannot end the raw string that holds it.
pub fn write(writer: &mut Writer, world: Value) -> Result<()> {
    let (shot, picture, plate) = (writer.shot, writer.picture, plate::add(writer)?);
    let render = &picture.render;
    let (time, develop) = (&shot.scene.time, &shot.scene.develop);
    let balance = develop.white_balance.as_ref();
    let settings = json!({
        "frames": [shot.frames.start(), shot.frames.end()],
        "fps": shot.fps(),
        "speed": time.speed,
        "shutter": picture.shutter / picture.frame_time,
        "size": render.size.map(|side| side.0),
        "pixel_aspect": render.pixel_aspect,
        "transparent": render.transparent,
        "bounces": render.bounces.0,
        "exposure": shot.track(|time| develop.exposure.at(time)),
        "white_balance": balance.map(|kelvin| shot.track(|time| kelvin.at(time))),
        "view": develop.view,
        "filmic": [filmic::MIDDLE_GREY, filmic::CONTRAST, filmic::CROSSTALK],
        "nearly_white": NEARLY_WHITE,
        "has_lut": develop.lut.is_some(),
        "plate": plate,
        "world": world,
        "blackbody": blackbody_table(),
        "ember_colour": picture.gas.as_ref().map(|gas| writer.flame_colour(&gas.smoke)),
    });
    let entries = settings.as_object().into_iter().flatten();
    let entries: String = entries.map(|(key, value)| format!("\"{key}\": {value},\n")).collect();
    let things: Vec<String> = writer.things.iter().map(Value::to_string).collect();
    let json = format!("r\"\"\"{{\n{entries}\"things\": [\n{}\n]}}\"\"\"", things.join(",\n"));
    writer.write_text("blender.py", &joined().replacen(PLACEHOLDER, &json, 1))
}

/// The modules as one: the first one's docstring, all outside imports, and then the bodies.
fn joined() -> String {
    let (mut head, mut imports, mut bodies) = (None, BTreeSet::new(), String::new());
    for module in MODULES.map(|module| module.replace('\r', "")) {
        let (docstring, rest) = module.split_once("\"\"\"\n").expect("it has a docstring");
        let is_import = |line: &&str| line.starts_with("import ") || line.starts_with("from ");
        let (own, body): (Vec<&str>, Vec<&str>) = rest.lines().partition(is_import);
        imports.extend(
            own.iter().filter(|line| !line.starts_with("from .")).map(|line| format!("{line}\n")),
        );
        if head.get_or_insert(docstring.to_owned()) != docstring {
            let lines = docstring.trim_start_matches('"').lines();
            bodies += "\n";
            bodies.extend(lines.map(|line| format!("# {line}").trim_end().to_owned() + "\n"));
        }
        bodies += &format!("\n{}\n\n", body.join("\n").trim());
    }
    let imports: String = imports.into_iter().collect();
    format!("{}\"\"\"\n\n{imports}{}\n", head.unwrap_or_default(), bodies.trim_end())
}

/// Planck's radiance at even steps in 1 / kelvin, along which its logarithm is nearly straight.
/// Each stop has its share of the way to the coldest glow, the hue, and the luminance's logarithm.
fn blackbody_table() -> Value {
    let stop = |number: u32| {
        let along = number as f32 / BLACKBODY_STOPS as f32;
        let kelvin = (COLDEST_GLOW / along).next_up();
        let radiance = BLACKBODY.in_gamut(kelvin);
        let short = |number: f32| (f64::from(number) * 1e4).round() / 1e4;
        let hue = (radiance / luminance(radiance)).to_array().map(short);
        json!([along, hue, short(libm::logf(luminance(radiance)))])
    };
    json!({ "coldest": COLDEST_GLOW, "stops": (1..=BLACKBODY_STOPS).map(stop).collect::<Vec<_>>() })
}
