//! The places that Terraform, a schema or a rule marks as sensitive.

use std::collections::{HashMap, HashSet};

use crate::diagnose::{Behaviour, Subject};
use crate::model::{Address, Path, Schema, Step, Str, Value};

/// Up to this many marks on one object are quicker to go through than to look up.
const FEW: usize = 16;

/// The names along each mark, for the objects that have many.
#[derive(Default)]
pub struct Marks(HashMap<Address, HashSet<Vec<Str>>>);

pub fn of(subject: &Subject) -> impl Iterator<Item = &Path> {
    let stored = subject.stored.iter().flat_map(|stored| &stored.sensitive);
    let planned = subject
        .plan
        .change
        .iter()
        .flat_map(|change| &change.sensitive);

    let configured = subject
        .instance()
        .into_iter()
        .flat_map(|instance| &instance.sensitive);

    let by_rule = subject
        .kind
        .rules
        .iter()
        .filter(|rule| rule.behaviour == Behaviour::Secret)
        .flat_map(|rule| &rule.paths);

    stored.chain(planned).chain(configured).chain(by_rule)
}

pub fn has_any(subject: &Subject) -> bool {
    let schema = subject.kind.schema.as_deref();
    of(subject).next().is_some() || schema.is_some_and(|all| all.holds(&Schema::is_secret))
}

impl Marks {
    pub fn index(&mut self, subject: &Subject) {
        if of(subject).nth(FEW).is_some() {
            let names = of(subject).map(|mark| mark.names().cloned().collect());
            self.0.insert(subject.address.clone(), names.collect());
        }
    }

    /// A mark on one element covers its siblings, since the sides do not agree on positions.
    pub fn cover(&self, subject: &Subject, path: &Path) -> bool {
        let is_marked = match self.0.get(&subject.address) {
            None => of(subject).any(|mark| path.is_within(mark)),
            Some(marks) => {
                let names: Vec<Str> = path.names().cloned().collect();
                (0..=names.len()).any(|length| marks.contains(&names[..length]))
            }
        };

        is_marked || is_secret_in_schema(subject, path)
    }

    /// Adds the marked parts of `value` to `found`.
    pub fn gather(&self, subject: &Subject, path: &Path, value: &Value, found: &mut Vec<Value>) {
        if self.cover(subject, path) {
            return found.push(value.clone());
        }

        let items = value.items().iter().enumerate();
        let items = items.map(|(index, item)| (Step::Index(index), item));
        let members = value.entries();
        let members = members.map(|(name, member)| (Step::Attr(name.clone()), member));
        for (step, child) in items.chain(members).filter(|(_, child)| !child.is_blank()) {
            self.gather(subject, &path.child(step), child, found);
        }
    }
}

fn is_secret_in_schema(subject: &Subject, path: &Path) -> bool {
    let mut schemas = path
        .names()
        .scan(subject.kind.schema.as_deref(), |schema, name| {
            *schema = schema
                .map(|outer| outer.element().unwrap_or(outer))
                .and_then(|object| object.member(name));

            *schema
        });

    schemas.any(Schema::is_secret)
}
