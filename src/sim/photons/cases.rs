//! Photons in flight against geometry.

use glam::Vec3;

use crate::error::Result;
use crate::evidence::{Trial, cases};
use crate::geom::Shape;
use crate::sim::World;
use crate::sim::cases::{nothing, simulation};

cases! {
    mean_chord: Exact, Quick, "Photons in a white room fly 4V/S between bounces: in the bare room, and with a ball that is analytic or a mesh", "Cauchy's formula";
}

fn mean_chord(trial: &mut Trial) -> Result<()> {
    let ball = Shape::Sphere { radius: 0.5 };
    let mesh = ball.to_mesh();
    let of_mesh = 4.0 * (30.0 - mesh.volume()) / (59.0 + mesh.area());
    let photons = trial.size(20_000, 200_000);
    for (name, shape, expected) in
        [("bare", None, 2.0339), ("ball", Some(ball), 1.8974), ("mesh", Some(mesh.into()), of_mesh)]
    {
        let mut settings = simulation(
            trial,
            &format!(
                "[object.room]\nshape.box.size = [4, 3, 2.5]\nmaterial.diffuse.albedo = 1
            [object.stone]\nshape.sphere.radius = 0.5\nmaterial.diffuse.albedo = 1
            [burst.a]\nphotons = {photons}\nspeed = 50\nposition = [1, 1, 1]"
            ),
        )?;
        let objects = &mut settings.bursts.as_mut().ok_or_else(nothing)?.objects;
        objects.retain(|object| object.name != "stone" || shape.is_some());
        objects
            .iter_mut()
            .filter(|object| object.name == "stone")
            .zip(&shape)
            .for_each(|(stone, shape)| stone.body.shape = shape.clone());
        let mut world = World::new(&settings, 0.0, &[], Default::default())?;
        [0.5, 1.5].into_iter().try_for_each(|time| world.advance_to(time))?;
        let frame = world.frame(0.0);
        let is_kept = |at: &&Vec3| {
            at.abs().cmple(Vec3::new(2.0, 1.5, 1.25)).all()
                && (shape.is_none() || at.length() > 0.499)
        };
        let kept = frame.points.iter().flat_map(|points| &points.position).filter(is_kept).count();
        trial.near(format!("Mean path, {name} (m)"), frame.stat("mean_path"), expected, 0.003);
        trial.at_most(format!("Photons lost, {name}"), f64::from(photons) - kept as f64, 0.0);
    }
    Ok(())
}
