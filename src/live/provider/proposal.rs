//! What Terraform does to a configuration before it asks a provider for a plan. Nothing here does I/O.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::config::{Ignored, Instance};
use crate::model::{Path, Schema, Shape, Step, Str, Unknown, Value, conform};

const NULL: &Value = &Value::Null;

fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.get(name).unwrap_or(NULL)
}

fn map_members(object: &Value, change: impl Fn(&str, &Value) -> Value) -> Value {
    let members = object.entries();
    Value::object(members.map(|(name, value)| (name.clone(), change(name, value))))
}

/// An instance's arguments as the provider takes them.
pub fn arguments(instance: &Instance, schema: &Schema) -> Result<Value, String> {
    for (name, _) in instance.value.entries() {
        if schema.member(name).is_none() {
            return Err(format!("the installed provider has no argument {name}"));
        }
    }

    let typed = conform(&instance.value, None, Some(schema));
    Ok(completed(&typed, schema))
}

/// `value` with every attribute of its schema and no other, absent blocks empty, and sets in order.
pub fn completed(value: &Value, schema: &Schema) -> Value {
    match (value, &schema.shape) {
        (Value::Null, Shape::List(_) | Shape::Set(_)) if schema.block => Value::array([]),
        (Value::Null, Shape::Map(_)) if schema.block => Value::object::<Str>([]),
        (Value::Array(items), Shape::List(element)) => {
            Value::array(items.iter().map(|item| completed(item, element)))
        }
        (Value::Array(items), Shape::Set(element)) => {
            Value::set(items.iter().map(|item| completed(item, element)).collect())
        }
        (Value::Object(_), Shape::Map(element)) => {
            map_members(value, |_, entry| completed(entry, element))
        }
        (Value::Object(_), Shape::Object(members)) => completed_object(value, members),
        (Value::Null, Shape::Object(members)) if schema.always_present => {
            completed_object(value, members)
        }
        _ => value.clone(),
    }
}

fn completed_object(object: &Value, members: &BTreeMap<Str, Schema>) -> Value {
    Value::object(members.iter().map(|(name, schema)| {
        let value = completed(member(object, name), schema);
        (name.clone(), value)
    }))
}

/// Puts the prior value in the place of each top-level attribute that is unknown to us and may be known to
/// Terraform, so that our own blind spot is never planned as a change. Returns those attributes too.
pub fn without_blind_spots(
    config: &Value,
    prior: &Value,
    schema: &Schema,
) -> (Value, Vec<(Path, Arc<Unknown>)>) {
    let mut known = Vec::new();
    let mut blind = Vec::new();
    for (name, value) in config.entries() {
        if let Some(attribute) = schema.member(name)
            && let Some(why) = blind_spot(value, attribute)
        {
            known.push((name.clone(), settable(member(prior, name), attribute)));
            blind.push((Path::attr(name.clone()), why.clone()));
        } else {
            known.push((name.clone(), value.clone()));
        }
    }

    (Value::object(known), blind)
}

/// A write-only value is never compared, so it does not matter there.
fn blind_spot<'v>(value: &'v Value, schema: &Schema) -> Option<&'v Arc<Unknown>> {
    match (value, &schema.shape) {
        _ if schema.write_only => None,
        (Value::Array(items), Shape::List(element)) => {
            items.iter().find_map(|item| blind_spot(item, element))
        }
        (Value::Object(_), Shape::Object(members)) => value
            .entries()
            .find_map(|(name, member)| blind_spot(member, members.get(name)?)),
        _ => value.blind_spot(),
    }
}

/// What a plan knows of a data source that is read only during the apply: its arguments, and nothing that it computes.
pub fn unread(config: &Value, schema: &Schema) -> Value {
    match (config, &schema.shape) {
        (Value::Null, _) if schema.computed => Unknown::AfterApply.into(),
        (Value::Object(_), Shape::Object(_) | Shape::Map(_)) => {
            map_members(config, |name, value| match schema.member(name) {
                Some(member) => unread(value, member),
                None => value.clone(),
            })
        }
        (Value::Array(items), Shape::List(element) | Shape::Set(element)) => {
            Value::array(items.iter().map(|item| unread(item, element)))
        }
        _ => config.clone(),
    }
}

/// A stored value as a configuration could give it: without what only the provider sets.
fn settable(value: &Value, schema: &Schema) -> Value {
    if schema.read_only {
        return Value::Null;
    }

    match (value, schema.element()) {
        (Value::Array(items), Some(element)) => {
            Value::array(items.iter().map(|item| settable(item, element)))
        }
        (Value::Object(_), _) => map_members(value, |name, entry| match schema.member(name) {
            Some(inner) => settable(entry, inner),
            None => entry.clone(),
        }),
        _ => value.clone(),
    }
}

/// `value` with the prior value at each path of `ignore_changes`.
pub fn ignoring(value: &Value, prior: &Value, ignored: &Ignored, schema: &Schema) -> Value {
    match ignored {
        Ignored::All => settable(prior, schema),
        Ignored::Paths(paths) => paths.iter().fold(value.clone(), |value, path| {
            restored(&value, prior, path.steps(), Some(schema))
        }),
    }
}

fn restored(value: &Value, prior: &Value, steps: &[Step], schema: Option<&Schema>) -> Value {
    let Some((step, rest)) = steps.split_first() else {
        return prior.clone();
    };

    let inner = schema.and_then(|schema| schema.child(step));
    let is_map = schema.is_some_and(|s| matches!(s.shape, Shape::Map(_)));
    let is_set = schema.is_some_and(Schema::is_set);

    match (step, value, step.name()) {
        (_, Value::Object(_) | Value::Null, Some(key)) if is_map && rest.is_empty() => {
            with_prior_key(value, prior, key)
        }
        (_, Value::Object(entries), Some(name))
            if entries.contains_key(name) && prior.get(name).is_some() =>
        {
            let entry = restored(member(value, name), member(prior, name), rest, inner);
            with_member(value, name, Some(entry))
        }
        (Step::Index(index), Value::Array(items), _) if !is_set => {
            let mut items = items.to_vec();
            if let Some(item) = items.get_mut(*index)
                && let Some(prior_item) = prior.items().get(*index)
            {
                *item = restored(item, prior_item, rest, inner);
            }
            Value::array(items)
        }
        _ => value.clone(),
    }
}

/// One key of a map is copied or dropped alone, even if the rest of the map is not configured.
fn with_prior_key(map: &Value, prior: &Value, key: &Str) -> Value {
    let kept = with_member(map, key, prior.get(key).cloned());
    if map.is_null() && kept.is_blank() {
        Value::Null
    } else {
        kept
    }
}

/// `None` removes the member.
fn with_member(object: &Value, name: &Str, new: Option<Value>) -> Value {
    let others = object
        .entries()
        .filter(|(other, _)| *other != name)
        .map(|(other, value)| (other.clone(), value.clone()));

    Value::object(others.chain(new.map(|value| (name.clone(), value))))
}

/// The configuration, with the prior value wherever it leaves a computed attribute unset.
pub fn proposed(config: &Value, prior: &Value, schema: &Schema) -> Value {
    match (config, &schema.shape) {
        (Value::Object(_), Shape::Object(members)) => {
            Value::object(members.iter().map(|(name, schema)| {
                let value = proposed_attribute(member(config, name), member(prior, name), schema);
                (name.clone(), value)
            }))
        }
        (Value::Object(_), Shape::Map(element)) => map_members(config, |key, entry| {
            proposed(entry, member(prior, key), element)
        }),
        (Value::Array(items), Shape::List(element)) => proposed_list(items, prior.items(), element),
        (Value::Array(items), Shape::Set(element)) => proposed_set(items, prior.items(), element),
        _ => config.clone(),
    }
}

fn proposed_attribute(config: &Value, prior: &Value, schema: &Schema) -> Value {
    if config.is_null() && schema.computed {
        // A nested attribute that holds a value which is not computed was configured once, and now is not.
        let was_removed = schema.nested && !schema.read_only && holds_configured(prior, schema);
        if was_removed {
            Value::Null
        } else {
            prior.clone()
        }
    } else if schema.nested {
        proposed(config, prior, schema)
    } else {
        config.clone()
    }
}

fn proposed_list(config: &[Value], prior: &[Value], element: &Schema) -> Value {
    Value::array(config.iter().enumerate().map(|(index, item)| {
        let partner = prior.get(index).unwrap_or(NULL);
        proposed(item, partner, element)
    }))
}

fn proposed_set(config: &[Value], prior: &[Value], element: &Schema) -> Value {
    let mut unused: Vec<&Value> = prior.iter().collect();
    let mut items = Vec::new();
    for item in config {
        let position = unused
            .iter()
            .position(|earlier| could_become(item, earlier, element));
        let partner = position.map_or(NULL, |position| unused.remove(position));
        items.push(proposed(item, partner, element));
    }

    Value::set(items)
}

fn holds_configured(value: &Value, schema: &Schema) -> bool {
    match &schema.shape {
        Shape::Object(members) => members.iter().any(|(name, schema)| {
            let value = member(value, name);
            !value.is_null()
                && (!schema.computed || (schema.nested && holds_configured(value, schema)))
        }),
        Shape::List(element) | Shape::Set(element) | Shape::Map(element) => {
            let entries = value.entries().map(|(_, entry)| entry);
            let mut elements = value.items().iter().chain(entries);
            elements.any(|item| holds_configured(item, element))
        }
        _ => false,
    }
}

/// Whether `prior` differs from `config` only in computed attributes that the latter leaves unset.
fn could_become(config: &Value, prior: &Value, schema: &Schema) -> bool {
    if config == prior || (config.is_null() && schema.computed) {
        return true;
    }

    match (config, prior, &schema.shape) {
        (Value::Object(_), Value::Object(_), Shape::Object(members)) => members
            .iter()
            .all(|(name, schema)| could_become(member(config, name), member(prior, name), schema)),
        (Value::Object(a), Value::Object(b), Shape::Map(element)) => {
            let mut pairs = a.values().zip(b.values());
            a.keys().eq(b.keys()) && pairs.all(|(a, b)| could_become(a, b, element))
        }
        (Value::Array(a), Value::Array(b), Shape::List(element)) => {
            let mut pairs = a.iter().zip(b.iter());
            a.len() == b.len() && pairs.all(|(a, b)| could_become(a, b, element))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Schema {
        let computed = || Schema {
            computed: true,
            ..Shape::String.into()
        };

        let rule = || {
            Shape::Object(
                [
                    ("name".into(), Shape::String.into()),
                    ("id".into(), computed()),
                ]
                .into(),
            )
        };

        let nested = |mode| Schema {
            nested: true,
            ..Shape::collection(mode, rule()).into()
        };

        let members = [
            ("id", computed()),
            ("tags", Shape::collection("map", Shape::String).into()),
            (
                "list",
                Schema {
                    block: true,
                    ..nested("list")
                },
            ),
            (
                "set",
                Schema {
                    block: true,
                    ..nested("set")
                },
            ),
            (
                "once",
                Schema {
                    computed: true,
                    ..nested("single")
                },
            ),
        ];

        Shape::Object(members.map(|(name, schema)| (name.into(), schema)).into()).into()
    }

    fn prior() -> Value {
        let rules = json!([{"name": "a", "id": "1"}, {"name": "b", "id": "2"}]);
        json!({"id": "i", "tags": {"k": "old", "x": "1"}, "list": rules, "set": rules, "once": {"name": "a", "id": "1"}}).into()
    }

    #[test]
    fn computed_values_come_from_the_same_index_or_the_matching_element() {
        let config = completed(
            &json!({"list": [{"name": "b"}], "set": [{"name": "b"}, {"name": "c"}]}).into(),
            &schema(),
        );

        let expected = json!({"id": "i", "tags": null, "once": null, "list": [{"name": "b", "id": "1"}],
                              "set": [{"name": "c", "id": null}, {"name": "b", "id": "2"}]});
        assert_eq!(proposed(&config, &prior(), &schema()), expected.into());
    }

    #[test]
    fn ignored_keys_and_elements_take_the_prior_value_alone() {
        let config = completed(
            &json!({"tags": {"k": "new", "gone": "1", "y": "2"}, "list": [{"name": "z"}]}).into(),
            &schema(),
        );

        let paths = [
            "tags[\"k\"]",
            "tags[\"gone\"]",
            "list[0].name",
            "list[1].name",
        ]
        .map(|path| path.parse().unwrap());

        let result = ignoring(&config, &prior(), &Ignored::Paths(paths.into()), &schema());
        assert_eq!(
            result.get("tags"),
            Some(&json!({"k": "old", "y": "2"}).into())
        );

        assert_eq!(
            result.get("list"),
            Some(&json!([{"name": "a", "id": null}]).into())
        );
    }
}
