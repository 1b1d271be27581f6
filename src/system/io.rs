//! The runtime and the HTTP limits that every audit of one run shares.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::runtime::{Builder, Runtime};

use super::Network;
use crate::config::Environment;
use crate::model::Diagnostic;

pub struct Io {
    pub network: Arc<Network>,
    runtime: Runtime,
}

impl Io {
    pub fn new(env: &Environment) -> Result<Self, Diagnostic> {
        // The callers' threads drive their own calls. The worker only keeps connections going.
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build();

        let runtime = runtime
            .map_err(|error| Diagnostic::error(format!("cannot start the fetchers: {error}")))?;

        Ok(Self {
            network: Network::new(env),
            runtime,
        })
    }

    /// Several threads may wait at once.
    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// The same for a caller that is itself being waited for. All else on its thread stands still meanwhile.
    pub fn wait_within<T: Send>(&self, work: impl Future<Output = T> + Send) -> T {
        let outcome = std::thread::scope(|scope| scope.spawn(|| self.wait_for(work)).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
