//! What a camera is after: the things that `follow` and `watch` name, or the effect.

use std::collections::BTreeMap;

use glam::DVec3;

use super::body::Body;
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
pub(super) fn of_camera(
    keys: &SceneKeys,
    objects: &BTreeMap<String, Body>,
    document: &Document,
) -> Result<[Option<Subject>; 2]> {
    let sources = keys.source.iter().map(|(name, source)| (format!("source.{name}"), &source.body));
    let bodies: Vec<_> = objects
        .iter()
        .map(|(name, body)| (format!("object.{name}"), body))
        .chain(sources)
        .collect();
    let mut known = Vec::new();
    let mut add =
        |table: &str, name: &str, subject| known.push((format!("{table}.{name}"), subject));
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
        let source = wanted.strip_prefix("source.").and_then(|name| keys.source.get(name));
        if source.is_some_and(|source| source.file.is_some()) {
            let problem = format!("{wanted} is a file, which has no one place");
            return Err(document.error(
                &["camera", key],
                &problem,
                "give the camera keyframes instead",
            ));
        }
        let body = bodies.iter().find(|(name, _)| name == wanted);
        let found =
            known.iter().find(|(name, _)| name == wanted).map(|(_, subject)| subject.clone());
        let found = body.map(|(_, body)| Subject::Keyframed(body.path(DVec3::ZERO))).or(found);
        found.map(Some).ok_or_else(|| {
            let names =
                bodies.iter().map(|body| &*body.0).chain(known.iter().map(|other| &*other.0));
            let names: Vec<&str> = names.collect();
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

/// Where the effects start, or without any the objects.
pub(super) fn effect(keys: &SceneKeys, objects: &BTreeMap<String, Body>) -> Vec<DVec3> {
    let time = keys.time.of_frame(*keys.time.frames().start());
    let middle = |body: &Body| body.pose(time).world_point(body.shape.centre());
    let imports = keys.volume.values().map(|volume| &volume.import);
    let imports = imports.chain(keys.points.values().map(|cloud| &cloud.import));
    let effects: Vec<DVec3> = (keys.source.values().map(|source| match &source.file {
        Some(file) => file.import().placement(time).translation,
        None => middle(&source.body),
    }))
    .chain(keys.pot.values().map(|pot| pot.position))
    .chain(keys.liquid.values().map(|liquid| liquid.bounds().iter().sum::<DVec3>() / 2.0))
    .chain(keys.solid.values().map(|solid| solid.pose().position))
    .chain(imports.map(|import| import.placement(time).translation))
    .collect();
    if effects.is_empty() { objects.values().map(middle).collect() } else { effects }
}
