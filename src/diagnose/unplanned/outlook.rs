//! What can be said of an apply's effect on unplanned drift, and the finding that says it.

use crate::diagnose::document::{inner_differences, places};
use crate::diagnose::{Comparison, Difference, Finding, Outlook, Row, Side, Subject, Verdict};
use crate::model::{Action, Path};

/// What the configuration says of a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// It gives a value, so the ordinary comparison speaks for the place.
    Known,
    Unset,
    /// It sets the top-level attribute, to a value that is not wholly known.
    Unknown,
    /// Nothing is known of the object's configuration.
    Undetermined,
}

impl Setting {
    pub fn is_in_doubt(self) -> bool {
        matches!(self, Self::Unknown | Self::Undetermined)
    }
}

/// Whether a plan was made with the real configuration of the attribute that `path` lies in.
pub fn plan_speaks_for(subject: &Subject, path: &Path) -> bool {
    subject.plan.change.as_ref().is_some_and(|change| {
        let mut uncompared = change.uncompared.iter().flatten();
        !uncompared.any(|(attribute, _)| path.starts_with(attribute))
    })
}

fn outlook(subject: &Subject, row: &Row, setting: Setting) -> Outlook {
    let change = subject.plan.change.as_deref();
    let is_tainted = subject.stored.as_ref().is_some_and(|stored| stored.tainted);
    let is_replaced = is_tainted || change.is_some_and(|change| change.action == Action::Replace);

    let is_kept = if plan_speaks_for(subject, &row.path) {
        let is_no_op = change.is_some_and(|change| change.action == Action::NoOp);
        is_no_op || !row.differs(Side::Planned, Side::Live)
    } else {
        setting == Setting::Unset && is_kept_when_unset(subject, &row.path)
    };

    if is_kept && !is_replaced {
        Outlook::LeftAlone
    } else {
        Outlook::Unknown
    }
}

/// A schema does not say which blocks are computed, so for those it takes a rule.
fn is_kept_when_unset(subject: &Subject, path: &Path) -> bool {
    let is_computed = subject
        .schema_at(&path.prefix(1))
        .is_some_and(|schema| schema.computed && !schema.block && !schema.nested);

    let rule = subject.rule_at(path, |rule| rule.behaviour.is_about_removal());
    is_computed || rule.is_some()
}

pub fn finding(comparison: &Comparison, row: &Row, setting: Setting) -> Finding {
    let outlook = outlook(comparison.subject, row, setting);
    let is_left_alone = outlook == Outlook::LeftAlone;

    let summary = if is_left_alone {
        "It changed outside Terraform, and no apply undoes that."
    } else {
        "It changed outside Terraform. Whether an apply undoes that is not known."
    };

    let evidence = match setting {
        Setting::Known | Setting::Unset => {
            "The configuration leaves it unset, and no other resource in the state declares it."
        }
        Setting::Unknown => {
            "Its configured value is not known, so only the state and live were compared."
        }
        Setting::Undetermined if comparison.subject.context.block.is_some() => {
            "The instances of its block are not known, so only the state and live were compared."
        }
        Setting::Undetermined => {
            "The object's configuration is not known, so only the state and live were compared. \
            It may have an ignore_changes for this."
        }
    };

    let difference = Difference {
        drifted: true,
        ..Difference::at(row, row.get(Side::Live).filter(|_| is_left_alone))
    };

    Finding {
        outlook,
        places: places_in_document(row),
        ..Finding::new(&difference, Verdict::Drift, summary).because(evidence)
    }
}

fn places_in_document(row: &Row) -> Option<String> {
    let whole = Difference::at(row, row.get(Side::State));
    let inner = inner_differences(&whole)?;
    let goes_deeper = inner.iter().any(|inner| inner.path != whole.path);

    goes_deeper.then(|| places(&whole, &inner))
}
