//! Gathers the past: git, the state's backup, and the record of earlier audits. What cannot be read says nothing.

mod git;
mod record;

use std::collections::HashMap;
use std::sync::Arc;

use self::git::Revision;
pub use self::record::recall;
use super::inputs::KnownObjects;
use crate::config::syntax::Source;
use crate::config::{Configuration, Environment, Evaluator};
use crate::diagnose::{Earlier, Subject};
use crate::model::{Address, Value};

const MAX_COMMITS: usize = 10;
/// Each commit costs an evaluation, so a large configuration looks at fewer.
const MAX_EVALUATED: usize = 50_000;

pub fn attach(
    subjects: &mut [Subject],
    objects: &KnownObjects,
    config: &Configuration,
    env: &Environment,
) {
    let _timer = tracing::info_span!("history").entered();
    let inputs = &objects.inputs;

    let root = &inputs.directory.workdir.root;
    let commits = (MAX_EVALUATED / subjects.len().max(1)).clamp(1, MAX_COMMITS);
    for revision in git::revisions(root, &config.own_files(), commits, env) {
        let mut values = values_at(&revision, config, objects);

        for subject in subjects.iter_mut() {
            if let Some(value) = values.remove(&subject.address) {
                add_earlier(subject, &revision, value);
            }
        }
    }

    for subject in subjects.iter_mut() {
        if let Some(backup) = inputs.state.backup.get(&subject.address) {
            Arc::make_mut(&mut subject.context.history).backup = Some(backup.clone());
        }
    }
}

fn values_at(
    revision: &Revision,
    config: &Configuration,
    objects: &KnownObjects,
) -> HashMap<Address, Value> {
    let files = revision.files.iter();
    let sources = files.map(|(path, text)| Source::new(path, text, false));
    let evaluation = Evaluator::new(&config.edited(sources), objects).run();

    let instances = evaluation.instances.into_iter();
    instances
        .map(|instance| (instance.address, instance.value))
        .collect()
}

/// Keeps `value` only if it differs from the one that followed it.
fn add_earlier(subject: &mut Subject, revision: &Revision, value: Value) {
    let later = match subject.context.history.configured.last() {
        Some(oldest_so_far) => Some(&oldest_so_far.value),
        None => subject.instance().map(|instance| &instance.value),
    };

    if later.is_some_and(|later| *later != value) {
        let commit = revision.commit.clone();
        let history = Arc::make_mut(&mut subject.context.history);
        history.configured.push(Earlier { commit, value });
    }
}
