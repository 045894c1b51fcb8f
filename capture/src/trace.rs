//! Trace files: a signature, a version, a header frame, then one frame per event.

use std::io::{self, Read, Write};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::codec::{self, Frame};
use crate::{Event, Schema, Sink};

const SIGNATURE: &[u8; 8] = b"DEFEATER";

/// The version of the trace format that this release writes.
pub const TRACE_VERSION: u32 = 1;

/// What a trace says about its run before the first event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The names behind the ids in its events.
    pub schema: Schema,
    /// The scenario file that was run, unless the system was built in Rust.
    pub origin: Option<Origin>,
    /// The seed of the run's choices.
    pub seed: u64,
    /// Whether its time was virtual.
    pub simulated: bool,
}

/// All that it takes to load a scenario again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The file's text.
    pub text: String,
    /// The params that were overridden, and their new values.
    pub settings: Vec<(String, String)>,
}

/// Why a trace cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    /// The bytes could not be had.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is something else.
    #[error("this is not a trace; record one with `run --trace FILE`")]
    NotATrace,
    /// The file is from a later release.
    #[error("this trace has format version {0}, and this release reads version {TRACE_VERSION}; upgrade Defeater")]
    Version(u32),
    /// The header is incomplete or damaged.
    #[error("this trace stops or is damaged before its first event; record it again")]
    Header,
    /// The bytes after that many events have changed since they were written.
    #[error("this trace is damaged after event {0}; restore the file or record it again")]
    Damaged(u64),
}

/// A sink that streams events to a trace file.
pub struct TraceWriter<W>(Mutex<Writing<W>>);

struct Writing<W> {
    file: W,
    bytes: Vec<u8>,
    outcome: io::Result<()>,
}

impl<W: Write> TraceWriter<W> {
    /// Writes the start of a trace. Each batch is one write, so `file` needs no buffer.
    pub fn new(mut file: W, header: &Header) -> io::Result<Self> {
        let mut bytes = [SIGNATURE.as_slice(), &TRACE_VERSION.to_le_bytes()].concat();
        codec::write(header, &mut bytes)?;
        file.write_all(&bytes)?;
        Ok(Self(Mutex::new(Writing { file, bytes, outcome: Ok(()) })))
    }

    /// Gives the error that stopped the writing, if one did.
    pub fn finish(&self) -> io::Result<()> {
        let mut writing = self.0.lock().expect("no writer panics");
        std::mem::replace(&mut writing.outcome, Ok(()))?;
        writing.file.flush()
    }
}

impl<W: Write + Send> Sink for TraceWriter<W> {
    fn write(&self, events: &[Event]) -> bool {
        let Writing { file, bytes, outcome } = &mut *self.0.lock().expect("no writer panics");
        if outcome.is_ok() {
            bytes.clear();
            *outcome =
                events.iter().try_for_each(|event| codec::write(event, bytes)).and_then(|()| file.write_all(bytes));
        }
        outcome.is_ok()
    }
}

/// Streams the events of a trace. One that was cut off yields every whole event, then stops.
pub struct TraceReader<R> {
    source: R,
    header: Header,
    scratch: Vec<u8>,
    events: u64,
}

/// Whether `source` begins as a trace does.
pub fn is_trace(mut source: impl Read) -> bool {
    let mut start = [0; SIGNATURE.len()];
    source.read_exact(&mut start).is_ok() && start == *SIGNATURE
}

impl<R: Read> TraceReader<R> {
    /// Reads the header. `source` should be buffered.
    pub fn new(mut source: R) -> Result<Self, TraceError> {
        let mut scratch = Vec::new();
        source.by_ref().take(12).read_to_end(&mut scratch)?;
        let version = scratch.strip_prefix(SIGNATURE).ok_or(TraceError::NotATrace)?;
        let version = u32::from_le_bytes(version.try_into().map_err(|_| TraceError::Header)?);
        if version != TRACE_VERSION {
            return Err(TraceError::Version(version));
        }
        match codec::read::<Header>(&mut source, &mut scratch)? {
            Frame::Whole(header) if header.schema.is_sound() => Ok(Self { source, header, scratch, events: 0 }),
            _ => Err(TraceError::Header),
        }
    }

    /// What the trace says about its run.
    pub fn header(&self) -> &Header {
        &self.header
    }
}

impl<R: Read> Iterator for TraceReader<R> {
    type Item = Result<Event, TraceError>;

    fn next(&mut self) -> Option<Self::Item> {
        match codec::read::<Event>(&mut self.source, &mut self.scratch) {
            Ok(Frame::Whole(event)) if event.fits(&self.header.schema) => {
                self.events += 1;
                Some(Ok(event))
            }
            Ok(Frame::End) => None,
            Ok(_) => Some(Err(TraceError::Damaged(self.events))),
            Err(error) => Some(Err(error.into())),
        }
    }
}
