//! Works out a timeline for each difference, from git and the state's versions.

use std::collections::{BTreeSet, HashSet};

use super::changes::Edits;
use super::commits::Commits;
use super::in_git::{self, Found};
use super::states::States;
use super::watched::Watched;
use super::witnesses::Witnesses;
use super::{Present, in_states, inputs};
use crate::config::NodeId;
use crate::diagnose::Timeline;
use crate::diagnose::timeline::Writes;
use crate::model::{Diagnostic, Path};

/// The most commits whose edits are looked for in the state's versions.
const MAX_WITNESSING: usize = 40;

/// What was learnt of the case at `index`.
pub struct Traced {
    pub index: usize,
    pub timelines: Vec<(Path, Timeline)>,
    /// The ages of the commits that had another value last.
    pub before_edits: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Timelines {
    pub traced: Vec<Traced>,
    pub warnings: Vec<Diagnostic>,
    /// Why the state's versions could not be read.
    pub failure: Option<Diagnostic>,
}

pub fn trace(present: Present, commits: Option<&Commits>) -> Timelines {
    let _timer = tracing::info_span!("timelines").entered();
    let mut result = Timelines::default();

    let states = match present
        .inputs()
        .state_versions(present.config, &mut result.warnings)
    {
        Some(Ok(versions)) if versions.has_earlier() => {
            Some(States::new(present, versions, blocks_to_keep(present)))
        }
        Some(Err(failure)) => {
            result.failure = Some(failure);
            None
        }
        _ => None,
    };

    if commits.is_none() && states.is_none() {
        return result;
    }

    let cases = present.cases.iter().enumerate();
    let mut all: Vec<Watched> = cases
        .filter_map(|(index, case)| Watched::new(index, case))
        .collect();

    let in_git = |watched: &mut Watched| match commits {
        Some(commits) => in_git::trace(watched, commits),
        None => Found::default(),
    };
    let found: Vec<Found> = all.iter_mut().map(in_git).collect();

    if let Some(head) = commits.and_then(|commits| commits.at(0)) {
        inputs::note_unrecorded_variables(&mut all, &head, present);
    }

    if let Some(states) = &states {
        add_states(&mut all, &found, states, commits, present);
        result.failure = states.failure();
    }

    let traced = all.into_iter().zip(found);
    result.traced = traced
        .map(|(watched, found)| finish(watched, found))
        .collect();
    result
}

/// Those with differences, and all that they read.
fn blocks_to_keep(present: Present) -> HashSet<NodeId> {
    let graph = present.config.graph();
    let differing = present
        .cases
        .iter()
        .filter(|case| !case.findings.is_empty());
    let blocks = differing.filter_map(|case| graph.block_of(&case.subject.address));

    graph.upstream(blocks.collect())
}

fn add_states(
    all: &mut [Watched],
    found: &[Found],
    states: &States,
    commits: Option<&Commits>,
    present: Present,
) {
    let ages = found.iter().flat_map(|found| found.ages.iter().flatten());
    let oldest = ages.map(|ages| ages.same_provider).max();

    let witnesses = commits.zip(oldest).map(|(commits, oldest)| {
        let changes = states.recent_changes();
        let edits = Edits::up_to(oldest.min(MAX_WITNESSING), commits, present);
        Witnesses::new(&changes, &edits, states, commits)
    });

    let mut firsts = Vec::new();
    for (watched, found) in all.iter_mut().zip(found) {
        firsts.push(in_states::trace(
            watched,
            states,
            witnesses.as_ref(),
            &found.ages,
        ));
    }

    let mut timelines = all.iter().flat_map(|watched| &watched.timelines);
    if timelines.any(Timeline::shows_applies) {
        inputs::note_other_inputs(all, &firsts, states, present);
        inputs::note_leeway(all, present);
    }
}

fn finish(mut watched: Watched, found: Found) -> Traced {
    // A provider derives values from others, so beside an edit, one that is not configured may follow from that.
    let pairs = watched.differences.iter().zip(&watched.timelines);
    let may_have_edit = pairs
        .filter(|(difference, _)| difference.is_configured())
        .any(|(_, timeline)| timeline.survival().is_none());

    for (difference, timeline) in watched.differences.iter().zip(&mut watched.timelines) {
        if may_have_edit && !difference.is_configured() && !difference.clears_unconfigured() {
            timeline.writes = Writes::default();
        }
    }

    let paths = watched.differences.iter().map(|one| one.path.clone());
    Traced {
        index: watched.index,
        timelines: paths.zip(watched.timelines).collect(),
        before_edits: found.before_edits,
    }
}
