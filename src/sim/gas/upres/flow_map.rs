//! What the up-res notes of the coarse flow during a step.

use rayon::prelude::*;

use crate::grid::{Block, Field, Window};
use crate::sim::gas::Gas;
use crate::sim::gas::advect::{by_block, centre};
use crate::simd::wide;

impl Gas {
    /// Extends the backward flow map by a substep that has just moved the contents.
    pub(in crate::sim::gas) fn extend_flow_map(&mut self, seconds: f64) {
        let Some(upres) = &mut self.upres else { return };
        let (state, domain) = (&self.state, &self.domain);
        let (topology, scale) = (&*state.topology, (seconds / domain.voxel_size) as f32);
        let mut moves: [Field; 3] = self.scratch.take(topology.len());
        by_block(&mut moves).enumerate().for_each(|(block, moves)| {
            for (axis, moves) in moves.into_iter().enumerate() {
                centre(topology, &state.velocity, block, axis, state.wind, moves);
                wide!(moves.update(|_, speed| -scale * speed));
            }
        });
        let (earlier, drift) = (upres.flow_map.take(), -scale * state.wind);
        let mut map = self.scratch.take(topology.len());
        by_block(&mut map).enumerate().for_each_init(Window::new, |window, (block, mut map)| {
            let limits = domain.sampling_limits(topology.coords()[block], usize::MAX);
            let mut halfway = moves.each_ref().map(|moves| moves[block]);
            wide!(halfway.iter_mut().for_each(|moves| moves.update(|_, whole| 0.5 * whole)));
            window.aim(block, halfway.each_ref(), limits);
            for (axis, map) in map.iter_mut().enumerate() {
                window.load(topology, &moves[axis], drift[axis]);
                window.sample(map);
            }
            let Some(earlier) = &earlier else { return };
            window.aim(block, map.each_ref().map(|map| &**map), limits);
            let mut before = Block::ZERO;
            for (axis, map) in map.into_iter().enumerate() {
                window.load(topology, &earlier[axis], drift[axis]);
                window.sample(&mut before);
                wide!(map.update(|at, own| own + before[at]));
            }
        });
        upres.flow_map = Some(map);
        self.scratch.give(moves.into_iter().chain(earlier.into_iter().flatten()));
    }
}
