//! Writing version 224, the newest that Blender and Houdini read without a warning.

use std::collections::BTreeMap;
use std::io::{Seek, SeekFrom, Write};

use glam::{DAffine3, DMat3, DMat4, DVec3, IVec3};
use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::{ACTIVE_MASK, BLOSC, HALF_SUFFIX, LOWER, Level, MAGIC, Summary, UPPER, ZIP, blosc};
use crate::error::{Error, Result};
use crate::frame::{Grid, Metadata};
use crate::grid::{Mask, SIDE, VOXELS};
use crate::scene::export::{Compression, Export, Precision};

const UUID_OFFSET: u64 = 21;

/// Leaves that one thread encodes at a time, and leaves held in memory before they are written.
const LEAVES_PER_TASK: usize = 16;
const LEAVES_PER_BATCH: usize = 512;

/// Writes the active voxels and tiles of `grids`. Every other voxel reads back as its grid's background.
pub fn write(file: &mut (impl Write + Seek), grids: &[Grid], export: Export) -> Result<()> {
    let mut sink = Sink { file, position: 0, hasher: blake3::Hasher::new() };
    let mut header = MAGIC.to_vec();
    // The file version, then the first OpenVDB that has all that we use.
    header.extend([224u32, 8, 1].map(u32::to_le_bytes).as_flattened());
    let has_offsets = 1;
    header.push(has_offsets);
    header.extend([0; 36]);
    put_count(&mut header, 0);
    put_count(&mut header, grids.len());
    sink.append(&header)?;

    for grid in grids {
        // Hot soot adds more radiance per metre than a half can hold.
        let precision = if grid.name == "emission" { Precision::Float } else { export.precision };
        write_grid(&mut sink, grid, Export { precision, ..export })?;
    }
    let hex = sink.hasher.finalize().to_hex();
    let uuid = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..32]].join("-");
    sink.patch(UUID_OFFSET, uuid.as_bytes())
}

struct Sink<'a, File> {
    file: &'a mut File,
    position: u64,
    hasher: blake3::Hasher,
}

impl<File: Write + Seek> Sink<'_, File> {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.update(bytes);
        self.position += bytes.len() as u64;
        self.file.write_all(bytes).map_err(Error::unwritable)
    }

    fn patch(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.seek(SeekFrom::Start(offset)).map_err(Error::unwritable)?;
        self.file.write_all(bytes).map_err(Error::unwritable)?;
        self.file.seek(SeekFrom::Start(self.position)).map_err(Error::unwritable)?;
        Ok(())
    }
}

/// A leaf or an active tile.
#[derive(Clone, Copy)]
struct Cube {
    origin: IVec3,
    /// Its number among the grid's blocks or tiles.
    index: usize,
    /// A tile's side.
    tile: Option<i32>,
}

fn write_grid(sink: &mut Sink<impl Write + Seek>, grid: &Grid, export: Export) -> Result<()> {
    let background = &grid.background[..grid.channels.len()];
    check_range(grid, background, export)?;
    let value_type = if grid.channels.len() == 1 { "float" } else { "vec3s" };
    let suffix = if export.precision == Precision::Half { HALF_SUFFIX } else { "" };
    let mut descriptor = Vec::new();
    for text in [&grid.name, &format!("Tree_{value_type}_5_4_3{suffix}"), ""] {
        put_counted(&mut descriptor, text.as_bytes());
    }
    descriptor.extend([0; 24]);
    sink.append(&descriptor)?;
    let start = sink.position;

    let leaves = (0..grid.topology.len())
        .filter(|&block| grid.active[block] != Mask::default())
        .map(|index| Cube { origin: grid.topology.coords()[index] * SIDE, index, tile: None });
    let tiles = grid.tiles.iter().enumerate().filter(|(_, tile)| tile.active);
    tiles.clone().try_for_each(|(_, tile)| check_range(grid, &tile.value, export))?;
    let tiles =
        tiles.map(|(index, tile)| Cube { origin: tile.origin, index, tile: Some(tile.side) });
    let (roots, mut cubes): (Vec<Cube>, Vec<Cube>) =
        leaves.chain(tiles).partition(|cube| cube.tile == Some(UPPER.side()));
    cubes.sort_by_cached_key(|cube| {
        (upper_origin(cube).to_array(), UPPER.slot(cube.origin), LOWER.slot(cube.origin))
    });

    let codec = if export.compression == Compression::Blosc { BLOSC } else { ZIP };
    let mut head = (codec | ACTIVE_MASK).to_le_bytes().to_vec();
    put_metadata(&mut head, grid, export);
    put_transform(&mut head, &grid.index_to_world);
    let buffers = 1;
    put_count(&mut head, buffers);
    head.extend(background.iter().flat_map(|number| number.to_le_bytes()));
    let uppers: Vec<&[Cube]> = cubes.chunk_by(|a, b| upper_origin(a) == upper_origin(b)).collect();
    put_count(&mut head, roots.len());
    put_count(&mut head, uppers.len());
    for tile in &roots {
        let active = 1;
        head.extend(ivec3_bytes(tile.origin));
        head.extend(tile_value(grid, tile).iter().flat_map(|number| number.to_le_bytes()));
        head.push(active);
    }
    for upper in uppers {
        head.extend(ivec3_bytes(upper_origin(&upper[0])));
        put_node(&mut head, grid, UPPER, upper, export);
    }
    sink.append(&head)?;
    let first_leaf = sink.position;

    cubes.retain(|cube| cube.tile.is_none());
    for batch in cubes.chunks(LEAVES_PER_BATCH) {
        let encode = |leaves| encode_leaves(grid, leaves, export);
        let pieces: Vec<_> = batch.par_chunks(LEAVES_PER_TASK).map(encode).collect();
        pieces.into_iter().try_for_each(|piece| sink.append(&piece?))?;
    }
    sink.patch(start - 24, [start, first_leaf, sink.position].map(u64::to_le_bytes).as_flattened())
}

fn upper_origin(cube: &Cube) -> IVec3 {
    cube.origin & !(UPPER.side() - 1)
}

fn tile_value<'a>(grid: &'a Grid, tile: &Cube) -> &'a [f32] {
    &grid.tiles[tile.index].value[..grid.channels.len()]
}

/// The shape of the node that holds `cubes`, and of all below it.
fn put_node(out: &mut Vec<u8>, grid: &Grid, level: Level, cubes: &[Cube], export: Export) {
    let is_own_tile = |cube: &Cube| cube.tile == Some(level.slot_side);
    // A mask of children, then a mask of active tiles.
    let (mut masks, mut values) = (vec![0u8; 2 * level.slots() / 8], Vec::new());
    for cube in cubes {
        let mut bit = level.slot(cube.origin);
        if is_own_tile(cube) {
            bit += level.slots();
            values.extend(tile_value(grid, cube));
        }
        masks[bit / 8] |= 1 << (bit % 8);
    }
    out.extend(masks);
    put_values(out, &values, export);
    let slots = cubes.chunk_by(|a, b| level.slot(a.origin) == level.slot(b.origin));
    for child in slots.filter(|cubes| !is_own_tile(&cubes[0])) {
        if level == UPPER {
            put_node(out, grid, LOWER, child, export);
        } else {
            put_mask(out, &grid.active[child[0].index]);
        }
    }
}

fn encode_leaves(grid: &Grid, leaves: &[Cube], export: Export) -> Result<Vec<u8>> {
    let channels = grid.channels.len();
    let mut out = Vec::with_capacity(leaves.len() * (4 * channels * VOXELS + 128));
    let mut numbers = Vec::with_capacity(channels * VOXELS);
    for &Cube { index: block, .. } in leaves {
        let mask = &grid.active[block];
        numbers.clear();
        match &grid.channels[..] {
            [x, y, z] => {
                let (x, y, z) = (&x[block], &y[block], &z[block]);
                gather(mask, &mut numbers, |voxel| [x[voxel], y[voxel], z[voxel]]);
            }
            scalar => gather(mask, &mut numbers, |voxel| [scalar[0][block][voxel]]),
        }
        check_range(grid, &numbers, export)?;
        put_mask(&mut out, mask);
        put_values(&mut out, &numbers, export);
    }
    Ok(out)
}

/// Appends the values of the active voxels.
fn gather<const N: usize>(mask: &Mask, out: &mut Vec<f32>, value: impl Fn(usize) -> [f32; N]) {
    for (x, mut word) in mask.0.into_iter().enumerate() {
        if word == u64::MAX {
            out.extend(std::array::from_fn::<_, 64, _>(|bit| value(x * 64 + bit)).as_flattened());
            continue;
        }
        while word != 0 {
            out.extend(value(x * 64 + word.trailing_zeros() as usize));
            word &= word - 1;
        }
    }
}

/// One NaN, or one half that overflowed, makes a whole volume vanish in Blender.
fn check_range(grid: &Grid, numbers: &[f32], export: Export) -> Result<()> {
    let largest = if export.precision == Precision::Half { f16::MAX.into() } else { f32::MAX };
    let fits = |number: f32| number.abs() <= largest;
    // Without an early exit the scan vectorises.
    if numbers.iter().fold(true, |all, &number| all & fits(number)) {
        return Ok(());
    }
    let culprit = numbers.iter().copied().find(|&number| !fits(number)).unwrap_or(f32::NAN);
    let help = if culprit.is_finite() {
        "halves end at 65504: set export.precision = \"float\""
    } else {
        "lower gas.cfl, or weaken the sources and forces"
    };
    Err(Error::failure(format!(
        "grid `{}` holds {culprit}, which cannot be stored\n  help: {help}",
        grid.name
    )))
}

fn put_values(out: &mut Vec<u8>, numbers: &[f32], export: Export) {
    let inactive_are_background = 0;
    out.push(inactive_are_background);
    match export.precision {
        Precision::Float => {
            let floats: Vec<_> = numbers.iter().map(|number| number.to_le_bytes()).collect();
            put_chunk(out, &floats, export.compression);
        }
        // Unlike floats, no halves take no chunk.
        Precision::Half if numbers.is_empty() => {}
        Precision::Half => {
            let mut halves = vec![f16::ZERO; numbers.len()];
            halves.convert_from_f32_slice(numbers);
            let halves: Vec<_> = halves.into_iter().map(f16::to_le_bytes).collect();
            put_chunk(out, &halves, export.compression);
        }
    }
}

/// Values after their length in bytes, which is negated if they are stored as they are.
fn put_chunk<const WIDTH: usize>(out: &mut Vec<u8>, values: &[[u8; WIDTH]], codec: Compression) {
    let plain = values.as_flattened();
    out.extend([0; 8]);
    let start = out.len();
    match codec {
        _ if plain.len() < blosc::SHORTEST => {}
        Compression::Blosc => blosc::compress(values, out),
        Compression::Zip => out.extend(miniz_oxide::deflate::compress_to_vec_zlib(plain, 1)),
    }
    let mut length = (out.len() - start) as i64;
    if length == 0 || length >= plain.len() as i64 {
        out.truncate(start);
        out.extend(plain);
        length = -(plain.len() as i64);
    }
    out[start - 8..start].copy_from_slice(&length.to_le_bytes());
}

fn put_metadata(out: &mut Vec<u8>, grid: &Grid, export: Export) {
    let text = |text: &str| ("string", text.as_bytes().to_vec());
    let mut entries = BTreeMap::new();
    for (name, value) in &grid.metadata {
        let value = match value {
            Metadata::Text(value) => text(value),
            Metadata::Number(value) => ("double", value.to_le_bytes().to_vec()),
        };
        entries.insert(name.as_str(), value);
    }
    match (grid.channels.len(), grid.name.as_str()) {
        (1, _) => entries.insert("class", text("fog volume")),
        // A velocity turns with its grid; a colour must not.
        (_, "vel") => entries.insert("vector_type", text("contravariant relative")),
        _ => entries.insert("vector_type", text("invariant")),
    };
    let Summary { active, bounds } = Summary::of(grid);
    let [low, high] = bounds.unwrap_or([IVec3::MAX, IVec3::MIN]);
    entries.extend([
        ("name", text(&grid.name)),
        ("is_saved_as_half_float", ("bool", vec![u8::from(export.precision == Precision::Half)])),
        ("file_bbox_min", ("vec3i", ivec3_bytes(low))),
        ("file_bbox_max", ("vec3i", ivec3_bytes(high))),
        ("file_voxel_count", ("int64", active.to_le_bytes().to_vec())),
    ]);

    put_count(out, entries.len());
    for (name, (kind, value)) in entries {
        for bytes in [name.as_bytes(), kind.as_bytes(), &value] {
            put_counted(out, bytes);
        }
    }
}

fn put_transform(out: &mut Vec<u8>, map: &DAffine3) {
    let scale = DVec3::splat(map.matrix3.x_axis.x);
    let (kind, numbers) = if map.matrix3 == DMat3::from_diagonal(scale) {
        let inverse = scale.recip();
        let vectors =
            [map.translation, scale, scale.abs(), inverse, inverse * inverse, inverse / 2.0];
        ("UniformScaleTranslateMap", vectors.map(|vector| vector.to_array()).concat())
    } else {
        ("AffineMap", DMat4::from(*map).to_cols_array().to_vec())
    };
    put_counted(out, kind.as_bytes());
    out.extend(numbers.into_iter().flat_map(f64::to_le_bytes));
}

fn put_mask(out: &mut Vec<u8>, mask: &Mask) {
    out.extend(mask.0.map(u64::to_le_bytes).as_flattened());
}

fn put_count(out: &mut Vec<u8>, count: usize) {
    out.extend((count as u32).to_le_bytes());
}

fn put_counted(out: &mut Vec<u8>, bytes: &[u8]) {
    put_count(out, bytes.len());
    out.extend(bytes);
}

fn ivec3_bytes(vector: IVec3) -> Vec<u8> {
    vector.to_array().map(i32::to_le_bytes).concat()
}
