//! Tells one state from another that has the same addresses, such as production's from development's.
//!
//! A lineage settles it. A plan does not record one, so there the backend's settings and an object's ids stand in.

use std::cell::OnceCell;
use std::collections::HashSet;

use aws_lc_rs::digest::{SHA256, digest};

use super::Inputs;
use crate::model::{Address, Value};
use crate::state::{Declaration, Stored};

/// Where `id` is only a name, one of the others holds the account or project too.
const IDS: [&str; 4] = ["id", "arn", "crn", "self_link"];

/// What is known of a state. All but the lineage are hashes.
#[derive(Clone, Default)]
pub struct StateMarks {
    pub lineage: Option<String>,
    pub backend: Option<String>,
    pub object: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    Other,
    /// The two have no kind of mark in common.
    Unknown,
}

/// The state under audit.
pub struct AuditedState<'a> {
    inputs: &'a Inputs,
    objects: OnceCell<HashSet<String>>,
}

/// The settings that say where a backend keeps a state. None is a credential, or differs between machines.
const PLACES: [&str; 11] = [
    "bucket",
    "container_name",
    "key",
    "namespace",
    "organization",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "storage_account_name",
    "workspace_key_prefix",
];

/// A hash of `kind` and of those of `names` that `value` sets.
fn mark(kind: &str, value: &Value, names: &[&str]) -> Option<String> {
    let setting = |name: &&str| {
        let text = value.get(name)?.scalar_text()?;
        (!text.is_empty()).then(|| format!("\0{name}={text}"))
    };

    let settings: String = names.iter().filter_map(setting).collect();
    if settings.is_empty() {
        return None;
    }

    let hash = digest(&SHA256, format!("{kind}{settings}").as_bytes());
    Some(hex::encode(&hash.as_ref()[..8]))
}

/// A local state has none, since it is always at hand with its lineage.
pub fn backend_mark(declaration: &Declaration) -> Option<String> {
    mark(&declaration.kind, &declaration.settings, &PLACES).filter(|_| !declaration.is_local())
}

fn object_mark(object: &Stored) -> Option<String> {
    mark(object.address.type_name(), &object.attributes, &IDS)
}

impl<'a> AuditedState<'a> {
    pub fn new(inputs: &'a Inputs) -> Self {
        Self {
            inputs,
            objects: OnceCell::new(),
        }
    }

    fn lineage(&self) -> Option<&String> {
        let lineage = self.inputs.state.lineage.as_ref();
        lineage.filter(|lineage| !lineage.is_empty())
    }

    /// The object is the one at `address`, unless it is missing or about to get new ids. Then it is another.
    pub fn marks(&self, address: &Address, is_replaced: bool) -> StateMarks {
        let own = self
            .inputs
            .state
            .object_for(address)
            .filter(|_| !is_replaced);

        let another = || {
            let objects = self.inputs.state.objects.values();
            let others = objects.filter(|object| {
                object.address.is_managed() && object.address.resource != address.resource
            });

            others.filter_map(|object| object_mark(object)).min()
        };

        StateMarks {
            lineage: self.lineage().cloned(),
            backend: self.inputs.state.backend_mark.clone(),
            object: own.and_then(|object| object_mark(object)).or_else(another),
        }
    }

    /// No marks at all fit every state.
    pub fn compare(&self, marks: &StateMarks) -> Likeness {
        let likeness = |is_same| match is_same {
            true => Likeness::Same,
            false => Likeness::Other,
        };

        if let (Some(theirs), Some(ours)) = (&marks.lineage, self.lineage()) {
            return likeness(theirs == ours);
        }

        let backends = marks
            .backend
            .as_ref()
            .zip(self.inputs.state.backend_mark.as_ref());

        let same_backend = backends.map(|(theirs, ours)| theirs == ours);
        let has_object = marks.object.as_ref().map(|mark| self.has_object(mark));

        match (same_backend, has_object) {
            (None, None) if marks.lineage.is_some() || marks.backend.is_some() => Likeness::Unknown,
            _ => likeness(same_backend != Some(false) && has_object != Some(false)),
        }
    }

    fn has_object(&self, mark: &str) -> bool {
        let all = self.objects.get_or_init(|| {
            let objects = self.inputs.state.objects.values();
            objects.filter_map(|object| object_mark(object)).collect()
        });

        all.contains(mark)
    }
}
