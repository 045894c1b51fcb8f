//! The page of `rules`.

use defeater_behaviours::Program;
use defeater_capture::{Event, Verdict};
use indexmap::{IndexMap, IndexSet};

use super::reel::{Reel, Run};
use super::{Check, Dossier, Grade, Summary};
use crate::RulesReport;
use crate::report::replay::Replay;
use crate::report::rules::{Words, fault_details};
use crate::report::words::count;

/// Of the cases that show no fault of their own, this many are listed.
const MOST_CASES: usize = 20_000;

impl Dossier for RulesReport {
    fn summary(&self) -> Summary {
        let (mut summary, mut runs) = (Summary::of("rules", &self.program, self), IndexSet::new());
        summary.count(self.cases(), "cases");
        summary.count(self.faults().len(), "faults");
        for (base, examined) in self.bases() {
            let (words, faults) = (Words::new(&self.program, &base), self.faults_in(&base, examined));
            for (fault, case, found) in &faults {
                let (name, problem) = (format!("{}/{}", fault.agent, fault.rule), &fault.problem);
                let title = format!("{} {problem}, in {}", fault.rule, count(fault.cases, "case"));
                let check = Check::new(format_args!("{name}/{problem}"), title, Grade::of_finding(fault.accepted));
                summary.checks.push(Check {
                    details: fault_details(&self.program, words, case, found).into(),
                    run: Some(runs.insert_full(std::ptr::from_ref(*case)).0 + 1),
                    ..check
                });
            }
            let mut cases = vec![0_usize; base.ranks().len()];
            examined.trial.all_cases().for_each(|case| cases[case.rule as usize] += 1);
            for (rule, cases) in base.ranks().map(|rank| &base.info(rank).name).zip(cases) {
                if cases > 0 && faults.iter().all(|(fault, ..)| fault.rule != *rule) {
                    let title = format!("{rule} has no fault in {}", count(cases, "case"));
                    summary.checks.push(Check::new(format_args!("{}/{rule}", base.name()), title, Grade::Passed));
                }
            }
        }
        let limit =
            || Check::new("limit", "some rules got no cases, because the others had fired too many", Grade::Undecided);
        summary.checks.extend(self.stopped_at_a_limit().then(limit));
        summary.notes = self.warnings().iter().map(|warning| format!("Warning: {warning}")).collect();
        summary
    }

    /// The cases of the faults come first, in their order.
    fn exhibits(&self) -> (Reel, Option<&Program>) {
        let (program, mut reel, bases) = (&self.program, Reel::new("these cases"), Vec::from_iter(self.bases()));
        let mut cases = IndexMap::new();
        for (base, examined) in &bases {
            let role = program.schema().outline_of(base.bench.me());
            for (_, case, (rule, _)) in self.faults_in(base, examined) {
                reel.culprits.insert((role, *rule), Verdict::Disrupted);
                cases.insert(std::ptr::from_ref(case), (base, case, true));
            }
            reel.fired.extend(examined.trial.all_cases().flat_map(|case| &case.fired).map(|&rule| (role, rule)));
        }
        for (base, case) in
            bases.iter().flat_map(|(base, it)| it.trial.all_cases().map(move |case| (base, case))).take(MOST_CASES)
        {
            cases.entry(std::ptr::from_ref(case)).or_insert((base, case, false));
        }
        for (id, (base, case, is_needed)) in (1..).zip(cases.into_values()) {
            let title = format!(
                "drawn for {}: {}",
                base.info(case.rule).name,
                Words::new(program, base).setup(&case.setup, &case.seeded)
            );
            let (verdict, label) =
                if case.failure.is_some() { (Verdict::Disrupted, "fails") } else { (Verdict::Stable, "passes") };
            let run = Run::new(id, title, None).labelled(verdict, label.into());
            if is_needed || reel.has_room() {
                let event = |(at, kind)| {
                    Ok(Event { container: 0, sequence: at, lamport: at, time_ns: 0, agent: base.bench.me(), kind })
                };
                let (mut replay, events) =
                    (Replay::new(program.schema(), None, String::new()), base.bench.events(&case.setup));
                reel.add(run, &mut replay, Some(program), (0..).zip(events).map(event))
                    .expect("events in memory can be read");
            } else {
                reel.runs.push(run);
            }
        }
        (reel, Some(program))
    }
}
