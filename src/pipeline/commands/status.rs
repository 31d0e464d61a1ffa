//! `status`: what is done, what is stale, and which setting made it so.

use rayon::prelude::*;

use super::clean;
use crate::error::Result;
use crate::pipeline::cache::coverage;
use crate::pipeline::cache::identity::Relation;
use crate::pipeline::cache::keys::Keys;
use crate::pipeline::cache::records::{Records, changes};
use crate::pipeline::shot::Shot;
use crate::pipeline::stages::movie;
use crate::scene::foreign::Up;
use crate::store::{BakeKind, Checkpoints, Freshness};

/// Limit on the frame ranges that are listed for one stage.
const MOST_LINES: usize = 12;

/// For each stage of `run`: its name, its first frame and each frame's state. A stage without
/// frames has a single state.
pub struct Status(Vec<(String, Option<u32>, Vec<Freshness>)>);

impl Status {
    /// Reads the state of every stage. The MP4 is left out, since it needs ffmpeg.
    pub fn of(records: &Records) -> Result<Self> {
        let (shot, mut stages) = (records.shot, Vec::new());
        let (scene, pictures) = (&shot.scene, records.pictures()?);
        let bakes = [
            ("simulate", scene.simulation.is_some(), &records.bake),
            ("upres", scene.upres.is_some(), &records.upres),
        ];
        for (name, _, bake) in bakes.into_iter().filter(|stage| stage.1) {
            let first = *scene.time.frames().start();
            let changes = bake.as_ref().and_then(|bake| changes(shot, records.keys, bake));
            let freshness =
                |frame| match (bake.as_ref().map(|bake| bake.freshness(frame)), &changes) {
                    (None | Some(Freshness::Missing), _) => Freshness::Missing,
                    (_, Some(changes)) => Freshness::Stale(changes.clone()),
                    (Some(freshness), None) => freshness,
                };
            let frames = (first..=*shot.unretimed().frames.end()).into_par_iter().map(freshness);
            stages.push((name.into(), Some(first), frames.collect()));
        }
        if shot.is_retimed && scene.simulation.is_some() {
            let frames = shot.frames.clone().map(|frame| records.cached(frame));
            stages.push(("retime".into(), Some(*shot.frames.start()), frames.collect()));
        }
        if shot.surfaced_liquids().next().is_some() {
            let frames = shot.surfaced_frames().map(|frame| records.surface(frame).freshness());
            stages.push((
                "surface".into(),
                Some(*shot.surfaced_frames().start()),
                frames.collect::<Result<_>>()?,
            ));
        }
        if scene.export.stage {
            let export = records.export(Up::Z, coverage::usd_frames(records));
            stages.push(("export".into(), None, vec![export.freshness()?]));
        }
        for (at, name) in
            ["render", "develop"].into_iter().enumerate().filter(|_| !pictures.is_empty())
        {
            let frames = pictures.iter().map(|picture| picture[at].clone());
            stages.push((name.into(), Some(*shot.frames.start()), frames.collect()));
        }
        if let Some(([gif, _], _)) = movie::tasks(records)? {
            stages.push(("movie".into(), None, vec![gif.freshness()?]));
        }
        for name in shot.figures() {
            stages.push((
                format!("figure.{name}"),
                None,
                vec![records.figure(name, &pictures).freshness()?],
            ));
        }
        Ok(Self(stages))
    }

    pub fn is_done(&self) -> bool {
        self.0.iter().flat_map(|stage| &stage.2).all(Freshness::is_done)
    }

    fn lines(&self) -> Vec<(String, String)> {
        let mut lines = Vec::new();
        for (name, first, states) in &self.0 {
            let Some(mut frame) = *first else {
                lines.push((name.clone(), states[0].to_string()));
                continue;
            };
            let done = states.iter().filter(|freshness| freshness.is_done()).count();
            lines.push((name.clone(), format!("{done} of {} frames done", states.len())));
            let mut runs = Vec::new();
            for run in states.chunk_by(|a, b| a == b) {
                let last = frame + run.len() as u32 - 1;
                let frames =
                    if last > frame { format!("{frame}-{last}") } else { frame.to_string() };
                runs.extend((!run[0].is_done()).then(|| format!("{frames}: {}", run[0])));
                frame = last + 1;
            }
            if runs.len() > MOST_LINES {
                runs.splice(MOST_LINES.., ["and more".into()]);
            }
            lines.extend(runs.into_iter().map(|run| (String::new(), run)));
        }
        lines
    }
}

pub fn report(shot: &Shot) -> Result<String> {
    let (keys, root) = (Keys::new(shot), &shot.folder.root);
    Checkpoints::refuse_newer(root)?;
    let mut lines = vec![("output".to_owned(), root.display().to_string())];
    if let Some((Relation::Other, owner)) = shot.relation(root)? {
        lines.push((
            String::new(),
            format!("it belongs to another scene, {}", shot.describe(&owner)),
        ));
    }
    let records = Records::read(shot, &keys)?;
    let status = Status::of(&records)?;
    lines.extend(status.lines());
    // These outputs are optional, so list them only if they exist and are stale.
    let mp4 = movie::tasks(&records)?.map(|([_, mp4], _)| mp4.freshness()).transpose()?;
    let y_up = records.y_up_changes(coverage::usd_frames(&records))?.map(Freshness::Stale);
    let mut is_done = status.is_done();
    for (name, freshness) in [("y-up", y_up), ("mp4", mp4)] {
        if let Some(stale @ Freshness::Stale(_)) = freshness {
            lines.push((name.into(), stale.to_string()));
            is_done = false;
        }
    }
    if let Some(frame) = Checkpoints::frames(root, BakeKind::Simulation).last() {
        let is_preroll = *frame < i64::from(*shot.scene.time.frames().start());
        let place = if is_preroll { "in the pre-roll".into() } else { format!("frame {frame}") };
        lines.push(("checkpoint".into(), place));
    }
    lines.extend(clean::list(shot, &keys).into_iter().map(|line| ("set aside".into(), line)));
    let width = lines.iter().map(|line| line.0.chars().count()).max().unwrap_or(0);
    let text: String =
        lines.iter().map(|(name, text)| format!("{name:width$}  {text}\n")).collect();
    Ok(if is_done { text + "There is nothing to do.\n" } else { text })
}
