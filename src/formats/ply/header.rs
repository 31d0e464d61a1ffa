//! The header of a PLY. The parser is our own, since real files break the usual grammar: their
//! comments are in any encoding, and their names hold brackets.

use super::HELP;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Text,
    BigEndian,
    LittleEndian,
}

pub const ENCODINGS: [(&str, Encoding); 3] = [
    ("ascii", Encoding::Text),
    ("binary_big_endian", Encoding::BigEndian),
    ("binary_little_endian", Encoding::LittleEndian),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Int64,
    UInt64,
    Float,
    Double,
}

pub struct Property {
    pub name: String,
    /// Of the value, or of a list's items.
    pub scalar: Scalar,
    /// The type of its length, if it is a list.
    pub list: Option<Scalar>,
}

pub struct Element {
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

pub struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    pub lines: usize,
    /// The byte that ends a line.
    pub line_end: u8,
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub fn is_ply(bytes: &[u8]) -> bool {
    matches!(without_mark(bytes), [b'p', b'l', b'y', b'\n' | b'\r' | b' ', ..])
}

impl Header {
    /// Also returns the bytes after it.
    pub fn parse(bytes: &[u8]) -> Result<(Self, &[u8])> {
        if !is_ply(bytes) {
            return Err(Error::input(format!("this is not a PLY file\n  {HELP}")));
        }
        let mut rest = without_mark(bytes);
        let line_end =
            if matches!(rest[3..], [b'\r', next, ..] if next != b'\n') { b'\r' } else { b'\n' };
        let (mut encoding, mut elements, mut lines) = (None, Vec::<Element>::new(), 0);
        loop {
            lines += 1;
            let refuse = |problem| {
                Error::input(format!(
                    "the PLY is {problem} at line {lines} of the header\n  {HELP}"
                ))
            };
            let end = rest.iter().position(|&byte| byte == line_end);
            let end = end.ok_or_else(|| refuse("cut short"))?;
            let line = String::from_utf8_lossy(&rest[..end]);
            rest = &rest[end + 1..];
            let words: Vec<&str> = line.split_ascii_whitespace().collect();
            let damaged = || refuse("damaged");
            match words[..] {
                ["ply"] | [] => {}
                [first, ..] if first.starts_with("comment") || first == "obj_info" => {}
                ["format", name, version] => {
                    if version.split('.').next() != Some("1") {
                        return Err(Error::input(format!(
                            "PLY version {version} is not supported\n  help: save it as version 1.0"
                        )));
                    }
                    encoding = ENCODINGS.iter().find(|known| known.0 == name).map(|known| known.1);
                    encoding.ok_or_else(damaged)?;
                }
                ["element", name, count] => elements.push(Element {
                    name: name.into(),
                    count: count.parse().map_err(|_| damaged())?,
                    properties: Vec::new(),
                }),
                ["property", ref words @ ..] => {
                    let (element, property) =
                        elements.last_mut().zip(Property::parse(words)).ok_or_else(damaged)?;
                    element.properties.push(property);
                }
                ["end_header"] => {
                    let encoding = encoding.ok_or_else(damaged)?;
                    return Ok((Self { encoding, elements, lines, line_end }, rest));
                }
                _ => return Err(damaged()),
            }
        }
    }

    /// The first element of that name, and its number.
    pub fn element(&self, name: &str) -> Option<(usize, &Element)> {
        self.elements.iter().enumerate().find(|(_, element)| element.name == name)
    }

    /// The element that has the positions, its number, and the columns of x, y and z.
    pub fn vertices(&self) -> Result<(usize, &Element, [usize; 3])> {
        let found = self.element("vertex").and_then(|(number, vertices)| {
            let [x, y, z] = [["x", "X"], ["y", "Y"], ["z", "Z"]]
                .map(|names| names.iter().find_map(|name| vertices.column(name)));
            Some((number, vertices, [x?, y?, z?]))
        });
        found.ok_or_else(|| {
            Error::input("there are no vertices with x, y and z\n  help: `flashpot inspect` lists the contents")
        })
    }
}

impl Element {
    /// The place of the scalar of that name.
    pub fn column(&self, name: &str) -> Option<usize> {
        self.properties.iter().position(|property| property.name == name && property.list.is_none())
    }

    /// The place of the first list with one of these names.
    pub fn list(&self, names: &[&str]) -> Option<usize> {
        let mut properties = self.properties.iter();
        properties.position(|property| property.list.is_some() && names.contains(&&*property.name))
    }
}

impl Property {
    fn parse(words: &[&str]) -> Option<Self> {
        let (list, scalar, name) = match words {
            ["list", length, item, name @ ..] => (Some(Scalar::parse(length)?), item, name),
            [scalar, name @ ..] => (None, scalar, name),
            [] => return None,
        };
        let scalar = Scalar::parse(scalar)?;
        (!name.is_empty()).then(|| Self { name: name.join(" "), scalar, list })
    }
}

impl Scalar {
    fn parse(word: &str) -> Option<Self> {
        Some(match word {
            "char" | "int8" => Self::Char,
            "uchar" | "uint8" => Self::UChar,
            "short" | "int16" => Self::Short,
            "ushort" | "uint16" => Self::UShort,
            "int" | "int32" => Self::Int,
            "uint" | "uint32" => Self::UInt,
            "int64" => Self::Int64,
            "uint64" => Self::UInt64,
            "float" | "float32" => Self::Float,
            "double" | "float64" => Self::Double,
            _ => return None,
        })
    }

    pub fn is_whole(self) -> bool {
        !matches!(self, Self::Float | Self::Double)
    }
}
