//! What references read while an edit is being tried.

use std::collections::HashMap;

use super::evidence::Evidence;
use crate::config::{Instance, Known, Objects};
use crate::model::{Address, Str, Value, conform};

/// The audit's objects, as a new plan would have them once some attributes are edited.
pub(super) struct Overlay<'a> {
    evidence: &'a Evidence,
    edited: HashMap<Address, Value>,
}

/// The objects as the last apply left them, which is what the state's outputs were made from.
pub(super) struct Applied<'a>(pub &'a Evidence);

impl<'a> Overlay<'a> {
    pub fn new(evidence: &'a Evidence) -> Self {
        Self {
            evidence,
            edited: HashMap::new(),
        }
    }

    /// Takes in that the attributes `names` have changed from `old` to `new`. Says whether that is news.
    pub fn update(&mut self, old: &Instance, new: &Instance, names: &[Str]) -> bool {
        let Some(known) = self.evidence.get(&new.address) else {
            return false;
        };
        let [before, after] =
            [old, new].map(|instance| conform(&instance.value, Some(known.value), known.schema));

        let member = |(name, value): (&Str, &Value)| {
            let is_edited = names.contains(name) && new.resource.ignored.under(name).is_empty();
            let value = if is_edited {
                merged(value, before.get(name), after.get(name))
            } else {
                value.clone()
            };
            (name.clone(), value)
        };
        let value = Value::object(known.value.entries().map(member));

        let is_news = *self.edited.get(&new.address).unwrap_or(known.value) != value;
        self.edited.insert(new.address.clone(), value);
        is_news
    }
}

/// `known`, with what differs between `old` and `new`. What the provider has filled in beside it stays.
fn merged(known: &Value, old: Option<&Value>, new: Option<&Value>) -> Value {
    let holds_blocks = known.items().iter().all(|item| item.as_object().is_some());

    match (known, old, new) {
        _ if old == new => known.clone(),
        (Value::Object(members), Some(old), Some(new @ Value::Object(written))) => {
            let removed = |name: &str| old.get(name).is_some() && new.get(name).is_none();
            let names = members
                .keys()
                .chain(written.keys())
                .filter(|name| !removed(name));
            let member = |name: &Str| {
                let known = known.get(name).unwrap_or(&Value::Null);
                (name.clone(), merged(known, old.get(name), new.get(name)))
            };
            Value::object(
                names
                    .collect::<std::collections::BTreeSet<_>>()
                    .into_iter()
                    .map(member),
            )
        }
        (Value::Array(items), Some(Value::Array(old)), Some(Value::Array(new)))
            if holds_blocks && items.len() == old.len() && old.len() == new.len() =>
        {
            let element = |index: usize| merged(&items[index], old.get(index), new.get(index));
            Value::array((0..items.len()).map(element))
        }
        _ => new.cloned().unwrap_or_default(),
    }
}

impl Objects for Overlay<'_> {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        let known = self.evidence.get(address)?;

        Some(Known {
            value: self.edited.get(address).unwrap_or(known.value),
            ..known
        })
    }

    fn changing(&self) -> &[Address] {
        self.evidence.changing()
    }
}

impl Objects for Applied<'_> {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        Some(Known {
            value: &self.0.stored_for(address)?.attributes,
            planned: true,
            ..self.0.get(address)?
        })
    }

    fn changing(&self) -> &[Address] {
        &[]
    }
}
