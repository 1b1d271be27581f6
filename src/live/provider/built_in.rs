//! `terraform_data`, whose provider is part of Terraform and so is never installed.

use super::proposal::{completed, ignoring, without_blind_spots};
use crate::config::Instance;
use crate::model::{Path, Schema, Shape, Unknown, Value};
use crate::state::{Action, Change};

fn schema() -> Schema {
    let computed = || Schema {
        computed: true,
        read_only: true,
        ..Schema::default()
    };

    let members = [
        ("id", computed()),
        ("input", Schema::default()),
        ("output", computed()),
        ("triggers_replace", Schema::default()),
    ];

    Shape::Object(members.map(|(name, schema)| (name.into(), schema)).into()).into()
}

fn attribute(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or_default()
}

/// A new `input` makes `output` unknown, and new triggers replace the object.
pub fn plan(instance: &Instance, prior: &Value, must_replace: bool) -> Change {
    let schema = schema();
    let written = completed(&instance.value, &schema);
    let effective = ignoring(&written, prior, &instance.resource.ignored, &schema);
    let (config, uncompared) = without_blind_spots(&effective, prior, &schema);

    let input = attribute(&config, "input");
    let triggers = attribute(&config, "triggers_replace");
    let is_edited = input != attribute(prior, "input");
    let is_triggered = triggers != attribute(prior, "triggers_replace");

    let action = if is_triggered || must_replace {
        Action::Replace
    } else if is_edited {
        Action::Update
    } else {
        Action::NoOp
    };

    let planned = |name: &str| match name {
        "input" => input.clone(),
        "triggers_replace" => triggers.clone(),
        "id" if action == Action::Replace => Unknown::AfterApply.into(),
        "output" if action != Action::NoOp && !input.is_null() => Unknown::AfterApply.into(),
        "output" if is_edited => Value::Null,
        _ => attribute(prior, name),
    };
    let names = prior.entries().map(|(name, _)| name);
    let after = Value::object(names.map(|name| (name.clone(), planned(name))));

    let mut replace_paths = Vec::new();
    if is_triggered {
        replace_paths.push(Path::attr("triggers_replace"));
    }

    Change {
        replace_paths,
        uncompared: Some(uncompared),
        ..Change::new(action, instance.provider.source.clone(), after)
    }
}
