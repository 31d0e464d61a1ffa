//! The shape of the cloth under the pressures on it, on a lattice round and up the envelope.
//!
//! Cloth is light and settles within a second, so the shape follows from the moment alone.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::craft::Craft;
use super::hull::Hull;
use super::traffic::Confines;
use crate::math::noise::value_noise;
use crate::par;

/// Rows of panels from the mouth to the crown.
pub const ROWS: usize = 22;
/// Steps of the lattice across a gore, with its two half tapes, and up a panel, with its seam.
pub const ACROSS: usize = 10;
pub const UP: usize = 6;
/// Half a tape's width in metres, and a seam's as a share of a row.
const TAPE: f64 = 0.025;
const SEAM: f64 = 0.025;

/// How far a taut gore bulges, as a share of its width, and how far a seam draws that in.
const BULGE: f64 = 0.17;
const SEAM_PULL: f64 = 0.05;
/// As shares of a gore's width: the height of the puckers where cloth is gathered onto a tape, and
/// of the creases that run up it, as nothing stretches it round the girth.
const PUCKER: f64 = 0.05;
const CREASE: f64 = 0.022;
/// Cloth is half taut at an overpressure of this many times its own weight.
const HALF_TAUT: f64 = 4.0;
/// The shares of its girth and of its height that an envelope has lost when it lifts nothing.
const SHRINK: DVec2 = DVec2::new(0.55, 0.2);
/// A dent is a cap turned inside out. On a sphere in potential flow, the cap on which the wind presses
/// is 2/9 of the radius high.
const DENT: f64 = 4.0 / 9.0;
/// The steepest slope with which cloth runs into a dent from a contact.
const TENT: f64 = 0.6;

/// What acts on the cloth, beside the overpressure of its `hull`.
pub struct Loads<'a> {
    pub hull: &'a Hull<'a>,
    pub gravity: f64,
    /// The share of the load that the hot air fails to lift.
    pub slackness: f64,
    /// Of the air outside, and its velocity at a point of the world.
    pub density: f64,
    pub wind: &'a (dyn Fn(DVec3) -> DVec3 + Sync),
    pub confines: &'a Confines<'a>,
    pub time: f64,
}

/// Points in the balloon's own frame, in rings from the mouth up.
pub struct Cloth {
    pub points: Vec<DVec3>,
    pub columns: usize,
}

pub fn direction(turns: f64) -> DVec3 {
    let (sine, cosine) = libm::sincos(TAU * turns.rem_euclid(1.0));
    DVec3::new(cosine, sine, 0.0)
}

/// A point of the lattice on the natural shape.
struct Station {
    /// From 0 to 1: across its gore, up its panel, and from the mouth to the crown.
    across: f64,
    within: f64,
    along: f64,
    /// Its gore's number, and that of the nearer tape.
    gore: f64,
    tape: f64,
    width: f64,
    point: DVec3,
    normal: DVec3,
}

impl Station {
    fn new(craft: &Craft, column: usize, row: usize) -> Self {
        let (outline, gores) = (&craft.outline, f64::from(craft.settings.gores.0));
        let between = |step: usize, steps: usize| (step - 1) as f64 / (steps - 1) as f64;
        let within =
            if row.is_multiple_of(UP) { 0.0 } else { SEAM + (1.0 - SEAM) * between(row % UP, UP) };
        let along = ((row / UP) as f64 + within) / ROWS as f64;
        let profile = outline.at(along);
        let width = TAU * profile.x / gores;
        let tape = (TAPE / width).min(0.25);
        let across = match column % ACROSS {
            0 => 0.0,
            step => tape + (1.0 - 2.0 * tape) * between(step, ACROSS - 1),
        };
        let gore = (column / ACROSS) as f64;
        let outwards =
            -(outline.at(along + 0.01) - outline.at(along - 0.01)).perp().normalize_or_zero();
        let turned = |flat: DVec2| (direction((gore + across) / gores) * flat.x).with_z(flat.y);
        let (point, normal) = (turned(profile), turned(outwards));
        let normal = if row == ROWS * UP { DVec3::Z } else { normal };
        Self {
            across,
            within,
            along,
            gore,
            tape: (gore + across).round() % gores,
            width,
            point,
            normal,
        }
    }

    /// `salt` tells balloons apart.
    fn loaded(&self, loads: &Loads, salt: f64) -> DVec3 {
        let Self { across, along, width, point, normal, .. } = *self;
        let (hull, craft) = (loads.hull, loads.hull.craft);
        let (pose, radius) = (hull.state.pose(), craft.radius);
        let noise = |place: DVec3| f64::from(value_noise(place + salt));
        let world = pose.world_point(point);
        let pressure = hull.overpressure(world);
        let limp = HALF_TAUT * craft.cloth_mass * loads.gravity / (4.0 * PI * radius * radius);
        let passing = (loads.wind)(world) - hull.state.velocity_at(world, craft.outline.centre);
        let dynamic = 0.5 * loads.density * passing.length_squared();
        // cos⁴ is the pressure coefficient of potential flow near the stagnation point.
        let facing = (-(pose.rotation * normal).dot(passing.normalize_or_zero())).max(0.0);
        let fourth = |value: f64| (value * value) * (value * value);
        let windward = fourth(facing);
        let net = (pressure - dynamic * windward).max(0.0);
        let taut = net / (net + limp).max(f64::MIN_POSITIVE);
        // The mouth is held by its tape.
        let free = (along * ROWS as f64 / 2.0).min(1.0);
        let free = free * (2.0 - free);

        let arch = 4.0 * across * (1.0 - across);
        let cut = 1.0 + 0.15 * noise(DVec3::new(7.0 * self.gore, 5.0 * along, 0.0));
        let seam = 1.0 - SEAM_PULL + SEAM_PULL * libm::sin(PI * self.within);
        let bulge = BULGE * (arch * cut * seam - 2.0 / 3.0) * taut;
        let off_tape = across.min(1.0 - across);
        let gathers = DVec3::new(
            7.0 * self.tape + 2.0 * (across - across.round()),
            75.0 * along + 9.0 * off_tape,
            9.0,
        );
        let pucker = PUCKER * (1.5 - taut) * noise(gathers) * arch.sqrt() * (1.0 - 1.7 * off_tape);

        let crease = CREASE
            * (1.7 - taut)
            * arch.sqrt()
            * noise(DVec3::new(7.0 * self.gore + 5.0 * across, 11.0 * along, 20.0));

        let caved = windward * fourth(dynamic)
            / (fourth(dynamic) + fourth(pressure + limp)).max(f64::MIN_POSITIVE);
        let curvature = (normal.xy().length() / point.xy().length().max(1e-9)).max(1.0 / radius);
        let lost = SHRINK * loads.slackness * limp / (pressure + limp).max(f64::MIN_POSITIVE);
        // Spare girth e gathers in folds of length λ and height λ √e / π.
        let spare = lost.x + 0.25 * caved + 0.03 * (1.0 - taut) * (1.0 - taut);
        let round =
            point.with_z(0.0).normalize_or_zero() * (f64::from(craft.settings.gores.0) / 4.0);
        let folds = noise(round + DVec3::Z * (3.0 * along - 0.3 * loads.time))
            + 0.5 * noise(2.3 * round + DVec3::Z * (6.0 * along - 0.8 * loads.time));
        let offset = width * (bulge + pucker + crease + folds * spare.sqrt() / PI * 1.5)
            - DENT * caved / curvature;
        let sag = lost.y * along * (point.z - craft.outline.at(0.0).y);
        point + (normal * offset - (point * lost.x).with_z(sag)) * free
    }
}

impl Cloth {
    /// The natural shape, without its bulges.
    pub fn at_rest(craft: &Craft) -> Self {
        Self::from_stations(craft, |station| station.point)
    }

    pub fn under(loads: &Loads, salt: f64) -> Self {
        let craft = loads.hull.craft;
        let mut cloth = Self::from_stations(craft, |station| station.loaded(loads, salt));
        let (pose, centre) = (loads.hull.state.pose(), DVec3::Z * craft.outline.centre);
        let mut pulls = par::map(cloth.points.len(), |at| {
            loads.confines.excess(&pose, centre, cloth.points[at])
        });
        if pulls.iter().any(|&pull| pull > 0.0) {
            cloth.spread(&mut pulls);
            for (point, pull) in cloth.points.iter_mut().zip(pulls) {
                *point = point.move_towards(centre, pull);
            }
        }
        cloth
    }

    fn from_stations(craft: &Craft, place: impl Fn(Station) -> DVec3 + Sync) -> Self {
        let columns = craft.settings.gores.0 as usize * ACROSS;
        let point = |at: usize| place(Station::new(craft, at % columns, at / columns));
        Self { points: par::map(columns * (ROWS * UP + 1), point), columns }
    }

    /// So many columns round and rows up from a point, as far as there are rows.
    fn neighbour(&self, at: usize, [round, up]: [isize; 2]) -> usize {
        let column = (at as isize + round).rem_euclid(self.columns as isize) as usize;
        (at / self.columns).saturating_add_signed(up).min(ROWS * UP) * self.columns + column
    }

    /// Widens each dent into a tent, or a pole would cut a slit. It is a chamfer distance transform.
    fn spread(&self, pulls: &mut [f64]) {
        let count = pulls.len();
        // Twice, to get past the first column.
        for side in [-1, 1, -1, 1] {
            for at in (0..count).map(|at| if side < 0 { at } else { count - 1 - at }) {
                for step in [[side, 0], [-1, side], [0, side], [1, side]] {
                    let other = self.neighbour(at, step);
                    let carried =
                        pulls[other] - TENT * self.points[at].distance(self.points[other]);
                    pulls[at] = pulls[at].max(carried);
                }
            }
        }
    }

    pub fn normal(&self, at: usize) -> DVec3 {
        let slope = |[round, up]: [isize; 2]| {
            self.points[self.neighbour(at, [round, up])]
                - self.points[self.neighbour(at, [-round, -up])]
        };
        slope([1, 0]).cross(slope([0, 1])).normalize_or(DVec3::Z)
    }
}
