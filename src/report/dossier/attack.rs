//! The page of `attack`.

use defeater_behaviours::Program;

use super::reel::{Reel, Run};
use super::{Check, Dossier, Grade, Summary};
use crate::AttackReport;
use crate::report::attack::{absence, assumptions, damage, heading, powers, warnings};
use crate::report::incident::Incident;

impl Dossier for AttackReport {
    fn summary(&self) -> Summary {
        let (program, mut summary) = (&self.program, Summary::of("attack", &self.program, self));
        summary.count(self.search.found.len(), "attacks");
        summary.count(program.intruder.budget, "operations allowed");
        summary.count(self.search.effort.states, "states searched");
        for (run, (attack, found)) in (1..).zip(self.attacks().zip(&self.search.found)) {
            let title = format!("{} {}", attack.property, heading(self, found));
            summary.checks.push(Check {
                details: vec![("damage", damage(found))],
                timeline: Incident::of(program, &found.run.events).entries,
                run: Some(run),
                ..Check::new(attack.name, title, Grade::of_finding(attack.accepted))
            });
        }
        for &target in &self.targets {
            let (name, is_broken) =
                (&program.properties[target].name, self.search.found.iter().any(|it| it.property == target));
            let id = format!("{name}{}", if is_broken { "-undetected" } else { "" });
            let check = |said| Check::new(id, format_args!("{name}: {said}"), Grade::of_absence(self.is_complete()));
            summary.checks.extend(absence(self, target).map(check));
        }
        summary.notes =
            vec![format!("The intruder: {}.", powers(self)), format!("Assuming: {}.", assumptions(self).join("; "))];
        summary.notes.splice(..0, self.defences().iter().map(|it| format!("A defence that leaves no attack: {it}.")));
        summary.notes.extend(
            self.reasons()
                .iter()
                .map(|it| format!("Incomplete: {it}"))
                .chain(warnings(self).iter().map(|it| format!("Warning: {it}"))),
        );
        summary
    }

    fn exhibits(&self) -> (Reel, Option<&Program>) {
        let mut reel = Reel::new("these attacks");
        for (id, (attack, found)) in (1..).zip(self.attacks().zip(&self.search.found)) {
            reel.add_whole(&self.program, Run::new(id, attack.name, found.run.outcome.cause()), &found.run.events);
        }
        (reel, Some(&self.program))
    }
}
