//! What git, the state's backup and earlier audits add.

use serde_json::{Value, json};

use crate::past::{block, git};
use crate::project::Project;

/// `before` is committed, and `now` is in the working tree.
pub fn edited(before: &str, now: &str, sides: Value) -> Project {
    let project = Project::new(&block(before)).env("PATH", &std::env::var("PATH").unwrap());
    for arguments in ["init -q", "add main.tf", "commit -qm first"] {
        git(&project, arguments, None);
    }

    project
        .file("main.tf", block(now))
        .planned(json!({"x_thing.a": sides}))
}

fn with_serial(project: Project, serial: u64) -> Project {
    let state = project
        .read("terraform.tfstate")
        .replace("\"serial\":1", &format!("\"serial\":{serial}"));
    project.file("terraform.tfstate", state)
}

#[test]
fn git_tells_an_edit_from_the_services_spelling() {
    let sides = json!([{"ttl": "3600"}, {"ttl": "3600"}, {"ttl": "1h"}]);
    let project = edited("ttl = \"3600\"", "ttl = \"1h\"", sides);
    assert_eq!(project.audit().findings(), ["x_thing.a ttl pending -"]);
    assert_eq!(
        project
            .offline("audit --format json --no-history")
            .findings(),
        ["x_thing.a ttl perpetual normalized"]
    );
}

#[test]
fn git_shows_that_a_setting_which_is_still_live_was_removed() {
    let side = json!({"n": 1, "tune": [{"ttl": "5m"}]});
    let sides = json!([side, side, side]);
    assert_eq!(
        edited("tune { ttl = \"5m\" }", "n = 1", sides.clone())
            .audit()
            .findings(),
        ["x_thing.a tune silent removal-ignored"]
    );
    assert_eq!(edited("n = 2", "n = 1", sides).audit().code, 0);
}

#[test]
fn the_backup_shows_that_the_configured_spelling_was_applied() {
    let project =
        Project::new(&block("username = \"Ana\"")).state(json!({"x_thing.a": {"username": "Ana"}}));
    let backup = project.read("terraform.tfstate");
    let project = project.planned(
        json!({"x_thing.a": [{"username": "ana"}, {"username": "ana"}, {"username": "Ana"}]}),
    );
    assert_eq!(project.audit().findings(), ["x_thing.a username pending -"]);
    let project = with_serial(project, 2).file("terraform.tfstate.backup", backup);
    assert_eq!(
        project.audit().findings(),
        ["x_thing.a username perpetual normalized"]
    );
}

#[test]
fn a_difference_that_survives_an_apply_is_proven_and_the_record_holds_no_value() {
    let sides =
        |state| json!({"x_thing.a": [{"v": state}, {"v": "old-value"}, {"v": "new-value"}]});
    let project = Project::new(&block("v = \"new-value\"")).planned(sides("old-value"));
    for _ in 0..2 {
        assert_eq!(project.audit().findings(), ["x_thing.a v pending -"]);
    }
    let project = with_serial(project.planned(sides("new-value")), 2);
    assert_eq!(
        project.audit().findings(),
        ["x_thing.a v drift -"],
        "it may have been rolled back by hand"
    );
    project.offline("audit --applied");
    let run = project.audit();
    assert_eq!(run.findings(), ["x_thing.a v perpetual write-ignored"]);
    assert_eq!(run.json()["findings"][0]["confidence"], "proven");
    let records = std::fs::read_dir(project.path(".home/.local/share/tfsettle/audits")).unwrap();
    let records: Vec<u8> = records
        .flat_map(|entry| std::fs::read(entry.unwrap().path()).unwrap())
        .collect();
    let records = String::from_utf8_lossy(&records);
    assert!(
        records.contains("survived") && !records.contains("-value") && !records.contains("x_thing")
    );
}

#[test]
fn a_new_serial_alone_proves_nothing() {
    let sides = |n| json!({"x_thing.a": [{"v": "a"}, {"v": "b"}, {"v": "a"}], "x_thing.b": [{"n": n}, {"n": n}, {"n": n}]});
    let project =
        Project::new(&(block("v = \"a\"") + "resource \"x_thing\" \"b\" {}")).planned(sides(1));
    project.audit();
    assert_eq!(
        with_serial(project.planned(sides(1)), 2).audit().findings(),
        ["x_thing.a v drift -"]
    );
}

#[test]
fn the_state_alone_shows_that_a_spelling_has_survived_an_apply() {
    let sides = |state| json!({"x_thing.a": [{"v": state}, {"v": "a_b"}, {"v": "A-b"}]});
    let project = Project::new(&block("v = \"A-b\"")).planned(sides("a_b"));
    assert_eq!(project.audit().findings(), ["x_thing.a v pending -"]);
    let run = with_serial(project.planned(sides("A-b")), 2).audit();
    assert_eq!(run.findings(), ["x_thing.a v perpetual normalized"]);
    assert_eq!(run.json()["findings"][0]["confidence"], "proven");
}
