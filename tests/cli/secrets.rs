//! No output holds a secret, and the comparison still sees them.

use serde_json::json;

use crate::project::Project;

#[track_caller]
fn assert_never_prints(project: &Project, canary: &str) {
    for command in [
        "audit",
        "audit --format json",
        "audit --no-rules",
        "show",
        "show --format json",
        "fix",
        "fix --write --unsafe",
    ] {
        let run = project.offline(command);
        let printed = run.out + &run.err;
        assert!(
            !printed.is_empty() && !printed.to_lowercase().contains(canary),
            "{command}: {printed}"
        );
    }
}

#[test]
fn a_rule_hides_what_a_newer_provider_does_not_mark() {
    let side = |value| json!({"format": "generic", "data": {"canary-key": value}});
    let project = Project::new("").planned(
        json!({"ibm_code_engine_secret.s": [side("canary-1"), side("canary-2"), side("canary-1")]}),
    );
    assert_never_prints(&project, "canary");
    assert_eq!(
        project.audit().findings(),
        ["ibm_code_engine_secret.s data drift -"]
    );
    assert_eq!(
        project.audit().json()["findings"][0]["live"],
        json!({"$sensitive": true})
    );
}

#[test]
fn marks_names_looks_and_copies_all_hide() {
    let main = r#"
variable "pin" {
  sensitive = true
  default   = "canary-shadowed"
}
resource "x_thing" "a" {
  db_password = "canary-named"
  v           = "Admin@a.io"
  data_wo     = "canary-write-only"
  # old_password = "canary-comment"
  url         = "postgres://app:canary@db/x"
  derived     = upper(var.pin)
}
"#;
    let side = |v| {
        json!({"v": v, "db_password": "canary-named", "url": "postgres://app:canary@db/x", "derived": "CANARY-VAR", "by_schema": "canary-schema",
               "copy": "x canary-marked y", "env": [{"name": "API_TOKEN", "value": "canary-pair"}], "doc": "{\"clientSecret\":\"canary\"}"})
    };
    let schema = json!({"format_version": "1.0", "provider_schemas": {"hashicorp/x": {"resource_schemas": {"x_thing":
        {"block": {"attributes": {"by_schema": {"type": "string", "computed": true, "sensitive": true}}}}}}}});
    let project = Project::new(main)
        .file("terraform.tfvars", "pin = \"canary-var\"")
        .file("schema.json", schema.to_string())
        .planned(json!({"x_thing.a": [side("Admin@a.io"), side("admin@a.io"), side("Admin@a.io")], "data.x_other.b": [{"m": "canary-marked"}, null, null]}));
    let mut state: serde_json::Value =
        serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
    state["resources"][0]["instances"][0]["sensitive_attributes"] =
        json!([[{"type": "get_attr", "value": "m"}]]);
    let project = project.file("terraform.tfstate", state.to_string());
    assert!(
        project
            .offline("fix")
            .out
            .contains("db_password = \"(sensitive)\"")
    );
    assert_never_prints(&project, "canary");
    assert!(
        project.read("main.tf").contains("canary-named")
            && project.read("main.tf").contains("\"admin@a.io\"")
    );
}

#[test]
fn a_secret_is_never_copied_into_a_file() {
    let sides = json!({"x_thing.a": [{"token": "Canary@a.io"}, {"token": "canary@a.io"}, {"token": "Canary@a.io"}]});
    let project =
        Project::new("variable \"v\" {}\nresource \"x_thing\" \"a\" {\n  token = var.v\n}\n")
            .env("TF_VAR_v", "Canary@a.io")
            .planned(sides);
    assert_never_prints(&project, "canary");
    assert!(!project.read("main.tf").contains("anary"));
}

#[test]
fn errors_quote_no_value() {
    for (file, text) in [
        ("terraform.tfvars", "v = \"canary"),
        ("terraform.tfvars", "v = canary"),
        ("terraform.tfvars.json", "{\"v\": \"canary\",}"),
        ("broken.tf", "locals {\n  a = \"canary\" \"canary\"\n}"),
        (
            "plan.json",
            r#"{"format_version": "1.2", "resource_changes": "canary"}"#,
        ),
    ] {
        assert_never_prints(
            &Project::new("variable \"v\" {}").file(file, text),
            "canary",
        );
    }
}

#[test]
fn escape_sequences_in_the_state_stay_text() {
    let project = Project::new("")
        .state(json!({"x_thing.a[\"\\u001b[2J\"]": {"\u{1b}k": "\u{1b}]0;x\u{7}", "l": [{"name": "\u{9b}m"}]}}));
    let shown = project.offline("show").out + &project.offline("audit").out;
    assert!(
        shown.contains("\\u001b]0;x") && !shown.contains(|c: char| c.is_control() && c != '\n'),
        "{shown:?}"
    );
}

#[test]
fn copies_of_a_secret_from_a_document_or_a_url_hide_also_as_keys_and_escaped() {
    let state = json!({"doc": "{\"password\":\"canary-json\"}", "url": "db://u:canary%2Burl@h", "token": "canar", "secret": "canary<ç>",
                       "a": "", "b": "", "c": "", "tags": {"k": "v"}});
    let mut live = state.clone();
    (live["a"], live["b"], live["c"]) = (
        "canary-json".into(),
        "canary+url".into(),
        "is canary\\u003c\\u00e7\\u003e".into(),
    );
    live["tags"] = json!({"k": "v", "canar": "1", "https://u:canary-key@h": "2"});
    let main = "resource \"x_thing\" \"a\" {\n  a = \"\"\n  b = \"\"\n  c = \"\"\n  tags = { k = \"v\" }\n}\n";
    assert_never_prints(
        &Project::new(main).planned(json!({"x_thing.a": [state, live, state]})),
        "canar",
    );
}
