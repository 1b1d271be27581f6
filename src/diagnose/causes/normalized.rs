use super::{Cause, NONE};
use crate::diagnose::equivalence::{Fit, Spelling};
use crate::diagnose::{Comparison, Confidence, Difference, Finding, Remedy, Verdict};

pub static CAUSE: Cause = Cause {
    id: "normalized",
    manual: "The service stores its own spelling of the configured value. \
        The two must mean the same: in case, white space, JSON, YAML, XML, as a policy, duration, size, number, moment, \
        version, network, DNS name, URL, key or base64, or as a short and a full name. Live must also be the form that \
        services write, unless the state shows that the configured one was applied. The attribute's name decides where \
        case counts: in a path, a handler or a tag it is a real change. The fix is to write the service's form.",
    explain,
    suspect,
    ..NONE
};

fn explain(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let found = comparison.subject.equivalence(
        &difference.path,
        difference.planned.as_ref()?,
        difference.live.as_ref()?,
    )?;
    // A short name fits many full ones, so a move from one of those to another is no respelling.
    let stored = difference
        .state
        .as_ref()
        .filter(|state| difference.drifted && !difference.was_applied() && !state.is_blank());
    let is_same = |a, b| {
        comparison
            .subject
            .equivalence(&difference.path, a, b)
            .is_some()
    };
    if stored
        .zip(difference.live.as_ref())
        .is_some_and(|(state, live)| !is_same(state, live) && !is_same(live, state))
    {
        return None;
    }
    let applied = match difference.was_applied() {
        true => {
            Some("The state holds the configured spelling, so it was applied and then rewritten.")
        }
        false => comparison
            .backup_has_planned(difference)
            .then_some("The state's backup holds the configured spelling."),
    };
    let is_edit = || found.fit < Fit::Folded || comparison.edited_since(difference).is_some();
    if applied.is_none() && found.rule.is_none() && is_edit() {
        return None;
    }
    let summary = "The service stores its own spelling of this value.";
    let mut finding = Finding::by(found.rule, difference, Verdict::Perpetual, summary)
        .because(format!("The configured and live values {}.", found.how));
    finding.note(applied.map(str::to_owned));
    if found.spelling == Some(Spelling::Project) {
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

fn suspect(difference: &Difference) -> Option<&'static str> {
    let plain = |side: &Option<crate::model::Value>| {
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
