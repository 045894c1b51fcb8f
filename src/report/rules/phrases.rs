//! Cases and warnings about rules, put into words.

use defeater_behaviours::expr::Place;
use defeater_behaviours::{Program, Rank, Setup, statement};
use defeater_capture::{DefaultId, Schema, Text, Value};
use defeater_rules::{Base, Failure, Link, Problem, Unit, Warning};

use crate::report::words;

/// A problem, in the few words by which it is accepted.
pub fn label(base: &Base, problem: &Problem) -> String {
    match *problem {
        Problem::Endless => "does not end".into(),
        Problem::Failed(_) => "fails".into(),
        Problem::Conflict(rival) => format!("conflicts with {}", base.machine.outline[rival].name),
        Problem::Unexpected(at) => format!("misses {}", base.machine.expectations[at].name),
        Problem::DidNotFire => "does not fire".into(),
        Problem::Fired => "fires".into(),
    }
}

#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub schema: &'a Schema,
    pub base: &'a Base<'a>,
}

impl<'a> Words<'a> {
    pub fn new(program: &'a Program, base: &'a Base<'a>) -> Self {
        Self { schema: program.schema(), base }
    }

    pub fn rule(self, rank: Rank) -> &'a Text {
        &self.base.info(rank).name
    }

    pub fn default(self, default: DefaultId) -> &'a Text {
        &self.base.machine.outline[default].name
    }

    pub fn names(self, ranks: &[Rank]) -> Vec<&'a str> {
        ranks.iter().map(|&rank| self.rule(rank).as_str()).collect()
    }

    pub fn start(self, start: u32) -> Option<&'a Text> {
        self.base.machine.starts.get(start as usize).map(|start| &start.name)
    }

    /// The event or the var by which one rule sets off another.
    pub fn link(self, link: Link) -> &'a str {
        match link {
            Link::Triggers(kind) => self.schema.event_name(self.base.bench.me(), kind),
            Link::Activates(var) => &self.base.machine.outline[var].name,
        }
    }

    fn value(self, place: Place, value: &Value) -> String {
        statement(self.schema, &self.base.place_name(place), value)
    }

    /// `10` for one place, and `a = 1 and b = 2 in start` for more.
    pub fn unit(self, Unit { start, values }: &Unit) -> String {
        if let (None, [(_, only)]) = (start, &values[..]) {
            return only.named(self.schema).to_string();
        }
        let values: Vec<_> = values.iter().map(|(place, value)| self.value(*place, value)).collect();
        let start = start.map(|start| self.start(start).map_or("as first given".into(), |name| format!("in {name}")));
        [values.join(" and ")].into_iter().filter(|it| !it.is_empty()).chain(start).collect::<Vec<_>>().join(" ")
    }

    /// What a cycle begins with. The places that are `seeded` are marked.
    pub fn setup(self, setup: &Setup, seeded: &[Place]) -> String {
        let mark = |is_seeded: bool| if is_seeded { " (illegal)" } else { "" };
        let event = setup.event.iter().map(|event| {
            words::event(self.schema, self.base.bench.me(), event)
                + mark(seeded.iter().any(|it| !matches!(it, Place::Belief(_))))
        });
        let values = setup.values.iter().map(|(belief, value)| {
            self.value(Place::Belief(*belief), value) + mark(seeded.contains(&Place::Belief(*belief)))
        });
        let parts: Vec<_> =
            event.chain(values).chain(self.start(setup.start).map(|name| format!("start {name}"))).collect();
        if parts.is_empty() { "nothing told".into() } else { parts.join(", ") }
    }

    /// The rules that fired, each with what it set.
    pub fn path(self, Failure { inference, .. }: &Failure) -> String {
        let step = |(rule, set): &(DefaultId, defeater_runtime::Told)| {
            let set: Vec<_> = set.iter().map(|(var, value)| self.value(Place::Belief(*var), value)).collect();
            if set.is_empty() {
                self.default(*rule).to_string()
            } else {
                format!("{} ({})", self.default(*rule), set.join(", "))
            }
        };
        let steps: Vec<_> = inference.path.iter().map(step).chain(inference.is_endless.then(|| "…".into())).collect();
        if steps.is_empty() { "no rule fires".into() } else { steps.join(" → ") }
    }

    pub fn problem(self, (rule, problem): &(DefaultId, Problem), Failure { inference, .. }: &Failure) -> String {
        let rule = self.default(*rule);
        match problem {
            Problem::Endless => "the cascade does not end".into(),
            Problem::Failed(reason) => reason.to_string(),
            Problem::Conflict(rival) => {
                format!("{rule} and {} tie, and give one var different values", self.default(*rival))
            }
            Problem::Unexpected(at) => {
                let expected = &self.base.machine.expectations[*at];
                let read: indexmap::IndexSet<_> =
                    expected.then.beliefs().filter(|it| !self.base.machine.outline[*it].kind.is_told()).collect();
                let found: Vec<_> = read
                    .into_iter()
                    .map(|var| self.value(Place::Belief(var), &inference.beliefs[var.index()]))
                    .collect();
                format!(
                    "`{}` was expected{}{}",
                    expected.text,
                    if found.is_empty() { "" } else { ", but " },
                    found.join(" and ")
                )
            }
            Problem::DidNotFire => format!("the case is legal, and {rule} did not fire"),
            Problem::Fired => format!("the case is seeded, and {rule} fired"),
        }
    }

    pub fn warning(self, warning: &Warning) -> String {
        let (name, with) = (self.rule(warning.rule()), |setup| self.setup(setup, &[]));
        match warning {
            Warning::Cycle(ring, endless) => {
                let ring = format!("{} → {name}", self.names(ring).join(" → "));
                endless.as_ref().map_or_else(
                    || format!("the cycle {ring} may not end, though it did in the cases tried"),
                    |setup| format!("the cycle {ring} does not end with {}", with(setup)),
                )
            }
            Warning::Order([_, other], setup, var, values) => {
                let (other, [one, two]) =
                    (self.rule(*other), values.each_ref().map(|it| self.value(Place::Belief(*var), it)));
                format!(
                    "the order of {name} and {other} matters: with {}, {name} first leaves {one}, and {other} first leaves {two}",
                    with(setup)
                )
            }
            Warning::Tie([_, other], setup, var, values) => {
                let (other, [one, two]) =
                    (self.rule(*other), values.each_ref().map(|it| self.value(Place::Belief(*var), it)));
                format!(
                    "{name} and {other} conflict: with {}, they tie, and give {one} and {two}; give one a higher priority",
                    with(setup)
                )
            }
            Warning::Impossible(rule, conditions) => {
                let texts: Vec<_> =
                    conditions.iter().map(|&at| format!("`{}`", self.base.rule(*rule).conditions[at])).collect();
                match &texts[..] {
                    [] => format!("{name} is dead: its event's condition is never true"),
                    [only] => format!("{name} is dead: {only} is never true in a run"),
                    _ => format!("{name} is dead: {} are never true together", texts.join(" and ")),
                }
            }
            Warning::Untriggered(_, event) => {
                format!("{name} is dead: no rule that can fire raises {}", self.link(Link::Triggers(*event)))
            }
            Warning::Shadowed([_, other], setup) => {
                format!(
                    "{name} is shadowed: whenever it is enabled, as with {}, {} fires first and disables it",
                    with(setup),
                    self.rule(*other)
                )
            }
            Warning::Redundant([_, other], setup) => {
                format!(
                    "{name} is redundant: whenever it is enabled, as with {}, {} does the same",
                    with(setup),
                    self.rule(*other)
                )
            }
        }
    }
}
