//! Entities, their aliases, and groups.

use super::ResourceType;
use crate::live::api::fields::{Field, Found, flag, member, strings, text};
use crate::model::{Shape, Value};

/// With `external_policies` and its kin, other resources own the list, and the provider overlooks it.
fn unless_external(name: &str, reply: &Value, stored: &Value) -> Value {
    let is_external = *member(stored, &format!("external_{name}")) == Value::Bool(true)
        || (name != "policies" && member(reply, "type").as_str() == Some("external"));

    let source = if is_external { stored } else { reply };
    member(source, name).clone()
}

fn external_switch(name: &'static str) -> Field {
    flag(name, false).computed().from(Found::State)
}

fn policy_holder(prefix: &'static str, own: impl IntoIterator<Item = Field>) -> ResourceType {
    let shared = [
        text("name", "").computed(),
        strings("metadata", Shape::Map),
        strings("policies", Shape::Set)
            .derived(|reply, stored| unless_external("policies", reply, stored)),
        external_switch("external_policies"),
    ];

    ResourceType::new(prefix, "[^/]+", shared.into_iter().chain(own))
}

fn entity() -> ResourceType {
    policy_holder("identity/entity/id/", [flag("disabled", false)])
}

fn group() -> ResourceType {
    let own = [
        text("type", "internal"),
        strings("member_entity_ids", Shape::Set)
            .derived(|reply, stored| unless_external("member_entity_ids", reply, stored)),
        strings("member_group_ids", Shape::Set)
            .derived(|reply, stored| unless_external("member_group_ids", reply, stored)),
        external_switch("external_member_entity_ids"),
        external_switch("external_member_group_ids"),
    ];

    policy_holder("identity/group/id/", own)
}

fn entity_alias() -> ResourceType {
    let fields = [
        text("name", ""),
        text("canonical_id", ""),
        text("mount_accessor", ""),
        strings("custom_metadata", Shape::Map),
    ];

    ResourceType::new("identity/entity-alias/id/", "[^/]+", fields)
}

pub(super) fn all() -> [(&'static str, ResourceType); 3] {
    [
        ("vault_identity_entity", entity()),
        ("vault_identity_group", group()),
        ("vault_identity_entity_alias", entity_alias()),
    ]
}
