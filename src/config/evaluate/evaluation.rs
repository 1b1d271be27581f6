//! The result of evaluating a configuration, or a part of it.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::config::Resource;
use crate::config::syntax::Span;
use crate::model::{
    Address, Diagnostic, DynamicTypes, ModulePath, Path, ProviderConfig, ResourceName, Str,
    Unknown, Value,
};

/// One instance of a resource, data source or ephemeral resource.
#[derive(Clone, Debug)]
pub struct Instance {
    pub address: Address,
    pub resource: Arc<Resource>,
    pub provider: Arc<ProviderConfig>,
    /// An object of what the block sets. Nested blocks are arrays.
    pub value: Value,
    pub sensitive: Vec<Path>,
    pub types: DynamicTypes,
    /// For a data source: the arguments that can postpone its read.
    pub depends_on: Vec<Span>,
}

/// A part of the configuration whose instances are not known.
#[derive(Clone, Debug)]
pub struct Gap {
    pub(super) module: ModulePath,
    pub(super) extent: Extent,
    pub reason: GapReason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GapReason {
    BrokenFile(PathBuf),
    UnknownInstances(Arc<Unknown>),
    UnknownModule(Arc<Unknown>),
}

#[derive(Clone, Debug)]
pub(super) enum Extent {
    Resource(ResourceName),
    Call(Str),
    /// All but these resources and calls, which were declared in files that loaded.
    AllBut(HashSet<ResourceName>, HashSet<Str>),
}

#[derive(Clone, Default)]
pub struct Evaluation {
    pub instances: Vec<Instance>,
    pub gaps: Vec<Gap>,
    /// The root module's own provider blocks.
    pub providers: Vec<Arc<ProviderConfig>>,
    /// The variables that may hold secrets. A name can come more than once.
    pub variables: Vec<Variable>,
    /// The root module's outputs.
    pub outputs: BTreeMap<Str, RootOutput>,
    pub diagnostics: Vec<Diagnostic>,
    /// Validations and preconditions, by file and offset. Only a checker tries them.
    pub conditions: BTreeMap<(PathBuf, usize), Condition>,
}

#[derive(Clone)]
pub struct RootOutput {
    pub value: Value,
    /// If it is known for sure.
    pub ty: Option<Value>,
    /// Whether or not its block says so.
    pub holds_secret: bool,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Str,
    pub value: Value,
    pub is_sensitive: bool,
}

#[derive(Clone)]
pub struct Condition {
    pub span: Span,
    /// For how many instances it is not known to hold.
    pub unmet: usize,
}

impl Instance {
    /// Whether a plan for the one says nothing of the other.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.value != other.value || self.resource.ignored != other.resource.ignored
    }
}

impl Gap {
    pub fn covers(&self, address: &Address) -> bool {
        let Some(below) = address.module.steps().strip_prefix(self.module.steps()) else {
            return false;
        };

        match (&self.extent, below.first()) {
            (Extent::Resource(resource), None) => *resource == address.resource,
            (Extent::Call(name), Some(step)) => step.name == *name,
            (Extent::AllBut(resources, _), None) => !resources.contains(&address.resource),
            (Extent::AllBut(_, calls), Some(step)) => !calls.contains(&step.name),
            _ => false,
        }
    }

    /// Whether a file of the root module did not load.
    pub fn hides_root(&self) -> bool {
        self.module.steps().is_empty() && matches!(self.extent, Extent::AllBut(..))
    }

    /// The address of the resource or module call, if it is one.
    pub fn address(&self) -> Option<String> {
        match &self.extent {
            Extent::Resource(resource) => Some(self.module.qualify(resource)),
            Extent::Call(name) => Some(self.module.child(name.clone(), None).to_string()),
            Extent::AllBut(..) => None,
        }
    }
}

impl GapReason {
    pub fn unknown(&self) -> Option<&Unknown> {
        match self {
            Self::BrokenFile(_) => None,
            Self::UnknownInstances(why) | Self::UnknownModule(why) => Some(why),
        }
    }
}

impl fmt::Display for GapReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BrokenFile(file) => write!(
                f,
                "it may be declared in {}, which did not load",
                file.display()
            ),
            Self::UnknownInstances(why) => write!(f, "its instances are not known: {why}"),
            Self::UnknownModule(why) => write!(f, "its module is not known: {why}"),
        }
    }
}
