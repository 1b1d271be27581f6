//! The differences that `tfsettle verify --save` has proved, in `.tfsettle.toml`. An entry holds a digest, and no value.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use aws_lc_rs::digest::{SHA256, digest};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::de::DeTable;

use super::Inputs;
use super::state_marks::{AuditedState, Likeness, StateMarks};
use super::team_file::{self, Day, TeamFile};
use crate::diagnose::{Finding, Subject};
use crate::fix::Patch;
use crate::model::{Diagnostic, Str};
use crate::system::today;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// These two are for the reader. The digest covers them.
    #[serde(rename = "address")]
    _address: String,
    #[serde(rename = "path")]
    _path: String,
    digest: String,
    on: Day,
    workspace: String,
    lineage: Option<String>,
    backend: Option<String>,
    object: Option<String>,
}

/// Those of the audited workspace and state, by their digests.
#[derive(Default)]
pub struct Proofs(HashMap<String, Proof>);

struct Proof {
    day: Str,
    /// Among all the proofs in the file. A merge can leave one there twice.
    positions: Vec<usize>,
}

/// What saving would do to the file.
#[derive(Default)]
pub struct Saving {
    /// `None` if it stays as it is.
    pub patch: Option<Patch>,
    pub added: usize,
    pub dropped: usize,
}

/// Another value on any side, or another release of the provider, gives another.
fn digest_of(subject: &Subject, finding: &Finding) -> String {
    let difference = &finding.difference;
    let facts = (
        &subject.address,
        difference.path.keyed(),
        &difference.planned,
        &difference.live,
        difference.was_applied(),
        &subject.kind.provider_version,
    );

    let json = serde_json::to_vec(&facts).unwrap_or_default();
    hex::encode(&digest(&SHA256, &json).as_ref()[..16])
}

impl Proofs {
    pub fn read(inputs: &Inputs) -> Result<Self, Diagnostic> {
        let Some(file) = team_file::read::<IgnoredAny, Entry>(inputs)? else {
            return Ok(Self::default());
        };

        let state = AuditedState::new(inputs);
        let mut proofs = HashMap::new();
        for (position, entry) in file.proven.into_iter().enumerate() {
            let marks = StateMarks {
                lineage: entry.lineage,
                backend: entry.backend,
                object: entry.object,
            };

            let is_for_workspace = entry.workspace == inputs.directory.workdir.workspace;
            if is_for_workspace && state.compare(&marks) == Likeness::Same {
                let proof = proofs.entry(entry.digest).or_insert_with(|| Proof {
                    day: entry.on.0.to_string().into(),
                    positions: Vec::new(),
                });
                proof.positions.push(position);
            }
        }

        Ok(Self(proofs))
    }

    /// The day on which the finding's difference was proved.
    pub fn day_of(&self, subject: &Subject, finding: &Finding) -> Option<&Str> {
        if self.0.is_empty() {
            return None;
        }

        Some(&self.0.get(&digest_of(subject, finding))?.day)
    }

    /// Adds `proved` to the file. If they are `all` that there is to prove, the other proofs for this state are dropped.
    pub fn saving(
        proved: &[(&Subject, &Finding)],
        are_all: bool,
        inputs: &Inputs,
    ) -> Result<Saving, Diagnostic> {
        let file = TeamFile::open(inputs)?;
        let mut outdated = Self::read(inputs)?.0;

        let state = AuditedState::new(inputs);
        let mut added = BTreeMap::new();
        for (subject, finding) in proved {
            let digest = digest_of(subject, finding);
            if outdated.remove(&digest).is_some() {
                continue;
            }

            let fields = [
                ("address", Some(subject.address.to_string())),
                ("path", Some(finding.path().to_string())),
                ("digest", Some(digest)),
                ("on", Some(today().to_string())),
            ];
            let marks = state.marks(&subject.address, finding.replaces);
            let entry = team_file::entry("proven", fields, marks, inputs);
            added.insert((&subject.address, finding.path()), entry);
        }

        let lapsed = outdated.into_values().filter(|_| are_all);
        let positions: HashSet<usize> = lapsed.flat_map(|proof| proof.positions).collect();

        let (kept, dropped) = without(file.text(), &positions);
        let entries: String = added.values().map(String::as_str).collect();
        let is_changed = dropped > 0 || !added.is_empty();

        Ok(Saving {
            patch: is_changed
                .then(|| file.rewritten(&kept, &entries))
                .transpose()?,
            added: added.len(),
            dropped,
        })
    }
}

/// `text` without the proofs at `positions`, and how many those were. Only `[[proven]]` tables are taken out.
fn without(text: &str, positions: &HashSet<usize>) -> (String, usize) {
    let mut ranges = ranges_of_proofs(text).unwrap_or_default();
    ranges.retain(|(position, _)| positions.contains(position));

    let mut kept = text.to_owned();
    for (_, range) in ranges.iter().rev() {
        kept.replace_range(range.clone(), "");
    }

    (kept, ranges.len())
}

/// Each with its position. A range has whole lines, and the blank one before them.
fn ranges_of_proofs(text: &str) -> Option<Vec<(usize, Range<usize>)>> {
    let document = DeTable::parse(text).ok()?;
    let proofs = document.get_ref().get("proven")?.get_ref().as_array()?;

    let range = |proof: &toml::Spanned<toml::de::DeValue>| {
        let start = proof.span().start;
        let values = proof.get_ref().as_table()?.values();
        let last = values.map(|value| value.span().end).max()?;
        let end = text[last..]
            .find('\n')
            .map_or(text.len(), |at| last + at + 1);

        let before = &text[..start];
        let blank_line = ["\r\n", "\n"].into_iter().find(|end| {
            before
                .strip_suffix(end)
                .is_some_and(|rest| rest.ends_with('\n'))
        });

        let is_table = text[start..].starts_with("[[");
        is_table.then(|| start - blank_line.map_or(0, str::len)..end)
    };

    let numbered = proofs.iter().enumerate();
    Some(
        numbered
            .filter_map(|(position, proof)| Some((position, range(proof)?)))
            .collect(),
    )
}
