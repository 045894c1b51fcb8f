//! What a default does.

use std::sync::Arc;

use defeater_capture::{AgentId, BeliefId, BeliefKind, Conversation, EventKind, KindId, Message, StateId, Type, Value};
use defeater_runtime::{DirectoryRequest, Effect, Launch};
use smallvec::SmallVec;

use super::Step;
use crate::expr::{Collection, Expr, Fault, Operator, Place};
use crate::{Action, Verb};

/// What it takes to undo a change to a belief.
enum Undo {
    Restore(BeliefId, Value),
    RestoreEntry(BeliefId, AgentId, Option<Value>),
}

type Undos = SmallVec<[Undo; 4]>;

impl Step<'_> {
    /// Does all of the actions of a default that leaves `from`, or none of them.
    #[inline]
    pub(super) fn act(&mut self, from: StateId, actions: &[Action]) -> Result<(), Fault> {
        // One action fails before it has changed anything, if it fails at all.
        if let [only] = actions {
            return self.perform(from, only, drop);
        }
        let (marks, mut undos) = (self.marks(), Undos::new());
        let done = actions.iter().try_for_each(|action| self.perform(from, action, |undo| undos.push(undo)));
        if done.is_err() {
            self.undo(undos, marks);
        }
        done
    }

    /// The values that some actions would give these vars, unless they would fail. Nothing is changed.
    pub(super) fn would_give(
        &mut self,
        from: StateId,
        actions: &[Action],
        vars: &[BeliefId],
    ) -> Option<SmallVec<[Value; 4]>> {
        let (marks, changed, mut undos) = (self.marks(), self.changed.len(), Undos::new());
        let done = actions
            .iter()
            .filter(|action| matches!(action.verb, Verb::Assign(_) | Verb::Put(_)))
            .try_for_each(|action| self.perform(from, action, |undo| undos.push(undo)));
        let values = done.ok().map(|()| vars.iter().map(|var| self.state.beliefs[var.index()].clone()).collect());
        self.undo(undos, marks);
        self.changed.truncate(changed);
        values
    }

    /// How many events and effects there are so far.
    #[inline]
    fn marks(&self) -> [usize; 2] {
        [self.output.events.len(), self.output.effects.len()]
    }

    /// After a failure what was logged stays, since it may be what explains it.
    #[cold]
    fn undo(&mut self, undos: Undos, [events, effects]: [usize; 2]) {
        for undo in undos.into_iter().rev() {
            match undo {
                Undo::Restore(belief, old) => *self.state.belief_mut(self.instance, belief) = old,
                Undo::RestoreEntry(map, key, old) => _ = self.replace_entry(map, key, old),
            }
        }
        let undone = self.output.events.split_off(events);
        self.output.events.extend(undone.into_iter().filter(|event| matches!(event, EventKind::Logged(_))));
        self.output.effects.truncate(effects);
    }

    #[inline(always)]
    fn perform(
        &mut self,
        from: StateId,
        Action { verb, operands }: &Action,
        keep: impl FnOnce(Undo),
    ) -> Result<(), Fault> {
        match verb {
            Verb::Assign(var) => {
                let info = &self.machine.outline[*var];
                let value = self.admitted(&operands[0], &info.ty, || info.name.to_string())?;
                match (info.kind, &value) {
                    (BeliefKind::Var, Value::Set(_)) => self.emit_set(*var, &operands[0], &value),
                    (BeliefKind::Var, _) => self.emit(|| EventKind::Set(*var, value.clone())),
                    _ => {}
                }
                keep(self.replace(*var, &value));
            }
            Verb::Reply(kind, within_ns) => {
                let (to, conversation) = self.asker(from);
                let fields = self.fields(*kind, operands)?;
                self.output.effects.push(Effect::Send(Message {
                    kind: *kind,
                    from: self.me,
                    to,
                    conversation,
                    reply_within_ns: *within_ns,
                    fields,
                }));
            }
            Verb::Send(kind, within_ns) => {
                let (receivers, fields) = operands.split_last().expect("a send has a receiver");
                let (fields, conversation) = (self.fields(*kind, fields)?, self.conversation_of(from));
                let message = Message {
                    kind: *kind,
                    from: self.me,
                    to: self.me,
                    conversation,
                    reply_within_ns: *within_ns,
                    fields,
                };
                match self.eval(receivers)? {
                    Value::Agent(to) => self.output.effects.push(Effect::Send(Message { to, ..message })),
                    many => {
                        self.for_each_agent(&many, "send to", |to| Effect::Send(Message { to, ..message.clone() }))?
                    }
                }
            }
            rare => return self.perform_rare(from, rare, operands, keep),
        }
        Ok(())
    }

    fn perform_rare(
        &mut self,
        from: StateId,
        verb: &Verb,
        operands: &[Expr],
        keep: impl FnOnce(Undo),
    ) -> Result<(), Fault> {
        let values = |step: &Self| operands.iter().map(|operand| step.eval(operand)).collect::<Result<Vec<_>, _>>();
        match verb {
            Verb::Put(map) => keep(self.put(*map, verb, operands)?),
            Verb::Forget(fact) => {
                let outline = &self.machine.outline;
                self.state.assumptions.retain(|(default, _)| !outline[*default].assumed_facts.contains(fact));
                self.emit(|| EventKind::Forgot(*fact));
                keep(self.replace(*fact, &Value::Unknown));
            }
            Verb::Forward(kind) => {
                let taken = self.message().cloned().expect("only a transition on a message forwards");
                self.output
                    .effects
                    .push(Effect::Forward(Box::new(Message { fields: self.fields(*kind, operands)?, ..taken })));
            }
            Verb::Raise(kind) => {
                // A reply to it goes to whoever set the cycle off.
                let (from, conversation) =
                    self.message().map_or((self.me, None), |cause| (cause.from, cause.conversation));
                let event =
                    Message { conversation, ..Message::new(*kind, from, self.me, self.fields(*kind, operands)?) };
                self.emit(|| EventKind::Raised(event.clone()));
                self.raised.push(Arc::new(event));
            }
            Verb::Run => _ = values(self)?,
            Verb::Log => values(self).map(|parts| self.emit(|| EventKind::Logged(parts)))?,
            Verb::Fail => {
                return Err(Fault(match self.eval(&operands[0])? {
                    Value::Text(reason) => reason,
                    other => other.to_string().into(),
                }));
            }
            Verb::Start => self.for_each_agent(&self.eval(&operands[0])?, "start", Effect::Start)?,
            Verb::Stop => self.for_each_agent(&self.eval(&operands[0])?, "stop", Effect::Stop)?,
            Verb::Directory(action, service) => {
                let request = DirectoryRequest {
                    action: *action,
                    service: *service,
                    properties: values(self)?,
                    conversation: self.conversation_of(from),
                };
                self.output.effects.push(Effect::Directory(Box::new(request)));
            }
            Verb::Launch(code, [returned, raised]) => {
                let conversation = self.conversation_of(from).expect("a task has a conversation of its own");
                let launch = Launch {
                    task: code.run.clone(),
                    arguments: values(self)?,
                    conversation,
                    returned: *returned,
                    raised: *raised,
                };
                self.output.effects.push(Effect::Launch(Box::new(launch)));
            }
            // Behaviours start and end once the transition is complete.
            Verb::Begin(_) | Verb::Retire(_) => {}
            Verb::Assign(_) | Verb::Reply(..) | Verb::Send(..) => unreachable!("these are done in line"),
        }
        Ok(())
    }

    /// A set that gains or loses one member is not captured whole, or a trace would grow as the square of a family.
    fn emit_set(&mut self, var: BeliefId, formula: &Expr, value: &Value) {
        let change = match formula {
            Expr::Apply(Operator::Collection(how @ (Collection::Join | Collection::Remove)), parts)
                if parts[0] == Expr::Read(Place::Belief(var)) =>
            {
                self.eval(&parts[1]).ok().map(|member| (member, *how == Collection::Join))
            }
            _ => None,
        };
        self.emit(|| match change {
            Some((Value::Agent(member), joins)) => EventKind::Put(var, member, joins.into()),
            _ => EventKind::Set(var, value.clone()),
        });
    }

    #[inline(always)]
    fn replace(&mut self, belief: BeliefId, value: &Value) -> Undo {
        let slot = self.state.belief_mut(self.instance, belief);
        if self.machine.watches && slot != value {
            self.changed.push(belief);
        }
        Undo::Restore(belief, std::mem::replace(slot, value.clone()))
    }

    fn put(&mut self, map: BeliefId, verb: &Verb, operands: &[Expr]) -> Result<Undo, Fault> {
        let (info, ty) = (&self.machine.outline[map], self.machine.entry_type(verb).expect("only a map has entries"));
        let key = match (self.eval(&operands[0])?, &info.ty) {
            (Value::Agent(key), Type::Map(members, _)) if members.position(key).is_some() => key,
            _ => {
                return Err(Fault(
                    format!("{} has no entry for that agent, which is unknown or not in its family", info.name).into(),
                ));
            }
        };
        let value = self.admitted(&operands[1], ty, || format!("an entry of {}", info.name))?;
        self.emit(|| EventKind::Put(map, key, value.clone()));
        let old = self.replace_entry(map, key, Some(value.clone()));
        self.changed.extend((self.machine.watches && old != Some(value)).then_some(map));
        Ok(Undo::RestoreEntry(map, key, old))
    }

    /// Changes a map in place, so that a large one is not copied for each entry.
    fn replace_entry(&mut self, map: BeliefId, key: AgentId, value: Option<Value>) -> Option<Value> {
        let Value::Map(entries) = self.state.belief_mut(self.instance, map) else { return None };
        match value {
            Some(value) => Arc::make_mut(entries).insert(key, value),
            None => Arc::make_mut(entries).remove(&key),
        }
    }

    #[inline(always)]
    fn fields(&self, kind: KindId, exprs: &[Expr]) -> Result<SmallVec<[Value; 2]>, Fault> {
        let (kind, mut fields) = (&self.machine.kinds[kind.index()], SmallVec::new());
        for (expr, field) in exprs.iter().zip(&kind.fields) {
            fields.push(self.admitted(expr, &field.ty, || format!("{}.{}", kind.name, field.name))?);
        }
        Ok(fields)
    }

    /// The value of `expr`, if it is one of type `ty`.
    #[inline(always)]
    fn admitted(&self, expr: &Expr, ty: &Type, name: impl FnOnce() -> String) -> Result<Value, Fault> {
        ty.admit(self.eval(expr)?)
            .map_err(|value| Fault(format!("{} would be {value}, which is not {ty}", name()).into()))
    }

    fn for_each_agent(&mut self, agents: &Value, verb: &str, effect: impl Fn(AgentId) -> Effect) -> Result<(), Fault> {
        match agents {
            Value::Agent(agent) => self.output.effects.push(effect(*agent)),
            Value::Set(agents) => self.output.effects.extend(agents.iter().map(effect)),
            _ => return Err(Fault(format!("it cannot {verb} an agent that is unknown").into())),
        }
        Ok(())
    }

    #[inline]
    fn conversation_of(&self, state: StateId) -> Option<Conversation> {
        self.state.conversation(self.instance, self.machine.nodes[state.index()].conversation?)
    }

    /// Whom a reply goes to, and in which conversation.
    #[inline]
    fn asker(&self, from: StateId) -> (AgentId, Option<Conversation>) {
        if let Some(message) = self.message() {
            return (message.from, message.conversation);
        }
        let serving = self.machine.regions[self.machine.nodes[from.index()].region]
            .serving
            .expect("a reply has a message or a conversation");
        let peer = if let Value::Agent(peer) = self.state.belief(self.instance, serving.peer) {
            *peer
        } else {
            AgentId::OUTSIDE
        };
        (peer, self.state.conversation(self.instance, serving.conversation))
    }
}
