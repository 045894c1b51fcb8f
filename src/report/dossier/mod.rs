//! Reports to pass on: one HTML page, and JUnit's XML.

mod attack;
mod drawing;
mod junit;
mod recorded;
mod reel;
mod rules;
#[cfg(feature = "tester")]
mod test;
mod verify;

use defeater_behaviours::{Program, printable};
use defeater_capture::Verdict;
use serde::Serialize;

pub use recorded::Recorded;

use super::incident::Entry;
use super::json::object;
use reel::Reel;

/// The forms in which any result can be passed on, as `--html` and `--junit` write them.
///
/// ```
/// use defeater::{Report, Scenario};
///
/// let report = defeater::attack(Scenario::load("scenarios/cooling-plant.toml"));
/// assert!(report.html().starts_with("<!doctype html>") && report.junit().contains("never_overheats"));
/// ```
pub trait Report {
    /// One page that needs no other file, and no network.
    fn html(&self) -> String;

    /// A test case for each thing that was checked, in the XML that CI systems read.
    fn junit(&self) -> String;
}

/// What each verb's result must give.
pub trait Dossier {
    fn summary(&self) -> Summary;

    /// Its runs, and the program to draw.
    fn exhibits(&self) -> (Reel, Option<&Program>);
}

#[derive(Clone, Default, Serialize)]
pub struct Summary {
    verb: &'static str,
    name: String,
    about: String,
    /// Each is a number, what it counts, and the verdict that it is about.
    figures: Vec<(String, String, Option<Verdict>)>,
    checks: Vec<Check>,
    /// What was assumed, and left out.
    notes: Vec<String>,
    /// The report as the verb prints it.
    text: String,
}

/// One finding, or one thing that was looked for and is not there.
#[derive(Clone, Serialize)]
struct Check {
    /// It stays the same from one run of the verb to the next.
    name: String,
    title: String,
    grade: Grade,
    details: Vec<(&'static str, String)>,
    timeline: Vec<Entry>,
    /// The id of the run that shows it.
    run: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Grade {
    Failed,
    Undecided,
    Accepted,
    Passed,
}

impl Grade {
    fn of_finding(is_accepted: bool) -> Self {
        if is_accepted { Self::Accepted } else { Self::Failed }
    }

    fn of_absence(is_sure: bool) -> Self {
        if is_sure { Self::Passed } else { Self::Undecided }
    }
}

impl Check {
    fn new(name: impl ToString, title: impl ToString, grade: Grade) -> Self {
        Self {
            name: name.to_string(),
            title: title.to_string(),
            grade,
            details: Vec::new(),
            timeline: Vec::new(),
            run: None,
        }
    }
}

impl Summary {
    fn of(verb: &'static str, program: &Program, text: impl ToString) -> Self {
        Self {
            verb,
            name: program.schema().name.clone(),
            about: program.about.clone(),
            text: text.to_string(),
            ..Self::default()
        }
    }

    fn count(&mut self, number: impl ToString, what: &str) {
        self.figures.push((number.to_string(), what.into(), None));
    }
}

impl<T: Dossier> Report for T {
    fn html(&self) -> String {
        let (reel, program) = self.exhibits();
        let drawings = program.map(|program| drawing::all(program, &reel)).unwrap_or_default();
        let data = serde_json::to_string(&object! { summary: self.summary(), drawings: drawings, reel: reel });
        // With no `<` in it, nothing can end the element that holds it.
        let data = printable(&data.expect("it is plain data")).replace('<', "\\u003c");
        let script = [
            include_str!("page/dom.js"),
            include_str!("page/summary.js"),
            include_str!("page/graph.js"),
            include_str!("page/windows.js"),
            include_str!("page/plot.js"),
            include_str!("page/lanes.js"),
            include_str!("page/viewer.js"),
            include_str!("page/main.js"),
        ];
        format!(
            include_str!("page/page.html"),
            style = include_str!("page/page.css"),
            data = data,
            script = script.concat()
        )
    }

    fn junit(&self) -> String {
        junit::xml(&self.summary())
    }
}
