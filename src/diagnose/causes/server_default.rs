use std::sync::Arc;

use super::{Definition, NONE};
use crate::diagnose::naming::Words;
use crate::diagnose::rules::is_among;
use crate::diagnose::vocabulary::VOCABULARY;
use crate::diagnose::{Behaviour, Comparison, Difference, Finding, Remedy, Rule, Verdict};
use crate::model::{Path, Step, Value};

pub static DEFINITION: Definition = Definition {
    manual: "The service fills in what the configuration leaves out, and Terraform plans to remove it. \
        This looks just like a setting that was deleted on purpose. So it takes a rule that names the value, or a value \
        that appeared after the apply and calls itself the default, is a zone or a currency, or cannot be configured. \
        Git must not show that it was deleted. The fix is to set it explicitly where the schema allows that.",
    explain,
    suspect: |difference| {
        difference
            .clears_unconfigured()
            .then_some("the service fills it in")
    },
    caution: Some("Check that it is the one that you want."),
    ..NONE
};

/// What is set within `value`, each with its path.
fn settings<'a>(path: &Path, value: &'a Value) -> Vec<(Path, &'a Value)> {
    let items = value.items().iter().flat_map(|item| settings(path, item));
    let members = value
        .entries()
        .flat_map(|(name, member)| settings(&path.child(Step::Attr(name.clone())), member));

    let own = value
        .scalar_text()
        .filter(|_| !value.is_blank())
        .map(|_| (path.clone(), value));

    items.chain(members).chain(own).collect()
}

/// The rule that says that the service gives `value` to `path`, which lies within the difference.
fn rule_for<'a>(
    comparison: &Comparison<'a>,
    difference: &Difference,
    path: &Path,
    value: &Value,
) -> Option<&'a Arc<Rule>> {
    let subject = comparison.subject;

    // A rule about a block does not say that each of its members is filled in when the block is written.
    let is_whole = |own: &Path| own.is_within(&difference.path) && path.is_within(own);

    subject.rule_at(path, |rule| match &rule.behaviour {
        Behaviour::FilledIn { values, .. } => {
            rule.paths.iter().any(is_whole)
                && (values.is_empty() || is_among(value, values))
                && comparison.meets(rule, difference)
        }
        _ => false,
    })
}

/// A machine lies in some zone, and every amount is in some currency.
fn is_required_by_nature(path: &Path) -> bool {
    let name = path.names().next_back().map_or("", |name| name);
    matches!(path.steps().last(), Some(Step::Attr(_))) && VOCABULARY.required_by_nature.fits(name)
}

/// `role_id` beside a configured `role_name`.
fn has_counterpart(difference: &Difference) -> bool {
    fn stem(name: &str) -> Option<&str> {
        VOCABULARY.reference_form.strip(name)
    }

    let (Some(Step::Attr(name)), siblings) = (difference.path.steps().last(), &difference.siblings)
    else {
        return false;
    };

    siblings
        .planned
        .iter()
        .flat_map(Value::entries)
        .any(|(other, value)| {
            let is_steady = !value.is_blank()
                && siblings.live.as_ref().and_then(|live| live.get(other)) == Some(value);
            other != name && stem(name).is_some() && stem(other) == stem(name) && is_steady
        })
        && !difference.drifted
}

fn explain(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let subject = comparison.subject;
    let removed = &difference.path;

    // A default does not change by itself, so a new value in its place is drift.
    let was_replaced = difference.drifted
        && difference
            .state
            .as_ref()
            .is_some_and(|state| !state.is_blank());

    let is_element = matches!(removed.steps().last(), Some(Step::Index(_)));
    let is_cleared = difference.clears_unconfigured()
        || (difference.is_recomputed_member() && has_counterpart(difference));
    if !is_cleared || is_element || was_replaced || comparison.edited_since(difference).is_some() {
        return None;
    }

    let set = settings(removed, difference.live.as_ref()?);
    let rules: Option<Vec<_>> = set
        .iter()
        .map(|(path, value)| rule_for(comparison, difference, path, value))
        .collect();

    let is_read_only = |path: &Path| {
        let schema = path
            .names()
            .try_fold(subject.kind.schema.as_deref()?, |outer, name| {
                outer.element().unwrap_or(outer).member(name)
            });

        schema.map(|schema| schema.read_only)
    };

    // An object that is merely named `default`, such as a network or a policy, is a choice like any other.
    let is_default = |(path, value): &(Path, &Value)| {
        let words = Words::of(value.as_str().unwrap_or_default());
        let is_choice = VOCABULARY.choice_with_default.fits(&Words::at(path));
        !value
            .as_str()
            .is_some_and(|text| text.contains(['/', ':', '.']))
            && matches!(path.steps().last(), Some(Step::Attr(_)))
            && (VOCABULARY.unspecified_value.fits(&words)
                || (is_choice && VOCABULARY.default_value.fits(&words)))
    };

    // Some objects can do without a zone, and taking it out then asks for a new one that is regional.
    let is_rebuilt = subject
        .plan
        .change
        .as_ref()
        .is_some_and(|change| change.is_forced_by(removed));

    // One rule that only suspects leaves the whole in doubt.
    let weakest = rules.and_then(|rules| rules.into_iter().min_by_key(|rule| !rule.suspected));
    let (rule, evidence) = match weakest {
        Some(rule) => (
            Some(rule),
            "It is not configured, and the apply would remove it.",
        ),
        None if set.is_empty() => return None,
        None if set.iter().all(|(path, _)| is_read_only(path) == Some(true)) => (
            None,
            "It holds only values that a configuration cannot set.",
        ),
        None if set.iter().all(is_default) => (
            None,
            "It is not configured, and the live value calls itself the default.",
        ),
        None if has_counterpart(difference) => (
            None,
            "It is another name for what a sibling is configured with, and that sibling does not change.",
        ),
        None if !is_rebuilt && set.iter().all(|(path, _)| is_required_by_nature(path)) => (
            None,
            "It is not configured, and an object cannot be without one, so the service chose it.",
        ),
        None => return None,
    };

    let summary = "The service fills this in when the configuration does not.";
    Some(
        Finding::by(rule, difference, Verdict::Perpetual, summary)
            .because(evidence)
            .only_suspected_if(rule.is_none() && !difference.drifted)
            .remedied_by(Remedy::Declare),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::diagnose::Cause::ServerDefault;
    use crate::diagnose::causes::sample::Sample;

    fn appeared(name: &str, value: &str) -> Sample {
        Sample::applied(json!({name: null}), json!({name: value}))
    }

    #[test]
    fn a_choice_calls_itself_the_default() {
        appeared("mode", "DEFAULT").is_perpetual(ServerDefault);
        appeared("mode", "STRICT").is_real_change();
    }

    #[test]
    fn an_object_is_merely_named_default() {
        appeared("network", "default").is_real_change();
        appeared("policy", "policies/default").is_real_change();
    }

    #[test]
    fn a_value_is_unspecified() {
        appeared("v", "V_UNSPECIFIED").is_perpetual(ServerDefault);
        appeared("v", "V_SPECIFIED").is_real_change();
    }

    #[test]
    fn an_object_cannot_be_without_a_zone() {
        appeared("zone", "a").is_perpetual(ServerDefault);
        appeared("time_zone", "a").is_real_change();
    }

    #[test]
    fn a_stored_default_may_have_been_deleted_on_purpose() {
        Sample::refreshed(json!({"mode": null}), json!({"mode": "DEFAULT"}))
            .only_suspects(ServerDefault);
    }

    #[test]
    fn another_name_for_a_sibling_decides_nothing() {
        Sample::refreshed(
            json!({"role_name": "r", "role_id": null}),
            json!({"role_name": "r", "role_id": "i"}),
        )
        .only_suspects(ServerDefault);
    }

    #[test]
    fn a_rule_names_the_value() {
        let rule = "{ filled-in = { values = ['small'] } }";

        appeared("v", "small")
            .with_rule("v", rule)
            .is_perpetual(ServerDefault);
        appeared("v", "large").with_rule("v", rule).is_real_change();
    }
}
