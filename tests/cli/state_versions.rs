//! The earlier versions of a state, as `doctor` lists them and reads the oldest.

use serde_json::{Value, json};

use crate::project::Project;
use crate::servers::{Answer, Heard, Scripted, answer, answer_with, free_port, start};

const DATA: &str = "resource \"terraform_data\" \"d\" {\n  input = var.word\n}\n\
                    variable \"word\" {\n  default = \"a\"\n}\n";
const CUSTOMER_KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";
const NONE_KEPT: &str = "note    versions   the backend lists no earlier version";

fn with_backend(kind: &str, settings: &str) -> Project {
    let block = format!("terraform {{\n  backend \"{kind}\" {{\n{settings}\n  }}\n}}\n");
    Project::new(DATA).file("backend.tf", block)
}

fn state(serial: u64) -> Answer {
    let state = json!({"version": 4, "serial": serial, "lineage": "l", "resources": []});

    // Azure's client insists on both.
    let headers = "Last-Modified: Fri, 01 Mar 2024 10:00:00 GMT\r\nETag: \"1\"";
    answer_with(200, headers, state)
}

/// The decoded value of a parameter of the query.
fn parameter(heard: &Heard, name: &str) -> Option<String> {
    let (_, query) = heard.path.split_once('?')?;
    let mut pairs = url::form_urlencoded::parse(query.as_bytes());
    let (_, value) = pairs.find(|(key, _)| key == name)?;
    Some(value.into())
}

fn last_heard(server: &Scripted) -> Heard {
    server.heard().pop().unwrap()
}

/// Nothing about versions is a failure, or shows a credential or a server's words.
#[track_caller]
fn doctor_says(project: &Project, phrases: &[&str]) {
    let run = project.offline("doctor");
    let said = run.out + &run.err;

    assert!(run.code == 0 && !said.contains("canary"), "{said}");
    for phrase in phrases {
        assert!(said.contains(phrase), "{phrase}\n{said}");
    }
}

fn denial(code: &str) -> Answer {
    let body = format!("<Error><Code>{code}</Code><Message>canary</Message></Error>");
    answer(403, body)
}

fn in_s3(endpoint: &str, settings: &str) -> Project {
    with_backend("s3", &format!("bucket = \"states\"\n{settings}"))
        .env("AWS_ENDPOINT_URL", endpoint)
        .env("AWS_REGION", "us-east-1")
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("AWS_ACCESS_KEY_ID", "test")
        .env("AWS_SECRET_ACCESS_KEY", "canary-secret")
}

fn s3_entry(kind: &str, key: &str, id: &str) -> String {
    format!(
        "<{kind}><Key>{key}</Key><VersionId>{id}</VersionId>\
         <LastModified>2024-03-01T10:00:00.000Z</LastModified></{kind}>"
    )
}

/// `next` is a key and a version.
fn s3_page(entries: &[String], next: Option<(&str, &str)>) -> Answer {
    let markers = next.map_or(String::new(), |(key, id)| {
        format!(
            "<IsTruncated>true</IsTruncated><NextKeyMarker>{key}</NextKeyMarker>\
             <NextVersionIdMarker>{id}</NextVersionIdMarker>"
        )
    });

    let namespace = "http://s3.amazonaws.com/doc/2006-03-01/";
    let content = markers + &entries.concat();
    answer(
        200,
        format!("<ListVersionsResult xmlns=\"{namespace}\">{content}</ListVersionsResult>"),
    )
}

fn s3_history(heard: &Heard) -> Answer {
    const KEY: &str = "env:/prod/a b";

    if parameter(heard, "prefix").as_deref() != Some(KEY) {
        return state(3);
    }

    match parameter(heard, "version-id-marker").as_deref() {
        None => s3_page(
            &[
                s3_entry("Version", KEY, "a"),
                s3_entry("DeleteMarker", KEY, "b+"),
            ],
            Some((KEY, "b+")),
        ),
        Some("b+") => s3_page(
            &[
                s3_entry("Version", KEY, "z"),
                s3_entry("Version", KEY, "null"),
                s3_entry("Version", "env:/prod/a b.tflock", "lock"),
            ],
            Some(("env:/prod/a b.tflock", "lock")),
        ),
        Some(_) => answer(400, "only the lock file's versions are left"),
    }
}

fn in_s3_workspace(server: &Scripted) -> Project {
    in_s3(&server.url, "key = \"a b\"\nencrypt = true")
        .env("TF_WORKSPACE", "prod")
        .env("AWS_SSE_CUSTOMER_KEY", CUSTOMER_KEY)
}

#[test]
fn s3_is_paged_in_its_own_order_without_delete_markers_and_neighbours() {
    let server = Scripted::new(s3_history);
    doctor_says(
        &in_s3_workspace(&server),
        &["ok      versions   3 versions since 2024-03-01; read the oldest"],
    );

    let read = last_heard(&server);
    assert_eq!(parameter(&read, "versionId").unwrap(), "null");
    assert_eq!(
        read.header("x-amz-server-side-encryption-customer-key"),
        CUSTOMER_KEY
    );

    for heard in server.heard() {
        assert_eq!(heard.method, "GET");
        assert!(heard.header("authorization").starts_with("AWS4-HMAC"));
    }
}

#[test]
fn s3_names_the_permission_that_is_missing() {
    for (refused, code, advice) in [
        ("versions", "AccessDenied", "needs s3:ListBucketVersions"),
        ("versionId", "AccessDenied", "needs s3:GetObjectVersion"),
        ("versionId", "InvalidObjectState", "is archived"),
    ] {
        let server = Scripted::new(move |heard| match parameter(heard, refused) {
            Some(_) => denial(code),
            None => s3_history(heard),
        });
        doctor_says(&in_s3_workspace(&server), &["note    versions", advice]);
    }
}

#[test]
fn a_store_without_versioning_has_no_versions() {
    let server = Scripted::new(|heard| match parameter(heard, "versions") {
        Some(_) => answer(501, "<Error><Code>NotImplemented</Code></Error>"),
        None => state(3),
    });
    doctor_says(&in_s3(&server.url, "key = \"k\""), &[NONE_KEPT]);
}

#[test]
fn a_long_history_is_cut_to_its_newest_versions() {
    let mut ids = 1..;
    let server = Scripted::new(move |heard| {
        if parameter(heard, "versions").is_none() {
            return state(3);
        }

        let entry = |id: u32| s3_entry("Version", "k", &id.to_string());
        let entries: Vec<String> = ids.by_ref().take(600).map(entry).collect();
        s3_page(&entries, Some(("k", "more")))
    });

    doctor_says(&in_s3(&server.url, "key = \"k\""), &["1000 versions"]);
    assert_eq!(
        parameter(&last_heard(&server), "versionId").unwrap(),
        "1000"
    );
    assert_eq!(server.heard().len(), 4);
}

fn in_gcs(server: &Scripted) -> Project {
    let endpoint = format!("{}/storage/v1/", server.url);
    with_backend("gcs", "bucket = \"states\"\nprefix = \"app\"")
        .env("GOOGLE_STORAGE_CUSTOM_ENDPOINT", &endpoint)
        .env("GOOGLE_OAUTH_ACCESS_TOKEN", "canary-token")
        .env("GOOGLE_ENCRYPTION_KEY", CUSTOMER_KEY)
}

fn gcs_history(heard: &Heard) -> Answer {
    if parameter(heard, "versions").as_deref() != Some("true") {
        return state(3);
    }

    let item = |suffix: &str, generation: &str, millisecond: u8| {
        json!({
            "name": format!("app/default.tfstate{suffix}"),
            "generation": generation,
            "timeCreated": format!("2024-03-01T10:00:00.00{millisecond}Z"),
        })
    };
    let page = |items: &[Value], next| answer(200, json!({"items": items, "nextPageToken": next}));

    match parameter(heard, "pageToken").as_deref() {
        None => page(&[item("", "7", 2), item("", "8", 1)], "2"),
        Some("2") => page(&[item("", "9", 3), item(".backup", "1", 0)], "3"),
        Some(_) => answer(400, "only the neighbour's versions are left"),
    }
}

#[test]
fn cloud_storage_is_paged_and_its_oldest_generation_gets_the_customer_key() {
    let server = Scripted::new(gcs_history);
    doctor_says(
        &in_gcs(&server),
        &["ok      versions   3 versions since 2024-03-01"],
    );

    let read = last_heard(&server);
    assert_eq!(
        read.path,
        "/storage/v1/b/states/o/app%2Fdefault.tfstate?alt=media&generation=8"
    );
    assert_eq!(read.header("x-goog-encryption-key"), CUSTOMER_KEY);
}

#[test]
fn cloud_storage_names_the_permission_that_is_missing() {
    for (refused, permission) in [
        ("versions", "storage.objects.list"),
        ("generation", "storage.objects.get"),
    ] {
        let server = Scripted::new(move |heard| match parameter(heard, refused) {
            Some(_) => answer(403, json!({"error": {"message": "canary"}})),
            None => gcs_history(heard),
        });
        doctor_says(&in_gcs(&server), &["note    versions", permission]);
    }
}

#[test]
fn a_listing_that_never_reaches_the_present_is_given_up() {
    let server = Scripted::new(|heard| match parameter(heard, "versions") {
        Some(_) => answer(200, json!({"nextPageToken": "again"})),
        None => state(3),
    });
    doctor_says(
        &in_gcs(&server),
        &["note    versions", "more than 50 pages"],
    );
}

fn in_azure(origin: &str) -> Project {
    let settings = "storage_account_name = \"acme\"\ncontainer_name = \"states\"\nkey = \"app/k\"";
    with_backend("azurerm", settings).env("AZURE_STORAGE_ENDPOINT", &format!("{origin}/acme"))
}

fn azure_blob(name: &str, id_element: &str, day: u8, checksum: &str) -> String {
    format!(
        "<Blob><Name>{name}</Name><{id_element}>2024-03-0{day}T10:00:00.1234567Z</{id_element}>\
         <Properties><Last-Modified>0{day} Mar 2024 10:00:00 GMT</Last-Modified>\
         <Content-MD5>{checksum}</Content-MD5></Properties></Blob>"
    )
}

/// The oldest entry is a `VersionId` or a `Snapshot`.
fn azure_history(heard: &Heard, oldest: &str) -> Answer {
    if parameter(heard, "include").as_deref() != Some("metadata,snapshots,versions") {
        return state(3);
    }

    let page = |blobs: [String; 2], next: &str| {
        let content = format!("<Blobs>{}</Blobs>", blobs.concat());
        let marker = format!("<NextMarker>{next}</NextMarker>");
        answer(
            200,
            format!("\u{feff}<EnumerationResults>{content}{marker}</EnumerationResults>"),
        )
    };

    match parameter(heard, "marker").as_deref() {
        None => page(
            [
                azure_blob("app/k", oldest, 2, "a"),
                azure_blob("app/k", "VersionId", 3, "a"),
            ],
            "2",
        ),
        Some("2") => page(
            [
                azure_blob("app/k", "VersionId", 4, "b"),
                azure_blob("app/kenv:prod", "VersionId", 1, "c"),
            ],
            "3",
        ),
        Some(_) => answer(400, "only the neighbour's versions are left"),
    }
}

#[test]
fn azure_is_paged_and_reads_a_version_or_a_snapshot_with_the_customer_key() {
    for (oldest, selector) in [("VersionId", "versionid"), ("Snapshot", "snapshot")] {
        let server = Scripted::new(move |heard| azure_history(heard, oldest));
        let project = in_azure(&server.url)
            .env("ARM_SAS_TOKEN", "sp=rl&sig=canary")
            .env("ARM_CUSTOMER_PROVIDED_KEY", CUSTOMER_KEY);
        doctor_says(
            &project,
            &["ok      versions   2 versions since 2024-03-02"],
        );

        let read = last_heard(&server);
        assert!(read.path.starts_with("/acme/states/app/k?"));
        assert_eq!(
            parameter(&read, selector).unwrap(),
            "2024-03-02T10:00:00.1234567Z"
        );
        assert_eq!(parameter(&read, "sig").unwrap(), "canary");

        let present = &server.heard()[0];
        for part in ["key", "key-sha256", "algorithm"] {
            let header = format!("x-ms-encryption-{part}");
            assert_eq!(read.header(&header), present.header(&header));
        }
    }
}

#[test]
fn azure_names_the_permission_that_is_missing() {
    for (refused, permission) in [("include", "with `l`"), ("versionid", "with `r`")] {
        let server = Scripted::new(move |heard| match parameter(heard, refused) {
            Some(_) => denial("AuthorizationPermissionMismatch"),
            None => azure_history(heard, "VersionId"),
        });
        let project = in_azure(&server.url).env("ARM_SAS_TOKEN", "sig=canary");
        doctor_says(&project, &["note    versions", permission]);
    }
}

fn in_hcp(api: &Scripted) -> Project {
    let settings =
        "hostname = \"tfe.invalid\"\norganization = \"acme\"\nworkspaces {\nprefix = \"app-\"\n}";
    let services = format!(
        "host \"tfe.invalid\" {{\n  services = {{ \"tfe.v2\" = \"{}/\" }}\n}}",
        api.url
    );

    with_backend("remote", settings)
        .file(".home/.terraformrc", services)
        .env("TF_TOKEN_tfe_invalid", "canary-token")
        .env("TF_WORKSPACE", "prod")
}

fn hcp_history(heard: &Heard, downloads: &str) -> Answer {
    let version = |id: &str, status: &str, day: u8| {
        json!({"id": id, "attributes": {
            "status": status,
            "created-at": format!("2024-03-0{day}T10:00:00.123Z"),
            "hosted-state-download-url": format!("{downloads}/{id}"),
        }})
    };
    let found = |data: Value| answer(200, json!({"data": data}));
    let page = |data: &[Value], next: Option<u8>| {
        let meta = json!({"pagination": {"next-page": next}});
        answer(200, json!({"data": data, "meta": meta}))
    };

    let oldest = version("sv-b", "finalized", 2);
    let middle = version("sv-c", "finalized", 3);
    let present = version("sv-a", "finalized", 4);
    let deleted = version("sv-deleted", "backing_data_soft_deleted", 1);
    let pending = version("sv-pending", "pending", 5);

    let is_listing = parameter(heard, "filter[workspace][name]").as_deref() == Some("app-prod")
        && parameter(heard, "filter[organization][name]").as_deref() == Some("acme");
    let number = parameter(heard, "page[number]").filter(|_| is_listing);

    match (heard.path.as_str(), number.as_deref()) {
        (_, Some("1")) => page(&[pending, present, middle], Some(2)),
        (_, Some("2")) => page(&[middle, oldest, deleted], None),
        ("/organizations/acme/workspaces/app-prod", _) => found(json!({"id": "ws"})),
        ("/workspaces/ws/current-state-version", _) => found(present),
        ("/state-versions/sv-b", _) => found(oldest),
        _ => answer(404, "{}"),
    }
}

#[test]
fn hcp_terraform_lists_finalized_versions_and_keeps_its_token_from_the_download() {
    let archive = Scripted::new(|_| state(3));
    let downloads = archive.url.clone();
    let api = Scripted::new(move |heard| hcp_history(heard, &downloads));
    doctor_says(
        &in_hcp(&api),
        &["ok      versions   3 versions since 2024-03-02"],
    );

    let download = last_heard(&archive);
    assert_eq!(download.path, "/sv-b");
    assert_eq!(download.header("authorization"), "");
}

#[test]
fn hcp_terraform_denies_a_listing_with_404() {
    let archive = Scripted::new(|_| state(3));
    let downloads = archive.url.clone();
    let api = Scripted::new(move |heard| match parameter(heard, "page[number]") {
        Some(_) => answer(404, json!({"errors": [{"title": "canary"}]})),
        None => hcp_history(heard, &downloads),
    });
    doctor_says(
        &in_hcp(&api),
        &[
            "note    versions",
            "may read the workspace's state versions",
        ],
    );
}

const GITLAB_STATE: &str = "/git/api/v4/projects/group%2Fapp/terraform/state/prod";

/// It answers `status` for an earlier version.
fn gitlab(serial: u64, status: u16) -> Scripted {
    Scripted::new(move |heard| match heard.path.contains("/versions/") {
        true => answer(status, json!({"message": "canary"})),
        false => state(serial),
    })
}

fn at_address(server: &Scripted, path: &str) -> Project {
    with_backend("http", &format!("address = \"{}{path}\"", server.url))
        .env("TF_HTTP_USERNAME", "user")
        .env("TF_HTTP_PASSWORD", "canary-token")
}

#[test]
fn gitlab_has_a_version_for_each_serial() {
    for (serial, count, oldest) in [(4, 4, 1), (5000, 1000, 4001)] {
        let server = gitlab(serial, 200);
        let line = format!("ok      versions   {count} versions; read the oldest");
        doctor_says(&at_address(&server, GITLAB_STATE), &[&line]);

        let read = last_heard(&server);
        assert_eq!(read.path, format!("{GITLAB_STATE}/versions/{oldest}"));
        assert!(read.header("authorization").starts_with("Basic "));
    }
}

#[test]
fn a_missing_and_a_denied_version_differ_in_gitlab() {
    for (status, advice) in [(404, "fewer than 4 versions"), (403, "the Developer role")] {
        let project = at_address(&gitlab(4, status), GITLAB_STATE);
        doctor_says(&project, &["note    versions", advice]);
    }
}

#[test]
fn another_http_address_gets_no_extra_request() {
    let server = gitlab(4, 200);
    doctor_says(&at_address(&server, "/terraform/state/prod"), &[NONE_KEPT]);
    assert_eq!(server.heard().len(), 1);
}

#[test]
fn a_url_has_versions_and_no_history_does_not_ask_for_them() {
    let server = gitlab(4, 200);
    let doctor = format!("doctor --state {}{GITLAB_STATE}", server.url);
    let project = Project::new(DATA);

    let without = project.offline(&format!("{doctor} --no-history"));
    assert!(!without.out.contains(" versions "), "{}", without.out);
    assert_eq!(server.heard().len(), 1);

    assert!(project.offline(&doctor).out.contains("4 versions"));
}

fn python(project: &Project, program: &str) -> String {
    let arguments = format!("-c {}", shlex::try_quote(program).unwrap());
    project.must("python", &arguments).out
}

#[test]
#[ignore = "needs Terraform and moto"]
fn a_bucket_on_moto_has_versions_once_its_versioning_is_on() {
    let port = free_port();
    let settings = "key = \"app/a [1].tfstate\"\nuse_lockfile = true";
    let project = in_s3(&format!("http://127.0.0.1:{port}"), settings);
    let flags = format!("-H 127.0.0.1 -p {port}");
    let _server = start(&project, "moto_server", &flags, port);
    let s3 = |call: &str| {
        python(
            &project,
            &format!("import boto3; boto3.client('s3').{call}"),
        )
    };

    s3("create_bucket(Bucket='states')");
    project.apply("terraform", &project.path(""));
    doctor_says(&project, &[NONE_KEPT, "turn on the bucket's versioning"]);

    s3("put_bucket_versioning(Bucket='states', VersioningConfiguration={'Status': 'Enabled'})");
    project.must("terraform", "apply -auto-approve -var word=b");
    project.must("terraform", "apply -auto-approve -var word=c");

    let files = project.files();
    doctor_says(&project, &["ok      versions   3 versions since 2"]);
    assert!(files == project.files());
}

/// Azurite checks the signatures. It has no blob versioning, and refuses a container's SAS for a snapshot.
#[test]
#[ignore = "needs Azurite"]
fn snapshots_are_read_from_azurite_with_a_key_or_a_sas_token() {
    let port = free_port();
    let origin = format!("http://127.0.0.1:{port}");
    let key = "dGVzdC1rZXk=";
    let project = in_azure(&origin).env("AZURITE_ACCOUNTS", &format!("acme:{key}"));
    let flags = format!(
        "--blobHost 127.0.0.1 --blobPort {port} --inMemoryPersistence --disableTelemetry --skipApiVersionCheck"
    );
    let _server = start(&project, "azurite-blob", &flags, port);

    let program = format!(
        r#"
from azure.storage.blob import *
container = ContainerClient('{origin}/acme', 'states', dict(account_name='acme', account_key='{key}'))
container.create_container()
state = open('terraform.tfstate').read()
container.upload_blob('app/kenv:prod', state)
blob = container.upload_blob('app/k', state)
for padding in [' ', ' ', '  ']:
    blob.create_snapshot()
    blob.upload_blob(state + padding, overwrite=True)
print(generate_account_sas('acme', '{key}', resource_types='co', permission='rl', expiry='2099-01-01'))
"#
    );
    let token = python(&project, &program);

    let line = "ok      versions   3 versions since 2";
    let project = project.env("ARM_SAS_TOKEN", token.trim());
    doctor_says(&project, &[line]);
    doctor_says(&project.env("ARM_ACCESS_KEY", key), &[line]);
}
