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

/// A new `input` makes `output` unknown, and new triggers replace the object.
pub fn plan(instance: &Instance, prior: &Value, must_replace: bool) -> Change {
    let schema = schema();
    let config = ignoring(
        &completed(&instance.value, &schema),
        prior,
        &instance.resource.ignored,
        &schema,
    );

    let (config, uncompared) = without_blind_spots(&config, prior, &schema);
    let of = |object: &Value, name: &str| object.get(name).cloned().unwrap_or_default();
    let [edited, triggered] =
        ["input", "triggers_replace"].map(|name| of(&config, name) != of(prior, name));
    let action = match (triggered || must_replace, edited) {
        (true, _) => Action::Replace,
        (false, true) => Action::Update,
        (false, false) => Action::NoOp,
    };

    let member = |name: &str| match name {
        "input" | "triggers_replace" => of(&config, name),
        "id" if action == Action::Replace => Unknown::AfterApply.into(),
        "output" if action != Action::NoOp && !of(&config, "input").is_null() => {
            Unknown::AfterApply.into()
        }
        "output" if edited => Value::Null,
        _ => of(prior, name),
    };

    let after = Value::object(
        prior
            .entries()
            .map(|(name, _)| (name.clone(), member(name))),
    );

    Change {
        replace_paths: triggered
            .then(|| Path::attr("triggers_replace"))
            .into_iter()
            .collect(),
        uncompared: Some(uncompared),
        ..Change::new(action, instance.provider.source.clone(), after)
    }
}
