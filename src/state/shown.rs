//! How `terraform show -json` writes objects and changes, in a plan and in a state.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::change::{ActionReason, Change, remarked};
use super::stored::{Output, State, Stored, Wire};
use crate::model::{
    Action, Address, InstanceKey, Mode, ModulePath, Path, ProviderSource, ResourceName, Step, Str,
    Unknown, Value,
};

/// Flattening these into their containers would break serde's exact numbers, so both kinds of entry are one type.
#[derive(Deserialize)]
pub struct Entry {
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
    pub change: Delta,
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
pub struct Delta {
    actions: Vec<String>,
    pub before: Value,
    pub after: Value,
    after_unknown: Value,
    pub before_sensitive: Value,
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
    outputs: BTreeMap<Str, Output>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorModule {
    address: ModulePath,
    resources: Vec<Entry>,
    child_modules: Vec<PriorModule>,
}

impl Entry {
    pub fn address(&self) -> Address {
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

    pub fn stored(&self, value: &Value, marks: &Value) -> Stored {
        Stored {
            address: self.address(),
            provider: ProviderSource::new(&self.provider_name),
            provider_alias: None,
            provider_in_module: false,
            attributes: value.clone(),
            sensitive: marked_paths(marks, &Path::default()),
            tainted: self.tainted,
            wire: Wire {
                provider_address: self.provider_name.as_str().into(),
                schema_version: self.schema_version,
                is_shown: true,
                ..Wire::default()
            },
        }
    }

    pub fn to_change(&self) -> Change {
        Change {
            reason: self.action_reason.as_deref().map(ActionReason::from_code),
            moved_from: self.previous_address.clone(),
            ..self
                .change
                .to_change(ProviderSource::new(&self.provider_name))
        }
    }
}

impl Delta {
    fn to_change(&self, provider: ProviderSource) -> Change {
        let before = marked_paths(&self.before_sensitive, &Path::default());
        let after = marked_paths(&self.after_sensitive, &Path::default());
        let planned = with_unknowns(&self.after, &self.after_unknown);

        Change {
            remarked: remarked(&before, &after),
            sensitive: [before, after].concat(),
            replace_paths: self.replace_paths.items().iter().map(path_of).collect(),
            importing: !self.importing.is_null(),
            ..Change::new(action_of(&self.actions), provider, planned)
        }
    }

    /// What a root output was, and its change as that of an object whose one attribute is `value`.
    pub fn of_output(self) -> (Option<Output>, Change) {
        let action = action_of(&self.actions);
        let before = Output {
            value: self.before,
            ty: Value::Null,
            sensitive: self.before_sensitive == Value::Bool(true),
        };

        let as_object = |value: Value| Value::object([("value", value)]);
        let of_object = Self {
            actions: self.actions,
            after: as_object(self.after),
            after_unknown: as_object(self.after_unknown),
            before_sensitive: as_object(self.before_sensitive),
            after_sensitive: as_object(self.after_sensitive),
            ..Self::default()
        };

        let change = of_object.to_change(ProviderSource::built_in());
        ((action != Action::Create).then_some(before), change)
    }
}

impl PriorModule {
    fn flatten(self, into: &mut Vec<Entry>) {
        for mut entry in self.resources {
            entry.module_address = self.address.clone();
            into.push(entry);
        }

        for child in self.child_modules {
            child.flatten(into);
        }
    }
}

impl From<ShownState> for State {
    fn from(shown: ShownState) -> Self {
        let Some(values) = shown.values else {
            return Self::default();
        };

        let mut entries = Vec::new();
        values.root_module.flatten(&mut entries);

        let state = Self {
            objects: entries
                .iter()
                .map(|entry| entry.stored(&entry.values, &entry.sensitive_values))
                .collect(),
            ..Self::default()
        };

        state.with_outputs(values.outputs)
    }
}

fn action_of(actions: &[String]) -> Action {
    let actions: Vec<&str> = actions.iter().map(String::as_str).collect();
    match actions[..] {
        ["no-op"] => Action::NoOp,
        ["create"] => Action::Create,
        ["read"] => Action::Read,
        ["delete"] => Action::Delete,
        ["forget"] => Action::Forget,
        [_, _] => Action::Replace,
        _ => Action::Update,
    }
}

/// A step that cannot be read ends the path.
fn path_of(steps: &Value) -> Path {
    let step = |step: &Value| match step {
        Value::Number(index) => Some(Step::Index(index.as_i64()?.try_into().ok()?)),
        other => Some(Step::Attr(other.as_str()?.into())),
    };

    steps.items().iter().map_while(step).collect()
}

/// `marks` mirrors a value, with `true` at the places in question.
fn marked_paths(marks: &Value, at: &Path) -> Vec<Path> {
    if *marks == Value::Bool(true) {
        return vec![at.clone()];
    }

    let mut paths = Vec::new();
    for (index, mark) in marks.items().iter().enumerate() {
        paths.extend(marked_paths(mark, &at.child(Step::Index(index))));
    }
    for (name, mark) in marks.entries() {
        paths.extend(marked_paths(mark, &at.child(Step::Attr(name.clone()))));
    }

    paths
}

fn with_unknowns(value: &Value, marks: &Value) -> Value {
    match (value, marks) {
        (_, Value::Bool(true)) => Unknown::AfterApply.into(),
        (Value::Array(items), Value::Array(marks)) => {
            let items = items.iter().enumerate().map(|(index, item)| {
                let mark = marks.get(index).unwrap_or(&Value::Null);
                with_unknowns(item, mark)
            });
            Value::array(items)
        }
        (Value::Object(entries), Value::Object(marks)) if !marks.is_empty() => {
            let mut members: Vec<(Str, Value)> = entries
                .iter()
                .map(|(name, entry)| (name.clone(), entry.clone()))
                .collect();

            // Of two members with one name, the later stays.
            for (name, mark) in marks.iter() {
                let entry = entries.get(name);
                if entry.is_some() || *mark == Value::Bool(true) {
                    let marked = with_unknowns(entry.unwrap_or(&Value::Null), mark);
                    members.push((name.clone(), marked));
                }
            }

            Value::object(members)
        }
        _ => value.clone(),
    }
}
