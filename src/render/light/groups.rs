//! Light groups. Each contribution to a pixel carries the group of the light that it came from.

use std::collections::BTreeSet;

use crate::render::contents::Contents;
use crate::scene::material::Material;
use crate::scene::picture::Picture;
use crate::scene::render::LayerKind;

/// A number among the [`Groups`], or past them if the picture has none.
#[derive(Clone, Copy)]
pub struct Group(pub u32);

#[derive(Clone)]
pub struct Groups {
    /// In order. Empty unless the picture asks for them.
    pub names: Vec<String>,
    pub sun: Group,
    /// With the environment.
    pub sky: Group,
    pub fire: Group,
    pub emitters: Group,
}

impl Group {
    pub const NONE: Self = Self(u32::MAX);
}

impl Groups {
    /// Those of the scene, whether or not they shine in this frame, so every frame has each layer.
    pub fn new(picture: &Picture, contents: &Contents) -> Self {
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
        let present = fixed.iter().filter(|group| group.1).map(|group| group.0.into());
        let wanted = picture.render.layers.contains(&LayerKind::Lights);
        let names: BTreeSet<String> = present.chain(lamps.cloned()).filter(|_| wanted).collect();
        let names: Vec<String> = names.into_iter().collect();
        let [sun, sky, fire, emitters] = fixed.map(|(name, _)| find(&names, name));
        Self { names, sun, sky, fire, emitters }
    }

    pub fn named(&self, name: &str) -> Group {
        find(&self.names, name)
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.names.len()
    }
}

fn find(names: &[String], name: &str) -> Group {
    let found = names.binary_search_by(|other| other.as_str().cmp(name));
    found.map_or(Group::NONE, |index| Group(index as u32))
}
