//! The report of `attack`.

use std::io::Write;
use std::time::Duration;

use defeater_capture::{AgentId, Event, Meddler, Meddling, Members, Operation, Schema, Target};
use defeater_search::{Attack, Defence, Power, Reach, is_target};
use serde::Serialize;

use super::incident::Incident;
use super::json::{Json, Object, object};
use super::page::{BOLD, FAINT, Page, WARNING, style_of};
use super::words::{self, count};
use super::{SearchAdvice, limits};
use crate::{AttackReport, Error};

fn replay<'a>(advice: &'a SearchAdvice, report: &AttackReport, attack: &Attack) -> Option<&'a String> {
    advice.replays.get(report.search.found.element_offset(attack)?)
}

pub fn text(page: &mut Page, report: &AttackReport, advice: &SearchAdvice) -> Result<(), Error> {
    let (program, attacks) = (&report.program, &report.search);
    page.title(&program.schema().name, &program.about)?;
    page.paragraph(FAINT, "intruder  ", powers(report))?;
    page.paragraph(FAINT, "assuming  ", assumptions(report).join("; "))?;
    let guided = if attacks.guided_runs > 0 {
        format!(", and then {}", count(attacks.guided_runs, "guided random run"))
    } else {
        String::new()
    };
    page.paragraph(FAINT, "searched  ", format_args!("{}{guided}", count(attacks.effort.states, "state")))?;
    for reason in report.reasons() {
        page.paragraph(WARNING, "incomplete: ", reason)?;
    }

    for &target in &report.targets {
        let mut own = attacks.found.iter().filter(|attack| attack.property == target);
        own.try_for_each(|attack| incident(page, report, attack, advice))?;
        if let Some(absence) = absence(report, target) {
            page.line("")?;
            page.styled(BOLD, &program.properties[target].name)?.line(format_args!(": {absence}"))?;
        }
    }
    if let Some(fewest) = attacks.alarm.filter(|&fewest| fewest > 0 && attacks.found.is_empty()) {
        page.line(format_args!("The intruder can set off the alarm, with {}.", count(fewest, "operation")))?;
    }
    warnings(report).iter().try_for_each(|warning| page.paragraph(WARNING, "warning: ", warning))?;
    defences(page, report)?;
    page.line("")?;
    let new = report.attacks().filter(|attack| !attack.accepted).count();
    let summary = match attacks.found.len() {
        0 if attacks.is_complete() => "No attack.".into(),
        0 => "Undecided.".into(),
        all => words::how_many_new(all, new, "attack"),
    };
    Ok(page.styled(BOLD, summary)?.afterword(if new > 0 { advice.conclusion() } else { "" })?)
}

pub fn powers(AttackReport { program, search, .. }: &AttackReport) -> String {
    let own: Vec<_> = search.powers.iter().copied().filter(|power| power.by == Meddler::Intruder).collect();
    let places = own.chunk_by(|one, other| one.reach == other.reach).map(|there| {
        let operations: Vec<_> = there.iter().map(|power| power.operation.to_string()).collect();
        format!("{} {}", operations.join(", "), place(program.schema(), there[0].reach))
    });
    let (budget, places) = (count(program.intruder.budget, "operation"), Vec::from_iter(places));
    if own.is_empty() { "none".into() } else { format!("up to {budget}: {}", places.join("; ")) }
}

/// What was not found against a property, unless an undetected attack was.
pub fn absence(AttackReport { program, search, .. }: &AttackReport, target: usize) -> Option<String> {
    let sort = match search.found.iter().rfind(|attack| attack.property == target) {
        Some(last) => last.is_detected().then_some("undetected attack")?,
        None => "attack",
    };
    Some(match (search.is_complete(), search.cleared) {
        (true, _) => format!("no {sort} within {}", count(program.intruder.budget, "operation")),
        (_, 0) => format!("undecided; no {sort} was found"),
        (_, cleared) => {
            format!("undecided; no {sort} was found, and there is none of fewer than {}", count(cleared, "operation"))
        }
    })
}

pub fn assumptions(report: &AttackReport) -> Vec<String> {
    let picks_its_time = |power: &Power| {
        matches!(power.reach, Reach::Sensor(..))
            || matches!(power.operation, Operation::Delay | Operation::Replay | Operation::Forge)
    };
    let mut all = limits::assumptions(&report.program, &report.search.tallies);
    if report.search.powers.iter().any(picks_its_time) {
        all.push("operations come only at instants at which something else happens".into());
    }
    all
}

pub fn warnings(AttackReport { program, search, is_of_one, .. }: &AttackReport) -> Vec<String> {
    let idle = search.powers.iter().filter(|power| power.by == Meddler::Intruder && power.is_idle(&program.system));
    let mut warnings: Vec<_> = idle
        .map(|power| format!("nothing is ever sent {}, so that link is no use.", place(program.schema(), power.reach)))
        .collect();
    warnings.dedup();
    warnings.extend((search.alarm == Some(0)).then(|| "the alarm can go off with no intruder.".into()));
    let spared: Vec<_> = program.properties.iter().filter(|it| !is_target(it)).map(|it| it.name.as_str()).collect();
    if !spared.is_empty() && !is_of_one {
        warnings.push(format!("only `never` and `always` properties are attacked, and so not {}.", spared.join(", ")));
    }
    warnings
}

/// What an attack does to its property.
pub fn heading(report: &AttackReport, attack: &Attack) -> String {
    let how = match attack.operations().count() {
        0 => "fails with no intruder".into(),
        operations => format!("is broken by {}", count(operations, "operation")),
    };
    let noticed = match (attack.is_detected(), &report.program.intruder.alarm) {
        (true, _) => ", and the alarm goes off",
        (false, Some(_)) => ", with no alarm",
        (false, None) => "",
    };
    format!("{how}{noticed}")
}

pub fn damage(attack: &Attack) -> String {
    let outcome = &attack.run.outcome;
    let since = first_operation(attack)
        .map(|first| format!(", {} after the first operation", words::time(outcome.time - first)));
    let warning = outcome.alarm().map(|alarm| format!(" and {} after the alarm", words::time(outcome.time - alarm)));
    format!("at {}{}{}", words::time(outcome.time), since.unwrap_or_default(), warning.unwrap_or_default())
}

fn incident(page: &mut Page, report: &AttackReport, attack: &Attack, advice: &SearchAdvice) -> Result<(), Error> {
    let (summary, outcome) = (report.described(attack), &attack.run.outcome);
    page.line("")?;
    page.styled(style_of(outcome.verdict()), &summary.property)?
        .styled(BOLD, format_args!(" {}", heading(report, attack)))?;
    let remarks = [(!attack.is_shortest, " (there may be a shorter attack)"), (summary.accepted, " (accepted)")];
    page.styled(
        FAINT,
        remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark).collect::<String>(),
    )?
    .line("")?;
    Incident::of(&report.program, &attack.run.events).print(page, advice.all)?;
    page.paragraph(FAINT, "  damage   ", damage(attack))?;
    page.styled(FAINT, "  verdict  ")?.styled(style_of(outcome.verdict()), words::label(outcome.cause()))?.line("")?;
    Ok(replay(advice, report, attack).map_or(Ok(()), |replay| page.styled(FAINT, "  replay   ")?.line(replay))?)
}

fn first_operation(attack: &Attack) -> Option<Duration> {
    attack.operations().next().map(|(event, _)| event.time())
}

fn defences(page: &mut Page, report: &AttackReport) -> Result<(), Error> {
    let Some(defences) = &report.search.defences else { return Ok(()) };
    page.line("")?;
    page.styled(BOLD, "Defences")?.line(match defences.smallest.len() {
        0 => ": none was proved within the limits.",
        1 => ": with this, the intruder has no attack within its budget.",
        _ => ": with any one of these, the intruder has no attack within its budget.",
    })?;
    for (number, defence) in (1..).zip(&defences.smallest) {
        page.paragraph(FAINT, &format!("  {number:>2}  "), defence_in_words(report.program.schema(), defence))?;
    }
    if !defences.is_complete && !defences.smallest.is_empty() {
        page.line("  There may be others as small.")?;
    }
    Ok(())
}

pub fn defence_in_words(schema: &Schema, defence: &Defence) -> String {
    let mut closes = defence.closes.clone();
    closes.retain(|power| !defence.closes.iter().any(|wider| wider != power && wider.includes(power)));
    closes.sort_by_key(|power| {
        (defence.closes.iter().position(|other| other.reach == power.reach), remedy(power.operation))
    });
    let measures = closes
        .chunk_by(|one, other| (one.reach, remedy(one.operation)) == (other.reach, remedy(other.operation)))
        .map(|alike| {
            let stopped: Vec<_> = alike.iter().map(|power| power.operation.to_string()).collect();
            format!(
                "{} {} (stops {})",
                remedy(alike[0].operation),
                place(schema, alike[0].reach),
                stopped.join(" and ")
            )
        });
    measures.collect::<Vec<_>>().join(", and ")
}

fn remedy(operation: Operation) -> &'static str {
    match operation {
        Operation::Tamper | Operation::Forge => "signing",
        Operation::Replay | Operation::Duplicate => "freshness",
        Operation::Drop | Operation::Delay => "assured delivery",
        Operation::Spoof | Operation::Hijack => "shielding",
    }
}

/// The two ends of a power: a sensor's are the input and its agent.
fn ends(schema: &Schema, reach: Reach) -> [String; 2] {
    let name = |agents: Members| {
        let first = AgentId(agents.first);
        if agents == schema.outline(first).members {
            schema.outline(first).name.to_string()
        } else {
            schema.agent_name(first).into()
        }
    };
    match reach {
        Reach::Link(from, to) => [name(from), name(to)],
        Reach::Sensor(agents, input) => [schema.outline(AgentId(agents.first))[input].name.to_string(), name(agents)],
    }
}

fn place(schema: &Schema, reach: Reach) -> String {
    match (reach, ends(schema, reach)) {
        (Reach::Link(..), [from, to]) => format!("on {from} → {to}"),
        (Reach::Sensor(..), [input, agent]) => format!("at {agent}.{input}"),
    }
}

pub fn json(out: &mut dyn Write, report: &AttackReport, advice: &SearchAdvice) -> Result<(), Error> {
    let (program, attacks, schema) = (&report.program, &report.search, report.program.schema());
    let attack = |attack| {
        let (summary, Attack { run, is_shortest, .. }) = (report.described(attack), attack);
        let incident = Incident::of(program, &run.events);
        object! {
            replay: replay(advice, report, attack),
            property: summary.property,
            name: summary.name,
            operations: attack.operations().map(|(event, done)| operation_json(schema, event, done)).collect::<Vec<_>>(),
            detected: summary.detected,
            shortest: is_shortest,
            accepted: summary.accepted,
            seconds: run.outcome.time.as_secs_f64(),
            seconds_to_damage: first_operation(attack).map(|first| (run.outcome.time - first).as_secs_f64()),
            verdict: run.outcome.verdict(),
            cause: run.outcome.cause(),
            beliefs: incident.beliefs_json(),
            timeline: incident.entries,
        }
    };
    let closed = |power: &Power| {
        let [from, to] = ends(schema, power.reach);
        object! { op: power.operation, from: from, to: to, by: remedy(power.operation) }
    };
    let defences = attacks.defences.iter().flat_map(|defences| &defences.smallest);
    let document = object! {
        name: &schema.name,
        budget: program.intruder.budget,
        properties: report.targets.iter().map(|&target| &program.properties[target].name).collect::<Vec<_>>(),
        attacks: attacks.found.iter().map(attack).collect::<Vec<_>>(),
        complete: attacks.is_complete(),
        incomplete: report.reasons(),
        defences: defences.map(|defence| defence.closes.iter().map(closed).collect::<Vec<_>>()).collect::<Vec<_>>(),
        alarm: attacks.alarm,
        states: attacks.effort.states,
        guided_runs: attacks.guided_runs,
        assumptions: assumptions(report),
        warnings: warnings(report),
    };
    Ok(serde_json::to_writer(out, &document)?)
}

fn operation_json<'a>(schema: &'a Schema, event: &'a Event, done: &'a Meddling) -> impl Serialize + 'a {
    let (from, message) = match &done.target {
        Target::Message(_, message) => (schema.agent_name(message.from), Some(message)),
        Target::Input(input, _) => (schema.outline(event.agent)[*input].name.as_str().into(), None),
    };
    let fields =
        move || message.into_iter().flat_map(|message| schema[message.kind].fields.iter().zip(&message.fields));
    object! {
        op: done.operation,
        from: from,
        to: schema.agent_name(event.agent),
        seconds: event.time().as_secs_f64(),
        message: message.map(|message| &schema[message.kind].name),
        fields: Object(move || fields().map(|(field, value)| (&field.name, Json(schema, value)))),
    }
}
