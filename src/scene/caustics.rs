//! Light that passes glass or a mirror: the default method follows it, and "path" may lose it.

use super::light::Kind;
use super::material::Material;
use super::picture::Picture;
use super::render::Method;
use super::{Document, Scene};
use crate::optics::is_sharp;

/// Paths hit a sun of this angular diameter, in degrees, often enough to show its caustics.
const WIDE_SUN: f64 = 5.0;
/// The same for a bulb's radius, in metres. It is about as wide from a metre away.
const WIDE_BULB: f64 = 0.05;

impl Scene {
    /// Whether the file or an edit sets `render.method`.
    pub(super) fn names_method(&self) -> bool {
        self.document.values.get("render").is_some_and(|render| render.get("method").is_some())
    }

    /// Fills in `render.method` if it is not set. Every keyframe counts, so one method draws the
    /// whole shot.
    pub(super) fn with_default_method(mut self) -> Self {
        if !self.names_method()
            && let Some(picture) = &mut self.picture
            && first_specular(picture).is_some()
            && sends_photons(picture)
        {
            picture.render.method = Method::Photon;
        }
        self
    }
}

/// A warning if "path" is to draw the caustics of a light that is too small to be hit by chance.
/// Shadow rays cannot reach it either, since they do not refract or reflect.
pub(super) fn warning(picture: &Picture, document: &Document) -> Option<String> {
    // A caustic takes one bounce at the glass, and one where it lands.
    if picture.render.method != Method::Path || picture.render.bounces.0 < 2 {
        return None;
    }
    let (light, surface) = (first_small_light(picture)?, first_specular(picture)?);
    Some(format!(
        "{}: \"path\" finds little or none of the light of [{light}] that [{surface}] lets through or reflects\n  \
         help: set method = \"photon\", or leave `method` out",
        document.place(&["render", "method"])
    ))
}

/// The table of the first surface that throws caustics. Those of plastic's coat are too faint to
/// count, and shadow rays light a rough surface directly.
fn first_specular(picture: &Picture) -> Option<String> {
    let (table, _) = picture.materials().find(|(_, material)| {
        !matches!(material, Material::Plastic { .. }) && material.alpha().is_some_and(is_sharp)
    })?;
    Some(table)
}

/// Whether a sun, a lamp or an emitter ever shines.
fn sends_photons(picture: &Picture) -> bool {
    picture.sun.iter().any(|sun| sun.irradiance.shines())
        || picture.lights.values().any(|light| light.intensity.shines())
        || picture.materials().any(|(_, material)| material.emits())
}

/// The table of the first light that is a point, or nearly.
fn first_small_light(picture: &Picture) -> Option<String> {
    if picture.sun.iter().any(|sun| sun.angle < WIDE_SUN && sun.irradiance.shines()) {
        return Some("sun".into());
    }
    let (name, _) = picture.lights.iter().find(|(_, light)| match light.kind {
        Kind::Point { radius } | Kind::Spot { radius, .. } => {
            radius < WIDE_BULB && light.intensity.shines()
        }
        Kind::Area { .. } => false,
    })?;
    Some(format!("light.{name}"))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::scene::Quality;

    const GLASS: &str = "object.globe={shape.sphere.radius=1,material.glass={}}";
    const LAMP: &str = "light.bulb.position=[0,0,2]";
    const PATH: &str = "render.method='path'";

    fn scene(edits: &[&str], quality: Quality) -> Scene {
        let edits: Vec<String> = edits.iter().map(ToString::to_string).collect();
        let text = "camera.position = [0, -5, 1]";
        let mut scene = Scene::parse(Path::new("a.toml"), text, &edits).unwrap();
        quality.apply(&mut scene).unwrap();
        scene
    }

    fn method(edits: &[&str], quality: Quality) -> Method {
        scene(edits, quality).picture.unwrap().render.method
    }

    fn warned(edits: &[&str], quality: Quality) -> Option<String> {
        let scene = scene(edits, quality);
        warning(scene.picture.as_ref().unwrap(), &scene.document)
    }

    #[test]
    fn any_specular_surface_with_any_light_defaults_to_photon() {
        for surface in [
            GLASS,
            "ground.material.mirror={}",
            "ground.material.metal.roughness=0.35",
            "liquid.water={shape.sphere.radius=0.2,material.glass={}}",
            "solid.jelly={preset='jelly',shape.sphere.radius=0.2,material.glass={}}",
            "points.beads={file='beads.ply',material.glass={}}",
            "balloon.foil.material.mirror={}",
        ] {
            for light in [
                LAMP,
                "sun={}",
                "light.panel={kind.area={},position=[0,0,2]}",
                "light.late={position=[0,0,2],intensity.keys=[[100,0],[101,5]]}",
                "object.coal={shape.sphere.radius=1,material.emitter={}}",
            ] {
                let found = method(&[surface, light], Quality::Final);
                assert_eq!(found, Method::Photon, "{surface} {light}");
            }
        }
    }

    #[test]
    fn other_scenes_default_to_path() {
        for edits in [
            [GLASS, "sky={}"],
            [GLASS, "sun.irradiance=0"],
            [GLASS, "ground.material.emitter.radiance=0"],
            [LAMP, "ground={}"],
            [LAMP, "ground.material.plastic={}"],
            [LAMP, "ground.material.metal.roughness=0.4"],
            [LAMP, "ground.material.glass.roughness=0.4"],
        ] {
            assert_eq!(method(&edits, Quality::Final), Method::Path, "{edits:?}");
        }
    }

    #[test]
    fn a_named_method_stands_and_a_draft_of_the_default_is_marched() {
        assert_eq!(method(&[GLASS, LAMP, PATH], Quality::Final), Method::Path);
        assert_eq!(method(&[GLASS, LAMP], Quality::Preview), Method::Photon);
        assert_eq!(
            method(&[GLASS, LAMP, "render.method='photon'"], Quality::Draft),
            Method::Photon
        );
        let draft = scene(&[GLASS, LAMP, "render.samples=256"], Quality::Draft);
        let render = draft.picture.unwrap().render;
        assert!(render.method == Method::March && render.samples.is_none());
    }

    #[test]
    fn path_is_warned_of_only_where_it_loses_light() {
        for (light, table) in [
            (LAMP, "[light.bulb]"),
            ("light.key={kind.spot.radius=0.01,position=[0,0,2]}", "[light.key]"),
            ("sun={}", "[sun]"),
        ] {
            let text = warned(&[GLASS, light, PATH], Quality::Final).unwrap();
            assert!(text.starts_with(&format!("a.toml: --set {PATH}: render.method: ")), "{text}");
            let phrases = [table, "[object.globe]", "help: set method = \"photon\""];
            assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
        }
        for edits in [
            &[GLASS, LAMP][..],
            &[LAMP, PATH],
            &[GLASS, PATH, "sun.angle=20"],
            &[GLASS, PATH, "light.panel={kind.area={},position=[0,0,2]}"],
            &[GLASS, PATH, LAMP, "light.bulb.kind.point.radius=0.1"],
            &[GLASS, PATH, LAMP, "render.bounces=1"],
        ] {
            assert_eq!(warned(edits, Quality::Final), None, "{edits:?}");
        }
        assert_eq!(warned(&[GLASS, LAMP, PATH], Quality::Draft), None);
    }

    #[test]
    fn adaptive_is_reported_as_unused_when_the_default_is_photon() {
        let scene = scene(&[GLASS, LAMP, "render.adaptive=true"], Quality::Final);
        scene.warn_of_unused_render_keys(Quality::Final);
        let text = scene.document.take_warnings().concat();
        assert!(text.contains("render.adaptive: this is ignored"), "{text}");
        assert!(text.contains("default method is \"photon\""), "{text}");
    }
}
