//! Up-res: finer smoke, heat and dust, carried beside the gas. They are passive, so the gas keeps its bytes.
//!
//! As in wavelet turbulence (Kim, Thürey, James and Gross 2008), they move with the coarse velocity
//! and with synthetic turbulence whose strength is the sub-grid energy's. They have no velocity or
//! pressure of their own, and exist only where there is something to see.

mod advect;
mod eddies;
mod export;
mod flame;
mod flow_map;
mod hold;
mod laminar;
mod leaf;
mod light;
mod resample;
mod sweep;
mod targets;
mod tricubic;

use std::sync::Arc;

use glam::DVec3;
use rayon::prelude::*;

use super::Gas;
use crate::error::{Error, Result};
use crate::grid::{Block, Field, Mask, Topology, VOXELS};
use crate::math::random::Random;
use crate::math::track::Track;
use crate::scene::upres::Upres as Settings;
use crate::sim::checkpoint::checkpoint;
use crate::simd::{max, wide};
use advect::Flow;
use eddies::{Carrier, Eddies};
use flame::Radiation;
use hold::{Correction, Hold};
use leaf::{DUST, FIELDS, FineFields, HEAT, SMOKE};
use sweep::Sweep;

/// A field's greatest coarse value is stored as this, which leaves a half room above and below.
const STORED_PEAK: f32 = 1024.0;

/// How far the noise of a source's patches moves in its `unevenness_period`, in their widths.
const PATCH_DRIFT: DVec3 = DVec3::new(0.9, 0.7, -3.0);

pub struct Upres {
    factor: i32,
    strength: Track<f64>,
    /// Of each octave of eddies, in coarse voxels.
    radii: Vec<f32>,
    /// The share of the powder's extinction that is drawn as grains.
    grain_share: f32,
    fields: FineFields,
    eddies: Eddies,
    steps: u64,
    /// The fine voxels that fit in memory.
    pub affordable_voxels: f64,

    // Gathered during a step.
    /// Where the gas in each cell was when the step began, in voxels from the cell.
    flow_map: Option<[Field; 3]>,
    /// How much of each cell a source has reached, and that times its unevenness.
    sources: [Field; 2],
}

checkpoint!(Upres: fields, eddies, steps;
    skip factor, strength, radii, grain_share, affordable_voxels, flow_map, sources);

impl Upres {
    pub fn fine_voxels(&self) -> f64 {
        (self.fields.leaf_count() * VOXELS) as f64
    }

    /// Takes note of the part of each block that a source covers.
    pub fn note_source<'a>(
        &mut self,
        covered: impl IndexedParallelIterator<Item = Option<&'a Block>>,
        unevenness: f32,
    ) {
        let [reached, patchiness] = &mut self.sources;
        (reached, patchiness).into_par_iter().zip(covered).for_each(
            |((reached, patchiness), covered)| {
                let Some(covered) = covered else { return };
                reached.update(|at, old| max(old, f32::from(covered[at] > 0.0)));
                patchiness.update(|at, old| max(old, unevenness * f32::from(covered[at] > 0.0)));
            },
        );
    }
}

impl Gas {
    /// From now on the gas carries fine fields.
    pub fn start_upres(&mut self, settings: &Settings, grain_share: f32, affordable_voxels: f64) {
        let factor = settings.factor.0 as i32;
        let topology = Arc::new(Topology::periodic(Vec::new(), self.domain.period()));
        self.upres = Some(Box::new(Upres {
            factor,
            strength: settings.strength.clone(),
            radii: eddies::radii(factor),
            grain_share,
            fields: FineFields {
                topology,
                tiles: Vec::new(),
                units: [1.0; FIELDS],
                faint: [0.0; FIELDS],
            },
            eddies: Eddies::default(),
            steps: 0,
            affordable_voxels,
            flow_map: None,
            sources: Default::default(),
        }));
    }

    pub fn voxel_size(&self) -> f64 {
        self.domain.voxel_size
    }

    /// The share of the powder that the fine dust leaves to be drawn as grains.
    pub fn grain_share(&self) -> f32 {
        self.upres.as_ref().map_or(0.0, |upres| upres.grain_share)
    }

    /// Once the blocks of a step are known.
    pub(super) fn begin_upres_step(&mut self) {
        let Some(upres) = &mut self.upres else { return };
        upres.sources = self.scratch.take(self.state.topology.len());
        upres
            .sources
            .iter_mut()
            .for_each(|field| field.par_iter_mut().for_each(|block| *block = Block::ZERO));
    }

    /// Brings the fine fields up to the gas, which has just made a step.
    pub(super) fn finish_upres_step(&mut self, [from, to]: [f64; 2]) -> Result<()> {
        let Some(mut upres) = self.upres.take() else { return Ok(()) };
        let (topology, seconds) = (self.state.topology.clone(), (to - from) as f32);
        let flow_map = upres.flow_map.take().expect("a step has a substep");
        let targets = self.targets(1.0 - upres.grain_share);
        let leaves =
            targets.visible.par_iter().map(|&cells| advect::leaves_over(cells, upres.factor).len());
        if (leaves.collect::<Vec<_>>().iter().sum::<usize>() * VOXELS) as f64
            > upres.affordable_voxels
        {
            return Err(Error::failure(format!(
                "the up-res has outgrown the memory, which holds {:.1e} fine voxels\n  help: the finished frames and a checkpoint are kept, so the same command continues where there is more memory. Or lower upres.factor",
                upres.affordable_voxels
            )));
        }

        let travel = self.eddy_travel(&flow_map, seconds);
        let wanted: Vec<bool> =
            targets.visible.iter().map(|&cells| cells != Mask::default()).collect();
        let filling = [SMOKE, DUST, HEAT].into_iter().find(|&field| targets.peaks[field] > 0.0);
        let carrier = Carrier {
            topology: &topology,
            flow_map: &flow_map,
            travel: &travel,
            strength: upres.strength.at(to) as f32,
            filling: &targets.fields[filling.unwrap_or(SMOKE)],
            wanted: &topology.grown(&wanted),
            key: Random::keyed(&[Random::named(self.settings.seed, "upres").bits(), upres.steps])
                .bits(),
        };
        upres.eddies.step(&upres.fields.topology, &carrier, &upres.radii);
        let unmixing = self.unmixing(&targets, &travel, upres.strength.at(to) as f32);
        self.scratch.give([travel]);

        let units = targets.peaks.map(|peak| (peak / STORED_PEAK).max(1e-30));
        let radiation =
            self.state.fire.as_ref().map(|_| Radiation { thermal: self.thermal, seconds });
        let mut means = self.scratch.take(topology.len());
        let flow = Flow { domain: &self.domain, topology: &topology, flow_map: &flow_map };
        let sweep =
            Sweep { flow, visible: &targets.visible, unmixing: &unmixing, radiation, units };
        let tiles = sweep.run(&mut upres, &mut means);
        upres.fields =
            FineFields { topology: topology.clone(), tiles, units, faint: targets.faint };
        self.scratch.give(flow_map.into_iter().chain(unmixing));

        let gas = &self.last_obstacles.as_ref().expect("a step leaves its obstacles").gas;
        let [covered, patchiness] = std::mem::take(&mut upres.sources);
        let (diffused, mut field) = (self.diffused_share(seconds), 0..FIELDS);
        let corrections = means.map(|mut means| {
            let field = field.next()?;
            if targets.peaks[field] == 0.0 {
                self.scratch.give([means]);
                return None;
            }
            (&mut means, gas)
                .into_par_iter()
                .for_each(|(means, gas)| wide!(gas.fill_off(means, 0.0)));
            let target = &targets.fields[field];
            let mut correction =
                Correction::new(&topology, [target, &covered], means, &mut self.scratch);
            if field == HEAT && radiation.is_some() {
                correction.limit_to_flames(&topology, target, &mut self.scratch);
            }
            if let Some(diffused) = &diffused {
                correction.relax(target, diffused);
            }
            Some(correction)
        });
        let hold = Hold {
            topology: &topology,
            factor: upres.factor,
            targets: &targets,
            corrections,
            support: Hold::support(&targets, gas),
            patchiness: &patchiness,
            noise_origin: PATCH_DRIFT * to
                / self
                    .emitters
                    .iter()
                    .map(|each| each.settings.unevenness_period)
                    .fold(f64::MAX, f64::min),
            units,
        };
        hold.apply(&mut upres.fields.tiles);
        self.scratch.give(hold.corrections.into_iter().flatten().flat_map(Correction::into_fields));
        self.scratch.give(targets.fields.into_iter().take(3).chain([covered, patchiness]));
        upres.steps += 1;
        self.upres = Some(upres);
        Ok(())
    }
}
