//! Plans that did not read every object.

use serde_json::{Value, json};

use crate::project::{Project, Run};

/// Audits a plan that lists no change, and whose refresh found that `a` has drifted. It holds `b` too.
fn audit(complete: Value) -> Run {
    let object = |name: &str, size: u32| {
        json!({"mode": "managed", "type": "x_thing", "name": name, "values": {"size": size},
               "change": {"actions": ["update"], "before": {"size": 1}, "after": {"size": size}}})
    };
    let plan = json!({
        "format_version": "1.2",
        "complete": complete,
        "resource_drift": [object("a", 2)],
        "prior_state": {"values": {"root_module": {"resources": [object("a", 2), object("b", 1)]}}},
    });

    let block = |name| format!("resource \"x_thing\" \"{name}\" {{\n  size = 1\n}}\n");
    Project::new(&(block("a") + &block("b")))
        .state(json!({"x_thing.a": {"size": 1}, "x_thing.b": {"size": 1}}))
        .file("plan.json", plan.to_string())
        .audit()
}

#[test]
fn an_incomplete_plan_checks_only_what_it_lists() {
    let run = audit(false.into());

    assert_eq!(run.findings(), ["x_thing.a size drift -"]);
    assert_eq!(run.unchecked(), ["x_thing.b: it is not in the plan"]);
    assert!(run.err.contains("the plan is incomplete"), "{}", run.err);
}

#[test]
fn a_complete_refresh_checks_everything() {
    let run = audit(true.into());

    assert_eq!(run.findings(), ["x_thing.a size drift -"]);
    assert_eq!((run.unchecked(), &*run.err), (vec![], ""));
}

#[test]
fn a_refresh_that_does_not_say_is_taken_whole_with_a_warning() {
    let run = audit(Value::Null);

    assert!(run.unchecked().is_empty());
    assert!(run.err.contains("whether -target was used"), "{}", run.err);
}

#[test]
#[ignore = "needs Terraform"]
fn terraforms_targeted_refresh_is_not_taken_for_a_whole_one() {
    let project = Project::new(
        "resource \"terraform_data\" \"a\" {}\nresource \"terraform_data\" \"b\" {}\n",
    );
    std::fs::remove_file(project.path("terraform.tfstate")).unwrap();
    project.must("terraform", "apply -auto-approve");

    project.must(
        "terraform",
        "plan -refresh-only -target=terraform_data.a -out=tfplan",
    );
    let plan = project.must("terraform", "show -json tfplan").out;

    let unchecked = project.file("plan.json", plan).audit().unchecked();
    assert!(unchecked.contains(&"terraform_data.b: it is not in the plan".to_owned()));
}
