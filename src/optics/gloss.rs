//! Reflection and refraction at a smooth or rough boundary.
//!
//! Roughness is the GGX distribution of facets (Walter et al. 2007), sampled by its visible normals
//! (Dupuy and Benyoub 2023). Light that would meet a second facet is lost.

use std::f32::consts::PI;

use glam::Vec3A;

use super::scatter::on_circle;
use super::spectrum::Rgb;

/// A GGX alpha below this is a smooth surface, as far as single precision can tell.
const SMOOTHEST: f32 = 1e-3;
/// A GGX alpha below this throws caustics.
const SHARP: f32 = 0.13;

/// What lies behind a boundary.
#[derive(Clone, Copy, Debug)]
pub enum Substance {
    /// Its reflectance head on, which rises to white at grazing angles (Schlick 1994).
    Metal(Rgb),
    /// Its index of refraction over that on the ray's side.
    Glass(f32),
    /// Reflects as glass does, and passes the rest to what it covers.
    Coat(f32),
}

/// A boundary as one ray meets it.
#[derive(Clone, Copy)]
pub struct Gloss {
    pub substance: Substance,
    /// GGX's α.
    pub alpha: f32,
    /// On the ray's side.
    pub normal: Vec3A,
    /// Back along the ray.
    pub back: Vec3A,
}

/// Where a ray goes on.
#[derive(Clone, Copy)]
pub struct Bounce {
    pub direction: Vec3A,
    /// The share of the flux that goes on, over the chance of the choices made.
    pub weight: Rgb,
    /// Per steradian. Infinite at a smooth boundary.
    pub pdf: f32,
}

/// The share of unpolarised light that a boundary between two dielectrics reflects.
#[inline]
pub fn fresnel(cosine: f32, index: f32) -> f32 {
    let beyond = index * index - 1.0 + cosine * cosine;
    if beyond <= 0.0 {
        return 1.0;
    }
    let (beyond, scaled) = (beyond.sqrt(), index * index * cosine);
    let across = (cosine - beyond) / (cosine + beyond);
    let along = (scaled - beyond) / (scaled + beyond);
    (across * across + along * along) / 2.0
}

/// Roughly the same for a rough coat, whose visible facets lean toward a grazing ray.
#[inline]
pub fn coat_reflectance(cosine: f32, index: f32, alpha: f32) -> f32 {
    fresnel(cosine + (1.0 - cosine) * alpha, index)
}

/// Whether this GGX alpha throws caustics.
#[inline]
pub fn is_sharp(alpha: f32) -> bool {
    alpha < SHARP
}

impl Gloss {
    #[inline]
    pub fn is_smooth(&self) -> bool {
        self.alpha < SMOOTHEST
    }

    /// `choice` decides between reflection and refraction.
    #[inline]
    pub fn sample(&self, point: [f32; 2], choice: f32) -> Option<Bounce> {
        let facet = if self.is_smooth() { self.normal } else { self.visible_facet(point) };
        let cosine = self.back.dot(facet).max(0.0);
        let (direction, refracted) = match self.substance {
            Substance::Glass(index) if choice >= fresnel(cosine, index) => {
                let beyond = (index * index - 1.0 + cosine * cosine).max(0.0).sqrt();
                ((facet * (cosine - beyond) - self.back) / index, true)
            }
            _ => (facet * (2.0 * cosine) - self.back, false),
        };
        let direction = direction * (1.5 - 0.5 * direction.length_squared());
        let rise = direction.dot(self.normal);
        if rise == 0.0 || (rise < 0.0) != refracted {
            return None;
        }
        let weight = self.tint(cosine, rise);
        if self.is_smooth() {
            return Some(Bounce { direction, weight, pdf: f32::INFINITY });
        }
        let pdf = self.pdf(facet, direction);
        (pdf > 0.0).then(|| Bounce { direction, weight: weight * self.unmasked(rise), pdf })
    }

    /// The scattering function times the cosine, and the pdf of [`Self::sample`].
    #[inline]
    pub fn eval(&self, direction: Vec3A) -> (Rgb, f32) {
        let rise = direction.dot(self.normal);
        let halfway = match self.substance {
            _ if self.is_smooth() => Vec3A::ZERO,
            _ if rise > 0.0 => self.back + direction,
            Substance::Glass(index) if rise < 0.0 => self.back + direction * index,
            _ => Vec3A::ZERO,
        };
        let Some(facet) = halfway.try_normalize() else { return (Rgb::ZERO, 0.0) };
        let facet = facet * facet.dot(self.normal).signum();
        let cosine = self.back.dot(facet);
        if cosine <= 0.0 || direction.dot(facet) * rise <= 0.0 {
            return (Rgb::ZERO, 0.0);
        }
        let pdf = self.pdf(facet, direction);
        (self.tint(cosine, rise) * (self.unmasked(rise) * pdf), pdf)
    }

    /// What the choice of a direction leaves out of the reflectance.
    #[inline]
    fn tint(&self, facet_cosine: f32, rise: f32) -> Rgb {
        match self.substance {
            Substance::Metal(colour) => {
                let grazing = (1.0 - facet_cosine).max(0.0);
                colour.lerp(Rgb::ONE, grazing * grazing * grazing * grazing * grazing)
            }
            Substance::Glass(_) => Rgb::ONE,
            // The steeper of the two rays: symmetric, and never more than the base is denied.
            Substance::Coat(index) => Rgb::splat(coat_reflectance(
                self.back.dot(self.normal).max(rise),
                index,
                self.alpha,
            )),
        }
    }

    #[inline]
    fn visible_facet(&self, [u, turn]: [f32; 2]) -> Vec3A {
        let (across, up) = self.normal.any_orthonormal_pair();
        let local = Vec3A::new(across.dot(self.back), up.dot(self.back), self.height());
        let stretch = Vec3A::new(self.alpha, self.alpha, 1.0);
        let back = (local * stretch).normalize();
        let z = (1.0 - u) * (1.0 + back.z) - back.z;
        let ((x, y), sine) = (on_circle(turn), (1.0 - z * z).max(0.0).sqrt());
        let facet = (Vec3A::new(x * sine, y * sine, z) + back) * stretch;
        (across * facet.x + up * facet.y + self.normal * facet.z).normalize_or(self.normal)
    }

    /// Of leaving in `direction`, by way of the facet that sends the ray there.
    #[inline]
    fn pdf(&self, facet: Vec3A, direction: Vec3A) -> f32 {
        let (squared, height) = (self.alpha * self.alpha, self.height());
        let level = facet.dot(self.normal);
        // The cross product keeps its precision where the facet is nearly level.
        let spread = facet.cross(self.normal).length_squared() + squared * level * level;
        let visible = squared / (PI * spread * spread) * 2.0 / (height + self.reach(height));
        let (cosine, onward) = (self.back.dot(facet), direction.dot(facet));
        match self.substance {
            Substance::Glass(index) if onward < 0.0 => {
                let gap = cosine / index + onward;
                visible * cosine * (1.0 - fresnel(cosine, index)) * -onward / (gap * gap).max(1e-12)
            }
            Substance::Glass(index) => visible * fresnel(cosine, index) / 4.0,
            _ => visible / 4.0,
        }
    }

    /// Smith's share of the rays that leave at this cosine and meet no other facet.
    #[inline]
    fn unmasked(&self, rise: f32) -> f32 {
        2.0 * rise.abs() / (rise.abs() + self.reach(rise))
    }

    #[inline]
    fn reach(&self, cosine: f32) -> f32 {
        (self.alpha * self.alpha * (1.0 - cosine * cosine) + cosine * cosine).sqrt()
    }

    #[inline]
    fn height(&self) -> f32 {
        self.back.dot(self.normal).max(1e-6)
    }
}
