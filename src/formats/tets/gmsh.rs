//! Gmsh's formats 2.2 and 4.1, as text or binary. Named physical groups become sets of nodes.

use std::collections::{BTreeMap, HashSet};

use glam::DVec3;

use super::{Listing, not_tetrahedra, parse, refuse};
use crate::error::{Error, Result};
use crate::geom::Tets;

/// The dimension and the nodes of element types 1 to 19.
#[rustfmt::skip]
const KINDS: [(u64, usize); 19] = [
    (1, 2), (2, 3), (2, 4), (3, 4), (3, 8), (3, 6), (3, 5), (1, 3), (2, 6), (2, 9),
    (3, 10), (3, 27), (3, 18), (3, 14), (0, 1), (2, 8), (3, 20), (3, 15), (3, 13),
];

/// A dimension and a tag, which name an entity or a physical group.
type Key = (u64, u64);

#[derive(Default)]
struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
    /// Whether the file is binary, and whether the numbers at hand are.
    binary: bool,
    raw: bool,
    names: BTreeMap<Key, String>,
    /// The physical groups of each entity.
    entities: BTreeMap<Key, Vec<u64>>,
    groups: BTreeMap<Key, Vec<u64>>,
    /// Format 2 repeats an element for each physical group that it is in.
    grouped: HashSet<Vec<u64>>,
    listing: Listing,
}

pub fn read(bytes: &[u8]) -> Result<Tets> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut reader = Reader { bytes, ..Reader::default() };
    reader.sections().map_err(|error| match reader.binary {
        true => error.at(format_args!("byte {}", reader.at)),
        false => {
            let before = bytes[..reader.at].trim_ascii_end();
            error.at(format_args!("line {}", before.split(|&byte| byte == b'\n').count()))
        }
    })?;
    for (key, nodes) in reader.groups {
        let name = reader.names.remove(&key).unwrap_or_else(|| key.1.to_string());
        reader.listing.groups.entry(name).or_default().extend(nodes);
    }
    reader.listing.finish()
}

impl<'a> Reader<'a> {
    fn sections(&mut self) -> Result<()> {
        let mut old = None;
        while let Some(section) = self.word() {
            self.line();
            self.raw = self.binary;
            match (section, old) {
                ("$MeshFormat", _) => old = Some(self.format()?),
                ("$Comments", _) => {}
                (_, None) => {
                    let help = "save it from Gmsh as .msh, version 2.2 or 4.1";
                    return Err(refuse("this is not a Gmsh mesh", help));
                }
                ("$PhysicalNames", _) => self.physical_names()?,
                ("$Entities", _) => self.entities()?,
                ("$Nodes", Some(true)) => self.old_nodes()?,
                ("$Nodes", _) => self.nodes()?,
                ("$Elements", Some(true)) => self.old_elements()?,
                ("$Elements", _) => self.elements()?,
                _ => {}
            }
            let end = format!("$End{}", section.trim_start_matches('$'));
            let rest = &self.bytes[self.at..];
            let found = rest.windows(end.len()).position(|window| window == end.as_bytes());
            let skipped = found.ok_or_else(cut_short)?;
            if ["$Nodes", "$Elements"].contains(&section)
                && !rest[..skipped].trim_ascii().is_empty()
            {
                let problem = format!("{section} has more entries than it announces");
                return Err(refuse(problem, "correct the count, or export the mesh again"));
            }
            self.at += skipped + end.len();
        }
        Ok(())
    }

    /// Whether it is version 2.
    fn format(&mut self) -> Result<bool> {
        let version: f64 = parse(self.word(), "a version")?;
        if version != 4.1 && !(2.0..3.0).contains(&version) {
            let help = "save it as version 2.2 or 4.1, as with `gmsh -format msh41`";
            return Err(refuse(format!("this is Gmsh's format {version}"), help));
        }
        self.binary = self.word() == Some("1");
        if self.binary && (self.line().trim() != "8" || self.take()? != 1u32.to_le_bytes()) {
            return Err(refuse("this binary mesh is not 64-bit little-endian", "save it as text"));
        }
        Ok(version < 3.0)
    }

    fn physical_names(&mut self) -> Result<()> {
        self.raw = false;
        for _ in 0..self.size()? {
            let key = (self.int()?, self.int()?);
            let name = self.line().trim().trim_matches('"').into();
            self.names.insert(key, name);
        }
        Ok(())
    }

    fn entities(&mut self) -> Result<()> {
        for (dimension, count) in
            (0..).zip([self.size()?, self.size()?, self.size()?, self.size()?])
        {
            for _ in 0..count {
                let tag = self.int()?;
                self.vector()?;
                if dimension > 0 {
                    self.vector()?;
                }
                let groups = self.tags()?;
                self.entities.insert((dimension, tag), groups);
                if dimension > 0 {
                    self.tags()?;
                }
            }
        }
        Ok(())
    }

    fn old_nodes(&mut self) -> Result<()> {
        for _ in 0..parse::<u64>(Some(self.line().trim()), "the number of nodes")? {
            let node = (self.int()?, self.vector()?);
            self.listing.nodes.push(node);
        }
        Ok(())
    }

    fn nodes(&mut self) -> Result<()> {
        let [blocks, ..] = [self.size()?, self.size()?, self.size()?, self.size()?];
        for _ in 0..blocks {
            let [dimension, _, parametric] = [self.int()?, self.int()?, self.int()?];
            let numbers = (0..self.size()?).map(|_| self.size()).collect::<Result<Vec<u64>>>()?;
            for number in numbers {
                let position = self.vector()?;
                self.listing.nodes.push((number, position));
                (0..dimension * parametric.min(1)).try_for_each(|_| self.real().map(drop))?;
            }
        }
        Ok(())
    }

    fn old_elements(&mut self) -> Result<()> {
        // A binary file gives the type and the count of tags once for a run of elements.
        let (mut kind, mut run, mut tags) = (0, 0, 0);
        for _ in 0..parse::<u64>(Some(self.line().trim()), "the number of elements")? {
            if self.binary && run == 0 {
                (kind, run, tags) = (self.int()?, self.int()?, self.int()?);
            }
            run = run.saturating_sub(1);
            let number = self.int()?;
            if !self.binary {
                (kind, tags) = (self.int()?, self.int()?);
            }
            let group = if tags > 0 { self.int()? } else { 0 };
            (1..tags).try_for_each(|_| self.int().map(drop))?;
            self.element(number, kind, [group].strip_suffix(&[0]).unwrap_or(&[group]), Self::int)?;
        }
        Ok(())
    }

    fn elements(&mut self) -> Result<()> {
        let [blocks, ..] = [self.size()?, self.size()?, self.size()?, self.size()?];
        for _ in 0..blocks {
            let (entity, kind) = ((self.int()?, self.int()?), self.int()?);
            let groups = self.entities.get(&entity).cloned().unwrap_or_default();
            for _ in 0..self.size()? {
                let number = self.size()?;
                self.element(number, kind, &groups, Self::size)?;
            }
        }
        Ok(())
    }

    fn element(
        &mut self,
        number: u64,
        kind: u64,
        groups: &[u64],
        node: fn(&mut Self) -> Result<u64>,
    ) -> Result<()> {
        let known = KINDS.get((kind as usize).wrapping_sub(1));
        let usable =
            known.filter(|&&(dimension, width)| dimension < 3 || width == 4 || width == 10);
        let &(dimension, width) = usable.ok_or_else(|| not_tetrahedra(kind))?;
        let mut nodes = [0; 10];
        for slot in &mut nodes[..width] {
            *slot = node(self)?;
        }
        for &group in groups {
            self.groups.entry((dimension, group)).or_default().extend(&nodes[..width]);
        }
        nodes.swap(8, 9);
        if dimension == 3 && (groups.is_empty() || self.grouped.insert(nodes[..4].to_vec())) {
            self.listing.add_element(number, &nodes[..width]);
        }
        Ok(())
    }

    fn word(&mut self) -> Option<&'a str> {
        let rest = self.bytes[self.at..].trim_ascii_start();
        let length = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
        self.at = self.bytes.len() - rest.len() + length;
        (length > 0).then(|| str::from_utf8(&rest[..length]).unwrap_or("?"))
    }

    /// The rest of the line.
    fn line(&mut self) -> std::borrow::Cow<'a, str> {
        let mut lines = self.bytes[self.at..].split_inclusive(|&byte| byte == b'\n');
        let line = lines.next().unwrap_or_default();
        self.at += line.len();
        String::from_utf8_lossy(line)
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = *self.bytes[self.at..].first_chunk().ok_or_else(cut_short)?;
        self.at += N;
        Ok(bytes)
    }

    /// Without its sign, which gives only an orientation.
    fn int(&mut self) -> Result<u64> {
        match self.raw {
            true => Ok(i32::from_le_bytes(self.take()?).unsigned_abs().into()),
            false => parse(self.word(), "a whole number").map(i64::unsigned_abs),
        }
    }

    fn size(&mut self) -> Result<u64> {
        if self.raw { self.take().map(u64::from_le_bytes) } else { self.int() }
    }

    fn real(&mut self) -> Result<f64> {
        if self.raw { self.take().map(f64::from_le_bytes) } else { parse(self.word(), "a number") }
    }

    fn vector(&mut self) -> Result<DVec3> {
        Ok(DVec3::new(self.real()?, self.real()?, self.real()?))
    }

    fn tags(&mut self) -> Result<Vec<u64>> {
        (0..self.size()?).map(|_| self.int()).collect()
    }
}

fn cut_short() -> Error {
    refuse("the file ends too soon", "it is cut short: export the mesh again")
}
