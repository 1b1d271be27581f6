//! All the evidence on one object.

use std::sync::Arc;

use semver::Version;

use super::equivalence::Equivalence;
use super::{Neighbours, Past, Rule};
use crate::config::Instance;
use crate::config::syntax::Span;
use crate::live::{Direct, Live};
use crate::model::{Address, Path, Schema, Str, Value};
use crate::state::{Change, Stored};

#[derive(Clone)]
pub enum Configured {
    Present(Arc<Instance>),
    Absent,
    /// The configuration may or may not have it, for this reason.
    Undetermined(Arc<str>),
}

impl Configured {
    pub const ONLY_PLANNED: &str = "the plan has it, and this configuration does not";
}

/// A data source behind an object's values that no plan will read.
#[derive(Clone, Debug)]
pub struct Postponement {
    pub data: Address,
    /// An object that it waits for, and that changes in every plan.
    pub restless: Option<Address>,
    /// The arguments that make it wait.
    pub depends_on: Vec<Span>,
}

#[derive(Clone)]
pub struct Subject {
    pub address: Address,
    pub config: Configured,
    pub stored: Option<Arc<Stored>>,
    pub live: Live,
    pub direct: Direct,
    /// What a plan says of it.
    pub change: Option<Arc<Change>>,
    /// The configuration that `change` was planned for, if an edit has since replaced it.
    pub planned_for: Option<Arc<Instance>>,
    /// Why its provider could not plan it.
    pub plan_failure: Option<Arc<str>>,
    pub schema: Option<Arc<Schema>>,
    pub provider_version: Option<Version>,
    /// The rules for its type whose conditions it meets.
    pub rules: Vec<&'static Rule>,
    /// An `import` or `removed` block brings it into the state or drops it, and leaves the real object alone.
    pub handed_over: bool,
    pub neighbours: Arc<Neighbours>,
    pub past: Arc<Past>,
    pub postponed: Vec<Postponement>,
    /// For a top-level attribute: those that the provider still changes when that one is given its live value.
    pub probes: Vec<(Str, Vec<Str>)>,
}

impl Subject {
    pub fn instance(&self) -> Option<&Instance> {
        if let Configured::Present(instance) = &self.config {
            Some(instance)
        } else {
            None
        }
    }

    /// The configuration that the plan, if there is one, was made for.
    pub fn planned_instance(&self) -> Option<&Arc<Instance>> {
        self.planned_for
            .as_ref()
            .or(if let Configured::Present(instance) = &self.config {
                Some(instance)
            } else {
                None
            })
    }

    pub fn state(&self) -> Option<&Value> {
        Some(&self.stored.as_ref()?.attributes)
    }

    pub fn live_values(&self) -> Option<&Value> {
        if let Live::Read(values) = &self.live {
            Some(values)
        } else {
            None
        }
    }

    /// Terraform's own resources exist only in the state.
    pub fn has_service(&self) -> bool {
        self.address.type_name() != "terraform_data"
    }

    pub fn schema_at(&self, path: &Path) -> Option<&Schema> {
        self.schema.as_ref()?.at(path)
    }

    /// The rules about `path` or what contains it.
    pub fn rules_at(&self, path: &Path) -> impl Iterator<Item = &'static Rule> {
        self.rules
            .iter()
            .copied()
            .filter(move |rule| rule.covers(path))
    }

    /// The first of those that passes `test`, and that the locked provider is not past.
    pub fn rule_at(&self, path: &Path, test: impl Fn(&Rule) -> bool) -> Option<&'static Rule> {
        self.rules_at(path)
            .find(|rule| !self.is_past(rule) && test(rule))
    }

    pub(super) fn equivalence(
        &self,
        path: &Path,
        written: &Value,
        read: &Value,
    ) -> Option<Equivalence> {
        Equivalence::between((written, read), path, self.state()?, self.rules_at(path))
    }

    /// Whether the locked provider is known to cope with what `rule` describes.
    pub fn is_past(&self, rule: &Rule) -> bool {
        rule.overlooked
            || self
                .provider_version
                .as_ref()
                .zip(rule.fixed_in.as_ref())
                .is_some_and(|(version, fixed)| version >= fixed)
    }
}
