//! How many rays, paths and photons an image gets, from its `samples` and its size.

use glam::UVec2;

/// Camera rays a pixel. They are cheap beside the paths, and fewer leave edges jagged.
const FEWEST_RAYS: u32 = 4;
/// Rays from a surface to the sun's disc for each sample, under a narrow sun and a wide one.
const SHADOW_RAYS: [u32; 2] = [4, 16];
/// The shadow rays to the VPLs from where a camera ray ends, or twice as many with several `samples`.
const VPL_RAYS: u32 = 12;
/// The photons that make the VPLs, and as many probes, for each of the `samples`.
const PHOTONS: u32 = 1 << 16;
/// In a VPL's radii, in a small image and from [`FULL_SIDE`] on: see [`Budget::handover`].
const HANDOVERS: [f32; 2] = [3.0, 6.0];
/// An image with more pixels than this has time for more photons, in proportion.
const DRAFT_PIXELS: u32 = 1 << 19;
/// A cell whose surfaces are blurred by motion or the lens takes this many rays for each pixel
/// across the blur, up to the most.
const BLUR_RAYS: [f32; 2] = [1.5, 64.0];
/// In pixels. The pixel filter closes gaps between rays up to this.
const WIDEST_GAP: f32 = 1.3;
/// Pixels along the longer side. A larger image shows no more of the indirect light and the soft
/// shadows, so it spreads the same rays over its pixels.
const FULL_SIDE: u32 = 960;
const COARSEST_SHADING_RATE: u32 = 4;

#[derive(Clone, Copy)]
pub struct Budget {
    pub samples: u32,
    pixels: u32,
    /// Pixels along the longer side.
    side: u32,
    /// How many pixels share the smooth light of one: see [`FULL_SIDE`]. It is a power of two.
    shading_rate: u32,
}

impl Budget {
    pub fn new(samples: u32, size: UVec2) -> Self {
        let side = size.max_element().min(4 * FULL_SIDE);
        let shading_rate =
            1 << (side * side / FULL_SIDE.pow(2)).clamp(1, COARSEST_SHADING_RATE).ilog2();
        Self { samples, pixels: size.element_product(), side, shading_rate }
    }

    pub fn is_shading_coarse(self) -> bool {
        self.shading_rate > 1
    }

    /// From the camera, for each pixel.
    pub fn rays(self) -> u32 {
        self.samples.max(FEWEST_RAYS)
    }

    /// The same where surfaces are blurred across so many pixels, and whether they are enough to
    /// leave no gaps.
    pub fn blurred_rays(self, blur: f32) -> (u32, bool) {
        let [each, most] = BLUR_RAYS;
        ((each * blur).min(most) as u32, blur <= WIDEST_GAP * most)
    }

    /// The fewest of a pixel's rays that are marched through smoke.
    pub fn marched_rays(self) -> u32 {
        (self.rays() / self.shading_rate).max(2)
    }

    /// The `samples` that each cell of the cache gathers for.
    pub fn effort(self) -> u32 {
        self.samples.div_ceil(self.shading_rate)
    }

    pub fn sun_rays(self, wide_sun: bool) -> u32 {
        SHADOW_RAYS[usize::from(wide_sun)] / self.shading_rate.min(2)
    }

    pub fn vpl_rays(self) -> u32 {
        VPL_RAYS * self.samples.min(2).div_ceil(self.shading_rate)
    }

    /// For a rough figure of a whole cell's firelight.
    pub fn rough_vpl_rays(self) -> u32 {
        VPL_RAYS / self.shading_rate
    }

    /// How many of a pixel's `rays` in a row share their firelight.
    pub fn rays_per_firelight(self, rays: u32) -> u32 {
        rays / self.rays() * self.shading_rate.min(2)
    }

    /// In radii: nearer than the first a VPL gives no light, and beyond the second all of it. VPLs
    /// blur the shadow of the fire's own soot, but a small image has too few paths to take over early.
    pub fn handover(self) -> [f32; 2] {
        let [least, most] = HANDOVERS;
        let far = (most * self.side as f32 / FULL_SIDE as f32).clamp(least, most);
        [far / 2.0, far]
    }

    pub fn vpl_photons(self) -> u32 {
        let drafts = self.pixels.div_ceil(self.shading_rate * DRAFT_PIXELS);
        PHOTONS * self.samples.saturating_mul(drafts).min(1024)
    }
}
