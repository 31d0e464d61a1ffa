//! The memory that a frame's volumes take while it is rendered, found before any is allocated.

use super::contents::Contents;
use super::integrator::lattice_spacing;
use super::light::Groups;
use super::medium::{Refinement, Volume, filled, mean_edge};
use super::scene::camera::Camera;
use crate::frame::Grid;
use crate::grid::VOXELS;
use crate::optics::COLDEST_GLOW;
use crate::scene::picture::{GasLook, Look, Picture};
use crate::scene::render::{LayerKind, Method};

/// Bytes for each 8³ block: of one channel with its mask, and of a 9³ brick with its cells' ranges.
const BLOCK: f64 = 2112.0;
const BRICK: f64 = 3044.0;
/// Of a glowing block: two bricks of temperature, and the tables that sample it as a light.
const GLOW: f64 = 2.0 * BRICK + 2300.0;
/// Of the look-back of a block that flows, with the clear air that it sweeps,
/// twice over while it is built: if its voxels are those of the velocity, and if they are finer.
const FLOW: [f64; 2] = [2.0 * 1.5 * 125.0 * 32.0, 2.0 * 1.5 * 27.0 * 32.0];
/// Of a point of a shadow map, whose bundles overlap by one ray in eight and are copied once.
const SHADOW_POINT: f64 = 2.0 * 4.0 * 64.0 / 49.0;

/// Of a pixel of one light group: in the film, in the caches of `march`, and as a layer.
const GROUP_PIXEL: f64 = 48.0;

/// What a volume's memory depends on.
#[derive(Clone, Copy)]
pub struct VolumeSize<'a> {
    pub look: &'a Look,
    /// Its voxel's edge in the world, in metres.
    pub voxel: f64,
    /// The blocks that hold smoke, and the voxels in the boxes round that smoke.
    pub blocks: f64,
    pub voxels: f64,
    /// The share of those blocks that glows.
    pub glowing: f64,
    /// Whether its albedo varies.
    pub has_colours: bool,
    pub is_blurred: bool,
    /// Whether the voxels of its velocity are at least half as wide again.
    pub has_coarse_velocity: bool,
    /// Bytes of its grids as they were read.
    pub decoded: f64,
}

impl<'a> VolumeSize<'a> {
    pub fn of(volume: &Volume<'a>, picture: &Picture) -> Self {
        let space = volume.placement * volume.density.index_to_world;
        let boxes = filled(volume.density);
        let sizes = boxes.iter().map(|[low, high]| f64::from((high - low + 1).element_product()));
        let scale = volume.look.temperature_scale as f32;
        let hot = volume.temperature.filter(|_| volume.look.emits()).map_or(0, |grid| {
            let blocks = grid.channels[0].iter();
            blocks.filter(|block| block.peak() * scale > COLDEST_GLOW).count()
        });
        let bytes = |grid: &Grid| (grid.topology.len() * grid.channels.len()) as f64 * BLOCK;
        let Volume { density, temperature, warmth, velocity, flame, colours, .. } = *volume;
        let grids = [Some(density), temperature, warmth, velocity, flame].into_iter().flatten();
        Self {
            look: volume.look,
            voxel: mean_edge(space),
            blocks: boxes.len() as f64,
            voxels: sizes.sum(),
            glowing: (hot as f64 / boxes.len().max(1) as f64).min(1.0),
            has_colours: colours.is_some(),
            is_blurred: volume.velocity.is_some() && picture.shutter > 0.0,
            has_coarse_velocity: volume.velocity.is_some_and(|grid| {
                mean_edge(grid.index_to_world) >= 1.5 * mean_edge(volume.density.index_to_world)
            }),
            decoded: grids.chain(colours.into_iter().flatten()).map(bytes).sum(),
        }
    }

    /// One that is not simulated yet, from its active voxels. The up-res has `factor` along each.
    pub fn guessed(
        look: &'a Look,
        (voxel, factor): (f64, f64),
        active: f64,
        glows: bool,
        picture: &Picture,
    ) -> Self {
        // The solver keeps a margin of clear air round the smoke.
        const SMOKY: f64 = 0.5;
        let is_own = |gas: &&GasLook| std::ptr::eq(&gas.smoke, look);
        let has_colours = picture.gas.as_ref().filter(is_own).is_some_and(|gas| gas.has_colours);
        let (cube, is_blurred) = (factor * factor * factor, picture.shutter > 0.0);
        let blocks = cube * active / VOXELS as f64;
        Self {
            look,
            voxel: voxel / factor,
            blocks: SMOKY * blocks,
            voxels: SMOKY * cube * active,
            glowing: if glows { 0.5 } else { 0.0 },
            has_colours,
            is_blurred,
            has_coarse_velocity: factor > 1.0,
            decoded: blocks
                * BLOCK
                * (1.0
                    + f64::from(glows)
                    + (3.0 * f64::from(is_blurred) + 4.0 * f64::from(has_colours)) / cube)
                * if factor > 1.0 { SMOKY } else { 1.0 },
        }
    }
}

/// In bytes, at the peak, with the `rest` that the pixels and the surfaces take. Volumes are prepared
/// before those and one after another, so only the largest scratch counts.
pub fn frame_memory(picture: &Picture, time: f64, sizes: &[VolumeSize], rest: f64) -> f64 {
    let camera = Camera::new(picture, time, picture.shutter).ok().filter(|_| !picture.render.draft);
    let has_shadow_map = picture.render.method == Method::March && picture.sun.is_some();
    let groups = Groups::new(picture, &Contents::default()).count() + 1;
    let pixels = picture.render.data_size().as_dvec2().element_product();
    let grouped = f64::from(picture.render.layers.contains(&LayerKind::Lights)) * groups as f64;
    let (mut kept, mut laid_out, mut scratch) =
        (0.0, rest + grouped * pixels * GROUP_PIXEL, 0.0f64);
    for size in sizes {
        let pixels =
            camera.as_ref().and_then(Camera::pixels_per_metre).map(|scale| scale * size.voxel);
        let refinement =
            pixels.and_then(|pixels| Refinement::new(size.look, pixels, size.voxel, time));
        let divisions = refinement.map(|refinement| refinement.affordable_divisions(size.blocks));
        let blocks = divisions.map_or(size.blocks, |divisions| {
            // Smoothing and swirls spread the smoke a little.
            const SPREAD: f64 = 1.25;
            (SPREAD * size.voxels * divisions * divisions * divisions / VOXELS as f64)
                .max(size.blocks)
        });
        let colours = 3.0 * f64::from(size.has_colours);
        let flame = f64::from(size.glowing > 0.0 && size.look.reads_flame());
        let channels = if size.glowing > 0.0 { 2.0 } else { 1.0 } + colours + flame;
        // At worst, coloured smoke and soot each fill all of it.
        let media = if size.has_colours && size.look.angstrom != 0.0 { 2.0 } else { 1.0 };
        let flow = f64::from(size.is_blurred)
            * media
            * blocks
            * FLOW[usize::from(divisions.is_some() || size.has_coarse_velocity)];
        let medium = |blocks: f64| {
            blocks * (media * (BRICK + size.glowing * (GLOW + flame * BRICK)) + colours * BRICK)
        };
        // Refining holds the fine grids and the coarse medium beside the fine one.
        let refining =
            f64::from(divisions.is_some()) * (blocks * channels * BLOCK + medium(size.blocks));
        let scattering = size.blocks * (colours + media - 1.0) * BLOCK;
        scratch = scratch.max(refining + scattering).max(flow / 2.0);
        kept += size.decoded + medium(blocks) + flow / 2.0;
        let voxels = blocks * VOXELS as f64;
        let spacing = lattice_spacing(voxels);
        let points = f64::from(has_shadow_map) * voxels / (spacing * spacing * spacing);
        laid_out += media * points * SHADOW_POINT;
    }
    kept + scratch.max(laid_out)
}
