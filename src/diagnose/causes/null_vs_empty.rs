use super::{Definition, NONE};
use crate::diagnose::{Comparison, Difference, Finding, Remedy, Verdict};
use crate::model::{Step, Value};

pub static DEFINITION: Definition = Definition {
    manual: "The configuration has one kind of nothing, and the service returns another. \
        It takes a state that shows that the configured form was applied. Without that, null, an empty string and an \
        empty collection only raise the suspicion. The fix is to write the form that is read back.",
    explain,
    suspect: |difference| {
        is_nothing_else(difference, Value::is_blank)
            .then_some("the service returns another kind of nothing")
    },
    caution: Some("Check that it means the same."),
    ..NONE
};

/// `value` without the parts that are `nothing`, or that hold nothing else.
fn pruned(value: &Value, nothing: fn(&Value) -> bool, is_deep: bool) -> Value {
    let within = |part: &Value| Some(pruned(part, nothing, is_deep)).filter(|part| !part.is_null());
    let rest = match value {
        _ if nothing(value) => return Value::Null,
        Value::Array(items) if is_deep => Value::array(items.iter().filter_map(within)),
        Value::Array(items) => {
            Value::array(items.iter().map(|item| within(item).unwrap_or_default()))
        }
        Value::Object(members) => Value::object(
            members
                .iter()
                .filter_map(|(name, part)| Some((name.clone(), within(part)?))),
        ),
        other => return other.clone(),
    };

    if is_deep && rest.is_blank() {
        Value::Null
    } else {
        rest
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_blank() && !matches!(value, Value::Bool(_) | Value::Number(_))
}

fn agree(difference: &Difference, nothing: fn(&Value) -> bool, is_deep: bool) -> bool {
    let [planned, live] = [&difference.planned, &difference.live]
        .map(|side| pruned(side.as_ref().unwrap_or(&Value::Null), nothing, is_deep));
    planned == live
}

fn is_nothing_else(difference: &Difference, nothing: fn(&Value) -> bool) -> bool {
    agree(difference, nothing, true)
}

/// An empty block can be a choice, as `allow {}` is, and within a document so can a lone `false`.
fn may_be_meant(difference: &Difference, is_within_document: bool) -> bool {
    let blocks = |side: &Option<Value>| {
        side.as_ref().map_or(0, |value| {
            value
                .items()
                .iter()
                .filter(|item| item.as_object().is_some())
                .count()
        })
    };

    let siblings = &difference.siblings;
    let member = |side: &Option<Value>, name: &str| {
        side.as_ref().and_then(|object| object.get(name)).cloned()
    };

    let is_zero = |value: &Value| value.is_blank() && !is_empty(value);
    let is_bare_block = |side: &Option<Value>| {
        side.as_ref()
            .and_then(Value::as_object)
            .is_some_and(|all| all.is_empty())
    };

    if matches!(difference.path.steps().last(), Some(Step::Index(_)))
        && is_bare_block(&difference.planned)
    {
        return true;
    }

    if blocks(&difference.live) > blocks(&difference.planned) {
        // A block that the service fills in has settings that are unset. One that is a choice has none.
        let mut members = difference
            .live
            .iter()
            .flat_map(Value::items)
            .flat_map(Value::entries);

        return is_within_document
            || !members
                .any(|(_, value)| value.as_array().is_none() && value.as_object().is_none());
    }

    if blocks(&difference.live) < blocks(&difference.planned) {
        let mut others = siblings.live.iter().flat_map(Value::entries);
        return others.any(|(name, value)| {
            !value.items().is_empty()
                && member(&siblings.planned, name).is_none_or(|planned| planned.is_blank())
        });
    }

    // A service that leaves out zeros leaves them all out.
    let zeros = |side: &Option<Value>| {
        side.iter()
            .flat_map(Value::entries)
            .filter(|(_, value)| is_zero(value))
            .count()
    };

    is_within_document
        && difference.planned.as_ref().is_some_and(is_zero)
        && (zeros(&siblings.planned) < 2 || zeros(&siblings.live) > 0)
}

fn explain(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    // A key with an empty value is still a key, such as a tag that marks something.
    let is_member = !matches!(difference.path.steps().last(), Some(Step::Attr(_)))
        && (difference.planned.is_none() || difference.live.is_none());
    let is_within_document = difference.path.steps().len() > difference.config_path.steps().len();
    let evidence = if difference.was_applied()
        && is_nothing_else(difference, Value::is_blank)
        && !(is_member && difference.planned.is_none())
        && !may_be_meant(difference, is_within_document)
    {
        "The state has the configured form, so it was applied and then read back as the other."
    } else if agree(difference, is_empty, false)
        && (!is_member
            || (is_within_document
                && difference
                    .live
                    .as_ref()
                    .and_then(Value::as_object)
                    .is_none()))
        && comparison.edited_since(difference).is_none()
    {
        "The two differ only in null, empty strings and empty collections."
    } else {
        return None;
    };

    let remedy = if difference.is_configured() {
        Remedy::WriteLive
    } else {
        Remedy::Declare
    };

    let summary = "The service returns another kind of nothing than the configured one.";
    Some(
        Finding::new(difference, Verdict::Perpetual, summary)
            .because(evidence)
            .only_suspected_if(!difference.was_applied())
            .remedied_by(remedy),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::diagnose::Cause::NullVsEmpty;
    use crate::diagnose::causes::sample::Sample;

    #[test]
    fn an_applied_empty_list_is_read_as_null() {
        Sample::applied(json!({"v": []}), json!({"v": null})).is_perpetual(NullVsEmpty);
        Sample::refreshed(json!({"v": []}), json!({"v": null})).only_suspects(NullVsEmpty);
    }

    #[test]
    fn emptying_a_list_is_an_edit() {
        Sample::refreshed(json!({"v": []}), json!({"v": ["a"]})).is_real_change();
    }

    #[test]
    fn a_key_with_an_empty_value_is_still_a_key() {
        Sample::applied(
            json!({"tags": {"a": "1"}}),
            json!({"tags": {"a": "1", "b": ""}}),
        )
        .is_real_change();
    }

    #[test]
    fn an_empty_block_can_be_a_choice() {
        Sample::applied(
            json!({"allow": [], "block": [{}]}),
            json!({"allow": [{}], "block": []}),
        )
        .is_real_change();
    }

    #[test]
    fn a_service_that_leaves_out_zeros_leaves_them_all_out() {
        let dropped =
            |document: &str| Sample::applied(json!({"doc": document}), json!({"doc": "{}"}));

        dropped(r#"{"a":false,"b":0}"#).is_perpetual(NullVsEmpty);
        dropped(r#"{"a":false}"#).is_real_change();
    }
}
