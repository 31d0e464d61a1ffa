//! A figure's parsed SVG as a PDF of one page: paths, pictures, and text in the embedded font.
//!
//! It covers what a `Canvas` draws, which is plain colours and rectangular clips.

use std::collections::{BTreeMap, BTreeSet};

use ab_glyph::{Font, GlyphId};
use glam::DVec2;
use miniz_oxide::deflate::compress_to_vec_zlib;
use pdf_writer::types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, Str};
use resvg::tiny_skia::{PathSegment, Point, Transform};
use resvg::usvg::{self, Node};
use subsetter::GlyphRemapper;

use super::canvas::FONT;
use crate::error::{Error, Result};

const FONT_NAME: Name = Name(b"F");
const IDENTITY: SystemInfo =
    SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };
/// PDF measures glyphs in thousandths of the font's size.
const GLYPH_UNITS: f32 = 1000.0;
/// Viewers that enlarge a picture without smoothing would show a map's cells, which the PNG blends.
/// So a picture is enlarged here, to at least this many pixels a point.
const PIXELS_PER_POINT: f32 = 2.0;

struct Page {
    content: Content,
    pictures: Vec<image::RgbImage>,
    /// In hundredths.
    opacities: BTreeSet<u8>,
    glyphs: GlyphRemapper,
    /// What each glyph of the subset says, for searching and copying.
    letters: BTreeMap<u16, String>,
}

/// `size` is in points. The file holds no date and no identifier, so its bytes follow from the tree.
pub fn write(tree: &usvg::Tree, size: DVec2) -> Result<Vec<u8>> {
    let mut page = Page {
        content: Content::new(),
        pictures: Vec::new(),
        opacities: BTreeSet::new(),
        glyphs: GlyphRemapper::new(),
        letters: BTreeMap::new(),
    };
    let [width, height] = size.as_vec2().to_array().map(rounded);
    let (across, down) = (width / tree.size().width(), height / tree.size().height());
    page.content.transform([across, 0.0, 0.0, -down, 0.0, height]);
    page.group(tree.root())?;

    let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
    // pdfTeX warns of any later version.
    pdf.set_version(1, 5);
    let [catalog, pages, sheet, content] = [(); 4].map(|()| next.bump());
    let font = page.embed_font(&mut pdf, &mut next)?;
    let pictures: Vec<Ref> = page.pictures.iter().map(|_| next.bump()).collect();
    for (picture, &id) in page.pictures.iter().zip(&pictures) {
        let samples = deflated(picture.as_raw());
        let mut image = pdf.image_xobject(id, &samples);
        image.filter(Filter::FlateDecode);
        image.width(picture.width() as i32).height(picture.height() as i32).bits_per_component(8);
        image.color_space().device_rgb();
    }
    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([sheet]).count(1);
    {
        let mut sheet = pdf.page(sheet);
        sheet.parent(pages).media_box(Rect::new(0.0, 0.0, width, height)).contents(content);
        let mut resources = sheet.resources();
        resources.fonts().pair(FONT_NAME, font);
        let names: Vec<String> = (0..pictures.len()).map(|index| format!("P{index}")).collect();
        resources.x_objects().pairs(names.iter().map(|name| Name(name.as_bytes())).zip(pictures));
        let mut states = resources.ext_g_states();
        for &hundredths in &page.opacities {
            let alpha = f32::from(hundredths) / 100.0;
            let mut state = states.insert(Name(format!("A{hundredths}").as_bytes())).dict();
            state.pair(Name(b"CA"), alpha).pair(Name(b"ca"), alpha);
        }
    }
    pdf.stream(content, &deflated(&page.content.finish())).filter(Filter::FlateDecode);
    Ok(pdf.finish())
}

impl Page {
    fn group(&mut self, group: &usvg::Group) -> Result<()> {
        self.content.save_state();
        if !group.transform().is_identity() {
            self.content.transform(matrix(group.transform()));
        }
        for node in group.clip_path().iter().flat_map(|clip| clip.root().children()) {
            if let Node::Path(path) = node {
                self.outline(path);
                self.content.clip_nonzero().end_path();
            }
        }
        for node in group.children() {
            match node {
                Node::Group(inner) => self.group(inner)?,
                Node::Path(path) => self.path(path),
                Node::Image(image) => self.picture(image)?,
                Node::Text(text) => text.layouted().iter().for_each(|span| self.text(span)),
            }
        }
        self.content.restore_state();
        Ok(())
    }

    fn path(&mut self, path: &usvg::Path) {
        if let Some(fill) = path.fill() {
            let [red, green, blue] = colour(fill.paint());
            self.begin(fill.opacity()).set_fill_rgb(red, green, blue);
            self.outline(path);
            self.content.fill_nonzero().restore_state();
        }
        if let Some(stroke) = path.stroke() {
            let [red, green, blue] = colour(stroke.paint());
            let content = self.begin(stroke.opacity());
            content.set_stroke_rgb(red, green, blue).set_line_width(stroke.width().get());
            if stroke.linejoin() == usvg::LineJoin::Round {
                content.set_line_join(LineJoinStyle::RoundJoin);
            }
            if let Some(dashes) = stroke.dasharray() {
                content.set_dash_pattern(dashes.iter().copied(), stroke.dashoffset());
            }
            self.outline(path);
            self.content.stroke().restore_state();
        }
    }

    /// Saves the graphics state, and sets the opacity.
    fn begin(&mut self, opacity: usvg::Opacity) -> &mut Content {
        self.content.save_state();
        let hundredths = (100.0 * opacity.get()).round() as u8;
        if hundredths < 100 {
            self.opacities.insert(hundredths);
            self.content.set_parameters(Name(format!("A{hundredths}").as_bytes()));
        }
        &mut self.content
    }

    fn outline(&mut self, path: &usvg::Path) {
        let place = |point: Point| glam::vec2(rounded(point.x), rounded(point.y));
        let mut pen = glam::Vec2::ZERO;
        for segment in path.data().segments() {
            let [first, second, end] = match segment {
                PathSegment::MoveTo(point) => {
                    pen = place(point);
                    self.content.move_to(pen.x, pen.y);
                    continue;
                }
                PathSegment::LineTo(point) => {
                    pen = place(point);
                    self.content.line_to(pen.x, pen.y);
                    continue;
                }
                PathSegment::Close => {
                    self.content.close_path();
                    continue;
                }
                PathSegment::QuadTo(control, end) => {
                    let [control, end] = [control, end].map(place);
                    [pen.lerp(control, 2.0 / 3.0), end.lerp(control, 2.0 / 3.0), end]
                }
                PathSegment::CubicTo(first, second, end) => [first, second, end].map(place),
            };
            self.content.cubic_to(first.x, first.y, second.x, second.y, end.x, end.y);
            pen = end;
        }
    }

    fn picture(&mut self, image: &usvg::Image) -> Result<()> {
        let usvg::ImageKind::PNG(png) = image.kind() else { return Ok(()) };
        let mut picture = image::load_from_memory(png).map_err(Error::unwritable)?.into_rgb8();
        let points = image.abs_bounding_box().height() * 72.0 / 96.0;
        let factor = (PIXELS_PER_POINT * points / image.size().height()).ceil() as u32;
        if factor > 1 {
            let [width, height] = [picture.width(), picture.height()].map(|side| side * factor);
            picture = image::imageops::resize(&picture, width, height, image::imageops::Triangle);
        }
        // A picture fills the unit square, with its first row at the top.
        let (width, height) = (image.size().width(), image.size().height());
        self.content.save_state().transform([width, 0.0, 0.0, -height, 0.0, height]);
        self.content.x_object(Name(format!("P{}", self.pictures.len()).as_bytes())).restore_state();
        self.pictures.push(picture);
        Ok(())
    }

    /// Each glyph stands where the shaper put it, as in the PNG.
    fn text(&mut self, span: &usvg::layout::Span) {
        let [red, green, blue] = span.fill.as_ref().map_or([0.0; 3], |fill| colour(fill.paint()));
        let size = span.font_size.get();
        self.content.set_fill_rgb(red, green, blue).begin_text().set_font(FONT_NAME, size);
        for glyph in &span.positioned_glyphs {
            let id = self.glyphs.remap(glyph.id.0 as u16);
            if id != 0 && !glyph.text.is_empty() {
                self.letters.entry(id).or_insert_with(|| glyph.text.clone());
            }
            let scale = em() / size;
            self.content.set_text_matrix(matrix(glyph.outline_transform().pre_scale(scale, scale)));
            self.content.show(Str(&id.to_be_bytes()));
        }
        self.content.end_text();
    }

    /// As a composite font whose character codes are the subset's glyph numbers.
    fn embed_font(&self, pdf: &mut Pdf, next: &mut Ref) -> Result<Ref> {
        let [font, glyphs, descriptor, file, unicode] = [(); 5].map(|()| next.bump());
        let subset = subsetter::subset(dejavu::sans::regular(), 0, &self.glyphs)
            .map_err(Error::unwritable)?;
        // Six capitals tell subsets apart when several figures meet in one document.
        let hash = blake3::hash(&subset);
        let tag: String =
            hash.as_bytes()[..6].iter().map(|at| char::from(b'A' + at % 26)).collect();
        let name = format!("{tag}+DejaVuSans");
        let (name, scale) = (Name(name.as_bytes()), GLYPH_UNITS / em());

        pdf.type0_font(font)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(glyphs)
            .to_unicode(unicode);
        let ids = || self.glyphs.remapped_gids().map(GlyphId);
        pdf.cid_font(glyphs)
            .subtype(CidFontType::Type2)
            .base_font(name)
            .system_info(IDENTITY)
            .font_descriptor(descriptor)
            .cid_to_gid_map_predefined(Name(b"Identity"))
            .widths()
            .consecutive(0, ids().map(|id| FONT.h_advance_unscaled(id) * scale));
        let (ascent, descent) = (FONT.ascent_unscaled() * scale, FONT.descent_unscaled() * scale);
        let widest = ids().map(|id| FONT.h_advance_unscaled(id) * scale).fold(0.0, f32::max);
        pdf.font_descriptor(descriptor)
            .name(name)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(0.0, descent, widest, ascent))
            .italic_angle(0.0)
            .ascent(ascent)
            .descent(descent)
            .cap_height(ascent)
            // The format's value for "unknown".
            .stem_v(0.0)
            .font_file2(file);
        pdf.stream(file, &deflated(&subset))
            .filter(Filter::FlateDecode)
            .pair(Name(b"Length1"), subset.len() as i32);
        let mut letters = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
        self.letters.iter().for_each(|(&id, text)| letters.pair_with_multiple(id, text.chars()));
        pdf.stream(unicode, &letters.finish());
        Ok(font)
    }
}

fn em() -> f32 {
    FONT.units_per_em().unwrap_or(1.0)
}

fn deflated(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec_zlib(bytes, 6)
}

/// To a thousandth of a point, which also drops the last bits of the parser's sines.
fn rounded(length: f32) -> f32 {
    (length * 1e3).round() / 1e3 + 0.0
}

fn matrix(Transform { sx, ky, kx, sy, tx, ty }: Transform) -> [f32; 6] {
    let [a, b, c, d] = [sx, ky, kx, sy].map(|factor| rounded(factor * 1e3) / 1e3);
    [a, b, c, d, rounded(tx), rounded(ty)]
}

fn colour(paint: &usvg::Paint) -> [f32; 3] {
    let usvg::Paint::Color(colour) = paint else { return [0.0; 3] };
    [colour.red, colour.green, colour.blue].map(|code| rounded(f32::from(code) / 255.0))
}
