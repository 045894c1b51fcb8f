//! What Defeater records about a run, and the verdict that follows from the record.
//!
//! A [`Schema`] names the parts of a system. Drivers stamp [`Event`]s with a [`Recorder`], which
//! publishes them to the [`CaptureLayer`]; the layer feeds a [`Sink`] such as a trace file. The
//! verdict is a fold over the same events, taken before any subscriber sees them.
//!
//! ```
//! use defeater_capture::{Type, Value};
//!
//! let temperature = Type::whole(20, 150).step(10);
//! assert!(temperature.admit(Value::Whole(60)).is_ok());
//! assert!(temperature.admit(Value::Whole(65)).is_err());
//! ```

mod agents;
pub mod asp;
pub mod codec;
mod decimal;
mod event;
mod facts;
mod id;
mod layer;
mod meddling;
mod message;
mod recorder;
mod schema;
mod trace;
mod types;
mod value;
mod verdict;

pub use agents::{AgentSet, Members};
pub use decimal::Decimal;
pub use event::{Activation, Ending, Event, EventKind, Offer};
pub use facts::{FactWriter, VERDICT_RULES};
pub use id::{AgentId, BeliefId, DecisionId, DefaultId, KindId, StateId};
pub use layer::{Capture, CaptureLayer, MemorySink, Sink};
pub use meddling::{Meddler, Meddling, Observation, Operation, Target};
pub use message::{Conversation, Message, MessageId, Undelivered};
pub use recorder::{Recorder, push_in_place};
pub use schema::{
    BeliefInfo, BeliefKind, DecisionInfo, DefaultInfo, Field, KindInfo, Outline, Role, Schema, StateInfo, Trigger,
};
pub use trace::{Header, Origin, TRACE_VERSION, TraceError, TraceReader, TraceWriter, is_trace};
pub use types::{Range, Type};
pub use value::{Row, Text, Value};
pub use verdict::{Cause, Judge, Label, Standing, Verdict};
