//! Other programs' sequences on the frames of a retimed film. They are retimed as they are read.

use std::io::BufRead;

use glam::Vec3;
use rayon::prelude::*;

use super::foreign::{self, Reading};
use crate::error::Result;
use crate::frame::retime::{self, Air, Between, VELOCITY};
use crate::frame::{COLOUR, COLOURED, Grid, Piece, Points};
use crate::pipeline::shot::Shot;
use crate::scene::foreign::{Cloud, Import, Volume};
use crate::scene::retime::Moment;

pub fn between(shot: &Shot, moment: Moment) -> Between {
    let cache = shot.scene.time.of_cache();
    Between { along: moment.along as f32, seconds: (cache.speed / cache.fps) as f32 }
}

/// Makes a velocity that of the film, so that blur follows the speed.
pub fn pace_grid(velocity: &mut Grid, moment: Moment) {
    let speed = moment.speed as f32;
    let blocks = velocity.channels.par_iter_mut().flatten();
    blocks.for_each(|block| block.update(|_, own| own * speed));
    let constants = velocity.tiles.iter_mut().map(|tile| &mut tile.value);
    constants.chain([&mut velocity.background]).flatten().for_each(|own| *own *= speed);
}

/// The same for points or vertices.
pub fn pace(velocities: &mut [Vec3], moment: Moment) {
    velocities.iter_mut().for_each(|velocity| *velocity *= moment.speed as f32);
}

fn moment_of(shot: &Shot, import: &Import, frame: u32) -> Option<Moment> {
    shot.moment(frame).filter(|_| !import.is_still())
}

/// [`foreign::volume`] on a frame of the film.
pub fn volume(
    shot: &Shot,
    named @ (_, volume): (&String, &Volume),
    frame: u32,
    reading: Reading,
) -> Result<Vec<Piece>> {
    let Some(moment) = moment_of(shot, &volume.import, frame) else {
        return foreign::volume(shot, named, frame, reading);
    };
    let (before, mut pieces) = neighbours(shot, named, moment, reading)?;
    if !moment.is_whole() {
        let set = shot.scene.picture.as_ref().or(shot.scene.unfilmed.as_ref());
        let kelvin_per_unit = (volume.look.temperature_scale as f32).max(f32::MIN_POSITIVE);
        let density_scale = volume.look.density_scale.at(shot.scene.time.of_frame(frame)) as f32;
        let air =
            Air { kelvin_per_unit, density_scale, ..Air::new(set.map_or(0.0, |set| set.air[0])) };
        let count = pieces.len().max(before.as_ref().map_or(0, Vec::len));
        let (mut before, mut after) = (before.map(Vec::into_iter), pieces.into_iter());
        let carried = (0..count).map(|_| {
            let (before, after) = (before.as_mut().map(Iterator::next), after.next());
            let glows = before.iter().flatten().chain(&after).any(|it| it.temperature.is_some());
            let (before, after) = (before.map(grids_of), grids_of(after));
            piece_of(retime::volume(before, after, between(shot, moment), &air), glows)
        });
        pieces = carried.collect();
    }
    for piece in &mut pieces {
        piece.velocity.take_if(|_| reading < Reading::Motion);
        piece.velocity.iter_mut().for_each(|velocity| pace_grid(velocity, moment));
    }
    Ok(pieces)
}

/// It fails as [`volume`] does and is about as large, but is a frame of the sequence as it stands.
pub fn sample_volume(
    shot: &Shot,
    named: (&String, &Volume),
    frame: u32,
    reading: Reading,
) -> Result<Vec<Piece>> {
    match moment_of(shot, &named.1.import, frame) {
        Some(moment) => Ok(neighbours(shot, named, moment, reading)?.1),
        None => foreign::volume(shot, named, frame, reading),
    }
}

/// The frames before and after a moment. Between whole frames they need a velocity.
fn neighbours(
    shot: &Shot,
    named @ (name, volume): (&String, &Volume),
    moment: Moment,
    reading: Reading,
) -> Result<(Option<Vec<Piece>>, Vec<Piece>)> {
    let reading = if moment.is_whole() { reading } else { Reading::Motion };
    let read = |frame| foreign::volume(shot.unretimed(), named, frame, reading);
    let (before, after) = (moment.before.map(read).transpose()?, read(moment.after)?);
    let pieces = || before.iter().flatten().chain(&after);
    let has_smoke = pieces().any(|piece| piece.density.range(0).is_some());
    // The first frame of a sequence is often at rest, and has no such grid.
    let is_lacking = || {
        let later = shot.unretimed().time().frames().nth(1).filter(|_| moment.before.is_none());
        let later = later.and_then(|frame| read(frame).ok()).unwrap_or_default();
        let stands = |piece: &Piece| piece.velocity.is_none();
        pieces().all(stands) && later.iter().all(stands)
    };
    if !moment.is_whole() && has_smoke && is_lacking() {
        let file = shot.beside(&volume.import.numbered(moment.after).unwrap_or_default());
        return Err(shot.scene.document.error(
            &["volume", name, "velocity_grid"],
            &format!(
                "{}: there is no velocity, and retime.speed needs one to carry the volume between frames",
                file.display()
            ),
            "export it with a velocity in m/s and name that grid here, or keep to whole frames, as at speed = 2",
        ));
    }
    Ok((before, after))
}

/// Under the names that our own cache has.
fn grids_of(piece: Option<Piece>) -> Vec<Grid> {
    let Some(Piece { density, temperature, warmth, velocity, colours, flame }) = piece else {
        return Vec::new();
    };
    let [colour, share] = colours.map_or([None, None], |grids| grids.map(Some));
    let all = [
        ("density", Some(density)),
        ("temperature", temperature.or(warmth)),
        (VELOCITY, velocity),
        (COLOUR, colour),
        (COLOURED, share),
        ("flame", flame),
    ];
    all.into_iter().filter_map(|(name, grid)| Some(Grid { name: name.into(), ..grid? })).collect()
}

fn piece_of(mut grids: Vec<Grid>, glows: bool) -> Piece {
    let mut take = |name: &str| Some(grids.remove(grids.iter().position(|it| it.name == name)?));
    let (density, heat) = (take("density").unwrap_or_else(|| Grid::empty(1)), take("temperature"));
    let (temperature, warmth) = if glows { (heat, None) } else { (None, heat) };
    let colours = take(COLOUR).zip(take(COLOURED)).map(Into::into);
    Piece { density, temperature, warmth, velocity: take(VELOCITY), colours, flame: take("flame") }
}

/// [`foreign::points`] on a frame of the film.
pub fn points(shot: &Shot, named @ (_, cloud): (&String, &Cloud), frame: u32) -> Result<Points> {
    let Some(moment) = moment_of(shot, &cloud.import, frame) else {
        return foreign::points(shot, named, frame);
    };
    let read = |frame| foreign::points(shot.unretimed(), named, frame);
    let (before, mut points) = (moment.before.map(read).transpose()?, read(moment.after)?);
    if let Some(before) = &before {
        check_points(shot, named, moment, [before, &points])?;
    }
    if !moment.is_whole() {
        points = retime::points(before.as_ref(), &points, between(shot, moment));
    }
    pace(&mut points.velocity, moment);
    Ok(points)
}

/// Points need ids to be followed by, unless they are as many on each frame.
fn check_points(
    shot: &Shot,
    (name, cloud): (&String, &Cloud),
    moment: Moment,
    [before, after]: [&Points; 2],
) -> Result<()> {
    let (document, key) = (&shot.scene.document, ["points", name, "file"]);
    if before.id.is_empty() || after.id.is_empty() || before.position == after.position {
        return Ok(());
    }
    let (pattern, file) = (cloud.import.file.display(), cloud.import.numbered(moment.after));
    let file = shot.beside(&file.unwrap_or_default());
    if !has_ids(&file) {
        let help = "export them with an `id` property";
        if before.id.len() != after.id.len() {
            let problem = format!(
                "{}: the points have no ids and their number changes, so retime.speed cannot follow them",
                file.display()
            );
            let help = format!("{help}, or keep to whole frames, as at speed = 2");
            return Err(document.error(&key, &problem, &help));
        }
        document.warn(&key, &format!(
            "{pattern}: the points have no ids, so retime.speed follows them by their order\n  help: if that changes, {help}"
        ));
    }
    if before.velocity.iter().chain(&after.velocity).all(|&velocity| velocity == Vec3::ZERO) {
        document.warn(&key, &format!(
            "{pattern}: the points have no velocity, so retime.speed moves them in straight lines between frames\n  help: export vx, vy and vz, in m/s"
        ));
    }
    Ok(())
}

/// From the header of a PLY that has been read without a fault.
fn has_ids(file: &std::path::Path) -> bool {
    let Ok(file) = std::fs::File::open(file) else { return false };
    let lines = std::io::BufReader::new(file).split(b'\n').map_while(std::result::Result::ok);
    let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
    lines.take_while(|line| !line.starts_with("end_header")).any(|line| {
        matches!(line.split_whitespace().collect::<Vec<_>>()[..], ["property", _, "id"])
    })
}
