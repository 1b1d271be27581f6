//! The log that `TFSETTLE_LOG` asks for. It has stages, calls, counts and times, and never a value or an address.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use tracing::Level;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;

use crate::model::Diagnostic;

pub fn start() -> Result<(), Diagnostic> {
    let Some(path) = std::env::var_os("TFSETTLE_LOG").filter(|path| !path.is_empty()) else {
        return Ok(());
    };

    let path = PathBuf::from(path);
    let opened = OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(&path);

    let file = opened.map_err(|error| {
        Diagnostic::error(format!("cannot open the log {}: {error}", path.display()))
            .help("TFSETTLE_LOG names a file to add to")
    })?;

    // The cloud SDKs and the HTTP crates log requests and credentials, so nothing of theirs gets in.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(Arc::new(file))
        .with_target(false)
        .with_span_events(FmtSpan::CLOSE)
        .with_filter(only_ours);

    // A program that calls `run` may have a log of its own, which then stays.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines));
    Ok(())
}
