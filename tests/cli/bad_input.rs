//! Each fault is named, costs as little as it can, and never passes for clean.

use serde_json::json;

use crate::project::Project;

#[test]
fn a_wrong_or_damaged_state_is_named() {
    for (content, words) in [
        (
            "{\"version\": 4,\n\"resources\": [{\"mo",
            &["is cut off", "terraform.tfstate:2"][..],
        ),
        ("{\"version\": 5}", &["format 5"]),
        (
            "{\"encryption_version\": \"v1\", \"encrypted_data\": \"\"}",
            &["encrypted", "version v1"],
        ),
        (
            "{\"format_version\": \"1.2\", \"planned_values\": {}}",
            &["is a plan", "--state takes"],
        ),
        (
            "{\"version\": 4, \"resources\": [{\"mode\": \"managed\"}]}",
            &["missing field `type`"],
        ),
        ("hello", &["not JSON"]),
    ] {
        Project::new("")
            .file("terraform.tfstate", content)
            .audit()
            .assert_fails_with(words);
    }
}

#[test]
fn a_wrong_plan_is_named() {
    for (content, word) in [
        ("PK\u{3}\u{4}", "binary plan"),
        ("{\"@level\":\"info\"}\n{}", "log"),
        ("{\"version\": 4}", "is a state"),
        ("", "empty"),
        (
            "\nTerraform will perform the following actions:\n",
            "the text that `terraform plan` prints",
        ),
        (
            "[command]/usr/bin/terraform-bin show -json tfplan\n{}",
            "terraform_wrapper",
        ),
    ] {
        Project::new("")
            .file("plan.json", content)
            .audit()
            .assert_fails_with(&[word, "terraform show -json"]);
    }
}

#[test]
fn a_missing_state_workspace_or_directory_says_what_to_do() {
    let project = Project::new("locals {}").file("terraform.tfstate.d/prod/terraform.tfstate", "");
    std::fs::remove_file(project.path("terraform.tfstate")).unwrap();
    project
        .audit()
        .assert_fails_with(&["there is no state", "prod"]);
    project
        .offline("audit --workspace typo")
        .assert_fails_with(&["\"typo\" does not exist", "prod"]);
    project
        .offline("audit nowhere")
        .assert_fails_with(&["nowhere"]);
    Project::new("terraform {\n  backend \"s3\" {}\n}")
        .audit()
        .assert_fails_with(&["bucket", "terraform init"]);
}

#[test]
fn a_usage_error_exits_with_one() {
    for arguments in [
        "audit --format xml",
        "fix --unsafe",
        "audit --var novalue",
        "rules nothing",
    ] {
        Project::new("")
            .run(arguments)
            .assert_fails_with(&["error"]);
    }
}

#[test]
fn a_broken_file_costs_only_what_it_may_declare() {
    let main = "resource \"x_thing\" \"a\" {\n  v = 2\n  w = local.elsewhere\n}";
    let project = Project::new(main).file("bad.tf", "\nresource \"x_thing\" \"b\" {\n  v = = 1\n}");
    let project = project.state(json!({"x_thing.a": {"v": 1, "w": 1}, "x_thing.b": {}}));
    let run = project.audit();
    assert_eq!(
        (run.findings(), run.unchecked().len()),
        (vec!["x_thing.a v pending -".into()], 2)
    );
    assert!(
        run.err.contains("bad.tf:3") && run.err.contains("| v = = 1"),
        "{}",
        run.err
    );
    project
        .file("main.tf", main.replace('2', "1"))
        .audit()
        .assert_fails_with(&["bad.tf:3"]);
}

#[test]
fn a_failing_expression_is_shown_once_with_its_line() {
    let main = "resource \"x_thing\" \"a\" {\n  count = 2\n  v = [1][count.index + 5]\n}";
    let run = Project::new(main)
        .state(json!({"x_thing.a[0]": {"v": 1}, "x_thing.a[1]": {"v": 1}}))
        .audit();
    run.assert_fails_with(&["main.tf:3", "count.index + 5"]);
    assert_eq!(run.err.matches("error:").count(), 1);
}

#[track_caller]
fn refused(locals: &str, words: &[&str]) {
    let main = format!(
        "locals {{\n{locals}\n}}\nresource \"x_thing\" \"a\" {{\n  v = try(local.a, 1)\n}}"
    );
    Project::new(&main)
        .file("t.tftpl", "${templatefile(\"t.tftpl\", {})}")
        .state(json!({"x_thing.a": {"v": 2}}))
        .audit()
        .assert_fails_with(words);
}

#[test]
fn a_cycle_names_its_members() {
    refused(
        "a = local.b\nb = x_thing.a.v",
        &["cycle", "local.a -> local.b -> x_thing.a -> local.a"],
    );
}

#[test]
fn runaway_expressions_meet_a_limit() {
    refused("a = range(1e9)", &["1024"]);
    refused(
        "a = setproduct(range(1000), range(1000), range(1000))",
        &["limit"],
    );
    refused("a = templatefile(\"t.tftpl\", {})", &["limit"]);
    let chain = |count: usize, link: &dyn Fn(usize) -> String| {
        (0..count)
            .map(|n| format!("v{n} = {}\n", link(n + 1)))
            .collect::<String>()
            + &format!("v{count} = \"x\"\na = local.v0")
    };
    refused(
        &chain(2000, &|next| format!("local.v{next}")),
        &["limit of 1000"],
    );
    refused(
        &chain(40, &|next| {
            format!("\"${{local.v{next}}}${{local.v{next}}}\"")
        }),
        &["limit"],
    );
    refused(
        &chain(22, &|next| format!("[local.v{next}, local.v{next}]")),
        &["limit"],
    );
    refused(
        &format!(
            "a = {}\"x\"{}",
            "[for x in [".repeat(25),
            "] : [x, x, x, x]][0]".repeat(25)
        ),
        &["limit"],
    );
}

#[test]
fn a_module_that_is_not_installed_or_calls_itself_is_unchecked() {
    let run = Project::new("module \"m\" {\n  source = \"acme/m/x\"\n}")
        .state(json!({"module.m.x_thing.a": {}}))
        .audit();
    run.assert_fails_with(&["main.tf:1", "terraform init"]);
    assert!(
        run.unchecked()
            .iter()
            .any(|line| line.starts_with("module.m.x_thing.a: "))
    );
    Project::new("module \"m\" {\n  source = \"./\"\n}")
        .audit()
        .assert_fails_with(&["64 levels"]);
}

#[test]
fn a_plan_of_another_state_is_named() {
    let side = json!({"id": "staging"});
    for state in [
        json!({"x_thing.a": {"id": "prod"}}),
        json!({"x_thing.b": side}),
    ] {
        let project = Project::new("")
            .planned(json!({"x_thing.a": [side, side, side]}))
            .state(state);
        project
            .audit()
            .assert_fails_with(&["made from another state"]);
    }
}

#[test]
fn a_plan_that_shares_only_some_objects_is_not_clean() {
    let (policy, host) = (json!({"id": "admin"}), json!({"id": "i-stage"}));
    let project = Project::new("")
        .planned(json!({"x_policy.a": [policy, policy, policy], "x_host.a": [host, host, host]}));
    let run = project
        .state(json!({"x_policy.a": policy, "x_host.a": {"id": "i-prod"}}))
        .audit();
    run.assert_fails_with(&["disagree on what x_host.a is"]);
}
