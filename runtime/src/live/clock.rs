//! The wall clock, and a container's work by it.

use std::time::{Duration, Instant};

use defeater_capture::Ending;

use crate::Behaviour;
use crate::container::{Container, Progress};
use crate::timers::nanoseconds;

/// How long a busy container works before it looks at its timers and lets other tasks run.
const SLICE_NS: u64 = 500_000;
/// How long after the last instant agents may go on with what that instant set off.
const GRACE_NS: u64 = 20_000_000;
/// While steps are this quick, several share one look at the clock.
const QUICK_STEP_NS: u64 = 2_000;
const STEPS_PER_LOOK: u64 = 32;

#[derive(Clone, Copy)]
pub struct Clock {
    began: Instant,
    until_ns: Option<u64>,
}

impl Clock {
    #[expect(clippy::disallowed_methods, reason = "this is the one driver that reads the wall clock")]
    pub fn start(until: Option<Duration>) -> Self {
        Self { began: Instant::now(), until_ns: until.map(nanoseconds) }
    }

    #[inline]
    pub fn now_ns(self) -> u64 {
        nanoseconds(self.began.elapsed())
    }

    pub fn work_for_a_slice<B: Behaviour>(self, container: &mut Container<B>, is_open: bool) -> Next {
        let (until_ns, began_ns) = (self.until_ns.unwrap_or(u64::MAX), self.now_ns());
        let is_due = |deadline_ns: u64, now_ns: u64| deadline_ns <= now_ns.min(until_ns);
        let (mut now_ns, mut stride) = (began_ns, 1);
        loop {
            container.advance(now_ns);
            let progress = (0..stride).map(|_| container.step()).find(|progress| *progress != Progress::Stepped);
            let before_ns = std::mem::replace(&mut now_ns, self.now_ns());
            stride = if now_ns - before_ns < stride * QUICK_STEP_NS && container.has_quick_steps() {
                STEPS_PER_LOOK
            } else {
                1
            };
            let is_slice_over = now_ns - began_ns > SLICE_NS;
            match (progress, container.next_deadline_ns()) {
                (Some(Progress::Ended(ending)), _) => return Next::End(ending),
                (None, _) if !is_slice_over => {}
                (None, _) if now_ns > until_ns.saturating_add(GRACE_NS) => return Next::End(Ending::TimeLimit),
                (None, _) => {
                    // Agents that never pause must not hold back anyone's timers.
                    while !container.is_gated()
                        && container.next_deadline_ns().is_some_and(|deadline_ns| is_due(deadline_ns, began_ns))
                    {
                        container.reach_next_deadline();
                    }
                    return Next::Continue;
                }
                (_, Some(deadline_ns)) if is_due(deadline_ns, now_ns) => {
                    container.advance(now_ns);
                    container.reach_next_deadline();
                    if is_slice_over {
                        return Next::Continue;
                    }
                }
                (_, None) if !is_open => return Next::End(Ending::Quiet),
                _ if now_ns >= until_ns => return Next::End(Ending::TimeLimit),
                (_, deadline_ns) => return Next::Sleep(deadline_ns.into_iter().chain(self.until_ns).min()),
            }
        }
    }
}

/// What a container needs after a slice of work.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    Continue,
    Sleep(Option<u64>),
    End(Ending),
}
