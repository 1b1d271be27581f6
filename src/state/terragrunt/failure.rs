//! Why a unit was not rendered.

use std::io;
use std::time::Duration;

use crate::config::Environment;
use crate::model::{Diagnostic, Str, Value};

/// None of these holds anything that Terragrunt printed, since that can quote a secret.
pub enum Failure {
    NotInstalled,
    CannotRun(io::Error),
    Failed,
    /// What it printed is no configuration.
    Unreadable,
    TimedOut(Duration),
    Cancelled,
    UnreadDependency(Box<UnreadState>),
    /// Terragrunt may have used the `mock_outputs` of the dependencies with these names.
    Mocked(Vec<Str>),
}

pub struct UnreadState {
    pub error: Diagnostic,
    /// What the backend was opened with. The error can quote their secrets.
    pub env: Environment,
    pub settings: Value,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::CannotRun(error)
    }
}
