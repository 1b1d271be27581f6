//! Each cause from general evidence alone, beside a look-alike that must stay a real change.

use serde_json::{Value, json};

use crate::project::Project;

/// `x_thing.a`, configured as it is planned, among `others` that do not change.
fn among(others: Value, state: Value, live: Value, planned: Value) -> Project {
    let (mut resources, mut sides) = (
        json!({"x_thing": {"a": planned}}),
        json!({"x_thing.a": [state, live, planned]}),
    );
    resources["x_thing"]["a"]
        .as_object_mut()
        .unwrap()
        .retain(|name, value| name != "id" && !value.is_null());
    for (kind, attributes) in others.as_object().unwrap() {
        resources[kind] = json!({"b": {}});
        sides[format!("{kind}.b")] = json!([attributes, attributes, attributes]);
    }
    Project::new("")
        .file("main.tf.json", json!({"resource": resources}).to_string())
        .planned(sides)
}

fn found(project: &Project) -> String {
    project
        .audit()
        .findings()
        .join("; ")
        .replace("x_thing.a ", "")
}

#[rustfmt::skip]
#[test]
fn one_object_is_explained_only_on_evidence() {
    for (state, live, planned, expected) in [
        (json!({"scopes": ["a", "b"]}), json!({"scopes": ["a", "b"]}), json!({"scopes": ["b", "a"]}), "scopes pending -"),
        (json!({"scopes": ["b", "a"]}), json!({"scopes": ["a", "b"]}), json!({"scopes": ["b", "a"]}), "scopes perpetual reordered"),
        (json!({"dns_servers": ["b", "a"]}), json!({"dns_servers": ["a", "b"]}), json!({"dns_servers": ["b", "a"]}), "dns_servers drift -"),
        (json!({"v": []}), json!({"v": null}), json!({"v": []}), "v perpetual null-vs-empty"),
        (json!({"v": ["a"]}), json!({"v": ["a"]}), json!({"v": []}), "v pending -"),
        (json!({"password": "abcd1234"}), json!({"password": "****"}), json!({"password": "abcd1234"}), "password perpetual not-returned"),
        (json!({"password": "abcd1234"}), json!({"password": ""}), json!({"password": "abcd1234"}), "password perpetual not-returned"),
        (json!({"note": "kept"}), json!({"note": ""}), json!({"note": "kept"}), "note drift -"),
        (json!({"tags": {"a": "1"}}), json!({"tags": {"a": "1", "goog-x": "2"}}), json!({"tags": {"a": "1"}}), "tags[\"goog-x\"] perpetual server-added"),
        (json!({"tags": {"a": "1"}}), json!({"tags": {"a": "1", "cost": "2"}}), json!({"tags": {"a": "1"}}), "tags[\"cost\"] drift -"),
        (json!({"mode": "DEFAULT"}), json!({"mode": "DEFAULT"}), json!({"mode": null}), "mode pending -"),
        (json!({"mode": null}), json!({"mode": "DEFAULT"}), json!({"mode": null}), "mode perpetual server-default"),
        (json!({"network": "default"}), json!({"network": "default"}), json!({"network": null}), "network pending -"),
        (json!({"via": "n-1", "nat": null}), json!({"via": null, "nat": "n-1"}), json!({"via": "n-1", "nat": null}), "via perpetual wrong-field"),
        (json!({"via": null, "nat": "n-1"}), json!({"via": null, "nat": "n-1"}), json!({"via": "n-1", "nat": null}), "nat pending -; via pending -"),
        (json!({"m": {"a": [], "n": 1}}), json!({"m": {"a": null, "n": 1}}), json!({"m": {"a": [], "n": 1}}), "m.a perpetual null-vs-empty"),
        (json!({"role_name": "r", "role_id": "i"}), json!({"role_name": "r", "role_id": "i"}), json!({"role_name": "r", "role_id": null}), "role_id pending -"),
        (json!({"role_name": "", "role_id": "i"}), json!({"role_name": "", "role_id": "i"}), json!({"role_name": "r", "role_id": null}), "role_id pending -; role_name pending -"),
        (json!({"allow": [], "block": [{}]}), json!({"allow": [{}], "block": []}), json!({"allow": [], "block": [{}]}), "allow drift -; block[0] drift -"),
        (json!({"doc": "{\"escalate\":false}"}), json!({"doc": "{}"}), json!({"doc": "{\"escalate\":false}"}), "doc drift -"),
        (json!({"notes": {"a": "1"}}), json!({"notes": {"a": "1", "a.io/role-arn": "x"}}), json!({"notes": {"a": "1"}}), "notes[\"a.io/role-arn\"] drift -"),
        (json!({"image": "ami-xxxxxxxx"}), json!({"image": "ami-xxxxxxxx"}), json!({"image": "ami-0abc1234"}), "image pending -"),
        (json!({"v": ["deny", "allow"]}), json!({"v": ["allow", "deny"]}), json!({"v": ["deny", "allow"]}), "v drift -"),
        (json!({"doc": "{\"ttl\":3600}"}), json!({"doc": "{\"ttl\":3600}"}), json!({"doc": "{\"ttl\":\"1h\"}"}), "doc perpetual normalized"),
        (json!({"doc": "{\"ttl\":3600,\"n\":1}"}), json!({"doc": "{\"ttl\":3600,\"n\":1}"}), json!({"doc": "{\"ttl\":\"1h\",\"n\":2}"}), "doc pending -"),
    ] {
        assert_eq!(found(&among(json!({}), state, live.clone(), planned)), expected, "{live}");
    }
}

#[test]
fn a_zone_whose_removal_replaces_the_object_is_a_real_change() {
    let project = among(
        json!({}),
        json!({"zone": null}),
        json!({"zone": "1"}),
        json!({"zone": null}),
    );
    assert_eq!(found(&project), "zone perpetual server-default");
    let mut plan: Value =
        serde_json::from_slice(&std::fs::read(project.path("plan.json")).unwrap()).unwrap();
    let change = &mut plan["resource_changes"][0]["change"];
    (change["actions"], change["replace_paths"]) = (json!(["delete", "create"]), json!([["zone"]]));
    assert_eq!(
        found(&project.file("plan.json", plan.to_string())),
        "zone drift -"
    );
}

#[test]
fn a_second_owner_must_name_the_object_and_hold_the_value() {
    let side = |members: &[&str]| json!({"id": "g-1", "members": members});
    for (group, member, expected) in [
        ("g-1", "bo", "perpetual shared-ownership"),
        ("g-2", "bo", "drift -"),
        ("g-1", "cy", "drift -"),
    ] {
        let other = json!({"x_thing_member": {"id": "m", "group": group, "member": member}});
        assert_eq!(
            found(&among(
                other,
                side(&["al"]),
                side(&["al", "bo"]),
                side(&["al"])
            )),
            format!("members[1] {expected}")
        );
    }
}

#[test]
fn an_autoscaler_explains_only_a_count_within_its_bounds() {
    let side = |count| json!({"id": "s-1", "desired_count": count});
    let scaler = json!({"x_autoscaling_target": {"id": "t", "target": "s-1", "min_capacity": 2, "max_capacity": 6}});
    for (state, live, expected) in [
        (2, 5, "perpetual shared-ownership"),
        (2, 9, "drift -"),
        (5, 5, "pending -"),
    ] {
        assert_eq!(
            found(&among(scaler.clone(), side(state), side(live), side(2))),
            format!("desired_count {expected}")
        );
    }
}

#[test]
fn a_doubtful_difference_is_drift_and_says_what_would_settle_it() {
    let run = among(
        json!({}),
        json!({"note": "kept"}),
        json!({"note": ""}),
        json!({"note": "kept"}),
    )
    .audit();
    let finding = &run.json()["findings"][0];
    assert_eq!(finding["verdict"], "drift");
    assert_eq!(finding["undecided"]["suspected"], "not-returned");

    let next = finding["undecided"]["next"].as_str().unwrap();
    assert!(next.contains("tfsettle verify"), "{next}");
}

#[test]
fn the_tree_opens_a_document_at_its_difference() {
    let side = |ttl: Value| json!({"doc": json!({"inner": {"ttl": ttl}}).to_string()});
    let shown = among(
        json!({}),
        side(json!(3600)),
        side(json!(3600)),
        side(json!("1h")),
    )
    .offline("show")
    .out;
    assert!(
        shown
            .lines()
            .any(|line| line.contains(" ttl ") && line.contains("\"1h\"") && line.contains("3600")),
        "{shown}"
    );
}

const RULE: &str = "[[rule]]\nid = \"mine\"\nproviders = [\"x\"]\ntypes = [\"x_*\"]\npaths = [\"v\"]\n\
    behaviour = \"write-ignored\"\nsummary = \"It is kept.\"\nsource = \"https://example.com\"\n";

fn kept() -> Project {
    among(
        json!({}),
        json!({"v": "new"}),
        json!({"v": "old"}),
        json!({"v": "new"}),
    )
}

#[test]
fn a_users_rule_applies_from_the_config_directory_and_is_never_ignored_away() {
    let project = kept().file(".home/.config/tfsettle/rules/mine.toml", RULE);
    assert_eq!(found(&project), "v perpetual write-ignored");
    assert!(!project.offline("fix").out.contains("ignore_changes"));
    assert!(project.run("rules mine").out.contains("It is kept."));
    assert_eq!(
        project.offline("audit --format json --no-rules").findings(),
        ["x_thing.a v drift -"]
    );
}

#[test]
fn a_bad_rule_file_is_reported_with_its_line() {
    let project = kept().file("mine.toml", RULE.replace("write-ignored", "wrote"));
    project
        .offline("audit --rules mine.toml")
        .assert_fails_with(&["mine.toml:6", "wrote"]);
}

#[test]
fn an_accepted_finding_stays_visible_and_passes_until_it_expires() {
    for (rest, code) in [
        ("path = \"v\"", 0),
        ("path = \"v\"\nexpires = 2999-01-01", 0),
        ("path = \"v\"\nexpires = \"2001-01-01\"", 2),
        ("path = \"v\"\nverdict = \"perpetual\"", 2),
        ("path = \"w\"", 2),
    ] {
        let entry =
            format!("version = 1\n[[accept]]\naddress = \"x_*\"\nreason = \"known\"\n{rest}\n");
        let run = kept().file(".tfsettle.toml", entry).audit();
        assert_eq!((run.code, run.findings().len()), (code, 1), "{rest}");
        assert_eq!(
            run.json()["findings"][0]["accepted"]["reason"] == "known",
            code == 0
        );
        assert_eq!(run.err.contains("expired"), rest.contains("2001"));
    }
}

#[test]
fn an_unstable_expression_does_not_hide_drift() {
    let project = Project::new("resource \"x_thing\" \"a\" {\n  v = \"read # ${timestamp()}\"\n}");
    let project = project
        .planned(json!({"x_thing.a": [{"v": "read # then"}, {"v": "sudo"}, {"v": "read # now"}]}));
    assert_eq!(found(&project), "v drift -");
}

#[test]
fn a_secret_within_any_kind_of_text_hides_it() {
    for text in [
        "a: 1\npassword: hunter22",
        "<a><token>hunter22</token></a>",
        "pg://u:hunter22/x@h",
        r#"[{"Name":"DB_PASSWORD","Value":"hunter22"}]"#,
    ] {
        let project = among(
            json!({}),
            json!({"v": text}),
            json!({"v": text}),
            json!({"v": "new"}),
        );
        assert!(
            !(project.offline("show").out + &project.audit().out).contains("hunter22"),
            "{text}"
        );
    }
}

#[test]
fn a_computed_copy_of_a_document_is_a_finding_only_where_it_changes_by_itself() {
    let side = |image: &str, replicas: u8| json!({"manifest": {"spec": {"image": image}}, "object": {"spec": {"image": image, "replicas": replicas}}});
    let main = "resource \"x_thing\" \"a\" {\n  manifest = { spec = { image = \"new\" } }\n}";
    let changed = |replicas: u8| {
        let sides = [side("old", 1), side("old", 1), side("new", replicas)];
        let project = Project::new(main).planned(json!({"x_thing.a": sides}));
        project.audit().listed("attribute")
    };

    assert_eq!(changed(1), ["x_thing.a manifest pending -"]);
    assert_eq!(changed(2).len(), 2);
}
