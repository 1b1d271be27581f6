//! Seeded configurations, applied and then edited in rounds. After each round the audit must plan what the real tool does.
//!
//! `TFSETTLE_FUZZ=N` runs N seeds, from `TFSETTLE_FUZZ_SEED` on. `TFSETTLE_KEEP=1` keeps the directory of one that fails.

mod edits;
mod generator;
mod kinds;
mod model;
mod render;

use std::fs;

use fastrand::Rng;
use serde_json::Value;

use crate::parity::{assert_agrees, planned};
use crate::project::{Project, tools};
use generator::Generator;
use model::Configuration;

const ROUNDS: usize = 6;

#[test]
#[ignore = "needs Terraform"]
fn the_audit_plans_what_terraform_does() {
    check_seeds("terraform");
}

#[test]
#[ignore = "needs OpenTofu"]
fn the_audit_plans_what_opentofu_does() {
    check_seeds("tofu");
}

fn check_seeds(tool: &str) {
    let first = setting("TFSETTLE_FUZZ_SEED");
    let count = setting("TFSETTLE_FUZZ");
    assert!(count > 0, "TFSETTLE_FUZZ must be at least 1");

    for seed in first..first + count {
        println!("TFSETTLE_FUZZ_SEED={seed}");
        check_seed(tool, seed);
    }
}

fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(1, |text| text.parse().unwrap())
}

fn check_seed(tool: &str, seed: u64) {
    let mut generator = Generator::new(seed);
    let mut rng = Rng::with_seed(seed);

    let mut project = write(Project::new(""), &generator.configuration);
    project.apply(tool, &tools().join("plugins"));
    assert_agrees(&project, tool);

    for (round, edits) in (1..).zip(edits::deal(&mut rng, ROUNDS)) {
        println!("round {round}");
        taint_one(&project, tool, &mut rng);
        overwrite_a_managed_file(&project, &mut rng);

        for (name, edit) in edits {
            let subject = generator.edit(edit);
            println!("  {name}: {subject}");
        }

        project = write(project, &generator.configuration);
        project.must(tool, "get");

        let audit = assert_agrees(&project, tool);
        assert!(!planned(&audit).is_empty(), "the round changed nothing");

        // The edits of a round that is not applied are still pending in the next.
        if round % 3 != 0 {
            println!("  apply");
            project.must(tool, "apply -no-color tfplan");
            generator.tidy_statements();
        }
    }
}

fn write(mut project: Project, configuration: &Configuration) -> Project {
    let modules = project.path("modules");
    if modules.exists() {
        fs::remove_dir_all(modules).unwrap();
    }

    for (path, content) in render::files(configuration) {
        project = project.file(path, content);
    }

    project
}

fn taint_one(project: &Project, tool: &str, rng: &mut Rng) {
    let state: Value = serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
    let address = rng.choice(managed_addresses(&state)).unwrap();

    println!("  taint: {address}");
    project.must(tool, &format!("taint '{address}'"));
}

fn managed_addresses(state: &Value) -> Vec<String> {
    let resources = state["resources"].as_array().unwrap().iter();

    let mut addresses = Vec::new();
    for resource in resources.filter(|resource| resource["mode"] == "managed") {
        let parts = ["module", "type", "name"].map(|part| resource[part].as_str());
        let parts: Vec<&str> = parts.into_iter().flatten().collect();
        let address = parts.join(".");

        for instance in resource["instances"].as_array().unwrap() {
            addresses.push(match &instance["index_key"] {
                Value::Null => address.clone(),
                key => format!("{address}[{key}]"),
            });
        }
    }

    addresses
}

/// Drift. The edits may have left no `local_file` for it.
fn overwrite_a_managed_file(project: &Project, rng: &mut Rng) {
    let mut paths: Vec<_> = project.files().into_keys().collect();
    paths.retain(|path| path.starts_with("written"));

    if let Some(path) = rng.fork().choice(paths) {
        println!("  overwrite: {}", path.display());
        fs::write(project.path(path), "by hand").unwrap();
    }
}
