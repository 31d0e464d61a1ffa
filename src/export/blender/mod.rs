//! `blender.py`: a fixed script, with the shot's settings embedded as JSON.

use serde_json::{Value, json};

use super::shot::ShotView;
use crate::optics::{BLACKBODY, COLDEST_GLOW, luminance};
use crate::scene::picture::Picture;

const SCRIPT: &str = include_str!("blender.py");
/// Where the script takes the shot's JSON.
const PLACEHOLDER: &str = "r\"\"\"{}\"\"\"";
/// As many as a colour ramp holds in Blender.
const BLACKBODY_STOPS: u32 = 32;

/// JSON never has three quotes in a row, so it cannot end the raw string that holds it.
pub fn script(shot: &ShotView, picture: &Picture, world: Value, things: Vec<Value>) -> String {
    let render = &picture.render;
    let (time, develop) = (&shot.scene.time, &shot.scene.develop);
    let balance = develop.white_balance.as_ref();
    let settings = json!({
        "frames": [shot.frames.start(), shot.frames.end()],
        "fps": shot.fps(),
        "speed": time.speed,
        "shutter": picture.shutter / picture.frame_time,
        "size": render.size.map(|side| side.0),
        "transparent": render.transparent,
        "bounces": render.bounces.0,
        "exposure": shot.track(|time| develop.exposure.at(time)),
        "white_balance": balance.map(|kelvin| shot.track(|time| kelvin.at(time))),
        "world": world,
        "blackbody": blackbody_table(),
    });
    let entries = settings.as_object().into_iter().flatten();
    let entries: String = entries.map(|(key, value)| format!("\"{key}\": {value},\n")).collect();
    let things: Vec<String> = things.iter().map(Value::to_string).collect();
    let json = format!("r\"\"\"{{\n{entries}\"things\": [\n{}\n]}}\"\"\"", things.join(",\n"));
    SCRIPT.replacen(PLACEHOLDER, &json, 1)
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
