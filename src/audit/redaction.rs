//! Makes the views of an audit, and takes every secret out on the way.

use std::collections::HashMap;
use std::sync::Arc;

use super::view::{
    Cell, FindingView, Group, Listed, Report, ResourceView, Unchecked, UndecidedView,
};
use super::{Acceptance, Audit, Proving};
use crate::diagnose::{Comparison, Configured, Finding, Subject};
use crate::fix::{Case, Fix};
use crate::live::Live;
use crate::model::{Diagnostic, Path, Step, Str, Unknown, Value, text};

impl Audit {
    pub fn report(&self, proving: Proving) -> Report {
        let (fixes, mut diagnostics, mut findings) = (
            self.fixes(proving, &|_| true),
            self.diagnostics(),
            Vec::with_capacity(self.cases.iter().map(|case| case.findings.len()).sum()),
        );
        let is_proved = !fixes.incomplete && proving != Proving::Nothing;
        if fixes.incomplete && proving == Proving::ForReport {
            diagnostics.push(
                Diagnostic::warning(
                    "there are too many different edits to prove them all for a report",
                )
                .help("`tfsettle fix` proves them all; or narrow the audit with --target"),
            );
        }
        for (index, (case, fixes)) in self
            .cases
            .iter()
            .zip(fixes.by_case)
            .enumerate()
            .filter(|(_, (_, fixes))| !fixes.is_empty())
        {
            let comparison = Comparison::new(&case.subject);
            findings.extend(case.findings.iter().zip(fixes).enumerate().map(
                |(position, (finding, fixes))| {
                    self.finding((index, position), &comparison, finding, fixes)
                },
            ));
        }
        findings.sort_by_cached_key(|finding| {
            (
                finding.accepted.is_some(),
                finding.verdict,
                finding.cause.clone(),
            )
        });

        let scrubbed = |reasons: &[Str]| {
            reasons
                .iter()
                .map(|reason| self.shown(reason))
                .collect::<Vec<_>>()
        };
        let listed = |case: &Case| Listed {
            address: case.subject.address.clone(),
            unchecked: scrubbed(&case.unchecked),
            has_failed: matches!(case.subject.live, Live::Failed(_)),
        };
        let resources: Vec<Listed> = self.cases.iter().map(listed).collect();
        let of_objects = resources.iter().enumerate().flat_map(
            |(
                index,
                Listed {
                    address, unchecked, ..
                },
            )| {
                unchecked
                    .iter()
                    .map(move |reason| (Some(index), address.to_string(), reason.clone()))
            },
        );
        // A block whose instances are unknown may have some that the state does not.
        let gaps = self
            .evaluation
            .gaps
            .iter()
            .filter(|_| self.evidence.plan.is_none() && !self.evidence.is_targeted);
        let gaps = gaps.filter_map(|gap| Some((None, gap.address()?, self.shown(&gap.reason))));
        let count = |test: fn(&Subject) -> bool| {
            self.cases.iter().filter(|case| test(&case.subject)).count()
        };
        let workdir = &self.evidence.workdir;
        Report {
            directory: workdir
                .terragrunt_unit
                .as_ref()
                .unwrap_or(&workdir.root)
                .display()
                .to_string(),
            in_repository: workdir.in_repository.clone(),
            taken: None,
            workspace: workdir.workspace.clone(),
            state_name: self.evidence.state_name.clone(),
            serial: self.evidence.serial,
            fetched: (
                count(|s| matches!(s.live, Live::Read(_) | Live::Gone)),
                count(|s| s.stored.is_some()),
            ),
            from_plan: self.evidence.plan.is_some(),
            groups: groups(&findings),
            unchecked: of_objects
                .chain(gaps)
                .map(|(resource, address, reason)| Unchecked {
                    resource,
                    address,
                    reason,
                })
                .collect(),
            faulty: self.is_faulty(),
            is_proved,
            resources,
            findings,
            diagnostics,
        }
    }

    fn finding(
        &self,
        (resource, position): (usize, usize),
        comparison: &Comparison,
        finding: &Finding,
        fixes: Vec<Arc<Fix>>,
    ) -> FindingView {
        let (subject, difference) = (comparison.subject, &finding.difference);
        let (path, config_path) = (&difference.path, &difference.config_path);
        let hidden_depth = self.hidden_depth(comparison, (path, config_path));
        let values = [&difference.config, &difference.state, &difference.live].map(Option::as_ref);
        let cells = match path.root() {
            Some(_) => self.cells(subject, path, values, hidden_depth.is_some()),
            None => self.resource(resource).cells,
        };
        let accepted = self
            .evidence
            .accepted
            .of(&subject.address, finding, Some(&cells));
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
            cause: finding.cause.map(|cause| cause.id.into()),
            rule: finding.rule.map(|rule| rule.id.as_str().into()),
            confidence: finding.confidence,
            undecided: finding.undecided.as_ref().map(|undecided| UndecidedView {
                suspected: undecided.suspected.map(|cause| cause.id.into()),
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
        (path, config_path): (&Path, &Path),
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
                Cell::Value(Unknown::Other(self.secrets.scrub(reason)).into())
            }
            _ => config,
        };
        let is_unread = |read: &Value| {
            path.root().is_some_and(|root| {
                read.get(root).is_none() && subject.state().is_some_and(|s| s.get(root).is_some())
            })
        };
        let live = match &subject.live {
            _ if subject.stored.is_none() => Cell::Absent,
            Live::Read(read) if !is_unread(read) => live,
            Live::Read(_) | Live::NotFetched(_) => Cell::NotFetched,
            Live::Failed(_) => Cell::Failed,
            Live::Gone => Cell::Gone,
        };
        [config, state, live]
    }

    pub fn resource(&self, index: usize) -> ResourceView {
        let (case, root) = (&self.cases[index], Path::default());
        let comparison = Comparison::new(&case.subject);
        let values = [
            comparison.config.as_ref(),
            case.subject.state(),
            case.subject.live_values(),
        ];
        let (subject, version) = (&case.subject, case.subject.provider_version.as_ref());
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
                .redact(&case.subject, &root, &case.subject.direct.reply),
            remarks: case
                .unchecked
                .iter()
                .map(|reason| self.secrets.scrub(reason))
                .collect(),
        }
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
