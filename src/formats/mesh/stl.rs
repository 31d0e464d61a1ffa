//! STL, as text or binary. Its facet normals are left out: the corners say the same.

use glam::DVec3;

use super::{CUT, Polygons, at_line, lines, number};
use crate::error::{Error, Result};

/// Bytes in a binary file's title, and in each of its facets.
const TITLE: usize = 80;
const FACET: usize = 50;

pub fn read(bytes: &[u8]) -> Result<Polygons> {
    // A binary title may start with "solid" too, but the count after it always has a zero byte.
    let is_binary = bytes.iter().take(TITLE + 4 + FACET).any(|&byte| byte == 0);
    let mut mesh = Polygons { is_single: is_binary, ..Polygons::default() };
    mesh.positions = match is_binary {
        true => binary(bytes, &mut mesh.warnings)?,
        false => text(&String::from_utf8_lossy(bytes))?,
    };
    for facet in 0..mesh.positions.len() as u32 / 3 {
        mesh.add_face(3 * facet..3 * facet + 3);
    }
    Ok(mesh)
}

fn binary(bytes: &[u8], warnings: &mut Vec<String>) -> Result<Vec<DVec3>> {
    let Some((count, body)) = bytes.get(TITLE..).and_then(<[u8]>::split_first_chunk::<4>) else {
        return Err(Error::input(format!("the STL has no count of facets\n  {CUT}")));
    };
    let facets = body.as_chunks::<FACET>().0;
    // The standard is little-endian, but files from big-endian machines exist.
    let listed = u32::from_le_bytes(*count) as usize;
    let swapped = listed != facets.len() && u32::from_be_bytes(*count) as usize == facets.len();
    let float = if swapped { f32::from_be_bytes } else { f32::from_le_bytes };
    let Some(facets) = facets.get(..if swapped { facets.len() } else { listed }) else {
        return Err(Error::input(format!(
            "the STL lists {listed} facets and holds {}\n  {CUT}",
            facets.len()
        )));
    };
    // Two conventions put a colour in a facet's last two bytes, with red and blue swapped.
    if facets.windows(2).any(|pair| pair[0][FACET - 2..] != pair[1][FACET - 2..]) {
        warnings.push(
            "the facets have colours or other attributes, which are not read\n  help: for colours, export a PLY".into(),
        );
    }
    let corners =
        facets.iter().flat_map(|facet| facet.as_chunks::<4>().0[3..12].as_chunks::<3>().0);
    Ok(corners.map(|corner| corner.map(float).map(f64::from).into()).collect())
}

fn text(text: &str) -> Result<Vec<DVec3>> {
    let (mut positions, mut corners, mut ended, mut last) = (Vec::new(), 0, false, 1);
    for (line, words) in lines(text) {
        let mut words = words.split_ascii_whitespace();
        let Some(keyword) = words.next() else { continue };
        let is = |word: &str| keyword.eq_ignore_ascii_case(word);
        (ended, last) = (is("endsolid"), line);
        if is("vertex") {
            let mut coordinate = || {
                words
                    .next()
                    .map_or_else(|| Err(format!("a vertex needs three numbers\n  {CUT}")), number)
                    .map_err(at_line(line))
            };
            positions.push(DVec3::new(coordinate()?, coordinate()?, coordinate()?));
            corners += 1;
        } else if is("endloop") && std::mem::take(&mut corners) != 3 {
            return Err(at_line(line)(format!("a facet needs three vertices\n  {CUT}")));
        }
    }
    if !ended {
        return Err(at_line(last)(format!("the STL does not end with `endsolid`\n  {CUT}")));
    }
    Ok(positions)
}
