//! The `[properties]` table of a scenario file.

use super::reader::{Node, Reader, site};
use crate::declare::Formula;
use crate::{Pattern, Property};

impl<'a> Reader<'a> {
    pub fn property(&mut self, node: Node<'a>) -> Option<Property> {
        let keys = [
            "never",
            "always",
            "eventually",
            "possible",
            "precedes",
            "leads_to",
            "within",
            "before",
            "after",
            "between",
            "until",
            "expect",
        ];
        let [patterns @ .., within, before, after, between, until, expect] = self.keys(node, keys)?;
        let pattern = match patterns {
            [Some(never), None, None, None, None, None] => Pattern::Never(self.formula(never)?),
            [None, Some(always), None, None, None, None] => Pattern::Always(self.formula(always)?),
            [None, None, Some(eventually), None, None, None] => Pattern::Eventually(self.formula(eventually)?),
            [None, None, None, Some(possible), None, None] => Pattern::Possible(self.formula(possible)?),
            [None, None, None, None, Some(precedes), None] => Pattern::Precedes(self.formulas(precedes)?),
            [None, None, None, None, None, Some(leads_to)] => Pattern::LeadsTo(self.formulas(leads_to)?),
            _ => {
                let help = format!("give one of `{}`", keys[..patterns.len()].join("`, `"));
                self.mistakes.add(site(node), "a property has exactly one pattern", help);
                return None;
            }
        };
        let expected = self.word(expect);
        if let Some(other) = expected.as_ref().filter(|it| !["holds", "violated"].contains(&it.text.as_str())) {
            self.mistakes.unknown("result", other, ["holds", "violated"]);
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
