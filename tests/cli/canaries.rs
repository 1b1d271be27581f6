//! Secrets in every input, and a search for them in every output and every file that is left behind.

use base64::Engine;
use serde_json::{Value, json};

use crate::project::Project;
use crate::servers::{Scripted, answer};
use crate::terminal::Terminal;

const MAIN: &str = r#"variable "pin" {
  sensitive = true
}
variable "owner" {}

resource "vault_policy" "p" {
  name   = "p"
  policy = "// ${var.pin}"
}
resource "vault_policy" "denied" {}
resource "x_thing" "a" {
  owner    = var.owner
  email    = "Admin@a.io"
  password = "canary-in-config"
  note     = "uses canary-in-config"
}
"#;

fn thing(owner: &str, marked: &str) -> Value {
    json!({"id": "a", "owner": owner, "email": owner, "password": "canary-in-config", "note": "uses canary-in-config",
           "marked": marked, "copy": format!("a copy of {marked}"), "doc": json!({"within": marked}).to_string(),
           "keyed": {marked: 1}, "backend": "canary-in-backend", "env": "canary-in-environment", "out": "canary-in-output"})
}

/// A state behind an HTTP backend, a plan, and a Vault. The servers last as long as the second value.
fn planted() -> (Project, Scripted) {
    let policy = |text: &str| json!({"id": "p", "name": "p", "policy": text});
    let (stored, live) = (
        thing("Admin@a.io", "canary-in-state"),
        thing("admin@a.io", "canary-in-plan"),
    );
    let project = Project::new(MAIN).file("terraform.tfvars", "pin   = \"canary-in-tfvars\"\nowner = \"Admin@a.io\"\n").planned(json!({
        "x_thing.a": [stored, live, stored],
        "vault_policy.p": [policy("// canary-in-tfvars"), policy("// canary-in-tfvars!"), policy("// canary-in-tfvars")],
        "vault_policy.denied": [{"id": "denied"}, {"id": "denied"}, {"id": "denied"}],
    }));
    let [mut state, mut plan]: [Value; 2] = ["terraform.tfstate", "plan.json"]
        .map(|name| serde_json::from_str(&project.read(name)).unwrap());
    state["resources"][2]["instances"][0]["sensitive_attributes"] =
        json!([[{"type": "get_attr", "value": "marked"}]]);
    state["outputs"] = json!({"o": {"value": "canary-in-output", "sensitive": true}});
    plan["variables"] = json!({"pin": {"value": "canary-in-tfvars"}});
    let text = state.to_string();
    let server = Scripted::new(move |heard| match heard.path.rsplit('/').next().unwrap() {
        "state?key=canary-in-url" => answer(200, &text),
        "p" => answer(
            200,
            json!({"data": {"policy": "now canary-in-reply", "client_secret": "canary-in-reply"}}),
        ),
        _ => answer(403, json!({"errors": ["canary-in-error"]})),
    });
    let address = format!("{}/state?key=canary-in-url", server.url);
    let backend = format!(
        "terraform {{\n  backend \"http\" {{\n    address  = \"{address}\"\n    password = \"canary-in-backend\"\n  }}\n}}\n"
    );
    let project = project
        .file("backend.tf", backend)
        .file("plan.json", plan.to_string());
    (
        project
            .env("TFSETTLE_LOG", "log")
            .env("VAULT_ADDR", &server.url)
            .env("VAULT_TOKEN", "canary-in-environment"),
        server,
    )
}

#[track_caller]
fn assert_clean(place: &str, text: &str) {
    assert!(!text.to_lowercase().contains("canary"), "{place}: {text}");
}

/// `sign` shows that the audit got as far as the secrets.
fn search_everything(project: &Project, flags: &str, sign: &str) {
    let inputs = project.files();
    assert!(
        project.run(&format!("audit {flags}")).out.contains(sign),
        "{flags}"
    );
    let formats =
        ["text", "json", "markdown", "sarif"].map(|format| format!("audit --format {format}"));
    let others = [
        "audit --no-rules",
        "show",
        "show --format json",
        "fix",
        "doctor",
        "snapshot -o saved",
        "fix --write --unsafe",
    ];
    for command in formats.iter().map(String::as_str).chain(others) {
        let run = project.run(&format!("{command} {flags}"));
        assert!(!run.out.is_empty(), "{command}: {}", run.err);
        assert_clean(command, &(run.out + &run.err));
    }
    search_screen(project, flags);
    let (left, root) = (
        walkdir::WalkDir::new(project.path(""))
            .into_iter()
            .map(Result::unwrap),
        project.path(""),
    );
    for file in left.filter(|file| {
        file.file_type().is_file() && !inputs.contains_key(file.path().strip_prefix(&root).unwrap())
    }) {
        assert_clean(
            &file.path().to_string_lossy(),
            &String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()),
        );
    }
}

/// Every row of every resource: its value, its explanation, the reply, and what can be copied.
fn search_screen(project: &Project, flags: &str) {
    let mut terminal = Terminal::run(project, &format!("exec \"$T\" {flags}"), (250, 60));
    terminal.shows("r refresh").press("addg");
    let page = |terminal: &mut Terminal, key: &str| {
        let screen = terminal.press(key).shows("j/k scroll").screen();
        assert_clean(
            key,
            &(screen + &terminal.press("q").shows("f fix").screen()),
        );
    };
    for _ in 0..3 {
        ["i", "p", "w"]
            .into_iter()
            .for_each(|key| page(&mut terminal, key));
        terminal.press("\tg");
        (0..16).for_each(|_| page(terminal.press("yjj\ryjjjj\rlj"), "v"));
        terminal.press("B\tj");
    }
    let output = terminal.press("S\r").shows("Saved").output();
    assert_clean("the screen", &output);
    let copies = output
        .split("\x1b]52;c;")
        .skip(1)
        .map(|rest| rest.split_once('\x07').unwrap().0);
    let copies: Vec<u8> = copies
        .flat_map(|copy| {
            base64::engine::general_purpose::STANDARD
                .decode(copy)
                .unwrap()
        })
        .collect();
    assert!(!copies.is_empty());
    assert_clean("the clipboard", &String::from_utf8(copies).unwrap());
}

#[test]
fn no_secret_of_a_state_a_backend_a_plan_or_an_api_gets_out() {
    let (project, _server) = planted();
    search_everything(
        &project,
        "--plan plan.json --live api",
        "live    (sensitive)",
    );
    assert!(
        project.read("terraform.tfvars").contains("admin@a.io")
            && project.path(".home/.local/share/tfsettle/undo").exists()
    );
    assert!(project.read("log").contains("request"));
}

#[test]
#[ignore = "needs Terraform"]
fn no_secret_in_a_providers_error_or_log_gets_out() {
    let project = crate::providers::applied(crate::providers::TWO_SITES)
        .file("live.json", r#"{"a": "deny"}"#)
        .env("TFSETTLE_LOG", "log");
    search_everything(&project, "--live provider", "denied for (sensitive)");
    assert!(project.path(".home/.cache/tfsettle").exists());
    assert!(project.read("log").contains("ReadResource"));
}
