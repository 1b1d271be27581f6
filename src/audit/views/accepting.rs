//! Turns findings as the user sees them into entries of `.tfsettle.toml`, and holds entries against them.

use std::collections::BTreeMap;

use super::{Cell, FindingView};
use crate::audit::Audit;
use crate::audit::inputs::{Accepted, NewEntry};
use crate::diagnose::Verdict;
use crate::fix::Patch;
use crate::model::text::HIDDEN;
use crate::model::{Address, Diagnostic};

impl Audit {
    /// Adds entries for `findings` to the file. They hold for this workspace and state.
    pub fn accepting(&self, findings: &[&FindingView], reason: &str) -> Result<Patch, Diagnostic> {
        let entries: Vec<NewEntry> = alike(findings).iter().map(|group| entry(group)).collect();
        Accepted::adding(&entries, reason, self.inputs())
    }
}

/// Whether a finding has the value that an entry names.
pub fn has_value(verdict: Verdict, cells: &[Cell; 3], named: &str) -> bool {
    // Such an entry is for a secret, however much of the text around it is shown.
    let is_for_secret = named == HIDDEN && cells.iter().any(Cell::is_hidden);

    is_for_secret || named == changed_value(verdict, cells)
}

fn entry<'a>(group: &[&'a FindingView]) -> NewEntry<'a> {
    let first = group[0];
    let is_whole_resource = group.len() > 1 && first.cause.is_some();

    NewEntry {
        address: Address {
            key: first.address.key.clone().filter(|_| !is_whole_resource),
            deposed: None,
            ..first.address.clone()
        },
        object: &first.address,
        is_replaced: first.replaces,
        path: &first.path,
        verdict: first.verdict,
        value: pinned_value(first),
    }
}

/// As a report prints it, so a secret is not among its text.
fn changed_value(verdict: Verdict, [config, _, live]: &[Cell; 3]) -> String {
    match verdict {
        Verdict::Pending => config.to_string(),
        _ => live.to_string(),
    }
}

/// Findings that one entry can accept. Noise in several instances of one resource is alike, and a real change is not.
fn alike<'a>(findings: &[&'a FindingView]) -> Vec<Vec<&'a FindingView>> {
    let mut groups: BTreeMap<_, Vec<&FindingView>> = BTreeMap::new();
    for finding in findings {
        let mut address = finding.address.clone();
        address.deposed = None;
        if finding.cause.is_some() {
            address.key = None;
        }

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
