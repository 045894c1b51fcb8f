//! A run that someone makes move by move, choosing among all that a search would try.

use std::time::Duration;

use defeater_behaviours::Program;
use defeater_capture::{DecisionId, Ending};
use defeater_runtime::{Act, Fate, Move, Passage, Plot};
use rustc_hash::FxHashSet;

use crate::space::{Setup, Space, Trail};
use crate::trial::{Rehearsal, Stage};

/// No more moves than this are offered at once.
pub const MOST_CHOICES: usize = 2000;

/// Offers the moves of one system.
pub struct Stepper<'a> {
    space: Space<'a>,
    stage: Stage,
}

/// A point in a run, with the way there.
#[derive(Clone)]
pub struct Point(Trail);

impl Point {
    /// The moves that lead to it. A value that is left until its message is taken has a stand-in.
    pub fn plot(&self) -> &Plot {
        &self.0.tape.plot
    }

    /// The time there.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.0.tape.now_ns)
    }
}

impl<'a> Stepper<'a> {
    /// The network's faults and the intruder's operations are among the moves.
    pub fn new(program: &'a Program) -> Self {
        let properties = (0..program.properties.len()).collect();
        let setup = Setup {
            properties,
            has_faults: true,
            has_intruder: true,
            sees_conflicts: true,
            keeps_every_var: true,
            ..Setup::default()
        };
        Self { space: Space::new(program, setup), stage: Stage::ending_at(program, None) }
    }

    /// The point at which the agents have started.
    pub fn start(&mut self) -> Point {
        Point(self.space.set_out())
    }

    /// Where each move from a point leads, up to [`MOST_CHOICES`].
    pub fn choices(&mut self, Point(from): &Point) -> Vec<Point> {
        let nth = |wanted: usize| {
            let (mut trail, mut earlier) = (from.clone(), 0..wanted);
            self.space.follow(&mut trail, |_, _, _| earlier.next().is_none()).map(|()| Point(trail))
        };
        (0..MOST_CHOICES).map_while(nth).collect()
    }

    /// Makes the run up to a point. It ends there as one does in which nothing more can happen, if that `is_over`.
    pub fn run(&self, point: &Point, is_over: bool) -> Rehearsal {
        let end = Some((point.0.tape.now_ns, if is_over { Ending::Quiet } else { Ending::CutOff }));
        self.stage.perform(Plot { end, ..point.plot().clone() }, 0, None)
    }

    /// The points of a saved run from the start, and whether they reach its end.
    pub fn retrace(&mut self, saved: &Plot) -> (Vec<Point>, bool) {
        let (mut points, system) = (vec![self.start()], self.space.system);
        let mut started: FxHashSet<_> = points[0]
            .plot()
            .moves
            .iter()
            .filter_map(|(_, it)| if let Move::Turn(turn) = it { Some(turn.agent) } else { None })
            .collect();
        let is_a_choice = |(_, made): &&(u64, Move)| match made {
            Move::Turn(turn) => turn.stimulus.offer.decision != DecisionId::START || !started.remove(&turn.agent),
            Move::Act(Act::Occur(_)) => system.script.is_none(),
            _ => true,
        };
        let moves: Vec<_> = saved.moves.iter().filter(is_a_choice).collect();
        let (mut rest, end_ns) = (&moves[..], saved.end.map_or(0, |(at_ns, _)| at_ns));
        loop {
            let (last, next_ns) = (points[points.len() - 1].clone(), rest.first().map_or(end_ns, |(at_ns, _)| *at_ns));
            let (known, must_wait) = (last.plot().moves.len(), last.0.tape.now_ns < next_ns);
            self.space.forced =
                rest.first().and_then(|(_, made)| if let Move::Turn(turn) = made { Some(turn.clone()) } else { None });
            let fits = |point: &Point| match &point.plot().moves[known..] {
                [] => must_wait && point.0.tape.now_ns <= next_ns,
                made => {
                    !must_wait
                        && made.len() <= rest.len()
                        && made.iter().zip(rest).all(|(one, other)| are_alike(&one.1, &other.1))
                        && meets_the_same_fates(point, saved)
                }
            };
            let next = self.choices(&last).into_iter().find(fits);
            self.space.forced = None;
            let Some(next) = next else { return (points, rest.is_empty()) };
            rest = &rest[next.plot().moves.len() - known..];
            points.push(next);
        }
    }
}

/// Values are left out, since a step is given those of the saved run when it takes them.
fn are_alike(one: &Move, other: &Move) -> bool {
    match (one, other) {
        (Move::Turn(one), Move::Turn(other)) => {
            let [one, other] = [one, other]
                .map(|it| (it.agent, it.stimulus.offer, it.stimulus.message.as_ref().map(|message| message.from)));
            one == other
        }
        (Move::Act(Act::Occur(one)), Move::Act(Act::Occur(other)))
        | (Move::Act(Act::Forge(_, one)), Move::Act(Act::Forge(_, other))) => {
            (one.kind, one.from, one.to, one.conversation) == (other.kind, other.from, other.to, other.conversation)
        }
        _ => one == other,
    }
}

fn meets_the_same_fates(Point(trail): &Point, saved: &Plot) -> bool {
    let own = &trail.tape.plot;
    let operations = |plot: &Plot, passage: &Passage| {
        plot.fates.get(passage).into_iter().flatten().map(|(by, fate)| (*by, Fate::operation(fate))).collect::<Vec<_>>()
    };
    let mut sent = own.fates.keys().chain(saved.fates.keys().filter(|passage| trail.tape.has_sent(**passage)));
    sent.all(|passage| operations(own, passage) == operations(saved, passage))
        && own.latencies.iter().all(|(passage, latency_ns)| saved.latencies.get(passage).unwrap_or(&0) == latency_ns)
}
