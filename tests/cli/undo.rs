//! Writing several files as one, and taking that back.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::project::Project;

fn block(name: &str, value: &str) -> String {
    format!("resource \"x_thing\" \"{name}\" {{\n  v = \"{value}\"\n}}\n")
}

/// Each of two files has an address that the service lowers.
fn two_files() -> Project {
    let sides = json!([{"v": "Admin@a.io"}, {"v": "admin@a.io"}, {"v": "Admin@a.io"}]);
    Project::new("")
        .file(
            "a.tf",
            block("a", "Admin@a.io") + "# password = \"canary-in-a-comment\"\n",
        )
        .file(
            "b.tf",
            format!("\u{feff}{}", block("b", "Admin@a.io").replace('\n', "\r\n")),
        )
        .planned(json!({"x_thing.a": sides, "x_thing.b": sides}))
}

#[test]
fn undo_restores_the_exact_bytes_once() {
    let project = two_files();
    let before = project.files();
    assert_eq!(project.offline("fix --write").code, 0);
    assert!(project.read("a.tf").contains("admin@") && project.read("b.tf").contains("admin@"));
    assert_eq!(project.run("undo").out, "Restored a.tf\nRestored b.tf\n");
    assert!(project.files() == before);
    project.run("undo").assert_fails_with(&["nothing to undo"]);
}

#[test]
fn a_later_edit_is_not_overwritten() {
    let project = two_files();
    project.offline("fix --write");
    let edited = project.read("b.tf") + "# mine\n";
    let project = project.file("b.tf", edited);
    let before = project.files();
    project
        .run("undo")
        .assert_fails_with(&["b.tf was edited after", "nothing was changed"]);
    assert!(project.files() == before);
}

#[test]
fn a_write_that_reached_only_one_file_is_undone() {
    let project = two_files();
    let (before, second) = (project.files(), project.read("b.tf"));
    project.offline("fix --write");
    let project = project.file("b.tf", second);
    assert_eq!(project.run("undo").out, "Restored a.tf\n");
    assert!(project.files() == before);
}

#[test]
fn the_record_is_private_and_holds_only_what_was_replaced() {
    let project = two_files();
    project.offline("fix --write");
    let entries =
        walkdir::WalkDir::new(project.path(".home/.local/share/tfsettle/undo")).into_iter();
    let entries: Vec<_> = entries.map(Result::unwrap).collect();
    assert!(
        entries
            .iter()
            .all(|entry| fs::metadata(entry.path()).unwrap().permissions().mode() & 0o077 == 0)
    );
    let record = fs::read_to_string(entries.last().unwrap().path()).unwrap();
    assert!(
        record.contains("Admin@") && !record.contains("canary"),
        "{record}"
    );
}

#[test]
fn when_one_file_cannot_be_written_none_is_and_the_patch_is_printed() {
    let project = two_files();
    fs::set_permissions(project.path("b.tf"), fs::Permissions::from_mode(0o444)).unwrap();
    let (before, run) = (project.files(), project.offline("fix --write"));
    run.assert_fails_with(&["b.tf", "read-only"]);
    assert!(
        project.files() == before && run.out.contains("+  v = \"admin@a.io\""),
        "{}",
        run.out
    );
}

#[test]
fn nothing_is_written_that_could_not_be_undone() {
    let project = two_files().file(".home/.local", "a file where the records belong");
    let before = project.files();
    project
        .offline("fix --write")
        .assert_fails_with(&["cannot save the record for undo"]);
    assert!(project.files() == before);
}

#[test]
fn git_applies_what_fix_prints() {
    let plain = |project: Project| project.file("a.tf", block("a", "Admin@a.io").trim_end());
    let (patched, written) = (plain(two_files()), plain(two_files()));
    let patch = patched.offline("fix").out;
    let patched = patched
        .file(".home/.local/fix.patch", patch)
        .env("PATH", env!("PATH"));
    let mut git = patched.command("git");
    git.args(["apply", ".home/.local/fix.patch"]);
    let applied = Project::output(git);
    written.offline("fix --write");
    assert!(patched.files() == written.files(), "{}", applied.err);
}
