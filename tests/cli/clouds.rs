//! The Google and IBM Cloud fetchers, against the replies that the cases have in `live.json`.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::project::Project;
use crate::servers::{Scripted, answer};

/// `edit` changes the replies, which are keyed by their paths. A token lives for `lifetime` seconds.
fn served(case: &str, lifetime: u32, edit: impl FnOnce(String) -> String) -> (Project, Scripted) {
    let project = Project::copy_of(format!("tests/cases/{case}"));
    let replies: Value = serde_json::from_str(&edit(project.read("live.json"))).unwrap();
    let server = Scripted::new(move |heard| {
        let path = percent_decode_str(heard.path.split('?').next().unwrap())
            .decode_utf8()
            .unwrap();
        let instance = heard.header("bluemix-instance");
        match &replies[if instance.is_empty() {
            path.to_string()
        } else {
            format!("{path}#{instance}")
        }] {
            _ if heard.body.contains("apikey=canary-key") => answer(
                200,
                json!({"access_token": "issued", "expires_in": lifetime}),
            ),
            _ if heard.header("authorization") != "Bearer issued" => answer(401, "{}"),
            Value::Null => answer(404, "{}"),
            reply => answer(200, reply),
        }
    });
    let endpoints = [
        ("GOOGLE_BIG_QUERY_CUSTOM_ENDPOINT", "/bigquery/v2/"),
        ("GOOGLE_KMS_CUSTOM_ENDPOINT", "/v1/"),
        ("IBMCLOUD_IAM_API_ENDPOINT", ""),
        ("IBMCLOUD_RESOURCE_CONTROLLER_API_ENDPOINT", ""),
        ("IBMCLOUD_KP_API_ENDPOINT", ""),
        ("IBMCLOUD_CODE_ENGINE_API_ENDPOINT", "/v2"),
    ];
    let project = endpoints.iter().fold(project, |project, (name, path)| {
        project.env(name, &format!("{}{path}", server.url))
    });
    (
        project
            .env("GOOGLE_OAUTH_ACCESS_TOKEN", "issued")
            .env("IC_API_KEY", "canary-key"),
        server,
    )
}

fn found(project: &Project) -> Vec<String> {
    let mut found = project
        .run("audit --live api --format json")
        .listed("attribute");
    found.dedup();
    found
}

#[test]
fn the_apis_alone_give_what_the_plan_gives_and_no_secret() {
    let cases = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases"))
        .unwrap()
        .map(Result::unwrap);
    let names: Vec<_> = cases
        .filter(|case| case.path().join("live.json").exists())
        .map(|case| case.file_name())
        .collect();
    assert!(!names.is_empty());
    for name in names {
        let (project, server) = served(name.to_str().unwrap(), 3600, |replies| replies);
        assert_eq!(
            found(&project),
            project.read("expected.txt").lines().collect::<Vec<_>>(),
            "{name:?}"
        );
        let writes: Vec<_> = server
            .heard()
            .into_iter()
            .filter(|heard| heard.method != "GET")
            .collect();
        assert!(writes.len() <= 1 && writes.iter().all(|heard| heard.path == "/identity/token"));
        let shown = project.run("show --live api --format json");
        assert!(
            shown.json()["resources"][0]["reply"].is_object()
                && !shown.out.contains("example-not-a-real-")
        );
    }
}

#[test]
fn key_protects_own_policy_decides_whether_the_setting_is_in_force() {
    let private = |replies: String| {
        replies
            .replace("\"enabled\":false", "\"enabled\":true")
            .replace("public-and-private", "private-only")
    };
    assert_eq!(
        found(&served("ibm-kms-after-failed-apply", 3600, private).0),
        Vec::<String>::new()
    );
    let (project, _) = served("ibm-control-clean", 3600, private);
    assert_eq!(
        found(&project),
        ["ibm_resource_instance.kms parameters silent not-returned"]
    );
    let (project, _) = served("ibm-control-clean", 3600, |replies| {
        replies.replace("/instance/policies", "/elsewhere")
    });
    let run = project.run("audit --live api");
    assert!(
        run.code == 1 && run.out.contains("network policy was not read"),
        "{}",
        run.out
    );
}

#[test]
fn an_ibm_token_is_renewed_and_a_refused_key_is_tried_once() {
    let logins = |server: &Scripted| {
        server
            .heard()
            .iter()
            .filter(|heard| heard.method == "POST")
            .count()
    };
    let (project, server) = served("ibm-control-clean", 0, |replies| replies);
    assert_eq!(
        (project.run("audit --live api").code, logins(&server)),
        (0, 5)
    );
    let run = project.env("IC_API_KEY", "wrong").run("audit --live api");
    assert!(run.code == 1 && run.out.contains("check IC_API_KEY") && logins(&server) == 6);
}

#[test]
fn a_removed_instance_is_gone_and_an_unread_attribute_is_not_equal() {
    let (project, _) = served("ibm-kms-service-endpoints", 3600, |all| {
        all.replace("\"active\"", "\"pending_reclamation\"")
    });
    assert!(matches!(&found(&project)[..], [only] if only.ends_with(" - drift -")));
    let (project, _) = served("ibm-control-clean", 3600, |replies| replies);
    let tagged = "resource \"ibm_resource_instance\" \"storage\" {\n  tags = []\n}";
    let unchecked = project
        .file("override.tf", tagged)
        .run("audit --live api --format json")
        .unchecked();
    assert_eq!(
        unchecked,
        ["ibm_resource_instance.storage: the fetcher does not read tags"]
    );
}

#[test]
fn google_exchanges_a_users_refresh_token() {
    let issuer = Scripted::new(|_| {
        answer(
            200,
            json!({"access_token": "issued", "token_type": "Bearer", "expires_in": 3600}),
        )
    });
    let user = json!({"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "r", "token_uri": issuer.url});
    let (project, server) = served("google-bigquery-role-alias", 0, |replies| replies);
    let project = project
        .file("user.json", user.to_string())
        .env("GOOGLE_OAUTH_ACCESS_TOKEN", "")
        .env("GOOGLE_CREDENTIALS", "user.json");
    assert_eq!(
        found(&project.env("USER_PROJECT_OVERRIDE", "true")).len(),
        1
    );
    let heard = &server.heard()[0];
    assert!(
        heard.path.ends_with("?accessPolicyVersion=3")
            && heard.header("x-goog-user-project") == "example-project"
    );
}
