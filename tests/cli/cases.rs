//! Every folder in `tests/cases`.

use crate::project::Project;

pub fn cases() -> Vec<(String, Project)> {
    let entries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases"))
        .unwrap()
        .map(Result::unwrap);
    let folders = entries.filter(|entry| entry.path().is_dir());
    let cases: Vec<_> = folders
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                Project::copy_of(entry.path()),
            )
        })
        .collect();
    assert!(!cases.is_empty());
    cases
}

#[test]
fn the_findings_are_the_expected_ones() {
    for (name, project) in cases() {
        let (before, run, expected) = (
            project.files(),
            project.audit(),
            project.read("expected.txt"),
        );
        let mut found = run.listed("attribute");
        found.dedup();
        assert_eq!(found, expected.lines().collect::<Vec<_>>(), "{name}");
        assert_eq!(run.code, if expected.is_empty() { 0 } else { 2 }, "{name}");
        assert!(before == project.files(), "{name}: the audit wrote a file");
    }
}

#[test]
fn fixes_are_written_once_and_never_for_a_real_change() {
    for (name, project) in cases() {
        let (before, run) = (project.files(), project.offline("fix --write --unsafe"));
        let (after, expected) = (project.files(), project.read("expected.txt"));
        if expected.lines().all(|line| line.ends_with(" -")) {
            assert!(before == after, "{name} was edited");
        } else {
            insta::assert_snapshot!(name.as_str(), run.out);
        }
        project.offline("fix --write --unsafe");
        assert!(
            after == project.files(),
            "{name}: a second run edited again"
        );
    }
}

#[test]
fn files_as_windows_saves_them_give_the_same_findings() {
    for (name, project) in cases() {
        let clean = project.audit().findings();
        let resaved = project
            .files()
            .into_iter()
            .fold(project, |project, (path, bytes)| {
                let text = format!("\u{feff}{}", String::from_utf8(bytes).unwrap());
                match path.extension().and_then(|extension| extension.to_str()) {
                    Some("json") => project.file(
                        path,
                        text.encode_utf16()
                            .flat_map(u16::to_le_bytes)
                            .collect::<Vec<_>>(),
                    ),
                    // Terraform keeps the line ends within a heredoc, so there they are a real change.
                    _ if text.contains("<<") => project.file(path, text),
                    _ => project.file(path, text.replace('\n', "\r\n")),
                }
            });
        assert_eq!(resaved.audit().findings(), clean, "{name}");
    }
}

#[test]
fn the_demo_has_all_five_reports() {
    let run = Project::new("").run("demo");
    assert_eq!(run.code, 2);
    for cause in [
        "server-default",
        "server-added",
        "wrong-field",
        "deprecated-alias",
        "removal-ignored",
        "normalized",
    ] {
        assert!(run.out.contains(&format!("({cause})")), "{cause}");
    }
}

#[test]
fn a_plan_alone_still_explains() {
    let project = Project::copy_of("tests/cases/google-bigquery-role-alias");
    let run = Project::new("").file("plan.json", project.read("plan.json"));
    std::fs::remove_file(run.path("terraform.tfstate")).unwrap();
    assert_eq!(
        run.audit().findings(),
        ["google_bigquery_dataset.sales access[0].role perpetual normalized"]
    );
}

#[test]
fn without_rules_a_doubtful_difference_is_real() {
    let run = Project::copy_of("tests/cases/google-bigquery-role-alias")
        .offline("audit --format json --no-rules");
    assert_eq!(
        run.findings(),
        ["google_bigquery_dataset.sales access[0].role drift -"]
    );
}

#[test]
fn show_marks_the_attribute_and_says_where_it_came_from() {
    insta::assert_snapshot!(
        Project::copy_of("tests/cases/vault-token-role-policy-case")
            .offline("show")
            .out
    );
}
