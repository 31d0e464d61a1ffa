use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

use glam::{DAffine3, DVec3, IVec3, Vec3A};

use super::*;
use crate::formats::exr;
use crate::frame::{Reader, Tile};
use crate::grid::{Block, Topology, coords_within, voxel_offset};
use crate::math::random::Random;
use crate::pipeline::assets::foreign;
use crate::pipeline::commands::suggest;
use crate::pipeline::shot::Options;
use crate::scene::export::Export;
use crate::store::Sequence;

const VOXEL: f64 = 0.1;
const WIND: [f32; 3] = [3.0, -2.0, 1.0];

/// 16 voxels wide around the origin, from their places in voxels.
fn shifted(name: &str, shift: DVec3, value: impl Fn(DVec3) -> f64) -> Grid {
    let topology = Arc::new(Topology::new(coords_within(IVec3::NEG_ONE, IVec3::ZERO).collect()));
    let block = |coord: &IVec3| {
        Block::from_fn(|at| value((coord * 8 + voxel_offset(at)).as_dvec3() + shift) as f32)
    };
    let map = DAffine3::from_scale(DVec3::splat(VOXEL)) * DAffine3::from_translation(shift);
    Grid::all_active(name, map, &topology, topology.coords().iter().map(block).collect())
}

fn ball(name: &str, peak: f64) -> Grid {
    shifted(name, DVec3::ZERO, |at| peak * (1.0 - at.length() / 7.0).max(0.0))
}

fn even(name: &str, value: f32) -> Grid {
    shifted(name, DVec3::ZERO, |_| value.into())
}

/// Eight tiles around the origin.
fn tiled(name: &str, side: i32, value: &[f32]) -> Grid {
    let filled = std::array::from_fn(|at| value.get(at).copied().unwrap_or(0.0));
    let tile = |coord| Tile { origin: coord * side, side, value: filled, active: true };
    let tiles = coords_within(IVec3::NEG_ONE, IVec3::ZERO).map(tile).collect();
    let index_to_world = DAffine3::from_scale(DVec3::splat(VOXEL));
    Grid { name: name.into(), index_to_world, tiles, ..Grid::empty(value.len()) }
}

struct Cache(tempfile::TempDir);

impl Cache {
    /// `c.1.vdb` and on.
    fn new(frames: &[&[Grid]]) -> Self {
        let cache = Self(tempfile::tempdir().unwrap());
        for (frame, grids) in (1..).zip(frames) {
            let mut file = Cursor::new(Vec::new());
            vdb::write(&mut file, grids, Export::default()).unwrap();
            std::fs::write(cache.path(&format!("c.{frame}.vdb")), file.into_inner()).unwrap();
        }
        cache
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn load(&self, scene: &str) -> Shot {
        std::fs::write(self.path("a.toml"), scene).unwrap();
        let (output, threads) = (Some(self.path("out")), 1.try_into().ok());
        let options = Options { output, threads, ..Options::default() };
        Shot::load(&self.path("a.toml"), &options).unwrap()
    }

    /// The first frame's pieces and warnings, with these keys in the table.
    fn read(&self, keys: &str) -> Result<(Vec<Piece>, String)> {
        let camera = "camera = { position = [0, -5, 0], shutter = 180 }";
        first_frame(&self.load(&format!("{camera}\n[volume.v]\nfile = 'c.#.vdb'\n{keys}")))
    }
}

fn first_frame(shot: &Shot) -> Result<(Vec<Piece>, String)> {
    let volume = shot.scene.picture.as_ref().unwrap().volumes.iter().next().unwrap();
    let pieces = foreign::volume(shot, volume, 1, Reading::Motion)?;
    Ok((pieces, shot.scene.document.take_warnings().join("\n")))
}

fn at(grid: &Grid, voxels: DVec3) -> Vec3A {
    Reader::new(grid, DAffine3::IDENTITY).trilinear(voxels * VOXEL)
}

#[test]
fn a_wind_is_found_however_it_is_stored() {
    let three = |names: &str, grid: fn(&str, f32) -> Grid| -> Vec<Grid> {
        names.split(' ').zip(WIND).map(|(name, speed)| grid(name, speed)).collect()
    };
    for (mut grids, keys) in [
        (three("vel.x vel.y vel.z", even), ""),
        (three("velocity_x velocity_y velocity_z", even), ""),
        (three("vX vY vZ", even), ""),
        (three("flow.x flow.y flow.z", even), "velocity_grid = 'flow'"),
        (three("flow_x flow_y flow_z", even), "velocity_grid = 'flow_y'"),
        (three("v.x v.y v.z", |name, speed| tiled(name, 128, &[speed])), ""),
        (vec![tiled("vel", 8, &WIND)], ""),
        (vec![tiled("Velocity", 128, &WIND)], ""),
        (vec![tiled("voxel_velocity", 4096, &WIND)], ""),
        (vec![Grid { background: WIND, tiles: Vec::new(), ..tiled("v", 8, &WIND) }], ""),
    ] {
        grids.push(ball("density", 1.0));
        let (pieces, warnings) = Cache::new(&[&grids]).read(keys).unwrap();
        let (velocity, name) = (pieces[0].velocity.as_ref().unwrap(), &grids[0].name);
        assert!(at(velocity, DVec3::new(2.5, -6.0, 0.3)).abs_diff_eq(WIND.into(), 1e-5), "{name}");
        assert!(velocity.topology.len() <= 64 && warnings.is_empty(), "{name}: {warnings}");
    }
}

#[test]
fn the_temperature_layer_shows_any_known_temperature_and_changes_no_colour() {
    const AIR: f64 = 288.15;
    let (even, tiled) =
        (|value| even("temperature", value), |value| tiled("temperature", 128, &[value]));
    for (temperature, keys, kelvin) in [
        (even(500.0), "", 500.0),
        (tiled(500.0), "", 500.0),
        (tiled(1500.0), "", 1500.0),
        (even(1500.0), "emission = 0", 1500.0),
        (even(0.5), "temperature_range = [300, 400]", 350.0),
        (even(0.5), "temperature_scale = 1000", 500.0),
        // It only drives buoyancy.
        (even(2.0), "emission = 0", AIR),
    ] {
        let cache = Cache::new(&[&[ball("density", 30.0), temperature]]);
        let [plain, with] = ["", "'temperature'"].map(|layers| {
            let shot = cache.load(&format!(
                "time.frames = 1\ncamera = {{ position = [0, -5, 0], fov = 0.2 }}\nsun.toward = [1, -1, 1]
                render = {{ size = [4, 4], samples = 4, layers = [{layers}] }}
                [volume.v]\nfile = 'c.#.vdb'\n{keys}"
            ));
            shot.render(|_| {}).unwrap();
            std::fs::read(shot.folder.file(Sequence::Exr, 1)).unwrap()
        });
        assert!(exr::read(&with).unwrap().pixels == exr::read(&plain).unwrap().pixels, "{keys}");
        let channels = &exr::summarise(&with).unwrap()[0].channels;
        let layer = channels.iter().find(|it| it.name == "temperature.K").unwrap();
        for found in [layer.minimum, layer.maximum] {
            assert!((found / kelvin - 1.0).abs() < 0.005, "{keys}: {found} for {kelvin}");
        }
    }
}

#[test]
fn staggered_components_of_a_linear_flow_merge_exactly() {
    for trial in 0..20 {
        let mut random = Random::keyed(&[trial]);
        let mut vector = || DVec3::from([(); 3].map(|()| f64::from(random.unit()) * 2.0 - 1.0));
        let (rows, origin, point) = ([vector(), vector(), vector()], vector(), vector() * 4.0);
        let component = |axis: usize| {
            Some(shifted("", origin - DVec3::AXES[axis] / 2.0, |at| rows[axis].dot(at)))
        };
        let merged = velocity::merged([0, 1, 2].map(component)).unwrap();
        assert!(merged.index_to_world.translation.abs_diff_eq(origin * VOXEL, 1e-9));
        let expected = rows.map(|row| row.dot(point) as f32);
        assert!(at(&merged, point).abs_diff_eq(expected.into(), 1e-4));
    }
}

#[test]
fn smoke_and_heat_in_tiles_become_voxels_when_they_move() {
    let grids = [
        tiled("density", 8, &[2.0]),
        tiled("temperature", 4096, &[1500.0]),
        tiled("vel", 8, &WIND),
    ];
    let (pieces, warnings) = Cache::new(&[&grids]).read("").unwrap();
    let [density, kelvin] = [&pieces[0].density, pieces[0].temperature.as_ref().unwrap()];
    assert_eq!([density, kelvin].map(|grid| at(grid, DVec3::ONE).x), [2.0, 1500.0]);
    assert!(density.tiles.is_empty() && warnings.is_empty(), "{warnings}");
}

#[test]
fn what_is_left_out_or_looks_wrong_is_named() {
    let coarse = Grid { index_to_world: DAffine3::IDENTITY, ..even("vel.y", 1.0) };
    for (mut grids, keys, phrase) in [
        (vec![even("vel.x", 1.0), even("vel.z", 1.0)], "", "only vel.x, vel.z"),
        (vec![even("vel.x", 1.0), coarse, even("vel.z", 1.0)], "", "differ in their voxels"),
        (vec![tiled("gas_vel", 8, &WIND)], "", "`gas_vel` is not used"),
        (vec![tiled("density", 4096, &[1.0]), tiled("vel", 8, &WIND)], "", "too large to expand"),
        (vec![ball("temperature", 1.8), ball("flames", 3.0)], "", "cannot glow, and `flames`"),
        (vec![ball("temperature", 400.0), ball("burn", 3.0)], "", "`burn` holds fire"),
        (vec![ball("flames", 3.0)], "", "`flames` holds fire"),
        (vec![ball("temperature", 2000.0)], "preset = 'houdini'", "`temperature` holds fire"),
        (vec![ball("flame", 4.0)], "preset = 'houdini'", "too hot for this exposure"),
        (vec![ball("temperature", 2000.0)], "temperature_range = [900, 1600]", "in kelvin already"),
        (vec![ball("temperature", 2000.0)], "temperature_scale = 1000", "in kelvin already"),
        (vec![ball("temperature", 1.8), ball("flames", 3.0)], "emission = 0", ""),
        (vec![ball("temperature", 1.8), ball("flame", 0.0)], "preset = 'houdini'", ""),
        (vec![ball("temperature", 400.0), ball("level", 1.0)], "", ""),
    ] {
        grids.push(ball("density", 1.0));
        let warnings = Cache::new(&[&grids]).read(keys).unwrap().1;
        assert!(warnings.contains(phrase), "{phrase}: {warnings}");
        assert_eq!(
            warnings.matches("help:").count(),
            usize::from(!phrase.is_empty()),
            "{warnings}"
        );
    }
}

#[test]
fn a_frame_may_lack_any_grid_that_another_has() {
    let whole = [ball("density", 1.0), ball("kelvin", 1500.0), tiled("vel", 8, &WIND)];
    let keys = "temperature_grid = 'kelvin'\nvelocity_grid = 'vel'";
    for (kept, pieces, phrases) in [(0, 0, ["`density`"; 2]), (1, 1, ["`kelvin`", "no velocity"])] {
        let (found, warnings) = Cache::new(&[&whole[..kept], &whole]).read(keys).unwrap();
        assert_eq!(found.len(), pieces);
        assert!(phrases.iter().all(|it| warnings.contains(it)) && warnings.contains("c.1.vdb"));
    }
    let refusal = Cache::new(&[&[], &whole]).read("grid = 'densty'").err().unwrap();
    assert!(refusal.to_string().contains("did you mean `density`"), "{refusal}");
}

#[test]
fn each_program_s_smoke_and_fire_are_found_and_given_flame_temperatures() {
    let houdini = "Houdini 20.5";
    for (creator, grids, smoke, hottest) in [
        (
            "",
            vec![("fuel", 1.0), ("temperature", 1.8), ("flames", 3.0), ("density", 1.0)],
            "density",
            1600.0,
        ),
        ("", vec![("Temperature", 0.2), ("Smoke", 1.0)], "Smoke", 1600.0),
        (
            "",
            vec![("voxel_temperature", 1900.0), ("voxel_fog_density", 1.0)],
            "voxel_fog_density",
            1900.0,
        ),
        ("", vec![("density_noise", 1.0), ("flame_noise", 1.0)], "density_noise", 1600.0),
        ("", vec![("density", 0.0), ("flame", 40.0)], "flame", 1600.0),
        ("", vec![("density", 1.0), ("temperature", 2.0), ("flames", 0.0)], "density", 0.0),
        ("", vec![("density", 1.0), ("heat", 2.0), ("shadow", 1.0)], "density", 0.0),
        (houdini, vec![("density", 1.0), ("temperature", 5.0), ("heat", 2.0)], "density", 1600.0),
        (houdini, vec![("density", 1.0), ("temperature", 2200.0)], "density", 2200.0),
        (houdini, vec![("density", 1.0), ("temperature", 1.0)], "density", 0.0),
    ] {
        let grids: Vec<Grid> = grids.iter().map(|&(name, peak)| ball(name, peak)).collect();
        // The file that is asked about is the cold end of the sequence.
        let cold: Vec<Grid> = grids.iter().map(|grid| ball(&grid.name, 0.0)).collect();
        let cache = Cache::new(&[&grids, &cold]);
        let scene = suggest::for_volume(&cache.path("c.2.vdb"), creator).unwrap();
        let (pieces, warnings) = first_frame(&cache.load(&scene)).unwrap();
        let found = pieces[0].temperature.as_ref().map_or(0.0, heat::peak);
        assert!(
            (found - hottest).abs() < 20.0 && warnings.is_empty(),
            "{found} {warnings}\n{scene}"
        );
        assert_eq!(pieces[0].density.name, smoke);
    }
}

#[test]
fn a_flame_outside_the_smoke_gets_a_table_of_its_own() {
    for (height, is_clean) in [(0.0, false), (2.0, true)] {
        let mut smoke = ball("density", 1.0);
        smoke.index_to_world.translation.z = height;
        let cache = Cache::new(&[&[smoke, ball("flames", 1.0)]]);
        let scene = suggest::for_volume(&cache.path("c.1.vdb"), "").unwrap();
        assert_eq!(
            cache.load(&scene).scene.picture.as_ref().unwrap().volumes.len(),
            1 + usize::from(is_clean)
        );
    }
}

#[test]
fn any_run_of_numbers_is_found_from_any_of_its_files() {
    for trial in 0..60 {
        let (cache, mut random) = (Cache::new(&[]), Random::keyed(&[trial]));
        let mut below = |end: u64| (random.bits() % end) as u32;
        let (first, frames, width) =
            ([0, 7, 97, 998][below(4) as usize], 2 + below(5), below(6) as usize);
        let tail = if width >= 3 && below(2) == 0 { "_v2" } else { "" };
        let file = |number: u32| cache.path(&format!("é3_{number:0width$}{tail}.vdb"));
        (first..first + frames).for_each(|number| std::fs::write(file(number), "").unwrap());
        let run = sequence::run_of(&file(first + below(frames.into()))).unwrap();
        assert_eq!([run.first, run.frames], [first, frames]);
        assert!(sequence::files(&run.pattern).into_values().eq((first..first + frames).map(file)));
    }
}

#[test]
fn the_faintest_and_the_hottest_fires_stay_within_a_half_s_range() {
    for (kelvin, line) in [(800.0, "exposure = 8\n"), (9000.0, "\nemission = 0.0")] {
        let cache = Cache::new(&[&[ball("density", 1.0), ball("temperature", kelvin)]]);
        let scene = suggest::for_volume(&cache.path("c.1.vdb"), "").unwrap();
        assert!(scene.contains(line), "{scene}");
    }
}
