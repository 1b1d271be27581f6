//! The findings that a team has decided to live with, in `.tfsettle.toml`.

use std::path::PathBuf;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Inputs;
use super::options::Target;
use super::state_marks::{AuditedState, Likeness, StateMarks};
use crate::config::Workdir;
use crate::config::syntax::Source;
use crate::diagnose::{Finding, Verdict};
use crate::fix::Patch;
use crate::model::{Address, Diagnostic, Path};
use crate::system::read_toml;

const NAME: &str = ".tfsettle.toml";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    accept: Vec<Entry>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    address: Target,
    /// Empty for the whole object.
    path: Path,
    /// So that accepting noise need not accept a later real change at the same place.
    verdict: Option<Verdict>,
    /// The same, for a later change of the same kind: the live value, or for a pending edit the configured one.
    value: Option<String>,
    reason: String,
    expires: Option<Day>,
    /// Without it, the entry holds in every workspace.
    workspace: Option<String>,
    /// These three are the [`StateMarks`]. Without any, the entry holds for every state.
    lineage: Option<String>,
    backend: Option<String>,
    object: Option<String>,
}

impl Entry {
    fn marks(&self) -> StateMarks {
        StateMarks {
            lineage: self.lineage.clone(),
            backend: self.backend.clone(),
            object: self.object.clone(),
        }
    }

    fn warning(&self, problem: &str) -> Diagnostic {
        let Self { path, address, .. } = self;
        Diagnostic::warning(format!(
            "the acceptance of {path} in {} {problem}",
            address.text
        ))
    }
}

/// A date, with or without quotes.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Day(NaiveDate);

impl TryFrom<toml::Value> for Day {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let text = value
            .as_str()
            .map(str::to_owned)
            .or(value.as_datetime().map(ToString::to_string));

        text.and_then(|text| text.parse().ok())
            .map(Self)
            .ok_or("expires must be a date such as 2030-01-31")
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Acceptance {
    pub reason: String,
    /// The last day on which it holds, in UTC.
    pub expires: Option<String>,
}

#[derive(Clone, Default)]
pub struct Accepted(Vec<Entry>);

fn place(workdir: &Workdir) -> PathBuf {
    workdir
        .terragrunt_unit
        .as_ref()
        .unwrap_or(&workdir.root)
        .join(NAME)
}

/// An entry that is to be added to the file.
pub struct NewEntry<'a> {
    /// An instance, or a whole resource.
    pub address: Address,
    /// One of the objects at `address`, by which the state is recognised.
    pub object: &'a Address,
    pub is_replaced: bool,
    pub path: &'a Path,
    pub verdict: Verdict,
    pub value: Option<String>,
}

impl NewEntry<'_> {
    fn text(&self, reason: &str, inputs: &Inputs) -> String {
        let marks = AuditedState::new(inputs).marks(self.object, self.is_replaced);
        let fields = [
            ("address", Some(self.address.to_string())),
            ("path", Some(self.path.to_string())),
            ("verdict", Some(self.verdict.to_string())),
            ("value", self.value.clone()),
            ("reason", Some(reason.to_owned())),
            (
                "workspace",
                Some(inputs.directory.workdir.workspace.clone()),
            ),
            ("lineage", marks.lineage),
            ("backend", marks.backend),
            ("object", marks.object),
        ];

        let line = |(name, text): (&str, Option<String>)| {
            Some(format!("{name} = {}\n", toml::Value::from(text?)))
        };

        let lines: String = fields.into_iter().filter_map(line).collect();
        format!("\n[[accept]]\n{lines}")
    }
}

impl Accepted {
    /// Adds `entries` to the file. They hold for the workspace and state of `inputs`.
    pub fn adding(
        entries: &[NewEntry],
        reason: &str,
        inputs: &Inputs,
    ) -> Result<Patch, Diagnostic> {
        let path = place(&inputs.directory.workdir);
        let failure = |why: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot add to {}: {why}", path.display()))
        };

        let before = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| failure(&error))?,
        };

        let mut added = String::new();
        if before.is_empty() {
            added += "version = 1\n";
        } else if !before.ends_with('\n') {
            added += "\n";
        }

        added.extend(entries.iter().map(|entry| entry.text(reason, inputs)));
        if before.contains("\r\n") {
            added = added.replace('\n', "\r\n");
        }

        let patch = Patch::appending(Source::new(&path, &before, true), &added);
        toml::from_str::<File>(&patch.files[0].after.text)
            .map_err(|error| failure(&error.message()))?;
        Ok(patch)
    }

    /// The entries that hold for the workspace and state of `inputs`.
    ///
    /// One that has expired, or whose state cannot be told, accepts nothing and is a warning.
    pub fn read(inputs: &Inputs, warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let path = place(&inputs.directory.workdir);
        if !path.exists() {
            return Ok(Self::default());
        }

        let file: File = read_toml(&path, "list of accepted findings")?;

        let state = AuditedState::new(inputs);
        let now = chrono::DateTime::<chrono::Utc>::from(std::time::SystemTime::now());
        let is_for_workspace = |entry: &Entry| {
            let named = entry.workspace.as_ref();
            named.is_none_or(|name| *name == inputs.directory.workdir.workspace)
        };

        let mut entries = Vec::new();
        for entry in file.accept.into_iter().filter(is_for_workspace) {
            let has_expired = entry
                .expires
                .is_some_and(|Day(last)| last < now.date_naive());

            match state.compare(&entry.marks()) {
                Likeness::Other => {}
                _ if has_expired => warnings.push(
                    entry
                        .warning("has expired")
                        .help(format!("fix the finding, or set a later date in {NAME}")),
                ),
                Likeness::Unknown => warnings.push(
                    entry
                        .warning("is for one state, and nothing here shows whether this is it")
                        .help("pass the state with --state, or take lineage and backend out of the entry"),
                ),
                Likeness::Same => entries.push(entry),
            }
        }

        Ok(Self(entries))
    }

    /// `has_value` says whether the finding still has the value that an entry names.
    pub fn of(
        &self,
        address: &Address,
        finding: &Finding,
        has_value: impl Fn(&str) -> bool,
    ) -> Option<Acceptance> {
        let covers = |entry: &&Entry| {
            let has_indexes = entry.path.names().count() < entry.path.steps().len();
            let is_there = match (entry.path.root(), has_indexes) {
                (None, _) => finding.path().root().is_none(),
                (_, true) => finding.path().starts_with(&entry.path),
                (_, false) => finding.path().is_within(&entry.path),
            };

            is_there
                && entry.value.as_deref().is_none_or(&has_value)
                && entry
                    .verdict
                    .is_none_or(|verdict| verdict == finding.verdict)
                && entry.address.matches(address)
        };

        let entry = self.0.iter().find(covers)?;
        Some(Acceptance {
            reason: entry.reason.clone(),
            expires: entry.expires.map(|Day(last)| last.to_string()),
        })
    }
}
