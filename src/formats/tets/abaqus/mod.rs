//! The nodes, tetrahedra and sets of an Abaqus or CalculiX input deck.

mod frames;
mod keywords;
mod scope;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use glam::{DAffine3, DVec3};

use super::{INSTANCE, Open, parse, refuse};
use crate::error::Result;
use crate::geom::Tets;
use frames::Coordinates;
use keywords::Unread;
use scope::{Element, Kind, Members, Scope};
pub use syntax::walk;
use syntax::{Keyword, Line, fields};

/// Nodes, elements and members of sets in all instances, which a short deck could multiply.
const MOST_INSTANCED: usize = 50_000_000;

/// What the lines after a keyword list.
#[derive(Clone, Copy, Default)]
enum Section {
    #[default]
    Other,
    Nodes(Coordinates),
    /// With this many nodes each, if they are tetrahedra.
    Elements(Option<usize>),
    Set(Kind),
    /// A first member, a last one and a step.
    Ranges(Kind),
    System,
    Placement,
}

/// A part or an instance that has not ended yet.
struct Block {
    name: String,
    scope: Scope,
    /// `None` for a part.
    placement: Option<DAffine3>,
}

#[derive(Default)]
struct Deck {
    model: Scope,
    block: Option<Block>,
    /// By their names in capitals, each with its name as written.
    parts: BTreeMap<String, (String, Scope)>,
    instances: Vec<String>,
    instanced: usize,
    section: Section,
    /// The set that the section adds to, and the instance whose numbers it uses.
    set: Option<String>,
    instance: Option<String>,
    members: Vec<Members>,
    /// The numbers under `*SYSTEM`, and what they do to nodes.
    axes: Vec<f64>,
    system: Option<DAffine3>,
    /// An element may run over several lines.
    unfinished: Vec<u64>,
    unread: Unread,
}

/// `bytes` are those of the deck at `path`. The text warns of what was not read.
pub fn read(path: &Path, bytes: &[u8], open: Open) -> Result<(Tets, Option<String>)> {
    let mut deck = Deck::default();
    walk(path, bytes, open, &mut |line| match line {
        Line::Keyword(keyword) => deck.end_section().and_then(|()| deck.open(keyword)),
        Line::Data(line) => deck.add(line),
    })?;
    deck.end_section()?;
    deck.end_block()?;
    // A mesher may write parts and no assembly.
    if deck.instances.is_empty() {
        for (name, scope) in std::mem::take(&mut deck.parts).into_values() {
            deck.block = Some(Block { name, scope, placement: Some(DAffine3::IDENTITY) });
            deck.end_block()?;
        }
    }
    Ok((deck.model.into_listing(deck.instances).finish()?, deck.unread.warning()))
}

impl Deck {
    fn scope(&mut self) -> &mut Scope {
        self.block.as_mut().map_or(&mut self.model, |block| &mut block.scope)
    }

    fn open(&mut self, keyword: &Keyword) -> Result<()> {
        let list = |kind| match keyword.get("GENERATE") {
            Some(_) => Section::Ranges(kind),
            None => Section::Set(kind),
        };
        let (section, set) = match keyword.name.as_str() {
            "NODE" => {
                (Section::Nodes(Coordinates::named(keyword.get("SYSTEM"))?), keyword.get("NSET"))
            }
            "ELEMENT" => {
                let width = self.unread.element(keyword.require("TYPE")?)?;
                (Section::Elements(width), keyword.get("ELSET"))
            }
            "NSET" => (list(Kind::Node), Some(keyword.require("NSET")?)),
            // meshio's notes on Gmsh's entities, which are no elements.
            "ELSET" if keyword.get("ELSET").is_some_and(|name| name.starts_with("gmsh:")) => {
                return Ok(());
            }
            "ELSET" => (list(Kind::Element), Some(keyword.require("ELSET")?)),
            _ => return self.open_other(keyword),
        };
        self.unread.parameters(keyword);
        (self.section, self.set) = (section, set.map(String::from));
        self.instance = keyword.get("INSTANCE").map(String::from);
        if let Some(elements) = keyword.get("ELSET").filter(|_| keyword.name == "NSET") {
            self.add_named(Kind::Element, elements)?;
        }
        Ok(())
    }

    fn open_other(&mut self, keyword: &Keyword) -> Result<()> {
        match keyword.name.as_str() {
            "SYSTEM" => {
                (self.section, self.system, self.axes) = (Section::System, None, Vec::new())
            }
            "PART" => {
                self.end_block()?;
                let name = keyword.require("NAME")?.into();
                self.block = Some(Block { name, scope: Scope::default(), placement: None });
            }
            "INSTANCE" => {
                self.end_block()?;
                let part = keyword.require("PART")?;
                let Some((_, scope)) = self.parts.get(&part.to_uppercase()) else {
                    let problem = format!("there is no part `{part}`");
                    return Err(refuse(problem, "define it with *PART above the assembly"));
                };
                self.instanced += scope.size();
                if self.instanced > MOST_INSTANCED {
                    let problem =
                        format!("the instances have over {MOST_INSTANCED} nodes and elements");
                    return Err(refuse(problem, "use fewer, or a coarser mesh"));
                }
                let (name, placement) = (keyword.require("NAME")?.into(), Some(DAffine3::IDENTITY));
                self.block = Some(Block { name, scope: scope.clone(), placement });
                self.section = Section::Placement;
            }
            "ENDPART" | "ENDINSTANCE" => self.end_block()?,
            _ => self.unread.keyword(keyword)?,
        }
        Ok(())
    }

    fn end_section(&mut self) -> Result<()> {
        if let Some(number) = self.unfinished.first() {
            let problem = format!("element {number} has too few nodes");
            return Err(refuse(problem, "the file may be cut short: export the mesh again"));
        }
        let kind = match std::mem::take(&mut self.section) {
            Section::Elements(_) => Kind::Element,
            Section::Set(kind) | Section::Ranges(kind) => kind,
            Section::System => {
                self.system = Some(frames::system(&self.axes)?);
                return Ok(());
            }
            _ => Kind::Node,
        };
        let members = std::mem::take(&mut self.members);
        if let Some(name) = self.set.take() {
            self.scope().set_mut(kind, &name).members.extend(members);
        }
        Ok(())
    }

    fn end_block(&mut self) -> Result<()> {
        self.system = None;
        let Some(Block { name, scope, placement }) = self.block.take() else { return Ok(()) };
        let is_new = match placement {
            None => self.parts.insert(name.to_uppercase(), (name.clone(), scope)).is_none(),
            Some(placement) => {
                let is_new = self.offset_of(&name).is_none();
                self.instances.push(name.clone());
                self.model.add_instance(self.instances.len() as u64, &name, scope, placement);
                is_new
            }
        };
        is_new
            .then_some(())
            .ok_or_else(|| refuse(format!("`{name}` is defined twice"), "rename one"))
    }

    fn add(&mut self, line: &str) -> Result<()> {
        let mut words = fields(line.trim_end_matches(','));
        match self.section {
            Section::Other => {}
            Section::Nodes(coordinates) => {
                let number = number(words.next(), "a node's number")?;
                let mut next = || frames::real(words.next());
                let at = coordinates.cartesian(DVec3::new(next()?, next()?, next()?));
                let at = self.system.map_or(at, |system| system.transform_point3(at));
                self.scope().nodes.push((number, at));
                self.members.extend(self.set.as_ref().map(|_| Members::one(Kind::Node, number)));
            }
            Section::Elements(width) => self.add_element(words, width)?,
            Section::Set(kind) => {
                for word in words.filter(|word| !word.is_empty()) {
                    match self.numbered(word)? {
                        Some(number) => self.members.push(Members::one(kind, number)),
                        None => self.add_named(kind, &word.replace('"', ""))?,
                    }
                }
            }
            Section::Ranges(kind) => {
                let mut next = || number(words.next(), "a whole number");
                let (first, last, offset) = (next()?, next()?, self.offset()?);
                let step = words.next().filter(|word| !word.is_empty());
                let step = step.map_or(Ok(1), |step| number(Some(step), "a step"))?.max(1);
                self.members.push(Members {
                    kind,
                    first: first + offset,
                    last: last + offset,
                    step,
                });
            }
            Section::System => {
                // The third point has a line of its own, however short the first is.
                self.axes.resize(if self.axes.is_empty() { 0 } else { 6 }, 0.0);
                self.axes.extend(frames::reals(line)?);
            }
            Section::Placement => {
                let motion = frames::motion(&frames::reals(line)?)?;
                let placement = self.block.as_mut().and_then(|block| block.placement.as_mut());
                placement.into_iter().for_each(|placement| *placement = motion * *placement);
            }
        }
        Ok(())
    }

    /// An element that is no tetrahedron is kept for the sets that it is in.
    fn add_element<'a>(
        &mut self,
        words: impl Iterator<Item = &'a str>,
        width: Option<usize>,
    ) -> Result<()> {
        for word in words {
            let node = match self.numbered(word)? {
                Some(node) => node,
                None if width.is_none() => continue,
                None => number(Some(word), "a whole number")?,
            };
            self.unfinished.push(node);
        }
        let Some((&number, nodes)) = self.unfinished.split_first() else { return Ok(()) };
        match width {
            Some(width) if nodes.len() < width => return Ok(()),
            Some(width) if nodes.len() > width => {
                let problem = format!("element {number} does not have {width} nodes");
                return Err(refuse(problem, "correct it, or the TYPE above it"));
            }
            _ => {}
        }
        let scope = self.block.as_mut().map_or(&mut self.model, |block| &mut block.scope);
        let start = scope.corners.len();
        scope.corners.extend(nodes);
        let nodes = start..scope.corners.len();
        scope.elements.push(Element { number, nodes, is_tetrahedron: width.is_some() });
        self.members.extend(self.set.as_ref().map(|_| Members::one(Kind::Element, number)));
        self.unfinished.clear();
        Ok(())
    }

    fn add_named(&mut self, kind: Kind, name: &str) -> Result<()> {
        let name = self.instance.as_ref().map_or(name.into(), |owner| format!("{owner}.{name}"));
        let Some(set) = self.scope().set(kind, &name) else {
            let problem = format!("there is no set `{name:.80}`");
            return Err(refuse(
                problem,
                "define it above this line, and put commas between members",
            ));
        };
        let members = set.members.clone();
        // Sets that name each other would double with every line.
        self.members.extend(members);
        self.members.sort();
        self.members.dedup();
        Ok(())
    }

    /// The model's number for `7` or `Instance.7`. `None` for any other word.
    fn numbered(&self, word: &str) -> Result<Option<u64>> {
        // meshio writes `7.0`.
        let own = |word: &str| {
            let word = word.strip_suffix(".0").unwrap_or(word);
            word.parse().ok().filter(|&number: &u64| number < INSTANCE)
        };
        if let Some(number) = own(word) {
            return Ok(Some(number + self.offset()?));
        }
        let (instance, number) = word.rsplit_once('.').unwrap_or_default();
        let offset = self.offset_of(instance.trim_matches('"')).filter(|_| self.block.is_none());
        Ok(offset.zip(own(number)).map(|(offset, number)| offset + number))
    }

    /// Of the numbers in the section at hand.
    fn offset(&self) -> Result<u64> {
        let Some(name) = &self.instance else { return Ok(0) };
        self.offset_of(name).ok_or_else(|| {
            refuse(format!("there is no instance `{name}`"), "define it above this line")
        })
    }

    fn offset_of(&self, instance: &str) -> Option<u64> {
        let found = self.instances.iter().position(|name| name.eq_ignore_ascii_case(instance));
        found.map(|index| (index as u64 + 1) * INSTANCE)
    }
}

fn number(word: Option<&str>, what: &str) -> Result<u64> {
    parse::<u32>(word, what).map(u64::from)
}
