//! TetGen's pair of a `.node` and an `.ele` file.

use std::str::SplitWhitespace;

use glam::DVec3;

use super::{Listing, lines, not_tetrahedra, parse, refuse};
use crate::error::Result;
use crate::geom::Tets;

/// Where TetGen lists each of our ten nodes.
const ORDER: [usize; 10] = [0, 1, 2, 3, 6, 7, 9, 5, 8, 4];

pub fn read(nodes: &[u8], elements: &[u8]) -> Result<Tets> {
    let mut listing = Listing::default();
    records(nodes, "the .node file", |_, number, mut words| {
        let mut coordinate = || parse(words.next(), "a coordinate");
        listing.nodes.push((number, DVec3::new(coordinate()?, coordinate()?, coordinate()?)));
        Ok(())
    })?;
    records(elements, "the .ele file", |width, number, mut words| {
        if width != 4 && width != 10 {
            return Err(not_tetrahedra(format_args!("{width}-node")));
        }
        let nodes = (0..width).map(|_| parse(words.next(), "a node's number"));
        let nodes = nodes.collect::<Result<Vec<u64>>>()?;
        listing
            .add_element(number, &ORDER[..width].iter().map(|&at| nodes[at]).collect::<Vec<_>>());
        Ok(())
    })?;
    listing.finish()
}

/// The first line holds a count and a width. `record` gets that width, and each later line's
/// number and other words.
fn records(
    bytes: &[u8],
    file: &str,
    mut record: impl FnMut(usize, u64, SplitWhitespace) -> Result<()>,
) -> Result<()> {
    let text = String::from_utf8_lossy(bytes);
    let (mut header, mut found) = (None, 0);
    for (line, text) in lines(&text) {
        let mut words = text.split('#').next().unwrap_or_default().split_whitespace();
        let Some(first) = words.next() else { continue };
        let read = || {
            let number: u64 = parse(Some(first), "a whole number")?;
            let Some((_, width)) = header else {
                header = Some((number, parse(words.next(), "a whole number")?));
                return Ok(());
            };
            found += 1;
            record(width, number, words)
        };
        ({ read })().map_err(|error| error.at(format_args!("line {line} of {file}")))?;
    }
    match header {
        Some((count, _)) if count != found => Err(refuse(
            format!("{file} announces {count} entries and has {found}"),
            "it may be cut short: export the mesh again",
        )),
        _ => Ok(()),
    }
}
