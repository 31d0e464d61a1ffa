//! The reader against files written by OpenVDB and Blender, and the writer against two readers.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use glam::{DAffine3, DVec3, IVec3};
use half::f16;
use serde_json::{Value, json};

use super::{Archive, Entry, Summary, write};
use crate::error::Result;
use crate::frame::{Grid, Metadata};
use crate::grid::{Block, Mask, SIDE, Topology, voxel_index};
use crate::math::random::Random;
use crate::scene::export::{Compression, Export, Precision};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/vdb").join(name))
        .unwrap()
}

fn read(bytes: &[u8]) -> Result<Vec<Grid>> {
    let archive = Archive::parse(bytes)?;
    archive.entries.iter().filter(|entry| entry.unusable().is_none()).map(Entry::decode).collect()
}

fn written(grids: &[Grid], export: Export) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    write(&mut file, grids, export).map(|()| file.into_inner())
}

fn every_export() -> impl Iterator<Item = Export> {
    [Precision::Float, Precision::Half].into_iter().flat_map(|precision| {
        [Compression::Blosc, Compression::Zip].map(|compression| Export {
            precision,
            compression,
            ..Export::default()
        })
    })
}

/// A voxel's value, and whether it is active.
fn probe(grid: &Grid, voxel: IVec3) -> (Vec<f32>, bool) {
    if let Some(block) = grid.topology.find(voxel >> 3) {
        let index = voxel_index(voxel);
        let value = grid.channels.iter().map(|field| field[block][index]).collect();
        return (value, grid.active[block].get(index));
    }
    let tile = grid.tiles.iter().find(|tile| voxel & !(tile.side - 1) == tile.origin);
    let (value, active) = tile.map_or((grid.background, false), |tile| (tile.value, tile.active));
    (value[..grid.channels.len()].to_vec(), active)
}

fn assert_close(ours: impl IntoIterator<Item = impl Into<f64>>, theirs: &Value, file: &str) {
    let theirs = theirs.as_array().cloned().unwrap_or_else(|| vec![theirs.clone()]);
    let ours: Vec<f64> = ours.into_iter().map(Into::into).collect();
    assert_eq!(ours.len(), theirs.len(), "{file}");
    for (ours, theirs) in ours.iter().zip(theirs.iter().map(|number| number.as_f64().unwrap())) {
        assert!((ours - theirs).abs() <= 1e-9 * theirs.abs(), "{file}: {ours} is not {theirs}");
    }
}

#[test]
fn other_programs_files_hold_what_openvdb_finds_in_them() {
    let expected: Value = serde_json::from_slice(&fixture("expected.json")).unwrap();
    assert_eq!(expected.as_object().unwrap().len(), 39);
    for (file, expected) in expected.as_object().unwrap() {
        let bytes = fixture(file);
        let archive = Archive::parse(&bytes).unwrap_or_else(|error| panic!("{file}: {error}"));
        assert_eq!(archive.version, expected["file_version"], "{file}");
        let grids = expected["grids"].as_array().unwrap();
        assert_eq!(archive.entries.len(), grids.len(), "{file}");
        for (entry, expected) in archive.entries.iter().zip(grids) {
            let grid = entry.decode().unwrap_or_else(|error| panic!("{file}: {error}"));
            let Summary { active, bounds } = Summary::of(&grid);
            assert_eq!(
                json!([grid.name, entry.value_type, active, bounds]),
                json!(["name", "type", "active", "bbox"].map(|key| &expected[key])),
                "{file}"
            );
            let channels = 0..grid.channels.len();
            assert_close(channels.map(|axis| Summary::sum(&grid, axis)), &expected["sum"], file);
            let Some(probes) = expected["probes"].as_array() else { continue };
            assert_eq!(entry.saved_as_half, expected["half"], "{file}");
            let world = grid.index_to_world.transform_point3(DVec3::new(1.0, 2.0, 3.0));
            assert_close(world.to_array(), &expected["world_of_index_1_2_3"], file);
            for expected in probes {
                let (value, active) =
                    probe(&grid, serde_json::from_value(expected[0].clone()).unwrap());
                assert_close(value, &expected[1], file);
                assert_eq!(active, expected[2], "{file}");
            }
        }
    }
}

#[test]
fn a_grid_of_another_type_is_listed_and_its_neighbours_are_read() {
    let mut bytes = fixture("ovdb10_multi.vdb");
    let first_type = bytes.windows(10).position(|text| text == b"Tree_float").unwrap();
    bytes[first_type..][..10].copy_from_slice(b"Tree_int32");
    let entries = Archive::parse(&bytes).unwrap().entries;
    assert_eq!(entries[0].unusable().unwrap(), "holds int32 values");
    assert!(entries[0].decode().unwrap_err().is_bad_input());
    assert_eq!(read(&bytes).unwrap(), read(&fixture("ovdb10_multi.vdb")).unwrap()[1..]);
}

/// Blocks on both sides of node borders, from empty to full, with noisy or smooth values.
fn random_grid(name: &str, channels: usize, seed: u64) -> Grid {
    let mut random = Random::named(seed, name);
    let reach = [2, 20, 600][seed as usize % 3];
    let mut along = || (random.bits() % (2 * reach)) as i32 - reach as i32;
    let topology = Topology::new((0..40).map(|_| IVec3::new(along(), along(), along())).collect());
    let blocks = 0..topology.len();
    let mask = |block: usize| {
        let share = [0.0, 0.01, 0.1, 0.3, 0.9, 1.0][block % 6];
        Mask::from_fn(|voxel| Random::keyed(&[seed, block as u64, voxel as u64]).unit() < share)
    };
    let mut values = |block: usize| {
        let noise = [0.0, 1e-3, 100.0, 6e4, 1.0][block % 5];
        Block::from_fn(|voxel| (voxel / 64) as f32 + noise * (random.unit() - 0.5))
    };
    Grid {
        name: name.into(),
        index_to_world: DAffine3::from_translation(DVec3::new(0.5, -2.0, 0.25))
            * DAffine3::from_rotation_z(if seed == 5 { 0.3 } else { 0.0 })
            * DAffine3::from_scale(DVec3::splat(0.02)),
        active: blocks.clone().map(mask).collect(),
        channels: (0..channels).map(|_| blocks.clone().map(&mut values).collect()).collect(),
        topology: Arc::new(topology),
        background: [seed as f32, 0.0, 0.0],
        tiles: Vec::new(),
        metadata: vec![("time".into(), Metadata::Number(0.125))],
    }
}

fn voxels(grid: &Grid) -> impl Iterator<Item = IVec3> {
    let block = |coord: &IVec3| {
        let origin = coord * SIDE;
        (0..512).map(move |index| origin + crate::grid::voxel_offset(index))
    };
    grid.topology.coords().iter().flat_map(block)
}

#[test]
fn active_voxels_survive_a_round_trip_and_the_rest_become_background() {
    for (seed, export) in (0..6).flat_map(|seed| every_export().map(move |export| (seed, export))) {
        let grids = [random_grid("density", 1, seed), random_grid("vel", 3, seed)];
        let again = read(&written(&grids, export).unwrap()).unwrap();
        assert_eq!(again.len(), 2);
        for (before, after) in grids.iter().zip(&again) {
            assert_eq!((&after.name, after.index_to_world), (&before.name, before.index_to_world));
            assert!(after.metadata.contains(&before.metadata[0]));
            assert!(after.tiles.is_empty() && !after.active.contains(&Mask::default()));
            for voxel in voxels(before) {
                let (mut value, active) = probe(before, voxel);
                if !active {
                    value = before.background[..value.len()].to_vec();
                } else if export.precision == Precision::Half {
                    value.iter_mut().for_each(|number| *number = f16::from_f32(*number).into());
                }
                assert_eq!(probe(after, voxel), (value, active));
            }
        }
    }
}

#[test]
fn vdb_rs_reads_our_float_grids() {
    for compression in [Compression::Blosc, Compression::Zip] {
        for seed in 0..3 {
            let grids = [random_grid("density", 1, seed)];
            let bytes = written(&grids, Export { compression, ..Export::default() }).unwrap();
            let mut reader = vdb_rs::VdbReader::new(Cursor::new(bytes)).unwrap();
            let theirs = reader.read_grid::<f32>("density").unwrap();
            let mut count = 0;
            for (position, value, _) in theirs.iter() {
                let voxel = IVec3::from(position.as_ivec3().to_array());
                assert_eq!(probe(&grids[0], voxel), (vec![value], true));
                count += 1;
            }
            assert_eq!(count, Summary::of(&grids[0]).active);
        }
    }
}

#[test]
fn the_identifier_follows_the_content() {
    let uuid = |grid: &Grid| {
        written(std::slice::from_ref(grid), Export::default()).unwrap()[21..57].to_vec()
    };
    let mut grid = random_grid("density", 1, 0);
    let before = uuid(&grid);
    assert_eq!(uuid(&grid), before);
    grid.channels[0][5][0] += 1.0;
    assert_ne!(uuid(&grid), before);
}

#[test]
fn values_that_would_blank_the_volume_are_refused() {
    for export in every_export() {
        for value in [f32::NAN, f32::NEG_INFINITY, 70000.0] {
            let mut grid = random_grid("vel", 3, 0);
            grid.channels[2][5][77] = value;
            let fits = value.is_finite() && export.precision == Precision::Float;
            match written(&[grid], export) {
                Ok(_) => assert!(fits),
                Err(error) => assert!(!fits && error.to_string().contains(&format!("{value}"))),
            }
        }
    }
}

#[test]
fn every_cut_of_a_file_is_bad_input() {
    for (file, step) in
        [("ovdb10_multi.vdb", 1), ("ovdb13_instanced.vdb", 1), ("ovdb13_stream.vdb", 7)]
    {
        let bytes = fixture(file);
        for length in (0..bytes.len()).rev().step_by(step) {
            let error = Archive::parse(&bytes[..length]).err().expect(file);
            assert!(error.is_bad_input() && error.to_string().contains("cut short"), "{error}");
        }
    }
}

#[test]
fn tiles_at_every_level_are_written_as_tiles() {
    for (name, export) in ["tiles", "root_tile"]
        .into_iter()
        .flat_map(|name| every_export().map(move |export| (name, export)))
    {
        let before = read(&fixture(&format!("ovdb13_{name}.vdb"))).unwrap();
        let bytes = written(&before, export).unwrap();
        let after = read(&bytes).unwrap();
        assert!(!after[0].tiles.is_empty() && bytes.len() < 40_000);
        assert_eq!((&after[0].tiles, &after[0].active), (&before[0].tiles, &before[0].active));
    }
}

/// They differ from 224 only in lacking Blosc and kinds of grid that we skip.
#[test]
fn versions_222_and_223_are_read_and_their_neighbours_refused() {
    let mut bytes = fixture("ovdb13_codec_zip.vdb");
    let expected = read(&bytes).unwrap();
    for version in 221..=226 {
        bytes[8] = version;
        match read(&bytes) {
            Ok(grids) => assert!(grids == expected && (222..=225).contains(&version)),
            Err(error) => assert!(error.to_string().contains(&format!("version {version} is not"))),
        }
    }
}
