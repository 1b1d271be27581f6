//! Protocol 6 against a real provider, and TLS and faults against the one in `tests/provider`.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::parity::planned;
use crate::project::{Project, tools};
use crate::servers::{Scripted, answer, wait_until};

const PACKAGE: &str =
    "registry.terraform.io/hashicorp/test/1.0.0/linux_amd64/terraform-provider-test";

pub const TWO_SITES: &str = r#"
provider "test" {
  alias = "other"
  site  = var.site
}
variable "site" {
  default = "b"
}
resource "test_thing" "a" {
  name = "a"
  note = "kept"
}
resource "test_thing" "b" {
  provider = test.other
  name     = "b"
}
"#;

pub fn applied(main: &str) -> Project {
    let script = format!(
        "#!{}\n{}",
        tools().join("bin/python").display(),
        include_str!("../provider/provider.py")
    );
    let path = format!("plugins/{PACKAGE}");
    let project = Project::new(main)
        .file(&path, script)
        .file("live.json", "{}")
        .env("TEST_TOKEN", "canary-token");
    std::fs::set_permissions(project.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    project.apply("terraform", &project.path("plugins"));
    project
}

fn live(project: Project, by_name: Value) -> Project {
    project.file("live.json", by_name.to_string())
}

#[test]
#[ignore = "needs Terraform and OpenTofu"]
fn a_real_protocol_6_provider_plans_as_it_does_for_either_tool() {
    for tool in ["terraform", "tofu"] {
        let object = Arc::new(Mutex::new(json!({"id": "1", "size": 1})));
        let stored = object.clone();
        let server = Scripted::new(move |_| answer(200, stored.lock().unwrap()));
        let main = format!(
            r#"provider "restapi" {{
                 uri = "{}"
               }}
               resource "restapi_object" "o" {{
                 path = "/things"
                 data = jsonencode({{ id = "1", size = 1 }})
               }}"#,
            server.url
        );
        let project = Project::new(&main);
        let plugins = project.path("plugins");
        for host in ["registry.terraform.io", "registry.opentofu.org"] {
            let package = "hashicorp/restapi/3.0.0/linux_amd64/terraform-provider-restapi_v3.0.0";
            let copy = plugins.join(host).join(package);
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            std::fs::copy(
                tools().join("plugins/registry.terraform.io").join(package),
                copy,
            )
            .unwrap();
        }
        project.apply(tool, &plugins);
        let run = project.run("audit --live provider --format json");
        assert_eq!(
            (project.plan_code(tool), run.code, run.unchecked()),
            (0, 0, vec![]),
            "{}",
            run.out
        );

        *object.lock().unwrap() = json!({"id": "1", "size": 2});
        let before = server.heard().len();
        let found = project
            .run("audit --live provider --format json")
            .listed("attribute");
        assert_eq!(found, ["restapi_object.o data drift -"]);
        assert!(
            server.heard()[before..]
                .iter()
                .all(|heard| heard.method == "GET")
        );

        assert_eq!(project.plan_code(tool), 2);
        let project = project.env("PATH", &tools().join("bin").to_string_lossy());
        assert_eq!(
            project
                .run("audit --plan tfplan --format json")
                .listed("attribute"),
            found
        );
        project
            .env("PATH", "/none")
            .run("audit --plan tfplan")
            .assert_fails_with(&["binary plan", tool]);
    }
}

#[test]
#[ignore = "needs Terraform"]
fn a_provider_that_insists_on_tls_is_read_and_says_what_forces_replacement() {
    let project = live(applied(TWO_SITES), json!({"a": {"note": "edited"}}));
    let run = project
        .file(
            "main.tf",
            TWO_SITES.replace("name     = \"b\"", "name = \"c\""),
        )
        .run("audit --format json");
    assert_eq!(
        run.findings(),
        ["test_thing.a note drift -", "test_thing.b name pending -"],
        "{}",
        run.out
    );
    assert_eq!(
        [0, 1].map(|index| run.json()["findings"][index]["forces_replacement"] == true),
        [false, true]
    );
}

#[test]
#[ignore = "needs Terraform"]
fn a_provider_gets_our_certificate_and_its_socket_is_removed() {
    let project = applied(TWO_SITES).env("TEST_MUTUAL_TLS", "1");
    let temporary = tempfile::tempdir().unwrap();
    let project = project.env("TMPDIR", temporary.path().to_str().unwrap());

    let run = project.run("audit --format json");
    assert_eq!((run.code, run.unchecked()), (0, vec![]));

    let left = walkdir::WalkDir::new(temporary.path()).into_iter();
    assert!(left.flatten().all(|entry| entry.file_type().is_dir()));
}

#[test]
#[ignore = "needs Terraform"]
fn a_provider_that_prints_megabytes_is_not_blocked() {
    let project = live(applied(TWO_SITES), json!({"a": "chatter"}));

    let run = project.run("audit --format json");
    assert_eq!((run.code, run.unchecked()), (0, vec![]));
    assert!(!(run.out + &run.err).contains("canary"));
}

#[test]
#[ignore = "needs Terraform"]
fn a_fault_costs_only_the_resources_of_that_provider_block() {
    let mut project = applied(TWO_SITES).env("TFSETTLE_PROVIDER_TIMEOUT", "10");
    for (fault, words) in [
        ("crash", "crashed"),
        ("hang", "within 10 s"),
        ("deny", "denied for (sensitive)"),
    ] {
        project = live(project, json!({"a": {"note": "edited"}, "b": fault}));
        let run = project.run("audit --format json");
        assert_eq!(run.findings(), ["test_thing.a note drift -"], "{fault}");
        assert!(
            matches!(&run.unchecked()[..], [only] if only.starts_with("test_thing.b") && only.contains(words))
        );
        assert!(!(run.out + &run.err).contains("canary"));
    }
    let project =
        live(project, json!({})).file("main.tf", TWO_SITES.replace("default = \"b\"", ""));
    let run = project.run("audit --format json");
    assert_eq!(
        run.unchecked(),
        ["test_thing.b: its provider's configuration is not known: var.site has no value"]
    );
    assert_eq!(run.code, 1);
    let run = project.env("TEST_TOKEN", "").run("audit --var site=b");
    assert!(
        run.code == 1 && run.out.contains("no credentials were found"),
        "{}",
        run.out
    );
}

#[test]
#[ignore = "needs Terraform"]
fn a_provider_that_differs_from_the_lock_file_is_not_run() {
    let project = applied(TWO_SITES);
    assert_eq!(project.run("audit").code, 0);
    let project = project.file(format!("plugins/{PACKAGE}"), "#!/bin/sh\n: > ran\n");
    let run = project.run("audit");
    assert!(
        run.code == 1
            && run.out.contains("does not match the lock file")
            && !project.path("ran").exists()
    );
}

#[test]
#[ignore = "needs Terraform"]
fn nothing_that_a_provider_started_outlives_tfsettle() {
    let project = live(applied(TWO_SITES), json!({"a": "hang"}));
    for signal in ["KILL", "INT", "HUP", "TERM"] {
        let mut command = project.command(env!("CARGO_BIN_EXE_tfsettle"));
        let mut tfsettle = command
            .arg("audit")
            .process_group(0)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("the provider hangs", || project.path("pids").exists());
        // A terminal signals the whole foreground group.
        Command::new("sh")
            .args(["-c", &format!("kill -s {signal} -- -{}", tfsettle.id())])
            .status()
            .unwrap();
        assert!(!tfsettle.wait().unwrap().success());
        let runs =
            |pid| std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty());
        wait_until("they have ended", || {
            !project
                .read("pids")
                .split(' ')
                .any(|pid| runs(pid.to_owned()))
        });
        std::fs::remove_file(project.path("pids")).unwrap();
    }
}

const CHAIN: &str = r#"
variable "release" {
  default = "1"
}
resource "terraform_data" "release" {
  triggers_replace = var.release
}
resource "test_thing" "reads_id" {
  name = "a"
  note = terraform_data.release.id
}
resource "test_thing" "triggered" {
  name = "b"
  lifecycle {
    replace_triggered_by = [test_thing.reads_id.note]
  }
}
resource "test_thing" "not_triggered" {
  name = "c"
  note = "x"
  lifecycle {
    replace_triggered_by = [test_thing.reads_id.name]
    ignore_changes       = [note]
  }
}
resource "test_thing" "tainted" {
  name = "d"
}
"#;

#[test]
#[ignore = "needs Terraform"]
fn changes_travel_along_references_and_triggers_as_in_a_plan() {
    let project =
        live(applied(CHAIN), json!({"c": {"note": "ignored"}})).env("TF_VAR_release", "2");
    project.must("terraform", "taint test_thing.tainted");
    let mut state: Value = serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
    let instances = state["resources"][3]["instances"].as_array_mut().unwrap();
    instances.push(json!({"deposed": "0badc0de", "schema_version": 0, "attributes": {"name": "old", "note": null}}));
    let project = project.file("terraform.tfstate", state.to_string());
    assert_eq!(project.plan_code("terraform"), 2);
    let plan = project.must("terraform", "show -json tfplan").out;
    let own = project.run("audit --format json");
    let from_plan = project.file("plan.json", plan).audit();

    assert_eq!(own.findings(), from_plan.findings());
    assert_eq!(planned(&own), planned(&from_plan));
    assert_eq!(
        (own.findings().len(), planned(&own).len()),
        (3, 5),
        "{}",
        own.out
    );
}
