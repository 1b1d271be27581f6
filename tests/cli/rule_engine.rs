//! What a rule may decide, and what it may only suspect.

use serde_json::{Value, json};

use crate::project::Project;

const PENDING: [&str; 1] = ["x_thing.a v pending -"];

fn with_rule(project: Project, fields: &str) -> Project {
    let rule = format!(
        "[[rule]]\nid = \"mine\"\nproviders = [\"x\"]\ntypes = [\"x_*\"]\npaths = [\"v\"]\n\
         summary = \"It is so.\"\nsource = \"https://example.com\"\n{fields}\n"
    );
    project.file(".home/.config/tfsettle/rules/mine.toml", rule)
}

/// One object that is configured as it is planned.
fn planned([state, live, planned]: [Value; 3], rule: &str) -> Project {
    let mut arguments = planned.as_object().unwrap().clone();
    arguments.retain(|_, value| !value.is_null());
    let main = json!({"resource": {"x_thing": {"a": arguments}}});

    let project = Project::new("")
        .file("main.tf.json", main.to_string())
        .planned(json!({"x_thing.a": [state, live, planned]}));
    with_rule(project, rule)
}

fn filled_in(rule: &str) -> Project {
    let live = json!({"v": "standard"});
    let rule = format!("behaviour.filled-in = {{ values = [\"standard\"] }}\n{rule}");
    planned([live.clone(), live, json!({"v": null})], &rule)
}

#[test]
fn an_edit_that_ends_a_condition_ends_the_rule() {
    let rule = "behaviour = \"write-ignored\"\nwhen = { mode = [\"auto\"] }";
    let live = json!({"mode": "auto", "v": "old"});
    let findings = |mode: &str| {
        let edited = json!({"mode": mode, "v": "new"});
        planned([live.clone(), live.clone(), edited], rule)
            .audit()
            .findings()
    };

    assert_eq!(findings("auto"), ["x_thing.a v perpetual write-ignored"]);
    assert_eq!(
        findings("manual"),
        ["x_thing.a mode pending -", "x_thing.a v pending -"]
    );
}

#[test]
fn an_added_key_is_noise_only_while_it_keeps_a_value_that_the_rule_names() {
    let rule = "behaviour.keys-added = { keys = [\"url\"], values = [\"https://own/*\"] }";
    let side = |url: &str| json!({"v": {"a": "1", "url": url}});
    let verdict = |state: &str, live: &str| {
        let sides = [side(state), side(live), json!({"v": {"a": "1"}})];
        planned(sides, rule).audit().json()["findings"][0]["verdict"].clone()
    };

    assert_eq!(verdict("https://own/a", "https://own/a"), "perpetual");
    assert_eq!(verdict("https://own/a", "https://own/b"), "drift");
    assert_eq!(verdict("https://other/a", "https://other/a"), "pending");
}

#[test]
fn a_write_is_not_called_ignored_where_git_shows_an_edit() {
    let sides = json!([{"v": "old"}, {"v": "old"}, {"v": "new"}]);
    let project = crate::history::edited("v = \"old\"", "v = \"new\"", sides);
    let run = with_rule(project, "behaviour = \"write-ignored\"").audit();

    assert_eq!(run.findings(), PENDING);
    assert_eq!(run.suspicions(), ["x_thing.a v write-ignored"]);
}

#[test]
fn a_built_in_rule_for_some_versions_decides_only_with_a_lock_file() {
    let address = "google_cloudfunctions2_function.a";
    let side = |seconds: Value| json!({"service_config": [{"ingress_settings": "ALLOW_ALL", "timeout_seconds": seconds}]});
    let main = "resource \"google_cloudfunctions2_function\" \"a\" {\n  \
                service_config {\n    ingress_settings = \"ALLOW_ALL\"\n  }\n}\n";
    let sides = json!([side(json!(60)), side(json!(60)), side(json!(null))]);
    let finding = |project: &Project| project.audit().json()["findings"][0].clone();

    let unlocked = Project::new(main).planned(json!({address: sides}));
    assert_eq!(finding(&unlocked)["verdict"], "pending");
    assert_eq!(
        finding(&unlocked)["undecided"]["suspected"],
        "server-default"
    );

    let older = unlocked.lock("google", "4.70.0");
    assert_eq!(finding(&older)["verdict"], "perpetual");
    assert_eq!(
        finding(&older.lock("google", "7.0.0"))["verdict"],
        "pending"
    );
}

#[test]
fn a_rule_that_only_suspects_gives_no_fix_to_write() {
    let project = filled_in("suspected = true");
    assert_eq!(project.audit().findings(), PENDING);
    assert_eq!(project.audit().suspicions(), ["x_thing.a v server-default"]);

    let before = project.files();
    project.offline("fix --write --unsafe");
    assert!(before == project.files());
}
