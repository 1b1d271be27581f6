//! Fetchers that users plug in, the two shipped examples among them.

use serde_json::json;

use crate::project::Project;
use crate::servers::{Scripted, answer, answer_with};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/fetchers");
const GITHUB: &str = include_str!("../../assets/fetchers/github.toml");

fn repository(full_name: &str, url: &str) -> Project {
    Project::new("resource \"github_repository\" \"r\" {\n  visibility = \"private\"\n  has_wiki = true\n}")
        .state(json!({"github_repository.r": {"full_name": full_name, "visibility": "private", "has_wiki": true}}))
        .env("GITHUB_API_URL", url)
        .env("GITHUB_TOKEN", "canary-token")
}

#[test]
fn a_toml_fetcher_loads_from_the_users_directory_and_never_the_audited_one() {
    let server =
        Scripted::new(|_| answer(200, json!({"visibility": "public", "echo": "canary-token"})));
    let project = repository("acme/a b?c", &server.url)
        .file("fetchers/github.toml", GITHUB)
        .file(".tfsettle/fetchers/github.toml", GITHUB);
    assert!(project.run("audit").code == 0 && server.heard().is_empty());

    let project = project.file(
        ".home/.config/tfsettle/fetchers/github.toml",
        format!("\u{feff}{}", GITHUB.replace('\n', "\r\n")),
    );
    let run = project.run("audit --format json");
    assert_eq!(run.findings(), ["github_repository.r visibility drift -"]);
    assert_eq!(
        run.unchecked(),
        ["github_repository.r: the fetcher does not read has_wiki"]
    );
    let heard = &server.heard()[0];
    assert_eq!(
        [&*heard.path, heard.header("authorization")],
        ["/repos/acme/a%20b%3Fc", "Bearer canary-token"]
    );
    assert!(!project.run("show --format json").out.contains("canary"));
}

#[test]
fn a_state_cannot_steer_the_credential() {
    let elsewhere = Scripted::new(|_| answer(200, "{}"));
    let location = format!("Location: {}", elsewhere.url);
    let server = Scripted::new(move |_| answer_with(302, &location, ""));
    for name in ["acme/../../user", "acme/moved"] {
        assert_eq!(
            repository(name, &server.url)
                .run(&format!("audit --fetcher '{EXAMPLES}/github.toml'"))
                .code,
            1
        );
    }
    assert_eq!((server.heard().len(), elsewhere.heard().len()), (1, 0));
    for (text, words) in [
        (
            GITHUB.replace("{env.GITHUB_API_URL}", "https://{name}"),
            ["host", "own.toml:6"],
        ),
        (GITHUB.replace("auth =", "oath ="), ["oath", "own.toml:7"]),
        (
            GITHUB.replace("version = 1", "version = 2"),
            ["version 2", "own.toml"],
        ),
    ] {
        repository("a/b", "")
            .file("own.toml", text)
            .run("audit --fetcher own.toml")
            .assert_fails_with(&words);
    }
}

fn files(names: &[&str]) -> Project {
    let main = format!(
        "resource \"local_file\" \"f\" {{\n  for_each = toset({})\n  content = \"kept\"\n}}",
        json!(names)
    );
    let state = names.iter().map(|name| {
        (
            format!("local_file.f[\"{name}\"]"),
            json!({"filename": name, "content": "kept"}),
        )
    });
    Project::new(&main).state(state.collect())
}

#[test]
#[ignore = "needs Python"]
fn the_example_command_reads_files() {
    let project = files(&["edited", "gone", "same"])
        .file("edited", "new")
        .file("same", "kept");
    let project = project.env(
        "PATH",
        &crate::project::tools().join("bin").to_string_lossy(),
    );
    let run = project.run(&format!(
        "audit --format json --fetcher '{EXAMPLES}/local-file.toml'"
    ));
    assert_eq!(
        run.findings(),
        [
            "local_file.f[\"edited\"] content drift -",
            "local_file.f[\"gone\"] - drift -"
        ]
    );
}

#[test]
fn a_faulty_command_costs_one_object_and_is_started_again() {
    let script = r#"while read -r line; do case $line in
        *a-hangs*) sleep 600 ;;
        *b-floods*) cat /dev/zero ;;
        *c-fine*) printf '%s\n' '{"version": 1, "address": "local_file.f[\"c-fine\"]", "attributes": {"content": "new"}}' ;;
        *d-ends*) exit 1 ;;
        *e-garbles*) echo canary ;;
    esac; done"#;
    let fetcher = "version = 1\n[[command]]\ntypes = [\"local_*\"]\nprogram = \"sh\"\narguments = [\"f $x.sh\"]\ntimeout_seconds = 3";
    let project = files(&["a-hangs", "b-floods", "c-fine", "d-ends", "e-garbles"])
        .file("own/f $x.sh", script)
        .file("own/f.toml", fetcher);
    let run = project
        .env("PATH", "/usr/bin:/bin")
        .run("audit --format json --fetcher own/f.toml");
    assert_eq!(run.findings(), ["local_file.f[\"c-fine\"] content drift -"]);
    let expected = [
        "within 3 s",
        "limit of 16 MiB",
        "without an answer",
        "no answer",
    ];
    assert!(
        run.unchecked().len() == 4
            && run
                .unchecked()
                .iter()
                .zip(expected)
                .all(|(line, words)| line.contains(words)),
        "{}",
        run.out
    );
    assert!(!run.out.contains("canary"));
}
