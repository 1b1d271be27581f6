//! What a reference to a resource or data source reads: its state, with edits that are not yet applied laid over it.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::deferral::dependencies;
use super::rounds::Round;
use super::scope::Scope;
use super::{Evaluator, Known};
use crate::config::lang::{Hop, Kind, Val, convert};
use crate::config::resource::Resource;
use crate::config::symbol::Symbol;
use crate::model::{Address, Mode, Path, ResourceName, Str, Unknown, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn resource(&self, scope: &Rc<Scope<'a>>, name: ResourceName) -> Option<Val> {
        let resource = scope.resource(&name)?;
        let symbol = Symbol::Resource(name.clone());
        let span = &resource.block.span;

        let instance = |round: &Round| {
            let address = Address::new(scope.path.clone(), name.clone(), round.key.clone());
            let val = self.instance(scope, resource, round, &address);
            self.stamped(val, || Hop::Resource(address.to_string()), Some(span))
        };

        let val = self.once(scope, symbol.clone(), span, || {
            match &*self.expansion(scope, symbol, &resource.block) {
                Ok(expansion) => expansion.gather(expansion.rounds.iter().map(instance)),
                Err(why) => Kind::Unknown(why.clone()).into(),
            }
        });
        Some(val)
    }

    fn instance(
        &self,
        scope: &Rc<Scope<'a>>,
        resource: &Resource,
        round: &Round,
        address: &Address,
    ) -> Val {
        if address.resource.mode == Mode::Ephemeral {
            return Val::unknown(format!("{address} is ephemeral")).marked(true);
        }

        let configured = self.resource_body(scope, resource, round);
        if address.resource.mode == Mode::Data && self.is_deferred(scope, resource, &configured) {
            return Unknown::Awaits(address.clone()).into();
        }

        match self.objects.get(address) {
            Some(known) => with_edits(&known, resource, &configured, address),
            None => not_yet_created(resource, &configured, address),
        }
    }

    /// Whether Terraform puts off reading the data source until the apply.
    fn is_deferred(&self, scope: &Scope, resource: &Resource, configured: &Val) -> bool {
        let awaits_argument = configured.first_unknown().is_some_and(
            |unknown| matches!(&unknown.kind, Kind::Unknown(why) if why.is_after_apply()),
        );
        let depends_on = dependencies(scope, &resource.block);
        if !awaits_argument && depends_on.is_empty() {
            return false;
        }

        let is_awaited =
            |other: &Address| awaits_argument || depends_on.iter().any(|entry| entry.covers(other));
        self.objects.any_changing(&is_awaited)
    }
}

/// An unknown object, of which only the arguments that are written down can be read.
fn not_yet_created(resource: &Resource, configured: &Val, address: &Address) -> Val {
    let mut arguments = Vec::new();
    for (name, val) in configured.entries().into_iter().flatten() {
        // An argument that is null, and any block, may yet be filled in by the provider.
        let is_final = !val.is_null() && resource.block.body.attribute(name).is_some();
        if is_final {
            let argument = Val {
                untyped: true,
                ..val.clone()
            };
            arguments.push((name.clone(), argument));
        }
    }

    Val {
        known_members: Some(Arc::new(arguments.into_iter().collect())),
        ..Val::unknown(format!("{address} is not in the state yet"))
    }
}

/// The stored object, with the arguments that the next apply changes laid over it.
fn with_edits(known: &Known, resource: &Resource, configured: &Val, address: &Address) -> Val {
    let mut members = stored_members(known, address);

    for (name, wanted) in configured.entries().into_iter().flatten() {
        let stored = known.value.get(name).unwrap_or(&Value::Null);
        let is_block = resource.block.body.attribute(name).is_none();
        let is_settled = known.planned || !resource.ignored.under(name).is_empty();

        if !is_settled && !agrees(&wanted.to_value(), stored, is_block) {
            if address.resource.mode == Mode::Data {
                return Val::unknown(format!(
                    "{address} has new arguments, and is read again by the next plan"
                ));
            }

            // Without a schema, a stored collection does not show its type.
            let earlier = members.get(name);
            let is_collection = matches!(stored, Value::Array(_) | Value::Object(_));
            let typed = earlier.filter(|_| !is_collection || known.schema.is_some());

            let mut edited = if is_block {
                Val::unknown(format!(
                    "{address}.{name} has an edit that is not applied yet"
                ))
            } else {
                let converted = typed.and_then(|typed| convert(wanted, &typed.ty()).ok());
                converted.unwrap_or_else(|| wanted.clone())
            };
            edited.untyped = typed.is_none() && edited.children().next().is_some();

            let was_sensitive = earlier.is_some_and(Val::holds_sensitive);
            members.insert(name.clone(), edited.marked(was_sensitive));
        }

        if wanted.holds_sensitive()
            && let Some(member) = members.get_mut(name)
        {
            member.sensitive = true;
        }
    }

    Val::object(members)
}

/// `value`, in which what a plan leaves unknown says whose it is.
fn awaiting(value: &Value, address: &Address) -> Value {
    match value {
        _ if value.unknowns().is_empty() => value.clone(),
        Value::Array(items) => Value::array(items.iter().map(|item| awaiting(item, address))),
        Value::Object(members) => Value::object(
            members
                .iter()
                .map(|(name, member)| (name.clone(), awaiting(member, address))),
        ),
        Value::Unknown(why) if **why == Unknown::AfterApply => {
            Unknown::Awaits(address.clone()).into()
        }
        _ => value.clone(),
    }
}

/// A mark within an attribute covers the whole attribute, since paths into a set are not dependable.
fn stored_members(known: &Known, address: &Address) -> BTreeMap<Str, Val> {
    let mut members = BTreeMap::new();

    for (name, value) in known.value.entries() {
        let schema = known.schema.and_then(|schema| schema.member(name));
        let val = Val::from_stored(&awaiting(value, address), schema);

        let covers_member = |path: &Path| path.root().is_none_or(|root| root == name);
        let is_sensitive = known.sensitive.iter().any(covers_member);
        members.insert(name.clone(), val.marked(is_sensitive));
    }

    if let Some(schema) = known.schema {
        for name in schema.member_names() {
            if known.value.get(name).is_none() {
                let reason = format!("{address}.{name} is newer than the state");
                members.insert(name.clone(), Val::unknown(reason));
            }
        }
    }

    members
}

/// Whether the state can be the result of applying `wanted`. Providers store their own spelling of a value, and
/// that is what references read, so spelling is overlooked. Blocks also have attributes that are filled in.
fn agrees(wanted: &Value, stored: &Value, is_block: bool) -> bool {
    match (wanted, stored) {
        (Value::Unknown(why), _) => !matches!(**why, Unknown::Unstable(..)),
        _ if wanted == stored || wanted.is_null() || (wanted.is_blank() && stored.is_blank()) => {
            true
        }
        (Value::Array(wanted), Value::Object(_)) => {
            wanted.iter().all(|only| agrees(only, stored, true))
        }
        (Value::Object(_), Value::Array(stored)) => {
            stored.iter().all(|only| agrees(wanted, only, true))
        }
        (Value::Array(wanted), Value::Array(stored)) => elements_agree(wanted, stored),
        (Value::Object(wanted), Value::Object(entries)) => {
            if !is_block && entries.keys().any(|key| !wanted.contains_key(key)) {
                return false;
            }

            wanted.iter().all(|(key, value)| {
                let stored = entries.get(key).unwrap_or(&Value::Null);
                agrees(value, stored, is_block)
            })
        }
        _ => {
            read_alike(wanted, stored, plain_spelling)
                || read_alike(wanted, stored, Value::as_document)
        }
    }
}

/// In any order. The search for an element's partner starts at its own position.
fn elements_agree(wanted: &[Value], stored: &[Value]) -> bool {
    if wanted.len() != stored.len() {
        return false;
    }

    let verbatim: HashSet<&Value> = stored.iter().collect();
    wanted.iter().enumerate().all(|(index, item)| {
        let (before, after) = stored.split_at(index);
        let mut candidates = after.iter().chain(before);
        verbatim.contains(item) || candidates.any(|other| agrees(item, other, true))
    })
}

fn read_alike<T: PartialEq>(wanted: &Value, stored: &Value, read: fn(&Value) -> Option<T>) -> bool {
    read(wanted).is_some_and(|reading| Some(reading) == read(stored))
}

fn plain_spelling(value: &Value) -> Option<String> {
    let text = value.scalar_text()?;
    Some(text.trim().trim_matches(['/', '.']).to_lowercase())
}
