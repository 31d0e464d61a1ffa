//! The keyword lines and data lines of a deck, with its included files in their places.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::formats::tets::{Open, lines, refuse};

/// Limits on `*INCLUDE`, which files that include each other would never end.
const DEEPEST: usize = 32;
const MOST_FILES: usize = 10_000;
/// The parameters without a value that may start a continued keyword line.
const FLAGS: [&str; 3] = ["GENERATE", "INTERNAL", "UNSORTED"];

pub enum Line<'a> {
    Keyword(&'a Keyword),
    Data(&'a str),
}

pub struct Keyword {
    /// In capitals and without blanks, which Abaqus ignores, as are the parameters' names.
    pub name: String,
    /// As it is written.
    pub spelling: String,
    pub parameters: Vec<(String, String)>,
}

impl Keyword {
    fn parse(line: &str) -> Self {
        let canonical = |word: &str| word.split_whitespace().collect::<String>().to_uppercase();
        let mut fields = fields(line);
        let spelling = fields.next().unwrap_or_default();
        let parameters = fields.filter(|field| !field.is_empty()).map(|field| {
            let (name, value) = field.split_once('=').unwrap_or((field, ""));
            (canonical(name), value.trim().trim_matches('"').into())
        });
        let (name, spelling) = (canonical(spelling), spelling.to_uppercase());
        Self { name, spelling, parameters: parameters.collect() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|parameter| parameter.0 == name).map(|found| &*found.1)
    }

    pub fn require(&self, name: &str) -> Result<&str> {
        self.get(name).filter(|value| !value.is_empty()).ok_or_else(|| {
            refuse(format!("*{} has no {name}", self.spelling), &format!("add {name}=..."))
        })
    }
}

/// Split at the commas that are not in quotes.
pub fn fields(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let parts = line.split(move |letter| {
        is_quoted ^= letter == '"';
        letter == ',' && !is_quoted
    });
    parts.map(str::trim)
}

/// Calls `visit` with each line but comments. Errors get the line, and the includes that lead to it.
pub fn walk(
    path: &Path,
    bytes: &[u8],
    open: Open,
    visit: &mut dyn FnMut(Line) -> Result<()>,
) -> Result<()> {
    Walk { open, visit, stack: vec![path.into()], files: 0, is_history: false }.file(bytes)
}

struct Walk<'a> {
    open: Open<'a>,
    visit: &'a mut dyn FnMut(Line) -> Result<()>,
    /// The deck, and then each file that the one before includes.
    stack: Vec<PathBuf>,
    files: usize,
    /// Whether the first `*STEP` has begun, after which nothing can add to the mesh.
    is_history: bool,
}

impl Walk<'_> {
    fn file(&mut self, bytes: &[u8]) -> Result<()> {
        let text = String::from_utf8_lossy(bytes);
        let is_read = |(_, line): &(usize, &str)| !line.is_empty() && !line.starts_with("**");
        let mut lines = lines(&text).filter(is_read).peekable();
        while let Some((number, line)) = lines.next() {
            let outcome = if let Some(keyword) = line.strip_prefix('*') {
                let mut whole = keyword.to_owned();
                while whole.ends_with(',')
                    && let Some((_, more)) = lines.next_if(|next| has_parameters(next.1))
                {
                    whole += more;
                }
                self.keyword(&Keyword::parse(&whole))
            } else {
                (self.visit)(Line::Data(line))
            };
            outcome.map_err(|error| error.at(format_args!("line {number}")))?;
        }
        Ok(())
    }

    fn keyword(&mut self, keyword: &Keyword) -> Result<()> {
        self.is_history |= keyword.name == "STEP";
        if keyword.name == "INCLUDE" {
            return self.include(keyword.require("INPUT")?);
        }
        (self.visit)(Line::Keyword(keyword))?;
        let has_mesh = ["NODE", "ELEMENT", "NSET", "ELSET"].contains(&&*keyword.name);
        keyword.get("INPUT").filter(|_| has_mesh).map_or(Ok(()), |name| self.include(name))
    }

    fn include(&mut self, name: &str) -> Result<()> {
        // Abaqus looks in the job's folder, and people also write names from the including file's.
        let name = name.replace('\\', "/");
        let [near_deck, near_file] = [self.stack.first(), self.stack.last()]
            .map(|file| file.and_then(|file| file.parent()).unwrap_or(Path::new("")).join(&name));
        let opened = |path: PathBuf| (self.open)(&path).map(|bytes| (path, bytes));
        let found = opened(near_deck).or_else(|error| opened(near_file).map_err(|_| error));
        let (path, bytes) = match found {
            Err(_) if self.is_history => return Ok(()),
            found => found?,
        };
        self.files += 1;
        if self.stack.contains(&path) || self.stack.len() > DEEPEST || self.files > MOST_FILES {
            let problem = format!("{name} is included from within itself, or too often");
            return Err(refuse(problem, "remove this *INCLUDE"));
        }
        self.stack.push(path);
        self.file(&bytes).map_err(|error: Error| error.at(&name))?;
        self.stack.pop();
        Ok(())
    }
}

/// Tells the rest of a keyword line from the data after a stray comma.
fn has_parameters(line: &str) -> bool {
    let first = fields(line).next().unwrap_or_default();
    !line.starts_with('*')
        && (first.contains('=') || FLAGS.iter().any(|flag| flag.eq_ignore_ascii_case(first)))
}
