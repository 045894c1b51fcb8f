//! Turns other tools' models into scenario files.

mod dot;
mod graphwalker;
mod mealy;
mod model;

use std::io::Read;
use std::path::Path;

use json_comments::StripComments;

use crate::Scenario;
use crate::diagnostic::{Errors, Mistakes, Site, Source};
use crate::file::read_text;

/// The text of a scenario that behaves as the model in a file does: a Mealy machine in DOT, or GraphWalker's JSON.
///
/// ```no_run
/// let scenario = defeater_behaviours::import("broker.dot")?;
/// std::fs::write("broker.toml", scenario)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Each thing that cannot be carried over, with its place.
pub fn import(path: impl AsRef<Path>) -> Result<String, Errors> {
    let (path, mut mistakes) = (path.as_ref(), Mistakes::default());
    let whole = read_text(path, &mut mistakes);
    let (text, name) = (whole.trim_start_matches('\u{feff}'), path.file_stem().unwrap_or_default().to_string_lossy());
    // Comments become spaces, so that every place stays what it was.
    let mut json = String::new();
    _ = StripComments::new(text.as_bytes()).read_to_string(&mut json);
    let model = match text.trim_start().chars().next() {
        _ if !mistakes.is_empty() => None,
        _ if json.trim_start().starts_with('{') => graphwalker::read(&json, &mut mistakes),
        Some('<') => {
            mistakes.refuse(Site::Nowhere, "this is XML", "turn GraphML into JSON first, with `graphwalker convert`")
        }
        _ => mealy::read(text, &mut mistakes),
    };
    let Some(model) = model.filter(|_| mistakes.is_empty()) else {
        return Err(mistakes.into_errors(Some(&Source { path: path.into(), text: text.into() })));
    };
    let scenario = model.to_toml(&name);
    Scenario::parse(format!("{}, as a scenario", path.display()), &scenario).build().map(|_| scenario)
}

/// Whether a path is named as those are that [`import`] reads.
pub fn is_model(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ["dot", "gv", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
}
