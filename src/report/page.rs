//! Lines of text for a terminal. Nothing written through a page can control the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use defeater_behaviours::printable;
use defeater_capture::Verdict;

use crate::Error;

pub const WIDTH: usize = 110;
pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();

pub fn style_of(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Stable => AnsiColor::Green,
        Verdict::Disrupted => AnsiColor::Red,
        Verdict::Abnormal => AnsiColor::Magenta,
        Verdict::Unknown => AnsiColor::Yellow,
    };
    colour.on_default().bold()
}

pub struct Page<'a> {
    out: &'a mut dyn Write,
    colour: bool,
}

impl<'a> Page<'a> {
    pub fn new(out: &'a mut dyn Write, colour: bool) -> Self {
        Self { out, colour }
    }

    /// What `write` writes, without colour.
    pub fn plain(write: impl FnOnce(&mut Page) -> Result<(), Error>) -> String {
        let mut bytes = Vec::new();
        write(&mut Page::new(&mut bytes, false)).expect("writing to memory does not fail");
        String::from_utf8(bytes).expect("a page is written from strings")
    }

    /// Part of a line.
    pub fn styled(&mut self, style: Style, text: impl Display) -> io::Result<&mut Self> {
        let style = if self.colour { style } else { Style::new() };
        write!(self.out, "{style}{}{style:#}", printable(&text.to_string()))?;
        Ok(self)
    }

    /// Part of a line.
    pub fn text(&mut self, text: impl Display) -> io::Result<&mut Self> {
        self.styled(Style::new(), text)
    }

    /// The end of a line.
    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        writeln!(self.text(text)?.out)
    }

    /// `text` wrapped to the page, with `label` in front of its first line and room for that on the rest.
    pub fn paragraph(&mut self, style: Style, label: &str, text: impl Display) -> io::Result<()> {
        let (text, indent) = (text.to_string(), label.chars().count());
        let options = textwrap::Options::new(WIDTH - indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (at, line) in textwrap::wrap(&printable(&text), options).into_iter().enumerate() {
            self.styled(style, format_args!("{:indent$}", if at == 0 { label } else { "" }))?.line(line)?;
        }
        Ok(())
    }

    /// The end of a line, after a space unless it is empty.
    pub fn afterword(&mut self, text: &str) -> io::Result<()> {
        self.text(if text.is_empty() { "" } else { " " })?.line(text)
    }

    /// Lets all that has been written be seen, and asks for a line if someone `is_typing`.
    pub fn prompt(&mut self, is_typing: bool) -> io::Result<()> {
        self.styled(BOLD, if is_typing { "> " } else { "" })?.out.flush()
    }

    /// A program's name, and its line about itself.
    pub fn title(&mut self, name: &str, about: &str) -> io::Result<()> {
        self.styled(BOLD, name)?.line(if about.is_empty() { String::new() } else { format!(": {about}") })
    }
}
