//! Fixes that a rule describes and the user carries out.

use std::sync::LazyLock;

use regex::Regex;

use super::Job;
use crate::diagnose::Rule;
use crate::fix::{Fix, Safety};
use crate::model::{Path, Value, text};

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([a-z_]+)\}").expect("a valid pattern"));

pub fn upgrade(job: &Job, rule: &Rule) -> Option<Fix> {
    let fixed = rule
        .fixed_in
        .as_ref()
        .filter(|_| !job.subject().is_past(rule))?;

    let fix = Fix::new(
        format!("Upgrade the provider to {fixed} or later"),
        Safety::Manual,
    )
    .note("Raise its version in required_providers first, and read its upgrade guide.");

    Some(Fix {
        command: Some(format!("{} init -upgrade", job.tool)),
        ..fix
    })
}

/// `None` if a value that the command needs is missing or secret.
pub fn command(job: &Job, rule: &Rule) -> Option<Fix> {
    let command = rule.command.as_ref()?;
    let subject = job.subject();
    let secrets = job.secrets;
    let argument = |name: &str| {
        let sides = [
            subject.instance().map(|instance| &instance.value),
            subject.plan.change.as_ref().map(|c| &c.after),
            subject.state(),
        ];

        let value = sides
            .into_iter()
            .flatten()
            .filter_map(|side| side.get(name))
            .find(|value| !value.is_null())?;

        let value = secrets.redact(subject, &Path::attr(name), value);
        let parts = value
            .as_array()
            .unwrap_or(std::slice::from_ref(&value))
            .iter()
            .map(Value::scalar_text);

        let word = parts.collect::<Option<Vec<_>>>()?.join(",");

        // Quotes stop the shell, but not a terminal's control characters, an option, or Vault's `@file`.
        let is_inert = text::printable(&word) == word && !word.starts_with(['-', '@']);
        Some(
            shlex::try_quote(&word)
                .ok()
                .filter(|_| is_inert)?
                .into_owned(),
        )
    };

    let mut run = String::new();
    let mut done = 0;
    for found in PLACEHOLDER.find_iter(&command.run) {
        run.extend([
            &command.run[done..found.start()],
            &argument(found.as_str().trim_matches(['{', '}']))?,
        ]);

        done = found.end();
    }

    let fix = Fix {
        command: Some(run + &command.run[done..]),
        ..Fix::new(&command.title, Safety::Manual)
    }
    .note(&command.note);

    Some(rule.caution.iter().fold(fix, Fix::note))
}
