//! The roles of the auth methods.

use std::net::IpAddr;

use super::{Extra, ResourceType};
use crate::live::api::fields::{Field, Found, flag, identity, member, number, strings, text};
use crate::model::{Shape, Value};

const ROLE: &str = "auth/.+/role/[^/]+";

fn sets(names: &[&'static str]) -> Vec<Field> {
    names.iter().map(|name| strings(name, Shape::Set)).collect()
}

fn role(
    id: &str,
    default_type: &str,
    sets: Vec<Field>,
    own: impl IntoIterator<Item = Field>,
) -> ResourceType {
    let numbers = [
        "token_ttl",
        "token_max_ttl",
        "token_explicit_max_ttl",
        "token_period",
        "token_num_uses",
    ];

    let shared = [
        identity("backend"),
        identity("role_name"),
        strings("token_policies", Shape::Set),
        strings("token_bound_cidrs", Shape::Set).derived(host_masks),
        strings("alias_metadata", Shape::Map),
        flag("token_no_default_policy", false),
        text("token_type", default_type),
        number("period").from(Found::Twin("token_period")),
        strings("policies", Shape::Set).from(Found::Twin("token_policies")),
    ];

    let numbers = numbers.into_iter().map(number);
    ResourceType::new("", id, numbers.chain(shared).chain(sets).chain(own))
}

/// Vault drops the mask of a single host. The provider puts it back unless the state has the bare address.
fn host_masks(reply: &Value, stored: &Value) -> Value {
    let stored_cidrs = member(stored, "token_bound_cidrs").items();
    let masked = |cidr: &Value| match cidr.as_str().map(str::parse::<IpAddr>) {
        Some(Ok(host)) if !stored_cidrs.contains(cidr) => {
            ipnet::IpNet::from(host).to_string().as_str().into()
        }
        _ => cidr.clone(),
    };

    let read_cidrs = member(reply, "token_bound_cidrs").items();
    Value::array(read_cidrs.iter().map(masked))
}

fn approle() -> ResourceType {
    let own = [
        flag("bind_secret_id", true),
        flag("local_secret_ids", false),
        number("secret_id_num_uses"),
        number("secret_id_ttl"),
        strings("secret_id_bound_cidrs", Shape::Set),
        strings("bound_cidr_list", Shape::Set).from(Found::Twin("secret_id_bound_cidrs")),
    ];

    let role_id = Extra {
        attribute: "role_id",
        suffix: "role-id",
        read: |reply, _| member(reply, "role_id").clone(),
        is_hidden: false,
    };

    ResourceType {
        extra: Some(role_id),
        ..role(ROLE, "default", Vec::new(), own)
    }
}

fn token() -> ResourceType {
    let policies = [
        "allowed_policies",
        "allowed_policies_glob",
        "disallowed_policies",
        "disallowed_policies_glob",
    ];

    let own = [
        strings("allowed_entity_aliases", Shape::Set),
        flag("orphan", false),
        flag("renewable", true),
        text("path_suffix", ""),
        number("explicit_max_ttl").from(Found::Twin("token_explicit_max_ttl")),
        strings("bound_cidrs", Shape::Set).from(Found::Twin("token_bound_cidrs")),
    ];

    role(
        "auth/token/roles/[^/]+",
        "default-service",
        sets(&policies),
        own,
    )
}

fn kubernetes() -> ResourceType {
    let own = [
        text("audience", ""),
        text("bound_service_account_namespace_selector", ""),
        text("alias_name_source", "").computed(),
    ];

    let bounds = sets(&[
        "bound_service_account_names",
        "bound_service_account_namespaces",
    ]);

    role(ROLE, "default", bounds, own)
}

fn bound_claims(reply: &Value, _: &Value) -> Value {
    let claims = member(reply, "bound_claims").entries();
    Value::object(claims.map(|(name, claim)| (name.clone(), joined_claim(claim))))
}

/// The provider joins a claim's values with commas.
fn joined_claim(claim: &Value) -> Value {
    let Some(values) = claim.as_array() else {
        return claim.clone();
    };

    let texts = values.iter().filter_map(Value::scalar_text);
    crate::model::text::join(texts, ",").as_str().into()
}

fn jwt() -> ResourceType {
    let numbers = [
        "clock_skew_leeway",
        "expiration_leeway",
        "not_before_leeway",
        "max_age",
    ]
    .map(number);

    let own = [
        text("role_type", "").computed(),
        text("user_claim", ""),
        text("groups_claim", ""),
        text("bound_subject", ""),
        text("bound_claims_type", "").computed(),
        strings("bound_claims", Shape::Map).derived(bound_claims),
        strings("claim_mappings", Shape::Map),
        flag("user_claim_json_pointer", false),
        flag("verbose_oidc_logging", false),
    ];

    role(
        ROLE,
        "default",
        sets(&["bound_audiences", "allowed_redirect_uris", "oidc_scopes"]),
        own.into_iter().chain(numbers),
    )
}

fn aws() -> ResourceType {
    let plurals = [
        "bound_ami_ids",
        "bound_account_ids",
        "bound_regions",
        "bound_vpc_ids",
        "bound_subnet_ids",
        "bound_iam_role_arns",
        "bound_iam_instance_profile_arns",
        "bound_ec2_instance_ids",
        "bound_iam_principal_arns",
    ];

    // Vault names each in the singular.
    let bounds = plurals.map(|name| strings(name, Shape::Set).at(&name[..name.len() - 1]));
    let own = [
        identity("role"),
        text("role_id", "").read_only(),
        text("auth_type", "iam"),
        text("role_tag", ""),
        text("inferred_entity_type", ""),
        text("inferred_aws_region", ""),
        flag("resolve_aws_unique_ids", true).computed(),
        flag("allow_instance_migration", false),
        flag("disallow_reauthentication", false),
    ];

    role(ROLE, "default", bounds.into(), own)
}

fn cert() -> ResourceType {
    let allowed = [
        "allowed_names",
        "allowed_common_names",
        "allowed_dns_sans",
        "allowed_email_sans",
        "allowed_uri_sans",
        "allowed_organizational_units",
        "required_extensions",
    ];

    let own = [
        identity("name"),
        text("certificate", ""),
        text("display_name", "").computed(),
    ];

    role(
        "auth/.+/certs/[^/]+",
        "default",
        sets(&allowed).into_iter().map(Field::computed).collect(),
        own,
    )
}

pub(super) fn all() -> [(&'static str, ResourceType); 6] {
    [
        ("vault_approle_auth_backend_role", approle()),
        ("vault_token_auth_backend_role", token()),
        ("vault_kubernetes_auth_backend_role", kubernetes()),
        ("vault_jwt_auth_backend_role", jwt()),
        ("vault_aws_auth_backend_role", aws()),
        ("vault_cert_auth_backend_role", cert()),
    ]
}
