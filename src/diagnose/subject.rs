//! All the evidence on one object.

use std::fmt;
use std::sync::Arc;

use semver::Version;

use super::equivalence::Equivalence;
use super::vocabulary::VOCABULARY;
use super::{History, Neighbours, Projects, Rule};
use crate::config::syntax::Span;
use crate::config::{GapReason, Instance, Resource};
use crate::live::{Failure, Live, Reading};
use crate::model::{Address, Path, Schema, Str, Value};
use crate::state::{Change, Stored};

#[derive(Clone)]
pub struct Subject {
    pub address: Address,
    pub config: Configured,
    pub stored: Option<Arc<Stored>>,
    /// An `import` or `removed` block brings it into the state or drops it, and leaves the real object alone.
    pub is_imported_or_forgotten: bool,
    pub reading: Reading,
    pub plan: Planned,
    pub kind: ResourceType,
    pub context: Context,
}

#[derive(Clone)]
pub enum Configured {
    Present(Arc<Instance>),
    Absent,
    /// The configuration may or may not have it.
    Undetermined(Undetermined),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Undetermined {
    NoConfiguration,
    OnlyPlanned,
    /// The state has it in another type.
    OtherType,
    InGap(Arc<GapReason>),
}

/// What a plan file or the provider says of an object.
#[derive(Clone, Default)]
pub struct Planned {
    pub change: Option<Arc<Change>>,
    /// The configuration that `change` was planned for, if an edit has since replaced it.
    pub planned_for: Option<Arc<Instance>>,
    /// Why its provider could not plan it.
    pub failure: Option<Failure>,
    /// For a top-level attribute: those that the provider still changes when that one is given its live value.
    pub probes: Vec<(Str, Vec<Str>)>,
}

/// What is known of an object's type.
#[derive(Clone, Default)]
pub struct ResourceType {
    pub schema: Option<Arc<Schema>>,
    pub provider_version: Option<Version>,
    /// The rules whose conditions the object meets.
    pub rules: Vec<Arc<Rule>>,
}

/// What other objects, and earlier times, say about an object.
#[derive(Clone, Default)]
pub struct Context {
    /// For an object whose instance is not known: the block of its name, which still tells what is ignored.
    pub block: Option<Arc<Resource>>,
    pub neighbours: Arc<Neighbours>,
    pub projects: Arc<Projects>,
    pub history: Arc<History>,
    pub deferred_reads: Vec<DeferredRead>,
}

/// A data source behind an object's values that no plan will read.
#[derive(Clone, Debug)]
pub struct DeferredRead {
    pub data: Address,
    pub reason: Deferral,
    /// The arguments that make it wait.
    pub depends_on: Vec<Span>,
}

#[derive(Clone, Debug)]
pub enum Deferral {
    /// It waits for this object, which changes in every plan.
    AlwaysChanging(Address),
    /// An argument depends on this function, whose result only the apply knows.
    Unstable(&'static str),
    /// It has `depends_on`, and is put off although nothing changes.
    DependsOn,
}

impl DeferredRead {
    pub fn always_changing(&self) -> Option<&Address> {
        match &self.reason {
            Deferral::AlwaysChanging(address) => Some(address),
            Deferral::Unstable(_) | Deferral::DependsOn => None,
        }
    }
}

impl fmt::Display for Undetermined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoConfiguration => f.write_str("the directory holds no configuration"),
            Self::OnlyPlanned => f.write_str("the plan has it, and this configuration does not"),
            Self::OtherType => f.write_str("its stored attributes are those of another type"),
            Self::InGap(reason) => reason.fmt(f),
        }
    }
}

impl Planned {
    /// The provider's word replaces a plan file's.
    pub fn take_answer(&mut self, answer: &Result<Arc<Change>, Failure>) {
        self.change = answer.clone().ok();
        self.failure = answer.clone().err();
        self.planned_for = None;
    }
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
        match (&self.plan.planned_for, &self.config) {
            (Some(instance), _) | (None, Configured::Present(instance)) => Some(instance),
            (None, _) => None,
        }
    }

    /// What still holds of its history once it is configured as `edited`.
    pub fn history_under(&self, edited: &Instance) -> Arc<History> {
        let history = &self.context.history;
        let Some(old) = self.instance().filter(|_| history.knows_of_applies()) else {
            return history.clone();
        };

        let is_edited = |name: &Str| {
            let [old, new] = [old, edited].map(|side| side.value.get(name).unwrap_or(&Value::Null));
            old.differs_from(new)
        };

        Arc::new(history.unapplied(is_edited))
    }

    /// This object under another configuration. Its plan is still that of the earlier one.
    pub fn reconfigured(&self, instance: Instance) -> Self {
        let mut subject = self.clone();
        subject.context.history = self.history_under(&instance);
        subject.config = Configured::Present(Arc::new(instance));
        subject.plan.planned_for = self.planned_instance().cloned();
        subject.plan.probes.clear();
        subject
    }

    pub fn state(&self) -> Option<&Value> {
        Some(&self.stored.as_ref()?.attributes)
    }

    pub fn live_values(&self) -> Option<&Value> {
        if let Live::Read(values) = &self.reading.live {
            Some(values)
        } else {
            None
        }
    }

    /// Outputs, and Terraform's own resources, exist only in the state.
    pub fn has_service(&self) -> bool {
        !self.address.is_output() && !VOCABULARY.state_only_type.fits(self.address.type_name())
    }

    pub fn schema_at(&self, path: &Path) -> Option<&Schema> {
        self.kind.schema.as_ref()?.at(path)
    }

    /// The rules about `path` or what contains it.
    pub fn rules_at<'s>(&'s self, path: &Path) -> impl Iterator<Item = &'s Arc<Rule>> {
        self.kind.rules.iter().filter(move |rule| rule.covers(path))
    }

    /// The first of those that passes `test`, and that the locked provider is not past.
    pub fn rule_at(&self, path: &Path, test: impl Fn(&Rule) -> bool) -> Option<&Arc<Rule>> {
        self.rules_at(path)
            .find(|rule| !self.is_past(rule) && test(rule))
    }

    pub(super) fn equivalence(
        &self,
        path: &Path,
        written: &Value,
        read: &Value,
    ) -> Option<Equivalence<'_>> {
        Equivalence::between(written, read, path, self.state()?, self.rules_at(path))
    }

    /// Whether the locked provider is known to cope with what `rule` describes.
    pub fn is_past(&self, rule: &Rule) -> bool {
        rule.overlooked
            || self
                .kind
                .provider_version
                .as_ref()
                .zip(rule.fixed_in.as_ref())
                .is_some_and(|(version, fixed)| version >= fixed)
    }
}
