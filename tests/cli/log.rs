//! `TFSETTLE_LOG`, and what it shows of how much work is done. `canaries` searches it for secrets.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::project::Project;
use crate::providers::applied;

fn respelled() -> Project {
    let main = "resource \"vault_pki_secret_backend_role\" \"plainname\" {\n  ttl = \"72h\"\n}\n";
    let sides = ["259200", "259200", "72h"].map(|ttl| json!({"ttl": ttl}));

    Project::new(main)
        .planned(json!({"vault_pki_secret_backend_role.plainname": sides}))
        .env("TFSETTLE_LOG", "log")
}

#[test]
fn the_log_times_each_stage_and_holds_no_value_or_address() {
    let project = respelled();
    let logged = project.audit();
    let log = project.read("log");

    for stage in ["load", "graph", "evaluate", "diagnose", "proof"] {
        let is_timed = |line: &str| line.contains(stage) && line.contains("time.busy=");
        assert!(log.lines().any(is_timed), "{stage}: {log}");
    }

    for text in ["72h", "\"259200", "plainname", "\x1b"] {
        assert!(!log.contains(text), "{log}");
    }

    let permissions = project.path("log").metadata().unwrap().permissions();
    assert_eq!(permissions.mode() & 0o777, 0o600);

    let unlogged = project.env("TFSETTLE_LOG", "").audit();
    assert_eq!(logged.findings(), unlogged.findings());
    assert_eq!(logged.err, unlogged.err);
}

#[test]
fn the_log_is_added_to() {
    let project = respelled().file("log", "earlier\n");
    project.audit();

    let log = project.read("log");
    assert!(log.starts_with("earlier\n") && log.contains("audit"));
}

#[test]
fn a_log_that_cannot_be_opened_is_an_error() {
    let run = respelled().env("TFSETTLE_LOG", "missing/log").audit();
    run.assert_fails_with(&["cannot open the log missing/log", "TFSETTLE_LOG"]);
}

#[test]
fn a_proof_evaluates_only_what_is_downstream_of_its_edit() {
    let evaluated = |others: &str| {
        let project = respelled().file("others.tf", others);
        project.audit();

        let log = project.read("log");
        let counts = log
            .lines()
            .filter_map(|line| line.split_once("downstream nodes="));
        counts
            .map(|(_, count)| count.parse::<usize>().unwrap())
            .max()
            .unwrap()
    };

    let locals = |value: &str| -> String {
        (0..50)
            .map(|n| format!("locals {{\n  l{n} = {value}\n}}\n"))
            .collect()
    };

    assert_eq!(evaluated(&locals("1")), 1);
    assert_eq!(
        evaluated(&locals("vault_pki_secret_backend_role.plainname.ttl")),
        51
    );
}

#[test]
#[ignore = "needs Terraform"]
fn a_change_reaches_the_end_of_a_chain_of_1000_and_each_link_is_planned_once() {
    let link = |n: usize, note: &str| {
        format!("resource \"test_thing\" \"t{n}\" {{\n  name = \"t\"\n  note = {note}\n}}\n")
    };

    let project = applied(&link(0, "\"old\""));

    // Terraform would take minutes to apply the chain, so its state is the first link's, repeated.
    let mut state: serde_json::Value =
        serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
    let mut main = link(0, "\"new\"");
    for n in 1..1000 {
        let mut resource = state["resources"][0].clone();
        resource["name"] = json!(format!("t{n}"));
        state["resources"].as_array_mut().unwrap().push(resource);
        main += &link(n, &format!("test_thing.t{}.note", n - 1));
    }

    let project = project
        .file("terraform.tfstate", state.to_string())
        .file("main.tf", main)
        .env("TFSETTLE_LOG", "log");

    let run = project.run("show --live provider --format json");
    let shown = run.json();
    let resources = shown["resources"].as_array().unwrap();
    assert_eq!(resources.len(), 1000);
    assert!(
        resources
            .iter()
            .all(|resource| resource["config"]["note"] == "new")
    );

    assert_eq!(
        project.read("log").matches("PlanResourceChange").count(),
        1000
    );
}
