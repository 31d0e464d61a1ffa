//! Writing USD as text.

use std::fmt::Write;

use glam::{DAffine3, DMat4, Vec2, Vec3};
use rayon::prelude::*;

/// Something that can be spelt in USD.
pub trait Value: Sync {
    fn put(&self, out: &mut String);

    fn spelt(&self) -> String {
        let mut out = String::new();
        self.put(&mut out);
        out
    }
}

/// The path of a file, which must hold no `@`.
#[derive(Clone, PartialEq)]
pub struct Asset(pub String);

macro_rules! spell {
    ($($kind:ty: |$value:ident| ($($format:tt)*);)*) => {$(
        impl Value for $kind {
            fn put(&self, out: &mut String) {
                let $value = self;
                write!(out, $($format)*).ok();
            }
        }
    )*};
}

spell! {
    bool: |flag| ("{flag}");
    u32: |whole| ("{whole}");
    f32: |number| ("{number:?}");
    f64: |number| ("{number:?}");
    (u32, u32): |pair| ("{pair:?}");
    Vec2: |at| ("({:?}, {:?})", at.x, at.y);
    Vec3: |at| ("({:?}, {:?}, {:?})", at.x, at.y, at.z);
    Asset: |path| ("@./{}@", path.0);
    // USD multiplies row vectors, so its rows are our columns.
    DAffine3: |map| ("{}", format!("{:?}", DMat4::from(*map).to_cols_array_2d()).replace('[', "(").replace(']', ")"));
}

impl Value for str {
    fn put(&self, out: &mut String) {
        out.push('"');
        for letter in self.chars() {
            match letter {
                '"' | '\\' => out.extend(['\\', letter]),
                // USD's strings end at a zero, and its hexadecimal escapes swallow what follows.
                '\0' => out.push(' '),
                _ if letter.is_ascii_control() => drop(write!(out, "\\{:03o}", letter as u8)),
                _ => out.push(letter),
            }
        }
        out.push('"');
    }
}

impl<T: Value> Value for [T] {
    fn put(&self, out: &mut String) {
        let part = |items: &[T]| {
            let mut text = String::new();
            for item in items {
                item.put(&mut text);
                text.push_str(", ");
            }
            text
        };
        out.push('[');
        out.extend(self.par_chunks(4096).map(part).collect::<Vec<_>>());
        out.truncate(out.len() - if self.is_empty() { 0 } else { 2 });
        out.push(']');
    }
}

impl Value for [Vec3; 2] {
    fn put(&self, out: &mut String) {
        self[..].put(out);
    }
}

/// The nearest name that every version of USD takes.
pub fn identifier(name: &str) -> String {
    let letters = name.chars().take(60).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    (if starts_well { "" } else { "_" }).chars().chain(letters).collect()
}

/// A prim. Its methods take a property as `"type name"`.
pub struct Prim {
    head: String,
    metadata: Vec<String>,
    lines: Vec<String>,
    pub children: Vec<Prim>,
}

impl Prim {
    /// `name` is an [`identifier`]. Without a `kind` it adds to a prim that is defined elsewhere.
    pub fn new(kind: Option<&str>, name: &str) -> Self {
        let specifier = kind.map_or("over".into(), |kind| format!("def {kind}"));
        let head = format!("{specifier} {}", name.spelt());
        Self { head, metadata: Vec::new(), lines: Vec::new(), children: Vec::new() }
    }

    pub fn metadata(&mut self, entry: String) -> &mut Self {
        self.metadata.push(entry);
        self
    }

    /// A property that is spelt already.
    pub fn line(&mut self, line: impl Into<String>) -> &mut Self {
        self.lines.push(line.into());
        self
    }

    pub fn set(&mut self, property: &str, value: &(impl Value + ?Sized)) -> &mut Self {
        self.line(format!("{property} = {}", value.spelt()))
    }

    /// One value for each frame from `first` on, or a single one for all time.
    pub fn animate(&mut self, property: &str, first: u32, values: &[impl Value]) -> &mut Self {
        if let [value] = values {
            return self.set(property, value);
        }
        self.line(format!("{property}.timeSamples = {{"));
        for (frame, value) in (first..).zip(values) {
            self.line(format!("    {frame}: {},", value.spelt()));
        }
        self.line("}")
    }

    pub fn place(&mut self, first: u32, transforms: &[DAffine3]) -> &mut Self {
        self.animate("matrix4d xformOp:transform", first, transforms)
            .line("uniform token[] xformOpOrder = [\"xformOp:transform\"]")
    }

    fn put(&self, out: &mut String, indent: usize) {
        let mut line = |deeper: usize, text: &str| {
            writeln!(out, "{:1$}{text}", "", indent + deeper).ok();
        };
        if self.metadata.is_empty() {
            line(0, &self.head);
        } else {
            line(0, &format!("{} (", self.head));
            self.metadata.iter().flat_map(|entry| entry.lines()).for_each(|text| line(4, text));
            line(0, ")");
        }
        line(0, "{");
        self.lines.iter().for_each(|text| line(4, text));
        for child in &self.children {
            out.push('\n');
            child.put(out, indent + 4);
        }
        writeln!(out, "{:indent$}}}", "").ok();
    }

    /// A whole file with this prim in it.
    pub fn layer(&self, metadata: &[String]) -> String {
        let entries: String = metadata.iter().map(|entry| format!("    {entry}\n")).collect();
        let mut out = format!("#usda 1.0\n(\n{entries})\n\n");
        self.put(&mut out, 0);
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        assert_eq!("a\"b\\\n1煙".spelt(), r#""a\"b\\\0121煙""#);
        assert_eq!(["2 cows", "", "é\"x"].map(identifier), ["_2_cows", "_", "__x"]);
    }

    #[test]
    fn long_lists_keep_their_order_and_every_bit() {
        let numbers: Vec<f32> = (0..10_000).map(|at| (at as f32 - 7.0) * 1.1e-7).collect();
        let text = numbers.spelt();
        let words = text.trim_matches(['[', ']']).split(", ");
        assert_eq!(words.map(|word| word.parse().unwrap()).collect::<Vec<f32>>(), numbers);
        assert_eq!(numbers[..0].spelt(), "[]");
    }
}
