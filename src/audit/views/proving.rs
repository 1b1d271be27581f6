//! Hands on what an apply has proved: to the team's file, or as a rule. Neither ever gets a secret.

use super::FindingView;
use crate::audit::Audit;
use crate::audit::inputs::Proofs;
use crate::diagnose::{Attestation, Comparison, DraftedRule, Finding, NoRule, Subject, draft_rule};
use crate::fix::Patch;
use crate::model::Diagnostic;

/// What `verify --save` does.
pub struct Sharing {
    /// `None` if the file stays as it is.
    pub patch: Option<Patch>,
    pub added: usize,
    pub dropped: usize,
    /// The proofs that stay on this machine, since a short secret could be guessed from its digest.
    pub withheld: usize,
}

fn is_verified(subject: &Subject, finding: &Finding) -> bool {
    let attestation = subject.context.history.survived.get(finding.path());
    finding.verdict.recurs() && matches!(attestation, Some(Attestation::Verified(_)))
}

impl Audit {
    /// The findings that `verify` has seen straight after an apply.
    fn verified(&self) -> impl Iterator<Item = (&Subject, &Finding)> {
        self.cases.iter().flat_map(|case| {
            let subject = &case.subject;
            let findings = case.findings.iter().map(move |finding| (subject, finding));
            findings.filter(|(subject, finding)| is_verified(subject, finding))
        })
    }

    pub fn verified_count(&self) -> usize {
        self.verified().count()
    }

    pub fn sharing(&self) -> Result<Sharing, Diagnostic> {
        let mut public = Vec::new();
        for case in self.cases.iter().filter(|case| !case.findings.is_empty()) {
            let subject = &case.subject;
            let comparison = Comparison::new(subject);

            let verified = case.findings.iter().filter(|one| is_verified(subject, one));
            let shared = verified.filter(|finding| self.is_public(&comparison, finding));
            public.extend(shared.map(|finding| (subject, finding)));
        }

        // A proof is dropped only where this audit would have seen its difference.
        let is_planned = |subject: &Subject| subject.plan.change.is_some();
        let mut objects = self.cases.iter().map(|case| &case.subject);
        let are_all = !self.inputs().is_targeted
            && !self.is_faulty()
            && objects.all(|subject| is_planned(subject) || !subject.address.is_managed());

        let still_holds = self.cases.iter().flat_map(|case| {
            let survived = &case.subject.context.history.survived;
            let is_shared =
                |one: &&Finding| matches!(survived.get(one.path()), Some(Attestation::Shared(_)));
            case.findings
                .iter()
                .filter(is_shared)
                .map(|finding| (&case.subject, finding))
        });

        let withheld = self.verified_count() - public.len();
        public.extend(still_holds);
        let saving = Proofs::saving(&public, are_all, self.inputs())?;

        Ok(Sharing {
            patch: saving.patch,
            added: saving.added,
            dropped: saving.dropped,
            withheld,
        })
    }

    pub fn rule_for(&self, view: &FindingView) -> Result<DraftedRule, NoRule> {
        let case = &self.cases[view.resource];
        let finding = &case.findings[view.position];
        if view.path != *finding.path() {
            return Err(NoRule::Secret);
        }

        let is_public = self.is_public(&Comparison::new(&case.subject), finding);
        draft_rule(&case.subject, finding, is_public)
    }

    /// Whether a report would show its place and all its values. A whole object is never taken to be.
    fn is_public(&self, comparison: &Comparison, finding: &Finding) -> bool {
        let difference = &finding.difference;
        let path = &difference.path;
        let hidden_depth = self.hidden_depth(comparison, path, &difference.config_path);
        if path.root().is_none() || hidden_depth.is_some() || self.scrubbed(path) != *path {
            return false;
        }

        let sides = [&difference.planned, &difference.state, &difference.live].map(Option::as_ref);
        let shown = self
            .secrets
            .redact_sides(comparison.subject, path, sides, false);

        let mut pairs = sides.into_iter().zip(&shown);
        pairs.all(|(raw, shown)| raw == shown.as_deref())
    }
}
