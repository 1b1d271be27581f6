//! No output holds a secret, and the comparison still sees them.

use serde_json::json;

use crate::project::Project;

#[track_caller]
fn assert_never_prints(project: &Project, canary: &str) {
    for command in [
        "audit",
        "audit --format json",
        "audit --format markdown",
        "audit --format sarif",
        "audit --no-rules",
        "snapshot -o saved",
        "show",
        "show --format json",
        "fix",
        "fix --write --unsafe",
    ] {
        let run = project.offline(command);
        let printed = run.out + &run.err;
        assert!(
            !printed.is_empty() && !printed.to_lowercase().contains(canary),
            "{command}: {printed}"
        );
    }

    let saved = std::fs::read_to_string(project.path("saved")).unwrap_or_default();
    assert!(!saved.to_lowercase().contains(canary), "{saved}");
}

#[test]
fn a_rule_hides_what_a_newer_provider_does_not_mark() {
    let side = |value| json!({"format": "generic", "data": {"canary-key": value}});
    let project = Project::new("").planned(
        json!({"ibm_code_engine_secret.s": [side("canary-1"), side("canary-2"), side("canary-1")]}),
    );
    assert_never_prints(&project, "canary");
    assert_eq!(
        project.audit().findings(),
        ["ibm_code_engine_secret.s data drift -"]
    );
    assert_eq!(
        project.audit().json()["findings"][0]["live"],
        json!({"$sensitive": true})
    );
}

#[test]
fn marks_names_looks_and_copies_all_hide() {
    let main = r#"
variable "pin" {
  sensitive = true
  default   = "canary-shadowed"
}
resource "x_thing" "a" {
  db_password = "canary-named"
  v           = "Admin@a.io"
  data_wo     = "canary-write-only"
  # old_password = "canary-comment"
  url         = "postgres://app:canary@db/x"
  derived     = upper(var.pin)
}
"#;
    let side = |v| {
        json!({"v": v, "db_password": "canary-named", "url": "postgres://app:canary@db/x", "derived": "CANARY-VAR", "by_schema": "canary-schema",
               "copy": "x canary-marked y", "env": [{"name": "API_TOKEN", "value": "canary-pair"}], "doc": "{\"clientSecret\":\"canary\"}"})
    };
    let schema = json!({"format_version": "1.0", "provider_schemas": {"hashicorp/x": {"resource_schemas": {"x_thing":
        {"block": {"attributes": {"by_schema": {"type": "string", "computed": true, "sensitive": true}}}}}}}});
    let project = Project::new(main)
        .file("terraform.tfvars", "pin = \"canary-var\"")
        .file("schema.json", schema.to_string())
        .planned(json!({"x_thing.a": [side("Admin@a.io"), side("admin@a.io"), side("Admin@a.io")], "data.x_other.b": [{"m": "canary-marked"}, null, null]}));
    let mut state: serde_json::Value =
        serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
    state["resources"][0]["instances"][0]["sensitive_attributes"] =
        json!([[{"type": "get_attr", "value": "m"}]]);
    let project = project.file("terraform.tfstate", state.to_string());
    assert!(
        project
            .offline("fix")
            .out
            .contains("db_password = \"(sensitive)\"")
    );
    assert_never_prints(&project, "canary");
    assert!(
        project.read("main.tf").contains("canary-named")
            && project.read("main.tf").contains("\"admin@a.io\"")
    );
}

#[test]
fn a_secret_is_never_copied_into_a_file() {
    let sides = json!({"x_thing.a": [{"token": "Canary@a.io"}, {"token": "canary@a.io"}, {"token": "Canary@a.io"}]});
    let project =
        Project::new("variable \"v\" {}\nresource \"x_thing\" \"a\" {\n  token = var.v\n}\n")
            .env("TF_VAR_v", "Canary@a.io")
            .planned(sides);
    assert_never_prints(&project, "canary");
    assert!(!project.read("main.tf").contains("anary"));
}

#[test]
fn errors_quote_no_value() {
    for (file, text) in [
        ("terraform.tfvars", "v = \"canary"),
        ("terraform.tfvars", "v = canary"),
        ("terraform.tfvars.json", "{\"v\": \"canary\",}"),
        ("broken.tf", "locals {\n  a = \"canary\" \"canary\"\n}"),
        (
            "plan.json",
            r#"{"format_version": "1.2", "resource_changes": "canary"}"#,
        ),
    ] {
        assert_never_prints(
            &Project::new("variable \"v\" {}").file(file, text),
            "canary",
        );
    }
}

#[test]
fn escape_sequences_in_the_state_stay_text() {
    let project = Project::new("")
        .state(json!({"x_thing.a[\"\\u001b[2J\"]": {"\u{1b}k": "\u{1b}]0;x\u{7}", "l": [{"name": "\u{9b}m"}]}}));
    let shown = project.offline("show").out + &project.offline("audit").out;
    assert!(
        shown.contains("\\u001b]0;x") && !shown.contains(|c: char| c.is_control() && c != '\n'),
        "{shown:?}"
    );
}

#[test]
fn copies_of_a_secret_from_a_document_or_a_url_hide_also_as_keys_and_escaped() {
    let state = json!({"doc": "{\"password\":\"canary-json\"}", "url": "db://u:canary%2Burl@h", "token": "canar", "secret": "canary<ç>",
                       "a": "", "b": "", "c": "", "tags": {"k": "v"}});
    let mut live = state.clone();
    (live["a"], live["b"], live["c"]) = (
        "canary-json".into(),
        "canary+url".into(),
        "is canary\\u003c\\u00e7\\u003e".into(),
    );
    live["tags"] = json!({"k": "v", "canar": "1", "https://u:canary-key@h": "2"});
    let main = "resource \"x_thing\" \"a\" {\n  a = \"\"\n  b = \"\"\n  c = \"\"\n  tags = { k = \"v\" }\n}\n";
    assert_never_prints(
        &Project::new(main).planned(json!({"x_thing.a": [state, live, state]})),
        "canar",
    );
}

const SAMPLES: &str = include_str!("../secrets/hidden.txt");

/// The samples as texts, each with a secret of its own that ends in `version`.
fn samples(version: &str) -> impl Iterator<Item = String> {
    let texts = SAMPLES.trim_end().split("\n====\n").skip(1).enumerate();
    texts.map(move |(index, text)| {
        let secret = format!("Canary7xQ2mZ9vK4pL8wR{index}{version}");
        text.replace(['«', '»'], "").replace('§', &secret)
    })
}

fn as_hcl(text: &str) -> String {
    text.replace("${", "$${").replace("%{", "%%{")
}

#[test]
fn no_secret_within_text_gets_out() {
    let mut main = String::new();
    let mut objects = serde_json::Map::new();
    for (index, (written, live)) in samples("C").zip(samples("L")).enumerate() {
        let literal = as_hcl(&json!(written).to_string());
        main += &format!("resource \"x_thing\" \"r{index}\" {{\n  text = {literal}\n}}\n");

        let sides = [&written, &live, &written].map(|text| json!({"text": text}));
        objects.insert(format!("x_thing.r{index}"), json!(sides));
    }

    let project = Project::new(&main).planned(objects.into());
    assert_never_prints(&project, "canary");
}

/// No value holds these secrets, so only the source itself can give them away.
#[test]
fn no_secret_on_a_diffs_context_lines_gets_out() {
    let mut main = String::new();
    let mut objects = serde_json::Map::new();
    for (index, text) in samples("C").enumerate() {
        let literal = as_hcl(&json!(text).to_string());
        let heredoc = as_hcl(&text).replace('\n', "\n    ");
        main += &format!(
            "locals {{\n  before{index} = <<-TEXT\n    {heredoc}\n  TEXT\n  mail{index} = \"Admin@a.io\"\n  after{index} = {literal}\n}}\n\
             resource \"x_thing\" \"r{index}\" {{\n  email = local.mail{index}\n}}\n"
        );

        let sides = ["admin@a.io", "admin@a.io", "Admin@a.io"].map(|mail| json!({"email": mail}));
        objects.insert(format!("x_thing.r{index}"), json!(sides));
    }

    let printed = Project::new(&main)
        .planned(objects.into())
        .offline("fix")
        .out;
    assert!(
        printed.contains("postgres://u:(sensitive)@db/x"),
        "{printed}"
    );
    assert!(!printed.contains("Canary"), "{printed}");
}

#[test]
fn pairs_arguments_and_comments_in_the_source_are_hidden_in_diffs() {
    let main = r#"
locals {
  env  = [{ value = "canary-1", name = "DB_PASSWORD" }]
  args = ["redis-server", "--requirepass", "canary-2"]
  # see postgres://app:canary-3@db/x
  mail = "Admin@a.io"
  tag  = { parameter_key = "DBPassword", parameter_value = "canary-4" }
  url  = "https://example.com/${lower("?token=canary-5")}"
  tls  = { kind = "Secret", data = { crt = "canary-6" } }
}
resource "x_thing" "a" {
  email = local.mail
}
"#;
    let sides = ["admin@a.io", "admin@a.io", "Admin@a.io"].map(|mail| json!({"email": mail}));
    let project = Project::new(main).planned(json!({"x_thing.a": sides}));

    assert!(
        project
            .offline("fix")
            .out
            .contains(r#"["redis-server", "--requirepass", "(sensitive)"]"#)
    );
    assert_never_prints(&project, "canary");
}

fn drifted(written: &str, live: &str) -> Project {
    let main = format!(
        "resource \"x_thing\" \"a\" {{\n  text = {}\n}}\n",
        json!(written)
    );
    let sides = [written, live, written].map(|text| json!({"text": text}));
    Project::new(&main).planned(json!({"x_thing.a": sides}))
}

#[test]
fn a_change_of_only_the_secret_still_shows() {
    let report = drifted("run --token canary-1 -v", "run --token canary-2 -v")
        .audit()
        .json();
    let shown = ["config", "state", "live"].map(|side| report["findings"][0][side].clone());

    assert_eq!(
        shown,
        [1, 1, 2].map(|n| json!(format!("run --token (sensitive {n}) -v")))
    );
}

#[test]
fn a_document_with_a_secret_still_shows_where_it_differs() {
    let values = |count: u8, secret: &str| {
        format!("replicas: {count}\nenv:\n- name: DB_PASSWORD\n  value: {secret}\n")
    };
    let project = drifted(&values(2, "pw1"), &values(3, "pw2"));
    let shown = project.offline("show").out;
    let row = |label: &str| {
        let rows = shown
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>());
        rows.filter(|cells| cells.get(1) == Some(&label))
            .map(|cells| cells[2..].join(" "))
            .collect::<String>()
    };

    assert_eq!(row("replicas"), "2 2 3", "{shown}");
    assert_eq!(
        row("value"),
        "(sensitive) (sensitive) (sensitive)",
        "{shown}"
    );
    assert_never_prints(&project, "pw1");
}

#[test]
fn json_escapes_what_a_terminal_would_act_on() {
    let controls = [
        '\u{7f}', '\u{9b}', '\u{61c}', '\u{2028}', '\u{2029}', '\u{202e}', '\u{2066}',
    ];
    let live = String::from_iter(controls) + "é";
    let project = drifted("a", &live);

    project.offline("snapshot -o saved");
    let printed =
        ["audit --format json", "show --format json"].map(|command| project.offline(command).out);
    for json in printed.into_iter().chain([project.read("saved")]) {
        assert!(
            !json.contains(controls) && json.contains("\\u202e\\u2066é"),
            "{json}"
        );
    }
    assert_eq!(project.audit().json()["findings"][0]["live"], live);
}

#[test]
fn a_finding_accepted_as_wholly_hidden_stays_accepted() {
    let entry = "[[accept]]\naddress = \"x_thing.a\"\npath = \"text\"\nvalue = \"(sensitive)\"\nreason = \"known\"\n";
    let project = drifted("db://u:one@h", "db://u:two@h").file(".tfsettle.toml", entry);

    assert_eq!(project.audit().code, 0);
}
