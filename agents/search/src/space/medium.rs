//! What the runtime's rules for bounces, supervision, tasks and the directory need of a snapshot.

use std::time::Duration;

use defeater_behaviours::{Machine, MachineState};
use defeater_capture::{AgentId, DecisionId, Ending, KindId, Message, Value};
use defeater_runtime::{Directory, Launch, Medium, System, nanoseconds};
use smallvec::SmallVec;

use super::advance::Advance;
use super::reaction::Prompt;
use super::tables::{Post, Purpose};

impl Medium<Machine> for Advance<'_, '_> {
    fn system(&self) -> &System<Machine> {
        self.space.system
    }

    fn state(&self, agent: AgentId) -> Option<&MachineState> {
        Some(self.space.tables.state(*self.at.locals.get(agent.index())?))
    }

    fn announce(&mut self, message: Message) {
        let serial = self.tape.as_mut().map_or(0, |tape| tape.count(&message));
        let returning = self.returning.take();
        let blanks = returning.map(|letter| self.space.tables.post(letter.post).blanks.clone()).unwrap_or_default();
        let post = self.space.intern_post(Post { message, blanks });
        self.deliver(self.letter(post, returning.map_or(serial, |letter| letter.serial)));
    }

    fn step_at_once(&mut self, agent: AgentId, decision: DecisionId) {
        let reaction = self.space.reaction(agent, self.at.locals[agent.index()], Prompt::Decision(decision.into()));
        self.step(agent, reaction.expect("a decision is always made"), None, None);
    }

    fn return_mail(&mut self, agent: AgentId) {
        for letter in self.at.letters.extract_if(.., |letter| letter.holder == agent).collect::<SmallVec<[_; 4]>>() {
            self.give_up(letter);
        }
    }

    fn unread_notices(&self, service: KindId, subscriber: AgentId) -> usize {
        let notices =
            self.at.letters.iter().filter(|letter| (letter.holder, letter.from) == (subscriber, AgentId::DIRECTORY));
        notices.filter(|letter| self.space.tables.message(letter.post).kind == service).count()
    }

    fn directory(&mut self) -> &mut Directory {
        &mut self.change().directory
    }

    fn note_listing(&mut self, agent: AgentId, service: KindId, lease: Option<Option<Duration>>) {
        let purpose = self.space.tables.intern_purpose(Purpose::Lease(agent, service));
        self.set_timer(purpose, lease.flatten().map(nanoseconds));
    }

    /// As in a simulation, a task returns at once. It may give any value of its type.
    fn launch(&mut self, agent: AgentId, launch: &Launch) {
        let fields = self.space.system.schema[launch.returned].fields.len();
        let blank = Message::new(launch.returned, agent, agent, vec![Value::Unknown; fields]);
        let message = Message { conversation: Some(launch.conversation), ..blank };
        let serial =
            self.tape.as_mut().map_or(0, |tape| tape.launch(&self.space.vocabulary, self.space.system, &message));
        let post = self.space.intern_post(Post { message, blanks: (0..fields).collect() });
        self.deliver(self.letter(post, serial));
    }

    fn abort(&mut self, _: Ending) {
        self.change().is_aborted = true;
    }
}
