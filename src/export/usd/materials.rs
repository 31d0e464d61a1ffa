//! Materials: a preview surface on the stage, and the whole of each for the script.

use glam::{Vec2, Vec3};
use serde_json::{Value, json};

use super::writer::{Thing, Writer};
use crate::error::Result;
use crate::formats::bitmap::Format;
use crate::formats::usd::{Asset, Prim};
use crate::optics::{Bitmap, Rgb, Texture};
use crate::scene::material::Material;

/// A material's prim, and the shaders in it.
struct Network {
    path: String,
    material: Prim,
    surface: Prim,
}

impl Network {
    fn new(id: &str) -> Self {
        let (path, mut material) =
            (format!("/shot/materials/{id}"), Prim::new(Some("Material"), id));
        material.line(format!("token outputs:surface.connect = <{path}/surface.outputs:surface>"));
        Self {
            path,
            material,
            surface: shader("surface", "UsdPreviewSurface", "token outputs:surface"),
        }
    }

    /// Feeds one of the surface's colours from the vertices.
    fn read_colours(&mut self, input: &str) {
        let mut reader = shader("colours", "UsdPrimvarReader_float3", "float3 outputs:result");
        reader.set("string inputs:varname", "displayColor");
        self.material.children.push(reader);
        self.surface.line(format!(
            "color3f inputs:{input}.connect = <{}/colours.outputs:result>",
            self.path
        ));
    }

    fn read_image(&mut self, file: &str, format: Format, scale: Vec2) {
        let path = &self.path;
        let mut reader = shader("st", "UsdPrimvarReader_float2", "float2 outputs:result");
        reader.set("string inputs:varname", "st");
        let mut scaled = shader("scaled", "UsdTransform2d", "float2 outputs:result");
        (scaled.set("float2 inputs:scale", &scale))
            .line(format!("float2 inputs:in.connect = <{path}/st.outputs:result>"));
        let mut image = shader("image", "UsdUVTexture", "float3 outputs:rgb");
        (image.set("asset inputs:file", &Asset(file.into())))
            // Left to itself, USD takes 16-bit and grey files for linear.
            .set(
                "token inputs:sourceColorSpace",
                if format.holds_floats() { "raw" } else { "sRGB" },
            )
            .set("token inputs:wrapS", "repeat")
            .set("token inputs:wrapT", "repeat")
            .line(format!("float2 inputs:st.connect = <{path}/scaled.outputs:result>"));
        self.material.children.extend([reader, scaled, image]);
        self.surface
            .line(format!("color3f inputs:diffuseColor.connect = <{path}/image.outputs:rgb>"));
    }
}

fn shader(name: &str, id: &str, output: &str) -> Prim {
    let mut prim = Prim::new(Some("Shader"), name);
    prim.set("uniform token info:id", id).line(output);
    prim
}

impl Writer<'_> {
    /// Returns the script's entry. If `is_tinted`, the vertices' colours multiply the material's.
    pub fn bind(
        &mut self,
        thing: &mut Thing,
        material: &Material,
        is_tinted: bool,
    ) -> Result<Value> {
        let mut network = Network::new(&thing.id);
        let roughness = material.alpha().map_or(1.0, f32::sqrt);
        let (kind, ior) = match *material {
            Material::Diffuse { .. } | Material::Cloth { .. } | Material::Emitter { .. } => {
                ("matte", 1.0)
            }
            Material::Mirror { .. } | Material::Metal { .. } => ("metal", 1.5),
            Material::Glass { ior, .. } => ("glass", ior),
            Material::Plastic { ior, .. } => ("plastic", ior),
        };
        let mut entry =
            json!({ "kind": kind, "roughness": roughness, "ior": ior, "tinted": is_tinted });
        (network.surface.set("float inputs:roughness", &roughness))
            .set("float inputs:ior", &ior)
            .set("float inputs:metallic", &f32::from(kind == "metal"))
            .set("float inputs:opacity", &f32::from(kind != "glass"));
        match material {
            Material::Glass { absorption, .. } => entry["absorption"] = json!(absorption.0),
            Material::Cloth { translucency, .. } => entry["translucency"] = json!(translucency),
            Material::Emitter { .. } => {
                let emission = self.shot.track(|time| Vec3::from(material.emission(time)));
                network.surface.animate("color3f inputs:emissiveColor", self.first, &emission);
                entry["emission"] = json!(emission);
            }
            _ => {}
        }

        let white = Texture::Plain(Rgb::ONE);
        let (mean, albedo) = match material.albedo().unwrap_or(&white) {
            Texture::Plain(colour) => (Some(*colour), json!({ "plain": colour })),
            Texture::Checker { colours, size } => {
                (Some(colours[0].midpoint(colours[1])), json!({ "checker": colours, "size": size }))
            }
            Texture::Mottled { colours, size } => {
                (Some(colours[0].midpoint(colours[1])), json!({ "mottled": colours, "size": size }))
            }
            Texture::Image { picture, size } => {
                let aspect = picture.bitmap.get().map_or(1.0, Bitmap::aspect);
                let scale = size.map_or(Vec2::ONE, |size| Vec2::new(1.0, aspect) / size);
                let (file, format) = self.copy_in(picture)?;
                network.read_image(&file, format, scale);
                (None, json!({ "image": file, "scale": scale }))
            }
        };
        match mean {
            Some(_) if is_tinted => network.read_colours("diffuseColor"),
            Some(mean) => _ = network.surface.set("color3f inputs:diffuseColor", &Vec3::from(mean)),
            None => {}
        }
        entry["albedo"] = albedo;
        self.attach(thing, network);
        Ok(entry)
    }

    /// For points that shine in their own colours.
    pub fn bind_glow(&mut self, thing: &mut Thing) {
        let mut network = Network::new(&thing.id);
        network.surface.set("color3f inputs:diffuseColor", &Vec3::ZERO);
        network.read_colours("emissiveColor");
        self.attach(thing, network);
    }

    fn attach(&mut self, thing: &mut Thing, network: Network) {
        let Network { path, mut material, surface } = network;
        material.children.push(surface);
        self.materials.children.push(material);
        (thing.prim.metadata("prepend apiSchemas = [\"MaterialBindingAPI\"]".into()))
            .line(format!("rel material:binding = <{path}>"));
    }
}
