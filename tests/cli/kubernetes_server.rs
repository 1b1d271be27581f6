//! A Kubernetes API server on loopback. It has no nodes, and no controllers unless a test starts them.

use serde_json::json;

use crate::project::{Project, tools};
use crate::servers::{Server, free_port, start, wait_until};

/// May do anything.
pub const ADMIN_TOKEN: &str = "canary-admin-token";

/// Of the users `first` and `second`, who may do nothing until a role is bound to them.
pub const USER_TOKENS: [&str; 2] = ["canary-first-token", "canary-second-token"];

/// The fields are dropped in this order.
pub struct Cluster {
    _api_server: Server,
    _etcd: Server,
    /// Holds the servers' files, and runs `kubectl`.
    home: Project,
    url: String,
}

impl Cluster {
    pub fn start() -> Self {
        let [first, second] = USER_TOKENS;
        let tokens =
            format!("{ADMIN_TOKEN},admin,1,system:masters\n{first},first,2\n{second},second,3\n");
        let home = Project::new("").file("tokens.csv", tokens);

        let (etcd, etcd_url) = start_etcd(&home);
        let (api_server, url) = start_api_server(&home, &etcd_url);

        let kubeconfig = kubeconfig(&home, &url);
        let home = home.file(".home/.kube/config", kubeconfig);
        wait_until("Kubernetes is ready", || {
            home.tool("kubectl", "get namespace default").code == 0
        });

        Self {
            _api_server: api_server,
            _etcd: etcd,
            home,
            url,
        }
    }

    /// A project in which `var.host` and `var.authority` lead to this cluster, and `var.token` is the admin's.
    pub fn project(&self, main: &str) -> Project {
        Project::new(main)
            .file("variables.tf", VARIABLES)
            .env("TF_VAR_host", &self.url)
            .env("TF_VAR_authority", &self.home.read("apiserver.crt"))
            .env("TF_VAR_token", ADMIN_TOKEN)
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &str) {
        self.home.must("kubectl", arguments);
    }

    /// Runs `kubectl edit`, with a `sed` script of one word for the person at the editor.
    #[track_caller]
    pub fn edit(&self, object: &str, script: &str) {
        let mut command = self.home.command(tools().join("bin/kubectl"));
        command
            .args(["edit", object])
            .env("PATH", "/usr/bin:/bin")
            .env("KUBE_EDITOR", format!("sed -i {script}"));

        let run = Project::output(command);
        assert!(run.out.contains("edited"), "{}", run.err);
    }

    /// Without metrics, an autoscaler only moves a count that lies outside its bounds.
    pub fn start_controllers(&self) -> Server {
        let port = free_port();
        let flags = [
            &format!("--secure-port={port}"),
            "--bind-address=127.0.0.1",
            "--kubeconfig=.home/.kube/config",
            "--leader-elect=false",
            "--service-account-private-key-file=accounts.key",
            "--horizontal-pod-autoscaler-sync-period=1s",
            "--controllers=clusterrole-aggregation,deployment,horizontalpodautoscaling,serviceaccount-token",
        ];

        start(
            &self.home,
            "kube-controller-manager",
            &flags.join(" "),
            port,
        )
    }

    /// Waits until the server has taken up a change to what `user` may do.
    pub fn wait_for_access(&self, user: &str, is_allowed: bool) {
        let question = format!("auth can-i get configmaps --as={user}");
        let answer = if is_allowed { "yes" } else { "no" };

        wait_until("the access has changed", || {
            self.home.tool("kubectl", &question).out.starts_with(answer)
        });
    }
}

const VARIABLES: &str = r#"
variable "host" {}
variable "authority" {}
variable "token" {}
"#;

fn start_etcd(home: &Project) -> (Server, String) {
    let port = free_port();
    let url = format!("http://127.0.0.1:{port}");
    let peer_url = format!("http://127.0.0.1:{}", free_port());

    let flags = [
        "--data-dir=etcd".to_owned(),
        format!("--listen-client-urls={url}"),
        format!("--advertise-client-urls={url}"),
        format!("--listen-peer-urls={peer_url}"),
        format!("--initial-advertise-peer-urls={peer_url}"),
        format!("--initial-cluster=default={peer_url}"),
    ];

    (start(home, "etcd", &flags.join(" "), port), url)
}

/// It writes its own certificate, `apiserver.crt`.
fn start_api_server(home: &Project, etcd_url: &str) -> (Server, String) {
    home.must("openssl", "genrsa -out accounts.key 2048");

    let port = free_port();
    let flags = [
        &format!("--etcd-servers={etcd_url}"),
        &format!("--secure-port={port}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=test",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
    ];

    let server = start(home, "kube-apiserver", &flags.join(" "), port);
    (server, format!("https://127.0.0.1:{port}"))
}

fn kubeconfig(home: &Project, url: &str) -> String {
    let cluster = json!({"server": url, "certificate-authority": home.path("apiserver.crt")});

    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": ADMIN_TOKEN}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
    });
    kubeconfig.to_string()
}
