//! `terraform show -json` of a plan.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;

use super::change::Change;
use super::input::Format;
use super::shown::{Delta, Entry, ShownState};
use super::stored::{Output, Wire};
use super::{Input, State, Stored, Tool};
use crate::model::{Address, Diagnostic, Str, Value};

pub struct Plan {
    pub changes: HashMap<Address, Change>,
    /// What each root output was, and its change.
    pub outputs: BTreeMap<Str, (Option<Output>, Change)>,
    /// Every object as the refresh left it. `None` for one that the refresh found gone.
    pub refreshed: HashMap<Address, Option<Value>>,
    /// The state that the plan started from, as far as the plan tells.
    pub stored: State,
    pub variables: BTreeMap<Str, Value>,
    /// Planning stopped early, so an object without a change was not planned.
    pub errored: bool,
    /// False after `-target`, or if changes were deferred. OpenTofu, and Terraform before 1.8, do not say.
    complete: Option<bool>,
    drifted: HashSet<Address>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    variables: BTreeMap<Str, Variable>,
    #[serde(default)]
    resource_changes: Vec<Entry>,
    #[serde(default)]
    resource_drift: Vec<Entry>,
    #[serde(default)]
    output_changes: BTreeMap<Str, Delta>,
    prior_state: Option<ShownState>,
    #[serde(default)]
    errored: bool,
    complete: Option<bool>,
}

#[derive(Deserialize)]
struct Variable {
    #[serde(default)]
    value: Value,
}

impl Plan {
    /// A saved binary plan is read through `tool`.
    pub fn read(input: &Input, tool: Tool) -> Result<Self, Diagnostic> {
        let text = match tool.plan_as_json(input) {
            Some(converted) => converted?,
            None => input.read(Format::Plan)?,
        };
        text.layout()?;

        Ok(Self::from_file(text.parse()?))
    }

    fn from_file(file: File) -> Self {
        let prior = file.prior_state.map(State::from).unwrap_or_default();
        let wires: HashMap<Address, Wire> = prior
            .objects
            .iter()
            .map(|object| (object.address.clone(), object.wire.clone()))
            .collect();
        let changes: HashMap<Address, Change> = file
            .resource_changes
            .iter()
            .map(|entry| (entry.address(), entry.to_change()))
            .collect();

        // Drift entries hold what was stored. All else in a plan is from after the refresh.
        let mut after_refresh = prior.objects;
        for entry in &file.resource_changes {
            if !entry.change.before.is_null() {
                after_refresh.push(object_before(entry, &wires));
            }
        }
        let refreshed = refreshed_values(&file.resource_drift, &after_refresh);

        let before_refresh = file
            .resource_drift
            .iter()
            .map(|entry| object_before(entry, &wires));
        let stored = State {
            objects: stored_objects(before_refresh.chain(after_refresh), &changes),
            sensitive_outputs: prior.sensitive_outputs,
            ..State::default()
        };

        let variables = file
            .variables
            .into_iter()
            .map(|(name, variable)| (name, variable.value))
            .collect();

        let outputs = file
            .output_changes
            .into_iter()
            .map(|(name, delta)| (name, delta.of_output()))
            .collect();

        Self {
            changes,
            outputs,
            refreshed,
            stored,
            variables,
            errored: file.errored,
            complete: file.complete,
            drifted: file.resource_drift.iter().map(Entry::address).collect(),
        }
    }

    /// Whether Terraform read the object for this plan. Its prior state also holds those that `-target` left out.
    pub fn has_read(&self, address: &Address) -> bool {
        let is_listed = self.changes.contains_key(address) || self.drifted.contains(address);
        self.refreshed.contains_key(address) && (is_listed || self.is_whole_refresh())
    }

    /// `-refresh-only` lists no change, not even for the objects that it found as they were.
    fn is_whole_refresh(&self) -> bool {
        self.changes.is_empty() && !self.errored && self.complete != Some(false)
    }

    /// What a reader must know of how much the plan covers.
    pub fn caveat(&self) -> Option<Diagnostic> {
        if self.errored {
            return Some(Diagnostic::error(
                "Terraform stopped with an error while it made this plan, so it is incomplete",
            ));
        }

        let summary = match self.complete {
            Some(false) => {
                "the plan is incomplete, as after -target, so it checks only the objects that it lists"
            }
            None if self.is_whole_refresh() && !self.refreshed.is_empty() => {
                "the plan lists no change, so it is taken for a refresh of everything; it does not say whether -target was used"
            }
            _ => return None,
        };

        Some(Diagnostic::warning(summary))
    }
}

/// The object that a change starts from. Only the prior state has its `Wire`.
fn object_before(entry: &Entry, wires: &HashMap<Address, Wire>) -> Stored {
    let mut object = entry.stored(&entry.change.before, &entry.change.before_sensitive);
    if let Some(wire) = wires.get(&object.address) {
        object.wire = wire.clone();
    }

    object
}

fn refreshed_values(drift: &[Entry], after_refresh: &[Stored]) -> HashMap<Address, Option<Value>> {
    let mut refreshed = HashMap::new();
    for entry in drift {
        let after = &entry.change.after;
        refreshed.insert(entry.address(), (!after.is_null()).then(|| after.clone()));
    }
    for object in after_refresh {
        refreshed.insert(object.address.clone(), Some(object.attributes.clone()));
    }

    refreshed
}

/// The first candidate for each address. What the plan imports is not stored yet.
fn stored_objects(
    candidates: impl Iterator<Item = Stored>,
    changes: &HashMap<Address, Change>,
) -> Vec<Stored> {
    let is_imported =
        |address: &Address| changes.get(address).is_some_and(|change| change.importing);
    let mut seen = HashSet::new();

    candidates
        .filter(|object| !is_imported(&object.address))
        .filter(|object| seen.insert(object.address.clone()))
        .collect()
}
