//! What the command does while long work goes on: it shows progress, and listens for Ctrl-C.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;
use defeater_search::{Bounds, Effort};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use tokio::runtime::Runtime;

use crate::Stopper;

/// Shown only on a terminal, and only once the work has proved to be long. It clears when dropped.
pub fn spinner(doing: &'static str) -> ProgressBar {
    const PATIENCE: Duration = Duration::from_millis(300);
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}").expect("the template is valid");
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden())
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
        .with_message(doing);
    let watched = bar.downgrade();
    std::thread::spawn(move || {
        std::thread::sleep(PATIENCE);
        if let Some(bar) = watched.upgrade() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(Duration::from_millis(100));
        }
    });
    bar
}

/// A runtime on which the first Ctrl-C asks `stopper` to stop. A second ends the process, in case a closure hangs.
pub fn heeding_ctrl_c(stopper: Stopper) -> io::Result<Runtime> {
    let runtime = Runtime::new()?;
    let mut interrupts = Box::pin(async move {
        tokio::signal::ctrl_c().await?;
        stopper.stop();
        tokio::signal::ctrl_c().await.map(|()| -> () { std::process::exit(130) })
    });
    // Its first poll installs the handler, which must come before there is any work to cut short.
    if runtime.block_on(poll_fn(|context| Poll::Ready(interrupts.as_mut().poll(context)))).is_pending() {
        runtime.spawn(interrupts);
    }
    Ok(runtime)
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct SearchLimits {
    /// Stop a search when it holds this much, such as 500MB
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Bounds::default().bytes))]
    max_memory: ByteSize,
    /// Stop a search when it has found this many states
    #[arg(long, value_name = "N")]
    max_states: Option<u64>,
}

impl SearchLimits {
    /// Does some searching within these limits, with a spinner, until Ctrl-C.
    pub fn search<T>(&self, work: impl FnOnce(&Bounds) -> T) -> io::Result<T> {
        let (bar, stopper) = (spinner("searching"), Stopper::default());
        let _runtime = heeding_ctrl_c(stopper.clone())?;
        let progress = Arc::new(move |Effort { states, bytes, moves, .. }| {
            bar.set_message(format!("searching: {states} states, {moves} moves deep, {}", ByteSize(bytes)));
            !stopper.is_stopped()
        });
        Ok(work(&Bounds { bytes: self.max_memory.0, states: self.max_states.unwrap_or(u64::MAX), progress }))
    }
}
