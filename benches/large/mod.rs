//! Large root modules, with a state laid out as Terraform writes one.

use serde_json::{Value, json};

use crate::project::Project;

const ROLES: &str = r#"variable "roles" {
  type = set(string)
}

resource "vault_approle_auth_backend_role" "app" {
  for_each = var.roles

  backend        = "approle"
  role_name      = each.key
  token_period   = 1209600
  token_policies = ["service-${each.key}"]
}
"#;

pub fn keys(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("app{index:06}")).collect()
}

/// An instance has a key, which may be null, and attributes.
pub fn resource(
    module: &str,
    kind: &str,
    name: &str,
    instances: impl Iterator<Item = (Value, Value)>,
) -> Value {
    let instance = |(key, attributes): (Value, Value)| {
        json!({"index_key": key, "schema_version": 0, "attributes": attributes, "sensitive_attributes": [],
               "identity_schema_version": 0, "private": "bnVsbA=="})
    };
    json!({"module": module, "mode": "managed", "type": kind, "name": name,
           "provider": "provider[\"registry.terraform.io/hashicorp/vault\"]",
           "instances": instances.map(instance).collect::<Vec<_>>()})
}

pub fn project(main: &str, keys: &[String], resources: Vec<Value>) -> Project {
    Project::new(main)
        .file("terraform.tfvars", format!("roles = {}\n", json!(keys)))
        .file(
            "terraform.tfstate",
            format!(
                "{:#}",
                json!({"version": 4, "serial": 1, "resources": resources})
            ),
        )
}

/// An AppRole as Vault's provider stores it. With a `period`, it has a perpetual diff.
pub fn role(name: &str, period: Option<u32>) -> Value {
    json!({"alias_metadata": null, "backend": "approle", "bind_secret_id": true, "id": format!("auth/approle/role/{name}"),
           "local_secret_ids": false, "namespace": null, "period": period, "role_id": format!("id-{name}"), "role_name": name,
           "secret_id_bound_cidrs": null, "secret_id_num_uses": 0, "secret_id_ttl": 0, "token_bound_cidrs": null,
           "token_explicit_max_ttl": 0, "token_max_ttl": 0, "token_no_default_policy": false, "token_num_uses": 0,
           "token_period": 1_209_600, "token_policies": [format!("service-{name}")], "token_ttl": 0, "token_type": "default"})
}

pub fn roles(count: usize, has_findings: bool) -> Project {
    let keys = keys(count);
    let instances = keys
        .iter()
        .map(|key| (json!(key), role(key, has_findings.then_some(1_209_600))));
    project(
        ROLES,
        &keys,
        vec![resource(
            "",
            "vault_approle_auth_backend_role",
            "app",
            instances,
        )],
    )
    .lock("vault", "2.5.0")
}
