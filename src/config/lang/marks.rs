//! Where a value bears the sensitive mark.

use std::sync::Arc;

use super::{Kind, Val};
use crate::model::{Path, Step, Str};

impl Val {
    /// The outermost paths that bear the mark.
    pub fn sensitive_paths(&self, at: &Path) -> Vec<Path> {
        if self.sensitive {
            return vec![at.clone()];
        }

        let items = self.items().unwrap_or_default().iter().enumerate();
        let items = items.map(|(index, item)| (Step::Index(index), item));

        let members = self.entries().into_iter().flatten();
        let members = members.map(|(key, value)| (Step::Attr(key.clone()), value));

        items
            .chain(members)
            .filter(|(_, child)| child.holds_sensitive())
            .flat_map(|(step, child)| child.sensitive_paths(&at.child(step)))
            .collect()
    }

    /// Marks the parts at `paths`. Where one cannot be followed for sure, as into a set, the mark stays on the outside.
    pub fn marked_at(self, paths: &[&[Step]]) -> Self {
        if paths.is_empty() {
            return self;
        }

        if self.untyped || !paths.iter().all(|steps| self.leads_on(steps)) {
            return self.marked(true);
        }

        let item = |(index, item): (usize, &Val)| {
            let within = paths_through(paths, |step| *step == Step::Index(index));
            item.clone().marked_at(&within)
        };

        let member = |(name, member): (&Str, &Val)| {
            let within = paths_through(paths, |step| step.name() == Some(name));
            (name.clone(), member.clone().marked_at(&within))
        };

        let items = || self.items().unwrap_or_default().iter().enumerate();
        let members = || self.entries().into_iter().flatten();
        let kind = match &self.kind {
            Kind::List(element, _) => Kind::List(element.clone(), items().map(item).collect()),
            Kind::Tuple(_) => Kind::Tuple(items().map(item).collect()),
            Kind::Map(element, _) => {
                Kind::Map(element.clone(), Arc::new(members().map(member).collect()))
            }
            _ => Kind::Object(Arc::new(members().map(member).collect())),
        };

        self.with_kind(kind)
    }

    /// Whether the first of `steps` names a part of this value.
    fn leads_on(&self, steps: &[Step]) -> bool {
        match (steps.first(), &self.kind) {
            (Some(Step::Index(index)), Kind::List(_, items) | Kind::Tuple(items)) => {
                *index < items.len()
            }
            (Some(step), Kind::Map(_, members) | Kind::Object(members)) => {
                step.name().is_some_and(|name| members.contains_key(name))
            }
            _ => false,
        }
    }
}

/// What is left of the paths whose first step passes `test`.
pub fn paths_through<'p>(paths: &[&'p [Step]], test: impl Fn(&Step) -> bool) -> Vec<&'p [Step]> {
    let split = paths.iter().filter_map(|steps| steps.split_first());
    let passing = split.filter(|(first, _)| test(first));

    passing.map(|(_, rest)| rest).collect()
}
