//! The things that a module declares.

use std::fmt;

use crate::model::{ResourceName, Str};

/// A provider's local name, and its alias.
pub type ProviderName = (Str, Option<Str>);

/// Something that is evaluated once in each instance of its module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Variable(Str),
    /// A variable's `validation` blocks, which may refer to what is made from the variable.
    Validation(Str),
    Local(Str),
    Output(Str),
    Resource(ResourceName),
    Provider(ProviderName),
    /// A module call with all that is in it.
    Call(Str),
    /// The `count` or `for_each` of a resource or call.
    Instances(Box<Symbol>),
}

impl Symbol {
    pub fn instances_of_call(name: &Str) -> Self {
        Self::Instances(Box::new(Self::Call(name.clone())))
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Validation(name) => write!(f, "var.{name} (its validation)"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::Resource(resource) => resource.fmt(f),
            Self::Provider((name, None)) => write!(f, "provider.{name}"),
            Self::Provider((name, Some(alias))) => write!(f, "provider.{name}.{alias}"),
            Self::Call(name) => write!(f, "module.{name}"),
            Self::Instances(of) => write!(f, "{of} (its count or for_each)"),
        }
    }
}
