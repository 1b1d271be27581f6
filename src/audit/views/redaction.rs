//! Makes the views of an audit, and takes every secret out on the way.

use std::collections::HashMap;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::accepting::has_value;
use super::report::{
    Cell, FindingView, Group, Listed, Report, ResourceView, UncheckedKind, UncheckedView,
    UndecidedView,
};
use crate::audit::{Acceptance, Audit, Proving, never};
use crate::diagnose::{Case, Comparison, Configured, Finding, Subject, Unchecked};
use crate::fix::{Fix, Fixes};
use crate::live::{Failure, Live, NotFetched};
use crate::model::{Diagnostic, Path, Step, Str, Unknown, Value, text};

impl Audit {
    pub fn report(&self, proving: Proving) -> Report {
        self.report_until(proving, &never())
    }

    /// Once cancelled, it proves no further edit.
    pub fn report_until(&self, proving: Proving, cancel: &CancellationToken) -> Report {
        let fixes = self.fixes(proving, cancel);
        let is_proved = !fixes.incomplete && proving != Proving::Nothing;

        let mut diagnostics = self.diagnostics();
        if fixes.incomplete && proving == Proving::ForReport {
            let warning = Diagnostic::warning(
                "there are too many different edits to prove them all for a report",
            );

            diagnostics.push(
                warning.help("`tfsettle fix` proves them all; or narrow the audit with --target"),
            );
        }

        let subjects = || self.cases.iter().map(|case| &case.subject);
        let read =
            subjects().filter(|subject| matches!(subject.reading.live, Live::Read(_) | Live::Gone));
        let existing = subjects().filter(|subject| subject.stored.is_some());

        let inputs = self.inputs();
        let workdir = &inputs.directory.workdir;
        let directory = workdir.terragrunt_unit.as_ref().unwrap_or(&workdir.root);
        let findings = self.findings(fixes);

        Report {
            directory: directory.display().to_string(),
            in_repository: workdir.in_repository.clone(),
            workspace: workdir.workspace.clone(),
            state_name: inputs.state.name.clone(),
            serial: inputs.state.serial,
            resources: self.cases.iter().map(|case| self.listed(case)).collect(),
            fetched: (read.count(), existing.count()),
            from_plan: inputs.plan.is_some(),
            groups: groups(&findings),
            findings,
            unchecked: self.unchecked(),
            diagnostics,
            faulty: self.is_faulty(),
            is_proved,
            taken: None,
        }
    }

    fn findings(&self, fixes: Fixes) -> Vec<FindingView> {
        let count = self.cases.iter().map(|case| case.findings.len()).sum();
        let mut views = Vec::with_capacity(count);

        let numbered = self.cases.iter().zip(fixes.by_case).enumerate();
        for (resource, (case, by_finding)) in
            numbered.filter(|(_, (case, _))| !case.findings.is_empty())
        {
            let comparison = Comparison::new(&case.subject);
            for (position, fixes) in by_finding.into_iter().enumerate() {
                views.push(self.finding(resource, position, &comparison, fixes));
            }
        }

        views
            .sort_by_cached_key(|view| (view.accepted.is_some(), view.verdict, view.cause.clone()));
        views
    }

    fn listed(&self, case: &Case) -> Listed {
        Listed {
            address: case.subject.address.clone(),
            unchecked: case
                .unchecked
                .iter()
                .map(|reason| self.shown(&reason.to_string()))
                .collect(),
            has_failed: matches!(case.subject.reading.live, Live::Failed(_)),
        }
    }

    /// Those of the objects in their order, and then those of whole blocks.
    fn unchecked(&self) -> Vec<UncheckedView> {
        let mut views = Vec::new();
        for (index, case) in self.cases.iter().enumerate() {
            views.extend(case.unchecked.iter().map(|reason| UncheckedView {
                resource: Some(index),
                address: case.subject.address.to_string(),
                reason: self.shown(&reason.to_string()),
                kind: kind_of(reason),
            }));
        }

        // A block whose instances are unknown may have some that the state does not.
        if self.inputs().plan.is_none() && !self.inputs().is_targeted {
            views.extend(self.evaluation.gaps.iter().filter_map(|gap| {
                Some(UncheckedView {
                    resource: None,
                    address: gap.address()?,
                    reason: self.shown(&gap.reason.to_string()),
                    kind: gap
                        .reason
                        .unknown()
                        .and_then(kind_of_unknown)
                        .unwrap_or_default(),
                })
            }));
        }

        views
    }

    fn finding(
        &self,
        resource: usize,
        position: usize,
        comparison: &Comparison,
        fixes: Vec<Arc<Fix>>,
    ) -> FindingView {
        let finding: &Finding = &self.cases[resource].findings[position];
        let subject = comparison.subject;
        let difference = &finding.difference;
        let path = &difference.path;
        let config_path = &difference.config_path;
        let hidden_depth = self.hidden_depth(comparison, path, config_path);
        let values = [&difference.config, &difference.state, &difference.live].map(Option::as_ref);
        let cells = match path.root() {
            Some(_) => self.cells(subject, path, values, hidden_depth.is_some()),
            None => self.resource(resource).cells,
        };

        let accepted = self.accepted.of(&subject.address, finding, |named| {
            has_value(finding.verdict, &cells, named)
        });

        let accepted = accepted.map(|accepted| Acceptance {
            reason: self.secrets.scrub(&accepted.reason),
            ..accepted
        });

        let until = |expires: &Option<String>| {
            expires
                .as_ref()
                .map(|day| format!(" until {day}"))
                .unwrap_or_default()
        };

        let why = accepted
            .iter()
            .map(|accepted| format!("Accepted{}: {}", until(&accepted.expires), accepted.reason));

        let lines = finding
            .evidence
            .iter()
            .map(|line| &**line)
            .chain(finding.places.as_deref().filter(|_| hidden_depth.is_none()));

        let evidence = why
            .map(Str::from)
            .chain(lines.map(|line| self.shown(line)))
            .collect();

        FindingView {
            resource,
            position,
            address: subject.address.clone(),
            path: self.scrubbed(&path.prefix(hidden_depth.unwrap_or(usize::MAX))),
            verdict: finding.verdict,
            cause: finding.cause.map(|cause| cause.id().into()),
            rule: finding.rule.as_ref().map(|rule| rule.id.clone().into()),
            confidence: finding.confidence,
            undecided: finding.undecided.as_ref().map(|undecided| UndecidedView {
                suspected: undecided.suspected.map(|cause| cause.id().into()),
                next: undecided.next.into(),
            }),
            summary: self.shown(&finding.summary),
            accepted,
            location: subject
                .instance()
                .map(|instance| instance.resource.span_of(config_path).location()),
            replaces: finding.replaces,
            evidence,
            cells,
            fixes,
        }
    }

    fn shown(&self, line: &str) -> Str {
        text::shared(&self.secrets.scrub(line))
    }

    pub(super) fn scrubbed(&self, path: &Path) -> Path {
        let step = |step: &Step| {
            if let Step::Key(key) = step {
                Step::Key(self.secrets.scrub_name(key).into())
            } else {
                step.clone()
            }
        };

        path.steps().iter().map(step).collect()
    }

    fn hidden_depth(
        &self,
        comparison: &Comparison,
        path: &Path,
        config_path: &Path,
    ) -> Option<usize> {
        // A path into a document is the same on every side, and the configuration's may stop at the document.
        let within = path.steps().iter().skip(config_path.steps().len());
        let config_path = config_path.steps().iter().chain(within).cloned().collect();

        let sides = [
            (comparison.prior.as_ref(), path),
            (comparison.subject.state(), path),
            (comparison.config.as_ref(), &config_path),
        ];

        sides
            .into_iter()
            .filter_map(|(side, path)| self.secrets.hidden_depth(comparison.subject, side?, path))
            .min()
    }

    /// The three cells at one place. `is_hidden` says that what surrounds the place makes it a secret.
    pub(super) fn cells(
        &self,
        subject: &Subject,
        path: &Path,
        values: [Option<&Value>; 3],
        is_hidden: bool,
    ) -> [Cell; 3] {
        let shown = self.secrets.redact_sides(subject, path, values, is_hidden);
        let [config, state, live] = shown.map(|value| value.map_or(Cell::Absent, Cell::Value));
        let config = match &subject.config {
            Configured::Undetermined(reason) => {
                Cell::Value(self.secrets.redact_unknown(&reason.to_string()))
            }
            _ => config,
        };

        let is_unread = |read: &Value| {
            path.root().is_some_and(|root| {
                read.get(root).is_none() && subject.state().is_some_and(|s| s.get(root).is_some())
            })
        };

        let live = match &subject.reading.live {
            _ if subject.stored.is_none() => Cell::Absent,
            Live::Read(read) if !is_unread(read) => live,
            Live::Read(_) | Live::NotFetched(_) => Cell::NotFetched,
            Live::Failed(_) => Cell::Failed,
            Live::Gone => Cell::Gone,
        };

        [config, state, live]
    }

    pub fn resource(&self, index: usize) -> ResourceView {
        let case = &self.cases[index];
        let root = Path::default();
        let comparison = Comparison::new(&case.subject);
        let values = [
            comparison.config.as_ref(),
            case.subject.state(),
            case.subject.live_values(),
        ];

        let subject = &case.subject;
        let version = case.subject.kind.provider_version.as_ref();
        let provider = subject
            .stored
            .as_ref()
            .map(|stored| &stored.provider)
            .or(subject.instance().map(|instance| &instance.provider.source));

        ResourceView {
            address: case.subject.address.clone(),
            location: case
                .subject
                .instance()
                .map(|instance| instance.resource.block.span.location()),
            cells: self.cells(subject, &root, values, false),
            provider: text::join(
                provider
                    .map(ToString::to_string)
                    .into_iter()
                    .chain(version.map(ToString::to_string)),
                " ",
            ),
            reply: self
                .secrets
                .redact(&case.subject, &root, &case.subject.reading.direct.reply),
            remarks: case
                .unchecked
                .iter()
                .map(|reason| self.secrets.scrub(&reason.to_string()))
                .collect(),
        }
    }
}

fn kind_of(reason: &Unchecked) -> UncheckedKind {
    if let Some(kind) = reason.unknown().and_then(kind_of_unknown) {
        return kind;
    }

    match reason {
        Unchecked::BeingRead => UncheckedKind::BeingRead,
        Unchecked::NotFetched(NotFetched::NotAsked) => UncheckedKind::NotAsked,
        Unchecked::NotFetched(NotFetched::NotInstalled(_))
        | Unchecked::ReadFailed(Failure::NotInstalled(_) | Failure::NotLocked(_)) => {
            UncheckedKind::NotInstalled
        }
        Unchecked::ReadFailed(Failure::Cancelled) | Unchecked::PlanFailed(Failure::Cancelled) => {
            UncheckedKind::Cancelled
        }
        Unchecked::ReadFailed(_) => UncheckedKind::ReadFailed,
        _ => UncheckedKind::Other,
    }
}

fn kind_of_unknown(why: &Unknown) -> Option<UncheckedKind> {
    match why {
        Unknown::Variable(name) => Some(UncheckedKind::MissingVariable(name.clone())),
        Unknown::ModuleNotInstalled => Some(UncheckedKind::NotInstalled),
        _ => None,
    }
}

fn groups(findings: &[FindingView]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut by_key: HashMap<(_, _, _, _, Vec<&Str>, Option<&Arc<str>>), usize> = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        // Members share their recommended edit too, so that the one shown is the one for them all.
        let edit = finding.fixes.first().map(|fix| &fix.diff);
        let key = (
            (finding.verdict, finding.accepted.is_some()),
            &finding.cause,
            &finding.rule,
            &finding.location,
            finding.path.names().collect(),
            edit,
        );

        let group = if finding.cause.is_some() {
            *by_key.entry(key).or_insert(groups.len())
        } else {
            groups.len()
        };

        match groups.get_mut(group) {
            Some(group) => group.members.push(index),
            None => groups.push(Group {
                members: vec![index],
            }),
        }
    }

    groups
}
