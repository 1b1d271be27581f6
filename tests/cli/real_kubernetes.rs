//! Real Terraform and the real Kubernetes and Helm providers against an API server on loopback. Terraform's plan is the judge.

use crate::kubernetes_server::{Cluster, USER_TOKENS};
use crate::parity::{assert_agrees, assert_keeps_secrets, assert_quiet, planned};
use crate::project::tools;

const OBJECTS: &str = r#"
provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = var.authority
  token                  = var.token
}

resource "kubernetes_config_map_v1" "each" {
  for_each = { edited = "small", drifted = "kept", deleted = "kept", untouched = "kept" }
  metadata {
    name = each.key
  }
  data = { size = each.value }
}
resource "kubernetes_secret_v1" "login" {
  metadata {
    name = "login"
  }
  data = { password = "canary-old-password" }
}

data "kubernetes_config_map_v1" "shared" {
  metadata {
    name = "shared"
  }
}
resource "kubernetes_config_map_v1" "follower" {
  metadata {
    name = "follower"
  }
  data = { region = data.kubernetes_config_map_v1.shared.data.region }
}

resource "kubernetes_manifest" "edited" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "web", namespace = "default" }
    spec       = { ports = [{ name = "http", port = 80, targetPort = 8080 }] }
  }
}
resource "kubernetes_manifest" "each" {
  for_each = toset(["drifted", "untouched"])
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "manifest-${each.key}", namespace = "default" }
    data       = { size = "kept" }
  }
}
"#;

#[test]
#[ignore = "needs Terraform and Kubernetes"]
fn edits_drift_and_a_moved_lookup_are_planned_as_terraform_does() {
    let cluster = Cluster::start();
    cluster.kubectl("create configmap shared --from-literal=region=north");

    let project = cluster.project(OBJECTS);
    project.apply("terraform", &tools().join("plugins"));
    assert_quiet(&project, "terraform");

    set_entry(&cluster, "drifted", "size", "by-hand");
    set_entry(&cluster, "manifest-drifted", "size", "by-hand");
    set_entry(&cluster, "shared", "region", "south");
    cluster.kubectl("delete configmap deleted");
    let edited = OBJECTS
        .replace("small", "large")
        .replace("8080", "9090")
        .replace("canary-old-password", "canary-new-password");
    let project = project.file("main.tf", edited);

    let audit = assert_agrees(&project, "terraform");
    assert_keeps_secrets(&project, &audit);
    assert_eq!(
        planned(&audit),
        [
            r#"kubernetes_config_map_v1.each["deleted"] create"#,
            r#"kubernetes_config_map_v1.each["drifted"] update"#,
            r#"kubernetes_config_map_v1.each["edited"] update"#,
            "kubernetes_config_map_v1.follower update",
            r#"kubernetes_manifest.each["drifted"] update"#,
            "kubernetes_manifest.edited update",
            "kubernetes_secret_v1.login update",
        ]
    );

    let (follower, others): (Vec<_>, Vec<_>) = audit
        .listed("attribute")
        .into_iter()
        .partition(|finding| finding.starts_with("kubernetes_config_map_v1.follower data "));
    assert_eq!(follower.len(), 1, "{others:#?}");
    assert_eq!(
        others,
        [
            r#"kubernetes_config_map_v1.each["deleted"] - drift -"#,
            r#"kubernetes_config_map_v1.each["drifted"] data drift -"#,
            r#"kubernetes_config_map_v1.each["edited"] data pending -"#,
            r#"kubernetes_manifest.each["drifted"] object drift -"#,
            "kubernetes_manifest.edited manifest pending -",
            "kubernetes_secret_v1.login data pending -",
        ]
    );
}

fn set_entry(cluster: &Cluster, config_map: &str, key: &str, value: &str) {
    let patch = serde_json::json!({"data": {key: value}});
    cluster.kubectl(&format!("patch configmap {config_map} --patch '{patch}'"));
}

const RELEASES: &str = r#"
provider "helm" {
  kubernetes = {
    host                   = var.host
    cluster_ca_certificate = var.authority
    token                  = var.token
  }
}

resource "helm_release" "each" {
  for_each      = { edited = "small", deleted = "kept", untouched = "kept" }
  name          = each.key
  chart         = "./chart"
  set           = [{ name = "size", value = each.value }]
  set_sensitive = [{ name = "password", value = "canary-chart-password" }]
}
"#;

const CHART: &str = "
apiVersion: v2
name: settings
version: 1.0.0
";

const TEMPLATE: &str = "
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  size: {{ .Values.size }}
  password: {{ .Values.password }}
";

#[test]
#[ignore = "needs Terraform and Kubernetes"]
fn helm_releases_are_planned_as_terraform_does() {
    let cluster = Cluster::start();
    let project = cluster
        .project(RELEASES)
        .file("chart/Chart.yaml", CHART)
        .file("chart/templates/secret.yaml", TEMPLATE);
    project.apply("terraform", &tools().join("plugins"));
    assert_quiet(&project, "terraform");

    // Helm keeps its record of a release in a secret.
    cluster.kubectl("delete secret deleted sh.helm.release.v1.deleted.v1");
    let project = project.file("main.tf", RELEASES.replace("small", "large"));

    let audit = assert_agrees(&project, "terraform");
    assert_keeps_secrets(&project, &audit);
    assert_eq!(
        audit.listed("attribute"),
        [
            r#"helm_release.each["deleted"] - drift -"#,
            r#"helm_release.each["edited"] set pending -"#,
        ]
    );
}

const SETTINGS: &str = r#"
resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }
  data = { size = "kept" }
}
"#;

const TOKEN_FROM_A_FILE: &str = r#"
data "local_file" "token" {
  filename = "token"
}
provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = var.authority
  token                  = data.local_file.token.content
}
"#;

#[test]
#[ignore = "needs Terraform and Kubernetes"]
fn a_token_from_a_data_source_is_read_anew_and_not_taken_from_the_state() {
    let [old_token, new_token] = USER_TOKENS;
    let cluster = Cluster::start();
    make_admin(&cluster, "first");

    let project = cluster
        .project(SETTINGS)
        .file("provider.tf", TOKEN_FROM_A_FILE)
        .file("token", old_token);
    project.apply("terraform", &tools().join("plugins"));

    cluster.kubectl("delete clusterrolebinding first");
    cluster.wait_for_access("first", false);
    make_admin(&cluster, "second");
    set_entry(&cluster, "settings", "size", "by-hand");

    let project = project.file("token", new_token);
    assert!(project.read("terraform.tfstate").contains(old_token));

    let audit = assert_agrees(&project, "terraform");
    assert_keeps_secrets(&project, &audit);
    assert_eq!(
        audit.listed("attribute"),
        ["kubernetes_config_map_v1.settings data drift -"]
    );
}

const TOKEN_FROM_AN_EPHEMERAL_RESOURCE: &str = r#"
provider "kubernetes" {
  alias                  = "issuer"
  host                   = var.host
  cluster_ca_certificate = var.authority
  token                  = var.token
}
ephemeral "kubernetes_token_request_v1" "deployer" {
  provider = kubernetes.issuer
  metadata {
    name      = "deployer"
    namespace = "default"
  }
}
provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = var.authority
  token                  = ephemeral.kubernetes_token_request_v1.deployer.token
}
"#;

/// How the token of a service account starts: `{"alg"` in Base64.
const START_OF_A_JWT: &str = "eyJhbGci";

#[test]
#[ignore = "needs Terraform and Kubernetes"]
fn a_token_from_an_ephemeral_resource_configures_the_provider() {
    let cluster = Cluster::start();
    cluster.kubectl("create serviceaccount deployer");
    make_admin(&cluster, "system:serviceaccount:default:deployer");

    let project = cluster
        .project(SETTINGS)
        .file("provider.tf", TOKEN_FROM_AN_EPHEMERAL_RESOURCE);
    project.apply("terraform", &tools().join("plugins"));
    set_entry(&cluster, "settings", "size", "by-hand");

    let audit = assert_agrees(&project, "terraform");
    let printed = assert_keeps_secrets(&project, &audit);
    assert!(!printed.contains(START_OF_A_JWT), "{printed}");
    assert_eq!(
        audit.listed("attribute"),
        ["kubernetes_config_map_v1.settings data drift -"]
    );
}

/// The binding has the user's name.
fn make_admin(cluster: &Cluster, user: &str) {
    cluster.kubectl(&format!(
        "create clusterrolebinding {user} --clusterrole=cluster-admin --user={user}"
    ));
    cluster.wait_for_access(user, true);
}
