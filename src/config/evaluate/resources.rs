//! What a reference to a resource or data source reads: its state, with edits that are not yet applied laid over it.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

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
        Some(self.once(scope, symbol.clone(), &resource.block.span, || {
            let instance = |round: &Round| {
                let address = Address::new(scope.path.clone(), name.clone(), round.key.clone());
                let val = self.instance(scope, resource, round, &address);
                self.stamped(
                    val,
                    || Hop::Resource(address.to_string()),
                    Some(&resource.block.span),
                )
            };

            match &*self.expansion(scope, symbol, &resource.block) {
                Ok(expansion) => expansion.gather(expansion.rounds.iter().map(instance)),
                Err(why) => Kind::Unknown(why.clone()).into(),
            }
        }))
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
        let waits = || {
            configured.first_unknown().is_some_and(
                |unknown| matches!(&unknown.kind, Kind::Unknown(why) if why.is_after_apply()),
            )
        };

        let is_deferred = || {
            let waits = waits();
            let dependencies = dependencies(scope, &resource.block);
            let is_awaited =
                |other: &Address| waits || dependencies.iter().any(|own| own.covers(other));
            (waits || !dependencies.is_empty()) && self.objects.any_changing(&is_awaited)
        };

        if address.resource.mode == Mode::Data && is_deferred() {
            return Unknown::Awaits(address.clone()).into();
        }

        let Some(known) = self.objects.get(address) else {
            // An argument that is null, and any block, may yet be filled in by the provider.
            let is_final = |(name, val): &(&Str, &Val)| {
                !val.is_null() && resource.block.body.attribute(name).is_some()
            };

            let arguments = configured.entries().into_iter().flatten().filter(is_final);
            let arguments = arguments.map(|(name, val)| {
                (
                    name.clone(),
                    Val {
                        untyped: true,
                        ..val.clone()
                    },
                )
            });

            let known_members = Some(std::sync::Arc::new(arguments.collect()));
            return Val {
                known_members,
                ..Val::unknown(format!("{address} is not in the state yet"))
            };
        };

        let mut members = stored_members(&known, address);
        for (name, wanted) in configured.entries().into_iter().flatten() {
            let stored = known.value.get(name).unwrap_or(&Value::Null);
            let is_block = resource.block.body.attribute(name).is_none();
            let settled = known.planned || !resource.ignored.under(name).is_empty();
            if !settled && !agrees(&wanted.to_value(), stored, is_block) {
                if address.resource.mode == Mode::Data {
                    return Val::unknown(format!(
                        "{address} has new arguments, and is read again by the next plan"
                    ));
                }

                let earlier = members.get(name);
                let typed = earlier.filter(|_| {
                    !matches!(stored, Value::Array(_) | Value::Object(_)) || known.schema.is_some()
                });

                let edited = match is_block {
                    true => Val::unknown(format!(
                        "{address}.{name} has an edit that is not applied yet"
                    )),
                    false => typed
                        .and_then(|stored| convert(wanted, &stored.ty()).ok())
                        .unwrap_or_else(|| wanted.clone()),
                };

                let sensitive = earlier.is_some_and(Val::holds_sensitive);
                members.insert(
                    name.clone(),
                    Val {
                        untyped: typed.is_none() && edited.children().next().is_some(),
                        ..edited
                    }
                    .marked(sensitive),
                );
            }

            if let (true, Some(member)) = (wanted.holds_sensitive(), members.get_mut(name)) {
                member.sensitive = true;
            }
        }

        Val::object(members)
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

/// A mark within an attribute covers the whole attribute, since paths into a set are not dependable.
fn stored_members(known: &Known, address: &Address) -> BTreeMap<Str, Val> {
    let member = |(name, value): (&Str, &Value)| {
        let val = Val::from_stored(
            &awaiting(value, address),
            known.schema.and_then(|schema| schema.member(name)),
        );

        (
            name.clone(),
            val.marked(
                known
                    .sensitive
                    .iter()
                    .any(|path: &Path| path.root().is_none_or(|root| root == name)),
            ),
        )
    };

    let newer = known
        .schema
        .into_iter()
        .flat_map(|schema| schema.member_names());

    let newer = newer.filter(|name| known.value.get(name).is_none());
    let unread = newer.map(|name| {
        (
            name.clone(),
            Val::unknown(format!("{address}.{name} is newer than the state")),
        )
    });

    known.value.entries().map(member).chain(unread).collect()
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
        (Value::Array(wanted), Value::Array(stored)) => {
            let verbatim: HashSet<&Value> = stored.iter().collect();
            let paired = |(index, item): (usize, &Value)| {
                if verbatim.contains(item) {
                    return true;
                }

                let (before, after) = stored.split_at(index.min(stored.len()));
                after
                    .iter()
                    .chain(before)
                    .any(|other| agrees(item, other, true))
            };

            wanted.len() == stored.len() && wanted.iter().enumerate().all(paired)
        }
        (Value::Object(wanted), Value::Object(entries)) => {
            (is_block || entries.keys().all(|key| wanted.contains_key(key)))
                && wanted.iter().all(|(key, value)| {
                    agrees(value, stored.get(key).unwrap_or(&Value::Null), is_block)
                })
        }
        _ => {
            let plain = |value: &Value| {
                Some(
                    value
                        .scalar_text()?
                        .trim()
                        .trim_matches(['/', '.'])
                        .to_lowercase(),
                )
            };

            let same = |read: &dyn Fn(&Value) -> Option<Value>| {
                read(wanted).is_some_and(|v| Some(v) == read(stored))
            };

            same(&|value| plain(value).map(|text| text.as_str().into()))
                || same(&Value::as_document)
        }
    }
}
