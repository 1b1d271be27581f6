//! `doctor`, progress, pipes, completions and the manual page.

use std::process::Stdio;

use serde_json::json;

use crate::project::Project;
use crate::servers::{Answer, Scripted, answer};
use crate::terminal::Terminal;

fn policies(server: &Scripted) -> Project {
    let main = "resource \"vault_policy\" \"p\" {\n  count = 2\n}\n";
    let state = json!({"vault_policy.p[0]": {"id": "a"}, "vault_policy.p[1]": {"id": "b"}});
    Project::new(main)
        .state(state)
        .lock("vault", "5.9.0")
        .env("VAULT_ADDR", &server.url)
        .env("VAULT_TOKEN", "canary")
}

#[test]
fn doctor_tries_one_object_of_a_type_and_says_what_is_missing() {
    let server = Scripted::new(|heard| match heard.header("x-vault-token") {
        "canary" => answer(200, json!({"data": {}})),
        _ => answer(403, json!({"errors": ["invalid token"]})),
    });
    let run = policies(&server).run("doctor");
    for line in [
        "ok      backend    local",
        "ok      state      terraform.tfstate, serial 1, 2 objects",
        "note    provider   hashicorp/vault 5.9.0 is not installed",
        "ok      exported   VAULT_TOKEN",
        "ok      live       hashicorp/vault: read vault_policy",
    ] {
        assert!(run.out.contains(line), "{line}\n{}", run.out);
    }
    assert!(run.code == 0 && server.heard().len() == 1 && !run.out.contains("canary"));
    let expired = policies(&server)
        .env("VAULT_TOKEN", "old-token")
        .run("doctor");
    assert!(
        expired.code == 1
            && expired.out.contains("FAILED  live")
            && expired.out.contains("log in again")
    );
    let stateless = policies(&server)
        .file("bad.tf", "{")
        .run("doctor --workspace none");
    assert!(
        stateless.code == 1
            && stateless.out.contains("FAILED  config")
            && stateless.out.contains("vault 5.9.0")
            && stateless.out.contains("does not exist")
    );
}

#[test]
fn a_long_run_shows_progress_on_stderr_alone() {
    let server = Scripted::new(|heard| {
        if heard.path.ends_with('a') {
            answer(200, json!({"data": {}}))
        } else {
            Answer::Silence
        }
    });
    let project = policies(&server);
    let [_rewritten, _logged] =
        ["exec \"$T\" audit >out", "TERM=dumb exec \"$T\" audit >out"].map(|script| {
            let mut terminal = Terminal::run(&project, script, (80, 24));
            assert_eq!(
                terminal
                    .shows("tfsettle: read 1 of 2, 0 failed")
                    .output()
                    .contains('\x1b'),
                !script.contains("dumb")
            );
            terminal
        });
    assert_eq!(project.read("out"), "");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let project = Project::copy_of("tests/cases/google-bigquery-role-alias");
    for arguments in [
        "audit --format sarif --plan plan.json",
        "snapshot -o - --plan plan.json",
        "rules",
        "man",
        "completions zsh",
    ] {
        let mut command = project.command(env!("CARGO_BIN_EXE_tfsettle"));
        command
            .args(arguments.split(' '))
            .stdout(Stdio::from(std::io::pipe().unwrap().1));
        let run = Project::output(command);
        let complaints: Vec<_> = run
            .err
            .lines()
            .filter(|line| !line.starts_with("tfsettle: "))
            .collect();
        assert_eq!(
            (run.code, complaints),
            (
                if arguments.starts_with("audit") { 2 } else { 0 },
                Vec::new()
            )
        );
    }
}

#[test]
fn completions_and_the_manual_page_know_the_flags() {
    let project = Project::new("");
    let script = project.run("completions bash").out;
    let mut bash = project.command("/bin/bash");
    let typed = "COMP_WORDS=(tfsettle audit --fail); COMP_CWORD=2; _tfsettle tfsettle --fail audit; echo $COMPREPLY";
    bash.args(["-c", &format!("{script}\n{typed}")]);
    assert_eq!(Project::output(bash).out, "--fail-on\n");
    let page = project.run("man").out;
    assert!(
        [
            ".TH tfsettle 1",
            "\\-\\-plan",
            ".SS tfsettle fix DIR",
            "text|json|markdown|sarif"
        ]
        .iter()
        .all(|part| page.contains(part))
    );
}
