//! `[source.NAME]`: what gives the gas smoke, heat, fuel or speed.

use std::collections::BTreeMap;

use glam::DVec3;
use schemars::JsonSchema;
use serde::Deserialize;

use super::body::Body;
use super::foreign::{Cloud, Import, Volume};
use super::shape::{Placement, Scale, ShapeKeys};
use super::simulation::COLDEST;
use super::transform::Transform;
use super::value::{Colour, fraction, non_negative, positive, range};
use super::{Document, advice};
use crate::error::Result;
use crate::geom::Shape;
use crate::math::track::Track;

range!(kelvin, "kelvin from 20 to 4000", |kelvin| (COLDEST..=4000.0).contains(&kelvin));

/// What a source's first file holds.
pub struct FirstFile {
    pub bounds: [DVec3; 2],
    pub points: Option<usize>,
    /// In seconds, unless the simulation starts with it.
    pub start: Option<f64>,
}

/// The table that a source's `from` names.
#[derive(Clone, Debug)]
pub enum SourceFile {
    Volume(String, Box<Volume>),
    Points(String, Box<Cloud>),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("oneOf" = [{ "required": ["shape"] }, { "required": ["from"] }]))]
pub struct Source {
    /// Where it emits. It is grown to 1.5 voxels where it is thinner. Default: required without
    /// `from`.
    #[serde(rename = "shape")]
    shape_keys: Option<ShapeKeys>,
    /// In place of `shape`: a VDB sequence or PLY points, as "volume.NAME" or "points.NAME". Rates
    /// are then for each point. A volume that is given no rate holds its own density. Default:
    /// none.
    from: Option<String>,
    #[serde(skip)]
    pub file: Option<SourceFile>,
    /// How many points its first file has.
    #[serde(skip)]
    pub points: Option<usize>,
    /// The part of the file's velocity that the gas takes on. Unit: factor.
    #[serde(default = "all", deserialize_with = "non_negative")]
    pub inherit_velocity: f64,
    /// Points with a smaller radius are left out. Unit: m.
    #[serde(default, deserialize_with = "non_negative")]
    pub min_radius: f64,
    /// Points with a lower `temperature` are left out. Unit: K.
    #[serde(default, deserialize_with = "non_negative")]
    pub min_temperature: f64,
    /// Scales the shape along its own axes. Unit: factor.
    #[serde(default)]
    pub(super) scale: Scale,
    #[serde(skip)]
    pub body: Body,
    /// The motion of its parent.
    #[serde(skip)]
    pub(super) carrier: Option<Transform>,
    /// Whether an object has the same moving shape, so that it must feed the gas around that.
    #[serde(skip)]
    pub coats: bool,
    /// The shape's position. It is swept along its path within each step. Unit: m.
    #[serde(default)]
    pub(super) position: Track<DVec3>,
    /// Turns the shape about x, y and then z. Unit: degrees.
    #[serde(default)]
    pub(super) rotation: Track<DVec3>,
    /// An object, a source or a lamp that carries it, such as "object.car". `position`, `rotation`
    /// and `velocity` then count from that. Default: none.
    pub(super) parent: Option<String>,
    /// Values that are kept inside the shape.
    #[serde(default)]
    pub hold: Hold,
    /// Rates that are added inside it. The totals are exact at any voxel size.
    #[serde(default)]
    pub emit: Emit,
    /// The albedo of its smoke, which mixes with others by their densities. Unit: RGB. Default:
    /// `gas.look.albedo`.
    #[serde(default, deserialize_with = "fraction")]
    pub colour: Option<Track<Colour>>,
    /// Makes the smoke a gas that takes the place of air. Unit: g/mol. Default: none.
    #[serde(default, deserialize_with = "molar_mass")]
    pub molar_mass: Option<f64>,
    /// The velocity that the gas inside it is held at, along the world's axes or its parent's.
    /// Unit: m/s. Default: it does not push.
    pub velocity: Option<Track<DVec3>>,
    /// The time at which it comes on. Unit: s. Default: always on.
    pub start: Option<f64>,
    /// The time at which it goes off. Unit: s. Default: never.
    pub stop: Option<f64>,
    /// Noise: how much values, rates and velocity vary in space and time. Unit: fraction.
    #[serde(default, deserialize_with = "fraction")]
    pub unevenness: Track<f64>,
    /// The width of the noise's largest patches. Unit: m. Default: the shape's largest half-width.
    #[serde(default, deserialize_with = "positive")]
    pub unevenness_size: Option<f64>,
    /// The period of the noise. Unit: s.
    #[serde(default = "default_unevenness_period", deserialize_with = "positive")]
    pub unevenness_period: f64,
}

range!(molar_mass, "g/mol from 2 to 400", |grams| (2.0..=400.0).contains(&grams));

fn all() -> f64 {
    1.0
}

fn default_unevenness_period() -> f64 {
    0.5
}

impl Source {
    /// One that gives nothing yet.
    pub fn new(shape: Shape, position: DVec3) -> Self {
        Self {
            shape_keys: None,
            from: None,
            file: None,
            points: None,
            inherit_velocity: all(),
            min_radius: 0.0,
            min_temperature: 0.0,
            scale: Scale::default(),
            body: Body {
                shape,
                transform: Transform::keyed(position.into(), Track::default()),
                ..Body::default()
            },
            carrier: None,
            coats: false,
            position: position.into(),
            rotation: Track::default(),
            parent: None,
            hold: Hold::default(),
            emit: Emit::default(),
            colour: None,
            molar_mass: None,
            velocity: None,
            start: None,
            stop: None,
            unevenness: Track::default(),
            unevenness_size: None,
            unevenness_period: default_unevenness_period(),
        }
    }

    pub(super) fn placement(&self) -> Placement<'_> {
        let Self { shape_keys, scale, position, rotation, .. } = self;
        // A file is measured once it has been read.
        let shape = shape_keys.as_ref().unwrap_or(&ShapeKeys::Sphere { radius: 0.1 });
        Placement { shape, scale: *scale, position, rotation }
    }

    /// From its first file that holds anything, it takes a box to stand for it in estimates and for the
    /// size of its noise, and the time at which it comes on.
    pub fn measure(&mut self, FirstFile { bounds: [low, high], points, start }: FirstFile) {
        self.body = Self::new(Shape::Box { size: high - low }, low.midpoint(high)).body;
        self.points = points;
        self.start = self.start.into_iter().chain(start).reduce(f64::max);
    }

    pub fn gives_smoke(&self) -> bool {
        self.hold.density.is_some() || self.emit.smoke.values().any(|&rate| rate > 0.0)
    }

    /// Finds the table that `from` names, and checks the keys that depend on it.
    pub(super) fn connect(
        &mut self,
        name: &str,
        tables: (&BTreeMap<String, Volume>, &BTreeMap<String, Cloud>),
        document: &Document,
    ) -> Result<()> {
        let given = |key: &&str| document.values["source"][name].get(*key).is_some();
        let refuse =
            |key, problem: &str, help: &str| document.error(&["source", name, key], problem, help);
        let ignore = |keys: &[&str], reason: &str| {
            for key in keys.iter().copied().filter(given) {
                document.warn(&["source", name, key], &format!("this is ignored: {reason}"));
            }
        };
        match (&self.from, &self.shape_keys) {
            (Some(_), Some(_)) => {
                return Err(refuse(
                    "from",
                    "a source has a shape or a file, not both",
                    "remove `shape` or `from`",
                ));
            }
            (None, None) => {
                let help = "add shape.sphere = { radius = 0.1 } or the like, or take a file with from = \"points.NAME\"";
                return Err(document.error(&["source", name], "`shape` is missing", help));
            }
            (None, Some(_)) => ignore(&["inherit_velocity"], "it is for a source with `from`"),
            (Some(wanted), None) => {
                self.file = Some(
                    SourceFile::find(wanted, tables)
                        .map_err(|(problem, help)| refuse("from", &problem, &help))?,
                );
                if let Some(key) =
                    ["position", "rotation", "scale", "parent"].into_iter().find(given)
                {
                    let help = format!(
                        "set position, rotation and scale in the table that `from` names, {wanted}"
                    );
                    return Err(refuse(
                        key,
                        "a source from a file lies where the file does",
                        &help,
                    ));
                }
            }
        }
        if !matches!(self.file, Some(SourceFile::Points(..))) {
            ignore(&["min_radius", "min_temperature"], "it is for a source from points");
        }
        if matches!(self.file, Some(SourceFile::Volume(..))) && !given(&"emit") {
            self.hold.density.get_or_insert(1.0.into());
        }
        if matches!(self.file, Some(SourceFile::Points(..)))
            && !["emit", "hold", "velocity", "inherit_velocity"].iter().any(given)
        {
            let warning = "these points only stir the air\n  help: for trails set emit.smoke, such as 2e-4. If stirring is all that you want, set inherit_velocity = 1";
            document.warn(&["source", name], warning);
        }
        if !self.gives_smoke() {
            ignore(
                &["colour"],
                "the source gives no smoke\n  help: set emit.smoke or hold.density. A flame takes its colour from gas.look.tint",
            );
            self.colour = None;
        }
        Ok(())
    }

    /// The velocity that it holds at the end of an interval, in the world. A parent turns it and adds its own.
    pub fn held_velocity(&self, [from, to]: [f64; 2]) -> Option<DVec3> {
        let own = self.velocity.as_ref()?.at(to);
        let Some(carrier) = &self.carrier else { return Some(own) };
        let [before, now] = [carrier.pose_before([from, to]), carrier.pose(to)];
        let place = self.position.at(to);
        Some(
            now.rotation * own + (now.world_point(place) - before.world_point(place)) / (to - from),
        )
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hold {
    /// The smoke's extinction coefficient. Unit: 1/m. Default: not held.
    #[serde(deserialize_with = "non_negative")]
    pub density: Option<Track<f64>>,
    /// The gas's temperature. Unit: K. Default: not held.
    #[serde(deserialize_with = "kelvin")]
    pub temperature: Option<Track<f64>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Emit {
    /// The mass flow of smoke. Unit: kg/s.
    #[serde(deserialize_with = "non_negative")]
    pub smoke: Track<f64>,
    /// The heat input. Unit: W.
    #[serde(deserialize_with = "non_negative")]
    pub heat: Track<f64>,
    /// The mass flow of fuel, which lights by itself. Unit: kg/s.
    #[serde(deserialize_with = "non_negative")]
    pub fuel: Track<f64>,
}

impl SourceFile {
    /// By its table and name, or by a name that only one has. The error is a problem and its help.
    fn find(
        wanted: &str,
        (volumes, clouds): (&BTreeMap<String, Volume>, &BTreeMap<String, Cloud>),
    ) -> std::result::Result<Self, (String, String)> {
        let volumes =
            volumes.iter().map(|(name, it)| Self::Volume(name.clone(), Box::new(it.clone())));
        let all: Vec<Self> = volumes
            .chain(clouds.iter().map(|(name, it)| Self::Points(name.clone(), Box::new(it.clone()))))
            .collect();
        let keys: Vec<String> = all.iter().map(|file| file.key().join(".")).collect();
        let mut found = all
            .into_iter()
            .filter(|file| file.key()[1] == wanted || file.key().join(".") == wanted);
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only),
            (Some(_), Some(_)) => Err((
                format!("a volume and points are both named `{wanted}`"),
                format!("write \"volume.{wanted}\" or \"points.{wanted}\""),
            )),
            (None, _) => Err((
                format!("there is no volume or points `{wanted}`"),
                match keys.is_empty() {
                    true => {
                        "name the file in a [volume.NAME] or a [points.NAME], and that table here"
                            .into()
                    }
                    false => advice::suggest(
                        wanted,
                        &keys.iter().map(String::as_str).collect::<Vec<_>>(),
                    ),
                },
            )),
        }
    }

    pub fn import(&self) -> &Import {
        match self {
            Self::Volume(_, volume) => &volume.import,
            Self::Points(_, cloud) => &cloud.import,
        }
    }

    /// Its table's kind and name.
    pub fn key(&self) -> [&str; 2] {
        match self {
            Self::Volume(name, _) => ["volume", name],
            Self::Points(name, _) => ["points", name],
        }
    }
}
