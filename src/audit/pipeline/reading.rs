//! Reads the live values, and shows a watcher what has come so far.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::{Pipeline, Progress, Watch, subjects};
use crate::audit::{Audit, Options};
use crate::config::Evaluation;
use crate::diagnose::{Subject, Unchecked};
use crate::live::{Arrival, Fetchers, Live, Request, Sources};
use crate::model::Value;

const PREVIEW_INTERVAL: Duration = Duration::from_millis(400);

pub struct Reader<'a> {
    pub fetchers: &'a Fetchers,
    /// For the provider blocks of objects that have left the configuration.
    pub evaluation: &'a Evaluation,
    pub sources: Sources,
    pub cancel: &'a CancellationToken,
}

impl Reader<'_> {
    /// Calls `report` ten times a second.
    pub fn read(&self, subjects: &mut [Subject], mut report: impl FnMut(&[Subject], Progress)) {
        let numbered = subjects.iter().enumerate();
        let (indexes, requests): (Vec<usize>, Vec<Request>) = numbered
            .filter_map(|(index, subject)| Some((index, self.request(subject)?)))
            .unzip();

        let total = requests.len();
        let mut done = 0;
        let mut failed = 0;

        self.fetchers.fetch_all(
            &requests,
            self.sources,
            self.cancel,
            |arrival| match arrival {
                Arrival::Reading(index, reading) => {
                    done += 1;
                    failed += usize::from(matches!(reading.live, Live::Failed(_)));
                    subjects[indexes[index]].reading = reading;
                }
                Arrival::Tick => report(
                    subjects,
                    Progress::Fetching {
                        done,
                        failed,
                        total,
                    },
                ),
            },
        );
    }

    fn request(&self, subject: &Subject) -> Option<Request> {
        Some(Request {
            address: subject.address.clone(),
            stored: subject.stored.clone()?,
            provider: subjects::provider_of(subject, self.evaluation)?,
            configured: subject
                .instance()
                .map_or(Value::Null, |instance| instance.value.clone()),
        })
    }
}

impl Pipeline {
    pub(super) fn read(&mut self, options: &Options, watch: Watch) {
        let mut subjects = std::mem::take(&mut self.subjects);

        // Reading waits while a preview is made, so previews get at most a fifth of the time.
        let show = |subjects: &[Subject]| {
            let start = Instant::now();
            if let Some(preview) = watch.preview {
                preview(self.preview(subjects));
            }

            Instant::now() + PREVIEW_INTERVAL.max(4 * start.elapsed())
        };

        let mut next_due = show(&subjects);
        let mut shown = 0;

        let reader = Reader {
            fetchers: &self.objects.inputs.fetchers,
            evaluation: &self.evaluation,
            sources: self.objects.inputs.sources,
            cancel: &options.stop_reading,
        };

        reader.read(&mut subjects, |subjects, progress| {
            (watch.progress)(progress);

            if let Progress::Fetching { done, .. } = progress
                && done > shown
                && Instant::now() >= next_due
            {
                next_due = show(subjects);
                shown = done;
            }
        });

        for subject in &mut subjects {
            subjects::drop_outdated_change(subject, &self.objects.inputs);
        }

        self.subjects = subjects;
    }

    /// An object that is not read yet gets no verdict.
    fn preview(&self, subjects: &[Subject]) -> Audit {
        let copy = Self {
            objects: self.objects.clone(),
            config: self.config.duplicate(),
            evaluation: self.evaluation.clone(),
            subjects: subjects.to_vec(),
            untargeted: self.untargeted.clone(),
            accepted: self.accepted.clone(),
        };

        let mut audit = copy.diagnose(None);
        audit.unread.clear();

        for case in &mut audit.cases {
            case.unchecked
                .retain(|reason| !matches!(reason, Unchecked::RestsOnStored(_)));

            if case.subject.stored.is_some()
                && matches!(case.subject.reading.live, Live::NotFetched(_))
            {
                case.findings.clear();
                case.unchecked = vec![Unchecked::BeingRead];
            }
        }

        audit
    }
}
