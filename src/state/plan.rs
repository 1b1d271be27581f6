//! `terraform show -json` of a plan.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;

use super::change::{Action, ActionReason, Change};
use super::input::Format;
use super::stored::{Output, Wire};
use super::{Input, State, Stored, Tool};
use crate::model::{
    Address, Diagnostic, InstanceKey, Mode, ModulePath, Path, ProviderSource, ResourceName, Step,
    Str, Unknown, Value,
};

pub struct Plan {
    pub changes: HashMap<Address, Change>,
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

/// Flattening these into their containers would break serde's exact numbers, so both kinds of entry are one type.
#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    module_address: ModulePath,
    previous_address: Option<String>,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: Str,
    name: Str,
    index: Option<InstanceKey>,
    #[serde(alias = "deposed_key")]
    deposed: Option<Str>,
    #[serde(default)]
    provider_name: String,
    action_reason: Option<String>,
    #[serde(default)]
    change: Delta,
    #[serde(default)]
    values: Value,
    #[serde(default)]
    sensitive_values: Value,
    #[serde(default)]
    tainted: bool,
    #[serde(default)]
    schema_version: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    actions: Vec<String>,
    before: Value,
    after: Value,
    after_unknown: Value,
    before_sensitive: Value,
    after_sensitive: Value,
    replace_paths: Value,
    importing: Value,
}

/// A plan's prior state has the layout of `terraform show -json` of a state.
#[derive(Deserialize)]
pub struct ShownState {
    values: Option<PriorValues>,
}

#[derive(Deserialize)]
struct PriorValues {
    #[serde(default)]
    root_module: PriorModule,
    #[serde(default)]
    outputs: BTreeMap<String, Output>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorModule {
    address: ModulePath,
    resources: Vec<Entry>,
    child_modules: Vec<PriorModule>,
}

impl Entry {
    fn address(&self) -> Address {
        let resource = ResourceName {
            mode: self.mode,
            type_name: self.type_name.clone(),
            name: self.name.clone(),
        };

        Address {
            module: self.module_address.clone(),
            resource,
            key: self.index.clone(),
            deposed: self.deposed.clone(),
        }
    }

    fn stored(&self, value: &Value, marks: &Value) -> Stored {
        Stored {
            address: self.address(),
            provider: ProviderSource::new(&self.provider_name),
            provider_alias: None,
            provider_in_module: false,
            attributes: value.clone(),
            sensitive: marked_paths(marks, &Path::default()),
            tainted: self.tainted,
            wire: Wire {
                schema_version: self.schema_version,
                is_shown: true,
                ..Wire::default()
            },
        }
    }

    fn to_change(&self) -> Change {
        let delta = &self.change;
        let step = |step: &Value| match step {
            Value::Number(index) => Some(Step::Index(index.as_i64()?.try_into().ok()?)),
            other => Some(Step::Attr(other.as_str()?.into())),
        };

        let marks = [&delta.before_sensitive, &delta.after_sensitive];
        Change {
            action: match delta.actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["no-op"] => Action::NoOp,
                ["create"] => Action::Create,
                ["read"] => Action::Read,
                ["delete"] => Action::Delete,
                ["forget"] => Action::Forget,
                [_, _] => Action::Replace,
                _ => Action::Update,
            },
            provider: ProviderSource::new(&self.provider_name),
            after: with_unknowns(&delta.after, &delta.after_unknown),
            sensitive: marks
                .into_iter()
                .flat_map(|marks| marked_paths(marks, &Path::default()))
                .collect(),
            replace_paths: delta
                .replace_paths
                .items()
                .iter()
                .map(|p| p.items().iter().map_while(step).collect())
                .collect(),
            reason: self.action_reason.as_deref().map(ActionReason::from_code),
            importing: !delta.importing.is_null(),
            moved_from: self.previous_address.clone(),
            successor: None,
            uncompared: None,
        }
    }
}

impl PriorModule {
    fn flatten(self, into: &mut Vec<Entry>) {
        into.extend(self.resources.into_iter().map(|entry| Entry {
            module_address: self.address.clone(),
            ..entry
        }));

        self.child_modules
            .into_iter()
            .for_each(|child| child.flatten(into));
    }
}

impl From<ShownState> for State {
    fn from(shown: ShownState) -> Self {
        let Some(values) = shown.values else {
            return Self::default();
        };

        let mut entries = Vec::new();
        values.root_module.flatten(&mut entries);
        let outputs = values
            .outputs
            .into_values()
            .filter(|output| output.sensitive);

        Self {
            objects: entries
                .iter()
                .map(|entry| entry.stored(&entry.values, &entry.sensitive_values))
                .collect(),
            sensitive_outputs: outputs.map(|output| output.value).collect(),
            ..Self::default()
        }
    }
}

impl Plan {
    /// A saved binary plan is read through `tool`.
    pub fn read(input: &Input, tool: Tool) -> Result<Self, Diagnostic> {
        let text = tool
            .plan_as_json(input)
            .unwrap_or_else(|| input.read(Format::Plan))?;

        let file: File = text.layout().and_then(|_| text.parse())?;
        let prior = file.prior_state.map(State::from).unwrap_or_default();
        let wires: HashMap<Address, Wire> = prior
            .objects
            .iter()
            .map(|o| (o.address.clone(), o.wire.clone()))
            .collect();

        // Drift entries hold what was stored. All else in a plan is from after the refresh.
        let planned = file
            .resource_changes
            .iter()
            .filter(|entry| !entry.change.before.is_null());

        let before = |entry: &Entry| {
            let stored = entry.stored(&entry.change.before, &entry.change.before_sensitive);
            Stored {
                wire: wires.get(&stored.address).unwrap_or(&stored.wire).clone(),
                ..stored
            }
        };

        let after_refresh: Vec<Stored> = prior
            .objects
            .into_iter()
            .chain(planned.map(before))
            .collect();

        let drifted = file.resource_drift.iter().map(|e| {
            (
                e.address(),
                Some(e.change.after.clone()).filter(|v| !v.is_null()),
            )
        });

        let refreshed = drifted.chain(
            after_refresh
                .iter()
                .map(|object| (object.address.clone(), Some(object.attributes.clone()))),
        );

        let refreshed = refreshed.collect();

        let changes: HashMap<_, _> = file
            .resource_changes
            .iter()
            .map(|entry| (entry.address(), entry.to_change()))
            .collect();

        let mut seen: HashSet<Address> = changes
            .iter()
            .filter(|(_, c)| c.importing)
            .map(|(a, _)| a.clone())
            .collect();

        let objects = file.resource_drift.iter().map(before).chain(after_refresh);
        let objects = objects
            .filter(|object| seen.insert(object.address.clone()))
            .collect();

        let stored = State {
            objects,
            sensitive_outputs: prior.sensitive_outputs,
            ..State::default()
        };

        let variables = file
            .variables
            .into_iter()
            .map(|(name, variable)| (name, variable.value))
            .collect();

        Ok(Self {
            changes,
            refreshed,
            stored,
            variables,
            errored: file.errored,
            complete: file.complete,
            drifted: file.resource_drift.iter().map(Entry::address).collect(),
        })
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

/// `marks` mirrors a value, with `true` at the places in question.
fn marked_paths(marks: &Value, at: &Path) -> Vec<Path> {
    if *marks == Value::Bool(true) {
        return vec![at.clone()];
    }

    let items = marks
        .items()
        .iter()
        .enumerate()
        .map(|(index, mark)| (Step::Index(index), mark));

    let members = marks
        .entries()
        .map(|(name, mark)| (Step::Attr(name.clone()), mark));

    items
        .chain(members)
        .flat_map(|(step, mark)| marked_paths(mark, &at.child(step)))
        .collect()
}

fn with_unknowns(value: &Value, marks: &Value) -> Value {
    match (value, marks) {
        (_, Value::Bool(true)) => Unknown::AfterApply.into(),
        (Value::Array(items), Value::Array(marks)) => Value::array(
            items
                .iter()
                .enumerate()
                .map(|(i, item)| with_unknowns(item, marks.get(i).unwrap_or(&Value::Null))),
        ),
        (Value::Object(entries), Value::Object(marks)) if !marks.is_empty() => {
            let marked = marks
                .iter()
                .filter(|(name, mark)| entries.contains_key(name) || **mark == Value::Bool(true));

            let marked = marked.map(|(name, mark)| {
                (
                    name.clone(),
                    with_unknowns(entries.get(name).unwrap_or(&Value::Null), mark),
                )
            });

            Value::object(
                entries
                    .iter()
                    .map(|(name, entry)| (name.clone(), entry.clone()))
                    .chain(marked),
            )
        }
        _ => value.clone(),
    }
}
