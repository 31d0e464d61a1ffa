//! The sun, the sky, the environment and the lamps on the stage.
//!
//! All are normalised, so that a light's intensity does not depend on its size, and in the units
//! of our pixels.

use glam::{DAffine3, DMat3, DVec3, Vec3};
use serde_json::{Value, json};

use super::set::facing;
use super::writer::{Thing, Writer};
use crate::error::Result;
use crate::export::shot::collapsed;
use crate::formats::exr;
use crate::formats::usd::Asset;
use crate::optics::Rgb;
use crate::render;
use crate::scene::light::{Kind, Light};
use crate::scene::picture::Sky;
use crate::scene::render::ColourSpace;

/// USD's panoramas have their pole on y and their middle on z. Ours have them on z and x.
const DOME: DMat3 = DMat3::from_cols(DVec3::Y, DVec3::Z, DVec3::X);

impl Writer<'_> {
    pub fn add_lights(&mut self) -> Result<()> {
        let (shot, picture) = (self.shot, self.picture);
        if let Some(sun) = &picture.sun {
            let mut thing = self.begin("DistantLight", "sun");
            let poses = shot.track(|time| self.turn * facing(DVec3::ZERO, -sun.toward.at(time)));
            thing.prim.place(self.first, &poses).set("float inputs:angle", &sun.angle);
            let light =
                self.sky_times(true).into_iter().map(|time| render::sunlight(picture, time));
            let light = light.collect::<Result<Vec<Rgb>>>()?;
            self.add_light(thing, &light, 1.0, json!({ "shape": "sun", "angle": sun.angle }));
        }
        picture.lights.iter().for_each(|(name, light)| self.add_lamp(name, light));
        Ok(())
    }

    fn add_lamp(&mut self, name: &str, light: &Light) {
        let is_area = matches!(light.kind, Kind::Area { .. });
        let mut thing = self.begin(if is_area { "RectLight" } else { "SphereLight" }, name);
        let pose = |time| self.turn * facing(light.position.at(time), light.look_at.at(time));
        let prim = thing.prim.place(self.first, &self.shot.track(pose));
        let entry = match light.kind {
            Kind::Area { width, height } => {
                prim.set("float inputs:width", &width)
                    .set("float inputs:height", &height.unwrap_or(width));
                json!({ "shape": "area" })
            }
            Kind::Point { .. } => json!({ "shape": "point" }),
            Kind::Spot { angle, softness, .. } => {
                prim.metadata("prepend apiSchemas = [\"ShapingAPI\"]".into())
                    .set("float inputs:shaping:cone:angle", &(angle / 2.0))
                    .set("float inputs:shaping:cone:softness", &softness);
                json!({ "shape": "spot", "angle": angle, "softness": softness })
            }
        };
        if let Kind::Point { radius } | Kind::Spot { radius, .. } = light.kind {
            prim.set("float inputs:radius", &radius).set("bool treatAsPoint", &(radius == 0.0));
        }
        // A sphere shows a quarter of its area.
        let gain = if is_area { 1.0 } else { 4.0 };
        self.add_light(thing, &self.shot.track(|time| light.intensity_at(time)), gain, entry);
    }

    fn add_light(&mut self, mut thing: Thing, light: &[Rgb], gain: f32, mut entry: Value) {
        thing.prim.set("bool inputs:normalize", &true);
        let (strengths, colours) = self.set_light(&mut thing, light, gain);
        (entry["kind"], entry["strength"], entry["colour"]) =
            ("light".into(), json!(strengths), json!(colours));
        self.add(thing, entry);
    }

    /// Returns the strengths, without the gain, and the colours.
    fn set_light(&self, thing: &mut Thing, light: &[Rgb], gain: f32) -> (Vec<f32>, Vec<Vec3>) {
        let strengths: Vec<f32> = light.iter().map(|light| light.max_element()).collect();
        let colour = |light: &Rgb| Vec3::from(*light) / light.max_element().max(f32::MIN_POSITIVE);
        let colours = collapsed(light.iter().map(colour).collect());
        let intensities: Vec<f32> = strengths.iter().map(|strength| strength * gain).collect();
        (thing.prim.animate("float inputs:intensity", self.first, &intensities)).animate(
            "color3f inputs:color",
            self.first,
            &colours,
        );
        (strengths, colours)
    }

    /// Returns the panoramas whose sum is the script's world.
    pub fn add_world(&mut self) -> Result<Value> {
        let (shot, picture, mut world) = (self.shot, self.picture, Vec::new());
        let dome = |writer: &mut Self,
                    mut thing: Thing,
                    files: &[Asset],
                    light: &[Rgb],
                    turns: &[f64]| {
            let pose = |turn: &f64| {
                writer.turn * DAffine3::from_mat3(DMat3::from_rotation_z(*turn) * DOME)
            };
            (thing.prim.place(writer.first, &turns.iter().map(pose).collect::<Vec<_>>()))
                .animate("asset inputs:texture:file", writer.first, files)
                .set("token inputs:texture:format", "latlong");
            let (strengths, colours) = writer.set_light(&mut thing, light, 1.0);
            writer.add_prim(thing.prim);
            json!({ "file": files[0].0, "files": files.len(), "strength": strengths, "colour": colours, "turn": turns })
        };
        if let Some(sky) = &picture.sky {
            let (thing, times) =
                (self.begin("DomeLight", "sky"), self.sky_times(sky.daylight.is_some()));
            let mut files = Vec::new();
            for (frame, &time) in shot.frames.clone().zip(&times) {
                let number = if times.len() == 1 { String::new() } else { format!(".{frame:04}") };
                let (file, image) =
                    (format!("assets/{}{number}.exr", thing.id), render::panorama(picture, time)?);
                self.write(&file, |out| exr::write(out, &image, ColourSpace::Rec709, None))?;
                files.push(Asset(file));
            }
            world.push(dome(self, thing, &files, &[Rgb::ONE], &[0.0]));
        }
        if let Some(environment) = &picture.environment {
            let (thing, (file, _)) =
                (self.begin("DomeLight", "environment"), self.copy_in(&environment.picture())?);
            let light = shot.track(|time| environment.strength.at(time).0.as_vec3a());
            let turns = shot.track(|time| environment.rotation.at(time).to_radians());
            world.push(dome(self, thing, &[Asset(file)], &light, &turns));
        }
        Ok(world.into())
    }

    /// The time of each frame, or only of the first if the sky, and the sun if it counts, stay the same.
    fn sky_times(&self, with_sun: bool) -> Vec<f64> {
        let (sun, sky) =
            (self.picture.sun.as_ref().filter(|_| with_sun), self.picture.sky.as_ref());
        let state = |time: f64| {
            let colours = |sky: &Sky| {
                (sky.zenith().at(time), sky.horizon.as_ref().map(|colour| colour.at(time)))
            };
            let air = sky
                .and_then(|sky| sky.daylight.as_ref())
                .map(|air| [air.haze.at(time), air.clouds.at(time)]);
            (sun.map(|sun| (sun.toward.at(time), sun.irradiance.at(time))), sky.map(colours), air)
        };
        let times = self.shot.frames.clone().map(|frame| self.shot.scene.time.of_frame(frame));
        times.take(self.shot.track(state).len()).collect()
    }
}
