//! Tells a plan that was not made from this state. Another workspace has the same addresses, so the ids decide.

use std::collections::HashMap;

use crate::diagnose::contradicts;
use crate::model::text::some_of;
use crate::model::{Action, Diagnostic, Value};
use crate::state::{Plan, State, Stored};

fn id(object: &Stored) -> Option<&Value> {
    object.attributes.get("id").filter(|id| !id.is_blank())
}

fn has_other_id(theirs: &Stored, ours: &Stored) -> bool {
    match (id(theirs), id(ours)) {
        (Some(theirs), Some(ours)) => theirs != ours,
        _ => false,
    }
}

/// It is fatal if no object at all is shared.
pub fn check(plan: &Plan, state: &State, name: &str) -> Result<Option<Diagnostic>, Diagnostic> {
    let planned: HashMap<_, _> = plan
        .stored
        .objects
        .iter()
        .map(|object| (&object.address, object))
        .collect();

    let is_other = |ours: &Stored| match planned.get(&ours.address) {
        Some(theirs) => has_other_id(theirs, ours),
        None => {
            let change = plan.changes.get(&ours.address);
            change.is_some_and(|change| change.action == Action::Create)
        }
    };

    let mut others = Vec::new();
    let mut has_managed = false;
    let mut shares_any = false;
    for object in &state.objects {
        if !object.address.is_managed() {
            continue;
        }

        has_managed = true;
        if is_other(object) {
            others.push(&object.address);
        } else if plan.refreshed.contains_key(&object.address) {
            shares_any = true;
        }
    }

    let error = |what: String| {
        Diagnostic::error(format!(
            "{what}, so it was made from another state, or before an apply"
        ))
        .help("make a new plan, in this directory and workspace")
    };

    if has_managed && !shares_any && !plan.refreshed.is_empty() {
        return Err(error(format!("the plan shares no object with {name}")));
    }

    if others.is_empty() {
        return Ok(None);
    }

    let others = some_of(others.iter());
    let disagreement = format!("the plan and {name} disagree on what {others} is");
    Ok(Some(error(disagreement)))
}

/// Whether `state` still has each object that the plan changes as the plan found it. It has not once that is applied.
pub fn starts_from(plan: &Plan, state: &State) -> bool {
    let ours: HashMap<_, _> = state
        .objects
        .iter()
        .map(|object| (&object.address, &object.attributes))
        .collect();

    let is_changed = |theirs: &&Stored| {
        let change = plan.changes.get(&theirs.address);
        theirs.address.is_managed() && change.is_some_and(|change| change.action != Action::NoOp)
    };
    let is_ours = |theirs: &Stored| {
        let ours = ours.get(&theirs.address);
        ours.is_some_and(|ours| !contradicts(ours, &theirs.attributes))
    };

    plan.stored.objects.iter().filter(is_changed).all(is_ours)
}
