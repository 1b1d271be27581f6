//! The findings that a team has decided to live with, in `.tfsettle.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::options::Target;
use super::{Audit, Cell, FindingView};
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

impl Audit {
    /// Adds entries for `findings` to the file. Several instances of one resource share an entry.
    pub fn accepting(&self, findings: &[&FindingView], reason: &str) -> Result<Patch, Diagnostic> {
        let mut alike: BTreeMap<_, Vec<&Address>> = BTreeMap::new();
        for FindingView {
            address,
            path,
            verdict,
            cause,
            cells,
            ..
        } in findings.iter().copied()
        {
            let key = address.key.clone().filter(|_| cause.is_none());
            let value = path
                .root()
                .filter(|_| cause.is_none())
                .map(|_| changed_value(*verdict, cells));
            alike
                .entry((
                    Address {
                        key,
                        deposed: None,
                        ..address.clone()
                    },
                    path,
                    verdict,
                    value,
                ))
                .or_default()
                .push(address);
        }
        let path = place(&self.evidence.workdir);
        let failure = |why: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot add to {}: {why}", path.display()))
        };
        let before = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| failure(&error))?,
        };
        let mut added = String::from(if before.is_empty() {
            "version = 1\n"
        } else if before.ends_with('\n') {
            ""
        } else {
            "\n"
        });
        for ((resource, path, verdict, value), instances) in &alike {
            let address = if let [only] = instances[..] {
                Address {
                    deposed: None,
                    ..only.clone()
                }
            } else {
                resource.clone()
            };
            let [address, path, reason] =
                [address.to_string(), path.to_string(), reason.into()].map(toml::Value::from);
            let value = value
                .as_deref()
                .map(|value| format!("value = {}\n", toml::Value::from(value)))
                .unwrap_or_default();
            added += &format!(
                "\n[[accept]]\naddress = {address}\npath = {path}\nverdict = \"{verdict}\"\n{value}reason = {reason}\n"
            );
        }
        let added = if before.contains("\r\n") {
            added.replace('\n', "\r\n")
        } else {
            added
        };
        let patch = Patch::appending(Source::new(&path, &before, true), &added);
        toml::from_str::<File>(&patch.files[0].after.text)
            .map_err(|error| failure(&error.message()))?;
        Ok(patch)
    }
}

impl Accepted {
    /// An entry that has expired accepts nothing, and is a warning.
    pub fn read(workdir: &Workdir, diagnostics: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let path = place(workdir);
        let mut entries = if path.exists() {
            read_toml::<File>(&path, "list of accepted findings")?.accept
        } else {
            Vec::new()
        };
        let today =
            chrono::DateTime::<chrono::Utc>::from(std::time::SystemTime::now()).date_naive();
        for entry in entries.extract_if(.., |entry| {
            entry.expires.is_some_and(|Day(last)| last < today)
        }) {
            let summary = format!(
                "the acceptance of {} in {} has expired",
                entry.path, entry.address.text
            );
            diagnostics.push(
                Diagnostic::warning(summary)
                    .help(format!("fix the finding, or set a later date in {NAME}")),
            );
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
                cells.is_some_and(|cells| *value == changed_value(finding.verdict, cells))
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
