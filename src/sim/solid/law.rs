//! Constitutive models: strain energy as a function of the principal stretches, with its first and
//! second derivatives.
//!
//! Plasticity and damping are part of the energy that a step minimises, so both are implicit.

use glam::{DMat3, DVec3, Vec3Swizzles};

use super::element::{outer, square, trace};
use super::stretch::Stretch;
use crate::scene::solid::{Law, Substance};

/// Below this stretch a material stiffens. Without that, neither law holds out against a crush.
pub const CRUSHED: f64 = 0.45;
/// That extra stress, in shear moduli, over the square of the stretch that is missing.
const CRUSH_STIFFNESS: f64 = 60.0;
/// The neo-Hookean law sees a stretch fall at most this much further. If it saw an element go flat,
/// it would shrink it to a point, and the solid would come back knotted.
const SEEN_CRUSH: f64 = 0.25;
/// √(2/3), between the length of a deviator and von Mises's measures.
const MISES: f64 = 0.816_496_580_927_726;

#[derive(Clone, Copy)]
pub struct Material {
    pub law: Law,
    lambda: f64,
    mu: f64,
    yield_stress: f64,
    hardening: f64,
}

/// The stiffness at a point, in the frames of its stretch. With dF and dP turned into those frames,
/// the diagonal of dP is `normal` times that of dF, and dPᵢⱼ = `same`ᵢⱼ dFᵢⱼ + `cross`ₖ dFⱼᵢ.
#[derive(Clone, Copy)]
pub struct Tangent {
    normal: DMat3,
    same: DMat3,
    cross: DVec3,
}

/// Plastic flow in one step, by radial return.
struct Flow {
    /// The length of the deviatoric strain before it, and of what flows.
    trial: f64,
    length: f64,
    direction: DVec3,
}

impl Material {
    pub fn new(substance: &Substance, [lambda, mu]: [f64; 2]) -> Self {
        let Substance { law, yield_stress, hardening, .. } = *substance;
        Self { law, lambda, mu, yield_stress, hardening }
    }

    pub fn yields(&self) -> bool {
        self.yield_stress.is_finite()
    }

    /// The fraction of the strain past yield that becomes plastic, under linear hardening.
    #[inline(always)]
    fn flowing(&self) -> f64 {
        1.0 / (1.0 + self.hardening / (3.0 * self.mu))
    }

    /// `plastic_strain` is the equivalent plastic strain so far.
    #[inline(always)]
    fn flow(&self, stretches: DVec3, plastic_strain: f64) -> Option<Flow> {
        let deviator = stretches - stretches.element_sum() / 3.0;
        let limit = MISES * (self.yield_stress + self.hardening * plastic_strain) / (2.0 * self.mu);
        (deviator.length_squared() > limit * limit).then(|| {
            let trial = deviator.length();
            Flow { trial, length: (trial - limit) * self.flowing(), direction: deviator / trial }
        })
    }

    /// What multiplies the gradients of the shape functions so that the flow becomes part of the
    /// shape at rest, and the equivalent plastic strain that this adds.
    pub fn settle(&self, stretch: &Stretch, plastic_strain: f64) -> Option<(DMat3, f64)> {
        let flow =
            self.flow(stretch.values, plastic_strain).filter(|_| stretch.values.z > CRUSHED)?;
        let kept = 1.0 - flow.direction * flow.length / stretch.values;
        Some((stretch.v.mul_diagonal_scale(kept) * stretch.v.transpose(), MISES * flow.length))
    }

    /// Stable neo-Hookean (Smith, de Goes and Kim 2018), with λ + μ for their λ so that small
    /// strains obey Hooke's law. Returns the energy, and its derivatives by the stretches and by
    /// the volume ratio.
    #[inline(always)]
    fn neo_hookean(&self, stretches: DVec3) -> (f64, DVec3, f64) {
        let (Self { lambda, mu, .. }, strain) = (*self, stretches - 1.0);
        let products = strain.dot(strain.yzx()) + strain.element_product();
        let dilatation = strain.element_sum() + products;
        let tension = (lambda + mu) * dilatation - mu;
        let energy = mu * (strain.length_squared() / 2.0 - products)
            + (lambda + mu) / 2.0 * dilatation * dilatation;
        (energy, mu * stretches + tension * cofactors(stretches), tension)
    }

    /// The energy in J/m³ and its derivatives by the stretches, for the two rotation-invariant
    /// laws.
    #[inline(always)]
    fn principal(&self, stretches: DVec3, plastic_strain: f64) -> (f64, DVec3) {
        let (Self { lambda, mu, .. }, strain) = (*self, stretches - 1.0);
        let (mut energy, mut stress);
        if self.law == Law::NeoHookean {
            let [seen, slope, _] = seen(stretches);
            (energy, stress, _) = self.neo_hookean(seen);
            stress *= slope;
        } else {
            let dilatation = strain.element_sum();
            energy = mu * strain.length_squared() + lambda / 2.0 * dilatation * dilatation;
            stress = 2.0 * mu * strain + lambda * dilatation;
            if let Some(flow) = self.flow(stretches, plastic_strain) {
                energy -= mu * flow.length * flow.length / self.flowing();
                stress -= 2.0 * mu * flow.length * flow.direction;
            }
        }
        let missing = (CRUSHED - stretches).max(DVec3::ZERO);
        let resistance = CRUSH_STIFFNESS * mu * missing * missing;
        (energy + resistance.dot(missing) / 3.0, stress - resistance)
    }

    /// Green's strain, or the infinitesimal strain for the linear law.
    #[inline(always)]
    pub fn strain(&self, gradient: &DMat3) -> DMat3 {
        match self.law {
            Law::Linear => (*gradient + gradient.transpose()) * 0.5 - DMat3::IDENTITY,
            _ => (gradient.transpose() * *gradient - DMat3::IDENTITY) * 0.5,
        }
    }

    /// The energy in J/m³, and the first Piola-Kirchhoff stress.
    #[inline(always)]
    pub fn elastic(
        &self,
        gradient: &DMat3,
        stretch: &Stretch,
        plastic_strain: f64,
    ) -> (f64, DMat3) {
        if self.law == Law::Linear {
            let strain = self.strain(gradient);
            let dilatation = trace(&strain);
            let stress = strain * (2.0 * self.mu) + DMat3::IDENTITY * (self.lambda * dilatation);
            return (
                self.mu * square(&strain) + self.lambda / 2.0 * dilatation * dilatation,
                stress,
            );
        }
        let (energy, stress) = self.principal(stretch.values, plastic_strain);
        (energy, stretch.u.mul_diagonal_scale(stress) * stretch.v.transpose())
    }

    /// The same from invariants, which saves finding the stretches. Only the neo-Hookean law allows
    /// that, and only if no stretch is crushed.
    #[inline(always)]
    pub fn elastic_at_once(&self, gradient: &DMat3) -> Option<(f64, DMat3)> {
        let (Self { lambda, mu, .. }, strain) = (*self, self.strain(gradient));
        let [x, y, z] = [gradient.x_axis, gradient.y_axis, gradient.z_axis];
        let cofactors = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
        let (dilatation, sum) = (x.dot(cofactors.x_axis) - 1.0, trace(&strain));
        let margin = strain + DMat3::IDENTITY * ((1.0 - CRUSHED * CRUSHED) / 2.0);
        // The strain's trace less the dilatation, in terms that do not cancel when both are small.
        let shear = dilatation * dilatation / 2.0 + square(&strain)
            - sum * sum
            - 4.0 * strain.determinant();
        let energy = mu * shear + (lambda + mu) / 2.0 * dilatation * dilatation;
        let stress = *gradient * mu + cofactors * ((lambda + mu) * dilatation - mu);
        (dilatation > -1.0 && is_definite(&margin)).then_some((energy, stress))
    }

    /// The same for a dashpot on the change of strain since `before`. `drag` is the viscosity over
    /// the step's length, in pascals.
    #[inline(always)]
    pub fn viscous(&self, gradient: &DMat3, before: &DMat3, drag: f64) -> (f64, DMat3) {
        let change = self.strain(gradient) - *before;
        let stress = if self.law == Law::Linear { change } else { *gradient * change };
        (drag * square(&change), stress * (2.0 * drag))
    }

    /// The stress that is reported, in the world's axes.
    pub fn true_stress(&self, gradient: &DMat3, stretch: &Stretch, plastic_strain: f64) -> DMat3 {
        let stress = self.elastic(gradient, stretch, plastic_strain).1;
        match self.law {
            Law::Linear => stress,
            Law::Corotational => stress * stretch.rotation().transpose(),
            Law::NeoHookean => stress * gradient.transpose() / gradient.determinant().max(0.1),
        }
    }

    /// The tangent stiffness, times `volume`. With `definite`, it is projected to be positive
    /// semi-definite.
    #[inline(always)]
    pub fn tangent(
        &self,
        stretches: DVec3,
        plastic_strain: f64,
        [drag, volume]: [f64; 2],
        definite: bool,
    ) -> Tangent {
        let Self { lambda, mu, .. } = *self;
        let (ones, stress) =
            (outer(DVec3::ONE, DVec3::ONE), self.principal(stretches, plastic_strain).1);
        // Each pair of axes can shear and can twist. The index is that of the third axis.
        let (mut normal, mut shear) =
            (DMat3::IDENTITY * (2.0 * mu) + ones * lambda, DVec3::splat(2.0 * mu));
        let mut twist = (stress.yzx() + stress.zxy())
            / (stretches.yzx() + stretches.zxy()).max(DVec3::splat(1e-2));
        if self.law == Law::NeoHookean {
            let [seen, slope, curve] = seen(stretches);
            let (_, stress, tension) = self.neo_hookean(seen);
            let dilatation = cofactors(seen) * slope;
            normal = DMat3::from_diagonal(mu * slope * slope + stress * curve)
                + outer(dilatation, dilatation) * (lambda + mu)
                + off_diagonal(seen * cofactors(slope) * tension);
            shear = mu - stretches * tension;
        } else if let Some(Flow { trial, length, direction }) = self.flow(stretches, plastic_strain)
        {
            normal -= (DMat3::IDENTITY - ones / 3.0) * (2.0 * mu * length / trial)
                + outer(direction, direction) * (2.0 * mu * (self.flowing() - length / trial));
            shear *= 1.0 - length / trial;
        }
        if stretches.z < CRUSHED {
            let missing = (CRUSHED - stretches).max(DVec3::ZERO);
            normal += DMat3::from_diagonal(2.0 * CRUSH_STIFFNESS * mu * missing);
            for (i, j, k) in [(1, 2, 0), (2, 0, 1), (0, 1, 2)] {
                shear[k] = match stretches[i] - stretches[j] {
                    apart if apart.abs() > 1e-6 => (stress[i] - stress[j]) / apart,
                    _ => normal.col(i)[i] - normal.col(i)[j],
                };
            }
        }
        if definite {
            (shear, twist) = (shear.max(DVec3::ZERO), twist.max(DVec3::ZERO));
            let mut shift = 0.05 * mu;
            while !is_definite(&normal) && shift.is_finite() {
                normal += DMat3::IDENTITY * shift;
                shift *= 2.0;
            }
        }
        let squares = stretches * stretches * drag;
        let dashpot = outer(squares, DVec3::ONE) - DMat3::from_diagonal(squares);
        Tangent {
            normal: (normal + DMat3::from_diagonal(2.0 * squares)) * volume,
            same: (off_diagonal((shear + twist) / 2.0) + dashpot) * volume,
            cross: ((shear - twist) / 2.0 + cofactors(stretches) * drag) * volume,
        }
    }
}

impl Tangent {
    pub const ZERO: Self = Self { normal: DMat3::ZERO, same: DMat3::ZERO, cross: DVec3::ZERO };

    /// The stiffness between the node whose shape function has `gradient` and any other node is
    /// the sum of these three, weighted by the components of the other's gradient in V's frame.
    #[inline(always)]
    pub fn blocks(&self, stretch: &Stretch, gradient: DVec3) -> [DMat3; 3] {
        let (own, u) = (stretch.v.transpose_mul_vec3(gradient), &stretch.u);
        let (axes, cross) = ([u.x_axis, u.y_axis, u.z_axis], off_diagonal(self.cross));
        let squares = [outer(axes[0], axes[0]), outer(axes[1], axes[1]), outer(axes[2], axes[2])];
        let mut blocks = [DMat3::ZERO; 3];
        for (k, block) in blocks.iter_mut().enumerate() {
            let (same, i, j) = (self.same.col(k) * own[k], (k + 1) % 3, (k + 2) % 3);
            *block = outer(*u * (self.normal.col(k) * own), axes[k])
                + outer(axes[k], *u * (cross.col(k) * own))
                + squares[i] * same[i]
                + squares[j] * same[j];
        }
        blocks
    }
}

/// The stretches that the neo-Hookean law sees, and their first and second derivatives.
#[inline(always)]
fn seen(stretches: DVec3) -> [DVec3; 3] {
    if stretches.z >= CRUSHED {
        return [stretches, DVec3::ONE, DVec3::ZERO];
    }
    let missing = (CRUSHED - stretches).max(DVec3::ZERO);
    let squared = 1.0 / (1.0 + missing * missing / (SEEN_CRUSH * SEEN_CRUSH));
    let share = squared.map(f64::sqrt);
    let curve = 3.0 * missing / (SEEN_CRUSH * SEEN_CRUSH) * squared * squared * share;
    [stretches + missing * (1.0 - share), squared * share, curve]
}

#[inline(always)]
fn cofactors(stretches: DVec3) -> DVec3 {
    stretches.yzx() * stretches.zxy()
}

/// Symmetric, with each value where neither the row nor the column is its axis.
#[inline(always)]
fn off_diagonal(DVec3 { x, y, z }: DVec3) -> DMat3 {
    DMat3::from_cols_array(&[0.0, z, y, z, 0.0, x, y, x, 0.0])
}

#[inline(always)]
pub fn is_definite(matrix: &DMat3) -> bool {
    let minor = matrix.x_axis.x * matrix.y_axis.y - matrix.x_axis.y * matrix.y_axis.x;
    matrix.x_axis.x > 0.0 && minor > 0.0 && matrix.determinant() > 0.0
}
