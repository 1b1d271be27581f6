//! Drift that no planned change accounts for.

use serde_json::{Value, json};

use crate::project::{Project, Run};

const ROLE: &str = "resource \"aws_iam_role\" \"job\" {\n  name = \"job\"\n}\n";

const READ_POLICY: &str = r#"
resource "aws_iam_role_policy" "read" {
  name   = "read"
  role   = "job"
  policy = "{}"
}
"#;

fn role(policies: &[&str]) -> Value {
    let policy = |name| json!({"name": name, "policy": "{}"});
    let policies: Vec<Value> = policies.iter().map(policy).collect();

    json!({"id": "job", "name": "job", "inline_policy": policies})
}

/// A role as it is stored before `aws_iam_role_policy.read` is created, with these policies live.
fn role_with_live(policies: &[&str]) -> Project {
    let read = json!({"id": "job:read", "name": "read", "role": "job", "policy": "{}"});

    Project::new(&format!("{ROLE}{READ_POLICY}")).planned(json!({
        "aws_iam_role.job": [role(&[]), role(policies), role(policies)],
        "aws_iam_role_policy.read": [read, read, read],
    }))
}

/// An `x_queue.q` with a schema, and a plan that only refreshes.
fn refreshed_queue(main: &str, state: Value, live: Value) -> Project {
    let optional = |kind: Value| json!({"type": kind, "optional": true});
    let attributes = json!({
        "size": optional(json!("number")),
        "tags": optional(json!(["map", "string"])),
        "tags_all": {"type": ["map", "string"], "optional": true, "computed": true},
        "tier": {"type": "string", "optional": true, "computed": true},
        "class": {"type": "string", "optional": true, "computed": true},
        "depth": {"type": "number", "computed": true},
    });

    let provider = "registry.terraform.io/hashicorp/x";
    let types = json!({"resource_schemas": {"x_queue": {"block": {"attributes": attributes}}}});
    let schema = json!({"format_version": "1.0", "provider_schemas": {provider: types}});

    let drift = json!({
        "mode": "managed", "type": "x_queue", "name": "q", "provider_name": provider,
        "change": {"actions": ["update"], "before": state, "after": live},
    });
    let plan = json!({"format_version": "1.2", "resource_drift": [drift]});

    Project::new(main)
        .state(json!({"x_queue.q": state}))
        .file("schema.json", schema.to_string())
        .file("plan.json", plan.to_string())
}

fn queue(arguments: &str) -> String {
    format!("variable \"v\" {{}}\n\nresource \"x_queue\" \"q\" {{\n  {arguments}\n}}\n")
}

fn fix_titles(run: &Run) -> Vec<String> {
    let report = run.json();
    let fixes = report["findings"][0]["fixes"].as_array().unwrap();
    let title = |fix: &Value| fix["title"].as_str().unwrap().to_owned();

    fixes.iter().map(title).collect()
}

#[test]
fn a_policy_that_a_sibling_declares_is_no_drift() {
    let run = role_with_live(&["read"]).audit();

    assert_eq!(run.code, 0, "{}", run.out);
}

#[test]
fn a_policy_beside_it_is_drift_that_no_apply_undoes() {
    let run = role_with_live(&["admin", "read"]).audit();

    assert_eq!(run.code, 2);
    assert_eq!(
        run.findings(),
        ["aws_iam_role.job inline_policy[0] drift -"]
    );
    assert!(run.out.contains("no apply undoes that"), "{}", run.out);
    assert!(!run.out.contains("apply -target"), "{}", run.out);
    assert_eq!(
        fix_titles(&run)[..2],
        ["Undo it by hand", "Declare it, if it is meant"]
    );
}

#[test]
fn it_is_never_declared_unasked() {
    let project = role_with_live(&["admin", "read"]);
    let before = project.read("main.tf");

    project.offline("fix --write --unsafe");

    assert_eq!(project.read("main.tf"), before);
}

#[test]
fn the_live_value_can_be_kept() {
    let [state, live] = ["small", "large"].map(|tier| json!({"tier": tier}));
    let run = refreshed_queue(&queue(""), state, live).audit();

    let keeping = "Keep the live value: declare tier = \"large\"";
    assert_eq!(fix_titles(&run).last().unwrap(), keeping);
}

#[test]
fn a_variable_without_a_value_hides_no_drift() {
    let [state, live] = [1, 2].map(|size| json!({"size": size, "depth": size}));
    let run = refreshed_queue(&queue("size = var.v"), state, live).audit();

    assert_eq!(run.findings(), ["x_queue.q size drift -"]);
    assert_eq!(
        run.unchecked(),
        ["x_queue.q: size was not compared: var.v has no value"]
    );
    assert!(
        run.out
            .contains("Whether an apply undoes that is not known")
    );
    assert_eq!(
        fix_titles(&run),
        ["See whether a plan undoes it", "Undo it by hand"]
    );
}

#[test]
fn an_object_whose_configuration_is_not_known_hides_no_drift() {
    let state = json!({"size": 1, "depth": 1, "tags": null});
    let live = json!({"size": 2, "depth": 2, "tags": {}});

    for main in ["", "resource \"x_queue\" \"q\" {", &queue("count = var.v")] {
        let run = refreshed_queue(main, state.clone(), live.clone()).audit();

        assert_eq!(run.findings(), ["x_queue.q size drift -"], "{main}");
        assert_eq!(run.unchecked().len(), 1, "{main}");
    }
}

#[test]
fn a_merged_map_does_not_repeat_the_finding() {
    let [state, live] =
        [json!({}), json!({"a": "b"})].map(|it| json!({"tags": it, "tags_all": it}));
    let findings = |arguments: &str| {
        let project = refreshed_queue(&queue(arguments), state.clone(), live.clone());
        project.audit().findings()
    };

    assert_eq!(findings("tags = var.v"), ["x_queue.q tags[\"a\"] drift -"]);
    assert!(findings("tags = var.v\n  lifecycle { ignore_changes = [tags] }").is_empty());
}

#[test]
fn a_second_view_of_a_configured_value_does_not_repeat_the_finding() {
    let attributes = |class: &str| {
        let state = json!({"tier": "small", "class": "small"});
        let live = json!({"tier": "large", "class": class});
        let project = refreshed_queue(&queue("tier = \"small\""), state, live);
        project.audit().findings()
    };

    assert_eq!(attributes("large"), ["x_queue.q tier drift -"]);
    assert_eq!(
        attributes("other"),
        ["x_queue.q class drift -", "x_queue.q tier drift -"]
    );
}

#[test]
fn what_a_block_ignores_is_no_drift_where_its_count_is_not_known() {
    let main = queue("count = var.v\n  lifecycle { ignore_changes = [size] }");
    let [state, live] = [1, 2].map(|n| json!({"size": n, "tier": format!("t{n}")}));

    let run = refreshed_queue(&main, state, live).audit();
    assert_eq!(run.findings(), ["x_queue.q tier drift -"]);
}

#[test]
fn a_policy_whose_sibling_is_to_be_destroyed_is_no_drift() {
    let run = role_with_live(&["read"]).file("main.tf", ROLE).audit();

    assert!(run.findings().is_empty(), "{}", run.out);
}
