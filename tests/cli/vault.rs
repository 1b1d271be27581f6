//! The Vault fetcher against a scripted server on loopback.

use serde_json::{Value, json};

use crate::project::Project;
use crate::servers::{Answer, Scripted, answer, answer_with, free_port};

/// Answers each policy by its name.
fn server() -> Scripted {
    let mut has_limited = false;
    Scripted::new(move |heard| match heard.path.rsplit('/').next().unwrap() {
        "401" => answer(401, json!({"errors": ["who is canary-token?"]})),
        "403" => answer(
            403,
            json!({"errors": ["permission denied for canary-token"]}),
        ),
        "429" => answer_with(429, "Retry-After: 3600", ""),
        "429-once" if !std::mem::replace(&mut has_limited, true) => {
            answer_with(429, "Retry-After: 1", "")
        }
        "500" => answer(500, "canary-token"),
        "503" => answer(503, json!({"errors": ["Vault is sealed"]})),
        "cut-off" => {
            Answer::Raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{\"data\": {".into())
        }
        "stalled" => Answer::Silence,
        "proxy" => answer(404, "not found"),
        "gone" => answer(404, json!({"errors": []})),
        "edited" => answer(200, json!({"data": {"policy": "edited"}})),
        _ => answer(200, json!({"data": {"policy": "p"}})),
    })
}

const FAULTS: [(&str, &str); 8] = [
    ("401", "log in again"),
    ("403", "read capability"),
    ("429", "limiting requests"),
    ("500", "500 Internal"),
    ("503", "sealed"),
    ("cut-off", "broke off"),
    ("proxy", "as Vault does"),
    ("stalled", "within 3 s"),
];

fn policies(names: &[&str], address: &str) -> Project {
    let main = format!(
        "resource \"vault_policy\" \"p\" {{\n  for_each = toset({})\n  policy = \"p\"\n}}",
        json!(names)
    );
    let state: Value = names
        .iter()
        .map(|name| {
            (
                format!("vault_policy.p[{}]", json!(name)),
                json!({"id": name, "policy": "p"}),
            )
        })
        .collect();
    Project::new(&main)
        .state(state)
        .env("VAULT_ADDR", address)
        .env("VAULT_TOKEN", "canary-token")
}

#[test]
fn each_failure_costs_only_its_own_resource() {
    let server = server();
    let names = [
        &FAULTS.map(|(name, _)| name)[..],
        &["429-once", "edited", "fine", "gone"],
    ]
    .concat();
    let run = policies(&names, &server.url)
        .env("TFSETTLE_TIMEOUT", "3")
        .run("audit --format json");
    assert_eq!(
        run.findings(),
        [
            "vault_policy.p[\"edited\"] policy drift -",
            "vault_policy.p[\"gone\"] - drift -"
        ]
    );
    assert_eq!(run.unchecked().len(), FAULTS.len(), "{:?}", run.unchecked());
    for (line, (name, words)) in run.unchecked().iter().zip(FAULTS) {
        assert!(
            line.contains(&format!("[\"{name}\"]")) && line.contains(words),
            "{line}"
        );
    }
    let calls = |name: &str| {
        server
            .heard()
            .iter()
            .filter(|heard| heard.path.ends_with(name))
            .count()
    };
    assert_eq!(
        ["/403", "/429", "/429-once", "/500", "/cut-off"].map(calls),
        [1, 1, 2, 3, 3]
    );
    assert!(
        !run.out.contains("canary") && server.heard().iter().all(|heard| heard.method == "GET")
    );
}

#[test]
fn a_failed_fetch_is_never_clean() {
    let address = server().url;
    assert_eq!(policies(&["fine"], &address).run("audit").code, 0);
    let faulty = FAULTS.map(|(name, words)| {
        (
            policies(&[name, "fine"], &address).env("TFSETTLE_TIMEOUT", "3"),
            words,
        )
    });
    for (project, words) in faulty.into_iter().chain([
        (
            policies(&["fine"], &format!("http://127.0.0.1:{}", free_port())),
            "cannot reach Vault",
        ),
        (policies(&["fine"], ""), "export VAULT_ADDR"),
        (
            policies(&["fine"], &address).env("VAULT_TOKEN", ""),
            "export VAULT_TOKEN",
        ),
    ]) {
        let run = project.run("audit");
        assert!(
            run.code == 1 && run.out.contains(words) && run.out.contains("vault_policy.p["),
            "{}",
            run.out
        );
    }
}

#[test]
fn a_name_stays_within_its_path() {
    let server = server();
    let project = policies(&["a?b#c", "up"], &server.url);
    let state = project
        .read("terraform.tfstate")
        .replace("\"id\":\"up\"", "\"id\":\"../../../aws/creds/x\"");
    assert_eq!(
        project
            .file("terraform.tfstate", state)
            .run("audit --format json")
            .unchecked()
            .len(),
        1
    );
    assert!(matches!(&server.heard()[..], [only] if only.path == "/v1/sys/policies/acl/a%3Fb%23c"));
}

#[test]
fn a_standby_sends_the_saved_token_on_once() {
    let standby = |next: String| {
        Scripted::new(move |heard| answer_with(307, &format!("Location: {next}{}", heard.path), ""))
    };
    let active = server();
    let first = standby(active.url.clone());
    let project = |address| {
        policies(&["edited"], address)
            .env("VAULT_TOKEN", "")
            .file(".home/.vault-token", "saved\n")
    };
    assert_eq!(project(&first.url).run("audit").code, 2);
    assert_eq!(
        project(&standby(first.url.clone()).url).run("audit").code,
        1
    );
    assert!(matches!(&active.heard()[..], [only] if only.header("x-vault-token") == "saved"));
}

#[test]
fn the_proxy_is_used_but_not_for_loopback() {
    let (proxy, direct) = (server(), server());
    for address in ["http://vault.invalid", &direct.url] {
        assert_eq!(
            policies(&["fine"], address)
                .env("HTTP_PROXY", &proxy.url)
                .run("audit")
                .code,
            0
        );
    }
    assert!(
        matches!(&proxy.heard()[..], [only] if only.path.starts_with("http://vault.invalid/v1/"))
    );
}

#[test]
fn a_module_reads_through_the_provider_that_it_was_passed() {
    let (unused, used) = (server(), server());
    let (default, other) = (&unused.url, &used.url);
    let main = format!(
        "provider \"vault\" {{\n  alias = \"eu\"\n  address = \"{other}\"\n  token = \"own\"\n  namespace = \"a\"\n}}\n\
         module \"m\" {{\n  source = \"./m\"\n  providers = {{ vault = vault.eu }}\n}}"
    );
    let project = policies(&[], default)
        .file("main.tf", main)
        .file("m/main.tf", "module \"n\" {\n  source = \"./n\"\n}")
        .file("m/n/main.tf", "resource \"vault_policy\" \"p\" {}")
        .state(json!({"module.m.module.n.vault_policy.p": {"id": "fine", "namespace": "b"}}));
    assert_eq!(project.run("audit").code, 0);
    assert!(unused.heard().is_empty());
    assert_eq!(
        ["x-vault-token", "x-vault-namespace"].map(|name| used.heard()[0].header(name).to_owned()),
        ["own", "a/b"]
    );
}

#[test]
fn a_plan_or_live_none_contacts_nothing() {
    let server = server();
    let side = json!({"id": "fine", "policy": "p"});
    let project = policies(&["fine"], &server.url)
        .planned(json!({"vault_policy.p[\"fine\"]": [side, side, side]}));
    assert_eq!(
        [
            project.run("audit --live none").code,
            project.run("audit --plan plan.json").code
        ],
        [0, 0]
    );
    assert!(server.heard().is_empty());
}

#[test]
fn the_namespace_of_a_login_or_a_header_is_the_one_that_is_read() {
    let header = |name: &str, value: &str| {
        format!("headers {{\n  name = \"{name}\"\n  value = \"{value}\"\n}}\n")
    };
    for block in [
        "auth_login_jwt {\n  namespace = \"team\"\n}\n".into(),
        header("x-vault-namespace", "team"),
    ] {
        let (server, provider) = (
            server(),
            format!(
                "provider \"vault\" {{\n{block}{}}}",
                header("X-Gate", "open")
            ),
        );
        assert_eq!(
            policies(&["fine"], &server.url)
                .file("provider.tf", provider)
                .run("audit")
                .code,
            0
        );
        assert_eq!(
            ["x-vault-namespace", "x-gate"].map(|name| server.heard()[0].header(name).to_owned()),
            ["team", "open"]
        );
    }
}
