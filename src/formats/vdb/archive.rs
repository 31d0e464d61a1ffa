//! Reading a file's list of grids, without decoding their voxels.

use std::sync::Arc;

use glam::{DAffine3, DMat4, DVec3, IVec3};

use super::cursor::Cursor;
use super::tree::Tree;
use super::values::Layout;
use super::{HALF_SUFFIX, MAGIC};
use crate::error::{Error, Result};
use crate::frame::{Grid, Metadata, kelvin_per_unit};

/// Older files keep their compression flags and their leaves in other ways.
const VERSIONS: std::ops::RangeInclusive<u32> = 222..=225;

pub struct Archive<'a> {
    pub version: u32,
    /// The major and minor version of the OpenVDB that the writer claims to be.
    pub library: [u32; 2],
    /// The program that wrote it, or nothing.
    pub creator: String,
    /// In the file's order. Names may repeat.
    pub entries: Vec<Entry<'a>>,
}

pub struct Entry<'a> {
    pub name: String,
    /// The name with a suffix that tells namesakes apart. Instances refer to it.
    unique_name: String,
    /// OpenVDB's name for the type of the values: `float`, `vec3s`, `int32`, ...
    pub value_type: String,
    pub saved_as_half: bool,
    pub metadata: Vec<(String, Metadata)>,
    /// The lowest and highest active voxel, if its writer recorded them.
    bounds: Option<[IVec3; 2]>,
    /// `None` for a frustum.
    index_to_world: Option<DAffine3>,
    /// `None` for a type that holds no real numbers.
    tree: Option<(Cursor<'a>, Layout)>,
}

impl<'a> Archive<'a> {
    /// Fails if any grid of the file is cut short.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor::new(bytes);
        if cursor.array()? != MAGIC {
            return Err(Error::input("this is not a VDB file\n  help: export it as OpenVDB"));
        }
        let version = cursor.u32()?;
        if !VERSIONS.contains(&version) {
            return Err(Error::input(format!(
                "VDB file version {version} is not supported\n  help: save it again as version 224 or 225"
            )));
        }
        let library = [cursor.u32()?, cursor.u32()?];
        let has_offsets = cursor.u8()? != 0;
        let _uuid = cursor.take(36)?;
        let creator = match metadata(&mut cursor)?.into_iter().find(|entry| entry.0 == "creator") {
            Some((_, Metadata::Text(creator))) => creator,
            _ => String::new(),
        };

        let mut entries = Vec::new();
        for _ in 0..cursor.u32()? {
            entries.push(Entry::parse(&mut cursor, has_offsets, &entries)?);
        }
        Ok(Self { version, library, creator, entries })
    }
}

impl<'a> Entry<'a> {
    /// The maximum of a temperature grid as its metadata records it, which saves decoding a cold one.
    pub fn peak_kelvin(&self) -> f64 {
        match self.metadata.iter().find(|(name, _)| name == "maximum") {
            Some((_, Metadata::Number(maximum))) => {
                maximum * f64::from(kelvin_per_unit(&self.metadata))
            }
            _ => f64::INFINITY,
        }
    }

    fn parse(file: &mut Cursor<'a>, has_offsets: bool, earlier: &[Self]) -> Result<Self> {
        let (unique_name, tree_type, parent) = (file.text()?, file.text()?, file.text()?);
        let [_start, _leaves, end] = [file.u64()?, file.u64()?, file.u64()?];
        let cursor = if has_offsets { &mut file.split_at(end)? } else { file };

        let saved_as_half = tree_type.ends_with(HALF_SUFFIX);
        let tree_type = tree_type.trim_end_matches(HALF_SUFFIX);
        let value_type = tree_type.trim_start_matches("Tree_").trim_end_matches("_5_4_3");
        let compression = cursor.u32()?;
        let layout = |channels, width| Layout { channels, width, saved_as_half, compression };
        let layout = match value_type {
            "half" => Some(layout(1, 2)),
            "float" => Some(layout(1, 4)),
            "double" => Some(layout(1, 8)),
            "vec3s" => Some(layout(3, 4)),
            "vec3d" => Some(layout(3, 8)),
            _ => None,
        };
        let mut entry = Self {
            name: unique_name.split('\x1e').next().unwrap_or_default().into(),
            unique_name,
            value_type: value_type.into(),
            saved_as_half,
            bounds: recorded_bounds(cursor.clone()),
            metadata: metadata(cursor)?,
            index_to_world: transform(cursor)?,
            tree: layout.map(|layout| (cursor.clone(), layout)),
        };

        if !parent.is_empty() {
            let parent = earlier.iter().find(|entry| entry.unique_name == parent);
            let parent = parent.ok_or_else(|| cursor.damaged("an instance has no original"))?;
            entry.tree = parent.tree.clone();
        } else if !has_offsets {
            // In a streamed file the only way past a tree is through it.
            let layout = layout
                .ok_or_else(|| entry.refusal("is in a streamed file and cannot be skipped"))?;
            Tree::scan(cursor, layout)?;
        }
        Ok(entry)
    }

    /// Why [`Self::decode`] would refuse the grid in a sound file.
    pub fn unusable(&self) -> Option<String> {
        match (&self.tree, self.index_to_world) {
            (None, _) if self.value_type.starts_with("pt") => {
                Some("holds points, not a volume".into())
            }
            (None, _) => Some(format!("holds {} values", self.value_type)),
            (_, None) => Some("has a frustum transform".into()),
            _ => None,
        }
    }

    /// `None` if it is [unusable](Self::unusable).
    pub fn channels(&self) -> Option<usize> {
        self.index_to_world.and(self.tree.as_ref()).map(|(_, layout)| layout.channels)
    }

    /// Of the box around its active voxels, in metres, without decoding them. `None` if it is empty,
    /// or the file does not say.
    pub fn corners(&self) -> Option<[DVec3; 8]> {
        Some(super::corners(self.bounds?, &self.index_to_world?))
    }

    fn refusal(&self, reason: &str) -> Error {
        Error::input(format!(
            "grid `{}` {reason}\n  help: export float or vector grids with a linear transform",
            self.name
        ))
    }

    pub fn decode(&self) -> Result<Grid> {
        self.decode_if(|_| Ok(()))
    }

    /// `admit` hears how many bytes the voxels will take, which may be a thousand times the file's.
    pub fn decode_if(&self, admit: impl FnOnce(u64) -> Result<()>) -> Result<Grid> {
        let (Some((cursor, layout)), Some(index_to_world)) = (&self.tree, self.index_to_world)
        else {
            return Err(self.refusal(&self.unusable().unwrap_or_default()));
        };
        let tree = Tree::scan(&mut cursor.clone(), *layout)?;
        admit(tree.decoded_bytes())?;
        Ok(Grid {
            name: self.name.clone(),
            index_to_world,
            topology: Arc::new(tree.topology()),
            active: tree.masks(),
            channels: tree.channels()?,
            background: tree.background,
            tiles: tree.tiles,
            metadata: self.metadata.clone(),
        })
    }
}

/// The texts and single numbers, without the entries that only describe the file.
fn metadata(cursor: &mut Cursor) -> Result<Vec<(String, Metadata)>> {
    let mut entries = Vec::new();
    for _ in 0..cursor.u32()? {
        let (name, kind, bytes) = (cursor.text()?, cursor.text()?, cursor.counted()?);
        let number = match kind.as_str() {
            "double" => bytes.try_into().ok().map(f64::from_le_bytes),
            "float" => bytes.try_into().ok().map(|bytes| f32::from_le_bytes(bytes).into()),
            "int32" => bytes.try_into().ok().map(|bytes| i32::from_le_bytes(bytes).into()),
            "int64" => bytes.try_into().ok().map(|bytes| i64::from_le_bytes(bytes) as f64),
            _ => None,
        };
        let text = (kind == "string").then(|| String::from_utf8_lossy(bytes).into_owned());
        if let Some(value) = number.map(Metadata::Number).or(text.map(Metadata::Text))
            && name != "name"
            && !name.starts_with("file_")
        {
            entries.push((name, value));
        }
    }
    Ok(entries)
}

fn recorded_bounds(mut cursor: Cursor) -> Option<[IVec3; 2]> {
    let mut ends = [None; 2];
    for _ in 0..cursor.u32().ok()? {
        let [name, _kind, value] = [(); 3].map(|()| cursor.counted().ok());
        let (name, value) = (name?, value?);
        if let Some(end) = [b"file_bbox_min", b"file_bbox_max"].iter().position(|it| name == *it) {
            ends[end] = Cursor::new(value).ivec3().ok();
        }
    }
    let [low, high] = [ends[0]?, ends[1]?];
    low.cmple(high).all().then_some([low, high])
}

fn transform(cursor: &mut Cursor) -> Result<Option<DAffine3>> {
    let kind = cursor.text()?;
    if kind != "NonlinearFrustumMap" {
        return linear_map(cursor, &kind).map(Some);
    }
    let _box_taper_and_depth = cursor.take(8 * 8)?;
    let kind = cursor.text()?;
    linear_map(cursor, &kind).map(|_| None)
}

fn linear_map(cursor: &mut Cursor, kind: &str) -> Result<DAffine3> {
    let scale = |cursor: &mut Cursor| -> Result<DAffine3> {
        let scale = cursor.dvec3()?;
        let _derived_from_it = cursor.take(4 * 24)?;
        Ok(DAffine3::from_scale(scale))
    };
    let map = match kind {
        "ScaleMap" | "UniformScaleMap" => scale(cursor)?,
        "TranslationMap" => DAffine3::from_translation(cursor.dvec3()?),
        "ScaleTranslateMap" | "UniformScaleTranslateMap" => {
            DAffine3::from_translation(cursor.dvec3()?) * scale(cursor)?
        }
        "AffineMap" | "UnitaryMap" => {
            // OpenVDB multiplies row vectors, so its rows are our columns.
            let numbers: Vec<f64> = (0..16).map(|_| cursor.f64()).collect::<Result<_>>()?;
            DAffine3::from_mat4(DMat4::from_cols_slice(&numbers))
        }
        _ => return Err(cursor.damaged("a transform is of an unknown kind")),
    };
    if !(map.is_finite() && map.matrix3.determinant().is_normal()) {
        return Err(cursor.damaged("a transform has no inverse"));
    }
    Ok(map)
}
