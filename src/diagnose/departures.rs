//! Where an earlier version of an object is not what is live.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::align::{Row, Side};
use crate::model::{Path, Str};

/// The past held against live, once for all the differences of an object.
#[derive(Default)]
pub struct HistoryAgainstLive {
    pub commits: OnceCell<Vec<AgainstLive>>,
}

/// One earlier configuration.
pub struct AgainstLive {
    /// The top-level attributes that have been edited since.
    pub edited: HashSet<Str>,
    pub departures: Departures,
}

/// The places, keyed, at which an earlier version of an object is not what is live.
#[derive(Default)]
pub struct Departures(HashMap<Path, Departure>);

struct Departure {
    /// It cannot be compared part by part, so all within it departs too.
    is_whole: bool,
}

impl Departures {
    /// Returns whether `row` departs. The earlier version stands on the configuration's side.
    pub fn gather(&mut self, row: &Row) -> bool {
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
            self.0.insert(row.path.keyed(), Departure { is_whole });
        }

        departs
    }

    pub fn agrees_at(&self, path: &Path) -> bool {
        let path = path.keyed();
        let is_whole = |outer: Path| self.0.get(&outer).is_some_and(|found| found.is_whole);
        !self.0.contains_key(&path) && !path.prefixes().any(is_whole)
    }
}
