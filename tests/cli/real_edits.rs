//! A seeded property: with no history and no rule, an edit that looks like a respelling is never noise.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::project::Project;

const ROUNDS: u64 = 4;
const EDITS_IN_A_ROUND: usize = 300;

/// Names that suggest every kind of value, so that no word list can pass for evidence.
const NAMES: &[&str] = &[
    "bound_subject",
    "bound_audiences",
    "owner",
    "protocol",
    "type",
    "region",
    "regions",
    "scopes",
    "tags",
    "domain",
    "hostname",
    "issuer",
    "url",
    "path",
    "user_data",
    "data_json",
    "policy",
    "config",
    "script",
    "filter",
    "description",
    "role",
    "key_id",
    "network",
    "cidr",
    "engine_version",
    "zone",
    "mode",
    "public_key",
    "timeout",
    "v",
];

/// A way to edit a value: what was applied, and what is configured now. `None` is an argument that is left out.
type Edit = fn(&mut Rng) -> [Option<Value>; 2];

const EDITS: &[Edit] = &[
    recased,
    with_ending,
    reordered,
    laid_out,
    shortened,
    emptied,
    deleted,
];

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(3..9)).map(|_| rng.lowercase()).collect()
}

/// People edit in both directions.
fn either_way(rng: &mut Rng, a: Value, b: Value) -> [Option<Value>; 2] {
    let mut pair = [Some(a), Some(b)];
    rng.shuffle(&mut pair);
    pair
}

fn recased(rng: &mut Rng) -> [Option<Value>; 2] {
    let word = word(rng);
    let forms = [
        format!("{word}@example.com"),
        format!("{word}.example.com"),
        format!("https://{word}.example.com/"),
        format!("/subscriptions/1/resourcegroups/{word}"),
        format!("{:08x}-aaaa-bbbb-cccc-0123456789ab", rng.u32(..)),
        "true".into(),
        word,
    ];
    let text = rng.choice(forms).unwrap();
    let capitals = rng.usize(1..=text.len());
    let other = text[..capitals].to_uppercase() + &text[capitals..];
    let other = if other == text {
        text.to_uppercase()
    } else {
        other
    };
    either_way(rng, json!(text), json!(other))
}

fn with_ending(rng: &mut Rng) -> [Option<Value>; 2] {
    let word = word(rng);
    let forms = [
        (format!("https://{word}.example.com"), '/'),
        (format!("https://example.com/{word}"), '/'),
        (format!("secret/{word}"), '/'),
        (format!("{word}.example.com"), '.'),
    ];
    let (text, ending) = rng.choice(forms).unwrap();
    let pair = [json!(text), json!(format!("{text}{ending}"))];
    let [a, b] = if rng.bool() {
        pair
    } else {
        pair.map(|one| json!([one]))
    };
    either_way(rng, a, b)
}

fn reordered(rng: &mut Rng) -> [Option<Value>; 2] {
    let has_priorities = rng.bool();
    let element = |index| match has_priorities {
        true => json!({"name": word(rng), "priority": index}),
        false => json!(format!("{index}{}", word(rng))),
    };
    let sorted: Vec<Value> = (1..5).map(element).collect();
    let mut other = sorted.clone();
    other.rotate_left(rng.usize(1..4));
    either_way(rng, json!(sorted), json!(other))
}

fn laid_out(rng: &mut Rng) -> [Option<Value>; 2] {
    let word = word(rng);
    let document = json!({"a": word, "b": [1, 2]});
    let policy = |action| json!({"Statement": [{"Effect": "Allow", "Action": action}]}).to_string();
    let pem =
        |body: &str| format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    let forms = [
        (document.to_string(), format!("{document:#}")),
        (r#"{"port":80}"#.into(), r#"{"port":"80"}"#.into()),
        (policy(json!("s3:Get")), policy(json!(["s3:Get"]))),
        (
            format!("a: {word}\nb: 1\n"),
            format!("b: 1\n# why\na: {word}\n"),
        ),
        (
            format!("<a><{word}/></a>"),
            format!("<a>\n  <{word}/>\n</a>"),
        ),
        (
            format!("#!/bin/sh\n{word}"),
            format!("#!/bin/sh\r\n{word}\r\n"),
        ),
        (format!("#!/bin/sh\n{word}"), format!("#!/bin/sh\n{word}\n")),
        (format!("a AND {word}"), format!("a  AND\n {word}")),
        (
            format!("ssh-rsa {word}"),
            format!("ssh-rsa {word} me@laptop"),
        ),
        (pem("QUJDREVG"), pem("QUJD\nREVG")),
    ];
    let (a, b) = rng.choice(forms).unwrap();
    either_way(rng, json!(a), json!(b))
}

fn shortened(rng: &mut Rng) -> [Option<Value>; 2] {
    let word = word(rng);
    let minor = format!("8.{}", rng.u8(..));
    let forms = [
        (
            format!("arn:aws:iam::111122223333:role/{word}"),
            word.clone(),
        ),
        (format!("projects/p/global/networks/{word}"), word),
        (format!("{minor}.35"), minor),
        ("10.0.0.5/24".into(), "10.0.0.0/24".into()),
    ];
    let (long, short) = rng.choice(forms).unwrap();
    either_way(rng, json!(long), json!(short))
}

fn emptied(rng: &mut Rng) -> [Option<Value>; 2] {
    let empty = rng.choice([json!(""), json!([]), json!({})]).unwrap();
    let mut pair = [Some(empty), None];
    rng.shuffle(&mut pair);
    pair
}

fn deleted(rng: &mut Rng) -> [Option<Value>; 2] {
    let values = [
        json!(0),
        json!("DEFAULT"),
        json!("TYPE_UNSPECIFIED"),
        json!("eu-west-1a"),
        json!({"example.com/config-hash": word(rng)}),
    ];
    [rng.choice(values), None]
}

/// Objects whose state and live values are what was applied, and whose configuration has one edit each.
fn edited_project(rng: &mut Rng) -> (Project, Map<String, Value>) {
    let mut blocks = Map::new();
    let mut sides = Map::new();
    for index in 0..EDITS_IN_A_ROUND {
        let edit = EDITS[index % EDITS.len()];
        let name = *rng.choice(NAMES).unwrap();
        let [applied, configured] = edit(rng);

        // A provider's default takes the place of a zero that is deleted.
        let default = (applied == Some(json!(0))).then(|| json!(30));
        let stored = json!({name: applied});
        let planned = json!({name: configured.clone().or(default)});
        let arguments = configured.map_or(json!({}), |value| json!({name: value}));

        blocks.insert(format!("r{index}"), arguments);
        sides.insert(
            format!("x_thing.r{index}"),
            json!([stored, stored, planned]),
        );
    }

    let main = json!({"resource": {"x_thing": blocks}});
    let project = Project::new("")
        .file("main.tf.json", format!("{main:#}"))
        .planned(sides.clone().into());
    (project, sides)
}

#[test]
fn an_edit_without_history_or_rule_is_never_noise_and_is_never_undone() {
    for seed in 0..ROUNDS {
        let (project, sides) = edited_project(&mut Rng::with_seed(seed));
        let report = project.audit().json();
        let findings = report["findings"].as_array().unwrap();

        for (address, sides) in &sides {
            let mut own = findings
                .iter()
                .filter(|found| found["address"] == **address)
                .peekable();
            assert!(own.peek().is_some(), "seed {seed}: no finding for {sides}");

            for finding in own {
                let context = format!("seed {seed}: {sides} gave {finding:#}");
                assert_eq!(finding["verdict"], "pending", "{context}");
                assert_eq!(finding["confidence"], "likely", "{context}");
                assert!(finding["cause"].is_null(), "{context}");
                assert!(finding["undecided"]["next"].is_string(), "{context}");

                let is_pressed =
                    |fix: &Value| fix["safety"] == "safe" || fix["recommended"] == true;
                let fixes = finding["fixes"].as_array().unwrap();
                assert!(!fixes.iter().any(is_pressed), "{context}");
            }
        }

        let before = project.files();
        project.offline("fix --write --unsafe");
        assert!(before == project.files(), "seed {seed}: an edit was undone");
    }
}
