//! A summary as JUnit's XML.

use defeater_behaviours::printable;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Check, Grade, Summary};

/// What is accepted is skipped, and what is undecided is an error, so that neither looks like a pass.
pub fn xml(summary: &Summary) -> String {
    let class = printable(&format!("{}.{}", summary.name, summary.verb));
    let case = |check: &Check| {
        let mut status = match check.grade {
            Grade::Passed => TestCaseStatus::success(),
            Grade::Accepted => TestCaseStatus::skipped(),
            Grade::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Grade::Undecided => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let details = check.details.iter().map(|(label, detail)| format!("{label}: {detail}"));
        let lines = check.timeline.iter().map(ToString::to_string).chain(details).map(|line| printable(&line));
        status.set_message(printable(&check.title)).set_description(Vec::from_iter(lines).join("\n"));
        let mut case = TestCase::new(printable(&check.name), status);
        case.set_classname(&class);
        case
    };
    let (mut suite, mut report) = (TestSuite::new(&class), Report::new("defeater"));
    suite.add_test_cases(summary.checks.iter().map(case));
    report.add_test_suite(suite).to_string().expect("writing to memory does not fail")
}
