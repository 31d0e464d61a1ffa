//! `[camera]`.

use std::path::PathBuf;

use glam::{DVec2, DVec3};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Document;
use super::imported::{CameraFile, CameraSample, Projection, Reader};
use super::render::Render;
use super::time::Time;
use super::transform::linear;
use super::value::{positive, range};
use crate::error;
use crate::math::track::Track;

/// In metres.
const NEAREST_SUBJECT: f64 = 0.01;

range!(field_of_view, "degrees above 0 and below 180", |degrees| degrees > 0.0 && degrees < 180.0);
range!(millimetres, "millimetres from 1 to 10000", |length| (1.0..=1e4).contains(&length));
range!(f_number, "an f-number of 0.05 or more", |number| number >= 0.05);
range!(shutter, "degrees from 0 to 360", |degrees| (0.0..=360.0).contains(&degrees));
range!(shift, "image widths from -10 to 10", |widths| widths.abs() <= 10.0);
range!(shake, "degrees from 0 to 30", |degrees| (0.0..=30.0).contains(&degrees));

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "CameraKeys")]
#[schemars(with = "CameraKeys")]
pub struct Camera {
    pub position: Track<DVec3>,
    pub look_at: Track<DVec3>,
    /// The top of the picture faces this way, before any roll. Without it, the horizon is level.
    pub up: Option<Track<DVec3>>,
    /// Degrees anticlockwise, seen from behind.
    pub roll: Track<f64>,
    /// How far the film is moved right and up behind the lens, in widths of the film.
    pub shift: Track<DVec2>,
    /// Horizontal, in degrees.
    pub fov: Track<f64>,
    /// Its width, in millimetres.
    pub sensor: f64,
    /// The width in metres of a view whose rays are parallel.
    pub orthographic: Option<Track<f64>>,
    /// Without it, a pinhole.
    pub f_stop: Option<Track<f64>>,
    /// Metres ahead. Without it, as far as `look_at`.
    pub focus: Option<Track<f64>>,
    pub shake: Shake,
    /// In m/s: how what `position` and `look_at` are measured from moves in the frame at hand.
    pub drift: [DVec3; 2],
    pub(super) shutter: Option<f64>,
    /// Tables, such as `balloon.red`, that `position` and `look_at` are measured from.
    pub(super) follow: Option<String>,
    pub(super) watch: Option<String>,
    /// With the path in it.
    file: Option<(PathBuf, Option<String>)>,
    fit: Option<Fit>,
    scale: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shake {
    /// The root mean square of pitch and yaw. Unit: degrees.
    #[serde(deserialize_with = "shake")]
    pub angle: Track<f64>,
    /// The frequency of the shake. Unit: Hz.
    #[serde(deserialize_with = "positive")]
    pub frequency: f64,
}

impl Default for Shake {
    fn default() -> Self {
        Self { angle: Track::default(), frequency: 2.0 }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Fit {
    Horizontal,
    Vertical,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CameraKeys {
    /// USD or Alembic. It gives the camera's place and lens, so beside it only `fit`, `scale`,
    /// `f_stop`, `focus`, `shutter` and `shake` may be set. Default: none.
    file: Option<PathBuf>,
    /// The camera's full path or name in a file that has several. Default: the file's only camera.
    path: Option<String>,
    /// The film fit: whether the width or the height of the file's film spans the image. Default:
    /// the width, which in Blender's Alembic spans the image's longer side.
    fit: Option<Fit>,
    /// Multiplies the file's distances, as `scale` does a mesh's: 0.01 for centimetres that were
    /// taken for metres, or whatever gives a tracked shot its true size. Unit: factor. Default:
    /// `1`.
    #[serde(default, deserialize_with = "positive")]
    scale: Option<f64>,
    /// The camera's position. Unit: m. Default: required without a `file`.
    position: Option<Track<DVec3>>,
    /// The point on its line of sight, which without a `shift` is the middle of the picture. Unit:
    /// m.
    #[serde(default)]
    look_at: Track<DVec3>,
    /// The rotation about the line of sight, anticlockwise as seen from behind. Unit: degrees.
    #[serde(default)]
    roll: Track<f64>,
    /// The lens shift, to the right and up. It moves the view and keeps the perspective. Unit:
    /// image widths.
    #[serde(default, deserialize_with = "shift")]
    shift: Track<DVec2>,
    /// The horizontal field of view. Unit: degrees. Default: `40`.
    #[serde(default, deserialize_with = "field_of_view")]
    fov: Option<Track<f64>>,
    /// The lens's focal length, in place of `fov`. Unit: mm. Default: from `fov`.
    #[serde(default, deserialize_with = "millimetres")]
    focal_length: Option<Track<f64>>,
    /// The width of the sensor, or horizontal aperture. Unit: mm. Default: `36`.
    #[serde(default, deserialize_with = "millimetres")]
    sensor: Option<f64>,
    /// The width of an orthographic view, for figures. Unit: m. Default: perspective.
    #[serde(default, deserialize_with = "positive")]
    orthographic: Option<Track<f64>>,
    /// Turns depth of field on. The aperture is the focal length over this wide. Unit: f-number.
    /// Default: a pinhole.
    #[serde(default, deserialize_with = "f_number")]
    f_stop: Option<Track<f64>>,
    /// The focus distance. Unit: m. Default: as far as `look_at`.
    #[serde(default, deserialize_with = "positive")]
    focus: Option<Track<f64>>,
    /// The shutter angle, for motion blur. 360 is the whole time between frames, centred on the
    /// frame's own. Unit: degrees. Default: `180` if anything is simulated, else `0`.
    #[serde(default, deserialize_with = "shutter")]
    shutter: Option<f64>,
    /// Camera shake. `seed` chooses it. Default: none.
    #[serde(default)]
    shake: Shake,
    /// A table, such as "balloon.ours". `position` and `look_at` are then measured from that thing.
    /// Default: none.
    follow: Option<String>,
    /// As `follow`, for `look_at` alone. Default: none.
    watch: Option<String>,
}

impl TryFrom<CameraKeys> for Camera {
    type Error = &'static str;

    fn try_from(keys: CameraKeys) -> Result<Self, Self::Error> {
        if keys.position.is_none() && keys.file.is_none() {
            return Err(
                "`position` is missing\n  help: add position = ... here, or a camera's file",
            );
        }
        if (keys.path.is_some() || keys.fit.is_some() || keys.scale.is_some())
            && keys.file.is_none()
        {
            return Err(
                "`path`, `fit` and `scale` are for a camera from a file, and there is none\n  help: add file = \"shot.usdc\"",
            );
        }
        if keys.fov.is_some() && keys.focal_length.is_some() {
            return Err("the field of view is given twice\n  help: keep fov or focal_length");
        }
        if keys.orthographic.is_some() && keys.f_stop.is_some() {
            return Err("an orthographic view has no lens\n  help: remove f_stop or orthographic");
        }
        let sensor = keys.sensor.unwrap_or(36.0);
        let angle = |length: &f64| 2.0 * libm::atan(sensor / 2.0 / length).to_degrees();
        let by_lens = keys.focal_length.map(|lengths| lengths.map(angle));
        Ok(Self {
            position: keys.position.unwrap_or_default(),
            look_at: keys.look_at,
            up: None,
            roll: keys.roll,
            shift: keys.shift,
            fov: keys.fov.or(by_lens).unwrap_or(40.0.into()),
            sensor,
            orthographic: keys.orthographic,
            f_stop: keys.f_stop,
            focus: keys.focus,
            shake: keys.shake,
            drift: [DVec3::ZERO; 2],
            shutter: keys.shutter,
            follow: keys.follow,
            watch: keys.watch,
            fit: keys.fit,
            scale: keys.scale.unwrap_or(1.0),
            file: keys.file.map(|file| (file, keys.path)),
        })
    }
}

impl Camera {
    /// Takes its motion and its lens from its `file`, if it has one. It is then taken to look as far
    /// as the nearest point of the `effect` that it has ahead.
    pub(super) fn import(
        &mut self,
        reader: &dyn Reader,
        (time, render): (&Time, &Render),
        effect: &[DVec3],
        document: &Document,
    ) -> error::Result<()> {
        const BESIDE_A_FILE: [&str; 8] =
            ["file", "path", "fit", "scale", "f_stop", "focus", "shutter", "shake"];
        let Some((file, path)) = &self.file else { return Ok(()) };
        let mut given =
            document.values["camera"].as_table().into_iter().flat_map(toml::Table::keys);
        if let Some(key) = given.find(|key| !BESIDE_A_FILE.contains(&key.as_str())) {
            let help = "remove it, or remove `file`";
            return Err(document.error(&["camera", key], "the camera's file gives this", help));
        }
        let key = ["camera", "file"];
        let CameraFile { mut samples, aspect, fits_longer_side, shutter, timing, warnings } =
            reader
                .camera(file, path.as_deref(), time)
                .map_err(|error| error.at(document.place(&key)))?;
        timing.inspect(|timing| timing.compare(time, file, document, &key));
        warnings
            .iter()
            .for_each(|warning| document.warn(&key, &format!("{}: {warning}", file.display())));

        for CameraSample { pose, projection, focus, .. } in &mut samples {
            pose.position *= self.scale;
            *focus = focus.map(|metres| metres * self.scale);
            if let Projection::Orthographic { width } = projection {
                *width *= self.scale;
            }
        }
        let samples = linear(
            samples.iter().map(|sample| (time.clock().time(sample.frame), sample)).collect(),
        );
        let distance = |CameraSample { pose, .. }: &CameraSample| {
            let depths = effect.iter().map(|&point| -pose.local_point(point).z);
            let nearest = depths.filter(|&depth| depth > 0.0).reduce(f64::min);
            nearest.unwrap_or(pose.position.length()).max(NEAREST_SUBJECT)
        };
        // One distance, so that between samples it turns as the file's does.
        let first =
            samples.values().find(|sample| sample.frame >= f64::from(*time.frames().start()));
        let first = first.or(samples.values().last()).expect("there is a sample");
        let (distance, projection) = (distance(first), first.projection);
        self.position = samples.map(|sample| sample.pose.position);
        self.look_at = samples.map(|sample| sample.pose.world_point(DVec3::NEG_Z * distance));
        self.up = Some(samples.map(|sample| sample.pose.rotation.y_axis));
        // The share of the film's width that the image spans.
        let image = f64::from(render.size[0].0) / f64::from(render.size[1].0) * render.pixel_aspect;
        let share = match self.fit {
            Some(Fit::Vertical) => image / aspect,
            None if fits_longer_side => image.min(1.0),
            _ => 1.0,
        };
        self.shift = samples.map(|sample| sample.shift / share);
        let spans = samples.map(|sample| match sample.projection {
            Projection::Perspective { fov, .. } => {
                2.0 * libm::atan(share * libm::tan(fov.to_radians() / 2.0)).to_degrees()
            }
            Projection::Orthographic { width } => share * width,
        });
        match projection {
            Projection::Perspective { sensor, .. } => {
                (self.fov, self.sensor) = (spans, share * sensor)
            }
            Projection::Orthographic { .. } if self.f_stop.is_some() => {
                return Err(document.error(
                    &["camera", "f_stop"],
                    "an orthographic view has no lens",
                    "remove f_stop",
                ));
            }
            Projection::Orthographic { .. } => self.orthographic = Some(spans),
        }
        let always = |value: fn(&CameraSample) -> Option<f64>| {
            let is_given = samples.values().all(|sample| value(sample).is_some());
            is_given.then(|| samples.map(|sample| value(sample).unwrap_or_default()))
        };
        let stops = always(|sample| sample.focus.and(sample.f_stop))
            .filter(|_| self.orthographic.is_none());
        self.f_stop = self.f_stop.take().or(stops);
        self.focus = self.focus.take().or(always(|sample| sample.focus));
        self.shutter = self.shutter.or(shutter);
        Ok(())
    }
}
