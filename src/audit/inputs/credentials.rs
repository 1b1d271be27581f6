//! The secrets of an environment and a backend, which another program's error can quote.

use crate::config::Environment;
use crate::diagnose::{Secrets, is_secret_name};
use crate::model::{Diagnostic, Value};

/// `settings` are the backend's.
pub fn credentials(env: &Environment, settings: &Value) -> Vec<Value> {
    let is_credential = |name: &str| is_secret_name(name) && !matches!(name, "PWD" | "OLDPWD");
    let mut credentials = Vec::new();

    for (name, value) in &env.0 {
        if is_credential(name) {
            credentials.push(Value::from(value.as_str()));
        }
    }

    for (name, value) in settings.entries() {
        if is_credential(name) {
            credentials.push(value.clone());
        }
    }

    credentials
}

pub fn scrubbed(error: Diagnostic, credentials: &[Value]) -> Diagnostic {
    let secrets = Secrets::collect([].into_iter(), credentials.iter(), [].into_iter());

    Diagnostic {
        summary: secrets.scrub(&error.summary),
        ..error
    }
}
