//! Since when git has had each configured value.

use std::collections::{BTreeSet, HashMap};

use super::commits::{Commits, Was};
use super::search::first_without;
use super::watched::Watched;
use crate::diagnose::Held;
use crate::diagnose::timeline::{Provenance, Start};

/// How many of the latest commits are each looked at. A value that was edited and put back before them may be missed.
pub const RECENT: usize = 10;

/// Where one value starts.
#[derive(Clone, Copy)]
pub struct Ages {
    /// The oldest commit that has had it ever since.
    pub since: usize,
    /// The oldest of those that also locks today's provider.
    pub same_provider: usize,
}

#[derive(Default)]
pub struct Found {
    /// For each difference. There are none for a value that is not committed.
    pub ages: Vec<Option<Ages>>,
    /// The commits that had another value last.
    pub before_edits: BTreeSet<usize>,
}

struct Search<'s> {
    watched: &'s Watched<'s>,
    commits: &'s Commits<'s>,
    held: HashMap<usize, Vec<Held>>,
}

pub fn trace(watched: &mut Watched, commits: &Commits) -> Found {
    let mut search = Search {
        watched,
        commits,
        held: HashMap::new(),
    };

    let starts: Vec<_> = (0..watched.differences.len())
        .map(|position| search.start_of(position))
        .collect();

    let mut found = Found::default();
    for (timeline, start) in watched.timelines.iter_mut().zip(starts) {
        found.ages.push(start.as_ref().ok().map(|(ages, _)| *ages));

        timeline.configured = Some(match start {
            Ok((ages, start)) => {
                if start == Start::Edited {
                    found.before_edits.insert(ages.since + 1);
                }
                if ages.same_provider < ages.since {
                    timeline.upgrade = Some(commits.commit(ages.same_provider));
                }
                Provenance::Since(commits.commit(ages.since), start)
            }
            Err(uncommitted) => uncommitted,
        });
    }

    found
}

impl Search<'_> {
    /// An error says what is not committed.
    fn start_of(&mut self, position: usize) -> Result<(Ages, Start), Provenance> {
        if self.other_in(position, 0).is_some() {
            return Err(Provenance::Uncommitted);
        }
        if !self.has_provider(0) {
            return Err(Provenance::UncommittedProvider);
        }

        let count = self.commits.count();
        let end = first_without(count, RECENT, |age| self.other_in(position, age).is_none());
        let upgrade = first_without(end, RECENT, |age| self.has_provider(age));

        let ages = Ages {
            since: end - 1,
            same_provider: upgrade - 1,
        };
        Ok((ages, self.other_in(position, end).unwrap_or(Start::Unseen)))
    }

    /// `None` if the commit asks for what the configuration does now.
    fn other_in(&mut self, position: usize, age: usize) -> Option<Start> {
        let watched = self.watched;
        let Some(commit) = self.commits.at(age) else {
            return Some(Start::Unseen);
        };

        let then = match commit.was(watched.address()) {
            Was::Same => return None,
            Was::Absent => return Some(Start::Added),
            Was::Unknown => return Some(Start::Unseen),
            Was::Other(then) => then,
        };

        let all = self.held.entry(age);
        let held = &all.or_insert_with(|| watched.places.within(&then.value))[position];
        let path = &watched.differences[position].path;

        if !held.value.unknowns().is_empty() {
            Some(Start::Unseen)
        } else if *held != watched.configured[position] || then.resource.ignored.covers(path) {
            Some(Start::Edited)
        } else {
            None
        }
    }

    /// Without a lock file, any version may be today's.
    fn has_provider(&self, age: usize) -> bool {
        let now = self.watched.case.subject.kind.provider_version.as_ref();
        let provider = &self.watched.instance.provider.source;

        self.commits.at(age).is_some_and(|commit| {
            let versions = commit.version_of(provider).zip(now);
            versions.is_none_or(|(then, now)| then == now)
        })
    }
}
