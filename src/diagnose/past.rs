//! What an object's history says about one difference.

use super::align::Row;
use super::departures::{AgainstLive, Departures};
use super::{Comparison, Difference, Earlier, Timeline};
use crate::model::{Str, Value, conform};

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

    fn commit(&self, earlier: &Earlier) -> AgainstLive {
        let now = self.subject.instance().map(|instance| &instance.value);
        let entries = now.into_iter().flat_map(Value::entries);
        let names = entries.chain(earlier.value.entries()).map(|(name, _)| name);
        let is_edited = |name: &&Str| earlier.value.get(name) != now.and_then(|now| now.get(name));

        AgainstLive {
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

        let had_live = |commit: &AgainstLive| {
            commit.edited.contains(root) && commit.departures.agrees_at(&difference.path)
        };

        let position = commits.iter().position(had_live)?;
        Some(&configured[position].commit)
    }

    pub(super) fn timeline(&self, difference: &Difference) -> Option<&Timeline> {
        self.subject.context.history.timelines.get(&difference.path)
    }

    /// Whether the state had the configured value until it took its present one.
    pub(super) fn once_stored_planned(&self, difference: &Difference) -> bool {
        self.timeline(difference)
            .is_some_and(Timeline::had_configured_value)
    }
}
