//! States in the formats other than 4.

use serde_json::json;

use crate::project::Project;

const MAIN: &str = r#"resource "x_host" "h" {
  count = 1
  size  = 2
  tags  = { "a.b" = "new" }
}"#;

#[test]
fn format_3_flat_attributes_and_a_shown_state_are_all_compared() {
    let flat = json!({"id": "i", "size": "2", "tags.%": "1", "tags.a.b": "old"});
    let named = json!({"mode": "managed", "type": "x_host", "name": "h", "provider": "provider.x"});
    let with = |more: serde_json::Value| {
        named
            .as_object()
            .unwrap()
            .clone()
            .into_iter()
            .chain(more.as_object().unwrap().clone())
            .collect::<serde_json::Value>()
    };
    let shown = with(
        json!({"index": 0, "provider_name": "x", "values": {"id": "i", "size": 2, "tags": {"a.b": "old"}}}),
    );
    for state in [
        json!({"version": 3, "modules": [{"path": ["root"], "resources": {"x_host.h": with(json!({"primary": {"id": "i", "attributes": flat}}))}}]}),
        json!({"version": 4, "resources": [with(json!({"instances": [{"index_key": 0, "attributes_flat": flat}]}))]}),
        json!({"format_version": "1.0", "values": {"root_module": {"resources": [shown]}}}),
    ] {
        let run = Project::new(MAIN)
            .file("terraform.tfstate", state.to_string())
            .audit();
        assert_eq!(
            run.findings(),
            ["x_host.h[0] tags[\"a.b\"] pending -"],
            "{state}"
        );
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    Project::new(MAIN)
        .file("terraform.tfstate", "{\"version\": 5}")
        .audit()
        .assert_fails_with(&["format 5"]);
}

const ENCRYPTED: &str = r#"variable "phrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "own" {
      passphrase = var.phrase
    }
    method "aes_gcm" "own" {
      keys = key_provider.pbkdf2.own
    }
    state {
      method = method.aes_gcm.own
    }
  }
}
"#;

const DATA: &str = "resource \"terraform_data\" \"d\" {\n  input = \"kept\"\n}\n";

fn encrypted(settings: &str) -> Project {
    let project = Project::new(DATA)
        .file("settings.tf", settings)
        .env("TF_VAR_phrase", "canary-correct-horse");
    let project = project.file("key.sh", "echo '{\"magic\":\"OpenTofu-External-Key-Provider\",\"version\":1}'\nread _\n\
        echo '{\"keys\":{\"encryption_key\":\"AAAAAAAAAAAAAAAAAAAAAA==\",\"decryption_key\":\"AAAAAAAAAAAAAAAAAAAAAA==\"},\"meta\":{\"external_data\":{}}}'\n");
    project.apply("tofu", &project.path(""));
    assert!(project.read("terraform.tfstate").contains("encrypted_data"));
    project
}

#[test]
#[ignore = "needs OpenTofu"]
fn an_encrypted_state_opens_with_its_passphrase_from_wherever_tofu_takes_it() {
    let project = encrypted(ENCRYPTED).env("PATH", "/none");
    assert_eq!(project.run("audit").code, 0);
    let run = project.run("audit --var phrase=canary-wrong-passphrase");
    run.assert_fails_with(&["passphrase does not open it"]);
    assert!(!run.err.contains("canary"));

    let mut project = project.file("settings.tf", "");
    project.run("audit").assert_fails_with(&["no passphrase"]);
    for exported in [
        "key_provider \"pbkdf2\" \"own\" {\n  passphrase = \"canary-correct-horse\"\n}",
        r#"{"key_provider": {"pbkdf2": {"own": {"passphrase": "canary-correct-horse"}}}}"#,
    ] {
        project = project.env("TF_ENCRYPTION", exported);
        assert_eq!(project.run("audit").code, 0);
    }
}

#[test]
#[ignore = "needs OpenTofu"]
fn another_key_provider_goes_through_tofu() {
    let external = ENCRYPTED.replace("pbkdf2", "external").replace(
        "passphrase = var.phrase",
        "command = [\"/bin/sh\", \"key.sh\"]",
    );
    let project = encrypted(&external).env("PATH", "/none");
    project
        .run("audit")
        .assert_fails_with(&["not a passphrase", "tofu is not installed"]);
    let run = project
        .env(
            "PATH",
            &crate::project::tools().join("bin").to_string_lossy(),
        )
        .run("audit");
    assert_eq!(run.code, 0, "{}", run.err);
}
