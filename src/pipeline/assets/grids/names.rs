//! What programs call their grids. Each list has the likeliest name first.

use crate::scene::foreign::Listing;

pub const SMOKE: [&str; 6] = ["density", "fog_density", "smoke", "smoke_density", "fog", "soot"];
/// Houdini's flame was `heat` before sparse Pyro.
pub const FLAME: [&str; 7] =
    ["flame", "flames", "fire", "heat", "burn", "burn_rate", "combustion_rate"];
pub const TEMPERATURE: [&str; 2] = ["temperature", "temp"];
/// Ours, Houdini's, and then Mantaflow's.
const COLOUR: [&str; 4] = [crate::frame::COLOUR, "cd", "color", "colour"];

/// Normalises a grid's name: lower case, without Bifrost's prefix or Mantaflow's up-res suffix.
pub fn plain(name: &str) -> String {
    name.to_lowercase().trim_start_matches("voxel_").trim_end_matches("_noise").into()
}

/// The name that matches the earliest entry of `usual`.
pub fn best<'a>(names: impl IntoIterator<Item = &'a str>, usual: &[&str]) -> Option<&'a str> {
    let ranked = names.into_iter().filter_map(|name| {
        let rank = usual.iter().position(|usual| *usual == plain(name))?;
        Some((rank, name != usual[rank], name))
    });
    ranked.min().map(|found| found.2)
}

pub fn scalars(listing: &Listing) -> impl Iterator<Item = &str> {
    listing.iter().filter(|grid| !grid.1).map(|grid| &*grid.0)
}

pub fn is_mantaflow(listing: &Listing) -> bool {
    listing.iter().any(|grid| grid.0 == "shadow")
}

/// The grids of numbers but Mantaflow's `heat`, which only drives buoyancy.
pub fn maybe_flames(listing: &Listing) -> impl Iterator<Item = &str> {
    scalars(listing).filter(|&name| !(name == "heat" && is_mantaflow(listing)))
}

pub fn flame(listing: &Listing) -> Option<&str> {
    best(maybe_flames(listing), &FLAME)
}

/// One grid of vectors, or three such as `Cd.x` or `color_r`. They go by the name that is `wanted`,
/// which for three is their stem or one of them, or else by a usual one.
pub fn colour<'a>(listing: &'a Listing, wanted: Option<&str>) -> Option<Vec<&'a str>> {
    let channel = |name: &str| {
        let name = plain(name);
        let (stem, letter) = name.rsplit_once(['.', '_'])?;
        let at = ["r", "g", "b", "x", "y", "z"].iter().position(|it| *it == letter)?;
        Some((stem.to_owned(), at % 3))
    };
    let three = |stem: &str| {
        let find = |at| scalars(listing).find(|name| channel(name) == Some((stem.into(), at)));
        (0..3).map(find).collect::<Option<Vec<_>>>()
    };
    let mut vectors = listing.iter().filter(|grid| grid.1).map(|grid| &*grid.0);
    match wanted {
        Some(name) => (vectors.find(|other| *other == name).map(|name| vec![name]))
            .or_else(|| three(&plain(name)))
            .or_else(|| three(&channel(name)?.0)),
        None => (best(vectors, &COLOUR).map(|name| vec![name]))
            .or_else(|| COLOUR.into_iter().find_map(three)),
    }
}

pub fn is_like_velocity(name: &str) -> bool {
    let name = plain(name);
    ["v", "motion", "flow", "wind"].contains(&&*name)
        || name.contains("velocity")
        || name.split(['_', '.']).any(|word| ["vel", "vels"].contains(&word))
}

#[derive(Debug, PartialEq)]
pub enum Velocity<'a> {
    Vector(&'a str),
    Components([Option<&'a str>; 3]),
}

impl<'a> Velocity<'a> {
    /// Finds a velocity by the name of a vector grid, of one component grid, or of the components'
    /// common stem.
    pub fn named(listing: &'a Listing, name: &str) -> Option<Self> {
        Self::find(listing, |stem| stem == name).or_else(|| {
            let (own, _) =
                component(name).filter(|_| listing.iter().all(|it| it.0 != name || !it.1))?;
            Self::components(listing, |stem| stem == own)
        })
    }

    pub fn usual(listing: &'a Listing, usual: &[&str]) -> Option<Self> {
        let exact = usual.iter().find_map(|name| Self::find(listing, |stem| stem == *name));
        exact.or_else(|| usual.iter().find_map(|name| Self::find(listing, |it| plain(it) == *name)))
    }

    fn find(listing: &'a Listing, is_it: impl Fn(&str) -> bool) -> Option<Self> {
        let vector = listing.iter().find(|(name, is_vector)| *is_vector && is_it(name));
        vector.map(|grid| Self::Vector(&grid.0)).or_else(|| Self::components(listing, is_it))
    }

    fn components(listing: &'a Listing, is_it: impl Fn(&str) -> bool) -> Option<Self> {
        let found = [0, 1, 2].map(|axis| {
            scalars(listing)
                .find(|name| component(name).is_some_and(|it| it.1 == axis && is_it(it.0)))
        });
        // A lone component needs a separator, or `density` would parse as the y component of
        // `densit`.
        let is_sure = match found.iter().flatten().collect::<Vec<_>>()[..] {
            [] => false,
            [only] => only[..only.len() - 1].ends_with(['.', '_']),
            _ => true,
        };
        is_sure.then_some(Self::Components(found))
    }
}

/// The stem and the axis of `vel.x`, `vel_x` or `velX`.
fn component(name: &str) -> Option<(&str, usize)> {
    let axis = "xyz".find(name.chars().last()?.to_ascii_lowercase())?;
    let rest = &name[..name.len() - 1];
    Some((rest.strip_suffix(['.', '_']).unwrap_or(rest), axis))
}
