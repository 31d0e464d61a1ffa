//! `strip` and `modes`: figures that are made of pictures.

use glam::{DVec2, DVec3};
use image::RgbImage;

use super::{Job, Output, evenly};
use crate::develop::shrunk;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::figure::{Axis, Gallery, Legend, Tile, shade};
use crate::formats::ply;
use crate::frame::Surface;
use crate::geom::MeshTree;
use crate::pipeline::assets::{follow, inputs};
use crate::pipeline::cache::keys::Keys;
use crate::pipeline::cache::records::Records;
use crate::pipeline::commands::analyze::{self, Analysis};
use crate::pipeline::commands::claim::CommitClaim;
use crate::pipeline::stages::develop;
use crate::scene::figure::{ColourMap, Direction, Figure};
use crate::scene::picture::Picture;
use crate::store::Freshness;

const TILES: u32 = 6;
const MOST_MODES: u32 = 64;

pub fn mode_count(keys: &Figure) -> usize {
    keys.count.map_or(TILES, |count| count.0.min(MOST_MODES)) as usize
}
/// Width of a mode's picture in pixels. It is drawn at twice that, for antialiasing.
const MODE_WIDTH: u32 = 560;

impl Job<'_> {
    fn gallery(&self, tiles: Vec<Tile>, legend: Option<Legend>) -> Result<crate::figure::Drawing> {
        let usual = ((self.width() / 50.0).round() as usize).min(tiles.len());
        let columns = self.keys.columns.map_or(usual, |columns| columns.0 as usize);
        Gallery { title: self.keys.title.clone().unwrap_or_default(), tiles, columns, legend }
            .draw(self.width())
    }

    pub(super) fn picture(&self) -> Result<&Picture> {
        let blind = || self.refuse("kind", "a strip shows rendered frames", "add a [camera]");
        self.shot.scene.picture.as_ref().ok_or_else(blind)
    }

    pub(super) fn strip(&self) -> Result<Output> {
        let (picture, keys) = (self.picture()?, Keys::new(self.shot));
        let records = Records::read(self.shot, &keys)?;
        let file = |frame| self.shot.folder.file(develop::shown(self.shot), frame);
        let frames: Vec<u32> = self.shot.frames.clone().filter(|&at| file(at).exists()).collect();
        if frames.is_empty() {
            let help = "run `flashpot run` first, with the same -o and --quality";
            return Err(Error::input(format!("no frame is rendered\n  help: {help}"))
                .at(file(*self.shot.frames.start()).display()));
        }
        let (mut tiles, mut rows) = (
            Vec::new(),
            vec![["frame", "time (s)", "width of view (m)"].map(String::from).to_vec()],
        );
        for frame in evenly(&frames, self.keys.count.map_or(TILES, |count| count.0) as usize) {
            let [rendered, _] = records.picture(frame)?;
            if let Freshness::Stale(changes) = &rendered {
                (self.listener)(Event::Warning(&format!(
                    "{}: it is stale ({changes}), so it gets no scale bar",
                    file(frame).display()
                )));
            }
            let (aimed, time) =
                (follow::aimed(self.shot, picture, frame)?, self.shot.scene.time.of_frame(frame));
            let (camera, angle) = (&aimed.camera, aimed.camera.fov.at(time).to_radians());
            let seen = 2.0
                * libm::tan(angle / 2.0)
                * camera.position.at(time).distance(camera.look_at.at(time));
            let span = camera.orthographic.as_ref().map_or(seen, |width| width.at(time));
            let span = (!matches!(rendered, Freshness::Stale(_))).then_some(span);
            let picture = shrunk(&develop::read_shown(self.shot, frame)?, 1000);
            tiles.push(Tile { picture, caption: format!("t = {}", self.time_of(frame)), span });
            let span = span.map(|span| span.to_string()).unwrap_or_default();
            rows.push(vec![frame.to_string(), time.to_string(), span]);
        }
        Ok((self.gallery(tiles, None)?, rows))
    }

    pub(super) fn modes(&self, commit: CommitClaim) -> Result<Output> {
        let solids =
            self.shot.scene.simulation.iter().flat_map(|simulation| simulation.solids.keys());
        let name = self.choose(
            "of",
            "solid",
            self.keys.of.as_deref(),
            &solids.map(String::as_str).collect::<Vec<_>>(),
        )?;
        let hertz =
            analyze::run(self.shot, Analysis::Modes(mode_count(self.keys)), commit)?.hertz(name);
        let read = |mode: usize| {
            let path = self.shot.folder.analysis(&format!("{name}.mode{mode}.ply"));
            inputs::with_bytes(&path, |bytes| ply::read_surface(name, bytes))
        };
        let shapes = (1..=hertz.len()).map(read).collect::<Result<Vec<Surface>>>()?;
        let toward =
            self.keys.axis.map_or(DVec3::new(0.5, -0.75, 0.43).normalize(), |axis| match axis {
                Direction::X => DVec3::X,
                Direction::Y => DVec3::NEG_Y,
                Direction::Z => DVec3::Z,
            });
        let colours = self.keys.colours.unwrap_or(ColourMap::Cool);
        let pictures = render_mode_shapes(&shapes, toward, colours).into_iter();
        let tiles = (1..).zip(&hertz).zip(pictures).map(|((mode, hertz), picture)| {
            let decimals = (3.0 - libm::log10(*hertz).floor()).max(0.0) as usize;
            Tile { picture, caption: format!("Mode {mode}: {hertz:.decimals$} Hz"), span: None }
        });
        let legend = Legend { axis: Axis::new("Relative displacement", ""), colours };
        let rows = (1..)
            .zip(&hertz)
            .map(|(mode, hertz): (u32, _)| vec![mode.to_string(), hertz.to_string()]);
        let rows = [vec!["mode".into(), "frequency (Hz)".into()]].into_iter().chain(rows);
        Ok((self.gallery(tiles.collect(), Some(legend))?, rows.collect()))
    }
}

/// An orthographic view of each mode shape, all at one scale and coloured by displacement.
fn render_mode_shapes(shapes: &[Surface], toward: DVec3, colours: ColourMap) -> Vec<RgbImage> {
    let right = DVec3::Z.cross(toward).normalize_or(DVec3::X);
    let axes = glam::DMat3::from_cols(right, right.cross(toward), toward);
    let seen = shapes
        .iter()
        .flat_map(|shape| &shape.mesh.positions)
        .map(|point| axes.transpose() * point.as_dvec3());
    let [low, high] =
        seen.fold([DVec3::MAX, DVec3::MIN], |[low, high], point| [low.min(point), high.max(point)]);
    let span = (high - low).truncate() * 1.04;
    let span = span.max(DVec2::new(span.y / 1.5, span.x / 3.0));
    let size = (span / span.x * f64::from(2 * MODE_WIDTH)).ceil();
    let light = (toward + 0.6 * DVec3::Z - 0.3 * right).normalize();
    crate::par::map(shapes.len(), |index| {
        let (shape, tree) = (&shapes[index], MeshTree::new(shapes[index].mesh.clone()));
        let moved = shape
            .extra
            .iter()
            .find(|extra| extra.0 == "displacement")
            .map_or(&[][..], |extra| &extra.1);
        let most = moved.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let picture = RgbImage::from_fn(size.x as u32, size.y as u32, |x, y| {
            let place = low.midpoint(high).truncate()
                + span * ((DVec2::new(x.into(), y.into()) + 0.5) / size - 0.5);
            let Some(hit) = tree.hit(axes * place.extend(high.z + span.x), -toward, f64::INFINITY)
            else {
                return [255; 3].into();
            };
            let ([a, b, c], [s, t]) = (shape.mesh.corners(hit.triangle), hit.weights);
            let values = shape.mesh.triangles[hit.triangle as usize]
                .map(|vertex| moved.get(vertex as usize).copied().unwrap_or_default());
            let lit =
                0.6 + 0.4 * (b - a).cross(c - a).normalize_or_zero().dot(light.as_vec3()).abs();
            let share = glam::Vec3::from(values).dot(glam::vec3(1.0 - s - t, s, t)) / most;
            shade(colours, share.into()).map(|code| (f32::from(code) * lit) as u8).into()
        });
        shrunk(&picture, MODE_WIDTH)
    })
}
