use glam::DVec2;

use super::scale::{Scale, ends_for};
use super::*;
use crate::math::random::Random;
use crate::math::srgb;
use crate::scene::figure::ColourMap;

fn labels(range: [f64; 2], log: bool) -> String {
    let axis = Axis { log, ..Axis::new("Heat", "J") };
    let scale = Scale::new(&axis, ends_for(&axis, range.into_iter(), true).unwrap(), |_| 0.15);
    scale.ticks.iter().fold(scale.label.clone() + ":", |text, tick| format!("{text} {}", tick.1))
}

#[test]
fn ticks_are_round_and_large_powers_join_the_unit() {
    assert_eq!(labels([-0.31, 0.62], false), "Heat (J): −0.2 0.0 0.2 0.4 0.6");
    assert_eq!(labels([0.0, 4.4e7], false), "Heat (10⁶ J): 0 10 20 30 40");
    assert_eq!(labels([288.1501, 288.1549], false), "Heat (J): 288.151 288.152 288.153 288.154");
    assert_eq!(labels([0.8, 30.0], true), "Heat (J): 1 2 5 10 20");
    assert_eq!(labels([1e-9, 2.0], true), "Heat (J): 10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 10⁰");
}

#[test]
fn no_text_overlaps_or_leaves_the_paper_whatever_the_data() {
    for trial in 0..400 {
        let mut random = Random::keyed(&[trial]);
        let mut pick = move |count: u64| random.bits() % count;
        let mut words = |most| {
            (0..=pick(most))
                .map(|_| {
                    ["rate", "<b>&", "Größe", "heat_release_rate.of.pot", "煙"][pick(5) as usize]
                })
                .collect::<Vec<_>>()
                .join(" ")
        };
        let (title, names): (_, [String; 5]) = (words(20), std::array::from_fn(|_| words(2)));
        let mut values = || {
            let (offset, step) =
                (libm::exp10(pick(24) as f64 - 12.0), libm::exp10(-(pick(6) as f64)));
            let (log, constant) = (pick(3) == 0, pick(9) == 0);
            let (sign, step) = (
                if log || pick(2) == 0 { 1.0 } else { -1.0 },
                if constant { 0.0 } else { step * 30.0 },
            );
            (log, (0..9).map(move |at| sign * offset * (1.0 + step * f64::from(at))))
        };
        let (log, xs) = values();
        let panels = (0..=trial % 3).map(|panel| {
            let (log, ys) = values();
            let series = names[1..]
                .iter()
                .map(|name| Series::new(name, Style::Line, xs.clone().zip(ys.clone())));
            Panel {
                y: Axis { log, ..Axis::new(&names[panel as usize], "m") },
                series: series.collect(),
                ..Panel::default()
            }
        });
        let panels = panels.collect();
        let drawing = Chart { title, x: Axis { log, ..Axis::new(&names[4], "s") }, panels }
            .draw(85.0, None)
            .unwrap();
        for (index, [low, high]) in drawing.texts.iter().enumerate() {
            assert!(low.min_element() >= 0.0 && high.cmple(drawing.size).all(), "{}", drawing.svg);
            let overlaps =
                |other: &[DVec2; 2]| low.cmplt(other[1]).all() && other[0].cmplt(*high).all();
            assert!(!drawing.texts[..index].iter().any(overlaps), "{}", drawing.svg);
        }
        if trial < 3 {
            assert_eq!(drawing.raster(254.0).unwrap().width(), 850);
        }
    }
}

#[test]
fn colour_maps_rise_evenly_in_lightness_also_without_red_or_green() {
    // Weights for luminance: usual, and as protanopes and deuteranopes see (Viénot et al. 1999).
    for weights in [[0.2126, 0.7152, 0.0722], [0.104, 0.824, 0.072], [0.272, 0.656, 0.072]] {
        for map in [ColourMap::Cool, ColourMap::Fire, ColourMap::Grey] {
            let lightness = |step: u32| {
                let light = shade(map, f64::from(step) / 8.0)
                    .map(|code| srgb::decode(f32::from(code) / 255.0));
                libm::cbrtf(glam::Vec3::from(light).dot(weights.into()))
            };
            let mean = (lightness(8) - lightness(0)) / 8.0;
            let even = |step| ((lightness(step + 1) - lightness(step)) / mean - 1.0).abs() < 0.35;
            assert!((0..8).all(even), "{map:?} with {weights:?}");
        }
    }
}

fn panel(name: &str, series: &[&str]) -> Panel {
    let line = |name: &&str| Series::new(name, Style::Line, [(0.0, 1.0), (1.0, 2.0)]);
    Panel { y: Axis::new(name, "m"), series: series.iter().map(line).collect(), ..Panel::default() }
}

#[test]
fn panels_share_one_legend_and_a_name_keeps_its_colour() {
    let panels = vec![
        panel("A", &["ours", "theirs"]),
        panel("B", &["theirs", "third"]),
        panel("C", &["lone"]),
    ];
    let pens = legend::SeriesLegend::new(&panels).pens;
    let colours: Vec<&str> = pens.concat().iter().map(|pen| pen.colour).collect();
    let distinct: std::collections::BTreeSet<_> = colours.iter().collect();
    assert!(colours[1] == colours[2] && distinct.len() == 4, "{colours:?}");
    let svg = Chart { panels, ..Chart::default() }.draw(85.0, None).unwrap().svg;
    assert_eq!(
        ["ours", "theirs", "third", "lone"].map(|name| svg.matches(&format!(">{name}<")).count()),
        [1, 1, 1, 0]
    );
}

#[test]
fn a_scale_bar_lies_under_its_picture() {
    let tile =
        || Tile { picture: image::RgbImage::new(4, 2), caption: "t = 1 s".into(), span: Some(9.0) };
    let gallery =
        Gallery { title: String::new(), tiles: vec![tile(), tile()], columns: 1, legend: None };
    let drawing = gallery.draw(85.0).unwrap();
    let (raster, width) = (drawing.raster(72.0).unwrap(), drawing.size.x - 6.0);
    let black = raster.pixels().filter(|pixel| pixel.0 == [0; 3]).count() as f64;
    assert!(drawing.svg.contains(">2 m<") && black > (width - 1.5) * (width - 3.0), "{black}");
}

#[test]
fn a_pdf_has_the_figure_s_size_and_its_text_in_an_embedded_font() {
    let chart = Chart {
        title: "Größe (a) \\ Ω 煙".into(),
        panels: vec![panel("A", &["b"])],
        ..Chart::default()
    };
    let drawing = chart.draw(127.0, None).unwrap();
    let pdf = drawing.pdf().unwrap();
    let text = String::from_utf8_lossy(&pdf);
    assert!(
        text.starts_with("%PDF-1.5")
            && text.contains("/MediaBox [0 0 360 ")
            && text.contains("/FontFile2")
    );
    // The map back to Unicode has ö, ß, the backslash and Ω.
    assert!(
        ["<00F6>", "<00DF>", "<005C>", "<03A9>"].iter().all(|code| text.contains(code)),
        "{text}"
    );
    assert!(
        !text.contains("/Image")
            && pdf.len() < 20_000
            && pdf == chart.draw(127.0, None).unwrap().pdf().unwrap()
    );
    assert_eq!(Vec::from_iter(drawing.missing_letters), ['煙']);
}
