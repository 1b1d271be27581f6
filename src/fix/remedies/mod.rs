//! The fixes that each remedy calls for, other than `ignore_changes`.

mod absorb;
mod declare;
mod drift;
mod job;
mod manual;
mod prescribed;
mod relocate;
mod removal;
mod reorder;
mod spelling;
mod titles;
mod wrap;

pub use self::drift::for_drift;
use self::job::Candidates;
pub use self::job::{Job, Shared};
use super::proof::Effect;
use super::{Draft, Edit, Fix, Safety, hcl};
use crate::diagnose::{DeferredRead, Finding, Remedy, Verdict};

impl<'a> Job<'a> {
    /// Best first. The choices come after `ignore_changes`.
    pub fn fixes(&self) -> Vec<Candidates> {
        let finding = self.finding;
        if !finding.verdict.is_real_change() {
            return self.of_remedy();
        }

        // A value that the user supplies elsewhere is not to be replaced by a literal.
        let configured = self.difference().path.root();
        let configured = configured.and_then(|name| self.instance.value.get(name));
        let is_unknown = || configured.is_some_and(|value| !value.unknowns().is_empty());
        if !finding.is_planned() && is_unknown() {
            return Vec::new();
        }

        let mut kept = match finding.verdict {
            Verdict::Drift => {
                self.keep_live("It keeps the change that was made outside Terraform.")
            }
            _ => Vec::new(),
        };

        let mut guesses = match finding.undecided {
            Some(_) => self.of_remedy(),
            None => Vec::new(),
        };

        for draft in guesses.iter_mut().flatten() {
            *draft = guessed(draft.clone(), finding.verdict);
        }

        // Where the two come to the same edit, it is offered once.
        let is_kept = |draft: &Draft| kept.iter().any(|own| own.edits == draft.edits);
        let mut best_guesses = guesses.iter().filter_map(|drafts| drafts.first());
        if best_guesses.any(is_kept) {
            kept.clear();
        }

        [kept].into_iter().chain(guesses).collect()
    }

    /// The fixes for the finding's cause, be that known or suspected.
    fn of_remedy(&self) -> Vec<Candidates> {
        let mut all = Vec::new();
        if let Some(draft) = prescribed::draft(self) {
            all.push(vec![draft]);
        }
        all.extend(self.own_drafts());

        if let Some(rule) = self.rule() {
            let by_hand = [manual::upgrade(self, rule), manual::command(self, rule)];
            for fix in by_hand.into_iter().flatten() {
                all.push(vec![fix.into()]);
            }
        }

        all
    }

    /// Those that need no rule.
    fn own_drafts(&self) -> Vec<Candidates> {
        if !self.finding.parts.is_empty() {
            return vec![self.within_document()];
        }

        let advice = |title: &str| vec![Fix::new(title, Safety::Manual).choice().into()];
        match &self.finding.remedy {
            Remedy::None => Vec::new(),
            Remedy::WriteLive if self.difference().is_permutation() => vec![reorder::drafts(self)],
            Remedy::WriteLive => vec![spelling::drafts(self)],
            // An empty value that was written out may have been meant, and the service's would reverse it.
            Remedy::Declare if self.difference().is_configured() => {
                let caution = "The configuration asks for none, so this may reverse its intent.";
                vec![self.keep_live(caution)]
            }
            Remedy::Declare => vec![declare::drafts(self)],
            Remedy::Relocate(target) => vec![relocate::drafts(self, target)],
            Remedy::Rename(name) => vec![relocate::rename(self, name).into_iter().collect()],
            Remedy::Drop => vec![removal::drop(self).into_iter().collect()],
            Remedy::Absorb(owners) => {
                vec![
                    absorb::drafts(self, owners),
                    advice("Declare it in only one of the two resources"),
                ]
            }
            Remedy::StateRemoval => removal::fixes(self),
            Remedy::Stabilise => vec![
                self.keep_live("Every instance, and every new one, then has this same value."),
                advice(
                    "Take the value from a resource that keeps it, such as time_static or random_uuid",
                ),
            ],
            Remedy::ReadSooner(deferred) => read_sooner(deferred),
            Remedy::Consider(caution) => vec![self.keep_live(caution)],
            Remedy::Warning(title) => vec![advice(title)],
        }
    }

    /// Writes a live value that may mean something else.
    fn keep_live(&self, caution: &str) -> Candidates {
        let effect = if self.finding.verdict == Verdict::Drift {
            Effect::KeepsLive
        } else {
            Effect::Quiet
        };

        let keep = |draft: Draft| {
            let (initial, rest) = draft.fix.title.split_at(1);
            let title = format!("Keep the live value: {}{rest}", initial.to_lowercase());
            let fix = Fix::new(title, Safety::Unsafe).note(caution).choice();

            Draft::new(fix, draft.edits).with(effect)
        };

        self.writing_live().into_iter().map(keep).collect()
    }

    fn writing_live(&self) -> Candidates {
        let difference = self.difference();
        if self.public_live().is_none() || difference.path.root().is_none() {
            return Vec::new();
        }

        if difference.is_permutation() {
            reorder::drafts(self)
        } else if difference.live.is_none() {
            removal::drop(self).into_iter().collect()
        } else if difference.config.is_none() {
            declare::drafts(self)
        } else {
            spelling::at_source(self).into_iter().collect()
        }
    }

    /// One edit for each difference within a document, or else the document anew.
    fn within_document(&self) -> Candidates {
        let parts = self.finding.parts.iter();
        let of_parts: Option<Vec<Draft>> = parts.map(|part| self.of_part(part)).collect();
        let joined = of_parts.and_then(|drafts| drafts.into_iter().reduce(join_parts));

        let writes_live = matches!(self.finding.remedy, Remedy::WriteLive);
        let whole = spelling::at_source(self).filter(|_| writes_live);

        joined.into_iter().chain(whole).collect()
    }

    /// The best edit for one difference within a document.
    fn of_part(&self, part: &'a Finding) -> Option<Draft> {
        if part.verdict.is_real_change() && self.finding.undecided.is_none() {
            return None;
        }

        let job = Job {
            finding: part,
            ..*self
        };
        let mut drafts = job.of_remedy().into_iter().flatten();
        drafts.find(|draft| !draft.edits.is_empty() && !draft.fix.is_choice)
    }
}

fn join_parts(mut all: Draft, part: Draft) -> Draft {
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

/// A fix for a cause that is only suspected.
fn guessed(mut draft: Draft, verdict: Verdict) -> Draft {
    draft.fix.is_choice = true;
    if draft.edits.is_empty() {
        return draft;
    }

    draft.intent.is_guess = true;
    draft.fix.safety = Safety::Unsafe;
    draft.fix = draft.fix.note(match verdict {
        Verdict::Drift => "The cause is only suspected. If someone changed the live value, this keeps that change, and would undo what the configuration means.",
        _ => "The cause is only suspected. If the change to the configuration is meant, this would undo that edit.",
    });

    draft
}

fn read_sooner(deferred: &DeferredRead) -> Vec<Candidates> {
    let mut all = Vec::new();

    if let Some(other) = deferred.always_changing() {
        let title = format!("Settle {other}, which it waits for");
        all.push(vec![Fix::new(title, Safety::Manual).into()]);
    }

    let removals: Vec<Edit> = deferred
        .depends_on
        .iter()
        .filter(|span| !span.source.is_json())
        .map(hcl::remove)
        .collect();

    if let Some(first) = removals.first() {
        let file = first.span.source.path.display();
        let fix = Fix::new(format!("Remove the depends_on in {file}"), Safety::Unsafe)
            .note("The order of the apply then rests on references alone.");
        all.push(vec![Draft::new(fix, removals).with(Effect::Delayed)]);
    }

    all
}
