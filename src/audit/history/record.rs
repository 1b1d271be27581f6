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
    /// By object.
    objects: BTreeMap<String, Sightings>,
}

/// By difference.
type Sightings = BTreeMap<String, Sighting>;

impl Record {
    /// One that cannot be read is empty.
    fn read(path: &Path) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }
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
        let json = serde_json::to_vec(what).unwrap_or_default();
        let tag = hmac::sign(&self.key, &json);
        hex::encode(&tag.as_ref()[..16])
    }

    fn record_path(&self, inputs: &Inputs) -> PathBuf {
        let workdir = &inputs.directory.workdir;
        let name = self.hash(&(
            workdir.root.to_string_lossy(),
            &workdir.workspace,
            &inputs.state.name,
            &inputs.state.lineage,
        ));

        self.dir.join(name + ".json")
    }

    /// The differences that `case` has now. Those that were seen `before` go into its history.
    fn sightings(
        &self,
        case: &mut Case,
        before: &Sightings,
        serial: u64,
        is_attested: bool,
    ) -> Sightings {
        let id = case.subject.state().and_then(|state| state.get("id"));
        let id = self.hash(id.unwrap_or(&Value::Null));

        let mut now = Sightings::new();
        for finding in case.findings.iter().filter(|finding| is_recorded(finding)) {
            let difference = &finding.difference;
            let key = self.hash(&(&difference.path, &difference.planned, &difference.live));

            let mut sighting = Sighting {
                serial,
                id: id.clone(),
                was_applied: difference.was_applied(),
                standing: Standing::Seen,
            };
            if let Some(earlier) = before.get(&key) {
                sighting = sighting.following(earlier, is_attested);
            }

            if sighting.standing != Standing::Seen {
                let history = Arc::make_mut(&mut case.subject.context.history);
                let paths = match sighting.standing {
                    Standing::Survived => &mut history.survived,
                    Standing::CameBack => &mut history.came_back,
                    _ => &mut history.outlived_write,
                };
                paths.insert(difference.path.clone());
            }

            now.insert(key, sighting);
        }

        now
    }
}

fn is_recorded(finding: &Finding) -> bool {
    let planned = finding.difference.planned.as_ref();
    let is_known = planned.is_none_or(|planned| planned.unknowns().is_empty());

    finding.path().root().is_some() && is_known && finding.is_planned()
}

/// Only the provider's plan counts: our own comparison may report what no apply would touch.
fn is_planned(case: &Case) -> bool {
    case.subject.plan.change.is_some() && matches!(case.subject.reading.live, Live::Read(_))
}

/// Tells the cases which of their differences are old, and records the new ones. `is_attested` says that the user vouches
/// for a whole apply since the last audit.
pub fn recall(cases: &mut [Case], inputs: &Inputs, is_attested: bool) -> Option<()> {
    let serial = inputs.state.serial?;
    let data_dir = inputs.directory.data_dir.as_ref()?;
    let has_any_to_record = cases
        .iter()
        .flat_map(|case| &case.findings)
        .any(is_recorded);
    let archive = Archive::open(data_dir, has_any_to_record)?;
    let path = archive.record_path(inputs);
    let earlier = Record::read(&path);

    // A later release's record is left alone.
    if earlier.version > VERSION {
        return None;
    }

    let mut objects = earlier.objects.clone();
    for case in cases {
        if !is_planned(case) || (case.findings.is_empty() && earlier.objects.is_empty()) {
            continue;
        }

        let object = archive.hash(&case.subject.address);
        let before = objects.remove(&object).unwrap_or_default();
        let now = archive.sightings(case, &before, serial, is_attested);

        if now.values().any(|seen| seen.standing != Standing::Seen) {
            case.diagnose();
        }
        if !now.is_empty() {
            objects.insert(object, now);
        }
    }

    if objects == earlier.objects {
        return None;
    }

    let record = Record {
        version: VERSION,
        objects,
    };
    let bytes = serde_json::to_vec(&record).ok()?;
    save_private(&path, &bytes, true).ok()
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
