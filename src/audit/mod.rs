//! The one pipeline: load, evaluate, fetch, diagnose, propose. What leaves it, through `redaction`, is redacted.

mod accepted;
pub mod demo;
mod doctor;
mod evidence;
mod foreign;
mod history;
mod options;
mod overlay;
mod pipeline;
mod planning;
mod redaction;
mod relations;
mod repair;
mod review;
mod saved;
mod snapshot;
mod state_marks;
mod states;
mod subjects;
mod tree;
mod trial;
mod var_files;
mod view;

use std::collections::HashSet;
use std::sync::Arc;

pub use self::accepted::Acceptance;
pub use self::doctor::{Check, Standing, examine};
use self::evidence::Evidence;
pub use self::options::{LiveMode, Options, load_rules};
pub use self::pipeline::{BEING_READ, Progress, Watch};
pub use self::repair::{Proving, Scope};
pub use self::review::{Review, review};
pub use self::snapshot::Snapshot;
pub use self::states::workspaces;
pub use self::tree::{Node, SourceHop};
pub use self::view::{Cell, FindingView, Group, Listed, Report, ResourceView, UndecidedView};
use crate::config::{Configuration, Evaluation};
use crate::diagnose::{Secrets, Subject, is_secret_name};
use crate::fix::Case;
use crate::live::Live;
use crate::model::{Diagnostic, Severity, Str, Value};

/// Evaluation recurses along references, so it needs far more than a thread's default. Untouched pages cost nothing.
pub const STACK_SIZE: usize = 512 << 20;

pub struct Audit {
    evidence: Arc<Evidence>,
    config: Configuration,
    /// Less its managed instances, which are in the cases.
    evaluation: Evaluation,
    /// In the order of their addresses.
    cases: Vec<Case>,
    secrets: Secrets,
    /// Says that other files of variables fit the state better than those that were loaded.
    var_file_warning: Option<Diagnostic>,
}

impl Audit {
    fn diagnosed(
        evidence: Arc<Evidence>,
        config: Configuration,
        evaluation: Evaluation,
        subjects: Vec<Subject>,
        keeps_record: bool,
    ) -> Self {
        let variables = |wanted: bool| {
            let all = evaluation.variables.iter();
            all.filter(move |(name, _, sensitive)| (*sensitive || is_secret_name(name)) == wanted)
                .map(|(_, value, _)| value)
        };
        let marked = variables(true)
            .chain(&evidence.secrets)
            .chain(sensitive_parts(&evaluation));
        let named = variables(false).chain(
            evaluation
                .providers
                .iter()
                .map(|provider| &provider.settings),
        );
        let secrets = Secrets::collect(subjects.iter(), marked, named);
        let mut cases: Vec<Case> = subjects.into_iter().map(Case::new).collect();
        if keeps_record {
            history::recall(&mut cases, &evidence);
        }
        relations::relate(
            &mut cases,
            if evidence.is_targeted {
                &[]
            } else {
                &evaluation.instances
            },
        );
        let mut audit = Self {
            cases,
            evidence,
            config,
            evaluation,
            secrets,
            var_file_warning: None,
        };
        audit.discount_wrong_var_files();
        audit
    }

    fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut all: Vec<Diagnostic> = [
            &self.evidence.diagnostics,
            &self.config.diagnostics,
            &self.evaluation.diagnostics,
        ]
        .into_iter()
        .flatten()
        .map(|diagnostic| Diagnostic {
            summary: self.secrets.scrub(&diagnostic.summary),
            ..diagnostic.clone()
        })
        .collect();
        all.extend(self.var_files_notice());
        all.sort_by_key(|diagnostic| diagnostic.severity);
        all
    }

    /// Whether a fault kept something from being checked, so that no findings does not mean clean.
    fn is_faulty(&self) -> bool {
        // A plan speaks for an expression that failed here, but what did not load at all may hide a silent finding.
        let evaluated = self
            .evaluation
            .diagnostics
            .iter()
            .filter(|_| self.evidence.plan.is_none());
        let mut diagnostics = self
            .evidence
            .diagnostics
            .iter()
            .chain(&self.config.diagnostics)
            .chain(evaluated);
        let is_broken = self.var_file_warning.is_some()
            || diagnostics.any(|diagnostic| diagnostic.severity == Severity::Error);
        is_broken
            || self.cases.iter().map(|case| &case.subject).any(|subject| {
                matches!(subject.live, Live::Failed(_))
                    || subject.plan_failure.is_some()
                    || !subject.direct.in_force.unknowns().is_empty()
            })
    }

    fn secret_names(&self) -> HashSet<Str> {
        let variables = self
            .evaluation
            .variables
            .iter()
            .filter(|(.., sensitive)| *sensitive)
            .map(|(name, ..)| name);
        variables
            .chain(
                self.cases
                    .iter()
                    .flat_map(|case| Secrets::marked_names(&case.subject)),
            )
            .cloned()
            .collect()
    }
}

/// The sensitive arguments of data sources, which are no subjects.
fn sensitive_parts(evaluation: &Evaluation) -> impl Iterator<Item = &Value> {
    evaluation
        .instances
        .iter()
        .flat_map(|data| data.sensitive.iter().filter_map(|path| data.value.at(path)))
}
