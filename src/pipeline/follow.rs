//! A camera that moves with something, or turns to watch it.

use std::borrow::Cow;

use glam::DVec3;

use super::{Shot, cached};
use crate::error::Result;
use crate::scene::picture::Picture;
use crate::scene::subject::Subject;

/// The picture with its camera placed for one frame.
pub fn aimed<'a>(shot: &Shot, picture: &'a Picture, frame: u32) -> Result<Cow<'a, Picture>> {
    let mut aimed = Cow::Borrowed(picture);
    let [follows, watches] = &picture.subjects;
    if let Some(subject) = follows {
        let place = place_of(shot, subject, frame)?;
        aimed.to_mut().camera.position = picture.camera.position.map(|offset| place + offset);
    }
    if let Some(subject) = watches.as_ref().or(follows.as_ref()) {
        let place = place_of(shot, subject, frame)?;
        aimed.to_mut().camera.look_at = picture.camera.look_at.map(|offset| place + offset);
    }
    Ok(aimed)
}

fn place_of(shot: &Shot, subject: &Subject, frame: u32) -> Result<DVec3> {
    let (name, most) = match subject {
        Subject::Keyframed(position) => return Ok(position.at(shot.scene.time.of_frame(frame))),
        Subject::FirstVertex(name) => (name, 1),
        Subject::Vertices(name) => (name, usize::MAX),
    };
    let mut positions = cached::read_points(shot, name, frame)?.position;
    positions.truncate(most);
    Ok(positions.iter().map(|position| position.as_dvec3()).sum::<DVec3>()
        / positions.len().max(1) as f64)
}
