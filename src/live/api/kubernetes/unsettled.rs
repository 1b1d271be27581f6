//! Whether an object may have a difference to explain, so that a quiet audit makes no call.

use crate::live::Layout;
use crate::model::Value;

/// These move without anyone setting them.
const SERVERS_OWN: [&str; 3] = ["status", "generation", "resource_version"];

/// A wrong yes costs one call, and a wrong no costs the evidence.
pub fn is_unsettled(layout: Layout, configured: &Value, state: &Value, live: &Value) -> bool {
    match layout {
        Layout::Blocks => block_has_moved(state, live) || block_departs(configured, live),
        Layout::Manifest => {
            let [manifest, stored, object] = [
                (configured, "manifest"),
                (state, "object"),
                (live, "object"),
            ]
            .map(|(side, name)| member(side, name));

            stored != object || !is_part_of(manifest, object)
        }
    }
}

fn member<'a>(holder: &'a Value, name: &str) -> &'a Value {
    holder.get(name).unwrap_or(&Value::Null)
}

fn block_has_moved(state: &Value, live: &Value) -> bool {
    live.entries()
        .filter(|(name, _)| !SERVERS_OWN.contains(&&***name))
        .any(|(name, value)| has_moved(member(state, name), value))
}

fn has_moved(state: &Value, live: &Value) -> bool {
    match (state, live) {
        _ if state == live => false,
        (Value::Array(stored), Value::Array(read)) if stored.len() == read.len() => stored
            .iter()
            .zip(read.iter())
            .any(|(stored, read)| match read {
                Value::Object(_) => block_has_moved(stored, read),
                _ => stored != read,
            }),
        _ => !(state.is_blank() && live.is_blank()),
    }
}

/// What the configuration leaves out is the server's to fill in, except in a map.
fn block_departs(configured: &Value, live: &Value) -> bool {
    live.entries()
        .any(|(name, value)| departs(member(configured, name), value))
}

fn departs(configured: &Value, live: &Value) -> bool {
    match (configured, live) {
        (_, Value::Object(entries)) => {
            configured.entries().count() != entries.len() || !is_part_of(configured, live)
        }
        (Value::Array(written), Value::Array(read)) if !written.is_empty() => {
            let element_departs = |(written, read): (&Value, &Value)| match read {
                Value::Object(_) => block_departs(written, read),
                _ => departs(written, read),
            };

            written.len() != read.len() || written.iter().zip(read.iter()).any(element_departs)
        }
        // The provider does not read back some blocks, such as `timeouts`.
        (Value::Array(_) | Value::Object(_), _) => false,
        _ => !is_part_of(configured, live),
    }
}

/// Whether `live` has all that is configured. The provider converts between numbers and text.
fn is_part_of(configured: &Value, live: &Value) -> bool {
    match configured {
        Value::Null => true,
        Value::Object(_) => configured
            .entries()
            .all(|(name, value)| is_part_of(value, member(live, name))),
        Value::Array(written) => {
            let mut pairs = written.iter().zip(live.items());
            written.len() == live.items().len()
                && pairs.all(|(written, read)| is_part_of(written, read))
        }
        _ => {
            configured.scalar_text() == live.scalar_text()
                || (configured.is_blank() && live.is_blank())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn deployment(replicas: &str, version: &str, labels: Json) -> Value {
        let metadata = json!({"name": "a", "resource_version": version, "labels": labels});
        json!({"metadata": [metadata], "spec": [{"replicas": replicas, "paused": false}]}).into()
    }

    fn asks(state: &Value, live: &Value) -> bool {
        let configured = json!({"metadata": [{"name": "a"}], "spec": [{"replicas": 1}]});
        is_unsettled(Layout::Blocks, &configured.into(), state, live)
    }

    #[test]
    fn a_new_version_alone_is_not_worth_a_call() {
        assert!(!asks(
            &deployment("1", "7", Json::Null),
            &deployment("1", "8", json!({}))
        ));
    }

    #[test]
    fn a_value_that_left_the_state_or_the_configuration_is() {
        let applied = deployment("1", "7", json!({}));
        let scaled = deployment("3", "8", json!({}));
        let labelled = deployment("1", "8", json!({"team": "a"}));

        assert!(asks(&scaled, &applied));
        assert!(asks(&scaled, &scaled));
        assert!(asks(&labelled, &labelled));
    }

    #[test]
    fn a_manifest_is_held_against_its_object() {
        let object = |replicas: u32| {
            json!({"object": {"spec": {"replicas": replicas, "paused": null}}}).into()
        };
        let configured = json!({"manifest": {"spec": {"replicas": 1}}}).into();
        let asks = |state, live| {
            is_unsettled(Layout::Manifest, &configured, &object(state), &object(live))
        };

        assert!(!asks(1, 1));
        assert!(asks(1, 3));
        assert!(asks(3, 3));
    }
}
