//! Proposes the fixes, makes the recommended ones, and audits what results.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::accepted::Accepted;
use super::trial::Trials;
use super::{Audit, Evidence, Options, planning, subjects};
use crate::config::syntax::Source;
use crate::config::{Configuration, Evaluator};
use crate::diagnose::Subject;
use crate::fix::{
    self, Budget, Fix, Fixes, Intent, Journal, Laboratory, Patch, Redactor, Safety, Taken, Workshop,
};
use crate::model::Diagnostic;
use crate::state::Input;

/// A report proves at most this many different edits of each kind.
const REPORT_EDITS: usize = 200;
const LONG_LINE_BYTES: usize = 512 << 10;
/// Edits that cannot be tried together take an evaluation each. About so many instances are evaluated for them.
const EVALUATED_INSTANCES: usize = 200_000;
/// Each evaluation also diagnoses the findings again, of which one object can have very many.
const INSTANCES_FOR_A_FINDING: usize = 4;
/// However small the configuration is, and however large, in a report and otherwise.
const MAX_EVALUATIONS: usize = 200;
const MIN_EVALUATIONS_IN_REPORT: usize = 4;
const MIN_EVALUATIONS: usize = 32;
/// Edits that clash wait for the next round, and each round settles at least one finding.
const MAX_ROUNDS: usize = 200;

/// Which edits to prove.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proving {
    Nothing,
    ForReport,
    /// Those that may be recommended.
    Best,
    All,
}

/// Which of the recommended edits to make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Safe,
    Unsafe,
}

/// The configuration that a plan file was made for, if tfsettle has written fixes since.
pub(super) fn as_planned(
    config: &Configuration,
    evidence: &Evidence,
    options: &Options,
) -> Option<Configuration> {
    let Some(Input::File(plan)) = &options.plan else {
        return None;
    };
    let (root, made) = (
        &evidence.workdir.root,
        plan.metadata().ok()?.modified().ok()?,
    );
    let originals = Journal::new(root, evidence.data_dir.as_deref()).originals(made);
    (!originals.is_empty()).then_some(())?;
    let within = originals
        .keys()
        .filter_map(|path| path.strip_prefix(root).ok())
        .map(Path::to_owned);
    let source = |path: PathBuf| {
        Some(Source::new(
            &path,
            originals.get(&root.join(&path).canonicalize().ok()?)?,
            false,
        ))
    };
    Some(config.edited(within.chain(config.own_files()).filter_map(source)))
}

impl Audit {
    fn redactor(&self) -> Redactor<'_> {
        Redactor::new(&self.secrets, self.secret_names())
    }

    /// The start of a command that runs Terraform here.
    pub fn tool(&self) -> String {
        let workdir = &self.evidence.workdir;
        let program = match () {
            () if workdir.terragrunt_unit.is_some() => "terragrunt",
            () if self.config.host.tofu => "tofu",
            () => "terraform",
        };
        let workspace = shlex::try_quote(&workdir.workspace)
            .ok()
            .filter(|name| name != "default");
        workspace.map_or_else(
            || program.into(),
            |name| format!("TF_WORKSPACE={name} {program}"),
        )
    }

    pub(super) fn fixes(&self, proving: Proving, wanted: &dyn Fn(usize) -> bool) -> Fixes {
        self.fixes_by(&Trials::new(self), proving, wanted)
    }

    fn fixes_by(&self, trials: &Trials, proving: Proving, wanted: &dyn Fn(usize) -> bool) -> Fixes {
        let findings: usize = self.cases.iter().map(|case| case.findings.len()).sum();
        let size = self.cases.len() + INSTANCES_FOR_A_FINDING * findings;
        let affordable = EVALUATED_INSTANCES / size.max(1);
        let budget = match proving {
            Proving::Nothing => {
                return Fixes {
                    by_case: self
                        .cases
                        .iter()
                        .map(|case| vec![Vec::new(); case.findings.len()])
                        .collect(),
                    incomplete: false,
                };
            }
            Proving::ForReport => Budget {
                edits: Some(REPORT_EDITS),
                evaluations: affordable.clamp(MIN_EVALUATIONS_IN_REPORT, MAX_EVALUATIONS),
                long_line_bytes: Some(LONG_LINE_BYTES),
            },
            Proving::Best | Proving::All => Budget {
                edits: None,
                evaluations: affordable.clamp(MIN_EVALUATIONS, MAX_EVALUATIONS),
                long_line_bytes: (proving == Proving::All).then_some(LONG_LINE_BYTES),
            },
        };

        let workshop = Workshop {
            cases: &self.cases,
            tracer: Evaluator::tracer(&self.config, &*self.evidence),
            redactor: &self.redactor(),
            laboratory: trials,
            with_choices: proving != Proving::Best,
            tool: &self.tool(),
            wanted,
            budget,
        };
        workshop.propose()
    }

    /// Every fix of one object's findings, in the order of [`super::FindingView::position`].
    pub fn fixes_of(&self, index: usize) -> Vec<Vec<Arc<Fix>>> {
        self.fixes(Proving::All, &|case| case == index)
            .by_case
            .swap_remove(index)
    }

    /// Where a location's file is.
    pub fn path_of(&self, file: &Path) -> PathBuf {
        self.evidence.workdir.root.join(file)
    }

    /// This audit as it is once `patch` is made.
    pub fn after(&self, patch: &Patch) -> Self {
        self.with_config(self.patched(patch), self.evidence.accepted.clone(), None)
    }

    /// This audit with the files as they are now. State and live values are not read again.
    pub fn reloaded(&self) -> Result<Self, Diagnostic> {
        Ok(self.with_config(
            self.config.reloaded(),
            Accepted::read(&self.evidence, &mut Vec::new())?,
            None,
        ))
    }

    /// `reread` takes the place of the subject with its address.
    pub(super) fn with_config(
        &self,
        config: Configuration,
        accepted: Accepted,
        reread: Option<&Subject>,
    ) -> Self {
        let mut evidence = Evidence {
            accepted,
            changing: Vec::new(),
            ..(*self.evidence).clone()
        };
        let was_planned = !std::mem::take(&mut evidence.planned).is_empty();
        let mut evaluation = Evaluator::new(&config, &evidence).run();
        let mut subjects = subjects::regather(
            &evidence,
            &config,
            &mut evaluation,
            self.cases.iter().map(|case| &case.subject).chain(reread),
        );
        if was_planned {
            planning::plan(&mut evidence, &config, &mut evaluation, &mut subjects);
        }
        // A plan file goes on putting a read off after what it waited for has been settled.
        for subject in subjects.iter_mut().filter(|_| !was_planned) {
            let earlier = self
                .case_of(&subject.address)
                .into_iter()
                .flat_map(|case| &self.cases[case].subject.postponed);
            subject.postponed = earlier
                .filter(|put_off| put_off.restless.is_some())
                .cloned()
                .collect();
            subject
                .postponed
                .iter_mut()
                .for_each(|put_off| put_off.depends_on.clear());
        }
        Self::diagnosed(Arc::new(evidence), config, evaluation, subjects, false)
    }

    pub fn journal(&self) -> Journal {
        Journal::new(
            &self.evidence.workdir.root,
            self.evidence.data_dir.as_deref(),
        )
    }

    /// `git apply` takes no path that leaves its directory, so there a first line says where to apply it.
    pub fn diff(&self, patch: &Patch) -> String {
        let rises = |path: &Path| {
            path.components()
                .take_while(|part| *part == Component::ParentDir)
                .count()
        };
        let levels = patch
            .files
            .iter()
            .map(|file| rises(&file.before.path))
            .max()
            .unwrap_or(0);
        let root = &self.evidence.workdir.root;
        let dir: PathBuf = root
            .iter()
            .skip(root.iter().count().saturating_sub(levels))
            .collect();
        let place = if levels == 0 {
            String::new()
        } else {
            format!("# The paths start at {}\n", "../".repeat(levels))
        };
        place + &self.redactor().diff_from(patch, &dir)
    }

    /// The recommended edits as one patch, those fixes, and the audit that results if there are any. Nothing is written.
    pub fn repair(&self, scope: Scope) -> (Patch, Vec<Fix>, Option<Self>) {
        let (mut after, mut whole, mut made) = (None::<Self>, Patch::default(), Vec::new());
        for _ in 0..MAX_ROUNDS {
            let audit = after.as_ref().unwrap_or(self);
            let Some((patch, fixes)) = audit.round(scope) else {
                break;
            };
            (after, whole) = (Some(audit.after(&patch)), whole.followed_by(&patch));
            made.extend(fixes);
        }
        (whole, made, after)
    }

    fn round(&self, scope: Scope) -> Option<(Patch, Vec<Fix>)> {
        let trials = Trials::new(self);
        let fixes = self.fixes_by(&trials, Proving::Best, &|_| true).by_case;
        let of_findings = self.cases.iter().zip(&fixes).flat_map(|(case, fixes)| {
            let is_open = |finding| {
                self.evidence
                    .accepted
                    .of(&case.subject.address, finding, None)
                    .is_none()
            };
            case.findings
                .iter()
                .zip(fixes)
                .filter(move |(finding, _)| is_open(finding))
                .flat_map(|(_, fixes)| fixes)
        });
        let wanted = of_findings.filter(|fix| {
            fix.recommended && (fix.safety == Safety::Safe || scope == Scope::Unsafe)
        });

        let mut taken = Taken::default();
        let mut seen = HashSet::new();
        let mut chosen: Vec<&Fix> = Vec::new();
        for fix in wanted.filter(|fix| fix.is_edit() && seen.insert(fix.byte_edits().as_ptr())) {
            if taken.has_room_for(fix.byte_edits()) {
                taken.add(fix.byte_edits());
                chosen.push(fix);
            }
        }

        // Edits that hold one by one need not hold together. Those that are left out wait for the next round.
        while !chosen.is_empty() {
            if let Some(patch) = self.together(&trials, &chosen) {
                return Some((patch, chosen.into_iter().cloned().collect()));
            }
            chosen.truncate(chosen.len() / 2);
        }
        None
    }

    /// The patch of all `fixes`, if it holds as it will be written.
    fn together(&self, trials: &Trials, fixes: &[&Fix]) -> Option<Patch> {
        let edits = fixes.iter().flat_map(|fix| fix.byte_edits());
        let intent = fixes
            .iter()
            .fold(Intent::default(), |all, fix| all.and(&fix.intent));

        let patch = Patch::new(edits.cloned().collect()).ok()?;
        let reached = trials.recompare(&patch, &intent).ok()?;
        fix::holds(&self.cases, &reached, &intent).then_some(patch)
    }
}
