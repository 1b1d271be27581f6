//! Properties of each kind of edit: a file as people save it gets the same edit, a hidden reader keeps it out, undo is
//! exact, and Terraform finds the result tidy.

use serde_json::{Value, json};

use crate::project::Project;

struct Kind {
    main: &'static str,
    /// Of `x_thing.a`: what each apply leaves, and what is planned, unless no plan can know that.
    sides: fn() -> [Value; 2],
    /// The text that goes, and what takes its place.
    edit: (&'static str, &'static str),
    /// How another block would read the text that is edited.
    read_as: Option<&'static str>,
}

const KINDS: [Kind; 6] = [
    Kind {
        main: "resource \"x_thing\" \"a\" {\n  limits {}\n\n  size = 1\n}\n",
        sides: || {
            [
                json!({"size": 1, "limits": []}),
                json!({"size": 1, "limits": [{"cpu": null}]}),
            ]
        },
        edit: ("  limits {}\n\n", ""),
        read_as: None,
    },
    Kind {
        main: "locals {\n  run = timestamp()\n}\n\nresource \"x_thing\" \"a\" {\n  triggers = { run = local.run }\n}\n",
        sides: || [json!({"triggers": {"run": "then"}}), Value::Null],
        edit: ("timestamp()", "\"then\""),
        read_as: Some("local.run"),
    },
    Kind {
        main: "locals {\n  settings = { a = 1 }\n}\n\nresource \"x_thing\" \"a\" {\n  body = jsonencode(local.settings)\n}\n",
        sides: || {
            [
                json!({"body": "{\"a\":1,\"b\":[]}"}),
                json!({"body": "{\"a\":1}"}),
            ]
        },
        edit: ("{ a = 1 }", "{ a = 1, b = [] }"),
        read_as: Some("local.settings"),
    },
    Kind {
        main: "locals {\n  hash = sha256(\"abc\")\n}\n\nresource \"x_thing\" \"a\" {\n  code_hash = local.hash\n}\n",
        sides: || {
            [
                json!({"code_hash": "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0="}),
                json!({"code_hash": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}),
            ]
        },
        edit: ("sha256(", "base64sha256("),
        read_as: Some("local.hash"),
    },
    Kind {
        main: "variable \"v\" {\n  type      = object({ a = number, b = optional(list(string)) })\n  default   = { a = 1 }\n  sensitive = true\n}\n\nresource \"x_thing\" \"a\" {\n  body = jsonencode(var.v)\n}\n",
        sides: || {
            [
                json!({"body": "{\"a\":1,\"b\":[]}"}),
                json!({"body": "{\"a\":1,\"b\":null}"}),
            ]
        },
        edit: ("list(string)", "list(string), []"),
        read_as: Some("var.v.b"),
    },
    Kind {
        main: "resource \"x_thing\" \"a\" {\n  size = 1 # Enough.\n}\n",
        sides: || {
            [
                json!({"size": 1, "edition": "ENTERPRISE"}),
                json!({"size": 1, "edition": null}),
            ]
        },
        edit: ("Enough.\n", "Enough.\n\n  edition = \"ENTERPRISE\"\n"),
        read_as: None,
    },
];

const WAYS_TO_SAVE: [fn(&str) -> String; 4] = [
    str::to_owned,
    |text| text.replace('\n', "\r\n"),
    |text| format!("\u{feff}# é日本\n{text}"),
    |text| text.trim_end().to_owned(),
];

fn verified(kind: &Kind, project: Project) -> Project {
    let [live, planned] = (kind.sides)();
    if planned.is_null() {
        return project.state(json!({"x_thing.a": live}));
    }

    let project = project.planned(json!({"x_thing.a": [live, live, planned]}));
    project.offline("verify");
    project
}

#[test]
fn however_the_file_is_saved_the_edit_is_the_same_and_is_undone() {
    for kind in &KINDS {
        for saved in WAYS_TO_SAVE {
            let project = verified(kind, Project::new(&saved(kind.main)));
            let before = project.files();

            let run = project.offline("fix --write --unsafe");
            let expected = kind.main.replace(kind.edit.0, kind.edit.1);
            assert_eq!(project.read("main.tf"), saved(&expected), "{}", run.out);
            assert!(project.run("undo").code == 0 && project.files() == before);
        }
    }
}

#[test]
fn a_reader_in_another_workspace_keeps_the_edit_out() {
    for kind in &KINDS {
        let Some(reference) = kind.read_as else {
            continue;
        };

        let reader = format!(
            "resource \"x_other\" \"b\" {{\n  count = terraform.workspace == \"prod\" ? 1 : 0\n  v     = {reference}\n}}\n"
        );
        let project = verified(kind, Project::new(kind.main).file("other.tf", reader));

        project.offline("fix --write --unsafe");
        let source = kind.main.split("resource ").next().unwrap();
        assert!(
            project.read("main.tf").starts_with(source),
            "{}",
            project.read("main.tf")
        );
    }
}

#[test]
#[ignore = "needs Terraform"]
fn terraform_finds_each_result_tidy() {
    for kind in &KINDS {
        let project = verified(kind, Project::new(kind.main));
        project.offline("fix --write --unsafe");

        assert_ne!(project.read("main.tf"), kind.main);
        project.must("terraform", "fmt -check");
    }
}
