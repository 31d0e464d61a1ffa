//! What `camera.follow` and `camera.watch` name.

use glam::DVec3;

use super::{Document, SceneKeys, advice};
use crate::error::Result;
use crate::math::track::Track;

#[derive(Clone, Debug)]
pub enum Subject {
    Keyframed(Track<DVec3>),
    /// Of the cache's PLY sequence with this name.
    FirstVertex(String),
    /// Their mean.
    Vertices(String),
}

/// What the camera follows, and what it watches.
pub(super) fn of_camera(keys: &SceneKeys, document: &Document) -> Result<[Option<Subject>; 2]> {
    let mut known = Vec::new();
    let mut add =
        |table: &str, name: &str, subject| known.push((format!("{table}.{name}"), subject));
    for (name, object) in &keys.object {
        add("object", name, Subject::Keyframed(object.position.clone()));
    }
    for (name, source) in &keys.source {
        add("source", name, Subject::Keyframed(source.body().position));
    }
    for name in keys
        .balloon
        .iter()
        .filter(|balloon| balloon.1.visible != Some(false))
        .map(|balloon| balloon.0)
    {
        add("balloon", name, Subject::FirstVertex(format!("{name}.rig")));
    }
    let particles = (keys.liquid.keys().map(|name| ("liquid", name)))
        .chain(keys.pot.keys().map(|name| ("pot", name)))
        .chain(keys.solid.keys().map(|name| ("solid", name)))
        .chain(keys.burst.keys().map(|name| ("burst", name)));
    particles.for_each(|(table, name)| add(table, name, Subject::Vertices(name.clone())));

    let find = |key: &str, wanted: Option<&String>| {
        let Some(wanted) = wanted else { return Ok(None) };
        let found =
            known.iter().find(|(name, _)| name == wanted).map(|(_, subject)| subject.clone());
        found.map(Some).ok_or_else(|| {
            let names: Vec<&str> = known.iter().map(|(name, _)| name.as_str()).collect();
            document.error(
                &["camera", key],
                &format!("there is no `{wanted}` to be seen"),
                &advice::suggest(wanted, &names),
            )
        })
    };
    let camera = keys.camera.as_ref();
    Ok([
        find("follow", camera.and_then(|camera| camera.follow.as_ref()))?,
        find("watch", camera.and_then(|camera| camera.watch.as_ref()))?,
    ])
}
