//! What Terraform does to a configuration before it asks a provider for a plan. Nothing here does I/O.

use std::sync::Arc;

use crate::config::Ignored;
use crate::model::{Path, Schema, Shape, Step, Str, Unknown, Value};

const NULL: &Value = &Value::Null;

fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.get(name).unwrap_or(NULL)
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
        (Value::Object(entries), Shape::Map(element)) => Value::object(
            entries
                .iter()
                .map(|(key, entry)| (key.clone(), completed(entry, element))),
        ),
        (_, Shape::Object(members))
            if value.as_object().is_some() || (value.is_null() && schema.always_present) =>
        {
            Value::object(
                members
                    .iter()
                    .map(|(name, schema)| (name.clone(), completed(member(value, name), schema))),
            )
        }
        _ => value.clone(),
    }
}

/// Puts the prior value in the place of each top-level attribute that is unknown to us and may be known to
/// Terraform, so that our own blind spot is never planned as a change. Returns those attributes too.
pub fn without_blind_spots(
    config: &Value,
    prior: &Value,
    schema: &Schema,
) -> (Value, Vec<(Path, Arc<Unknown>)>) {
    let mut blind = Vec::new();
    let known = Value::object(config.entries().map(|(name, value)| {
        let is_ours =
            |why: &&Arc<Unknown>| !why.is_after_apply() && !matches!(***why, Unknown::Unstable(..));
        let Some((why, schema)) = value
            .unknowns()
            .into_iter()
            .find(is_ours)
            .zip(schema.member(name))
        else {
            return (name.clone(), value.clone());
        };

        blind.push((Path::attr(name.clone()), why.clone()));
        (name.clone(), settable(member(prior, name), schema))
    }));

    (known, blind)
}

/// A stored value as a configuration could give it: without what only the provider sets.
fn settable(value: &Value, schema: &Schema) -> Value {
    match (value, schema.element()) {
        _ if schema.read_only => Value::Null,
        (Value::Array(items), Some(element)) => {
            Value::array(items.iter().map(|item| settable(item, element)))
        }
        (Value::Object(entries), _) => Value::object(entries.iter().map(|(name, entry)| {
            (
                name.clone(),
                schema
                    .member(name)
                    .map_or_else(|| entry.clone(), |schema| settable(entry, schema)),
            )
        })),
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
    match (step, value, step.name()) {
        // One key of a map is copied or dropped alone, even if the rest of the map is not configured.
        (_, Value::Object(_) | Value::Null, Some(key)) if is_map && rest.is_empty() => {
            let others = value
                .entries()
                .filter(|(name, _)| *name != key)
                .map(|(name, entry)| (name.clone(), entry.clone()));

            let kept = Value::object(
                others.chain(prior.get(key).map(|entry| (key.clone(), entry.clone()))),
            );

            if value.is_null() && kept.is_blank() {
                Value::Null
            } else {
                kept
            }
        }
        (_, Value::Object(entries), Some(name))
            if entries.contains_key(name) && prior.get(name).is_some() =>
        {
            let entry = restored(member(value, name), member(prior, name), rest, inner);
            Value::object(
                entries
                    .iter()
                    .map(|(key, own)| (key.clone(), own.clone()))
                    .chain([(name.clone(), entry)]),
            )
        }
        (Step::Index(wanted), Value::Array(items), _)
            if *wanted < prior.items().len() && !schema.is_some_and(Schema::is_set) =>
        {
            let item = |(index, item): (usize, &Value)| {
                if index == *wanted {
                    restored(item, &prior.items()[index], rest, inner)
                } else {
                    item.clone()
                }
            };

            Value::array(items.iter().enumerate().map(item))
        }
        _ => value.clone(),
    }
}

/// The configuration, with the prior value wherever it leaves a computed attribute unset.
pub fn proposed(config: &Value, prior: &Value, schema: &Schema) -> Value {
    let attribute = |(name, schema): (&Str, &Schema)| {
        let config = member(config, name);
        let prior = member(prior, name);
        let value = match config {
            // A nested attribute that holds a value which is not computed was configured once, and now is not.
            Value::Null
                if schema.computed
                    && schema.nested
                    && !schema.read_only
                    && holds_configured(prior, schema) =>
            {
                Value::Null
            }
            Value::Null if schema.computed => prior.clone(),
            _ if schema.nested => proposed(config, prior, schema),
            _ => config.clone(),
        };

        (name.clone(), value)
    };

    match (config, &schema.shape) {
        (Value::Object(_), Shape::Object(members)) => Value::object(members.iter().map(attribute)),
        (Value::Object(entries), Shape::Map(element)) => Value::object(
            entries
                .iter()
                .map(|(key, entry)| (key.clone(), proposed(entry, member(prior, key), element))),
        ),
        (Value::Array(items), Shape::List(element)) => {
            Value::array(items.iter().enumerate().map(|(index, item)| {
                proposed(item, prior.items().get(index).unwrap_or(NULL), element)
            }))
        }
        (Value::Array(items), Shape::Set(element)) => {
            let mut unused: Vec<&Value> = prior.items().iter().collect();
            Value::set(
                items
                    .iter()
                    .map(|item| {
                        let partner = unused
                            .iter()
                            .position(|earlier| could_become(item, earlier, element));

                        proposed(
                            item,
                            partner.map_or(NULL, |position| unused.remove(position)),
                            element,
                        )
                    })
                    .collect(),
            )
        }
        _ => config.clone(),
    }
}

fn holds_configured(value: &Value, schema: &Schema) -> bool {
    match &schema.shape {
        Shape::Object(members) => members.iter().any(|(name, schema)| {
            let value = member(value, name);
            !value.is_null()
                && (!schema.computed || (schema.nested && holds_configured(value, schema)))
        }),
        Shape::List(element) | Shape::Set(element) | Shape::Map(element) => value
            .items()
            .iter()
            .chain(value.entries().map(|(_, entry)| entry))
            .any(|item| holds_configured(item, element)),
        _ => false,
    }
}

/// Whether `prior` differs from `config` only in computed attributes that the latter leaves unset.
fn could_become(config: &Value, prior: &Value, schema: &Schema) -> bool {
    match (config, prior, &schema.shape) {
        _ if config == prior || (config.is_null() && schema.computed) => true,
        (Value::Object(_), Value::Object(_), Shape::Object(members)) => members
            .iter()
            .all(|(name, schema)| could_become(member(config, name), member(prior, name), schema)),
        (Value::Object(a), Value::Object(b), Shape::Map(element)) => {
            a.keys().eq(b.keys())
                && a.values()
                    .zip(b.values())
                    .all(|(a, b)| could_become(a, b, element))
        }
        (Value::Array(a), Value::Array(b), Shape::List(element)) => {
            a.len() == b.len()
                && a.iter()
                    .zip(b.iter())
                    .all(|(a, b)| could_become(a, b, element))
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
