//! The `[properties]` table of a scenario file.

use super::reader::{Node, Reader, site};
use super::shape::Shape::*;
use super::shape::{Key, key};
use crate::declare::Formula;
use crate::{Pattern, Property};

pub const PROPERTY: [Key; 12] = [
    key("never", Scalar, "This is never true."),
    key("always", Scalar, "This is always true."),
    key("eventually", Scalar, "Every run comes to this."),
    key("possible", Scalar, "Some run comes to this."),
    key("precedes", Pair(&Scalar), "The second does not come before the first."),
    key("leads_to", Pair(&Scalar), "The first is followed by the second."),
    key("within", Text, "The time that a response may take."),
    key("before", Scalar, "It applies before this."),
    key("after", Scalar, "It applies after this."),
    key("between", Pair(&Scalar), "It applies between these two."),
    key("until", Scalar, "With `after`, it applies until this."),
    key("expect", OneOf(&RESULTS), "The result that is expected."),
];
const RESULTS: [&str; 2] = ["holds", "violated"];

impl<'a> Reader<'a> {
    pub fn property(&mut self, node: Node<'a>) -> Option<Property> {
        let [patterns @ .., within, before, after, between, until, expect] = self.keys(node, &PROPERTY)?;
        let pattern = match patterns {
            [Some(never), None, None, None, None, None] => Pattern::Never(self.formula(never)?),
            [None, Some(always), None, None, None, None] => Pattern::Always(self.formula(always)?),
            [None, None, Some(eventually), None, None, None] => Pattern::Eventually(self.formula(eventually)?),
            [None, None, None, Some(possible), None, None] => Pattern::Possible(self.formula(possible)?),
            [None, None, None, None, Some(precedes), None] => Pattern::Precedes(self.formulas(precedes)?),
            [None, None, None, None, None, Some(leads_to)] => Pattern::LeadsTo(self.formulas(leads_to)?),
            _ => {
                let help = format!("give one of `{}`", PROPERTY.map(|key| key.name)[..patterns.len()].join("`, `"));
                return self.mistakes.refuse(site(node), "a property has exactly one pattern", help);
            }
        };
        let expected = self.word(expect);
        if let Some(other) = expected.as_ref().filter(|it| !RESULTS.contains(&it.text.as_str())) {
            self.mistakes.unknown("result", other, RESULTS);
        }
        Some(Property {
            is_expected_to_hold: expected.is_none_or(|expected| expected.text == "holds"),
            pattern,
            within: self.period(within),
            before: self.formula(before),
            after: self.formula(after),
            between: between.and_then(|between| self.formulas(between)),
            until: self.formula(until),
        })
    }

    fn formulas(&mut self, node: Node<'a>) -> Option<[Formula; 2]> {
        let [first, second] = self.pair(node)?.map(|item| self.formula(item));
        Some([first?, second?])
    }
}
