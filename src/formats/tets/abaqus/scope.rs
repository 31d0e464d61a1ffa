//! The nodes, elements and sets of a part, an instance or the whole model.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{DAffine3, DVec3};

use crate::formats::tets::{INSTANCE, Listing};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Node,
    Element,
}

/// The numbers from `first` to `last` in steps. They are looked up at the end, since a set may come
/// before its members.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Members {
    pub kind: Kind,
    pub first: u64,
    pub last: u64,
    pub step: u64,
}

#[derive(Clone, Default)]
pub struct Set {
    /// As it was first written.
    pub name: String,
    pub members: Vec<Members>,
    /// The instances whose own set of this name it stands for. None, if it is the model's.
    borrowers: usize,
}

#[derive(Clone)]
pub struct Element {
    pub number: u64,
    /// Its part of [`Scope::corners`].
    pub nodes: Range<usize>,
    pub is_tetrahedron: bool,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub nodes: Vec<(u64, DVec3)>,
    pub elements: Vec<Element>,
    pub corners: Vec<u64>,
    /// By their names in capitals. Those of an instance are `INSTANCE.SET`.
    sets: BTreeMap<(Kind, String), Set>,
}

impl Members {
    pub fn one(kind: Kind, number: u64) -> Self {
        Self { kind, first: number, last: number, step: 1 }
    }
}

impl Scope {
    pub fn set(&self, kind: Kind, name: &str) -> Option<&Set> {
        self.sets.get(&(kind, name.to_uppercase()))
    }

    /// Makes it if it is new.
    pub fn set_mut(&mut self, kind: Kind, name: &str) -> &mut Set {
        let set = self.sets.entry((kind, name.to_uppercase())).or_default();
        // The model's own set is not that of a part with the same name.
        if set.name.is_empty() || set.borrowers > 0 {
            *set = Set { name: name.into(), ..Set::default() };
        }
        set
    }

    pub fn size(&self) -> usize {
        let members = self.sets.values().map(|set| set.members.len());
        self.nodes.len() + self.elements.len() + members.sum::<usize>()
    }

    /// Takes in the instance that is the model's `index`th, counting from 1.
    pub fn add_instance(&mut self, index: u64, name: &str, instance: Self, placement: DAffine3) {
        let (offset, start) = (index * INSTANCE, self.corners.len());
        let nodes = instance.nodes.into_iter();
        self.nodes.extend(nodes.map(|(node, at)| (node + offset, placement.transform_point3(at))));
        self.corners.extend(instance.corners.iter().map(|node| node + offset));
        self.elements.extend(instance.elements.into_iter().map(|element| Element {
            number: element.number + offset,
            nodes: element.nodes.start + start..element.nodes.end + start,
            ..element
        }));
        for ((kind, key), mut set) in instance.sets {
            for members in &mut set.members {
                (members.first, members.last) = (members.first + offset, members.last + offset);
            }
            self.set_mut(kind, &format!("{name}.{}", set.name)).members.extend(&set.members);
            let bare = self.sets.entry((kind, key));
            bare.and_modify(|bare| bare.borrowers += usize::from(bare.borrowers > 0))
                .or_insert(Set { borrowers: 1, ..set });
        }
    }

    /// Each set becomes a group of nodes. Of two with one name, the model's own comes before an
    /// instance's, and then a node set before an element set.
    pub fn into_listing(mut self, instances: Vec<String>) -> Listing {
        let mut listing = Listing { instances, ..Listing::default() };
        for element in self.elements.iter().filter(|element| element.is_tetrahedron) {
            listing.add_element(element.number, &self.corners[element.nodes.clone()]);
        }
        let mut numbers: Vec<u64> = self.nodes.iter().map(|node| node.0).collect();
        numbers.sort_unstable();
        self.elements.sort_by_key(|element| element.number);
        let mut sets: Vec<_> = self.sets.iter().filter(|(_, set)| set.borrowers < 2).collect();
        sets.sort_by_key(|((kind, key), set)| (key, set.borrowers, *kind));
        sets.dedup_by_key(|((_, key), _)| key.clone());
        for (_, set) in sets {
            let (mut group, mut members) = (Vec::new(), set.members.clone());
            members.sort_unstable();
            members.dedup();
            for members in members {
                match members.kind {
                    Kind::Node => group.extend(chosen(&numbers, members, |&node| node)),
                    Kind::Element => {
                        for element in chosen(&self.elements, members, |element| element.number) {
                            group.extend(&self.corners[element.nodes.clone()]);
                        }
                    }
                }
            }
            listing.groups.insert(set.name.clone(), group);
        }
        Listing { nodes: self.nodes, ..listing }
    }
}

fn chosen<T>(sorted: &[T], members: Members, number: fn(&T) -> u64) -> impl Iterator<Item = &T> {
    let from = sorted[sorted.partition_point(|item| number(item) < members.first)..].iter();
    let within = from.take_while(move |item| number(item) <= members.last);
    within.filter(move |item| (number(item) - members.first).is_multiple_of(members.step))
}
