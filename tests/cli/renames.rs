//! An object that only has a new address gets a `moved` block, if nothing else fits it.

use serde_json::json;

use crate::project::{Project, tools};

fn bucket(label: &str, body: &str) -> String {
    format!("resource \"x_bucket\" \"{label}\" {{\n{body}\n}}\n")
}

/// What `--renames` adds to the file.
fn added(project: &Project) -> String {
    let (before, text) = (project.files(), project.read("main.tf"));
    project.offline("fix --write --unsafe");
    assert!(project.files() == before, "a rename is the user's choice");

    project.offline("fix --write --renames");
    let added = project
        .read("main.tf")
        .strip_prefix(&text)
        .unwrap()
        .to_owned();
    if !added.is_empty() {
        assert!(project.run("undo").code == 0 && project.files() == before);
    }

    added
}

#[test]
fn a_renamed_block_gets_one_move_for_all_its_instances() {
    let main = bucket(
        "new",
        "  for_each = toset([\"a\", \"b\"])\n  name     = \"logs-${each.key}\"",
    );
    let state = json!({
        "x_bucket.old[\"a\"]": {"id": "1", "name": "logs-a"},
        "x_bucket.old[\"b\"]": {"id": "2", "name": "logs-b"},
    });

    let moved = "\nmoved {\n  from = x_bucket.old\n  to   = x_bucket.new\n}\n";
    assert_eq!(added(&Project::new(&main).state(state.clone())), moved);

    let with_crlf = Project::new(&format!("\u{feff}{}", main.replace('\n', "\r\n"))).state(state);
    assert_eq!(added(&with_crlf), moved.replace('\n', "\r\n"));
}

#[test]
fn new_keys_are_moved_one_by_one_and_stay_text() {
    let main = bucket(
        "all",
        "  for_each = toset([\"$${a}\\\"\", \"b\"])\n  name     = each.key",
    );
    let state = json!({"x_bucket.all[0]": {"name": "b"}, "x_bucket.all[1]": {"name": "${a}\""}});

    assert_eq!(
        added(&Project::new(&main).state(state)),
        "\nmoved {\n  from = x_bucket.all[0]\n  to   = x_bucket.all[\"b\"]\n}\n\
         \nmoved {\n  from = x_bucket.all[1]\n  to   = x_bucket.all[\"$${a}\\\"\"]\n}\n"
    );
}

#[test]
fn nothing_is_moved_unless_the_match_is_whole_and_the_only_one() {
    let old = json!({"name": "logs", "size": 1});
    let new = |label| bucket(label, "  name = \"logs\"\n  size = 1");
    let aliased = "provider \"x\" {\n  alias = \"west\"\n}\n".to_owned()
        + &bucket(
            "new",
            "  provider = x.west\n  name     = \"logs\"\n  size     = 1",
        );

    for (main, state) in [
        (
            bucket("new", "  name = \"logs\"\n  size = 2"),
            json!({"x_bucket.old": old}),
        ),
        (
            new("new"),
            json!({"x_bucket.old": old, "x_bucket.other": old}),
        ),
        (new("new") + &new("other"), json!({"x_bucket.old": old})),
        (new("new"), json!({"x_queue.old": old})),
        (bucket("new", ""), json!({"x_bucket.old": {"id": "1"}})),
        (aliased, json!({"x_bucket.old": old})),
        (
            new("new") + &bucket("old", "  count = 0"),
            json!({"x_bucket.old": old}),
        ),
        (
            new("new") + "moved {\n  from = x_bucket.first\n  to   = x_bucket.new\n}\n",
            json!({"x_bucket.old": old}),
        ),
        (
            bucket(
                "new",
                "  name = \"other\"\n  size = 1\n  lifecycle {\n    ignore_changes = [name]\n  }",
            ),
            json!({"x_bucket.old": old}),
        ),
    ] {
        assert_eq!(added(&Project::new(&main).state(state)), "", "{main}");
    }

    assert_ne!(
        added(&Project::new(&new("new")).state(json!({"x_bucket.old": old}))),
        ""
    );
}

#[test]
fn part_of_the_objects_shows_no_rename_and_many_are_moved_in_one_edit() {
    let main = bucket("new", "  count = 40\n  name  = \"logs-${count.index}\"");
    let objects = (0..40).map(|index| {
        (
            format!("x_bucket.old[\"k{index}\"]"),
            json!({"name": format!("logs-{index}")}),
        )
    });
    let project = Project::new(&main).state(objects.collect());

    assert!(
        !project
            .offline("fix --target x_bucket.*")
            .out
            .contains("moved {")
    );
    assert_eq!(
        project.audit().out.matches("Add 40 moved blocks").count(),
        8
    );
    assert_eq!(added(&project).matches("moved {").count(), 40);
}

#[test]
#[ignore = "needs Terraform"]
fn terraform_then_destroys_nothing() {
    let before = r#"resource "terraform_data" "old" {
  input = "first"
}

resource "terraform_data" "follower" {
  input = { name = "follower", of = terraform_data.old.id }
}

resource "terraform_data" "counted" {
  count = 2
  input = ["east", "west"][count.index]
}

resource "terraform_data" "outside" {
  input = "packed"
}
"#;
    let after = r#"resource "terraform_data" "new" {
  input = "first"
} # The first.

resource "terraform_data" "next" {
  input = { name = "follower", of = terraform_data.new.id }
}

resource "terraform_data" "counted" {
  for_each = toset(["east", "west"])
  input    = each.key
}

module "box" {
  source = "./box"
}
"#;

    let project = Project::new(before);
    project.apply("terraform", &tools().join("plugins"));

    let project = project.file("main.tf", after).file(
        "box/main.tf",
        "resource \"terraform_data\" \"inside\" {\n  input = \"packed\"\n}\n",
    );
    project.must("terraform", "get");

    let plan = || project.must("terraform", "plan -no-color").out;
    assert!(plan().contains("5 to add, 0 to change, 5 to destroy"));

    let run = project.run("fix --write --renames");
    assert_eq!(run.code, 0, "{}{}", run.out, run.err);
    project.must("terraform", "fmt -check -recursive");
    project.must("terraform", "validate");
    assert!(
        plan().contains("0 to add, 0 to change, 0 to destroy"),
        "{}",
        plan()
    );

    assert_eq!(project.run("undo").code, 0);
    assert_eq!(project.read("main.tf"), after);
}
