//! Holds the audit's `planned` against the plan of real Terraform or OpenTofu.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::project::{Project, Run};

/// Actions by address.
type Actions = BTreeMap<String, String>;

/// Audits the project, and asserts that `tool` plans the same actions and that nothing is unchecked.
///
/// Returns the audit. The tool's plan is left in `tfplan`, ready to be applied.
#[track_caller]
pub fn assert_agrees(project: &Project, tool: &str) -> Run {
    let audit = project.run("audit --format json");

    project.must(tool, "plan -no-color -out=tfplan");
    let plan = project.must(tool, "show -json tfplan").json();

    let faults = faults(&audit, &actions_of_plan(&plan), tool);
    assert!(
        faults.is_empty(),
        "{}\n{tool} defers these reads:\n{}\n\ntfsettle departs from {tool}:\n{}\n{}",
        configuration(project),
        deferred_reads(&plan).join("\n"),
        faults.join("\n"),
        audit.err,
    );

    audit
}

/// Asserts that neither `tool` nor the audit has anything to report.
#[track_caller]
pub fn assert_quiet(project: &Project, tool: &str) {
    let audit = assert_agrees(project, tool);
    assert_eq!(audit.code, 0, "{}", audit.out);
}

/// Asserts that neither `audit` nor the three columns of `show` hold a secret, and returns all that they printed.
///
/// Every secret of a test has the word "canary" in it.
#[track_caller]
pub fn assert_keeps_secrets(project: &Project, audit: &Run) -> String {
    let shown = project.run("show");
    assert!(!shown.out.is_empty(), "{}", shown.err);

    let printed = format!("{}{}{}{}", audit.out, audit.err, shown.out, shown.err);
    assert!(!printed.contains("canary"), "{printed}");
    printed
}

/// "address action" of all that the audit says is planned, sorted.
pub fn planned(audit: &Run) -> Vec<String> {
    actions_of_report(&audit.json())
        .iter()
        .map(|(address, action)| format!("{address} {action}"))
        .collect()
}

fn faults(audit: &Run, wanted: &Actions, tool: &str) -> Vec<String> {
    let report = audit.json();
    let mut faults = differences(&actions_of_report(&report), wanted, tool);

    for entry in list(&report["unchecked"]) {
        let address = text(&entry["address"]);
        faults.push(format!("{address} is unchecked: {}", entry["reason"]));
    }

    let is_quiet = wanted.is_empty() && list(&report["findings"]).is_empty();
    let wanted_code = if is_quiet { 0 } else { 2 };
    if audit.code != wanted_code {
        faults.push(format!("exit code {}, not {wanted_code}", audit.code));
    }

    faults
}

fn differences(found: &Actions, wanted: &Actions, tool: &str) -> Vec<String> {
    let addresses: BTreeSet<&String> = found.keys().chain(wanted.keys()).collect();

    let mut differences = Vec::new();
    for address in addresses {
        let ours = found.get(address).map_or("nothing", String::as_str);
        let theirs = wanted.get(address).map_or("nothing", String::as_str);

        if ours != theirs {
            differences.push(format!("{address}: tfsettle {ours}, {tool} {theirs}"));
        }
    }

    differences
}

fn actions_of_report(report: &Value) -> Actions {
    let mut actions = Actions::new();
    for entry in list(&report["planned"]) {
        let address = text(&entry["address"]);
        let earlier = actions.insert(address.into(), text(&entry["action"]).into());
        assert_eq!(earlier, None, "{address} is planned twice");
    }

    actions
}

fn actions_of_plan(plan: &Value) -> Actions {
    let resources = list(&plan["resource_changes"])
        .iter()
        .map(|resource| (text(&resource["address"]).to_owned(), &resource["change"]));

    let outputs = plan["output_changes"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, change)| (format!("output.{name}"), change));

    resources
        .chain(outputs)
        .filter_map(|(address, change)| Some((address, action(change)?.to_owned())))
        .collect()
}

/// The audit's word for a change in a plan, if it changes anything.
fn action(change: &Value) -> Option<&str> {
    let steps: Vec<&str> = list(&change["actions"]).iter().map(text).collect();

    match steps[..] {
        ["no-op" | "read"] => None,
        [step @ ("create" | "update" | "delete" | "forget")] => Some(step),
        ["delete", "create"] | ["create", "delete"] => Some("replace"),
        _ => panic!("the plan has the unknown action {steps:?}"),
    }
}

/// "address reason" of the data sources that are only read during the apply.
fn deferred_reads(plan: &Value) -> Vec<String> {
    list(&plan["resource_changes"])
        .iter()
        .filter(|resource| resource["change"]["actions"][0] == "read")
        .map(|read| format!("{} {}", text(&read["address"]), read["action_reason"]))
        .collect()
}

/// Every `.tf` file, under its name.
fn configuration(project: &Project) -> String {
    let mut listing = String::new();
    for (path, bytes) in project.files() {
        if path.extension().is_some_and(|extension| extension == "tf") {
            listing += &format!("# {}\n", path.display());
            listing += &String::from_utf8_lossy(&bytes);
        }
    }

    listing
}

/// A plan leaves out a list that is empty.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
