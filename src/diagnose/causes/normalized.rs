use super::{Definition, NONE};
use crate::diagnose::equivalence::{Fit, Spelling};
use crate::diagnose::{Comparison, Confidence, Difference, Finding, Remedy, Verdict};
use crate::model::Value;

pub static DEFINITION: Definition = Definition {
    manual: "The service stores its own spelling of the configured value. \
        The two must mean the same: in case, white space, JSON, YAML, XML, as a policy, duration, size, number, moment, \
        version, network, DNS name, URL, key or base64, or as a short and a full name. Live must also be the form that \
        services write, unless the state shows that the configured one was applied. Where state equals live, an edit \
        looks the same, so it takes a rule, history, or spellings that no service could tell apart, such as 72h and \
        259200. The fix is to write the service's form.",
    explain,
    suspect,
    caution: Some("Check that it means the same."),
    ..NONE
};

fn explain(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let live = difference.live.as_ref()?;
    let found = comparison.equivalence(difference, difference.planned.as_ref()?, live)?;
    if has_moved_elsewhere(comparison, difference, live) {
        return None;
    }

    // Only the rule says that the two are one project, and an edit may name another.
    let is_unchecked = found.spelling == Some(Spelling::Project);
    let has_rule = found.rule.is_some() && !is_unchecked;
    if !has_rule && comparison.edited_since(difference).is_some() {
        return None;
    }

    let applied = if difference.was_applied() {
        Some("The state holds the configured spelling, so it was applied and then rewritten.")
    } else if comparison.backup_has_planned(difference) {
        Some("The state's backup holds the configured spelling.")
    } else {
        None
    };

    let is_decided = has_rule || applied.is_some() || found.is_unmistakable;

    let summary = "The service stores its own spelling of this value.";
    let mut finding = Finding::by(found.rule, difference, Verdict::Perpetual, summary)
        .because(format!("The configured and live values {}.", found.how))
        .only_suspected_if(!is_decided);

    finding.note(applied);

    if is_unchecked {
        let advice = Remedy::Consider("Check that the number is that of the configured project.");
        return Some(Finding {
            is_doubtful: true,
            ..finding.remedied_by(advice)
        });
    }

    if difference.was_applied() && found.fit == Fit::Folded {
        finding.confidence = Confidence::Proven;
    }

    Some(finding.remedied_by(Remedy::WriteLive))
}

/// A short name fits many full ones, so a move from one of those to another is no respelling.
fn has_moved_elsewhere(comparison: &Comparison, difference: &Difference, live: &Value) -> bool {
    let Some(state) = &difference.state else {
        return false;
    };

    let is_same = |a, b| comparison.equivalence(difference, a, b).is_some();

    difference.drifted
        && !difference.was_applied()
        && !state.is_blank()
        && !is_same(state, live)
        && !is_same(live, state)
}

fn suspect(difference: &Difference) -> Option<&'static str> {
    let plain = |side: &Option<Value>| {
        Some(
            side.as_ref()?
                .as_str()?
                .to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), ""),
        )
    };

    (plain(&difference.planned)? == plain(&difference.live)?)
        .then_some("the service stores its own spelling of it")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::diagnose::Cause::Normalized;
    use crate::diagnose::causes::sample::Sample;

    #[test]
    fn an_applied_spelling_was_rewritten() {
        Sample::applied(json!({"protocol": "tcp"}), json!({"protocol": "TCP"}))
            .is_perpetual(Normalized);
        Sample::applied(json!({"handler": "Main"}), json!({"handler": "main"})).is_real_change();
    }

    #[test]
    fn without_an_apply_it_takes_a_rule() {
        let sample = || Sample::refreshed(json!({"protocol": "tcp"}), json!({"protocol": "TCP"}));

        sample().only_suspects(Normalized);
        sample()
            .with_rule("protocol", "'recased'")
            .is_perpetual(Normalized);
    }

    #[test]
    fn no_service_tells_two_spellings_of_a_duration_apart() {
        let hour = || Sample::refreshed(json!({"ttl": "1h"}), json!({"ttl": "3600"}));

        hour().is_perpetual(Normalized);
        hour()
            .once_configured(json!({"ttl": "3600"}))
            .is_real_change();
    }

    #[test]
    fn a_tag_is_kept_as_it_is_written() {
        Sample::applied(
            json!({"tags": {"ttl": "1h"}}),
            json!({"tags": {"ttl": "3600"}}),
        )
        .is_real_change();
    }

    #[test]
    fn a_short_name_must_not_hide_a_move() {
        let side = |network: &str| json!({"network": network});
        let here = side("projects/a/networks/n");
        let elsewhere = side("projects/b/networks/n");

        Sample::applied(side("n"), here.clone()).is_perpetual(Normalized);
        Sample::new(here, elsewhere, side("n")).is_real_change();
    }
}
