//! Mistakes in a scenario: where they are, what is wrong, and the likely fix.

use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::path::PathBuf;

use serde::Serialize;

/// Past this many mistakes, the rest are most likely echoes of the first.
const MOST_MISTAKES: usize = 100;
/// How much of a long line, word or message is shown, in characters.
const EXCERPT: usize = 100;

/// Where something was declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// These bytes of the file. `verbatim` if they are a string's content, with no escapes.
    File {
        start: usize,
        end: usize,
        verbatim: bool,
    },
    Rust(&'static Location<'static>),
    /// The file as a whole, or the command line.
    Nowhere,
}

impl Site {
    pub fn span(span: Range<usize>) -> Self {
        Self::File { start: span.start, end: span.end, verbatim: false }
    }

    #[track_caller]
    pub fn caller() -> Self {
        Self::Rust(Location::caller())
    }

    /// The site of some bytes of the string that stands here.
    pub fn within(self, part: &Range<usize>) -> Self {
        match self {
            Self::File { start, verbatim: true, .. } => {
                Self::File { start: start + part.start, end: start + part.end, verbatim: true }
            }
            whole => whole,
        }
    }
}

/// A word or a text, and where it was written.
#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub site: Site,
}

impl Word {
    #[track_caller]
    pub fn here(text: impl Into<String>) -> Self {
        Self { text: text.into(), site: Site::caller() }
    }

    /// What comes before its first dot, and what comes after.
    pub fn split(&self) -> Option<(Self, Self)> {
        let part = |span: Range<usize>| Self { site: self.site.within(&span), text: self.text[span].into() };
        self.text.find('.').map(|dot| (part(0..dot), part(dot + 1..self.text.len())))
    }
}

impl fmt::Display for Word {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{}`", shorten(&self.text, EXCERPT / 2))
    }
}

/// The file that a scenario came from.
#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

/// A place in a scenario file, or in the Rust source that built a scenario.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Position {
    /// The file's path.
    pub file: String,
    /// Counted from 1; none if the place is the whole file.
    pub line: Option<usize>,
    /// Counted from 1, in characters.
    pub column: Option<usize>,
    /// The line, or the part of a long one that matters.
    #[serde(skip)]
    pub excerpt: String,
    /// The characters of the excerpt that are meant.
    #[serde(skip)]
    pub marked: Range<usize>,
}

impl Position {
    pub(crate) fn of(site: Site, source: Option<&Source>) -> Self {
        let file = source.map(|source| source.path.display().to_string()).unwrap_or_default();
        match (site, source) {
            (Site::Rust(at), _) => {
                let (line, column) = (Some(at.line() as usize), Some(at.column() as usize));
                Self { file: at.file().into(), line, column, ..Self::default() }
            }
            (Site::File { start, end, .. }, Some(Source { text, .. })) => {
                let (before, after) = text.split_at(text.floor_char_boundary(start));
                let lead = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
                let rest = after.lines().next().unwrap_or_default();
                let column = lead.chars().count();
                let hidden = if column > EXCERPT { column - EXCERPT / 2 } else { 0 };
                let shown: String = (hidden > 0).then_some('…').into_iter().chain(lead.chars().skip(hidden)).collect();
                let first = shown.chars().count();
                let length =
                    rest[..rest.floor_char_boundary(end.saturating_sub(start))].chars().count().clamp(1, EXCERPT);
                Self {
                    file,
                    line: Some(before.matches('\n').count() + 1),
                    column: Some(column + 1),
                    excerpt: shown + &shorten(rest, EXCERPT),
                    marked: first..first + length,
                }
            }
            _ => Self { file, ..Self::default() },
        }
    }
}

/// `file:line`
impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(out, ":{line}"))
    }
}

/// One mistake in a scenario.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// Where it is.
    #[serde(flatten)]
    pub position: Position,
    /// What is wrong.
    pub message: String,
    /// The likely fix.
    pub help: Option<String>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Position { file, column, excerpt, marked, .. } = &self.position;
        let column = column.map(|column| format!(":{column}")).unwrap_or_default();
        let place = if file.is_empty() { String::new() } else { format!("{}{column}: ", self.position) };
        write!(out, "error: {}", printable(&format!("{place}{}", self.message)))?;
        if !excerpt.is_empty() {
            write!(out, "\n  | {}\n  | {}{}", printable(excerpt), " ".repeat(marked.start), "^".repeat(marked.len()))?;
        }
        self.help.as_ref().map_or(Ok(()), |help| write!(out, "\n  help: {}", printable(help)))
    }
}

/// Every mistake that was found in a scenario, in the order of the file.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Errors(pub Vec<Diagnostic>);

impl fmt::Display for Errors {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mistakes: Vec<_> = self.0.iter().map(Diagnostic::to_string).collect();
        out.write_str(&mistakes.join("\n\n"))
    }
}

/// The same as `Display`, so that `unwrap` and `?` in `main` print something readable.
impl fmt::Debug for Errors {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\n{self}\n")
    }
}

impl std::error::Error for Errors {}

/// The mistakes found so far.
#[derive(Clone, Debug, Default)]
pub struct Mistakes(Vec<(Site, String, Option<String>)>);

impl Mistakes {
    pub fn add(&mut self, site: Site, message: impl Into<String>, help: impl Into<String>) {
        let mistake = (site, message.into(), Some(help.into()).filter(|help| !help.is_empty()));
        if !self.is_full() && !self.0.contains(&mistake) {
            self.0.push(mistake);
        }
    }

    /// The same, for a check that can give nothing after it.
    pub fn refuse<T>(&mut self, site: Site, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.add(site, message, help);
        None
    }

    /// Reports a word that is none of `known`, which are each a `what`.
    pub fn unknown<'a>(&mut self, what: &str, word: &Word, known: impl IntoIterator<Item = &'a str>) {
        if !self.is_full() {
            self.add(word.site, format!("unknown {what} {word}"), did_you_mean(&word.text, known));
        }
    }

    fn is_full(&self) -> bool {
        self.0.len() >= MOST_MISTAKES
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_errors(self, source: Option<&Source>) -> Errors {
        let full = self.is_full();
        let locate = |(site, message, help)| Diagnostic { position: Position::of(site, source), message, help };
        let mut diagnostics: Vec<_> = self.0.into_iter().map(locate).collect();
        diagnostics.sort_by_key(|diagnostic| (diagnostic.position.line, diagnostic.position.column));
        if full {
            diagnostics.push(locate((Site::Nowhere, format!("stopped after {MOST_MISTAKES} mistakes"), None)));
        }
        Errors(diagnostics)
    }
}

/// The one of `known` that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (word, allowed) = (word.to_lowercase(), (word.chars().count() / 3).clamp(1, 4));
    let comparable =
        known.into_iter().filter(|known| word.len() <= EXCERPT && known.len().abs_diff(word.len()) <= 2 * allowed);
    let distances = comparable.map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known));
    distances.filter(|(distance, _)| *distance <= allowed).min_by_key(|(distance, _)| *distance).map(|(_, known)| known)
}

/// Advice for a word that should have been one of `known`.
pub fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 12;
    const OTHER_WORDS: [(&str, &str); 4] =
        [("then", "do"), ("if", "when"), ("guard", "when"), ("salience", "priority")];
    let known: Vec<_> = known.into_iter().collect();
    let meant =
        OTHER_WORDS.into_iter().find(|(theirs, ours)| *theirs == word && known.contains(ours)).map(|(_, ours)| ours);
    match meant.or_else(|| nearest(word, known.iter().copied())) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => "there is none to choose from; declare it first".into(),
        None => {
            let more = if known.len() > LISTED { ", …" } else { "" };
            format!("expected one of `{}`{more}", known[..known.len().min(LISTED)].join("`, `"))
        }
    }
}

/// `text` with nothing in it that a terminal would act on, or XML refuse. Each character stays one character.
pub fn printable(text: &str) -> String {
    let harmless = |letter: char| match letter {
        '\t' | '\n' | '\r' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if letter.is_control() => char::REPLACEMENT_CHARACTER,
        _ => letter,
    };
    text.chars().map(harmless).collect()
}

/// `text`, or else its first so many characters and a `…`.
pub fn shorten(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}
