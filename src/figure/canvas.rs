//! An SVG that is being drawn, in points from its top left corner.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

use ab_glyph::{Font, FontRef};
use base64::prelude::{BASE64_STANDARD, Engine};
use glam::DVec2;
use image::{ImageFormat, RgbImage};
use resvg::{tiny_skia, usvg};

use super::PER_MILLIMETRE;
use crate::error::{Error, Result};

/// In points: of labels, of ticks and legends, and from one line of text to the next.
pub const TEXT: f64 = 8.0;
pub const SMALL: f64 = 7.0;
pub const LINE: f64 = 10.0;
pub const INK: &str = "#1a1a1a";
const MOST_PIXELS: f64 = 2e8;

pub(super) static FONT: LazyLock<FontRef> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the font is built in")
});

#[derive(Default)]
pub struct Canvas {
    body: String,
    clips: u32,
    missing_letters: BTreeSet<char>,
    /// The box of each line of text.
    pub(super) texts: Vec<[DVec2; 2]>,
}

/// A finished figure.
pub struct Drawing {
    pub svg: String,
    /// In points.
    pub size: DVec2,
    /// Those of its text that the built-in font lacks.
    pub missing_letters: BTreeSet<char>,
    #[cfg(test)]
    pub(super) texts: Vec<[DVec2; 2]>,
}

/// Makes any text safe inside an element or an attribute of XML or HTML.
pub fn escaped(text: &str) -> String {
    let text = text
        .replace(|mark: char| mark.is_control() || matches!(mark, '\u{FFFE}' | '\u{FFFF}'), " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A letter that the font lacks counts as a square, as those of East Asia are.
pub fn width_of(text: &str, size: f64) -> f64 {
    let em = FONT.units_per_em().unwrap_or(1.0);
    let advance = |letter| match FONT.glyph_id(letter) {
        glyph if glyph.0 == 0 => 1.0,
        glyph => f64::from(FONT.h_advance_unscaled(glyph) / em),
    };
    size * text.chars().map(advance).sum::<f64>()
}

/// Lines no wider than `room`, broken at spaces where that is enough.
pub fn wrapped(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if width_of(&format!("{line} {word}"), size) <= room => line.push(' '),
            _ => lines.push(String::new()),
        }
        for letter in word.chars() {
            match lines.last_mut() {
                Some(line)
                    if line.is_empty() || width_of(&format!("{line}{letter}"), size) <= room =>
                {
                    line.push(letter)
                }
                _ => lines.push(letter.into()),
            }
        }
    }
    lines
}

impl Canvas {
    /// `middle` is half way up the letters. `anchor` is 0 at their start, ½ in their middle, 1 at their end.
    pub fn text(&mut self, text: &str, size: f64, middle: DVec2, anchor: f64) {
        self.lettering(text, size, middle, anchor, "");
        let start = middle - DVec2::new(width_of(text, size) * anchor, size / 2.0);
        self.texts.push([start, start + DVec2::new(width_of(text, size), size)]);
    }

    /// Centred, and read from below.
    pub fn upright_text(&mut self, text: &str, middle: DVec2) {
        let turn = format!(r#" transform="rotate(-90 {:.2} {:.2})""#, middle.x, middle.y);
        self.lettering(text, TEXT, middle, 0.5, &turn);
        let half = DVec2::new(TEXT, width_of(text, TEXT)) / 2.0;
        self.texts.push([middle - half, middle + half]);
    }

    fn lettering(&mut self, text: &str, size: f64, middle: DVec2, anchor: f64, more: &str) {
        let anchor = ["start", "middle", "end"][(2.0 * anchor) as usize];
        let (x, y, text) = (middle.x, middle.y + 0.35 * size, escaped(text));
        self.missing_letters.extend(text.chars().filter(|&letter| FONT.glyph_id(letter).0 == 0));
        self.add(format_args!(r#"<text x="{x:.2}" y="{y:.2}" font-size="{size}" text-anchor="{anchor}"{more}>{text}</text>"#));
    }

    /// Centred lines of text across a `width`, from `top`. Returns their bottom.
    pub fn paragraph(&mut self, text: &str, size: f64, [left, width]: [f64; 2], top: f64) -> f64 {
        wrapped(text, size, width).iter().fold(top, |top, line| {
            self.text(line, size, DVec2::new(left + width / 2.0, top + 0.625 * size), 0.5);
            top + 1.25 * size
        })
    }

    /// `style` is more attributes of the path.
    pub fn strokes<L: IntoIterator<Item = DVec2>>(
        &mut self,
        lines: impl IntoIterator<Item = L>,
        colour: &str,
        width: f64,
        style: &str,
    ) {
        let mut path = String::new();
        for line in lines {
            for (index, DVec2 { x, y }) in line.into_iter().enumerate() {
                path += &format!("{}{x:.2} {y:.2}", if index == 0 { 'M' } else { 'L' });
            }
        }
        if !path.is_empty() {
            self.add(format_args!(r#"<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-linejoin="round"{style}/>"#));
        }
    }

    pub fn rectangle(&mut self, [low, high]: [DVec2; 2], fill: &str, stroke: &str) {
        let (DVec2 { x, y }, size) = (low.min(high), (high - low).abs());
        self.add(format_args!(r#"<rect x="{x:.2}" y="{y:.2}" width="{:.2}" height="{:.2}" fill="{fill}" stroke="{stroke}" stroke-width="0.5"/>"#, size.x, size.y));
    }

    pub fn ring(&mut self, DVec2 { x, y }: DVec2, colour: &str) {
        self.add(format_args!(r#"<circle cx="{x:.2}" cy="{y:.2}" r="1.8" fill="white" fill-opacity="0.6" stroke="{colour}" stroke-width="0.7"/>"#));
    }

    pub fn picture(&mut self, picture: &RgbImage, [low, high]: [DVec2; 2]) -> Result<()> {
        let mut png = std::io::Cursor::new(Vec::new());
        picture.write_to(&mut png, ImageFormat::Png).map_err(Error::unwritable)?;
        let (size, data) = (high - low, BASE64_STANDARD.encode(png.into_inner()));
        self.add(format_args!(
            r#"<image x="{:.2}" y="{:.2}" width="{:.2}" height="{:.2}" preserveAspectRatio="none" xlink:href="data:image/png;base64,{data}"/>"#,
            low.x, low.y, size.x, size.y
        ));
        Ok(())
    }

    /// Draws only within a box.
    pub fn clipped<T>(&mut self, frame: [DVec2; 2], draw: impl FnOnce(&mut Self) -> T) -> T {
        // Named after the box, so that figures on one page cannot take each other's.
        self.clips += 1;
        let name = format!(
            "clip{}-{:.0}",
            self.clips,
            100.0 * (frame[0] * 7.0 + frame[1]).dot(DVec2::new(1.0, 1000.0))
        );
        self.add(format_args!(r#"<clipPath id="{name}">"#));
        self.rectangle(frame, "black", "none");
        self.add(format_args!(r#"</clipPath><g clip-path="url(#{name})">"#));
        let result = draw(self);
        self.add(format_args!("</g>"));
        result
    }

    fn add(&mut self, element: std::fmt::Arguments) {
        writeln!(self.body, "{element}").expect("a string takes any text");
    }

    pub fn finish(self, size: DVec2) -> Drawing {
        let ([width, height], paper) = (size.to_array(), size / PER_MILLIMETRE);
        let svg = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{:.2}mm" height="{:.2}mm" viewBox="0 0 {width:.2} {height:.2}" font-family="DejaVu Sans, Verdana, sans-serif" fill="{INK}">
<rect width="100%" height="100%" fill="white"/>
{}</svg>
"#,
            paper.x, paper.y, self.body
        );
        Drawing {
            svg,
            size,
            missing_letters: self.missing_letters,
            #[cfg(test)]
            texts: self.texts,
        }
    }
}

struct BuiltIn;

impl usvg::FontResolver for BuiltIn {
    fn select_font(&self, _: &usvg::Font) -> Option<usvg::FontKey> {
        Some(usvg::FontKey(0))
    }

    fn select_fallback(
        &self,
        _: char,
        _: &usvg::Font,
        _: &[usvg::FontKey],
    ) -> Option<usvg::FontKey> {
        None
    }

    fn load(&self, _: usvg::FontKey) -> Option<usvg::FontData> {
        Some(usvg::FontData::new(dejavu::sans::regular(), 0))
    }
}

impl Drawing {
    /// In the built-in font alone, so that it is the same on every machine.
    fn tree(&self) -> Result<usvg::Tree> {
        let resolvers = usvg::Resolvers { font: &BuiltIn, ..Default::default() };
        usvg::Tree::from_str(&self.svg, &usvg::Options::default(), &resolvers)
            .map_err(Error::unwritable)
    }

    pub fn pdf(&self) -> Result<Vec<u8>> {
        super::pdf::write(&self.tree()?, self.size)
    }

    pub fn raster(&self, dots_per_inch: f64) -> Result<RgbImage> {
        let size = (self.size / 72.0 * dots_per_inch).round().max(DVec2::ONE);
        let pixmap = (size.element_product() <= MOST_PIXELS)
            .then(|| tiny_skia::Pixmap::new(size.x as u32, size.y as u32));
        let mut pixmap = pixmap.flatten().ok_or_else(|| {
            Error::input(format!(
                "the PNG would be {} × {} pixels\n  help: lower dpi, or draw less",
                size.x, size.y
            ))
        })?;
        let tree = self.tree()?;
        let scale = size.as_vec2() / glam::vec2(tree.size().width(), tree.size().height());
        resvg::render(
            &tree,
            tiny_skia::Transform::from_scale(scale.x, scale.y),
            &mut pixmap.as_mut(),
        );
        Ok(RgbImage::from_fn(pixmap.width(), pixmap.height(), |x, y| {
            pixmap
                .pixel(x, y)
                .map_or([255; 3], |pixel| [pixel.red(), pixel.green(), pixel.blue()])
                .into()
        }))
    }
}
