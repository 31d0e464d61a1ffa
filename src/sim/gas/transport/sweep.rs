//! One block's part of a sweep along one axis.
//!
//! A face takes whole cells from upwind until less than one is wanted, and the rest from a
//! parabola through the next: QUICKEST with the universal limiter (Leonard 1991).

use fearless_simd::{f32x16, prelude::*};

use super::MOST_FIELDS;
use super::layout::{Layer, layers, turn};
use crate::grid::{Block, VOXELS};
use crate::simd::wide;

/// The most whole cells that a face takes. With the parabola's that fills the block upwind.
const MOST_CELLS: usize = 6;
/// Keeps divisions finite in cells that are not free gas, in cell volumes.
const LEAST_VOLUME: f32 = 1e-3;

/// What a cell is, as a number in a block. The flow is free of divergence only in free gas, so
/// each of the others has its volume reset.
pub mod role {
    pub const FREE: f32 = 0.0;
    /// Gas on the open boundary, which keeps its concentration.
    pub const RIM: f32 = 1.0;
    /// It keeps its amounts, until they are evicted.
    pub const SOLID: f32 = 2.0;
    /// Beyond the bounds, where there is only clear air.
    pub const OUTSIDE: f32 = 3.0;
}

#[derive(Clone, Copy)]
pub struct Sweep {
    /// The outermost axis of all that it reads.
    pub axis: usize,
    /// That of what it writes.
    pub turned_to: usize,
    /// Of the substep's fluxes.
    pub share: f32,
}

/// A block, between the two beside it along the axis.
pub struct Pencil<'a> {
    pub volume: [&'a Block; 3],
    /// The concentrations that are not zero throughout.
    pub fields: [Option<[&'a Block; 3]>; MOST_FIELDS],
    pub low_faces: &'a Block,
    pub last_faces: &'a Layer,
    /// With x outermost.
    pub roles: Option<&'a Block>,
    /// Whether the blocks beside it are missing.
    pub ends: [bool; 2],
}

/// What became of one field in one block.
#[derive(Clone, Copy, Default)]
pub struct Swept {
    pub filled: bool,
    /// The amount that no block received.
    pub lost: f64,
}

/// One set for each thread.
pub struct Buffers {
    /// For each field, the amount through each of the nine layers of faces.
    fluxes: [[Layer; 9]; MOST_FIELDS],
    volume: Block,
    inverse_volume: Block,
    values: Block,
    roles: Block,
}

impl Buffers {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            fluxes: [[[0.0; 64]; 9]; MOST_FIELDS],
            volume: Block::ZERO,
            inverse_volume: Block::ZERO,
            values: Block::ZERO,
            roles: Block::ZERO,
        })
    }
}

impl Sweep {
    /// `targets` gets the new volume and then each field that is left `filled`.
    pub fn run(
        self,
        pencil: &Pencil,
        buffers: &mut Buffers,
        targets: &mut [&mut Block],
    ) -> [Swept; MOST_FIELDS] {
        let Buffers { fluxes, volume, inverse_volume, values, roles } = buffers;
        let (old_volume, turning) = (pencil.volume[1], [self.axis, self.turned_to]);
        wide!(for layer in 0..8 {
            let (low, high) = (pencil.faces(layer), pencil.faces(layer + 1));
            let (old, new) = (&layers(old_volume)[layer], &mut volume[64 * layer..][..64]);
            for cell in 0..64 {
                new[cell] = old[cell] + (self.share * low[cell] - self.share * high[cell]);
            }
        });
        if let Some(upright) = pencil.roles {
            turn(upright, [0, self.axis], roles);
        }
        let mut swept = [Swept::default(); MOST_FIELDS];
        if pencil.fields.iter().any(Option::is_some) {
            wide!(simd => {
                self.face_fluxes(simd, pencil, fluxes);
                inverse_volume.update(|cell, _| {
                    1.0 / if volume[cell].abs() > LEAST_VOLUME { volume[cell] } else { LEAST_VOLUME }
                });
            });
        }
        for (number, field) in pencil.fields.iter().enumerate() {
            let Some([_, old, _]) = field else { continue };
            let (through, swept) = (fluxes[number].as_flattened(), &mut swept[number]);
            let (inflow, outflow) = (&through[..VOXELS], &through[64..][..VOXELS]);
            wide!({
                values.update(|cell, _| {
                    old[cell] * old_volume[cell] + (inflow[cell] - outflow[cell])
                });
                if pencil.roles.is_some() {
                    let amounts = *values;
                    values.update(
                        #[inline(always)]
                        |cell, amount| {
                            let (role, share) = (roles[cell], amount * inverse_volume[cell]);
                            let is_emptied = (role == role::RIM) & (volume[cell].abs() < 0.05);
                            let share = if is_emptied { old[cell] } else { share };
                            let other = if role == role::SOLID { amount } else { 0.0 };
                            if role <= role::RIM { share } else { other }
                        },
                    );
                    let reset = |cell: usize| amounts[cell] - values[cell];
                    swept.lost =
                        Block::from_fn(
                            |cell| if roles[cell] == role::FREE { 0.0 } else { reset(cell) },
                        )
                        .sum();
                    for (is_end, layer, sign) in
                        [(pencil.ends[0], 0, -1.0), (pencil.ends[1], 8, 1.0)]
                    {
                        if is_end {
                            swept.lost +=
                                sign * f64::from(fluxes[number][layer].iter().sum::<f32>());
                        }
                    }
                } else {
                    values.update(|cell, amount| amount * inverse_volume[cell]);
                }
                swept.filled = values.peak() != 0.0;
            });
            if swept.filled {
                turn(values, turning, targets[number + 1]);
            }
        }
        wide!({
            if pencil.roles.is_some() {
                volume.update(|cell, volume| if roles[cell] == role::FREE { volume } else { 1.0 });
            }
            volume.update(|_, volume| crate::simd::max(volume, LEAST_VOLUME));
        });
        turn(volume, turning, targets[0]);
        swept
    }

    #[inline(always)]
    fn face_fluxes<S: Simd>(
        self,
        simd: S,
        pencil: &Pencil,
        fluxes: &mut [[Layer; 9]; MOST_FIELDS],
    ) {
        let zero = f32x16::splat(simd, 0.0);
        for (face, group) in (0..36).map(|at| (at / 4, at % 4)) {
            let wanted =
                f32x16::from_slice(simd, &pencil.faces(face)[16 * group..][..16]) * self.share;
            let forwards = wanted.simd_ge(zero);
            // The cell that is `steps` upwind of the face, where 0 is the one downwind.
            macro_rules! upwind {
                ($line:expr, $steps:expr) => {
                    forwards.select(
                        cells(simd, $line, 8 + face - $steps, group),
                        cells(simd, $line, 7 + face + $steps, group),
                    )
                };
            }

            let (mut rest, mut volume) = (wanted.abs(), upwind!(&pencil.volume, 1));
            let (mut taken, mut whole_cells) = ([zero; MOST_CELLS], 0);
            while whole_cells < MOST_CELLS && rest.simd_gt(volume).any_true() {
                let goes_on = rest.simd_gt(volume);
                taken[whole_cells] = goes_on.select(volume, zero);
                rest -= taken[whole_cells];
                whole_cells += 1;
                volume = goes_on.select(upwind!(&pencil.volume, whole_cells + 1), volume);
            }
            let courant = (rest / volume).min(1.0);
            let (weight, left) = (rest * (-courant + 1.0) * (1.0 / 6.0), (volume - rest).max(zero));
            let (ahead_weight, behind_weight) =
                (weight * (-courant + 2.0), weight * (courant + 1.0));

            for (line, fluxes) in pencil.fields.iter().zip(fluxes.iter_mut()) {
                let Some(line) = line else { continue };
                let (mut ahead, mut donor, mut behind) =
                    (upwind!(line, 0), upwind!(line, 1), upwind!(line, 2));
                let mut whole = zero;
                for (step, &taken) in taken[..whole_cells].iter().enumerate() {
                    let goes_on = taken.simd_gt(zero);
                    whole += taken * donor;
                    ahead = goes_on.select(donor, ahead);
                    donor = goes_on.select(behind, donor);
                    behind = goes_on.select(upwind!(line, step + 3), behind);
                }
                let (rise_ahead, rise_behind) = (ahead - donor, donor - behind);
                let parabola = ahead_weight * rise_ahead + behind_weight * rise_behind;
                let (first, second) = (rest * rise_ahead, left * rise_behind);
                let limited = parabola.min(first).min(second).max(zero)
                    + parabola.max(first).max(second).min(zero);
                let flux = whole + (rest * donor + limited);
                forwards.select(flux, -flux).store_slice(&mut fluxes[face][16 * group..][..16]);
            }
        }
    }
}

impl Pencil<'_> {
    #[inline(always)]
    fn faces(&self, layer: usize) -> &Layer {
        layers(self.low_faces).get(layer).unwrap_or(self.last_faces)
    }
}

/// Sixteen cells of one of the 24 layers in a line of blocks.
#[inline(always)]
fn cells<S: Simd>(simd: S, line: &[&Block; 3], layer: usize, group: usize) -> f32x16<S> {
    let block = line[(layer / 8).min(2)].as_chunks::<16>().0;
    f32x16::load_array_ref(simd, &block[layer % 8 * 4 + group % 4])
}
