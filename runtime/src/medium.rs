//! What an agent's effects mean for the other agents, whichever driver holds them.

use std::time::Duration;

use defeater_capture::{AgentId, DecisionId, Ending, KindId, Message, Value};

use crate::{Behaviour, Directory, DirectoryAction, DirectoryRequest, Effect, Launch, System};

/// Each notice holds a whole set, so a subscriber that falls this far behind is next sent only the latest.
const MOST_NOTICES: usize = 64;

/// What holds a system's agents: a container, or one state of a search.
///
/// Each keeps its messages and timers in its own way, and so carries out sends and timers itself.
/// The rules for all other effects are here.
pub trait Medium<B: Behaviour> {
    /// The agents' programs.
    fn system(&self) -> &System<B>;

    /// An agent's state; none for the directory, and for whoever is outside.
    fn state(&self, agent: AgentId) -> Option<&B::State>;

    /// Sends a message that no step did. Nothing can be done to it on its way.
    fn announce(&mut self, message: Message);

    /// Has an agent make a decision now, ahead of all else.
    fn step_at_once(&mut self, agent: AgentId, decision: DecisionId);

    /// Gives up on every message that waits for an agent, oldest first, and [bounces](Medium::bounce) each.
    fn return_mail(&mut self, agent: AgentId);

    /// How many of the directory's answers about a service wait for an agent.
    fn unread_notices(&self, service: KindId, subscriber: AgentId) -> usize;

    /// The directory.
    fn directory(&mut self) -> &mut Directory;

    /// Takes note that an agent is listed, for this long or for life, or with `None` that it no longer is.
    fn note_listing(&mut self, agent: AgentId, service: KindId, lease: Option<Option<Duration>>);

    /// Begins a task.
    fn launch(&mut self, agent: AgentId, launch: &Launch);

    /// Ends the run.
    fn abort(&mut self, ending: Ending);

    /// Whether this is an agent of the system that runs.
    fn is_running(&self, agent: AgentId) -> bool {
        self.state(agent).is_some_and(|state| !self.system().behaviour(agent).has_ended(state))
    }

    /// The agent in whose mailbox a message on a link arrives.
    fn first_stop(&self, message: &Message) -> AgentId {
        let mut middlemen =
            self.system().detours.iter().filter(|link| link.carries(message)).filter_map(|link| link.through);
        let wants = |agent: &AgentId| self.is_running(*agent) && self.system().behaviour(*agent).hears(message.kind);
        middlemen.find(wants).unwrap_or(message.to)
    }

    /// Carries out an effect of `me`, unless it is one that the medium keeps to itself.
    fn carry_out(&mut self, me: AgentId, effect: &Effect) {
        match *effect {
            // These act at once, so that a message sent in the same step finds the agent so.
            Effect::Start(agent) if self.state(agent).is_some() && !self.is_running(agent) => {
                self.step_at_once(agent, DecisionId::START)
            }
            Effect::Stop(agent) if self.state(agent).is_some() => self.step_at_once(agent, DecisionId::STOP),
            Effect::Directory(ref request) => self.ask_directory(me, request),
            Effect::Launch(ref launch) => self.launch(me, launch),
            Effect::Escalate(supervisor) => {
                let supervisor = supervisor.filter(|&supervisor| self.is_running(supervisor));
                match supervisor.and_then(|to| Some((to, self.system().behaviour(to).failure_notice()?))) {
                    Some((to, kind)) => self.announce(Message::new(kind, me, to, [])),
                    None => self.abort(Ending::Escalated),
                }
            }
            Effect::Overrun => self.abort(Ending::StepLimit),
            Effect::Died => {
                for service in if self.system().has_services() { self.directory().services() } else { Vec::new() } {
                    self.directory().unsubscribe(service, me);
                    self.list(me, service, None);
                }
                if !self.is_running(me) {
                    self.return_mail(me);
                }
            }
            _ => {}
        }
    }

    /// Tells the sender of a message that was not delivered, if that wants to know.
    fn bounce(&mut self, message: &Message) {
        let Message { from, to, .. } = *message;
        if self.is_running(from)
            && let Some(kind) = self.system().behaviour(from).bounce(message.kind)
        {
            self.announce(Message { kind, from: to, to: from, reply_within_ns: None, ..message.clone() });
        }
    }

    /// Puts a request of `me` to the directory.
    fn ask_directory(&mut self, me: AgentId, request: &DirectoryRequest) {
        let DirectoryRequest { action, service, properties, conversation } = request.clone();
        match action {
            DirectoryAction::Register(lease) => self.list(me, service, Some((properties, lease))),
            DirectoryAction::Deregister => self.list(me, service, None),
            DirectoryAction::Unsubscribe => self.directory().unsubscribe(service, me),
            DirectoryAction::Search | DirectoryAction::Subscribe => {
                let subscribes = action == DirectoryAction::Subscribe;
                let answer = self.directory().search(service, me, properties, conversation, subscribes);
                self.announce(answer);
            }
        }
    }

    /// Lists an agent with these properties and this lease, or with `None` takes it off.
    fn list(&mut self, agent: AgentId, service: KindId, entry: Option<(Vec<Value>, Option<Duration>)>) {
        let (properties, lease) = entry.unzip();
        let change = self.directory().change(service, agent, properties);
        if lease.is_some() || change.was_listed {
            self.note_listing(agent, service, lease);
        }
        change.owed.into_iter().for_each(|subscriber| self.notify(service, subscriber));
    }

    /// Sends a subscriber the notice that it is owed, unless it has many yet to read.
    fn notify(&mut self, service: KindId, subscriber: AgentId) {
        if self.unread_notices(service, subscriber) < MOST_NOTICES
            && let Some(notice) = self.directory().notice(service, subscriber)
        {
            self.announce(notice);
        }
    }
}
