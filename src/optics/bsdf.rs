//! How one point of a surface scatters light: a diffuse part, a glossy part, or both.

use glam::Vec3A;

use super::gloss::{Bounce, Gloss, Substance, coat_reflectance};
use super::scatter::Scatter;
use super::spectrum::Rgb;

#[derive(Clone, Copy, Debug)]
pub struct Bsdf {
    /// Of the diffuse part.
    pub albedo: Rgb,
    /// The share of the diffuse part's light that leaves by the far side.
    pub translucency: f32,
    /// The glossy part as it is met from outside, and its GGX alpha.
    pub gloss: Option<(Substance, f32)>,
}

/// One part of the scattering, as one ray meets it.
#[derive(Clone, Copy)]
pub enum Lobe {
    Diffuse(Scatter),
    Gloss(Gloss),
}

impl Bsdf {
    /// Where a ray that travels along `incoming` goes on, for four numbers in [0, 1), or `None` if
    /// it is absorbed. `outward` is the unit normal; only glass cares which way it points.
    #[inline]
    pub fn sample(&self, outward: Vec3A, incoming: Vec3A, random: [f32; 4]) -> Option<Bounce> {
        let [u, turn, part, choice] = random;
        let (lobe, share) = self.lobe(outward, incoming, part);
        let bounce = lobe.sample([u, turn], choice)?;
        let weight = bounce.weight * share;
        (weight != Rgb::ZERO).then_some(Bounce { weight, ..bounce })
    }

    /// Picks one part by a number in [0, 1). The colour multiplies its light, and makes up for the
    /// times that the other part is picked.
    #[inline]
    pub fn lobe(&self, outward: Vec3A, incoming: Vec3A, pick: f32) -> (Lobe, Rgb) {
        let (scatter, albedo) = self.diffuse(outward, incoming);
        let Some(gloss) = self.gloss(outward, incoming) else {
            return (Lobe::Diffuse(scatter), albedo);
        };
        // Quarters, so that any aligned four stratified picks split exactly.
        let chance = match albedo.max_element() {
            0.0 => 1.0,
            ..0.25 => 0.5,
            _ => 0.25,
        };
        if pick < chance {
            (Lobe::Gloss(gloss), Rgb::splat(1.0 / chance))
        } else {
            (Lobe::Diffuse(scatter), albedo / (1.0 - chance))
        }
    }

    /// Whether any part of it is too broad to form an image.
    #[inline]
    pub fn has_broad_lobe(&self) -> bool {
        self.albedo != Rgb::ZERO || self.gloss.is_some_and(|gloss| !super::is_sharp(gloss.1))
    }

    /// The diffuse part and its albedo. Under a coat it gets the light that the coat lets in.
    #[inline]
    pub fn diffuse(&self, outward: Vec3A, incoming: Vec3A) -> (Scatter, Rgb) {
        let cosine = outward.dot(incoming);
        let normal = outward * -cosine.signum();
        let admitted = match self.gloss {
            Some((Substance::Coat(index), alpha)) => {
                1.0 - coat_reflectance(cosine.abs(), index, alpha)
            }
            _ => 1.0,
        };
        let scatter = match self.translucency {
            0.0 => Scatter::Diffuse { normal },
            translucency => Scatter::Cloth { normal, translucency },
        };
        (scatter, self.albedo * admitted)
    }

    #[inline]
    pub fn gloss(&self, outward: Vec3A, incoming: Vec3A) -> Option<Gloss> {
        let (substance, alpha) = self.gloss?;
        let side = -outward.dot(incoming).signum();
        let substance = match substance {
            Substance::Glass(index) if side < 0.0 => Substance::Glass(1.0 / index),
            other => other,
        };
        Some(Gloss { substance, alpha, normal: outward * side, back: -incoming })
    }
}

impl Lobe {
    #[inline]
    pub fn sample(&self, point: [f32; 2], choice: f32) -> Option<Bounce> {
        match self {
            Self::Diffuse(scatter) => {
                let direction = scatter.sample(point);
                Some(Bounce { direction, weight: Rgb::ONE, pdf: scatter.pdf(direction) })
            }
            Self::Gloss(gloss) => gloss.sample(point, choice),
        }
    }

    /// The flux per steradian that goes in `direction`, and the pdf of [`Self::sample`] there.
    /// Both are 0 at a smooth boundary.
    #[inline]
    pub fn eval(&self, direction: Vec3A) -> (Rgb, f32) {
        match self {
            Self::Diffuse(scatter) => {
                let pdf = scatter.pdf(direction);
                (Rgb::splat(pdf), pdf)
            }
            Self::Gloss(gloss) => gloss.eval(direction),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;
    use crate::optics::chi_square::assert_follows;

    const NORMAL: Vec3A = Vec3A::new(0.64, -0.48, 0.6);

    /// A ray that meets the surface at this cosine, from inside if it is negative.
    fn arriving(cosine: f32) -> Vec3A {
        NORMAL.any_orthonormal_vector() * (1.0 - cosine * cosine).sqrt() - NORMAL * cosine
    }

    fn glossy(substance: Substance, alpha: f32) -> Bsdf {
        let albedo = Rgb::splat(f32::from(matches!(substance, Substance::Coat(_))));
        Bsdf { albedo, translucency: 0.0, gloss: Some((substance, alpha)) }
    }

    const SUBSTANCES: [Substance; 3] =
        [Substance::Metal(Rgb::ONE), Substance::Glass(1.5), Substance::Coat(1.5)];
    const CLOTH: Bsdf = Bsdf { albedo: Rgb::ONE, translucency: 0.3, gloss: None };

    #[test]
    fn every_lobe_follows_its_pdf() {
        let cases = [(0.9, 0.3), (0.3, 0.6), (-0.85, 0.3), (-0.4, 0.4)];
        let rough = cases.into_iter().flat_map(|(cosine, alpha)| {
            SUBSTANCES[..2].iter().map(move |&substance| (glossy(substance, alpha), cosine))
        });
        for (bsdf, cosine) in rough.chain([(CLOTH, 0.5), (glossy(SUBSTANCES[2], 0.2), 0.7)]) {
            let (lobe, _) = bsdf.lobe(NORMAL, arriving(cosine), 0.0);
            assert_follows(
                |[u, turn, choice]| Some(lobe.sample([u, turn], choice)?.direction),
                |direction| lobe.eval(direction).1,
            );
        }
    }

    #[test]
    fn a_sample_weighs_what_its_direction_evaluates_to() {
        let mut random = Random::keyed(&[2]);
        for trial in 0..3000 {
            let bsdf = glossy(SUBSTANCES[trial % 3], 0.05 + random.unit());
            let (lobe, _) = bsdf.lobe(NORMAL, arriving(random.unit() * 2.0 - 1.0), 0.0);
            if let Some(bounce) = lobe.sample([random.unit(), random.unit()], random.unit()) {
                let (value, pdf) = lobe.eval(bounce.direction);
                assert!((pdf / bounce.pdf - 1.0).abs() < 0.02);
                assert!((value / pdf - bounce.weight).abs().max_element() < 1e-3);
            }
        }
    }

    #[test]
    fn rough_glass_is_reciprocal_but_for_the_square_of_its_index() {
        let (bsdf, incoming) = (glossy(Substance::Glass(1.5), 0.3), arriving(0.8));
        let onward = (arriving(0.95) + Vec3A::X * 0.1).normalize();
        let [there, back] = [(incoming, onward), (-onward, -incoming)].map(|(from, to)| {
            bsdf.gloss(NORMAL, from).unwrap().eval(to).0.x / to.dot(NORMAL).abs()
        });
        assert!(there > 0.1 && (there / back - 2.25).abs() < 1e-3, "{there} and {back}");
    }

    #[test]
    fn no_material_gains_energy_and_smooth_ones_lose_none() {
        let alphas = [0.0, 0.002, 0.05, 0.3, 1.0].into_iter();
        let all = alphas.flat_map(|alpha| SUBSTANCES.map(|substance| glossy(substance, alpha)));
        for bsdf in all.chain([CLOTH]) {
            for cosine in [1.0, 0.7, 0.2, 0.01, -0.9, -0.3] {
                let weights = (0..1024).filter_map(|index| {
                    let random = sobol_burley::sample_4d(index, 0, 1);
                    bsdf.sample(NORMAL, arriving(cosine), random).map(|bounce| bounce.weight.x)
                });
                let kept = weights.sum::<f32>() / 1024.0;
                let least =
                    if bsdf.gloss.is_some_and(|gloss| gloss.1 > 0.0) { 0.25 } else { 0.999 };
                assert!((least..1.001).contains(&kept), "{kept} of {bsdf:?} at {cosine}");
            }
        }
    }
}
