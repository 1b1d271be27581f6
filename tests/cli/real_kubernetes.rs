//! Real Terraform and the real Kubernetes and Helm providers against an API server on loopback. Terraform's plan is the judge.

use crate::kubernetes_server::{ADMIN_TOKEN, Cluster, USER_TOKENS};
use crate::parity::{assert_agrees, assert_keeps_secrets, assert_quiet, planned};
use crate::project::{Run, tools};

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

const PROVIDER: &str = r#"
provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = var.authority
  token                  = var.token
}
"#;

const DEPLOYMENT: &str = r#"
resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata {
    name = "web"
  }
  spec {
    replicas = 1
    selector {
      match_labels = { app = "web" }
    }
    template {
      metadata {
        labels = { app = "web" }
      }
      spec {
        container {
          name  = "web"
          image = "web:1"
        }
      }
    }
  }
}
"#;

const REPLICAS: &str = "kubernetes_deployment_v1.web spec[0].replicas";

#[test]
#[ignore = "needs Terraform and Kubernetes"]
fn managers_tell_an_autoscaler_outside_the_state_from_a_person() {
    let cluster = Cluster::start();
    let _controllers = cluster.start_controllers();
    let project = cluster.project(DEPLOYMENT).file("provider.tf", PROVIDER);
    project.apply("terraform", &tools().join("plugins"));
    assert_quiet(&project, "terraform");

    cluster.kubectl("autoscale deployment web --min=3 --max=8");
    cluster.kubectl("wait --for=jsonpath={.spec.replicas}=3 deployment/web --timeout=60s");
    let audit = assert_agrees(&project, "terraform");
    assert_eq!(
        audit.findings(),
        [format!("{REPLICAS} perpetual shared-ownership")]
    );
    assert_decided_by(
        &audit,
        &[r#""kube-controller-manager" set it through the scale"#],
    );

    let unaided = project.run("audit --format json --live provider");
    assert_eq!(unaided.findings(), [format!("{REPLICAS} drift -")]);

    let without_provider = project.run("audit --format json --live api");
    assert_eq!(
        without_provider.unchecked().len(),
        1,
        "{}",
        without_provider.out
    );

    cluster.kubectl("delete horizontalpodautoscaler web");
    let audit = assert_agrees(&project, "terraform");
    assert_eq!(audit.findings(), [format!("{REPLICAS} drift -")]);
    assert_decided_by(&audit, &[r#""kube-controller-manager""#]);

    cluster.kubectl("autoscale deployment web --min=3 --max=8");
    cluster.kubectl("scale deployment web --replicas=5");
    let audit = assert_agrees(&project, "terraform");
    assert_eq!(audit.findings(), [format!("{REPLICAS} drift -")]);
    assert_decided_by(&audit, &[r#""kubectl" set it through the scale"#]);

    cluster.edit("deployment/web", "/^..replicas:/s/5/4/");
    cluster.kubectl("set image deployment/web web=web:2");
    let audit = assert_agrees(&project, "terraform");
    assert_keeps_secrets(&project, &audit);
    assert_decided_by(
        &audit,
        &[
            r#""kubectl-edit" set it. It last wrote"#,
            r#""kubectl-set""#,
        ],
    );
    assert_eq!(
        audit.findings(),
        [
            format!("{REPLICAS} drift -"),
            "kubernetes_deployment_v1.web spec[0].template[0].spec[0].container[0].image drift -"
                .into(),
        ]
    );
}

const AUTOSCALER: &str = r#"
resource "kubernetes_horizontal_pod_autoscaler_v2" "web" {
  metadata {
    name = "web"
  }
  spec {
    min_replicas = 1
    max_replicas = 8
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = kubernetes_deployment_v1.web.metadata[0].name
    }
  }
}
"#;

const EXEC_LOGIN: &str = r#"
provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = var.authority
  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "/bin/sh"
    args        = ["login.sh"]
    env         = { TOKEN = var.token }
  }
}
"#;

/// It notes each of its runs, and fails after the first if there is a file `refuse`.
const LOGIN_SCRIPT: &str = r#"
test -e refuse && test -s logins && echo "$TOKEN" && exit 1
echo once >>logins
echo '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "'$TOKEN'"}}'
"#;

#[test]
#[ignore = "needs Terraform and Kubernetes"]
fn managers_are_read_through_an_exec_login_only_when_something_differs() {
    let cluster = Cluster::start();
    let project = cluster
        .project(DEPLOYMENT)
        .file("autoscaler.tf", AUTOSCALER)
        .file("provider.tf", EXEC_LOGIN)
        .file("login.sh", LOGIN_SCRIPT);
    project.apply("terraform", &tools().join("plugins"));

    let audit_with = |flags: &str| {
        std::fs::write(project.path("logins"), "").unwrap();
        let audit = project.run(&format!("audit --format json {flags}"));
        (audit, project.read("logins").lines().count())
    };

    // The provider logs in once itself.
    assert_eq!(audit_with("").1, 1);

    cluster.kubectl("scale deployment web --replicas=5");
    assert_eq!(audit_with("--live provider").1, 1);
    assert_eq!(audit_with("--live api").1, 0);

    let (audit, logins) = audit_with("");
    assert_eq!(logins, 2);
    assert_eq!(audit.findings(), [format!("{REPLICAS} drift -")]);
    assert_decided_by(&audit, &[r#""kubectl""#]);

    std::fs::write(project.path("refuse"), "").unwrap();
    let (audit, _) = audit_with("");
    assert_eq!((audit.code, audit.unchecked()), (2, Vec::new()));
    assert!(
        audit.out.contains("Who set it was not checked"),
        "{}",
        audit.out
    );
    assert!(!format!("{}{}", audit.out, audit.err).contains(ADMIN_TOKEN));
}

const OTHER_KINDS: &str = r#"
resource "kubernetes_secret" "login" {
  metadata {
    name = "login"
  }
  data = { password = "canary-old-password" }
}
resource "kubernetes_service_account_v1" "robot" {
  metadata {
    name = "robot"
  }
}
resource "kubernetes_secret_v1" "token" {
  metadata {
    name        = "token"
    annotations = { "kubernetes.io/service-account.name" = kubernetes_service_account_v1.robot.metadata[0].name }
  }
  type = "kubernetes.io/service-account-token"
  data = { purpose = "canary-purpose" }
}
resource "kubernetes_namespace_v1" "team" {
  metadata {
    name = "team"
  }
}
resource "kubernetes_service_v1" "web" {
  metadata {
    name = "web"
  }
  spec {
    port {
      port        = 80
      target_port = 8080
    }
  }
}
resource "kubernetes_cluster_role_v1" "reader" {
  metadata {
    name = "reader"
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}
resource "kubernetes_manifest" "worker" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "worker", namespace = "default" }
    spec = {
      replicas = 1
      selector = { matchLabels = { app = "worker" } }
      template = {
        metadata = { labels = { app = "worker" } }
        spec     = { containers = [{ name = "worker", image = "worker:1" }] }
      }
    }
  }
}
"#;

/// `kubectl apply` copies all of it into an annotation.
const SECRET_BY_HAND: &str = "
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: canary-new-password}
";

#[test]
#[ignore = "needs Terraform and Kubernetes"]
fn managers_are_found_for_keys_elements_whole_lists_and_manifests() {
    let cluster = Cluster::start();
    let _controllers = cluster.start_controllers();
    let project = cluster
        .project(OTHER_KINDS)
        .file("provider.tf", PROVIDER)
        .file("secret.yaml", SECRET_BY_HAND);
    project.apply("terraform", &tools().join("plugins"));

    let replace = |object: &str, path: &str, value: serde_json::Value| {
        let patch = serde_json::json!([{"op": "replace", "path": path, "value": value}]);
        cluster.kubectl(&format!("patch {object} --type=json --patch '{patch}'"));
    };

    replace("service/web", "/spec/ports/0/targetPort", 9090.into());
    replace("clusterrole/reader", "/rules/0/verbs/0", "delete".into());
    cluster.kubectl(&format!(
        "apply --filename '{}'",
        project.path("secret.yaml").display()
    ));
    cluster.kubectl("label namespace team owner=someone");
    cluster.kubectl("set image deployment/worker worker=worker:2");
    cluster.kubectl("autoscale deployment worker --min=3 --max=8");
    cluster.kubectl("wait --for=jsonpath={.spec.replicas}=3 deployment/worker --timeout=60s");

    let audit = assert_agrees(&project, "terraform");
    let printed = assert_keeps_secrets(&project, &audit);
    assert!(!printed.contains(START_OF_A_JWT), "{printed}");
    assert_decided_by(
        &audit,
        &[
            r#""kubectl-client-side-apply""#,
            r#""kubectl-label""#,
            r#""kubectl-patch""#,
        ],
    );

    let mut findings = audit.listed("attribute");
    findings.dedup();
    assert_eq!(
        findings,
        [
            "kubernetes_cluster_role_v1.reader rule drift -",
            "kubernetes_manifest.worker object drift -",
            "kubernetes_manifest.worker object perpetual shared-ownership",
            "kubernetes_namespace_v1.team metadata drift -",
            "kubernetes_secret.login data drift -",
            "kubernetes_secret_v1.token data perpetual server-added",
            "kubernetes_service_v1.web spec drift -",
        ]
    );
}

/// Asserts that every finding is decided and names a manager, and that the evidence has each of `phrases`.
#[track_caller]
fn assert_decided_by(audit: &Run, phrases: &[&str]) {
    let report = audit.json();
    let mut records = Vec::new();

    for finding in report["findings"].as_array().unwrap() {
        let lines = finding["evidence"].as_array().unwrap().iter();
        let record = lines
            .filter_map(|line| line.as_str())
            .find(|line| line.starts_with("Kubernetes records"));

        assert!(
            record.is_some() && finding["undecided"].is_null(),
            "{finding:#}"
        );
        records.extend(record);
    }

    for phrase in phrases {
        assert!(
            records.iter().any(|record| record.contains(phrase)),
            "{phrase}: {records:#?}"
        );
    }
}
