//! Secret engines and auth methods.

use super::{Extra, ResourceType};
use crate::live::api::fields::{Found, as_stored, flag, identity, member, number, strings, text};
use crate::model::{Shape, Value};

pub(super) fn all() -> [(&'static str, ResourceType); 2] {
    let mounted = || {
        [
            identity("path"),
            text("description", ""),
            flag("local", false),
            text("accessor", "").read_only(),
        ]
    };

    let auth = [
        text("type", ""),
        flag("disable_remount", false).computed().from(Found::State),
    ];

    let tune = Some(Extra {
        attribute: "tune",
        suffix: "tune",
        read: read_tune,
        is_hidden: true,
    });

    let engine = [
        text("type", "").derived(|reply, stored| {
            member(
                if is_versioned_kv(reply, stored) {
                    stored
                } else {
                    reply
                },
                "type",
            )
            .clone()
        }),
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

    let method = ResourceType::new("sys/mounts/auth/", ".+", mounted().into_iter().chain(auth));
    [
        (
            "vault_auth_backend",
            ResourceType {
                extra: tune,
                ..method
            },
        ),
        (
            "vault_mount",
            ResourceType::new("sys/mounts/", ".+", mounted().into_iter().chain(engine)),
        ),
    ]
}

/// A `kv-v2` mount comes back as `kv` with an option, which the provider undoes.
fn is_versioned_kv(reply: &Value, stored: &Value) -> bool {
    [
        member(stored, "type"),
        member(reply, "type"),
        member(reply, "options.version"),
    ]
    .map(Value::as_str)
        == [Some("kv-v2"), Some("kv"), Some("2")]
}

fn options(reply: &Value, stored: &Value) -> Value {
    let is_implied = is_versioned_kv(reply, stored) && member(stored, "options.version").is_null();
    let kept = member(reply, "options")
        .entries()
        .filter(|(key, _)| !is_implied || &***key != "version");

    Value::object(kept.map(|(key, option)| (key.clone(), option.clone())))
}

/// Vault reports effective values. A setting that the state leaves empty stays so, and a lifetime keeps its spelling.
fn read_tune(reply: &Value, stored: &Value) -> Value {
    let setting = |name: &str, before: &Value| match member(reply, name) {
        _ if before.as_str() == Some("") => before.clone(),
        seconds @ Value::Number(_) if seconds.as_duration() == before.as_duration() => {
            before.clone()
        }
        Value::Number(seconds) => format!("{seconds}s").as_str().into(),
        read => as_stored(read, before),
    };

    let block = |before: &Value| {
        Value::object(
            before
                .entries()
                .map(|(name, value)| (name.clone(), setting(name, value))),
        )
    };

    Value::array(member(stored, "tune").items().iter().map(block))
}
