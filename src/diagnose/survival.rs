//! Whether a difference is known to have survived an apply, whatever its cause.

use super::equivalence::differ_in_spelling_alone;
use super::timeline::Timeline;
use super::{Cause, Comparison, Confidence, Difference, Finding};

pub struct Survival {
    confidence: Confidence,
    /// A timeline tells its own story.
    evidence: Option<String>,
}

impl Survival {
    /// `explained` is the best that the causes make of the difference.
    pub fn of(comparison: &Comparison, explained: &Finding) -> Option<Self> {
        let difference = &explained.difference;
        let history = &comparison.subject.context.history;

        if let Some(attestation) = history.survived.get(&difference.path) {
            return Some(Self {
                confidence: Confidence::Proven,
                evidence: Some(attestation.sentence()),
            });
        }

        // A value that is back as it was may have been rolled back by hand. Its own spelling was not.
        if is_own_form(explained) && history.came_back.contains(&difference.path) {
            return Some(Self {
                confidence: Confidence::Proven,
                evidence: Some(super::Attestation::Audits.sentence()),
            });
        }

        let timeline = comparison.timeline(difference)?;
        let confidence = by_timeline(comparison, timeline, explained)?;
        Some(Self {
            confidence,
            evidence: None,
        })
    }

    pub fn settle(self, mut finding: Finding) -> Finding {
        finding.note(self.evidence);
        finding.is_suspicion = false;
        if self.confidence == Confidence::Proven {
            finding.confidence = Confidence::Proven;
        }

        finding
    }
}

/// Live is the configured value in another form. Texts that merely resemble each other, such as `prod` and `production`,
/// are not enough.
fn is_own_form(finding: &Finding) -> bool {
    let difference = &finding.difference;
    let has_same_letters = || {
        let texts = difference.planned.as_ref().zip(difference.live.as_ref());
        texts.is_some_and(|(planned, live)| differ_in_spelling_alone(planned, live))
    };

    match finding.cause {
        Some(Cause::Normalized) => !finding.evidence.is_empty() || has_same_letters(),
        cause => cause.is_some_and(Cause::is_another_form),
    }
}

/// The state and live each have the configured elements in an order of their own, so that live has not really moved.
fn is_reshuffled(explained: &Finding) -> bool {
    let difference = &explained.difference;
    let as_stored = Difference {
        live: difference.state.clone(),
        ..difference.clone()
    };

    explained.is_caused_by(Cause::Reordered) && as_stored.is_permutation()
}

fn by_timeline(
    comparison: &Comparison,
    timeline: &Timeline,
    explained: &Finding,
) -> Option<Confidence> {
    let difference = &explained.difference;

    // Another value for a variable would look like anything, but hardly like the doing of a service.
    let has_grounds = !explained.evidence.is_empty() || is_own_form(explained);
    if (timeline.leeway.is_some() && !has_grounds) || comparison.outdates(difference) {
        return None;
    }

    if difference.drifted && !is_reshuffled(explained) {
        return by_rewrites(comparison, timeline, explained);
    }

    // Where a commit had the live value, an edit that was never applied is the likelier reading. Only an apply that is
    // known to have reached the object shows that the service does not take it.
    let confidence = timeline.survival()?;
    let may_be_edit = comparison.edited_since(difference).is_some();
    (confidence == Confidence::Proven || !may_be_edit).then_some(confidence)
}

/// Where live has left the state, the versions hold no trace of it. They can only show that each apply writes the object.
fn by_rewrites(
    comparison: &Comparison,
    timeline: &Timeline,
    explained: &Finding,
) -> Option<Confidence> {
    let difference = &explained.difference;
    let is_shown = (timeline.is_replaced_each_time() && forces_replacement(comparison, difference))
        || (timeline.is_rewritten_each_time() && is_own_form(explained));

    (is_shown && difference.was_applied()).then_some(Confidence::Likely)
}

fn forces_replacement(comparison: &Comparison, difference: &Difference) -> bool {
    let change = comparison.subject.plan.change.as_ref();
    change.is_some_and(|change| change.is_forced_by(&difference.path))
}
