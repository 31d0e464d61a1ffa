//! Light groups: the picture is made once for each, with all other lights off.

use std::collections::BTreeSet;

use crate::render::Contents;
use crate::scene::material::Material;
use crate::scene::picture::Picture;

/// The lights that are on: one group's, or all.
#[derive(Default)]
pub struct Group(pub Option<String>);

impl Group {
    pub fn has(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|own| own == name)
    }
}

/// Those of the scene, whether or not they shine in this frame, so that every frame has each layer.
pub fn all(picture: &Picture, contents: &Contents) -> Vec<Group> {
    let mut materials = (picture.objects.iter().map(|object| &object.material))
        .chain(picture.ground.iter().map(|ground| &ground.material))
        .chain(contents.meshes.iter().map(|mesh| mesh.material))
        .chain(contents.liquids.iter().map(|liquid| liquid.1));
    let fixed = [
        ("sun", picture.sun.is_some()),
        ("sky", picture.sky.is_some() || picture.environment.is_some()),
        ("fire", !(contents.volumes.is_empty() && contents.trails.is_empty())),
        ("emitters", materials.any(|material| matches!(material, Material::Emitter { .. }))),
    ];
    let lamps = picture.lights.iter().map(|(name, light)| light.group.as_ref().unwrap_or(name));
    let names: BTreeSet<String> =
        (fixed.iter().filter(|group| group.1).map(|group| group.0.into()))
            .chain(lamps.cloned())
            .collect();
    names.into_iter().map(|name| Group(Some(name))).collect()
}
