//! What a plan does to one object.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::{Action, DynamicTypes, Path, ProviderSource, Str, Unknown, Value};

/// Why an action is taken, where the object's attributes do not show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionReason {
    Tainted,
    /// `replace_triggered_by` or `-replace` asks for it.
    Requested,
    /// A value stays as it is, and gets another type.
    Retyped,
    Other,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    pub provider: ProviderSource,
    /// The planned object, with its unknowns in place.
    pub after: Value,
    /// From before and after alike.
    pub sensitive: Vec<Path>,
    /// The top-level attributes that become sensitive, or cease to be.
    pub remarked: Vec<Str>,
    /// Some of `sensitive` may be ours alone.
    pub is_overmarked: bool,
    /// Those of the outcome.
    pub types: DynamicTypes,
    pub replace_paths: Vec<Path>,
    pub reason: Option<ActionReason>,
    pub importing: bool,
    pub moved_from: Option<String>,
    /// For a replacement whose `after` is the old object with the change in it: the new object.
    pub successor: Option<Value>,
    /// Set if the provider planned this just now: the attributes that it was not asked about, as we do not know them.
    pub uncompared: Option<Vec<(Path, Arc<Unknown>)>>,
}

impl Change {
    pub fn new(action: Action, provider: ProviderSource, after: Value) -> Self {
        Self {
            action,
            provider,
            after,
            sensitive: Vec::new(),
            remarked: Vec::new(),
            is_overmarked: false,
            types: DynamicTypes::default(),
            replace_paths: Vec::new(),
            reason: None,
            importing: false,
            moved_from: None,
            successor: None,
            uncompared: None,
        }
    }

    /// The object as what depends on it will see it.
    pub fn outcome(&self) -> &Value {
        self.successor.as_ref().unwrap_or(&self.after)
    }

    pub fn is_forced_by(&self, path: &Path) -> bool {
        let overlaps = |forcing: &Path| path.is_within(forcing) || forcing.is_within(path);
        self.replace_paths.iter().any(overlaps)
    }
}

/// The top-level attributes that hold a mark on one side only.
pub fn remarked(before: &[Path], after: &[Path]) -> Vec<Str> {
    let before: BTreeSet<&Str> = before.iter().filter_map(Path::root).collect();
    let after: BTreeSet<&Str> = after.iter().filter_map(Path::root).collect();

    let on_one_side = before.symmetric_difference(&after);
    on_one_side.map(|name| Str::clone(name)).collect()
}

impl ActionReason {
    /// From a plan's `action_reason`.
    pub(super) fn from_code(code: &str) -> Self {
        match code {
            "replace_because_tainted" => Self::Tainted,
            "replace_by_triggers" | "replace_by_request" => Self::Requested,
            _ => Self::Other,
        }
    }
}
