//! The shot as a GIF, and as an MP4 if ffmpeg is installed.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rayon::prelude::*;

use super::records::Records;
use super::{Event, Listener, Shot, finish};
use crate::develop::shrunk;
use crate::error::{Error, Result};
use crate::formats::gif;
use crate::par;
use crate::store::{self, Standing};

const WIDEST_GIF: u32 = 640;
/// A longer shot leaves frames out of its GIF.
const MOST_GIF_FRAMES: f64 = 1000.0;

/// H.264 wants even sides. The codes stay sRGB, and the tags say so.
const FILTERS: &str = "pad=ceil(iw/2)*2:ceil(ih/2)*2,\
    scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd+full_chroma_int,format=yuv420p,\
    setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1";

/// Of the frames that were asked for, if there are several.
pub fn is_wanted(shot: &Shot) -> bool {
    let Shot { scene, frames, folder, .. } = shot;
    scene.picture.is_some()
        && scene.develop.movie
        && !folder.is_region
        && frames.start() < frames.end()
}

pub fn make(records: &Records, pictures: &[[Standing; 2]], listener: Listener) -> Result<()> {
    let shot = records.shot;
    let Some(picture) = shot.scene.picture.as_ref().filter(|_| is_wanted(shot)) else {
        return Ok(());
    };
    records.movie("gif", pictures).unless_done(shot.force, || make_gif(shot))?;
    records.movie("mp4", pictures).unless_done(shot.force, || {
        let path = shot.folder.movie("mp4");
        match encode(shot, picture.render.size.map(|side| side.0)) {
            Ok(Some(bytes)) => {
                store::write(&path, |file| file.write_all(&bytes).map_err(Error::unwritable))?;
                return Ok(vec![path]);
            }
            Ok(None) if path.exists() => listener(Event::Warning(&format!(
                "{}: this movie is of an earlier run\n  help: put ffmpeg on the path to make it again",
                path.display()
            ))),
            Ok(None) => {}
            Err(cause) => listener(Event::Warning(&format!(
                "{}: ffmpeg failed: {cause}\n  help: every frame is kept. Try another build of ffmpeg, or set develop.movie = false",
                path.display()
            ))),
        }
        Ok(Vec::new())
    })
}

fn make_gif(shot: &Shot) -> Result<Vec<PathBuf>> {
    let (count, fps) = (shot.frames.clone().count(), shot.scene.time.fps);
    let stride = (fps / gif::FASTEST).max(count as f64 / MOST_GIF_FRAMES).ceil();
    let frames: Vec<u32> = shot.frames.clone().step_by(stride as usize).collect();
    let small =
        frames.par_iter().map(|&frame| Ok(shrunk(&finish::read_shown(shot, frame)?, WIDEST_GIF)));
    let (small, path) = (par::finish_all::<_, Error>(small)?, shot.folder.movie("gif"));
    store::write(&path, |file| gif::write(file, &small, fps / stride)).map(|()| vec![path])
}

/// `None` without ffmpeg. Frames go through a pipe, so that no name of the user's reaches it.
fn encode(shot: &Shot, [width, height]: [u32; 2]) -> std::io::Result<Option<Vec<u8>>> {
    let scratch = tempfile::tempdir()?;
    let [movie, log] = ["movie.mp4", "log"].map(|name| scratch.path().join(name));
    let input = format!(
        "-loglevel error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -framerate {} -i - \
         -vf {FILTERS} -crf 17 -movflags +faststart -color_range tv -colorspace bt709 \
         -color_primaries bt709 -color_trc iec61966-2-1",
        shot.scene.time.fps
    );
    let mut command = Command::new("ffmpeg");
    command.args(input.split_whitespace()).arg(&movie).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut ffmpeg = match command.stderr(std::fs::File::create(&log)?).spawn() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    let sent = ffmpeg.stdin.take().map_or(Ok(()), |mut pipe| {
        shot.frames.clone().try_for_each(|frame| {
            pipe.write_all(&finish::read_shown(shot, frame).map_err(std::io::Error::other)?)
        })
    });
    let status = ffmpeg.wait()?;
    if !status.success() {
        let said = String::from_utf8_lossy(&std::fs::read(log)?).lines().next().map(str::to_owned);
        return Err(std::io::Error::other(said.unwrap_or(status.to_string())));
    }
    sent.and_then(|()| std::fs::read(movie).map(Some))
}
