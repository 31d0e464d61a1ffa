//! Particles and deforming surfaces on the stage. Each frame is a layer of its own under `usd/`,
//! joined as value clips, so a longer shot only adds files.

use glam::Vec3;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::writer::{Thing, Writer};
use super::{Drawn, set};
use crate::error::Result;
use crate::event::Event;
use crate::export::shot::collapsed;
use crate::formats::ply;
use crate::formats::usd::{self, Asset, Prim, Value as _};
use crate::frame::{Points, Surface};
use crate::geom::{Mesh, Pose};
use crate::math::random::Random;
use crate::math::srgb;
use crate::par;
use crate::scene::foreign::{Cloud, Up};
use crate::scene::liquid_look::LiquidLook;
use crate::scene::material::Material;
use crate::scene::object::Object;
use crate::scene::solid::SolidLook;
use crate::store::{SURFACE, Sequence};

const COLOURS: [&str; 3] = ["red", "green", "blue"];

/// An array with an item for each point or corner.
pub struct Column {
    /// Its type and name.
    property: String,
    interpolation: Option<&'static str>,
    values: String,
}

impl Column {
    pub fn plain(property: &str, values: &[impl usd::Value]) -> Self {
        Self { property: property.into(), interpolation: None, values: values.spelt() }
    }

    pub fn varying(
        property: &str,
        interpolation: &'static str,
        values: &[impl usd::Value],
    ) -> Self {
        Self { interpolation: Some(interpolation), ..Self::plain(property, values) }
    }

    fn scalar(name: &str, values: &[f32]) -> Self {
        Self::varying(&format!("float[] primvars:{}", usd::identifier(name)), "vertex", values)
    }

    /// A box around balls of this radius.
    pub fn extent(points: &[Vec3], radius: f32) -> Self {
        let ends = [Vec3::min, Vec3::max]
            .map(|pick| points.iter().copied().reduce(pick).unwrap_or_default());
        Self::plain("float3[] extent", &[ends[0] - radius, ends[1] + radius])
    }

    /// As a line of a prim, with its values unless they have been taken.
    pub fn line(&self) -> String {
        let equals = if self.values.is_empty() { "" } else { " = " };
        let how = self.interpolation.map(|how| format!(" (interpolation = \"{how}\")"));
        format!("{}{equals}{}{}", self.property, self.values, how.unwrap_or_default())
    }
}

impl Writer<'_> {
    pub fn add_particles(&mut self, name: &str, drawn: Drawn) -> Result<()> {
        let (thing, stem) = (self.begin("Points", name), self.stem(name));
        let read = |writer: &Self, frame: u32| {
            let points = writer.shot.assets.cached_points(name, frame)?;
            if writer.up == Up::Z {
                return Ok(points);
            }
            writer.write_points(&format!("{stem}.{frame:04}.ply"), points)
        };
        self.add_points(thing, json!({ "stem": stem, "still": false }), drawn, read)
    }

    /// Of a simulated sequence's files, from the stage.
    fn stem(&self, name: &str) -> String {
        format!("{}/{name}", self.shot.cache_directory())
    }

    /// Points that the stage does not show still have a Y-up copy.
    pub fn copy_points(&self, name: &str) -> Result<()> {
        self.shot.frames.clone().filter(|_| self.up == Up::Y).try_for_each(|frame| {
            let points = self.shot.assets.cached_points(name, frame)?;
            self.write_points(&format!("{}.{frame:04}.ply", self.stem(name)), points).map(drop)
        })
    }

    /// Someone's points, copied into `assets/` with our properties.
    pub fn add_cloud(&mut self, named @ (name, cloud): (&String, &Cloud)) -> Result<()> {
        let (mut thing, is_still) = (self.begin("Points", name), cloud.import.is_still());
        let placements = self.shot.track(|time| self.placement(cloud.placement(time)));
        thing.prim.place(self.first, &placements);
        let stem = format!("assets/{}", thing.id);
        let read = |writer: &Self, frame: u32| {
            let mut points = writer.shot.assets.cloud(named, frame)?;
            points.id.iter_mut().for_each(|id| *id %= ply::ID_LIMIT);
            let number = if is_still { String::new() } else { format!(".{frame:04}") };
            writer.write_points(&format!("{stem}{number}.ply"), points)
        };
        let entry = json!({ "stem": stem, "still": is_still });
        self.add_points(thing, entry, Drawn::Spheres(&cloud.material), read)
    }

    /// Returns them as they were written, along the stage's axes.
    fn write_points(&self, file: &str, points: Points) -> Result<Points> {
        let points = points.placed(&self.turn);
        self.write(file, |out| ply::write(out, &points, self.ply_style())).map(|()| points)
    }

    fn ply_style(&self) -> ply::Style {
        ply::Style { encoding: self.shot.scene.export.ply, up: self.up }
    }

    fn add_points(
        &mut self,
        mut thing: Thing,
        mut entry: Value,
        drawn: Drawn,
        read: impl Fn(&Self, u32) -> Result<Points> + Sync,
    ) -> Result<()> {
        let limit = self.shot.scene.export.stage_points.0 as usize;
        let frames = self.add_clips(&mut thing, entry["still"] == true, |frame| {
            let points = read(self, frame)?;
            let is_tinted = points.property(COLOURS[0]).is_some();
            Ok((self.point_columns(&points, limit), (points.id.len(), is_tinted)))
        })?;
        let most = frames.iter().map(|frame| frame.0).max().unwrap_or(0);
        if most > limit && self.up == Up::Y {
            (self.listener)(Event::Warning(&format!(
                "{}: the stage holds only a sample of the {most} points of `{}`\n  help: raise this, or read the PLY files",
                self.shot.scene.document.place(&["export", "stage_points"]),
                thing.id
            )));
        }
        entry["kind"] = "points".into();
        entry["filled"] = collapsed(frames.iter().map(|frame| frame.0 > 0).collect()).into();
        entry["material"] = match drawn {
            Drawn::Spheres(material) => self.bind(&mut thing, material, frames[0].1)?,
            Drawn::Embers(brightness) => json!({ "kind": "embers", "brightness": brightness }),
            Drawn::Sparks(brightness) => {
                self.bind_glow(&mut thing);
                json!({ "kind": "sparks", "brightness": brightness })
            }
        };
        self.add(thing, entry);
        Ok(())
    }

    /// Of a set over the limit, one point in a power of two. They are chosen by id, so they last.
    fn point_columns(&self, points: &Points, limit: usize) -> Vec<Column> {
        let stride = points.id.len().div_ceil(limit).next_power_of_two() as u64;
        let is_kept =
            |&at: &usize| Random::keyed(&[points.id[at].into()]).bits().is_multiple_of(stride);
        let kept: Vec<usize> = (0..points.id.len()).filter(is_kept).collect();
        // Blender crashes on a first sample with no points, so such a frame gets one of no width.
        fn pick<T: Copy + Default>(kept: &[usize], values: &[T]) -> Vec<T> {
            let padding = kept.is_empty().then(T::default);
            kept.iter().map(|&at| values[at]).chain(padding).collect()
        }
        let (positions, ids) = (pick(&kept, &points.position), pick(&kept, &points.id));
        let widths: Vec<f32> =
            pick(&kept, &points.radius).iter().map(|r| 2.0 * r.max(0.0)).collect();
        let mut columns = vec![
            Column::extent(&positions, widths.iter().copied().fold(0.0, f32::max) / 2.0),
            Column::plain("point3f[] points", &positions),
            self.velocities(&pick(&kept, &points.velocity)),
            Column::varying("float[] widths", "vertex", &widths),
            Column::plain("int64[] ids", &ids),
            Column::varying("int[] primvars:id", "vertex", &ids),
            Column::scalar("temperature", &pick(&kept, &points.temperature)),
        ];
        if let [Some(red), Some(green), Some(blue)] =
            COLOURS.map(|name| Some(pick(&kept, points.property(name)?)))
        {
            let colour =
                |at: usize| (Vec3::new(red[at], green[at], blue[at]) / 255.0).map(srgb::decode);
            let colours: Vec<Vec3> = (0..ids.len()).map(colour).collect();
            columns.push(Column::varying("color3f[] primvars:displayColor", "vertex", &colours));
        }
        for (name, values) in points.extra.iter().filter(|extra| !COLOURS.contains(&&*extra.0)) {
            let column = Column::scalar(name, &pick(&kept, values));
            let name = |column: &Column| column.property.split(' ').next_back().map(String::from);
            if columns.iter().all(|other| name(other) != name(&column)) {
                columns.push(column);
            }
        }
        columns
    }

    /// USD counts the seconds of the film, not those of the simulation.
    fn velocities(&self, velocities: &[Vec3]) -> Column {
        let speed = self.shot.scene.time.speed as f32;
        let on_film: Vec<Vec3> = velocities.iter().map(|velocity| velocity * speed).collect();
        Column::plain("vector3f[] velocities", &on_film)
    }

    /// A surface has the same vertices and faces on every frame.
    pub fn add_surface(
        &mut self,
        name: &str,
        material: &Material,
        look: Option<&SolidLook>,
    ) -> Result<()> {
        let mut thing = self.begin("Mesh", name);
        let is_painted = look.is_some_and(|look| look.colour.is_some());
        let frames = self.add_clips(&mut thing, false, |frame| {
            let surface = self.read_surface(name, frame)?;
            let mut columns = vec![
                Column::extent(&surface.mesh.positions, 0.0),
                Column::plain("point3f[] points", &surface.mesh.positions),
                self.velocities(&surface.velocity),
            ];
            columns.extend(surface.extra.iter().map(|(name, values)| Column::scalar(name, values)));
            let dressed =
                look.map(|look| self.shot.assets.solid_mesh(surface.clone(), look)).transpose()?;
            let Mesh { normals, colours, .. } = dressed.as_ref().unwrap_or(&surface.mesh);
            let how =
                if look.is_some_and(|look| look.shows_elements) { "faceVarying" } else { "vertex" };
            columns.extend(set::normals(normals, how));
            if is_painted {
                columns.push(Column::varying("color3f[] primvars:displayColor", how, colours));
            }
            Ok((columns, (frame == self.first).then_some(surface.mesh)))
        })?;
        let mut mesh = frames.into_iter().flatten().next().unwrap_or_default();
        let is_tinted = is_painted || !mesh.colours.is_empty();
        if is_painted {
            mesh.colours.clear();
        }
        set::add_faces(&mut thing.prim, &mesh);
        let mut material = self.bind(&mut thing, material, is_tinted)?;
        material["albedo"]["on_rest"] = (!mesh.rest.is_empty()).into();
        self.add(thing, json!({ "kind": "mesh", "material": material }));
        Ok(())
    }

    /// A liquid has other vertices and faces on every frame.
    pub fn add_liquid(&mut self, name: &str, look: &LiquidLook) -> Result<()> {
        self.copy_points(name)?;
        let mut thing = self.begin("Mesh", name);
        self.add_clips(&mut thing, false, |frame| {
            let surface = self.shot.assets.liquid_surface((name, look), frame)?;
            let Surface { mesh, velocity, .. } =
                self.turned(surface, &format!("{SURFACE}/{name}.{frame:04}.ply"))?;
            let mut columns = vec![
                Column::extent(&mesh.positions, 0.0),
                Column::plain("point3f[] points", &mesh.positions),
                self.velocities(&velocity),
            ];
            columns.extend(set::normals(&mesh.normals, "vertex"));
            columns.extend(set::faces(&mesh));
            Ok((columns, ()))
        })?;
        set::as_polygons(&mut thing.prim);
        let material = self.bind(&mut thing, &look.material, false)?;
        self.add(thing, json!({ "kind": "mesh", "material": material }));
        Ok(())
    }

    /// An object that its file deforms. Its faces join the clips only if they change.
    pub(super) fn add_deforming(
        &mut self,
        Object { name, body, material, matte }: &Object,
    ) -> Result<()> {
        let (mut thing, clock) = (self.begin("Mesh", name), &self.shot.scene.time);
        let turn = Pose { rotation: self.turn.matrix3, ..Pose::IDENTITY };
        let at = |frame: u32| {
            let (mut mesh, velocities) =
                body.deformed(clock.of_frame(frame), self.picture.frame_time).expect("it deforms");
            mesh.place(&turn);
            (
                mesh,
                velocities
                    .into_iter()
                    .map(|each| turn.rotation.as_mat3() * each)
                    .collect::<Vec<_>>(),
            )
        };
        let first = at(self.first).0;
        let is_alike = |Mesh { triangles, uvs, colours, .. }: Mesh| {
            (&triangles, &uvs, &colours) == (&first.triangles, &first.uvs, &first.colours)
        };
        let is_steady = self.shot.frames.clone().all(|frame| is_alike(at(frame).0));
        let model = Mesh {
            rest: if is_steady { first.rest.clone() } else { Vec::new() },
            ..body.shape.to_mesh()
        };
        self.add_clips(&mut thing, false, |frame| {
            let (mesh, velocities) = at(frame);
            let mut columns = vec![
                Column::extent(&mesh.positions, 0.0),
                Column::plain("point3f[] points", &mesh.positions),
                self.velocities(&velocities),
            ];
            columns.extend(set::normals(&mesh.normals, "vertex"));
            if !is_steady {
                columns.extend(set::faces(&Mesh { rest: Vec::new(), ..mesh }));
            }
            Ok((columns, ()))
        })?;
        body.check()?;
        if is_steady {
            set::add_faces(&mut thing.prim, &first);
        } else {
            set::as_polygons(&mut thing.prim);
        }
        self.dress(thing, &model, material, *matte)
    }

    fn read_surface(&self, name: &str, frame: u32) -> Result<Surface> {
        let path = self.shot.assets.cached_file(Sequence::Points(name), frame)?;
        let surface = self.shot.with_bytes(&path, |bytes| ply::read_surface(name, bytes))?;
        self.turned(surface, &format!("{}.{frame:04}.ply", self.stem(name)))
    }

    /// Along the stage's axes. The Y-up copy of its `file` is written on the way.
    fn turned(&self, mut surface: Surface, file: &str) -> Result<Surface> {
        if self.up == Up::Y {
            let (Surface { mesh, velocity, .. }, turn) =
                (&mut surface, self.turn.matrix3.as_mat3());
            let vectors = [&mut mesh.positions, &mut mesh.normals, velocity].into_iter().flatten();
            vectors.for_each(|vector| *vector = turn * *vector);
            self.write(file, |out| ply::write_surface(out, &surface, self.ply_style()))?;
        }
        Ok(surface)
    }

    /// Writes the columns of each frame, or of a still's one, and returns what else `read` found.
    fn add_clips<T: Send>(
        &self,
        thing: &mut Thing,
        is_still: bool,
        read: impl Fn(u32) -> Result<(Vec<Column>, T)> + Sync,
    ) -> Result<Vec<T>> {
        let (id, last) = (&thing.id, if is_still { self.first } else { *self.shot.frames.end() });
        let file = |frame: u32| format!("usd/{id}.{frame:04}.usda");
        let write = |frame: u32| {
            let ((mut columns, found), mut clip) = (read(frame)?, Prim::new(None, "clip"));
            for Column { property, values, .. } in &mut columns {
                clip.line(format!(
                    "{property}.timeSamples = {{ {frame}: {} }}",
                    std::mem::take(values)
                ));
            }
            self.write_text(&file(frame), &clip.layer(&[]))?;
            self.finish_file();
            Ok((columns, found))
        };
        let written: Result<_> = par::finish_all((self.first..=last).into_par_iter().map(write));
        let (columns, found): (Vec<_>, Vec<T>) = written?.into_iter().unzip();

        // Without a manifest USD opens every clip to learn what they hold.
        let (manifest_file, mut manifest) =
            (format!("usd/{id}.manifest.usda"), Prim::new(None, "clip"));
        // A frame without a mesh lacks some.
        for column in columns.iter().rev().max_by_key(|columns| columns.len()).into_iter().flatten()
        {
            manifest.line(&column.property);
            thing.prim.line(column.line());
        }
        self.write_text(&manifest_file, &manifest.layer(&[]))?;
        let frames = self.first..=last;
        let files: Vec<Asset> = frames.clone().map(|frame| Asset(file(frame))).collect();
        let active: Vec<(u32, u32)> = frames.clone().zip(0..).collect();
        let times: Vec<(u32, u32)> = frames.clone().zip(frames).collect();
        let entries = [
            format!("asset[] assetPaths = {}", files.spelt()),
            format!("asset manifestAssetPath = {}", Asset(manifest_file).spelt()),
            "string primPath = \"/clip\"".into(),
            format!("double2[] active = {}", active.spelt()),
            format!("double2[] times = {}", times.spelt()),
        ];
        let entries = entries.map(|entry| format!("        {entry}\n")).concat();
        thing
            .prim
            .metadata(format!("clips = {{\n    dictionary default = {{\n{entries}    }}\n}}"));
        Ok(found)
    }
}
