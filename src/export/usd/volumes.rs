//! Volumes on the stage.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::writer::{Thing, Writer};
use crate::error::Result;
use crate::export::shot::collapsed;
use crate::formats::usd::{Asset, Prim};
use crate::formats::vdb::{self, Archive, Summary};
use crate::frame::{
    COLOUR, COLOURED, Grid, HALF_FLAME, Metadata, Piece, STANDING, kelvin_per_unit,
};
use crate::optics::{CHEMILUMINESCENCE, COLDEST_GLOW, FlameColour, RampInput, angstrom_factors};
use crate::scene::export::{Export, GRID_NAMES, Precision};
use crate::scene::foreign::{Up, Volume};
use crate::scene::picture::{GasLook, Look};

const EXTENT: &str = "float3[] extent";
type Extent = [Vec3; 2];

/// What the files of a sequence have in common.
#[derive(Default)]
struct Fields {
    /// Each grid's name, and whether it holds vectors.
    grids: Vec<(String, bool)>,
    kelvin_per_unit: f32,
    /// In kelvin, on any frame.
    hottest: f64,
}

impl Writer<'_> {
    /// A sequence of the cache. `media` has the name and the look of each density.
    pub fn add_gas(&mut self, name: &str, media: &[(&str, &Look)]) -> Result<()> {
        let (mut fields, mut files) = (Fields::default(), Vec::new());
        let (mut extents, sequence) = (Vec::new(), self.shot.gas_sequence(name));
        for frame in self.shot.frames.clone() {
            let file = self.shot.gas_file(name, frame);
            let path = self.shot.assets.cached_file(sequence, frame)?;
            let own = self.shot.with_archive(&path, |archive| {
                let drawn = archive
                    .entries
                    .iter()
                    .filter(|entry| ![STANDING, "vel", COLOUR, COLOURED].contains(&&*entry.name));
                extents.push(self.extent(drawn.filter_map(vdb::Entry::corners)));
                Ok(Fields::of(archive))
            })?;
            fields = Fields { hottest: fields.hottest.max(own.hottest), ..own };
            if self.up == Up::Y {
                let (grids, is_half) = self.shot.with_archive(&path, |archive| {
                    let grids = archive.entries.iter().map(vdb::Entry::decode);
                    let is_half = archive.entries.iter().any(|entry| entry.saved_as_half);
                    Ok((grids.collect::<Result<_>>()?, is_half))
                })?;
                let precision = if is_half { Precision::Half } else { Precision::Float };
                self.write_grids(&file, grids, Export { precision, ..self.shot.scene.export })?;
            }
            files.push(Asset(file));
            self.finish_file();
        }
        let mut thing = self.begin("Volume", name);
        thing.prim.animate(EXTENT, self.first, &collapsed(extents));
        let gas = self.picture.gas.as_ref().filter(|_| name == "gas");
        self.add_fields(thing, &fields, &files, (media, gas));
        Ok(())
    }

    /// Someone's sequence, copied into `assets/` under our names, units and rules.
    pub fn add_volume(&mut self, named @ (name, volume): (&String, &Volume)) -> Result<()> {
        let (shot, import) = (self.shot, &volume.import);
        let frames = self.first..=if import.is_still() { self.first } else { *shot.frames.end() };
        let file = |thing: &Thing, frame: u32| match import.is_still() {
            true => format!("assets/{}.vdb", thing.id),
            false => format!("assets/{}.{frame:04}.vdb", thing.id),
        };
        let export = Export { precision: Precision::Float, ..shot.scene.export };
        // Each piece's prim, and its extent on the frames that have it.
        let mut things: Vec<(Thing, BTreeMap<u32, Extent>)> = Vec::new();
        let (mut glows, mut moves, mut has_colours) = (false, false, false);
        for frame in frames.clone() {
            let pieces = shot.assets.volume(named, frame)?;
            for (index, piece) in pieces.into_iter().enumerate() {
                if index == things.len() {
                    things.push((self.begin("Volume", name), BTreeMap::new()));
                }
                glows |= piece.temperature.is_some();
                moves |= piece.velocity.is_some();
                has_colours |= piece.colours.is_some();
                let bounds = Summary::of(&piece.density).bounds;
                let corners = bounds.map(|it| vdb::corners(it, &piece.density.index_to_world));
                things[index].1.insert(frame, self.extent(corners));
                let grids = self.in_our_terms(piece, volume, frame);
                self.write_grids(&file(&things[index].0, frame), grids, export)?;
            }
            self.finish_file();
        }

        let grids = [
            ("density", true),
            ("temperature", glows),
            ("vel", moves),
            ("flame", glows && volume.look.reads_flame()),
            (COLOUR, has_colours),
            (COLOURED, has_colours),
        ];
        let grids = (grids.into_iter().filter(|grid| grid.1))
            .map(|(name, _)| (name.into(), ["vel", COLOUR].contains(&name)));
        let hottest = if glows { f64::INFINITY } else { 0.0 };
        let fields = Fields { grids: grids.collect(), kelvin_per_unit: 1.0, hottest };
        for (mut thing, filled) in things {
            for frame in frames.clone().filter(|frame| !filled.contains_key(frame)) {
                let colours = has_colours.then(|| [Grid::empty(3), Grid::empty(1)]);
                let nothing = Piece { colours, ..Piece::new(Grid::empty(1)) };
                self.write_grids(
                    &file(&thing, frame),
                    self.in_our_terms(nothing, volume, frame),
                    export,
                )?;
            }
            let files: Vec<Asset> =
                frames.clone().map(|frame| Asset(file(&thing, frame))).collect();
            let extents =
                frames.clone().map(|frame| filled.get(&frame).copied().unwrap_or_default());
            (thing.prim.animate(EXTENT, self.first, &collapsed(extents.collect())))
                .place(self.first, &shot.track(|time| self.placement(import.placement(time))));
            self.add_fields(thing, &fields, &files, (&[("density", &volume.look)], None));
        }
        Ok(())
    }

    /// The box around these, in the stage's axes. Around nothing it is a point.
    fn extent(&self, boxes: impl IntoIterator<Item = [DVec3; 8]>) -> Extent {
        let corners =
            boxes.into_iter().flatten().map(|at| self.turn.transform_point3(at).as_vec3());
        let ends = corners.map(|at| [at; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        ends.unwrap_or_default()
    }

    /// Every frame gets every grid, so that no reader takes a missing one for a full one.
    fn in_our_terms(&self, piece: Piece, volume: &Volume, frame: u32) -> Vec<Grid> {
        let (time, index_to_world) = (&self.shot.scene.time, piece.density.index_to_world);
        let clock = [("frame_rate", time.fps), ("time", time.of_frame(frame))];
        let clock = clock.map(|(name, value)| (name.to_owned(), Metadata::Number(value)));
        let is_kelvin = volume.look.temperature_scale == 1.0;
        let mut grids = vec![
            (Some(piece.density), "density", "1", 1),
            (piece.temperature, "temperature", if is_kelvin { "K" } else { "1" }, 1),
            (piece.velocity, "vel", "m/s", 3),
        ];
        grids.extend(volume.look.reads_flame().then_some((piece.flame, "flame", "1", 1)));
        if let Some([colour, coloured]) = piece.colours {
            grids.extend([(Some(colour), COLOUR, "1", 3), (Some(coloured), COLOURED, "1", 1)]);
        }
        let rename = |(grid, name, unit, channels): (Option<Grid>, &str, _, _)| {
            let grid = grid.unwrap_or_else(|| Grid { index_to_world, ..Grid::empty(channels) });
            let metadata = clock.to_vec();
            let mut grid = Grid { name: name.into(), background: [0.0; 3], metadata, ..grid };
            grid.describe(unit);
            grid
        };
        grids.into_iter().map(rename).collect()
    }

    fn write_grids(&self, file: &str, mut grids: Vec<Grid>, export: Export) -> Result<()> {
        for grid in grids.iter_mut().filter(|_| self.up == Up::Y) {
            grid.index_to_world = self.turn * grid.index_to_world;
            if let ("vel", [_, y, z]) = (grid.name.as_str(), &mut grid.channels[..]) {
                std::mem::swap(y, z);
                z.par_iter_mut().for_each(|block| block.update(|_, speed| -speed));
                for tile in &mut grid.tiles {
                    let turned = self.turn.matrix3 * DVec3::from(tile.value.map(f64::from));
                    tile.value = turned.as_vec3().into();
                }
                grid.describe("m/s");
            }
        }
        self.write(file, |out| vdb::write(out, &grids, export))
    }

    fn add_fields(
        &mut self,
        mut thing: Thing,
        fields: &Fields,
        files: &[Asset],
        (media, gas): (&[(&str, &Look)], Option<&GasLook>),
    ) {
        for (name, is_vector) in &fields.grids {
            let mut field = Prim::new(Some("OpenVDBAsset"), name);
            field
                .animate("asset filePath", self.first, files)
                .set("token fieldName", name.as_str());
            if *is_vector {
                let role = if name == "vel" { "Vector" } else { "Color" };
                field.set("token fieldDataType", "float3").set("token vectorDataRoleHint", role);
            } else {
                field.set("token fieldDataType", "float").set("token fieldClass", "fogVolume");
            }
            thing.prim.line(format!("rel field:{name} = </shot/{}/{name}>", thing.id));
            thing.prim.children.push(field);
        }
        let medium = |&(grid, look): &(&str, &Look)| {
            json!({
                "grid": grid,
                "density_scale": self.shot.track(|time| look.density_scale.at(time)),
                "tint": angstrom_factors(look.angstrom),
                "albedo": look.albedo.0,
                "anisotropy": look.anisotropy,
                "emission": self.shot.track(|time| look.emission.at(time)),
                "flame_colour": self.flame_colour(look),
                "glows": look.emits() && fields.hottest * look.temperature_scale > COLDEST_GLOW.into(),
                "kelvin": look.temperature_scale * f64::from(fields.kelvin_per_unit),
            })
        };
        let grids: Vec<&str> = fields.grids.iter().map(|grid| grid.0.as_str()).collect();
        let media: Vec<Value> =
            media.iter().filter(|medium| grids.contains(&medium.0)).map(medium).collect();
        let mut entry = json!({ "kind": "volume", "grids": grids, "media": media });
        if let Some(GasLook { blue: Some(blue), smoke, .. }) =
            gas.filter(|_| grids.contains(&"flame"))
        {
            let (brightness, own) =
                (self.shot.track(|time| blue.at(time)), CHEMILUMINESCENCE * HALF_FLAME);
            let colour = |time| smoke.flame_colour(time).map_or(own, |it| it.of_reaction_zone(own));
            entry["blue"] = json!({ "colour": self.shot.track(colour), "brightness": brightness });
        }
        self.add(thing, entry);
    }

    /// A look's tint or ramp for the Blender script, or null for Planck's colours.
    pub fn flame_colour(&self, look: &Look) -> Value {
        let shot = self.shot;
        let Some(FlameColour { input, stops, .. }) = look.flame_colour(0.0) else {
            return Value::Null;
        };
        let strength = shot.track(|time| look.tint_strength.at(time));
        match look.tint.as_ref().filter(|_| look.ramp.is_none()) {
            Some(tint) => {
                json!({ "strength": strength, "tint": shot.track(|time| tint.at(time).0) })
            }
            None => {
                json!({ "strength": strength, "over_flame": input == RampInput::Flame, "stops": stops })
            }
        }
    }
}

impl Fields {
    /// Only the names that we write, since they become those of prims.
    fn of(archive: &Archive) -> Self {
        let ours = archive.entries.iter().filter(|entry| GRID_NAMES.contains(&entry.name.as_str()));
        let temperature = archive.entries.iter().find(|entry| entry.name == "temperature");
        Self {
            grids: ours
                .map(|entry| (entry.name.clone(), entry.value_type.starts_with("vec")))
                .collect(),
            hottest: temperature.map_or(0.0, vdb::Entry::peak_kelvin),
            kelvin_per_unit: temperature.map_or(1.0, |entry| kelvin_per_unit(&entry.metadata)),
        }
    }
}
