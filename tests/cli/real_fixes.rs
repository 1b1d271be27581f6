//! Edits that only a running provider can judge. Terraform and the service have the last word.

use crate::kubernetes_server::Cluster;
use crate::past::git;
use crate::postgresql_server::{ADMIN_PASSWORD, Database};
use crate::project::{Project, tools};
use crate::servers::applied_to_vault;

/// Writes the fixes, takes them back and writes them again. Returns `main.tf`.
#[track_caller]
fn fixed(project: &Project) -> String {
    let before = project.read("main.tf");
    let run = project.run("fix --write --unsafe");
    let after = project.read("main.tf");
    assert!(
        after != before && !after.contains("ignore_changes"),
        "{}{}",
        run.out,
        run.err
    );

    project.must("terraform", "fmt -check main.tf");
    project.must("terraform", "validate");

    assert_eq!(project.run("undo").code, 0);
    assert_eq!(project.read("main.tf"), before);

    project.run("fix --write --unsafe");
    after
}

const LIMITS: &str = r#"
          resources {
            limits = { cpu = "1" }
          }
"#;

fn deployment(pod: &str, container: &str) -> String {
    format!(
        r#"provider "kubernetes" {{
  host                   = var.host
  cluster_ca_certificate = var.authority
  token                  = var.token
}}

resource "kubernetes_deployment_v1" "web" {{
  wait_for_rollout = false

  metadata {{
    name = "web"
  }}

  spec {{
    selector {{
      match_labels = {{ app = "web" }}
    }}

    template {{
      metadata {{
        labels = {{ app = "web" }}
      }}

      spec {{{pod}
        container {{
          name  = "web"
          image = "example.test/web:1"
{container}        }}
      }}
    }}
  }}
}}
"#
    )
}

#[test]
#[ignore = "needs Terraform and Kubernetes"]
fn an_empty_block_is_removed_and_a_removal_is_stated() {
    let cluster = Cluster::start();
    let project = cluster.project(&deployment("\n        security_context {}\n", LIMITS));
    project.apply("terraform", &tools().join("plugins"));
    assert_eq!(project.run("verify").code, 2);

    assert_eq!(fixed(&project), deployment("", LIMITS));
    assert_eq!(project.plan_code("terraform"), 0);

    // Only a commit tells that the limits were configured, and are no default.
    for arguments in ["init -q", "add *.tf", "commit -qm limits"] {
        git(&project, arguments, None);
    }

    let project = project
        .env("PATH", &std::env::var("PATH").unwrap())
        .file("main.tf", deployment("", ""));
    assert_eq!(project.plan_code("terraform"), 0);

    assert!(fixed(&project).contains("limits = {}"));
    project.must("terraform", "apply -auto-approve");
    assert_eq!(project.plan_code("terraform"), 0);
    assert!(!project.read("terraform.tfstate").contains("\"cpu\""));
}

const REFUSED: &str = r#"
resource "kubernetes_service_v1" "web" {
  metadata {
    name = "web"
  }

  spec {
    type = "ClusterIP"

    allocate_load_balancer_node_ports = false

    port {
      port = 443
    }
  }
}
"#;

#[test]
#[ignore = "needs Terraform and Kubernetes"]
fn an_argument_that_the_service_refuses_is_removed() {
    let cluster = Cluster::start();
    let project = cluster.project(&(deployment("", "") + REFUSED));
    project.apply("terraform", &tools().join("plugins"));
    assert_eq!(project.run("verify").code, 2);

    assert!(!fixed(&project).contains("allocate_load_balancer_node_ports"));
    assert_eq!(project.plan_code("terraform"), 0);
}

const GRANTS: &str = r#"resource "postgresql_role" "reader" {
  name = "reader"
}

resource "postgresql_grant" "connect" {
  database    = "postgres"
  role        = postgresql_role.reader.name
  object_type = "database"
  privileges  = ["CONNECT"]
}

resource "postgresql_grant" "temporary" {
  database    = "postgres"
  role        = postgresql_role.reader.name
  object_type = "database"
  privileges  = ["TEMPORARY"]

  depends_on = [postgresql_grant.connect]
}
"#;

#[test]
#[ignore = "needs Terraform and PostgreSQL"]
fn two_grants_that_undo_each_other_are_both_edited() {
    let database = Database::start();
    let project = database
        .project(GRANTS)
        .env("PGUSER", "postgres")
        .env("PGPASSWORD", ADMIN_PASSWORD);
    project.apply("terraform", &tools().join("plugins"));
    assert_eq!(project.run("verify").code, 2);

    let both = GRANTS
        .replace("[\"CONNECT\"]", "[\"CONNECT\", \"TEMPORARY\"]")
        .replace("[\"TEMPORARY\"]", "[\"TEMPORARY\", \"CONNECT\"]");
    assert_eq!(fixed(&project), both);

    project.must("terraform", "apply -auto-approve");
    assert_eq!(project.plan_code("terraform"), 0);
}

const GROUP: &str = r#"resource "vault_identity_entity" "ana" {
  name = "ana"
}

resource "vault_identity_entity" "bot" {
  name = "bot"
}

resource "vault_identity_group" "staff" {
  name = "staff"
  member_entity_ids = [
    vault_identity_entity.ana.id, # The lead.
  ]
}

resource "vault_identity_group_member_entity_ids" "bot" {
  group_id          = vault_identity_group.staff.id
  member_entity_ids = [vault_identity_entity.bot.id]
  exclusive         = false
}
"#;

#[test]
#[ignore = "needs Terraform and Vault"]
fn an_inline_list_moves_into_a_resource_that_shares() {
    let (project, _server) = applied_to_vault(Project::new(GROUP));
    assert_eq!(project.run("verify").code, 2);

    let main = fixed(&project);
    assert!(main.contains("external_member_entity_ids = true") && main.contains("# The lead."));

    let apply = project.must("terraform", "apply -auto-approve -no-color");
    assert!(apply.out.contains("1 added") && apply.out.contains("0 destroyed"));
    assert_eq!(project.plan_code("terraform"), 0);
}

const WITHOUT_PROVIDER: &str = r#"variable "release" {
  type    = object({ name = string })
  default = { name = "one" }
}

resource "terraform_data" "migration" {
  triggers_replace = {
    release = var.release.name
    run     = timestamp()
  }
}
"#;

#[test]
#[ignore = "needs Terraform"]
fn a_trigger_that_fires_in_every_run_is_pinned() {
    let project = Project::new(WITHOUT_PROVIDER);
    project.apply("terraform", &tools().join("plugins"));

    assert!(!fixed(&project).contains("timestamp()"));
    assert_eq!(project.plan_code("terraform"), 0);
}
