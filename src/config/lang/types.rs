//! Terraform's types.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::unify;
use crate::model::{Str, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `any` in a constraint. As the type of a value: an untyped null, or an unknown.
    Any,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<BTreeMap<Str, Type>>),
}

impl Type {
    pub fn list(element: Type) -> Self {
        Self::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Self {
        Self::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Self {
        Self::Map(Arc::new(element))
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    /// The types directly within this one.
    pub(super) fn parts(&self) -> Vec<&Type> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => vec![element],
            Self::Tuple(elements) => elements.iter().collect(),
            Self::Object(members) => members.values().collect(),
            _ => Vec::new(),
        }
    }

    /// This type, with each `any` replaced by what `known` has in that place.
    pub(super) fn settled_by(&self, known: &Type) -> Type {
        let element = |own: &Type| match known {
            Self::List(other) | Self::Set(other) | Self::Map(other) => own.settled_by(other),
            _ => own.settled_by(&unify(known.parts()).unwrap_or(Self::Any)),
        };

        match (self, known) {
            (Self::Any, _) => known.clone(),
            _ if !self.has_any() => self.clone(),
            (Self::List(own), _) => Self::list(element(own)),
            (Self::Set(own), _) => Self::set(element(own)),
            (Self::Map(own), _) => Self::map(element(own)),
            (Self::Tuple(own), Self::Tuple(other)) if own.len() == other.len() => Self::Tuple(
                own.iter()
                    .zip(other.iter())
                    .map(|(own, other)| own.settled_by(other))
                    .collect(),
            ),
            (Self::Object(own), Self::Object(other)) => {
                let member = |(name, own): (&Str, &Type)| {
                    (name.clone(), own.settled_by(other.get(name).unwrap_or(own)))
                };

                Self::Object(Arc::new(own.iter().map(member).collect()))
            }
            _ => self.clone(),
        }
    }

    /// As Terraform writes it in JSON.
    pub fn to_json(&self) -> Value {
        let within = |kind: &str, inner: Value| Value::array([kind.into(), inner]);

        match self {
            Self::Any => "dynamic".into(),
            Self::Bool => "bool".into(),
            Self::Number => "number".into(),
            Self::String => "string".into(),
            Self::List(element) => within("list", element.to_json()),
            Self::Set(element) => within("set", element.to_json()),
            Self::Map(element) => within("map", element.to_json()),
            Self::Tuple(elements) => {
                within("tuple", Value::array(elements.iter().map(Self::to_json)))
            }
            Self::Object(members) => {
                let members = members
                    .iter()
                    .map(|(name, ty)| (name.clone(), ty.to_json()));
                within("object", Value::object(members))
            }
        }
    }

    pub fn has_any(&self) -> bool {
        *self == Self::Any || self.parts().into_iter().any(Self::has_any)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any type"),
            Self::Bool => f.write_str("bool"),
            Self::Number => f.write_str("number"),
            Self::String => f.write_str("string"),
            Self::List(element) => write!(f, "list of {element}"),
            Self::Set(element) => write!(f, "set of {element}"),
            Self::Map(element) => write!(f, "map of {element}"),
            Self::Tuple(_) => f.write_str("tuple"),
            Self::Object(_) => f.write_str("object"),
        }
    }
}
