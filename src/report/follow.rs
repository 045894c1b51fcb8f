//! What `run` prints while the agents run: their logs or, with `--follow`, every step.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use defeater_behaviours::Machine;
use defeater_capture::{Event, EventKind, Sink};
use defeater_runtime::System;

use super::page::{FAINT, Page};
use super::{steps, words};

pub struct Follower {
    system: Arc<System<Machine>>,
    every_step: bool,
    colour: bool,
    /// Where it prints, and how many steps it has.
    out: Mutex<(Box<dyn Write + Send>, usize)>,
}

impl Follower {
    pub fn new(system: Arc<System<Machine>>, every_step: bool, colour: bool, out: Box<dyn Write + Send>) -> Self {
        Self { system, every_step, colour, out: Mutex::new((Box::new(io::BufWriter::new(out)), 0)) }
    }

    fn print(&self, events: &[Event]) -> io::Result<()> {
        let (schema, (out, number)) = (&self.system.schema, &mut *self.out.lock().expect("no writer panics"));
        let mut page = Page::new(out, self.colour);
        if self.every_step {
            for step in steps::gather(events.iter().cloned()) {
                *number += usize::from(step.decision.is_some());
                step.print(&mut page, schema, *number, None, None)?;
            }
        }
        for event in events.iter().filter(|_| !self.every_step) {
            if let EventKind::Logged(parts) = &event.kind {
                page.styled(
                    FAINT,
                    format_args!("{:>9} {}: ", words::time(event.time()), schema.agent_name(event.agent)),
                )?
                .line(schema.log_line(parts))?;
            }
        }
        out.flush()
    }
}

/// A reader that has gone, as `head` does, ends the run.
impl Sink for Follower {
    fn write(&self, events: &[Event]) -> bool {
        self.print(events).is_ok()
    }
}
