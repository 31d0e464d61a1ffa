//! Sources: shapes that hold values or emit rates, swept along their path within a step.

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use super::advect::by_block;
use super::collider::Collider;
use super::colours::{self, Dye};
use super::domain::Domain;
use super::obstacles::Obstacles;
use super::swept_source::{SourceShape, SweptSource};
use super::waves::Waves;
use super::{Gas, State};
use crate::grid::{Block, Field, Mask, SIDE, Topology, voxel_offset};
use crate::math::random::Random;
use crate::par;
use crate::scene::simulation::{GasSetup, Source};
use crate::sim::checkpoint::checkpoint;

/// Limit on the dilation of a buried source, in voxels.
const MOST_WIDENING: f64 = 2.0;
/// Scales one component of the noise to unit standard deviation.
const NOISE_GAIN: f32 = 1.7;

pub struct Emitter {
    pub settings: Source,
    shape: SourceShape,
    noise: Waves,
    name: String,
    /// Whether it has ever overlapped the gas; `None` until it has been on.
    fed: Option<bool>,
}

checkpoint!(Emitter: fed; skip settings, shape, noise, name);

/// The extinction that a source holds, its colour, and each block's part of it.
pub struct HeldSmoke(f32, Dye, Vec<Option<Box<Footprint>>>);

/// What a source does to one block.
struct Footprint {
    /// How much of each cell it reached at some time, from 0 to 1.
    covered: Block,
    /// Each cell's share of what it emits, not yet normalised.
    weight: Block,
    /// Scaled by the source's unevenness.
    noise: [Block; 3],
}

impl Emitter {
    pub fn new(name: &str, source: &Source, settings: &GasSetup) -> Self {
        let voxel_size = settings.gas.voxel_size;
        let size = source.unevenness_size.unwrap_or(source.body.shape.half_size().max_element());
        let random = Random::named(settings.seed, &format!("source.{name}"));
        Self {
            settings: source.clone(),
            name: name.into(),
            fed: None,
            shape: SourceShape::new(source, voxel_size),
            noise: Waves::new(random, size, source.unevenness_period, voxel_size),
        }
    }

    pub fn warning(&self) -> Option<String> {
        (self.fed == Some(false)).then(|| format!("source.{} gave nothing: it never touched the gas\n  help: move it inside gas.bounds, above the ground and out of any object", self.name))
    }

    pub fn thickness(&self) -> f64 {
        2.0 * self.shape.half_size().min_element()
    }

    /// Of the box around it, in m².
    pub fn surface(&self) -> f64 {
        let half = self.shape.half_size();
        8.0 * (half.x * half.y + half.y * half.z + half.z * half.x)
    }

    /// In m³. It errs small, as that of the ellipsoid in the box around it.
    pub fn volume(&self) -> f64 {
        4.0 / 3.0 * std::f64::consts::PI * self.shape.half_size().element_product()
    }

    /// The part of an interval in which the source is on.
    pub fn running(&self, [from, to]: [f64; 2]) -> Option<[f64; 2]> {
        let from = self.settings.start.map_or(from, |start| start.max(from));
        let to = self.settings.stop.map_or(to, |stop| stop.min(to));
        (from < to).then_some([from, to])
    }

    /// Boxes of cells that together hold the source throughout an interval.
    pub fn reach(&self, domain: &Domain, interval: [f64; 2]) -> Vec<[IVec3; 2]> {
        let boxes =
            self.running(interval).into_iter().flat_map(|interval| self.shape.boxes(interval));
        boxes.map(|corners| domain.cells_around(corners)).collect()
    }

    /// The longest step in which it leaves no gap, in seconds.
    pub fn longest_sweep(&self, interval: [f64; 2]) -> f64 {
        self.shape.longest_sweep(interval)
    }

    /// A coarse grid thickens thin objects, which may bury a source that lies on one. The sweep is
    /// then widened until it finds gas.
    fn footprints(
        &self,
        sweep: &mut SweptSource,
        domain: &Domain,
        topology: &Topology,
        (obstacles, colliders): (&Obstacles, &[Collider]),
    ) -> Vec<Option<Box<Footprint>>> {
        let walls: Vec<_> = colliders.iter().map(|each| each.body.at(sweep.interval[1])).collect();
        loop {
            let footprints = par::map(topology.len(), |block| {
                let mut footprint =
                    Box::new(self.footprint(sweep, domain, topology.coords()[block])?);
                let mut reached = obstacles.fluid[block];
                if obstacles.cut(block).is_some_and(|cut| cut.collides) {
                    let first = topology.coords()[block] * SIDE;
                    let is_walled_off = |way| {
                        colliders.iter().zip(&walls).any(|(each, wall)| each.separates(wall, way))
                    };
                    reached = Mask::from_fn(|voxel| {
                        let centre = domain.centre(first + voxel_offset(voxel));
                        reached.get(voxel)
                            && footprint.covered[voxel] > 0.0
                            && sweep.reaches(centre, is_walled_off)
                    });
                }
                reached.fill_off(&mut footprint.covered, 0.0);
                reached.fill_off(&mut footprint.weight, 0.0);
                Some(footprint).filter(|footprint| footprint.weight.peak() > 0.0)
            });
            if sweep.widening >= MOST_WIDENING || footprints.iter().any(Option::is_some) {
                return footprints;
            }
            sweep.widening += 1.0;
        }
    }

    fn footprint(&self, sweep: &SweptSource, domain: &Domain, coord: IVec3) -> Option<Footprint> {
        let [covered, mut weight] = sweep.coverage(domain, coord, DVec3::ZERO)?;
        let time = sweep.interval[1];
        let unevenness = self.settings.unevenness.at(time) as f32;
        let mut noise = [Block::ZERO; 3];
        if unevenness > 0.0 {
            noise = self.noise.on_block(
                domain.centre(coord * SIDE) - self.settings.body.pose(time).position,
                time,
            );
            for component in &mut noise {
                component.update(|_, value| unevenness * (NOISE_GAIN * value).clamp(-0.999, 0.999));
            }
            weight.update(|voxel, weight| weight * (1.0 + noise[2][voxel]));
        }
        Some(Footprint { covered, weight, noise })
    }
}

impl Gas {
    /// Restores held smoke that transport has just carried off, so that a frame shows it.
    pub(super) fn hold_smoke(&mut self, held: Vec<HeldSmoke>) {
        for HeldSmoke(density, dye, footprints) in held {
            let colours = colours::by_block(&mut self.state.colours, footprints.len());
            let gained =
                par::sum((&mut self.state.smoke, colours, footprints).into_par_iter().map(
                    |(smoke, colours, footprint)| {
                        let Some(Footprint { covered, noise, .. }) = footprint.as_deref() else {
                            return 0.0;
                        };
                        let before = *smoke;
                        smoke.update(|at, old| {
                            hold(old, density * (1.0 + noise[2][at]), covered[at])
                        });
                        colours
                            .into_iter()
                            .for_each(|own| dye.apply(own, [&before, smoke], covered));
                        Block::from_fn(|voxel| smoke[voxel] - before[voxel]).sum()
                    },
                ));
            self.ledger.mass_in +=
                gained * self.domain.cell_volume() / self.settings.gas.extinction;
        }
    }

    pub(super) fn emit(&mut self, obstacles: &Obstacles, interval: [f64; 2]) -> Vec<HeldSmoke> {
        let (domain, thermal, mut holds) = (&self.domain, self.thermal, Vec::new());
        let State { topology, smoke, heat, mass, fire, velocity, content, colours, .. } =
            &mut self.state;
        for emitter in &mut self.emitters {
            let Some(running) = emitter.running(interval) else { continue };
            let mut sweep = emitter.shape.sweep(running);
            let footprints =
                emitter.footprints(&mut sweep, domain, topology, (obstacles, &self.colliders));
            let is_first = emitter.fed.is_none();
            emitter.fed = emitter.fed.max(Some(footprints.iter().any(Option::is_some)));
            let (source, [from, to]) = (&emitter.settings, sweep.interval);

            if let Some(upres) = &mut self.upres {
                let covered =
                    footprints.par_iter().map(|each| each.as_ref().map(|each| &each.covered));
                upres.note_source(covered, source.unevenness.at(to) as f32);
            }

            // Dividing by the weights' own sum emits the stated rate exactly, at any voxel size.
            let weights: f64 =
                footprints.iter().flatten().map(|footprint| footprint.weight.sum()).sum();
            let per_volume =
                if weights > 0.0 { 1.0 / (weights * domain.cell_volume()) } else { 0.0 };
            let added_smoke = (source.emit.smoke.integral(from, to)
                * self.settings.gas.extinction
                * per_volume) as f32;
            let added_heat =
                (source.emit.heat.integral(from, to) / thermal.enthalpy * per_volume) as f32;
            let added_fuel = (source.emit.fuel.integral(from, to) * per_volume) as f32;
            let held_smoke = source
                .hold
                .density
                .as_ref()
                .map(|density| (density.at(to) as f32).min(1.0 / thermal.smoke_volume));
            let held_overheat = source
                .hold
                .temperature
                .as_ref()
                .map(|kelvin| thermal.overheat_at(kelvin.at(to) as f32));
            let held_velocity = source.held_velocity([from, to]).map(DVec3::as_vec3);

            if let Some(held) =
                held_overheat.filter(|&held| is_first && thermal.expands && held > 0.0)
            {
                let depletion = fire.as_mut().map(|fire| &mut fire.depletion);
                make_room(&footprints, held, heat, mass, depletion);
            }

            let (dye, colours) =
                (Dye::of(source, from.midpoint(to)), colours::by_block(colours, topology.len()));
            let fields = (&footprints, &mut *smoke, &mut *heat, &*mass, &mut *content, colours)
                .into_par_iter();
            let [gained_smoke, gained_heat] =
                par::sums(fields.map(|(footprint, smoke, heat, mass, content, colours)| {
                    let Some(Footprint { covered, weight, noise }) = footprint.as_deref() else {
                        return [0.0; 2];
                    };
                    *content = true;
                    let before = [smoke.sum(), heat.sum()];
                    let undyed = colours.map(|colours| (colours, *smoke));
                    let uneven = |voxel: usize| 1.0 + noise[2][voxel];
                    if let Some(held) = held_smoke {
                        smoke.update(|voxel, old| hold(old, held * uneven(voxel), covered[voxel]));
                    }
                    if let Some(held) = held_overheat {
                        heat.update(|voxel, old| {
                            // A cold patch stays above half the held kelvin.
                            let patchy = (held * uneven(voxel)).max((held - 1.0) / 2.0);
                            let overheat =
                                hold(thermal.overheat_of(old, mass[voxel]), patchy, covered[voxel]);
                            thermal.heat_of(overheat, mass[voxel])
                        });
                    }
                    smoke.update(|voxel, old| old + added_smoke * weight[voxel]);
                    heat.update(|voxel, old| old + added_heat * weight[voxel]);
                    if let Some((colours, before)) = undyed {
                        let holds = held_smoke.map_or(&Block::ZERO, |_| covered);
                        dye.apply(colours, [&before, smoke], holds);
                    }
                    [smoke.sum() - before[0], heat.sum() - before[1]]
                }));
            self.ledger.mass_in += (gained_smoke / self.settings.gas.extinction
                + f64::from(added_fuel) * weights)
                * domain.cell_volume();
            self.ledger.add_heat(gained_heat * thermal.enthalpy * domain.cell_volume());

            if thermal.smoke_volume > 0.0 {
                (&footprints, &mut *mass).into_par_iter().for_each(|(footprint, mass)| {
                    let Some(Footprint { weight, .. }) = footprint.as_deref() else { return };
                    mass.update(|voxel, old| {
                        old + added_smoke * weight[voxel] * thermal.smoke_volume
                    });
                });
            }
            if let Some(fire) = fire {
                let is_hot = added_heat > 0.0 || held_overheat.is_some();
                (&footprints, &mut fire.fuel, &mut fire.flame_gas, &mut *mass)
                    .into_par_iter()
                    .for_each(|(footprint, fuel, flame_gas, mass)| {
                        let Some(Footprint { weight, .. }) = footprint.as_deref() else { return };
                        fuel.update(|voxel, old| old + added_fuel * weight[voxel]);
                        mass.update(|voxel, old| {
                            old + added_fuel * weight[voxel] / thermal.air_density as f32
                        });
                        // A source heats all of a cell's gas alike.
                        flame_gas.update(
                            |at, old| if is_hot && weight[at] > 0.0 { mass[at] } else { old },
                        );
                    });
            }

            if let Some(held) = held_velocity {
                let blocks =
                    (&footprints, topology.coords()).into_par_iter().zip(by_block(velocity));
                blocks.for_each(|((footprint, &coord), velocity)| {
                    let Some(Footprint { noise, .. }) = footprint.as_deref() else { return };

                    for axis in 0..3 {
                        let to_face = DVec3::AXES[axis] * (-domain.voxel_size / 2.0);
                        let Some([covered, _]) = sweep.coverage(domain, coord, to_face) else {
                            continue;
                        };
                        velocity[axis].update(|voxel, old| {
                            let held = held[axis] + 0.5 * held.length() * noise[axis][voxel];
                            old + (held - old) * covered[voxel]
                        });
                    }
                });
            }
            holds.extend(
                held_smoke
                    .filter(|_| to == interval[1])
                    .map(|density| HeldSmoke(density, dye, footprints)),
            );
        }
        holds
    }
}

/// Thins the clear air in a source that comes on, as if it had been at `overheat` all along. Heating
/// it within one step would be an explosion.
fn make_room(
    footprints: &[Option<Box<Footprint>>],
    overheat: f32,
    heat: &Field,
    mass: &mut Field,
    mut depletion: Option<&mut Field>,
) {
    for (block, footprint) in footprints.iter().enumerate() {
        let Some(Footprint { covered, noise, .. }) = footprint.as_deref() else { continue };
        let removed = Block::from_fn(|at| {
            let held = overheat * (1.0 + noise[2][at]) * covered[at];
            if heat[block][at] == 0.0 { mass[block][at] * held / (1.0 + held) } else { 0.0 }
        });
        mass[block].update(|at, mass| mass - removed[at]);
        if let Some(depletion) = &mut depletion {
            depletion[block].update(|at, depletion| depletion + removed[at]);
        }
    }
}

/// A partly covered cell is only topped up to its share. Blending would fill it a little more each
/// step, and so widen the source as steps shrink.
fn hold(old: f32, held: f32, covered: f32) -> f32 {
    let share = held * covered;
    if covered >= 1.0 || share.abs() > old.abs() { share } else { old }
}
