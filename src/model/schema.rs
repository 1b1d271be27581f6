//! What a provider declares about a resource type.

use std::collections::BTreeMap;

use super::{Path, Step, Str, Value};

/// One attribute, block or element. A resource type is a schema whose shape is an object.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub shape: Shape,
    /// The provider chooses the value when the configuration does not.
    pub computed: bool,
    /// The configuration may not set it.
    pub read_only: bool,
    pub sensitive: bool,
    pub deprecated: bool,
    /// Sent to the provider, and never stored or read back.
    pub write_only: bool,
    /// Written as a block. Schemas do not say whether a block is computed.
    pub block: bool,
    /// Its members have flags of their own: a block, or an attribute of a nested type.
    pub nested: bool,
    /// A block that is never null, even when it is not written.
    pub always_present: bool,
    /// What the provider plans when the configuration is silent. Only a fetcher knows this.
    pub default: Option<Value>,
}

#[derive(Clone, Debug, Default)]
pub enum Shape {
    /// Takes the type of whatever it is given.
    #[default]
    Dynamic,
    Bool,
    Number,
    String,
    List(Box<Schema>),
    Set(Box<Schema>),
    Map(Box<Schema>),
    Tuple(Vec<Shape>),
    Object(BTreeMap<Str, Schema>),
}

impl Shape {
    /// Reads a type as Terraform writes it in JSON.
    pub fn from_type(ty: &Value) -> Self {
        match (ty.as_str(), ty.items()) {
            (Some("string"), _) => Self::String,
            (Some("number"), _) => Self::Number,
            (Some("bool"), _) => Self::Bool,
            (_, [Value::String(kind), within, ..]) => match &**kind {
                "object" => Self::Object(
                    within
                        .entries()
                        .map(|(name, ty)| (name.clone(), Self::from_type(ty).into()))
                        .collect(),
                ),
                "tuple" => Self::Tuple(within.items().iter().map(Self::from_type).collect()),
                kind => Self::collection(kind, Self::from_type(within)),
            },
            _ => Self::Dynamic,
        }
    }

    /// A `list`, `set` or `map` of `element`. For any other kind, the element itself.
    pub fn collection(kind: &str, element: Self) -> Self {
        match kind {
            "list" => Self::List(Box::new(element.into())),
            "set" => Self::Set(Box::new(element.into())),
            "map" => Self::Map(Box::new(element.into())),
            _ => element,
        }
    }

    pub fn member(&self, name: &str) -> Option<&Schema> {
        match self {
            Self::Object(members) => members.get(name),
            Self::Map(element) => Some(element),
            _ => None,
        }
    }
}

impl From<Shape> for Schema {
    fn from(shape: Shape) -> Self {
        Self {
            shape,
            ..Self::default()
        }
    }
}

impl Schema {
    /// The schema of an object's attribute or a map's entry.
    pub fn member(&self, name: &str) -> Option<&Schema> {
        self.shape.member(name)
    }

    /// The attributes and blocks of an object.
    pub fn member_names(&self) -> impl Iterator<Item = &Str> {
        let members = if let Shape::Object(members) = &self.shape {
            Some(members.keys())
        } else {
            None
        };

        members.into_iter().flatten()
    }

    /// The attributes of an object that take the type of whatever they are given.
    pub fn dynamic_members(&self) -> impl Iterator<Item = &Str> {
        let is_dynamic = |name: &&Str| self.member(name).is_some_and(Self::is_dynamic);
        self.member_names().filter(is_dynamic)
    }

    /// The schema of a list's or set's elements.
    pub fn element(&self) -> Option<&Schema> {
        match &self.shape {
            Shape::List(element) | Shape::Set(element) => Some(element),
            _ => None,
        }
    }

    pub fn child(&self, step: &Step) -> Option<&Schema> {
        step.name()
            .map_or_else(|| self.element(), |name| self.member(name))
    }

    pub fn at(&self, path: &Path) -> Option<&Schema> {
        path.steps().iter().try_fold(self, Schema::child)
    }

    /// Whether this schema or one within it passes `test`.
    pub fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match &self.shape {
                Shape::List(element) | Shape::Set(element) | Shape::Map(element) => {
                    element.holds(test)
                }
                Shape::Object(members) => members.values().any(|member| member.holds(test)),
                _ => false,
            }
    }

    pub fn is_secret(&self) -> bool {
        self.sensitive || self.write_only
    }

    pub fn is_dynamic(&self) -> bool {
        matches!(self.shape, Shape::Dynamic)
    }

    pub fn is_set(&self) -> bool {
        matches!(self.shape, Shape::Set(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.shape, Shape::List(_))
    }
}
