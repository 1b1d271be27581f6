//! A PostgreSQL server on loopback, which asks every client for a password.

use std::fs;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::project::{Project, tools};
use crate::servers::{free_port, wait_until};

/// Of the user `postgres`.
pub const ADMIN_PASSWORD: &str = "canary-admin-password";

const NOBODY: u32 = 65534;

pub struct Database {
    server: Child,
    /// Holds the server's files, and runs `psql`.
    home: Project,
    port: String,
}

impl Database {
    pub fn start() -> Self {
        let port = free_port().to_string();
        let home = Project::new("")
            .file("password", ADMIN_PASSWORD)
            .env("PGHOST", "127.0.0.1")
            .env("PGPORT", &port)
            .env("PGUSER", "postgres")
            .env("PGPASSWORD", ADMIN_PASSWORD);

        let mut initdb = unprivileged(&home, "initdb");
        initdb.args(["data", "--username=postgres", "--pwfile=password"]);
        initdb.args(["--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]);
        let run = Project::output(initdb);
        assert_eq!(run.code, 0, "initdb: {}", run.err);

        let server = unprivileged(&home, "postgres")
            .args(["-D", "data", "--fsync=off", "--listen-addresses=127.0.0.1"])
            .arg("--unix-socket-directories=")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();

        let database = Self { server, home, port };
        wait_until("PostgreSQL is ready", || {
            database.home.tool("pg_isready", "").code == 0
        });
        database
    }

    /// A project whose environment leads to this server, and holds no credentials.
    pub fn project(&self, main: &str) -> Project {
        Project::new(main)
            .file("versions.tf", VERSIONS)
            .env("PGHOST", "127.0.0.1")
            .env("PGPORT", &self.port)
            .env("PGSSLMODE", "disable")
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) {
        let command = shlex::try_quote(sql).unwrap();
        self.home.must("psql", &format!("--command {command}"));
    }
}

impl Drop for Database {
    /// On this signal the server ends its own children and waits for them. Killing it would leave them behind.
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
        let _ = self.server.wait();
    }
}

const VERSIONS: &str = r#"
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
"#;

/// PostgreSQL does not run as root, so root runs it as nobody.
fn unprivileged(home: &Project, program: &str) -> Command {
    let program = tools().join("bin").join(program);
    if !geteuid().is_root() {
        return home.command(program);
    }

    let mut command = if is_root_only_in_name() {
        with_another_name(home)
    } else {
        as_nobody(home)
    };
    command.arg(program);
    command
}

/// `scripts/with-test-tools` calls an ordinary user root, in a namespace that has no other user.
fn is_root_only_in_name() -> bool {
    let map = fs::read_to_string("/proc/self/uid_map").unwrap();
    map.split_whitespace().nth(2) == Some("1")
}

fn with_another_name(home: &Project) -> Command {
    let mut command = home.command("unshare");
    command.arg(format!("--map-user={NOBODY}"));
    command.arg(format!("--map-group={NOBODY}"));
    command
}

/// Nobody is given `home`, and keeps the right to read, since the tools may be in root's own directory.
fn as_nobody(home: &Project) -> Command {
    std::os::unix::fs::chown(home.path(""), Some(NOBODY), Some(NOBODY)).unwrap();

    let mut command = home.command("setpriv");
    command.arg(format!("--reuid={NOBODY}"));
    command.arg(format!("--regid={NOBODY}"));
    command.args([
        "--clear-groups",
        "--securebits=+no_setuid_fixup",
        "--inh-caps=-all,+dac_read_search",
        "--ambient-caps=+dac_read_search",
    ]);
    command
}
