//! Reading a PLY one record at a time, so that no count in its header sizes an allocation.

use std::ops::Range;

use super::HELP;
use super::header::{Element, Encoding, Header, Scalar};
use crate::error::{Error, Result};

/// A file whose header has been read.
pub struct Body<'a> {
    pub header: Header,
    bytes: &'a [u8],
}

#[derive(Default)]
pub struct Record {
    /// In the order of the header. A list counts as its length.
    pub values: Vec<f64>,
    items: Vec<f64>,
    /// Each list's column, and its part of `items`.
    lists: Vec<(usize, Range<usize>)>,
}

impl Record {
    /// Empty without such a column.
    pub fn list(&self, column: Option<usize>) -> &[f64] {
        let found = self.lists.iter().find(|list| Some(list.0) == column);
        found.map_or(&[], |list| &self.items[list.1.clone()])
    }

    /// Millions of particles come this way, which allocates nothing and looks up no name.
    #[inline(always)]
    fn fill(
        &mut self,
        element: &Element,
        mut next: impl FnMut(Scalar) -> Option<f64>,
    ) -> Option<()> {
        self.values.clear();
        self.items.clear();
        self.lists.clear();
        for (column, property) in element.properties.iter().enumerate() {
            let value = next(property.list.unwrap_or(property.scalar))?;
            self.values.push(value);
            if property.list.is_some() {
                let start = self.items.len();
                for _ in 0..usize::try_from(value as i64).ok()? {
                    self.items.push(next(property.scalar)?);
                }
                self.lists.push((column, start..self.items.len()));
            }
        }
        Some(())
    }
}

impl<'a> Body<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        Header::parse(bytes).map(|(header, bytes)| Self { header, bytes })
    }

    /// Keeps all the digits of a text file, which may have more than the `float` that it declares.
    pub fn with_all_digits(mut self) -> Self {
        let properties =
            self.header.elements.iter_mut().flat_map(|element| &mut element.properties);
        for property in properties {
            if self.header.encoding == Encoding::Text && property.scalar == Scalar::Float {
                property.scalar = Scalar::Double;
            }
        }
        self
    }

    /// Calls `visit` with each record and the number of its element. What `visit` objects to is
    /// said of the record.
    pub fn for_each_record(
        &self,
        mut visit: impl FnMut(usize, &Record) -> std::result::Result<(), String>,
    ) -> Result<()> {
        let (mut body, mut line, mut record) = (self.bytes, self.header.lines, Record::default());
        // Records without properties take no bytes, so nothing would bound their count.
        let elements = self.header.elements.iter().enumerate();
        for (number, element) in elements.filter(|(_, element)| !element.properties.is_empty()) {
            for index in 0..element.count {
                let parsed = match self.header.encoding {
                    Encoding::Text => self
                        .next_line(&mut body, &mut line)
                        .ok_or("cut short")
                        .and_then(|text| from_text(text, element, &mut record).ok_or("damaged")),
                    Encoding::BigEndian => record
                        .fill(element, |scalar| take::<true>(&mut body, scalar))
                        .ok_or("cut short"),
                    Encoding::LittleEndian => record
                        .fill(element, |scalar| take::<false>(&mut body, scalar))
                        .ok_or("cut short"),
                };
                let place = || format!("{} {} of {}", element.name, index + 1, element.count);
                let problem = match parsed.map(|()| visit(number, &record)) {
                    Ok(Ok(())) => continue,
                    Ok(Err(problem)) => format!("{} {problem}", place()),
                    Err(fault) => format!("the PLY is {fault} at {}\n  {HELP}", place()),
                };
                return Err(match self.header.encoding {
                    Encoding::Text => Error::input(problem).at(format_args!("line {line}")),
                    _ => Error::input(problem),
                });
            }
        }
        match body.trim_ascii().len() {
            0 => Ok(()),
            _ => Err(Error::input(format!(
                "the PLY is damaged: {} bytes follow what its header lists\n  {HELP}",
                body.len()
            ))),
        }
    }

    /// The next that is not blank.
    fn next_line<'b>(&self, body: &mut &'b [u8], line: &mut usize) -> Option<&'b [u8]> {
        loop {
            *line += 1;
            let text = body.split_inclusive(|&byte| byte == self.header.line_end).next()?;
            *body = &body[text.len()..];
            if !text.trim_ascii().is_empty() {
                return Some(text);
            }
        }
    }
}

fn from_text(line: &[u8], element: &Element, record: &mut Record) -> Option<()> {
    let mut words = str::from_utf8(line).ok()?.split_ascii_whitespace();
    record.fill(element, |scalar| {
        let word = words.next()?;
        let parsed = match scalar {
            Scalar::Float => word.parse::<f32>().map(f64::from),
            _ => word.parse::<f64>(),
        };
        // Microsoft's C library prints `-nan(ind)` and `1.#QNAN`.
        let value = parsed
            .ok()
            .or_else(|| (word.contains("nan(") || word.contains(".#")).then_some(f64::NAN))?;
        (!scalar.is_whole() || value as i64 as f64 == value).then_some(value)
    })?;
    words.next().is_none().then_some(())
}

#[inline(always)]
fn take<const BIG_ENDIAN: bool>(body: &mut &[u8], scalar: Scalar) -> Option<f64> {
    macro_rules! number {
        ($type:ty) => {{
            let (&bytes, rest) = body.split_first_chunk()?;
            *body = rest;
            if BIG_ENDIAN { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) }
        }};
    }
    Some(match scalar {
        Scalar::Char => number!(i8).into(),
        Scalar::UChar => number!(u8).into(),
        Scalar::Short => number!(i16).into(),
        Scalar::UShort => number!(u16).into(),
        Scalar::Int => number!(i32).into(),
        Scalar::UInt => number!(u32).into(),
        Scalar::Int64 => number!(i64) as f64,
        Scalar::UInt64 => number!(u64) as f64,
        Scalar::Float => number!(f32).into(),
        Scalar::Double => number!(f64),
    })
}
