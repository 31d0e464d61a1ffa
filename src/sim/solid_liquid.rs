//! Partitioned coupling of solids and liquids: they advance alternately in short intervals.

use super::checkpoint::checkpoint;
use super::liquid::Pool;
use super::solid::{Solids, SweptSurface};
use crate::error::Result;

#[derive(Default)]
pub struct SolidLiquidSystem {
    pub solids: Solids,
    pub pools: Vec<Pool>,
}

checkpoint!(SolidLiquidSystem: solids; fixed pools);

impl SolidLiquidSystem {
    /// Moves the solids under the impulses that they have received, and the liquids against them.
    /// Returns how the solids moved. Without solids nothing moves: liquids then keep their own time.
    pub fn advance(&mut self, [from, to]: [f64; 2]) -> Result<Vec<SweptSurface>> {
        let Self { solids, pools } = self;
        if solids.is_empty() {
            return Ok(Vec::new());
        }
        let start = solids.still();
        let longest = pools.iter().map(|pool| pool.max_coupling_interval(solids));
        let turns = ((to - from) / longest.fold(f64::INFINITY, f64::min)).ceil().max(1.0);
        let time = |turn: f64| if turn < turns { from + (to - from) * turn / turns } else { to };
        for turn in 0..turns as u64 {
            let interval = [time(turn as f64), time(turn as f64 + 1.0)];
            let seconds = interval[1] - interval[0];
            for pool in pools.iter_mut() {
                // A liquid's forces act at the start of its step, and a solid's all through it.
                // Showing the solids half a step ahead makes that a leapfrog, which gains no energy.
                let lead = seconds / pool.steps(seconds) / 2.0;
                let sweeps = solids.coasting([lead, lead + seconds]);
                solids.receive(pool.advance(interval, &sweeps)?, 0.0);
            }
            solids.advance(interval)?;
        }
        Ok(solids.swept_from(&start, to - from))
    }
}
