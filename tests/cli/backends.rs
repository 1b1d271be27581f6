//! Backends against scripted servers, built from their documentation.

use serde_json::json;

use crate::project::Project;
use crate::servers::{Scripted, answer, answer_with};

const DATA: &str = "resource \"terraform_data\" \"d\" {\n  input = terraform.workspace\n}\n";

fn state_of(workspace: &str) -> String {
    Project::new("")
        .state(json!({"terraform_data.d": {"id": "i", "input": workspace}}))
        .read("terraform.tfstate")
}

fn with_backend(block: &str) -> Project {
    Project::new(DATA).file("backend.tf", format!("terraform {{\n{block}\n}}"))
}

#[test]
fn a_missing_workspace_an_empty_state_and_a_denied_read_differ() {
    let server =
        Scripted::new(
            |heard| match (heard.path.as_str(), heard.header("authorization")) {
                ("/empty", _) => answer(204, ""),
                (_, "Basic dXNlcjpjYW5hcnktd29yZA==") => answer(200, state_of("default")),
                _ => answer(403, "canary-word"),
            },
        );
    let at = |path: &str| {
        with_backend(&format!(
            "backend \"http\" {{\n  address = \"{}{path}\"\n}}",
            server.url
        ))
    };
    let project = at("/s?key=canary")
        .env("TF_HTTP_USERNAME", "user")
        .env("TF_HTTP_PASSWORD", "canary-word");
    assert_eq!(project.audit().code, 0);
    project
        .offline("audit --workspace typo")
        .assert_fails_with(&["\"typo\" does not exist"]);
    at("/empty")
        .audit()
        .assert_fails_with(&["there is no state at"]);
    let denied = at("/s?key=canary").audit();
    denied.assert_fails_with(&["denied the read"]);
    assert!(!denied.err.contains("canary"));

    let by_url = format!("audit --live none --state {}/s", server.url);
    assert_eq!(project.run(&by_url).code, 0);
    project
        .env("TF_HTTP_ADDRESS", "https://state.invalid/s")
        .run(&by_url)
        .assert_fails_with(&["denied"]);
    assert!(server.heard().iter().all(|heard| heard.method == "GET"));
}

#[test]
fn what_init_recorded_completes_a_partial_block_and_a_plan_needs_no_backend() {
    let server = Scripted::new(|_| answer(200, state_of("default")));
    let record = json!({"version": 3, "backend": {"type": "http", "config": {"address": server.url, "username": null}}});
    let project = with_backend("backend \"http\" {}")
        .file(".terraform/terraform.tfstate", record.to_string());
    assert_eq!((project.audit().code, server.heard().len()), (0, 1));
    let side = json!({"id": "i", "input": "default"});
    let project = project.planned(json!({"terraform_data.d": [side, side, side]}));
    assert_eq!((project.audit().code, server.heard().len()), (0, 1));
}

#[test]
fn a_state_that_terraform_is_writing_is_not_taken_for_empty() {
    let project = Project::new(DATA)
        .file("terraform.tfstate", "")
        .file(".terraform.tfstate.lock.info", "{}");
    project.audit().assert_fails_with(&["Terraform is writing"]);
}

#[test]
fn hcp_terraform_is_paged_and_its_token_stays_on_its_host() {
    let archive = Scripted::new(|heard| answer(200, state_of(heard.path.trim_start_matches('/'))));
    let downloads = archive.url.clone();
    let api = Scripted::new(move |heard| {
        let path: Vec<&str> = heard.path.split(['/', '?']).skip(3).collect();
        let listed = |name, next| json!({"data": [{"attributes": {"name": name}}], "meta": {"pagination": {"next-page": next}}});
        match path[..] {
            _ if heard.header("authorization") != "Bearer canary-token" => answer(401, "{}"),
            [
                "organizations",
                "acme",
                "workspaces",
                name @ ("app-prod" | "app-new" | "solo"),
            ] => answer(200, json!({"data": {"id": name}})),
            ["organizations", "acme", "workspaces", query] if query.contains("number%5D=1") => {
                answer(200, listed("app-prod", json!(2)))
            }
            ["organizations", "acme", "workspaces", query] if query.contains("number%5D=2") => {
                answer(200, listed("app-new", json!(null)))
            }
            ["workspaces", "app-prod", "current-state-version"] => answer(
                200,
                json!({"data": {"attributes": {"hosted-state-download-url": format!("{downloads}/prod")}}}),
            ),
            ["workspaces", "solo", "current-state-version"] => answer(
                200,
                json!({"data": {"attributes": {"hosted-state-download-url": "/api/v2/hosted"}}}),
            ),
            ["hosted"] => answer_with(302, &format!("Location: {downloads}/solo"), ""),
            _ => answer(404, json!({"errors": [{"status": "404"}]})),
        }
    });
    let hosted = |kind: &str, workspaces: &str| {
        let block = format!(
            "{kind} {{\n  hostname = \"tfe-1.invalid\"\n  organization = \"acme\"\n  workspaces {{\n    {workspaces}\n  }}\n}}"
        );
        let services = format!(
            "host \"tfe-1.invalid\" {{\n  services = {{ \"tfe.v2\" = \"{}/api/v2/\" }}\n}}",
            api.url
        );
        with_backend(&block).file(".home/.terraformrc", services)
    };
    let project = hosted("backend \"remote\"", "prefix = \"app-\"");
    project.audit().assert_fails_with(&["terraform login"]);
    let project = project
        .env("TF_TOKEN_tfe__1_invalid", "canary-token")
        .env("TF_WORKSPACE", "prod");
    assert_eq!(
        (project.audit().code, project.run("workspaces").out.as_str()),
        (0, "  new\n* prod\n")
    );
    project
        .offline("audit --workspace new")
        .assert_fails_with(&["there is no state at tfe-1.invalid/acme/app-new"]);
    project
        .offline("audit --workspace typo")
        .assert_fails_with(&["\"typo\" does not exist", "new, prod"]);

    let saved = json!({"credentials": {"tfe-1.invalid": {"token": "canary-token"}}}).to_string();
    let run = hosted("cloud", "name = \"solo\"")
        .file(".home/.terraform.d/credentials.tfrc.json", saved)
        .audit();
    assert!(
        run.code == 0 && run.err.contains("remote workspace"),
        "{}{}",
        run.out,
        run.err
    );
    assert!(
        archive.heard().len() == 2
            && archive
                .heard()
                .iter()
                .all(|heard| heard.header("authorization").is_empty())
    );
}

#[test]
fn cloud_storage_is_paged_and_gets_the_customer_key() {
    let server =
        Scripted::new(
            |heard| match heard.path.strip_prefix("/storage/v1/b/bucket/o").unwrap() {
                "/a%2Fb%2Fprod.tfstate?alt=media"
                    if !heard.header("x-goog-encryption-key-sha256").is_empty() =>
                {
                    answer(200, state_of("prod"))
                }
                "?prefix=a%2Fb%2F&delimiter=%2F" => answer(
                    200,
                    json!({"items": [{"name": "a/b/prod.tfstate"}], "nextPageToken": "2"}),
                ),
                _ => answer(
                    200,
                    json!({"items": [{"name": "a/b/test.tflock"}, {"name": "a/b/test.tfstate"}]}),
                ),
            },
        );
    let project = with_backend("backend \"gcs\" {\n  bucket = \"bucket\"\n  prefix = \"/a/b\"\n}")
        .env(
            "GOOGLE_STORAGE_CUSTOM_ENDPOINT",
            &format!("{}/storage/v1/", server.url),
        )
        .env("GOOGLE_OAUTH_ACCESS_TOKEN", "token")
        .env("GOOGLE_ENCRYPTION_KEY", &format!("{}=", "A".repeat(43)));
    assert_eq!(project.offline("audit --workspace prod").code, 0);
    assert_eq!(project.run("workspaces").out, "* default\n  prod\n  test\n");

    let as_in_the_manual = format!("{}/storage/v1/b", server.url);
    let project = project.env("GOOGLE_STORAGE_CUSTOM_ENDPOINT", &as_in_the_manual);
    assert_eq!(project.offline("audit --workspace prod").code, 0);

    assert!(
        server
            .heard()
            .iter()
            .all(|heard| heard.header("authorization") == "Bearer token")
    );
}

#[test]
fn an_s3_profile_beats_the_environment_and_a_denial_is_named() {
    let server = Scripted::new(|heard| {
        match heard
            .header("authorization")
            .contains("Credential=FROMPROFILE/")
        {
            true => answer(200, state_of("default")),
            false => answer(
                403,
                "<Error><Code>AccessDenied</Code><Message>canary</Message></Error>",
            ),
        }
    });
    let project = |profile: &str| {
        with_backend(&format!(
            "backend \"s3\" {{\n  bucket = \"b\"\n  key = \"a[1]~%\"\n  {profile}\n}}"
        ))
        .file(
            ".home/.aws/credentials",
            "[ops]\naws_access_key_id = FROMPROFILE\naws_secret_access_key = s\n",
        )
        .env("AWS_ENDPOINT_URL", &server.url)
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("AWS_ACCESS_KEY_ID", "EXPORTED")
        .env("AWS_SECRET_ACCESS_KEY", "s")
    };
    let run = project("profile = \"ops\"").audit();
    assert_eq!(
        (run.code, server.heard()[0].path.as_str()),
        (0, "/b/a%5B1%5D~%25"),
        "{}",
        run.err
    );
    let denied = project("").audit();
    denied.assert_fails_with(&["denied (AccessDenied)"]);
    assert!(!denied.err.contains("canary"));
}

fn in_s3(settings: &str) -> Project {
    with_backend(&format!(
        "backend \"s3\" {{\n  bucket = \"b\"\n  key = \"k\"\n  {settings}\n}}"
    ))
    .env("AWS_EC2_METADATA_DISABLED", "true")
    .env("AWS_ACCESS_KEY_ID", "EXPORTED")
    .env("AWS_SECRET_ACCESS_KEY", "s")
    .env("AWS_SESSION_TOKEN", "canary")
}

#[test]
fn s3_is_not_followed_to_another_host() {
    let other = Scripted::new(|_| answer(200, state_of("default")));
    let location = format!("Location: {}/b/k", other.url);
    let store = Scripted::new(move |_| answer_with(307, &location, ""));
    in_s3("")
        .env("AWS_ENDPOINT_URL", &store.url)
        .audit()
        .assert_fails_with(&["307"]);
    assert!(other.heard().is_empty());
}

#[test]
fn a_profile_names_the_s3_endpoint_and_the_customer_key_goes_only_with_encrypt() {
    let [store, general] = [0, 1].map(|_| Scripted::new(|_| answer(200, state_of("default"))));
    let config = format!(
        "[default]\nservices = own\nendpoint_url = {}\n[services own]\ns3 =\n  endpoint_url = {}\n",
        general.url, store.url
    );
    for settings in ["", "encrypt = true"] {
        let project = in_s3(settings)
            .file("aws", &config)
            .env("AWS_SHARED_CONFIG_FILE", "aws")
            .env("AWS_ENDPOINT_URL_S3", "");
        let project = project.file(
            ".home/.aws/config",
            format!("[default]\nendpoint_url = {}\n", general.url),
        );
        assert_eq!(
            project
                .env("AWS_SSE_CUSTOMER_KEY", &format!("{}=", "A".repeat(43)))
                .audit()
                .code,
            0
        );
    }
    let has_key = |heard: &crate::servers::Heard| {
        !heard
            .header("x-amz-server-side-encryption-customer-key")
            .is_empty()
    };
    assert_eq!(
        store.heard().iter().map(has_key).collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn consul_gets_its_namespace_and_the_token_file_beats_the_variable() {
    let server = Scripted::new(|_| answer(200, state_of("default")));
    let project = with_backend("backend \"consul\" {\n  path = \"p\"\n}")
        .file("token", "filed\n")
        .env("CONSUL_HTTP_ADDR", &server.url);
    let project = project
        .env("CONSUL_NAMESPACE", "team")
        .env("CONSUL_HTTP_TOKEN", "exported")
        .env("CONSUL_HTTP_TOKEN_FILE", "token");
    assert_eq!(project.audit().code, 0);
    assert!(
        matches!(&server.heard()[..], [only] if only.path == "/v1/kv/p?ns=team&raw=" && only.header("x-consul-token") == "filed")
    );
}

#[test]
fn recorded_cloud_tags_filter_the_list_and_only_cloud_reads_its_variables() {
    let api = Scripted::new(|_| answer(200, json!({"data": []})));
    let services = format!(
        "host \"tfe.invalid\" {{\n  services = {{ \"tfe.v2\" = \"{}/\" }}\n}}",
        api.url
    );
    let recorded = |kind: &str| {
        let config = json!({"token": "t", "hostname": "tfe.invalid", "workspaces": {"tags": {"value": ["a", "b"], "type": ["set", "string"]}}});
        let record = json!({"version": 3, "backend": {"type": kind, "config": config}}).to_string();
        Project::new("")
            .file(".terraform/terraform.tfstate", record)
            .file(".home/.terraformrc", &services)
            .env("TF_CLOUD_ORGANIZATION", "acme")
    };
    recorded("remote")
        .run("workspaces")
        .assert_fails_with(&["organization is missing"]);
    assert_eq!(recorded("cloud").run("workspaces").code, 0);
    assert!(
        api.heard()[0]
            .path
            .starts_with("/organizations/acme/workspaces?search%5Btags%5D=a%2Cb&")
    );
}
