//! Entities, their aliases, and groups.

use super::ResourceType;
use crate::live::api::fields::{Field, Found, flag, member, strings, text};
use crate::model::{Shape, Value};

/// With `external_policies` and its kin, other resources own the list, and the provider overlooks it.
fn unless_external(name: &str, reply: &Value, stored: &Value) -> Value {
    let is_external = *member(stored, &format!("external_{name}")) == Value::Bool(true)
        || (name != "policies" && member(reply, "type").as_str() == Some("external"));
    member(if is_external { stored } else { reply }, name).clone()
}

pub(super) fn all() -> [(&'static str, ResourceType); 3] {
    let switch = |name| flag(name, false).computed().from(Found::State);
    let named = |prefix, own: Vec<Field>| {
        let shared = [
            text("name", "").computed(),
            strings("metadata", Shape::Map),
            strings("policies", Shape::Set)
                .derived(|reply, stored| unless_external("policies", reply, stored)),
            switch("external_policies"),
        ];

        ResourceType::new(prefix, "[^/]+", shared.into_iter().chain(own))
    };

    let group = vec![
        text("type", "internal"),
        strings("member_entity_ids", Shape::Set)
            .derived(|reply, stored| unless_external("member_entity_ids", reply, stored)),
        strings("member_group_ids", Shape::Set)
            .derived(|reply, stored| unless_external("member_group_ids", reply, stored)),
        switch("external_member_entity_ids"),
        switch("external_member_group_ids"),
    ];

    let alias = [
        text("name", ""),
        text("canonical_id", ""),
        text("mount_accessor", ""),
        strings("custom_metadata", Shape::Map),
    ];

    [
        (
            "vault_identity_entity",
            named("identity/entity/id/", vec![flag("disabled", false)]),
        ),
        ("vault_identity_group", named("identity/group/id/", group)),
        (
            "vault_identity_entity_alias",
            ResourceType::new("identity/entity-alias/id/", "[^/]+", alias),
        ),
    ]
}
