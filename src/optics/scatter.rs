//! Distributions of directions, each with its pdf per steradian and an exact sampler.

use std::f32::consts::{FRAC_1_PI, PI, TAU};

use glam::{DVec3, Vec3A};

/// Where light goes at one point of a path. The pdf is also the phase function, or the
/// reflectance function times the cosine, over the albedo: a sampled direction has weight 1.
#[derive(Clone, Copy)]
pub enum Scatter {
    Diffuse {
        normal: Vec3A,
    },
    /// Diffuse on both sides. The share `translucency` goes against the normal.
    Cloth {
        normal: Vec3A,
        translucency: f32,
    },
    Phase {
        forward: Vec3A,
        anisotropy: f32,
    },
}

impl Scatter {
    #[inline]
    pub fn pdf(&self, direction: Vec3A) -> f32 {
        match *self {
            Self::Diffuse { normal } => normal.dot(direction).max(0.0) * FRAC_1_PI,
            Self::Cloth { normal, translucency } => {
                let cosine = normal.dot(direction) * FRAC_1_PI;
                cosine.max(0.0) - translucency * cosine
            }
            Self::Phase { forward, anisotropy } => {
                henyey_greenstein(anisotropy, forward.dot(direction))
            }
        }
    }

    /// The direction for a point of the unit square.
    #[inline]
    pub fn sample(&self, [u, turn]: [f32; 2]) -> Vec3A {
        match *self {
            Self::Diffuse { normal } => around(normal, (1.0 - u).sqrt(), u.sqrt(), turn),
            Self::Cloth { normal, translucency } => {
                let (normal, u) = if u < translucency {
                    (-normal, u / translucency)
                } else {
                    (normal, (u - translucency) / (1.0 - translucency))
                };
                around(normal, (1.0 - u).max(0.0).sqrt(), u.sqrt(), turn)
            }
            Self::Phase { forward, anisotropy: g } => {
                // The inverse of the distribution, rearranged so that g = 0 is no special case.
                let root = 1.0 - g + 2.0 * g * u;
                let above = (1.0 + g) * (1.0 + g) * 2.0 * u * (1.0 - g + g * u) / (root * root);
                let cosine = (above - 1.0).min(1.0);
                around(forward, cosine, (1.0 - cosine * cosine).sqrt(), turn)
            }
        }
    }
}

/// The phase function of Henyey and Greenstein (1941). Positive `g` scatters forward.
#[inline]
pub fn henyey_greenstein(g: f32, cosine: f32) -> f32 {
    let base = 1.0 + g * g - 2.0 * g * cosine;
    (1.0 - g * g) / (4.0 * PI * base * base.sqrt())
}

/// The directions within an angle of an axis.
#[derive(Clone, Copy)]
pub struct Cone {
    pub axis: Vec3A,
    /// 1 - cos(half angle), which keeps its precision in a narrow cone.
    pub versine: f32,
}

impl Cone {
    pub const SPHERE: Self = Self { axis: Vec3A::Z, versine: 2.0 };

    /// `diameter` is in radians.
    pub fn new(axis: Vec3A, diameter: f64) -> Self {
        let sine = libm::sin(diameter / 4.0);
        Self { axis, versine: (2.0 * sine * sine) as f32 }
    }

    /// The directions from `position` to a ball, and the distance to its centre. From within the
    /// ball the cone has the versine `inside`. `None` at the very centre.
    #[inline]
    pub fn around(position: DVec3, centre: DVec3, radius: f64, inside: f32) -> Option<(Self, f64)> {
        let distance = Some(centre.distance(position)).filter(|&distance| distance > 1e-12)?;
        let squared = radius * radius / (distance * distance);
        let versine =
            if squared < 1.0 { (squared / (1.0 + (1.0 - squared).sqrt())) as f32 } else { inside };
        Some((Self { axis: ((centre - position) / distance).as_vec3a(), versine }, distance))
    }

    #[inline]
    pub fn solid_angle(&self) -> f32 {
        TAU * self.versine
    }

    #[inline]
    pub fn contains(&self, direction: Vec3A) -> bool {
        direction.distance_squared(self.axis) < 2.0 * self.versine
    }

    /// Uniform in solid angle.
    #[inline]
    pub fn sample(&self, [u, turn]: [f32; 2]) -> Vec3A {
        let versine = u * self.versine;
        around(self.axis, 1.0 - versine, (versine * (2.0 - versine)).sqrt(), turn)
    }
}

/// Sends a share of the scattered rays into a cone that holds much of the light.
#[derive(Clone, Copy)]
pub struct Guide {
    pub cone: Cone,
    pub share: f32,
}

impl Guide {
    #[inline]
    pub fn sample(&self, scatter: &Scatter, [u, turn]: [f32; 2]) -> Vec3A {
        if u < self.share {
            self.cone.sample([u / self.share, turn])
        } else {
            scatter.sample([(u - self.share) / (1.0 - self.share), turn])
        }
    }

    /// Of a direction whose pdf would be `unguided`.
    #[inline]
    pub fn pdf(&self, direction: Vec3A, unguided: f32) -> f32 {
        let in_cone = f32::from(self.cone.contains(direction)) / self.cone.solid_angle();
        self.share * in_cone + (1.0 - self.share) * unguided
    }
}

/// The unit vector at a given angle from `axis`, `turn` of a full turn around it.
#[inline]
fn around(axis: Vec3A, cosine: f32, sine: f32, turn: f32) -> Vec3A {
    let (across, up) = axis.any_orthonormal_pair();
    let (x, y) = on_circle(turn);
    let direction = axis * cosine + (across * x + up * y) * sine;
    // One Newton step toward unit length keeps rounding from adding up along a path.
    direction * (1.5 - 0.5 * direction.length_squared())
}

/// A point that goes evenly round the unit circle as `turn` goes from 0 to 1, to 1e-6.
/// Taylor series of the half angle need none of the branches that slow `sincosf`.
#[inline]
pub fn on_circle(turn: f32) -> (f32, f32) {
    let half = (turn - 0.5) * PI;
    let series = |divisors: [f32; 5]| {
        divisors.iter().fold(1.0, |sum, divisor| 1.0 - half * half * divisor.recip() * sum)
    };
    let (sine, cosine) =
        (half * series([110.0, 72.0, 42.0, 20.0, 6.0]), series([90.0, 56.0, 30.0, 12.0, 2.0]));
    (cosine * cosine - sine * sine, 2.0 * sine * cosine)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_follows(sample: impl Fn([f32; 2]) -> Vec3A, pdf: impl Fn(Vec3A) -> f32) {
        crate::optics::chi_square::assert_follows(|[u, turn, _]| Some(sample([u, turn])), pdf);
    }

    const AXIS: Vec3A = Vec3A::new(0.64, -0.48, 0.6);

    #[test]
    fn phase_samples_follow_the_phase_function() {
        for anisotropy in [-0.9, -0.3, 0.0, 1e-4, 0.75] {
            let phase = Scatter::Phase { forward: AXIS, anisotropy };
            assert_follows(|point| phase.sample(point), |direction| phase.pdf(direction));
        }
    }

    #[test]
    fn diffuse_samples_follow_the_cosine() {
        for normal in [AXIS, Vec3A::NEG_Z] {
            let diffuse = Scatter::Diffuse { normal };
            assert_follows(|point| diffuse.sample(point), |direction| diffuse.pdf(direction));
        }
    }

    #[test]
    fn guided_samples_follow_the_mixture() {
        let diffuse = Scatter::Diffuse { normal: Vec3A::Z };
        let guide = Guide { cone: Cone::new(AXIS, 1.5), share: 0.4 };
        let pdf = |direction| guide.pdf(direction, diffuse.pdf(direction));
        assert_follows(|point| guide.sample(&diffuse, point), pdf);
    }

    #[test]
    fn cone_samples_fill_the_cone_evenly() {
        let cone = Cone::new(AXIS, 1.5);
        let pdf = |direction| f32::from(cone.contains(direction)) / cone.solid_angle();
        assert_follows(|point| cone.sample(point), pdf);
    }
}
