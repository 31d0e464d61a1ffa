//! What simulated photons meet in one frame, laid out as for a picture but with no camera.

use std::sync::Arc;

use super::Targets;
use crate::error::Result;
use crate::geom::{MeshTree, Morph, Pose, Shape};
use crate::render::medium::{Medium, Recipe, Volume};
use crate::render::scene::surfaces::Surfaces;
use crate::scene::material::Material;
use crate::scene::object::{Ground, Object};

/// In metres: see [`Targets::new`].
const CHORD_TOLERANCE: f64 = 1e-6;

pub struct Set<'a> {
    span: [f64; 2],
    objects: &'a [Object],
    /// By their numbers among the surfaces.
    morphs: Vec<(usize, Morph)>,
    surfaces: Surfaces,
    media: Vec<Medium>,
}

impl<'a> Set<'a> {
    /// Through a `span` of seconds. Surfaces are numbered in the order given. The `meshes` and the
    /// `volumes` stand still in it.
    pub fn new(
        span: [f64; 2],
        (ground, objects): (Option<&Ground>, &'a [Object]),
        morphs: &[(&Morph, &Material)],
        meshes: &[(Arc<MeshTree>, &Material)],
        volumes: &[Volume],
    ) -> Result<Self> {
        let time = span[1].next_down();
        let rigid =
            objects.iter().map(|it| (it.body.shape.clone(), it.body.pose(time), &it.material));
        let trees = morphs.iter().map(|(morph, material)| (morph.end.clone(), *material));
        let trees = trees.chain(meshes.iter().cloned());
        let trees = trees.map(|(tree, material)| (Shape::Mesh(tree), Pose::IDENTITY, material));
        let surfaces = Surfaces::still(ground, rigid.chain(trees));
        let deforming = objects.iter().map(|object| object.body.morph(span, true));
        let morphs = deforming.chain(morphs.iter().map(|&(morph, _)| Some(morph.clone())));
        let morphs = morphs.enumerate().filter_map(|(number, morph)| Some((number, morph?)));
        let media = volumes.iter().flat_map(|volume| {
            let recipes = Recipe::new(volume, span[1], 0.0, None).split(volume).into_iter();
            recipes.filter_map(move |recipe| Medium::new(volume, &recipe).transpose())
        });
        Ok(Self {
            span,
            objects,
            morphs: morphs.collect(),
            surfaces,
            media: media.collect::<Result<_>>()?,
        })
    }

    /// For photons of up to this `speed`, in m/s.
    pub fn targets(&self, speed: f64) -> Targets<'_> {
        let scene = (&self.surfaces, &self.media[..]);
        Targets::new(scene, self.objects, &self.morphs, self.span, (speed, CHORD_TOLERANCE))
    }
}
