//! Runs `terragrunt render`. What it prints stays in memory.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::failure::Failure;
use super::outputs::Dependencies;
use super::stand_in::StandIn;
use crate::config::terragrunt::{Input, Rendered, Unit};
use crate::config::{Environment, bounded};
use crate::model::Value;
use crate::system::Tether;

/// Holds a number of seconds.
pub const TIME_LIMIT_VARIABLE: &str = "TFSETTLE_TERRAGRUNT_TIMEOUT";
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Set through the environment, since a release that lacks one of them would refuse it as a flag.
const SWITCHES: [&str; 6] = [
    "TG_NON_INTERACTIVE",
    "TG_NO_AUTO_INIT",
    "TG_NO_AUTO_PROVIDER_CACHE_DIR",
    "TG_NO_ENGINE",
    "TG_NO_CAS",
    "CHECKPOINT_DISABLE",
];

/// After `TG_` or `TERRAGRUNT_`, these start the settings that write something, or change what is rendered and how.
const WITHHELD: [&str; 20] = [
    "ALL",
    "BACKEND_BOOTSTRAP",
    "CONFIG",
    "DEBUG",
    "DEPENDENCY_FETCH_OUTPUT_FROM_STATE",
    "DOWNLOAD",
    "FETCH_DEPENDENCY_OUTPUT_FROM_STATE",
    "FORMAT",
    "GRAPH",
    "INPUTS_DEBUG",
    "JSON_OUT",
    "OUT",
    "PROVIDER_CACHE",
    "RENDER",
    "REPORT",
    "SOURCE_UPDATE",
    "TFPATH",
    "WITH_METADATA",
    "WORKING_DIR",
    "WRITE",
];

/// A unit that only says where Terragrunt would run Terraform for a source.
const PLACE_QUERY: &str = r#"
terraform { source = get_env("TFSETTLE_SOURCE") }
inputs = { place = get_working_dir() }
"#;

pub struct Rendering {
    pub rendered: Rendered,
    /// Those of the dependencies. Terragrunt drops the mark.
    pub sensitive_outputs: Vec<Value>,
}

#[derive(Clone, Copy)]
pub struct Terragrunt<'a> {
    pub unit: &'a Unit,
    pub env: &'a Environment,
    pub cancel: &'a CancellationToken,
}

impl Terragrunt<'_> {
    pub fn render(&self) -> Result<Rendering, Failure> {
        if !self.env.has_program("terragrunt") {
            return Err(Failure::NotInstalled);
        }

        let stand_in = StandIn::new()?;
        let mut dependencies = Dependencies::new(self.unit, self.env, stand_in.download_dir());
        let output = self.run(self.command(&stand_in), || {
            while let Some(question) = stand_in.next_question()? {
                dependencies.answer(question)?;
            }

            Ok(())
        })?;

        let rendered = self.with_real_paths(&output, &stand_in);
        let rendered = rendered.ok_or(Failure::Unreadable)?;

        let mocked = dependencies.maybe_mocked(&rendered);
        if !mocked.is_empty() {
            return Err(Failure::Mocked(mocked));
        }

        Ok(Rendering {
            rendered,
            sensitive_outputs: dependencies.sensitive_outputs,
        })
    }

    /// How the path of the cache for `source` ends. Terragrunt hashes the address in a form of its own.
    pub fn cache_ending(&self, source: &str) -> Option<PathBuf> {
        let stand_in = StandIn::new().ok()?;
        let query = stand_in.path("place.hcl");
        std::fs::write(&query, PLACE_QUERY).ok()?;

        let mut command = self.command(&stand_in);
        command.arg("--config").arg(query);
        command.env("TFSETTLE_SOURCE", source);

        let output = self.run(command, || Ok(())).ok()?;
        let Input::Text(place) = Rendered::parse(&output)?.inputs().remove("place")? else {
            return None;
        };

        // The first folder is named after the unit's path, which a symbolic link changes.
        let place = Path::new(&place).strip_prefix(stand_in.download_dir());
        Some(place.ok()?.iter().skip(1).collect())
    }

    /// The program that Terragrunt runs for the unit.
    pub fn program<'a>(env: &'a Environment, rendered: Option<&'a Rendered>) -> &'a str {
        let chosen = env.get("TG_TF_PATH").or(env.get("TERRAGRUNT_TFPATH"));
        let default = if env.has_program("tofu") {
            "tofu"
        } else {
            "terraform"
        };

        chosen
            .or(rendered.and_then(Rendered::program))
            .unwrap_or(default)
    }

    /// `get_working_dir()` gives a path in the scratch directory, and would give one in the cache.
    fn with_real_paths(&self, output: &str, stand_in: &StandIn) -> Option<Rendered> {
        let rendered = Rendered::parse(output)?;
        let chosen = self.env.get("TG_DOWNLOAD_DIR").or(rendered.download_dir());

        let scratch = in_json(&stand_in.download_dir());
        let real = in_json(&self.unit.download_dir(chosen));
        Rendered::parse(&output.replace(&scratch, &real))
    }

    fn command(&self, stand_in: &StandIn) -> Command {
        let mut command = Command::new("terragrunt");
        command
            .args(["render", "--format", "json"])
            .current_dir(&self.unit.dir)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());

        command
            .env_clear()
            .envs(self.env.0.iter().filter(|(name, _)| !is_withheld(name)))
            .envs(SWITCHES.map(|name| (name, "true")))
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("PWD", &self.unit.dir)
            .env("TG_DOWNLOAD_DIR", stand_in.download_dir())
            .env("TG_TF_PATH", stand_in.program())
            .env("TFSETTLE_REAL_PROGRAM", Self::program(self.env, None));

        command
    }

    /// Calls `meanwhile` again and again while the command runs.
    fn run(
        &self,
        mut command: Command,
        meanwhile: impl FnMut() -> Result<(), Failure>,
    ) -> Result<String, Failure> {
        let tether = Tether::hold(&mut command)?;
        let mut child = command.spawn()?;

        let stdout = child.stdout.take().ok_or(Failure::Unreadable)?;
        let (sender, printed) = mpsc::channel();
        thread::spawn(move || sender.send(bounded::read_all(stdout, 0, bounded::MAX_FILE)));

        let outcome = self.wait(&mut child, meanwhile);

        // This ends whatever still runs, and so closes the pipe.
        drop(tether);
        child.wait()?;
        outcome?;

        let limit = self.time_limit();
        let output = printed.recv_timeout(limit);
        let output: io::Result<_> = output.map_err(|_| Failure::TimedOut(limit))?;
        Ok(String::from_utf8_lossy(&output?).into_owned())
    }

    fn wait(
        &self,
        child: &mut Child,
        mut meanwhile: impl FnMut() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let limit = self.time_limit();
        let start = Instant::now();

        loop {
            match child.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(_) => return Err(Failure::Failed),
                None if self.cancel.is_cancelled() => return Err(Failure::Cancelled),
                None if start.elapsed() > limit => return Err(Failure::TimedOut(limit)),
                None => meanwhile()?,
            }

            thread::sleep(POLL_INTERVAL);
        }
    }

    fn time_limit(&self) -> Duration {
        let seconds = self.env.get(TIME_LIMIT_VARIABLE);
        let seconds = seconds.and_then(|seconds| seconds.parse().ok());

        seconds.map_or(DEFAULT_TIME_LIMIT, Duration::from_secs)
    }
}

fn is_withheld(name: &str) -> bool {
    let Some(setting) = name
        .strip_prefix("TG_")
        .or(name.strip_prefix("TERRAGRUNT_"))
    else {
        return false;
    };

    WITHHELD
        .iter()
        .filter_map(|start| setting.strip_prefix(start))
        .any(|rest| rest.is_empty() || rest.starts_with('_'))
}

/// As it stands within a JSON string.
fn in_json(path: &Path) -> String {
    let quoted = serde_json::Value::from(path.to_string_lossy()).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
