//! The page of `verify`.

use defeater_behaviours::Program;
use defeater_capture::Verdict;
use defeater_search::{Answer, Example};

use super::reel::{Reel, Run};
use super::{Check, Dossier, Grade, Summary};
use crate::VerifyReport;
use crate::report::incident::Incident;
use crate::report::verify::{ENDLESS_WAIT, assumptions, explained, reasons, remark, scopes, warnings, word};

impl Dossier for VerifyReport {
    fn summary(&self) -> Summary {
        let (program, mut summary) = (&self.program, Summary::of("verify", &self.program, self));
        for (answer, what) in
            [(Answer::Holds, "hold"), (Answer::Violated, "violated"), (Answer::Undecided, "undecided")]
        {
            summary.count(self.verification.judgements.iter().filter(|it| it.answer == answer).count(), what);
        }
        summary.count(scopes(self).iter().map(|scope| scope.effort.states).sum::<u64>(), "states searched");
        let mut runs = 1..;
        let mut shown = |check: Check, example: &Example, last| Check {
            timeline: Incident::of_example(program, example, last).entries,
            run: runs.next(),
            ..check
        };
        let why_not = |scope| Vec::from_iter(reasons(self, scope).into_iter().map(|reason| ("incomplete", reason)));
        for judgement in &self.verification.judgements {
            let name = self.name(judgement);
            let (grade, mut details) = match judgement.answer {
                Answer::Undecided => (Grade::Undecided, why_not(&judgement.scope)),
                _ if self.is_surprise(judgement) => (Grade::of_finding(self.is_accepted(name)), Vec::new()),
                _ => (Grade::Passed, Vec::new()),
            };
            details.push(("source", program.property_position(name).to_string()));
            let check = Check {
                details,
                ..Check::new(name, format_args!("{name}: {}{}", word(judgement.answer), remark(self, judgement)), grade)
            };
            summary.checks.push(match &judgement.example {
                Some(example) => shown(check, example, example.loops_from.and(Some(ENDLESS_WAIT))),
                None => check,
            });
        }
        if let Some(inspection) = &self.verification.inspection {
            for (name, (flaw, example)) in self.flaws().into_iter().zip(&inspection.flaws) {
                let (last, position) = explained(program, *flaw);
                let details = Vec::from_iter(position.map(|position| ("source", position.to_string())));
                summary.checks.push(shown(
                    Check { details, ..Check::new(&name, &name, Grade::of_finding(self.is_accepted(&name))) },
                    example,
                    Some(last),
                ));
            }
            let (is_sure, other) =
                (inspection.scope.is_complete(), if inspection.flaws.is_empty() { "" } else { " other" });
            let title = format!(
                "no{other} deadlock, livelock, conflict, failure or endless cascade{}",
                if is_sure { "" } else { " was found" }
            );
            summary.checks.push(Check {
                details: why_not(&inspection.scope),
                ..Check::new("checks", title, Grade::of_absence(is_sure))
            });
        }
        summary.notes.push(format!("Assuming: {}.", assumptions(self).join("; ")));
        summary.notes.extend(warnings(self).iter().map(|warning| format!("Warning: {warning}")));
        summary
    }

    fn exhibits(&self) -> (Reel, Option<&Program>) {
        let inspection = self.verification.inspection.as_ref().filter(|it| it.scope.is_complete());
        let mut reel = Reel::new(if inspection.is_some() { "any run that there can be" } else { "these runs" });
        for (role, machine) in self.program.system.behaviours.iter().enumerate() {
            let unused = inspection.map(|it| rustc_hash::FxHashSet::from_iter(&it.unused.defaults));
            let can_fire = |&default: &_| {
                unused
                    .as_ref()
                    .is_some_and(|unused| !unused.contains(&(role, default)) && !machine[default].is_plumbing)
            };
            reel.cover(&self.program, role, machine.default_ids().filter(can_fire));
        }
        for (id, (name, example)) in (1..).zip(self.examples()) {
            let (verdict, label) = match (self.answer(&name), example.loops_from) {
                (Some(Answer::Holds), _) => (Verdict::Stable, "witness"),
                (_, Some(_)) => (Verdict::Disrupted, "counterexample, which ends in a loop"),
                _ => (Verdict::Disrupted, "counterexample"),
            };
            reel.add_whole(
                &self.program,
                Run::new(id, name, None).labelled(verdict, label.into()),
                &example.run.events,
            );
        }
        (reel, Some(&self.program))
    }
}
