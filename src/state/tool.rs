//! The few things that only Terraform or OpenTofu itself can read or fetch. What they print stays in memory.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use semver::Version;
use serde_json::json;

use super::Input;
use super::input::{Format, Text};
use crate::config::{Environment, Workdir};
use crate::model::Diagnostic;
use crate::system::Tether;

/// The pg backend would otherwise run CREATE statements as it connects.
const SWITCHES: [&str; 4] = [
    "CHECKPOINT_DISABLE",
    "PG_SKIP_SCHEMA_CREATION",
    "PG_SKIP_TABLE_CREATION",
    "PG_SKIP_INDEX_CREATION",
];

/// A log would be a copy of the state on disk, and injected arguments could be anything.
const WITHHELD_PREFIXES: [&str; 4] = ["TF_LOG", "TF_TEMP_LOG", "TF_CLI_ARGS", "TF_WORKSPACE"];

#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub workdir: &'a Workdir,
    pub env: &'a Environment,
    /// `None` if nothing tells which of the two the directory is for.
    pub tofu: Option<bool>,
}

impl Tool<'_> {
    pub fn has(&self, program: &str) -> bool {
        self.env.has_program(program)
    }

    pub fn name(&self) -> &'static str {
        let has_only_tofu = || !self.has("terraform") && self.has("tofu");
        let is_tofu = self.tofu.unwrap_or_else(has_only_tofu);

        if is_tofu { "tofu" } else { "terraform" }
    }

    fn command(&self, arguments: &[&OsStr], workspace: Option<&str>) -> Command {
        let is_withheld = |name: &str| {
            WITHHELD_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix))
        };

        let mut command = Command::new(self.name());
        command
            .args(arguments)
            .current_dir(&self.workdir.root)
            .stdin(Stdio::null())
            .env_clear()
            .envs(self.env.0.iter().filter(|(name, _)| !is_withheld(name)))
            .envs(SWITCHES.map(|name| (name, "true")))
            .env("TF_INPUT", "0");
        if let Some(workspace) = workspace {
            command.env("TF_WORKSPACE", workspace);
        }

        command
    }

    fn run(&self, arguments: &[&OsStr], workspace: Option<&str>) -> Result<Vec<u8>, String> {
        let name = self.name();
        let mut command = self.command(arguments, workspace);

        let output = Tether::hold(&mut command).and_then(|_tether| command.output());
        let output = output.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => format!("{name} is not installed"),
            _ => format!("{name} cannot be run: {error}"),
        })?;

        if output.status.success() {
            return Ok(output.stdout);
        }

        let complaint = String::from_utf8_lossy(&output.stderr);
        let summary = complaint
            .lines()
            .find_map(|line| line.strip_prefix("Error: "))
            .unwrap_or("run it to see why");

        let words = arguments.iter().map(|word| word.to_string_lossy());
        let words = words.filter(|word| !word.starts_with("-chdir="));
        let verb = crate::model::text::join(words.take(2), " ");
        Err(format!("`{name} {verb}` failed: {summary}"))
    }

    /// `None` unless `input` is a regular file that holds a binary plan.
    pub(super) fn plan_as_json(&self, input: &Input) -> Option<Result<Text, Diagnostic>> {
        let path = input.file()?.canonicalize().ok()?;
        if !path.is_file() || !is_zip_archive(&path) {
            return None;
        }

        let [show, json, no_color] = ["show", "-json", "-no-color"].map(OsStr::new);
        let shown = self.run(&[show, json, no_color, path.as_os_str()], None);
        let shown = shown.map_err(|problem| {
            let help = format!(
                "run `{} show -json {input}` where the plan was made, and pass its output",
                self.name()
            );

            Diagnostic::error(format!("{input} is a binary plan, and {problem}")).help(help)
        });

        Some(shown.and_then(|json| Text::decode(&json, input.to_string(), Format::Plan)))
    }

    /// Has one release installed for a root module of its own in `scratch`. Returns the directory of its providers.
    pub fn install_provider(
        &self,
        address: &str,
        version: &Version,
        scratch: &Path,
    ) -> Result<PathBuf, String> {
        let requirement = json!({"source": address, "version": version.to_string()});
        let module = json!({"terraform": {"required_providers": {"tried": requirement}}});
        std::fs::write(scratch.join("main.tf.json"), module.to_string())
            .map_err(|error| format!("cannot write in {}: {error}", scratch.display()))?;

        // The user's own data directory is to stay as it is.
        let mut env = self.env.clone();
        env.0.remove("TF_DATA_DIR");
        let tool = Tool { env: &env, ..*self };

        // It starts in the real directory, from which a version manager picks the program.
        let chdir = format!("-chdir={}", scratch.display());
        let arguments = [chdir.as_str(), "init", "-backend=false", "-no-color"];
        tool.run(&arguments.map(OsStr::new), None)?;

        Ok(scratch.join(env.data_name()).join("providers"))
    }

    pub(super) fn workspaces(&self) -> Result<Vec<String>, String> {
        let listing = self.run(&["workspace", "list", "-no-color"].map(OsStr::new), None)?;
        let listing = String::from_utf8_lossy(&listing);
        let names = listing
            .lines()
            .filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  ")));

        Ok(names.map(str::to_owned).collect())
    }

    /// Pulling a workspace that does not exist would create it, so that gives `None` instead.
    pub(super) fn pull(&self, workspace: &str) -> Result<Option<Vec<u8>>, String> {
        if !self.workspaces()?.iter().any(|name| name == workspace) {
            return Ok(None);
        }

        let arguments = ["state", "pull", "-no-color"].map(OsStr::new);
        self.run(&arguments, Some(workspace)).map(Some)
    }
}

fn is_zip_archive(path: &Path) -> bool {
    let mut magic = [0; 2];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic));

    read.is_ok() && &magic == b"PK"
}
