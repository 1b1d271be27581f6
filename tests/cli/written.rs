//! The text that a fix writes, and many fixes at once.

use serde_json::{Map, Value, json};

use crate::project::Project;

fn fixes(project: &Project) -> Vec<Value> {
    let report = project.audit().json();
    report["findings"][0]["fixes"].as_array().unwrap().clone()
}

/// `x_thing.a` was applied with `written`, and the service has `read`.
fn applied(body: &str, written: Value, read: Value) -> Project {
    Project::new(&format!("resource \"x_thing\" \"a\" {{\n  {body}\n}}\n"))
        .planned(json!({"x_thing.a": [written, read, written]}))
}

#[test]
fn a_null_member_is_replaced_and_not_repeated() {
    let body = |user: Value| json!({"body": {"registry": {"server": "s", "user": user}}});
    let project = applied(
        "body = { registry = { server = \"s\", user = null } }",
        body(Value::Null),
        body(json!("")),
    );

    assert_eq!(project.offline("fix --write").code, 0);
    assert!(
        project
            .read("main.tf")
            .contains("{ server = \"s\", user = \"\" }")
    );
}

#[test]
fn a_word_that_only_a_later_provider_knows_is_never_written() {
    let main = "resource \"google_container_cluster\" \"c\" {\n  database_encryption {\n    state = \"ENCRYPTED\"\n  }\n}\n";
    let sides = ["ENCRYPTED", "ALL_OBJECTS_ENCRYPTION_ENABLED", "ENCRYPTED"]
        .map(|state| json!({"database_encryption": [{"state": state}]}));
    let project = Project::new(main)
        .lock("google", "7.29.0")
        .planned(json!({"google_container_cluster.c": sides}));

    let fixes = fixes(&project);
    assert!(
        fixes[0]["title"].as_str().unwrap().starts_with("Upgrade"),
        "{fixes:#?}"
    );
    assert!(fixes.iter().all(|fix| fix["safety"] != "safe"));

    project.offline("fix --write --unsafe");
    assert_eq!(project.read("main.tf"), main);
}

#[test]
fn a_string_stays_a_string() {
    let project = applied(
        r#"body = "{\"b\": 1, \"a\": 2}""#,
        json!({"body": r#"{"b": 1, "a": 2}"#}),
        json!({"body": r#"{"a":2,"b":1}"#}),
    );

    assert_eq!(project.offline("fix --write").code, 0);
    assert!(
        project
            .read("main.tf")
            .contains(r#"body = "{\"a\":2,\"b\":1}""#)
    );
}

/// Roles whose lifetimes of 1 to `count` hours stand in one file. The variable has a `validation`.
fn many_roles(count: usize, validation: &str) -> Project {
    let main = format!(
        "variable \"roles\" {{\n{validation}}}\nresource \"vault_pki_secret_backend_role\" \"r\" {{\n  for_each = var.roles\n  ttl = each.value.ttl\n}}\n"
    );
    let entry = |n| format!("  r{n:03} = {{ ttl = \"{n}h\", password = \"canary-{n}\" }}\n");
    let sides = |n: usize| {
        let forms = [format!("{n}h"), (n * 3600).to_string(), format!("{n}h")];
        let address = format!("vault_pki_secret_backend_role.r[\"r{n:03}\"]");
        (address, json!(forms.map(|ttl| json!({"ttl": ttl}))))
    };

    let entries: String = (1..=count).map(entry).collect();
    Project::new(&main)
        .file("terraform.tfvars", format!("roles = {{\n{entries}}}\n"))
        .planned((1..=count).map(sides).collect::<Map<_, _>>().into())
}

#[test]
fn more_edits_than_there_are_evaluations_are_all_written() {
    let project = many_roles(450, "");
    let run = project.offline("fix --write");

    assert_eq!(
        (run.code, run.out.matches("# Done: Write").count()),
        (0, 450)
    );
    assert!(!project.read("terraform.tfvars").contains("h\""));
}

#[test]
fn one_bad_edit_among_many_is_found_and_the_rest_are_written() {
    let validation = "  validation {\n    condition = var.roles.r017.ttl == \"17h\"\n  }\n";
    let project = many_roles(60, validation);
    project.offline("fix --write");

    let values = project.read("terraform.tfvars");
    assert!(
        values.contains("\"17h\"") && values.matches("h\"").count() == 1,
        "{values}"
    );
}

#[test]
fn a_diff_in_a_large_file_has_its_own_lines_and_no_secret() {
    let project = many_roles(150, "");
    let report = project.audit().json();
    let fix = &report["findings"][99]["fixes"][0];

    let line = |sign: char, n: usize, ttl: &str| {
        format!("{sign}  r{n:03} = {{ ttl = \"{ttl}\", password = \"(sensitive)\" }}\n")
    };
    let context = |from: usize| {
        (from..from + 3)
            .map(|n| line(' ', n, &format!("{n}h")))
            .collect::<String>()
    };
    let expected = [
        "--- a/terraform.tfvars\n+++ b/terraform.tfvars\n@@ -98,7 +98,7 @@\n".to_owned(),
        context(97),
        line('-', 100, "100h"),
        line('+', 100, "360000"),
        context(101),
    ];
    assert_eq!(fix["diff"], expected.concat());
    assert_eq!(fix["settles"], 1);
}
