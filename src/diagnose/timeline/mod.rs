//! What git and the state's versions show of one difference, and what follows from that.
//!
//! An apply leaves no mark of its own, so it is inferred. A *witness* is a state version that holds what a commit changed.
//! It may be of an apply with `-target`, or of one that failed here, so the object must also show that it was written.

#[cfg(test)]
mod tests;

use chrono::{DateTime, Utc};

use super::Confidence;
use super::vocabulary::VOCABULARY;
use super::words::Words;
use crate::model::{Address, Str, Value};

pub type Moment = DateTime<Utc>;

/// Once may be an apply that failed, or a refresh.
const REPEATEDLY: usize = 2;

#[derive(Clone, Default)]
pub struct Timeline {
    /// `None` outside a repository.
    pub configured: Option<Provenance>,
    /// `None` without state versions.
    pub stored: Option<StoredSince>,
    /// The state versions after the one that first had the stored value.
    pub writes: Writes,
    /// The commit that locked today's provider, if that is later than the value's. Earlier applies do not count.
    pub upgrade: Option<Commit>,
    /// Why the applies may have had another value than git shows.
    pub leeway: Option<Leeway>,
    pub last_written: Option<Moment>,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Str,
    pub made: Moment,
}

/// Since when the configuration has given the value.
#[derive(Clone)]
pub enum Provenance {
    Since(Commit, Start),
    /// The last commit gives another value, or none that is known.
    Uncommitted,
    /// The last commit locks another version of the provider.
    UncommittedProvider,
    /// It depends on this root variable, which a flag, the environment or a file outside git sets.
    Variable(Str),
    /// It depends on an object or a data source that was another when the state took its value.
    OtherInputs,
}

/// What the commit before had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// No such object.
    Added,
    /// Another value.
    Edited,
    /// There is none, as in a shallow clone, or it does not evaluate.
    Unseen,
}

/// Since when the state has had its value.
#[derive(Clone)]
pub struct StoredSince {
    pub written: Option<Moment>,
    pub arrival: Arrival,
}

/// What the version before had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// No such object.
    New,
    /// The same, and the object is known to have been imported.
    Imported,
    /// The value that the state had when the configuration was edited.
    AfterEdit,
    /// The configured value. That version was written at this time.
    FromConfigured(Option<Moment>),
    /// Some other value, or it cannot be read.
    Changed,
    /// There is none.
    Unseen,
}

#[derive(Clone, Default)]
pub struct Writes {
    pub count: usize,
    /// How many of them are witnesses.
    pub witnesses: usize,
    /// How many of those brought an edit to an object that depends on this one. `-target` takes this one along then, and
    /// a failure here would have stopped that.
    pub through_dependants: usize,
    /// How many of those brought an edit or a new stamp to this object itself.
    pub touching: usize,
    /// How many in a row, up to the latest, gave the object a new id with no edit.
    pub new_ids: usize,
    /// The same for an id, etag or revision.
    pub new_stamps: usize,
    pub last_witness: Option<Witness>,
}

#[derive(Clone)]
pub struct Witness {
    pub written: Option<Moment>,
    pub commit: Str,
    /// The object that has the commit's change.
    pub object: Address,
}

#[derive(Clone)]
pub enum Leeway {
    /// A run may set this root variable otherwise.
    Variable(Str),
    /// This module call does not name one release.
    Module(Str),
    /// It is not configured, so the planned value may come from the provider's settings.
    Provider,
}

impl Commit {
    /// Git keeps whole seconds, so within the same one the order is not known.
    pub fn precedes(&self, moment: Moment) -> bool {
        self.made.timestamp() < moment.timestamp()
    }
}

impl Timeline {
    pub(super) fn since(&self) -> Option<(&Commit, Start)> {
        match &self.configured {
            Some(Provenance::Since(commit, start)) => Some((commit, *start)),
            _ => None,
        }
    }

    /// Whether the stored value is what the service made of the configured one, unless the object was imported unseen.
    pub(super) fn is_answer(&self) -> bool {
        let (Some((commit, start)), Some(stored)) = (self.since(), &self.stored) else {
            return false;
        };

        let is_later = stored
            .written
            .is_some_and(|written| commit.precedes(written));

        match (start, stored.arrival) {
            (Start::Added, Arrival::New | Arrival::Unseen) => true,
            (_, Arrival::New) | (Start::Edited, Arrival::AfterEdit) => is_later,
            _ => false,
        }
    }

    pub(super) fn is_replaced_each_time(&self) -> bool {
        self.since().is_some() && self.writes.new_ids >= REPEATEDLY
    }

    pub(super) fn is_rewritten_each_time(&self) -> bool {
        self.since().is_some() && self.writes.new_stamps >= REPEATEDLY
    }

    /// Whether it could make a difference perpetual.
    pub fn shows_applies(&self) -> bool {
        self.survival().is_some() || self.is_rewritten_each_time()
    }

    /// Whether applies with the configured value have left the stored one, and how sure that is.
    pub fn survival(&self) -> Option<Confidence> {
        let (_, start) = self.since()?;
        let writes = &self.writes;

        // An edit that fails each time, or that is on a branch, also leaves its old value in an object that is written.
        let is_never_edited = start == Start::Added;
        let is_reached = writes.through_dependants >= REPEATEDLY
            || (is_never_edited && writes.touching >= REPEATEDLY)
            || (self.is_answer() && self.is_replaced_each_time());
        if is_reached {
            return Some(Confidence::Proven);
        }

        // To look like this, a real change needs an import or a refresh, and then only applies with `-target`.
        let was_applied_again = writes.witnesses > 0 || self.is_rewritten_each_time();
        (self.is_answer() && was_applied_again).then_some(Confidence::Likely)
    }

    /// Whether the state had the configured value until it took its present one.
    pub(super) fn had_configured_value(&self) -> bool {
        let arrival = self.stored.as_ref().map(|stored| stored.arrival);
        matches!(arrival, Some(Arrival::FromConfigured(_)))
    }
}

/// Whether an etag, a revision or the like is another in `after`.
pub fn is_restamped(before: &Value, after: &Value) -> bool {
    let mut items = before.items().iter().zip(after.items());
    let mut members = after.entries().filter_map(|(name, after)| {
        let before = before.get(name).filter(|before| *before != after)?;
        Some((name, before, after))
    });

    items.any(|(before, after)| is_restamped(before, after))
        || members.any(|(name, before, after)| match after.scalar_text() {
            Some(_) => VOCABULARY.kept_record.fits(&Words::of(name)),
            None => is_restamped(before, after),
        })
}
