//! The fixes that each remedy calls for, other than `ignore_changes`.

mod absorb;
mod declare;
mod manual;
mod prescribed;
mod relocate;
mod removal;
mod reorder;
mod spelling;
mod wrap;

use std::sync::Arc;

use super::proof::Effect;
use super::sites::Sites;
use super::{Case, Draft, Edit, Fix, Safety, Trials, hcl};
use crate::config::syntax::{Expr, Span};
use crate::config::{Instance, Origin, Traced};
use crate::diagnose::{
    Comparison, DeferredRead, Difference, Finding, Remedy, Secrets, Subject, Verdict,
};
use crate::model::{Path, Value};

/// Ways to make one fix, best first. The first that holds is offered.
pub type Candidates = Vec<Draft>;

/// What is worked out once for many findings.
#[derive(Default)]
pub struct Shared {
    sites: Sites,
    tables: wrap::Tables,
    owners: absorb::Owners,
}

/// A finding, and what there is to know about it.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// In the order of their addresses.
    pub cases: &'a [Case],
    pub comparison: &'a Comparison<'a>,
    pub instance: &'a Instance,
    pub finding: &'a Finding,
    pub traced: &'a dyn Fn() -> Option<&'a Traced<'a>>,
    pub trials: &'a dyn Trials,
    pub shared: &'a Shared,
    pub secrets: &'a Secrets,
    /// `terraform`, with what selects the workspace.
    pub tool: &'a str,
}

impl<'a> Job<'a> {
    fn subject(&self) -> &'a Subject {
        self.comparison.subject
    }

    fn difference(&self) -> &'a Difference {
        &self.finding.difference
    }

    /// In the configuration, going on into a document.
    fn place(&self) -> Path {
        let Difference {
            path, config_path, ..
        } = self.difference();

        config_path
            .steps()
            .iter()
            .chain(path.steps().iter().skip(config_path.steps().len()))
            .cloned()
            .collect()
    }

    fn is_within_document(&self) -> bool {
        self.place() != self.difference().config_path
    }

    fn origin(&self, place: &Path) -> Option<Arc<Origin>> {
        (self.traced)()?.origin(place)
    }

    /// Where the value at `place` is made.
    fn source(&self, place: &Path) -> Option<Span> {
        self.origin(place)?.maker().span.clone()
    }

    /// The argument that the finding lies in, and the number of steps from it to the finding.
    fn argument(&self) -> Option<(&'a Expr, usize)> {
        let (block, rest) = self
            .instance
            .resource
            .block_at(&self.difference().config_path);

        let expr = block
            .body
            .value(rest.first()?.name()?)
            .filter(|expr| !expr.span.source.is_json())?;

        Some((expr, rest.len() - 1)).filter(|_| !self.is_within_document())
    }

    fn public_live(&self) -> Option<&'a Value> {
        public_live(self.comparison, self.difference(), self.secrets)
    }

    /// Best first. The choices come after `ignore_changes`.
    pub fn fixes(&self) -> Vec<Candidates> {
        let finding = self.finding;
        if !finding.verdict.is_real_change() {
            return self.of_remedy();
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
        if guesses
            .iter()
            .filter_map(|drafts| drafts.first())
            .any(is_kept)
        {
            kept.clear();
        }

        [kept].into_iter().chain(guesses).collect()
    }

    /// The fixes for the finding's cause, be that known or suspected.
    fn of_remedy(&self) -> Vec<Candidates> {
        let finding = self.finding;
        let advice = |title: &str| vec![Fix::new(title, Safety::Manual).choice().into()];
        let own = match &finding.remedy {
            _ if !finding.parts.is_empty() => vec![self.within_document()],
            Remedy::None => Vec::new(),
            Remedy::WriteLive if self.difference().is_permutation() => vec![reorder::drafts(self)],
            Remedy::WriteLive => vec![spelling::drafts(self)],
            // An empty value that was written out may have been meant, and the service's would reverse it.
            Remedy::Declare if self.difference().is_configured() => {
                vec![
                    self.keep_live(
                        "The configuration asks for none, so this may reverse its intent.",
                    ),
                ]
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
        };

        let rule = finding.rule.as_deref();
        let by_hand = [
            rule.and_then(|rule| manual::upgrade(self, rule)),
            rule.and_then(|rule| manual::command(self, rule)),
        ];

        let prescribed = prescribed::draft(self).into_iter().map(|draft| vec![draft]);
        prescribed
            .chain(own)
            .chain(by_hand.into_iter().flatten().map(|fix| vec![fix.into()]))
            .collect()
    }

    /// Writes a live value that may mean something else.
    fn keep_live(&self, caution: &str) -> Candidates {
        let drafts = match (self.public_live(), self.difference()) {
            (None, _) => Vec::new(),
            (_, difference) if difference.path.root().is_none() => Vec::new(),
            (_, difference) if difference.is_permutation() => reorder::drafts(self),
            (_, Difference { live: None, .. }) => removal::drop(self).into_iter().collect(),
            (_, Difference { config: None, .. }) => declare::drafts(self),
            _ => spelling::at_source(self).into_iter().collect(),
        };

        let effect = if self.finding.verdict == Verdict::Drift {
            Effect::KeepsLive
        } else {
            Effect::Quiet
        };

        let keep = |draft: Draft| {
            let (first, rest) = draft.fix.title.split_at(1);
            let fix = Fix::new(
                format!("Keep the live value: {}{rest}", first.to_lowercase()),
                Safety::Unsafe,
            );

            Draft::new(fix.note(caution).choice(), draft.edits).with(effect)
        };

        drafts.into_iter().map(keep).collect()
    }

    /// One edit for each difference within a document, or else the document anew.
    fn within_document(&self) -> Candidates {
        let of_part = |finding| {
            let part = Job { finding, ..*self };
            let is_real = part.finding.verdict.is_real_change() && self.finding.undecided.is_none();
            let drafts = if is_real {
                Vec::new()
            } else {
                part.of_remedy()
            };

            drafts
                .into_iter()
                .flatten()
                .find(|draft| !draft.edits.is_empty() && !draft.fix.is_choice)
        };

        let parts: Option<Vec<Draft>> = self.finding.parts.iter().map(of_part).collect();
        let joined = parts.and_then(|parts| {
            parts.into_iter().reduce(|mut all, part| {
                all.fix.title = "Write the document as the service returns it".into();
                all.fix.safety = if part.fix.safety == Safety::Safe {
                    all.fix.safety
                } else {
                    part.fix.safety
                };

                all.edits.extend(part.edits);
                for doubt in part.doubts {
                    if !all.doubts.contains(&doubt) {
                        all.doubts.push(doubt);
                    }
                }

                Draft {
                    intent: all.intent.and(&part.intent),
                    ..all
                }
            })
        });

        let whole =
            spelling::at_source(self).filter(|_| matches!(self.finding.remedy, Remedy::WriteLive));
        joined.into_iter().chain(whole).collect()
    }
}

/// The live value, unless it is a secret, which is never copied into a file.
fn public_live<'d>(
    comparison: &Comparison,
    difference: &'d Difference,
    secrets: &Secrets,
) -> Option<&'d Value> {
    let subject = comparison.subject;
    let live = difference.live.as_ref().unwrap_or(&Value::Null);
    let is_hidden = |side: &Option<Value>, path: &Path| {
        side.iter()
            .any(|all| secrets.hidden_depth(subject, all, path).is_some())
    };

    let is_secret = difference
        .path
        .names()
        .any(|name| secrets.is_secret_text(name))
        || is_hidden(&comparison.prior, &difference.path)
        || is_hidden(&comparison.config, &difference.config_path)
        || *secrets.redact(subject, &difference.path, live) != *live;

    (!is_secret).then_some(live)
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

/// The command that restores what drifted.
pub fn restoring(subject: &Subject, tool: &str) -> Fix {
    let target = shlex::try_quote(&subject.address.to_string())
        .map(|address| format!("{tool} apply -target={address}"))
        .ok();

    let fix = Fix::new("Restore the configured value", Safety::Manual)
        .note("It overwrites the live value, and applies any other change to this object. Add your usual variables.");
    Fix {
        command: target,
        ..fix
    }
}

fn read_sooner(
    DeferredRead {
        always_changing,
        depends_on,
        ..
    }: &DeferredRead,
) -> Vec<Candidates> {
    let first = always_changing.iter().map(|other| {
        vec![
            Fix::new(
                format!("Settle {other}, which it waits for"),
                Safety::Manual,
            )
            .into(),
        ]
    });

    let edits: Vec<Edit> = depends_on
        .iter()
        .filter(|span| !span.source.is_json())
        .map(hcl::remove)
        .collect();

    let removal = edits.first().map(|edit| {
        format!(
            "Remove the depends_on in {}",
            edit.span.source.path.display()
        )
    });

    let removal = removal.map(|title| {
        Fix::new(title, Safety::Unsafe)
            .note("The order of the apply then rests on references alone.")
    });

    first
        .chain(removal.map(|fix| vec![Draft::new(fix, edits).with(Effect::Delayed)]))
        .collect()
}
