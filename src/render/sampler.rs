//! The numbers that steer one path.

use crate::math::random::Random;

/// Scatterings that get Sobol points. Later ones gain nothing from even coverage.
const STRATIFIED_DEPTH: u32 = 3;
/// The length of one `sobol_burley` sequence.
const SEQUENCE: u32 = 1 << 16;

/// Owen-scrambled Sobol points (Burley 2020), shuffled afresh for each four dimensions.
#[derive(Clone)]
pub struct Sampler {
    index: u32,
    scramble: u32,
    random: Random,
}

impl Sampler {
    /// Sample `index` of the pixel or cell that `key` stands for.
    #[inline]
    pub fn new(key: u64, index: u32) -> Self {
        Self {
            index: index % SEQUENCE,
            scramble: (key as u32) ^ (index / SEQUENCE).wrapping_mul(0x9E37_79B9),
            random: Random::keyed(&[key.wrapping_add(index.into())]),
        }
    }

    /// Two numbers for the place on the film, one for the first flight and one for the channel.
    #[inline]
    pub fn camera(&self) -> [f32; 4] {
        self.sobol(0)
    }

    /// Two numbers for the new direction, one for the flight along it and one for survival.
    #[inline]
    pub fn scattering(&mut self, depth: u32) -> [f32; 4] {
        if depth < STRATIFIED_DEPTH {
            self.sobol(2 + depth)
        } else {
            [(); 4].map(|()| self.random.unit())
        }
    }

    /// A point on a light.
    #[inline]
    pub fn light(&mut self, depth: u32) -> [f32; 2] {
        if depth == 0 {
            let [u, v, ..] = self.sobol(1);
            [u, v]
        } else {
            [(); 2].map(|()| self.random.unit())
        }
    }

    /// The seed of the null collisions along one ray.
    #[inline]
    pub fn key(&mut self) -> u64 {
        self.random.bits()
    }

    #[inline]
    fn sobol(&self, set: u32) -> [f32; 4] {
        sobol_burley::sample_4d(self.index, 0, self.scramble.wrapping_add(set))
    }
}
