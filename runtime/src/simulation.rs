//! The simulation: one container, a seed, and time that advances only when nothing else can happen.

use std::sync::Arc;

use defeater_capture::{Capture, Ending, Recorder};

use crate::choices::Choices;
use crate::container::{Container, Progress, Setting};
use crate::placement::Placement;
use crate::timers::nanoseconds;
use crate::{Behaviour, Harness, Outcome, RunOptions, System};

/// Runs a system in virtual time. The same seed gives the same events.
///
/// `interrupted` is asked every few thousand steps whether the run should stop.
pub fn simulate<B: Behaviour>(
    system: &Arc<System<B>>,
    options: RunOptions,
    harness: Harness<B>,
    capture: &Capture,
    interrupted: impl Fn() -> bool,
) -> Outcome {
    let (choices, recorder) = (Choices::shuffled(options.seed), Recorder::new(capture.clone(), 0));
    let horizon = harness.plot.horizon.unwrap_or(u64::MAX);
    let setting = Setting {
        seed: options.seed,
        harness,
        choices,
        recorder,
        step_limit: options.steps,
        hosted: false,
        runs_tasks: false,
        border: None,
    };
    let mut container = Container::new(system.clone(), Arc::new(Placement::new(system, 1)), 0, setting);
    let until_ns = options.until.map_or(u64::MAX - 1, nanoseconds);
    let mut watch = LivelockWatch::from_step(0);

    let ending = capture.listen(|| {
        let mut turns = 0;
        loop {
            turns += 1;
            match (container.step(), container.next_deadline_ns()) {
                (Progress::Ended(ending), _) => break ending,
                _ if turns % SAMPLE_STEPS == 0 && interrupted() => {
                    break Ending::Interrupted;
                }
                (Progress::Stepped, _) if watch.sees_livelock(&container) && !container.is_gated() => {
                    break Ending::Livelock;
                }
                (Progress::Stepped, _) => {}
                (Progress::Idle, None) => break Ending::Quiet,
                (Progress::Idle, Some(deadline_ns)) if deadline_ns > until_ns && !container.is_gated() => {
                    container.advance(until_ns);
                    break Ending::TimeLimit;
                }
                (Progress::Idle, Some(_)) if container.tally.steps >= horizon => break Ending::TimeLimit,
                (Progress::Idle, Some(_)) => {
                    container.reach_next_deadline();
                    watch = LivelockWatch::from_step(container.tally.steps);
                }
            }
        }
    });
    let time_ns = container.recorder.time_ns();
    Container::conclude(&mut [&mut container], ending, time_ns)
}

const SAMPLE_STEPS: u64 = 4096;
/// A loop that some order of events might leave is given this many steps to do so.
const STEPS_TO_ESCAPE_BY_ORDER: u64 = 1 << 17;
/// A loop that some input might end is given this many.
const STEPS_TO_ESCAPE_BY_INPUT: u64 = 1 << 24;

/// Looks for a state that comes round again within one instant, by Brent's method on samples.
/// Counting steps would not do: a billion rounds of ping-pong take no time either, and do end.
struct LivelockWatch {
    first_step: u64,
    next_sample: u64,
    samples: u64,
    /// A fingerprint, and the choices that had been drawn when it was taken.
    saved: Option<(u64, (u64, u64))>,
}

impl LivelockWatch {
    fn from_step(step: u64) -> Self {
        Self { first_step: step, next_sample: step + SAMPLE_STEPS, samples: 0, saved: None }
    }

    #[inline]
    fn sees_livelock<B: Behaviour>(&mut self, container: &Container<B>) -> bool {
        let step = container.tally.steps;
        if step < self.next_sample {
            return false;
        }
        let ((fingerprint, work), drawn) = (container.fingerprint(), container.choices.drawn());
        if let Some((saved, (orders, readings))) = self.saved
            && saved == fingerprint
        {
            let allowed = match drawn {
                (_, now) if now != readings => STEPS_TO_ESCAPE_BY_INPUT,
                (now, _) if now != orders => STEPS_TO_ESCAPE_BY_ORDER,
                _ => 0,
            };
            if step - self.first_step >= allowed {
                return true;
            }
        }
        self.samples += 1;
        if self.samples.is_power_of_two() {
            self.saved = Some((fingerprint, drawn));
        }
        self.next_sample = step + SAMPLE_STEPS.max(16 * work as u64);
        false
    }
}
