//! The few things that only Terraform or OpenTofu itself can read. What they print stays in memory.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::process::{Command, Stdio};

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

#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub workdir: &'a Workdir,
    pub env: &'a Environment,
    /// `None` if nothing tells which of the two the directory is for.
    pub tofu: Option<bool>,
}

impl Tool<'_> {
    pub fn has(&self, program: &str) -> bool {
        std::env::split_paths(self.env.get("PATH").unwrap_or_default())
            .any(|dir| dir.join(program).is_file())
    }

    pub fn name(&self) -> &'static str {
        if self
            .tofu
            .unwrap_or_else(|| !self.has("terraform") && self.has("tofu"))
        {
            "tofu"
        } else {
            "terraform"
        }
    }

    fn run(&self, arguments: &[&OsStr], workspace: Option<&str>) -> Result<Vec<u8>, String> {
        let name = self.name();
        let mut command = Command::new(self.name());

        // A log would be a copy of the state on disk, and injected arguments could be anything.
        let is_kept = |name: &str| {
            !["TF_LOG", "TF_TEMP_LOG", "TF_CLI_ARGS", "TF_WORKSPACE"]
                .iter()
                .any(|p| name.starts_with(p))
        };

        command
            .args(arguments)
            .current_dir(&self.workdir.root)
            .env_clear()
            .stdin(Stdio::null());

        command
            .envs(self.env.0.iter().filter(|(name, _)| is_kept(name)))
            .envs(SWITCHES.map(|name| (name, "true")));

        command
            .env("TF_INPUT", "0")
            .envs(workspace.map(|workspace| ("TF_WORKSPACE", workspace)));

        let output = Tether::hold(&mut command).and_then(|_tether| command.output());
        let output = output.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => format!("{name} is not installed"),
            _ => format!("{name} cannot be run: {error}"),
        })?;

        let complaint = String::from_utf8_lossy(&output.stderr);
        let summary = complaint
            .lines()
            .find_map(|line| line.strip_prefix("Error: "))
            .unwrap_or("run it to see why");

        let verb =
            crate::model::text::join(arguments.iter().take(2).map(|word| word.display()), " ");
        output
            .status
            .success()
            .then_some(output.stdout)
            .ok_or_else(|| format!("`{name} {verb}` failed: {summary}"))
    }

    /// `None` unless `input` is a regular file that holds a binary plan.
    pub(super) fn plan_as_json(&self, input: &Input) -> Option<Result<Text, Diagnostic>> {
        let path = input.file()?;
        let path = path.canonicalize().ok().filter(|path| path.is_file())?;
        let mut magic = [0; 2];
        std::fs::File::open(&path)
            .and_then(|mut file| file.read_exact(&mut magic))
            .ok()
            .filter(|()| &magic == b"PK")?;

        let json = self.run(
            &[
                "show".as_ref(),
                "-json".as_ref(),
                "-no-color".as_ref(),
                path.as_ref(),
            ],
            None,
        );

        let json = json.map_err(|problem| {
            let help = format!(
                "run `{} show -json {input}` where the plan was made, and pass its output",
                self.name()
            );

            Diagnostic::error(format!("{input} is a binary plan, and {problem}")).help(help)
        });

        Some(json.and_then(|json| Text::decode(&json, input.to_string(), Format::Plan)))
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

        self.run(
            &["state", "pull", "-no-color"].map(OsStr::new),
            Some(workspace),
        )
        .map(Some)
    }
}
