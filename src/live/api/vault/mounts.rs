//! Secret engines and auth methods.

use super::{Extra, ResourceType};
use crate::live::api::fields::{
    Field, Found, as_stored, flag, identity, member, number, strings, text,
};
use crate::model::{Shape, Value};

pub(super) fn all() -> [(&'static str, ResourceType); 2] {
    [
        ("vault_auth_backend", auth_method()),
        ("vault_mount", secret_engine()),
    ]
}

fn mount(prefix: &'static str, own: impl IntoIterator<Item = Field>) -> ResourceType {
    let shared = [
        identity("path"),
        text("description", ""),
        flag("local", false),
        text("accessor", "").read_only(),
    ];

    ResourceType::new(prefix, ".+", shared.into_iter().chain(own))
}

fn auth_method() -> ResourceType {
    let own = [
        text("type", ""),
        flag("disable_remount", false).computed().from(Found::State),
    ];
    let tune = Extra {
        attribute: "tune",
        suffix: "tune",
        read: read_tune,
        is_hidden: true,
    };

    ResourceType {
        extra: Some(tune),
        ..mount("sys/mounts/auth/", own)
    }
}

fn secret_engine() -> ResourceType {
    let own = [
        text("type", "").derived(engine_type),
        strings("options", Shape::Map).derived(options),
        number("default_lease_ttl_seconds")
            .computed()
            .at("config.default_lease_ttl"),
        number("max_lease_ttl_seconds")
            .computed()
            .at("config.max_lease_ttl"),
        flag("seal_wrap", false).computed(),
        flag("external_entropy_access", false),
        flag("force_no_cache", false)
            .computed()
            .at("config.force_no_cache"),
        text("listing_visibility", "").at("config.listing_visibility"),
        text("identity_token_key", "").at("config.identity_token_key"),
        strings("audit_non_hmac_request_keys", Shape::List)
            .computed()
            .at("config.audit_non_hmac_request_keys"),
        strings("audit_non_hmac_response_keys", Shape::List)
            .computed()
            .at("config.audit_non_hmac_response_keys"),
        strings("passthrough_request_headers", Shape::List)
            .at("config.passthrough_request_headers"),
        strings("allowed_response_headers", Shape::List).at("config.allowed_response_headers"),
        strings("delegated_auth_accessors", Shape::List).at("config.delegated_auth_accessors"),
        strings("allowed_managed_keys", Shape::Set).at("config.allowed_managed_keys"),
    ];

    mount("sys/mounts/", own)
}

/// A `kv-v2` mount comes back as `kv` with an option, which the provider undoes.
fn is_versioned_kv(reply: &Value, stored: &Value) -> bool {
    member(stored, "type").as_str() == Some("kv-v2")
        && member(reply, "type").as_str() == Some("kv")
        && member(reply, "options.version").as_str() == Some("2")
}

fn engine_type(reply: &Value, stored: &Value) -> Value {
    let source = if is_versioned_kv(reply, stored) {
        stored
    } else {
        reply
    };
    member(source, "type").clone()
}

fn options(reply: &Value, stored: &Value) -> Value {
    let is_implied = is_versioned_kv(reply, stored) && member(stored, "options.version").is_null();
    let kept = member(reply, "options")
        .entries()
        .filter(|(key, _)| !is_implied || &***key != "version");

    Value::object(kept.map(|(key, option)| (key.clone(), option.clone())))
}

fn read_tune(reply: &Value, stored: &Value) -> Value {
    let blocks = member(stored, "tune").items();
    Value::array(blocks.iter().map(|block| tune_block(reply, block)))
}

fn tune_block(reply: &Value, stored_block: &Value) -> Value {
    Value::object(stored_block.entries().map(|(name, before)| {
        let setting = tune_setting(member(reply, name), before);
        (name.clone(), setting)
    }))
}

/// Vault reports effective values. A setting that the state leaves empty stays so, and a lifetime keeps its spelling.
fn tune_setting(read: &Value, before: &Value) -> Value {
    if before.as_str() == Some("") {
        return before.clone();
    }

    match read {
        Value::Number(_) if read.as_duration() == before.as_duration() => before.clone(),
        Value::Number(seconds) => format!("{seconds}s").as_str().into(),
        _ => as_stored(read, before),
    }
}
