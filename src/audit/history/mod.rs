//! Gathers the past: git, the state's backup, and the record of earlier audits. What cannot be read says nothing.

mod git;
mod record;

use std::collections::HashMap;
use std::sync::Arc;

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

    let commits = (MAX_EVALUATED / subjects.len().max(1)).clamp(1, MAX_COMMITS);
    for revision in git::revisions(
        &inputs.directory.workdir.root,
        &config.own_files(),
        commits,
        env,
    ) {
        let sources = revision
            .files
            .iter()
            .map(|(path, text)| Source::new(path, text, false));

        let evaluation = Evaluator::new(&config.edited(sources), objects).run();
        let mut values: HashMap<Address, Value> = evaluation
            .instances
            .into_iter()
            .map(|i| (i.address, i.value))
            .collect();

        for subject in subjects.iter_mut() {
            let later = subject
                .context
                .history
                .configured
                .last()
                .map(|e| &e.value)
                .or(subject.instance().map(|i| &i.value));

            if let Some(value) = values
                .remove(&subject.address)
                .filter(|value| later.is_some_and(|later| later != value))
            {
                Arc::make_mut(&mut subject.context.history)
                    .configured
                    .push(Earlier {
                        commit: revision.commit.clone(),
                        value,
                    });
            }
        }
    }

    for subject in subjects.iter_mut() {
        if let Some(backup) = inputs.state.backup.get(&subject.address) {
            Arc::make_mut(&mut subject.context.history).backup = Some(backup.clone());
        }
    }
}
