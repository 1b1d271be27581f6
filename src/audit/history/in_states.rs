//! Since when the state has had each stored value, and what its later versions show.

use std::collections::HashMap;
use std::sync::Arc;

use super::in_git::Ages;
use super::search::first_without;
use super::states::States;
use super::watched::Watched;
use super::witnesses::Witnesses;
use crate::diagnose::Held;
use crate::diagnose::timeline::{self, Arrival, Provenance, Start, StoredSince, Timeline, Writes};
use crate::state::Stored;

/// The first write of a state has this serial, or 0.
const FIRST_SERIAL: u64 = 1;

struct Search<'s> {
    watched: &'s Watched<'s>,
    states: &'s States<'s>,
    held: HashMap<usize, Option<Vec<Held>>>,
}

/// Returns, for each difference, the age of the oldest version that has had the stored value ever since.
pub fn trace(
    watched: &mut Watched,
    states: &States,
    witnesses: Option<&Witnesses>,
    in_git: &[Option<Ages>],
) -> Vec<usize> {
    let mut timelines = std::mem::take(&mut watched.timelines);
    let mut search = Search {
        watched,
        states,
        held: HashMap::new(),
    };

    let mut firsts = Vec::new();
    for (position, timeline) in timelines.iter_mut().enumerate() {
        let git = witnesses.zip(in_git.get(position).copied().flatten());

        let each = if git.is_some() { states.recent() } else { 0 };
        let first = search.first_with_value(position, each);
        firsts.push(first);

        search.note_move(first, timeline);
        timeline.last_written = states.written(0);
        timeline.stored = Some(StoredSince {
            written: states.written(first),
            arrival: search.arrival(position, first, timeline),
        });

        timeline.writes.count = first;
        if let Some((witnesses, commits)) = git {
            timeline.writes = search.writes(first, timeline, witnesses, commits);
        }
    }

    watched.timelines = timelines;
    firsts
}

impl Search<'_> {
    fn object(&self, age: usize) -> Option<Arc<Stored>> {
        if age == 0 {
            return self.watched.case.subject.stored.clone();
        }

        let version = self.states.at(age)?;
        version.objects.get(self.watched.address()).cloned()
    }

    fn held(&mut self, position: usize, age: usize) -> Option<Held> {
        if !self.held.contains_key(&age) {
            let object = self.object(age).filter(|object| !object.tainted);
            let all = object.map(|object| self.watched.places.within(&object.attributes));
            self.held.insert(age, all);
        }

        Some(self.held[&age].as_ref()?[position].clone())
    }

    fn first_with_value(&mut self, position: usize, each: usize) -> usize {
        let now = self.held(position, 0);
        let count = self.states.count();

        first_without(count, each, |age| self.held(position, age) == now) - 1
    }

    /// A block that was renamed looks new in git, and may have been edited on the way.
    fn note_move(&self, first: usize, timeline: &mut Timeline) {
        let has_moved = self
            .object(first)
            .is_some_and(|object| object.address != *self.watched.address());

        if let Some(Provenance::Since(_, start @ Start::Added)) = &mut timeline.configured
            && has_moved
        {
            *start = Start::Unseen;
        }
    }

    fn arrival(&mut self, position: usize, first: usize, timeline: &Timeline) -> Arrival {
        let before = first + 1;
        let is_oldest = before == self.states.count();
        let is_first_write = self
            .states
            .at(first)
            .and_then(|version| version.serial)
            .is_some_and(|serial| serial <= FIRST_SERIAL);

        if self.object(0).is_some_and(|now| now.is_only_imported()) {
            return Arrival::Imported;
        }

        let Some(earlier) = self.held(position, before) else {
            let is_absent = self.states.at(before).is_some() && self.object(before).is_none();
            return match is_oldest {
                true if is_first_write => Arrival::New,
                true => Arrival::Unseen,
                false if is_absent => Arrival::New,
                false => Arrival::Changed,
            };
        };

        if self.watched.differences[position].plans(&earlier.value) {
            return Arrival::FromConfigured(self.states.written(before));
        }

        let at_edit = match &timeline.configured {
            Some(Provenance::Since(commit, Start::Edited)) => self.states.last_by(commit.made),
            _ => None,
        };

        if at_edit.is_some_and(|age| age >= before && self.held(position, age) == Some(earlier)) {
            Arrival::AfterEdit
        } else {
            Arrival::Changed
        }
    }

    /// Those after the version of age `first`, and after the commit that gave the value.
    fn writes(
        &self,
        first: usize,
        timeline: &Timeline,
        witnesses: &Witnesses,
        commits: Ages,
    ) -> Writes {
        let mut writes = Writes {
            count: first,
            ..Writes::default()
        };
        let Some(Provenance::Since(own_commit, _)) = &timeline.configured else {
            return writes;
        };

        for (age, testimony) in witnesses.by_age().take(first) {
            let Some((after, before)) = self.object(age).zip(self.object(age + 1)) else {
                break;
            };

            // People apply first and commit afterwards, with one more edit in between.
            let written = self.states.written(age);
            if written.is_some_and(|written| !own_commit.precedes(written)) {
                break;
            }

            let is_edited = testimony.edits(&after.address);
            let has_new_id = before.attributes.get("id") != after.attributes.get("id");
            let is_restamped =
                has_new_id || timeline::is_restamped(&before.attributes, &after.attributes);

            // Only a run that reaches up to the latest version counts.
            let upgrade = timeline.upgrade.as_ref().unwrap_or(own_commit);
            if !is_edited && written.is_some_and(|written| upgrade.precedes(written)) {
                writes.new_ids += usize::from(has_new_id && writes.new_ids == age);
                writes.new_stamps += usize::from(is_restamped && writes.new_stamps == age);
            }

            // Without a time, only a later commit shows that the value was there.
            let counts = |commit: usize| {
                commit <= commits.same_provider && (written.is_some() || commit < commits.since)
            };
            let Some((_, witness)) = testimony
                .latest
                .as_ref()
                .filter(|(commit, _)| counts(*commit))
            else {
                continue;
            };

            writes.witnesses += 1;
            writes.touching += usize::from(is_edited || is_restamped);
            writes.through_dependants +=
                usize::from(testimony.reaches(&after.address, commits.same_provider));
            writes.last_witness.get_or_insert_with(|| witness.clone());
        }

        writes
    }
}
