//! The page of `test`.

use defeater_behaviours::Program;
use defeater_capture::{DefaultId, Verdict};
use defeater_tester::{WindowRun, kind_of};
use indexmap::IndexSet;
use serde_json::json;

use super::reel::{Reel, Run};
use super::{Check, Dossier, Grade, Summary};
use crate::report::replay::Replay;
use crate::report::test::{Advice, injected, notes, others, story_of, subject};
use crate::report::{self, Page, warnings, words};
use crate::{Finding, TestReport};

/// Besides those of the findings, so many runs are listed, and so many stand in the tables of windows.
const MOST_RUNS: usize = 20_000;
const MOST_CELLS: usize = 100_000;

impl Dossier for TestReport {
    fn summary(&self) -> Summary {
        let (program, plan) = (&self.program, &self.campaign.plan);
        let advice =
            Advice { replay: &|finding| format!("run {}", finding.run), accept: &|_| String::new(), all: true };
        let mut summary = Summary::of("test", program, Page::plain(|page| report::test::text(page, self, &advice)));
        summary.count(self.campaign.total(), "runs");
        summary
            .figures
            .extend(Verdict::ALL.map(|verdict| (self.runs(verdict).to_string(), verdict.to_string(), Some(verdict))));
        let (covered, total) = self.coverage();
        summary.count(format_args!("{covered} of {total}"), "transitions covered");

        let check = |finding: Finding| {
            let (story, title) = (
                story_of(self, &finding),
                format!("{}: {}", words::label(Some(finding.cause)), subject(&finding).concat()),
            );
            let source = format!("{}  {}", story.position, story.position.excerpt.trim());
            let details = [("story", story.text)]
                .into_iter()
                .chain(others(self, &finding).into_iter().map(|other| ("also", other)));
            let details =
                details.chain([("source", source)]).chain(story.repair.map(|repair| ("repair", repair))).collect();
            Check {
                details,
                run: Some(finding.run),
                ..Check::new(finding.id, title, Grade::of_finding(finding.accepted))
            }
        };
        summary.checks = self.findings().map(check).collect();
        for (role, outline) in program.schema().outlines.iter().enumerate() {
            if self.campaign.findings.iter().all(|finding| finding.outline != role) {
                summary.checks.push(Check::new(
                    &outline.name,
                    format_args!("no finding in {}", outline.name),
                    Grade::Passed,
                ));
            }
        }
        let violated = Vec::from_iter(self.findings().filter_map(|finding| finding.property));
        for name in program.properties.iter().map(|it| &it.name).filter(|&name| !violated.contains(name)) {
            summary.checks.push(Check::new(name, format_args!("no run violated {name}"), Grade::Passed));
        }
        let limit = || Check::new("limit", "a limit was reached, so there may be more findings", Grade::Undecided);
        summary.checks.extend(self.stopped_at_a_limit().then(limit));
        let unreached = warnings::unreached(program, plan).into_iter().map(|(_, warning)| warning);
        summary.notes = injected(self)
            .into_iter()
            .chain(unreached)
            .chain(warnings::notes(program, plan))
            .chain(notes(self))
            .collect();
        summary
    }

    fn exhibits(&self) -> (Reel, Option<&Program>) {
        let (program, campaign, mut reel) = (&self.program, &self.campaign, Reel::new("the campaign"));
        for (role, covered) in campaign.covered.iter().enumerate() {
            reel.cover(program, role, covered.ones().map(DefaultId::from));
        }
        campaign.findings.iter().for_each(|finding| reel.blame(finding.outline, finding.state, finding.cause));
        let cause_of = |id| campaign.find(id).map_or_else(|| campaign.find_joint(id)?.cause, |run| run.label.cause);
        let needed = IndexSet::<_>::from_iter(campaign.findings.iter().map(|finding| finding.run));
        for id in needed.iter().copied().chain((1..=campaign.total().min(MOST_RUNS)).filter(|id| !needed.contains(id)))
        {
            let mut replay = Replay::of_test(self, id);
            let run = Run::new(id, title(self, id, &replay), cause_of(id));
            match (needed.contains(&id) || reel.has_room()).then(|| campaign.replay(id)).flatten() {
                Some(events) => reel
                    .add(run, &mut replay, Some(program), events.into_iter().map(Ok))
                    .expect("events in memory can be read"),
                None => reel.runs.push(run),
            }
        }
        reel.runs.sort_by_key(|run| run.id);

        let (mut first_id, mut room) = (1, MOST_CELLS);
        for plan in &campaign.plan.agents {
            let (outline, mut cells) = (&program.schema().outlines[plan.outline], vec![Vec::new(); plan.paths.len()]);
            for &WindowRun { path, window, kind, run } in &plan.window_runs {
                let cause = cause_of(first_id + run);
                cells[path].push((window.first, window.last, kind, first_id + run, Verdict::of(cause), cause));
            }
            for (path, cells) in plan.paths.iter().zip(cells) {
                room = room.saturating_sub(cells.len());
                let defaults = Vec::from_iter(path.iter().map(|&default| &outline[default].name));
                reel.paths
                    .push(json!({ "agent": outline.name, "defaults": defaults, "cells": (room > 0).then_some(cells) }));
            }
            first_id += plan.runs();
        }
        (reel, Some(program))
    }
}

/// `walker alone, false at defend`
fn title(TestReport { program, campaign, .. }: &TestReport, id: usize, replay: &Replay) -> String {
    let (who, how) = match (campaign.find(id), campaign.find_joint(id)) {
        (Some(run), _) => (
            format!("{} alone", program.schema().agent_name(run.agent)),
            Vec::from_iter(replay.disruptions().take(8).map(String::from)),
        ),
        (_, run) => (
            "together".into(),
            run.iter().flat_map(|it| &it.trial.disruptions).map(|it| kind_of(it).to_string()).collect(),
        ),
    };
    format!("{who}, {}", if how.is_empty() { "nominal".into() } else { how.join(", ") })
}
