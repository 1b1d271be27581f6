//! What a reference to a resource or data source reads: its state, with edits that are not yet applied laid over it.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::rounds::Round;
use super::scope::Scope;
use super::{Evaluator, Known};
use crate::config::lang::{Hop, Kind, Val, convert, paths_through};
use crate::config::resource::Resource;
use crate::config::symbol::Symbol;
use crate::model::{Address, Mode, Path, ResourceName, Schema, Shape, Step, Str, Unknown, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn resource(&self, scope: &Rc<Scope<'a>>, name: ResourceName) -> Option<Val> {
        let resource = scope.resource(&name)?;
        let symbol = Symbol::Resource(name.clone());
        let span = &resource.block.span;

        let instance = |round: &Round| {
            let address = Address::new(scope.path.clone(), name.clone(), round.key.clone());
            let val = self.instance(scope, resource, round, &address);
            self.stamped(val, || Hop::Resource(address.clone()), Some(span))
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
        let known = self.objects.get(address);
        let is_ephemeral = address.resource.mode == Mode::Ephemeral;
        if is_ephemeral && known.is_none() {
            return Val::unknown(format!("{address} is ephemeral")).marked(true);
        }

        let configured = self.resource_body(scope, resource, round);
        let val = match known {
            Some(known) if matches!(known.value, Value::Unknown(_)) => {
                Unknown::Awaits(address.clone()).into()
            }
            Some(known) => with_edits(&known, resource, &configured, address),
            None => not_yet_created(resource, &configured, address),
        };

        val.marked(is_ephemeral)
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
        let is_ignored = !resource.ignored.under(name).is_empty();
        let is_settled = known.planned || is_ignored;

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

        // Where changes are ignored, so are those of sensitivity.
        if wanted.holds_sensitive()
            && !(known.planned && is_ignored)
            && let Some(member) = members.get_mut(name)
        {
            let paths = wanted.sensitive_paths(&Path::default());
            let paths: Vec<&[Step]> = paths.iter().map(Path::steps).collect();
            *member = marked(member.clone(), &paths, known);
        }
    }

    Val::object(members)
}

/// Without a schema, a mark within an attribute covers all of it.
fn marked(val: Val, paths: &[&[Step]], known: &Known) -> Val {
    if known.schema.is_none() {
        return val.marked(!paths.is_empty());
    }

    // A block that can occur only once is an object in the state, and an array in the configuration.
    let in_only_block = paths_through(paths, |step| *step == Step::Index(0));
    if val.entries().is_some() && in_only_block.len() == paths.len() {
        val.marked_at(&in_only_block)
    } else {
        val.marked_at(paths)
    }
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

fn stored_members(known: &Known, address: &Address) -> BTreeMap<Str, Val> {
    let marks: Vec<&[Step]> = known.sensitive.iter().map(Path::steps).collect();
    let is_wholly_marked = marks.iter().any(|steps| steps.is_empty());
    let mut members = BTreeMap::new();

    for (name, value) in known.value.entries() {
        let declared = known.schema.and_then(|schema| schema.member(name));
        let actual = known.types.schema_of(name);
        let val = Val::from_stored(&awaiting(value, address), actual.as_ref().or(declared));

        let is_sensitive = is_wholly_marked || declared.is_some_and(|schema| schema.sensitive);
        let within = paths_through(&marks, |step| step.name() == Some(name));
        members.insert(
            name.clone(),
            marked(val, &within, known).marked(is_sensitive),
        );
    }

    if let Some(schema) = known.schema {
        // A single block that the state lacks was not written, and nothing fills one in.
        let is_single_block =
            |member: &Schema| member.block && matches!(member.shape, Shape::Object(_));

        for name in schema.member_names() {
            if known.value.get(name).is_none() && !schema.member(name).is_some_and(is_single_block)
            {
                let reason = format!("{address}.{name} is newer than the state");
                members.insert(name.clone(), Val::unknown(reason));
            }
        }
    }

    members
}

/// Whether the state can be the result of applying `wanted`. Providers store their own spelling of a value, and
/// that is what references read, so spelling is overlooked. Blocks also have attributes that are filled in.
pub fn agrees(wanted: &Value, stored: &Value, is_block: bool) -> bool {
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
