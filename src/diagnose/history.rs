//! What earlier configurations, states and audits say. Without any, the audit says less.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::align::{Row, Side};
use super::{Comparison, Difference};
use crate::model::{Path, Str, Value, conform};

#[derive(Clone, Default)]
pub struct History {
    /// The object's configuration in earlier commits, the latest first, where it was another.
    pub configured: Vec<Earlier>,
    /// The object in the state's backup.
    pub backup: Option<Value>,
    /// Differences that an earlier audit saw, and that an apply since has not ended.
    pub survived: HashSet<Path>,
    /// The same, where someone may also have put the old value back after the apply.
    pub came_back: HashSet<Path>,
    /// The same, where the state was written since, but perhaps not by an apply of this object.
    pub outlived_write: HashSet<Path>,
}

#[derive(Clone)]
pub struct Earlier {
    pub commit: Str,
    pub value: Value,
}

/// The past held against live, once for all the differences of an object.
#[derive(Default)]
pub(super) struct HistoryAgainstLive {
    commits: OnceCell<Vec<Commit>>,
    backup: OnceCell<Departures>,
}

struct Commit {
    /// The top-level attributes that have been edited since.
    edited: HashSet<Str>,
    departures: Departures,
}

/// The places, keyed, at which an earlier version of an object is not what is live.
#[derive(Default)]
struct Departures(HashMap<Path, Departure>);

struct Departure {
    value: Option<Value>,
    /// It cannot be compared part by part, so all within it departs too.
    is_whole: bool,
}

impl Departures {
    /// Returns whether `row` departs. The earlier version stands on the configuration's side.
    fn gather(&mut self, row: &Row) -> bool {
        if row.get(Side::Config) == row.get(Side::Live) {
            return false;
        }

        let is_whole = !row.nests(Side::Config, Side::Live);
        let departs = if is_whole {
            row.differs(Side::Config, Side::Live)
        } else {
            let children = row.children();
            let departing = children.iter().filter(|child| self.gather(child)).count();
            departing > 0 || Row::reordered(&children, Side::Config, Side::Live)
        };

        if departs {
            let value = row.get(Side::Config).cloned();
            self.0
                .insert(row.path.keyed(), Departure { value, is_whole });
        }

        departs
    }

    fn agrees_at(&self, path: &Path) -> bool {
        let path = path.keyed();
        let is_whole = |outer: Path| self.0.get(&outer).is_some_and(|found| found.is_whole);
        !self.0.contains_key(&path) && !path.prefixes().any(is_whole)
    }
}

impl Comparison<'_> {
    fn departures_of(&self, earlier: &Value) -> Departures {
        let schema = self.subject.kind.schema.as_deref();
        let earlier = conform(earlier, self.prior.as_ref(), schema);
        let sides = [
            self.prior.as_ref(),
            self.subject.state(),
            None,
            Some(&earlier),
        ];

        let mut departures = Departures::default();
        departures.gather(&Row::root(sides, schema));
        departures
    }

    fn commit(&self, earlier: &Earlier) -> Commit {
        let now = self.subject.instance().map(|instance| &instance.value);
        let entries = now.into_iter().flat_map(Value::entries);
        let names = entries.chain(earlier.value.entries()).map(|(name, _)| name);
        let is_edited = |name: &&Str| earlier.value.get(name) != now.and_then(|now| now.get(name));

        Commit {
            edited: names.filter(is_edited).cloned().collect(),
            departures: self.departures_of(&earlier.value),
        }
    }

    /// The commit in which the configuration had what is live, so that the difference is an edit.
    pub(super) fn edited_since(&self, difference: &Difference) -> Option<&Str> {
        let root = difference.path.root().filter(|_| !difference.drifted)?;
        let configured = &self.subject.context.history.configured;
        let commits = self.history.commits.get_or_init(|| {
            let each = configured.iter().map(|earlier| self.commit(earlier));
            each.collect()
        });

        let had_live = |commit: &Commit| {
            commit.edited.contains(root) && commit.departures.agrees_at(&difference.path)
        };

        let position = commits.iter().position(had_live)?;
        Some(&configured[position].commit)
    }

    /// Whether the state had the configured value until its last write.
    pub(super) fn backup_has_planned(&self, difference: &Difference) -> bool {
        let Some(backup) = &self.subject.context.history.backup else {
            return false;
        };

        let departures = self
            .history
            .backup
            .get_or_init(|| self.departures_of(backup));

        let departure = departures.0.get(&difference.path.keyed());
        departure.is_some_and(|departure| departure.value == difference.planned)
    }
}
