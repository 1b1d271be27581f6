//! Where several attributes of an object change, asks its provider which still do when a configured one has its live value.

use tokio_util::sync::CancellationToken;

use crate::diagnose::Subject;
use crate::live::{Before, Fetchers, PlanRequest};
use crate::model::{Str, Value};

const MAX_PROBES: usize = 2000;

pub fn attach(subjects: &mut [Subject], fetchers: &Fetchers, cancel: &CancellationToken) {
    let numbered = subjects.iter().enumerate();
    let (indexes, requests): (Vec<usize>, Vec<PlanRequest>) = numbered
        .flat_map(|(index, subject)| {
            requests(subject)
                .into_iter()
                .flatten()
                .map(move |request| (index, request))
        })
        .take(MAX_PROBES)
        .unzip();

    let answers = fetchers
        .wait_for(fetchers.plan_all(&requests), cancel)
        .unwrap_or_default();

    let probed: Vec<Str> = requests
        .iter()
        .filter_map(|request| request.as_live.cloned())
        .collect();

    for ((index, name), answer) in indexes.into_iter().zip(probed).zip(answers) {
        let subject = &mut subjects[index];
        if let (Some(Ok(change)), Some(live)) = (answer, subject.live_values()) {
            let remaining = changed(&change.after, live).cloned().collect();
            subject.plan.probes.push((name, remaining));
        }
    }
}

/// `None` unless an attribute changes that is not configured, and so may only follow from one that is.
fn requests(subject: &Subject) -> Option<Vec<PlanRequest<'_>>> {
    let instance = subject.instance()?;
    let request = PlanRequest::new(instance, Before::Stored(subject.stored.as_deref()?));
    let planned = &subject.plan.change.as_ref()?.after;

    let is_configured = |name: &&Str| {
        instance
            .value
            .get(name)
            .is_some_and(|value| !value.is_null())
    };

    let (configured, others): (Vec<&Str>, Vec<&Str>) =
        changed(planned, subject.live_values()?).partition(is_configured);

    let probe = |name| PlanRequest {
        as_live: Some(name),
        ..request
    };

    (!others.is_empty()).then(|| configured.into_iter().map(probe).collect())
}

/// The top-level attributes to which `after` gives another known value than the live one.
fn changed<'a>(after: &'a Value, live: &'a Value) -> impl Iterator<Item = &'a Str> {
    let is_new = |(name, value): &(&Str, &Value)| {
        !matches!(value, Value::Unknown(_)) && live.get(name) != Some(value)
    };

    after.entries().filter(is_new).map(|(name, _)| name)
}
