//! Keeps a forgotten or a wrong `--var-file` from looking like a hundred pending edits.

use std::collections::HashSet;
use std::path::{Path as FilePath, PathBuf};

use super::subjects;
use crate::audit::Audit;
use crate::config::{Evaluator, VariableSources};
use crate::diagnose::{Finding, Subject, Unchecked, Verdict, diagnose};
use crate::model::{Address, Diagnostic, Path, text};

/// Each choice that is tried costs an evaluation.
const MAX_TRIED: usize = 32;
/// Passed as a file of variables, it says that the others are the right ones.
const NO_FILE: &str = "/dev/null";

/// An object, and a top-level attribute or the empty path.
type Place = (Address, Path);

/// Another choice of variable files than the one that the flags make.
enum OtherChoice {
    Also(PathBuf),
    Without(PathBuf),
    Instead { chosen: PathBuf, other: PathBuf },
}

impl OtherChoice {
    fn make(&self, inputs: &mut VariableSources) {
        match self {
            Self::Also(file) => inputs.add_file(file),
            Self::Without(chosen) => inputs.replace_file(chosen, None),
            Self::Instead { chosen, other } => inputs.replace_file(chosen, Some(other)),
        }
    }

    /// Completes "Terraform runs ...".
    fn describe(&self, root: &FilePath) -> String {
        let name = |file: &FilePath| {
            file.strip_prefix(root)
                .unwrap_or(file)
                .display()
                .to_string()
        };

        match self {
            Self::Also(file) => format!("with {}", name(file)),
            Self::Without(chosen) => format!("without {}", name(chosen)),
            Self::Instead { chosen, other } => {
                format!("with {} in place of {}", name(other), name(chosen))
            }
        }
    }

    fn warning(&self, root: &FilePath) -> Diagnostic {
        let remedy = match self {
            Self::Also(file) | Self::Instead { other: file, .. } => {
                format!("pass --var-file {}", file.display())
            }
            Self::Without(_) => "leave that --var-file out".into(),
        };

        let summary = format!(
            "the state fits the variables better {}",
            self.describe(root)
        );

        Diagnostic::warning(summary).help(format!(
            "{remedy}, or check the workspace; if the files are right as they are, add --var-file {NO_FILE}"
        ))
    }
}

/// A change that the configuration asks for, whether it was called pending or a respelling.
fn is_configured_change(finding: &Finding) -> bool {
    finding.is_planned() && !finding.difference.drifted
}

/// The top-level attribute of each configured change, or the empty path.
fn changed_paths(findings: &[Finding]) -> impl Iterator<Item = Path> {
    findings
        .iter()
        .filter(|finding| is_configured_change(finding))
        .map(|finding| finding.path().prefix(1))
}

/// Whether both configure the same known value for the attribute at `path`.
fn is_untouched(audited: &Subject, other: &Subject, path: &Path) -> bool {
    let (Some(audited), Some(other)) = (audited.instance(), other.instance()) else {
        return false;
    };
    if path.root().is_none() {
        return false;
    }

    let value = audited.value.at(path);
    let is_known = value.is_none_or(|value| value.unknowns().is_empty());
    is_known && value == other.value.at(path)
}

impl Audit {
    /// A plan records the values that it was made with, so with one no file can be forgotten.
    fn may_have_wrong_files(&self) -> bool {
        let chosen = self.config.chosen_var_files();
        let is_confirmed = chosen.iter().any(|file| file == FilePath::new(NO_FILE));
        self.inputs().plan.is_none() && !is_confirmed
    }

    fn other_choices(&self) -> Vec<OtherChoice> {
        let chosen = self.config.chosen_var_files();
        let mut choices: Vec<_> = chosen.iter().cloned().map(OtherChoice::Without).collect();

        for other in self.config.nearby_var_files() {
            choices.extend(chosen.iter().map(|chosen| OtherChoice::Instead {
                chosen: chosen.clone(),
                other: other.clone(),
            }));

            choices.push(OtherChoice::Also(other));
        }

        choices.truncate(MAX_TRIED);
        choices
    }

    /// The changes that the configuration would ask for under `choice`. `None` if a variable would then lack a value.
    fn changes_under(&self, choice: &OtherChoice) -> Option<HashSet<Place>> {
        let config = self.config.with_variables(|inputs| choice.make(inputs));
        let mut evaluation = Evaluator::new(&config, &self.objects).run();
        let faults = config.diagnostics.len() + evaluation.diagnostics.len();
        if faults > self.config.diagnostics.len() + self.evaluation.diagnostics.len() {
            return None;
        }

        let mut places = HashSet::new();
        for mut subject in subjects::gather(self.inputs(), &config, &mut evaluation) {
            let case = self.case_of(&subject.address);
            match case {
                Some(case) => subject.reading.live = case.subject.reading.live.clone(),
                None if self.inputs().is_targeted => continue,
                None => {}
            }

            let findings = diagnose(&subject).findings;
            for path in changed_paths(&findings) {
                places.insert((subject.address.clone(), path));
            }

            // The provider sees more than our own comparison does. What the choice leaves as it is, it does not explain.
            if let Some(case) = case {
                for path in changed_paths(&case.findings) {
                    if is_untouched(&case.subject, &subject, &path) {
                        places.insert((subject.address.clone(), path));
                    }
                }
            }
        }

        Some(places)
    }

    /// If another choice of files fits the state better, the pending edits that it explains become unchecked.
    pub(super) fn discount_wrong_var_files(&mut self) {
        let mut changes: HashSet<Place> = HashSet::new();
        let mut has_pending = false;
        for case in self
            .cases
            .iter()
            .filter(|case| case.subject.address.is_managed())
        {
            for finding in &case.findings {
                if is_configured_change(finding) {
                    changes.insert((case.subject.address.clone(), finding.path().prefix(1)));
                    has_pending |= finding.verdict == Verdict::Pending;
                }
            }
        }

        if !has_pending || !self.may_have_wrong_files() {
            return;
        }

        let best = self
            .other_choices()
            .into_iter()
            .filter_map(|choice| Some((self.changes_under(&choice)?, choice)))
            .min_by_key(|(left, _)| left.len());

        let Some((left, choice)) = best else {
            return;
        };

        // One edit of a file that was named on purpose often gives a value that its neighbour has too.
        let least_gain = if self.config.chosen_var_files().is_empty() {
            1
        } else {
            2
        };

        if left.len() + least_gain <= changes.len() {
            self.set_aside_all_but(&left, &choice);
        }
    }

    fn set_aside_all_but(&mut self, left: &HashSet<Place>, choice: &OtherChoice) {
        let root = &self.objects.inputs.directory.workdir.root;
        let reason = Unchecked::OtherVarFiles(choice.describe(root).into());

        for case in &mut self.cases {
            let address = &case.subject.address;
            let is_explained = |finding: &mut Finding| {
                let place = (address.clone(), finding.path().prefix(1));
                finding.verdict == Verdict::Pending
                    && finding.edited_since.is_none()
                    && !left.contains(&place)
            };

            if case.findings.extract_if(.., is_explained).count() > 0 {
                case.unchecked.push(reason.clone());
                self.var_file_warning = Some(choice.warning(root));
            }
        }
    }

    pub(in crate::audit) fn var_files_notice(&self) -> Option<Diagnostic> {
        if self.var_file_warning.is_some() {
            return self.var_file_warning.clone();
        }

        // Someone who named one file has chosen among them.
        if self.inputs().plan.is_some() || !self.config.chosen_var_files().is_empty() {
            return None;
        }

        let unloaded = self.config.unloaded_var_files();
        let files = text::join(unloaded.iter().map(|file| file.display()), ", ");
        if files.is_empty() {
            return None;
        }

        let summary = format!("these files set variables and were not loaded: {files}");
        Some(
            Diagnostic::warning(summary)
                .help("if Terraform runs with one, pass it with --var-file"),
        )
    }
}
