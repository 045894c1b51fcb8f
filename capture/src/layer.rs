//! The capture: a `tracing` layer that feeds each run's events to that run's sink.

use std::cell::RefCell;
use std::error::Error;
use std::fmt::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Subscriber, dispatcher, field, span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::recorder::Batch;
use crate::{Event, EventKind, Text};

const TARGET: &str = "defeater::capture";

/// Where a run's events end up. Containers call it from several threads.
pub trait Sink: Send + Sync {
    /// Takes the next events of one container. Gives `false` to stop the run, as when a disk is full.
    fn write(&self, events: &[Event]) -> bool;
}

/// A sink that keeps every event.
#[derive(Debug, Default)]
pub struct MemorySink(Mutex<Vec<Event>>);

impl MemorySink {
    /// Removes the events written so far.
    pub fn take(&self) -> Vec<Event> {
        std::mem::take(&mut self.0.lock().expect("no writer panics"))
    }
}

impl Sink for MemorySink {
    fn write(&self, events: &[Event]) -> bool {
        self.0.lock().expect("no writer panics").extend_from_slice(events);
        true
    }
}

/// The layer that captures runs.
///
/// A program with no subscriber needs nothing. One with its own subscriber still gets whole traces;
/// stacking this layer on it also puts the spans and events of its agents' closures in them.
#[derive(Clone, Copy, Debug, Default)]
pub struct CaptureLayer;

impl<S: Subscriber> Layer<S> for CaptureLayer {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        if event.metadata().target() == TARGET {
            event.record(&mut Unpack);
        } else {
            note(event.metadata().level(), |fields| event.record(fields));
        }
    }

    fn on_new_span(&self, span: &span::Attributes<'_>, _: &span::Id, _: Context<'_, S>) {
        note(&format_args!("span {}", span.metadata().name()), |fields| span.record(fields));
    }
}

/// While only one subscriber exists, `tracing` switches off for good any call site that is first
/// reached on a thread without it. The idle second one prevents that.
static BUILT_IN: LazyLock<[Dispatch; 2]> = LazyLock::new(|| {
    [Dispatch::new(tracing_subscriber::registry().with(CaptureLayer)), Dispatch::new(NoSubscriber::new())]
});

thread_local! {
    /// What agents' own code has said since the last step; `None` while nobody listens.
    static NOTES: RefCell<Option<Vec<Text>>> = const { RefCell::new(None) };
}

/// The way from a run's drivers, on any thread, to its sink.
#[derive(Clone)]
pub struct Capture {
    subscriber: Dispatch,
    sink: Option<Arc<dyn Sink>>,
}

impl Capture {
    /// Publishes to the calling thread's subscriber, or to Defeater's own if it has none.
    pub fn new(sink: Option<Arc<dyn Sink>>) -> Self {
        let ambient = dispatcher::get_default(Dispatch::clone);
        Self { subscriber: if ambient.is::<NoSubscriber>() { BUILT_IN[0].clone() } else { ambient }, sink }
    }

    /// Runs agents' steps under this capture's subscriber, listening to what their own code says.
    pub fn listen<T>(&self, steps: impl FnOnce() -> T) -> T {
        let outer = NOTES.replace(self.sink.is_some().then(Vec::new));
        let result = dispatcher::with_default(&self.subscriber, steps);
        NOTES.set(outer);
        result
    }

    #[inline]
    pub(crate) fn take_notes(&self, events: &mut Vec<EventKind>) {
        if self.sink.is_some() {
            NOTES.with_borrow_mut(|notes| {
                events.extend(notes.iter_mut().flat_map(|notes| notes.drain(..)).map(EventKind::Noted))
            });
        }
    }

    /// Gives `false` if the sink wants no more.
    pub(crate) fn publish(&self, batch: &mut Batch) -> bool {
        // What goes through `tracing` must own its contents.
        let parcel =
            Parcel { batch: batch.take(), sink: self.sink.clone(), captured: false.into(), refused: false.into() };
        dispatcher::with_default(&self.subscriber, || tracing::trace!(target: TARGET, batch = &parcel as &dyn Error));
        // A subscriber that lacks the layer, or filters the event out, must not cost the user a trace.
        parcel.capture();
        *batch = parcel.batch;
        !parcel.refused.into_inner()
    }
}

/// A batch on its way through `tracing`, whose only field type that can be downcast is an error.
struct Parcel {
    batch: Batch,
    sink: Option<Arc<dyn Sink>>,
    captured: AtomicBool,
    refused: AtomicBool,
}

impl Parcel {
    fn capture(&self) {
        if let Some(sink) = self.sink.as_ref().filter(|_| !self.captured.swap(true, Relaxed)) {
            self.refused.store(!sink.write(&self.batch.events()), Relaxed);
        }
    }
}

impl Error for Parcel {}

impl fmt::Debug for Parcel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.batch.events().fmt(out)
    }
}

impl fmt::Display for Parcel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} events", self.batch.len())
    }
}

struct Unpack;

impl field::Visit for Unpack {
    fn record_error(&mut self, _: &field::Field, value: &(dyn Error + 'static)) {
        if let Some(parcel) = value.downcast_ref::<Parcel>() {
            parcel.capture();
        }
    }

    fn record_debug(&mut self, _: &field::Field, _: &dyn fmt::Debug) {}
}

fn note(heading: &dyn fmt::Display, record: impl FnOnce(&mut dyn field::Visit)) {
    if NOTES.with_borrow(Option::is_none) {
        return;
    }
    let mut text = heading.to_string();
    record(&mut |field: &field::Field, value: &dyn fmt::Debug| {
        // Writing to a string fails only if the user's own `Debug` does, and then the note is shorter.
        let _ = match field.name() {
            "message" => write!(text, " {value:?}"),
            name => write!(text, " {name}={value:?}"),
        };
    });
    NOTES.with_borrow_mut(|notes| notes.iter_mut().for_each(|notes| notes.push(text.as_str().into())));
}
