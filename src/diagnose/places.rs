//! Finds the places of an object's differences in an earlier version of it, whose elements may stand elsewhere.

use std::collections::{HashMap, HashSet};

use super::align::{Row, Side};
use super::{Comparison, Difference};
use crate::model::{Path, Value, conform};

pub struct Places<'a> {
    pub comparison: Comparison<'a>,
    /// Keyed, each with its position among the differences.
    wanted: HashMap<Path, usize>,
    on_the_way: HashSet<Path>,
    count: usize,
}

/// What one version of an object has at one place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Held {
    /// An unknown that holds the place stands for what is in it.
    pub value: Value,
    /// The block or collection that holds the place is there.
    has_holder: bool,
}

impl<'a> Places<'a> {
    pub fn new(comparison: Comparison<'a>, differences: &[&Difference]) -> Self {
        let paths = differences.iter().map(|difference| difference.path.keyed());
        let wanted: HashMap<Path, usize> = paths.zip(0..).collect();

        Self {
            comparison,
            on_the_way: wanted.keys().flat_map(Path::prefixes).collect(),
            wanted,
            count: differences.len(),
        }
    }

    /// In the order of the differences. `version` is a configuration or a stored object.
    pub fn within(&self, version: &Value) -> Vec<Held> {
        let comparison = &self.comparison;
        let schema = comparison.subject.kind.schema.as_deref();
        let version = conform(version, comparison.prior.as_ref(), schema);

        // The sides before it are those that gave the differences their paths.
        let sides = [
            comparison.prior.as_ref(),
            comparison.subject.state(),
            comparison.planned.as_ref().or(comparison.config.as_ref()),
            Some(&version),
        ];

        let mut found = vec![Held::default(); self.count];
        self.gather(&Row::root(sides, schema), None, &mut found);
        found
    }

    fn gather(&self, row: &Row, around: Option<&Value>, found: &mut [Held]) {
        let path = row.path.keyed();
        if !self.on_the_way.contains(&path) {
            return;
        }

        let unknown_around = around.filter(|holder| matches!(holder, Value::Unknown(_)));
        let value = unknown_around.or(row.get(Side::Config));
        if let Some(position) = self.wanted.get(&path) {
            found[*position] = Held {
                value: value.cloned().unwrap_or_default(),
                has_holder: around.is_some_and(|holder| !holder.is_null()),
            };
        }

        for child in row.children() {
            self.gather(&child, value, found);
        }
    }
}
