//! The record of earlier audits, by which a difference is seen to survive an apply.
//!
//! It holds hashes under a key that only this user has, and no name or value.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::hmac;
use serde::{Deserialize, Serialize};

use crate::audit::inputs::Inputs;
use crate::diagnose::{Case, Finding};
use crate::live::Live;
use crate::model::Value;
use crate::system::save_private;

const VERSION: u32 = 1;

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Record {
    version: u32,
    /// By object, and then by difference.
    objects: BTreeMap<String, BTreeMap<String, Sighting>>,
}

/// A difference as it was last seen under a new serial.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Sighting {
    serial: u64,
    id: String,
    /// The state had the configured value.
    was_applied: bool,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Standing {
    Seen,
    OutlivedWrite,
    /// It was applied, and live is as before. Someone may have put it back.
    CameBack,
    Survived,
}

impl Sighting {
    /// A higher serial alone may be a refresh, or an apply of something else. And an apply that leaves the state as it
    /// was does not raise it, so of such a one only the user can tell.
    fn following(self, earlier: &Self, is_attested: bool) -> Self {
        let standing = match earlier.standing {
            _ if self.serial < earlier.serial => Standing::Seen,
            _ if is_attested || self.id != earlier.id => Standing::Survived,
            standing @ (Standing::Survived | Standing::CameBack) => standing,
            standing if self.serial == earlier.serial => standing,
            _ if self.was_applied && !earlier.was_applied => Standing::CameBack,
            _ => Standing::OutlivedWrite,
        };

        Self { standing, ..self }
    }
}

struct Archive {
    dir: PathBuf,
    key: hmac::Key,
}

impl Archive {
    /// The key is made when there is first something to record.
    fn open(data_dir: &Path, may_create: bool) -> Option<Self> {
        let dir = data_dir.join("audits");
        let path = dir.join("key");
        let mut fresh = [0; 32];
        if may_create && !path.exists() {
            aws_lc_rs::rand::fill(&mut fresh).ok()?;
            let _ = save_private(&path, &fresh, false);
        }

        let key = std::fs::read(path)
            .ok()
            .filter(|key| key.len() == fresh.len())?;

        Some(Self {
            dir,
            key: hmac::Key::new(hmac::HMAC_SHA256, &key),
        })
    }

    fn hash(&self, what: &impl Serialize) -> String {
        hex::encode(
            &hmac::sign(&self.key, &serde_json::to_vec(what).unwrap_or_default()).as_ref()[..16],
        )
    }
}

fn is_recorded(finding: &Finding) -> bool {
    let is_known = finding
        .difference
        .planned
        .as_ref()
        .is_none_or(|planned| planned.unknowns().is_empty());

    finding.path().root().is_some()
        && is_known
        && finding.verdict != crate::diagnose::Verdict::Silent
}

/// Tells the cases which of their differences are old, and records the new ones. `is_attested` says that the user vouches
/// for a whole apply since the last audit.
pub fn recall(cases: &mut [Case], inputs: &Inputs, is_attested: bool) -> Option<()> {
    let serial = inputs.state.serial?;
    let archive = Archive::open(
        inputs.directory.data_dir.as_ref()?,
        cases
            .iter()
            .flat_map(|case| &case.findings)
            .any(is_recorded),
    )?;

    let workdir = &inputs.directory.workdir;
    let name = archive.hash(&(
        workdir.root.to_string_lossy(),
        &workdir.workspace,
        &inputs.state.name,
        &inputs.state.lineage,
    ));

    let path = archive.dir.join(name + ".json");
    let earlier: Record = std::fs::read(&path)
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default();

    // A later release's record is left alone.
    (earlier.version <= VERSION).then_some(())?;
    let mut record = Record {
        version: VERSION,
        objects: earlier.objects.clone(),
    };

    // Only the provider's plan counts: our own comparison may report what no apply would touch.
    let is_planned = |case: &&mut Case| {
        case.subject.plan.change.is_some() && matches!(case.subject.reading.live, Live::Read(_))
    };

    for case in cases
        .iter_mut()
        .filter(is_planned)
        .filter(|case| !case.findings.is_empty() || !earlier.objects.is_empty())
    {
        let object = archive.hash(&case.subject.address);
        let before = record.objects.remove(&object).unwrap_or_default();
        let mut now = BTreeMap::new();
        let id = archive.hash(
            &case
                .subject
                .state()
                .and_then(|state| state.get("id"))
                .unwrap_or(&Value::Null),
        );

        for difference in case
            .findings
            .iter()
            .filter(|finding| is_recorded(finding))
            .map(|finding| &finding.difference)
        {
            let key = archive.hash(&(&difference.path, &difference.planned, &difference.live));
            let was_applied = difference.was_applied();
            let seen = Sighting {
                serial,
                id: id.clone(),
                was_applied,
                standing: Standing::Seen,
            };

            let seen = before
                .get(&key)
                .map_or(seen.clone(), |earlier| seen.following(earlier, is_attested));

            if seen.standing != Standing::Seen {
                let past = Arc::make_mut(&mut case.subject.context.history);
                let paths = match seen.standing {
                    Standing::Survived => &mut past.survived,
                    Standing::CameBack => &mut past.came_back,
                    _ => &mut past.outlived_write,
                };

                paths.insert(difference.path.clone());
            }

            now.insert(key, seen);
        }

        if now.values().any(|seen| seen.standing != Standing::Seen) {
            case.diagnose();
        }

        record
            .objects
            .extend((!now.is_empty()).then_some((object, now)));
    }

    (record.objects != earlier.objects)
        .then(|| save_private(&path, &serde_json::to_vec(&record).ok()?, true).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_version_1_opens() {
        let sample = r#"{"version":1,"objects":{"0a":{"1b":
            {"serial":7,"id":"3d","was_applied":true,"standing":"outlived-write"}}}}"#;
        let record: Record = serde_json::from_str(sample).unwrap();
        assert!(record.objects["0a"]["1b"].standing == Standing::OutlivedWrite);
    }
}
