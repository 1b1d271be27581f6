//! The steps of an audit, and what a watcher sees of them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::evidence::Evidence;
use super::{Audit, Options, history, planning, repair, subjects};
use crate::config::{Configuration, Evaluation, Evaluator};
use crate::diagnose::Subject;
use crate::live::{Live, Registry, Request, Sources};
use crate::model::{Diagnostic, Value, text};

/// Why an object is unchecked in a preview.
pub const BEING_READ: &str = "its live values are being read";

const PREVIEW_INTERVAL: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Loading,
    Fetching {
        done: usize,
        failed: usize,
        total: usize,
    },
    Diagnosing,
}

#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub progress: &'a dyn Fn(Progress),
    /// Gets audits of what has been read so far. No provider has planned them, so their findings may change.
    pub preview: Option<&'a dyn Fn(Audit)>,
}

struct Underway {
    evidence: Evidence,
    config: Configuration,
    evaluation: Evaluation,
    subjects: Vec<Subject>,
}

impl Audit {
    pub fn run(options: &Options, watch: Watch) -> Result<Self, Diagnostic> {
        (watch.progress)(Progress::Loading);
        let (mut evidence, config) = Evidence::load(options)?;
        let planned_for = repair::as_planned(&config, &evidence, options);
        let variables = evidence.planned_variables(planned_for.as_ref().unwrap_or(&config));
        let completed = |config: &Configuration| {
            config.with_inputs(|inputs| inputs.planned = variables.clone())
        };
        let edited = planned_for.as_ref().map(|_| completed(&config));
        let config = completed(&planned_for.unwrap_or(config));
        let (sources, providers) = (options.sources(), evidence.providers());
        let runs_providers = sources.providers && providers.values().any(|installed| *installed);
        let missing = text::join(
            providers
                .iter()
                .filter(|(_, installed)| !**installed)
                .map(|(source, _)| source),
            ", ",
        );
        if sources.providers && sources.apis && !missing.is_empty() {
            let summary = format!(
                "these providers are not installed, so only direct APIs are asked: {missing}"
            );
            evidence.diagnostics.push(
                Diagnostic::warning(summary).help("run `terraform init` to check every type"),
            );
        }
        // Providers are slow to start, so a watcher first gets what the direct APIs say.
        let mut early = Vec::new();
        if runs_providers && watch.preview.is_some() {
            let mut first = Underway::new(evidence.clone(), config.with_inputs(|_| ()), options)?;
            first.fetch(
                Sources {
                    providers: false,
                    ..sources
                },
                Watch {
                    progress: &|_| (),
                    ..watch
                },
                true,
            );
            early = first.subjects;
        }
        if runs_providers {
            evidence.adopt_schemas(true);
        }
        let mut underway = Underway::new(evidence, config, options)?;
        for (subject, early) in underway
            .subjects
            .iter_mut()
            .zip(early)
            .filter(|(a, b)| a.address == b.address)
        {
            (subject.live, subject.direct) = (early.live, early.direct);
        }
        underway.fetch(sources, watch, runs_providers || sources.apis);
        (watch.progress)(Progress::Diagnosing);
        let audit = underway.finish(runs_providers, options);
        Ok(edited.into_iter().fold(audit, |audit, config| {
            audit.with_config(config, audit.evidence.accepted.clone(), None)
        }))
    }

    /// This audit with one object read again.
    pub fn refreshed(&self, index: usize, options: &Options) -> Self {
        let mut subject = [self.cases[index].subject.clone()];
        fetch(
            &mut subject,
            &self.evaluation,
            &self.evidence.registry,
            options.sources(),
            |_, _| (),
        );
        self.with_config(
            self.config.with_inputs(|_| ()),
            self.evidence.accepted.clone(),
            subject.first(),
        )
    }
}

impl Underway {
    fn new(
        evidence: Evidence,
        config: Configuration,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let mut evaluation = Evaluator::new(&config, &evidence).run();
        let mut subjects = subjects::gather(&evidence, &config, &mut evaluation);
        options.select(&mut subjects)?;
        Ok(Self {
            evidence,
            config,
            evaluation,
            subjects,
        })
    }

    fn fetch(&mut self, sources: Sources, watch: Watch, is_slow: bool) {
        let Self {
            evidence,
            config,
            evaluation,
            subjects,
        } = self;
        // Reading waits while a preview is made, so previews get at most a fifth of the time.
        let preview = |subjects: &[Subject]| {
            let start = Instant::now();
            if let Some(preview) = watch.preview.filter(|_| is_slow) {
                preview(interim(evidence, config, evaluation, subjects));
            }
            Instant::now() + PREVIEW_INTERVAL.max(4 * start.elapsed())
        };
        let (mut due, mut shown) = (preview(subjects), 0);
        fetch(
            subjects,
            evaluation,
            &evidence.registry,
            sources,
            |subjects, progress| {
                (watch.progress)(progress);
                if let Progress::Fetching { done, .. } = progress
                    && done > shown
                    && Instant::now() >= due
                {
                    (due, shown) = (preview(subjects), done);
                }
            },
        );
        subjects
            .iter_mut()
            .for_each(|subject| evidence.drop_outdated_change(subject));
    }

    fn finish(self, runs_providers: bool, options: &Options) -> Audit {
        let Self {
            mut evidence,
            config,
            mut evaluation,
            mut subjects,
        } = self;
        if runs_providers {
            planning::plan(&mut evidence, &config, &mut evaluation, &mut subjects);
        }
        if options.has_history {
            history::attach(&mut subjects, &evidence, &config, &options.env);
        }
        Audit::diagnosed(
            Arc::new(evidence),
            config,
            evaluation,
            subjects,
            options.has_history,
        )
    }
}

/// An object that is not read yet gets no verdict.
fn interim(
    evidence: &Evidence,
    config: &Configuration,
    evaluation: &Evaluation,
    subjects: &[Subject],
) -> Audit {
    let (evidence, config) = (Arc::new(evidence.clone()), config.with_inputs(|_| ()));
    let mut audit = Audit::diagnosed(
        evidence,
        config,
        evaluation.clone(),
        subjects.to_vec(),
        false,
    );
    for case in &mut audit.cases {
        if case.subject.stored.is_some() && matches!(case.subject.live, Live::NotFetched(_)) {
            (case.findings, case.unchecked) = (Vec::new(), vec![BEING_READ.into()]);
        }
    }
    audit
}

fn fetch(
    subjects: &mut [Subject],
    evaluation: &Evaluation,
    registry: &Registry,
    sources: Sources,
    mut report: impl FnMut(&[Subject], Progress),
) {
    let request = |(index, subject): (usize, &Subject)| {
        let (provider, stored) =
            subjects::provider_of(subject, evaluation).zip(subject.stored.clone())?;
        let configured = subject
            .instance()
            .map_or(Value::Null, |instance| instance.value.clone());
        Some((
            index,
            Request {
                address: subject.address.clone(),
                provider,
                stored,
                configured,
            },
        ))
    };
    let (indexes, requests): (Vec<usize>, Vec<Request>) =
        subjects.iter().enumerate().filter_map(request).unzip();
    let (mut done, mut failed, total) = (0, 0, requests.len());
    registry.fetch_all(&requests, sources, |arrival| match arrival {
        Some((index, reading)) => {
            (done, failed) = (
                done + 1,
                failed + usize::from(matches!(reading.live, Live::Failed(_))),
            );
            let subject = &mut subjects[indexes[index]];
            (subject.live, subject.direct) = (reading.live, reading.direct);
        }
        None => report(
            subjects,
            Progress::Fetching {
                done,
                failed,
                total,
            },
        ),
    });
}
