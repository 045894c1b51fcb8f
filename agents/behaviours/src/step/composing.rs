//! Complex events. An occurrence completes one with the oldest others that fit, and those are then spent for it.

use std::sync::Arc;

use defeater_capture::{EventKind, Message, Offer, Value};
use defeater_runtime::Effect;

use super::Step;
use crate::Composition;
use crate::expr::{Fault, Place};
use crate::machine::{Agenda, Composite, Remembered, RuleBase};

/// What stands for one part: nothing so far, the new occurrence, or the one remembered at a position.
#[derive(Clone, Copy, PartialEq)]
enum Pick {
    Open,
    New,
    Old(usize),
}

/// A search for the occurrences that make up one complex event.
struct Match<'a> {
    composite: &'a Composite,
    event: &'a Message,
    remembered: &'a [Remembered],
    picks: Vec<Pick>,
}

impl Step<'_> {
    /// Shows an occurrence to the complex event at this position, which it completes or is remembered by.
    pub(super) fn compose(
        &mut self,
        base: &RuleBase,
        agenda: &mut Agenda,
        position: usize,
        event: &Arc<Message>,
    ) -> Result<(), Fault> {
        let (composite, mut remembered) =
            (&base.composites[position], agenda.history.remove(&position).unwrap_or_default());
        let (parts, is_sequence) = (&composite.parts, composite.composition == Composition::Sequence);
        let mut found = Ok(None);
        for part in (0..parts.len())
            .rev()
            .filter(|&part| parts[part] == event.kind && (!is_sequence || part + 1 == parts.len()))
        {
            let mut search = Match { composite, event, remembered: &remembered, picks: vec![Pick::Open; parts.len()] };
            search.picks[part] = Pick::New;
            found = self.complete(&mut search).map(|whole| whole.map(|whole| (whole, search.picks)));
            if !matches!(found, Ok(None)) {
                break;
            }
        }
        let is_wanted_later = composite.composition != Composition::Any
            && (!is_sequence || parts[..parts.len() - 1].contains(&event.kind));
        match &found {
            Ok(Some((whole, picks))) => {
                self.forget_where(composite, &mut remembered, |at, _| picks.contains(&Pick::Old(at)));
                self.emit(|| EventKind::Raised(whole.clone()));
                agenda.queue.push_back(Arc::new(whole.clone()));
            }
            Ok(None) if is_wanted_later => self.remember(composite, &mut remembered, event),
            _ => {}
        }
        self.output.was_heard |= is_wanted_later;
        agenda.history.extend((!remembered.is_empty()).then_some((position, remembered)));
        found.map(drop)
    }

    /// Picks the oldest occurrences that fit the parts which are still open, and gives the event that they make.
    fn complete(&self, search: &mut Match) -> Result<Option<Message>, Fault> {
        let Match { composite, event, remembered, .. } = *search;
        let fields = composite.parts.iter().zip(&search.picks).flat_map(|(&part, pick)| {
            let source = match *pick {
                Pick::Open => None,
                Pick::New => Some(event),
                Pick::Old(at) => Some(&*remembered[at].0),
            };
            (0..self.machine.kinds[part.index()].fields.len())
                .map(move |field| source.map(|source| source.fields[field].clone()).unwrap_or_default())
        });
        let whole = Message { kind: composite.kind, fields: fields.collect(), ..event.clone() };
        let read = |place| {
            if let Place::Belief(_) = place {
                self.read(place)
            } else {
                super::read_message(place, self.me, Some(&whole))
            }
        };
        let fits = composite.when.as_ref().map_or(Ok(Value::Bool(true)), |when| when.eval(&read))?;
        let Some(open) = search
            .picks
            .iter()
            .position(|pick| *pick == Pick::Open)
            .filter(|_| composite.composition != Composition::Any)
        else {
            return Ok((fits == Value::Bool(true)).then_some(whole));
        };
        let is_there =
            |(&part, pick): (_, &Pick)| *pick != Pick::Open || remembered.iter().any(|(old, _)| old.kind == part);
        if fits == Value::Bool(false) || !composite.parts.iter().zip(&search.picks).all(is_there) {
            return Ok(None);
        }
        let earliest = match (composite.composition, open.checked_sub(1).map(|before| search.picks[before])) {
            (Composition::Sequence, Some(Pick::Old(at))) => at + 1,
            _ => 0,
        };
        for at in (earliest..remembered.len()).filter(|&at| remembered[at].0.kind == composite.parts[open]) {
            if !search.picks.contains(&Pick::Old(at)) {
                search.picks[open] = Pick::Old(at);
                // With no condition, a later occurrence can fit no better than this one.
                match self.complete(search)? {
                    None if composite.when.is_some() => search.picks[open..]
                        .iter_mut()
                        .filter(|pick| **pick != Pick::New)
                        .for_each(|pick| *pick = Pick::Open),
                    whole => return Ok(whole),
                }
            }
        }
        Ok(None)
    }

    fn remember(&mut self, composite: &Composite, remembered: &mut Vec<Remembered>, event: &Arc<Message>) {
        let alike = || (0..remembered.len()).filter(|&at| remembered[at].0.kind == event.kind);
        let oldest = alike().next().filter(|_| alike().count() >= composite.keep);
        self.forget_where(composite, remembered, |at, _| Some(at) == oldest);
        let is_free = |instance: &u32| remembered.iter().all(|(_, taken)| taken != instance);
        let timer = composite.expiry.zip(composite.within).map(|(decision, within)| {
            (Offer { instance: (1..).find(is_free).expect("few are taken"), decision }, within)
        });
        self.output.effects.extend(timer.map(|(offer, within)| Effect::StartTimer(offer, within)));
        remembered.push((event.clone(), timer.map_or(0, |(offer, _)| offer.instance)));
    }

    fn forget_where(
        &mut self,
        composite: &Composite,
        remembered: &mut Vec<Remembered>,
        is_spent: impl Fn(usize, u32) -> bool,
    ) {
        let mut at = 0;
        remembered.retain(|&(_, instance)| {
            let is_spent = is_spent(at, instance);
            self.output.effects.extend(
                composite.expiry.filter(|_| is_spent).map(|decision| Effect::StopTimer(Offer { instance, decision })),
            );
            at += 1;
            !is_spent
        });
    }

    /// Forgets the occurrence whose window has passed.
    pub(super) fn expire(&mut self, base: &RuleBase, agenda: &mut Agenda) {
        let Offer { instance, decision } = self.stimulus.offer;
        agenda.history.retain(|&position, remembered| {
            remembered.retain(|&(_, timer)| (base.composites[position].expiry, timer) != (Some(decision), instance));
            !remembered.is_empty()
        });
    }
}
