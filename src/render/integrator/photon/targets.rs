//! Finds whatever throws caustics, for photons to be aimed at.

use glam::DVec3;

use crate::optics::is_sharp;
use crate::render::light::{Target, Targets};
use crate::render::scene::Scene;
use crate::render::scene::surfaces::Finish;
use crate::scene::material::Material;

/// The ground gets photons, and anything large most of its own, this many times as far from what
/// the camera looks at as the camera is.
const FIELD: f64 = 1.5;
/// A coat reflects little, and gets this share of the photons that glass would.
const COAT: f32 = 0.1;

pub fn caustic_targets(scene: &Scene) -> Targets {
    let (surfaces, focus) = (&scene.surfaces, scene.camera.focus);
    let field = FIELD * focus.distance(scene.camera.position);
    let balls_of = |(finish, (centre, radius)): (&Finish, (DVec3, f64))| {
        let sharp = finish.material.alpha().is_some_and(is_sharp);
        let importance =
            if matches!(finish.material, Material::Plastic { .. }) { COAT } else { 1.0 };
        let furthest = centre.distance(focus).max(radius);
        let nearness = (field * field / (furthest * furthest)).min(1.0) as f32;
        // Offset points of the surface must be inside.
        let whole = Target { centre, radius: radius * 1.001, importance: importance * nearness };
        let large = radius > field && centre.distance(focus) < radius + field;
        let in_view = large.then_some(Target { centre: focus, radius: field, importance });
        [radius.is_finite().then_some(whole), in_view].into_iter().flatten().filter(move |_| sharp)
    };
    let solids = surfaces.solids.iter().map(|solid| (&solid.finish, solid.shape.ball(&solid.pose)));
    let liquids = surfaces.liquids.iter().map(|(drops, finish)| (finish, drops.ball()));
    let bounded: Vec<_> = solids.chain(liquids).collect();
    let ground = surfaces.ground.iter().map(|finish| (finish, (focus, f64::INFINITY)));
    let balls = bounded.iter().copied().chain(ground).flat_map(balls_of);
    let everything =
        bounded.iter().map(|part| part.1).chain(scene.media.iter().map(|medium| medium.ball()));
    let reach = everything.map(|(centre, radius)| centre.length() + radius).fold(field, f64::max);
    Targets { balls: balls.collect(), reach }
}
