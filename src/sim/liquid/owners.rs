//! Which liquid of a pool each particle belongs to. Ids count up in the order of birth, so each
//! liquid has runs of them.

use std::ops::Range;

use crate::sim::checkpoint::checkpoint;

#[derive(Clone, Default)]
pub struct Owners {
    /// The id after each run's last, and its liquid.
    runs: Vec<(u32, usize)>,
}

checkpoint!(Owners: runs);

impl Owners {
    /// Gives a liquid the next ids.
    pub fn add(&mut self, member: usize, count: u32) -> Range<u32> {
        let first = self.runs.last().map_or(0, |run| run.0);
        self.runs.pop_if(|run| run.1 == member);
        self.runs.push((first + count, member));
        first..first + count
    }

    #[inline]
    fn run(&self, id: u32) -> usize {
        self.runs.partition_point(|run| run.0 <= id)
    }

    #[inline]
    pub fn of(&self, id: u32) -> usize {
        self.runs[self.run(id)].1
    }

    /// A liquid's number of particles, and a function from an id to its place among them.
    pub fn ranks(&self, member: usize) -> (usize, impl Fn(u32) -> Option<usize>) {
        let (mut first, mut count) = (0, 0);
        // Of each run, the particles of other liquids before it.
        let skip = |&(end, owner): &(u32, usize)| {
            let skipped = (owner == member).then_some(first - count);
            count += if owner == member { end - first } else { 0 };
            first = end;
            skipped
        };
        let skipped: Vec<Option<u32>> = self.runs.iter().map(skip).collect();
        (count as usize, move |id| Some((id - skipped[self.run(id)]?) as usize))
    }
}
