//! From one difference to its finding. It is noise only on evidence, and otherwise a real change or undecided.

use semver::Version;

use super::Cause;
use super::document::{inner_differences, places};
use super::survival::Survival;
use super::unexplained::{shaped_like, unexplained};
use super::vocabulary::VOCABULARY;
use super::words::Words;
use super::{Behaviour, Comparison, Confidence, Difference, Finding, Remedy, Subject, Verdict};

use crate::model::Action;

const UNEXPLAINED: &str = "It returns after an apply, and none of the known causes fits.";

pub fn judge(comparison: &Comparison, difference: &Difference) -> Finding {
    let explained = explain(comparison, difference)
        .or_decided(|| explain_within(comparison, difference))
        .or_else(|| by_shape(comparison, difference));

    let survival = explained
        .as_ref()
        .and_then(|explained| Survival::of(comparison, explained));

    let finding = match (explained, survival) {
        (Some(finding), Some(survival)) => survival.settle(finding),
        (Some(finding), None) if !finding.is_suspicion => finding,
        (suspicion, _) => unexplained(comparison, difference, suspicion),
    };

    let mut finding = supported(comparison.subject, finding);
    note_consequences(comparison, &mut finding);
    finding
}

trait Explanation {
    /// Takes `other` where there is no explanation, and where this one is a suspicion and `other` is more.
    fn or_decided(self, other: impl FnOnce() -> Self) -> Self;
}

impl Explanation for Option<Finding> {
    fn or_decided(self, other: impl FnOnce() -> Self) -> Self {
        match self {
            None => other(),
            Some(own) if own.is_suspicion => {
                other().filter(|other| !other.is_suspicion).or(Some(own))
            }
            decided => decided,
        }
    }
}

/// The first cause that decides, or else the first that is suspected.
fn explain(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    // Without a service, only the configuration can make a change recur.
    if !comparison.subject.has_service() && !difference.is_partly_unknown() {
        return None;
    }

    let by = |cause: Cause| {
        let explain = cause.definition().explain;
        let finding = explain(comparison, difference)?;

        // A rule that may be about another release takes nothing from evidence that is enough by itself.
        let decides_alone = || {
            let is_warned = finding.rule.as_ref().is_some_and(|rule| rule.suspected);
            let alone = || explain(&comparison.without_rules(), difference);
            !is_warned && alone().is_some_and(|alone| !alone.is_suspicion)
        };

        let is_unvouched = !comparison.subject.rule_decides(&finding) && !decides_alone();
        Some(Finding {
            cause: Some(cause),
            ..finding.only_suspected_if(is_unvouched)
        })
    };

    Cause::all().fold(None, |found, cause| found.or_decided(|| by(cause)))
}

/// A document is noise only if every difference within it is. One of their causes stands for them all.
fn explain_within(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    if comparison.edited_since(difference).is_some() {
        return None;
    }

    let inner = inner_differences(difference)?;
    let parts: Vec<Finding> = inner
        .iter()
        .map(|inner| explain(comparison, inner).or_else(|| by_shape(comparison, inner)))
        .collect::<Option<_>>()?;

    let mut chief = parts
        .iter()
        .min_by_key(|part| rank_within_document(part))?
        .clone();

    // The grounds for one part are none for the whole.
    if parts.iter().any(|part| part.evidence.is_empty()) {
        chief.evidence.clear();
        chief.rule = None;
    }

    let warned = parts
        .iter()
        .find(|part| matches!(part.remedy, Remedy::Warning(_)));

    let is_respelling = parts
        .iter()
        .all(|part| matches!(part.remedy, Remedy::WriteLive | Remedy::Declare));

    let remedy = match warned {
        Some(warned) => warned.remedy.clone(),
        None if is_respelling => Remedy::WriteLive,
        None => Remedy::None,
    };

    Some(Finding {
        difference: difference.clone(),
        remedy,
        folds: None,
        is_doubtful: parts.iter().any(|part| part.is_doubtful),
        is_suspicion: parts.iter().any(|part| part.is_suspicion),
        places: Some(places(difference, &inner)),
        parts,
        ..chief
    })
}

/// Which cause stands for a document, the least first. Most providers overlook the id and the stamps that a service adds.
fn rank_within_document(part: &Finding) -> u8 {
    let key = part.path().names().next_back().map_or("", |key| key);
    let is_record = VOCABULARY.known_by.fits(key) || VOCABULARY.write_stamp.fits(&Words::of(key));

    match part.cause {
        Some(Cause::ServerAdded) if is_record => 3,
        Some(Cause::ServerAdded) => 0,
        Some(Cause::NullVsEmpty) => 2,
        _ => 1,
    }
}

/// The suspicion that a difference raises by its shape alone.
fn by_shape(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let (cause, clause) = match shaped_like(difference)? {
        (Cause::Unexplained, _) if comparison.edited_since(difference).is_some() => {
            (Cause::WriteIgnored, "the service keeps the earlier value")
        }
        shape => shape,
    };

    let (summary, remedy) = match (cause, cause.definition().caution) {
        (Cause::Unexplained, _) => (UNEXPLAINED.into(), Remedy::FIND_OUT),
        (_, caution) => (
            format!("It returns after an apply, which suggests that {clause}."),
            caution.map_or(Remedy::NOT_IN_FORCE, Remedy::Consider),
        ),
    };

    Some(Finding {
        cause: Some(cause),
        is_suspicion: true,
        ..Finding::new(difference, Verdict::Perpetual, summary).remedied_by(remedy)
    })
}

/// What the apply would do about it: replace the object, fail, or nothing any more.
fn note_consequences(comparison: &Comparison, finding: &mut Finding) {
    let replacement = comparison
        .subject
        .plan
        .change
        .as_deref()
        .filter(|change| change.action == Action::Replace);

    finding.replaces = replacement.is_some_and(|change| change.is_forced_by(finding.path()));

    if replacement.is_none() {
        let refusal = comparison.rule_for(&finding.difference, |rule| {
            rule.behaviour == Behaviour::UpdateRefused
        });

        finding.note(refusal.map(|rule| rule.summary.clone()));

        let is_refused =
            refusal.is_some() || finding.rule.as_ref().is_some_and(|rule| rule.refused);
        if is_refused && finding.verdict == Verdict::Perpetual {
            finding.verdict = Verdict::ApplyFails;
        }
    }

    if comparison.outdates(&finding.difference) {
        finding.note([
            "The configuration no longer asks for this, so the plan is older than the files. Make a new plan.",
        ]);
    }
}

fn about_fix(fixed: &Version, locked: Option<&Version>) -> String {
    match locked {
        Some(version) if version < fixed => {
            format!("The provider copes with this from {fixed}, and {version} is locked.")
        }
        Some(version) => {
            format!("The provider should cope with this from {fixed}, yet {version} plans it.")
        }
        None => format!(
            "The provider copes with this from {fixed}; no lock file says which version is in use."
        ),
    }
}

/// Adds what the rule and the provider's version contribute, and settles the confidence.
pub fn supported(subject: &Subject, mut finding: Finding) -> Finding {
    if let Some(rule) = finding.rule.clone() {
        let locked = subject.kind.provider_version.as_ref();
        finding.note(rule.fixed_in.as_ref().map(|fixed| about_fix(fixed, locked)));
        finding.note(rule.caution.clone());
    }

    let is_planned = subject.plan.change.is_some() && subject.plan.planned_for.is_none();
    let is_in_doubt =
        finding.is_doubtful || finding.undecided.is_some() || !subject.rule_decides(&finding);
    if !is_planned || is_in_doubt {
        finding.confidence = Confidence::Likely;
    } else if finding.rule.is_some() {
        finding.confidence = Confidence::Proven;
    }

    finding
}
