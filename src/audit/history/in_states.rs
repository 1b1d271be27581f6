//! Since when the state has had each stored value, and what its later versions show.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::changes::{Change, Edits};
use super::commits::Commits;
use super::in_git::Ages;
use super::search::first_without;
use super::states::States;
use super::watched::Watched;
use crate::diagnose::Held;
use crate::diagnose::timeline::{
    self, Arrival, Provenance, Start, StoredSince, Timeline, Witness, Writes,
};
use crate::state::Stored;

/// The first write of a state has this serial, or 0.
const FIRST_SERIAL: u64 = 1;

/// For each recent version, by age: its changes that a commit made, each with that commit's age.
pub struct Witnessed(Vec<(Rc<[Change]>, Vec<(usize, usize)>)>);

impl Witnessed {
    pub fn new(states: &States, edits: &Edits) -> Self {
        let of_version = |age| {
            let changes = states.changed_by(age);
            let made = changes.iter().map(|change| edits.commit_in(change));
            let made = made.enumerate();
            let made = made.filter_map(|(position, commit)| Some((position, commit?)));

            (changes.clone(), made.collect())
        };

        Self((0..states.recent()).map(of_version).collect())
    }

    /// The objects that a version brought up to a commit no older than `oldest`, each with that commit's age.
    fn in_version(&self, age: usize, oldest: usize) -> impl Iterator<Item = (&Stored, usize)> {
        self.0
            .get(age)
            .into_iter()
            .flat_map(move |(changes, made)| {
                made.iter()
                    .filter(move |(_, commit)| *commit <= oldest)
                    .map(|(position, commit)| (&*changes[*position].object, *commit))
            })
    }
}

struct Search<'s> {
    watched: &'s Watched<'s>,
    states: &'s States<'s>,
    held: HashMap<usize, Option<Vec<Held>>>,
}

/// Returns, for each difference, the age of the oldest version that has had the stored value ever since.
pub fn trace(
    watched: &mut Watched,
    states: &States,
    git: Option<(&Commits, &Witnessed, &[Option<Ages>])>,
) -> Vec<usize> {
    let mut timelines = std::mem::take(&mut watched.timelines);
    let mut search = Search {
        watched,
        states,
        held: HashMap::new(),
    };

    let mut firsts = Vec::new();
    for (position, timeline) in timelines.iter_mut().enumerate() {
        let git =
            git.and_then(|(commits, witnessed, ages)| Some((commits, witnessed, ages[position]?)));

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
        if let Some((commits, witnessed, ages)) = git {
            timeline.writes = search.writes(first, timeline, commits, witnessed, ages);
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

    /// Those after the version of age `first`.
    fn writes(
        &self,
        first: usize,
        timeline: &Timeline,
        commits: &Commits,
        witnessed: &Witnessed,
        ages: Ages,
    ) -> Writes {
        let mut writes = Writes {
            count: first,
            ..Writes::default()
        };

        // A new block may be applied before it is merged. Any later apply that left its object there has had it.
        let is_added = matches!(
            timeline.configured,
            Some(Provenance::Since(_, Start::Added))
        );
        let edited = commits.commit(ages.since).made;

        for age in 0..first.min(self.states.recent()) {
            let Some((after, before)) = self.object(age).zip(self.object(age + 1)) else {
                break;
            };

            let written = self.states.written(age);
            let is_later = written.map(|written| written.timestamp() > edited.timestamp());
            if !is_added && is_later == Some(false) {
                break;
            }

            let changed: Vec<_> = witnessed.in_version(age, ages.same_provider).collect();
            let is_edited = changed
                .iter()
                .any(|(object, _)| object.address == after.address);

            if !is_edited && (is_added || is_later == Some(true)) {
                count_rewrite(&mut writes, age, &before, &after);
            }

            let Some((object, commit)) = changed.first() else {
                continue;
            };

            let is_reached = before.attributes != after.attributes
                || changed
                    .iter()
                    .any(|(other, _)| other.depends_on(&after.address));

            writes.witnesses += 1;
            writes.reaching += usize::from(is_reached);
            writes.last_witness.get_or_insert_with(|| Witness {
                written,
                commit: commits.commit(*commit).id,
                object: object.address.clone(),
            });
        }

        writes
    }
}

/// Only a run that reaches up to the latest version counts.
fn count_rewrite(writes: &mut Writes, age: usize, before: &Stored, after: &Stored) {
    let has_new_id = before.attributes.get("id") != after.attributes.get("id");
    if has_new_id && writes.new_ids == age {
        writes.new_ids += 1;
    }

    let is_restamped = has_new_id || timeline::is_restamped(&before.attributes, &after.attributes);
    if is_restamped && writes.new_stamps == age {
        writes.new_stamps += 1;
    }
}
