//! Tells a plan that was not made from this state. Another workspace has the same addresses, so the ids decide.

use std::collections::HashMap;

use crate::model::text::some_of;
use crate::model::{Diagnostic, Value};
use crate::state::{Action, Plan, State, Stored};

fn id(object: &Stored) -> Option<&Value> {
    object.attributes.get("id").filter(|id| !id.is_blank())
}

/// It is fatal if no object at all is shared.
pub fn check(plan: &Plan, state: &State, name: &str) -> Result<Option<Diagnostic>, Diagnostic> {
    let planned: HashMap<_, _> = plan
        .stored
        .objects
        .iter()
        .map(|object| (&object.address, object))
        .collect();

    let is_other = |object: &&Stored| match planned.get(&object.address) {
        Some(theirs) => id(theirs)
            .zip(id(object))
            .is_some_and(|(theirs, ours)| theirs != ours),
        None => plan
            .changes
            .get(&object.address)
            .is_some_and(|change| change.action == Action::Create),
    };

    let managed = || {
        state
            .objects
            .iter()
            .filter(|object| object.address.is_managed())
    };

    let others: Vec<_> = managed()
        .filter(is_other)
        .map(|object| &object.address)
        .collect();

    let shares =
        managed().any(|object| plan.refreshed.contains_key(&object.address) && !is_other(&object));
    let error = |what: String| {
        Diagnostic::error(format!(
            "{what}, so it was made from another state, or before an apply"
        ))
        .help("make a new plan, in this directory and workspace")
    };

    if !shares && managed().next().is_some() && !plan.refreshed.is_empty() {
        return Err(error(format!("the plan shares no object with {name}")));
    }

    Ok((!others.is_empty()).then(|| {
        error(format!(
            "the plan and {name} disagree on what {} is",
            some_of(others.iter())
        ))
    }))
}
