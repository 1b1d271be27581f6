//! Real Terraform applies commit after commit to a real Vault, and keeps its state in a versioned bucket on moto.

use std::cell::Cell;
use std::time::Duration;

use crate::past::git;
use crate::project::{Project, Run, tools};
use crate::servers::{Server, free_port, start, with_vault};

const BACKEND: &str = r#"terraform {
  backend "s3" {
    bucket = "states"
    key    = "app.tfstate"
  }
}
"#;

/// Vault has no such setting for a token role, so it reads back as 0 after each apply.
const PERPETUAL: &str = r#"resource "vault_token_auth_backend_role" "ci" {
  role_name = "ci"
  token_ttl = 900
}
"#;

const ONLY_RELEASE: &str = "-target=terraform_data.release";

struct Team {
    project: Project,
    release: Cell<u32>,
    _servers: [Server; 2],
}

fn role(name: &str, arguments: &str) -> String {
    format!(
        "resource \"vault_approle_auth_backend_role\" \"{name}\" {{\n  role_name = \"{name}\"\n  {arguments}\n}}\n"
    )
}

impl Team {
    /// One commit has been applied, which holds only the release.
    fn new() -> Self {
        let port = free_port();
        let project = Project::new(BACKEND)
            .file(".gitignore", ".home/\n.terraform/\n*.tfstate\n")
            .env("PATH", &std::env::var("PATH").unwrap())
            .env("AWS_ENDPOINT_URL", &format!("http://127.0.0.1:{port}"))
            .env("AWS_REGION", "us-east-1")
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("AWS_ACCESS_KEY_ID", "test")
            .env("AWS_SECRET_ACCESS_KEY", "canary-secret");
        std::fs::remove_file(project.path("terraform.tfstate")).unwrap();

        let moto = start(
            &project,
            "moto_server",
            &format!("-H 127.0.0.1 -p {port}"),
            port,
        );
        let program = "import boto3; s3 = boto3.client('s3'); s3.create_bucket(Bucket='states'); \
            s3.put_bucket_versioning(Bucket='states', VersioningConfiguration={'Status': 'Enabled'})";
        project.must("python", &format!("-c \"{program}\""));

        let (project, vault) = with_vault(project.file("provider.tf", "provider \"vault\" {}\n"));
        project.must("vault", "auth enable approle");
        project.must(
            "terraform",
            &format!("init '-plugin-dir={}'", tools().join("plugins").display()),
        );
        git(&project, "init -q", None);

        let team = Self {
            project,
            release: Cell::new(0),
            _servers: [moto, vault],
        };
        team.release();
        team
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.project.path(name), text).unwrap();
    }

    /// Git and the bucket keep times to the second.
    fn commit(&self) {
        git(&self.project, "add -A", None);
        git(&self.project, "commit -qm c", None);
        std::thread::sleep(Duration::from_secs(1));
    }

    fn commit_release(&self) {
        let release = self.release.get() + 1;
        self.release.set(release);
        self.write(
            "release.tf",
            &format!("resource \"terraform_data\" \"release\" {{\n  input = \"r{release}\"\n}}\n"),
        );
        self.commit();
    }

    fn apply(&self, flags: &str) {
        self.project
            .must("terraform", &format!("apply -auto-approve {flags}"));
    }

    fn release(&self) {
        self.commit_release();
        self.apply("");
    }

    fn release_alone(&self) {
        self.commit_release();
        self.apply(ONLY_RELEASE);
    }

    fn audit(&self, flags: &str) -> Run {
        self.project
            .run(&format!("audit --format json --no-rules {flags}"))
    }

    /// The findings that are not drift or pending, and the names of the objects that have any.
    fn noise_and_names(&self, flags: &str) -> (Vec<String>, Vec<String>) {
        let (real, noise): (Vec<String>, Vec<String>) = self
            .audit(flags)
            .findings()
            .into_iter()
            .partition(|line| line.ends_with(" -"));

        let name = |line: &String| line.split(['.', ' ']).nth(1).unwrap().to_owned();
        let mut names: Vec<String> = real.iter().map(name).collect();
        names.dedup();
        (noise, names)
    }
}

const NOISE: &str = "vault_token_auth_backend_role.ci token_ttl perpetual not-returned";

#[test]
#[ignore = "needs Terraform, Vault and moto"]
fn a_perpetual_diff_is_proved_by_a_later_apply_in_its_own_workspace() {
    let team = Team::new();
    let undecided = ["vault_token_auth_backend_role.ci token_ttl pending -"];

    team.write("role.tf", PERPETUAL);
    team.release();
    assert_eq!(team.audit("").findings(), undecided);

    team.release();
    team.release();
    let run = team.audit("");
    assert_eq!(run.findings(), [NOISE]);
    let story = run.json()["findings"][0]["history"].to_string();
    assert!(story.contains("3 times. Came back each time."), "{story}");

    team.write("role.tf", &PERPETUAL.replace("900", "600"));
    assert_eq!(team.audit("").findings(), undecided, "it is not committed");
}

#[test]
#[ignore = "needs Terraform, Vault and moto"]
fn a_workspace_that_is_behind_has_a_pending_edit() {
    let team = Team::new();
    let named = |ttl: u32| {
        role("app", &format!("token_ttl = {ttl}"))
            .replace("role_name = \"app\"", "role_name = terraform.workspace")
    };

    team.project.must("terraform", "workspace new prod");
    team.write("role.tf", &named(600));
    team.release();
    team.release();

    team.project.must("terraform", "workspace select default");
    team.write("role.tf", &named(900));
    team.release();
    team.release();

    assert_eq!(team.audit("").code, 0);
    let (noise, names) = team.noise_and_names("--workspace prod");
    assert!(noise.is_empty(), "{noise:?}");
    assert_eq!(names, ["release", "app"]);
}

#[test]
#[ignore = "needs Terraform, Vault and moto"]
fn real_changes_that_look_old_stay_real_beside_one_that_is_perpetual() {
    let team = Team::new();
    let vault = |arguments: &str| team.project.must("vault", arguments);
    let inputs = r#"variable "by_flag" { default = 600 }
        variable "by_environment" { default = 600 }
        data "vault_generic_secret" "limits" { path = "secret/limits" }"#;

    vault("kv put secret/limits ttl=600");
    team.write("inputs.tf", inputs);
    team.write("role.tf", PERPETUAL);
    for (name, ttl) in [
        ("targeted", "600"),
        ("failed", "600\n  token_max_ttl = 700"),
        ("refreshed", "600"),
        ("flag", "var.by_flag"),
        ("environment", "var.by_environment"),
        ("looked_up", "data.vault_generic_secret.limits.data.ttl"),
    ] {
        team.write(
            &format!("{name}.tf"),
            &role(name, &format!("token_ttl = {ttl}")),
        );
    }
    team.release();
    team.release();

    // Vault refuses a lifetime above the maximum, and the release beside it goes through.
    team.write(
        "failed.tf",
        &role("failed", "token_ttl = 900\n  token_max_ttl = 700"),
    );
    team.commit_release();
    assert_eq!(
        team.project.tool("terraform", "apply -auto-approve").code,
        1
    );
    assert_eq!(
        team.noise_and_names(""),
        (vec![NOISE.into()], vec!["failed".into()])
    );

    vault("write auth/approle/role/refreshed token_ttl=60");
    vault("kv put secret/limits ttl=60");
    team.apply("-refresh-only");

    vault("write auth/approle/role/imported token_ttl=60");
    team.write("imported.tf", &role("imported", "token_ttl = 600"));
    team.write("targeted.tf", &role("targeted", "token_ttl = 900"));
    team.commit();
    team.project.must(
        "terraform",
        "import vault_approle_auth_backend_role.imported auth/approle/role/imported",
    );

    team.release_alone();
    team.release_alone();

    let team = Team {
        project: team.project.env("TF_VAR_by_environment", "900"),
        ..team
    };
    let (noise, names) = team.noise_and_names("--var by_flag=900");
    assert_eq!(noise, [NOISE]);
    assert_eq!(
        names,
        [
            "environment",
            "failed",
            "flag",
            "imported",
            "looked_up",
            "refreshed",
            "targeted"
        ]
    );
}

#[test]
#[ignore = "needs Terraform, Vault and moto"]
fn verify_proves_it_after_the_first_apply() {
    let team = Team::new();
    team.write("role.tf", PERPETUAL);
    team.release();

    let run = team.project.run("verify --format json --no-rules");
    assert_eq!(run.findings(), [NOISE]);
    assert_eq!(team.audit("").findings(), [NOISE]);
}
