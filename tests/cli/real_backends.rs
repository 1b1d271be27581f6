//! Terraform writes state to a server on loopback, and tfsettle reads it back without changing the store.

use std::sync::{Arc, Mutex};

use crate::project::{Project, tools};
use crate::servers::{Scripted, answer, free_port, start};

const DATA: &str = "resource \"terraform_data\" \"d\" {\n  input = terraform.workspace\n}\n";

fn with_backend(block: &str) -> Project {
    Project::new(DATA).file("backend.tf", format!("terraform {{\n{block}\n}}"))
}

fn apply_two_workspaces(project: &Project) {
    project.apply("terraform", &project.path(""));
    project.must("terraform", "workspace new prod");
    project.must("terraform", "apply -auto-approve");
}

/// An audit is clean only with the state of its own workspace. `store` is all that the server holds.
#[track_caller]
fn reads_both(project: &Project, store: impl Fn() -> String) {
    let (before, files) = (store(), project.files());
    for workspace in ["default", "prod"] {
        let run = project.run(&format!("audit --workspace {workspace}"));
        assert!(
            run.code == 0 && run.out.contains("1 resource"),
            "{workspace}: {}{}",
            run.out,
            run.err
        );
    }
    assert_eq!(
        project.run("workspaces --workspace prod").out,
        "  default\n* prod\n"
    );
    project
        .run("audit --workspace typo")
        .assert_fails_with(&["\"typo\" does not exist", "default, prod"]);
    assert!(before.contains("prod") && before == store() && files == project.files());
}

fn python(project: &Project, program: &str) -> String {
    project
        .must(
            "python",
            &format!("-c {}", shlex::try_quote(program).unwrap()),
        )
        .out
}

fn without_init(project: &Project) {
    std::fs::remove_dir_all(project.path(".terraform")).unwrap();
}

#[test]
#[ignore = "needs Terraform and moto"]
fn s3_is_read_natively_and_through_terraform() {
    let port = free_port();
    let block = |role: &str| {
        format!(
            "backend \"s3\" {{\n  bucket = \"states\"\n  key = \"app/a [1].tfstate\"\n  use_lockfile = true\n  assume_role = {{\n    role_arn = \"arn:aws:iam::123456789012:role/reader\"\n    {role}\n  }}\n}}"
        )
    };
    let project = with_backend(&block(""))
        .env("AWS_ENDPOINT_URL", &format!("http://127.0.0.1:{port}"))
        .env("AWS_REGION", "us-east-1")
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("AWS_ACCESS_KEY_ID", "test")
        .env("AWS_SECRET_ACCESS_KEY", "test")
        .env("PATH", "/none");
    let _server = start(
        &project,
        "moto_server",
        &format!("-H 127.0.0.1 -p {port}"),
        port,
    );
    let s3 = |project: &Project, calls: &str| {
        python(
            project,
            &format!("import boto3; s3 = boto3.client('s3'); {calls}"),
        )
    };
    s3(
        &project,
        "s3.create_bucket(Bucket='states'); s3.put_bucket_versioning(Bucket='states', VersioningConfiguration={'Status': 'Enabled'})",
    );
    let versions = "print(s3.list_object_versions(Bucket='states')['Versions'])";
    apply_two_workspaces(&project);
    reads_both(&project, || s3(&project, versions));
    assert_eq!(
        project
            .run("audit --state 's3://states/env:/prod/app/a [1].tfstate'")
            .code,
        0
    );
    project
        .run("audit --state s3://other/key")
        .assert_fails_with(&["NoSuchBucket"]);
    without_init(&project);
    reads_both(&project, || s3(&project, versions));

    let project = project.file(
        "backend.tf",
        format!("terraform {{\n{}\n}}", block("source_identity = \"ops\"")),
    );
    project.must("terraform", "init");
    project
        .run("audit")
        .assert_fails_with(&["source_identity", "terraform is not installed"]);
    let project = project
        .env("PATH", &tools().join("bin").to_string_lossy())
        .env("TF_LOG_PATH", "log")
        .env("TF_LOG", "trace");
    reads_both(&project, || s3(&project, versions));
}

#[test]
#[ignore = "needs Terraform and Consul"]
fn consul_is_read_also_in_compressed_chunks() {
    let [port, server, lan] = [(); 3].map(|()| free_port());
    let project = with_backend("backend \"consul\" {\n  path = \"states/app\"\n  gzip = true\n}");
    let mut random = fastrand::Rng::with_seed(1);
    let bulk: String = std::iter::repeat_with(|| random.alphanumeric())
        .take(900_000)
        .collect();
    let project = project.file("bulk", bulk).file(
        "bulk.tf",
        "output \"bulk\" {\n  value = sensitive(file(\"bulk\"))\n  sensitive = true\n}",
    );
    let project = project.env("CONSUL_HTTP_ADDR", &format!("127.0.0.1:{port}"));
    let ports = format!(
        "-http-port {port} -server-port {server} -serf-lan-port {lan} -serf-wan-port -1 -dns-port -1 -grpc-port -1"
    );
    let _server = start(
        &project,
        "consul",
        &format!("agent -dev -bind 127.0.0.1 {ports} -hcl disable_update_check=true"),
        port,
    );
    crate::servers::wait_until("Consul is ready", || {
        project.tool("consul", "kv put ready 1").code == 0
    });
    apply_two_workspaces(&project);
    let store = || {
        project
            .must("consul", "kv get -recurse -detailed -base64")
            .out
    };
    assert!(store().contains("/tfstate."), "the state is not in chunks");
    reads_both(&project, store);
    without_init(&project);
    reads_both(&project, store);
}

#[test]
#[ignore = "needs Terraform"]
fn http_is_read_with_the_settings_that_init_was_given() {
    let stored = Arc::new(Mutex::new(String::new()));
    let server = Scripted::new(move |heard| {
        let mut stored = stored.lock().unwrap();
        if heard.method == "POST" {
            stored.clone_from(&heard.body);
        }
        answer(
            if heard.header("authorization").is_empty() {
                401
            } else {
                200
            },
            stored,
        )
    });
    let project = with_backend("backend \"http\" {}");
    std::fs::remove_file(project.path("terraform.tfstate")).unwrap();
    project.must(
        "terraform",
        &format!(
            "init -backend-config=address={} -backend-config=username=u -backend-config=password=p",
            server.url
        ),
    );
    project.must("terraform", "apply -auto-approve");
    let (earlier, run) = (server.heard().len(), project.run("audit"));
    assert!(
        run.code == 0 && run.out.contains("1 resource"),
        "{}",
        run.err
    );
    assert!(matches!(&server.heard()[earlier..], [only] if only.method == "GET"));
}

#[test]
#[ignore = "needs Terraform and the Cloud Storage emulator"]
fn cloud_storage_is_read_from_its_emulator() {
    let port = free_port();
    let endpoint = format!("http://127.0.0.1:{port}/storage/v1/");
    let project = with_backend("backend \"gcs\" {\n  bucket = \"states\"\n  prefix = \"app\"\n}")
        .env("GOOGLE_STORAGE_CUSTOM_ENDPOINT", &format!("{endpoint}b"))
        .env("GOOGLE_OAUTH_ACCESS_TOKEN", "test");
    let flags = format!("start --host 127.0.0.1 --port {port} --in-memory --default-bucket states");
    let _server = start(&project, "gcp-storage-emulator", &flags, port);
    apply_two_workspaces(&project);
    reads_both(&project, || {
        python(
            &project,
            &format!("import urllib.request as u; print(u.urlopen('{endpoint}b/states/o').read())"),
        )
    });
    assert_eq!(
        project
            .run("audit --state gs://states/app/prod.tfstate")
            .code,
        0
    );
}

/// Terraform cannot be pointed at Azurite, so its local states are uploaded under the names that it would use.
#[test]
#[ignore = "needs Terraform and Azurite"]
fn azure_is_read_from_azurite_with_a_key_or_a_sas_token() {
    let (project, port, key) = (Project::new(DATA), free_port(), "dGVzdC1rZXk=");
    apply_two_workspaces(&project);
    let endpoint = format!("http://127.0.0.1:{port}/acme");
    let block = "terraform {\n  backend \"azurerm\" {\n    storage_account_name = \"acme\"\n    container_name = \"states\"\n    key = \"app/main.tfstate\"\n  }\n}";
    let project = project
        .file("backend.tf", block)
        .env("AZURITE_ACCOUNTS", &format!("acme:{key}"))
        .env("AZURE_STORAGE_ENDPOINT", &endpoint);
    let flags = format!(
        "--blobHost 127.0.0.1 --blobPort {port} --inMemoryPersistence --disableTelemetry --skipApiVersionCheck"
    );
    let _server = start(&project, "azurite-blob", &flags, port);
    let azure = |project: &Project, calls: &str| {
        let login = format!("{{'account_name': 'acme', 'account_key': '{key}'}}");
        python(
            project,
            &format!(
                "from azure.storage.blob import *; c = ContainerClient('{endpoint}', 'states', {login}); {calls}"
            ),
        )
    };
    azure(
        &project,
        "c.create_container(); c.upload_blob('app/main.tfstate', open('terraform.tfstate').read()); \
        c.upload_blob('app/main.tfstateenv:prod', open('terraform.tfstate.d/prod/terraform.tfstate').read())",
    );
    let listing = "print([(b.name, b.etag, b.lease.state) for b in c.list_blobs()])";
    let token = azure(
        &project,
        &format!(
            "print(generate_container_sas('acme', 'states', '{key}', permission='rl', expiry='2099-01-01'))"
        ),
    );

    let project = project.env("ARM_SAS_TOKEN", &format!("?{}", token.trim()));
    reads_both(&project, || azure(&project, listing));
    let project = project.env("ARM_ACCESS_KEY", key);
    reads_both(&project, || azure(&project, listing));
    assert_eq!(
        project
            .run("audit --state az://states@acme/app/main.tfstateenv:prod")
            .code,
        0
    );
    project
        .env("ARM_ACCESS_KEY", "b3RoZXI=")
        .run("audit")
        .assert_fails_with(&["denied"]);
}
