//! Fixes that a rule describes and the user carries out.

use std::sync::LazyLock;

use regex::Regex;

use super::job::Job;
use crate::diagnose::Rule;
use crate::fix::{Fix, Safety};
use crate::model::{Path, Value, text};

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([a-z_]+)\}").expect("a valid pattern"));

pub fn upgrade(job: &Job, rule: &Rule) -> Option<Fix> {
    let version = rule.fixed_in.as_ref()?;
    if job.subject().is_past(rule) {
        return None;
    }

    let provider = job.instance.provider.source.type_name();
    let trial = format!("tfsettle audit --try-provider {provider}={version} --fetch-provider");

    let title = format!("Upgrade the provider to {version} or later");
    let fix = Fix::new(title, Safety::Manual)
        .note("Raise its version in required_providers first, and read its upgrade guide.")
        .note(format!("To see what it would change, run `{trial}`."))
        .running(format!("{} init -upgrade", job.tool));

    Some(fix)
}

/// `None` if a value that the command needs is missing or secret.
pub fn command(job: &Job, rule: &Rule) -> Option<Fix> {
    let command = rule.command.as_ref()?;

    let fix = Fix::new(&command.title, Safety::Manual)
        .running(filled_in(job, &command.run)?)
        .note(&command.note)
        .cautioned_by(Some(rule));

    Some(fix)
}

/// `template` with the value of the attribute that each placeholder names.
fn filled_in(job: &Job, template: &str) -> Option<String> {
    let mut filled = String::new();
    let mut done = 0;

    for placeholder in PLACEHOLDER.find_iter(template) {
        let name = placeholder.as_str().trim_matches(['{', '}']);
        filled += &template[done..placeholder.start()];
        filled += &shell_word(job, name)?;
        done = placeholder.end();
    }

    Some(filled + &template[done..])
}

fn shell_word(job: &Job, attribute: &str) -> Option<String> {
    let subject = job.subject();
    let sides = [
        subject.instance().map(|instance| &instance.value),
        subject.plan.change.as_ref().map(|change| &change.after),
        subject.state(),
    ];
    let value = sides
        .into_iter()
        .flatten()
        .filter_map(|side| side.get(attribute))
        .find(|value| !value.is_null())?;
    let value = job.secrets.redact(subject, &Path::attr(attribute), value);
    let items = value.as_array().unwrap_or(std::slice::from_ref(&value));
    let texts: Option<Vec<_>> = items.iter().map(Value::scalar_text).collect();
    let word = texts?.join(",");

    // Quotes stop the shell, but not a terminal's control characters, an option, or Vault's `@file`.
    if text::printable(&word) != word || word.starts_with(['-', '@']) {
        return None;
    }

    let quoted = shlex::try_quote(&word).ok()?;
    Some(quoted.into_owned())
}
