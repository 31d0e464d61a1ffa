//! Warnings of keys and flags that are given, and that would change nothing.

use super::figure::Kind;
use super::object::Matte;
use super::picture::Look;
use super::render::{LayerKind, Method};
use super::{Quality, Scene};
use crate::math::track::Track;
use crate::optics::COLDEST_GLOW;

const ANY_FIGURE: [&str; 4] = ["kind", "title", "width", "dpi"];
const ANY_CHART: [&str; 5] = ["height", "log_x", "log_y", "x_range", "y_range"];

/// The keys that a kind of figure reads, besides those above.
fn keys_of(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Plot => &["x", "y", "runs", "measured"],
        Kind::Slice => &[
            "frame", "of", "field", "axis", "at", "sum", "contours", "arrows", "colours", "range",
            "log", "average", "rms", "during",
        ],
        Kind::Profile => {
            &["frame", "of", "field", "from", "to", "average", "rms", "during", "measured"]
        }
        Kind::Spectrum => &["y", "during", "count"],
        Kind::Histogram => &["frame", "of", "field", "count"],
        Kind::Paths => &["of", "axis", "count"],
        Kind::Strip => &["count", "columns"],
        Kind::Modes => &["of", "count", "columns", "axis", "colours"],
    }
}

impl Scene {
    pub fn warn_of_unused_figure_keys(&self) {
        for (name, figure) in &self.figures {
            let table = self.document.values["figure"][name].as_table();
            let given =
                table.into_iter().flatten().filter(|(_, value)| value.as_bool() != Some(false));
            let is_chart = !matches!(figure.kind, Kind::Strip | Kind::Modes);
            let own = [if is_chart { &ANY_CHART[..] } else { &[] }, keys_of(figure.kind)].concat();
            for key in given.map(|(key, _)| key.as_str()).filter(|key| !ANY_FIGURE.contains(key)) {
                let kind = format!("{:?}", figure.kind).to_lowercase();
                let reason = match key {
                    _ if !own.contains(&key) => {
                        format!(
                            "a {kind} figure does not use it\n  help: it takes {}",
                            own.join(", ")
                        )
                    }
                    "frame" if figure.is_over_time() && own.contains(&"rms") => {
                        "a mean or an r.m.s. takes many frames\n  help: choose them with `during`"
                            .into()
                    }
                    "at" if figure.sum && !figure.arrows => {
                        "`sum` takes the whole axis\n  help: remove one of the two".into()
                    }
                    _ => continue,
                };
                self.document.warn(&["figure", name, key], &format!("this is ignored: {reason}"));
            }
        }
    }

    /// Before the quality has been applied.
    pub fn warn_of_unused_render_keys(&self, quality: Quality) {
        self.warn_of_unused_flame_colours();
        let (Some(picture), document) = (&self.picture, &self.document) else { return };
        let value = |path: &[&str]| {
            path[1..].iter().try_fold(document.values.get(path[0])?, |table, key| table.get(key))
        };
        let warn = |path: &[&str], reason: &str| {
            if value(path).is_some_and(|value| value.as_bool() != Some(false)) {
                document.warn(path, &format!("this is ignored: {reason}"));
            }
        };
        let render = &picture.render;
        if render.method == Method::Photon {
            let method = match self.names_method() {
                true => "\"photon\"",
                false => "with caustics the default method is \"photon\", which",
            };
            let reason = format!("{method} samples every pixel alike\n  help: set `samples`");
            warn(&["render", "adaptive"], &reason);
        }
        if render.method != Method::Path || !render.adaptive {
            warn(
                &["render", "noise"],
                "only adaptive \"path\" uses it\n  help: set `samples`, or method = \"path\" and adaptive = true",
            );
        }
        let mut mattes = (picture.objects.iter().map(|object| object.matte))
            .chain(picture.ground.iter().map(|ground| ground.matte));
        if render.layers.contains(&LayerKind::Shadow)
            && !mattes.any(|it| it == Some(Matte::Catcher))
        {
            document.warn(
                &["render", "layers"],
                "the \"shadow\" layer is empty, as nothing catches shadows\n  help: set matte = \"catcher\" on the ground or an object",
            );
        }
        if quality == Quality::Draft {
            let reason = "a draft draws volumes at their own voxels\n  help: use --quality preview to see it";
            let volumes = picture.volumes.keys().map(|name| vec!["volume", name.as_str()]);
            for look in volumes.chain([vec!["gas", "look"], vec!["gas", "look", "dust"]]) {
                warn(&[look, vec!["detail"]].concat(), reason);
            }
        }
    }

    fn warn_of_unused_flame_colours(&self) {
        let Some(picture) = self.picture.as_ref().or(self.unfilmed.as_ref()) else { return };
        if let Some(gas) = &picture.gas {
            let setup = self.simulation.as_ref().and_then(|simulation| simulation.gas.as_ref());
            let is_heated = setup.iter().flat_map(|setup| setup.sources.values()).any(|source| {
                source.emit.heat.values().any(|&watts| watts > 0.0)
                    || (source.hold.temperature.iter().flat_map(Track::values))
                        .any(|&kelvin| kelvin * gas.smoke.temperature_scale > COLDEST_GLOW.into())
            });
            let has = [gas.burns || is_heated, gas.burns];
            // The tint of the gas is also that of its embers and of its reaction zone.
            let shines = gas.smoke.emits() || gas.blue.is_some() || !gas.pots.is_empty();
            self.warn_of_unused_colour(&["gas", "look"], &gas.smoke, shines, has);
            self.warn_of_unused_colour(&["gas", "look", "dust"], &gas.dust, gas.dust.emits(), has);
        }
        for (name, balloon) in &picture.balloons {
            let (table, look) = (["balloon", name, "flame"], &balloon.flame);
            self.warn_of_unused_colour(&table, look, look.emits(), [true, false]);
        }
        // What a file lacks is known once it is read.
        for (name, volume) in &picture.volumes {
            let look = &volume.look;
            self.warn_of_unused_colour(&["volume", name], look, look.emits(), [true; 2]);
        }
    }

    fn warn_of_unused_colour(
        &self,
        table: &[&str],
        look: &Look,
        shines: bool,
        [has_heat, has_flame]: [bool; 2],
    ) {
        let warn = |key, text: &str| self.document.warn(&[table, &[key]].concat(), text);
        let ignore = |key, reason: &str| warn(key, &format!("this is ignored: {reason}"));
        let key = match (&look.tint, &look.ramp) {
            (None, None) if look.tint_strength == 1.0.into() => return,
            (None, None) => {
                return ignore("tint_strength", "there is no tint\n  help: set `tint` or `ramp`");
            }
            (Some(_), None) => "tint",
            (None, Some(_)) => "ramp",
            (Some(_), Some(_)) => {
                ignore("tint", "`ramp` sets the colour\n  help: remove one of the two");
                "ramp"
            }
        };
        if !has_heat {
            let help = "give a source emit.fuel. For the colour of smoke, set `albedo` or a source's `colour`";
            ignore(key, &format!("it colours flames, and nothing burns\n  help: {help}"));
        } else if !shines {
            let help = "raise `emission`. For the colour of smoke, set `albedo`";
            ignore(key, &format!("it colours the glow, and `emission` is 0\n  help: {help}"));
        } else if look.reads_flame() && !has_flame {
            let help = "lay it over the temperature, in kelvin";
            warn(key, &format!("there is no `flame` grid, so it has one colour\n  help: {help}"));
        }
    }
}
