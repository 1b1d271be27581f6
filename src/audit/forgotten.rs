//! Keeps a forgotten `--var-file` from looking like a hundred pending edits.

use std::collections::HashSet;
use std::path::{Path as FilePath, PathBuf};

use super::{Audit, subjects};
use crate::config::Evaluator;
use crate::diagnose::{Verdict, diagnose};
use crate::model::{Address, Diagnostic, Path, text};

/// Each file that is tried costs an evaluation.
const MAX_TRIED: usize = 32;

impl Audit {
    /// A plan records the values that it was made with, so with one no file can be forgotten.
    fn unloaded_files(&self) -> &[PathBuf] {
        if self.evidence.plan.is_some() {
            &[]
        } else {
            &self.config.unloaded_var_files
        }
    }

    /// The edits that would be pending if `file` were loaded, by their top-level attribute.
    fn unsettled_with(&self, file: &FilePath) -> HashSet<(Address, Path)> {
        let config = self.config.with_inputs(|inputs| inputs.add_file(file));
        let mut evaluation = Evaluator::new(&config, &*self.evidence).run();
        let mut unsettled = HashSet::new();
        for mut subject in subjects::gather(&self.evidence, &config, &mut evaluation) {
            match self.case_of(&subject.address) {
                Some(case) => subject.live = self.cases[case].subject.live.clone(),
                None if self.evidence.is_targeted => continue,
                None => {}
            }
            let pending = diagnose(&subject)
                .findings
                .into_iter()
                .filter(|finding| finding.verdict == Verdict::Pending);
            unsettled
                .extend(pending.map(|finding| (subject.address.clone(), finding.path().prefix(1))));
        }
        unsettled
    }

    /// If an unloaded file fits the state better, the pending edits that it explains become unchecked.
    pub(super) fn discount_forgotten_file(&mut self) {
        let pending = self.cases.iter().flat_map(|case| {
            let findings = case
                .findings
                .iter()
                .filter(|finding| finding.verdict == Verdict::Pending);
            findings.map(|finding| (&case.subject.address, finding.path().root()))
        });
        let pending = pending.collect::<HashSet<_>>().len();
        let files = self
            .unloaded_files()
            .iter()
            .take(if pending == 0 { 0 } else { MAX_TRIED });
        let best = files
            .map(|file| (self.unsettled_with(file), file.clone()))
            .min_by_key(|(left, _)| left.len());
        let Some((left, file)) = best.filter(|(left, _)| left.len() < pending) else {
            return;
        };
        for case in &mut self.cases {
            let before = case.findings.len();
            let remains =
                |path: &Path| left.contains(&(case.subject.address.clone(), path.prefix(1)));
            case.findings
                .retain(|finding| finding.verdict != Verdict::Pending || remains(finding.path()));
            if case.findings.len() < before {
                case.unchecked.push(
                    format!(
                        "it has a pending edit only if {} is not meant to be loaded",
                        file.display()
                    )
                    .into(),
                );
            }
        }
        self.forgotten_file = Some(file);
    }

    pub(super) fn unloaded_files_notice(&self) -> Option<Diagnostic> {
        if let Some(file) = self.forgotten_file.as_ref().map(|file| file.display()) {
            return Some(
                Diagnostic::error(format!("{file} was not loaded, and the state fits its values"))
                    .help(format!("pass --var-file {file}; if Terraform runs without it, pass --var-file /dev/null")),
            );
        }
        let files = text::join(
            self.unloaded_files().iter().map(|file| file.display()),
            ", ",
        );
        (!files.is_empty()).then(|| {
            Diagnostic::warning(format!(
                "these files set variables and were not loaded: {files}"
            ))
            .help("if Terraform runs with one, pass it with --var-file")
        })
    }
}
