//! The findings that a team has decided to live with, in `.tfsettle.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::options::Target;
use super::state_marks::{AuditedState, Likeness, StateMarks};
use super::{Audit, Cell, FindingView};
use crate::config::Workdir;
use crate::config::syntax::Source;
use crate::diagnose::{Finding, Verdict};
use crate::fix::Patch;
use crate::model::text::HIDDEN;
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

/// As a report prints it, so a secret is not among its text.
fn changed_value(verdict: Verdict, [config, _, live]: &[Cell; 3]) -> String {
    if verdict == Verdict::Pending {
        config
    } else {
        live
    }
    .to_string()
}

/// Findings that one entry can accept. Noise in several instances of one resource is alike, and a real change is not.
fn alike<'a>(findings: &[&'a FindingView]) -> Vec<Vec<&'a FindingView>> {
    let mut groups: BTreeMap<_, Vec<&FindingView>> = BTreeMap::new();
    for finding in findings {
        let address = Address {
            key: finding
                .address
                .key
                .clone()
                .filter(|_| finding.cause.is_none()),
            deposed: None,
            ..finding.address.clone()
        };
        let key = (
            address,
            &finding.path,
            finding.verdict,
            pinned_value(finding),
        );
        groups.entry(key).or_default().push(finding);
    }
    groups.into_values().collect()
}

/// A real change is accepted only while it keeps its value.
fn pinned_value(finding: &FindingView) -> Option<String> {
    let is_real_change = finding.cause.is_none() && finding.path.root().is_some();
    is_real_change.then(|| changed_value(finding.verdict, &finding.cells))
}

fn entry_text(group: &[&FindingView], reason: &str, evidence: &Evidence) -> String {
    let first = group[0];
    let is_whole_resource = group.len() > 1 && first.cause.is_some();
    let address = Address {
        key: first.address.key.clone().filter(|_| !is_whole_resource),
        deposed: None,
        ..first.address.clone()
    };
    let marks = AuditedState::new(evidence).marks(&first.address, first.replaces);

    let fields = [
        ("address", Some(address.to_string())),
        ("path", Some(first.path.to_string())),
        ("verdict", Some(first.verdict.to_string())),
        ("value", pinned_value(first)),
        ("reason", Some(reason.to_owned())),
        ("workspace", Some(evidence.workdir.workspace.clone())),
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

impl Audit {
    /// Adds entries for `findings` to the file. They hold for this workspace and state.
    pub fn accepting(&self, findings: &[&FindingView], reason: &str) -> Result<Patch, Diagnostic> {
        let path = place(&self.evidence.workdir);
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
        for group in alike(findings) {
            added += &entry_text(&group, reason, &self.evidence);
        }
        if before.contains("\r\n") {
            added = added.replace('\n', "\r\n");
        }

        let patch = Patch::appending(Source::new(&path, &before, true), &added);
        toml::from_str::<File>(&patch.files[0].after.text)
            .map_err(|error| failure(&error.message()))?;
        Ok(patch)
    }
}

impl Accepted {
    /// The entries that hold for the workspace and state of `evidence`.
    ///
    /// One that has expired, or whose state cannot be told, accepts nothing and is a warning.
    pub fn read(evidence: &Evidence, warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let path = place(&evidence.workdir);
        if !path.exists() {
            return Ok(Self::default());
        }
        let file: File = read_toml(&path, "list of accepted findings")?;

        let state = AuditedState::new(evidence);
        let now = chrono::DateTime::<chrono::Utc>::from(std::time::SystemTime::now());
        let is_for_workspace = |entry: &Entry| {
            let named = entry.workspace.as_ref();
            named.is_none_or(|name| *name == evidence.workdir.workspace)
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

    /// Without `cells`, an entry that names a value does not hold.
    pub fn of(
        &self,
        address: &Address,
        finding: &Finding,
        cells: Option<&[Cell; 3]>,
    ) -> Option<Acceptance> {
        let covers = |entry: &&Entry| {
            let has_indexes = entry.path.names().count() < entry.path.steps().len();
            let is_there = match (entry.path.root(), has_indexes) {
                (None, _) => finding.path().root().is_none(),
                (_, true) => finding.path().starts_with(&entry.path),
                (_, false) => finding.path().is_within(&entry.path),
            };
            let has_value = |value: &String| {
                cells.is_some_and(|cells| {
                    // Such an entry is for a secret, however much of the text around it is shown.
                    let is_for_secret = value == HIDDEN && cells.iter().any(Cell::is_hidden);
                    is_for_secret || *value == changed_value(finding.verdict, cells)
                })
            };
            is_there
                && entry.value.as_ref().is_none_or(has_value)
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
