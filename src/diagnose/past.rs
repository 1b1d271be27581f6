//! What earlier configurations, states and audits say. Without any, the audit says less.

use super::align::{Row, Side};
use super::{Comparison, Difference};
use crate::model::{Path, Str, Value, conform};

#[derive(Clone, Default)]
pub struct Past {
    /// The object's configuration in earlier commits, the latest first, where it was another.
    pub configured: Vec<Earlier>,
    /// The object in the state's backup.
    pub backup: Option<Value>,
    /// Differences that an earlier audit saw, and that an apply since has not ended.
    pub survived: Vec<Path>,
    /// The same, where someone may also have put the old value back after the apply.
    pub came_back: Vec<Path>,
    /// The same, where the state was written since, but perhaps not by an apply of this object.
    pub outlived_write: Vec<Path>,
}

#[derive(Clone)]
pub struct Earlier {
    pub commit: Str,
    pub value: Value,
}

impl Comparison<'_> {
    /// Calls `look` with the row at `path`, in which `other` stands on the configuration's side.
    fn beside<T>(&self, other: &Value, path: &Path, look: impl FnOnce(&Row) -> T) -> Option<T> {
        let schema = self.subject.schema.as_deref();
        let other = conform(other, self.prior.as_ref(), schema);
        let mut row = Row::root(
            [
                self.prior.as_ref(),
                self.subject.state(),
                None,
                Some(&other),
            ],
            schema,
        );
        for step in path.steps() {
            row = row.children().into_iter().find(|child| {
                child
                    .path
                    .steps()
                    .last()
                    .is_some_and(|own| own.matches(step))
            })?;
        }
        Some(look(&row))
    }

    /// The commit in which the configuration had what is live, so that the difference is an edit.
    pub(super) fn edited_since(&self, difference: &Difference) -> Option<&Str> {
        let root = difference.path.root().filter(|_| !difference.drifted)?;
        let had_live = |row: &Row| {
            !row.differs(Side::Config, Side::Live)
                && !Row::reordered(&row.children(), Side::Config, Side::Live)
        };
        let mut earlier = self.subject.past.configured.iter().filter(|earlier| {
            earlier.value.get(root)
                != self
                    .subject
                    .instance()
                    .and_then(|instance| instance.value.get(root))
        });
        earlier
            .find(|earlier| self.beside(&earlier.value, &difference.path, had_live) == Some(true))
            .map(|e| &e.commit)
    }

    /// Whether the state had the configured value until its last write.
    pub(super) fn backup_has_planned(&self, difference: &Difference) -> bool {
        let has_planned = |row: &Row| row.get(Side::Config) == difference.planned.as_ref();
        self.subject
            .past
            .backup
            .as_ref()
            .and_then(|backup| self.beside(backup, &difference.path, has_planned))
            == Some(true)
    }
}
