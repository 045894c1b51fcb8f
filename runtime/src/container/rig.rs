//! What is done to a container's messages on their way: by a plot, an interceptor or the network.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use defeater_capture::{
    AgentId, BeliefId, DecisionId, EventKind, KindId, Meddler, Meddling, Message, MessageId, Operation, Target,
    Undelivered, Value,
};
use rustc_hash::FxHashMap;

use super::{Container, Parcel};
use crate::post::Letter;
use crate::timers::{Alarm, nanoseconds};
use crate::weather::Weather;
use crate::{Act, Behaviour, Fate, Hold, Interceptor, Lies, Medium, Move, Passage, Passages, Plot, Stimulus};

/// All that a run needs whose links are not plain, or which follows a plot.
#[derive(Default)]
pub struct Rig {
    pub plot: Plot,
    /// How many of the plot's moves have been made.
    pub made: usize,
    /// What is yet to be done, by the number of steps after which it is.
    acts: VecDeque<(u64, Act)>,
    interceptor: Option<Box<Interceptor>>,
    weather: Option<Weather>,
    /// The events that the environment has yet to bring.
    pub events: Vec<(AgentId, KindId)>,
    passages: Passages,
    /// The messages that steps have sent, and that have yet to be dealt with.
    leaving: FxHashMap<MessageId, Passage>,
    /// The messages that will be replayed, once they have been sent.
    kept: FxHashMap<Passage, Option<Letter>>,
    held: Vec<(Passage, Hold, Letter)>,
    /// How many steps there had been at the end of the last instant.
    steps_at_pause: u64,
    /// The messages that take time, in the order sent, and when the latest on each link arrives.
    underway: BTreeMap<u64, Letter>,
    arrivals_ns: FxHashMap<(AgentId, AgentId), u64>,
    serials: u64,
    pub falsified: FxHashMap<(AgentId, BeliefId), (Operation, Value)>,
    /// The lies in the step that is being taken.
    pub lies: Lies,
}

impl Rig {
    pub fn new(
        mut plot: Plot,
        interceptor: Option<Box<Interceptor>>,
        weather: Option<Weather>,
        events: Vec<(AgentId, KindId)>,
    ) -> Self {
        plot.acts.sort_by_key(|(steps, _)| *steps);
        let between_moves =
            plot.moves.iter().filter_map(|(_, made)| if let Move::Act(act) = made { Some(act) } else { None });
        let replayed = between_moves.chain(plot.acts.iter().map(|(_, act)| act)).filter_map(|act| match act {
            Act::Replay(_, passage) => Some((*passage, None)),
            _ => None,
        });
        Self {
            kept: replayed.collect(),
            acts: std::mem::take(&mut plot.acts).into(),
            plot,
            interceptor,
            weather,
            events,
            ..Self::default()
        }
    }

    pub fn count(&mut self, id: MessageId, message: &Message) {
        let passage = self.passages.count(message);
        self.leaving.insert(id, passage);
    }

    /// Forgets a message that no step sent.
    pub fn disregard(&mut self, id: MessageId) {
        self.leaving.remove(&id);
    }

    /// What the plot says that the task which `agent` launches now gives.
    pub fn plotted_result(&mut self, agent: AgentId) -> Option<Message> {
        self.plot.results.remove(&self.passages.peek(agent, agent))
    }

    fn fates(&mut self, passage: Passage, letter: &Letter, steps: u64) -> Vec<(Meddler, Fate)> {
        let mut fates = self.plot.fates.remove(&passage).unwrap_or_default();
        if let Some(interceptor) = &mut self.interceptor {
            let chosen = interceptor(&letter.message, Duration::from_nanos(letter.sent_ns));
            fates.extend(chosen.into_iter().map(|fate| (Meddler::Intruder, fate)));
        }
        if let Some(weather) = self.weather.as_mut().filter(|_| fates.is_empty()) {
            let (fate, act) = weather.fault(passage, &letter.message);
            fates.extend(fate.map(|fate| (Meddler::Network, fate)));
            if let Some((later, act)) = act {
                self.kept.insert(passage, None);
                let at = self.acts.partition_point(|(after, _)| *after <= steps + later);
                self.acts.insert(at, (steps + later, act));
            }
        }
        fates
    }
}

impl<B: Behaviour> Container<B> {
    pub(super) fn rig(&mut self) -> &mut Rig {
        self.rig.as_mut().expect("only a rigged container comes here")
    }

    /// Whether one agent runs alone, with the plot standing in for all else.
    pub(super) fn is_alone(&self) -> bool {
        self.rig.as_ref().is_some_and(|rig| rig.plot.alone.is_some())
    }

    /// Puts a message that a step has sent on its way.
    pub(super) fn send_through_rig(&mut self, sender: usize, letter: Letter) {
        let passage = self.rig().leaving.remove(&letter.id).expect("it was counted when it was captured");
        if self.is_alone() {
            return;
        }
        match self.hub() {
            _ if passage.from == passage.to || self.placement.try_home(passage.to).is_none() => {
                _ = self.deliver(Some(sender), letter)
            }
            Some(hub) => self.pass(hub, Parcel::Passage(passage, letter)),
            None => self.meddle(Some(sender), passage, letter),
        }
    }

    /// Does to a message what the plot, the interceptor or the network says.
    pub(super) fn meddle(&mut self, sender: Option<usize>, passage: Passage, mut letter: Letter) {
        let steps = self.tally.steps;
        let fates = self.rig().fates(passage, &letter, steps);
        self.rig().kept.entry(passage).and_modify(|kept| *kept = Some(letter.clone()));
        let (mut copies, mut hold) = (1, None);
        for (by, fate) in fates {
            match &fate {
                Fate::Drop => copies = 0,
                Fate::Duplicate => copies *= 2,
                Fate::Delay(until) => hold = Some(*until),
                Fate::Tamper(changes) => {
                    let before = letter.message.fields.clone();
                    let (fields, kind) = (&mut letter.message.fields, &self.system.schema[letter.message.kind]);
                    // In a run that has gone another way, the plot may have meant another kind of message.
                    for (at, value) in changes.iter().filter(|(at, value)| *at < kind.fields.len() && value.is_known())
                    {
                        fields[*at] = kind.fields[*at].ty.admit(value.clone()).unwrap_or_else(|_| before[*at].clone());
                    }
                    if *fields == before {
                        continue;
                    }
                }
            }
            self.record_meddling(by, fate.operation(), &letter);
        }
        for letter in std::iter::repeat_n(letter, copies) {
            match hold {
                Some(hold) => self.hold_back(passage, hold, letter),
                None => self.travel(sender, passage, letter),
            }
        }
    }

    fn record_meddling(&mut self, by: Meddler, operation: Operation, Letter { id, message, .. }: &Letter) {
        self.tally.faults += u64::from(by == Meddler::Network);
        self.suffer(message.to, Meddling { by, operation, target: Target::Message(*id, message.clone()) });
    }

    fn suffer(&mut self, agent: AgentId, meddling: Meddling) {
        self.befall(agent, EventKind::Meddled(Box::new(meddling)));
    }

    /// Captures the lies that an agent was told in the step that it has just taken.
    pub(super) fn record_lies(&mut self, agent: AgentId) {
        for (operation, input, truth) in std::mem::take(&mut self.rig().lies) {
            self.suffer(agent, Meddling { by: Meddler::Intruder, operation, target: Target::Input(input, truth) });
        }
    }

    fn hold_back(&mut self, passage: Passage, hold: Hold, letter: Letter) {
        if let Hold::For(duration) = hold {
            self.timers.set(self.recorder.time_ns().saturating_add(nanoseconds(duration)), Alarm::Release(passage));
        }
        self.rig().held.push((passage, hold, letter));
    }

    /// A link that takes time still keeps its messages in order.
    fn travel(&mut self, sender: Option<usize>, passage: Passage, letter: Letter) {
        let (now_ns, rig) = (self.recorder.time_ns(), self.rig());
        let drawn = || Some(rig.weather.as_ref()?.latency_ns(passage, &letter.message));
        let latency_ns = rig.plot.latencies.get(&passage).copied().or_else(drawn).unwrap_or(0);
        let link = (passage.from, passage.to);
        let Some(arrival_ns) =
            rig.arrivals_ns.get(&link).copied().max((latency_ns > 0).then(|| now_ns.saturating_add(latency_ns)))
        else {
            return self.arrive(sender, letter);
        };
        rig.serials += 1;
        let (id, serial) = (letter.id, rig.serials);
        rig.arrivals_ns.insert(link, arrival_ns);
        rig.underway.insert(serial, letter);
        self.recorder.record(passage.to, EventKind::Underway(id, arrival_ns.saturating_sub(now_ns)));
        self.timers.set(arrival_ns, Alarm::Arrival(serial));
    }

    pub(super) fn land(&mut self, serial: u64, instant_ns: u64) {
        let rig = self.rig();
        let letter = rig.underway.remove(&serial).expect("its alarm was set once");
        let link = (letter.message.from, letter.message.to);
        if rig.arrivals_ns.get(&link).is_some_and(|&latest_ns| latest_ns <= instant_ns) {
            rig.arrivals_ns.remove(&link);
        }
        self.arrive(None, letter);
    }

    fn arrive(&mut self, sender: Option<usize>, letter: Letter) {
        _ = self.deliver(sender, Letter { holder: self.first_stop(&letter.message), ..letter });
    }

    /// Does something between steps, and says whether that was possible.
    pub(super) fn act(&mut self, act: &Act) -> bool {
        let now_ns = self.recorder.time_ns();
        let (by, operation, letter) = match act {
            Act::Replay(by, passage) => match self.rig().kept.get(passage).cloned().flatten() {
                Some(letter) => (*by, Operation::Replay, Letter { sent_ns: now_ns, ..letter }),
                None => return false,
            },
            Act::Forge(_, message) if self.placement.try_home(message.to).is_none() => return false,
            Act::Forge(by, message) => {
                (*by, Operation::Forge, Letter::new(self.recorder.message_id(), now_ns, message.clone()))
            }
            Act::Occur(event) => return self.occur(event),
            Act::Release(passage) => return self.release(*passage),
            Act::Falsify(operation, agent, input, value) => {
                self.rig().falsified.insert((*agent, *input), (*operation, value.clone()));
                return true;
            }
            Act::Crash(agent) => {
                let slot = self.placement.home(*agent).1;
                let fail = self.residents[slot].agent.standing.state().filter(|_| !self.has_ended(slot));
                if fail.is_some() {
                    self.decide(
                        slot,
                        &mut Stimulus { fail, ..Stimulus::silent(DecisionId::STOP) },
                        MessageId(0),
                        now_ns,
                    );
                    self.wake(slot);
                    self.show_step();
                }
                return fail.is_some();
            }
        };
        self.record_meddling(by, operation, &letter);
        self.arrive(None, letter);
        true
    }

    /// Lets the first copy of a message go on that is held back, if there is one.
    pub(super) fn release(&mut self, passage: Passage) -> bool {
        let held = &mut self.rig().held;
        let Some((.., letter)) = held.iter().position(|(it, ..)| *it == passage).map(|at| held.remove(at)) else {
            return false;
        };
        self.recorder.record(passage.to, EventKind::Released(letter.id, letter.message.clone()));
        self.arrive(None, letter);
        true
    }

    pub(super) fn do_what_is_due(&mut self) {
        let steps = self.tally.steps;
        while let Some((_, act)) = self.rig().acts.pop_front_if(|(after, _)| *after <= steps) {
            self.act(&act);
        }
    }

    /// At the end of an instant, releases what was held until then, and says whether anything was.
    pub(super) fn end_instant(&mut self) -> bool {
        let is_last = !self.has_timers();
        let (steps, rig) = (self.tally.steps, self.rig());
        let was_eventful = std::mem::replace(&mut rig.steps_at_pause, steps) != steps;
        let mut due = Vec::new();
        for (passage, hold, _) in &mut rig.held {
            if let Hold::Instants(left) = hold {
                *left = left.saturating_sub(was_eventful.into());
            }
            due.extend((is_last || *hold == Hold::Instants(0)).then_some(*passage));
        }
        due.into_iter().filter(|&passage| self.release(passage)).count() > 0
    }

    /// Captures as unread all that was still on its way when the run ended.
    pub(super) fn strike_rig(&mut self) {
        let Some(rig) = &mut self.rig else { return };
        let (held, underway) = (std::mem::take(&mut rig.held), std::mem::take(&mut rig.underway));
        let letters = held.into_iter().map(|(.., letter)| letter).chain(underway.into_values());
        letters.for_each(|letter| self.give_up(letter, Undelivered::Unread));
    }
}
