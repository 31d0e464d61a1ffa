//! The up-res against the gas that it refines.

use glam::{DAffine3, DVec3};

use super::super::Gas;
use super::{assert_near, gas};
use crate::frame::{Grid, Reader};
use crate::grid::{VOXELS, coords_within, voxel_offset};
use crate::scene::upres::Upres;
use crate::scene::value::Whole;

const PLUME: &str = "[ground]\n[gas]\nvoxel_size = 0.06
[source.a]\nshape.sphere.radius = 0.2\nposition = [0, 0, 0.3]\nvelocity = [0, 0, 1.5]\nunevenness = 0.7\n";
const HOT: &str = "hold = { density = 10, temperature = 600 }";

/// The coarse grids and the fine ones after so many seconds and frames.
fn refined(
    text: &str,
    (factor, strength): (u32, f64),
    seconds: f64,
    frames: u32,
) -> [Vec<Grid>; 2] {
    let mut gas: Gas = gas(text);
    gas.start_upres(
        &Upres { factor: Whole(factor), strength: strength.into() },
        0.0,
        f64::INFINITY,
    );
    gas.run(0.0, seconds, frames);
    let coarse = gas.frame(0.0).gas;
    [coarse.clone(), gas.fine_grids(coarse, &[])]
}

fn named<'a>(grids: &'a [Grid], name: &str) -> &'a Grid {
    grids.iter().find(|grid| grid.name == name).unwrap()
}

/// The centre and the value of each active voxel.
fn voxels(grid: &Grid) -> impl Iterator<Item = (DVec3, f64)> {
    grid.topology.coords().iter().enumerate().flat_map(move |(block, &coord)| {
        (0..VOXELS).filter(move |&at| grid.active[block].get(at)).map(move |at| {
            let centre =
                grid.index_to_world.transform_point3((coord * 8 + voxel_offset(at)).as_dvec3());
            (centre, grid.channels[0][block][at].into())
        })
    })
}

fn integral(grid: &Grid, of: impl Fn(DVec3, f64) -> f64) -> f64 {
    voxels(grid).map(|(at, value)| of(at, value)).sum::<f64>()
        * grid.index_to_world.matrix3.determinant()
}

/// The mean square of the smoke's slope along z, over that of the smoke, per m².
fn roughness(grid: &Grid, step: f64) -> f64 {
    let mut reader = Reader::new(grid, DAffine3::IDENTITY);
    let slopes = voxels(grid)
        .map(|(at, value)| (f64::from(reader.trilinear(at + DVec3::Z * step).x) - value) / step);
    slopes.map(|slope| slope * slope).sum::<f64>()
        / voxels(grid).map(|(_, value)| value * value).sum::<f64>()
}

#[test]
fn the_gas_keeps_its_bytes_and_the_fine_smoke_its_amount_and_shape_at_every_factor() {
    let (text, seconds) = (format!("{PLUME}{HOT}"), 0.7);
    let mut alone = gas(&text);
    alone.run(0.0, seconds, 7);
    for factor in 2..=4 {
        let [coarse, fine] = refined(&text, (factor, 1.0), seconds, 7);
        assert!(coarse == alone.frame(0.0).gas);
        let [coarse, fine] = [&coarse, &fine].map(|grids| named(grids, "density"));
        assert_near(fine.index_to_world.matrix3.x_axis.x, 0.06 / f64::from(factor), 1e-12);
        assert_near(integral(fine, |_, smoke| smoke), integral(coarse, |_, smoke| smoke), 0.03);

        // Both are blurred by a tent whose standard deviation is a coarse voxel, as the source is only seven wide.
        let mut readers = [coarse, fine].map(|grid| Reader::new(grid, DAffine3::IDENTITY));
        let blurred = |reader: &mut Reader, at: DVec3| {
            let terms = coords_within([-2; 3].into(), [2; 3].into()).map(|offset| {
                let weight = (3.0 - offset.abs().as_dvec3()).element_product() / 729.0;
                weight * f64::from(reader.trilinear(at + 0.052 * offset.as_dvec3()).x)
            });
            terms.sum::<f64>()
        };
        let pairs: Vec<[f64; 2]> = voxels(coarse)
            .map(|(at, _)| readers.each_mut().map(|reader| blurred(reader, at)))
            .collect();
        let mean =
            |of: &dyn Fn(&[f64; 2]) -> f64| pairs.iter().map(of).sum::<f64>() / pairs.len() as f64;
        let covariance = |a: usize, b: usize| {
            mean(&|pair| pair[a] * pair[b]) - mean(&|pair| pair[a]) * mean(&|pair| pair[b])
        };
        let correlation = covariance(0, 1) / (covariance(0, 0) * covariance(1, 1)).sqrt();
        assert!(correlation > 0.99, "{correlation} at factor {factor}");
    }
}

#[test]
fn the_detail_follows_the_strength_and_not_the_frame_rate() {
    let detail = |strength: f64, frames: u32| {
        let [coarse, fine] = refined(&format!("{PLUME}{HOT}"), (3, strength), 0.7, frames);
        roughness(named(&fine, "density"), 0.02) / roughness(named(&coarse, "density"), 0.02)
    };
    let [calm, slow, fast] = [detail(0.0, 7), detail(1.0, 1), detail(1.0, 42)];
    assert!(slow > 3.0 && slow > 1.3 * calm, "{calm} {slow}");
    assert_near(fast, slow, 0.25);
}

#[test]
fn a_laminar_flow_gets_no_eddies() {
    let syrup = format!("{PLUME}{HOT}").replace("0.06", "0.06\nviscosity = 0.05");
    let [calm, stirred] = [0.0, 1.0].map(|strength| refined(&syrup, (2, strength), 0.3, 3));
    assert!(named(&calm[1], "density") == named(&stirred[1], "density"));
}

#[test]
fn no_fine_smoke_passes_a_thin_wall_or_the_bounds() {
    let room = "[ground]\n[gas]\nvoxel_size = 0.05\nbounds = { min = [-0.5, -0.3, 0], max = [0.5, 0.35, 0.6] }
        walls = ['-x', '+x', '-y', '+y']
        [source.a]\nshape.sphere.radius = 0.12\nposition = [-0.25, 0, 0.2]\nvelocity = [3, 0, 0]\nhold.density = 20
        [object.wall]\nshape.box.size = [0.01, 3, 3]\nposition = [0.013, 0, 1]";
    let [_, fine] = refined(room, (4, 3.0), 0.5, 5);
    let smoke = named(&fine, "density");
    let is_inside = |at: DVec3| {
        at.cmpgt([-0.5, -0.3, 0.0].into()).all() && at.cmplt([0.013, 0.35, 0.6].into()).all()
    };
    assert_eq!(voxels(smoke).find(|voxel| !is_inside(voxel.0)), None);
    assert!(voxels(smoke).any(|(at, smoke)| at.x > -0.07 && smoke > 5.0));
}

#[test]
fn cold_smoke_stays_cold_and_a_periodic_wind_takes_it_round() {
    let text = "[air]\nwind = [2, 0, 0]\n[gas]\nvoxel_size = 0.05\nperiodic = ['x']
        bounds = { min = [0, -0.4, -0.8], max = [0.8, 0.4, 0.4] }
        [source.a]\nshape.sphere.radius = 0.12\nposition = [0.5, 0, 0]\nhold = { density = 1e4, temperature = 220 }\nstop = 0.05";
    let [coarse, fine] = refined(text, (3, 1.0), 0.25, 5);
    let wrapped = |grids: &[Grid]| {
        integral(named(grids, "density"), |at, smoke| f64::from(at.x < 0.4) * smoke)
    };
    assert!(wrapped(&coarse) > 0.5 * integral(named(&coarse, "density"), |_, smoke| smoke));
    assert_near(wrapped(&fine), wrapped(&coarse), 0.05);
    let cold = |grids: &[Grid]| integral(named(grids, "temperature"), |_, kelvin| 288.15 - kelvin);
    // The grid leaves out what is under a hundredth of the peak.
    assert!((0.8..1.0).contains(&(cold(&fine) / cold(&coarse))));
}

#[test]
fn a_flame_keeps_its_heat_release() {
    let [coarse, fine] = refined(&format!("{PLUME}emit.fuel = 0.004"), (3, 1.0), 0.5, 5);
    let release =
        |grids: &[Grid]| integral(named(grids, "flame"), |_, flame| flame / (1.0 - flame));
    assert_near(release(&fine), release(&coarse), 0.1);
}

#[test]
fn a_laminar_flame_stays_as_smooth_as_the_simulation_resolves_it() {
    let candle = "gas = { voxel_size = 0.0015, bounds = { min = [-0.018, -0.018, -0.012], max = [0.018, 0.018, 0.06] } }
        source.wick = { shape.sphere.radius = 0.004, emit.fuel = 2e-6 }";
    let [coarse, fine] = refined(candle, (3, 1.0), 0.1, 2);
    let mut smooth = Reader::new(named(&coarse, "temperature"), DAffine3::IDENTITY);
    let errors: Vec<f64> = voxels(named(&fine, "temperature"))
        .map(|(at, kelvin)| (kelvin, f64::from(smooth.trilinear(at).x)))
        .filter_map(|(fine, coarse)| (coarse > 1400.0).then_some(fine / coarse - 1.0))
        .collect();
    let rms = (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt();
    assert!(errors.len() > 1000 && rms < 0.04, "{rms} in {} voxels", errors.len());
}

#[test]
fn a_turbulent_flame_has_the_detail_of_a_simulation_at_the_fine_voxel() {
    let text = format!("{PLUME}emit.fuel = 0.01");
    let [_, fine] = refined(&text, (2, 1.0), 0.6, 3);
    let mut truth = gas(&text.replace("0.06", "0.03"));
    truth.run(0.0, 0.6, 3);
    let [ours, truth] =
        [fine, truth.frame(0.0).gas].map(|grids| roughness(named(&grids, "temperature"), 0.03));
    assert!(ours > 0.75 * truth, "{ours} against {truth}");
}

#[test]
fn a_wide_haze_is_kept_beside_thick_smoke() {
    let text = "gas.voxel_size = 0.02\nair.gravity = 0
        [source.haze]\nshape.box.size = [0.6, 0.6, 0.6]\nhold.density = 0.02
        [source.speck]\nshape.sphere.radius = 0.03\nposition = [0.5, 0, 0]\nhold.density = 50";
    let [coarse, fine] = refined(text, (2, 1.0), 0.01, 1);
    let amount = |grids: &[Grid]| integral(named(grids, "density"), |_, smoke| smoke);
    assert_near(amount(&fine), amount(&coarse), 0.03);
}
