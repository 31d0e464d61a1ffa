//! Groups of blocks that exchange smoke with each other and with no others.

/// Disjoint sets (Tarjan 1975). Each is named by its lowest block, whatever the order of joining.
pub struct Islands(Vec<usize>);

impl Islands {
    pub fn separate(blocks: usize) -> Self {
        Self((0..blocks).collect())
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }

    fn root(&mut self, mut block: usize) -> usize {
        while self.0[block] != block {
            self.0[block] = self.0[self.0[block]];
            block = self.0[block];
        }
        block
    }

    /// For each block, the sums of the terms over its island.
    pub fn totals<const N: usize>(mut self, terms: &[[f64; N]]) -> Vec<[f64; N]> {
        let mut totals = vec![[0.0; N]; terms.len()];
        for (block, terms) in terms.iter().enumerate() {
            let total = &mut totals[self.root(block)];
            *total = std::array::from_fn(|part| total[part] + terms[part]);
        }
        (0..terms.len()).map(|block| totals[self.root(block)]).collect()
    }
}
