//! A guess at the size of a simulation before it runs.

use std::f64::consts::PI;

use super::gas::Thermal;
use crate::scene::fire::Pot;
use crate::scene::simulation::{GasSetup, Source};

/// Growth of a plume's visible radius with height.
const SPREAD: f64 = 0.2;
/// The diameter of a kilogram of powder's fireball, in metres.
const FIREBALL: f64 = 4.5;
/// Voxels of clear air around it: a margin, and half a block.
const CLEAR_AIR: f64 = 8.0;

/// Active voxels after `duration` seconds, taking each source to feed a cone of smoke
/// and each pot a rising ball.
pub fn estimate_voxels(settings: &GasSetup, duration: f64) -> f64 {
    let whole = settings.cell_box().map_or(f64::INFINITY, |(_, counts)| counts.element_product());
    if settings.is_dense() {
        return whole;
    }
    let voxel_size = settings.gas.voxel_size;
    let cone = |source: &Source| {
        let body = source.body();
        let radius = body.shape.half_size().max_element();
        let length =
            2.0 * radius + rise(settings, source, radius, duration) + body.travel([0.0, duration]);
        let [foot, head] =
            [radius, radius + SPREAD * length].map(|radius| radius / voxel_size + CLEAR_AIR);
        PI / 3.0 * (foot * foot + foot * head + head * head) * (length / voxel_size + CLEAR_AIR)
    };
    let ball = |pot: &Pot| {
        let diameter = FIREBALL * libm::cbrt(pot.powder_mass);
        let age = (duration - pot.fire_at).max(0.0);
        // A thermal's width grows as the root of its age, and its wake doubles the volume.
        let width = diameter * (1.0 + 0.5 * age * (settings.air.gravity / diameter).sqrt()).sqrt();
        let across = width / voxel_size + 2.0 * CLEAR_AIR;
        PI / 3.0 * across * across * across
    };
    (settings.sources.values().map(cone).sum::<f64>()
        + settings.pots.values().map(ball).sum::<f64>())
    .min(whole)
}

/// How far the head of a plume or jet gets, from the scaling laws of both.
fn rise(settings: &GasSetup, source: &Source, radius: f64, duration: f64) -> f64 {
    let largest = |values: &mut dyn Iterator<Item = f64>| values.fold(0.0, f64::max);
    let (thermal, air) = (Thermal::new(settings), &settings.air);
    let kelvin = source.hold.temperature.iter().flat_map(|track| track.values());
    let reduced_gravity =
        air.gravity * largest(&mut kelvin.map(|kelvin| (1.0 - air.temperature / kelvin).abs()));
    let fuel_heat = settings.fire.as_ref().map_or(0.0, |fire| fire.fuel.chemistry().heat);
    let watts = largest(&mut source.emit.heat.values().copied())
        + fuel_heat * largest(&mut source.emit.fuel.values().copied());
    let area = PI * radius * radius;
    // In m⁴/s³.
    let buoyancy_flux = air.gravity * watts / thermal.enthalpy
        + reduced_gravity * area * (reduced_gravity * radius).sqrt();
    let jet = largest(
        &mut source.velocity.iter().flat_map(|track| track.values()).map(|jet| jet.length()),
    );
    let wind = largest(&mut air.wind.values().map(|wind| wind.length()));
    let plume = 1.8 * (buoyancy_flux * duration * duration * duration).sqrt().sqrt();
    plume.max(2.0 * (jet * area.sqrt() * duration).sqrt()) + wind * duration
}
