//! Real changes that look like what a built-in rule describes, each beside the noise that the rule still decides.

use serde_json::{Value, json};

use crate::project::{Project, Run};

/// A resource type, and the version that its provider is locked at.
struct Kind(&'static str, &'static str);

/// A configuration leaves out what is planned as null.
fn written(planned: &Value) -> Value {
    match planned {
        Value::Array(items) => items.iter().map(written).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(_, member)| !member.is_null())
            .map(|(name, member)| (name.clone(), written(member)))
            .collect(),
        other => other.clone(),
    }
}

impl Kind {
    fn audit(&self, sides: [&Value; 3]) -> Run {
        let Self(kind, version) = *self;
        let config = json!({"resource": {kind: {"a": written(sides[2])}}});
        Project::new("")
            .file("main.tf.json", config.to_string())
            .planned(json!({format!("{kind}.a"): sides}))
            .lock(kind.split('_').next().unwrap(), version)
            .audit()
    }

    /// There is a finding, and none is noise or has a safe fix. The sides are state, live and planned.
    #[track_caller]
    fn assert_real(&self, sides: [&Value; 3]) {
        let run = self.audit(sides);
        let report = run.json();
        let findings = report["findings"].as_array().unwrap();
        let is_real = |finding: &Value| {
            let fixes = finding["fixes"].as_array().unwrap();
            matches!(finding["verdict"].as_str(), Some("pending" | "drift"))
                && fixes.iter().all(|fix| fix["safety"] != "safe")
        };
        assert!(
            !findings.is_empty() && findings.iter().all(is_real),
            "{:?} for {}",
            run.findings(),
            json!(sides)
        );
    }

    /// The configuration goes from `live` to `planned`.
    #[track_caller]
    fn assert_edit_is_real(&self, live: Value, planned: Value) {
        self.assert_real([&live, &live, &planned]);
    }

    /// Someone sets `live` outside Terraform, and a refresh may have stored it since.
    #[track_caller]
    fn assert_drift_is_real(&self, live: Value, planned: Value) {
        self.assert_real([&planned, &live, &planned]);
        self.assert_real([&live, &live, &planned]);
    }

    /// Every finding is `expected`, a verdict and a cause, although the state equals live.
    #[track_caller]
    fn assert_noise(&self, live: Value, planned: Value, expected: &str) {
        let findings = self.audit([&live, &live, &planned]).findings();
        assert!(
            !findings.is_empty() && findings.iter().all(|line| line.ends_with(expected)),
            "{findings:?} for {live}"
        );
    }
}

const DEFAULT: &str = "perpetual server-default";
const ADDED: &str = "perpetual server-added";

#[test]
fn a_changed_saml_sign_in_address_is_real() {
    let kind = Kind("aws_cognito_identity_provider", "5.80.0");
    let side = |details: Value| json!({"provider_type": "SAML", "provider_details": details});
    let with = |address: &str| {
        side(json!({"MetadataURL": "https://idp.example/m", "SSORedirectBindingURI": address}))
    };
    let planned = side(json!({"MetadataURL": "https://idp.example/m"}));
    let live = with("https://other.example/in");
    kind.assert_real([&with("https://idp.example/in"), &live, &planned]);
    kind.assert_drift_is_real(live, planned);
}

#[test]
fn only_a_social_providers_own_endpoints_are_added_by_cognito() {
    let kind = Kind("aws_cognito_identity_provider", "5.80.0");
    let planned = json!({"provider_type": "Google", "provider_details": {"client_id": "c"}});
    for (key, own) in [
        ("oidc_issuer", "https://accounts.google.com"),
        ("token_url", "https://www.googleapis.com/oauth2/v4/token"),
    ] {
        let with = |address: &str| {
            let mut live = planned.clone();
            live["provider_details"][key] = address.into();
            live
        };
        kind.assert_noise(with(own), planned.clone(), ADDED);
        kind.assert_drift_is_real(with("https://accounts.google.com.example"), planned.clone());
    }
}

#[test]
fn a_webhook_exemption_is_real() {
    let side = |expressions: Value| json!({"webhook": [{"name": "w", "namespace_selector": [{"match_expressions": expressions}]}]});
    let own = json!({"key": "team", "operator": "In", "values": ["a"]});
    let exemption = json!({"key": "control-plane", "operator": "NotIn", "values": ["true"]});
    Kind("kubernetes_validating_webhook_configuration_v1", "2.30.0")
        .assert_drift_is_real(side(json!([own, exemption])), side(json!([own])));
}

#[test]
fn only_the_writer_role_is_a_service_access_secrets_default() {
    let kind = Kind("ibm_code_engine_secret", "1.63.0");
    let side = |role: Value| json!({"format": "service_access", "service_access": [{"resource_key": [{"id": "k"}], "role": role}]});
    let named = |name: &str| side(json!([{"crn": "", "name": name}]));
    let refused = "apply-fails server-default";
    kind.assert_noise(named("Writer"), side(json!([])), refused);
    kind.assert_drift_is_real(named("Manager"), side(json!([])));
}

#[test]
fn only_credentials_are_added_to_a_service_access_secret() {
    let kind = Kind("ibm_code_engine_secret", "1.63.0");
    let side = |data: Value| json!({"format": "service_access", "data": data});
    let refused = "apply-fails server-added";
    kind.assert_noise(side(json!({"apikey": "k"})), side(json!(null)), refused);
    kind.assert_drift_is_real(side(json!({"proxy": "p"})), side(json!(null)));
}

#[test]
fn a_tls_minimum_that_is_raised_with_ones_own_certificate_is_real() {
    let side = |is_default: bool, certificate: &str, minimum: &str| {
        json!({"viewer_certificate": [{"cloudfront_default_certificate": is_default,
            "acm_certificate_arn": certificate, "minimum_protocol_version": minimum}]})
    };
    // The flag can be left on beside a certificate.
    for is_default in [false, true] {
        Kind("aws_cloudfront_distribution", "5.80.0").assert_edit_is_real(
            side(true, "", "TLSv1"),
            side(is_default, "arn:aws:acm:::certificate/c", "TLSv1.2_2021"),
        );
    }
}

#[test]
fn the_order_of_prefix_filters_is_real() {
    let side = |before: Value| json!({"prefix": "10.0.0.0/8", "before": before});
    Kind("ibm_tg_connection_prefix_filter", "1.70.0")
        .assert_drift_is_real(side(json!("filter-2")), side(json!(null)));
}

#[test]
fn a_routes_interface_is_real_although_another_route_names_an_instance() {
    let side = |interface: Value| {
        json!({"route": [{"cidr_block": "10.1.0.0/16", "instance_id": "i-1", "network_interface_id": null},
            {"cidr_block": "10.2.0.0/16", "instance_id": null, "network_interface_id": interface}]})
    };
    Kind("aws_route_table", "3.70.0").assert_drift_is_real(side(json!("eni-2")), side(json!(null)));
}

#[test]
fn a_new_log_destination_type_is_real() {
    let side = |layout: &str| json!({"log_analytics_destination_type": layout});
    Kind("azurerm_monitor_diagnostic_setting", "4.10.0")
        .assert_edit_is_real(side(""), side("Dedicated"));
}

#[test]
fn a_ttl_attribute_is_dropped_only_while_ttl_stays_off() {
    let kind = Kind("aws_dynamodb_table", "5.50.0");
    let side =
        |is_on: bool, name: &str| json!({"ttl": [{"enabled": is_on, "attribute_name": name}]});
    let dropped = "perpetual not-returned";
    kind.assert_noise(side(false, ""), side(false, "expires"), dropped);
    kind.assert_edit_is_real(side(false, ""), side(true, "expires"));
}

#[test]
fn an_ingress_class_is_real() {
    let side = |class: Value| json!({"spec": [{"ingress_class_name": class, "rule": [{"host": "a.example"}]}]});
    Kind("kubernetes_ingress_v1", "2.16.0")
        .assert_drift_is_real(side(json!("public")), side(json!(null)));
}

#[test]
fn only_the_default_network_is_filled_into_an_endpoint_group() {
    let kind = Kind("google_compute_region_network_endpoint_group", "6.0.0");
    let within = |name: &str| json!({"network": format!("projects/p/global/networks/{name}")});
    kind.assert_noise(within("default"), json!({"network": null}), DEFAULT);
    kind.assert_drift_is_real(within("partners"), json!({"network": null}));
}

#[test]
fn one_settings_default_is_not_its_siblings() {
    let kind = Kind("google_cloudfunctions2_function", "4.70.0");
    let side = |seconds: Value| json!({"service_config": [{"ingress_settings": "ALLOW_ALL", "timeout_seconds": seconds}]});
    kind.assert_noise(side(json!(60)), side(json!(null)), DEFAULT);
    kind.assert_drift_is_real(side(json!(100)), side(json!(null)));
}

#[test]
fn a_ceiling_on_instances_is_added_only_at_its_default() {
    let kind = Kind("google_cloud_run_service", "4.30.0");
    let side = |notes: Value| json!({"template": [{"metadata": [{"annotations": notes}]}]});
    let capped = |most: &str| side(json!({"a": "b", "autoscaling.knative.dev/maxScale": most}));
    kind.assert_noise(capped("100"), side(json!({"a": "b"})), ADDED);
    kind.assert_drift_is_real(capped("3"), side(json!({"a": "b"})));
}

#[test]
fn only_a_managed_workspace_is_attached_by_azure() {
    let kind = Kind("azurerm_application_insights", "4.20.0");
    let workspace = |group: &str, name: &str| {
        let kind = "providers/Microsoft.OperationalInsights/workspaces";
        json!({"workspace_id": format!("/subscriptions/s/resourceGroups/{group}/{kind}/{name}")})
    };
    let planned = json!({"workspace_id": null});
    let managed = workspace("ai_app_1_managed", "managed-app-ws");
    kind.assert_noise(managed, planned.clone(), DEFAULT);
    kind.assert_drift_is_real(workspace("logs", "audit"), planned);
}

#[test]
fn only_global_tags_are_lower_cased() {
    let side = |tag: &str| json!({"tags": [tag]});
    Kind("ibm_is_vpc", "1.70.0").assert_noise(side("team"), side("Team"), "perpetual normalized");
    Kind("ibm_app_config_feature", "1.70.0")
        .assert_edit_is_real(json!({"tags": "team"}), json!({"tags": "Team"}));
}

#[rustfmt::skip]
#[test]
fn an_edit_that_a_rule_cannot_tell_from_noise_is_real() {
    for (kind, live, planned) in [
        (Kind("cloudflare_dns_record", "5.10.0"), json!({"zone_id": "z", "name": "www.dev.example.com"}), json!({"zone_id": "z", "name": "www"})),
        (Kind("google_cloud_scheduler_job", "4.20.0"), json!({"http_target": [{"uri": "https://a.example/run"}]}), json!({"http_target": [{"uri": "https://a.example/run/"}]})),
        (Kind("google_cloud_run_v2_service", "6.0.0"), json!({"launch_stage": "GA"}), json!({"launch_stage": "BETA"})),
        (Kind("google_container_node_pool", "6.0.0"), json!({"version": "1.30.1-gke.100"}), json!({"version": "1.30"})),
        (Kind("google_billing_budget", "6.0.0"), json!({"budget_filter": [{"projects": ["projects/123456789"]}]}), json!({"budget_filter": [{"projects": ["projects/another"]}]})),
        (Kind("google_chronicle_rule", "7.0.0"), json!({"text": "re.regex($e, /a  b/)"}), json!({"text": "re.regex($e, /a b/)"})),
        (Kind("azurerm_storage_account", "3.97.0"), json!({"dns_endpoint_type": ""}), json!({"dns_endpoint_type": "AzureDnsZone"})),
        (Kind("azurerm_cosmosdb_sql_container", "4.0.0"), json!({"indexing_policy": [{"included_path": [{"path": "/name/?"}]}]}), json!({"indexing_policy": [{"included_path": []}]})),
        (Kind("aws_ecs_task_definition", "5.80.0"), json!({"container_definitions": r#"[{"name":"app","user":"0"}]"#}), json!({"container_definitions": r#"[{"name":"app"}]"#})),
        (Kind("aws_api_gateway_gateway_response", "6.0.0"), json!({"status_code": "404"}), json!({"status_code": null})),
        (Kind("github_repository_ruleset", "6.10.0"), json!({"rules": [{"pull_request": [{"allowed_merge_methods": ["squash"]}]}]}), json!({"rules": [{"pull_request": [{"allowed_merge_methods": null}]}]})),
    ] {
        kind.assert_edit_is_real(live, planned);
    }
}
