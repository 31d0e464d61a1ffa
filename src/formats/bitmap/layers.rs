//! Which of an EXR's parts and channels are the picture.

use exr::meta::header::Header;

use super::Warning;
use crate::error::{Error, Result};
use crate::scene::advice;

/// What renderers and compositors call the finished picture, in lower case.
const BEAUTY: [&str; 7] = ["", "rgba", "rgb", "combined", "beauty", "c", "finalimage"];

/// From the most like a picture to the least.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Model {
    Rgb,
    /// Y, RY and BY.
    LuminanceChroma,
    Luminance,
    /// Two of red, green and blue.
    Partial,
    /// One channel of any name, shown as grey.
    Single,
}

pub struct Layer {
    /// As a scene names it.
    name: String,
    is_beauty: bool,
    pub part: usize,
    pub model: Model,
    /// The numbers of its channels in the part.
    pub channels: [Option<usize>; 3],
}

/// The one of that name, or else the beauty pass. There is a warning if that was a guess.
pub fn choose(headers: &[Header], wanted: Option<&str>) -> Result<(Layer, Option<Warning>)> {
    let parts = headers.iter().enumerate().filter(|(_, header)| !header.deep);
    let mut layers: Vec<Layer> =
        parts.flat_map(|(part, header)| layers(part, header, headers.len() == 1)).collect();
    let rank = |layer: &Layer| (layer.model == Model::Single, !layer.is_beauty, layer.model);
    layers.sort_by_key(rank);
    let names: Vec<&str> =
        layers.iter().map(|layer| &*layer.name).filter(|name| !name.is_empty()).collect();
    if let Some(wanted) = wanted {
        let Some(found) = layers.iter().position(|layer| layer.name == wanted) else {
            let help = advice::suggest(wanted, &names);
            return Err(Error::input(format!("there is no layer `{wanted}`\n  help: {help}")));
        };
        return Ok((layers.swap_remove(found), None));
    }
    let is_guess = |best: &Layer, next: &Layer| {
        !best.name.is_empty()
            && (rank(best) == rank(next) || (!best.is_beauty && next.model != Model::Single))
    };
    let warning = match &layers[..] {
        [] if headers.iter().all(|header| header.deep) => {
            return Err(Error::input("the picture is deep\n  help: flatten it"));
        }
        [] => return Err(Error::input("the picture has no channels\n  help: save it again")),
        [best, next, ..] if is_guess(best, next) => Some(Warning {
            problem: format!("of its layers {}, `{}` is read", names.join(", "), best.name),
            help: "choose one with layer (plate_layer for a plate)",
        }),
        _ => None,
    };
    Ok((layers.swap_remove(0), warning))
}

fn layers(part: usize, header: &Header, is_only_part: bool) -> Vec<Layer> {
    let part_name = header.own_attributes.layer_name.as_ref().map(ToString::to_string);
    let names: Vec<String> = header.channels.list.iter().map(|it| it.name.to_string()).collect();
    let split: Vec<_> =
        names.iter().map(|name| name.rsplit_once('.').unwrap_or(("", name))).collect();
    let mut prefixes: Vec<&str> = split.iter().map(|pair| pair.0).collect();
    prefixes.sort_unstable();
    prefixes.dedup();

    let mut layers = Vec::new();
    for prefix in prefixes {
        let own = || split.iter().enumerate().filter(|(_, pair)| pair.0 == prefix);
        let find = |spellings: &[&str]| {
            let is_it = |letter: &str| spellings.iter().any(|it| it.eq_ignore_ascii_case(letter));
            own().find(|(_, pair)| is_it(pair.1)).map(|(number, _)| number)
        };
        let name = if prefix.is_empty() { part_name.as_deref().unwrap_or("") } else { prefix };
        let is_beauty = (is_only_part && prefix.is_empty())
            || name.split('.').any(|word| BEAUTY.contains(&&*word.to_lowercase()));
        let mut add = |name: &str, is_beauty, model, channels| {
            layers.push(Layer { name: name.into(), is_beauty, part, model, channels });
        };
        let rgb = [["r", "red"], ["g", "green"], ["b", "blue"]].map(|names| find(&names));
        // Beside an X, a Y belongs to a vector.
        let luminance = find(&["y", "l", "luminance"]).filter(|_| find(&["x"]).is_none());
        match (rgb.iter().flatten().count(), [luminance, find(&["ry"]), find(&["by"])]) {
            (3, _) => add(name, is_beauty, Model::Rgb, rgb),
            (_, all @ [Some(_), Some(_), Some(_)]) => {
                add(name, is_beauty, Model::LuminanceChroma, all);
            }
            (_, [Some(_), ..]) => add(name, is_beauty, Model::Luminance, [luminance; 3]),
            (2, _) => add(name, is_beauty, Model::Partial, rgb),
            _ => {
                let alpha = find(&["a", "alpha"]);
                for (number, _) in own() {
                    add(&names[number], alpha != Some(number), Model::Single, [Some(number); 3]);
                }
            }
        }
    }
    layers
}
