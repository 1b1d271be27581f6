//! Says on stderr how far a long run has come. A short one says nothing.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::audit::{Progress, Watch};

const WIPE: &str = "\r\x1b[K";

/// Nothing is left of it on a terminal once this returns.
pub fn watched<T>(work: impl FnOnce(Watch) -> T) -> T {
    let (sender, updates) = mpsc::channel();
    std::thread::scope(move |scope| {
        scope.spawn(move || tell(&updates));
        work(Watch {
            progress: &move |progress| _ = sender.send(progress),
            preview: None,
        })
    })
}

pub fn can_redraw(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn activity(progress: Progress) -> String {
    match progress {
        Progress::Loading => "loading".into(),
        Progress::Fetching {
            done,
            failed,
            total,
        } => format!("read {done} of {total}, {failed} failed"),
        Progress::Diagnosing => "comparing".into(),
    }
}

fn tell(updates: &Receiver<Progress>) {
    let rewrites = can_redraw(&io::stderr());
    let silence = Duration::from_secs(if rewrites { 1 } else { 5 });
    let pause = Duration::from_millis(if rewrites { 200 } else { 10_000 });

    let start = Instant::now();
    let mut progress = Progress::Loading;
    let mut is_shown = false;
    let mut due = start + silence;
    loop {
        match updates.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(latest) => progress = latest,
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                let seconds = start.elapsed().as_secs();
                let text = format!("tfsettle: {} ({seconds} s)", activity(progress));
                let _ = if rewrites {
                    write!(io::stderr(), "{WIPE}{text}")
                } else {
                    writeln!(io::stderr(), "{text}")
                };

                due = Instant::now() + pause;
                is_shown = rewrites;
            }
        }
    }

    if is_shown {
        let _ = write!(io::stderr(), "{WIPE}");
    }
}
