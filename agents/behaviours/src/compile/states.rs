//! The states of a behaviour, and slips in their names.
//!
//! Naming a state declares it, so a misspelt one looks like a dead end or an unreachable state. Those
//! are legal, and the test agent reports them. A loose state is an error only when its name is so
//! close to another's that a slip is far more likely.

use defeater_capture::Role;

use super::Namespace;
use crate::declare::Fsm;
use crate::diagnostic::{Mistakes, Word, nearest};

/// Each loose state is compared with every other, so in a huge machine only the first few are looked at.
const MOST_COMPARISONS: usize = 4_000_000;

/// How a state is used.
pub struct Uses {
    pub first: Word,
    mentions: usize,
    entered: bool,
    left: bool,
    pub role: Role,
}

impl Uses {
    fn is_loose(&self) -> bool {
        !self.entered || (!self.left && self.role == Role::Busy)
    }
}

pub fn collect(fsm: &Fsm, mistakes: &mut Mistakes) -> Namespace<Uses> {
    let unused = |name: &Word| Uses { first: name.clone(), mentions: 0, entered: false, left: false, role: Role::Busy };
    let mut states = Namespace::new("state");
    for name in fsm.states.iter().flatten() {
        states.declare(name, unused(name), mistakes);
    }
    let mut note = |name: &Word, apply: &dyn Fn(&mut Uses), mistakes: &mut Mistakes| {
        if fsm.states.is_none() && !states.entries.contains_key(&name.text) {
            states.declare(name, unused(name), mistakes);
        }
        if let Some((at, _)) = states.find(name, mistakes) {
            states.entries[at].mentions += 1;
            apply(&mut states.entries[at]);
        }
    };
    note(&fsm.initial, &|uses| uses.entered = true, mistakes);
    for transition in &fsm.transitions {
        transition.from.iter().for_each(|from| note(from, &|uses| uses.left = true, mistakes));
        transition.to.iter().for_each(|to| note(to, &|uses| uses.entered = true, mistakes));
    }
    fsm.idle.iter().for_each(|idle| note(idle, &|uses| uses.role = Role::Idle, mistakes));
    fsm.finals.iter().for_each(|last| note(last, &|uses| uses.role = Role::Final, mistakes));

    for idle in
        fsm.idle.iter().filter(|idle| states.entries.get(&idle.text).is_some_and(|uses| uses.role == Role::Final))
    {
        mistakes.add(
            idle.site,
            format!("{idle} is both idle and final"),
            "a final state ends the agent, and an idle one lets it go on; choose one",
        );
    }
    if fsm.states.is_none() {
        report_slips(fsm, &states, mistakes);
    }
    states
}

fn report_slips(fsm: &Fsm, states: &Namespace<Uses>, mistakes: &mut Mistakes) {
    for uses in states.entries.values().filter(|uses| uses.is_loose()).take(MOST_COMPARISONS / states.entries.len()) {
        let (name, text) = (&uses.first, uses.first.text.as_str());
        let others = || states.entries.values().filter(|other| other.first.text != text);
        // Of two loose names that are slips for each other, the rarer is blamed, or both if neither is.
        let weight = |uses: &Uses| (uses.mentions, !uses.first.text.chars().any(char::is_uppercase));
        let is_likelier = |other: &&Uses| !other.is_loose() || weight(other) >= weight(uses);
        let likely =
            others().filter(is_likelier).find(|other| is_slip(uses, other)).map(|other| other.first.text.as_str());
        let starts_nowhere =
            text == fsm.initial.text && !uses.left && uses.role == Role::Busy && !fsm.transitions.is_empty();
        let sources = || others().filter(|other| other.left).map(|other| other.first.text.as_str());
        let Some(likely) =
            likely.or_else(|| starts_nowhere.then(|| nearest(text, sources()).or(sources().next())).flatten())
        else {
            continue;
        };
        let problem =
            if uses.entered { "nothing leaves it, and it is neither final nor idle" } else { "nothing enters it" };
        let help = format!("did you mean `{likely}`? If both are meant, list every state in `states`");
        mistakes.add(name.site, format!("the state {name} looks misspelt: {problem}"), help);
    }
}

fn is_slip(loose: &Uses, other: &Uses) -> bool {
    let (text, other_text) = (&loose.first.text, &other.first.text);
    if text.len().abs_diff(other_text.len()) > 2 || text.len() > 100 {
        return false;
    }
    if text.to_lowercase() == other_text.to_lowercase() {
        return true;
    }
    // `s1` and `s2`, `wait_a` and `wait_b`, or `stateA` and `stateB` are a series, not a slip.
    let stem = |text: &str| {
        let words = text.split(|letter: char| !letter.is_alphabetic()).filter(|word| word.chars().count() > 2);
        words.map(|word| word.trim_end_matches(char::is_uppercase).to_lowercase()).collect::<String>()
    };
    let (stem, other_stem) = (stem(text), stem(other_text));
    let length = stem.chars().count().max(other_stem.chars().count());
    let completes_other = other.is_loose() && loose.entered != other.entered;
    let allowed = match length {
        ..3 => 0,
        3 => usize::from(completes_other),
        4..7 => 1,
        7.. => 1 + usize::from(completes_other),
    };
    let only_signs_differ = text
        .chars()
        .filter(|letter| letter.is_alphanumeric())
        .eq(other_text.chars().filter(|letter| letter.is_alphanumeric()));
    only_signs_differ || (stem != other_stem && strsim::osa_distance(text, other_text) <= allowed)
}
