//! Whether a rule holds for one difference, and whether it is enough to decide it.

use std::sync::Arc;

use super::equivalence::Equivalence;
use super::rules::is_among;
use super::{Comparison, Difference, Finding, Rule, Subject};
use crate::model::{Path, Step, Value};

impl<'a> Comparison<'a> {
    /// The rules about the difference's place whose conditions hold there, before and after the change.
    pub(super) fn rules_for(&self, difference: &Difference) -> impl Iterator<Item = &'a Arc<Rule>> {
        self.subject
            .rules_at(&difference.path)
            .filter(move |rule| self.uses_rules && self.meets(rule, difference))
    }

    /// The first of those that passes `test`, and that the locked provider is not past.
    pub(super) fn rule_for(
        &self,
        difference: &Difference,
        test: impl Fn(&Rule) -> bool,
    ) -> Option<&'a Arc<Rule>> {
        self.rules_for(difference)
            .find(|rule| !self.subject.is_past(rule) && test(rule))
    }

    pub(super) fn equivalence(
        &self,
        difference: &Difference,
        written: &Value,
        read: &Value,
    ) -> Option<Equivalence<'a>> {
        let object = self.subject.state()?;
        let rules = self.rules_for(difference);
        Equivalence::between(written, read, &difference.path, object, rules)
    }

    /// The stored object has met the conditions already. An edit or drift that ends one ends the rule too.
    pub(super) fn meets(&self, rule: &Rule, difference: &Difference) -> bool {
        rule.when.iter().all(|(condition, allowed)| {
            let is_met = |value: &&Value| is_among(value, allowed);

            let live = beside(self.prior.as_ref(), &difference.path, condition);
            if !live.iter().any(is_met) {
                return false;
            }

            // What the service filled in may be its own condition.
            if difference.clears_unconfigured() && condition.is_within(&difference.path) {
                return true;
            }

            let mut configured = beside(self.config.as_ref(), &difference.config_path, condition);
            configured.retain(|value| !value.is_null());
            if !configured.is_empty() {
                return configured.iter().any(is_met);
            }

            // Left out of the configuration, it gets a default, or is computed anew.
            let planned = self.planned_beside(difference, condition);
            planned.is_none_or(|values| {
                let is_unknown = |value: &&Value| matches!(value, Value::Unknown(_));
                values
                    .iter()
                    .any(|value| is_met(value) || is_unknown(value))
            })
        })
    }

    /// `None` without a plan.
    fn planned_beside<'b>(
        &'b self,
        difference: &'b Difference,
        condition: &Path,
    ) -> Option<Vec<&'b Value>> {
        let planned = self.planned.as_ref()?;
        let name = condition.names().next_back()?;
        let sibling = difference.sibling_path(Step::Attr(name.clone()));
        let holder = difference.siblings.planned.as_ref();

        Some(match holder {
            Some(holder) if sibling.names().eq(condition.names()) => {
                holder.get(name).into_iter().collect()
            }
            _ => planned.all_at(condition),
        })
    }
}

/// What `object` has at `condition`. Where that leads through the same lists as `place`, only in the same elements.
fn beside<'a>(object: Option<&'a Value>, place: &Path, condition: &Path) -> Vec<&'a Value> {
    let mut remaining = condition.names().peekable();
    let is_shared = |step: &&Step| match step.name() {
        Some(name) => remaining.next_if(|next| *next == name).is_some(),
        None => true,
    };

    let shared: Path = place
        .steps()
        .iter()
        .take_while(is_shared)
        .cloned()
        .collect();

    let rest: Path = remaining.cloned().map(Step::Attr).collect();

    let holder = object.and_then(|object| object.at(&shared));
    holder.map_or_else(Vec::new, |holder| holder.all_at(&rest))
}

impl Subject {
    /// Whether the finding's rule, if it has one, is sure enough to call a change noise.
    pub(super) fn rule_decides(&self, finding: &Finding) -> bool {
        let Some(rule) = &finding.rule else {
            return true;
        };

        let is_for_some_versions = rule.since.is_some() || rule.fixed_in.is_some();

        // Users write rules for the providers that they run.
        let may_not_hold =
            is_for_some_versions && self.kind.provider_version.is_none() && !rule.is_users;

        // Two spellings mean the same in every version. Only whether the provider minds varies, and a plan shows that.
        let is_shown = rule.behaviour.is_about_spelling() && self.plan.change.is_some();

        !rule.suspected && (!may_not_hold || is_shown)
    }
}
