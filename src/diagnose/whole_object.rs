//! The findings for what an apply does to an object without giving an attribute a new value.

use super::finding::Undecided;
use super::{
    Attestation, Cause, Comparison, Confidence, Configured, Difference, Finding, Remedy, Subject,
    Verdict,
};
use crate::live::Live;
use crate::model::{Action, Str};
use crate::state::ActionReason;

/// What a plan would do with the object as a whole.
pub fn predicted_action(subject: &Subject) -> Action {
    let exists = subject.stored.is_some() && subject.reading.live != Live::Gone;

    match (&subject.config, exists) {
        (Configured::Present(_), false) => Action::Create,
        (Configured::Absent, true) if subject.is_imported_or_forgotten => Action::Forget,
        (Configured::Absent, true) => Action::Delete,
        _ => Action::NoOp,
    }
}

pub fn whole_object(subject: &Subject) -> Option<Finding> {
    if subject.reading.live == Live::Gone && !matches!(subject.config, Configured::Absent) {
        let summary = "The service no longer has it; the next apply creates it again.";
        return Some(about_object(subject, Verdict::Drift, summary));
    }

    let change = subject.plan.change.as_deref();
    let action = change.map_or_else(|| predicted_action(subject), |change| change.action);
    let importing = change.map_or(
        subject.is_imported_or_forgotten && action == Action::Create,
        |change| change.importing,
    );

    let reason = change.and_then(|change| change.reason);
    let is_output = subject.address.is_output();
    let tainted = subject.stored.as_ref().is_some_and(|stored| stored.tainted)
        || reason == Some(ActionReason::Tainted);

    let summary = match action {
        Action::Update if importing => {
            "It is not in the state yet; the next apply imports it, and changes it."
        }
        Action::Replace if importing => {
            "It is not in the state yet; the next apply imports it, and replaces it."
        }
        _ if importing => "It is not in the state yet; the next apply imports it.",
        Action::Create if is_output => "It is a new output; the next apply stores it.",
        Action::Create => "It is not created yet; the next apply creates it.",
        Action::Delete if is_output => {
            "It is no longer an output; the next apply drops it from the state."
        }
        Action::Delete if subject.address.deposed.is_some() => {
            "It was replaced; the next apply destroys it."
        }
        Action::Delete if subject.instance().is_some() => {
            "The plan destroys it, although it is configured."
        }
        Action::Delete => "It is no longer in the configuration; the next apply destroys it.",
        Action::Forget => "The next apply drops it from the state, and leaves the object itself.",
        _ if tainted => "It is tainted; the next apply replaces it.",
        Action::Replace if reason == Some(ActionReason::Requested) => {
            "A trigger or -replace asks for it; the next apply replaces it."
        }
        _ => return None,
    };

    Some(about_object(subject, Verdict::Pending, summary))
}

fn about_object(subject: &Subject, verdict: Verdict, summary: &str) -> Finding {
    let confidence = if subject.plan.change.is_some() || subject.reading.live == Live::Gone {
        Confidence::Proven
    } else {
        Confidence::Likely
    };

    Finding {
        confidence,
        ..Finding::new(&Difference::default(), verdict, summary)
    }
}

/// For a plan that changes the object and none of its values.
pub fn without_new_value(comparison: &Comparison) -> Vec<Finding> {
    let subject = comparison.subject;
    let Some(change) = &subject.plan.change else {
        return Vec::new();
    };

    if change.reason == Some(ActionReason::Retyped) {
        let summary =
            "A value stays the same and gets another type, such as a list in place of a tuple.";
        return vec![Finding {
            replaces: change.action == Action::Replace,
            ..about_object(subject, Verdict::Pending, summary)
        }];
    }

    if change.remarked.is_empty() {
        return vec![without_visible_reason()];
    }

    let remarked = |name: &Str| {
        let row = comparison.attribute(name);
        let difference = Difference::at(&row, change.after.get(name));
        let summary = "Its value stays the same. It becomes sensitive or ceases to be, and the next apply records that.";

        Finding {
            confidence: Confidence::Proven,
            ..Finding::new(&difference, Verdict::Pending, summary)
        }
    };

    change.remarked.iter().map(remarked).collect()
}

fn without_visible_reason() -> Finding {
    let summary = "The plan changes it without a visible reason, as it does when a part of a value becomes sensitive.";

    Finding {
        undecided: Some(Undecided {
            suspected: None,
            next: "Apply it, then run `tfsettle verify`. If the change is still there, it is perpetual.",
        }),
        ..Finding::new(&Difference::default(), Verdict::Pending, summary)
    }
}

/// Makes a finding about a whole object perpetual, if it was still there straight after an apply.
///
/// One that a trigger replaces is left to the change that fires the trigger.
pub fn settle_whole_object(subject: &Subject, finding: &mut Finding) {
    let history = &subject.context.history;
    let is_whole = finding.path().root().is_none();
    let Some(attestation @ Attestation::Verified(_)) =
        history.survived.get(finding.path()).filter(|_| is_whole)
    else {
        return;
    };

    let summary = match (&subject.reading.live, &finding.undecided) {
        (Live::Gone, _) => "Each apply creates it, and the next read does not find it.",
        (_, Some(_)) => "Each plan changes it without a visible reason.",
        (_, None) => return,
    };

    *finding = Finding {
        cause: Some(Cause::Unexplained),
        ..about_object(subject, Verdict::Perpetual, summary)
            .because(attestation.sentence())
            .remedied_by(Remedy::FIND_OUT)
    };
}
