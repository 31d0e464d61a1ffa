//! Camera tracking: a camera that moves with a subject, or turns to look at it.

use std::borrow::Cow;

use glam::DVec3;

use super::cache_files;
use crate::error::Result;
use crate::pipeline::shot::Shot;
use crate::scene::picture::Picture;
use crate::scene::subject::Subject;

/// The picture settings for one frame, with the camera's position and target offset by their
/// subjects.
pub fn aimed<'a>(shot: &Shot, picture: &'a Picture, frame: u32) -> Result<Cow<'a, Picture>> {
    let mut aimed = Cow::Borrowed(picture);
    let [follows, watches] = &picture.subjects;
    let key = |name| shot.scene.document.values.get("camera")?.get(name)?.as_str();
    if let Some(subject) = follows {
        let [place, velocity] = motion_of(shot, (subject, key("follow")), frame)?;
        aimed.to_mut().camera.drift[0] = velocity;
        aimed.to_mut().camera.position = picture.camera.position.map(|offset| place + offset);
    }
    if let Some(subject) = watches.as_ref().or(follows.as_ref()) {
        let [place, velocity] = motion_of(shot, (subject, key("watch").or(key("follow"))), frame)?;
        aimed.to_mut().camera.drift[1] = velocity;
        aimed.to_mut().camera.look_at = picture.camera.look_at.map(|offset| place + offset);
    }
    Ok(aimed)
}

/// The subject's position in metres and velocity in m/s at a frame.
fn motion_of(
    shot: &Shot,
    (subject, key): (&Subject, Option<&str>),
    frame: u32,
) -> Result<[DVec3; 2]> {
    let (clock, time) = (&shot.scene.time, shot.scene.time.of_frame(frame));
    let (name, most) = match subject {
        Subject::Keyframed(path) => {
            // A source is seen only in what it has given the cache.
            let is_source = key.is_some_and(|key| key.starts_with("source."));
            let moment = shot.moment(frame).filter(|_| is_source);
            let (time, speed) = moment.map_or((time, 1.0), |moment| (moment.time, moment.speed));
            return Ok([path.at(time), path.rate(time, clock.speed / clock.fps) * speed]);
        }
        Subject::FirstVertex(name) => (name, 1),
        Subject::Vertices(name) => (name, usize::MAX),
    };
    let points = cache_files::read_points(shot, name, frame)?;
    Ok([points.position, points.velocity].map(|vectors| {
        let sum: DVec3 = vectors.iter().take(most).map(|vector| vector.as_dvec3()).sum();
        sum / vectors.len().clamp(1, most) as f64
    }))
}
