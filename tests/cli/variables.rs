//! Where the root module's variables get their values.

use serde_json::json;

use crate::project::Project;

const MAIN: &str =
    "variable \"v\" {\n  default = \"default\"\n}\nresource \"x_thing\" \"a\" {\n  v = var.v\n}\n";

#[test]
fn each_source_beats_those_before_it() {
    let value = |project: &Project, flags| project.config(flags)["x_thing.a"]["v"].clone();
    let mut project = Project::new(MAIN);
    assert_eq!(value(&project, ""), "default");
    project = project.env("TF_VAR_v", "environment");
    assert_eq!(value(&project, ""), "environment");
    for name in [
        "terraform.tfvars",
        "terraform.tfvars.json",
        "a.auto.tfvars.json",
        "b.auto.tfvars",
    ] {
        project = project.file(
            name,
            if name.ends_with("json") {
                json!({"v": name}).to_string()
            } else {
                format!("v = \"{name}\"")
            },
        );
        assert_eq!(value(&project, ""), name);
    }
    project = project
        .file("f", "v = \"file\"")
        .env("TF_CLI_ARGS_plan", "-lock=false -var 'v=in jected'");
    assert_eq!(value(&project, ""), "in jected");
    assert_eq!(value(&project, "--var v=flag --var-file f"), "file");
    assert_eq!(value(&project, "--var-file f --var v=a=b"), "a=b");
}

#[test]
fn text_is_an_expression_only_for_a_complex_type() {
    let main = "variable \"s\" {}\nvariable \"l\" { type = set(number) }\nresource \"x_thing\" \"a\" {\n  v = [var.s, var.l]\n}";
    assert_eq!(
        Project::new(main).config("--var s=[1] --var 'l=[2,\"1\"]'")["x_thing.a"]["v"],
        json!(["[1]", [1, 2]])
    );
}

#[test]
fn a_missing_variable_is_named_once_and_finds_nothing() {
    let main = "variable \"v\" {}\nresource \"x_thing\" \"a\" {\n  v = var.v\n}\nresource \"x_thing\" \"b\" {\n  for_each = var.v\n}";
    let run = Project::new(main)
        .state(json!({"x_thing.a": {"v": 1}, "x_thing.b[\"k\"]": {}}))
        .audit();
    assert_eq!(
        (
            run.findings().len(),
            run.unchecked().len(),
            run.err.matches("var.v has no value").count()
        ),
        (0, 3, 1)
    );
    assert!(run.err.contains("--var 'v=...'") && run.err.contains("TF_VAR_v"));
}

#[test]
fn a_forgotten_var_file_is_pointed_out() {
    let project = Project::new(MAIN)
        .file("envs/prod.tfvars", "v = \"prod\"")
        .state(json!({"x_thing.a": {"v": "prod"}}));
    let run = project.audit();
    assert!(
        run.findings().is_empty()
            && run.err.contains("envs/prod.tfvars")
            && run.err.contains("--var-file"),
        "{}{}",
        run.out,
        run.err
    );
    assert!(run.code == 1 && run.unchecked()[0].contains("envs/prod.tfvars"));
    let run = project.offline("audit --var-file envs/prod.tfvars");
    assert_eq!((run.code, run.err.as_str()), (0, ""));
    // No file explains this value, so it is an edit whichever one is used.
    assert_eq!(
        project
            .state(json!({"x_thing.a": {"v": "other"}}))
            .audit()
            .findings(),
        ["x_thing.a v pending -"]
    );
}

#[test]
fn a_plan_supplies_the_values_that_it_was_made_with() {
    let plan = json!({"format_version": "1.2", "resource_changes": [], "variables": {"v": {"value": "planned"}}});
    assert_eq!(
        Project::new(MAIN)
            .file("plan.json", plan.to_string())
            .config("")["x_thing.a"]["v"],
        "planned"
    );
}

/// Twenty objects whose state was applied with `dev.tfvars`.
fn applied_for_dev() -> Project {
    let main =
        "variable \"size\" {}\nresource \"x_thing\" \"a\" {\n  count = 20\n  v = var.size\n}\n";
    let stored = (0..20).map(|index| (format!("x_thing.a[{index}]"), json!({"v": "small"})));

    Project::new(main)
        .file("dev.tfvars", "size = \"small\"")
        .file("prod.tfvars", "size = \"large\"")
        .state(stored.collect())
}

#[test]
fn the_file_of_another_environment_gets_one_warning_and_no_findings() {
    let run = applied_for_dev().offline("audit --format json --var-file prod.tfvars");

    assert_eq!((run.code, run.findings().len()), (1, 0));
    let warning = "with dev.tfvars in place of prod.tfvars";
    assert_eq!(run.err.matches(warning).count(), 1, "{}", run.err);
}

#[test]
fn the_user_can_insist_on_the_chosen_files() {
    let flags = "audit --format json --var-file prod.tfvars --var-file /dev/null";
    let run = applied_for_dev().offline(flags);

    assert_eq!((run.code, run.findings().len()), (2, 20));
}
