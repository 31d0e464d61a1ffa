//! What other programs call colours, velocities, normals and texture coordinates.

use glam::{Vec2, Vec3};

use super::columns::Columns;
use super::header::Scalar;
use crate::formats::mesh::white_level;
use crate::math::srgb;

const XYZ: [&str; 3] = ["x", "y", "z"];
const FROM_0: [&str; 3] = ["0", "1", "2"];
const FROM_1: [&str; 3] = ["1", "2", "3"];
const RGB: [[&str; 3]; 2] = [super::COLOURS, ["r", "g", "b"]];
const ANY_COLOUR: [[&str; 3]; 5] = [RGB[0], RGB[1], XYZ, FROM_0, FROM_1];
/// The constant spherical harmonic, 1 / (2 √π), in which a Gaussian splat keeps its colour.
const Y00: f32 = 0.282_094_8;

/// Stored sRGB levels, and the level of white.
pub struct Colours {
    pub levels: Vec<Vec3>,
    pub white: f32,
}

impl Colours {
    pub fn linear(self) -> Vec<Vec3> {
        let decode = |level: f32| srgb::decode((level / self.white).clamp(0.0, 1.0));
        self.levels.iter().map(|colour| colour.map(decode)).collect()
    }
}

/// Without case, punctuation and CloudCompare's prefix: `scalar_Velocity.X` is `velocityx`.
fn plain(name: &str) -> String {
    let name = name.strip_prefix("scalar_").unwrap_or(name);
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

impl Columns {
    /// The first stem that the file has with all of one set of endings.
    pub fn find<const N: usize>(
        &self,
        stems: &[&str],
        endings: &[[&str; N]],
    ) -> Option<[usize; N]> {
        let names: Vec<String> = self.0.iter().map(|column| plain(&column.name)).collect();
        stems.iter().flat_map(|stem| endings.iter().map(move |ends| (stem, ends))).find_map(
            |(stem, ends)| {
                let places = ends
                    .map(|end| names.iter().position(|name| name.strip_prefix(stem) == Some(end)));
                places.iter().all(Option::is_some).then(|| places.map(Option::unwrap_or_default))
            },
        )
    }

    /// Zeroes what is not finite in these columns, and says so.
    pub fn mend(&mut self, places: &[usize], warnings: &mut Vec<String>) {
        let mut names = Vec::new();
        for &place in places {
            let column = &mut self.0[place];
            let faults = column.values.iter_mut().filter(|value| !value.is_finite());
            if faults.fold(false, |_, value| {
                *value = 0.0;
                true
            }) {
                names.push(format!("`{}`", column.name));
            }
        }
        if !names.is_empty() {
            warnings.push(format!(
                "NaN or infinity in {} is read as 0\n  help: repair it in the program that made it",
                names.join(", ")
            ));
        }
    }

    pub fn velocities(&mut self, warnings: &mut Vec<String>) -> Option<Vec<Vec3>> {
        let stems = ["v", "velocity", "vel", "velocities", "u"];
        let places = self.find(&stems, &[XYZ, FROM_0, FROM_1, ["u", "v", "w"]])?;
        self.mend(&places, warnings);
        Some(self.take_at(places))
    }

    pub fn normals(&mut self) -> Option<Vec<Vec3>> {
        let places = self.find(&["n", "normal", "normals"], &[XYZ, FROM_0, FROM_1])?;
        Some(self.take_at(places))
    }

    pub fn uvs(&mut self, warnings: &mut Vec<String>) -> Option<Vec<Vec2>> {
        let letters = [["s", "t"], ["u", "v"]];
        let places = self.find(&["", "texture", "tex", "texcoord"], &letters).or_else(|| {
            self.find(&["uv", "uvmap", "texcoord", "st"], &[["x", "y"], ["0", "1"], ["1", "2"]])
        })?;
        self.mend(&places, warnings);
        Some(self.take_at(places))
    }

    pub fn colours(&mut self, warnings: &mut Vec<String>) -> Option<Colours> {
        self.warn_of_opacity(warnings);
        let stems = ["diffuse", "color", "colour", "col", "rgb", "diffusecolor", "displaycolor"];
        if let Some(places) = self.find(&[""], &RGB).or_else(|| self.find(&stems, &ANY_COLOUR)) {
            return Some(self.levels(places, warnings));
        }
        if let Some(places) = self.find(&["cd"], &ANY_COLOUR) {
            let mut colours = self.levels(places, warnings);
            // Houdini's floats are linear.
            if colours.white == 1.0 {
                colours.levels.iter_mut().for_each(|colour| *colour = colour.map(srgb::encode));
            }
            return Some(colours);
        }
        if let Some(places) = self.find(&["fdc"], &[FROM_0]) {
            self.mend(&places, warnings);
            let levels = self.take_at::<3, Vec3>(places).into_iter().map(|dc| 0.5 + Y00 * dc);
            return Some(Colours { levels: levels.collect(), white: 1.0 });
        }
        let alone = [["rgb"], ["rgba"], ["color"], ["colour"], ["red"], ["green"], ["blue"]];
        if let Some([place]) = self.find(&["", "packed"], &alone) {
            warnings.push(format!(
                "`{}` is not read as a colour\n  help: export `red`, `green` and `blue`",
                self.0[place].name
            ));
        }
        None
    }

    fn levels(&mut self, places: [usize; 3], warnings: &mut Vec<String>) -> Colours {
        self.mend(&places, warnings);
        let (scalar, levels) = (self.0[places[0]].scalar, self.take_at(places));
        let white = match scalar {
            Scalar::UChar => 255.0,
            _ => white_level(&levels).max(if scalar.is_whole() { 255.0 } else { 1.0 }),
        };
        Colours { levels, white }
    }

    fn warn_of_opacity(&self, warnings: &mut Vec<String>) {
        if self.find(&["fdc"], &[FROM_0]).is_some() {
            warnings.push(
                "these are Gaussian splats, of which only the centres and base colours are read, not `opacity` or `scale_*`\n  help: set `radius` for the spheres that are drawn".into(),
            );
        } else if let Some([place]) = self.find(&["", "diffuse"], &[["alpha"], ["opacity"]])
            && self.0[place].values.windows(2).any(|pair| pair[0] != pair[1])
        {
            warnings.push(format!(
                "`{}` is not read, so everything is opaque\n  help: delete what should not be seen",
                self.0[place].name
            ));
        }
    }
}
