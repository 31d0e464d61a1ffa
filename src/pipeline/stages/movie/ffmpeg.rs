//! Encoding an MP4 with the best encoder that the installed ffmpeg has.

use std::io::{self, ErrorKind, Write};
use std::process::{Command, Output, Stdio};

use crate::pipeline::shot::Shot;
use crate::pipeline::stages::develop;

/// The fallback encoder, which every build of ffmpeg has.
pub const LAST_RESORT: &str = "mpeg4";

/// Pads to the even sides that H.264 needs. Pixel values stay sRGB, and are tagged as such.
const FILTERS: &str = "pad=ceil(iw/2)*2:ceil(ih/2)*2,\
    scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd+full_chroma_int,format=yuv420p,\
    setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1";

/// Encoders in order of preference, with quality flags. Without the flags, all but the first
/// default to a low bit rate.
fn encoders(pixels_per_second: f64) -> [(&'static str, String); 3] {
    // OpenH264 has no constant-quality mode. One bit a pixel is about a twelfth of the raw rate.
    let bit_rate = pixels_per_second.clamp(1e6, 2e8) as u64;
    [
        ("libx264", "-crf 17".into()),
        ("libopenh264", format!("-b:v {bit_rate}")),
        (LAST_RESORT, "-qmin 1 -q:v 1".into()),
    ]
}

fn list_encoders() -> io::Result<Output> {
    Command::new("ffmpeg").args(["-hide_banner", "-encoders"]).stdin(Stdio::null()).output()
}

pub fn is_installed() -> bool {
    list_encoders().is_ok()
}

/// The MP4's bytes and the encoder's name, or `None` if ffmpeg is not installed.
pub fn encode(
    shot: &Shot,
    frames: &[u32],
    size: [u32; 2],
) -> io::Result<Option<(Vec<u8>, &'static str)>> {
    let listing = match list_encoders() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        other => String::from_utf8_lossy(&other?.stdout).into_owned(),
    };
    let is_listed =
        |name: &str| listing.lines().any(|line| line.split_whitespace().nth(1) == Some(name));
    let [h264 @ .., last] = encoders(f64::from(size[0]) * f64::from(size[1]) * shot.scene.time.fps);
    let attempt = |(name, quality): &(&'static str, String)| {
        run(shot, frames, size, &format!("-c:v {name} {quality}")).map(|movie| (movie, *name))
    };
    // A listed encoder may still fail: OpenH264 refuses large frames, and may be only a stub.
    let best = h264.iter().filter(|encoder| is_listed(encoder.0)).find_map(|at| attempt(at).ok());
    best.map_or_else(|| attempt(&last), Ok).map(Some)
}

/// Runs ffmpeg once. Frames go through a pipe, so that it never parses a file name of the user's.
fn run(shot: &Shot, frames: &[u32], [width, height]: [u32; 2], codec: &str) -> io::Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let [movie, log] = ["movie.mp4", "log"].map(|name| scratch.path().join(name));
    let [numerator, denominator] = shot.scene.time.frame_rate();
    let arguments = format!(
        "-loglevel error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -framerate {numerator}/{denominator} -i - \
         -vf {FILTERS} {codec} -movflags +faststart -color_range tv -colorspace bt709 \
         -color_primaries bt709 -color_trc iec61966-2-1"
    );
    let mut command = Command::new("ffmpeg");
    command
        .args(arguments.split_whitespace())
        .arg(&movie)
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    let mut ffmpeg = command.stderr(std::fs::File::create(&log)?).spawn()?;
    let sent = ffmpeg.stdin.take().map_or(Ok(()), |mut pipe| {
        frames.iter().try_for_each(|&frame| {
            pipe.write_all(&develop::read_shown(shot, frame).map_err(io::Error::other)?)
        })
    });
    let status = ffmpeg.wait()?;
    if !status.success() {
        let said = String::from_utf8_lossy(&std::fs::read(log)?).lines().next().map(str::to_owned);
        return Err(io::Error::other(said.unwrap_or(status.to_string())));
    }
    sent.and_then(|()| std::fs::read(movie))
}
