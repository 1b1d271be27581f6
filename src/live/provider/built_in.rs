//! `terraform_data`, whose provider is part of Terraform and so is never installed.

use std::sync::{Arc, LazyLock};

use super::marks::with_marks;
use super::proposal::{completed, ignoring, without_blind_spots};
use crate::live::{Before, PlanRequest};
use crate::model::{
    Action, DynamicTypes, Mode, Path, ProviderSource, ResourceName, Schema, Unknown, Value,
};
use crate::state::{ActionReason, Change, Schemas, Stored, Wire};

static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let resource = ResourceName {
        mode: Mode::Managed,
        type_name: "terraform_data".into(),
        name: "".into(),
    };

    let schemas = Schemas::read(None).expect("no file to read");
    let schema = schemas.get(&ProviderSource::built_in(), &resource);
    schema.expect("a built-in type").clone()
});

/// The configuration, and the object that it is held against.
struct Sides {
    written: Value,
    /// `written`, with the prior values where changes are ignored or cannot be seen.
    effective: Value,
    prior: Value,
}

fn attribute(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or_default()
}

/// A new `input` makes `output` unknown, and new triggers replace the object.
pub fn plan(request: &PlanRequest) -> Change {
    let instance = request.instance;
    let written = completed(&instance.value, &SCHEMA);
    let provider = instance.provider.source.clone();

    let (prior, prior_types) = match request.before {
        Before::Stored(stored) => (stored.attributes.clone(), stored.types()),
        Before::Imported(id) => (Value::object([("id", id.clone())]), DynamicTypes::default()),
        Before::Absent => {
            let created = Change {
                types: instance.types.clone(),
                ..Change::new(Action::Create, provider, new_object(&written))
            };

            return with_marks(created, request, &SCHEMA);
        }
    };

    let ignored = &instance.resource.ignored;
    let effective = ignoring(&written, &prior, ignored, &SCHEMA);
    let (effective, uncompared) = without_blind_spots(&effective, &prior, &SCHEMA);
    let sides = Sides {
        written,
        effective,
        prior,
    };

    let is_retyped =
        |name: &str| ignored.under(name).is_empty() && instance.types.differ_at(&prior_types, name);

    let is_edited = sides.differ_at("input") || is_retyped("input");
    let is_triggered = sides.differ_at("triggers_replace") || is_retyped("triggers_replace");
    let store = planned_store(&sides.effective, &sides.prior);

    let mut replace_paths = Vec::new();
    if is_triggered {
        replace_paths.push(Path::attr("triggers_replace"));
    }
    if attribute(&store, "replace") == Value::Bool(true) && !store.unknowns().is_empty() {
        replace_paths.push(Path::attr("store"));
    }

    let action = if request.must_replace() || !replace_paths.is_empty() {
        Action::Replace
    } else if is_edited || store != stored_store(&sides.prior) {
        Action::Update
    } else {
        Action::NoOp
    };

    let mut change = Change {
        replace_paths,
        types: prior_types.clone(),
        uncompared: Some(uncompared),
        ..Change::new(action, provider, sides.updated(is_edited, action, store))
    };

    if is_edited || action == Action::Replace {
        change.types = instance.types.clone();
    }
    if action == Action::Replace {
        let (config, _) = without_blind_spots(&sides.written, &sides.prior, &SCHEMA);
        change.successor = Some(new_object(&config));
    }

    let is_only_retyped = |name| is_retyped(name) && !sides.differ_at(name);
    if ["input", "triggers_replace"]
        .into_iter()
        .any(is_only_retyped)
    {
        change.reason = Some(ActionReason::Retyped);
    }

    with_marks(change, request, &SCHEMA)
}

impl Sides {
    fn differ_at(&self, name: &str) -> bool {
        attribute(&self.effective, name) != attribute(&self.prior, name)
    }

    /// The prior object, with the change in it.
    fn updated(&self, is_edited: bool, action: Action, store: Value) -> Value {
        let mut object = self.prior.clone();
        for name in ["input", "triggers_replace"] {
            if self.differ_at(name) {
                object = object.with(name, attribute(&self.effective, name));
            }
        }

        if is_edited {
            object = object.with("output", passed_on(&attribute(&self.effective, "input")));
        }
        if action == Action::Replace {
            object = object.with("id", Unknown::AfterApply.into());
        }
        if store != stored_store(&self.prior) {
            object = object.with("store", store);
        }

        object
    }
}

/// What an output is planned as when its input is new.
fn passed_on(input: &Value) -> Value {
    match input {
        Value::Null => Value::Null,
        _ => Unknown::AfterApply.into(),
    }
}

fn new_object(config: &Value) -> Value {
    let input = attribute(config, "input");
    let object = Value::object([
        ("id", Unknown::AfterApply.into()),
        ("output", passed_on(&input)),
        ("input", input),
        ("triggers_replace", attribute(config, "triggers_replace")),
    ]);

    match planned_store(config, &Value::Null) {
        Value::Null => object,
        store => object.with("store", store),
    }
}

/// The `store` block of Terraform 1.16, with its values taken out of the `{"value": ..., "type": ...}` of the state.
fn stored_store(prior: &Value) -> Value {
    let store = attribute(prior, "store");
    if store.is_null() {
        return store;
    }

    let bare = |value: &Value| value.get("value").unwrap_or(value).clone();
    Value::object(
        store
            .entries()
            .map(|(name, value)| (name.clone(), bare(value))),
    )
}

/// Its input is write-only, and comes back in one of two outputs. Where it has a version, only that tells of a change.
fn planned_store(config: &Value, prior: &Value) -> Value {
    let written = attribute(config, "store");
    let store = written.items().first().unwrap_or(&written);
    if store.is_null() {
        return Value::Null;
    }

    let prior = stored_store(prior);
    let kept = match attribute(&prior, "sensitive_output") {
        Value::Null => attribute(&prior, "output"),
        secret => secret,
    };

    let input = attribute(store, "input");
    let version = attribute(store, "version");
    let output = match input.blind_spot() {
        _ if input.is_null() && kept.is_null() => Value::Null,
        _ if !version.is_null() && version == attribute(&prior, "version") => kept,
        Some(_) if version.is_null() && !prior.is_null() => kept,
        None if version.is_null() && input == kept => kept,
        _ => Unknown::AfterApply.into(),
    };

    let sensitive = attribute(store, "sensitive");
    let (output, sensitive_output) = match sensitive {
        Value::Bool(true) => (Value::Null, output),
        _ => (output, Value::Null),
    };

    Value::object([
        ("input", Value::Null),
        ("output", output),
        ("sensitive_output", sensitive_output),
        ("version", version),
        ("sensitive", sensitive),
        ("replace", attribute(store, "replace")),
    ])
}

/// A `null_resource` as a `terraform_data`, which is the only move that Terraform makes to that type.
pub fn converted(stored: &Stored, stored_type: &str) -> Result<Stored, String> {
    if stored_type != "null_resource" || stored.provider != ProviderSource::new("null") {
        return Err("only a null_resource can be moved to terraform_data".into());
    }

    let attributes = Value::object([
        ("id", attribute(&stored.attributes, "id")),
        ("input", Value::Null),
        ("output", Value::Null),
        (
            "triggers_replace",
            attribute(&stored.attributes, "triggers"),
        ),
    ]);

    Ok(Stored {
        provider: ProviderSource::built_in(),
        attributes,
        wire: Wire::default(),
        ..stored.clone()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The outputs of the store, for a state that holds "old" at `stored_version`.
    fn outputs(store: serde_json::Value, stored_version: serde_json::Value) -> [Value; 2] {
        let output = json!({"value": "old", "type": "string"});
        let prior = json!({"store": {"output": output, "version": stored_version}});
        let planned = planned_store(&json!({"store": [store]}).into(), &prior.into());

        ["output", "sensitive_output"].map(|name| attribute(&planned, name))
    }

    #[test]
    fn a_store_changes_with_its_input_or_else_only_with_its_version() {
        let kept = ["old".into(), Value::Null];
        let renewed = [Unknown::AfterApply.into(), Value::Null];
        let first = json!({"value": 1, "type": "number"});

        assert_eq!(outputs(json!({"input": "old"}), json!(null)), kept);
        assert_eq!(outputs(json!({"input": "new"}), json!(null)), renewed);
        assert_eq!(
            outputs(json!({"input": "new", "version": 1}), first.clone()),
            kept
        );
        assert_eq!(
            outputs(json!({"input": "old", "version": 2}), first),
            renewed
        );
    }

    #[test]
    fn a_store_that_becomes_sensitive_keeps_its_value() {
        let store = json!({"input": "old", "sensitive": true});
        assert_eq!(outputs(store, json!(null)), [Value::Null, "old".into()]);
    }
}
