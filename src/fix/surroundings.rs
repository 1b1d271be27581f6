//! What an edit must leave alone, besides resources: errors, outputs, provider blocks and conditions.

use std::collections::{HashMap, HashSet};

use super::rejection::Rejection;
use crate::config::{Condition, Evaluation};
use crate::model::{Diagnostic, Str, Value};

/// `applied_output` gives a root output as the last apply left it. An edit may bring an output back to that.
pub fn check(
    before: &Evaluation,
    after: &Evaluation,
    applied_output: impl Fn(&Str) -> Option<Value>,
) -> Result<(), Rejection> {
    check_errors(&before.diagnostics, &after.diagnostics)?;

    for (name, new) in &after.outputs {
        let is_other = |old: &Value| old.differs_from(&new.value);
        if before
            .outputs
            .get(name)
            .is_some_and(|old| is_other(&old.value))
            && applied_output(name).as_ref().is_some_and(is_other)
        {
            return Err(Rejection::ChangesOutput(name.clone()));
        }
    }

    for new in &after.providers {
        let mut earlier = before.providers.iter();
        let old = earlier.find(|old| old.source == new.source && old.alias == new.alias);
        if old.is_some_and(|old| old.settings.differs_from(&new.settings)) {
            return Err(Rejection::ChangesProvider(
                new.source.type_name().to_owned(),
            ));
        }
    }

    check_conditions(before, after)
}

pub fn check_errors(before: &[Diagnostic], after: &[Diagnostic]) -> Result<(), Rejection> {
    if after.len() <= before.len() {
        return Ok(());
    }

    let known: HashSet<_> = before.iter().map(|error| &error.summary).collect();
    let new = after.iter().find(|error| !known.contains(&error.summary));
    let location = new
        .or(after.last())
        .and_then(|error| error.location.clone());

    Err(Rejection::Error(location))
}

fn check_conditions(before: &Evaluation, after: &Evaluation) -> Result<(), Rejection> {
    let unmet_before = unmet_conditions(before);
    let unmet_after = unmet_conditions(after);
    let is_newly_unmet = |condition: &&Condition| {
        let text = condition.span.text();
        condition.unmet > 0 && unmet_after.get(text) > unmet_before.get(text)
    };

    match after.conditions.values().find(is_newly_unmet) {
        Some(condition) => Err(Rejection::FailsCondition(condition.span.location())),
        None => Ok(()),
    }
}

/// By their text, since an edit moves them.
fn unmet_conditions(evaluation: &Evaluation) -> HashMap<&str, usize> {
    let mut unmet = HashMap::new();
    for condition in evaluation.conditions.values() {
        *unmet.entry(condition.span.text()).or_default() += condition.unmet;
    }

    unmet
}
