//! From one difference to its finding. What no cause explains is a real change.

use super::causes::CAUSES;
use super::document::inner_differences;
use super::{Behaviour, Comparison, Confidence, Difference, Finding, Remedy, Subject, Verdict};
use crate::model::{Path, Value, text};
use crate::state::{Action, Change};

/// How many places within a document the evidence names.
const NAMED: usize = 5;

pub fn forces_replacement(change: &Change, path: &Path) -> bool {
    change
        .replace_paths
        .iter()
        .any(|forcing| path.is_within(forcing) || forcing.is_within(path))
}

pub fn judge(comparison: &Comparison, difference: &Difference) -> Finding {
    let subject = comparison.subject;
    let has_survived = subject.past.survived.contains(&difference.path);
    let explained =
        explain(comparison, difference).or_else(|| explain_within(comparison, difference));
    // A value that is back as it was may have been rolled back by hand. Its own spelling or default was not.
    let came_back = subject.past.came_back.contains(&difference.path);
    let is_own_form = |finding: &Finding| {
        finding
            .cause
            .is_some_and(|cause| matches!(cause.id, "normalized" | "reordered" | "null-vs-empty"))
    };
    let explained = explained.or_else(|| {
        by_shape(difference).filter(|finding| has_survived || (came_back && is_own_form(finding)))
    });
    let mut finding = supported(
        subject,
        explained.unwrap_or_else(|| real_change(comparison, difference)),
    );
    if (has_survived || came_back) && finding.cause.is_some() {
        finding.evidence.push(
            "An earlier audit saw this same difference, and an apply since has not ended it."
                .into(),
        );
        finding.confidence = Confidence::Proven;
    }
    let replaced = subject
        .change
        .as_deref()
        .filter(|change| change.action == Action::Replace);
    finding.replaces = replaced.is_some_and(|change| forces_replacement(change, &difference.path));
    let refusal = subject
        .rule_at(&difference.path, |rule| {
            rule.behaviour == Behaviour::UpdateRefused
        })
        .filter(|_| replaced.is_none());
    finding.note(refusal.map(|rule| rule.summary.clone()));
    let is_refused =
        refusal.is_some() || (replaced.is_none() && finding.rule.is_some_and(|rule| rule.refused));
    if is_refused && finding.verdict == Verdict::Perpetual {
        finding.verdict = Verdict::ApplyFails;
    }
    if comparison.outdates(difference) {
        finding.evidence.push(
            "The configuration no longer asks for this, so the plan is older than the files. Make a new plan.".into(),
        );
    }
    finding
}

fn explain(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    // No service stands behind Terraform's own resources, so only the configuration can make them recur.
    let is_own = comparison.subject.address.type_name() == "terraform_data";
    let causes = CAUSES.iter().filter(|_| {
        !is_own
            || difference
                .planned
                .as_ref()
                .is_some_and(|planned| !planned.unknowns().is_empty())
    });
    causes.into_iter().find_map(|cause| {
        Some(Finding {
            cause: Some(cause),
            ..(cause.explain)(comparison, difference)?
        })
    })
}

/// A document is noise only if every difference within it is. The commonest cause stands for them all.
fn explain_within(comparison: &Comparison, difference: &Difference) -> Option<Finding> {
    let inner =
        inner_differences(difference).filter(|_| comparison.edited_since(difference).is_none())?;
    let findings: Vec<Finding> = inner
        .iter()
        .map(|inner| explain(comparison, inner))
        .collect::<Option<_>>()?;
    let id = |finding: &Finding| finding.cause.map(|cause| cause.id);
    let is_addition = |finding: &&Finding| id(finding) == Some("server-added");
    let chief = findings
        .iter()
        .find(is_addition)
        .or_else(|| findings.iter().find(|f| id(f) != Some("null-vs-empty")))
        .or(findings.first())?;
    let is_respelling = findings
        .iter()
        .all(|finding| matches!(finding.remedy, Remedy::WriteLive | Remedy::Declare));
    let remedy = match findings
        .iter()
        .find(|finding| matches!(finding.remedy, Remedy::Warning(_)))
    {
        Some(warned) => warned.remedy.clone(),
        None if is_respelling => Remedy::WriteLive,
        None => Remedy::None,
    };
    let is_doubtful = findings.iter().any(|finding| finding.is_doubtful);
    Some(Finding {
        difference: difference.clone(),
        remedy,
        folds: None,
        is_doubtful,
        parts: findings.clone(),
        places: Some(places(difference, &inner)),
        ..chief.clone()
    })
}

fn places(outer: &Difference, inner: &[Difference]) -> String {
    let within = |inner: &Difference| {
        Path::from_iter(
            inner.path.steps()[outer.path.steps().len()..]
                .iter()
                .cloned(),
        )
    };
    let more = if inner.len() > NAMED {
        format!(" and {} more", inner.len() - NAMED)
    } else {
        String::new()
    };
    format!(
        "The documents differ at {}{more}.",
        text::join(inner.iter().take(NAMED).map(within), ", ")
    )
}

/// The finding that a difference is once it has survived an apply.
fn by_shape(difference: &Difference) -> Option<Finding> {
    let (cause, clause) = CAUSES
        .iter()
        .find_map(|cause| Some((*cause, (cause.suspect)(difference)?)))?;
    let remedy = match cause.id {
        "normalized" | "reordered" | "null-vs-empty" => {
            Remedy::Consider("Check that it means the same.")
        }
        "server-default" => Remedy::Consider("Check that it is the one that you want."),
        "server-added" => Remedy::Consider("Check that it belongs there."),
        _ => Remedy::NOT_IN_FORCE,
    };
    let finding = Finding::new(
        difference,
        Verdict::Perpetual,
        format!("It returns after an apply, so {clause}."),
    );
    Some(Finding {
        cause: Some(cause),
        ..finding.remedied_by(remedy)
    })
}

fn real_change(comparison: &Comparison, difference: &Difference) -> Finding {
    let (subject, commit) = (comparison.subject, comparison.edited_since(difference));
    let is_unknown = matches!(difference.planned, Some(Value::Unknown(_)));
    let mut finding = match (difference.drifted, is_unknown) {
        (true, _) => Finding::new(
            difference,
            Verdict::Drift,
            "It changed outside Terraform; the next apply overwrites that.",
        )
        .because("Live differs from the state, and nothing shows that the two mean the same."),
        (false, true) => Finding::new(
            difference,
            Verdict::Pending,
            "It depends on something that the next apply changes.",
        ),
        (false, false) => {
            let summary =
                "The configuration differs from what was applied; the next apply changes it.";
            let shown = commit
                .map(|commit| format!("The configuration had the live value in commit {commit}."));
            Finding::new(difference, Verdict::Pending, summary).because(
                shown.unwrap_or("Nothing shows that the difference has survived an apply.".into()),
            )
        }
    };
    let awaited = difference.awaited().filter(|_| is_unknown);
    finding.note(awaited.map(|all| format!("It waits for {}.", text::join(all, ", "))));
    let inner = inner_differences(difference)
        .filter(|inner| inner.iter().any(|inner| inner.path != difference.path));
    finding.places = inner.map(|inner| places(difference, &inner));
    let has_outlived = [&subject.past.outlived_write, &subject.past.came_back]
        .iter()
        .any(|paths| paths.contains(&difference.path));
    let suspicion = CAUSES
        .iter()
        .find_map(|cause| Some((cause.id, (cause.suspect)(difference)?)));
    // Any value could be one that the service ignores, so that is worth saying only with a reason.
    if let Some((id, clause)) =
        suspicion.filter(|(id, _)| commit.is_none() && (*id != "write-ignored" || has_outlived))
    {
        let seen = if has_outlived {
            "An earlier audit saw it too, and the state was written since. "
        } else {
            ""
        };
        finding.note([format!(
            "{seen}If {clause}, this is perpetual ({id}). To settle that, apply it and audit again with --applied."
        )]);
    }
    if subject.change.is_none() {
        finding.evidence.push(
            "There is no plan for it, so this is tfsettle's own comparison and not the provider's."
                .into(),
        );
    }
    Finding {
        confidence: if commit.is_some() {
            Confidence::Proven
        } else {
            Confidence::Likely
        },
        ..finding
    }
}

/// Adds what the rule and the provider's version contribute, and settles the confidence.
pub fn supported(subject: &Subject, mut finding: Finding) -> Finding {
    if let Some(rule) = finding.rule {
        finding.note(rule.fixed_in.as_ref().map(|fixed| match &subject.provider_version {
            Some(version) if version < fixed => {
                format!("The provider copes with this from {fixed}, and {version} is locked.")
            }
            Some(version) => format!("The provider should cope with this from {fixed}, yet {version} plans it."),
            None => format!("The provider copes with this from {fixed}; no lock file says which version is in use."),
        }));
        finding.note(rule.caution.clone());
    }
    let is_planned = subject.change.is_some() && subject.planned_for.is_none();
    if !is_planned || finding.is_doubtful {
        finding.confidence = Confidence::Likely;
    } else if finding.rule.is_some() || finding.verdict == Verdict::Drift {
        finding.confidence = Confidence::Proven;
    }
    finding
}
