//! Sources, forces, objects and lamps as bodies, each hung on its `parent`.

use std::collections::BTreeMap;

use glam::DVec3;

use super::body::Body;
use super::object::ObjectKeys;
use super::shape::{Mount, Placement, Shapes};
use super::transform::{Transform, linear};
use super::{Document, SceneKeys, advice};
use crate::error::Result;
use crate::math::track::Track;

/// Its table and its name, such as `object.car`, to what is known of it.
type Things<'a> = BTreeMap<String, Thing<'a>>;

struct Thing<'a> {
    table: &'a str,
    name: &'a str,
    parent: Option<&'a str>,
    position: &'a Track<DVec3>,
    /// A lamp has none.
    placement: Option<Placement<'a>>,
}

struct Hung {
    body: Body,
    /// What its children hang on, and what it hangs on itself.
    mount: Mount,
    carrier: Option<Transform>,
}

struct Rigger<'a, 'b> {
    things: &'a Things<'a>,
    shapes: &'a mut Shapes<'b>,
    document: &'a Document,
    /// The times of the first and the last frame.
    shot: [f64; 2],
    /// The sources that have `from`.
    files: Vec<String>,
    hung: BTreeMap<String, Hung>,
}

/// Gives each source and force its body and moves each lamp. Returns the objects' bodies.
pub(super) fn hang(
    keys: &mut SceneKeys,
    shapes: &mut Shapes,
    document: &Document,
) -> Result<BTreeMap<String, Body>> {
    let objects = keys
        .object
        .iter()
        .map(|(name, own)| ("object", name, &own.parent, &own.position, Some(own.placement())));
    let sources = keys
        .source
        .iter()
        .map(|(name, own)| ("source", name, &own.parent, &own.position, Some(own.placement())));
    let forces = keys
        .force
        .iter()
        .map(|(name, own)| ("force", name, &own.parent, &own.position, Some(own.placement())));
    let lamps =
        keys.light.iter().map(|(name, own)| ("light", name, &own.parent, &own.position, None));
    let things: Things = (objects.chain(sources).chain(forces).chain(lamps))
        .map(|(table, name, parent, position, placement)| {
            (
                format!("{table}.{name}"),
                Thing { table, name, parent: parent.as_deref(), position, placement },
            )
        })
        .collect();
    // Where a source sits on its parent must not depend on `[retime]`.
    let (cache, film) = (keys.time.of_cache(), keys.time);
    let end = [cache, film].map(|time| time.of_frame(*time.frames().end()));
    let shot = [cache.of_frame(*cache.frames().start()), end[0].max(end[1])];
    let files = keys.source.iter().filter(|(_, source)| source.file.is_some());
    let files = files.map(|(name, _)| format!("source.{name}")).collect();
    let mut rigger =
        Rigger { things: &things, shapes, document, shot, files, hung: BTreeMap::new() };
    things.keys().try_for_each(|key| rigger.hang(key, &mut Vec::new()))?;

    let mut hung = rigger.hung;
    let mut take =
        |table: &str, name: &str| hung.remove(&format!("{table}.{name}")).expect("each was hung");
    for (name, source) in &mut keys.source {
        let Hung { body, carrier, .. } = take("source", name);
        // A plain shape in its own object keeps its meaning: it fills a bowl.
        let may_coat = body.transform.own_position().is_none()
            || shapes.is_from_shot(source.placement().shape);
        let is_twin = |object: &&ObjectKeys| {
            object.placement().coincides(&source.placement()) && object.parent == source.parent
        };
        let mut twins = keys.object.values().filter(is_twin);
        source.coats =
            may_coat && twins.any(|object| object.collides != Some(false) && !object.hollow);
        (source.body, source.carrier) = (body, carrier);
    }
    keys.force.iter_mut().for_each(|(name, force)| force.body = take("force", name).body);
    for (name, lamp) in &mut keys.light {
        let Some(carrier) = take("light", name).carrier else { continue };
        // A lamp is only ever asked for at the frames' times.
        for track in [&mut lamp.position, &mut lamp.look_at] {
            let times = keys.time.frames().map(|frame| keys.time.of_frame(frame));
            *track = linear(
                times.map(|time| (time, carrier.pose(time).world_point(track.at(time)))).collect(),
            );
        }
    }
    let body = |(name, object): (&String, &ObjectKeys)| {
        (name.clone(), Body { hollow: object.hollow, ..take("object", name).body })
    };
    Ok(keys.object.iter().map(body).collect())
}

impl<'a> Rigger<'a, '_> {
    /// `below` are the things that wait for this one.
    fn hang(&mut self, key: &'a str, below: &mut Vec<&'a str>) -> Result<()> {
        let (thing, document) = (&self.things[key], self.document);
        let refuse = |problem: &str, help: &str| {
            document.error(&[thing.table, thing.name, "parent"], problem, help)
        };
        if self.hung.contains_key(key) {
            return Ok(());
        }
        below.push(key);
        let mut carrier = None;
        if let Some(wanted) = thing.parent {
            let parent =
                self.find(wanted, key).map_err(|(problem, help)| refuse(&problem, &help))?;
            if self.files.iter().any(|file| file == parent) {
                let problem = format!("{parent} is a file, which has no one place");
                return Err(refuse(&problem, "hang this on a shape, or give it keyframes"));
            }
            if let Some(at) = below.iter().position(|&other| other == parent) {
                let problem = format!(
                    "this is a circle: {} hangs on {parent}",
                    below[at..].join(" hangs on ")
                );
                return Err(refuse(&problem, "remove one of those `parent` keys"));
            }
            self.hang(parent, below)?;
            let found = self.hung[parent].mount.at(thing.position.at(self.shot[0]), self.shot)?;
            carrier = Some(found.ok_or_else(|| {
                let problem = format!("{parent} changes its topology or is hidden during the shot, so no point of it can be followed");
                refuse(&problem, "hang this on a mesh that keeps its faces")
            })?);
        }
        let (body, mount) = match &thing.placement {
            Some(placement) => {
                self.shapes.body(placement, [thing.table, thing.name, "shape"], carrier.as_ref())?
            }
            None => {
                let own = Transform::keyed(thing.position.clone(), Track::default());
                (Body::default(), Mount::rigid(carrier.iter().fold(own, Transform::under)))
            }
        };
        self.hung.insert(key.into(), Hung { body, mount, carrier });
        Ok(())
    }

    /// By its table and name, or by a name that no third thing has. The error is a problem and its help.
    fn find(&self, wanted: &str, asker: &str) -> std::result::Result<&'a str, (String, String)> {
        let is_meant = |(key, thing): &(&String, &Thing)| {
            thing.table != "force" && (*key == wanted || (thing.name == wanted && *key != asker))
        };
        let found: Vec<&str> =
            self.things.iter().filter(is_meant).map(|(key, _)| key.as_str()).collect();
        match found[..] {
            [only] => Ok(only),
            [] => {
                let others: Vec<&str> = self
                    .things
                    .keys()
                    .map(String::as_str)
                    .filter(|&key| key != asker && !key.starts_with("force."))
                    .collect();
                Err((
                    format!("there is no object, source or lamp `{wanted}`"),
                    advice::suggest(wanted, &others),
                ))
            }
            _ => Err((
                format!("several things are named `{wanted}`"),
                format!("write \"{}\"", found.join("\" or \"")),
            )),
        }
    }
}
