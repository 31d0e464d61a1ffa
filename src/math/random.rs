//! Random numbers as hashes of what they are for, so that no result depends on the order of work.

/// SplitMix64 (Steele, Lea and Flood 2014), started from a hash of its keys.
#[derive(Clone)]
pub struct Random(u64);

impl Random {
    pub fn keyed(keys: &[u64]) -> Self {
        Self(keys.iter().fold(0, |state, key| Self(state ^ key).bits()))
    }

    /// The stream of one named thing, which adding or removing other things does not change.
    pub fn named(seed: u64, name: &str) -> Self {
        let keys: Vec<u64> = [seed].into_iter().chain(name.bytes().map(u64::from)).collect();
        Self::keyed(&keys)
    }

    #[inline(always)]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    /// Uniform in [0, 1).
    #[inline(always)]
    pub fn unit(&mut self) -> f32 {
        (self.bits() >> 40) as f32 / (1 << 24) as f32
    }
}
