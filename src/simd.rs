//! Run-time choice of the instruction set.
//!
//! Rust never fuses or reorders float operations, so a kernel gives the same bits on every
//! instruction set if it uses fixed widths and neither `mul_add` nor `approximate_recip`.

use std::sync::LazyLock;

use fearless_simd::Level;
use fearless_simd::prelude::*;

/// A vector of `f32`, of any width.
pub trait Lanes<S: Simd>: SimdFloat<S, Element = f32> {}

impl<S: Simd, F: SimdFloat<S, Element = f32>> Lanes<S> for F {}

#[inline(always)]
pub fn lerp<S: Simd, F: Lanes<S>>(from: F, to: F, along: F) -> F {
    from + (to - from) * along
}

/// The lanes whose bits are set, of sixteen at most.
#[inline(always)]
pub fn each_lane(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then_some(bits.trailing_zeros() as usize % 16);
        bits &= bits.wrapping_sub(1);
        lane
    })
}

/// The best instruction set here. `FLASHPOT_SIMD=baseline` switches the wider ones off.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| match std::env::var("FLASHPOT_SIMD") {
        Ok(choice) if choice == "baseline" => Level::baseline(),
        _ => Level::new(),
    });
    *LEVEL
}

/// Compiles an expression once per instruction set and runs the best copy.
///
/// Only code inlined into it is widened, so mark what it calls `#[inline(always)]`.
/// `wide!(simd => ...)` also names the token that explicit vector types need.
macro_rules! wide {
    ($simd:ident => $body:expr) => {{
        let level = $crate::simd::level();
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $body);
        // A fourth copy for SSE4.2 would add a third to the build, for processors from before 2013.
        #[cfg(target_arch = "x86_64")]
        let result = if let Some($simd) = level.as_avx512() {
            fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
        } else if let Some($simd) = level.as_avx2() {
            fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
        } else {
            let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
            fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
        };
        result
    }};
    ($body:expr) => {
        $crate::simd::wide!(_simd => $body)
    };
}
pub(crate) use wide;

/// Starts to bring a value from memory, for a kernel that will soon want it.
#[inline(always)]
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "the hint has no safe form"))]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for line in (0..size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, which neither reads nor faults.
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast::<i8>().wrapping_add(line))
        };
    }
    let _ = value;
}

/// 1 − e^−x to within 2 %, in operations that vectorise.
#[inline(always)]
pub fn share_within(x: f32) -> f32 {
    let x = min(x, 1e6);
    let series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x / 24.0)));
    series / (1.0 + series)
}

/// The smaller value, as one instruction: `f32::min` costs three for its NaN rule.
#[inline(always)]
pub fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// The larger value; `b` if either is NaN.
#[inline(always)]
pub fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}
