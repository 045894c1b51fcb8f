//! `--html` and `--junit`

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::files::{check_replaceable, replace};
use crate::{Error, Report};

#[derive(Args)]
#[group(id = "reports")]
pub struct ReportFiles {
    /// Also write the report as one page, with graphs and a viewer for the runs
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    html: Option<PathBuf>,
    /// Also write it as JUnit's XML, for a CI system
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    junit: Option<PathBuf>,
}

impl ReportFiles {
    pub fn are_wanted(&self) -> bool {
        self.html.is_some() || self.junit.is_some()
    }

    /// Refuses now what could not be written once the work is done. The verb writes the `others` too.
    pub fn check<'a>(&'a self, others: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Error> {
        let mut taken = Vec::from_iter(others.into_iter().map(|path| std::path::absolute(path).ok()));
        for (path, beginning) in [(&self.html, "<!doctype html"), (&self.junit, "<?xml")] {
            let Some(path) = path else { continue };
            check_replaceable(path)?;
            if taken.contains(&std::path::absolute(path).ok()) {
                return Err(Error::in_file(path, "this file is named for two things", "give each a path of its own"));
            } else if !is_empty_or_begins(path, beginning) {
                return Err(Error::in_file(
                    path,
                    "this file exists and is not such a report",
                    "choose another path, or remove the file",
                ));
            }
            taken.push(std::path::absolute(path).ok());
        }
        Ok(())
    }

    pub fn write(&self, report: &impl Report) -> Result<(), Error> {
        self.junit.iter().try_for_each(|path| replace(path, report.junit().as_bytes()))?;
        self.html.iter().try_for_each(|path| replace(path, report.html().as_bytes()))
    }
}

/// A slip on the command line must not cost a scenario. A file that is named as a report is taken for one.
fn is_empty_or_begins(path: &Path, beginning: &str) -> bool {
    let mut head = Vec::new();
    _ = File::open(path).and_then(|file| file.take(beginning.len() as u64).read_to_end(&mut head));
    head.is_empty() || head == beginning.as_bytes() || path.extension().is_some_and(|it| it == "html" || it == "xml")
}
