//! Real Terraform and the real provider against PostgreSQL on loopback. Terraform's plan is the judge.

use crate::parity::{assert_agrees, assert_keeps_secrets, assert_quiet, planned};
use crate::postgresql_server::{ADMIN_PASSWORD, Database};
use crate::project::tools;

const OBJECTS: &str = r#"
resource "postgresql_role" "app" {
  name             = "app"
  login            = true
  password         = "canary-app-password"
  connection_limit = 5
}
resource "postgresql_role" "reader" {
  name = "reader"
}
resource "postgresql_role" "deleted" {
  name = "deleted"
}
resource "postgresql_database" "shop" {
  name  = "shop"
  owner = postgresql_role.app.name
}
resource "postgresql_schema" "sales" {
  name     = "sales"
  database = postgresql_database.shop.name
}

data "postgresql_schemas" "tenants" {
  database          = "postgres"
  like_any_patterns = ["tenant%"]
}
resource "postgresql_grant" "tenant" {
  for_each    = data.postgresql_schemas.tenants.schemas
  database    = "postgres"
  role        = postgresql_role.reader.name
  schema      = each.key
  object_type = "schema"
  privileges  = ["USAGE"]
}
output "tenants" {
  value = data.postgresql_schemas.tenants.schemas
}
"#;

#[test]
#[ignore = "needs Terraform and PostgreSQL"]
fn edits_drift_and_a_moved_lookup_are_planned_as_terraform_does() {
    let database = Database::start();
    database.execute("CREATE SCHEMA tenant_a");

    let project = database
        .project(OBJECTS)
        .env("PGUSER", "postgres")
        .env("PGPASSWORD", ADMIN_PASSWORD);
    project.apply("terraform", &tools().join("plugins"));
    assert_quiet(&project, "terraform");

    database.execute("ALTER ROLE reader CREATEDB");
    database.execute("DROP ROLE deleted");
    database.execute("CREATE SCHEMA tenant_b");
    let edited = OBJECTS
        .replace("connection_limit = 5", "connection_limit = 9")
        .replace("canary-app-password", "canary-new-password");
    let project = project.file("main.tf", edited);

    let audit = assert_agrees(&project, "terraform");
    assert_keeps_secrets(&project, &audit);
    assert_eq!(
        planned(&audit),
        [
            "output.tenants update",
            r#"postgresql_grant.tenant["tenant_b"] create"#,
            "postgresql_role.app update",
            "postgresql_role.deleted create",
            "postgresql_role.reader update",
        ]
    );

    let mut findings = audit.findings();
    findings.retain(|finding| finding.starts_with("postgresql_role"));
    assert_eq!(
        findings,
        [
            "postgresql_role.app connection_limit pending -",
            "postgresql_role.app password pending -",
            "postgresql_role.deleted - drift -",
            "postgresql_role.reader create_database drift -",
        ]
    );
}

const PASSWORD_FROM_A_FILE: &str = r#"
data "local_sensitive_file" "password" {
  filename = "password"
}
provider "postgresql" {
  username = "deployer"
  password = data.local_sensitive_file.password.content
}
resource "postgresql_role" "reader" {
  name = "reader"
}
"#;

#[test]
#[ignore = "needs Terraform and PostgreSQL"]
fn a_password_from_a_data_source_is_read_anew_and_not_taken_from_the_state() {
    let database = Database::start();
    database.execute("CREATE ROLE deployer SUPERUSER LOGIN PASSWORD 'canary-old-password'");

    let project = database
        .project(PASSWORD_FROM_A_FILE)
        .file("password", "canary-old-password");
    project.apply("terraform", &tools().join("plugins"));

    database.execute("ALTER ROLE deployer PASSWORD 'canary-new-password'");
    database.execute("ALTER ROLE reader CREATEDB");

    let refused = project.run("audit --format json");
    assert_eq!(refused.code, 1, "{}", refused.out);
    assert_keeps_secrets(&project, &refused);

    let project = project.file("password", "canary-new-password");
    assert!(project.read("terraform.tfstate").contains("canary-old"));

    let audit = assert_agrees(&project, "terraform");
    assert_keeps_secrets(&project, &audit);
    assert_eq!(
        audit.findings(),
        ["postgresql_role.reader create_database drift -"]
    );
}
