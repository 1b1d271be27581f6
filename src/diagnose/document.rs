//! Differences within a string that holds JSON or YAML.

use super::Difference;
use super::difference::Siblings;
use super::equivalence::document;
use crate::model::{Path, Step, Value, text};

/// How many places within a document the evidence names.
const NAMED: usize = 5;

/// The innermost places at which the planned and live documents differ, with paths that go on into them.
/// `None` unless both are documents.
pub fn inner_differences(outer: &Difference) -> Option<Vec<Difference>> {
    differences_as(outer, document)
}

/// The same, but a policy is not brought into its plain form, so each value is the one that is written.
pub fn written_differences(outer: &Difference) -> Option<Vec<Difference>> {
    differences_as(outer, written_document)
}

pub fn written_document(text: &Value) -> Option<Value> {
    text.as_document().or_else(|| document(text))
}

fn differences_as(
    outer: &Difference,
    read: fn(&Value) -> Option<Value>,
) -> Option<Vec<Difference>> {
    let [planned, live, state] =
        [&outer.planned, &outer.live, &outer.state].map(|side| read(side.as_ref()?));
    let whole = Difference {
        config: planned.clone(),
        planned: Some(planned?),
        live: Some(live?),
        state,
        ..outer.clone()
    };

    let mut found = Vec::new();
    descend(whole, &mut found);
    Some(found)
}

/// Both sides are documents, and say the same.
pub fn differs_in_layout_alone(difference: &Difference) -> bool {
    inner_differences(difference).is_some_and(|inner| inner.is_empty())
}

fn descend(at: Difference, found: &mut Vec<Difference>) {
    let steps: Vec<Step> = match (&at.planned, &at.live) {
        _ if at.planned == at.live => return,
        (Some(Value::Object(planned)), Some(Value::Object(live))) => planned
            .keys()
            .chain(live.keys().filter(|key| !planned.contains_key(key)))
            .cloned()
            .map(Step::Key)
            .collect(),
        (Some(Value::Array(planned)), Some(Value::Array(live)))
            if planned.len() == live.len() && !at.is_permutation() =>
        {
            (0..planned.len()).map(Step::Index).collect()
        }
        _ => return found.push(at),
    };

    for step in steps {
        let one = [step.clone()].into_iter().collect();
        let [planned, live, state] =
            [&at.planned, &at.live, &at.state].map(|side| side.as_ref()?.at(&one).cloned());
        let inner = Difference {
            path: at.path.child(step),
            config_path: at.config_path.clone(),
            drifted: state != live,
            config: planned.clone(),
            siblings: Siblings {
                planned: at.planned.clone(),
                live: at.live.clone(),
                state: at.state.clone(),
            },
            planned,
            live,
            state,
        };

        descend(inner, found);
    }
}

/// A sentence that says where the documents at `outer` differ.
pub fn places(outer: &Difference, inner: &[Difference]) -> String {
    let within = |inner: &Difference| -> Path {
        let steps = inner.path.steps().iter();
        steps.skip(outer.path.steps().len()).cloned().collect()
    };

    let named = text::join(inner.iter().take(NAMED).map(within), ", ");

    match inner.len().saturating_sub(NAMED) {
        0 => format!("The documents differ at {named}."),
        more => format!("The documents differ at {named} and {more} more."),
    }
}
