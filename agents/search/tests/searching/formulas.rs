//! Each pattern in each scope against its formula, on random runs that end in a loop.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::{BitAnd, BitOr, Not};

use defeater_behaviours::Scenario;
use defeater_capture::Observation;
use defeater_search::{Answer, Bounds, Reductions, Stage, Verification};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

/// Where a formula is true, as a bit for each position; with the last position, and the one that follows it.
#[derive(Clone, Copy)]
struct At(u32, usize, usize);

impl Not for At {
    type Output = Self;
    fn not(self) -> Self {
        Self(!self.0, self.1, self.2)
    }
}

impl BitAnd for At {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0, self.1, self.2)
    }
}

impl BitOr for At {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        !(!self & !other)
    }
}

fn until(left: At, right @ At(_, last, again): At) -> At {
    let next = |At(bits, ..)| At((bits & ((2 << last) - 1)) >> 1 | (bits >> again & 1) << last, last, again);
    (0..=last).fold(right, |so_far, _| right | left & next(so_far))
}

fn finally(it: At) -> At {
    until(it | !it, it)
}

fn globally(it: At) -> At {
    !finally(!it)
}

fn weak(left: At, right: At) -> At {
    until(left, right) | globally(left)
}

/// For `never`, `eventually`, `precedes` and `leads_to`, the formula in each of `SCOPES`.
fn formulas([p, q, r, s]: [At; 4]) -> [[At; 5]; 4] {
    let (opens, whole) = (q & !r, q & !r & finally(r));
    let answered = !p | until(!r, s & !r);
    [
        [
            globally(!p),
            !finally(r) | until(!p, r),
            globally(!q | globally(!p)),
            globally(!whole | until(!p, r)),
            globally(!opens | weak(!p, r)),
        ],
        [
            finally(p),
            weak(!r, p & !r),
            globally(!q) | finally(q & finally(p)),
            globally(!opens | weak(!r, p & !r)),
            globally(!opens | until(!r, p & !r)),
        ],
        [
            weak(!p, s),
            !finally(r) | until(!p, s | r),
            globally(!q) | until(!q, q & weak(!p, s)),
            globally(!whole | until(!p, s | r)),
            globally(!opens | weak(!p, s | r)),
        ],
        [
            globally(!p | finally(s)),
            !finally(r) | until(answered, r),
            globally(!q | globally(!p | finally(s))),
            globally(!whole | until(answered, r)),
            globally(!opens | weak(answered, r)),
        ],
    ]
}

const PATTERNS: [&str; 6] =
    ["never = P", "eventually = P", "precedes = [S, P]", "leads_to = [P, S]", "always = P", "possible = P"];
const SCOPES: [&str; 5] = ["", ", before = R", ", after = Q", ", between = [Q, R]", ", after = Q, until = R"];

#[test]
fn every_pattern_comes_to_what_its_formula_does() {
    let seen = RefCell::new(HashSet::new());
    let runs = (1..7_usize).prop_flat_map(|last| (Just(last), 0..=last + 1, any::<[u32; 4]>(), any::<[u32; 4]>()));
    let check = |(last, again, some, others): (usize, usize, [u32; 4], [u32; 4])| {
        // A run that ends repeats its last state.
        let (ends, truths) = (again > last, [0, 1, 2, 3].map(|at| At(some[at] & others[at], last, again.min(last))));
        let step = |at: usize| {
            format!("{{ from = 's{at}', to = 's{}', after = '1s' }},", if at == last { again } else { at + 1 })
        };
        let steps: String = (0..last + usize::from(!ends)).map(step).collect();
        let predicate = |At(bits, ..)| {
            (0..=last)
                .filter(|at| bits >> at & 1 == 1)
                .fold("'false".into(), |text: String, at| format!("{text} or a in s{at}"))
                + "'"
        };
        let written = PATTERNS.iter().flat_map(|pattern| SCOPES.map(|scope| format!("{pattern}{scope}")));
        let filled = written.map(|text| {
            ["P", "Q", "R", "S"]
                .into_iter()
                .zip(truths)
                .fold(text, |text, (name, it)| text.replace(name, &predicate(it)))
        });
        let properties: String = filled.enumerate().map(|(at, text)| format!("p{at} = {{ {text} }}\n")).collect();
        let text = format!(
            "agents.a.fsm = {{ initial = 's0', idle = ['s{last}'], transitions = [{steps}] }}\n[properties]\n{properties}"
        );

        let ([p, q, r, s], holds) = (truths, |At(bits, ..)| bits & 1 == 1);
        let [plain, opposite] = [p, !p].map(|p| formulas([p, q, r, s]));
        let expected: Vec<bool> =
            plain.into_iter().chain([opposite[0], plain[0].map(Not::not)]).flatten().map(holds).collect();
        let program = Scenario::parse("run.toml", &text).build().unwrap();
        let verified =
            Verification::new(&program, &Vec::from_iter(0..30), false, Reductions::default(), &Bounds::default());
        let answers: Vec<_> = verified.judgements.iter().map(|it| it.answer).collect();
        prop_assert_eq!(
            answers,
            Vec::from_iter(expected.iter().map(|&it| if it { Answer::Holds } else { Answer::Violated })),
            "\n{}",
            text
        );
        if ends {
            let sightings = Stage::new(&program).perform(Default::default(), 0, None).outcome.sightings;
            let speaks = |at: usize| {
                sightings.iter().any(|it| matches!(&it.observation, Observation::Violated(name) | Observation::Witnessed(name) if *name == format!("p{at}")))
            };
            prop_assert_eq!(Vec::from_iter((0..30).map(|at| speaks(at) == (at >= 25))), expected.clone(), "\n{}", text);
        }
        seen.borrow_mut().extend(expected.into_iter().enumerate());
        Ok(())
    };
    TestRunner::new(crate::random::seeded(400)).run(&runs, check).unwrap();
    assert_eq!(seen.into_inner().len(), 60, "each has both held and been violated");
}
