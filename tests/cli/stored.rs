//! What users stored with a release must open in every later one. The samples in `tests/stored` are never edited.

use serde_json::json;

use crate::project::Project;
use crate::terminal::Terminal;

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/tests/stored/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn drifted() -> Project {
    Project::new("")
        .planned(json!({"acme_queue.a": [{"tier": null}, {"tier": "standard"}, {"tier": null}]}))
}

#[test]
fn a_snapshot_of_version_1_opens() {
    let project = Project::new("").file("s", sample("snapshot-1.json"));
    let run = project.run("audit --format json --snapshot s");
    assert_eq!(
        run.findings(),
        ["google_bigquery_dataset.sales access[0].role perpetual normalized"]
    );
    assert!(
        run.json()["findings"][0]["fixes"][0]["diff"]
            .as_str()
            .unwrap()
            .contains("+    role          = \"OWNER\"")
    );
    assert!(
        project
            .run("show --snapshot s")
            .out
            .contains("<- perpetual")
    );
}

#[test]
fn rules_of_version_1_open() {
    let run = drifted()
        .file("r.toml", sample("rules-1.toml"))
        .offline("audit --format json --rules r.toml");
    assert_eq!(
        run.findings(),
        ["acme_queue.a tier perpetual server-default"]
    );
}

#[test]
fn accepted_findings_of_version_1_open() {
    let run = drifted()
        .file(".tfsettle.toml", sample("accepted-1.toml"))
        .audit();
    assert_eq!(
        run.json()["findings"][0]["accepted"],
        json!({"reason": "Raised for the sale", "expires": "2999-01-31"})
    );
}

#[test]
fn fetchers_of_version_1_open() {
    let project = Project::new("")
        .state(json!({"acme_queue.a": {"tier": "basic"}}))
        .file("f.toml", sample("fetchers-1.toml"));
    assert_eq!(
        project.run("show --format json --fetcher f.toml").json()["resources"][0]["live"],
        json!({"tier": "standard"})
    );
}

#[test]
fn a_config_and_a_theme_of_version_1_open() {
    let project = drifted()
        .file(
            ".home/.config/tfsettle/config.toml",
            sample("config-1.toml"),
        )
        .file(
            ".home/.config/tfsettle/themes/mine.toml",
            sample("theme-1.toml"),
        );
    let mut terminal = Terminal::run(&project, "exec \"$T\" --plan plan.json", (160, 50));
    let output = terminal.shows("F2 fix").output();
    assert!(output.contains("38;2;1;2;3") && output.contains("?1000h") && output.is_ascii());
}
