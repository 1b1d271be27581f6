//! How the provider turns each type's reply into attributes.

use std::collections::HashMap;

use crate::live::api::fields::{Field, Table, block, flag, identity, member, strings, text};
use crate::model::{Shape, Value};

const CRN: &str = "crn:[^?#]+";

fn read_only_texts(names: &[&'static str]) -> Vec<Field> {
    names
        .iter()
        .map(|name| text(name, "").read_only())
        .collect()
}

fn secret() -> Table {
    let part = |name, given, derived| {
        let members = [text(given, "").computed(), text(derived, "").read_only()];
        block(name, Shape::List, members).computed()
    };
    let access = [
        part("resource_key", "id", "name"),
        part("role", "crn", "name"),
        part("service_instance", "id", "type"),
        part("serviceid", "id", "crn"),
    ];

    let fields = [
        identity("name"),
        identity("project_id"),
        text("format", ""),
        strings("data", Shape::Map).sensitive(),
        block("service_access", Shape::List, access),
        text("secret_id", "").read_only().at("id"),
        text("etag", "").read_only().at("entity_tag"),
    ];

    let rest = read_only_texts(&[
        "created_at",
        "entity_tag",
        "href",
        "resource_type",
        "region",
        "generated_by",
    ]);

    Table::new("[^/]+/[^/]+", str::to_owned, fields.into_iter().chain(rest))
}

/// The reply has only the plan's id, so a plan that has changed is shown as that.
fn plan(reply: &Value, stored: &Value) -> Value {
    let id = member(reply, "resource_plan_id");
    if id == member(stored, "resource_plan_id") {
        member(stored, "plan").clone()
    } else {
        id.clone()
    }
}

fn service_endpoints(reply: &Value, stored: &Value) -> Value {
    member(reply, "parameters")
        .get("service-endpoints")
        .unwrap_or(member(stored, "service_endpoints"))
        .clone()
}

/// `...:serviceRole:Writer` is the role `Writer`. A custom role's display name is not in its CRN.
fn role(reply: &Value, stored: &Value) -> Value {
    let crn = member(reply, "credentials.iam_role_crn");
    let has_changed = crn != member(stored, "credentials.iam_role_crn");

    match crn.as_str().and_then(|crn| crn.rsplit(':').next()) {
        Some(name) if has_changed => name.into(),
        _ => member(stored, "role").clone(),
    }
}

/// A type that the Resource Controller keeps.
fn controlled(own: impl IntoIterator<Item = Field>) -> Table {
    let mut fields = vec![
        text("name", ""),
        text("resource_group_id", "").computed(),
        text("status", "").read_only().at("state"),
    ];
    fields.extend(read_only_texts(&["guid", "crn", "state", "account_id"]));
    fields.extend(own);

    Table::new(CRN, str::to_owned, fields)
}

fn instance() -> Table {
    let mut own = read_only_texts(&["resource_id", "resource_plan_id"]);
    own.extend([
        identity("service"),
        identity("location"),
        text("plan", "").derived(plan),
        text("service_endpoints", "")
            .computed()
            .derived(service_endpoints),
        flag("locked", false).read_only(),
    ]);

    controlled(own)
}

fn key() -> Table {
    controlled([
        text("resource_instance_id", "").computed().at("source_crn"),
        text("role", "").computed().derived(role),
    ])
}

pub fn all() -> HashMap<&'static str, Table> {
    HashMap::from([
        ("ibm_code_engine_secret", secret()),
        ("ibm_resource_instance", instance()),
        ("ibm_resource_key", key()),
    ])
}
