//! The nodes, tetrahedra and node sets of an Abaqus or CalculiX input deck.

use glam::DVec3;

use super::{Listing, lines, not_tetrahedra, parse, refuse};
use crate::error::Result;
use crate::geom::Tets;

/// What the lines after a keyword list.
#[derive(Default)]
enum Section {
    #[default]
    Other,
    Nodes,
    /// With this many nodes each.
    Elements(usize),
    Set,
    /// A first node, a last one and a stride.
    Ranges,
}

#[derive(Default)]
struct Deck {
    listing: Listing,
    section: Section,
    /// The set that the section's nodes join.
    set: Option<String>,
    /// An element may run over several lines.
    unfinished: Vec<u64>,
    includes: bool,
}

pub fn read(bytes: &[u8]) -> Result<Tets> {
    let (text, mut deck) = (String::from_utf8_lossy(bytes), Deck::default());
    for (line, text) in lines(&text).chain([(0, "*END")]) {
        match text.strip_prefix('*') {
            Some(comment) if comment.starts_with('*') => Ok(()),
            Some(keyword) => deck.open(keyword),
            None if text.is_empty() => Ok(()),
            None => deck.add(text),
        }
        .map_err(|error| if line > 0 { error.at(format_args!("line {line}")) } else { error })?;
    }
    if deck.includes && (deck.listing.nodes.is_empty() || deck.listing.elements.is_empty()) {
        let help = "name the file that holds both *NODE and *ELEMENT";
        return Err(refuse("the mesh is in an *INCLUDE, which is not followed", help));
    }
    deck.listing.finish()
}

impl Deck {
    fn open(&mut self, line: &str) -> Result<()> {
        if let Some(number) = self.unfinished.first() {
            let problem = format!("element {number} has too few nodes");
            return Err(refuse(problem, "the file may be cut short: export the mesh again"));
        }
        let mut fields = line.split(',').map(str::trim);
        let keyword = fields.next().unwrap_or_default().to_ascii_uppercase();
        let option = |name: &str| {
            let mut options =
                fields.clone().map(|field| field.split_once('=').unwrap_or((field, "")));
            let found = options.find(|(key, _)| key.trim().eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.trim().trim_matches('"'))
        };
        self.set = option("NSET").map(String::from);
        self.includes |= keyword == "INCLUDE";
        self.section = match keyword.as_str() {
            "NODE" => Section::Nodes,
            "NSET" if option("GENERATE").is_some() => Section::Ranges,
            "NSET" => Section::Set,
            "ELEMENT" => match option("TYPE").unwrap_or_default().to_ascii_uppercase() {
                kind if kind.contains("C3D4") => Section::Elements(4),
                kind if kind.contains("C3D10") => Section::Elements(10),
                kind if kind.contains("C3D") => return Err(not_tetrahedra(kind)),
                _ => Section::Other,
            },
            _ => Section::Other,
        };
        Ok(())
    }

    fn add(&mut self, line: &str) -> Result<()> {
        let mut words = line.trim_end_matches(',').split(',').map(str::trim);
        let mut members = Vec::new();
        match self.section {
            Section::Other => {}
            Section::Nodes => {
                let number = parse(words.next(), "a node's number")?;
                // A blank is zero, and Fortran may write an exponent with D.
                let mut coordinate = || match words.next().filter(|word| !word.is_empty()) {
                    Some(word) => parse(Some(&word.replace(['D', 'd'], "e")), "a coordinate"),
                    None => Ok(0.0),
                };
                let position = DVec3::new(coordinate()?, coordinate()?, coordinate()?);
                self.listing.nodes.push((number, position));
                members.push(number);
            }
            Section::Elements(width) => {
                for word in words {
                    self.unfinished.push(parse(Some(word), "a whole number")?);
                }
                if let Some((&number, nodes)) = self.unfinished.split_first()
                    && nodes.len() >= width
                {
                    if nodes.len() > width {
                        let problem = format!("element {number} does not have {width} nodes");
                        return Err(refuse(problem, "correct it, or the TYPE above it"));
                    }
                    self.listing.add_element(number, nodes);
                    self.unfinished.clear();
                }
            }
            Section::Set => {
                for word in words {
                    match word.parse::<u64>() {
                        Ok(node) => members.push(node),
                        Err(_) => {
                            members.extend(self.listing.groups.get(word).into_iter().flatten());
                            // Sets that name each other would double with every line.
                            members.sort_unstable();
                            members.dedup();
                        }
                    }
                }
            }
            Section::Ranges => {
                let mut number = || parse::<u64>(words.next(), "a whole number");
                let (range, stride) = (number()?..=number()?, number().unwrap_or(1).max(1));
                let listed = self.listing.nodes.iter().map(|node| node.0);
                members.extend(
                    listed.filter(|n| range.contains(n) && (n - range.start()) % stride == 0),
                );
            }
        }
        if let Some(set) = self.set.clone().filter(|_| !members.is_empty()) {
            self.listing.groups.entry(set).or_default().extend(members);
        }
        Ok(())
    }
}
