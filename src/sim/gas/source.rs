//! What sources do to the gas: they hold values and emit rates.

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::advect::{by_block, on_low_faces};
use super::colours::Undyed;
use super::emitter::{Coverage, Region};
use super::file_source::Feed;
use super::footprint::Footprint;
use super::obstacles::Obstacles;
use super::{Gas, State};
use crate::error::Result;
use crate::grid::{Block, Field, Side, Topology, VOXELS};
use crate::par;

/// The extinction that a source holds, each dye's share of it, and each block's part of it.
pub struct HeldSmoke(f32, Vec<f32>, Vec<Option<Box<Footprint>>>);

impl Gas {
    /// Gives a source that has `from` its files.
    pub fn feed(&mut self, source: &str, feed: Feed) {
        if let Some(emitter) = self.emitters.iter_mut().find(|emitter| emitter.name == source)
            && let Region::File(file) = &mut emitter.region
        {
            file.feed = Some(feed);
        }
    }

    /// Reads the files that sources need in a frame.
    pub(super) fn load_sources(&mut self, interval: [f64; 2]) -> Result<()> {
        for emitter in self.emitters.iter_mut().filter(|each| each.running(interval).is_some()) {
            let Region::File(file) = &mut emitter.region else { continue };
            let most_blocks = self.affordable_voxels / VOXELS as f64;
            file.load(interval, (&self.domain, self.thermal), most_blocks)
                .map_err(|error| error.at(format_args!("source.{}", emitter.name)))?;
        }
        Ok(())
    }

    /// Restores held smoke that transport has just carried off, so that a frame shows it.
    pub(super) fn hold_smoke(&mut self, held: Vec<HeldSmoke>) {
        let State { smoke, dyes, .. } = &mut self.state;
        for HeldSmoke(density, shares, footprints) in held {
            let undyed = Undyed::new(dyes, smoke, &footprints);
            let gained =
                par::sum(smoke.par_iter_mut().zip(&footprints).map(|(smoke, footprint)| {
                    let Some(footprint) = footprint else { return 0.0 };
                    let (before, held) = (*smoke, footprint.held_density(density));
                    smoke.update(|at, old| hold(old, held[at], footprint.covered[at]));
                    Block::from_fn(|voxel| smoke[voxel] - before[voxel]).sum()
                }));
            undyed.dye(dyes, smoke, &footprints, (&shares, true));
            self.ledger.mass_in +=
                gained * self.domain.cell_volume() / self.settings.gas.extinction;
        }
    }

    pub(super) fn emit(&mut self, obstacles: &Obstacles, interval: [f64; 2]) -> Vec<HeldSmoke> {
        let (domain, thermal, mut holds) = (&self.domain, self.thermal, Vec::new());
        let State { topology, smoke, heat, mass, fire, velocity, content, dyes, .. } =
            &mut self.state;
        for emitter in &mut self.emitters {
            let Some(running @ [from, to]) = emitter.running(interval) else { continue };
            let Coverage { footprints, copies, sweep } =
                emitter.coverage(running, domain, topology, (obstacles, &self.colliders));
            let is_first = emitter.fed.is_none();
            emitter.fed = emitter.fed.max(Some(footprints.iter().any(Option::is_some)));
            let source = &emitter.settings;

            if let Some(upres) = &mut self.upres {
                let covered =
                    footprints.par_iter().map(|each| each.as_ref().map(|each| &each.covered));
                upres.note_source(covered, source.unevenness.at(to) as f32);
            }

            // Dividing by the weights' own sum emits the stated rate exactly, at any voxel size.
            let weights: f64 =
                footprints.iter().flatten().map(|footprint| footprint.weight.sum()).sum();
            let per_volume =
                if weights > 0.0 { copies / (weights * domain.cell_volume()) } else { 0.0 };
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

            if is_first && thermal.expands {
                let depletion = fire.as_mut().map(|fire| &mut fire.depletion);
                make_room(&footprints, held_overheat, heat, mass, depletion);
            }

            let undyed = Undyed::new(dyes, smoke, &footprints);
            let fields =
                (&footprints, &mut *smoke, &mut *heat, &*mass, &mut *content).into_par_iter();
            let [gained_smoke, gained_heat] =
                par::sums(fields.map(|(footprint, smoke, heat, mass, content)| {
                    let Some(footprint) = footprint else { return [0.0; 2] };
                    let Footprint { covered, weight, noise, .. } = &**footprint;
                    *content = true;
                    let before = [smoke.sum(), heat.sum()];

                    let uneven = |voxel: usize| 1.0 + noise[2][voxel];
                    if let Some(held) = held_smoke.map(|held| footprint.held_density(held)) {
                        smoke.update(|voxel, old| hold(old, held[voxel], covered[voxel]));
                    }
                    if let Some(held) = footprint.held_overheat(held_overheat) {
                        heat.update(|voxel, old| {
                            // A cold patch stays above half the held kelvin.
                            let patchy =
                                (held[voxel] * uneven(voxel)).max((held[voxel] - 1.0) / 2.0);
                            let overheat =
                                hold(thermal.overheat_of(old, mass[voxel]), patchy, covered[voxel]);
                            thermal.heat_of(overheat, mass[voxel])
                        });
                    }
                    smoke.update(|voxel, old| old + added_smoke * weight[voxel]);
                    heat.update(|voxel, old| old + added_heat * weight[voxel]);
                    [smoke.sum() - before[0], heat.sum() - before[1]]
                }));
            let shares = self.palette.shares(source, from.midpoint(to));
            undyed.dye(dyes, smoke, &footprints, (&shares, held_smoke.is_some()));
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
                (&footprints, &mut fire.fuel, &mut fire.flame_gas, &mut *mass)
                    .into_par_iter()
                    .for_each(|(footprint, fuel, flame_gas, mass)| {
                        let Some(footprint) = footprint else { return };
                        let is_hot =
                            added_heat > 0.0 || footprint.held_overheat(held_overheat).is_some();
                        let weight = &footprint.weight;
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

            if sweep.is_none() {
                blow(
                    &footprints,
                    (held_velocity, source.inherit_velocity as f32),
                    topology,
                    velocity,
                );
            }
            if let (Some(held), Some(sweep)) = (held_velocity, sweep) {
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
                    .map(|density| HeldSmoke(density, shares, footprints)),
            );
        }
        holds
    }
}

/// Holds the velocity in a file source at its `own` plus a share of the file's.
fn blow(
    footprints: &[Option<Box<Footprint>>],
    (own, inherited): (Option<Vec3>, f32),
    topology: &Topology,
    velocity: &mut [Field; 3],
) {
    // How much of each cell is held, and that times the velocity along an axis.
    let held = |block: Option<usize>, axis: usize| {
        let Footprint { covered, noise, from_file, .. } = footprints[block?].as_deref()?;
        let given = from_file.as_ref()?.velocity.as_ref().filter(|_| inherited > 0.0);
        let given = given.or(own.map(|_| &[Block::ZERO; 3]))?;
        let weighted = Block::from_fn(|at| {
            let held =
                own.unwrap_or_default() + inherited * Vec3::from(given.each_ref().map(|it| it[at]));
            covered[at] * (held[axis] + 0.5 * held.length() * noise[axis][at])
        });
        Some([*covered, weighted])
    };
    by_block(velocity).enumerate().for_each(|(block, velocity)| {
        for (axis, velocity) in velocity.into_iter().enumerate() {
            let pair =
                [Some(block), topology.beside(block, Side::low(axis))].map(|at| held(at, axis));
            if pair.iter().any(Option::is_some) {
                let pair = pair.map(Option::unwrap_or_default);
                let [covered, weighted] =
                    [0, 1].map(|part| on_low_faces([&pair[0][part], &pair[1][part]], axis));
                velocity.update(|at, old| old + weighted[at] - covered[at] * old);
            }
        }
    });
}

/// Thins the clear air in a source that comes on, as if it had been at `overheat` all along. Heating
/// it within one step would be an explosion.
fn make_room(
    footprints: &[Option<Box<Footprint>>],
    overheat: Option<f32>,
    heat: &Field,
    mass: &mut Field,
    mut depletion: Option<&mut Field>,
) {
    for (block, footprint) in footprints.iter().enumerate() {
        let Some(footprint) = footprint else { continue };
        let Some(overheat) = footprint.held_overheat(overheat) else { continue };
        let Footprint { covered, noise, .. } = &**footprint;
        let removed = Block::from_fn(|at| {
            let held = overheat[at].max(0.0) * (1.0 + noise[2][at]) * covered[at];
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
