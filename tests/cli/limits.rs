//! What is beyond a limit is refused by name, with little memory and processor time.

use serde_json::json;

use crate::project::{Project, Run};
use crate::servers::{Scripted, answer};

/// With 4 GiB of address space, of which the stack and the allocator reserve a third, and a minute of processor time.
fn capped(project: &Project, arguments: &str) -> Run {
    let mut shell = project.command("/bin/sh");
    let script = format!("ulimit -v 4194304; ulimit -t 60; exec \"$0\" audit {arguments}");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_tfsettle")]);
    Project::output(shell)
}

#[test]
fn a_huge_file_is_refused_unread() {
    for (name, arguments, limit) in [
        ("terraform.tfstate", "", "1024 MiB"),
        ("big", "--state big", "1024 MiB"),
        ("big", "--plan big", "1024 MiB"),
        ("big", "--schema big", "1024 MiB"),
        ("big", "--snapshot big", "1024 MiB"),
        ("big", "--rules big", "64 MiB"),
        ("big.tf", "", "64 MiB"),
        ("terraform.tfvars", "", "64 MiB"),
        (".tfsettle.toml", "", "64 MiB"),
        (".terraform.lock.hcl", "", "64 MiB"),
    ] {
        let project = Project::new("");
        std::fs::File::create(project.path(name))
            .unwrap()
            .set_len(1 << 36)
            .unwrap();
        capped(&project, arguments).assert_fails_with(&[name, "limit", limit]);
    }
}

#[test]
fn an_endless_file_is_cut_off() {
    let project = Project::new("");
    capped(&project, "--state - </dev/zero").assert_fails_with(&["limit of 1024 MiB"]);
    std::os::unix::fs::symlink("/dev/zero", project.path("main.tf")).unwrap();
    capped(&project, "").assert_fails_with(&["main.tf", "limit of 64 MiB"]);
}

#[test]
fn deep_nesting_is_refused() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    let state = Project::new("")
        .state(json!({"x_thing.a": {"v": 0}}))
        .read("terraform.tfstate");
    for (name, text) in [
        (
            "terraform.tfstate",
            state.replace("\"v\":0", &format!("\"v\":{deep}")),
        ),
        ("main.tf", format!("locals {{\n  a = {deep}\n}}")),
        ("main.tf.json", format!("{{\"locals\": {{\"a\": {deep}}}}}")),
    ] {
        capped(&Project::new("").file(name, text), "")
            .assert_fails_with(&[name, if name == "main.tf" { "nest" } else { "limit" }]);
    }
}

#[test]
fn runaway_expansion_is_refused() {
    for argument in [
        "count = 1e9",
        "v = setproduct(range(1000), range(1000), range(1000))",
        "v = format(\"%999999999d\", 1)",
    ] {
        let project = Project::new(&format!("resource \"x_thing\" \"a\" {{\n  {argument}\n}}"));
        capped(
            &project.state(json!({"x_thing.a": {"v": 1}})),
            "--live none",
        )
        .assert_fails_with(&["limit"]);
    }
}

#[test]
fn nested_repetition_is_refused() {
    let project = Project::new("module \"m\" {\n  source = \"./m\"\n  count = 2000\n}");
    let project = project.file(
        "m/main.tf",
        "resource \"x_thing\" \"a\" {\n  count = 999000\n}",
    );
    capped(&project, "--live none").assert_fails_with(&["limit"]);
}

#[test]
fn a_huge_reply_costs_only_its_resource() {
    let server = Scripted::new(|_| answer(200, " ".repeat(33 << 20)));
    let project = Project::new("resource \"vault_policy\" \"p\" {}")
        .state(json!({"vault_policy.p": {"id": "p"}}));
    let run = capped(
        &project
            .env("VAULT_ADDR", &server.url)
            .env("VAULT_TOKEN", "token"),
        "",
    );
    assert!(
        run.code == 1 && run.out.contains("more than the limit of 32 MiB"),
        "{}",
        run.out
    );
}
