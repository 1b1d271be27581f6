//! What references read while an edit is being tried.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::config::{Instance, Known, Objects, Providers};
use crate::model::{Address, Str, Value, conform};

/// The audit's objects, as a new plan would have them once some attributes are edited.
pub struct Overlay<'a> {
    objects: &'a dyn Objects,
    edited: RefCell<HashMap<Address, Value>>,
}

impl<'a> Overlay<'a> {
    pub fn new(objects: &'a dyn Objects) -> Self {
        Self {
            objects,
            edited: RefCell::default(),
        }
    }

    /// Takes in that the attributes `names` have changed from `old` to `new`.
    pub fn update(&self, old: &Instance, new: &Instance, names: &[Str]) {
        let Some(known) = self.objects.get(&new.address) else {
            return;
        };

        let before = conform(&old.value, Some(&known.value), known.schema);
        let after = conform(&new.value, Some(&known.value), known.schema);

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
        self.edited.borrow_mut().insert(new.address.clone(), value);
    }
}

impl Objects for Overlay<'_> {
    fn get(&self, address: &Address) -> Option<Known<'_>> {
        let mut known = self.objects.get(address)?;
        if let Some(edited) = self.edited.borrow().get(address) {
            known.value = edited.clone();
        }

        Some(known)
    }

    fn providers(&self) -> Option<&dyn Providers> {
        self.objects.providers()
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
