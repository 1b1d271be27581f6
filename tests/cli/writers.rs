//! Several writers at once, and one that is killed.

use std::fs::{self, File};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::project::Project;
use crate::servers::wait_until;

const WRITERS: usize = 6;
const ROOTS: [&str; 2] = ["dev", "prod"];

/// Two root modules that call one module. Each of its resources has an address that the service lowers.
fn shared_module() -> Project {
    let block = |n| format!("resource \"x_thing\" \"r{n}\" {{\n  v = \"Admin{n}@a.io\"\n}}\n");
    let sides = |n| {
        let written = json!({"v": format!("Admin{n}@a.io")});
        let live = json!({"v": format!("admin{n}@a.io")});
        (
            format!("module.m.x_thing.r{n}"),
            json!([written, live, written]),
        )
    };

    let call = "module \"m\" {\n  source = \"../shared\"\n}\n";
    Project::new("")
        .planned((0..WRITERS).map(sides).collect::<Value>())
        .file(
            "shared/main.tf",
            (0..WRITERS).map(block).collect::<String>(),
        )
        .file("dev/main.tf", call)
        .file("prod/main.tf", call)
}

fn fix_arguments(n: usize) -> String {
    let root = ROOTS[n % ROOTS.len()];
    format!(
        "fix {root} --write --plan plan.json --state terraform.tfstate --target module.m.x_thing.r{n}"
    )
}

fn start(project: &Project, arguments: &str) -> Child {
    let mut command = project.command(env!("CARGO_BIN_EXE_tfsettle"));
    command.args(arguments.split(' '));
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().unwrap()
}

fn is_fixed(project: &Project, n: usize) -> bool {
    project
        .read("shared/main.tf")
        .contains(&format!("admin{n}@"))
}

/// Does what a writer in that directory does.
fn hold(project: &Project, dir: &str) -> File {
    let handle = File::open(project.path(dir)).unwrap();
    handle.lock().unwrap();
    handle
}

#[test]
fn every_write_and_undo_that_succeeds_has_landed() {
    let project = shared_module();
    assert_eq!(project.run(&fix_arguments(0)).code, 0);

    let mut undo = start(&project, "undo dev");
    let prod_writers = (1..WRITERS).step_by(2);
    let writers: Vec<_> = prod_writers
        .map(|n| (n, start(&project, &fix_arguments(n))))
        .collect();

    let is_undone = undo.wait().unwrap().success();
    let outcomes: Vec<_> = writers
        .into_iter()
        .map(|(n, mut writer)| (n, writer.wait().unwrap().success()))
        .collect();

    assert_eq!(is_fixed(&project, 0), !is_undone);
    assert!(is_undone || outcomes.iter().any(|(_, succeeded)| *succeeded));
    for (n, succeeded) in outcomes {
        assert_eq!(is_fixed(&project, n), succeeded, "r{n}");
    }
}

#[test]
fn a_directory_that_another_writes_in_is_left_alone() {
    let project = shared_module().file("shared/.tfsettle-staged-theirs", "");
    let before = project.files();

    let _other = hold(&project, "shared");
    project
        .run(&fix_arguments(0))
        .assert_fails_with(&["another tfsettle is writing in", "shared"]);

    assert!(project.files() == before);
}

#[test]
fn any_next_run_clears_up_after_a_killed_write() {
    for next in ["audit dev --plan plan.json", "undo dev"] {
        let project = shared_module();
        let before = project.files();
        let has_begun = || {
            let records = walkdir::WalkDir::new(project.path(".home")).into_iter();
            records
                .flatten()
                .any(|entry| entry.file_name() == "underway.json")
        };

        // The lock stops the writer just before it stages its copy, so the test stages one for it.
        let other = hold(&project, "shared");
        let mut writer = start(&project, &fix_arguments(0));
        wait_until("the write has begun", has_begun);
        writer.kill().unwrap();
        writer.wait().unwrap();
        fs::write(project.path("shared/.tfsettle-staged-abc123"), "half").unwrap();
        drop(other);

        project.run(next);
        assert!(project.files() == before && !has_begun(), "{next}");
    }
}

#[test]
fn a_write_clears_up_after_another_users_killed_one() {
    let project = shared_module().file("shared/.tfsettle-staged-abc123", "half");

    assert_eq!(project.run(&fix_arguments(1)).code, 0);
    assert_eq!(fs::read_dir(project.path("shared")).unwrap().count(), 1);
}
