//! A scratch root module, and the binary run in it with a bare environment.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Project {
    dir: TempDir,
    env: BTreeMap<String, String>,
}

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON; stderr: {}", self.err))
    }

    /// "address path verdict cause", sorted.
    pub fn findings(&self) -> Vec<String> {
        self.listed("path")
    }

    pub fn listed(&self, place: &str) -> Vec<String> {
        let line = |finding: &Value| {
            ["address", place, "verdict", "cause"]
                .map(|key| finding[key].as_str().unwrap_or("-"))
                .join(" ")
        };
        let mut lines: Vec<String> = self.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect();
        lines.sort();
        lines
    }

    /// "address path suspect" of the undecided findings, sorted.
    pub fn suspicions(&self) -> Vec<String> {
        let line = |finding: &Value| {
            let suspected = &finding.get("undecided")?["suspected"];
            let words = [&finding["address"], &finding["path"], suspected];
            Some(words.map(|word| word.as_str().unwrap_or("-")).join(" "))
        };
        let report = self.json();
        let findings = report["findings"].as_array().unwrap().iter();
        let mut lines: Vec<String> = findings.filter_map(line).collect();
        lines.sort();
        lines
    }

    /// "address: reason".
    pub fn unchecked(&self) -> Vec<String> {
        let line = |entry: &Value| {
            format!(
                "{}: {}",
                entry["address"].as_str().unwrap(),
                entry["reason"].as_str().unwrap()
            )
        };
        let lines = self.json()["unchecked"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect::<Vec<_>>();
        lines
            .into_iter()
            .filter(|line| !line.contains("were not asked for"))
            .collect()
    }

    #[track_caller]
    pub fn assert_fails_with(&self, words: &[&str]) {
        assert_eq!(self.code, 1, "{}{}", self.out, self.err);
        assert!(
            !self.err.contains("panicked") && words.iter().all(|word| self.err.contains(word)),
            "{}",
            self.err
        );
    }
}

/// One object, by an address such as `module.m[0].vault_policy.p["k"]` whose keys hold no dots.
fn object(address: &str) -> Value {
    let parts: Vec<&str> = address.split('.').collect();
    let [outer @ .., kind, last] = parts.as_slice() else {
        panic!("{address}")
    };
    let (mode, module) = outer
        .strip_suffix(&["data"])
        .map_or(("managed", outer), |module| ("data", module));
    let (name, key) = last
        .split_once('[')
        .map_or((*last, None), |(name, key)| (name, key.strip_suffix(']')));
    let provider = format!(
        "registry.terraform.io/hashicorp/{}",
        kind.split('_').next().unwrap()
    );
    let key: Value = key.map_or(Value::Null, |key| serde_json::from_str(key).unwrap());
    json!({"module": module.join("."), "module_address": module.join("."), "mode": mode, "type": kind, "name": name,
           "index": key, "provider": format!("provider[\"{provider}\"]"), "provider_name": provider})
}

impl Project {
    pub fn new(main: &str) -> Self {
        let project = Self {
            dir: tempfile::Builder::new()
                .prefix("tf sèttle")
                .tempdir()
                .unwrap(),
            env: BTreeMap::new(),
        };
        let project = project.state(json!({}));
        if main.is_empty() {
            project
        } else {
            project.file("main.tf", main)
        }
    }

    pub fn copy_of(source: impl AsRef<Path>) -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
        files(&source)
            .into_iter()
            .fold(Self::new(""), |project, (path, bytes)| {
                project.file(path, bytes)
            })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn file(self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Less tfsettle's own record of audits.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files(self.dir.path())
            .into_iter()
            .filter(|(path, _)| !path.starts_with(".home/.local"))
            .collect()
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Attributes by address.
    pub fn state(self, objects: Value) -> Self {
        let resource = |(address, attributes): (&String, &Value)| {
            let mut resource = object(address);
            resource["instances"] =
                json!([{"index_key": resource["index"], "attributes": attributes}]);
            resource
        };
        let resources: Vec<Value> = objects.as_object().unwrap().iter().map(resource).collect();
        self.file(
            "terraform.tfstate",
            json!({"version": 4, "serial": 1, "resources": resources}).to_string(),
        )
    }

    /// `[state, live, planned]` by address. Writes the state and `plan.json`.
    pub fn planned(self, objects: Value) -> Self {
        let objects = objects.as_object().unwrap();
        let change = |(address, sides): (&String, &Value)| {
            let mut entry = object(address);
            entry["change"] = json!({"actions": [if sides[1] == sides[2] { "no-op" } else { "update" }], "before": sides[1], "after": sides[2]});
            entry
        };
        let plan = json!({"format_version": "1.2", "resource_changes": objects.iter().map(change).collect::<Vec<_>>()});
        self.state(
            objects
                .iter()
                .map(|(address, sides)| (address.clone(), sides[0].clone()))
                .collect(),
        )
        .file("plan.json", plan.to_string())
    }

    pub fn lock(self, provider: &str, version: &str) -> Self {
        self.file(
            ".terraform.lock.hcl",
            format!("provider \"registry.terraform.io/hashicorp/{provider}\" {{\n  version = \"{version}\"\n}}\n"),
        )
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.dir.path())
            .env_clear()
            .env("HOME", self.path(".home"))
            .envs(&self.env)
            .stdin(Stdio::null());
        command
    }

    pub fn output(mut command: Command) -> Run {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// Runs tfsettle. The arguments are split as a shell would.
    pub fn run(&self, arguments: &str) -> Run {
        let mut command = self.command(env!("CARGO_BIN_EXE_tfsettle"));
        command.args(shlex::split(arguments).unwrap());
        Self::output(command)
    }

    /// With the directory's plan and schema if it has them, and else with no live values.
    pub fn offline(&self, arguments: &str) -> Run {
        let inputs = ["plan", "schema"]
            .into_iter()
            .filter(|name| self.path(format!("{name}.json")).exists());
        self.run(&format!(
            "{arguments} --live none {}",
            inputs
                .map(|name| format!("--{name} {name}.json "))
                .collect::<String>()
        ))
    }

    pub fn audit(&self) -> Run {
        self.offline("audit --format json")
    }

    /// The config column, by address.
    pub fn config(&self, flags: &str) -> Value {
        let shown = self.offline(&format!("show --format json {flags}")).json();
        let resources = shown["resources"].as_array().unwrap().iter();
        resources
            .map(|resource| {
                (
                    resource["address"].as_str().unwrap().to_owned(),
                    resource["config"].clone(),
                )
            })
            .collect()
    }

    /// Runs a program that `scripts/install-test-tools` installed.
    pub fn tool(&self, name: &str, arguments: &str) -> Run {
        let mut command = self.command(tools().join("bin").join(name));
        command
            .env("CHECKPOINT_DISABLE", "1")
            .env("TF_INPUT", "0")
            .args(shlex::split(arguments).unwrap());
        Self::output(command)
    }

    /// Initialises the directory with `terraform` or `tofu`, and applies it.
    #[track_caller]
    pub fn apply(&self, tool: &str, plugins: &Path) {
        fs::remove_file(self.path("terraform.tfstate")).unwrap();
        self.must(tool, &format!("init '-plugin-dir={}'", plugins.display()));
        self.must(tool, "apply -auto-approve");
    }

    /// Writes `cert.pem` and `key.pem`, for `localhost` alone.
    pub fn with_certificate(self) -> Self {
        let extensions =
            "-addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE";
        let files = "-keyout key.pem -out cert.pem";
        self.must(
            "openssl",
            &format!("req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost {extensions} {files}"),
        );
        self
    }

    /// Also saves the plan as `tfplan`.
    pub fn plan_code(&self, tool: &str) -> i32 {
        let run = self.tool(tool, "plan -no-color -detailed-exitcode -out=tfplan");
        assert_ne!(run.code, 1, "{}", run.err);
        run.code
    }

    #[track_caller]
    pub fn must(&self, name: &str, arguments: &str) -> Run {
        let run = self.tool(name, arguments);
        assert_eq!(run.code, 0, "{name} {arguments}: {}{}", run.out, run.err);
        run
    }
}

impl Drop for Project {
    /// `TFSETTLE_KEEP=1` keeps the directories of a test that fails.
    fn drop(&mut self) {
        if std::thread::panicking() && std::env::var_os("TFSETTLE_KEEP").is_some() {
            self.dir.disable_cleanup(true);
            eprintln!("kept {:?}", self.dir.path());
        }
    }
}

pub fn tools() -> PathBuf {
    std::env::var_os("TFSETTLE_TEST_TOOLS")
        .expect("set TFSETTLE_TEST_TOOLS to what scripts/install-test-tools prints")
        .into()
}

fn files(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(root)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    entries
        .map(|entry| {
            (
                entry.path().strip_prefix(root).unwrap().to_owned(),
                fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}
