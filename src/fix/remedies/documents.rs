//! Joins the edits of single keys into one fix for the document that a string holds.

use super::job::{Candidates, Job};
use super::{embedded, spelling};
use crate::diagnose::{Difference, Finding, Remedy, written_differences};
use crate::fix::proof::Effect;
use crate::fix::{Draft, Safety};

/// Each key's edit reads the whole document. With more keys than this, little of the author's form would be left.
const MOST_KEYS: usize = 64;

/// One edit for each difference within the document, or else the document anew.
pub fn by_remedies(job: &Job) -> Candidates {
    let parts = job.finding.parts.iter();
    let by_keys = match can_copy(job, parts.clone().map(|part| &part.difference)) {
        true => joined(parts.map(|part| by_remedy(job, part))),
        false => None,
    };

    let writes_live = matches!(job.finding.remedy, Remedy::WriteLive);
    let whole = spelling::at_source(job).filter(|_| writes_live);

    by_keys.into_iter().chain(whole).collect()
}

/// Gives each key that differs its live value. `None` unless the value is a document, and each has an edit.
pub fn with_live_keys(job: &Job) -> Option<Draft> {
    let differences = written_differences(job.difference())?;
    let is_inner = |path| path != job.finding.path();
    if !differences.iter().all(|inner| is_inner(&inner.path)) || !can_copy(job, differences.iter())
    {
        return None;
    }

    let of_key = |difference| {
        let finding = Finding::new(difference, job.finding.verdict, "");
        let drafts = job.for_finding(&finding, |inner| inner.writing_live());
        drafts.into_iter().next()
    };

    // A key that is taken out was not live, so nothing is left to apply.
    Some(joined(differences.iter().map(of_key))?.with(Effect::Quiet))
}

fn can_copy<'d>(job: &Job, mut inner: impl ExactSizeIterator<Item = &'d Difference>) -> bool {
    inner.len() <= MOST_KEYS && inner.all(|one| embedded::is_as_returned(job.difference(), one))
}

fn by_remedy(job: &Job, part: &Finding) -> Option<Draft> {
    if part.verdict.is_real_change() && job.finding.undecided.is_none() {
        return None;
    }

    let all = job.for_finding(part, |inner| inner.of_remedy());
    let mut drafts = all.into_iter().flatten();
    drafts.find(|draft| !draft.edits.is_empty() && !draft.fix.is_choice)
}

fn joined(drafts: impl Iterator<Item = Option<Draft>>) -> Option<Draft> {
    let drafts: Vec<Draft> = drafts.collect::<Option<_>>()?;
    drafts.into_iter().reduce(join)
}

fn join(mut all: Draft, part: Draft) -> Draft {
    all.fix.title = "Write the document as the service returns it".into();
    if part.fix.safety != Safety::Safe {
        all.fix.safety = part.fix.safety;
    }

    all.edits.extend(part.edits);
    all.intent = all.intent.and(&part.intent);
    for doubt in part.doubts {
        if !all.doubts.contains(&doubt) {
            all.doubts.push(doubt);
        }
    }

    all
}
