//! A scene's text with its `--set` edits applied, and the place that each key came from.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::advice;
use crate::error::{Error, Result};

/// Solvers work in f32, where products of larger numbers overflow.
const LARGEST_NUMBER: f64 = 1e15;

/// Byte offsets count through the file and then through each edit, so one span names either.
pub struct Document {
    name: String,
    text: String,
    /// Each edit, behind as many spaces as there are bytes before it.
    edits: Vec<String>,
    /// Every key's path, with the spans of the key and of its value.
    keys: Vec<(Vec<String>, Range<usize>, Range<usize>)>,
    /// As they stand after the edits.
    pub values: toml::Table,
    /// Each warning about a key or the file that it names, and whether it has been taken.
    warnings: Mutex<BTreeMap<String, bool>>,
}

impl Document {
    pub fn parse<T: DeserializeOwned>(
        path: &Path,
        text: &str,
        edits: &[String],
    ) -> Result<(T, Self)> {
        let mut offset = text.len();
        let padded: Vec<String> = edits
            .iter()
            .map(|edit| {
                let padded = " ".repeat(offset + 1) + edit;
                offset = padded.len();
                padded
            })
            .collect();
        let mut document = Self {
            name: path.display().to_string(),
            text: text.into(),
            edits: padded.clone(),
            keys: Vec::new(),
            values: toml::Table::new(),
            warnings: Mutex::default(),
        };

        let mut root = DeTable::parse(text).map_err(|error| document.syntax_error(&error))?;
        for edit in &padded {
            let table = DeTable::parse(edit).map_err(|error| document.syntax_error(&error))?;
            let table = table.into_inner();
            if table.is_empty() {
                let message = format!("this sets nothing\n  help: {}", advice::EDIT_SYNTAX);
                return Err(Error::input(message).at(document.line(edit.len())));
            }
            merge(root.get_mut(), table);
        }
        document.index(root.get_ref(), &[])?;
        let refuse = |error: toml::de::Error| {
            let span = error.span().unwrap_or_default();
            let path = document.owner(&span).unwrap_or_default();
            let is_keyed = document.keys.iter().any(|(inner, ..)| {
                inner.split_last().is_some_and(|(last, table)| last == "keys" && table == path)
            });
            document.error_at(span, &advice::for_value(error.message(), path, is_keyed))
        };
        let parsed = T::deserialize(Deserializer::from(root.clone()))
            .map_err(|error| document.nameless(root.get_ref()).unwrap_or_else(|| refuse(error)))?;
        document.values =
            serde::Deserialize::deserialize(Deserializer::from(root)).map_err(refuse)?;
        Ok((parsed, document))
    }

    /// Where a key stands, or else the nearest table that holds it.
    pub fn place(&self, key: &[&str]) -> String {
        let found = (1..=key.len())
            .rev()
            .find_map(|length| self.keys.iter().find(|(path, ..)| path == &key[..length]));
        let line = found.map_or(self.name.clone(), |(_, span, _)| self.line(span.start));
        if key.is_empty() { line } else { format!("{line}: {}", key.join(".")) }
    }

    pub fn error(&self, key: &[&str], problem: &str, help: &str) -> Error {
        Error::input(format!("{problem}\n  help: {help}")).at(self.place(key))
    }

    /// Keeps a warning for the command at hand to report. The same text is reported once, however
    /// often a file is read.
    pub fn warn(&self, key: &[&str], warning: &str) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.entry(format!("{}: {warning}", self.place(key))).or_insert(false);
    }

    /// Those that have not been taken before, sorted, so that threads do not affect their order.
    pub fn take_warnings(&self) -> Vec<String> {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        let fresh = warnings.iter_mut().filter_map(|(warning, is_taken)| {
            (!std::mem::replace(is_taken, true)).then(|| warning.clone())
        });
        fresh.collect()
    }

    fn line(&self, offset: usize) -> String {
        match self.edits.iter().find(|edit| offset > self.text.len() && offset <= edit.len()) {
            Some(edit) => format!("{}: --set {}", self.name, edit.trim_start()),
            None => format!("{}:{}", self.name, self.breaks_before(offset) + 1),
        }
    }

    fn breaks_before(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    /// Finds `[source]` where `[source.NAME]` was meant, which the parser takes for other mistakes.
    fn nameless(&self, root: &DeTable) -> Option<Error> {
        let (kind, _) = root.iter().find(|(kind, things)| {
            let mut things = things.get_ref().as_table().into_iter().flatten();
            advice::NAMED.contains(&&**kind.get_ref())
                && things
                    .any(|(name, thing)| !thing.get_ref().is_table() || name.get_ref() == "shape")
        })?;
        let help = format!("give each a name, as in [{kind}.main]");
        Some(self.error(&[kind.get_ref()], "these keys belong to nothing", &help))
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let offset = error.span().map_or(0, |span| span.start);
        let line = self.text.split('\n').nth(self.breaks_before(offset));
        let help = match offset > self.text.len() {
            false if line.is_some_and(|line| line.contains('\u{a0}')) => {
                "this line has a no-break space, as text from a web page may: type a plain one"
            }
            in_edit => advice::for_syntax(error.message(), in_edit),
        };
        Error::input(format!("{}\n  help: {help}", error.message())).at(self.line(offset))
    }

    /// The path of the innermost key that holds a span.
    fn owner(&self, span: &Range<usize>) -> Option<&[String]> {
        let holds = |outer: &Range<usize>| outer.start <= span.start && span.end <= outer.end;
        let owner = self.keys.iter().rev().find(|(_, key, value)| holds(key) || holds(value));
        owner.map(|(path, ..)| &path[..])
    }

    fn error_at(&self, span: Range<usize>, message: &str) -> Error {
        let error = Error::input(message);
        match self.owner(&span) {
            Some(path) => error.at(path.join(".")),
            None => error,
        }
        .at(self.line(span.start))
    }

    /// Records where each key is, and refuses numbers that no setting can use.
    fn index(&mut self, table: &DeTable, parent: &[String]) -> Result<()> {
        for (key, value) in table {
            let path = [parent, &[key.get_ref().to_string()]].concat();
            self.keys.push((path.clone(), key.span(), value.span()));
            self.index_value(value, &path, 0)?;
        }
        Ok(())
    }

    /// `depth` counts the lists around the value.
    fn index_value(
        &mut self,
        value: &Spanned<DeValue>,
        path: &[String],
        depth: usize,
    ) -> Result<()> {
        let number = match value.get_ref() {
            DeValue::Table(table) => return self.index(table, path),
            DeValue::Array(items) => {
                let (longest, form) = list_form(path, depth);
                if items.len() > longest
                    && (items[0].get_ref().is_float() || items[0].get_ref().is_integer())
                {
                    let message =
                        format!("this list has {} items\n  help: write {form}", items.len());
                    return Err(self.error_at(value.span(), &message));
                }
                return items.iter().try_for_each(|item| self.index_value(item, path, depth + 1));
            }
            DeValue::Float(number) => number.as_str(),
            DeValue::Integer(number) if number.radix() == 10 => number.as_str(),
            _ => return Ok(()),
        };
        if number.parse::<f64>().is_ok_and(|parsed| parsed.abs() <= LARGEST_NUMBER) {
            return Ok(());
        }
        let message = format!(
            "{number} is not a usable number\n  help: use a finite number within ±{LARGEST_NUMBER:e}"
        );
        Err(self.error_at(value.span(), &message))
    }
}

/// How many items a list that starts with a number has, and its form. The parser fills a vector
/// from the front of a longer list without a word, which would hide a decimal comma.
fn list_form(path: &[String], depth: usize) -> (usize, &'static str) {
    match path.last().map(String::as_str) {
        Some("keys") if depth < 2 => (2, "each key as a pair, [time, value]"),
        Some("colours") if depth == 0 => (usize::MAX, "a list of colours"),
        _ if path == ["render", "size"] => (2, "two numbers, [width, height]"),
        _ if path.iter().take(2).eq(["camera", "shift"]) => (2, "two numbers, [right, up]"),
        _ => (3, "three numbers, with a point for decimals"),
    }
}

/// Descends along the edit's dotted key, and replaces what it names. A table that a dot implies has
/// the span of its key, which tells it from one written in braces.
fn merge<'a>(table: &mut DeTable<'a>, edit: DeTable<'a>) {
    for (key, value) in edit {
        let span = value.span();
        match (table.get_mut(&key).map(Spanned::get_mut), value.into_inner()) {
            (Some(DeValue::Table(old)), DeValue::Table(new)) if span == key.span() => {
                merge(old, new);
            }
            (_, value) => {
                table.remove(&key);
                table.insert(key, Spanned::new(span, value));
            }
        }
    }
}
